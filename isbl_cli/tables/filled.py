"""Read back the files that `isbl suggest` wrote and the user filled in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import Notation, as_text, is_date, is_missing, word_key
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.labels import LabelRule
from isbl_cli.tables.reading import Chunk, Table, open_table
from isbl_cli.tables.writing import free_name

ROW, PICKED, LABEL = "row", "picked", "label"
BY_SUGGEST, AT_RANDOM = "suggest", "random"

_COMPARED_COLUMNS = 50
_EDITED_SHARE = 0.2  # of rows, in which the user may have corrected a cell


@dataclass
class Filled:
    labels: dict[int, str] = field(default_factory=dict)  # by row number
    picked: set[int] = field(default_factory=set)  # the rows that are no fair sample
    files: list[tuple[Table, Chunk]] = field(default_factory=list)  # numbered as in the whole table

    def check_against(self, table: Table, n_rows: int) -> None:
        """Labels joined to a table that was since sorted, edited or swapped would land on the wrong rows."""
        for file, chunk in self.files:
            if chunk.rows.max() > n_rows:
                raise UserError(
                    f"{file.name} labels row {chunk.rows.max()}, but {table.name} has {n_rows} rows."
                )
        if not self.files:
            return
        wanted = Chunk.join(
            [c.take(np.flatnonzero(np.isin(c.rows, list(self.labels)))) for c in table.chunks()]
        )
        for file, chunk in self.files:
            original = wanted.take(np.searchsorted(wanted.rows, chunk.rows))
            shared = [name for name in table.names if file.find(name) is not None]
            differing = np.zeros(len(chunk), bool)
            for name in shared[:: 1 + len(shared) // _COMPARED_COLUMNS]:
                ours, theirs = table.column(original, name), file.column(chunk, name)
                differing |= _differ(ours, table.notation, theirs, file.notation)
            if differing.mean() > _EDITED_SHARE:
                raise UserError(
                    f"The row numbered {chunk.rows[differing.argmax()]} in {file.name} is not that row of "
                    f"{table.name}. Give the table that isbl suggest read, with its rows in the same order."
                )


def _differ(ours: pa.Array, our_notation: Notation, theirs: pa.Array, their_notation: Notation) -> np.ndarray:
    """Allows for a spreadsheet, which rounds numbers and respells dates."""
    a, b = (as_text(cells).to_pandas().str.lstrip("'") for cells in (ours, theirs))
    their_notation.usual_decimal = their_notation.usual_decimal or our_notation.decimal
    x, y = our_notation.numbers(ours)[0], their_notation.numbers(theirs)[0]
    unknown = (is_missing(a) | is_missing(b) | is_date(a) | is_date(b)).to_numpy()
    same_words = (a.map(word_key) == b.map(word_key)).to_numpy()
    return ~(unknown | same_words | np.isclose(x, y, rtol=0.005, atol=0.006))


def read_filled(paths: Sequence[Path], table: Table, rule: LabelRule, encoding: str = "utf-8") -> Filled:
    filled = Filled()
    row_name, picked_name = free_name(ROW, table.names), free_name(PICKED, table.names)
    for path in paths:
        try:
            with open_table(path, ReadOptions(encoding=encoding), [row_name, rule.column]) as file:
                chunk = Chunk.join(list(file.chunks()))
        except UserError as error:
            raise UserError(
                f"{error} Of the reading options, only --encoding applies to a --labels file: "
                "keep it as one sheet, laid out as isbl suggest wrote it."
            ) from error
        if file.find(row_name) is None:
            raise UserError(
                f"{path} has no column {row_name!r} of row numbers. "
                "--labels takes the file that isbl suggest wrote, and TABLE is the whole table."
            )
        numbers = file.notation.numbers(file.column(chunk, row_name))[0]
        # The column that suggest added, if it was not told the label's name, goes before the table's own.
        columns = [
            name for name in (free_name(LABEL, table.names), rule.column) if file.find(name) is not None
        ]
        labels = pd.Series("", index=range(len(chunk)), dtype=object)
        for name in columns or [file.resolve(rule.column)]:
            labels = labels.where(labels.map(rule.key) != "", as_text(file.column(chunk, name)).to_pylist())
        done = np.flatnonzero(labels.map(rule.key) != "")
        if not len(done):
            raise UserError(f"{path} has no labels in its column {columns[0]!r}. Fill them in, and save it.")
        for position in done:
            if not (1 <= numbers[position] < 2**53 and numbers[position] % 1 == 0):
                raise UserError(f"{path}, row {position + 1}: column {row_name!r} must hold a row number.")
            row, label = int(numbers[position]), labels[position]
            if rule.key(filled.labels.setdefault(row, label)) != rule.key(label):
                raise UserError(f"{path} labels row {row} {label!r}, but it is also {filled.labels[row]!r}.")
        rows = numbers[done].astype(int)
        if file.find(picked_name) is not None:
            how = as_text(file.column(chunk, picked_name)).to_pandas().map(word_key).to_numpy()[done]
            filled.picked.update(rows[how == BY_SUGGEST].tolist())
        filled.files.append((file, Chunk(rows, chunk.cells.take(done))))
    return filled
