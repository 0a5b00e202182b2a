"""A squared-hinge kernel SVM, trained in the primal by Newton's method (Chapelle, 2007)."""

import warnings

import numpy as np
from scipy import linalg, optimize
from sklearn.exceptions import ConvergenceWarning

_MAX_STEPS = 200
_TOLERANCE = 1e-9


def squared_hinge_svm(kernel: np.ndarray, signs: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """argmin ½βᵀKβ + ½ C Σᵢ max(0, 1 − yᵢ(Kβ + b)ᵢ)², for each column y of `signs`. Returns β and b.

    The classes step together. They share the first factorisation, the only one over all rows,
    and each product with K; later steps factorise only a class's rows inside the margin.
    """
    beta, bias = _least_squares(kernel.copy(), signs, C)
    smooth = kernel @ beta
    moving = np.arange(signs.shape[1])
    for _ in range(_MAX_STEPS):
        slack = 1 - signs[:, moving] * (smooth[:, moving] + bias[moving])
        step, bias_step = -beta[:, moving], np.zeros(len(moving))
        for column, c in enumerate(moving):
            inside = np.flatnonzero(slack[:, column] > 0)
            if len(inside):
                goal, goal_bias = _least_squares(kernel[np.ix_(inside, inside)], signs[inside, c, None], C)
                step[inside, column] += goal[:, 0]
                bias_step[column] = goal_bias[0] - bias[c]
        change = kernel @ step
        gain = signs[:, moving] * (change + bias_step)
        slopes, curvatures = (step * smooth[:, moving]).sum(axis=0), (step * change).sum(axis=0)
        lengths = np.array(
            [_step_length(*line, C) for line in zip(slopes, curvatures, slack.T, gain.T, strict=True)]
        )
        beta[:, moving] += lengths * step
        bias[moving] += lengths * bias_step
        smooth[:, moving] += lengths * change
        moving = moving[np.abs(lengths * gain).max(axis=0) > _TOLERANCE]
        if not len(moving):
            return beta, bias
    warnings.warn("LapSVM did not converge. Try a smaller C.", ConvergenceWarning, stacklevel=3)
    return beta, bias


def _least_squares(kernel: np.ndarray, signs: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """Solve (K + I/C)β + b = y with Σβ = 0, overwriting K."""
    solved = kernel_ridge(kernel, np.column_stack([signs, np.ones(len(signs))]), C)
    bias = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
    return solved[:, :-1] - solved[:, -1:] * bias, bias


def kernel_ridge(kernel: np.ndarray, targets: np.ndarray, C: float) -> np.ndarray:
    """β = (K + I/C)⁻¹Y, overwriting K. The ridge is kept above K's own rounding."""
    rounding = 100 * np.finfo(float).eps * np.trace(kernel)
    kernel[np.diag_indices_from(kernel)] += max(1 / C, rounding)
    factor = linalg.cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, targets, check_finite=False)


def _step_length(slope: float, curvature: float, slack: np.ndarray, gain: np.ndarray, C: float) -> float:
    """The t in [0, 1] at which the objective, a convex piecewise quadratic, is least."""

    def derivative(t: float) -> float:
        return slope + t * curvature - C * gain @ np.maximum(slack - t * gain, 0)

    if derivative(1) <= 0:
        return 1.0
    return optimize.brentq(derivative, 0, 1) if derivative(0) < 0 else 0.0
