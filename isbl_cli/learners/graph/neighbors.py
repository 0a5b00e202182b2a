"""Find each row's nearest other rows."""

from itertools import chain, combinations

import numpy as np
from scipy import linalg
from sklearn.utils import gen_even_slices

from isbl_cli.learners.core.threads import threaded

_Edges = tuple[np.ndarray, ...]  # rows, columns and closeness

_EXACT_ROWS = 20_000
_TILE_ROWS, _MOST_TILES = 1000, 12
_FOLD = 16
_ROUNDING = 16  # in units of the last place: a squared distance below this is a duplicate's
_CELLS_SEARCHED = 8
_SEARCH_AXES = 128
_AXES_SAMPLE = 10_000


def nearest_neighbors(X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's k nearest other rows, and the squared distances to them. Approximate past 20,000 rows."""
    return (exact_neighbors if len(X) <= _EXACT_ROWS else approximate_neighbors)(X, k)


def exact_neighbors(X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """By one matrix product for each pair of tiles of rows: n²d / 2 steps, and never an n × n matrix.

    A row's neighbours within its own tile set the distance to beat. Tiles are random, so about
    k rows of each other tile beat it, and only those are kept.
    """
    n = len(X)
    order = np.random.default_rng(0).permutation(n)
    tiles = list(gen_even_slices(n, int(np.clip(n // max(_TILE_ROWS, 40 * k), 1, _MOST_TILES))))
    # With two more columns, one product gives the closeness −‖x − y‖² / 2.
    right = np.ones((n, X.shape[1] + 2), X.dtype)
    right[:, :-2] = X[order]
    right[:, -1] = -np.einsum("ij,ij->i", right[:, :-2], right[:, :-2]) / 2
    left = right.copy()
    left[:, -2:] = right[:, :-3:-1]
    noise = -_ROUNDING * np.finfo(X.dtype).eps * right[:, -1]

    worst = np.empty(n, X.dtype)

    def within(tile: slice) -> list[_Edges]:
        block = left[tile] @ right[tile].T
        np.fill_diagonal(block, -np.inf)
        columns = _largest(block, k)
        closeness = np.take_along_axis(block, columns, axis=1)
        worst[tile] = closeness.min(axis=1)
        return [(np.arange(n)[tile].repeat(k), tile.start + columns.ravel(), closeness.ravel())]

    def across(pair: tuple[slice, slice]) -> list[_Edges]:
        (first, second), edges = pair, []
        block = left[first] @ right[second].T
        for limit, direction in ((to_beat[first, None], 1), (to_beat[second], -1)):
            hits = np.flatnonzero(block > limit)
            rows, columns = np.divmod(hits, block.shape[1])
            edges.append((*(first.start + rows, second.start + columns)[::direction], block.ravel()[hits]))
        return edges

    found = list(chain(*threaded(within, tiles)))
    to_beat = worst + noise
    found += chain(*threaded(across, combinations(tiles, 2)))

    rows, columns, closeness = map(np.concatenate, zip(*found, strict=True))
    # One key sorts by row and then by distance, many times faster than two keys.
    share = closeness.clip(None, 0) / np.minimum(worst, -np.finfo(X.dtype).tiny)[rows]
    ranked = np.argsort(rows + share.astype(np.float64) / 2)
    position = np.argsort(order)
    best = ranked[np.searchsorted(rows[ranked], position)[:, None] + np.arange(k)]
    return order[columns[best]], np.where(-closeness[best] > noise[position, None], -2 * closeness[best], 0)


def _largest(values: np.ndarray, k: int) -> np.ndarray:
    """The columns of each row's k largest values.

    They lie in the k groups of columns with the largest maxima, so only those are partitioned.
    """
    (n_rows, width), n_groups = values.shape, values.shape[1] // _FOLD
    if n_groups <= 2 * k:
        return np.argpartition(values, -k, axis=1)[:, -k:]
    maxima = values[:, : _FOLD * n_groups].reshape(n_rows, _FOLD, n_groups).max(axis=1)
    groups = np.argpartition(maxima, -k, axis=1)[:, -k:]
    grouped = (groups[:, :, None] + n_groups * np.arange(_FOLD)).reshape(n_rows, -1)
    columns = np.hstack([grouped, np.tile(np.arange(_FOLD * n_groups, width), (n_rows, 1))])
    best = np.argpartition(np.take_along_axis(values, columns, axis=1), -k, axis=1)[:, -k:]
    return np.take_along_axis(columns, best, axis=1)


def approximate_neighbors(X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Search only the k-means cells nearest to each row, along 128 principal axes at most: O(n√n).

    A row whose cells hold too few others is made up with itself, at an infinite distance.
    """
    import faiss  # slow to import, and small inputs never need it

    if X.shape[1] > _SEARCH_AXES:
        sample = X[:: -(-len(X) // _AXES_SAMPLE)]
        X = X @ linalg.eigh(sample.T @ sample, subset_by_index=(X.shape[1] - _SEARCH_AXES, X.shape[1] - 1))[1]
    X = np.ascontiguousarray(X, np.float32)
    n, width = X.shape
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(width), width, 2 * int(np.sqrt(n)))
    index.cp.niter, index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 5, 1, 40
    index.nprobe = _CELLS_SEARCHED
    index.train(X)
    index.add(X)
    distances, neighbors = index.search(X, k + 1)
    # Drop the row itself or, if duplicates crowded it out, the farthest.
    own = np.arange(n)[:, None]
    kept = np.argsort(neighbors == own, axis=1, kind="stable")[:, :k]
    neighbors, distances = np.take_along_axis(neighbors, kept, 1), np.take_along_axis(distances, kept, 1)
    return np.where(neighbors < 0, own, neighbors), np.where(neighbors < 0, np.inf, distances)
