# After the fourth batch every image, test images too, arrives upside down.
title: Following drift on MNIST with a forgetting factor
minutes: 7
dataset: mnist
seeds: 3
stream: {batches: 10, labeled: 300, unlabeled: 1700, drift_after: 4}

methods:
  isbl-plus: {title: No forgetting, params: &pixels {scaling: rows}}
  forget-slowly: {title: Factor 0.7, learner: isbl-plus, params: *pixels, forgetting: 0.7}
  forget-quickly: {title: Factor 0.3, learner: isbl-plus, params: *pixels, forgetting: 0.3}

paper:
  title: ISBL+, the project's own method
  dataset: mnist
  reproduction: false
  claims:
    - text: After the drift, a forgetting factor of 0.7 beats no forgetting in every batch.
      kind: beats
      a: forget-slowly
      b: isbl-plus
      n_labeled: [1500, 1800, 2100, 2400, 2700, 3000]
      margin: 0
