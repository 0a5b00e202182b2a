"""ISBL+: a broad network taught by label propagation and supervised experts."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import gen_batches

from isbl_cli.learners.core.checks import Checks
from isbl_cli.learners.core.copies import group_copies, pool_labels
from isbl_cli.learners.core.labels import class_weights, moved
from isbl_cli.learners.core.parameters import COUNT, DICT, NONE, POSITIVE, SEED, integer, one_of
from isbl_cli.learners.core.record import Record
from isbl_cli.learners.core.ridge import network_scores
from isbl_cli.learners.core.scaling import SCALINGS
from isbl_cli.learners.plus.memory import Memory, labels_that_stay, sample_unlabeled
from isbl_cli.learners.plus.pool import Guesses, guess
from isbl_cli.learners.plus.remembering import RememberingClassifier
from isbl_cli.learners.plus.student import fit_student

MEMORY_ROWS = 20_000

_HALF_TRUST_LABELS = 1500  # with this many labels, a guess weighs half a labelled row
_SCALED_ROWS = 16_384  # at a time, in a query


class ISBLPlusClassifier(RememberingClassifier):
    """A broad network that learns from a handful of labels and many unlabelled rows.

    Experts guess the class of each unlabelled row: two follow the neighbour graph (Poisson learning
    and label spreading), and the rest use the labelled rows alone (a forest and kernel regressions).
    Held-out labels decide how far each is trusted. A broad network is then fitted to the labels and
    the pooled guesses, and only it predicts.

    The model remembers its labelled rows and a sample of the others, and `partial_fit` teaches them afresh.
    So a stream ends where one `fit` would, and a label given again for a row replaces the old one.

    For n rows and m nodes a fit takes O(nm² + m³) time plus a neighbour search, and so does an update, with
    n at most the memory and the batch. Drawbacks: with one label a class nothing can be held out, so
    confidence is low even where the model is right. Labels that overflow the memory are settled into sums:
    they can no longer be corrected, and they fix the nodes.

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
        With more unlabelled rows, a random sample of them is taught, which bounds the cost.
    memory_rows : int
        The most rows that the model holds. With 0 it holds none, and settles each batch for good.
    class_weight : dict, "balanced" or None
        Weighs labels and guesses by class, so that a rare one is predicted more readily.
    scaling : {"auto", "columns", "rows", "global"}
        As in `BLSClassifier`, but "columns" also tames heavy tails. "auto" is "columns",
        or "global" for rows of length 1, such as those of `PatchEncoder`.
    unlabeled : number, str or None
        As in `BLSClassifier`.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_, class_count_ : the classes, and the labelled rows of each
    n_unlabeled_ : the unlabelled rows seen
    trust_ : each expert's share of the pool, if there were rows to guess
    weights_, ridge_ : W, of shape (nodes, classes), and its ridge
    checks_ : the held-out record, and the calibration and novelty that set the confidence
    rows_, memory_ : the rows held, and their labels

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
        "memory_rows": integer(0),
        "class_weight": DICT | one_of("balanced") | NONE,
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
        memory_rows: int = MEMORY_ROWS,
        class_weight: dict[Any, float] | str | None = None,
        scaling: str = "auto",
        unlabeled: Any = -1,
        random_state: Any = None,
    ) -> None:
        self.n_feature_nodes = n_feature_nodes
        self.n_enhancement_nodes = n_enhancement_nodes
        self.enhancement_scale = enhancement_scale
        self.n_neighbors = n_neighbors
        self.n_trees = n_trees
        self.max_unlabeled = max_unlabeled
        self.memory_rows = memory_rows
        self.class_weight = class_weight
        self.scaling = scaling
        self.unlabeled = unlabeled
        self.random_state = random_state

    def teach(self, X: np.ndarray, memory: Memory, most_rows: float = np.inf) -> np.ndarray:
        rng = np.random.default_rng(self.seed_)
        capacity = int(min(self.memory_rows or MEMORY_ROWS, most_rows))

        # 1. Labels that the memory has no room for are settled into the sums.
        staying = labels_that_stay(memory, capacity)
        if (leaving := memory.labeled & ~staying).any():
            self.settled_ = self.sums_of(X[leaving], memory.take(leaving), self.classes_).plus(self.settled_)
        taught = np.flatnonzero(staying | sample_unlabeled(memory, self.max_unlabeled))
        lesson = memory.take(taught)
        self._count(lesson)
        if self.class_count_.any() and len(lesson):
            # 2. Copies of a row become one, so that none vouches for another.
            scaled, labels, weights, groups = self._distinct(
                X if len(taught) == len(X) else X[taught], lesson
            )
            labeled = labels.sum(axis=1) > 0

            # 3. The experts guess the classes of the other rows, and are pooled.
            pooled = Guesses.none(labels) if labeled.all() else self._guess(scaled, labels, weights, rng)
            guesses, hidden_in, self.trust_ = pooled

            # 4. The student learns the labels and the guesses.
            targets, weights = self._weigh(np.where(labeled[:, None], labels, guesses), weights, labeled)
            probes = rng.permutation(np.setdiff1d(groups, groups[lesson.repeated]))
            self.equations_, self.ridge_, self.weights_, held_out = fit_student(
                self.map_,
                scaled,
                targets,
                weights,
                self.C_,
                hidden_in,
                labeled,
                self.settled_,
                self.ridge_,
                probes,
            )

            # 5. Its held-out scores on the real labels set the confidence.
            known, groups = lesson.take(lesson.labeled), groups[lesson.labeled]
            record = Record.of(
                held_out[groups], known.codes, groups, known.ages, ~known.picked, known.repeated
            )
            score = partial(network_scores, self.map_, self.weights_)
            earlier = self.settled_.checks if self.settled_ else None
            self.checks_ = Checks.fit(record, score, scaled, labels, earlier, self.class_count_.sum(), rng)
        if not self.memory_rows:
            self.settle_all()
            return np.empty(0, int)
        return np.flatnonzero(staying | sample_unlabeled(memory, capacity - int(staying.sum())))

    def second_opinion(self, X: np.ndarray, memory: Memory) -> np.ndarray:
        """The pool's probabilities for each labelled row, from the view that hides its label."""
        scaled, labels, weights, groups = self._distinct(X, memory)
        guesses, hidden_in, _ = self._guess(scaled, labels, weights, np.random.default_rng(self.seed_))
        return guesses[hidden_in[groups[memory.labeled]], groups[memory.labeled]]

    def _distinct(self, X: np.ndarray, memory: Memory) -> tuple[np.ndarray, ...]:
        """Each group of copies as a scaled row, its class shares and its weight; and each row's group."""
        firsts, groups = group_copies(X, memory.codes)
        pooled = pool_labels(groups, memory.codes, memory.weights * memory.ages, len(self.classes_))
        return self.scale(X[firsts]), *pooled, groups

    def _guess(
        self, scaled: np.ndarray, labels: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> Guesses:
        """The pool's guesses, mixed with those of the settled sums by their share of the labels."""
        if (present := labels.any(axis=0)).sum() < 2:
            return Guesses.none(labels)
        mapped = scaled @ self.map_.encoder.astype(scaled.dtype)
        pooled = guess(
            scaled, mapped, labels[:, present] * weights[:, None], self.n_neighbors, self.n_trees, rng
        )
        probabilities = moved(pooled.probabilities, self.classes_[present], self.classes_)
        if self.settled_:
            past = network_scores(self.map_, self.settled_.equations.solve(self.ridge_), scaled)
            past = past.clip(1e-6) / past.clip(1e-6).sum(axis=1, keepdims=True)
            probabilities += self.settled_.class_mass.sum() / self.class_mass_.sum() * (past - probabilities)
        return pooled._replace(probabilities=probabilities)

    def _weigh(self, targets: np.ndarray, weights: np.ndarray, labeled: np.ndarray) -> tuple[np.ndarray, ...]:
        """The student's targets and row weights. Guesses count for more as labels grow."""
        mass = self.class_mass_.sum()
        weights = weights * np.where(labeled, 1, mass / (mass + _HALF_TRUST_LABELS))
        by_class = class_weights(self.class_weight, self.classes_, self.class_mass_)
        tilted = targets * by_class.astype(targets.dtype)
        totals = tilted.sum(axis=2, keepdims=True)
        return tilted / np.where(totals > 0, totals, 1), weights * totals[0, :, 0]

    def _scores(self, X: np.ndarray) -> np.ndarray:
        blocks = (self.scale(X[rows]) for rows in gen_batches(len(X), _SCALED_ROWS))
        return np.vstack(
            [self.checks_.judge(network_scores(self.map_, self.weights_, b), b)[0] for b in blocks]
        )
