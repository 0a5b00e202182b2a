"""Estimate how good a model is, from its held-out record."""

from typing import Any

import numpy as np

from isbl_cli.learners.core.record import Record
from isbl_cli.model.scores import Scores, exact_interval

LEAST_LABELS = 30
_LEAST_PER_CLASS = 3  # on average
_SURE_RECALL = 0.5  # a class needs more labels until its recall is surely above this


def labels_needed(n_classes: int) -> int:
    return max(LEAST_LABELS, _LEAST_PER_CLASS * n_classes)


def estimate_scores(record: Record, baseline: Record | None, classes: list[Any]) -> dict[str, Any] | None:
    """`baseline` is a supervised learner's record of the same labels, where their rows are at hand.

    Labels that are no fair sample are scored only for want of others.
    """
    if record.votes.sum().round() < labels_needed(len(classes)):
        return None
    scored = record.fair | (record.votes[record.fair].sum().round() < LEAST_LABELS)
    truth, ours, weights = record.codes[scored], record.predicted[scored], record.weights[scored]
    weights = weights * weights.sum() / (weights @ record.ages[scored])  # they sum to Kish's effective number
    commonest = int(np.bincount(truth, weights).argmax())

    def scores(predicted: np.ndarray) -> Scores:
        confusion = np.zeros((len(classes), len(classes)))
        np.add.at(confusion, (truth, predicted), weights)
        return Scores(classes, confusion)

    def compared_with(theirs: np.ndarray) -> str:
        """McNemar's exact test: only rows that one gets right and the other wrong are evidence."""
        won, lost = weights[(ours == truth) & (theirs != truth)], weights[(ours != truth) & (theirs == truth)]
        low, high = exact_interval(won.sum(), won.sum() + lost.sum())
        return "better" if low > 0.5 else "worse" if high < 0.5 else "unclear"

    model, majority = scores(ours), np.full(len(truth), commonest)
    return {
        "model": model.summary(),
        "baseline": scores(baseline.predicted[scored]).summary() if baseline else None,
        "comparison": compared_with(baseline.predicted[scored]) if baseline else None,
        "majority": scores(majority).summary() | {"class": classes[commonest]},
        "majority_comparison": compared_with(majority),
        "classes": list(map(_recall, classes, model.confusion.diagonal(), model.confusion.sum(axis=1))),
        "biased": not record.fair[scored].all(),
    }


def _recall(name: Any, hits: float, total: float) -> dict[str, Any]:
    interval = exact_interval(hits, total)
    recall = float(hits / total) if total else None
    return {
        "class": name,
        "recall": recall,
        "recall_interval": interval,
        "needs_labels": interval[0] < _SURE_RECALL,
    }
