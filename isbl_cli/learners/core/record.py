"""The held-out record: how the model scores each labelled row without that row's label."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from isbl_cli.learners.core.labels import moved, recoded

MOST_ENTRIES = 20_000


@dataclass(frozen=True)
class Record:
    """One entry for each real label, and no rows. The estimate, calibration, thresholds and audit read it."""

    scores: np.ndarray  # the network's, had neither this label nor a copy of its row been seen
    codes: np.ndarray  # the labels
    votes: np.ndarray  # copies of a row share one
    ages: np.ndarray  # what forgetting has left of each, from 1 down
    fair: np.ndarray  # False if the row was picked for being typical or doubtful

    def __len__(self) -> int:
        return len(self.codes)

    @staticmethod
    def empty() -> "Record":
        return Record(
            np.empty((0, 0), np.float32), np.empty(0, int), np.empty(0), np.empty(0), np.empty(0, bool)
        )

    @staticmethod
    def of(
        scores: np.ndarray,
        codes: np.ndarray,
        groups: np.ndarray,
        ages: np.ndarray,
        fair: np.ndarray,
        void: Any = False,
    ) -> "Record":
        """Entries that are `void` keep their places, and have no vote."""
        votes = np.where(void, 0, 1 / np.bincount(groups)[groups])
        return Record(scores.astype(np.float32), codes, votes, ages, fair)

    def take(self, index: np.ndarray | slice) -> "Record":
        return Record(*(getattr(self, field.name)[index] for field in fields(self)))

    def then(self, later: "Record") -> "Record":
        """Both records, up to a bound that the oldest entries yield to.

        These entries judged a model with fewer labels, so they count for less the more have come since.
        """
        if not len(self) or not len(later):
            return later if len(later) else self
        stale = replace(self, ages=self.ages * (1 - later.votes.sum() / (len(self) + len(later))) ** 2)
        both = (np.concatenate([getattr(stale, f.name), getattr(later, f.name)]) for f in fields(self))
        return Record(*both).take(slice(-max(MOST_ENTRIES, len(later)), None))

    def carried(self, old: np.ndarray, new: np.ndarray, ageing: float) -> "Record":
        """The record after the classes went from `old` to `new`, and the past was weighed down."""
        if not len(self):
            return self
        scores, codes = moved(self.scores, old, new), recoded(self.codes, old, new)
        return replace(self, scores=scores, codes=codes, ages=ageing * self.ages)

    @property
    def weights(self) -> np.ndarray:
        return self.votes * self.ages

    @property
    def alone(self) -> np.ndarray:
        """The entries that are their class's only label, without which it is unknown."""
        return np.bincount(self.codes, self.votes)[self.codes] < 1.001

    @property
    def predicted(self) -> np.ndarray:
        scores = self.scores.copy()
        scores[self.alone, self.codes[self.alone]] = -np.inf
        return scores.argmax(axis=1)
