"""A table's columns: what each holds, and how a later table is lined up with them and read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from math import prod

import pandas as pd
import pyarrow as pa

from isbl_cli.encoders.categories import case_matters
from isbl_cli.errors import UserError
from isbl_cli.tables.cells import as_text, name_key
from isbl_cli.tables.labels import LabelRule
from isbl_cli.tables.reading import Chunk, Table
from isbl_cli.tables.values import CATEGORY, DATE, IDENTIFIER, NUMBER, infer_kind, read_values

PIXEL, IGNORED, LABEL = "pixel", "ignored", "label"
_REPEATS = 3
CONSTANT, EMPTY = "constant", "empty"  # the notes on a column that may yet come into play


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
class Column:
    name: str
    kind: str
    asked: bool = False  # the user named its kind
    note: str = ""
    # What the training rows were like, to tell when later ones differ:
    constant: float | str | None = None  # its only value; "" if it had none
    low: float | None = None
    high: float | None = None
    missing: float | None = None  # the share of rows
    rare: float | None = None  # the share of new rows expected in none of its categories
    cased: bool = False  # letter case tells its values apart

    @property
    def type(self) -> pa.DataType:
        return pa.float64() if self.kind in (NUMBER, DATE, PIXEL) else pa.string()


@dataclass(frozen=True)
class Schema:
    """Every column of the first table, in its order, and that file's conventions."""

    columns: list[Column]
    label: str
    delimiter: str | None
    decimal: str | None
    day_first: bool | None
    marks: dict[str, str] = field(default_factory=dict)  # each number column's decimal mark, by `name_key`
    units: dict[str, str] = field(default_factory=dict)

    @staticmethod
    def infer(table: Table, sample: Chunk, rule: LabelRule, choices: ColumnChoices) -> "Schema":
        asked = choices.kinds(table, rule.column) | {rule.column: LABEL}

        def column(name: str) -> Column:
            kind = asked.get(name) or infer_kind(table, sample, name)
            cased = rule.keep_case or (kind == CATEGORY and case_matters(table.column(sample, name)))
            return Column(name, kind, name in asked, cased=cased)

        return Schema(list(map(column, table.names)), rule.column, table.delimiter, None, None)

    @property
    def cased(self) -> set[str]:
        return {column.name for column in self.columns if column.cased}

    @property
    def inputs(self) -> list[Column]:
        """All but the label and those that the user left out, which are never read or remembered."""
        return [column for column in self.columns if column.kind not in (LABEL, IGNORED)]

    def noting(self, table: Table) -> "Schema":
        """With the conventions that reading the first table has settled."""
        notation, numbers = table.notation, [c.name for c in self.columns if c.kind in (NUMBER, PIXEL)]
        marks = {name_key(name): mark for name in numbers if (mark := notation.mark_of(name))}
        return replace(
            self, decimal=notation.decimal, day_first=notation.day_first, marks=marks, units=notation.units
        )

    def match(self, table: Table, needed: list[str]) -> None:
        """Line a later table up with the first: by name or, if it has no header, by position."""
        names = [column.name for column in self.columns]
        if not table.has_header:
            layouts = {len(each): each for each in (names, [name for name in names if name != self.label])}
            if len(table.names) not in layouts:
                raise UserError(
                    f"{table.name} has {len(table.names)} columns and no header. It needs the "
                    f"{len(names)} columns that the model was fitted on, in their order, or their names."
                )
            table.rename(layouts[len(table.names)])
        if missing := [name for name in needed if table.find(name) is None]:
            more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
            raise UserError(
                f"{table.name} has no column {', '.join(map(repr, missing[:5]))}{more}, "
                "which the model needs. "
                f"Its columns are {', '.join(table.names[:10])}{', …' if len(table.names) > 10 else '.'}"
            )
        if table.delimiter == self.delimiter:
            table.notation.usual_decimal = self.decimal or table.notation.usual_decimal
            table.notation.remembered = self.marks
        table.notation.usual_day_first, table.notation.units = self.day_first, dict(self.units)

    def unknown(self, table: Table) -> list[str]:
        known = {name_key(name) for name in (self.label, *(column.name for column in self.columns))}
        return [name for name in table.names if name_key(name) not in known]

    def check_label(self, table: Table) -> None:
        """A table may lack the label column, but not because its name is mistyped."""
        extra = list(map(name_key, self.unknown(table)))
        if table.find(self.label) is None and (close := get_close_matches(name_key(self.label), extra, 1)):
            raise UserError(
                f"{table.name} has {close[0]!r} but no label column {self.label!r}. Rename or drop it."
            )

    def reconsidered(self, table: Table, sample: Chunk) -> "Schema":
        """A column that was empty, or one number throughout, had too little in it to settle its kind.

        Nor had one that rose through the first table, if its numbers now repeat.
        """

        def reconsider(column: Column) -> Column:
            if column.asked or table.find(column.name) is None:
                return column
            if column.kind == IDENTIFIER:
                cells = table.column(sample, column.name)
                repeats = len(sample) - len(as_text(cells).unique()) >= max(_REPEATS, len(sample) / 100)
                if repeats and not cells.null_count and infer_kind(table, sample, column.name) == NUMBER:
                    return replace(column, kind=NUMBER)
            if column.note not in (CONSTANT, EMPTY):
                return column
            kind = infer_kind(table, sample, column.name)
            if column.constant in ("", None):
                return replace(column, kind=kind)
            return replace(column, kind=kind, constant=None) if kind == CATEGORY != column.kind else column

        return replace(
            self, columns=[reconsider(column) for column in self.columns], units=table.notation.units
        )

    def read(self, table: Table, chunk: Chunk, names: list[str] | None = None) -> pa.RecordBatch:
        """The values of some inputs, by default all. One that the table lacks is null, or its constant."""
        wanted = set(names or (column.name for column in self.inputs))

        def read(column: Column) -> pa.Array:
            if table.find(column.name) is not None:
                return read_values(table, chunk, column.name, NUMBER if column.kind == PIXEL else column.kind)
            empty = column.constant == "" and column.type == pa.float64()
            return pa.repeat(pa.scalar(float("nan") if empty else column.constant, column.type), len(chunk))

        return pa.record_batch({column.name: read(column) for column in self.inputs if column.name in wanted})

    def conform(self, values: pa.RecordBatch) -> pa.RecordBatch:
        """Values that were read before a column's kind was reconsidered."""

        def convert(cells: pa.Array, kind: pa.DataType) -> pa.Array:
            if cells.type == kind:
                return cells
            if kind == pa.string():
                return as_text(cells)
            return pa.array(
                pd.to_numeric(cells.to_pandas(), errors="coerce").to_numpy(float), from_pandas=False
            )

        return pa.record_batch({c.name: convert(values[c.name], c.type) for c in self.inputs})
