"""Cross-validation when some rows have no label."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length, check_random_state

from isbl_cli.learners.core.labels import MARKER, split_labels
from isbl_cli.learners.core.parameters import FLAG, SEED, check_parameters, integer


class LabeledKFold(BaseCrossValidator):
    """Stratified folds whose test rows all have labels. Unlabelled rows always train.

    So any of scikit-learn's scorers works. Each class's rows are dealt to the folds in turn,
    and a class may have fewer rows than there are folds.

    Parameters
    ----------
    n_splits : int
    shuffle : bool
        Deal the rows in a random order.
    random_state : int, RandomState or None
    unlabeled : "auto", number, str or None
        What marks an unlabelled row, besides the gaps None, NaN and "". With None, -1 is a class.
        "auto" is -1, as for the array learners, unless X is a data frame and `y` has gaps: those are
        then the unlabelled rows, and -1 is a class, as in a table's label column.

    Examples
    --------
    >>> y = ["cat", None, "dog", "cat", None, "dog"]
    >>> for train, test in LabeledKFold(2).split(np.zeros((6, 1)), y):
    ...     print(train, test)
    [1 3 4 5] [0 2]
    [0 1 2 4] [3 5]
    """

    def __init__(
        self, n_splits: int = 5, *, shuffle: bool = False, random_state: Any = None, unlabeled: Any = "auto"
    ) -> None:
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state
        self.unlabeled = unlabeled
        check_parameters(
            self, {"n_splits": integer(2), "shuffle": FLAG, "random_state": SEED, "unlabeled": MARKER}
        )

    def _marker(self, X: Any, y: ArrayLike | None) -> Any:
        if self.unlabeled != "auto":
            return self.unlabeled
        return None if hasattr(X, "columns") and not split_labels(y, None)[0].all() else -1

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(
        self, X: Any, y: ArrayLike | None = None, groups: Any = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of each fold's training rows and test rows."""
        if groups is not None:
            raise ValueError("LabeledKFold cannot keep groups together. Leave out `groups`.")
        labeled, labels = split_labels(y, self._marker(X, y))
        check_consistent_length(X, labeled)
        if len(labels) < self.n_splits:
            raise ValueError(
                f"{self.n_splits} folds need as many labelled rows, and y has {len(labels)}. Lower n_splits."
            )
        order = np.arange(len(labels))
        if self.shuffle:
            check_random_state(self.random_state).shuffle(order)
        by_class = np.flatnonzero(labeled)[order[np.argsort(labels[order], kind="stable")]]
        folds = np.full(len(labeled), -1)
        folds[by_class] = np.arange(len(labels)) % self.n_splits
        for fold in range(self.n_splits):
            yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
