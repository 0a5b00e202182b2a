# The study that the ISBL paper lacks. One parameter moves at a time, from the settings of mnist.yaml.
title: ISBL on MNIST
minutes: 3
dataset: mnist
seeds: 5
n_rows: 7000
n_labeled: [100, 1000]

methods:
  isbl:
    params:
      {n_feature_nodes: 100, n_feature_groups: 10, orthogonalize: false, n_enhancement_nodes: 2000,
       activation: tanh, scaling: rows, enhancement_scale: 0.5, C: 50, graph_weight: 0.02}
    sweep:
      graph_weight: [0, 0.0002, 0.002, 0.02, 0.2, 2]
      n_neighbors: [1, 2, 5, 15, 50]
      n_enhancement_nodes: [250, 500, 1000, 2000, 4000]
