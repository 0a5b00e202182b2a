"""Reconcile what a model already believes about a batch with the labels that the batch brings."""

import numpy as np

from isbl_cli.learners.graph.propagation import Diffusion, settle

_BELIEF_STRENGTH = 0.3
_FAMILIARITY_POWER = 4
_LEAK = 0.01
_PRIOR_LABELS = 10  # how many labels the starting guess of the mixing share is worth


def make_room(
    beliefs: np.ndarray, scores: np.ndarray, labels: np.ndarray, young: np.ndarray, graph: Diffusion
) -> np.ndarray:
    """Hand the `young` classes, which the model hardly knows, the regions around their labels.

    Labels spread along the graph against the model's own predictions. These act as faint labels on
    every row, and fainter where its raw `scores` are low, as they are on unfamiliar rows.
    """
    familiarity = scores.max(axis=1, keepdims=True).clip(0, 1) ** _FAMILIARITY_POWER
    faint = _BELIEF_STRENGTH * labels.sum() / len(labels) * familiarity * beliefs
    won = settle(graph, graph.solve(labels + faint, _LEAK)) * young
    return won + (1 - won.sum(axis=1, keepdims=True)).clip(0) * beliefs


def blend(
    beliefs: np.ndarray, fresh: np.ndarray, labels: np.ndarray, counts: np.ndarray, prior_share: float
) -> np.ndarray:
    """(1 − α) beliefs + α fresh, for the α most probable given the labels and a Beta prior.

    `fresh` has columns only for the classes with `counts` of labels in this batch, so it may only
    redistribute the belief in those.
    """
    proposal = beliefs.copy()
    proposal[:, counts > 0] = fresh * beliefs[:, counts > 0].sum(axis=1, keepdims=True)
    truth = (labels > 0) & (counts > 1)
    old, new = beliefs[truth] + 1e-6, proposal[truth] + 1e-6
    share = prior_share
    for _ in range(50):  # expectation-maximisation
        credit = share * new / (share * new + (1 - share) * old)
        share = (credit.sum() + _PRIOR_LABELS * prior_share) / (len(credit) + _PRIOR_LABELS)
    return (1 - share) * beliefs + share * proposal
