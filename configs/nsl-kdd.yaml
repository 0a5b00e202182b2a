# Liu et al. (2019), Figs. 2 and 4. Each method's `params` are the best of its 30 candidates in `isbl tune nsl-kdd`.
title: ISBL and its rivals on NSL-KDD
minutes: 3
dataset: nsl-kdd
seeds: 3
reference_seeds: 16
n_rows: 7000
n_labeled: [100, 200, 500, 1000, 2000, 3000]
per_class: true

tuning: {validation_rows: 5000, n_labeled: [100, 1000]}

methods:
  isbl:
    params:
      <<: &network
        n_feature_nodes: 100
        n_feature_groups: 2
        orthogonalize: false
        n_enhancement_nodes: 2000
        activation: tanh
        scaling: global
      enhancement_scale: 16
      C: 0.03
      graph_weight: 0.00001
    grid:
      - {enhancement_scale: [2, 4, 8], C: [0.03, 0.3], graph_weight: [0.0001, 0.003, 0.1]}
      - {enhancement_scale: [8, 16, 32], C: [0.01], graph_weight: [0.00001, 0.0001]}
      - {enhancement_scale: [16, 32], C: [0.03], graph_weight: [0.00001, 0.0001]}
      - {enhancement_scale: [8], C: [0.03, 0.1], graph_weight: [0.00001]}
  bls:
    params: {<<: *network, enhancement_scale: 4, C: 0.03}
    grid:
      - {enhancement_scale: [2, 4, 8], C: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3]}
      - {enhancement_scale: [16, 32], C: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3]}
  bls-published:  # C is 2^30: Chen and Liu's ridge of 2^-30
    title: BLS, published ridge
    learner: bls
    params: {<<: *network, C: 1073741824, precision: float64, enhancement_scale: 64}
    grid:
      - {n_feature_groups: [1, 2, 10], enhancement_scale: [0.25, 0.5, 1, 2, 4, 8]}
      - {n_feature_groups: [1, 2, 10], enhancement_scale: [12, 16, 32, 64]}
  laprr:
    params: {scaling: global, gamma: 1, C: 10, graph_weight: 0.0001}
    grid: &kernel
      - {gamma: [0.25, 1, 3], C: [30, 300], graph_weight: [0.0001, 0.003, 0.1]}
      - {gamma: [1, 3], C: [3, 10], graph_weight: [0.0001, 0.003]}
      - {gamma: [1, 3], C: [10, 30], graph_weight: [0.00001]}
  lapsvm:
    params: {scaling: global, gamma: 1, C: 10, graph_weight: 0.003}
    grid: *kernel
  random-forest:
    learner: RandomForestClassifier
    max_seeds: 5
    params: {n_jobs: -1, n_estimators: 1000, max_features: 0.25, min_samples_leaf: 1, bootstrap: false}
    grid:
      - {max_features: [log2, sqrt, 0.25], min_samples_leaf: [1, 2, 4], bootstrap: [true, false]}
      - {n_estimators: [100, 300, 1000], max_features: [2, 4], min_samples_leaf: [1], bootstrap: [false]}
      - {n_estimators: [300, 1000], max_features: [log2, sqrt, 0.25], min_samples_leaf: [1], bootstrap: [false]}
  label-spreading:
    learner: LabelSpreading
    max_seeds: 5
    params: {kernel: knn, max_iter: 100, n_neighbors: 25, alpha: 0.05}
    grid:
      - {n_neighbors: [5, 10, 15, 25, 50, 100], alpha: [0.5, 0.9, 0.99]}
      - {n_neighbors: [15, 25, 50, 100], alpha: [0.05, 0.2, 0.7]}

figures:
  isbl-vs-bls: {title: "NSL-KDD: ISBL against BLS", methods: [isbl, bls, bls-published]}
  isbl-vs-kernel-methods: {title: "NSL-KDD: ISBL against LapRR and LapSVM", methods: [isbl, laprr, lapsvm]}
  isbl-vs-scikit-learn:
    title: "NSL-KDD: ISBL against scikit-learn"
    methods: [isbl, random-forest, label-spreading]

paper:
  title: Incremental semi-supervised broad learning (Liu et al., 2019)
  dataset: nsl-kdd
  claims:
    - text: On NSL-KDD (held-out), ISBL beats an equally tuned BLS at every label count.
      topic: ISBL beats BLS on NSL-KDD
      test_set: held-out
      kind: beats
      a: isbl
      b: bls
      margin: 0
    - text: On NSL-KDD (held-out), ISBL beats BLS with its published ridge at every label count.
      topic: ISBL beats BLS on NSL-KDD
      test_set: held-out
      kind: beats
      a: isbl
      b: bls-published
      margin: 0
    - text: On NSL-KDD (held-out), ISBL beats LapRR at every label count.
      topic: ISBL beats LapRR and LapSVM
      test_set: held-out
      kind: beats
      a: isbl
      b: laprr
      margin: 0
    - text: On NSL-KDD (held-out), ISBL beats LapSVM at every label count.
      topic: ISBL beats LapRR and LapSVM
      test_set: held-out
      kind: beats
      a: isbl
      b: lapsvm
      margin: 0
    - text: On NSL-KDD (held-out), ISBL is much more accurate than a tuned BLS when labels are few.
      topic: ISBL beats BLS on NSL-KDD
      test_set: held-out
      kind: beats
      a: isbl
      b: bls
      n_labeled: [100]
      margin: 0.02
    - text: On NSL-KDD (held-out), ISBL's lead over BLS is larger with few labels than with many.
      topic: ISBL beats BLS on NSL-KDD
      test_set: held-out
      kind: larger-gap
      gap: {a: isbl, b: bls, n_labeled: [100, 200]}
      than: {a: isbl, b: bls, n_labeled: [2000, 3000]}
      margin: 0
    - text: On NSL-KDD (held-out), ISBL's accuracy rises with the number of labels.
      topic: accuracy rises with the labels
      test_set: held-out
      kind: rises
      method: isbl
      margin: 0.005
    - text: On NSL-KDD (KDDTest+), ISBL beats an equally tuned BLS at every label count.
      topic: ISBL beats BLS on NSL-KDD
      test_set: KDDTest+
      kind: beats
      a: isbl
      b: bls
      margin: 0
    - text: On NSL-KDD (KDDTest+), ISBL beats BLS with its published ridge at every label count.
      topic: ISBL beats BLS on NSL-KDD
      test_set: KDDTest+
      kind: beats
      a: isbl
      b: bls-published
      margin: 0
    - text: On NSL-KDD (KDDTest+), ISBL beats LapRR at every label count.
      topic: ISBL beats LapRR and LapSVM
      test_set: KDDTest+
      kind: beats
      a: isbl
      b: laprr
      margin: 0
    - text: On NSL-KDD (KDDTest+), ISBL beats LapSVM at every label count.
      topic: ISBL beats LapRR and LapSVM
      test_set: KDDTest+
      kind: beats
      a: isbl
      b: lapsvm
      margin: 0
    - text: On NSL-KDD (KDDTest+), ISBL is much more accurate than a tuned BLS when labels are few.
      topic: ISBL beats BLS on NSL-KDD
      test_set: KDDTest+
      kind: beats
      a: isbl
      b: bls
      n_labeled: [100]
      margin: 0.02
    - text: On NSL-KDD (KDDTest+), ISBL's lead over BLS is larger with few labels than with many.
      topic: ISBL beats BLS on NSL-KDD
      test_set: KDDTest+
      kind: larger-gap
      gap: {a: isbl, b: bls, n_labeled: [100, 200]}
      than: {a: isbl, b: bls, n_labeled: [2000, 3000]}
      margin: 0
    - text: On NSL-KDD (KDDTest+), ISBL's accuracy rises with the number of labels.
      topic: accuracy rises with the labels
      test_set: KDDTest+
      kind: rises
      method: isbl
      margin: 0.005
