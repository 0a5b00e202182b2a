"""Give each column its encoders, and turn a table's values into one matrix of features."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from isbl_cli.encoders.block import Block
from isbl_cli.encoders.categories import (
    Categories,
    count_categories,
    fit_categories,
    names_rows,
    share_of_features,
)
from isbl_cli.encoders.columns import CONSTANT, EMPTY, IGNORED, LABEL, PIXEL, Column, ColumnChoices, Schema
from isbl_cli.encoders.numbers import fit_number
from isbl_cli.encoders.pixels import fit_pixels, images_in
from isbl_cli.errors import UserError
from isbl_cli.tables.cells import name_key
from isbl_cli.tables.labels import LabelRule
from isbl_cli.tables.reading import Chunk, Table
from isbl_cli.tables.values import CATEGORY, DATE, IDENTIFIER, NUMBER

_UNUSED = {IGNORED: "as asked", LABEL: "the label", IDENTIFIER: "an identifier", PIXEL: ""}


@dataclass(frozen=True)
class Encoding:
    schema: Schema
    blocks: list[Block]  # in the order of the features

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @cached_property
    def used(self) -> list[str]:
        """The columns that have features."""
        return list(dict.fromkeys(name for block in self.blocks for name in block.columns))

    @cached_property
    def codes(self) -> dict[str, tuple[str, ...]]:
        """By column, the categories that a spreadsheet may take for numbers, and respell."""
        codes: dict[str, tuple[str, ...]] = {}
        for block in self.blocks:
            if isinstance(block, Categories):
                key = name_key(block.columns[0])
                codes[key] = (
                    *codes.get(key, ()),
                    *(c for c in block.categories if c.lstrip("+-.")[:1].isdigit()),
                )
        return codes

    def read(self, table: Table, chunk: Chunk) -> pa.RecordBatch:
        return self.schema.read(table, chunk, self.used)

    def transform(self, values: pa.RecordBatch) -> np.ndarray:
        features, start = np.empty((self.width, len(values)), np.float32), 0
        for block in self.blocks:
            features[start : start + block.width] = block.transform(values).T
            start += block.width
        return np.ascontiguousarray(features.T)

    def grown(self, schema: Schema, values: pa.RecordBatch) -> "Encoding":
        """These blocks as they are, then more for the columns and categories that have come into play."""
        fresh, known = _fit_columns(schema, values, keep_zeros=True), dict[str, list[Block]]()
        for block in self.blocks:
            known.setdefault(block.columns[0], []).append(block)
        added = [new for block in fresh.blocks if (new := block.beyond(known.get(block.columns[0], [])))]
        columns = [
            _widened(old, new) if old.name in known else new
            for old, new in zip(schema.columns, fresh.schema.columns, strict=True)
        ]
        return Encoding(replace(schema, columns=columns), [*self.blocks, *added])


def fit_encoding(schema: Schema, values: pa.RecordBatch, choices: ColumnChoices, seed: int) -> Encoding:
    encoding = _fit_columns(schema, values, keep_zeros=False)
    if choices.image_shape:
        pixels = [column.name for column in schema.columns if column.kind == PIXEL]
        return replace(
            encoding, blocks=[fit_pixels(pixels, values, choices.image_shape, choices.deskew, seed)]
        )
    if not encoding.blocks:
        raise UserError(
            "The table has no column to learn from: "
            + ", ".join(f"{column.name[:40]!r} is {column.note}" for column in encoding.schema.columns[:8])
            + ". If its cells were not told apart, give --delimiter."
        )
    return encoding


def plain_features(schema: Schema, values: pa.RecordBatch) -> np.ndarray:
    """Features that are quick to make, for comparing these rows with each other. Pixels stay as they are."""
    if pixels := [column.name for column in schema.columns if column.kind == PIXEL]:
        return images_in(values, pixels)
    return _fit_columns(schema, values, keep_zeros=False).transform(values)


def encode_table(
    table: Table, sample: Chunk, rule: LabelRule, choices: ColumnChoices, seed: int = 0
) -> Encoding:
    """The encoding that `isbl fit` would give these rows of a first table."""
    schema = Schema.infer(table, sample, rule, choices)
    values = schema.read(table, sample)
    return fit_encoding(schema.noting(table), values, choices, seed)


def _fit_columns(schema: Schema, values: pa.RecordBatch, keep_zeros: bool) -> Encoding:
    """With `keep_zeros`, the value of a column that was constant stays 0, as in the rows that are settled."""
    counts = {c.name: count_categories(values[c.name], c.cased) for c in schema.columns if c.kind == CATEGORY}
    free = {
        c.name for c in schema.columns if c.kind == CATEGORY and not c.asked and names_rows(counts[c.name])
    }
    most = share_of_features([each for name, each in counts.items() if name not in free])
    columns, blocks = [], []
    for column in schema.columns:
        was, found = column.constant if keep_zeros else None, list[Block]()
        column = Column(
            column.name, column.kind, column.asked, _UNUSED.get(column.kind, ""), cased=column.cased
        )
        if column.name in free:
            column = replace(column, note="an identifier or free text")
        elif column.kind == CATEGORY:
            found = fit_categories(
                column.name, counts[column.name], most, None if was is None else str(was), column.cased
            )
            column = _describe_categories(column, counts[column.name], sum(block.width for block in found))
        elif column.kind in (NUMBER, DATE):
            numbers = values[column.name].to_numpy(zero_copy_only=False)
            found = fit_number(
                column.name, numbers, was if isinstance(was, float) else None, column.kind == DATE
            )
            column = _describe_numbers(column, numbers, used=bool(found))
        columns.append(column)
        blocks.append(found)
    ordered = sorted(filter(None, blocks), key=lambda found: found[0].content())
    return Encoding(replace(schema, columns=columns), [block for found in ordered for block in found])


def _describe_numbers(column: Column, numbers: np.ndarray, used: bool) -> Column:
    known, missing = numbers[np.isfinite(numbers)], float(np.isnan(numbers).mean())
    if not used:
        note, constant = (CONSTANT, float(known[0])) if len(known) else (EMPTY, "")
        return replace(column, note=note, constant=constant)
    note = f"{missing:.1%} missing" * bool(missing)
    return replace(column, note=note, low=float(known.min()), high=float(known.max()), missing=missing)


def _describe_categories(column: Column, counts: pd.Series, n_kept: int) -> Column:
    if len(counts) == 1 and not n_kept:
        return replace(column, note=CONSTANT if counts.index[0] else EMPTY, constant=counts.index[0])
    note = f"{len(counts):,} values" + f", the {n_kept} commonest kept" * (n_kept < len(counts) - 1)
    # Values seen only once tell how often a new one will come (Good and Turing).
    rare = counts[(counts == 1) | (np.arange(len(counts)) > n_kept)].sum() / counts.sum()
    return replace(column, note=note, missing=float(counts.get("", 0) / counts.sum()), rare=float(rare))


def _widened(old: Column, new: Column) -> Column:
    """The description of settled rows and new ones together."""
    if new.constant is not None:
        return old
    if old.low is None or new.low is None or old.high is None or new.high is None:
        return new
    return replace(new, low=min(old.low, new.low), high=max(old.high, new.high))
