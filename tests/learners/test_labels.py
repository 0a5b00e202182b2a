"""Markers of unlabelled rows, and folds that respect them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from isbl_cli import BLSClassifier, LabeledKFold, suggest_rows
from isbl_cli.learners.core.labels import split_labels

X, Y = load_iris(return_X_y=True)
KNOWN = np.arange(150) % 3 == 0


@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]", "category"])
def test_nullable_integers_stay_integers(dtype):
    y = pd.Series([2**60 + 1, None, 7], dtype="Int64").astype(dtype)
    model = BLSClassifier(n_enhancement_nodes=10).fit(X[[0, 1, 100]], y)
    assert model.classes_.dtype.kind == "i"
    assert model.classes_.tolist() == [7, 2**60 + 1]


@pytest.mark.parametrize(
    ("y", "marker", "labels"),
    [
        ([-1, 0, 99], 99, [-1, 0]),
        ([-1, None, 99.0], 99, [-1]),
        (["-1", "?", " ", "None"], "?", ["-1", "None"]),
        (["-1", "None", None], None, ["-1", "None"]),
        ([-1, 1], "?", [-1, 1]),
        (np.array([0, 255], np.uint8), 255, [0]),
        (np.array([0, 255], np.uint8), None, [0, 255]),
    ],
)
def test_a_named_marker(y, marker, labels):
    assert split_labels(y, marker)[1].tolist() == labels


@given(
    y=st.lists(st.sampled_from(["a", "b", "c", None]), min_size=30), k=st.integers(2, 5), mix=st.booleans()
)
def test_each_label_is_tested_once_in_even_folds(y, k, mix):
    y = np.array([*y, *"aaaab"], object)
    folds = list(LabeledKFold(k, shuffle=mix, random_state=0).split(y, y))
    assert sorted(np.concatenate([test for _, test in folds])) == [i for i, c in enumerate(y) if c]
    assert all(sorted([*train, *test]) == list(range(len(y))) for train, test in folds)
    for label in "abc":
        assert np.ptp([(y[test] == label).sum() for _, test in folds]) <= 1


@pytest.mark.parametrize("gap", [None, np.nan, "", -1])
@pytest.mark.parametrize("container", [list, lambda y: np.array(y, object), pd.Series])
def test_grid_search_scores_only_labels(gap, container):
    y = container(["abc"[c] if known else gap for c, known in zip(Y, KNOWN, strict=True)])
    learner = BLSClassifier(n_enhancement_nodes=30, random_state=0)
    search = GridSearchCV(learner, {"C": [1, 9]}, scoring="accuracy", cv=LabeledKFold(3), error_score="raise")
    assert search.fit(X, y).best_score_ > 0.85
    assert search.classes_.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("marker", ["auto", None])
def test_folds_on_a_frame_with_minus_one_as_a_class(marker):
    frame, y = pd.DataFrame(X, columns=list("abcd")).assign(note="x"), pd.Series(Y - 1, dtype="Int64")
    y[~KNOWN] = None
    model = make_pipeline(
        make_column_transformer(("passthrough", list("abcd"))),
        BLSClassifier(n_enhancement_nodes=30, unlabeled=None, random_state=0),
    )
    folds = LabeledKFold(3, unlabeled=marker)
    assert all(set(y[test]) == {-1, 0, 1} for _, test in folds.split(frame, y))
    assert cross_val_score(model, frame, y, scoring="accuracy", cv=folds, error_score="raise").mean() > 0.85


def test_minus_one_marks_a_frames_rows_when_nothing_else_does():
    assert all(KNOWN[test].all() for _, test in LabeledKFold().split(pd.DataFrame(X), np.where(KNOWN, Y, -1)))


def test_too_few_labels_for_the_folds():
    with pytest.raises(ValueError, match="Lower n_splits"):
        next(LabeledKFold(3).split(X[:3], [0, 1, -1]))


def test_sparse_rows_are_suggested_as_dense_ones():
    model = BLSClassifier(n_enhancement_nodes=30, random_state=0).fit(X, Y)
    for given_model in (None, model):
        np.testing.assert_array_equal(
            *(suggest_rows(x, 5, given_model, 0) for x in (X, sparse.coo_matrix(X)))
        )
