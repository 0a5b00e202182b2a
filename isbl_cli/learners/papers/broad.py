"""The broad learners: ISBL, and BLS, which is ISBL without the graph."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from isbl_cli.learners.core.base import draw_seed
from isbl_cli.learners.core.capacity import require_memory
from isbl_cli.learners.core.features import ACTIVATIONS, fit_broad_map
from isbl_cli.learners.core.labels import UNLABELED, class_weights, merge_classes, moved, one_hot
from isbl_cli.learners.core.normal_equations import NormalEquations, dual_is_cheaper, solve_dual
from isbl_cli.learners.core.parameters import (
    COUNT,
    DICT,
    FLAG,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    SEED,
    one_of,
)
from isbl_cli.learners.core.ridge import network_scores
from isbl_cli.learners.core.scaling import SCALINGS, fit_scaler, working_dtype
from isbl_cli.learners.core.streaming import StreamingClassifier, count_labels
from isbl_cli.learners.core.threads import threaded
from isbl_cli.learners.graph.weights import graph_laplacian

_AUTO_C = 100.0  # C × the mean squared length of a row of A
_QUERY_ROWS = 512


@dataclass(frozen=True)
class Increment:
    """What one copy of a model has added to its sums. It holds no rows."""

    classes: np.ndarray
    class_count: np.ndarray
    n_unlabeled: int
    gram: np.ndarray  # as `NormalEquations.packed` gives it
    cross: np.ndarray


class BLSClassifier(StreamingClassifier):
    """Broad Learning System (Chen and Liu, 2018): ridge regression on a wide, fixed layer of nodes.

    It is supervised: unlabelled rows are accepted and ignored. For n rows and m nodes, a fit
    takes O(nm² + m³) time and the model keeps O(m²) numbers. The nodes are fixed by the first
    batch, so make it a fair sample. `predict_proba` ranks rows but is not calibrated.

    Parameters
    ----------
    n_feature_nodes, n_feature_groups : int
        Linear nodes in all, and the groups that share them. Each group is a sparse auto-encoder.
    orthogonalize : bool
        Make the feature nodes orthogonal, so that they keep the distances between rows.
        False is the published model, in which the main directions of the data dominate.
    n_enhancement_nodes : int
        Random non-linear nodes over the feature nodes.
    activation : {"cos", "tanh", "sigmoid", "relu"}
        Of the enhancement nodes. "cos" approximates a Gaussian kernel.
    enhancement_scale : float
        The spread of what enters the activation. Larger values bend the boundary more.
    C : float or "auto"
        A labelled row's weight against a ridge of 1 (Eq. 9). "auto" follows the size of the nodes.
    class_weight : dict, "balanced" or None
        Multiplies C by class. In a stream, "balanced" uses the counts up to and including the batch.
    scaling : {"columns", "rows", "global"}
        Each column gets its own unit; or each row is centred and scaled, which suits images;
        or all columns share one unit.
    precision : {"auto", "float32", "float64"}
        Of the matrix products. "auto" takes float32 while its rounding is small beside the ridge.
    unlabeled : number, str or None
        What marks an unlabelled row in `y`, besides None, NaN and "". With None, -1 is a class.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, class_count_ : the classes, and the labelled rows seen of each
    n_unlabeled_ : the unlabelled rows seen
    C_ : the value of C in use
    weights_ : W, of shape (nodes, classes)

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> BLSClassifier(random_state=0).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.95
    True
    """

    _sharpness = 8.0
    _rules: ClassVar = {
        "n_feature_nodes": COUNT,
        "n_feature_groups": COUNT,
        "orthogonalize": FLAG,
        "n_enhancement_nodes": COUNT,
        "activation": one_of(*ACTIVATIONS),
        "enhancement_scale": POSITIVE,
        "C": POSITIVE | one_of("auto"),
        "class_weight": DICT | one_of("balanced") | NONE,
        "scaling": one_of(*SCALINGS),
        "precision": one_of("auto", "float32", "float64"),
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        n_feature_nodes: int = 100,
        n_feature_groups: int = 10,
        orthogonalize: bool = True,
        n_enhancement_nodes: int = 1000,
        activation: str = "cos",
        enhancement_scale: float = 1.0,
        C: float | str = "auto",
        class_weight: dict[Any, float] | str | None = None,
        scaling: str = "columns",
        precision: str = "auto",
        unlabeled: Any = -1,
        random_state: Any = None,
    ) -> None:
        self.n_feature_nodes = n_feature_nodes
        self.n_feature_groups = n_feature_groups
        self.orthogonalize = orthogonalize
        self.n_enhancement_nodes = n_enhancement_nodes
        self.activation = activation
        self.enhancement_scale = enhancement_scale
        self.C = C
        self.class_weight = class_weight
        self.scaling = scaling
        self.precision = precision
        self.unlabeled = unlabeled
        self.random_state = random_state

    def _learn(self, X: np.ndarray, codes: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> None:
        brought = count_labels(codes, len(classes))
        n_unlabeled, ageing = len(X) - int(brought.sum()), self.ageing(int(brought.sum()))
        counts = ageing * moved(self.class_mass_, self.classes_, classes) + brought
        label_weights = class_weights(self.class_weight, classes, counts)
        if not (used := self._rows_used(codes)).all():
            X, codes, weights = X[used], codes[used], weights[used]
        first = len(X) and not hasattr(self, "map_")
        if len(X):
            scaled, nodes = self._fit_nodes(X) if first else self._nodes(X)
            targets = one_hot(codes, len(classes)) * (self.C_ * label_weights) * weights[:, None]
            coupling = self._coupling(scaled, targets.sum(axis=1))
        # Nothing above touches the sums, so a batch that fails there leaves the model as it was.
        if ageing < 1:
            self.equations_.scale(ageing)
        self.class_mass_, self.forgetting_ = ageing * self.class_mass_, 1.0
        self._count(classes, brought, n_unlabeled)
        if first:
            self.equations_ = NormalEquations(self.map_.n_nodes, len(classes))
        if len(X):
            self.equations_.add(nodes, coupling, targets, 1.0 if self.precision == "auto" else np.inf)
        if first and dual_is_cheaper(*nodes.shape):
            self.weights_ = solve_dual(nodes, coupling, targets)
        else:
            self.weights_ = self.equations_.solve(self.ridge_)

    def _count(self, classes: np.ndarray, brought: np.ndarray, n_unlabeled: int) -> None:
        """Record a batch's rows, and make room in B for its new classes."""
        self.equations_.cross = moved(self.equations_.cross, self.classes_, classes)
        self.class_count_ = moved(self.class_count_, self.classes_, classes) + brought
        self.class_mass_ = moved(self.class_mass_, self.classes_, classes) + brought
        self.classes_ = classes
        self.n_unlabeled_ += n_unlabeled

    def increment(self, since: Self) -> Increment:
        """What this model has learnt since it was copied from `since`."""
        return Increment(
            self.classes_,
            self.class_count_ - moved(since.class_count_, since.classes_, self.classes_),
            self.n_unlabeled_ - since.n_unlabeled_,
            self.equations_.packed() - since.equations_.packed(),
            self.equations_.cross - moved(since.equations_.cross, since.classes_, self.classes_),
        )

    def absorb(self, increments: Iterable[Increment]) -> Self:
        """Add what copies of this model have learnt elsewhere, and solve once."""
        for each in increments:
            classes = merge_classes(self.classes_, each.classes)
            counts, cross = (
                moved(values, each.classes, classes) for values in (each.class_count, each.cross)
            )
            self._count(classes, counts, each.n_unlabeled)
            self.equations_.add_packed(each.gram, cross)
        self.weights_ = self.equations_.solve(self.ridge_)
        return self

    def _rows_used(self, codes: np.ndarray) -> np.ndarray:
        return codes != UNLABELED

    def scale(self, X: np.ndarray) -> np.ndarray:
        return self.scaler_.transform(X, working_dtype(len(X), self.precision))

    def _coupling(self, scaled: np.ndarray, row_weights: np.ndarray) -> sparse.csr_array:
        """M = C."""
        return sparse.diags_array(row_weights, format="csr")

    def _fit_nodes(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n_nodes = self.n_feature_nodes + self.n_enhancement_nodes
        require_memory(
            8 * n_nodes**2 + 4 * len(X) * n_nodes,
            f"{n_nodes:,} nodes on {len(X):,} rows",
            "Use fewer nodes, or give the rows to partial_fit in batches.",
        )
        self.scaler_ = fit_scaler(X, self.scaling)
        scaled = self.scale(X)
        self.map_ = fit_broad_map(
            scaled,
            self.n_feature_nodes,
            self.n_feature_groups,
            self.orthogonalize,
            self.n_enhancement_nodes,
            self.activation,
            self.enhancement_scale,
            draw_seed(self.random_state),
        )
        nodes = self.map_.transform(scaled)
        self.C_ = (
            _AUTO_C * len(X) / float(np.einsum("ij,ij->i", nodes, nodes).sum(dtype=float) or 1)
            if self.C == "auto"
            else float(self.C)
        )
        return scaled, nodes

    def _nodes(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scaled = self.scale(X)
        return scaled, self.map_.transform(scaled)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        def score(rows: slice) -> np.ndarray:
            scaled = self.scaler_.transform(X[rows], working_dtype(len(X), self.precision))
            return network_scores(self.map_, self.weights_, scaled)

        return np.vstack(threaded(score, gen_batches(len(X), _QUERY_ROWS)))


class ISBLClassifier(BLSClassifier):
    """Incremental Semi-supervised Broad Learning (Liu et al., 2019).

    A `BLSClassifier` whose scores must also vary little between neighbouring rows, labelled or not:

        W = argmin ½ Σᵢ Cᵢ‖aᵢW − yᵢ‖² + ½‖W‖² + ½ λ tr(WᵀAᵀLAW)        (Eq. 9)

    The graph is built within each batch (Eq. 20), which adds a neighbour search to the cost.
    It helps where neighbours share a class, and can hurt where classes overlap.

    Parameters
    ----------
    graph_weight : float
        λ / C: how much a graph edge counts beside a labelled row.
    n_neighbors : int
        Of each row in the graph.

    The other parameters and the attributes are those of `BLSClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> few = np.where(np.arange(len(y)) < 50, y, -1)
    >>> ISBLClassifier(random_state=0).fit(X, few).score(X[50:], y[50:]) > 0.85
    True
    """

    _rules: ClassVar = {
        **BLSClassifier._rules,
        "graph_weight": NOT_NEGATIVE,
        "n_neighbors": COUNT,
    }

    def __init__(
        self,
        *,
        graph_weight: float = 0.01,
        n_neighbors: int = 5,
        n_feature_nodes: int = 100,
        n_feature_groups: int = 10,
        orthogonalize: bool = True,
        n_enhancement_nodes: int = 1000,
        activation: str = "cos",
        enhancement_scale: float = 1.0,
        C: float | str = "auto",
        class_weight: dict[Any, float] | str | None = None,
        scaling: str = "columns",
        precision: str = "auto",
        unlabeled: Any = -1,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_feature_nodes=n_feature_nodes,
            n_feature_groups=n_feature_groups,
            orthogonalize=orthogonalize,
            n_enhancement_nodes=n_enhancement_nodes,
            activation=activation,
            enhancement_scale=enhancement_scale,
            C=C,
            class_weight=class_weight,
            scaling=scaling,
            precision=precision,
            unlabeled=unlabeled,
            random_state=random_state,
        )
        self.graph_weight = graph_weight
        self.n_neighbors = n_neighbors

    def _rows_used(self, codes: np.ndarray) -> np.ndarray:
        return np.ones(len(codes), bool)

    def _coupling(self, scaled: np.ndarray, row_weights: np.ndarray) -> sparse.csr_array:
        """M = C + λL."""
        laplacian = graph_laplacian(scaled, self.n_neighbors)
        return super()._coupling(scaled, row_weights) + self.graph_weight * self.C_ * laplacian
