# ISBL+ with its defaults. It reproduces no paper. Test images are in no graph and no encoder.
# The peers' `params` are the best of their candidates in `isbl tune few-labels`.
title: ISBL+ on MNIST, from 10 labels to all
minutes: 15
dataset: mnist
seeds: 10
n_labeled: [10, 20, 100, 1000, 60000]
draw: balanced
calibration: true

tuning: {validation_rows: 10000, n_labeled: [10, 100]}

methods:
  isbl-plus: {patches: &patches {deskew: true}}
  isbl-plus-suggested:
    {title: "ISBL+, suggested labels", learner: isbl-plus, patches: *patches, pick: typical, n_labeled: [20]}
  isbl-plus-wrong-labels:
    {title: "ISBL+, a tenth wrong", learner: isbl-plus, patches: *patches, wrong_labels: 0.1, n_labeled: [100]}
  poisson:
    <<: &peer {patches: *patches, n_labeled: [10, 20, 100, 1000]}
    params: {scaling: rows, n_neighbors: 5}
    grid: {scaling: [global, rows], n_neighbors: [5, 10, 20]}
  label-spreading:
    <<: *peer
    params: {scaling: global, alpha: 0.999}
    grid: {scaling: [global, rows], alpha: [0.9, 0.99, 0.999]}
  bls: {patches: *patches, params: {scaling: global}}

figures:
  accuracy: {title: ISBL+ and its peers on the same features of MNIST, methods: [isbl-plus, poisson, label-spreading, bls]}

paper:
  title: ISBL+, the project's own method
  dataset: mnist
  reproduction: false
  claims:
    - text: ISBL+ gains from more labels, and no step loses over 0.2 points.
      kind: rises
      method: isbl-plus
      margin: 0.002
    - text: ISBL+ beats BLS on the same features, with up to 1,000 labels.
      kind: beats
      a: isbl-plus
      b: bls
      n_labeled: [10, 20, 100, 1000]
      margin: 0
    - text: ISBL+ beats Poisson learning on the same features, with up to 1,000 labels.
      kind: beats
      a: isbl-plus
      b: poisson
      n_labeled: [10, 20, 100, 1000]
      margin: 0
    - text: ISBL+ beats label spreading on the same features, with up to 1,000 labels.
      kind: beats
      a: isbl-plus
      b: label-spreading
      n_labeled: [10, 20, 100, 1000]
      margin: 0
    - text: With a tenth of 100 labels wrong, ISBL+ stays within a point.
      kind: matches
      a: isbl-plus-wrong-labels
      b: isbl-plus
      n_labeled: [100]
      margin: 0.01
