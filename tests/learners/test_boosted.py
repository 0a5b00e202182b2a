"""The boosted intensional learner, against plain float64 references."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.datasets import load_digits, load_wine, make_blobs, make_classification, make_moons
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score, train_test_split

from isbl_cli import BoostedIntensionalClassifier
from isbl_cli.learners.papers import boosted, boosting, centroids


def rng(seed=0):
    return np.random.default_rng(seed)


def fit(X, y, **parameters):
    return BoostedIntensionalClassifier(random_state=0, **parameters).fit(X, y)


def signs(codes):
    return 2 * np.eye(codes.max() + 1)[codes] - 1


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return train_test_split(X, y, train_size=600, stratify=y, random_state=0)


@pytest.fixture(scope="module")
def model(digits):
    X, _, y, _ = digits
    return fit(X, y, n_clusters=40, scaling="global")


def test_k_means_follows_figure_3():
    X = rng(1).normal(size=(400, 3))
    clusters = np.empty(400, dtype=int)
    clusters[rng().permutation(400)] = np.arange(400) % 4
    while True:
        expected = np.array([X[clusters == k].mean(axis=0) for k in range(4)])
        nearest = cdist(X, expected).argmin(axis=1)
        if (nearest == clusters).all():
            break
        clusters = nearest
    np.testing.assert_allclose(centroids.fit_centers(X, 4, "random-partition", rng()), expected, atol=1e-10)


@pytest.mark.parametrize("init", ["random-partition", "k-means++"])
def test_centroids_are_the_means_of_their_clusters_in_input_units(digits, init):
    X, _, y, _ = digits
    centers = fit(X, y, n_clusters=30, init=init, scaling="global", max_stages=1).cluster_centers_
    nearest = cdist(X, centers).argmin(axis=1)
    np.testing.assert_allclose(centers, [X[nearest == k].mean(axis=0) for k in range(30)], atol=1e-3)


def test_k_means_sees_unlabelled_rows():
    X, y = make_blobs(90, centers=[[0, 0], [10, 0], [0, 10]], cluster_std=0.3, random_state=0)
    centers = fit(X, np.where(y == 2, -1, y), n_clusters=3, init="k-means++").cluster_centers_
    assert cdist([[0, 10]], centers).min() < 0.3


@pytest.mark.filterwarnings("error")
def test_no_more_centroids_than_distinct_rows():
    X, y = np.repeat([[0.0, 1.0], [5.0, 2.0], [1.0, 7.0]], 20, axis=0), np.repeat([0, 1, 2], 20)
    assert len(fit(X, y, n_clusters=500).cluster_centers_) == 3


@pytest.mark.parametrize("shape", [(200, 6), (6, 20)])
def test_whitening_matches_its_formula(shape):
    S = rng().normal(size=shape) * np.geomspace(1, 10, shape[1])
    S -= S.mean(axis=0)
    covariance = S.T @ S / len(S)
    ridge = np.trace(covariance) / min(shape)
    expected = S @ np.linalg.solve(covariance + ridge * np.eye(shape[1]), S.T)
    Z = S @ centroids.projection(S, whiten=True)
    np.testing.assert_allclose(Z @ Z.T, expected / expected.diagonal().mean(), atol=1e-10)


def test_only_wide_inputs_lose_directions():
    X = rng().normal(size=(500, 200)) * 0.98 ** np.arange(200)
    X -= X.mean(axis=0)
    shares = np.cumsum(np.linalg.svd(X, compute_uv=False) ** 2) / np.square(X).sum()
    assert centroids.projection(X[:, ::4], whiten=False).shape[1] == 50
    assert centroids.projection(X, whiten=False).shape[1] == max(64, (shares < 0.9).sum() + 1) < 200


def test_negative_gradient_matches_finite_differences():
    F, T = 2 * rng().normal(size=(6, 3)), signs(np.arange(6) % 3)
    numeric = approx_fprime(F.ravel(), lambda f: boosting.squared_hinge(f.reshape(6, 3), T))
    np.testing.assert_allclose(boosting.negative_gradient(F, T).ravel(), -6 * numeric, atol=1e-5)


def test_block_gradients_match_finite_differences():
    draw = rng().normal
    Z, R, W, V = draw(size=(9, 4)), draw(size=(9, 2)), draw(size=(4, 3)), draw(size=(3, 2))

    def loss(w, v):
        return np.square(np.maximum(Z @ w.reshape(4, 3), 0) @ v.reshape(3, 2) - R).sum() / 2

    by_w, by_v = boosting.block_gradients(Z, R, W, V)
    np.testing.assert_allclose(by_w.ravel(), approx_fprime(W.ravel(), lambda w: loss(w, V)), atol=1e-4)
    np.testing.assert_allclose(by_v.ravel(), approx_fprime(V.ravel(), lambda v: loss(W, v)), atol=1e-4)


def test_line_search_finds_the_least_loss_up_to_the_newton_step():
    T, F = np.ones((2, 1)), np.array([[0.0], [1.2]])
    # The second row enters the margin at 0.2: (1 - rho)^2 + (rho - 0.2)^2 is least at 0.6.
    assert boosting.line_search(F, np.array([[1.0], [-1.0]]), T) == pytest.approx(0.6, abs=2e-3)
    # The loss falls until rho = 1, but the Newton step is (1 + 3) / (1 + 9).
    assert boosting.line_search(0 * F, np.array([[1.0], [3.0]]), T) == pytest.approx(0.4, abs=2e-3)
    assert boosting.line_search(F, -T, T) == 0


@pytest.fixture
def moons():
    X, y = make_moons(300, noise=0.3, random_state=0)
    return X - X.mean(axis=0), signs(y)


def grow(Z, T, n_stages, learning_rate=0.5):
    stages = boosting.grow(Z, T, n_units=8, n_epochs=30, learning_rate=learning_rate, rng=rng())
    return list(islice(stages, n_stages))


def test_each_stage_is_a_ridge_fit_to_the_current_gradient_and_lowers_the_loss(moons):
    Z, T = moons
    F = np.tile(T.mean(axis=0), (len(T), 1))
    for stage in grow(Z, T, 5):
        H = np.maximum(Z @ stage.weights + stage.biases, 0)
        residual = np.where(T * F < 1, T - F, 0)
        ridge = Ridge(boosting.RIDGE_ROWS * np.mean(H**2), fit_intercept=False).fit(H, residual).coef_.T
        np.testing.assert_allclose(
            stage.outputs / np.linalg.norm(stage.outputs), ridge / np.linalg.norm(ridge), atol=1e-8
        )
        assert boosting.squared_hinge(F + stage(Z), T) < boosting.squared_hinge(F, T)
        F += stage(Z)


def test_learning_rate_shrinks_a_stage(moons):
    (full,), (shrunk,) = grow(*moons, 1, learning_rate=1), grow(*moons, 1, learning_rate=0.25)
    assert np.abs(full.outputs).max() > 0.1
    np.testing.assert_allclose(shrunk.outputs, full.outputs / 4)


def test_the_model_is_one_hidden_layer_and_the_sum_of_its_stages(digits, monkeypatch):
    X, queries, y, _ = digits
    stages, grow_stages = [], boosting.grow

    def recording(*args, **kwargs):
        for stage in grow_stages(*args, **kwargs):
            stages.append(stage)
            yield stage

    monkeypatch.setattr(boosting, "grow", recording)
    monkeypatch.setattr(boosting, "fit_sharpness", lambda F, T: 2.0)
    model = fit(X, y, n_clusters=20, gamma=0.7, scaling="global")

    length = np.sqrt(X.var(axis=0).sum())
    seen, similar = (
        np.exp(-0.7 * cdist(rows, model.cluster_centers_, "sqeuclidean") / length**2) for rows in (X, queries)
    )
    Z = np.hstack(
        [
            (queries - X.mean(axis=0)) / length @ model.features_.input_projection,
            (similar - seen.mean(axis=0)) @ model.features_.whitening,
        ]
    )
    terms = [np.maximum(Z @ s.weights + s.biases, 0) @ s.outputs for s in stages[: model.n_stages_]]
    running = model.intercept_ + 2 * np.cumsum(terms, axis=0)
    layer = model.layer_
    assert model.n_stages_ > 2
    np.testing.assert_allclose(model.decision_function(queries), running[-1], atol=1e-4)
    np.testing.assert_allclose(
        np.maximum(Z @ layer.weights + layer.biases, 0) @ layer.outputs + model.intercept_,
        running[-1],
        atol=1e-4,
    )
    np.testing.assert_array_equal(list(model.staged_predict(queries)), running.argmax(axis=2))


def test_fewer_stages_give_the_start_of_the_same_model(digits, model):
    X, queries, y, _ = digits
    short = fit(X, y, n_clusters=40, scaling="global", max_stages=2)
    np.testing.assert_array_equal(short.predict(queries), list(model.staged_predict(queries))[1])


def test_boosting_stops_when_the_validation_loss_turns():
    X, y = make_classification(600, flip_y=0.3, random_state=0)
    model = fit(X, y, learning_rate=0.2, patience=8, validation_fraction=0.3)
    losses, kept = model.validation_loss_, model.n_stages_
    assert len(losses) == kept + 8
    assert losses[0] > losses[kept - 1] < losses[-1]
    assert losses[kept - 1] <= losses.min() / (1 - boosting.TOLERANCE)


@pytest.mark.parametrize(("refit", "expected"), [(False, [240]), (True, [240, 300])])
def test_stages_see_no_unlabelled_row_and_validation_rows_only_in_a_refit(
    digits, monkeypatch, refit, expected
):
    X, _, y, _ = digits
    sizes, grow_stages = [], boosting.grow
    monkeypatch.setattr(boosting, "grow", lambda Z, T, **kw: sizes.append(len(Z)) or grow_stages(Z, T, **kw))
    fit(X, np.where(np.arange(600) < 300, y, -1), validation_fraction=0.2, max_stages=2, refit=refit)
    assert sizes == expected


def test_hold_out_is_stratified_and_spares_rare_classes():
    codes = rng().permutation(np.repeat([0, 1, 2], [301, 101, 1]))
    assert np.bincount(codes[boosting.hold_out(codes, 0.1, rng())], minlength=3).tolist() == [30, 10, 0]
    assert np.bincount(codes[~boosting.hold_out(codes, 0.999, rng())]).tolist() == [1, 1, 1]
    assert not boosting.hold_out(codes[:20], 0.1, rng()).any()


def test_sharpness_recovers_the_true_temperature():
    F = rng().normal(size=(5000, 3))
    codes = rng(1).multinomial(1, softmax(2.5 * F, axis=1)).argmax(axis=1)
    assert boosting.fit_sharpness(F, signs(codes)) == pytest.approx(2.5, rel=0.05)


def test_digits_are_learnt_with_honest_confidence(digits, model):
    _, X, _, y = digits
    assert model.score(X, y) > 0.96
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.04)


@pytest.mark.parametrize(
    "ablation", [{"n_clusters": 0}, {"max_stages": 1, "learning_rate": 1, "n_units": 256, "n_epochs": 30}]
)
def test_each_half_of_the_method_works_alone(digits, ablation):
    X, queries, y, truth = digits
    assert fit(X, y, **ablation).score(queries, truth) > 0.95


def test_defaults_suit_a_table_of_mixed_units():
    X, y = load_wine(return_X_y=True)
    assert cross_val_score(BoostedIntensionalClassifier(random_state=0), X, y, cv=3).mean() > 0.93


def test_one_label_a_class_is_enough():
    X, y = make_blobs(200, centers=8 * np.eye(4), shuffle=False, random_state=0)
    assert fit(X, np.where(np.arange(200) % 50 == 0, y, -1)).score(X, y) > 0.95


def test_parameter_count():
    X, y = rng().normal(size=(80, 5)), np.arange(80) % 3
    model = fit(X, y, n_clusters=4, n_units=7, max_stages=1)
    scaler, axes, centers, whitening = 2 * 5, 5 * 5, 4 * 5, 4 + 4 * 4
    assert model.n_parameters_ == scaler + axes + centers + whitening + (9 + 1 + 3) * 7 + 3


def test_contributions_add_up_to_the_score_in_any_batch_size(digits, model, monkeypatch):
    X = digits[1][:50]
    logits = model.decision_function(X)
    logits -= logits.mean(axis=1, keepdims=True)
    monkeypatch.setattr(boosted, "QUERY_ROWS", 16)
    other = np.arange(50) % 10
    for why, labels in [(model.explain(X), logits.argmax(axis=1)), (model.explain(X, other), other)]:
        np.testing.assert_array_equal(why.label, labels)
        np.testing.assert_allclose(why.score, logits[np.arange(50), labels], atol=1e-9)
        np.testing.assert_allclose(why.centroids.sum(1) + why.inputs.sum(1) + why.bias, why.score, atol=1e-9)


def test_a_contribution_is_the_effect_of_turning_that_centroid_down(digits, model):
    X = digits[1][:1]
    why = model.explain(X)
    U, S = model.features_.deviations(X)

    def score(volume):
        logits = model.layer_(model.features_.project(U, S * volume))[0]
        return logits[why.label[0]] - logits.mean()

    np.testing.assert_allclose(why.centroids[0], approx_fprime(np.ones(40), score, 1e-6), atol=1e-6)


def test_the_strongest_centroid_usually_shows_the_predicted_digit(digits, model):
    why = model.explain(digits[1])
    shown = model.predict(model.cluster_centers_)
    assert (shown[why.centroids.argmax(axis=1)] == why.label).mean() > 0.7


def test_explain_refuses_an_unknown_class(digits, model):
    with pytest.raises(ValueError, match="11 is not a class"):
        model.explain(digits[1][:1], [11])


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    n_rows=st.integers(3, 70),
    n_features=st.integers(1, 12),
    n_values=st.sampled_from([1, 2, 1000]),
    n_clusters=st.sampled_from([0, 1, 5, 200, "auto"]),
    scaling=st.sampled_from(["columns", "rows", "global"]),
    exponent=st.integers(-20, 20),
    seed=st.integers(0, 1000),
)
@pytest.mark.filterwarnings("error")
def test_any_small_table_gives_a_sound_model(
    n_rows, n_features, n_values, n_clusters, scaling, exponent, seed
):
    X = rng(seed).integers(n_values, size=(n_rows, n_features)) * 10.0**exponent
    y = np.r_[0, 1, 2, rng(seed + 1).integers(-1, 3, n_rows - 3)]
    model = fit(X, y, n_clusters=n_clusters, scaling=scaling, n_units=8, max_stages=3)
    logits, why = model.decision_function(X), model.explain(X)
    assert np.isfinite(logits).all()
    np.testing.assert_allclose(
        why.centroids.sum(1) + why.inputs.sum(1) + why.bias, logits.max(1) - logits.mean(1), atol=1e-6
    )
