"""Recognise rows by their content."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from isbl_cli.learners.core.labels import UNLABELED

_FREQUENCY_ROWS = 4000


def mix(values: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64. Digests are stored, so they must not rest on a library's hash."""
    values = (values ^ values >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> 27) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> 31


def row_hashes(X: np.ndarray) -> np.ndarray:
    """64 bits for each row of floats."""
    words = np.add(X, 0, order="C").view(np.uint32)  # adding 0 turns -0.0 into 0.0
    multipliers = mix(np.arange(1, words.shape[1] + 1, dtype=np.uint64)) | 1
    return mix(np.einsum("ij,j->i", words, multipliers) + 1)


def ranks_within(groups: np.ndarray) -> np.ndarray:
    """How many earlier entries are of the same group.

    >>> ranks_within(np.array([7, 3, 7, 7]))
    array([0, 0, 1, 2])
    """
    order, ranks = np.argsort(groups, kind="stable"), np.empty(len(groups), int)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def group_copies(X: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One row of each group of copies, in an order that follows from content alone, and each row's group.

    Equal rows are no copies if columns with so few values would make them equal by chance:
    new rows will then repeat them too, and each label is evidence of its own.
    """
    hashes = row_hashes(X)
    groups = np.unique(hashes, return_inverse=True)[1]
    order = np.lexsort((codes, groups))
    starts = np.r_[True, np.diff(groups[order]) > 0] | equal_by_chance(hashes, X.T)[order]
    groups[order] = np.cumsum(starts) - 1
    return order[starts], groups


def equal_by_chance(hashes: np.ndarray, columns: Iterable[np.ndarray]) -> np.ndarray:
    """A mask of the rows that recur, and of which independent columns would give half as many.

    A 0 is taken to follow from the other columns, as in one-hot features.
    """
    _, firsts, counts = np.unique(hashes, return_index=True, return_counts=True)
    suspects, counts = firsts[counts > 1], counts[counts > 1]
    sample = np.argsort(hashes)[:: 1 + len(hashes) // _FREQUENCY_ROWS]
    expected = np.full(len(suspects), float(len(hashes)))
    for column in columns:
        if not len(suspects):
            break
        seen, values = np.sort(column[sample]), column[suspects]
        share = (np.searchsorted(seen, values, "right") - np.searchsorted(seen, values)) / len(seen)
        expected *= np.where(values == 0, 1, share)
        likely = 2 * expected >= counts
        suspects, expected, counts = suspects[likely], expected[likely], counts[likely]
    return np.isin(hashes, hashes[suspects])


def anonymous(hashes: np.ndarray, columns: Any, n_old: int) -> np.ndarray:
    """A mask of the rows whose content names no single thing, judged by the old rows and the new apart."""
    sides = slice(n_old), slice(n_old, None)
    common = [hashes[side][equal_by_chance(hashes[side], (c[side] for c in columns))] for side in sides]
    return np.isin(hashes, np.concatenate(common))


def pool_labels(
    groups: np.ndarray, codes: np.ndarray, weights: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each group: the share of each class among its labels, and the weight of one row."""
    labeled, n_groups = codes != UNLABELED, groups.max() + 1
    shares, heaviest = np.zeros((n_groups, n_classes)), np.zeros(n_groups)
    np.add.at(shares, (groups[labeled], codes[labeled]), weights[labeled])
    totals = shares.sum(axis=1, keepdims=True)
    np.maximum.at(heaviest, groups, weights * (labeled | (totals[groups, 0] == 0)))
    return shares / np.where(totals > 0, totals, 1), heaviest
