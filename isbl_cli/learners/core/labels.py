"""Tell labelled rows from unlabelled ones, and turn labels into class numbers."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from isbl_cli.learners.core.parameters import NONE, Rule

UNLABELED = -1  # among class numbers, and the usual marker among labels
MARKER = Rule("a number or a string", lambda x: isinstance(x, Real | str)) | NONE

# How a missing value reads once NumPy or pandas has put it among strings.
_GAPS = frozenset({"", "nan", "<NA>"})


def split_labels(y: ArrayLike | None, marker: Any = UNLABELED) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of the labelled rows, and their labels. `marker`, None, NaN and "" mean unlabelled.

    >>> split_labels(["cat", -1, None, "dog"])
    (array([ True, False, False,  True]), array(['cat', 'dog'], dtype='<U3'))
    """
    if y is None:
        raise ValueError("This learner requires y to be passed, but the target y is None.")
    values = column_or_1d(_as_array(y), warn=True)
    if values.dtype.kind in "OU":
        blank = _GAPS | _spellings(marker)
        labeled = np.array([c is not None and str(c).strip() not in blank for c in values.tolist()], bool)
        kept = values[labeled].tolist()
        if len({isinstance(label, str) for label in kept}) > 1:
            raise ValueError("The labels mix text and numbers. Use one kind.")
        labels = np.array(kept)
    else:
        if (
            marker == UNLABELED
            and values.dtype.kind == "u"
            and (top := np.iinfo(values.dtype).max) in values
            and top - 1 not in values
        ):
            raise ValueError(
                f"y holds {top}, which is what -1 becomes in {values.dtype}. "
                "Convert it with y.astype(int) before marking unlabelled rows."
            )
        labeled = (values != marker) & (values == values)
        labels = values[labeled]
    if len(labels):
        assert_all_finite(labels, input_name="y")
        # Each class twice: with scarce labels, many classes of one row are no sign of regression.
        check_classification_targets(np.tile(np.unique(labels), 2))
    return labeled, labels


def _as_array(y: Any) -> np.ndarray:
    """NumPy would turn a pandas or polars column of integers with gaps into floats."""
    if not isinstance(getattr(y, "dtype", np.dtype(object)), np.dtype):
        for method in ("to_list", "tolist"):
            if hasattr(y, method):
                return np.array(getattr(y, method)(), dtype=object)
    return np.asarray(y)


def _spellings(marker: Any) -> set[str]:
    if marker is None:
        return set()
    if not isinstance(marker, str) and float(marker).is_integer():
        return {str(int(marker)), str(float(marker))}
    return {str(marker).strip()}


def merge_classes(*groups: np.ndarray) -> np.ndarray:
    """The sorted union of groups of labels, any of which may be empty."""
    filled = [np.tile(np.unique(group), 2) for group in groups if len(group)]
    return unique_labels(*filled) if filled else np.empty(0)


def encode(labeled: np.ndarray, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each row's position in `classes`, or UNLABELED."""
    codes = np.full(len(labeled), UNLABELED)
    if len(labels):
        codes[labeled] = np.searchsorted(classes, labels)
    return codes


def one_hot(codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Y of Eq. 9: a 1 in each labelled row's class, and 0 elsewhere."""
    return (codes[:, None] == np.arange(n_classes)).astype(np.float64)


def refuse_sign_labels(classes: np.ndarray, n_unlabeled: int, marker: Any = UNLABELED) -> None:
    """Labels of -1 and +1 would otherwise give a model of the one class +1."""
    if marker == UNLABELED and n_unlabeled and len(classes) == 1 and str(classes[0]) in {"1", "1.0", "+1"}:
        raise ValueError(
            "The only labels are -1 and +1, but -1 marks an unlabelled row, which leaves one class. "
            "If -1 is a class, set unlabeled=None. If others are yet to come, give partial_fit `classes`."
        )


def recoded(codes: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Positions in the classes `old`, as positions in the sorted `new`."""
    return encode(codes != UNLABELED, old[codes[codes != UNLABELED]], new)


def moved(values: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """`values` has a last axis of the classes `old`. In the sorted `new`, the others get 0."""
    result = np.zeros((*values.shape[:-1], len(new)), values.dtype)
    if len(old) and len(new):
        kept = np.isin(old, new)
        result[..., np.searchsorted(new, old[kept])] = values[..., kept]
    return result


def class_weights(
    choice: dict[Any, float] | str | None, classes: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """What a `class_weight` parameter gives each class, which has `counts` of labels."""
    if choice == "balanced":
        return counts.sum() / np.where(counts > 0, np.count_nonzero(counts) * counts, 1)
    given = choice if isinstance(choice, dict) else {}
    weights = np.array([given.get(label, 1) for label in classes.tolist()], dtype=float)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative, but is {choice}.")
    return weights
