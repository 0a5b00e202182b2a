"""Read a table's label column, however each label is spelt."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import MISSING, as_text, as_typed, known_key, name_key, word_key
from isbl_cli.tables.reading import Chunk, Table

MAX_CLASSES = 200


@dataclass(frozen=True)
class LabelRule:
    """Which column holds the labels, and which cells beside empty ones mean "no label"."""

    column: str
    unlabeled: list[str] | None = None  # None: the user has not said
    keep_case: bool = False
    known: tuple[str, ...] = ()  # the keys of a model's classes, which a later table may have respelt

    def key(self, text: str) -> str:
        """What all spellings of one class share; "" for no label."""
        key = word_key(text, self.keep_case)
        return "" if key.casefold() in map(word_key, self.unlabeled or ()) else known_key(key, self.known)


def label_column(table: Table, given: str, may_be_new: bool) -> str:
    """The table's name for the column. A near miss is an error: the real labels would become a feature."""
    try:
        return table.resolve(given)
    except UserError:
        if not may_be_new or get_close_matches(given, table.names, cutoff=0.8):
            raise
        return given


class LabelReader:
    """Gives each row's class key, and notes how the classes are spelt."""

    def __init__(
        self, table: Table, rule: LabelRule, filled: dict[int, str] | None = None, ignore_own: bool = False
    ) -> None:
        if name_key(rule.column) in table.twins:
            raise UserError(f"{table.name} has two label columns {rule.column!r}. Rename or drop one.")
        self.table, self.rule, self.filled, self._ignore_own = table, rule, filled or {}, ignore_own
        self._filled_rows = np.array(sorted(self.filled), int)
        self.spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def read(self, chunk: Chunk) -> np.ndarray:
        """A label that was filled in elsewhere takes the place of the table's own."""
        index, texts = self._own(chunk) if not self._ignore_own else (np.zeros(len(chunk), int), [""])
        replaced = np.flatnonzero(np.isin(chunk.rows, self._filled_rows))
        index[replaced] = len(texts) + np.arange(len(replaced))
        texts += [self.filled[row] for row in chunk.rows[replaced]]
        counts = np.bincount(index, minlength=len(texts))
        return np.array([self._note(t, n) if n else "" for t, n in zip(texts, counts, strict=True)], object)[
            index
        ]

    def read_own(self, chunk: Chunk) -> np.ndarray:
        """The table's own labels, whatever was filled in."""
        index, texts = self._own(chunk)
        return np.array([self.rule.key(text) for text in texts], object)[index]

    def _own(self, chunk: Chunk) -> tuple[np.ndarray, list[str]]:
        if self.table.find(self.rule.column) is None:
            return np.zeros(len(chunk), int), [""]
        encoded = as_text(self.table.column(chunk, self.rule.column)).dictionary_encode()
        return encoded.indices.to_numpy().astype(int), encoded.dictionary.to_pylist()

    def _note(self, text: str, count: int) -> str:
        if not (key := self.rule.key(text)):
            return key
        self.spellings[key][as_typed(text)] += count
        if self.rule.unlabeled is None and (doubtful := self._doubtful(key)):
            spelt = next(iter(self.spellings[doubtful]))
            raise UserError(
                f"{self.table.name}: the label {spelt!r} may be a class, or may mean no label. "
                f"Give --unlabeled={spelt!r} if it means no label, or --unlabeled='' if it is a class."
            )
        if len(self.spellings) > MAX_CLASSES:
            raise UserError(
                f"{self.table.name}: column {self.rule.column!r} has more than {MAX_CLASSES} different "
                "labels, which is the limit. Is it the right column? isbl predicts classes, not quantities."
            )
        return key

    def _doubtful(self, latest: str) -> str | None:
        if latest.casefold() in MISSING - {"-"}:
            return latest
        if "-1" not in self.spellings or "-1" in self.rule.known:
            return None
        # scikit-learn's users write -1 for no label. In NumPy's integers they have no other way.
        words = any(re.search(r"[^\d.,+-]", key) for key in (*self.spellings, *self.rule.known))
        return "-1" if words or self.table.name.lower().endswith(".npz") else None

    def classes(self) -> dict[str, str]:
        """By key, the commonest way in which the user wrote each class."""
        spelt = sorted(self.spellings.items())
        return {key: min(counts, key=lambda text: (-counts[text], text)) for key, counts in spelt}

    def merged(self) -> list[list[str]]:
        """The groups of spellings that were taken as one class."""
        return [sorted(spelt) for spelt in self.spellings.values() if len(spelt) > 1]


def class_numbers(keys: np.ndarray, classes: list[str]) -> np.ndarray:
    """Each key's position in `classes`; -1 for no label."""
    return pd.Index(classes, dtype=object).get_indexer(keys)
