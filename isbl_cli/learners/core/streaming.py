"""What the broad learners share: all that they have learnt is a sum over batches."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from isbl_cli.learners.core.base import SemiSupervisedClassifier
from isbl_cli.learners.core.features import BroadMap
from isbl_cli.learners.core.labels import UNLABELED, merge_classes, refuse_sign_labels
from isbl_cli.learners.core.normal_equations import NormalEquations


@dataclass(frozen=True)
class Increment:
    """What one copy of a model has added to its sums. It holds no rows."""

    classes: np.ndarray
    class_count: np.ndarray
    n_unlabeled: int
    gram: np.ndarray  # as `NormalEquations.packed` gives it
    cross: np.ndarray


class StreamingClassifier(SemiSupervisedClassifier):
    """Subclasses give `_learn` and `_scores`."""

    map_: BroadMap
    equations_: NormalEquations
    weights_: np.ndarray
    class_mass_: np.ndarray  # `class_count_`, less what was forgotten

    def _learn(self, X: np.ndarray, codes: np.ndarray, classes: np.ndarray) -> None:
        """Add a batch to the sums, and solve. `codes` are positions in `classes`, all that are now known."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from scratch. A row is unlabelled where `y` is -1, None or NaN."""
        rows, codes = self._validate_fit(X, y)
        classes = self.classes_
        self._start()
        self._learn(rows, codes, classes)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add a batch, keeping none of its rows. It may hold new classes, few labels, or none."""
        rows, codes, known = self._validate_batch(X, y, classes)
        if not hasattr(self, "classes_"):
            self._start()
        self._learn(rows, codes, known)
        return self

    def forget(self, factor: float) -> Self:
        """Weigh all that was learnt by `factor`, in (0, 1]. It takes effect with the next batch."""
        check_is_fitted(self, "classes_")
        check_scalar(factor, "factor", Real, min_val=0, max_val=1, include_boundaries="right")
        if factor < 1:
            self.equations_.scale(factor)
            self.class_mass_ = factor * self.class_mass_
        return self

    def increment(self, since: Self) -> Increment:
        """What this model has learnt since it was copied from `since`."""
        earlier = self._among(since.classes_, self.classes_)
        counts, cross = self.class_count_.copy(), self.equations_.cross.copy()
        counts[earlier] -= since.class_count_
        cross[:, earlier] -= since.equations_.cross
        gram = self.equations_.packed() - since.equations_.packed()
        return Increment(self.classes_, counts, self.n_unlabeled_ - since.n_unlabeled_, gram, cross)

    def absorb(self, increments: Iterable[Increment]) -> Self:
        """Add what copies of this model have learnt elsewhere, and solve once."""
        for each in increments:
            classes = merge_classes(self.classes_, each.classes)
            counts, cross = np.zeros(len(classes), int), np.zeros((len(each.cross), len(classes)))
            positions = np.searchsorted(classes, each.classes)
            counts[positions], cross[:, positions] = each.class_count, each.cross
            self._count(classes, counts, each.n_unlabeled)
            self.equations_.add_packed(each.gram, cross)
        self.weights_ = self.equations_.solve(self.ridge_)
        return self

    @property
    def state_bytes_(self) -> int:
        """The size of all that is kept between batches."""
        return self.equations_.nbytes + self.map_.nbytes + self.weights_.nbytes

    def _start(self) -> None:
        self.__dict__.pop("map_", None)
        self.classes_, self.class_count_, self.n_unlabeled_ = np.empty(0), np.empty(0, int), 0
        self.class_mass_ = np.empty(0)
        self.equations_, self.ridge_ = NormalEquations(0), 1.0

    @staticmethod
    def _among(some: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return np.isin(classes, some) if len(some) else np.zeros(len(classes), bool)

    def _widened(self, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """`values` has a last axis of the classes seen so far. New ones get 0."""
        wider = np.zeros((*values.shape[:-1], len(classes)), values.dtype)
        wider[..., self._among(self.classes_, classes)] = values
        return wider

    def _count(self, classes: np.ndarray, brought: np.ndarray, n_unlabeled: int) -> None:
        """Record a batch's rows, and make room in B for its new classes."""
        self.equations_.cross = self._widened(self.equations_.cross, classes)
        self.class_count_ = self._widened(self.class_count_, classes) + brought
        self.class_mass_ = self._widened(self.class_mass_, classes) + brought
        self.classes_ = classes
        self.n_unlabeled_ += n_unlabeled

    def _validate_query(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "classes_")
        if not self.class_count_.any():
            raise NotFittedError("No labelled row has been seen yet. Give partial_fit some labels first.")
        refuse_sign_labels(self.classes_, self.n_unlabeled_, self.unlabeled)
        return super()._validate_query(X)


def count_labels(codes: np.ndarray, n_classes: int) -> tuple[np.ndarray, int]:
    """The labelled rows of each class, and the unlabelled rows."""
    counts = np.bincount(codes[codes != UNLABELED], minlength=n_classes)
    return counts, len(codes) - int(counts.sum())
