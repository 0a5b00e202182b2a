"""Tell how unlike the training rows a row is, without keeping any of them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from isbl_cli.learners.core.relevance import grow_forest, scarce_labels, stretch
from isbl_cli.learners.core.threads import one_thread

NOVEL = 0.99  # a row is novel if this share of the training rows is less unusual

_SAMPLE_ROWS = 6000
_HELD_OUT = 5  # one row in so many sets the scale
_AXES = 96
_PROTOTYPES, _ROWS_EACH = 512, 7  # at the start of k-means
_LEAST_MEMBERS = 5  # a mean of fewer would give its rows away
_ROUNDS = 4
_TREES, _TREE_LABELS = 20, 500
_QUANTILES = np.linspace(0, 1, 201)
_LEAST_FAMILIAR = 0.05  # beside rows of mean squared length 1
_RANKED_ROWS = 50  # fewer would set a worse scale than the earlier one


@dataclass(frozen=True)
class Novelty:
    """u(x) = min over prototypes μ of ‖s ∘ x − μ‖², where s widens the columns that tell classes apart."""

    widths: np.ndarray  # s
    axes: np.ndarray  # the main ones of the rows, along which the prototypes lie
    prototypes: np.ndarray
    sizes: np.ndarray  # the training rows that each stands for
    quantiles: np.ndarray  # of u, evenly spaced, on rows that shaped no prototype
    familiar: float  # the u beyond which confidence falls

    def distances(self, X: np.ndarray) -> np.ndarray:
        """u for each prototype. Columns that came after the fit lie along no axis."""
        X = (X * _padded(self.widths, X.shape[1])).astype(np.float32, copy=False)
        inside = X[:, : len(self.axes)] @ self.axes
        distances = inside @ (-2 * self.prototypes.T) + np.square(self.prototypes).sum(axis=1)
        distances += np.einsum("ij,ij->i", X, X)[:, None]
        return distances

    def unusualness(self, X: np.ndarray) -> np.ndarray:
        """Rounded, so that equal rows tie whatever batch they come in."""
        return self.distances(X).min(axis=1).astype(np.float64).clip(0).round(5)

    def share_below(self, unusualness: np.ndarray) -> np.ndarray:
        """From 0 to 1: the share of training rows that are less unusual."""
        values, firsts = np.unique(self.quantiles, return_index=True)
        shares = firsts / (len(self.quantiles) - 1)
        # Past the last training row it rises to 1, so that far rows keep their order.
        beyond = 1 - (1 - shares[-1]) * (values[-1] + 1e-4) / (np.maximum(unusualness, values[-1]) + 1e-4)
        return np.where(unusualness > values[-1], beyond, np.interp(unusualness, values, shares))

    def familiarity(self, unusualness: np.ndarray) -> np.ndarray:
        """1 for all but novel rows, and then falling to 0."""
        return np.square(self.familiar / np.maximum(unusualness, self.familiar))

    def rows_at(self, positions: np.ndarray, width: int) -> np.ndarray:
        """The scaled rows that lie at these positions along the axes."""
        return np.pad(positions @ self.axes.T / self.widths, ((0, 0), (0, width - len(self.axes))))


@one_thread()
def fit_novelty(X: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Novelty:
    """From scaled rows without copies, and their shares of each class."""
    widths = np.ones(X.shape[1], np.float32)
    if len(known := rng.permutation(np.flatnonzero(labels.any(axis=1)))[:_TREE_LABELS]):
        with scarce_labels():
            forest = grow_forest(X, known, labels, _TREES, int(rng.integers(2**31)))
        widths = stretch(X[:_SAMPLE_ROWS].var(axis=0, dtype=np.float64), forest.feature_importances_)
    held, rest = _split(X, rng)
    axes = _main_axes(rest * widths, rng)
    prototypes, sizes = _prototypes(rest * widths @ axes)
    return _ranked(Novelty(widths, axes, prototypes, sizes * len(X) / len(rest), np.empty(0), 0), held)


@one_thread()
def extend_novelty(novelty: Novelty, X: np.ndarray, rng: np.random.Generator) -> Novelty:
    """With prototypes for these rows too, where the earlier ones are no longer at hand."""
    if len(X) < 2 * _LEAST_MEMBERS:
        return novelty
    extra = X.shape[1] - len(novelty.axes)
    widths = _padded(novelty.widths, X.shape[1])
    axes = linalg.block_diag(novelty.axes, np.eye(extra, dtype=np.float32))
    held, rest = _split(X, rng)
    prototypes, sizes = _prototypes(rest * widths @ axes)
    prototypes = np.vstack([np.pad(novelty.prototypes, ((0, 0), (0, extra))), prototypes])
    sizes = np.r_[novelty.sizes, sizes * len(X) / len(rest)]
    kept = np.argsort(rng.exponential(size=len(sizes)) / sizes)[: 2 * _PROTOTYPES]  # drawn by size
    extended = replace(novelty, widths=widths, axes=axes, prototypes=prototypes[kept], sizes=sizes[kept])
    return _ranked(extended, held) if len(held) >= _RANKED_ROWS else extended


def _split(X: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    X = X[rng.permutation(len(X))[:_SAMPLE_ROWS]].astype(np.float32)
    return X[: max(1, len(X) // _HELD_OUT)], X[len(X) // _HELD_OUT :]


def _ranked(novelty: Novelty, held: np.ndarray) -> Novelty:
    unusualness = novelty.unusualness(held)
    # Few rows understate the tail, so the line is never drawn close to the bulk.
    familiar = max(np.quantile(unusualness, NOVEL), 2 * np.median(unusualness), _LEAST_FAMILIAR)
    return replace(novelty, quantiles=np.quantile(unusualness, _QUANTILES), familiar=float(familiar))


def _padded(widths: np.ndarray, count: int) -> np.ndarray:
    return np.r_[widths, np.ones(count - len(widths), widths.dtype)]


def _main_axes(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An orthonormal basis of the main directions. Few rows get few, which cannot rebuild any of them."""
    if X.shape[1] <= _AXES:
        return np.eye(X.shape[1], dtype=np.float32)
    axes = rng.standard_normal((X.shape[1], int(np.clip(len(X) // _LEAST_MEMBERS, 1, _AXES))), np.float32)
    for _ in range(3):
        axes = np.linalg.qr(X.T @ (X @ axes))[0]
    return axes


def _prototypes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """k-means in which a cluster with too few members is dissolved. Returns the means, and their sizes."""
    means = X[: int(np.clip(len(X) // _ROWS_EACH, 1, _PROTOTYPES))]
    for _ in range(_ROUNDS):
        distances = X @ (-2 * means.T) + np.square(means).sum(axis=1)
        sizes = np.bincount(distances.argmin(axis=1), minlength=len(means))
        distances[:, sizes < min(_LEAST_MEMBERS, sizes.max())] = np.inf
        members = np.unique(distances.argmin(axis=1), return_inverse=True)[1]
        membership = sparse.csr_array((np.ones(len(X), X.dtype), (members, np.arange(len(X)))))
        means = membership @ X / membership.sum(axis=1)[:, None]
    return means, np.bincount(members)
