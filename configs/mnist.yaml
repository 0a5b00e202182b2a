# Liu et al. (2019), Figs. 3 and 5. Each method's `params` are the best of its 32 candidates in `isbl tune mnist`.
title: ISBL and its rivals on MNIST
minutes: 4
dataset: mnist
seeds: 3
reference_seeds: 16
n_rows: 7000
n_labeled: [100, 200, 500, 1000, 2000, 3000]

tuning: {validation_rows: 5000, n_labeled: [100, 1000], final_n_labeled: [3000]}

methods:
  isbl:
    params:
      <<: &network
        n_feature_nodes: 100
        n_feature_groups: 10
        orthogonalize: false
        n_enhancement_nodes: 2000
        activation: tanh
        scaling: rows
      enhancement_scale: 0.5
      C: 50
      graph_weight: 0.02
    grid:
      - {n_feature_groups: [2, 10], enhancement_scale: [0.5, 0.8, 1.2], C: [0.3, 2, 10], graph_weight: [0.02]}
      - {n_feature_groups: [10, 25], enhancement_scale: [0.3], C: [10, 50], graph_weight: [0.02]}
      - {n_feature_groups: [10, 25], enhancement_scale: [0.5], C: [50], graph_weight: [0.02]}
      - {n_feature_groups: [25, 100], enhancement_scale: [0.5], C: [10], graph_weight: [0.02]}
      - {n_feature_groups: [10, 25], enhancement_scale: [0.5], C: [10], graph_weight: [0.005, 0.08]}
      - {n_feature_groups: [10], enhancement_scale: [0.5], C: [250], graph_weight: [0.005, 0.02]}
  bls:
    params: {<<: *network, enhancement_scale: 0.7, C: 1}
    grid:
      - {n_feature_groups: [2, 10], enhancement_scale: [0.7, 1, 1.5], C: [0.03, 0.3, 3]}
      - {n_feature_groups: [10, 25], enhancement_scale: [0.3, 0.5], C: [0.3, 3]}
      - {n_feature_groups: [25, 100], enhancement_scale: [0.7], C: [0.3, 3]}
      - {n_feature_groups: [10], enhancement_scale: [0.7], C: [1, 30]}
  bls-published:  # C is 2^30: Chen and Liu's ridge of 2^-30
    title: BLS, published ridge
    learner: bls
    params: {<<: *network, C: 1073741824, precision: float64, enhancement_scale: 1}
    grid:
      - {n_feature_groups: [1, 2, 10], enhancement_scale: [0.25, 0.5, 1, 2, 4, 8]}
      - {n_feature_groups: [25, 100], enhancement_scale: [0.25, 0.5, 1, 2, 4, 8]}
      - {n_feature_groups: [10], enhancement_scale: [0.7, 1.4]}
  laprr:
    params: {scaling: rows, gamma: 1, C: 200000, graph_weight: 0.0005}
    grid: &kernel
      - {gamma: [0.5, 1, 2], C: [30, 1000], graph_weight: [0.003, 0.02, 0.1]}
      - {gamma: [1, 2], C: [5000, 30000], graph_weight: [0.003, 0.02]}
      - {gamma: [4], C: [1000, 5000], graph_weight: [0.003, 0.02]}
      - {gamma: [1], C: [30000, 200000], graph_weight: [0.0005]}
  lapsvm:
    params: {scaling: rows, gamma: 1, C: 200000, graph_weight: 0.0005}
    grid: *kernel
  random-forest:
    learner: RandomForestClassifier
    max_seeds: 5
    params: {n_jobs: -1, n_estimators: 1000, max_features: log2, min_samples_leaf: 1, bootstrap: false}
    grid:
      - {max_features: [log2, sqrt, 0.1], min_samples_leaf: [1, 2, 4], bootstrap: [true, false]}
      - {n_estimators: [300, 1000], max_features: [log2, sqrt, 0.1], min_samples_leaf: [1], bootstrap: [true, false]}
      - {n_estimators: [1000], max_features: [4, 6], min_samples_leaf: [1], bootstrap: [false]}
  label-spreading:
    learner: LabelSpreading
    max_seeds: 5
    params: {kernel: knn, max_iter: 100, n_neighbors: 10, alpha: 0.05}
    grid:
      - {n_neighbors: [3, 4, 5, 7, 10, 15], alpha: [0.5, 0.9, 0.99]}
      - {n_neighbors: [4, 5, 7, 10], alpha: [0.05, 0.2, 0.7]}
      - {n_neighbors: [10, 15], alpha: [0.01]}

figures:
  isbl-vs-bls: {title: "MNIST: ISBL against BLS", methods: [isbl, bls, bls-published]}
  isbl-vs-kernel-methods: {title: "MNIST: ISBL against LapRR and LapSVM", methods: [isbl, laprr, lapsvm]}
  isbl-vs-scikit-learn:
    title: "MNIST: ISBL against scikit-learn"
    methods: [isbl, random-forest, label-spreading]

paper:
  title: Incremental semi-supervised broad learning (Liu et al., 2019)
  dataset: mnist
  claims:
    - text: On MNIST, ISBL beats an equally tuned BLS at every label count.
      topic: ISBL beats BLS on MNIST
      kind: beats
      a: isbl
      b: bls
      margin: 0
    - text: On MNIST, ISBL beats BLS with its published ridge at every label count.
      topic: ISBL beats BLS on MNIST
      kind: beats
      a: isbl
      b: bls-published
      margin: 0
    - text: On MNIST, ISBL beats LapRR at every label count.
      topic: ISBL beats LapRR and LapSVM
      kind: beats
      a: isbl
      b: laprr
      margin: 0
    - text: On MNIST, ISBL beats LapSVM at every label count.
      topic: ISBL beats LapRR and LapSVM
      kind: beats
      a: isbl
      b: lapsvm
      margin: 0
    - text: On MNIST, ISBL is much more accurate than a tuned BLS when labels are few.
      topic: ISBL beats BLS on MNIST
      kind: beats
      a: isbl
      b: bls
      n_labeled: [100]
      margin: 0.02
    - text: On MNIST, ISBL's lead over BLS is larger with few labels than with many.
      topic: ISBL beats BLS on MNIST
      kind: larger-gap
      gap: {a: isbl, b: bls, n_labeled: [100, 200]}
      than: {a: isbl, b: bls, n_labeled: [2000, 3000]}
      margin: 0
    - text: On MNIST, ISBL's accuracy rises with the number of labels.
      topic: accuracy rises with the labels
      kind: rises
      method: isbl
      margin: 0.005
    - text: ISBL's lead over LapRR is larger on MNIST than on NSL-KDD (held-out).
      topic: ISBL gains more over the kernel methods on MNIST than on NSL-KDD
      kind: larger-gap
      gap: {a: isbl, b: laprr}
      than: {a: isbl, b: laprr, experiment: nsl-kdd, test_set: held-out}
      margin: 0
    - text: ISBL's lead over LapSVM is larger on MNIST than on NSL-KDD (held-out).
      topic: ISBL gains more over the kernel methods on MNIST than on NSL-KDD
      kind: larger-gap
      gap: {a: isbl, b: lapsvm}
      than: {a: isbl, b: lapsvm, experiment: nsl-kdd, test_set: held-out}
      margin: 0
    - text: ISBL keeps its accuracy on high-dimensional data sets in general.
      kind: untested
      reason: The paper names no threshold, and has one such data set.
