"""Read back the files that `isbl suggest` wrote and the user filled in."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import as_text, by_value, name_key, word_key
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
    if filled.labels and not rule.known and table.find(rule.column) is not None:
        _respell(filled.labels, table, rule)
    return filled


def _respell(labels: dict[int, str], table: Table, rule: LabelRule) -> None:
    """A spreadsheet saves the table's class 01 as 1."""
    if any(re.fullmatch(r"[-+.,\d]+", label.strip()) for label in labels.values()):
        own = {
            rule.key(text): text for texts in _labels_in(table, [rule.column]) for text in pd.unique(texts)
        }
        rule = replace(rule, known=tuple(own))
        labels.update({row: own.get(rule.key(label), label) for row, label in labels.items()})


def _labels_in(table: Table, names: list[str]) -> Iterator[np.ndarray]:
    """Chunk by chunk, each row's first cell in these columns that is not empty."""
    for chunk in table.chunks():
        labels = np.full(len(chunk), "", object)
        for name in reversed(names):
            cells = by_value(table.column(chunk, name), lambda texts: texts.str.strip().astype(object))
            labels = np.where(cells != "", cells, labels)
        yield labels


def holds_other_labels(path: Path, table: Table, rule: LabelRule, encoding: str) -> bool:
    """Whether a file has any labels but those that `isbl predict` would copy there from `table`."""
    wanted = [free_name(LABEL, table.names), rule.column]
    for each in dict.fromkeys(["utf-8", encoding, "latin-1"]):
        names: list[str] = []
        with suppress(UserError), open_table(path, ReadOptions(encoding=each), wanted) as file:
            if not (names := [name for name in wanted if file.find(name) is not None]):
                return False
            theirs = np.concatenate(list(_labels_in(file, names)))
            rows, ours = np.flatnonzero(theirs != ""), np.full(len(theirs), "", object)
            predicted = file.find(free_name("prediction", table.names)) is not None
            if len(rows) and predicted and table.find(rule.column) is not None:
                ours = np.concatenate([*_labels_in(table, [rule.column]), ours])
            return any(
                rule.key(a) not in ("", rule.key(b))
                for a, b in set(zip(theirs[rows], ours[rows], strict=True))
            )
    return bool(names)  # it has a column of labels, and rows that cannot be read
