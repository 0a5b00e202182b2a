"""The electricity market's real drift, with 2% of labels, beside river's adaptive random forest.

Every method predicts each stretch of three weeks before it sees that stretch's labels.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from river.forest import ARFClassifier

from benchmarks.measuring import Row
from benchmarks.public import LABEL, data_dir
from isbl_cli import TableClassifier

STRETCH, LABELED_SHARE, SEEDS = 1008, 0.02, 2


class Ours:
    def __init__(self, forgetting: float, seed: int, **settings: Any) -> None:
        self.model, self.forgetting = TableClassifier(LABEL, random_state=seed, **settings), forgetting

    def learn(self, rows: pd.DataFrame) -> None:
        self.model.update(rows, self.forgetting) if hasattr(self.model, "model_") else self.model.fit(rows)

    def predict(self, rows: pd.DataFrame) -> Any:
        return self.model.predict(rows)


class Forest:
    def __init__(self, n_trees: int, seed: int) -> None:
        self.model = ARFClassifier(n_models=n_trees, seed=seed)

    def learn(self, rows: pd.DataFrame) -> None:
        for row in rows.dropna().to_dict("records"):
            label = row.pop(LABEL)
            self.model.learn_one(row, label)

    def predict(self, rows: pd.DataFrame) -> Any:
        return [self.model.predict_one(row) for row in rows.to_dict("records")]


def run(only: str) -> Iterator[Row]:
    table = pd.read_csv(data_dir() / "streams" / "electricity.csv").rename(columns={"class": LABEL})
    for seed in range(SEEDS):
        known = np.random.default_rng(seed).random(len(table)) < LABELED_SHARE
        seen = table.assign(**{LABEL: table[LABEL].astype("Int64").where(known)})
        methods: dict[str, Ours | Forest] = {f"isbl-plus, forget {f}": Ours(f, seed) for f in (1, 0.8, 0.5)}
        methods |= {f"bls, forget {f}": Ours(f, seed, method="bls") for f in (1, 0.8, 0.5)}
        methods |= {f"adaptive random forest, {n} trees": Forest(n, seed) for n in (10, 50)}
        for name, method in methods.items():
            if only not in name:
                continue
            right = []
            for first in range(0, len(table), STRETCH):
                rows = table[first : first + STRETCH]
                if first:
                    right.append(method.predict(rows.drop(columns=LABEL)) == rows[LABEL].to_numpy())
                method.learn(seen[first : first + STRETCH])
            yield {"method": name, "seed": seed, "accuracy": np.concatenate(right).mean()}
