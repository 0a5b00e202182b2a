"""What the broad learners share: they learn batch by batch, and can forget."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted

from isbl_cli.learners.core.base import SemiSupervisedClassifier
from isbl_cli.learners.core.features import BroadMap
from isbl_cli.learners.core.labels import UNLABELED, refuse_sign_labels
from isbl_cli.learners.core.normal_equations import NormalEquations

_DISPLACED = 10  # the most old labels that one new label can age away
_NEEDED = 10  # labels a class, which forgetting always leaves


class StreamingClassifier(SemiSupervisedClassifier):
    """Subclasses give `_learn`, `scale` and `_scores`."""

    class_weight: dict[Any, float] | str | None
    map_: BroadMap
    equations_: NormalEquations
    weights_: np.ndarray
    class_count_: np.ndarray
    class_mass_: np.ndarray  # `class_count_`, less what was forgotten

    def _learn(self, X: np.ndarray, codes: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> None:
        """Learn a batch. `codes` are positions in `classes`, all that are now known."""
        raise NotImplementedError

    def scale(self, X: np.ndarray) -> np.ndarray:
        """Rows as they enter the nodes."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from scratch. A row is unlabelled where `y` is -1, None or NaN."""
        weights = check_weights(sample_weight, y)
        rows, codes = self._validate_fit(X, y)
        classes = self.classes_
        if isinstance(self.class_weight, dict):
            unknown = set(self.class_weight) - set(classes.tolist())
            if unknown and len(self.class_weight) - len(unknown) < len(classes):
                raise ValueError(f"class_weight names {sorted(unknown)}, but the classes are {classes}.")
        self._start()
        self._learn(rows, codes, classes, np.broadcast_to(weights, len(rows)))
        return self

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch. It may hold new classes, few labels, or none."""
        weights = check_weights(sample_weight, y)
        rows, codes, known = self._validate_batch(X, y, classes)
        if not hasattr(self, "classes_"):
            self._start()
        self._learn(rows, codes, known, np.broadcast_to(weights, len(rows)))
        return self

    def forget(self, factor: float) -> Self:
        """Weigh all that was learnt by `factor`, in (0, 1], beside the labels of the next batch.

        A batch with too few labels to make up for that forgets less, and one with none forgets nothing.
        """
        check_is_fitted(self, "classes_")
        check_scalar(factor, "factor", Real, min_val=0, max_val=1, include_boundaries="right")
        self.forgetting_ *= factor
        return self

    def ageing(self, n_new: int) -> float:
        """The factor on all earlier evidence when `n_new` labels arrive."""
        mass = self.class_mass_.sum()
        least = max(mass - _DISPLACED * n_new, _NEEDED * np.count_nonzero(self.class_count_) - n_new)
        return float(np.clip(least / mass, self.forgetting_, 1)) if mass else 1.0

    @property
    def state_bytes_(self) -> int:
        """The size of all that is kept between batches."""
        return self.equations_.nbytes + self.map_.nbytes + self.weights_.nbytes

    def _start(self) -> None:
        self.__dict__.pop("map_", None)
        self.classes_, self.class_count_, self.class_mass_ = np.empty(0), np.empty(0, int), np.empty(0)
        self.equations_, self.ridge_ = NormalEquations(0), 1.0
        self.n_unlabeled_, self.forgetting_ = 0, 1.0

    def _validate_query(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "classes_")
        if not self.class_count_.any():
            raise NotFittedError("No labelled row has been seen yet. Give partial_fit some labels first.")
        refuse_sign_labels(self.classes_, self.n_unlabeled_, self.unlabeled)
        return super()._validate_query(X)


def check_weights(sample_weight: ArrayLike | None, rows: Any) -> np.ndarray:
    """One weight for each of `rows`, or one for all."""
    if sample_weight is None:
        return np.ones(1)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    check_consistent_length(weights, rows)
    if weights.ndim != 1 or (weights < 0).any() or not weights.any():
        raise ValueError("sample_weight takes one weight a row, none negative, and not all zero.")
    return weights


def count_labels(codes: np.ndarray, n_classes: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The labelled rows of each class, or the sum of their weights."""
    labeled = codes != UNLABELED
    return np.bincount(codes[labeled], None if weights is None else weights[labeled], n_classes)
