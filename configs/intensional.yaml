# Fong and Hong (2020), Table I. Each method's `params` are the best of its 16 in `isbl tune intensional`.
title: "Table I: the boosted intensional network against an MLP on MNIST"
minutes: 11
dataset: mnist
seeds: 3
reference_seeds: 6
n_labeled: [15000, 30000, 60000]

tuning: {validation_rows: 10000, n_labeled: [15000]}

# Both methods hold out a tenth of their labels to stop training.
methods:
  boosted-intensional:
    use_unlabeled: false  # k-means sees only the drawn subset
    explain: true
    params: {init: random-partition, scaling: global, n_clusters: 128, n_units: 256, learning_rate: 0.2}
    grid:
      - {n_clusters: [64, 128, 256], n_units: [64, 128], learning_rate: [0.4, 0.7]}
      - {n_clusters: [128], n_units: [128, 256], learning_rate: [0.2]}
      - {n_clusters: [128], n_units: [256], learning_rate: [0.4, 0.7]}
  mlp:
    params: {hidden_layer_sizes: [512, 256], alpha: 0.003, learning_rate_init: 0.003}
    grid:
      - {hidden_layer_sizes: [[256, 256], [512, 256]], alpha: [0.0001, 0.003, 0.03], learning_rate_init: [0.001, 0.003]}
      - {hidden_layer_sizes: [[512, 256]], alpha: [0.003, 0.03], learning_rate_init: [0.008]}
      - {hidden_layer_sizes: [[1024, 256]], alpha: [0.003], learning_rate_init: [0.003, 0.008]}

paper:
  title: Boosted intensional learning (Fong and Hong, 2020)
  dataset: mnist
  published:
    paper's method: {15000: 0.972, 30000: 0.975, 60000: 0.977}
    paper's baseline: {15000: 0.950, 30000: 0.966, 60000: 0.978}
  claims:
    - text: The boosted network reaches each of its accuracies in Table I.
      topic: the network's accuracies in Table I
      kind: figure
      method: boosted-intensional
      published: paper's method
      or_better: true
      margin: 0
    - text: An MLP with two hidden layers scores as in Table I, to within 0.5 points.
      topic: the MLP's accuracies in Table I
      kind: figure
      method: mlp
      published: paper's baseline
      margin: 0.005
    - text: With all the labels, the two are within 0.5 points of each other.
      topic: the two are level with all labels
      kind: matches
      a: boosted-intensional
      b: mlp
      n_labeled: [60000]
      margin: 0.005
    - text: With half of the labels, the boosted network beats the MLP.
      topic: it beats the MLP with fewer labels
      kind: beats
      a: boosted-intensional
      b: mlp
      n_labeled: [30000]
      published_gap: 0.009
      margin: 0
    - text: With a quarter of the labels, the boosted network beats the MLP.
      topic: it beats the MLP with fewer labels
      kind: beats
      a: boosted-intensional
      b: mlp
      n_labeled: [15000]
      published_gap: 0.022
      margin: 0
    - text: The boosted network suffers less than the MLP when the labels are cut to a quarter.
      topic: it suffers less when labels are cut
      kind: larger-gap
      gap: {a: boosted-intensional, b: mlp, n_labeled: [15000]}
      than: {a: boosted-intensional, b: mlp, n_labeled: [60000]}
      margin: 0
    - text: The boosted network's accuracy moves by less than a point from a quarter of the labels to all.
      topic: it loses under a point with a quarter of the labels
      kind: flat
      method: boosted-intensional
      margin: 0.01
    - text: The boosted network is the simpler model, counted in parameters.
      topic: it has fewer parameters
      kind: beats
      metric: n_parameters
      a: boosted-intensional
      b: mlp
      margin: 0
    - text: The boosted network trains faster.
      topic: it trains faster
      kind: beats
      metric: fit_seconds
      a: boosted-intensional
      b: mlp
      margin: 0
    - text: The boosted network is easier to interpret.
      kind: untested
      reason: The paper gives no measure. The figures show what the centroids contribute to a prediction.
    - text: Its transparency makes adversarial attacks easier to detect.
      kind: untested
      reason: The paper describes no attack and no detector.
