"""Decide what kind of thing each column holds, and read its cells as that."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import as_text, is_missing, name_key
from isbl_cli.tables.notation import Notation, is_address, is_date, is_number
from isbl_cli.tables.reading import Chunk, Table

NUMBER, CATEGORY, DATE, IDENTIFIER = "number", "category", "date", "identifier"

_STORED_INDEX = re.compile(
    r"__index_level_\d+__|__null_dask_index__"
)  # pandas' and Dask's, if it has no name
_CODE_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|zip|plz)($|[\W_])|((^|[\W_])(?<!of.)|zip|post|postal|pin)code$|"
    r"^(index|key|row|no\.?|#|unnamed: 0)$)|[a-z](Id|ID)$"
)
_UNIT = (
    r"(?i)^[-+]?[\d.,]*\d( [^\W\d][^\d.,]{0,9}|\s?(?:°[cf]?|[kmg]?[bglmswv]|cm|lbs?|oz|ft|mi|mph|min|h|hz))$"
)
_MANY = 20  # different values: more than a scale of grades has
_CLEAR = 0.9  # the share of cells that settles a column's kind


def infer_kind(table: Table, sample: Chunk, name: str) -> str:
    """The kind of a column, from a sample of its rows in the table's order. An empty one is a NUMBER."""
    cells = table.column(sample, name)
    if _STORED_INDEX.fullmatch(name):
        return IDENTIFIER
    if (kind := _kind_of(cells)) == CATEGORY and (unit := _unit_of(cells)):
        table.notation.units[name_key(name)] = unit
        return NUMBER
    if kind != NUMBER:
        return kind
    with _in_column(table, name):
        values, unreadable = table.notation.numbers(cells, name)
    known = values[np.isfinite(values)]
    if not len(known) or not np.ptp(known) or (known % 1).any():
        return NUMBER
    named = _CODE_NAME.search(name) or (table.has_header and name == "column_1" and len(known) >= _MANY)
    distinct = np.unique(known)
    if _counts_rows(values, sample.rows) or (named and len(distinct) > _CLEAR * len(known)):
        kind = IDENTIFIER
    elif _CODE_NAME.search(name) or (_are_codes(distinct, len(known)) and not unreadable.any()):
        kind = CATEGORY
    return NUMBER if kind == NUMBER or _are_amounts(cells) else kind


def read_values(table: Table, chunk: Chunk, name: str, kind: str) -> pa.Array:
    """A column free of its file's notation: float64 for numbers and dates (days since 1970), else text.

    A missing number is NaN, and missing text is empty.
    """
    cells, notation = table.column(chunk, name), table.notation
    if kind not in (NUMBER, DATE):
        return notation.words(cells, name)
    with _in_column(table, name):
        values, unreadable = notation.dates(cells) if kind == DATE else notation.numbers(cells, name)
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
    if pa.types.is_nested(cells.type):  # slow to spell, so a few cells decide
        return IDENTIFIER if len(as_text(cells.drop_null()[:100]).unique()) > _CLEAR * 100 else CATEGORY
    cells = as_text(cells)
    with suppress(pa.ArrowInvalid):
        cells.filter(pc.not_equal(cells, "")).cast(pa.float64())
        return NUMBER
    counted = cells.value_counts()
    texts, counts = counted.field("values").to_pandas(), counted.field("counts").to_numpy()
    present = ~is_missing(texts).to_numpy()
    texts, counts = texts[present], counts[present]
    if _are_numbers(texts, counts):
        return NUMBER
    return DATE if _are_dates(texts, counts) else CATEGORY


def _are_numbers(texts: pd.Series, counts: np.ndarray) -> bool:
    """Whether the cells that are no numbers, if any, are mistakes to report and not values of their own."""
    numbers = is_number(texts).to_numpy()
    if is_address(texts[numbers]).sum() > _CLEAR * numbers.sum():
        return False
    strays, n_strays, n_cells = texts[~numbers], counts[~numbers].sum(), counts.sum()
    few = n_strays <= (1 - _CLEAR) * n_cells + 1e-9
    if not (few or numbers.sum() > max(_MANY, len(strays))):
        return False
    if not n_strays or texts[numbers].str.contains(r"[.,]\d").mean() > 0.5:
        return True  # fractions are measured, whatever stands among them
    lettered = strays.str.contains(r"\d").to_numpy(bool)  # tickets and diagnoses: 113803, PC 17599, V57
    n_lettered = counts[~numbers][lettered].sum()
    codes = (lettered.sum() >= 5 and n_lettered > n_cells / 200) or (lettered.sum() > 1 and not few)
    grades = numbers.sum() <= _MANY and counts[~numbers].max() >= max(4, n_cells / 50)  # 0, 1, 2, 3+
    return not (codes or grades)


def _unit_of(cells: pa.Array) -> str | None:
    """What follows the number in every cell, as in 12.5 kg."""
    texts = as_text(cells).unique().to_pandas().str.strip()
    if pa.types.is_dictionary(cells.type) or len(texts := texts[~is_missing(texts)]) <= _MANY:
        return None
    if not (found := re.match(_UNIT, texts.iloc[0])) or not texts.str.endswith(found[1]).all():
        return None
    return found[1] if is_number(texts.str.removesuffix(found[1])).all() else None


def _are_dates(texts: pd.Series, counts: np.ndarray) -> bool:
    dated = is_date(texts).to_numpy()
    if counts[dated].sum() < _CLEAR * counts.sum() and not (dated.sum() > _MANY and (~dated).sum() <= 3):
        return False
    # Part numbers such as 20-45-77 only have the shape.
    some = pa.array(texts[dated].iloc[:: 1 + dated.sum() // 200].tolist())
    unreadable = [Notation(day_first=order).dates(some)[1] for order in (True, False)]
    return bool(np.logical_and(*unreadable).sum() <= max(len(some) >= 10, (1 - _CLEAR) * len(some)))


def _are_amounts(cells: pa.Array) -> bool:
    """Nobody writes a code with a currency or with marks between its thousands."""
    texts = as_text(cells[:1000]).to_pandas()
    return bool(
        (
            is_number(texts)
            & ~texts.str.fullmatch(r'[\s"]*-?[\d ]+([.,]0{1,2}|\.0{4,}|[\d.]*[eE]\+\d+)?[\s"]*')
        ).mean()
        > 0.25
    )


def _counts_rows(values: np.ndarray, rows: np.ndarray) -> bool:
    """Whole numbers that never repeat, and either follow the order of the rows or leave no gaps."""
    known = values[np.isfinite(values)]
    if len(known) < max(_MANY, _CLEAR * len(values)) or len(np.unique(known)) < len(known):
        return False
    steps = np.diff(known)
    return bool(np.ptp(known) <= 1.1 * rows.max() or (steps > 0).all() or (steps < 0).all())


def _are_codes(distinct: np.ndarray, n_cells: int) -> bool:
    """Long whole numbers of one length, of which a few, scattered at random, come again and again.

    Quantities that repeat lie close together as years do, or on a grid as prices do.
    """
    if len(distinct) < 5 or n_cells < 5 * len(distinct) or distinct[0] < 100 or distinct[-1] > 2**53:
        return False
    digits = pd.Series(distinct.astype(np.int64)).astype(str)
    lengths = digits.str.len()
    # Up to a tenth have lost a leading zero.
    even = lengths.max() >= 4 and (lengths == lengths.max()).mean() >= 0.8
    scattered = np.median(np.diff(distinct)) > 5 and (np.diff(distinct) % 5 != 0).mean() > 0.5
    ungridded = np.gcd.reduce(np.diff(distinct).astype(np.int64)) == 1
    dates = digits.str.fullmatch(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-3]\d)?").all()
    return bool(even and scattered and ungridded and not dates)
