"""Fit a model to a table of any length, and update it with more."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from isbl_cli.encoders.columns import Schema
from isbl_cli.encoders.drift import OUT_OF_RANGE, Drift, Shift
from isbl_cli.encoders.encoding import plain_features
from isbl_cli.encoders.identity import row_ids
from isbl_cli.errors import UserError
from isbl_cli.learners.plus.memory import Memory
from isbl_cli.model.fairness import look_random
from isbl_cli.model.history import Batch, Fingerprint, filled_labels
from isbl_cli.model.scores import Scores
from isbl_cli.model.table_model import PLUS, Recipe, Rows, TableModel
from isbl_cli.model.teaching import Lesson, join, teach
from isbl_cli.progress import stage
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


class Update(NamedTuple):
    model: TableModel
    shifts: list[Shift]
    notices: list[str]  # what this model could not do, and the remedy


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
    spellings = dict(sorted(_classes(source, labels).items(), key=lambda pair: pair[1]))
    lesson = prepare_lesson(source, labels, sample, schema, spellings)
    lesson = replace(lesson, schema=schema.noting(table))
    lesson = mark_skewed(lesson, source, sample)
    model = teach(recipe, None, lesson).model
    model.merged_spellings = labels.merged()
    whole = [(sample.chunk, lesson.rows.values)] if len(sample.chunk) == sample.n_rows else None
    model.history.append(record_of(source, sample, survey(model, table, labels, whole)[0]))
    return model, lesson


@stage("Updating")
def update_model(
    model: TableModel, source: Source, forgetting: float = 1.0, again: bool = False
) -> Update | None:
    """Score the table's new labels, then learn from it. Returns None if it holds nothing new.

    With `again`, a table counts even if it was learnt before. `model` is left as it was.
    """
    if not 0 < forgetting <= 1:
        raise UserError(f"The forgetting factor must be above 0 and at most 1, not {forgetting}.")
    if model.learner is None:
        raise UserError("This model was exported, and only predicts. Use the one that it was exported from.")
    table, filled = source.table, source.filled.labels
    model.encoding.schema.check_label(table)
    fingerprint, shifts = survey(model, table, LabelReader(table, model.rule))
    earlier = [] if again else [batch for batch in model.history if batch.rows_digest == fingerprint.rows]
    # A table's own labels count once, so that giving it again does not undo their corrections.
    own_are_new = not earlier or fingerprint.labels not in ("", earlier[-1].labels_digest)
    if earlier and not model.can_revise:
        known = filled_labels(earlier)
        key = model.rule.key
        filled = {row: label for row, label in filled.items() if key(label) != key(known.get(row, ""))}
        had_labels = any(batch.labels_digest for batch in earlier)
        is_all = len(earlier) == len(model.history) and (fingerprint.labels or not had_labels)
        if is_all and (filled or own_are_new):
            return _start_over(model, replace(source, filled=replace(source.filled, labels=known | filled)))
        had_own = own_are_new and had_labels
        if had_own or (not model.rows and (filled.keys() & known or _relabels(table, model, filled))):
            raise UserError(f"{table.name} was learnt before with other labels. {_no_revision(model)}")
    if not (own_are_new or filled):
        return None

    labels = LabelReader(table, model.rule, filled, ignore_own=not own_are_new)
    sample = draw_sample(table, labels, seed=len(model.history), labeled_only=bool(earlier))
    spellings = with_classes(model.spellings, _classes(source, labels), table.name)
    schema = model.encoding.schema.reconsidered(table, sample.chunk)
    lesson = replace(prepare_lesson(source, labels, sample, schema, spellings), forgetting=forgetting)
    lesson = mark_skewed(lesson, source, sample)
    scores, anything_new = _score_new_labels(model, lesson)
    if earlier and not anything_new:
        return None
    taught = teach(model.recipe, model, lesson)

    batch = record_of(replace(source, filled=Filled(filled)), sample, fingerprint)
    batch = replace(batch, forgetting=taught.ageing, n_changed=taught.n_changed, by_update=True)
    if scores:
        batch = replace(batch, accuracy=scores.accuracy, macro_f1=scores.macro_f1, n_scored=scores.n_rows)
    taught.model.history.append(batch)
    return Update(taught.model, shifts, list(_notices(model, taught.model, lesson, shifts)))


def _start_over(model: TableModel, source: Source) -> Update:
    """The model knows no other table, so a new fit loses nothing, and can replace any label."""
    fresh = fit_model(model.recipe, source)[0]
    fresh.spellings = {key: model.spellings.get(key, label) for key, label in fresh.spellings.items()}
    fresh.history = [replace(fresh.history[0], by_update=True)]
    return Update(fresh, [], ["This table is all that the model had learnt, so it was fitted anew."])


def _relabels(table: Table, model: TableModel, filled: dict[int, str]) -> bool:
    """Whether any of these rows has a label of its own."""
    reader = LabelReader(table, model.rule)
    return any((reader.read_own(c)[np.isin(c.rows, list(filled))] != "").any() for c in table.chunks())


def prepare_lesson(
    source: Source, labels: LabelReader, sample: Sample, schema: Schema, spellings: dict[str, Any]
) -> Lesson:
    table, keys = source.table, list(spellings)

    def rows_of(chunk: Chunk, codes: np.ndarray) -> Rows:
        weights = 1.0 if source.weights is None else source.weights[chunk.rows - 1]
        picked = np.isin(chunk.rows, list(source.filled.picked))
        return Rows(
            schema.read(table, chunk), Memory.of(np.zeros(len(chunk), np.uint64), codes, weights, picked)
        )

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
    for chunk, values in read or ((chunk, model.encoding.read(table, chunk)) for chunk in table.chunks()):
        fingerprint.add(model.digests(table, chunk, values), labels.read_own(chunk))
        if model.history:
            drift.add(values)
    return fingerprint, drift.shifts()


def _score_new_labels(model: TableModel, lesson: Lesson) -> tuple[Scores | None, bool]:
    """The scores on fair labels of rows that had none; and whether any label is new or changed."""
    rows = lesson.rows
    unseen, anything_new = rows.memory.labeled, True
    if model.rows:
        known = model.rows.take(np.flatnonzero(model.rows.memory.labeled))
        values, merger = join(lesson.schema, known, rows.take(np.flatnonzero(unseen)))
        ids, n_known = row_ids(values, lesson.schema.cased), len(known.values)
        unseen[unseen] = ~np.isin(ids[n_known:], ids[:n_known])
        anything_new = bool(merger.n_added or merger.n_changed)
    if not len(scored := np.flatnonzero(unseen & ~rows.memory.picked)):
        return None, anything_new
    keys = np.array(list(lesson.spellings), object)
    pairs = zip(
        keys[rows.memory.codes[scored]], keys[model.judge(rows.values.take(scored)).codes], strict=True
    )
    return Scores.from_pairs(Counter(pairs), lesson.spellings), anything_new


def _no_revision(model: TableModel) -> str:
    if model.rows:
        cause = (
            f"{model.learner.settled_.class_count.sum():,} of this model's labels are no longer in its memory"
        )
    else:
        cause = (
            "This model has no memory"
            if model.recipe.method == PLUS
            else f"{model.recipe.method} keeps no rows"
        )
    return (
        f"{cause}, so it cannot replace {'those' if model.rows else 'a label'}: "
        "one given again counts beside the old. "
        f"To correct labels, run isbl fit on all the tables, with {PLUS} and its memory."
    )


def _notices(before: TableModel, after: TableModel, lesson: Lesson, shifts: list[Shift]) -> Iterator[str]:
    if not before.can_revise and lesson.rows.memory.labeled.any():
        yield _no_revision(before)
    if after.history[-1].forgetting > lesson.forgetting * (1 + 1e-9):
        yield (
            f"The past was weighed by {after.history[-1].forgetting:.2g}, not {lesson.forgetting:g}: "
            "it is forgotten only as far as new labels take its place."
        )
    if before.recipe.method != PLUS:
        grown = before.encoding.grown(lesson.schema, lesson.rows.values).blocks[len(before.encoding.blocks) :]
        if names := dict.fromkeys(
            [*(block.columns[0] for block in grown), *(shift.column for shift in shifts)]
        ):
            listed = ", ".join(map(repr, list(names)[:5]))
            yield (
                f"{before.recipe.method} keeps the encoding of its first table, so it cannot learn "
                f"what is new in {listed}. Run isbl fit on a table that has it, or use {PLUS}."
            )
    elif any(shift.kind == OUT_OF_RANGE for shift in shifts):
        remedy = "run isbl fit on the new rows" if after.learner.settled_ else "update with --forget 0.01"
        yield f"If a column has changed its unit for good, {remedy}, with enough labels to replace the old."


def _classes(source: Source, labels: LabelReader) -> dict[str, Any]:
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
    )
