"""Choose the rows most worth labelling."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import KMeans
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, check_scalar

from isbl_cli.learners.core.base import FLOATS, dense, draw_seed
from isbl_cli.learners.core.scaling import working_dtype
from isbl_cli.learners.core.tails import fit_robust_scaler
from isbl_cli.learners.graph.propagation import Diffusion
from isbl_cli.learners.graph.weights import local_graph

_POOL_ROWS = 20_000
_ROWS_PER_PICK = 20
_N_NEIGHBORS = 10
_SMOOTHING_STEPS, _STEPS_WITH_MODEL = 10, 3
_RESTART_BUDGET = 200  # clusters fitted in all, over k-means restarts


def suggest_rows(X: ArrayLike, n: int, model: Any = None, random_state: Any = None) -> np.ndarray:
    """The positions of the `n` rows of X most worth labelling, those that stand for the most rows first.

    Without a model the rows are typical and varied: the centres of `n` clusters. With one they are
    informative and varied: each row weighs as much as the model doubts it. The most doubtful rows alone
    would be outliers and borderline cases, which teach a graph less than random rows do.

    Cost: a neighbour search and k-means on a sample of 20,000 rows (more if n > 1,000), plus the model's
    predictions. Drawback: the rows are no fair sample, so accuracy measured on them is biased.

    Parameters
    ----------
    X : array or sparse matrix of shape (rows, columns)
        The candidates; leave out rows that already have a label. Encode images with `PatchEncoder`
        first, unless `model` is a pipeline that does.
    n : int
        How many rows to pick. Copies of a picked row are picked only when nothing else is left.
    model : fitted classifier or pipeline with `predict_proba`, or None
    random_state : int, RandomState or None

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs([200, 50, 10], centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    >>> y[suggest_rows(X, 3, random_state=0)]
    array([0, 1, 2])
    """
    while isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    rows = check_array(X, accept_sparse="csr", dtype=FLOATS, input_name="X")
    n_rows = rows.shape[0]
    check_scalar(n, "n", Integral, min_val=1)
    if n > n_rows:
        raise ValueError(f"Cannot pick {n} of {n_rows} rows. Ask for at most {n_rows}.")
    rng = np.random.default_rng(draw_seed(random_state))
    shuffled = rng.permutation(n_rows)
    pool = shuffled[: max(_POOL_ROWS, _ROWS_PER_PICK * n)]
    scaler = fit_robust_scaler(dense(rows[pool]), "auto")
    doubt = np.ones(n_rows)
    if model is not None:
        doubt = margin_doubt(model.predict_proba(X))
        shuffled = shuffled[np.argsort(-doubt[shuffled], kind="stable")]
        pool = shuffled[: max(_POOL_ROWS, _ROWS_PER_PICK * n)]

    points = scaler.transform(dense(rows[pool]), working_dtype(len(pool)))
    # Copies become one row that weighs more, or they would fill each other's neighbour lists.
    firsts, copies = np.unique(points, axis=0, return_index=True, return_counts=True)[1:]
    kept = np.argsort(firsts)
    pool, points, copies = pool[firsts[kept]], points[firsts[kept]], copies[kept]
    if len(pool) > n:
        most = _SMOOTHING_STEPS if model is None else _STEPS_WITH_MODEL
        points = smooth(points, min(most, len(points) // (_N_NEIGHBORS * n)))
        pool = pool[cluster_centres(points, copies * doubt[pool], n, rng)]
    return np.concatenate([pool, shuffled[~np.isin(shuffled, pool)]])[:n]


def margin_doubt(probabilities: np.ndarray) -> np.ndarray:
    """1 − (p₁ − p₂) for each row's two largest probabilities, kept above 0."""
    ranked = np.sort(np.pad(probabilities, ((0, 0), (1, 0))), axis=1)
    return np.maximum(1 - ranked[:, -1] + ranked[:, -2], 1e-9)


def smooth(points: np.ndarray, steps: int) -> np.ndarray:
    """((I + D⁻¹W) / 2)²ˢ X: rows drift towards the core of their cluster, whatever its shape."""
    walk = Diffusion(local_graph(points, _N_NEIGHBORS)).walk
    for _ in range(2 * steps):
        points = (points + walk @ points) / 2
    return points


def cluster_centres(points: np.ndarray, weights: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """The member nearest the mean of each of n weighted k-means clusters, the heaviest cluster first."""
    kmeans = KMeans(n, n_init=int(np.clip(_RESTART_BUDGET // n, 1, 10)), random_state=rng.integers(2**31))
    clusters = kmeans.fit_predict(points, sample_weight=weights)
    by_distance = np.argsort(np.linalg.norm(points - kmeans.cluster_centers_[clusters], axis=1))
    found, nearest = np.unique(clusters[by_distance], return_index=True)
    return by_distance[nearest][np.argsort(-np.bincount(clusters, weights)[found], kind="stable")]
