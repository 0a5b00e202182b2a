"""Read a table of any length into a lesson, and fit a model to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from isbl_cli.encoders.columns import Schema
from isbl_cli.encoders.drift import Drift, Shift
from isbl_cli.encoders.encoding import plain_features
from isbl_cli.errors import UserError
from isbl_cli.learners.plus.memory import Memory
from isbl_cli.model.fairness import look_random
from isbl_cli.model.history import Batch, Fingerprint
from isbl_cli.model.ledger import label_digests
from isbl_cli.model.table_model import Recipe, Rows, TableModel
from isbl_cli.model.teaching import Lesson, teach
from isbl_cli.tables.filled import Filled
from isbl_cli.tables.labels import MAX_CLASSES, LabelReader, class_numbers
from isbl_cli.tables.reading import Chunk, Table
from isbl_cli.tables.sampling import Sample, draw_sample

_OVERFLOW_CELLS = 4_000_000  # of labelled rows beyond the sample, learnt at a time


@dataclass(frozen=True)
class Source:
    """A table, and what the user says about its rows."""

    table: Table
    filled: Filled = field(default_factory=Filled)
    weights: np.ndarray | None = None  # by row
    values: dict[str, Any] = field(default_factory=dict)  # by class key, labels that are not text


def fit_model(recipe: Recipe, source: Source) -> tuple[TableModel, Lesson]:
    table = source.table
    recipe.learner()  # a wrong setting is refused before the table is read
    labels = LabelReader(table, recipe.rule, source.filled.labels)
    sample = draw_sample(table, labels, recipe.seed)
    if len(labels.spellings) < 2:
        found = next((f"only the class {name!r}" for name in labels.classes().values()), "no labels")
        raise UserError(
            f"{table.name}: column {recipe.rule.column!r} has {found}. Label rows of at least two classes; "
            "isbl suggest says which."
        )
    schema = Schema.infer(table, sample.chunk, recipe.rule, recipe.choices)
    spellings = dict(sorted(classes_of(source, labels).items(), key=lambda pair: pair[1]))
    lesson = prepare_lesson(source, labels, sample, schema, spellings, 0)
    lesson = replace(lesson, schema=schema.noting(table))
    lesson = mark_skewed(lesson, source, sample)
    model = teach(recipe, None, lesson).model
    model.merged_spellings = labels.merged()
    whole = [(sample.chunk, lesson.rows.values)] if len(sample.chunk) == sample.n_rows else None
    model.history.append(record_of(source, sample, survey(model, table, labels, whole)[0]))
    note_labels(model, source, sample.chunk, lesson)
    return model, lesson


def prepare_lesson(
    source: Source,
    labels: LabelReader,
    sample: Sample,
    schema: Schema,
    spellings: dict[str, Any],
    number: int,
) -> Lesson:
    """`number` is the table's in the model's history."""
    table, keys = source.table, list(spellings)

    def rows_of(chunk: Chunk, codes: np.ndarray) -> Rows:
        weights = 1.0 if source.weights is None else source.weights[chunk.rows - 1]
        picked = np.isin(chunk.rows, list(source.filled.picked))
        return Rows(schema.read(table, chunk), Memory.of(codes, number, chunk.rows, weights, picked))

    def overflow() -> Iterator[Rows]:
        parts, codes = list[Chunk](), list[np.ndarray]()
        for chunk in table.chunks():
            found = class_numbers(labels.read(chunk), keys)
            left = np.flatnonzero((found >= 0) & ~np.isin(chunk.rows, sample.chunk.rows))
            parts, codes = [*parts, chunk.take(left)], [*codes, found[left]]
            last = chunk.rows[-1] == sample.n_rows
            if (count := sum(map(len, parts))) and (last or count * len(table.names) > _OVERFLOW_CELLS):
                yield rows_of(Chunk.join(parts), np.concatenate(codes))
                parts, codes = [], []

    codes = class_numbers(sample.keys, keys)
    return Lesson(
        schema,
        spellings,
        rows_of(sample.chunk, codes),
        overflow() if sample.n_labeled > np.sum(codes >= 0) else (),
    )


def mark_skewed(lesson: Lesson, source: Source, sample: Sample) -> Lesson:
    """Take labels as picked if their rows are unlike the table's others. Filled ones are tested apart."""
    memory, filled = lesson.rows.memory, np.isin(sample.chunk.rows, list(source.filled.labels))
    if memory.labeled.all() or not memory.labeled.any():
        return lesson
    X, picked = plain_features(lesson.schema, lesson.rows.values), memory.picked.copy()
    for group in (filled, ~filled):
        group = group & memory.labeled & ~memory.picked
        picked |= group & (not look_random(X[group], X[~group]))
    return replace(lesson, rows=Rows(lesson.rows.values, replace(memory, picked=picked)))


def survey(
    model: TableModel, table: Table, labels: LabelReader, read: list[tuple[Chunk, Any]] | None = None
) -> tuple[Fingerprint, list[Shift]]:
    """One pass over the whole table, unless it is already `read`. It checks every cell."""
    fingerprint, drift = Fingerprint(), Drift(model.encoding)
    for chunk, values in read or ((chunk, model.read(table, chunk)) for chunk in table.chunks()):
        fingerprint.add(model.digests(values), chunk.rows, labels.read_own(chunk))
        if model.history:
            drift.add(values)
    return fingerprint, drift.shifts()


def note_labels(model: TableModel, source: Source, chunk: Chunk, lesson: Lesson) -> None:
    """Record which rows have been learnt with a label, and which of the table's own labels were overruled."""
    labeled = np.flatnonzero(lesson.rows.memory.labeled)
    digests = model.digests(lesson.schema.conform(lesson.rows.values.take(labeled)))
    model.learnt = model.learnt.adding(digests)
    if source.filled.labels:
        own = LabelReader(source.table, model.rule).read_own(chunk.take(labeled))
        lost = (own != "") & (class_numbers(own, list(lesson.spellings)) != lesson.rows.memory.codes[labeled])
        model.overruled = np.union1d(model.overruled, label_digests(digests[lost], own[lost]))


def classes_of(source: Source, labels: LabelReader) -> dict[str, Any]:
    return {key: source.values.get(key, spelling) for key, spelling in labels.classes().items()}


def with_classes(known: dict[str, Any], found: dict[str, Any], source: str) -> dict[str, Any]:
    """Labels by class key. New classes go last, so that the known ones keep their numbers."""
    merged = known | found | known
    if len(merged) > MAX_CLASSES:
        raise UserError(f"{source} would take the model past its limit of {MAX_CLASSES} classes.")
    return merged


def record_of(source: Source, sample: Sample, fingerprint: Fingerprint) -> Batch:
    return Batch(
        Path(source.table.name).name,
        datetime.now(UTC).date().isoformat(),
        sample.n_rows,
        sample.n_labeled,
        fingerprint.rows,
        fingerprint.labels,
        {str(row): label for row, label in source.filled.labels.items()},
        order_digest=fingerprint.order,
    )
