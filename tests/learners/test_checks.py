"""The held-out record, and the confidence, novelty and weights that rest on real labels."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_classification
from sklearn.metrics import recall_score

from isbl_cli import BLSClassifier, ISBLClassifier, ISBLPlusClassifier
from isbl_cli.learners.core.copies import group_copies
from isbl_cli.learners.core.novelty import fit_novelty


def small(**changes):
    return ISBLPlusClassifier(**{"n_enhancement_nodes": 200, "n_trees": 10, "random_state": 0} | changes)


@pytest.mark.parametrize("n_labeled", [6, 10])
def test_few_coin_flips_give_modest_confidence(n_labeled):
    def confidence(seed):
        X = make_blobs(300, centers=[[0, 0], [9, 9]], random_state=seed)[0]
        y = np.r_[np.random.default_rng(seed).permutation(n_labeled) % 2, [-1] * (300 - n_labeled)]
        return small().fit(X, y).predict_proba(X).max(axis=1).mean()

    found = [confidence(seed) for seed in range(8)]
    assert max(found) < 0.92  # Laplace's rule gives 0.875 for six labels that all happen to fit
    assert np.median(found) < 0.7


@pytest.mark.parametrize("copies", [1, 3])
def test_the_record_is_at_chance_on_noise(copies):
    def accuracy(seed):
        rng = np.random.default_rng(seed)
        X, y = rng.standard_normal((400, 8)), np.r_[rng.integers(2, size=100), [-1] * 300]
        record = small().fit(X.repeat(copies, axis=0), y.repeat(copies)).checks_.record
        assert (len(record), record.votes.sum()) == (100 * copies, pytest.approx(100))
        return np.mean(record.predicted == record.codes)

    assert 0.42 < np.mean([accuracy(seed) for seed in range(6)]) < 0.56


def test_rows_that_are_equal_by_chance_are_no_copies():
    rng = np.random.default_rng(0)
    X = np.hstack([np.eye(3)[rng.integers(3, size=200)] for _ in range(2)])
    assert len(group_copies(X, np.zeros(200, int))[0]) == 200
    y = (X[:, :3].argmax(axis=1) + X[:, 3:].argmax(axis=1)) % 3
    assert small().fit(X, y).predict_proba(X).max(axis=1).min() > 0.95


def test_far_rows_get_no_confidence():
    X, y = make_blobs(400, centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    model = small().fit(X, y)
    assert np.median(model.predict_proba(X).max(axis=1)) > 0.95
    assert model.predict_proba([[-999, -999], [600, 0], [25, 25]]).max() < 0.45


@pytest.mark.parametrize("width", [3, 200])
def test_novelty_of_new_rows_is_uniform(width):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4000, width)) / width**0.5
    novelty = fit_novelty(X[:2000], np.eye(2)[(X[:2000, 0] > 0) * 1], rng)
    shares = novelty.share_below(novelty.unusualness(X[2000:]))
    np.testing.assert_allclose(np.quantile(shares, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.06)
    assert novelty.sizes.min() >= 5


@pytest.mark.parametrize("learner", [small(), BLSClassifier(C=0.01), ISBLClassifier(C=0.01)], ids=str)
def test_weights_find_more_of_a_rare_class(learner):
    X, y = make_classification(3000, 4, weights=[0.93], class_sep=0.7, flip_y=0, random_state=1)
    few = np.where(np.arange(1000) < 500, y[:1000], -1)

    def recall(sample_weight=None, **changes):
        model = clone(learner).set_params(random_state=0, **changes).fit(X[:1000], few, sample_weight)
        return recall_score(y[1000:], model.predict(X[1000:]))

    plain = recall()
    assert recall(class_weight="balanced") > plain + 0.1
    assert recall(np.where(few == 1, 13, 1)) > plain + 0.1
