"""Decide what kind of thing each column holds, and read its cells as that."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import as_text, is_date, is_missing, is_number
from isbl_cli.tables.reading import Chunk, Table

NUMBER, CATEGORY, DATE, IDENTIFIER = "number", "category", "date", "identifier"

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_])|^(index|key|row|no\.?|#|unnamed: 0)$)|[a-z](Id|ID)$"
)


def infer_kind(table: Table, sample: Chunk, name: str) -> str:
    """The kind of a column, from a sample of its rows in the table's order. An empty one is a NUMBER."""
    cells = table.column(sample, name)
    if (kind := _kind_of(cells)) != NUMBER:
        return kind
    with _in_column(table, name):
        values = table.notation.numbers(cells)[0]
    known = values[np.isfinite(values)]
    if len(known) and np.ptp(known) and (known == np.round(known)).all():
        named = _IDENTIFIER_NAME.search(name)
        if _counts_rows(values, sample.rows) or (named and len(np.unique(known)) > 0.9 * len(known)):
            return IDENTIFIER
        if named:
            return CATEGORY
    return NUMBER


def read_values(table: Table, chunk: Chunk, name: str, kind: str) -> pa.Array:
    """A column free of its file's notation: float64 for numbers and dates (days since 1970), else text.

    A missing number is NaN, and missing text is empty.
    """
    cells = table.column(chunk, name)
    if kind not in (NUMBER, DATE):
        return as_text(cells)
    with _in_column(table, name):
        values, unreadable = (table.notation.dates if kind == DATE else table.notation.numbers)(cells)
    if unreadable.any():
        first = int(unreadable.argmax())
        raise UserError(
            f"{table.name}, row {chunk.rows[first]}, column {name!r}: "
            f"{as_text(cells)[first].as_py()[:60]!r} is not a {kind}. "
            "Correct or empty the cell, or fit with --categorical or --ignore for this column."
        )
    return pa.array(values, pa.float64())


@contextmanager
def _in_column(table: Table, name: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{table.name}, column {name!r}: {error}") from error


def _kind_of(cells: pa.Array) -> str:
    if pa.types.is_dictionary(cells.type):
        return CATEGORY
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return NUMBER
    counted = as_text(cells.take(np.arange(0, len(cells), 1 + len(cells) // 2000))).value_counts()
    texts, counts = counted.field("values").to_pandas(), counted.field("counts").to_numpy()
    present = ~is_missing(texts).to_numpy()
    if not present.any():  # too sparse for that sample
        texts = as_text(cells).unique().to_pandas()
        counts, present = np.ones(len(texts)), ~is_missing(texts).to_numpy()
    texts, counts = texts[present], counts[present]
    if not len(texts):
        return NUMBER
    # A few words among numbers are mistakes to report, not a reason to make categories of them all.
    # Numbers with a unit typed beside them are reported too.
    for kind, test in ((NUMBER, is_number), (DATE, is_date)):
        matches = test(texts).to_numpy()
        if counts[matches].sum() >= 0.9 * counts.sum() or matches.sum() > max(20, len(texts) / 2):
            return kind
    units = texts.str.extract(r"^\s*-?[\d.,]+ ?([^\d.,]{1,10})$")[0]
    return NUMBER if len(texts) > 20 and units.notna().all() and units.nunique() == 1 else CATEGORY


def _counts_rows(values: np.ndarray, rows: np.ndarray) -> bool:
    """Whole numbers that never repeat and either rise with the rows or leave no gaps."""
    if len(values) < 20 or not np.isfinite(values).all() or len(np.unique(values)) < len(values):
        return False
    return bool(
        np.ptp(values) <= 1.1 * rows.max()
        or ((np.diff(values) > 0).all() and np.ptp(values) <= 10 * rows.max())
    )
