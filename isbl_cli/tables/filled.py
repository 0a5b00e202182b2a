"""Read back the files that `isbl suggest` wrote and the user filled in."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import as_text, name_key, word_key
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.joining import RowFinder
from isbl_cli.tables.labels import LabelRule
from isbl_cli.tables.reading import Chunk, Table, open_table
from isbl_cli.tables.writing import free_name

ROW, PICKED, LABEL = "row", "picked", "label"
BY_SUGGEST, AT_RANDOM = "suggest", "random"


@dataclass
class Filled:
    labels: dict[int, str] = field(default_factory=dict)  # by row number, in the table as it is now
    picked: set[int] = field(default_factory=set)  # the rows that are no fair sample

    def check_against(self, table: Table, n_rows: int) -> None:
        """`read_filled` has found every row already."""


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
        numbers = file.notation.numbers(file.column(chunk, row_name), row_name)[0]
        # The column that suggest added, if it was not told the label's name, goes before the table's own.
        columns = [
            name for name in (free_name(LABEL, table.names), rule.column) if file.find(name) is not None
        ] or [file.resolve(rule.column)]
        labels = pd.Series("", index=range(len(chunk)), dtype=object)
        for name in columns:
            labels = labels.where(labels.map(rule.key) != "", as_text(file.column(chunk, name)).to_pylist())
        done = np.flatnonzero(labels.map(rule.key) != "")
        if not len(done):
            raise UserError(f"{path} has no labels in its column {columns[0]!r}. Fill them in, and save it.")
        if len(bad := done[~((numbers[done] >= 1) & (numbers[done] < 2**53) & (numbers[done] % 1 == 0))]):
            raise UserError(f"{path}, row {bad[0] + 1}: column {row_name!r} must hold a row number.")
        label_keys = set(map(name_key, columns))
        shared = [n for n in table.names if file.find(n) is not None and name_key(n) not in label_keys]
        rows = RowFinder(table, file, Chunk(numbers[done].astype(int), chunk.cells.take(done)), shared).rows()
        for row, label in zip(rows.tolist(), labels[done], strict=True):
            if rule.key(filled.labels.setdefault(row, label)) != rule.key(label):
                raise UserError(f"{path} labels row {row} {label!r}, but it is also {filled.labels[row]!r}.")
        if file.find(picked_name) is not None:
            how = as_text(file.column(chunk, picked_name)).to_pandas().map(word_key).to_numpy()[done]
            filled.picked.update(rows[how == BY_SUGGEST].tolist())
    return filled
