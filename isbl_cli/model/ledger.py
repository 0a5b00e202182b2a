"""What a model knows of rows that it may no longer hold, by their digests."""

import zlib
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from isbl_cli.learners.core.copies import mix

_MOST_ENTRIES = 200_000
_SPARE_BITS = 8  # beyond those that number the entries: about one row in 300 matches by chance


def _none() -> np.ndarray:
    return np.empty(0, np.uint64)


def label_digests(hashes: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Of each row together with its class key."""
    index, classes = pd.factorize(keys)
    return mix(hashes ^ np.array([zlib.crc32(key.encode()) for key in classes], np.uint64)[index])


@dataclass(frozen=True)
class Sieve:
    """Tells which digests were probably added. It keeps too few bits of each to single a row out."""

    entries: np.ndarray = field(default_factory=_none)  # the low bits of each, under a 1 that marks their end

    def adding(self, digests: np.ndarray) -> "Sieve":
        digests = np.unique(digests[~self.holds(digests)])
        bits = (len(self.entries) + len(digests)).bit_length() + _SPARE_BITS
        return replace(self, entries=np.r_[self.entries, _shortened(digests, bits)][-_MOST_ENTRIES:])

    def holds(self, digests: np.ndarray) -> np.ndarray:
        found = np.zeros(len(digests), bool)
        for bits in np.unique(np.log2(self.entries).astype(int)).tolist():
            found |= np.isin(_shortened(digests, bits), self.entries)
        return found


def _shortened(digests: np.ndarray, bits: int) -> np.ndarray:
    return digests & np.uint64(2**bits - 1) | np.uint64(2**bits)
