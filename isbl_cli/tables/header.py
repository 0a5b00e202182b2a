"""Find where a table starts among a file's first rows, and whether that row names the columns."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import is_missing, is_number, name_key, tidy

_MOST_TITLE_ROWS = 30


@dataclass(frozen=True)
class Layout:
    names: list[str]
    has_header: bool
    first_row: int  # of data, counted from 0 among the rows given


def numbered_names(width: int) -> list[str]:
    return [f"column_{number}" for number in range(1, width + 1)]


def find_layout(rows: list[list[str]], header: bool | None, expected: Collection[str]) -> Layout:
    """`header` is the user's word, if given. `expected` are names that the caller will look for."""
    filled = {i: used for i, row in enumerate(rows) if (used := {j for j, c in enumerate(row) if c.strip()})}
    if not filled:
        raise UserError("it is empty.")
    widths = Counter(len(rows[i]) for i in filled)
    width = max(widths, key=lambda w: (widths[w], w))
    # A title fills few cells. A header names nearly every column in use, though not a pandas index.
    used = set().union(*(cells for i, cells in filled.items() if len(rows[i]) == width)) - {0}
    first = next(i for i, cells in filled.items() if len(cells) > 1 or len(used) < 1 or i == max(filled))
    early = [i for i in filled if first <= i <= first + _MOST_TITLE_ROWS]
    candidate = next((i for i in early if len(filled[i] & used) >= 0.8 * len(used)), first)
    names = [*rows[candidate], *[""] * width][:width]
    if header is None:
        body = [rows[i] for i in filled if i > candidate and len(rows[i]) == width]
        header = _is_header(names, np.array(body, dtype=object).reshape(-1, width), expected)
    if not header:
        return Layout(numbered_names(width), False, first)
    if max(used | {0}) >= len(rows[candidate]) or max(filled[candidate]) >= width:
        raise UserError(f"its header has {len(rows[candidate])} names, but its rows have {width} cells.")
    named = [tidy(name) or number for name, number in zip(names, numbered_names(width), strict=True)]
    return Layout(named, True, candidate + 1)


def _is_header(row: list[str], body: np.ndarray, expected: Collection[str]) -> bool:
    recurs = (body == np.array(row, dtype=object)).any(axis=0)
    wanted = {name_key(name) for name in expected if not name.lstrip("-").isdigit()}
    if any(name_key(cell) in wanted and not again for cell, again in zip(row, recurs, strict=True)):
        return True
    if len(row) > 3 and [cell.strip() for cell in row[:-1]] == list(map(str, range(len(row) - 1))):
        return True  # pandas numbers unnamed columns
    cells = pd.Series([*row, *body[:20].ravel()], dtype="str")
    number = is_number(cells).to_numpy().reshape(-1, len(row))
    text = ~number & ~is_missing(cells).to_numpy().reshape(-1, len(row))
    numeric = number[1:].sum(axis=0) > text[1:].sum(axis=0)
    if (numeric & (number[0] | text[0])).any():
        return bool(text[0, numeric].sum() >= number[0, numeric].sum())
    # Only words to go by: values come again further down, and names do not.
    return not number[0].any() and recurs.mean() < 0.5 and len(set(row)) > 0.9 * len(row)
