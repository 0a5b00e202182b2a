"""Tell the rows of a text file or sheet from its title, header, notes and blank lines."""

import logging
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import as_text, is_missing, name_key, tidy
from isbl_cli.tables.notation import is_number

HEAD_ROWS = 200

_MOST_TITLE_ROWS = 30
_PADDING = ' \t\r\n\xa0\ufeff"'
_SENTENCE = re.compile(r"#|(\W*+[^\W\d]{2,}+){4}")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    names: list[str]
    has_header: bool
    first_row: int  # of data, counted from 0 among the rows given
    header: list[str]  # as it is written
    opens_with_words: bool  # then a sentence in the first column may be data
    _noted: set[str] = field(default_factory=set)

    def skips(self, line: str) -> bool:
        """Whether a line of one cell is a note, such as a section's title or a source at the foot."""
        line = line.strip()
        if self.opens_with_words or "\n" in line or not _SENTENCE.match(line):
            return False
        if len(self.names) in {len(line.split(mark)) for mark in (None, *",;\t|")} and line[0] != "#":
            return False  # a row with the wrong separator
        if line not in self._noted and len(self._noted) < 3:
            self._noted.add(line)
            log.info(f"Skipped as a note, and not a row: {line[:80]!r}")
        return True

    def rows_of(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Without blank rows, notes, and the header where it comes again."""
        bare = _rows_like(batch.columns[1:], [""] * batch.num_columns, len(batch))
        firsts = as_text(batch.column(0).take(bare)).to_pylist()
        others = [row for row, cell in zip(bare, firsts, strict=True) if not cell.strip() or self.skips(cell)]
        if self.has_header:
            others += _rows_like(batch.columns, self.header, len(batch)).tolist()
        return batch.take(np.delete(np.arange(len(batch)), others)) if others else batch


def _rows_like(columns: list[pa.Array], cells: list[str], n_rows: int) -> np.ndarray:
    rows = np.arange(n_rows)
    for column, cell in zip(columns, cells, strict=False):
        if not len(rows):
            break
        # Files that were joined end to end may each bring a byte-order mark, which hides a quote.
        texts = pc.utf8_trim(as_text(column if len(rows) == n_rows else column.take(rows)), _PADDING)
        rows = rows[pc.equal(texts, cell.strip(_PADDING)).to_numpy(zero_copy_only=False)]
    return rows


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
    body = [rows[i] for i in filled if i > candidate and len(rows[i]) == width and rows[i] != names]
    firsts = [row[0].strip() for row in body if any(cell.strip() for cell in row[1:])]
    words = not firsts or any(_SENTENCE.match(cell) for cell in firsts) or width < 3
    if header is None:
        header = _is_header(names, np.array(body, dtype=object).reshape(-1, width), expected)
    if not header:
        return Layout(numbered_names(width), False, first, [], words)
    if max(used | {0}) >= len(rows[candidate]) or max(filled[candidate]) >= width:
        raise UserError(f"its header has {len(rows[candidate])} names, but its rows have {width} cells.")
    named = [tidy(name) or number for name, number in zip(names, numbered_names(width), strict=True)]
    return Layout(named, True, candidate + 1, names, words)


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
