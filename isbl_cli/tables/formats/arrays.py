"""Tables that are whole in memory: DataFrames and NumPy's arrays."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from isbl_cli.errors import UserError
from isbl_cli.tables.formats.contents import BATCH_CELLS, Contents, ReadOptions, check_width


def open_frame(frame: pd.DataFrame) -> Contents:
    check_width(frame.shape[1])
    columns = [column.astype("string") if column.dtype == object else column for _, column in frame.items()]
    table = pa.table([pa.array(column) for column in columns], names=list(map(str, frame.columns)))
    return Contents(table.column_names, lambda: iter(table.to_batches(BATCH_CELLS // max(1, len(columns)))))


def open_arrays(path: Path, options: ReadOptions, expected: Collection[str]) -> Contents:
    """An .npz file. A one-dimensional array is a column; any other is flattened to X_1, X_2 and so on."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        arrays = {name: np.atleast_1d(archive[name]) for name in archive.files}
    if len({len(array) for array in arrays.values()}) != 1:
        lengths = ", ".join(f"{name}: {len(array):,}" for name, array in arrays.items())
        raise UserError(f"its arrays must all have one entry per row ({lengths or 'it has none'}).")
    blocks = {
        name: array.reshape(len(array), np.prod(array.shape[1:], dtype=int)) for name, array in arrays.items()
    }
    check_width(sum(block.shape[1] for block in blocks.values()))
    names = [
        name if block.shape[1] == 1 else f"{name}_{number + 1}"
        for name, block in blocks.items()
        for number in range(block.shape[1])
    ]

    def batches() -> Iterator[pa.RecordBatch]:
        size = BATCH_CELLS // len(names)
        for start in range(0, len(next(iter(blocks.values()))), size):
            parts = (block[start : start + size].T.copy() for block in blocks.values())
            yield pa.record_batch([column for part in parts for column in part], names=names)

    return Contents(names, batches)
