"""Open each kind of file as column names and a stream of Arrow batches."""

import csv
import gzip
import io
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from isbl_cli.errors import UserError, nearest
from isbl_cli.tables.formats.arff import open_arff
from isbl_cli.tables.formats.contents import Contents, ReadOptions, check_width
from isbl_cli.tables.header import find_layout, numbered_names

_HEAD_CHARACTERS = 2**21
_HEAD_ROWS = 200
_BLOCK_BYTES = 2**22
_BATCH_CELLS = 2**21


def open_text(path: Path, options: ReadOptions, expected: Collection[str]) -> Contents:
    """CSV or TSV, plain or gzipped."""
    from pyarrow import csv as arrow_csv

    with path.open("rb") as file:
        opener = gzip.open if file.read(2) == b"\x1f\x8b" else open
    with opener(path, "rt", encoding=options.encoding, newline="") as text:
        head = text.read(_HEAD_CHARACTERS)
    lines = io.StringIO(head.removeprefix("\ufeff"), newline="").readlines()
    if len(head) == _HEAD_CHARACTERS and len(lines) > 1:
        lines.pop()  # cut short
    check_width(max(min(line.count(mark) for line in lines[-3:] or [""]) for mark in ",;\t|"))
    delimiter = options.delimiter or _detect_delimiter(lines)
    reader = csv.reader(lines, delimiter=delimiter)
    rows, line_numbers = [], [0]
    for row in islice(reader, _HEAD_ROWS):
        rows.append(row)
        line_numbers.append(reader.line_num)
    check_width(max(map(len, rows), default=0))
    layout = find_layout(rows, options.header, expected)
    positions = numbered_names(len(layout.names))

    def batches() -> Iterator[pa.RecordBatch]:
        if not any(line.strip() for line in lines[line_numbers[layout.first_row] :]):
            return
        ragged = []

        def on_ragged_row(row: arrow_csv.InvalidRow) -> str:
            if not row.text.replace(delimiter, "").strip():
                return "skip"
            ragged.append(row)
            return "error"

        with opener(path, "rb") as file:
            try:
                yield from arrow_csv.open_csv(
                    file,
                    arrow_csv.ReadOptions(
                        use_threads=False,
                        block_size=_BLOCK_BYTES,
                        skip_rows=line_numbers[layout.first_row],
                        column_names=positions,
                        encoding=options.encoding,
                    ),
                    arrow_csv.ParseOptions(
                        delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged_row
                    ),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
                )
            except pa.ArrowInvalid as error:
                if not ragged:
                    raise
                raise UserError(
                    f"the line {ragged[0].text[:80]!r} has {ragged[0].actual_columns} cells, "
                    f"and the others have {len(positions)}. "
                    f"Look there for a stray {delimiter!r} or quote, or give --delimiter."
                ) from error

    return Contents(layout.names, batches, layout.has_header, delimiter, typed_by_hand=True)


def _detect_delimiter(lines: list[str]) -> str:
    from clevercsv import Detector

    # The detector is slow, so a wide table shows it fewer lines.
    count = max(8, min(40, 20_000 // max(map(len, lines[:40]), default=1)))
    sample = "".join(lines[:count]).replace("\0", "")
    dialect = Detector().detect(sample, delimiters=list(",;\t|"))
    return dialect.delimiter if dialect and dialect.delimiter else ","


def open_parquet(path: Path, options: ReadOptions, expected: Collection[str]) -> Contents:
    from pyarrow import parquet

    schema = parquet.read_schema(path)
    check_width(len(schema))
    for field in schema:
        if pa.types.is_nested(field.type):
            raise UserError(f"column {field.name!r} holds lists or records. Flatten or drop it.")

    def batches() -> Iterator[pa.RecordBatch]:
        with parquet.ParquetFile(path, pre_buffer=False) as file:
            yield from file.iter_batches(_BATCH_CELLS // max(1, len(schema)))

    return Contents(schema.names, batches)


def open_workbook(path: Path, options: ReadOptions, expected: Collection[str]) -> Contents:
    with pd.ExcelFile(path, engine="calamine") as book:
        sheets = [str(name) for name in book.sheet_names]
        if options.sheet is not None and options.sheet not in sheets:
            raise UserError(f"it has no sheet {options.sheet!r}. {nearest(options.sheet, sheets)}")
        read = pd.read_excel(
            book, [options.sheet] if options.sheet else None, header=None, dtype=str, na_filter=False
        )
    filled = {name: cells for name, cells in read.items() if not cells.empty}
    if len(filled) > 1:
        raise UserError(f"it has several sheets ({', '.join(filled)}). Choose one with --sheet.")
    cells = next(iter(filled.values()), pd.DataFrame())
    check_width(cells.shape[1])
    layout = find_layout(cells.head(_HEAD_ROWS).to_numpy().tolist(), options.header, expected)
    batches = open_frame(cells.iloc[layout.first_row :]).batches
    return Contents(layout.names, batches, layout.has_header, typed_by_hand=True)


def open_frame(frame: pd.DataFrame) -> Contents:
    check_width(frame.shape[1])
    columns = [column.astype("string") if column.dtype == object else column for _, column in frame.items()]
    table = pa.table([pa.array(column) for column in columns], names=list(map(str, frame.columns)))
    return Contents(table.column_names, lambda: iter(table.to_batches(_BATCH_CELLS // max(1, len(columns)))))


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
        size = _BATCH_CELLS // len(names)
        for start in range(0, len(next(iter(blocks.values()))), size):
            parts = (block[start : start + size].T.copy() for block in blocks.values())
            yield pa.record_batch([column for part in parts for column in part], names=names)

    return Contents(names, batches)


OPENERS = {
    **dict.fromkeys([".parquet", ".pq"], open_parquet),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], open_workbook),
    ".arff": open_arff,
    ".npz": open_arrays,
}
