"""Find each row's nearest other rows."""

from itertools import chain, combinations

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import gen_batches, gen_even_slices

from isbl_cli.learners.core.threads import one_thread, threaded

_Edges = tuple[np.ndarray, ...]  # rows, columns and closeness

_EXACT_ROWS = 20_000
_TILE_ROWS, _MOST_TILES = 1000, 12
_FOLD = 16
_ROUNDING = 16  # in units of the last place: a squared distance below this is a duplicate's
_CELLS_SEARCHED = 8
_LLOYD_STEPS, _SAMPLE_A_CELL = 5, 40
_BLOCK_ENTRIES = 2**20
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
    left, right, noise = _lift(X[order])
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


def neighbors_among(queries: np.ndarray, X: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each query's k nearest rows of X, exactly, and the squared distances to them."""
    left, right = _lift(queries)[0], _lift(X)[1]

    def search(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        block = left[rows] @ right.T
        columns = _largest(block, k)
        return columns, -2 * np.take_along_axis(block, columns, axis=1).clip(None, 0)

    found = threaded(search, gen_batches(len(queries), max(1, 16 * _BLOCK_ENTRIES // len(X))))
    neighbors, distances = map(np.vstack, zip(*found, strict=True))
    return neighbors, distances


def _lift(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two more columns, so that leftᵢ · rightⱼ is the closeness −‖xᵢ − xⱼ‖² / 2; and that product's noise."""
    right = np.ones((len(X), X.shape[1] + 2), X.dtype)
    right[:, :-2] = X
    right[:, -1] = -np.einsum("ij,ij->i", right[:, :-2], right[:, :-2]) / 2
    left = right.copy()
    left[:, -2:] = right[:, :-3:-1]
    return left, right, -_ROUNDING * np.finfo(X.dtype).eps * right[:, -1]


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
    left, right, noise = _lift(_leading_axes(X).astype(np.float32, copy=False))
    n, n_cells = len(X), 2 * int(np.sqrt(len(X)))
    centres = _cell_centres(left, n_cells)
    probes = _nearest_cells(left, centres, min(_CELLS_SEARCHED, len(centres)))
    members = _positions(probes[:, 0], len(centres))
    neighbors, closeness = np.arange(n)[:, None].repeat(k, axis=1), np.full((n, k), -np.inf, np.float32)

    def search(visitors: np.ndarray, cell: np.ndarray) -> None:
        """Merge a cell's rows into its visitors' k best."""
        for part in gen_batches(len(visitors), max(1, _BLOCK_ENTRIES // len(cell))):
            rows = visitors[part]
            block = left[rows] @ right[cell].T
            gains = block.max(axis=1) > closeness[rows].min(axis=1) + noise[rows]
            rows, block = rows[gains], block[gains]
            block[rows[:, None] == cell] = -np.inf
            block = np.hstack([closeness[rows], block])
            best = np.argpartition(block, -k, axis=1)[:, -k:]
            kept = np.take_along_axis(neighbors[rows], np.minimum(best, k - 1), axis=1)
            neighbors[rows] = np.where(best < k, kept, cell[np.maximum(best - k, 0)])
            closeness[rows] = np.take_along_axis(block, best, axis=1)

    # In a round each row visits one cell, so threads never write to the same row.
    for probe in probes.T:
        visits = zip(_positions(probe, len(centres)), members, strict=True)
        threaded(lambda visit: search(*visit), (visit for visit in visits if all(map(len, visit))))
    return neighbors, np.where(-closeness > noise[:, None], -2 * closeness, 0)


@one_thread()
def _leading_axes(X: np.ndarray) -> np.ndarray:
    if (width := X.shape[1]) <= _SEARCH_AXES:
        return X
    sample = X[:: -(-len(X) // _AXES_SAMPLE)]
    return X @ linalg.eigh(sample.T @ sample, subset_by_index=(width - _SEARCH_AXES, width - 1))[1]


def _cell_centres(left: np.ndarray, count: int) -> np.ndarray:
    """A few steps of k-means on a sample of lifted rows. Cells that empty are dropped.

    scikit-learn's means vary in the last digit with the number of threads, and so would the graph.
    """
    sample = left[np.random.default_rng(0).permutation(len(left))[: _SAMPLE_A_CELL * count]]
    centres = _lift(sample[:count, :-2])[1]
    for _ in range(_LLOYD_STEPS):
        cells = np.unique(_nearest_cells(sample, centres, 1)[:, 0], return_inverse=True)[1]
        averaging = sparse.csr_array((1 / np.bincount(cells)[cells], (cells, np.arange(len(cells)))))
        centres = _lift(averaging.astype(np.float32) @ sample[:, :-2])[1]
    return centres


def _nearest_cells(left: np.ndarray, centres: np.ndarray, count: int) -> np.ndarray:
    """Each row's `count` nearest centres, the nearest first."""

    def nearest(rows: slice) -> np.ndarray:
        block = left[rows] @ centres.T
        found = np.empty((len(block), count), np.intp)
        for rank in range(count):
            found[:, rank] = block.argmax(axis=1)
            block[np.arange(len(block)), found[:, rank]] = -np.inf
        return found

    return np.vstack(threaded(nearest, gen_batches(len(left), _TILE_ROWS)))


def _positions(cells: np.ndarray, n_cells: int) -> list[np.ndarray]:
    """The rows that have each cell's number."""
    return np.split(np.argsort(cells, kind="stable"), np.bincount(cells, minlength=n_cells).cumsum()[:-1])
