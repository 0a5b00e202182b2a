"""A fit does not depend on the number of threads, so `--jobs` gives a serial run's accuracies."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from threadpoolctl import ThreadpoolController, threadpool_limits

from isbl_cli import BoostedIntensionalClassifier, ISBLPlusClassifier, PatchEncoder
from isbl_cli.learners.core import threads
from isbl_cli.learners.graph.neighbors import approximate_neighbors


@pytest.mark.parametrize(
    "model",
    [
        BoostedIntensionalClassifier(max_stages=3, random_state=0),
        make_pipeline(
            PatchEncoder((16, 16), n_centroids=16, random_state=0),
            ISBLPlusClassifier(n_enhancement_nodes=300, n_trees=10, random_state=0),
        ),
    ],
    ids=["boosted", "patches"],
)
def test_one_thread_and_two_agree(model):
    digits, y = load_digits(return_X_y=True)
    X = np.kron(digits.reshape(-1, 8, 8), np.ones((2, 2))).reshape(-1, 256)
    X += np.random.default_rng(0).standard_normal(X.shape)
    few = np.where(np.arange(len(X)) < 1000, y, -1)

    def probabilities(count):
        with threadpool_limits(count):
            return model.fit(X, few).predict_proba(X)

    np.testing.assert_allclose(probabilities(1), probabilities(2), atol=1e-5)


def test_approximate_search_does_not_depend_on_threads():
    X = np.random.default_rng(0).standard_normal((3000, 140), np.float32)
    with threadpool_limits(1):
        alone = approximate_neighbors(X, 5)
    with threadpool_limits(2):
        np.testing.assert_array_equal(approximate_neighbors(X, 5), alone)


@pytest.mark.parametrize(("asked", "expected"), [("", 6), ("2", 2)])
def test_a_blas_that_cannot_be_seen_gets_the_cores_or_what_was_asked(monkeypatch, asked, expected):
    monkeypatch.setattr(threads, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(threads, "cpu_count", lambda: 6)
    monkeypatch.setenv("OMP_NUM_THREADS", "")
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", asked)
    with threads.one_thread() as allowed:
        assert allowed == expected
