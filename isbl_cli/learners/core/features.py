"""The broad feature map A = [Z | H] (Eqs. 3 to 7)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.utils import gen_batches

from isbl_cli.learners.core.threads import one_thread, threaded

_SPARSITY = 1e-3  # the lasso's penalty, as a share of the one that would zero every weight
_ADMM_STEPS = 50
_ADMM_RHO = 0.1
_BLOCK_ENTRIES = 2**20  # a block of nodes is still in cache when it is activated


def _sigmoid(x: np.ndarray) -> None:
    # Through tanh, which NumPy vectorises and which cannot overflow.
    x *= 0.5
    np.tanh(x, out=x)
    x += 1
    x *= 0.5


ACTIVATIONS: dict[str, Callable[[np.ndarray], object]] = {
    "sigmoid": _sigmoid,
    "tanh": lambda x: np.tanh(x, out=x),
    "relu": lambda x: np.maximum(x, 0, out=x),
    "cos": lambda x: np.cos(x, out=x),
}


@dataclass(frozen=True)
class BroadMap:
    """Feature nodes Z = X Wₑ (Eq. 3) and enhancement nodes H = ξ(Z Wₕ + θₕ) (Eq. 5), for scaled rows."""

    encoder: np.ndarray  # Wₑ
    enhancer: np.ndarray  # Wₕ, with θₕ as its last row
    activation: str

    @property
    def n_nodes(self) -> int:
        return self.encoder.shape[1] + self.enhancer.shape[1]

    @property
    def nbytes(self) -> int:
        return self.encoder.nbytes + self.enhancer.nbytes

    def transform(self, X: np.ndarray) -> np.ndarray:
        """A = [Z | H], in the precision of X."""
        n_mapped = self.encoder.shape[1]
        mapped = np.ones((len(X), n_mapped + 1), X.dtype)
        encoder, enhancer = (weights.astype(X.dtype, copy=False) for weights in (self.encoder, self.enhancer))
        nodes = np.empty((len(X), self.n_nodes), X.dtype)

        def enhance(rows: slice) -> None:
            nodes[rows, :n_mapped] = mapped[rows, :-1] = X[rows] @ encoder
            ACTIVATIONS[self.activation](np.matmul(mapped[rows], enhancer, out=nodes[rows, n_mapped:]))

        threaded(enhance, gen_batches(len(X), max(1, _BLOCK_ENTRIES // self.n_nodes)))
        return nodes


@one_thread()
def fit_broad_map(
    X: np.ndarray,
    n_feature_nodes: int,
    n_feature_groups: int,
    orthogonalize: bool,
    n_enhancement_nodes: int,
    activation: str,
    enhancement_scale: float,
    seed: int,
) -> BroadMap:
    """Fit the map to rows from an `InputScaler`. It needs no labels."""
    rng = np.random.default_rng(seed)
    projection = rng.uniform(-1, 1, (X.shape[1], n_feature_nodes))
    encoder = _auto_encoder(X, projection, min(n_feature_groups, n_feature_nodes))
    if orthogonalize:
        # The trace of the projection fills the directions that few rows leave undetermined.
        encoder = linalg.polar(encoder + 1e-6 * projection)[0]
    variance = np.square(X @ encoder.astype(X.dtype)).mean(axis=0, dtype=np.float64)
    if orthogonalize:
        variance[:] = variance.mean()  # one factor for all nodes keeps the geometry
    encoder /= np.sqrt(np.where(variance > 1e-12, variance, 1 / n_feature_nodes))

    weights = enhancement_scale * _random_directions(n_feature_nodes, n_enhancement_nodes, rng)
    reach = np.pi if activation == "cos" else enhancement_scale
    biases = rng.uniform(-reach, reach, n_enhancement_nodes)
    if activation == "cos":
        # A Gaussian kernel has waves of every length. With few feature nodes, one length could not stand in.
        weights *= np.sqrt(rng.chisquare(n_feature_nodes, n_enhancement_nodes) / n_feature_nodes)
    return BroadMap(encoder, np.vstack([weights, biases]), activation)


def _auto_encoder(X: np.ndarray, projection: np.ndarray, n_groups: int) -> np.ndarray:
    """Chen and Liu's sparse auto-encoder: a group's weights are the lasso that rebuilds X from its code."""
    codes = X @ projection.astype(X.dtype)
    size = np.sqrt(np.square(codes).mean(axis=0))
    if not size.all():
        return projection.copy()
    codes /= size
    gram = (codes.T @ codes).astype(np.float64) / len(X)
    cross = (codes.T @ X).astype(np.float64) / len(X)
    penalty = _SPARSITY * np.abs(cross).max()
    groups = np.array_split(np.arange(len(gram)), n_groups)
    return np.vstack([lasso(gram[np.ix_(group, group)], cross[group], penalty) for group in groups]).T


def lasso(gram: np.ndarray, cross: np.ndarray, penalty: float) -> np.ndarray:
    """argmin ‖PB − X‖² / 2n + penalty ‖B‖₁ by ADMM, from gram = PᵀP / n and cross = PᵀX / n."""
    inverse = np.linalg.inv(gram + _ADMM_RHO * np.eye(len(gram)))
    threshold = penalty / _ADMM_RHO
    shrunk, dual = np.zeros_like(cross), np.zeros_like(cross)
    for _ in range(_ADMM_STEPS):
        dense = inverse @ (cross + _ADMM_RHO * (shrunk - dual)) + dual
        dual = dense.clip(-threshold, threshold)
        shrunk = dense - dual
    return shrunk


def _random_directions(dimension: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Unit columns, orthogonal within each block, which cover the space more evenly than independent ones."""
    n_blocks = -(-count // dimension)
    blocks, triangles = np.linalg.qr(rng.standard_normal((n_blocks, dimension, dimension)))
    blocks *= np.sign(np.diagonal(triangles, axis1=1, axis2=2))[:, None, :]
    return blocks.transpose(1, 0, 2).reshape(dimension, -1)[:, :count]
