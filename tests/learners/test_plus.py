import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs, make_classification, make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import balanced_accuracy_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.utils import shuffle

from isbl_cli import BLSClassifier, ISBLPlusClassifier
from isbl_cli.learners.core.calibration import calibration_error, fit_pool
from isbl_cli.learners.core.labels import one_hot
from isbl_cli.learners.core.normal_equations import NormalEquations
from isbl_cli.learners.core.ridge import left_out, leverages
from isbl_cli.learners.graph import propagation as poisson
from isbl_cli.learners.graph.weights import local_graph
from isbl_cli.learners.plus.experts import EXPERTS, Lesson, kernel_scores
from isbl_cli.learners.plus.pool import deal_folds


def small(**changes):
    return ISBLPlusClassifier(**{"n_enhancement_nodes": 500, "n_trees": 40, "random_state": 0} | changes)


def first(y, n):
    return np.where(np.arange(len(y)) < n, y, -1)


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return X[order], y[order]


def test_poisson_equals_the_pseudo_inverse():
    X = np.random.default_rng(0).standard_normal((150, 5))
    weights, labels = local_graph(X, 8), one_hot(first(np.arange(150) % 3, 7), 3)
    sources = np.vstack([labels[:7] - labels[:7].mean(axis=0), np.zeros((143, 3))])
    expected = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights.toarray()) @ sources
    found = poisson.poisson_potentials(poisson.Diffusion(weights), labels, 1e-5)
    np.testing.assert_allclose(found - found.mean(axis=0), expected, atol=2e-3 * np.abs(expected).max())


@given(seed=st.integers(0, 99), ridge=st.floats(0.1, 50))
def test_leave_one_out_equals_refitting(seed, ridge):
    rng = np.random.default_rng(seed)
    A, T, c = rng.standard_normal((12, 6)), rng.random((12, 3)), rng.uniform(0.2, 3, 12)
    equations = NormalEquations(6, 3)
    equations.add(A, sparse.diags_array(c, format="csr"), c[:, None] * T)
    model = Ridge(ridge, fit_intercept=False)
    expected = cross_val_predict(model, A, T, cv=LeaveOneOut(), params={"sample_weight": c})
    found = left_out(A @ equations.solve(ridge), leverages(equations, ridge, A, c), T)
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_kernel_expert_is_weighted_kernel_ridge_in_each_view():
    rng = np.random.default_rng(0)
    X, T, weights = rng.standard_normal((40, 3)), rng.dirichlet([1, 1], 40), rng.uniform(0.2, 2, 40)
    K, views = 1 + rbf_kernel(X, gamma=0.3), [np.arange(15), np.arange(3, 12)]
    for rows, found in zip(views, kernel_scores(X, weights[:, None] * T, views, 0.3), strict=True):
        model = KernelRidge(0.1, kernel="precomputed").fit(K[np.ix_(rows, rows)], T[rows], weights[rows])
        np.testing.assert_allclose(found, model.predict(K[:, rows]), atol=1e-8)


def test_pool_of_two_classes_is_logistic_regression():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    scores = one_hot(y, 2)[:, :, None] + rng.standard_normal((300, 2, 3)) * [1, 2, 3]
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(scores[:, 1] - scores[:, 0], y).coef_[0]
    np.testing.assert_allclose(fit_pool(scores, one_hot(y, 2), np.zeros(3), np.eye(3)), expected, atol=1e-3)


@pytest.mark.parametrize("name", EXPERTS)
def test_a_view_never_sees_the_labels_that_it_hides(name):
    rng = np.random.default_rng(0)
    X, labels = rng.random((300, 4)), one_hot(first(rng.integers(2, size=300), 100), 2)
    graph, (known, hidden_in) = poisson.Diffusion(local_graph(X, 10)), deal_folds(labels, rng)
    flipped = np.where(hidden_in[:, None] == 2, labels[:, ::-1], labels)
    ours, theirs = (EXPERTS[name](Lesson(X, y, known, hidden_in, graph, 10, 0)) for y in (labels, flipped))
    np.testing.assert_allclose(ours[2], theirs[2], atol=1e-6)
    assert not np.allclose(ours[0], theirs[0], atol=0.01)


def test_two_moons_from_one_label_each():
    X, y = make_moons(800, noise=0.06, random_state=0)
    few = np.full(800, -1)
    few[np.unique(y, return_index=True)[1]] = [0, 1]
    assert small().fit(X, few).score(*make_moons(400, noise=0.06, random_state=1)) > 0.97


@pytest.mark.parametrize("n_labeled", [100, 600])
@pytest.mark.parametrize("trouble", ["noisy images", "overlapping classes", "classes across clusters"])
def test_a_misleading_graph_does_not_hurt(digits, trouble, n_labeled):
    def lead(seed):
        rng = np.random.default_rng(seed)
        if trouble == "noisy images":
            X, y = digits[0] + 6 * rng.standard_normal(digits[0].shape), digits[1]
        elif trouble == "overlapping classes":
            X, y = make_classification(
                1800, 20, n_informative=5, n_classes=3, class_sep=0.6, random_state=seed
            )
        else:
            X = np.c_[make_blobs(1800, 8, centers=6, random_state=seed)[0], rng.standard_normal(1800)]
            y = (X[:, -1] > 0).astype(int)
        ours, theirs = (
            model.fit(X[:1200], first(y[:1200], n_labeled)).score(X[1200:], y[1200:])
            for model in (small(), BLSClassifier(random_state=0))
        )
        return ours - theirs

    # One draw's 600 test rows cannot resolve a point.
    assert np.mean([lead(seed) for seed in range(4)]) > -0.01


def test_unequal_classes():
    X, y = make_blobs([1500, 150, 40], centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    few = np.full(len(y), -1)
    for label in range(3):
        few[np.flatnonzero(y == label)[:3]] = label
    predicted = small().fit(X, few).predict(X)
    assert np.mean(predicted == y) > 0.97
    assert balanced_accuracy_score(y, predicted) > 0.95


def test_wrong_labels_and_calibration(digits):
    X, y = digits
    few = first(y[:1300], 200)
    model = small().fit(X[:1300], few)
    right = model.predict(X[1300:]) == y[1300:]
    assert calibration_error(model.predict_proba(X[1300:]).max(axis=1), right) < 0.05
    few[:20] = (few[:20] + 1 + np.arange(20) % 9) % 10
    assert small().fit(X[:1300], few).score(X[1300:], y[1300:]) > right.mean() - 0.03


def test_batches_without_labels_do_not_hurt(digits):
    X, y = digits
    model = small().fit(X[:400], first(y[:400], 60))
    before = model.score(X[1300:], y[1300:])
    for batch in np.split(X[400:1300], 3):
        model.partial_fit(batch, np.full(300, -1))
    assert model.score(X[1300:], y[1300:]) > before - 0.01


def test_a_stream_with_few_labels_stays_calibrated(digits):
    def stream(seed):
        X, y = shuffle(*digits, random_state=seed)
        few = np.where(np.arange(1250) % 250 < 15, y[:1250], -1)
        model = small()
        for rows in np.split(np.arange(1250), 5):
            model.partial_fit(X[rows], few[rows])
        right = model.predict(X[1250:]) == y[1250:]
        return calibration_error(model.predict_proba(X[1250:]).max(axis=1), right)

    assert np.mean([stream(seed) for seed in range(6)]) < 0.08
