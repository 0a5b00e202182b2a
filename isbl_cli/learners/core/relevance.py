"""Tell from the labels which columns matter, and widen those."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from sklearn.ensemble import RandomForestClassifier

_TREE_ROWS = 3000  # the most labels that a forest takes, which bounds its cost
_FLOOR = 0.2  # of the mean, so that no column is lost, and none blown up for being nearly constant


def grow_forest(
    X: np.ndarray, rows: np.ndarray, labels: np.ndarray, n_trees: int, seed: int
) -> RandomForestClassifier:
    """On these `rows` of X, whose `labels` are shares of each class × a weight. Every tree gets them all."""
    rows = rows[:_TREE_ROWS]
    forest = RandomForestClassifier(n_trees, bootstrap=False, random_state=seed)
    return forest.fit(X[rows], labels[rows].argmax(axis=1), labels[rows].sum(axis=1))


@contextmanager
def scarce_labels() -> Iterator[None]:
    """Silence the warning that nearly every label is of another class. Enter it outside any thread."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def stretch(variance: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """Factors that widen the columns that matter, and keep the total variance."""
    if not (importance.any() and variance.any()):
        return np.ones(len(variance), np.float32)
    relevance = importance / np.sqrt(np.maximum(variance, _FLOOR * variance.mean()))
    squares = relevance + _FLOOR * relevance.mean()
    return np.sqrt(squares * variance.sum() / (squares @ variance)).astype(np.float32)
