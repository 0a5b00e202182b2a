"""Pool the experts' scores into guesses, trusting each as far as held-out labels allow."""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.special import softmax

from isbl_cli.learners.core.calibration import fit_pool
from isbl_cli.learners.graph.propagation import Diffusion, cut_ratio
from isbl_cli.learners.graph.weights import local_graph
from isbl_cli.learners.plus.experts import EXPERTS, Lesson

_JUDGES = 1500  # more would not change the weights
_FOLDS, _FOLDS_IF_LARGE, _LARGE_ROWS = 5, 3, 20_000
_PRIOR_WEIGHT, _CLUSTER_BONUS = 6.0, 8.0  # shared by all experts; and for "clusters" if its cut is clean
_CLEAN_CUT, _CLEAN_SHARE = 0.02, 0.15  # of all edges, and of those that an arbitrary border cuts
_STIFFNESS, _TOTAL_STIFFNESS = 0.4, 0.04  # of moving trust between experts, and of scaling it


class Guesses(NamedTuple):
    probabilities: np.ndarray  # (views, rows, classes)
    hidden_in: np.ndarray  # for each row, the view that never saw its label
    trust: dict[str, float]  # each expert's share of the pool

    @staticmethod
    def none(labels: np.ndarray) -> "Guesses":
        return Guesses(np.zeros((1, *labels.shape)), np.zeros(len(labels), int), {})


def guess(
    X: np.ndarray,
    mapped: np.ndarray,
    labels: np.ndarray,
    n_neighbors: int,
    n_trees: int,
    rng: np.random.Generator,
) -> Guesses:
    """p = softmax(Σₑ wₑ scoresₑ), with the w ≥ 0 that best predicts held-out labels.

    The graph joins the `mapped` rows. Every column of `labels` has some. A view's fold has no say in its w.
    """
    graph = local_graph(mapped, n_neighbors)
    # With neighbours close together in memory, products with the graph take half the time.
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    labels = labels[order] / labels.sum() * np.count_nonzero(labels.any(axis=1))
    known, hidden_in = deal_folds(labels, rng)
    diffusion = Diffusion(graph[order][:, order])
    lesson = Lesson(X[order], labels, known, hidden_in, diffusion, n_trees, int(rng.integers(2**30)))
    scores = {name: expert(lesson) for name, expert in EXPERTS.items()}

    judges = known[hidden_in[known] > 0][:_JUDGES]
    held_out = np.stack([each[hidden_in[judges], judges] for each in scores.values()], axis=2)
    chance = arbitrary_cut(lesson)
    probabilities, pools = np.empty(scores["clusters"].shape, np.float32), []
    for view, clusters in enumerate(scores["clusters"]):
        clean = 1 / (1 + (cut_ratio(diffusion, clusters) / min(_CLEAN_CUT, _CLEAN_SHARE * chance)) ** 4)
        others = hidden_in[judges] != view
        pools.append(pool_weights(held_out[others], labels[judges[others]], clean))
        logits = sum(w * each[view] for w, each in zip(pools[-1].tolist(), scores.values(), strict=True))
        probabilities[view, order] = softmax(logits, axis=1)
    trust = dict(zip(scores, (pools[0] / (pools[0].sum() or 1)).tolist(), strict=True))
    return Guesses(probabilities, hidden_in[np.argsort(order)], trust)


def deal_folds(labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The labelled rows, shuffled with one of each class first; and for each row the view that hides it.

    A class's only label is never hidden: that would make the class unknown, and say nothing of the experts.
    """
    known = rng.permutation(np.flatnonzero(labels.any(axis=1)))
    codes = labels[known].argmax(axis=1)
    by_class = np.argsort(codes, kind="stable")
    dealt = known[by_class][np.bincount(codes)[codes[by_class]] > 1]
    hidden_in = np.zeros(len(labels), int)
    hidden_in[dealt] = 1 + np.arange(len(dealt)) % (_FOLDS_IF_LARGE if len(labels) > _LARGE_ROWS else _FOLDS)
    firsts = np.unique(codes, return_index=True)[1]
    return np.concatenate([known[firsts], np.delete(known, firsts)]), hidden_in


def arbitrary_cut(lesson: Lesson) -> float:
    """The share of edges that random borders cut. It is small in few dimensions; a clean cut beats it."""
    shape = (3, lesson.X.shape[1], lesson.labels.shape[1])
    directions = np.random.default_rng(0).standard_normal(shape).astype(lesson.X.dtype)
    return float(np.mean([cut_ratio(lesson.graph, lesson.X @ each) for each in directions])) + 1e-5


def pool_weights(scores: np.ndarray, labels: np.ndarray, clean: float) -> np.ndarray:
    """Fit the pool, starting from equal trust plus a bonus for "clusters" if its cut is `clean`.

    The start is all there is to go on with one label a class, and counts for little with many.
    """
    prior = np.array(
        [_PRIOR_WEIGHT / len(EXPERTS) + _CLUSTER_BONUS * clean * (n == "clusters") for n in EXPERTS]
    )
    across = np.eye(len(prior)) - np.outer(prior, prior) / (prior @ prior)
    return fit_pool(scores, labels, prior, _STIFFNESS * across + _TOTAL_STIFFNESS)
