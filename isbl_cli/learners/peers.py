"""Two graph methods to compare with, which scale to many rows and also predict new ones."""

from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from isbl_cli.learners.core.labels import UNLABELED, one_hot
from isbl_cli.learners.core.parameters import COUNT, number, one_of
from isbl_cli.learners.core.scaling import SCALINGS, InputScaler, fit_scaler
from isbl_cli.learners.core.stages import TwoStageClassifier
from isbl_cli.learners.graph.neighbors import neighbors_among
from isbl_cli.learners.graph.propagation import Diffusion, poisson_potentials
from isbl_cli.learners.graph.weights import local_graph, local_scale

_TOLERANCE = 1e-4


class _Graph(NamedTuple):
    scaler: InputScaler
    rows: np.ndarray
    diffusion: Diffusion


class _GraphClassifier(TwoStageClassifier):
    """A new row gets the weighted mean of its neighbours' scores. The model keeps every row."""

    n_neighbors: int
    scaling: str
    _rules: ClassVar = {"n_neighbors": COUNT, "scaling": one_of(*SCALINGS)}

    def _propagate(self, graph: Diffusion, labels: np.ndarray) -> np.ndarray:
        """A score for each training row and class. `labels` is one-hot, and zero where unknown."""
        raise NotImplementedError

    def _study_rows(self, X: np.ndarray) -> _Graph:
        scaler = fit_scaler(X, self.scaling)
        rows = scaler.transform(X, np.float32)
        return _Graph(scaler, rows, Diffusion(local_graph(rows, self.n_neighbors)))

    def _fit_labels(self, study: _Graph, codes: np.ndarray) -> None:
        self.scaler_, self.support_, graph = study
        labels = np.zeros((len(codes), len(self.classes_)))
        labels[codes != UNLABELED] = one_hot(codes[codes != UNLABELED], len(self.classes_))
        self.scores_ = self._propagate(graph, labels)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        k = min(self.n_neighbors, len(self.support_))
        neighbors, distances = neighbors_among(self.scaler_.transform(X, np.float32), self.support_, k)
        weights = np.exp(-distances / local_scale(distances))
        return np.einsum("nk,nkc->nc", weights / weights.sum(axis=1, keepdims=True), self.scores_[neighbors])


class PoissonClassifier(_GraphClassifier):
    """Poisson learning (Calder, Cook, Thorpe and Slepčev, 2020). `predict_proba` is not calibrated.

    >>> X, y = [[0], [1], [2], [7], [8], [9]], [0, -1, -1, -1, -1, 1]
    >>> PoissonClassifier(n_neighbors=2).fit(X, y).predict([[3]])
    array([0])
    """

    def __init__(self, *, n_neighbors: int = 10, scaling: str = "columns") -> None:
        self.n_neighbors = n_neighbors
        self.scaling = scaling

    def _propagate(self, graph: Diffusion, labels: np.ndarray) -> np.ndarray:
        return poisson_potentials(graph, labels, _TOLERANCE)


class SpreadingClassifier(_GraphClassifier):
    """Label spreading (Zhou et al., 2004): F = (I − αS)⁻¹Y, with S = D^(−½) W D^(−½).

    scikit-learn's `LabelSpreading` has an unweighted, directed graph, and builds it anew for every fit.
    """

    _rules: ClassVar = _GraphClassifier._rules | {"alpha": number("between 0 and 1", lambda x: 0 < x < 1)}

    def __init__(self, *, n_neighbors: int = 10, alpha: float = 0.99, scaling: str = "columns") -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.scaling = scaling

    def _propagate(self, graph: Diffusion, labels: np.ndarray) -> np.ndarray:
        mass = graph.solve(labels / graph.inverse_root, 1 / self.alpha - 1, _TOLERANCE).clip(0)
        return mass / mass.sum(axis=1, keepdims=True).clip(np.finfo(mass.dtype).tiny)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each class's share of the label mass around a row."""
        mass = self._scores(self._validate_query(X)).astype(np.float64) + 1e-12
        return mass / mass.sum(axis=1, keepdims=True)
