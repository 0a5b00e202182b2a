"""Estimate a model's accuracy by refitting it without some labelled rows."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import confusion_matrix

from isbl_cli.learners import BLSClassifier
from isbl_cli.learners.core.labels import UNLABELED
from isbl_cli.model.scores import Scores, exact_interval

LEAST_LABELS = 30
_LEAST_PER_CLASS = 3  # on average
_FOLDS = 5
_ENOUGH_HELD_OUT = 1000  # further folds would cost more than they narrow the interval
_UNLABELED_ROWS = 8000


def labels_needed(n_classes: int) -> int:
    return max(LEAST_LABELS, _LEAST_PER_CLASS * n_classes)


def estimate_scores(
    learner: BaseEstimator, X: np.ndarray, codes: np.ndarray, picked: np.ndarray, seed: int
) -> dict[str, Any] | None:
    """Cross-validate `learner` and a supervised baseline. The rows must be in random order.

    A held-out row leaves the fit altogether, so its label reaches neither propagation nor
    calibration. Rows `picked` by `suggest` are no fair sample, and are scored only for want of others.
    """
    n_classes, labeled = codes.max() + 1, np.flatnonzero(codes != UNLABELED)
    if len(labeled) < labels_needed(n_classes):
        return None
    fair = labeled[~picked[labeled]]
    scored = fair if len(fair) >= LEAST_LABELS else labeled
    by_class = scored[np.argsort(codes[scored], kind="stable")]
    pool = np.r_[labeled, np.flatnonzero(codes == UNLABELED)[:_UNLABELED_ROWS]]
    results: list[np.ndarray] = []
    for fold in range(_FOLDS):
        held = by_class[fold::_FOLDS]
        kept = np.setdiff1d(pool, held)
        seen = np.setdiff1d(codes[kept], UNLABELED)
        guesses = [
            model.fit(X[kept], codes[kept]).predict(X[held]) if len(seen) > 1 else np.full(len(held), seen[0])
            for model in (clone(learner), BLSClassifier(random_state=seed))
        ]
        results.append(np.stack([codes[held], *guesses]))
        if sum(result.shape[1] for result in results) >= _ENOUGH_HELD_OUT:
            break
    truth, ours, baseline = np.hstack(results)

    def summary(predicted: np.ndarray) -> dict[str, Any]:
        return Scores([], confusion_matrix(truth, predicted, labels=range(n_classes))).summary()

    # McNemar's exact test: only rows that one gets right and the other wrong are evidence.
    won, lost = (
        int(np.sum((ours == truth) & (baseline != truth))),
        int(np.sum((ours != truth) & (baseline == truth))),
    )
    low, high = exact_interval(won, won + lost)
    return {
        "model": summary(ours),
        "baseline": summary(baseline),
        "comparison": "better" if low > 0.5 else "worse" if high < 0.5 else "unclear",
        "biased": bool(picked[scored].any()),
    }
