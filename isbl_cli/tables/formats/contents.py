"""What every format is opened with, and what it gives back."""

import gzip
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from isbl_cli.errors import UserError
from isbl_cli.tables.header import Layout

MAX_COLUMNS = 5000
MAX_ROW_BYTES = 2**22
BATCH_CELLS = 2**21


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. None leaves it to the reader."""

    header: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str = "utf-8"
    sheet: str | None = None


@dataclass(frozen=True)
class Contents:
    """A dictionary-encoded column is one that the file itself declares to hold categories."""

    names: list[str]
    batches: Callable[[], Iterator[pa.RecordBatch]]
    has_header: bool = True
    delimiter: str | None = None
    layout: Layout | None = None  # of text and sheets, in which not every line is a row


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise UserError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")


def unzipped(path: Path, mode: str = "rb", **options: Any) -> IO[Any]:
    with path.open("rb") as file:
        opener: Any = gzip.open if file.read(2) == b"\x1f\x8b" else open
    return opener(path, mode, **options)


def too_long() -> UserError:
    return UserError(
        f"a row is longer than {MAX_ROW_BYTES >> 20} MB, which is the limit. Is a quote never closed?"
    )


def read_lines(file: IO[str], characters: int) -> list[str]:
    """Whole lines, of about so many characters in all."""
    start, rest = file.read(characters), file.readline(MAX_ROW_BYTES)
    if len(rest) == MAX_ROW_BYTES:
        raise too_long()
    return io.StringIO((start + rest).removeprefix("\ufeff"), newline="").readlines()


def blocks_of_lines(path: Path, encoding: str, skip: int = 0) -> Iterator[list[str]]:
    """The lines that are not blank, after the first `skip` of any kind."""
    with unzipped(path, "rt", encoding=encoding, newline="") as file:
        while lines := read_lines(file, BATCH_CELLS):
            yield [line.rstrip() for line in lines[skip:] if line.strip()]
            skip = max(0, skip - len(lines))


def batched(lines: list[str], width: int) -> Iterator[list[str]]:
    """A sparse line stands for far more cells than it has characters."""
    size = BATCH_CELLS // width
    return (lines[start : start + size] for start in range(0, len(lines), size))


def columns_of(rows: pa.ListArray, lines: list[str], width: int) -> list[pa.Array]:
    """Turn each line's list of cells into columns."""
    lengths = pc.list_value_length(rows).to_numpy()
    if len(ragged := np.flatnonzero(lengths != width)):
        raise UserError(
            f"the line {lines[ragged[0]][:80]!r} has {lengths[ragged[0]]} cells, and not {width}."
        )
    cells = pc.utf8_trim_whitespace(rows.flatten())
    return [cells.take(np.arange(column, len(cells), width)) for column in range(width)]
