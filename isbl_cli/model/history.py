"""What a model remembers of each table that it has learnt: counts, a score and a fingerprint."""

from dataclasses import dataclass

import numpy as np

from isbl_cli.learners.core.copies import mix
from isbl_cli.model.ledger import label_digests


@dataclass(frozen=True)
class Batch:
    source: str  # the file's name, without its folder
    date: str
    n_rows: int
    n_labeled: int
    rows_digest: str
    labels_digest: str  # of the table's own labels; "" if it had none
    filled: dict[str, str]  # labels joined to the table, by row number
    accuracy: float | None = None  # on `n_scored` new labels that were a fair sample, before learning them
    macro_f1: float | None = None
    forgetting: float = 1.0  # as applied
    n_scored: int = 0
    n_changed: int = 0  # labels that replaced another class
    by_update: bool = False
    order_digest: str = ""  # "" in format version 1


class Fingerprint:
    """Of a table's values, so that neither its name, its format nor its order of rows counts."""

    def __init__(self) -> None:
        self._rows = self._labels = self._order = 0

    def add(self, hashes: np.ndarray, rows: np.ndarray, keys: np.ndarray) -> None:
        self._rows += int(hashes.sum())
        self._order += int(mix(hashes + rows.astype(np.uint64)).sum())
        self._labels += int(label_digests(hashes[keys != ""], keys[keys != ""]).sum())

    @property
    def rows(self) -> str:
        return f"{self._rows % 2**64:016x}"

    @property
    def labels(self) -> str:
        return f"{self._labels % 2**64:016x}" if self._labels else ""

    @property
    def order(self) -> str:
        """The one digest that sorting changes."""
        return f"{self._order % 2**64:016x}"
