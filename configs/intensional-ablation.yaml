# What each part of the boosted network gives. The settings are those of intensional.yaml, but for half
# the units at twice the rate, which score 0.1 points less on validation rows in half the time.
# No variant is tuned by itself.
title: The boosted intensional network, part by part
minutes: 4
dataset: mnist
seeds: 3
n_labeled: [600, 3000, 15000]

methods:
  boosted-intensional:
    <<: &subset {learner: boosted-intensional, use_unlabeled: false}
    params: &tuned {init: random-partition, scaling: global, n_clusters: 128, n_units: 128, learning_rate: 0.4}
  k-means-alone:  # the hidden layer is trained in one go
    title: k-means alone
    <<: *subset
    params: &one-go {<<: *tuned, max_stages: 1, learning_rate: 1, n_units: 1024, n_epochs: 15}
  boosting-alone: {title: Boosting alone, <<: *subset, params: {<<: *tuned, n_clusters: 0}}
  neither: {title: Neither, <<: *subset, params: {<<: *one-go, n_clusters: 0}}
  k-means-on-all: {title: k-means on all images, learner: boosted-intensional, params: *tuned}  # all 60,000 images
  k-10: {title: 10 centroids, <<: *subset, params: {<<: *tuned, n_clusters: 10}}
  k-32: {title: 32 centroids, <<: *subset, params: {<<: *tuned, n_clusters: 32}}
  k-400: {title: 400 centroids, <<: *subset, params: {<<: *tuned, n_clusters: 400}}
  mlp:
    params: {hidden_layer_sizes: [512, 256], alpha: 0.003, learning_rate_init: 0.003}

figures:
  parts:
    title: What k-means and boosting each give
    methods: [boosted-intensional, k-means-alone, boosting-alone, neither, k-means-on-all, mlp]
  clusters:
    title: Accuracy by the number of centroids
    methods: [k-10, k-32, boosted-intensional, k-400]
    x: n_clusters

paper:
  title: Questions that the papers leave open
  dataset: mnist
  reproduction: false
  claims:
    - text: k-means adds to what boosting alone gives, at every label count.
      kind: beats
      a: boosted-intensional
      b: boosting-alone
      margin: 0
    - text: Boosting adds to what k-means alone gives, at every label count.
      kind: beats
      a: boosted-intensional
      b: k-means-alone
      margin: 0
    - text: Unlabelled images help through k-means when labels are few.
      kind: beats
      a: k-means-on-all
      b: boosted-intensional
      n_labeled: [600]
      margin: 0
