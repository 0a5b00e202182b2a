"""Turn scores into probabilities that can be acted on."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

_SCORE_FLOOR = 0.02
_LINK_PRIOR = np.array([1.0, 1.0])
_LINK_STIFFNESS = 0.1
_STIFFNESS_A_LABEL = np.array([0.02, 0.15])  # about what one label tells of each term
_REMEMBERED_LABELS = 500
_LEAST_SLOPE = 0.01  # keeps the link strictly increasing, so that it never changes a prediction


def fit_pool(scores: np.ndarray, targets: np.ndarray, prior: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """argmin over w ≥ 0 of −Σᵢ tᵢ·log softmax(Sᵢw) + ½ (w − prior)ᵀ stiffness (w − prior).

    `scores` is (rows, classes, sources). With one source this is temperature scaling.
    """

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(scores @ weights, axis=1)
        pull = stiffness @ (weights - prior)
        loss = pull @ (weights - prior) / 2 - np.vdot(targets, log_p)
        return loss, pull + np.tensordot(np.exp(log_p) - targets, scores, 2)

    if not len(scores):
        return prior
    return minimize(objective, prior, jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(prior)).x


def link_terms(scores: np.ndarray) -> np.ndarray:
    """[s, log max(s, floor)] along a new last axis.

    Least-squares scores are roughly probabilities, so their logarithm is the natural logit;
    the linear term sharpens them where the classes are well apart.
    """
    return np.stack([scores, np.log(np.maximum(scores, _SCORE_FLOOR))], axis=-1)


def fit_link(
    scores: np.ndarray, targets: np.ndarray, prior: np.ndarray = _LINK_PRIOR, prior_labels: float = 0
) -> np.ndarray:
    """The w for which softmax(link_terms(scores) w) best predicts the targets of held-out scores.

    It keeps closer to the `prior` the more labels that came from.
    """
    stiffness = _LINK_STIFFNESS + _STIFFNESS_A_LABEL * min(prior_labels, _REMEMBERED_LABELS)
    link = fit_pool(link_terms(scores), targets, prior, np.diag(stiffness))
    return np.maximum(link, [_LEAST_SLOPE, 0])


def calibration_error(confidence: np.ndarray, correct: np.ndarray, n_bins: int = 15) -> float:
    """Σ over equal-width bins of (share of rows) × |accuracy − mean confidence|.

    >>> round(calibration_error(np.array([0.9, 0.9]), np.array([True, False])), 2)
    0.4
    """
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    return float(np.abs(np.bincount(bins, correct - confidence)).sum() / len(confidence))
