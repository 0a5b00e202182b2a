"""The rows that ISBL+ remembers: what arrives, what it replaces, and what must leave."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from isbl_cli.learners.core.copies import mix, ranks_within
from isbl_cli.learners.core.labels import UNLABELED

ROWS_A_TABLE = 2**40
FADED = 0.05  # evidence that forgetting has brought below this is dropped
ADDED, CHANGED, REPEATED = 1, 2, 3
_KEPT_A_CLASS = 5  # its newest labels, which neither fade away nor overflow
_UNLABELED_SHARE = 0.1  # of a full memory, at least


@dataclass(frozen=True)
class Memory:
    """An entry for each row. The rows themselves lie beside it, as numbers or as a table's cells."""

    ids: np.ndarray  # of the content, so that copies share one
    origins: np.ndarray  # its table's number and its own, which name a row whose content does not
    codes: np.ndarray  # the class's position, or UNLABELED
    weights: np.ndarray  # the user's
    picked: np.ndarray  # for being typical or doubtful, which makes it no fair sample
    repeated: np.ndarray  # the sums may hold it already, so it cannot be held out
    arrivals: np.ndarray  # the number of its batch
    ages: np.ndarray  # what forgetting has left of it, from 1 down

    def __len__(self) -> int:
        return len(self.ids)

    @staticmethod
    def of(
        codes: np.ndarray, table: int = 0, rows: Any = None, weights: Any = 1, picked: Any = False
    ) -> "Memory":
        """New entries, for the `rows` of a numbered table. They get their ids when they are merged."""
        n, codes = len(codes), np.where(weights, codes, UNLABELED)  # a label that weighs nothing is none
        origins = (table * ROWS_A_TABLE + (np.arange(n) if rows is None else rows)).astype(np.uint64)
        flags = np.full(n, picked), np.zeros(n, bool)
        return Memory(
            origins, origins, codes, np.full(n, weights, float), *flags, np.zeros(n, int), np.ones(n)
        )

    @staticmethod
    def empty() -> "Memory":
        return Memory.of(np.empty(0, int))

    def take(self, index: np.ndarray) -> "Memory":
        return Memory(*(getattr(self, field.name)[index] for field in fields(self)))

    @property
    def labeled(self) -> np.ndarray:
        return self.codes != UNLABELED


class Merger(NamedTuple):
    memory: Memory
    sources: np.ndarray  # of each entry, among the old rows followed by the new
    fresh: np.ndarray  # which entries came with the batch
    outcomes: np.ndarray  # for each new row: ADDED, CHANGED, REPEATED, or 0 if it has no label
    overruled: np.ndarray  # the old rows whose labels were changed

    @property
    def n_new(self) -> int:
        return int(np.isin(self.outcomes, (ADDED, CHANGED)).sum())

    def aged(self, factor: float) -> "Merger":
        """Weigh down what was there before, and drop what has faded."""
        memory = replace(self.memory, ages=np.where(self.fresh, 1, factor) * self.memory.ages)
        kept = np.flatnonzero((memory.ages >= FADED) | _newest_of_each_class(memory))
        memory = replace(memory, ages=memory.ages.clip(FADED)).take(kept)
        return self._replace(memory=memory, sources=self.sources[kept], fresh=self.fresh[kept])


def merge(old: Memory, new: Memory, hashes: np.ndarray, nameless: np.ndarray) -> Merger:
    """Add a batch. A row given again takes the place of its earlier self, and keeps its label if it has none.

    `hashes` are of the old rows and then the new. A row is known by its own, unless it is `nameless`.
    """
    new = replace(new, arrivals=np.full(len(new), old.arrivals.max(initial=-1) + 1))
    both = Memory(*(np.concatenate([getattr(old, f.name), getattr(new, f.name)]) for f in fields(Memory)))
    ids, fresh = np.where(nameless, mix(hashes + both.origins), hashes), np.arange(len(both)) >= len(old)
    had, brought, labels = both.labeled & ~fresh, both.labeled & fresh, ids + both.codes.astype(np.uint64)
    again, replaced = brought & np.isin(ids, ids[had]), had & np.isin(ids, ids[brought])
    overruled = replaced & ~np.isin(labels, labels[brought])
    changed = again & (~np.isin(labels, labels[had]) | np.isin(ids, ids[overruled]))
    # A new label does not change how the row came to be learnt.
    picked, repeated = (
        np.where(again, np.isin(ids, ids[had & each]), each) for each in (both.picked, both.repeated)
    )
    both = replace(both, ids=ids, picked=picked, repeated=repeated)

    stale = ~both.labeled & np.where(fresh, np.isin(ids, ids[had & ~replaced]), np.isin(ids, ids[fresh]))
    kept = np.flatnonzero(~replaced & ~stale)
    kept = kept[np.lexsort((both.codes[kept], ids[kept]))]  # so that the order of a file changes nothing
    outcomes = np.select([changed, again, brought], [CHANGED, REPEATED, ADDED])[fresh]
    return Merger(both.take(kept), kept, fresh[kept], outcomes, np.flatnonzero(overruled))


def labels_that_stay(memory: Memory, capacity: int) -> np.ndarray:
    """A mask of the newest labelled rows, as many as there is room for, and a few of every class."""
    room = capacity - min(int((~memory.labeled).sum()), int(_UNLABELED_SHARE * capacity))
    order = np.lexsort((memory.ids, -memory.arrivals, ~_newest_of_each_class(memory), ~memory.labeled))
    return memory.labeled & np.isin(np.arange(len(memory)), order[:room])


def sample_unlabeled(memory: Memory, count: int) -> np.ndarray:
    """A mask of `count` unlabelled rows at most, which favours those that forgetting has spared.

    A row's lot follows from its content, so a stream ends with the sample that one batch would give.
    """
    lots = mix(memory.ids + ranks_within(memory.ids).astype(np.uint64)) / memory.ages
    order = np.lexsort((lots, memory.labeled))
    return ~memory.labeled & np.isin(np.arange(len(memory)), order[: max(count, 0)])


def _newest_of_each_class(memory: Memory) -> np.ndarray:
    order, newest = np.lexsort((memory.ids, -memory.arrivals)), np.empty(len(memory), bool)
    newest[order] = ranks_within(memory.codes[order]) < _KEPT_A_CLASS
    return newest & memory.labeled
