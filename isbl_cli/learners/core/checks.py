"""What turns a network's scores into confidence that can be acted on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.utils import gen_batches

from isbl_cli.learners.core.calibration import Link, fit_link
from isbl_cli.learners.core.novelty import Novelty, fit_novelty
from isbl_cli.learners.core.record import Record
from isbl_cli.learners.core.threads import threaded

_TYPICAL_ROWS = 500
_QUERY_ROWS = 1024


@dataclass(frozen=True)
class Checks:
    """Everything here follows from real labels and from where the rows lie, never from guesses."""

    record: Record
    link: Link
    novelty: Novelty | None  # None in a model of format version 1, until it is updated

    @staticmethod
    def fit(
        record: Record,
        score: Callable[[np.ndarray], np.ndarray],
        X: np.ndarray,
        labels: np.ndarray,
        earlier: "Checks | None",
        rng: np.random.Generator,
    ) -> "Checks":
        """`score` is the network, and X are scaled rows without copies. `earlier` is of rows now gone."""
        link = earlier.link if earlier and not len(record) else fit_link(record, score(X[:_TYPICAL_ROWS]))
        return Checks(record, link, fit_novelty(X, labels, rng, earlier.novelty if earlier else None))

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
