"""ISBL+: a broad network taught by label propagation and supervised experts."""

from typing import Any, ClassVar

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.special import softmax
from sklearn.utils import gen_batches

from isbl_cli.learners.core.base import draw_seed
from isbl_cli.learners.core.calibration import fit_link, link_terms
from isbl_cli.learners.core.capacity import require_memory
from isbl_cli.learners.core.features import fit_broad_map
from isbl_cli.learners.core.labels import UNLABELED, one_hot
from isbl_cli.learners.core.normal_equations import NormalEquations
from isbl_cli.learners.core.parameters import (
    COUNT,
    POSITIVE,
    SEED,
    integer,
    one_of,
)
from isbl_cli.learners.core.ridge import RIDGES, accumulate, choose_ridge, leave_one_out, network_scores
from isbl_cli.learners.core.scaling import SCALINGS, working_dtype
from isbl_cli.learners.core.streaming import StreamingClassifier, count_labels
from isbl_cli.learners.core.tails import fit_robust_scaler
from isbl_cli.learners.graph.propagation import Diffusion
from isbl_cli.learners.graph.weights import local_graph
from isbl_cli.learners.plus.recall import blend, make_room
from isbl_cli.learners.plus.teacher import teach

_LABEL_WEIGHT = 300.0  # a labelled row's weight × the mean squared length of a row of A
_HALF_TRUST_LABELS = 1500  # with this many labels seen, a sure guess weighs half a labelled row
_SURENESS_POWER = 3  # guesses are never revised, so a doubtful one must yield to later labels
_LEAST_NEWS = 0.1  # even with no label, a batch shows where rows lie
_FEATURE_GROUPS = 10
_PROBES = 1500
_RETUNE_SHARE, _RETUNE_LABELS = 0.2, (100, 200)  # a later batch with fewer labels would choose a poor ridge
_USUAL_RIDGE = 8.0
_NODE_SAMPLE = 16_384
_SCALED_ROWS = 16_384  # at a time, in a query


class ISBLPlusClassifier(StreamingClassifier):
    """A broad network that learns from a handful of labels and many unlabelled rows.

    Experts guess the class of each unlabelled row: two follow the neighbour graph (Poisson learning
    and label spreading), and the rest use the labelled rows alone (a random forest and kernel
    regressions). Held-out labels decide how far each is trusted. A broad network is then fitted to the
    labels and the pooled guesses. Only the network is kept: no row, graph or tree.

    For n rows and m nodes a fit takes O(nm² + m³) time plus a neighbour search, and the model keeps O(m²)
    numbers. Drawbacks: with one label a class nothing can be held out, so neither the trust nor the
    probabilities are checked. In a stream, the first batch fixes the nodes and guesses are never
    revised, so a class that went unlabelled for many batches is slow to win its rows back.

    Parameters
    ----------
    n_feature_nodes : int
        Linear nodes, at most one for each column. The graph is built on them.
    n_enhancement_nodes : int
        Random cosine nodes over the feature nodes.
    enhancement_scale : float
        The spread of what enters the cosine. Larger values bend the boundary more.
    n_neighbors : int
        Of each row in the graph.
    n_trees : int
        In the forest expert.
    max_unlabeled : int
        A batch with more unlabelled rows uses a random sample of them, which bounds its cost.
    scaling : {"auto", "columns", "rows", "global"}
        As in `BLSClassifier`, but "columns" also tames heavy tails. "auto" is "columns",
        or "global" for rows of length 1, such as those of `PatchEncoder`.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, class_count_ : the classes, and the labelled rows seen of each
    n_unlabeled_ : the unlabelled rows seen
    trust_ : each expert's share of the pool, in the latest batch that needed experts
    weights_ : W, of shape (nodes, classes)
    ridge_, link_ : the ridge and the calibration, both chosen by leave-one-out

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> few = np.where(np.arange(len(y)) < 30, y, -1)
    >>> model = ISBLPlusClassifier(n_enhancement_nodes=500, random_state=0).fit(X, few)
    >>> model.score(X[30:], y[30:]) > 0.85
    True
    """

    _rules: ClassVar = {
        "n_feature_nodes": COUNT,
        "n_enhancement_nodes": COUNT,
        "enhancement_scale": POSITIVE,
        "n_neighbors": COUNT,
        "n_trees": COUNT,
        "max_unlabeled": integer(0),
        "scaling": one_of("auto", *SCALINGS),
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        n_feature_nodes: int = 128,
        n_enhancement_nodes: int = 2000,
        enhancement_scale: float = 1.3,
        n_neighbors: int = 10,
        n_trees: int = 100,
        max_unlabeled: int = 100_000,
        scaling: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_feature_nodes = n_feature_nodes
        self.n_enhancement_nodes = n_enhancement_nodes
        self.enhancement_scale = enhancement_scale
        self.n_neighbors = n_neighbors
        self.n_trees = n_trees
        self.max_unlabeled = max_unlabeled
        self.scaling = scaling
        self.random_state = random_state

    def _fit_nodes(self, X: np.ndarray) -> None:
        """Fix the scaling and the nodes, which need no labels."""
        n_mapped = min(self.n_feature_nodes, X.shape[1])
        n_nodes = n_mapped + self.n_enhancement_nodes
        require_memory(8 * n_nodes**2, f"{n_nodes:,} nodes", "Use fewer nodes.")
        self.seed_ = draw_seed(self.random_state)
        self.scaler_ = fit_robust_scaler(X, self.scaling)
        self.map_ = fit_broad_map(
            self._scale(X[:: -(-len(X) // _NODE_SAMPLE)]),
            n_mapped,
            _FEATURE_GROUPS,
            True,
            self.n_enhancement_nodes,
            "cos",
            self.enhancement_scale,
            self.seed_,
        )
        # Feature nodes have variance 1, and cosines ½.
        self.C_ = _LABEL_WEIGHT / (n_mapped + self.n_enhancement_nodes / 2)
        self.equations_, self.weights_ = NormalEquations(n_nodes), np.zeros((n_nodes, 0))
        self.ridge_, self.link_ = RIDGES[-1], np.ones(2)
        self.trust_: dict[str, float] = {}

    def _learn(self, X: np.ndarray, codes: np.ndarray, classes: np.ndarray) -> None:
        if not hasattr(self, "map_"):
            self._fit_nodes(X)
        known, before = self._among(self.classes_, classes), self._widened(self.class_mass_, classes)
        brought, n_unlabeled = count_labels(codes, len(classes))
        counts = before + brought
        rng = np.random.default_rng([self.seed_, self.class_count_.sum(), self.n_unlabeled_])
        unlabeled = rng.permutation(np.flatnonzero(codes == UNLABELED))
        # With fewer than two classes there is nothing to guess between.
        surplus = unlabeled[self.max_unlabeled if np.count_nonzero(counts) > 1 else 0 :]
        if len(surplus):
            X, codes = np.delete(X, surplus, axis=0), np.delete(codes, surplus)
        labeled = codes != UNLABELED
        targets = one_hot(codes, len(classes))
        scaled = self._scale(X) if len(X) else X
        if not labeled.all():
            graph = local_graph(scaled @ self.map_.encoder.astype(scaled.dtype), self.n_neighbors)
            # With neighbours close together in memory, products with the graph take half the time.
            order = reverse_cuthill_mckee(graph, symmetric_mode=True)
            scaled, codes, labeled = scaled[order], codes[order], labeled[order]
            guesses = self._guess(scaled, codes, Diffusion(graph[order][:, order]), known, before, rng)
            targets = np.where(labeled[:, None], targets[order], guesses)
        news = max(brought.sum() / (counts.sum() or 1), _LEAST_NEWS)  # the rest of a guess is an echo
        guess_weight = np.sqrt(news) * counts.sum() / (counts.sum() + _HALF_TRUST_LABELS)
        weights = self.C_ * np.where(
            labeled, 1, guess_weight * targets.max(axis=1, initial=0) ** _SURENESS_POWER
        )
        # The ridges to try follow the rows' weight, or a few labels could never bend the network.
        unit = float(weights.mean() / self.C_) if len(X) else 1.0

        # Nothing above touches the sums, so a batch that fails there leaves the model as it was.
        self._count(classes, brought, n_unlabeled)
        if len(X):
            accumulate(self.equations_, self.map_, scaled, targets, weights, min(unit, self.ridge_))
        # Once the model has had most of the labels, the guesses echo it, and only labels can judge it.
        afresh = brought.sum() > 2 * before.sum()
        probes = rng.permutation(len(X) if afresh else np.flatnonzero(labeled))[:_PROBES]
        if len(probes):
            probed = self.map_.transform(scaled[probes]), targets[probes], weights[probes]
            self._retune(*probed, unit if afresh else 1, 0 if afresh else before.sum())
        else:
            self.weights_ = self.equations_.solve(self.ridge_)

    def _retune(
        self, nodes: np.ndarray, targets: np.ndarray, weights: np.ndarray, unit: float, earlier_labels: float
    ) -> None:
        """Solve, and let these rows, each left out in turn, adjust the ridge and the calibration."""
        if earlier_labels and len(nodes) < np.clip(_RETUNE_SHARE * self.class_mass_.sum(), *_RETUNE_LABELS):
            fit = leave_one_out(self.equations_, self.ridge_, nodes, targets, weights)
        else:
            fit = choose_ridge(self.equations_, nodes, targets, weights, unit)
        self.ridge_, self.weights_ = fit.ridge, fit.weights
        self.link_ = fit_link(fit.held_out, targets, self.link_, earlier_labels)

    def _count(self, classes: np.ndarray, brought: np.ndarray, n_unlabeled: int) -> None:
        """A weak ridge that suited the first few labels would overfit later ones, so it fades with them."""
        before = self.class_mass_.sum()
        super()._count(classes, brought, n_unlabeled)
        if before and brought.any() and self.ridge_ < _USUAL_RIDGE:
            self.ridge_ = _USUAL_RIDGE * (self.ridge_ / _USUAL_RIDGE) ** (before / self.class_mass_.sum())

    def _guess(
        self,
        scaled: np.ndarray,
        codes: np.ndarray,
        graph: Diffusion,
        known: np.ndarray,
        before: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Class probabilities for a batch, from its labels and the `before` labels a class already learnt."""
        labels = one_hot(codes, len(known))
        brought = labels.sum(axis=0)
        fresh = np.ones((len(codes), 1))
        if np.count_nonzero(brought) > 1:
            renumbered = np.where(codes == UNLABELED, UNLABELED, np.cumsum(brought > 0)[codes] - 1)
            lesson = teach(scaled, renumbered, graph, self.map_, self.C_, self.n_trees, rng)
            fresh, self.trust_ = lesson.probabilities, lesson.trust
        scores, beliefs = np.zeros_like(labels), np.zeros_like(labels)
        if not before.any():
            beliefs[:, brought > 0] = fresh
            return beliefs

        scores[:, known] = network_scores(self.map_, self.weights_, scaled)
        beliefs[:, before > 0] = softmax(link_terms(scores[:, before > 0]) @ self.link_, axis=1)
        if len(codes) > self.n_neighbors**2:
            beliefs += self.trust_.get("clusters", 0) * (graph.walk @ beliefs - beliefs)
        if not brought.any():
            return beliefs
        young = brought > 2 * before
        if young.any():
            beliefs = make_room(beliefs, scores, labels, young, graph)
        return blend(beliefs, fresh, labels * ~young, brought, brought.sum() / (brought + before).sum())

    def _scale(self, X: np.ndarray) -> np.ndarray:
        return self.scaler_.transform(X, working_dtype(len(X)))

    def _scores(self, X: np.ndarray) -> np.ndarray:
        blocks = (self._scale(X[rows]) for rows in gen_batches(len(X), _SCALED_ROWS))
        return np.vstack(
            [link_terms(network_scores(self.map_, self.weights_, b)) @ self.link_ for b in blocks]
        )
