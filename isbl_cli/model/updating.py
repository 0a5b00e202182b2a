"""Update a model with one more table, which it may have learnt in part before."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from isbl_cli.encoders.drift import OUT_OF_RANGE, Shift
from isbl_cli.errors import UserError
from isbl_cli.learners.core.labels import UNLABELED
from isbl_cli.learners.plus.memory import ADDED, CHANGED, REPEATED, Memory
from isbl_cli.model.history import Fingerprint
from isbl_cli.model.ledger import label_digests
from isbl_cli.model.scores import Scores
from isbl_cli.model.table_model import PLUS, Rows, TableModel
from isbl_cli.model.teaching import Lesson, identify, join, teach
from isbl_cli.model.training import (
    Source,
    classes_of,
    fit_model,
    mark_skewed,
    note_labels,
    prepare_lesson,
    record_of,
    survey,
    with_classes,
)
from isbl_cli.progress import stage
from isbl_cli.tables.labels import LabelReader
from isbl_cli.tables.reading import Table
from isbl_cli.tables.sampling import draw_sample

_STILL_AGREED = 0.75  # of the labels that a model has learnt, at least, unless their rows have moved
_CHANCE_REPEATS = 0.05  # more of a table's rows than the sieve would match by chance


class Update(NamedTuple):
    model: TableModel
    shifts: list[Shift]
    notices: list[str]  # what this model could not do, and the remedy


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
    table = source.table
    model.encoding.schema.check_label(table)
    fingerprint, shifts = survey(model, table, LabelReader(table, model.rule))
    earlier = [] if again else [batch for batch in model.history if batch.rows_digest == fingerprint.rows]
    # A table's own labels count once, so that giving it again does not undo their corrections.
    own_are_new = not earlier or fingerprint.labels not in ("", earlier[-1].labels_digest)
    if earlier and not model.can_revise:
        known = filled_before(model, table, fingerprint)
        filled = _not_yet_learnt(model, source, known or {}, own_are_new)
        had_labels = any(batch.labels_digest for batch in earlier)
        is_all = len(earlier) == len(model.history) and (fingerprint.labels or not had_labels)
        if is_all and known is not None and (filled or own_are_new):
            return _start_over(
                model, replace(source, filled=replace(source.filled, labels=known | source.filled.labels))
            )
        if (own_are_new and had_labels) or (not model.rows and any(filled.values())):
            raise UserError(f"{table.name} was learnt before with other labels. {_no_revision(model)}")
        source = replace(
            source, filled=replace(source.filled, labels={row: source.filled.labels[row] for row in filled})
        )
    if not (own_are_new or source.filled.labels):
        return None

    labels = LabelReader(table, model.rule, source.filled.labels, ignore_own=not own_are_new)
    sample = draw_sample(table, labels, seed=len(model.history), labeled_only=bool(earlier))
    spellings = with_classes(model.spellings, _in_kind(classes_of(source, labels), model), table.name)
    schema = model.encoding.schema.reconsidered(table, sample.chunk)
    number = model.history.index(earlier[0]) if earlier else len(model.history)
    lesson = replace(prepare_lesson(source, labels, sample, schema, spellings, number), forgetting=forgetting)
    lesson = mark_skewed(lesson, source, sample)
    comparison = _compare(model, lesson, np.isin(sample.chunk.rows, list(source.filled.labels)))
    lesson = replace(lesson, rows=Rows(lesson.rows.values, comparison.memory))
    if earlier and not np.isin(comparison.outcomes, (ADDED, CHANGED)).any():
        return None
    taught = teach(model.recipe, replace(model, overruled=comparison.overruled), lesson)
    note_labels(taught.model, source, sample.chunk, lesson)

    batch = record_of(source, sample, fingerprint)
    batch = replace(batch, forgetting=taught.ageing, n_changed=taught.n_changed, by_update=True)
    if scores := comparison.scores:
        batch = replace(batch, accuracy=scores.accuracy, macro_f1=scores.macro_f1, n_scored=scores.n_rows)
    taught.model.history.append(batch)
    return Update(
        taught.model, shifts, [*comparison.notices, *_notices(model, taught.model, table, lesson, shifts)]
    )


def filled_before(model: TableModel, table: Table, fingerprint: Fingerprint) -> dict[int, str] | None:
    """The labels that were joined to this table, by row number; None if its rows may have moved since."""
    batches = [b for b in model.history if b.rows_digest == fingerprint.rows and b.filled]
    known = {int(row): label for batch in batches for row, label in batch.filled.items()}
    if any(batch.order_digest not in ("", fingerprint.order) for batch in batches):
        return None
    if any(not batch.order_digest for batch in batches):
        keys, agreed = np.array(list(model.spellings), object), 0
        for chunk in table.chunks():
            if len(chunk := chunk.take(np.flatnonzero(np.isin(chunk.rows, list(known))))):
                given = [model.rule.key(known[row]) for row in chunk.rows]
                agreed += np.sum(keys[model.judge(model.read(table, chunk)).codes] == given)
        return known if agreed >= _STILL_AGREED * len(known) else None
    return known


def _not_yet_learnt(
    model: TableModel, source: Source, known: dict[int, str], own_are_new: bool
) -> dict[int, str]:
    """For each filled row whose label is not the one learnt: the key of that one, or "" if it had none."""
    filled, rule, before = source.filled.labels, model.rule, dict[int, str]()
    if filled and not own_are_new:
        reader = LabelReader(source.table, rule)
        for chunk in source.table.chunks():
            chunk = chunk.take(np.flatnonzero(np.isin(chunk.rows, list(filled))))
            before |= dict(zip(chunk.rows.tolist(), reader.read_own(chunk), strict=True))
    before |= {row: rule.key(label) for row, label in known.items()}
    return {row: before.get(row, "") for row, label in filled.items() if rule.key(label) != before.get(row)}


def _start_over(model: TableModel, source: Source) -> Update:
    """The model knows no other table, so a new fit loses nothing, and can replace any label."""
    fresh = fit_model(model.recipe, source)[0]
    fresh.spellings = {key: model.spellings.get(key, label) for key, label in fresh.spellings.items()}
    fresh.history = [replace(fresh.history[0], by_update=True)]
    return Update(fresh, [], ["This table is all that the model had learnt, so it was fitted anew."])


class _Comparison(NamedTuple):
    memory: Memory  # the lesson's, as it is to be learnt
    outcomes: np.ndarray  # as in a `Merger`
    overruled: np.ndarray  # the model's, with the labels that this lesson corrects
    scores: Scores | None  # on fair labels of rows that had none
    notices: list[str]


def _compare(model: TableModel, lesson: Lesson, is_filled: np.ndarray) -> _Comparison:
    """Set a lesson's labels against those that the model has."""
    memory, overruled, notices = lesson.rows.memory, model.overruled, []
    values, keys = lesson.schema.conform(lesson.rows.values), np.array([*lesson.spellings, ""], object)
    digests, outcomes = model.digests(values), ADDED * memory.labeled
    known = model.rows.take(np.flatnonzero(model.rows.memory.labeled)) if model.rows else None
    nameless = identify(lesson.schema, *([known.values] if known else []), values)[2][
        len(known.values) if known else 0 :
    ]
    if known:
        both, merger = join(lesson.schema, known, lesson.rows)
        outcomes, old = merger.outcomes, merger.overruled
        if not (outcomes == REPEATED).any():  # a table of corrections
            lost = label_digests(model.digests(both.take(old)), keys[known.memory.codes[old]])
            overruled = np.union1d(overruled, lost)
        elif (
            stale := (outcomes == CHANGED)
            & ~is_filled
            & np.isin(label_digests(digests, keys[memory.codes]), overruled)
        ).any():
            memory, outcomes = (
                replace(memory, codes=np.where(stale, UNLABELED, memory.codes)),
                outcomes * ~stale,
            )
            notices.append(
                f"{stale.sum():,} of its labels were corrected earlier, and the corrections stay. "
                "To undo them, give those rows alone."
            )
        if count := np.sum(nameless & (outcomes == ADDED) & ~is_filled):
            notices.append(
                f"{count:,} labels were added to those of equal rows, which are too common to be told apart. "
                "To correct a label of such a row, use isbl audit."
            )
    if not model.can_revise:
        memory = replace(memory, repeated=(outcomes == ADDED) & ~nameless & model.learnt.holds(digests))
        if memory.repeated.sum() > _CHANCE_REPEATS * memory.labeled.sum():
            notices.append(
                f"About {memory.repeated.sum():,} of these rows were learnt before, and now count twice."
            )
    scores = None
    if len(scored := np.flatnonzero((outcomes == ADDED) & ~memory.picked & ~memory.repeated)):
        pairs = zip(keys[memory.codes[scored]], keys[model.judge(values.take(scored)).codes], strict=True)
        scores = Scores.from_pairs(Counter(pairs), lesson.spellings)
    if isinstance(model.digested, int):
        memory = replace(memory, picked=memory.labeled)
        notices.append(
            "This model began in isbl 0.1.0, and cannot tell new rows from those that it has learnt. "
            "So its estimate may be too high, and it backs no --precision. Run isbl fit for that."
        )
    return _Comparison(memory, outcomes, overruled, scores, notices)


def _in_kind(labels: dict[str, Any], model: TableModel) -> dict[str, Any]:
    """New classes are text if the model's are."""
    as_text = isinstance(next(iter(model.spellings.values())), str)
    return {key: str(label) if as_text else label for key, label in labels.items()}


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


def _notices(
    before: TableModel, after: TableModel, table: Table, lesson: Lesson, shifts: list[Shift]
) -> Iterator[str]:
    if unknown := lesson.schema.unknown(table):
        lacks = (
            ""
            if table.find(before.rule.column) is not None
            else f" Labels are read only from {before.rule.column!r}."
        )
        listed = ", ".join(map(repr, unknown[:5]))
        yield f"The first table had no column {listed}. To learn from that, run isbl fit.{lacks}"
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
