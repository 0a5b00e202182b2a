"""The student's scaling and nodes. They need no labels, and can take in more columns."""

from dataclasses import replace

import numpy as np

from isbl_cli.learners.core.capacity import require_memory
from isbl_cli.learners.core.copies import row_hashes
from isbl_cli.learners.core.features import BroadMap, fit_broad_map
from isbl_cli.learners.core.scaling import working_dtype
from isbl_cli.learners.core.tails import UNBOUNDED, RobustScaler, fit_robust_scaler

_FEATURE_GROUPS = 10
_SAMPLE_ROWS = 16_384


def fit_nodes(
    X: np.ndarray, scaling: str, n_feature_nodes: int, n_enhancement_nodes: int, spread: float, seed: int
) -> tuple[RobustScaler, BroadMap]:
    """A column that is constant sleeps: it has no weights, so `wake` can give it some."""
    n_nodes = min(n_feature_nodes, X.shape[1]) + n_enhancement_nodes
    require_memory(8 * n_nodes**2, f"{n_nodes:,} nodes", "Use fewer nodes.")
    X = X[np.argsort(row_hashes(X))]  # so that the samples below follow from content, and not from order
    scaler = fit_robust_scaler(X, scaling)
    awake = np.ptp(X, axis=0) > 0
    if scaler.scaler.per_row or not awake.any():
        awake[:] = True
    sample = X[:: -(-len(X) // _SAMPLE_ROWS)]
    scaled = scaler.transform(sample, working_dtype(len(sample)))[:, awake]
    n_mapped = min(n_feature_nodes, scaled.shape[1])
    nodes = fit_broad_map(scaled, n_mapped, _FEATURE_GROUPS, True, n_enhancement_nodes, "cos", spread, seed)
    encoder = np.zeros((X.shape[1], n_mapped))
    encoder[awake] = nodes.encoder
    return scaler, replace(nodes, encoder=encoder)


def wake(
    scaler: RobustScaler, nodes: BroadMap, X: np.ndarray, spread: float, rng: np.random.Generator
) -> tuple[RobustScaler, BroadMap]:
    """Give a feature node to each sleeping column that has moved, and to each new one at the end of X.

    Such a column was 0, once scaled, in every settled row. So the old nodes of those rows stay as they were,
    the new ones are 0, and the sums remain exact.
    """
    extra, inner = (0, X.shape[1] - len(nodes.encoder)), scaler.scaler
    inner = replace(inner, centre=np.pad(inner.centre, extra), spread=np.pad(inner.spread, extra, "median"))
    scaler = replace(scaler, scaler=inner)
    if len(scaler.bulk):
        bulk = np.pad(scaler.bulk, extra, constant_values=UNBOUNDED)
        scaler = replace(scaler, median=np.pad(scaler.median, extra), bulk=bulk)
    encoder = np.pad(nodes.encoder, (extra, (0, 0)))
    asleep = np.flatnonzero(~encoder.any(axis=1))
    moves = X[:, asleep] - inner.centre[asleep]
    moves[np.abs(moves) <= 1e-6 * np.abs(inner.centre[asleep])] = 0  # the rounding of a mean
    woken, moves = asleep[moves.any(axis=0)], moves[:, moves.any(axis=0)]

    # Each gets the size of a typical column, and its node that of a typical node.
    typical = 1 / np.sqrt(len(encoder) - len(asleep))
    spreads = inner.spread.copy()
    spreads[woken] = np.sqrt(np.square(moves).sum(axis=0) / np.count_nonzero(moves, axis=0)) / typical
    n_mapped, n_enhanced = encoder.shape[1], nodes.enhancer.shape[1]
    added = (np.arange(len(encoder))[:, None] == woken) * n_mapped**0.5
    weights = spread / n_mapped**0.5 * rng.standard_normal((len(woken), n_enhanced))
    enhancer = np.vstack([nodes.enhancer[:-1], weights, nodes.enhancer[-1:]])
    scaler = replace(scaler, scaler=replace(inner, spread=spreads))
    return scaler, replace(nodes, encoder=np.hstack([encoder, added]), enhancer=enhancer)
