"""Write a table's rows back out, with more columns."""

import codecs
import csv
import gzip
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from isbl_cli.errors import UserError
from isbl_cli.files import (
    FORMULA_START,
    PLAIN_NUMBER,
    atomic_write,
    check_writable,
    escape_formula,
    is_stream,
)
from isbl_cli.progress import showing
from isbl_cli.tables.cells import as_text, name_key
from isbl_cli.tables.formats import format_named
from isbl_cli.tables.reading import Table


def free_name(wanted: str, names: Iterable[str]) -> str:
    """`wanted`, behind as many `isbl_` as keep it apart from the table's own columns."""
    taken = set(map(name_key, names))
    while name_key(wanted) in taken:
        wanted = f"isbl_{wanted}"
    return wanted


def check_output(path: Path | None) -> None:
    """Before any work is done."""
    if path and format_named(path) and not _is_parquet(path):
        raise UserError(
            f"{path.name} names a kind of file that is not written. Use .csv, .tsv, .csv.gz or .parquet."
        )
    if path and not is_stream(path):
        check_writable(path)


def _is_parquet(path: Path | None) -> bool:
    return path is not None and format_named(path) == "Parquet" and path.suffix.lower() != ".gz"


def shares_as_text(shares: np.ndarray, source: Table, path: Path | None) -> pa.Array:
    """To four places, with the source's decimal mark. Parquet keeps them as numbers."""
    rounded = pa.array(shares.round(4))
    comma = (source.notation.decimal or source.notation.usual_decimal) == "," and not _is_parquet(path)
    return pc.replace_substring(as_text(rounded), ".", ",") if comma else rounded


def write_table(
    path: Path | None, source: Table, names: list[str], batches: Iterable[list[Any]], encoding: str = "utf-8"
) -> None:
    """Write batches of columns in the source's dialect. No `path` is standard output."""
    on_screen = (path is None or str(path) == "-" or is_stream(path)) and sys.stdout.isatty()
    with showing(None) if on_screen else nullcontext():  # progress would be drawn over the rows
        _write(path, source, names, batches, encoding)


def _write(
    path: Path | None, source: Table, names: list[str], batches: Iterable[list[Any]], encoding: str
) -> None:
    arrays = ([c if isinstance(c, pa.Array) else pa.array(c) for c in columns] for columns in batches)
    arrays_read = chain([next(arrays)], arrays)  # so that an early mistake writes nothing at all
    with _output(path) as file:
        if _is_parquet(path):
            _write_parquet(file, (pa.record_batch(columns, names=names) for columns in arrays_read))
            return
        suffixes = [suffix.lower() for suffix in path.suffixes] if path else []
        delimiter = "\t" if ".tsv" in suffixes else source.delimiter or ","
        if delimiter == " " or (".csv" in suffixes and delimiter == "\t"):
            delimiter = ","
        line = io.StringIO()
        csv.writer(line, delimiter=delimiter, lineterminator="\n").writerow(map(escape_formula, names))
        encode = codecs.getincrementalencoder(encoding)().encode
        file.write(encode(line.getvalue()))
        for columns in arrays_read:
            file.write(encode(str(_as_csv(columns, delimiter), "utf-8")))


@contextmanager
def _output(path: Path | None) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_write(path) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile(path.name, "wb", compresslevel=3, fileobj=file) as zipped:
                yield zipped
        else:
            yield file


def _write_parquet(file: Any, batches: Iterator[pa.RecordBatch]) -> None:
    from pyarrow import parquet

    first = next(batches)
    with parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write(batch)


def _as_csv(columns: list[pa.Array], delimiter: str) -> pa.Buffer:
    """Cells are quoted only if one in the batch needs it, since Arrow quotes all text or none."""
    batch = pa.record_batch(
        [_defused(as_text(c)) for c in columns], names=list(map(str, range(len(columns))))
    )

    def write(quoting: str) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        options = arrow_csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=quoting)
        arrow_csv.write_csv(batch, sink, options)
        return sink.getvalue()

    try:
        return write("none")
    except pa.ArrowInvalid:
        return write("needed")


def _defused(cells: pa.Array) -> pa.Array:
    """`escape_formula`, for a whole column."""
    # Most columns hold only numbers, and these two tests are far quicker than the patterns.
    signs = bytes(cells.buffers()[2] or b"").translate(None, b"0123456789.")
    if not signs.strip(b"-") and len(signs) == pc.sum(pc.starts_with(cells, "-")).as_py():
        return cells
    formula = pc.and_not(
        pc.match_substring_regex(cells, FORMULA_START), pc.match_substring_regex(cells, PLAIN_NUMBER)
    )
    return (
        pc.if_else(formula, pc.binary_join_element_wise("'", cells, ""), cells)
        if pc.any(formula).as_py()
        else cells
    )
