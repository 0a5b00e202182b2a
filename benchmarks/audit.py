"""Find 30 flipped labels among 300: average precision, beside cleanlab on the same features."""

import warnings
from collections.abc import Iterator

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict

from benchmarks.measuring import Row
from benchmarks.public import LABEL, draw, features, tables
from isbl_cli import TableClassifier

LABELS, FLIPPED_SHARE, SEEDS = 300, 0.1, 3
PEERS = {"forest": RandomForestClassifier(random_state=0), "logistic": LogisticRegression(max_iter=500)}


def run(only: str) -> Iterator[Row]:
    warnings.simplefilter("ignore")  # the peers' folds lack rare classes
    for name, table in tables(only):
        for seed in range(SEEDS):
            train, rng = draw(table, 20 + seed).with_labels(LABELS), np.random.default_rng(seed)
            classes, codes = np.unique(train[LABEL][:LABELS], return_inverse=True)
            wrong = rng.permutation(len(codes)) < FLIPPED_SHARE * len(codes)
            codes = (codes + wrong * rng.integers(1, len(classes), len(codes))) % len(classes)
            train.loc[: len(codes) - 1, LABEL] = classes[codes]
            model = TableClassifier(LABEL, random_state=seed).fit(train)
            scores = {"isbl": model.audit(train)["suspicion"].sort_index()}
            X, codes = features(model, train[:LABELS]), np.unique(codes, return_inverse=True)[1]
            for peer, learner in PEERS.items():
                held_out = cross_val_predict(learner, X, codes, cv=5, method="predict_proba")
                for ranking in ("self_confidence", "normalized_margin"):
                    scores[f"{peer}_{ranking}"] = -get_label_quality_scores(codes, held_out, method=ranking)
            yield {"table": name, "seed": seed} | {
                k: average_precision_score(wrong, s) for k, s in scores.items()
            }
