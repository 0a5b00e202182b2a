"""The rows that ISBL+ remembers: what arrives, what it replaces, and what must leave."""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from isbl_cli.learners.core.copies import mix, ranks_within
from isbl_cli.learners.core.labels import UNLABELED

FADED = 0.05  # evidence that forgetting has brought below this is dropped
_KEPT_A_CLASS = 5  # its newest labels, which neither fade away nor overflow
_UNLABELED_SHARE = 0.1  # of a full memory, at least


@dataclass(frozen=True)
class Memory:
    """An entry for each row. The rows themselves lie beside it, as numbers or as a table's cells."""

    ids: np.ndarray  # of the content, so that copies share one
    codes: np.ndarray  # the class's position, or UNLABELED
    weights: np.ndarray  # the user's
    picked: np.ndarray  # for being typical or doubtful, which makes it no fair sample
    arrivals: np.ndarray  # the number of its batch
    ages: np.ndarray  # what forgetting has left of it, from 1 down

    def __len__(self) -> int:
        return len(self.ids)

    @staticmethod
    def of(
        ids: np.ndarray, codes: np.ndarray, weights: np.ndarray | float = 1, picked: np.ndarray | bool = False
    ) -> "Memory":
        n, codes = len(ids), np.where(weights, codes, UNLABELED)  # a label that weighs nothing is none
        return Memory(
            ids, codes, np.full(n, weights, float), np.full(n, picked), np.zeros(n, int), np.ones(n)
        )

    @staticmethod
    def empty() -> "Memory":
        return Memory.of(np.empty(0, np.uint64), np.empty(0, int))

    def take(self, index: np.ndarray) -> "Memory":
        return Memory(*(getattr(self, field.name)[index] for field in fields(self)))

    @property
    def labeled(self) -> np.ndarray:
        return self.codes != UNLABELED


class Merger(NamedTuple):
    memory: Memory
    sources: np.ndarray  # of each entry, among the old rows followed by the new
    fresh: np.ndarray  # which entries came with the batch
    n_added: int  # labels for rows that had none
    n_changed: int  # labels that were replaced by another class

    def aged(self, factor: float) -> "Merger":
        """Weigh down what was there before, and drop what has faded."""
        memory = replace(self.memory, ages=np.where(self.fresh, 1, factor) * self.memory.ages)
        kept = np.flatnonzero((memory.ages >= FADED) | _newest_of_each_class(memory))
        memory = replace(memory, ages=memory.ages.clip(FADED)).take(kept)
        return self._replace(memory=memory, sources=self.sources[kept], fresh=self.fresh[kept])


def merge(old: Memory, new: Memory) -> Merger:
    """Add a batch. A row given again takes the place of its earlier self, and keeps its label if it has none.

    Where equal rows have different labels, content names no single row. Their labels are then replaced
    only by as many or more, as when a table is given again; fewer are added to them.
    """
    new = replace(new, arrivals=np.full(len(new), old.arrivals.max(initial=-1) + 1))
    both = Memory(*(np.concatenate([getattr(old, f.name), getattr(new, f.name)]) for f in fields(Memory)))
    fresh, labeled, codes = np.arange(len(both)) >= len(old), both.labeled, both.codes
    groups = np.unique(both.ids, return_inverse=True)[1]
    had, brought = labeled & ~fresh, labeled & fresh

    def count(rows: np.ndarray, by: np.ndarray = groups) -> np.ndarray:
        """For each entry, how many of `rows` are of its group."""
        return np.bincount(by[rows], minlength=len(both))[by]

    alike = np.unique(groups * (codes.max(initial=0) + 2) + codes, return_inverse=True)[1]
    n_had, n_brought = count(had), count(brought)
    mixed = count(had & (count(had, alike) < n_had) | brought & (count(brought, alike) < n_brought)) > 0
    replaced = (n_brought > 0) & (n_had > 0) & ~(mixed & (n_brought < n_had))
    rank = ranks_within(4 * groups + 2 * fresh + labeled)
    gone = had & replaced & (rank < n_brought)
    # Its other copies take the new label too.
    latest = np.zeros(len(both), int)
    latest[groups[brought]] = codes[brought]
    changed = had & replaced & (ranks_within(2 * alike + fresh) >= count(brought, alike))
    changed &= (n_brought >= n_had) | (codes != latest[groups])
    picked = np.where(replaced & brought, count(had & both.picked) > 0, both.picked)
    both = replace(both, codes=np.where(had & replaced, latest[groups], codes), picked=picked)

    stale = ~labeled & np.where(fresh, rank < count(had & ~gone), count(fresh) > 0)
    kept = np.flatnonzero(~gone & ~stale)
    kept = kept[np.lexsort((both.codes[kept], both.ids[kept]))]  # so that the order of a file changes nothing
    return Merger(both.take(kept), kept, fresh[kept], int(brought.sum() - gone.sum()), int(changed.sum()))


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
