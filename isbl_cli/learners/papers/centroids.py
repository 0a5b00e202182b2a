"""Fixed features from k-means: the inputs, and their whitened similarities to the centroids."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from isbl_cli.learners.core.gaussian import gaussian_kernel
from isbl_cli.learners.core.scaling import InputScaler, fit_scaler

# Directions are dropped only from wide data, where they cost time and are mostly noise.
MIN_DIRECTIONS = 64
VARIANCE_KEPT = 0.9
MAX_LLOYD_ITERATIONS = 1000


def random_partition_centers(X: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """c_k = mean of the rows dealt at random to cluster k: the start of the paper's Fig. 3.

    Rows are dealt in turn, like cards, so that no cluster starts empty.
    """
    order = rng.permutation(len(X))
    return np.stack([X[order[k::n_clusters]].mean(axis=0) for k in range(n_clusters)])


def fit_centers(X: np.ndarray, n_clusters: int, init: str, seed: int) -> np.ndarray:
    """Alternate c_k = mean(cluster k) and cluster(x) = argmin_k |x - c_k| until no row moves.

    scikit-learn restarts a cluster that empties at a far row. Clusters that still end empty, as
    when there are too few distinct rows, are dropped.
    """
    if n_clusters == 0:
        return np.empty((0, X.shape[1]), dtype=X.dtype)
    rng = np.random.default_rng(seed)
    start = random_partition_centers(X, n_clusters, rng) if init == "random-partition" else init
    kmeans = KMeans(
        n_clusters,
        init=start,
        n_init=1,
        tol=0.0,
        max_iter=MAX_LLOYD_ITERATIONS,
        random_state=int(rng.integers(2**31)),
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Number of distinct clusters", ConvergenceWarning)
        kmeans.fit(X)
    # scikit-learn's own means vary in the last digit with the number of threads, and boosting amplifies that.
    return np.stack([X[kmeans.labels_ == k].mean(axis=0) for k in np.unique(kmeans.labels_)])


def principal_axes(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """X'X / n = U diag(v) U' for centred X; returns v, largest first, and U."""
    if len(X) < X.shape[1]:
        _, singular, axes = linalg.svd(X.astype(np.float64), full_matrices=False)
        return singular**2 / len(X), axes.T
    variances, axes = np.linalg.eigh((X.T @ X).astype(np.float64) / len(X))
    return np.maximum(variances[::-1], 0), axes[:, ::-1]


def projection(X: np.ndarray, *, whiten: bool) -> np.ndarray:
    """P = U, or U diag(v + mean v)^(-1/2) to whiten, on the leading axes of centred X.

    The ridge keeps rounding noise from being blown up. P is scaled so that the rows of XP have
    a mean squared length of 1.
    """
    variances, axes = principal_axes(X)
    if variances.sum() <= np.finfo(np.float32).eps ** 2:
        return np.zeros((X.shape[1], 0), dtype=X.dtype)
    gains = 1 / (variances + variances.mean()) if whiten else np.ones_like(variances)
    total = np.cumsum(variances * gains)
    keep = max(MIN_DIRECTIONS, int(np.searchsorted(total, VARIANCE_KEPT * total[-1])) + 1)
    rank = int(np.count_nonzero(variances > np.finfo(np.float32).eps * variances[0]))
    keep = min(keep, rank)
    return np.asarray(axes[:, :keep] * np.sqrt(gains[:keep] / total[keep - 1]), dtype=X.dtype)


@dataclass(frozen=True)
class CentroidFeatures:
    """z(x) = [u P, (s(u) - mean s) Q], for the scaled row u and s_k(u) = exp(-gamma |u - c_k|^2)."""

    scaler: InputScaler
    input_projection: np.ndarray
    centers: np.ndarray
    gamma: float
    mean_similarity: np.ndarray
    whitening: np.ndarray

    def deviations(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return u and s(u) - mean s: how the inputs and the similarities depart from the mean."""
        # float64, so that a row's result does not depend on the rows beside it.
        U = self.scaler.transform(X, np.float64)
        return U, gaussian_kernel(U, self.centers.astype(np.float64), self.gamma) - self.mean_similarity

    def project(self, U: np.ndarray, S: np.ndarray) -> np.ndarray:
        """z = [u P, s Q] from the two deviations."""
        return np.hstack([U @ self.input_projection, S @ self.whitening])

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """z(x) for each row."""
        return self.project(*self.deviations(X))

    def pull_back(self, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn df/dz into df/du and df/ds, treating the two deviations as separate inputs."""
        split = self.input_projection.shape[1]
        return gradient[:, :split] @ self.input_projection.T, gradient[:, split:] @ self.whitening.T

    @property
    def n_parameters(self) -> int:
        """Count the numbers learnt from the rows."""
        arrays = (self.input_projection, self.centers, self.mean_similarity, self.whitening)
        return sum(array.size for array in (self.scaler.centre, self.scaler.spread, *arrays))


def fit_features(
    X: np.ndarray, *, n_clusters: int, init: str, gamma: float, scaling: str, rng: np.random.Generator
) -> tuple[CentroidFeatures, np.ndarray]:
    """Learn the feature map from all rows, and return it with those rows' float32 features."""
    scaler = fit_scaler(X, scaling)
    U = scaler.transform(X, np.float32)
    centers = fit_centers(U, n_clusters, init, int(rng.integers(2**31)))
    S = gaussian_kernel(U, centers, gamma)
    mean_similarity = S.mean(axis=0, dtype=np.float64)
    S -= mean_similarity.astype(np.float32)
    P, Q = projection(U, whiten=False), projection(S, whiten=True)
    features = CentroidFeatures(scaler, P, centers, gamma, mean_similarity, Q)
    return features, features.project(U, S)
