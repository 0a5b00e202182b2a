"""What turns a network's scores into confidence that can be acted on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils import gen_batches

from isbl_cli.learners.core.calibration import Link, fit_link
from isbl_cli.learners.core.novelty import Novelty, extend_novelty, fit_novelty
from isbl_cli.learners.core.record import Record
from isbl_cli.learners.core.threads import threaded

_TYPICAL_ROWS = 500
_ENOUGH_LABELS, _ENOUGH_ROWS = 50, 200
_OUTNUMBERED = 4  # with so many new rows to each old one, novelty starts afresh
_QUERY_ROWS = 1024


@dataclass(frozen=True)
class Checks:
    """Everything here follows from real labels and from where the rows lie, never from guesses."""

    record: Record
    link: Link
    novelty: Novelty | None  # None in a model of format version 1, until it has learnt enough new rows

    @staticmethod
    def fit(
        record: Record,
        score: Callable[[np.ndarray], np.ndarray],
        X: np.ndarray,
        labels: np.ndarray,
        earlier: "Checks | None",
        n_labels: int,
        rng: np.random.Generator,
    ) -> "Checks":
        """`score` is the network, and X are scaled rows without copies. `earlier` is of rows now gone."""
        if earlier is None:
            return Checks(record, fit_link(record, score(X[:_TYPICAL_ROWS])), fit_novelty(X, labels, rng))
        record, link, novelty = earlier.record.then(record), earlier.link, earlier.novelty
        # A few new labels or rows cannot speak for all that a model of format version 1 has learnt.
        if record.votes.sum() >= min(_ENOUGH_LABELS, n_labels / 2):
            link = fit_link(record, score(X[:_TYPICAL_ROWS]))
        if len(X) >= (_OUTNUMBERED * novelty.sizes.sum() if novelty else _ENOUGH_ROWS):
            novelty = fit_novelty(X, labels, rng)
        elif novelty:
            novelty = extend_novelty(novelty, X, rng)
        return Checks(record, link, novelty)

    def carried(self, old: np.ndarray, new: np.ndarray, ageing: float) -> "Checks":
        """After the classes went from `old` to `new`, and the past was weighed down."""
        novelty = self.novelty and replace(self.novelty, sizes=ageing * self.novelty.sizes)
        return Checks(self.record.carried(old, new, ageing), self.link, novelty)

    def judge(self, scores: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The logits and the novelty of scaled rows. Logits shrink to 0 as a row gets unlike any seen."""
        logits, novelty = self.link.logits(scores), self.novelty
        if novelty is None:
            return logits, np.full(len(X), np.nan)
        blocks = threaded(lambda rows: novelty.unusualness(X[rows]), gen_batches(len(X), _QUERY_ROWS))
        unusualness = np.concatenate(blocks)
        # The least factor keeps the order of the classes through a softmax.
        factor = novelty.familiarity(unusualness).clip(1e-6)
        return logits * factor[:, None], novelty.share_below(unusualness)
