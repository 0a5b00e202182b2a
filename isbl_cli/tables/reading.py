"""A table on disk, read a chunk at a time and as often as needed."""

import csv
import gzip
import shutil
import sys
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError

from isbl_cli.errors import UserError, nearest
from isbl_cli.tables.cells import Notation, as_text, name_key, word_key
from isbl_cli.tables.formats import OPENERS, Contents, ReadOptions, open_frame, open_text
from isbl_cli.tables.header import numbered_names

_TOTALS = {"total", "totals", "grand total", "sum"}
_UNREADABLE = (ValueError, LookupError, EOFError, csv.Error, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Chunk:
    rows: np.ndarray  # the rows' numbers, from 1; the title, header and blank rows have none
    cells: pa.RecordBatch

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: np.ndarray) -> "Chunk":
        return Chunk(self.rows[index], self.cells.take(index))

    @staticmethod
    def join(chunks: list["Chunk"]) -> "Chunk":
        return Chunk(np.concatenate([c.rows for c in chunks]), pa.concat_batches([c.cells for c in chunks]))


class Table:
    def __init__(self, name: str, contents: Contents, options: ReadOptions) -> None:
        self.name, self.names, self._batches = name, list(contents.names), contents.batches
        self.has_header, self.delimiter = contents.has_header, contents.delimiter
        self._typed_by_hand = contents.typed_by_hand
        # Where commas part the cells, they are hardly ever the decimal mark too.
        usual = "." if contents.delimiter in (",", None) else None
        self.notation = Notation(options.decimal, options.day_first, usual)
        self.rename(self.names)

    def rename(self, names: list[str]) -> None:
        self.names, self._positions = names, dict[str, int]()
        for position, name in enumerate(names):
            if (earlier := self._positions.setdefault(name_key(name), position)) != position:
                raise UserError(
                    f"{self.name}: columns {earlier + 1} and {position + 1} are both named {name!r}. "
                    "Rename one or, if the first row is data, give --no-header."
                )

    def find(self, name: str) -> int | None:
        return self._positions.get(name_key(name))

    def resolve(self, column: str) -> str:
        """The name of a column that the user gave by name, by number from 1, or as `last`."""
        position, width = self.find(column), len(self.names)
        numbers = {str(n + 1): n for n in range(width)} | {"first": 0, "last": width - 1, "-1": width - 1}
        if (position := numbers.get(column.lower()) if position is None else position) is None:
            hint = nearest(column, self.names[:200])
            if not self.has_header:
                hint = f"It has no header, so give a number from 1 to {width}, or `last`."
            raise UserError(f"{self.name} has no column {column!r}. {hint}")
        return self.names[position]

    def column(self, chunk: Chunk, name: str) -> pa.Array:
        return chunk.cells.column(self._positions[name_key(name)])

    def chunks(self) -> Iterator[Chunk]:
        count, last = 0, None
        with _explained(self.name):
            for batch in self._batches():
                batch = batch.rename_columns(numbered_names(batch.num_columns))
                batch = _without_blank_rows(batch) if self._typed_by_hand else batch
                if len(batch):
                    if not count:
                        self._observe_notation(batch)
                    yield Chunk(np.arange(count + 1, count + len(batch) + 1), batch)
                    count, last = count + len(batch), batch
            if last is None:
                raise UserError("it has no rows of data.")
            if self._typed_by_hand:
                _check_ending(last, count)

    def _observe_notation(self, batch: pa.RecordBatch) -> None:
        if self.delimiter and self.notation.decimal is None:
            head = batch.slice(0, 1 + 20_000 // batch.num_columns)
            self.notation.observe(pa.concat_arrays(head.columns).to_pandas())


def _without_blank_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    blank = np.arange(len(batch))
    for column in batch.columns:
        cells = pc.utf8_trim_whitespace(as_text(column.take(blank)))
        if not len(blank := blank[pc.equal(cells, "").to_numpy(zero_copy_only=False)]):
            return batch
    return batch.take(np.delete(np.arange(len(batch)), blank))


def _check_ending(batch: pa.RecordBatch, n_rows: int) -> None:
    final = as_text(batch.columns[-1][-1:])[0].as_py()
    if final.endswith(("\n", "\r")) and len(final.splitlines()) > 1:
        raise UserError(f"row {n_rows:,} opens a quote that is never closed, which swallows the rows below.")
    *above, first = as_text(batch.column(0)[-1000:]).to_pylist()
    if word_key(first).rstrip(":") in _TOTALS and len(above) > 5 and first not in above:
        raise UserError(f"its last row, {first!r}, is a total and not data. Delete it.")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Put the file's name on whatever goes wrong in reading it."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{name}: {error}") from error
    except (*_UNREADABLE, pa.ArrowException, CalamineError) as error:
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise UserError(
                f"{name} is not text in the expected encoding. Save it as UTF-8, or give its encoding, "
                "such as --encoding cp1252 or --encoding utf-16. "
                "A workbook, Parquet or .npz file needs its usual extension."
            ) from error
        raise UserError(f"{name} cannot be read as a table: {str(error)[:200]}") from error


@contextmanager
def open_table(
    path: Path | pd.DataFrame, options: ReadOptions, expected: Collection[str] = ()
) -> Iterator[Table]:
    """`-` is standard input. `expected` are column names that help to recognise the header."""
    if isinstance(path, pd.DataFrame):
        yield Table("the DataFrame", open_frame(path), options)
        return
    piped, opener = str(path) == "-", OPENERS.get(path.suffix.lower(), open_text)
    name = "standard input" if piped else str(path)
    with TemporaryDirectory() as scratch:
        if piped or not path.is_file():  # a pipe can be read only once
            with sys.stdin.buffer if piped else path.open("rb") as pipe:
                path = Path(scratch) / "table"
                with path.open("wb") as copy:
                    shutil.copyfileobj(pipe, copy)
        with _explained(name):
            contents = opener(path, options, expected)
        yield Table(name, contents, options)
