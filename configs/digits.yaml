# A first run: no download, a few seconds. The settings are those that `isbl tune digits` chose.
title: ISBL against BLS on scikit-learn's digits
minutes: 0.1
dataset: digits
seeds: 5
n_labeled: [20, 50, 100, 200, 500]

tuning: {validation_rows: 300, seeds: 3, n_labeled: [20, 100, 500]}

methods:
  isbl:
    params: {scaling: global, enhancement_scale: 1.5, C: 30, graph_weight: 0.001}
    grid:
      - {enhancement_scale: [1, 1.5, 2], C: [0.03, 1], graph_weight: [0.01, 0.1]}
      - {enhancement_scale: [1, 1.5, 2], C: [5, 30], graph_weight: [0.001, 0.01]}
  bls:
    params: {scaling: global, enhancement_scale: 1, C: 1}
    grid:
      - {enhancement_scale: [0.5, 1, 1.5], C: [0.003, 0.03, 0.3, 3]}
      - {enhancement_scale: [0.5, 1, 1.5], C: [1, 10, 30, 300]}
