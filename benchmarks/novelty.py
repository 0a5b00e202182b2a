"""Spot a class that training lacked: the area under the ROC curve, beside peers on the same features."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from benchmarks.measuring import Row
from benchmarks.public import LABEL, Draw, draw, features, nsl_kdd, tables
from isbl_cli import TableClassifier

LABELS, CLASSES, LEAST_ROWS = 200, 4, 10


def areas(rows: Draw, new: np.ndarray, n_labeled: int) -> Row:
    model = TableClassifier(LABEL).fit(rows.with_labels(n_labeled))
    X, X_test = features(model, rows.train), features(model, rows.test)
    scores = {
        "novelty": model.novelty(rows.test),
        "low_confidence": -model.predict_proba(rows.test).max(axis=1),
        "isolation_forest": -IsolationForest(random_state=0).fit(X).score_samples(X_test),
        "nearest_rows": NearestNeighbors(n_neighbors=3).fit(X).kneighbors(X_test)[0].mean(axis=1),
    }
    return {name: roc_auc_score(new, score) for name, score in scores.items()}


def run(only: str) -> Iterator[Row]:
    for name, table in tables(only):
        rows = draw(table, 0)
        counts = rows.test[LABEL].value_counts().sort_index()
        usable = pd.Series(counts.index[(counts >= LEAST_ROWS) & (counts < len(rows.test) / 2)])
        for left_out in usable.sample(frac=1, random_state=0)[:CLASSES] if len(counts) > 2 else ():
            without = Draw(rows.train[rows.train[LABEL] != left_out], rows.test)
            new = (rows.test[LABEL] == left_out).to_numpy()
            yield {"table": name, "left_out": left_out} | areas(without, new, LABELS)
    if only in "nsl-kdd":
        (train, known), (test, attacks) = nsl_kdd("KDDTrain+.txt"), nsl_kdd("KDDTest+.txt")
        rows = Draw(train.sample(frac=1, random_state=0), test)
        yield {"table": "nsl-kdd", "left_out": "attacks of KDDTest+ alone"} | areas(
            rows, ~attacks.isin(known), 1000
        )
