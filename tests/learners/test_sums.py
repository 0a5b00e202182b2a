"""The running sums: small updates, forgetting and shards, each against one dense solve."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from isbl_cli.learners.core.normal_equations import NormalEquations

NODES = 400  # more than one panel


@given(steps=st.lists(st.tuples(st.sampled_from([1, 9, 80]), st.sampled_from([1, 1, 0.5])), max_size=4))
def test_updates_and_forgetting_equal_a_dense_solve(steps):
    rng, equations = np.random.default_rng(0), NormalEquations(NODES, 2)
    G, B = np.zeros((NODES, NODES)), np.zeros((NODES, 2))
    for n, factor in [(50, 1), *steps]:
        A, T, root = rng.standard_normal((n, NODES)), rng.random((n, 2)), rng.standard_normal((n, 1 + n // 2))
        if factor < 1:
            equations.scale(factor)
        equations.add(A, sparse.csr_array(root @ root.T), T)
        assert (equations.factored_ridge is not None) == (n < 10 and factor == 1)
        G, B = factor * G + A.T @ root @ root.T @ A, factor * B + A.T @ T
        np.testing.assert_allclose(equations.solve(2.0), np.linalg.solve(2 * np.eye(NODES) + G, B), atol=1e-8)


def test_packed_sums_add_up():
    rng, total = np.random.default_rng(0), NormalEquations(NODES, 2)
    A, T = rng.standard_normal((60, NODES)), rng.random((60, 2))
    for rows in (slice(30), slice(30, 60)):
        shard = NormalEquations(NODES, 2)
        shard.add(A[rows], sparse.eye_array(30, format="csr"), T[rows])
        shard.solve()
        total.add_packed(shard.packed(), shard.cross)
    np.testing.assert_allclose(total.solve(), np.linalg.solve(np.eye(NODES) + A.T @ A, A.T @ T), atol=1e-9)
