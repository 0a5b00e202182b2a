"""Ridge regression that also tells how it would score rows it had not seen."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import gen_batches

from isbl_cli.learners.core.features import BroadMap
from isbl_cli.learners.core.gaussian import gaussian_kernel
from isbl_cli.learners.core.normal_equations import NormalEquations
from isbl_cli.learners.core.threads import one_thread, threaded

RIDGES = (500.0, 60.0, 8.0, 1.0)
_BLOCK_ROWS = 4096
_QUERY_ROWS = 512
_KERNEL_RIDGE = 0.1


@dataclass(frozen=True)
class RidgeFit:
    ridge: float
    weights: np.ndarray
    held_out: np.ndarray  # each probe row's scores, had it been left out


def accumulate(
    equations: NormalEquations,
    nodes: BroadMap,
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    least_ridge: float = 1,
) -> None:
    """G += AᵀCA and B += AᵀCT for C = diag(weights), without ever holding all of A."""
    for rows in gen_batches(len(X), _BLOCK_ROWS):
        coupling = sparse.diags_array(weights[rows], format="csr")
        equations.add(nodes.transform(X[rows]), coupling, weights[rows, None] * targets[rows], least_ridge)


def network_scores(nodes: BroadMap, weights: np.ndarray, X: np.ndarray) -> np.ndarray:
    """AW, without ever holding all of A."""
    weights = weights.astype(X.dtype, copy=False)
    blocks = threaded(lambda rows: nodes.transform(X[rows]) @ weights, gen_batches(len(X), _QUERY_ROWS))
    return np.vstack(blocks, dtype=np.float64)


def leave_one_out(
    equations: NormalEquations, ridge: float, probes: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> RidgeFit:
    """ŷ₋ᵢ = (aᵢW − hᵢtᵢ) / (1 − hᵢ) with hᵢ = cᵢ aᵢ(ridge I + G)⁻¹aᵢᵀ, for probe rows aᵢ that G holds."""
    output = equations.solve(ridge)
    leverage = np.minimum(weights * equations.leverage(ridge, probes), 1 - 1e-6)[:, None]
    with one_thread():
        return RidgeFit(ridge, output, (probes @ output - leverage * targets) / (1 - leverage))


def choose_ridge(
    equations: NormalEquations, probes: np.ndarray, targets: np.ndarray, weights: np.ndarray, unit: float = 1
) -> RidgeFit:
    """Weaken the ridge, in multiples of `unit`, while the probes' leave-one-out squared error falls."""
    fits, errors = [], []
    for ridge in (unit * multiple for multiple in RIDGES):
        fits.append(leave_one_out(equations, ridge, probes, targets, weights))
        errors.append(np.square(fits[-1].held_out - targets).sum())
        if errors[-1] > min(errors):
            break
    return fits[int(np.argmin(errors))]


def kernel_scores(X: np.ndarray, known: np.ndarray, targets: np.ndarray, gamma: float) -> np.ndarray:
    """Kernel ridge regression on rows `known`, with k = 1 + exp(−γ‖x − x′‖²).

    Those rows get leave-one-out scores: tᵢ − αᵢ / Hᵢᵢ, for H = (K + ridge I)⁻¹ and α = HT.
    """
    centres = X[known]
    exact = centres.astype(np.float64)
    inverse = linalg.inv(gaussian_kernel(exact, exact, gamma) + 1 + _KERNEL_RIDGE * np.eye(len(known)))
    dual = inverse @ targets
    rounded = dual.astype(X.dtype)
    blocks = threaded(
        lambda rows: gaussian_kernel(X[rows], centres, gamma) @ rounded, gen_batches(len(X), _BLOCK_ROWS)
    )
    scores = np.vstack(blocks) + dual.sum(axis=0)
    scores[known] = targets - dual / np.diag(inverse)[:, None]
    return scores
