"""What a model remembers of each table that it has learnt: counts, a score and a fingerprint."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isbl_cli.learners.core.copies import mix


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


def filled_labels(batches: list[Batch]) -> dict[int, str]:
    """The latest label that was joined to each row of one table."""
    return {int(row): label for batch in batches for row, label in batch.filled.items()}


class Fingerprint:
    """Of a table's values, so that neither its name, its format nor its order of rows counts."""

    def __init__(self) -> None:
        self._rows = self._labels = 0

    def add(self, hashes: np.ndarray, keys: np.ndarray) -> None:
        labeled = keys != ""
        index, classes = pd.factorize(keys[labeled])
        salts = np.array([zlib.crc32(key.encode()) for key in classes], np.uint64)[index]
        self._rows += int(hashes.sum())
        self._labels += int(mix(hashes[labeled] ^ salts).sum())

    @property
    def rows(self) -> str:
        return f"{self._rows % 2**64:016x}"

    @property
    def labels(self) -> str:
        return f"{self._labels % 2**64:016x}" if self._labels else ""
