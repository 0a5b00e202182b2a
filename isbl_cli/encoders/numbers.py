"""Encoders of numbers and dates. Each takes one column of floats, with NaN where a value is missing."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from isbl_cli.encoders.block import Block
from isbl_cli.learners.core.tails import bulk_of

_FARTHEST = 10.0  # in spreads from the centre
_PERIODS = (1.0, 7.0, 365.2425)  # in days
_NOTABLY_MISSING = 0.01


@dataclass(frozen=True)
class Quantity(Block):
    """arsinh((x − centre) / tail) / spread, which is linear near the centre and squeezes a heavy tail."""

    centre: float
    tail: float  # 0 squeezes nothing
    spread: float
    least: float  # of the feature
    most: float

    @staticmethod
    def fit(column: str, known: np.ndarray, centre: float, extrapolate: bool) -> "Quantity":
        # Over the values that differ from the centre, so that a mostly constant column is not blown up.
        deviations = known[known != centre] - centre
        squeezed = np.arcsinh(deviations / (tail := bulk_of(deviations)))
        spread = float(np.sqrt(np.mean(squeezed**2)))
        reach = [-np.inf, np.inf] if extrapolate else [min(squeezed.min(), 0), max(squeezed.max(), 0)]
        return Quantity(
            [column], centre, tail, spread, *(np.array(reach) / spread).clip(-_FARTHEST, _FARTHEST)
        )

    def transform(self, values: pa.RecordBatch) -> np.ndarray:
        deviations = self.floats(values) - self.centre
        squeezed = np.arcsinh(deviations / self.tail) if self.tail else deviations
        return np.nan_to_num((squeezed / self.spread).clip(self.least, self.most))[:, None]


@dataclass(frozen=True)
class Cycle(Block):
    """A date's place in the day, the week or the year."""

    period: float

    @property
    def width(self) -> int:
        return 2

    def transform(self, values: pa.RecordBatch) -> np.ndarray:
        days = self.floats(values)
        angle = 2 * np.pi * (days if self.period == 1 else np.floor(days)) / self.period
        return np.nan_to_num(np.column_stack([np.sin(angle), np.cos(angle)]))

    def beyond(self, known: list[Block]) -> Block | None:
        return None if self in known else self


@dataclass(frozen=True)
class Missing(Block):
    """1 where the cell is empty."""

    def transform(self, values: pa.RecordBatch) -> np.ndarray:
        return np.isnan(self.floats(values))[:, None]


def fit_number(column: str, values: np.ndarray, was: float | None, is_date: bool = False) -> list[Block]:
    """`was` is the value of a column that was constant, which must stay at 0."""
    known, missing, blocks = values[np.isfinite(values)], np.isnan(values).mean(), list[Block]()
    if not len(known):
        return []
    centre = float(np.quantile(known, 0.5, method="lower")) if was is None else was
    if (known != centre).any():
        # Time only moves on, so a later date counts as the latest that was learnt.
        blocks.append(Quantity.fit(column, known, centre, extrapolate=not is_date))
        if is_date:
            timed, span = (known % 1 != 0).any(), np.ptp(known)
            blocks += [Cycle([column], p) for p in _PERIODS if (timed if p == 1 else span >= 2 * p)]
    return blocks + [Missing([column])] * bool(missing > (_NOTABLY_MISSING if blocks else 0))
