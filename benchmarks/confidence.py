"""How far confidence and the estimate are from the truth, and whether --precision keeps its word."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measuring import Row
from benchmarks.public import LABEL, draw, measure, tables
from isbl_cli import TableClassifier

LABEL_COUNTS, SEEDS, PRECISION = (100, 300, 1000), 2, 0.9


def run(only: str) -> Iterator[Row]:
    for name, table in tables(only):
        for seed in range(SEEDS):
            rows = draw(table, 10 + seed)
            for n_labeled in (count for count in LABEL_COUNTS if count <= len(rows.train)):
                for method in ("isbl-plus", "isbl", "bls"):
                    model = TableClassifier(LABEL, method=method, random_state=seed)
                    row = measure(model.fit(rows.with_labels(n_labeled)), rows.test)
                    if model.estimate_:
                        low, high = model.estimate_["model"]["accuracy_interval"]
                        row |= {"estimate": model.estimate_["model"]["accuracy"]}
                        row |= {"covered": int(low <= row["accuracy"] <= high)}
                    answers = model.review(rows.test, precision=PRECISION)
                    right = (answers["prediction"] == rows.test[LABEL])[answers["accepted"]]
                    row |= {
                        "accepted": answers["accepted"].mean(),
                        "precision": right.mean() if len(right) else np.nan,
                    }
                    yield {"table": name, "labels": n_labeled, "seed": seed, "method": method} | row
