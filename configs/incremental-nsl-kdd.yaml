# ISBL's updates beside retraining, on a stream with few labels.
# The `params` are the best of the grid in `isbl tune incremental-nsl-kdd`.
title: Incremental ISBL on NSL-KDD, beside retraining
minutes: 0.5
dataset: nsl-kdd
seeds: 3
stream: {batches: 6, labeled: 200, unlabeled: 4800}

tuning: {validation_rows: 5000, batches: 2}

methods:
  isbl:
    params: &tuned
      {n_feature_groups: 2, orthogonalize: false, n_enhancement_nodes: 2000, activation: tanh,
       enhancement_scale: 2, C: 0.3, graph_weight: 0.0001, scaling: global}
    grid:
      - {enhancement_scale: [2, 4], C: [0.03, 0.3], graph_weight: [0.0001, 0.003]}
      - {enhancement_scale: [1, 2], C: [3], graph_weight: [0.00001, 0.0001]}
      - {enhancement_scale: [1], C: [0.3, 30], graph_weight: [0.0001]}
      - {enhancement_scale: [1, 2], C: [0.3], graph_weight: [0.00001]}
  isbl-retrained: {learner: isbl, retrain: true, params: *tuned}
  isbl-plus: {optional: true}
