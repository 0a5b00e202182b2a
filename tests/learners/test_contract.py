"""Checks for every classifier: scikit-learn's own, and the inputs that hurt users of similar tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils import shuffle
from sklearn.utils.estimator_checks import parametrize_with_checks

import isbl_cli

LEARNERS = [
    isbl_cli.BLSClassifier(n_enhancement_nodes=100, random_state=0),
    isbl_cli.ISBLClassifier(n_enhancement_nodes=100, random_state=0),
    isbl_cli.ISBLPlusClassifier(n_enhancement_nodes=100, n_trees=10, random_state=0),
    isbl_cli.LapRRClassifier(),
    isbl_cli.LapSVMClassifier(),
    isbl_cli.BoostedIntensionalClassifier(max_stages=10, random_state=0),
]


def name(learner):
    return type(learner).__name__


@pytest.fixture(params=LEARNERS, ids=name)
def learner(request):
    return clone(request.param)


@pytest.fixture(params=[learner for learner in LEARNERS if hasattr(learner, "partial_fit")], ids=name)
def streamer(request):
    return clone(request.param)


@pytest.fixture
def blobs():
    """Three clear clusters, their classes, and the classes with all but 45 hidden."""
    X, y = make_blobs(300, centers=[[0, 0, 0], [8, 0, 8], [0, 8, 8]], random_state=0)
    return X, y, np.where(np.arange(300) < 45, y, -1)


def assert_sound(model, X):
    assert np.isfinite(model.decision_function(X)).all()
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1, rtol=1e-6)


NO_REPEATS = "a weight scales a row's loss; repeating the row would also move the nodes and the graph"
DIFFERENCES = {
    "check_classifiers_classes": "-1 marks an unlabelled row",
    "check_sample_weight_equivalence_on_dense_data": NO_REPEATS,
    "check_sample_weight_equivalence_on_sparse_data": NO_REPEATS,
}


@parametrize_with_checks(LEARNERS, expected_failed_checks=lambda _: DIFFERENCES)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("far", [1e3, 1e30, -1e300])
def test_unlabelled_cluster_and_far_query(learner, blobs, far):
    X, y, few = blobs
    learner.fit(X, np.where(y == 2, -1, few))
    assert_sound(learner, np.vstack([X, np.full((1, 3), far)]))


def test_many_duplicates(learner):
    X, y = np.repeat([[0.0, 1.0], [5.0, 2.0]], 150, axis=0), np.repeat([0, 1], 150)
    learner.fit(X, np.where(np.arange(300) % 10 == 0, y, -1))
    assert_sound(learner, X)
    assert learner.score(X, y) == 1


@pytest.mark.parametrize("value", [0.0, 0.1])
def test_all_distances_zero(learner, value):
    X = np.full((250, 4), value)
    assert_sound(learner.fit(X, [0, 1] * 5 + [-1] * 240), X)


def test_fewer_rows_than_neighbours(learner):
    X = [[0.0, 0.0], [0.1, 0.0], [4.0, 4.0]]
    assert_sound(learner.fit(X, [0, -1, 1]), X)


@pytest.mark.parametrize("marker", [-1, None, np.nan, ""])
@pytest.mark.parametrize(
    "container",
    [list, np.array, lambda y: np.array(y, object), pd.Series, lambda y: pd.Series(y, dtype="string")],
)
def test_marker_among_strings_is_no_class(learner, blobs, marker, container):
    X, y, few = blobs
    words = np.array(["None", "cat", "dog"])
    learner.fit(X, container([marker if c < 0 else str(words[c]) for c in few]))
    assert learner.classes_.tolist() == words.tolist()
    assert learner.score(X, words[y]) > 0.95


def test_minus_one_can_be_a_class(learner, blobs):
    if "unlabeled" not in learner.get_params():
        pytest.skip("it has no `unlabeled`")
    X, y, few = blobs
    learner.set_params(unlabeled=None).fit(X, np.where(few < 0, np.nan, y - 1))
    assert learner.classes_.tolist() == [-1, 0, 1]
    assert learner.score(X, np.where(y == 2, -1, y - 1)) == pytest.approx(2 / 3, abs=0.02)


def test_sparse_rows_give_the_dense_result(learner, blobs):
    X, _, few = blobs
    X = X.clip(0)
    expected = clone(learner).fit(X, few).predict_proba(X)
    found = learner.fit(sparse.coo_array(X), few).predict_proba(sparse.csc_matrix(X))
    np.testing.assert_array_equal(found, expected)


def test_sparse_rows_past_memory_are_refused(learner):
    with pytest.raises(MemoryError, match="TruncatedSVD"):
        learner.fit(sparse.csr_array((10_000, 10**9)), [0, 1] * 5000)


def test_sign_labels_are_refused(learner, blobs):
    X, y, _ = blobs
    with pytest.raises(ValueError, match=r"-1 and \+1"):
        learner.fit(X, np.where(y == 0, -1, 1))


def test_unlabelled_rows_are_never_scored(learner, blobs):
    X, y, _ = blobs
    third = np.where(np.arange(300) % 3 == 0, y, -1)
    assert cross_val_score(learner, X, third, cv=KFold(3)).min() > 0.95


@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1e9, 0), (1, 1.7e9)])
def test_defaults_follow_the_scale_of_the_data(learner, blobs, unit, offset):
    X, y, few = blobs
    assert learner.fit(X * unit + offset, few).score(X * unit + offset, y) > 0.95


def test_stream_takes_new_classes_no_labels_and_single_rows(streamer, blobs):
    X, y, _ = blobs
    words = np.array(["c", "b", "a"])[y]
    streamer.partial_fit(X[:100], np.where(y[:100] == 2, None, words[:100]))
    assert streamer.classes_.tolist() == ["b", "c"]
    streamer.partial_fit(X[100:150], [-1] * 50)
    streamer.partial_fit(X[150:151], words[150:151])
    streamer.partial_fit(X[151:], words[151:])
    assert streamer.classes_.tolist() == ["a", "b", "c"]
    assert streamer.score(X, words) > 0.95


def test_stream_may_start_without_labels(streamer, blobs):
    X, y, _ = blobs
    streamer.partial_fit(X[:100], [None] * 100)
    with pytest.raises(NotFittedError, match="No labelled row"):
        streamer.predict(X)
    assert streamer.partial_fit(X[100:], y[100:]).score(X, y) > 0.95


def test_stream_may_start_with_one_row(streamer, blobs):
    X, y, _ = blobs
    assert streamer.partial_fit(X[:1], y[:1]).partial_fit(X[1:], y[1:]).score(X, y) > 0.95


def test_stream_refuses_sign_labels(streamer, blobs):
    X, y, _ = blobs
    with pytest.raises(ValueError, match=r"-1 and \+1"):
        streamer.partial_fit(X, np.where(y == 0, -1, 1))
    with pytest.raises(ValueError, match="mark unlabelled rows"):
        streamer.partial_fit(X, y, classes=[-1, 1])


def test_stream_stays_bounded(streamer, blobs):
    X, _, few = blobs
    size = len(pickle.dumps(streamer.partial_fit(X, few)))
    for _ in range(3):
        streamer.partial_fit(X, few)
    assert len(pickle.dumps(streamer)) < size + 100


def test_marker_wrapped_by_an_unsigned_type_is_refused(learner, blobs):
    X, _, few = blobs
    with pytest.raises(ValueError, match="what -1 becomes in uint8"):
        learner.fit(X, few.astype(np.uint8))


def test_refused_refit_leaves_the_model(learner, blobs):
    X, y, few = blobs
    learner.fit(X, few)
    for labels in (0 * y, y[:-1]):
        with pytest.raises(ValueError, match=r"one class|inconsistent"):
            learner.fit(X[:, :2], labels)
    assert learner.score(X, y) > 0.95


@pytest.mark.parametrize("first", [2, 3, 4])
def test_tiny_first_batch_does_not_spoil_the_nodes(streamer, first):
    X, y = shuffle(*load_digits(return_X_y=True), random_state=0)
    streamer.partial_fit(X[:first], y[:first]).partial_fit(X[first:1200], y[first:1200])
    assert streamer.score(X[1200:], y[1200:]) > 0.9
