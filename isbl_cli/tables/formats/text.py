"""Text whose cells are parted by a character, or by runs of spaces; plain or gzipped."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from isbl_cli.errors import UserError
from isbl_cli.tables.formats.contents import (
    MAX_ROW_BYTES,
    Contents,
    ReadOptions,
    blocks_of_lines,
    check_width,
    columns_of,
    read_lines,
    too_long,
    unzipped,
)
from isbl_cli.tables.formats.dialect import SPACES, Dialect, find_dialect
from isbl_cli.tables.header import HEAD_ROWS, Layout, find_layout, numbered_names

_HEAD_CHARACTERS = 2**21
_BLOCK_BYTES = MAX_ROW_BYTES  # Arrow needs each row to fit in one


def open_text(path: Path, options: ReadOptions, expected: Collection[str]) -> Contents:
    with unzipped(path, "rt", encoding=options.encoding, newline="") as file:
        lines = read_lines(file, _HEAD_CHARACTERS)
    dialect = find_dialect(lines, options.delimiter, expected)
    reader = dialect.reader(lines)
    rows, line_numbers = [], [0]
    for row in islice(reader, HEAD_ROWS):
        rows.append(row)
        line_numbers.append(reader.line_num)
    check_width(max(map(len, rows), default=0))
    layout = find_layout(rows, options.header, expected)
    skip = line_numbers[layout.first_row]
    if not any(line.strip() for line in lines[skip:]) and sum(map(len, lines)) < _HEAD_CHARACTERS:
        raise UserError("it has no rows of data.")
    read = _spaced_batches if dialect.delimiter == SPACES else _delimited_batches
    batches = partial(read, path, options.encoding, dialect, layout, skip)
    return Contents(layout.names, batches, layout.has_header, dialect.delimiter, layout)


def _spaced_batches(
    path: Path, encoding: str, dialect: Dialect, layout: Layout, skip: int
) -> Iterator[pa.RecordBatch]:
    for lines in blocks_of_lines(path, encoding, skip):
        rows = pa.array(list(dialect.reader(lines)), pa.list_(pa.string()))
        yield pa.record_batch(columns_of(rows, lines, len(layout.names)), names=layout.names)


def _delimited_batches(
    path: Path, encoding: str, dialect: Dialect, layout: Layout, skip: int
) -> Iterator[pa.RecordBatch]:
    positions, delimiter, ragged = numbered_names(len(layout.names)), dialect.delimiter, []

    def on_ragged_row(row: arrow_csv.InvalidRow) -> str:
        if not row.text.replace(delimiter, "").strip() or (
            row.actual_columns == 1 and layout.skips(row.text)
        ):
            return "skip"
        ragged.append(row)
        return "error"

    with unzipped(path) as file:
        try:
            for batch in arrow_csv.open_csv(
                file,
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=_BLOCK_BYTES,
                    skip_rows=skip,
                    column_names=positions,
                    encoding=encoding,
                ),
                arrow_csv.ParseOptions(
                    delimiter=delimiter,
                    quote_char='"' if dialect.quoted else False,
                    newlines_in_values=True,
                    invalid_row_handler=on_ragged_row,
                ),
                arrow_csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
            ):
                if (opening := _swallowed_rows(batch, delimiter)) is not None:
                    raise UserError(
                        f"line {_line_with(opening, path, encoding):,} opens a quote that it does not close "
                        f"({opening[:60]}), which swallows the rows below. Close or remove it."
                    )
                yield batch
        except pa.ArrowInvalid as error:
            if ragged:
                text = ragged[0].text.splitlines()[0]
                raise UserError(
                    f"line {_line_with(text, path, encoding):,}, {text[:80]!r}, has "
                    f"{ragged[0].actual_columns} cells, and the others have {len(positions)}. "
                    f"Look there for a stray {delimiter!r} or quote, or give --delimiter."
                ) from error
            raise too_long() if "straddl" in str(error) else error from None


def _swallowed_rows(batch: pa.RecordBatch, delimiter: str) -> str | None:
    """How a cell opens whose lines would all be whole rows, if it were not for the quote."""
    last = batch.num_columns - 1
    for position, column in enumerate(batch.columns):
        if not last or b"\n" not in bytes(column.buffers()[2] or b""):
            continue
        for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
            first, *middle, end = cell.split("\n")
            if not end and middle and position == last:  # the quote ran to the end of the file
                end = middle.pop() if middle[-1].count(delimiter) == last else end
            counts = [line.count(delimiter) for line in (first, *filter(str.strip, middle), end)]
            whole = counts == [last - position, *[last] * (len(counts) - 2), position]
            # An address or a letter may have as many commas by chance, but it has white space after each.
            prose = last < 3 and not any(part[:1].strip() for part in cell.split(delimiter)[1:])
            if whole and not prose:
                return '"' + first.rstrip("\r").split('"')[0]
    return None


def _line_with(text: str, path: Path, encoding: str) -> int:
    """The first line that is this text or, failing that, holds it. Arrow counts rows, and not lines."""
    holding = 0
    with unzipped(path, "rt", encoding=encoding, errors="replace") as file:
        for number, line in enumerate(file, 1):
            if line.rstrip("\n") == text:
                return number
            holding = holding or number * (text in line)
    return holding
