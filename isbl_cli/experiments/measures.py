"""What is recorded of a fitted learner."""

import json
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, f1_score
from sklearn.utils import column_or_1d

from isbl_cli.datasets.dataset import Dataset, Rows
from isbl_cli.learners.core.calibration import calibration_error
from isbl_cli.results import KEPT_SHARES

_EXAMPLES = 3  # of right predictions, and as many of wrong ones
_CENTROIDS_SHOWN = 5


def measure(learner: Any, test: Rows, seconds: float, n_classes: int, calibration: bool) -> dict[str, Any]:
    with np.errstate(invalid="ignore"):  # LabelSpreading divides 0 by 0 far from any label
        predicted = column_or_1d(learner.predict(test.X))
        confident = calibration and hasattr(learner, "predict_proba")
        confidence = np.nan_to_num(learner.predict_proba(test.X).max(axis=1)) if confident else None
    if not np.isin(predicted, range(n_classes)).all():
        raise ValueError(f"its predictions must be class numbers, from 0 to {n_classes - 1}")
    correct = predicted == test.y
    measures = {
        "accuracy": round(float(correct.mean()), 8),
        "macro_f1": round(f1_score(test.y, predicted, labels=np.unique(test.y), average="macro"), 8),
        "fit_seconds": round(seconds, 5),
        "state_bytes": getattr(learner, "state_bytes_", None),
        "n_parameters": _count_parameters(learner),
        "confusion": _cell(confusion_matrix(test.y, predicted, labels=range(n_classes)).tolist()),
    }
    if confidence is not None:
        ranked = correct[np.argsort(-confidence, kind="stable")]
        kept = [round(float(ranked[: max(1, round(share * len(ranked)))].mean()), 5) for share in KEPT_SHARES]
        measures["calibration_error"] = round(calibration_error(confidence, correct), 6)
        measures["accuracy_kept"] = _cell(kept)
    return measures


def _cell(values: list[Any]) -> str:
    return json.dumps(values, separators=(",", ":"))


def _count_parameters(learner: Any) -> int | None:
    if hasattr(learner, "coefs_"):
        return sum(layer.size for layer in learner.coefs_ + learner.intercepts_)
    return getattr(learner, "n_parameters_", None)


def explanations(learner: Any, dataset: Dataset) -> dict[str, np.ndarray]:
    """The centroids, and those that counted most for the first few right and wrong test images."""
    X, y = next(iter(dataset.tests.values()))
    correct = learner.predict(X) == y
    shown = np.r_[np.flatnonzero(correct)[:_EXAMPLES], np.flatnonzero(~correct)[:_EXAMPLES]]
    why = learner.explain(X[shown])
    strongest = np.argsort(-why.centroids, axis=1)[:, :_CENTROIDS_SHOWN]
    shape = (-1, *(dataset.image_shape or ()))
    return {
        "centroids": learner.cluster_centers_.reshape(shape).astype(np.float16),
        "images": X[shown].reshape(shape).astype(np.float16),
        "true": y[shown],
        "predicted": why.label,
        "score": why.score,
        "from_centroids": why.centroids.sum(axis=1),
        "strongest": strongest,
        "contributions": np.take_along_axis(why.centroids, strongest, axis=1),
        "resemblance": np.take_along_axis(why.resemblance, strongest, axis=1),
    }
