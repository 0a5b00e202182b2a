"""The k-nearest-neighbour graph and its Laplacian (Eqs. 1 and 2)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from isbl_cli.learners.graph.neighbors import nearest_neighbors


def _edges(X: np.ndarray, n_neighbors: int, scale: Callable[[np.ndarray], Any]) -> sparse.csr_array:
    """exp(−d² / scale(d²)) from each row to its neighbours."""
    n, k = len(X), min(n_neighbors, len(X) - 1)
    if k < 1:
        return sparse.csr_array((n, n))
    neighbors, distances = nearest_neighbors(X, k)
    distances = distances.astype(np.float64)
    weights = np.exp(-distances / scale(np.nan_to_num(distances, posinf=0)))
    return sparse.csr_array((weights.ravel(), neighbors.ravel(), np.arange(0, n * k + 1, k)), (n, n))


def knn_graph(X: np.ndarray, n_neighbors: int) -> sparse.csr_array:
    """Eq. 2: wᵢⱼ = exp(−‖xᵢ − xⱼ‖² / 2σ²) where either row is among the other's neighbours.

    σ is the median distance between neighbours that are not duplicates.
    """
    edges = _edges(X, n_neighbors, lambda d: 2 * np.median(d[d > 0] if d.any() else 1))
    return edges.maximum(edges.T)


def local_scale(distances: np.ndarray) -> np.ndarray:
    """dᵢ² / 4, from each row's squared distances to its neighbours."""
    return distances.max(axis=1, keepdims=True, initial=1e-30) / 4


def local_graph(X: np.ndarray, n_neighbors: int) -> sparse.csr_array:
    """wᵢⱼ = exp(−4‖xᵢ − xⱼ‖² / dᵢ²), averaged with wⱼᵢ, where dᵢ is the distance to i's last neighbour.

    Each row sets its own scale, so a sparse region is as well joined as a dense one.
    """
    edges = _edges(X, n_neighbors, local_scale)
    return (edges + edges.T) / 2


def graph_laplacian(X: np.ndarray, n_neighbors: int) -> sparse.csr_array:
    """L = D − W of Eq. 1."""
    weights = knn_graph(X, n_neighbors)
    return (sparse.diags_array(weights.sum(axis=1)) - weights).tocsr()
