"""Guess the class of every row in a batch, by pooling experts that the labelled rows judge.

An expert gives each row one score per class, roughly from 0 to 1. The score of a labelled row never
uses that row's own label, so the labelled rows show how far each expert can be trusted.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.utils import gen_batches

from isbl_cli.learners.core.calibration import fit_pool
from isbl_cli.learners.core.features import BroadMap
from isbl_cli.learners.core.labels import UNLABELED, one_hot
from isbl_cli.learners.core.normal_equations import NormalEquations
from isbl_cli.learners.core.ridge import accumulate, choose_ridge, kernel_scores, network_scores
from isbl_cli.learners.core.threads import threaded
from isbl_cli.learners.graph.propagation import Diffusion, cluster_shares, cut_ratio, local_shares

_JUDGES = 1500  # also the most rows in a kernel matrix
_FOLDS, _FOLDS_IF_LARGE, _LARGE_ROWS = 5, 3, 20_000
_TREE_ROWS, _TREE_GROUPS = 3000, 4
_SMOOTH_GAMMA, _SHARP_GAMMA = 0.1, 0.7
_PRIOR_WEIGHT = 6.0
_CLEAN_CUT, _CLEAN_SHARE = 0.02, 0.15  # of all edges, and of those that an arbitrary border cuts
_CLUSTER_BONUS = 8.0
_STIFFNESS, _TOTAL_STIFFNESS = 0.4, 0.04


@dataclass(frozen=True)
class Lesson:
    probabilities: np.ndarray
    trust: dict[str, float]  # each expert's share of the pool


def teach(
    X: np.ndarray,
    codes: np.ndarray,
    graph: Diffusion,
    nodes: BroadMap,
    label_weight: float,
    n_trees: int,
    rng: np.random.Generator,
) -> Lesson:
    """p = softmax(Σₑ wₑ scoresₑ), with the w ≥ 0 that best predicts held-out labels.

    `codes` holds every class from 0 up, and UNLABELED.
    """
    labels = one_hot(codes, codes.max() + 1)
    known = _interleave_classes(codes, rng)
    judges = known[:_JUDGES]
    experts = consult(X, labels, known, graph, nodes, label_weight, n_trees, rng)
    # Without its only label a class is unknown to every expert, which says nothing about them.
    judges = judges[np.bincount(codes[judges])[codes[judges]] > 1]
    scores = np.stack(list(experts.values()), axis=2, dtype=np.float32)
    weights = pool_weights(scores[judges], labels[judges], cleanness(X, graph, experts["clusters"]))
    shares = weights / (weights.sum() or 1)
    return Lesson(softmax(scores @ weights, axis=1), dict(zip(experts, shares.tolist(), strict=True)))


def consult(
    X: np.ndarray,
    labels: np.ndarray,
    known: np.ndarray,
    graph: Diffusion,
    nodes: BroadMap,
    label_weight: float,
    n_trees: int,
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """Every expert's scores, "clusters" first. They are held out at least for the first rows of `known`."""
    judges = known[:_JUDGES]
    votes, importance = forest_scores(X, known, labels[known], n_trees, rng)
    experts = {
        "clusters": cross_fitted(cluster_shares, graph, labels, judges),
        "neighbors": cross_fitted(local_shares, graph, labels, judges),
        "forest": votes,
        "smooth_kernel": kernel_scores(X, judges, labels[judges], _SMOOTH_GAMMA),
        "sharp_kernel": kernel_scores(stretch(X, importance), judges, labels[judges], _SHARP_GAMMA),
    }
    if len(known) > len(judges):
        experts["network"] = supervised_scores(X, known, labels[known], nodes, label_weight)
    return experts


def cleanness(X: np.ndarray, graph: Diffusion, shares: np.ndarray) -> float:
    """From 0 to 1: how surely the classes in `shares` are clusters with gaps between them.

    In few dimensions every border cuts few edges, so the cut must also beat arbitrary ones.
    """
    directions = np.random.default_rng(0).standard_normal((3, X.shape[1], shares.shape[1])).astype(X.dtype)
    arbitrary = np.mean([cut_ratio(graph, X @ each) for each in directions])
    return 1 / (1 + (cut_ratio(graph, shares) / min(_CLEAN_CUT, _CLEAN_SHARE * arbitrary + 1e-6)) ** 4)


def pool_weights(scores: np.ndarray, labels: np.ndarray, clean: float) -> np.ndarray:
    """Fit the pool, starting from equal trust plus a bonus for the first expert if its cut is clean.

    The start is all there is to go on with one label a class, and counts for little with many.
    """
    n_experts = scores.shape[2]
    prior = np.full(n_experts, _PRIOR_WEIGHT / n_experts)
    prior[0] += _CLUSTER_BONUS * clean
    # Moving trust between experts costs more than scaling it, which only sets the confidence.
    across = np.eye(n_experts) - np.outer(prior, prior) / (prior @ prior)
    return fit_pool(scores, labels, prior, _STIFFNESS * across + _TOTAL_STIFFNESS)


def _interleave_classes(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The labelled rows in random order, but with one row of each class first."""
    known = rng.permutation(np.flatnonzero(codes != UNLABELED))
    firsts = np.unique(codes[known], return_index=True)[1]
    return np.concatenate([known[firsts], np.delete(known, firsts)])


def cross_fitted(
    propagate: Callable[[Diffusion, np.ndarray], np.ndarray],
    graph: Diffusion,
    labels: np.ndarray,
    judges: np.ndarray,
) -> np.ndarray:
    """Propagate all labels; then score each stratified fold of the judges with its labels hidden."""
    codes = labels[judges].argmax(axis=1)
    by_class = np.argsort(codes, kind="stable")
    judges = judges[by_class][np.bincount(codes)[codes[by_class]] > 1]
    n_folds = _FOLDS_IF_LARGE if len(labels) > _LARGE_ROWS else _FOLDS
    folds = [judges[fold::n_folds] for fold in range(min(n_folds, len(judges)))]

    def without(hidden: np.ndarray) -> np.ndarray:
        rest = labels.copy()
        rest[hidden] = 0
        return propagate(graph, rest)[hidden if len(hidden) else slice(None)]

    scores, *held_out = threaded(without, [judges[:0], *folds])
    for hidden, found in zip(folds, held_out, strict=True):
        scores[hidden] = found
    return scores


def forest_scores(
    X: np.ndarray, known: np.ndarray, labels: np.ndarray, n_trees: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A random forest's votes, out of bag on the rows `known`, and its importance for each column."""
    X = X.astype(np.float32, copy=False)
    forest = RandomForestClassifier(
        n_trees, max_samples=min(len(known), _TREE_ROWS), random_state=rng.integers(2**31)
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # normal with scarce labels
        forest.fit(X[known], labels.argmax(axis=1))
    trees = list(zip(forest.estimators_, forest.estimators_samples_, strict=True))

    def poll(group: slice) -> np.ndarray:
        votes = np.zeros((len(X), labels.shape[1]))
        for tree, drawn in trees[group]:
            vote = tree.predict_proba(X, check_input=False)
            vote[known[drawn]] = 0
            votes += vote
        return votes

    # The first term is for a row that every tree drew.
    votes = 1e-6 * labels.mean(axis=0) + sum(
        threaded(poll, gen_batches(n_trees, -(-n_trees // _TREE_GROUPS)))
    )
    return votes / votes.sum(axis=1, keepdims=True), forest.feature_importances_


def stretch(X: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """Widen the columns that matter, keeping the total variance."""
    variance = X.var(axis=0, dtype=np.float64)
    if not (importance.any() and variance.any()):
        return X
    relevance = importance / np.sqrt(np.maximum(variance, 0.2 * variance.mean()))
    squares = relevance + 0.2 * relevance.mean()
    return X * np.sqrt(squares * variance.sum() / (squares @ variance)).astype(X.dtype)


def supervised_scores(
    X: np.ndarray, known: np.ndarray, labels: np.ndarray, nodes: BroadMap, label_weight: float
) -> np.ndarray:
    """A broad network on the labelled rows alone, for when they outnumber what a kernel can take."""
    equations = NormalEquations(nodes.n_nodes, labels.shape[1])
    weights = np.full(len(known), label_weight)
    accumulate(equations, nodes, X[known], labels, weights)
    fit = choose_ridge(equations, nodes.transform(X[known[:_JUDGES]]), labels[:_JUDGES], weights[:_JUDGES])
    scores = network_scores(nodes, fit.weights, X)
    scores[known[:_JUDGES]] = fit.held_out
    return scores
