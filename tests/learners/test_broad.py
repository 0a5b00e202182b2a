"""The broad learners against the paper's equations, written out densely in float64."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits, make_classification, make_moons
from sklearn.linear_model import Lasso, Ridge
from sklearn.utils.class_weight import compute_sample_weight

from isbl_cli import BLSClassifier, ISBLClassifier
from isbl_cli.learners.core.features import fit_broad_map, lasso
from isbl_cli.learners.core.normal_equations import NormalEquations, solve_dual

ACTIVATIONS = {
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "relu": lambda x: x * (x > 0),
    "cos": np.cos,
}


def problem(n, seed=0):
    X, y = make_classification(n, 8, n_informative=5, n_classes=3, random_state=seed)
    y[:3] = [0, 1, 2]
    y[max(3, n // 3) :] = -1
    return X, y


def small(**params):
    settings = {"n_feature_nodes": 6, "n_feature_groups": 2, "n_enhancement_nodes": 60, "C": 2.0}
    return ISBLClassifier(**settings | {"graph_weight": 0.2, "random_state": 0} | params)


@pytest.fixture(scope="session")
def terms(dense_laplacian):
    def build(model, X, y):
        """A, C, λL and Y for these rows."""
        scaled = (X - model.scaler_.centre) / model.scaler_.spread
        Z = scaled @ model.map_.encoder
        H = ACTIVATIONS[model.activation](Z @ model.map_.enhancer[:-1] + model.map_.enhancer[-1])
        L = model.graph_weight * model.C_ * dense_laplacian(scaled, model.n_neighbors)
        return np.hstack([Z, H]), np.diag(model.C_ * (y >= 0)), L, np.eye(3)[y] * (y >= 0)[:, None]

    return build


def eq12(A, C, L, Y):
    return np.linalg.solve(np.eye(A.shape[1]) + A.T @ (C + L) @ A, A.T @ C @ Y)


@given(n=st.integers(8, 150), seed=st.integers(0, 99), activation=st.sampled_from(sorted(ACTIVATIONS)))
def test_solution_zeroes_the_gradient_of_eq_9(terms, n, seed, activation):
    X, y = problem(n, seed)
    model = small(activation=activation).fit(X, y)
    A, C, L, Y = terms(model, X, y)
    W = model.weights_
    np.testing.assert_allclose(A.T @ C @ (A @ W - Y) + W + A.T @ L @ A @ W, 0, atol=1e-8)


@pytest.mark.parametrize("n", [20, 150])
def test_eqs_11_and_12_agree(terms, n):
    X, y = problem(n)
    A, C, L, Y = terms(small().fit(X, y), X, y)
    coupling, equations = sparse.csr_array(C + L), NormalEquations(A.shape[1], 3)
    equations.add(A, coupling, C @ Y)
    np.testing.assert_allclose(solve_dual(A, coupling, C @ Y), equations.solve(), atol=1e-10)


@given(sizes=st.lists(st.integers(8, 60), min_size=2, max_size=4))
def test_batches_equal_one_block_diagonal_solve(terms, sizes):
    model, parts = small(), []
    for seed, n in enumerate(sizes):
        X, y = problem(n, seed)
        parts.append(terms(model.partial_fit(X, y), X, y))
    A, C, L, Y = zip(*parts, strict=True)
    expected = eq12(np.vstack(A), linalg.block_diag(*C), linalg.block_diag(*L), np.vstack(Y))
    np.testing.assert_allclose(model.weights_, expected, atol=1e-9)


def test_update_equals_eq_23_with_a_plus_sign(terms):
    first, second = problem(90), problem(70, seed=1)
    model = small().fit(*first)
    W0, (A0, C0, L0, _), (A1, C1, L1, Y1) = model.weights_, terms(model, *first), terms(model, *second)
    K1 = np.eye(66) + A0.T @ (C0 + L0) @ A0 + A1.T @ (C1 + L1) @ A1
    change = np.linalg.solve(K1, A1.T @ (C1 @ Y1 - (C1 + L1) @ A1 @ W0))
    np.testing.assert_allclose(model.partial_fit(*second).weights_, W0 + change, atol=1e-10)
    assert np.abs(model.weights_ - (W0 - change)).max() > 0.01


def test_float32_path_agrees_with_dense_float64(terms):
    X, y = problem(1500)
    model = small(n_enhancement_nodes=900, C="auto").fit(X, y)
    assert model.equations_.rounding > 0, "the float32 path was not taken"
    A, C, L, Y = terms(model, X, y)
    np.testing.assert_allclose(model.decision_function(X), A @ eq12(A, C, L, Y), atol=2e-3)


def test_a_tiny_ridge_moves_the_sums_to_float64(terms):
    X, y = problem(600)
    X = X[:, :2]  # few inputs make the nodes nearly dependent, so rounding matters
    guarded, forced = small(C=1e6).fit(X, y), small(C=1e6, precision="float32").fit(X, y)
    A, C, L, Y = terms(guarded, X, y)
    errors = [np.abs(model.decision_function(X) - A @ eq12(A, C, L, Y)).max() for model in (guarded, forced)]
    assert errors[0] < 0.01
    assert errors[1] > 0.1


def test_a_vanishing_ridge_still_solves():
    X, y = make_moons(400, noise=0.05, random_state=0)
    assert BLSClassifier(n_enhancement_nodes=200, C=1e18, random_state=0).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 5.0, 2: 0.5}])
def test_bls_is_weighted_ridge_on_the_labelled_rows(class_weight):
    X, y = problem(180)
    model = BLSClassifier(n_enhancement_nodes=40, C=0.5, class_weight=class_weight, random_state=0).fit(X, y)
    X, y = X[y >= 0], y[y >= 0]
    A = model.map_.transform(model.scaler_.transform(X, np.float64))
    ridge = Ridge(alpha=2, fit_intercept=False).fit(A, np.eye(3)[y], compute_sample_weight(class_weight, y))
    np.testing.assert_allclose(model.weights_, ridge.coef_.T, atol=1e-9)
    scores = model.decision_function(X)
    np.testing.assert_array_equal(model.fit(X, y).decision_function(X), scores)


def test_a_mistyped_class_weight_is_refused():
    with pytest.raises(ValueError, match="class_weight names"):
        small(class_weight={7: 2.0}).fit(*problem(30))


def test_auto_encoder_solves_the_lasso():
    rng = np.random.default_rng(0)
    codes, X = rng.standard_normal((200, 5)), rng.standard_normal((200, 7))
    expected = Lasso(alpha=0.05, fit_intercept=False, tol=1e-12).fit(codes, X).coef_.T
    assert (expected == 0).any()
    np.testing.assert_allclose(lasso(codes.T @ codes / 200, codes.T @ X / 200, 0.05), expected, atol=1e-3)


def test_orthogonal_feature_nodes_keep_distances():
    X = np.random.default_rng(0).standard_normal((50, 5)) * [1, 2, 3, 4, 5]
    ratios = pdist(X @ fit_broad_map(X, 20, 4, True, 10, "cos", 1.0, 0).encoder) / pdist(X)
    np.testing.assert_allclose(ratios, ratios[0])


def test_unlabelled_rows_help_on_digits():
    X, y = load_digits(return_X_y=True)
    few = np.where(np.arange(len(y)) < 50, y, -1)
    isbl, bls = (kind(random_state=0).fit(X, few).score(X, y) for kind in (ISBLClassifier, BLSClassifier))
    assert isbl > bls + 0.02


def test_no_square_matrix_for_many_rows():
    X, y = problem(19_000)
    tracemalloc.start()
    small().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 / 4
