"""Name the columns in which a table is unlike the training rows."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from isbl_cli.encoders.categories import Categories
from isbl_cli.encoders.encoding import Encoding
from isbl_cli.tables.cells import by_value, is_missing
from isbl_cli.tables.values import CATEGORY, NUMBER

OUT_OF_RANGE, UNSEEN, NEWLY_MISSING = "out of range", "unseen", "newly missing"

_MANY = 0.1  # of the rows, beyond what training leads one to expect
_SLACK = 0.05  # of a column's range
_LEAST_ROWS = 3


@dataclass(frozen=True)
class Shift:
    column: str
    kind: str
    share: float  # of the table's rows


@dataclass
class Drift:
    """Counts odd values chunk by chunk."""

    encoding: Encoding
    n_rows: int = 0
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, values: pa.RecordBatch) -> None:
        self.n_rows += len(values)
        known: dict[str, np.ndarray] = {}
        for block in self.encoding.blocks:
            if isinstance(block, Categories):
                known[block.columns[0]] = (block.codes(values) >= 0) | known.get(block.columns[0], False)
        used = set(self.encoding.used)
        for column in self.encoding.schema.columns:
            if column.name not in used or column.missing is None:
                continue
            if column.kind == CATEGORY:
                missing = by_value(values[column.name], is_missing) & (not column.missing > _MANY)
                self.counts[column.name, UNSEEN] += int(np.sum(~known[column.name] & ~missing))
            else:
                numbers = values[column.name].to_numpy(zero_copy_only=False)
                missing = np.isnan(numbers)
                if column.kind == NUMBER and column.low is not None and column.high is not None:
                    slack = _SLACK * (column.high - column.low)
                    outside = (numbers < column.low - slack) | (numbers > column.high + slack)
                    self.counts[column.name, OUT_OF_RANGE] += int(outside.sum())
            self.counts[column.name, NEWLY_MISSING] += int(missing.sum())

    def shifts(self) -> list[Shift]:
        """The largest first."""
        columns, found = {column.name: column for column in self.encoding.schema.columns}, []
        for (name, kind), count in self.counts.most_common():
            usual = {UNSEEN: columns[name].rare, NEWLY_MISSING: columns[name].missing}.get(kind) or 0
            chance = 3 * np.sqrt(usual * (1 - usual) / self.n_rows)
            if count >= min(_LEAST_ROWS, self.n_rows) and count / self.n_rows > usual + max(_MANY, chance):
                found.append(Shift(name, kind, count / self.n_rows))
        return found
