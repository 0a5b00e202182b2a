"""Turn scores into probabilities that can be acted on."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from isbl_cli.learners.core.record import Record

_LINK_STIFFNESS = 0.1  # a faint pull to weights of 1, for labels that cannot tell the two terms apart
_LEAST_SLOPE = 0.01  # keeps the link strictly increasing, so that it never changes a prediction
_DOUBTS, _HALF_DOUBT_LABELS = (
    3,
    20,
)  # imagined labels that keep a few real ones modest; and when half are left


def fit_pool(scores: np.ndarray, targets: np.ndarray, prior: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """argmin over w ≥ 0 of −Σᵢ tᵢ·log softmax(Sᵢw) + ½ (w − prior)ᵀ stiffness (w − prior).

    `scores` is (rows, classes, sources). With one source this is temperature scaling.
    A row of `targets` sums to that row's weight.
    """

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(scores @ weights, axis=1)
        pull = stiffness @ (weights - prior)
        loss = pull @ (weights - prior) / 2 - np.vdot(targets, log_p)
        return loss, pull + np.tensordot(row_weights * np.exp(log_p) - targets, scores, 2)

    row_weights = targets.sum(axis=1, keepdims=True)
    if not len(scores):
        return prior
    return minimize(objective, prior, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(prior)).x


@dataclass(frozen=True)
class Link:
    """logits = w₀ s + w₁ log max(s, floor), for a network's scores s.

    Least-squares scores are roughly probabilities, so their logarithm is the natural logit;
    the linear term sharpens them where the classes are well apart.
    """

    weights: np.ndarray
    floor: float = 0.02

    def terms(self, scores: np.ndarray) -> np.ndarray:
        return np.stack([scores, np.log(np.maximum(scores, self.floor))], axis=-1)

    def logits(self, scores: np.ndarray) -> np.ndarray:
        return self.terms(scores) @ self.weights


def fit_link(record: Record, typical: np.ndarray) -> Link:
    """The link that best predicts the held-out labels, and a few imagined ones.

    These lie on rows with `typical` scores. One in three agrees with the model and the rest are random, as
    in Laplace's rule of succession. They are all there is with one label a class, and fade with more.
    """
    record, (n_typical, n_classes) = record.take(~record.alone), typical.shape
    classes, link = np.eye(n_classes), Link(np.ones(2))
    doubts = _DOUBTS / (1 + record.weights.sum() / _HALF_DOUBT_LABELS)
    imagined = doubts / n_typical * (classes[typical.argmax(axis=1)] + 2 / n_classes) / 3
    scores = np.vstack([record.scores.reshape(-1, n_classes), typical])
    targets = np.vstack([record.weights[:, None] * classes[record.codes], imagined])
    weights = fit_pool(link.terms(scores), targets, link.weights, _LINK_STIFFNESS * np.eye(2))
    return Link(np.maximum(weights, [_LEAST_SLOPE, 0]))


def calibration_error(confidence: np.ndarray, correct: np.ndarray, n_bins: int = 15) -> float:
    """Σ over equal-width bins of (share of rows) × |accuracy − mean confidence|.

    >>> round(calibration_error(np.array([0.9, 0.9]), np.array([True, False])), 2)
    0.4
    """
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    return float(np.abs(np.bincount(bins, correct - confidence)).sum() / len(confidence))
