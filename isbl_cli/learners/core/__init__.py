"""What the learners share: base classes, labels, scaling, nodes, sums and solves, threads."""
