"""A table on disk, read a chunk at a time and as often as needed."""

import csv
import gzip
import shutil
import sys
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from isbl_cli.errors import UserError, nearest, printable
from isbl_cli.progress import stage
from isbl_cli.tables.cells import as_text, name_key, word_key
from isbl_cli.tables.formats import Contents, ReadOptions, format_named, open_frame, opener_of
from isbl_cli.tables.header import numbered_names
from isbl_cli.tables.notation import Notation

_PLAINER = {pa.string_view().id: pa.string(), pa.binary_view().id: pa.binary(), pa.float16().id: pa.float32()}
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
        self._layout = contents.layout
        # Where commas part the cells, they are hardly ever the decimal mark too.
        usual = "." if contents.delimiter in (",", " ", None) else None
        self.notation = Notation(options.decimal, options.day_first, usual)
        self.rename(self.names)

    def rename(self, names: list[str]) -> None:
        """A name that comes twice is numbered as pandas does it: `len`, `len.1`."""
        self.names, self._positions, self.twins = list(names), dict[str, int](), set[str]()
        taken, copies = set(map(name_key, names)), Counter[str]()
        # In the order of their spelling, so that `x` and `X` keep their numbers when columns are moved.
        for position, name in sorted(enumerate(names), key=lambda pair: pair[1]):
            key = name_key(name)
            if key in self._positions:
                self.twins.add(key)
                while name_key(self.names[position]) in taken:
                    copies[key] += 1
                    self.names[position] = f"{name}.{copies[key]}"
            taken.add(name_key(self.names[position]))
            self._positions[name_key(self.names[position])] = position

    def find(self, name: str) -> int | None:
        return self._positions.get(name_key(name))

    def resolve(self, column: str) -> str:
        """The name of a column that the user gave by name, by number from 1, or as `last`."""
        position, width = self.find(column), len(self.names)
        numbers = {str(n + 1): n for n in range(width)} | {"first": 0, "last": width - 1, "-1": width - 1}
        if (position := numbers.get(column.lower()) if position is None else position) is None:
            hint = nearest(column, [name[:80] for name in self.names[:200]])
            if not self.has_header:
                hint = f"It has no header, so give a number from 1 to {width}, or `last`."
            raise UserError(f"{self.name} has no column {column!r}. {hint}")
        return self.names[position]

    def column(self, chunk: Chunk, name: str) -> pa.Array:
        return chunk.cells.column(self._positions[name_key(name)])

    def chunks(self) -> Iterator[Chunk]:
        count, last = 0, None
        with _explained(self.name), stage(f"Reading {printable(self.name)}") as report:
            for batch in self._batches():
                batch = pa.record_batch(list(map(_plain, batch.columns)), numbered_names(batch.num_columns))
                batch = self._layout.rows_of(batch) if self._layout else batch
                if len(batch):
                    if not count and self._layout:
                        self.notation.observe(self.names, batch)
                    yield Chunk(np.arange(count + 1, count + len(batch) + 1), batch)
                    count, last = count + len(batch), batch
                    report(f"{count:,} rows")
            if last is None:
                raise UserError("it has no rows of data.")
            if self._layout:
                _check_ending(last, count)


def _plain(column: pa.Array) -> pa.Array:
    """Arrow has few functions for some of its types."""
    if pa.types.is_dictionary(column.type) and column.type.index_type != pa.int32():
        return column.cast(pa.dictionary(pa.int32(), column.type.value_type))  # so that chunks can be joined
    return column.cast(_PLAINER[column.type.id]) if column.type.id in _PLAINER else column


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
                "such as --encoding cp1252 or --encoding utf-16."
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
    piped, named = str(path) == "-", format_named(path)
    name = "standard input" if piped else str(path)
    with TemporaryDirectory() as scratch:
        if piped or not (path.is_file() or path.is_dir()):  # a pipe can be read only once
            with sys.stdin.buffer if piped else path.open("rb") as pipe:
                path = Path(scratch) / "table"
                with path.open("wb") as copy:
                    shutil.copyfileobj(pipe, copy)
        with _explained(name), stage(f"Opening {printable(name)}"):
            contents = opener_of(path, named)(path, options, expected)
        yield Table(name, contents, options)
