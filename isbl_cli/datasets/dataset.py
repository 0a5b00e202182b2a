"""What every data set is, once read."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Rows(NamedTuple):
    X: np.ndarray  # float32, a row per example
    y: np.ndarray  # positions in the data set's `class_names`; -1 where a user's table has no label

    def take(self, index: np.ndarray) -> "Rows":
        return Rows(self.X[index], self.y[index])


@dataclass(frozen=True)
class Dataset:
    name: str
    train: Rows
    tests: dict[str, Rows]
    class_names: list[str]
    image_shape: tuple[int, ...] | None = None  # images are in [0, 1]
    hashes: dict[str, str] = field(default_factory=dict)
    encoded: bool = False  # by the column encoders, which scale it. Other tables are scaled by each split


def hold_out(rows: Rows, count: int) -> tuple[Rows, Rows]:
    """Split off `count` random rows: the same ones every time, so that no seed trains or tunes on them."""
    order = np.random.default_rng(0).permutation(len(rows.y))
    order = order[np.argsort(rows.y[order] < 0, kind="stable")]  # only labelled rows can be scored
    return rows.take(order[count:]), rows.take(order[:count])
