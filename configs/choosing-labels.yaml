# Rows from `suggest_rows` against random ones, on plain pixels, where the choice has room to matter.
title: Choosing which MNIST images to label
minutes: 4
dataset: mnist
seeds: 5
n_rows: 7000
n_labeled: [20, 50, 100, 200, 400]

methods:
  random: {title: Random rows, learner: isbl-plus, params: &pixels {scaling: rows}}
  typical: {title: Typical rows, learner: isbl-plus, params: *pixels, pick: typical}  # all at once, with no model
  active: {title: Round by round, learner: isbl-plus, params: *pixels, pick: active}  # asks the last model

paper:
  title: ISBL+, the project's own method
  dataset: mnist
  reproduction: false
  claims:
    - text: Typical rows beat random ones at every label count.
      kind: beats
      a: typical
      b: random
      margin: 0
    - text: Rows chosen round by round beat random ones at every label count.
      kind: beats
      a: active
      b: random
      margin: 0
