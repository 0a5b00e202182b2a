"""What every classifier shares: input checks, prediction from scores, and scoring."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from isbl_cli.learners.core.capacity import require_memory
from isbl_cli.learners.core.labels import (
    MARKER,
    UNLABELED,
    encode,
    merge_classes,
    refuse_sign_labels,
    split_labels,
)
from isbl_cli.learners.core.parameters import Rule, check_parameters

FLOATS = (np.float64, np.float32)
_DENSE_COPIES = 3  # the rows, and the scaler's two working copies


def draw_seed(random_state: Any) -> int:
    """An integer seed from anything that scikit-learn accepts as `random_state`."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def dense(rows: Any) -> np.ndarray:
    """The learners centre their rows, which fills in a sparse matrix's zeros."""
    if not sparse.issparse(rows):
        return rows
    require_memory(
        _DENSE_COPIES * rows.shape[0] * rows.shape[1] * rows.dtype.itemsize,
        f"A sparse matrix of {rows.shape[0]:,} × {rows.shape[1]:,}, once dense,",
        "Reduce its columns first, as with scikit-learn's TruncatedSVD.",
    )
    return rows.toarray()


class SemiSupervisedClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose `y` may mark rows as unlabelled. Subclasses give `fit` and `_scores`."""

    # Probabilities are softmax(sharpness × scores); scores that are logits keep 1.
    _sharpness = 1.0
    _rules: ClassVar[dict[str, Rule]] = {}  # what each parameter may be
    unlabeled: Any = UNLABELED  # the marker in `y`; a subclass makes it a parameter

    def _scores(self, X: np.ndarray) -> np.ndarray:
        """One column per class, for rows that are already validated."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_parameters(self) -> None:
        check_parameters(self, self._rules | {"unlabeled": MARKER})

    def _validate_fit(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Check a whole training set and set `classes_`. Returns rows and class numbers (-1: unlabelled)."""
        self._check_parameters()
        labeled, labels = split_labels(y, self.unlabeled)
        classes = merge_classes(labels)
        refuse_sign_labels(classes, len(labeled) - len(labels), self.unlabeled)
        if len(classes) < 2:
            found = "one class" if len(classes) else "no labelled row"
            raise ValueError(f"y has {found}. Label rows of at least two classes.")
        rows = self._validate_rows(X, labeled, reset=True)
        self.classes_ = classes
        return rows, encode(labeled, labels, classes)

    def _validate_batch(
        self, X: ArrayLike, y: ArrayLike, declared: ArrayLike | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Check one batch of a stream. Returns rows, class numbers, and all classes known with it."""
        self._check_parameters()
        labeled, labels = split_labels(y, self.unlabeled)
        rows = self._validate_rows(X, labeled, reset=not hasattr(self, "classes_"))
        usable, announced = split_labels([] if declared is None else declared, self.unlabeled)
        if not usable.all():
            raise ValueError(
                f"`classes` holds {self.unlabeled!r} or a gap, which mark unlabelled rows. "
                "Recode it, or set `unlabeled` to another marker."
            )
        classes = merge_classes(getattr(self, "classes_", np.empty(0)), announced, labels)
        if len(labels):
            refuse_sign_labels(classes, len(rows) - len(labels), self.unlabeled)
        return rows, encode(labeled, labels, classes), classes

    def _validate_rows(self, X: ArrayLike, labeled: np.ndarray, reset: bool) -> np.ndarray:
        """With `reset` it records the columns, so it comes last: a refused refit leaves the old model."""
        rows = self._as_rows(X)
        check_consistent_length(rows, labeled)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return rows

    def _as_rows(self, X: ArrayLike) -> np.ndarray:
        return dense(check_array(X, accept_sparse="csr", dtype=FLOATS, estimator=self, input_name="X"))

    def _validate_query(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "classes_")
        return dense(validate_data(self, X, accept_sparse="csr", dtype=FLOATS, reset=False))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """A score per row and class; with two classes, the second's lead over the first."""
        scores = self._scores(self._validate_query(X))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the highest score."""
        best = self._scores(self._validate_query(X)).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """A softmax of the scores, in the order of `classes_`."""
        scores = self._scores(self._validate_query(X))
        return softmax(self._sharpness * scores.astype(np.float64), axis=1)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy on the labelled rows. Unlabelled rows are never scored."""
        check_consistent_length(X, y, sample_weight)
        labeled, labels = split_labels(y, self.unlabeled)
        if not len(labels):
            raise ValueError("y has no labelled row to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labeled]
        return float(accuracy_score(labels, self.predict(X)[labeled], sample_weight=weights))
