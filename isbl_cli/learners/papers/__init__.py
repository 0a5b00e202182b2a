"""The published methods: ISBL, BLS, LapRR, LapSVM and the boosted network."""
