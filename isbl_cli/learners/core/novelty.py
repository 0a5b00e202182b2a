"""Tell how unlike the training rows a row is, without keeping any of them."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from isbl_cli.learners.core.threads import one_thread

NOVEL = 0.99  # a row is novel if this share of the training rows is less unusual

_SAMPLE_ROWS = 6000
_HELD_OUT = 5  # one row in so many sets the scale
_AXES = 96
_PROTOTYPES = 256
_LEAST_MEMBERS = 5  # a mean of fewer would give its rows away
_ROUNDS = 5
_SHRINKAGE = 0.3  # of the covariance towards a sphere, so that no rare value alone makes a row novel
_QUANTILES = np.linspace(0, 1, 201)
_RECALLED_ROWS = 2000


@dataclass(frozen=True)
class Novelty:
    """u(x) = min over prototypes μ of (x − μ)ᵀΣ⁻¹(x − μ), where Σ is the scatter around the prototypes.

    Σ has the `variances` along the main `axes` of the rows, and the variance `rest` along all others.
    """

    axes: np.ndarray
    variances: np.ndarray
    rest: float
    prototypes: np.ndarray  # along the axes
    sizes: np.ndarray  # the training rows that each stands for
    quantiles: np.ndarray  # of u, evenly spaced, on rows that shaped none of the above
    familiar: float  # the u beyond which confidence falls

    def distances(self, X: np.ndarray) -> np.ndarray:
        """u for each prototype. Columns that came after the fit lie along no axis."""
        X = X.astype(np.float32, copy=False)
        inside = (X[:, : len(self.axes)] @ self.axes).astype(np.float64)
        outside = (np.einsum("ij,ij->i", X, X, dtype=np.float64) - np.square(inside).sum(axis=1)).clip(0)
        spread = np.sqrt(self.variances)
        return _squared_distances(inside / spread, self.prototypes / spread) + outside[:, None] / self.rest

    def unusualness(self, X: np.ndarray) -> np.ndarray:
        return self.distances(X).min(axis=1)

    def share_below(self, unusualness: np.ndarray) -> np.ndarray:
        """From 0 to 1: the share of training rows that are less unusual."""
        values, firsts = np.unique(self.quantiles, return_index=True)
        return np.interp(unusualness, values, firsts / (len(self.quantiles) - 1), right=1)

    def familiarity(self, unusualness: np.ndarray) -> np.ndarray:
        """1 for all but novel rows, and then falling to 0."""
        return np.square(self.familiar / np.maximum(unusualness, self.familiar))

    def imagine(self, n: int, width: int, rng: np.random.Generator) -> np.ndarray:
        """Rows like the training rows, to stand in for those that were not kept."""
        inside = rng.choice(self.prototypes, n, p=self.sizes / self.sizes.sum())
        scatter = (self.variances - self.variances.min()) + 1e-12
        inside = inside + np.sqrt(scatter) * rng.standard_normal(inside.shape)
        return np.pad(inside @ self.axes.T, ((0, 0), (0, width - len(self.axes))))


@one_thread()
def fit_novelty(X: np.ndarray, rng: np.random.Generator, earlier: Novelty | None = None) -> Novelty:
    """From scaled rows without copies. `earlier` stands for the rows that are no longer at hand."""
    if earlier and len(X) < _RECALLED_ROWS:
        n_recalled = min(_RECALLED_ROWS - len(X), int(earlier.sizes.sum()))
        X = np.vstack([X, earlier.imagine(n_recalled, X.shape[1], rng)])
    n_rows, X = len(X), X[rng.permutation(len(X))[:_SAMPLE_ROWS]].astype(np.float32)
    held, X = X[: max(1, len(X) // _HELD_OUT)], X[len(X) // _HELD_OUT :]

    axes = _main_axes(X, rng)
    inside = (X @ axes).astype(np.float64)
    prototypes, members = _prototypes(inside, rng)
    scatter = inside - prototypes[members]
    variances, rotation = linalg.eigh(scatter.T @ scatter / len(X))
    outside = max(np.square(X).sum(dtype=np.float64) - np.square(inside).sum(), 0) / len(X)
    # Rows have a mean squared length of about 1, which gives a scale even where they have no scatter.
    sphere = _SHRINKAGE * max(variances.sum() + outside, 1e-3) / X.shape[1]
    shape = (
        (axes @ rotation).astype(np.float32),
        variances.clip(0) + sphere,
        float(outside / max(X.shape[1] - len(variances), 1) + sphere),
        (prototypes @ rotation).astype(np.float32),
        np.bincount(members) * n_rows / len(X),
    )
    unusualness = Novelty(*shape, np.empty(0), 0).unusualness(held)
    # Few rows understate the tail, so the line is never drawn close to the bulk.
    familiar = max(np.quantile(unusualness, NOVEL), 2 * np.median(unusualness), 1)
    return Novelty(*shape, np.quantile(unusualness, _QUANTILES), float(familiar))


def _main_axes(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An orthonormal basis of the main directions. Few rows get few, which cannot rebuild any of them."""
    if X.shape[1] <= _AXES:
        return np.eye(X.shape[1], dtype=np.float32)
    axes = rng.standard_normal((X.shape[1], int(np.clip(len(X) // _LEAST_MEMBERS, 1, _AXES))), np.float32)
    for _ in range(3):
        axes = np.linalg.qr(X.T @ (X @ axes))[0]
    return axes


def _prototypes(X: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """k-means in which a cluster with too few members is dissolved. Returns the means, and each row's."""
    means = X[rng.permutation(len(X))[: int(np.clip(len(X) // (2 * _LEAST_MEMBERS), 1, _PROTOTYPES))]]
    for _ in range(_ROUNDS):
        distances = _squared_distances(X, means)
        sizes = np.bincount(distances.argmin(axis=1), minlength=len(means))
        members = distances[:, sizes >= min(_LEAST_MEMBERS, sizes.max())].argmin(axis=1)
        membership = sparse.csr_array((np.ones(len(X)), (members, np.arange(len(X)))))
        means = membership @ X / membership.sum(axis=1)[:, None]
    return means, members


def _squared_distances(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    distances = X @ (-2 * Y.T)
    distances += np.square(Y).sum(axis=1)
    distances += np.square(X).sum(axis=1, keepdims=True)
    return distances.clip(0, out=distances)
