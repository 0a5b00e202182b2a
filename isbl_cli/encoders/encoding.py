"""Turn a table's rows into a matrix of features."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from math import prod

import numpy as np

from isbl_cli.encoders.columns import CATEGORY, DATE, IGNORED, NUMBER, PIXEL, Column, fit_column
from isbl_cli.errors import UserError
from isbl_cli.tables.cells import as_text, name_key
from isbl_cli.tables.reading import Chunk, Table

_MOST_CATEGORIES = 100  # of one column
_CATEGORY_FEATURES = 1000  # of all columns together, where they have more than 2 each


@dataclass(frozen=True)
class ColumnChoices:
    """The user's word on some columns, each given by name or number."""

    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    date: Sequence[str] = ()
    image_shape: tuple[int, ...] | None = None  # then all the other columns are pixels
    deskew: bool = False

    def kinds(self, table: Table, label: str) -> dict[str, str]:
        kinds: dict[str, str] = {}
        given = {IGNORED: self.ignore, NUMBER: self.numeric, CATEGORY: self.categorical, DATE: self.date}
        for kind, columns in given.items():
            for name in map(table.resolve, columns):
                if kinds.setdefault(name, kind) != kind:
                    raise UserError(f"Column {name!r} is given both as {kinds[name]} and as {kind}.")
        if self.image_shape is None:
            return kinds
        pixels = [name for name in table.names if name != label and kinds.get(name) != IGNORED]
        if len(pixels) != prod(self.image_shape):
            raise UserError(
                f"Images of {' × '.join(map(str, self.image_shape))} have {prod(self.image_shape):,} values, "
                f"but {table.name} has {len(pixels):,} columns beside the label. "
                "Check the shape, or --ignore some."
            )
        return kinds | dict.fromkeys(pixels, PIXEL)


@dataclass(frozen=True)
class Encoding:
    """Every column of the table that was fitted, in its order, and that file's conventions."""

    columns: list[Column]
    label: str
    delimiter: str | None
    decimal: str | None
    day_first: bool | None

    @property
    def used(self) -> list[Column]:
        """In an order that follows from their content, so that naming or moving columns changes nothing."""
        used = [column for column in self.columns if column.kind != IGNORED]
        return sorted(used, key=lambda column: (column.kind, column.centre, column.spread, column.categories))

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    def match(self, table: Table) -> None:
        """Line a later table up with the fitted one: by name or, if it has no header, by position."""
        names = [column.name for column in self.columns]
        if not table.has_header:
            layouts = {len(each): each for each in (names, [name for name in names if name != self.label])}
            if len(table.names) not in layouts:
                raise UserError(
                    f"{table.name} has {len(table.names)} columns and no header. It needs the "
                    f"{len(names)} columns that the model was fitted on, in their order, or their names."
                )
            table.rename(layouts[len(table.names)])
        if missing := [column.name for column in self.used if table.find(column.name) is None]:
            more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
            raise UserError(
                f"{table.name} has no column {', '.join(map(repr, missing[:5]))}{more}, "
                "which the model needs. "
                f"Its columns are {', '.join(table.names[:10])}{', …' if len(table.names) > 10 else '.'}"
            )
        if table.delimiter == self.delimiter:
            table.notation.usual_decimal = self.decimal or table.notation.usual_decimal
        table.notation.usual_day_first = self.day_first

    def check_label(self, table: Table) -> None:
        """A table may lack the label column, but not because its name is mistyped."""
        known = {name_key(column.name) for column in self.columns}
        extra = [key for name in table.names if (key := name_key(name)) not in known]
        if table.find(self.label) is None and (close := get_close_matches(name_key(self.label), extra, 1)):
            raise UserError(
                f"{table.name} has {close[0]!r} but no label column {self.label!r}. Rename or drop it."
            )

    def transform(self, table: Table, chunk: Chunk) -> np.ndarray:
        features, start = np.zeros((self.width, len(chunk)), np.float32), 0
        for column in self.used:
            cells = table.column(chunk, column.name)
            with _in_column(table, column.name):
                unreadable = column.encode(cells, table.notation, features[start : start + column.width])
            if unreadable.any():
                first = int(unreadable.argmax())
                raise UserError(
                    f"{table.name}, row {chunk.rows[first]}, column {column.name!r}: "
                    f"{as_text(cells)[first].as_py()[:60]!r} "
                    f"is not a {'date' if column.kind == DATE else 'number'}. "
                    "Correct or empty the cell, or fit with --categorical or --ignore for this column."
                )
            start += column.width
        return np.ascontiguousarray(features.T)


@contextmanager
def _in_column(table: Table, name: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{table.name}, column {name!r}: {error}") from error


def fit_encoding(table: Table, sample: Chunk, label: str, choices: ColumnChoices) -> Encoding:
    kinds = choices.kinds(table, label)

    def fit(name: str, most_categories: int) -> Column:
        if name == label:
            return Column(name, IGNORED, "the label")
        with _in_column(table, name):
            cells = table.column(sample, name)
            return fit_column(name, cells, sample.rows, table.notation, kinds.get(name), most_categories)

    columns = [fit(name, _MOST_CATEGORIES) for name in table.names]
    widths = np.array([column.width for column in columns if column.kind == CATEGORY])
    most = next(
        (n for n in range(_MOST_CATEGORIES, 2, -1) if widths.clip(0, n).sum() <= _CATEGORY_FEATURES), 2
    )
    columns = [fit(c.name, most) if len(c.categories) > most else c for c in columns]
    encoding = Encoding(columns, label, table.delimiter, table.notation.decimal, table.notation.day_first)
    if not encoding.width:
        raise UserError(
            f"{table.name} has no column to learn from: "
            + ", ".join(f"{column.name[:40]!r} is {column.note}" for column in columns[:8])
            + ". If its cells were not told apart, give --delimiter."
        )
    return encoding
