"""Ridge regression that also tells how it would score rows it had not seen."""

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from isbl_cli.learners.core.features import BroadMap
from isbl_cli.learners.core.normal_equations import NormalEquations
from isbl_cli.learners.core.threads import one_thread, threaded

RIDGES = (500.0, 60.0, 8.0, 1.0)
_BLOCK_ROWS = 4096
_QUERY_ROWS = 512


def accumulate(
    equations: NormalEquations,
    nodes: BroadMap,
    X: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    least_ridge: float = 1,
) -> None:
    """G += AᵀCA and B += AᵀCT for C = diag(weights), without ever holding all of A."""
    for rows in gen_batches(len(X), _BLOCK_ROWS) if len(X) else ():
        coupling = sparse.diags_array(weights[rows], format="csr")
        equations.add(nodes.transform(X[rows]), coupling, weights[rows, None] * targets[rows], least_ridge)


def network_scores(nodes: BroadMap, weights: np.ndarray, X: np.ndarray) -> np.ndarray:
    """AW, without ever holding all of A."""
    weights = weights.astype(X.dtype, copy=False)
    blocks = threaded(lambda rows: nodes.transform(X[rows]) @ weights, gen_batches(len(X), _QUERY_ROWS))
    return np.vstack(blocks, dtype=np.float64)


def leverages(equations: NormalEquations, ridge: float, nodes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """hᵢ = cᵢ aᵢ(ridge I + G)⁻¹aᵢᵀ, as a column, for rows aᵢ that G holds with weights cᵢ."""
    return np.minimum(weights * equations.leverage(ridge, nodes), 1 - 1e-6)[:, None]


def left_out(scores: np.ndarray, leverage: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """ŷ₋ᵢ = (ŷᵢ − hᵢtᵢ) / (1 − hᵢ): each row's scores, had it been left out of the fit."""
    return (scores - leverage * targets) / (1 - leverage)


def held_out_scores(
    equations: NormalEquations,
    ridge: float,
    nodes: BroadMap,
    X: np.ndarray,
    scores: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """`left_out` for any number of rows, without ever holding all of A."""
    blocks = (slice(start, start + _BLOCK_ROWS) for start in range(0, len(X), _BLOCK_ROWS))
    found = [leverages(equations, ridge, nodes.transform(X[rows]), weights[rows]) for rows in blocks]
    return left_out(scores, np.vstack([np.empty((0, 1)), *found]), targets)


def choose_ridge(
    equations: NormalEquations, probes: np.ndarray, targets: np.ndarray, weights: np.ndarray, unit: float = 1
) -> float:
    """Weaken the ridge, in multiples of `unit`, while the probes' leave-one-out squared error falls.

    `targets` are for the first columns of B.
    """
    errors: dict[float, float] = {}
    for ridge in (unit * multiple for multiple in RIDGES):
        output = equations.solve(ridge)[:, : targets.shape[1]]
        with one_thread():
            scores = probes @ output
        held_out = left_out(scores, leverages(equations, ridge, probes, weights), targets)
        errors[ridge] = np.square(held_out - targets).sum()
        if errors[ridge] > min(errors.values()):
            break
    return min(errors, key=errors.__getitem__)
