"""What every encoder is once fitted: a block of features, scaled so that a typical value is about 1."""

from dataclasses import astuple, dataclass

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Block:
    columns: list[str]  # that it reads

    @property
    def width(self) -> int:
        return 1

    def transform(self, values: pa.RecordBatch) -> np.ndarray:
        """An array of (rows, width)."""
        raise NotImplementedError

    def beyond(self, known: list["Block"]) -> "Block | None":
        """What this block adds to the `known` blocks of its column, if anything."""
        return None if any(type(block) is type(self) for block in known) else self

    def floats(self, values: pa.RecordBatch) -> np.ndarray:
        return values[self.columns[0]].to_numpy(zero_copy_only=False)

    def content(self) -> str:
        """A key to sort by, so that naming or moving columns changes nothing."""
        settings = (f"{value:.8g}" if isinstance(value, float) else value for value in astuple(self)[1:])
        return f"{type(self).__name__} {list(settings)}"
