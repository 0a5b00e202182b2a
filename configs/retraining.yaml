# What dropping the edges between batches (Eq. 20) costs and saves. With few labels, the graph matters most.
# The `params` are the best of the grid in `isbl tune retraining`.
title: Incremental ISBL on MNIST, beside retraining
minutes: 0.5
dataset: mnist
seeds: 3
stream: {batches: 6, labeled: 100, unlabeled: 2900}

tuning: {validation_rows: 5000, batches: 3}

methods:
  isbl:
    params: &tuned
      {n_feature_groups: 2, orthogonalize: false, n_enhancement_nodes: 2000, activation: tanh,
       enhancement_scale: 0.4, C: 25, graph_weight: 0.005, scaling: rows}
    grid:
      - {enhancement_scale: [0.7, 1.2], C: [0.1, 1], graph_weight: [0.005, 0.03]}
      - {enhancement_scale: [0.4, 0.7], C: [5], graph_weight: [0.001, 0.005]}
      - {enhancement_scale: [0.4], C: [1, 25], graph_weight: [0.005]}
      - {enhancement_scale: [0.4, 0.7], C: [1], graph_weight: [0.001]}
  isbl-retrained: {learner: isbl, retrain: true, params: *tuned}

paper:
  title: Questions that the papers leave open
  dataset: mnist
  reproduction: false
  claims:
    - text: After the first batch, an update is faster than retraining.
      kind: beats
      metric: fit_seconds
      a: isbl
      b: isbl-retrained
      n_labeled: [200, 300, 400, 500, 600]
      margin: 0
    - text: Dropping the edges between batches moves accuracy by less than a point.
      kind: matches
      a: isbl
      b: isbl-retrained
      margin: 0.01
