import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from isbl_cli.learners.graph.neighbors import approximate_neighbors, exact_neighbors, nearest_neighbors
from isbl_cli.learners.graph.weights import graph_laplacian, knn_graph


@given(n=st.integers(2, 400), d=st.integers(1, 9), k=st.integers(1, 12), seed=st.integers(0, 99))
def test_laplacian_equals_the_dense_formula(dense_laplacian, n, d, k, seed):
    X = np.random.default_rng(seed).standard_normal((n, d))
    np.testing.assert_allclose(graph_laplacian(X, k).toarray(), dense_laplacian(X, k), atol=1e-7)


def test_neighbours_are_exact_across_blocks():
    X = np.random.default_rng(0).standard_normal((3501, 6)).astype(np.float32)
    distances = cdist(X, X, "sqeuclidean") + np.diag(np.full(len(X), np.inf))
    neighbors, found = nearest_neighbors(X, 7)
    np.testing.assert_allclose(np.take_along_axis(distances, neighbors, axis=1), found, atol=1e-4)
    np.testing.assert_allclose(np.sort(found), np.sort(distances)[:, :7], atol=1e-4)


@given(n=st.integers(1, 300), distinct=st.integers(1, 5))
def test_duplicates_give_a_symmetric_graph_without_loops(n, distinct):
    rng = np.random.default_rng(n)
    X = rng.standard_normal((distinct, 4)).astype(np.float32)[rng.integers(distinct, size=n)]
    weights = knn_graph(X, 5).toarray()
    assert not weights.diagonal().any()
    assert (weights == weights.T).all()
    assert ((weights >= 0) & (weights <= 1)).all()


@pytest.mark.parametrize("width", [12, 200])
def test_approximate_search_finds_nearly_all_neighbours(width):
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((5000, 6)) @ rng.standard_normal((6, width))).astype(np.float32)
    exact, found = exact_neighbors(X, 5)[0], approximate_neighbors(X, 5)[0]
    assert (exact[:, :, None] == found[:, None, :]).any(axis=2).mean() > 0.97
    assert (found != np.arange(5000)[:, None]).all()


@given(n=st.integers(2, 300), distinct=st.integers(1, 300), k=st.integers(1, 30))
def test_approximate_search_gives_true_distances_to_distinct_other_rows(n, distinct, k):
    rng = np.random.default_rng(n)
    X = rng.standard_normal((distinct, 4)).astype(np.float32)[rng.integers(distinct, size=n)]
    neighbors, found = approximate_neighbors(X, k)
    true = np.take_along_axis(cdist(X, X, "sqeuclidean"), neighbors, axis=1)
    made_up = neighbors == np.arange(n)[:, None]
    np.testing.assert_allclose(found, np.where(made_up, np.inf, true), atol=1e-4)
    assert not found[(true == 0) & ~made_up].any()
    assert all(len(set(row[~own])) == (~own).sum() for row, own in zip(neighbors, made_up, strict=True))
