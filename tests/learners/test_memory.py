"""ISBL+ remembers its rows: streams, corrections, overflow and forgetting."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_blobs
from sklearn.utils import shuffle

from isbl_cli import BLSClassifier, ISBLPlusClassifier
from isbl_cli.learners.core.copies import mix
from isbl_cli.learners.core.labels import one_hot
from isbl_cli.learners.plus.memory import Memory, merge

CENTRES = [[0, 0, 0], [6, 0, 6], [0, 6, 6]]


def small(**changes):
    return ISBLPlusClassifier(**{"n_enhancement_nodes": 150, "n_trees": 10, "random_state": 0} | changes)


@pytest.fixture(scope="module")
def digits():
    return shuffle(*load_digits(return_X_y=True), random_state=0)


def test_a_stream_is_one_fit(digits):
    X, y = digits
    few, streamed = np.where(np.arange(900) % 300 < 25, y[:900], -1), small()
    for rows in np.split(np.arange(900), 3):
        streamed.partial_fit(X[rows], few[rows])
    np.testing.assert_allclose(
        streamed.predict_proba(X), small().fit(X[:900], few).predict_proba(X), atol=1e-6
    )


def test_a_correction_leaves_no_trace(digits):
    X, y = digits
    few = np.where(np.arange(600) < 80, y[:600], -1)
    mistyped = np.where(few == 3, 33, few)
    model = small().fit(X[:600], mistyped).partial_fit(X[:600][few == 3], few[few == 3])
    assert model.classes_.tolist() == list(range(10))
    np.testing.assert_allclose(model.predict_proba(X), small().fit(X[:600], few).predict_proba(X), atol=1e-6)


PAIRS = st.lists(st.tuples(st.integers(0, 4), st.integers(-1, 2)), max_size=12)


@pytest.mark.parametrize("nameless", [False, True])
@given(old=PAIRS, new=PAIRS)
def test_merging_follows_its_rule_row_by_row(nameless, old, new):
    hashes = mix(np.array([row for row, _ in old + new], np.uint64))
    sides = (Memory.of(np.array([code for _, code in pairs], int), n) for n, pairs in enumerate((old, new)))
    merger = merge(*sides, hashes, np.full(len(hashes), nameless))
    kept, n_changed = [(old + new)[source] for source in merger.sources], 0
    assert [code for _, code in kept] == merger.memory.codes.tolist()
    for row in range(5):
        had, brought, now = ([c for each, c in pairs if each == row and c >= 0] for pairs in (old, new, kept))
        assert sorted(now) == sorted(had + brought if nameless else brought or had)
        n_changed += sum(code not in now for code in had)
    assert len(merger.overruled) == n_changed


def test_rows_that_are_equal_by_chance_gather_labels():
    X = np.random.default_rng(0).integers(1, 4, (300, 2)).astype(float)
    y = (X[:, 0] > X[:, 1]).astype(int)
    model = small().fit(X, y).partial_fit(X[:1], 1 - y[:1]).partial_fit(X[:100], y[:100])
    assert (model.class_count_.sum(), model.score(X, y)) == (401, 1)


def test_a_row_is_known_in_either_precision():
    X, y = make_blobs(100, random_state=0)
    assert small().fit(X.astype(np.float32), y).partial_fit(X[:5], y[:5]).class_count_.sum() == 100


@pytest.mark.parametrize("memory_rows", [0, 60])
def test_settled_sums_and_a_woken_column_equal_a_dense_solve(memory_rows):
    X, y = make_blobs(400, centers=CENTRES, random_state=0)
    X = np.c_[X, np.full(400, 7.0)]
    X[300::2, 3], y[300::2] = 9, 3
    model = small(memory_rows=memory_rows)
    for rows in np.split(np.arange(400), 4):
        model.partial_fit(X[rows], y[rows])
    assert len(model.rows_) == memory_rows
    A = model.map_.transform(model.scaler_.transform(X, np.float64))
    system = model.ridge_ * np.eye(A.shape[1]) + model.C_ * A.T @ A
    np.testing.assert_allclose(
        model.weights_, np.linalg.solve(system, model.C_ * A.T @ one_hot(y, 4)), atol=1e-6
    )
    assert model.score(X[300:], y[300:]) > 0.97


def test_an_endless_stream_stays_bounded_and_keeps_a_rare_class():
    model, sizes = small(memory_rows=200, n_enhancement_nodes=50), []
    model.partial_fit([[20.0, 20, 20], [21, 20, 20]], [3, 3])
    for seed in range(9):
        X, y = make_blobs(200, centers=CENTRES, random_state=seed)
        model.partial_fit(X, np.where(np.arange(200) < 100, y, -1))
        sizes.append(len(pickle.dumps(model)))
    assert model.class_count_.sum() == 902
    assert max(sizes[3:]) < 1.05 * sizes[3]
    assert np.sum(model.memory_.codes == 3) == 2


def test_without_a_memory_no_row_is_held(digits):
    X = np.random.default_rng(0).random((300, 4))
    few = np.where(np.arange(300) < 40, X[:, 0] > 0.5, -1)
    for memory_rows, held in ((1000, True), (0, False)):
        stored = pickle.dumps(small(memory_rows=memory_rows).fit(X, few))
        assert any(row.tobytes() in stored for row in X) == held


@pytest.mark.parametrize("model", [small(), small(memory_rows=0), BLSClassifier(random_state=0)], ids=str)
def test_forgetting_needs_new_labels(digits, model):
    X, y = digits
    before = model.fit(X[:400], np.where(np.arange(400) < 200, y[:400], -1)).score(X[1000:], y[1000:])
    for start in range(400, 700, 50):
        model.forget(0.1).partial_fit(X[start : start + 50], [-1] * 50)
    assert model.class_mass_.sum() == 200
    model.forget(0.01).partial_fit(X[700:702], y[700:702])
    assert model.class_mass_.sum() == pytest.approx(182)
    assert model.score(X[1000:], y[1000:]) > before - 0.025


def test_forgetting_spares_a_class_that_new_labels_lack():
    X, y = make_blobs(900, centers=CENTRES, random_state=0)
    model = small().fit(X[:150], y[:150])
    later = np.flatnonzero(y[:600] < 2)[150:]
    for rows in np.array_split(later, 3):
        model.forget(0.01).partial_fit(X[rows], y[rows])
    assert model.score(X[600:], y[600:]) > 0.95


@pytest.mark.parametrize("memory_rows", [1000, 100])
def test_a_column_in_a_new_unit_is_relearnt(memory_rows):
    X = np.random.default_rng(0).random((900, 2))
    y, later = (np.abs(X[:, 0] - 0.5) < 0.2).astype(int), X * [1000, 1]
    model = small(memory_rows=memory_rows).fit(X[:300], y[:300])
    assert model.score(later[600:], y[600:]) < 0.7
    assert model.forget(0.01).partial_fit(later[300:600], y[300:600]).score(later[600:], y[600:]) > 0.9
