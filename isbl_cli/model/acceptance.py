"""Choose the confidence above which predictions can be accepted at a promised precision."""

from dataclasses import dataclass
from math import ceil, log
from typing import Any

import numpy as np
from scipy.special import bdtr, softmax

from isbl_cli.errors import UserError
from isbl_cli.learners.core.checks import Checks
from isbl_cli.learners.core.novelty import NOVEL
from isbl_cli.model.network import Judgement

RISK = 0.05  # the chance, over the draw of labels, that the promise fails
_LEVELS = (1.0, 0.9, 0.75, 0.5, 0.25, 0.1)  # shares of the labels, the most confident first


@dataclass(frozen=True)
class Acceptance:
    precision: float
    threshold: float  # infinite if nothing can be backed
    n_fair: int  # the labels that could be used
    n_needed: int | None  # about how many random labels would back something; None if more would not help

    def accepts(self, judged: Judgement) -> np.ndarray:
        return (judged.confidence >= self.threshold) & (judged.novelty <= NOVEL)


def plan_acceptance(checks: Checks, precision: float) -> Acceptance:
    """Learn then test (Angelopoulos and others, 2021), with exact binomial tests and Bonferroni's bound.

    At each of a few fixed shares, the errors among the most confident held-out labels test "precision is
    too low here". The largest share that passes is taken. Copies of a row are one trial.
    """
    if not 0 < precision < 1:
        raise UserError(f"The precision must lie between 0 and 1, as 0.95 does, and not be {precision}.")
    record = checks.record
    # Forgetting says that old labels no longer stand for new rows.
    usable = record.fair & (record.votes > 0) & (record.ages >= record.ages.max(initial=0) / 2)
    if not usable.any():
        return Acceptance(precision, np.inf, 0, _labels_needed(0, precision, 1))
    confidence = softmax(checks.link.logits(record.scores[usable].astype(np.float64)), axis=1).max(axis=1)
    order = np.argsort(-confidence, kind="stable")
    confidence, votes = confidence[order], record.votes[usable][order]
    trials = np.cumsum(votes)
    errors = np.cumsum(votes * (record.predicted != record.codes)[usable][order])
    needed = []
    for share in _LEVELS:
        threshold = confidence[np.searchsorted(trials, share * trials[-1] - 1e-6)]
        last = np.count_nonzero(confidence >= threshold) - 1
        if _passes(ceil(errors[last] - 1e-6), round(trials[last]), precision):
            return Acceptance(precision, float(threshold), round(trials[-1]), None)
        needed.append(_labels_needed(errors[last] / trials[last], precision, share))
    return Acceptance(precision, np.inf, round(trials[-1]), min(filter(None, needed), default=None))


def _passes(errors: Any, trials: Any, precision: float) -> Any:
    return bdtr(np.minimum(errors, trials), trials, 1 - precision) <= RISK / len(_LEVELS)


def _labels_needed(error_rate: float, precision: float, share: float) -> int | None:
    """How many labels would pass at this share, if errors went on at this rate."""
    least = ceil(log(RISK / len(_LEVELS)) / log(precision))
    counts = np.ceil(least * np.geomspace(1, 300, 60)).clip(0, 1e9).astype(int)
    enough = counts[_passes(np.ceil(error_rate * counts).astype(int), counts, precision)]
    return ceil(enough[0] / share) if len(enough) else None
