"""`TableClassifier`: encoders, learner, labels and checks, and the files that hold them."""
