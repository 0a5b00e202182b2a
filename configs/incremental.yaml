# Liu et al. (2019), Table I. Each method's `params` are the best of its grid in `isbl tune incremental`.
title: "Table I: incremental ISBL on MNIST"
minutes: 1.5
dataset: mnist
seeds: 3
stream: {batches: 6, labeled: 5000, unlabeled: 5000}

tuning: {validation_rows: 10000, batches: 2}

methods:
  isbl:  # as the paper describes it
    params:
      <<: &network {n_feature_nodes: 100, n_enhancement_nodes: 5000, scaling: rows, orthogonalize: false}
      activation: tanh
      n_feature_groups: 2
      enhancement_scale: 0.5
      C: 0.8
      n_neighbors: 2
      graph_weight: 0.2
    grid:
      - {n_feature_groups: [2], enhancement_scale: [0.5, 0.7], C: [0.2, 0.8], n_neighbors: [2], graph_weight: [0.2]}
      - {n_feature_groups: [2], enhancement_scale: [0.5, 0.7], C: [0.2, 0.8], n_neighbors: [5], graph_weight: [0.04]}
      - {n_feature_groups: [2], enhancement_scale: [0.35, 0.5], C: [3], n_neighbors: [2], graph_weight: [0.2]}
      - {n_feature_groups: [2], enhancement_scale: [0.35], C: [0.8], n_neighbors: [2], graph_weight: [0.2]}
  isbl-tuned:  # the same size, with any setting free
    title: ISBL, cosine nodes
    learner: isbl
    params:
      <<: *network
      activation: cos
      n_feature_groups: 2
      enhancement_scale: 0.8
      C: 0.15
      n_neighbors: 2
      graph_weight: 0.3
    grid:
      - {n_feature_groups: [2, 3], enhancement_scale: [0.8, 1.1], C: [0.04, 0.15], n_neighbors: [2], graph_weight: [0.3]}
      - {n_feature_groups: [2], enhancement_scale: [0.55, 0.8], C: [0.6], n_neighbors: [2], graph_weight: [0.3]}
      - {n_feature_groups: [1], enhancement_scale: [0.8], C: [0.15], n_neighbors: [2], graph_weight: [0.3]}
  isbl-plus: {optional: true, patches: {deskew: true}}  # no part of Table I: ask with --method isbl-plus

paper:
  title: Incremental semi-supervised broad learning (Liu et al., 2019)
  dataset: mnist
  published:
    paper: {5000: 0.9687, 10000: 0.9736, 15000: 0.9765, 20000: 0.9777, 25000: 0.9790, 30000: 0.9792}
  claims:
    - text: ISBL reaches each accuracy of Table I, to within 0.1 points.
      topic: Table I's accuracies
      kind: figure
      method: isbl
      published: paper
      or_better: true
      margin: 0.001
    - text: Accuracy rises as batches are added.
      topic: accuracy rises with the labels
      kind: rises
      method: isbl
      margin: 0.003
    - text: After the first batch, each takes about the same time.
      topic: time and storage stay flat
      kind: flat
      method: isbl
      metric: fit_seconds
      n_labeled: [10000, 15000, 20000, 25000, 30000]
      margin: 0.25
    - text: Storage does not grow with the rows learnt.
      topic: time and storage stay flat
      kind: flat
      method: isbl
      metric: state_bytes
      margin: 0.01
    - text: The first batch takes 270 s, and each later one about 100 s.
      kind: untested
      reason: These are MATLAB times on the authors' laptop.
