"""Fit one model to many files, each read apart under the first file's columns and nodes."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from isbl_cli.encoders.columns import Schema
from isbl_cli.errors import UserError
from isbl_cli.learners.core.labels import UNLABELED, moved
from isbl_cli.learners.plus.classifier import MEMORY_ROWS
from isbl_cli.learners.plus.memory import labels_that_stay, sample_unlabeled
from isbl_cli.model.history import Batch
from isbl_cli.model.table_model import PLUS, Recipe, Rows, TableModel
from isbl_cli.model.teaching import Lesson, check_sums, join, teach
from isbl_cli.model.training import (
    Source,
    fit_model,
    mark_skewed,
    prepare_lesson,
    record_of,
    survey,
    with_classes,
)
from isbl_cli.progress import stage
from isbl_cli.tables.filled import read_filled
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.labels import LabelReader, class_numbers, label_column
from isbl_cli.tables.reading import open_table
from isbl_cli.tables.sampling import draw_sample
from isbl_cli.workers import Workers

_LEAST_ROWS = 2000  # that a worker may send back

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Shard:
    """All that a worker sends back."""

    schema: Schema
    spellings: dict[str, Any]
    rows: Rows  # its share of the memory; for a learner of sums, of the rows that calibrate it
    sums: Any  # of its other labelled rows; for a learner of sums, of all its rows
    batch: Batch
    digests: np.ndarray  # of its labelled rows


@stage("Fitting")
def fit_files(
    recipe: Recipe, paths: Sequence[Path], reading: ReadOptions, filled: list[Path], workers: Workers
) -> TableModel:
    """Only workers open the files. Their results are added in the order of `paths`, wherever made."""
    if any(str(path) == "-" for path in paths) and not (workers.serial and len(paths) == 1):
        raise UserError("Standard input cannot be one of several tables, or go to other workers.")
    if workers.scheduler:
        paths, filled = [path.absolute() for path in paths], [path.absolute() for path in filled]
    if len(paths) == 1:
        return next(workers.map(_fit_first, (recipe, reading, filled, 0), paths))[0]

    # Until all are in, the rows are needed even if the model will not keep them.
    learner, quota = recipe.learner(), max(_LEAST_ROWS, 2 * MEMORY_ROWS // len(paths))
    params = {key: value for key, value in recipe.params.items() if key != "memory_rows" or value}
    interim = replace(recipe, memory=True, estimate=False, params=params)
    ((base, rows),) = workers.map(_fit_first, (interim, reading, filled, quota), paths[:1])
    model = replace(base, recipe=replace(recipe, rule=base.recipe.rule), history=list(base.history))
    shards = workers.map(read_shard, (replace(base, rows=None), reading, quota), list(enumerate(paths))[1:])
    if recipe.method != PLUS:
        return _sum_shards(model, rows, _renumbered(model, shards))
    model.learner = copy(base.learner).set_params(memory_rows=learner.memory_rows)
    return _remember_shards(model, _renumbered(model, shards))


def _fit_first(common: tuple[Recipe, ReadOptions, list[Path], int], path: Path) -> tuple[TableModel, Rows]:
    recipe, reading, filled, quota = common
    with open_table(path, reading, [recipe.rule.column]) as table:
        rule = replace(recipe.rule, column=label_column(table, recipe.rule.column, may_be_new=bool(filled)))
        source = Source(table, read_filled(filled, table, rule, reading.encoding))
        model, lesson = fit_model(replace(recipe, rule=rule), source)
    return model, _thinned(lesson.schema, None, lesson.rows, quota)[0]


def read_shard(common: tuple[TableModel, ReadOptions, int], task: tuple[int, Path]) -> _Shard:
    (base, reading, quota), (number, path) = common, task
    with base.open(path, reading) as table:
        base.encoding.schema.check_label(table)
        source, labels = Source(table), LabelReader(table, base.rule)
        sample = draw_sample(table, labels, seed=1)
        batch = record_of(source, sample, survey(replace(base, history=[]), table, labels)[0])
        spellings = with_classes(base.spellings, labels.classes(), table.name)
        schema = base.encoding.schema.reconsidered(table, sample.chunk)
        lesson = mark_skewed(
            prepare_lesson(source, labels, sample, schema, spellings, number), source, sample
        )
        rows, leaving = _thinned(schema, None, lesson.rows, quota)
        if base.recipe.method != PLUS:
            sums = teach(base.recipe, base, lesson).model.learner.increment(base.learner)
        else:
            sums = _settled(base, len(spellings), chain([leaving], lesson.overflow), None)
    digests = base.digests(lesson.rows.values.filter(lesson.rows.memory.labeled))
    return _Shard(schema, spellings, rows, sums, batch, digests)


def _thinned(schema: Schema, old: Rows | None, new: Rows, capacity: int) -> tuple[Rows, Rows]:
    """Merge rows, and split them into those that stay and the labelled ones that there is no room for."""
    values, merger = join(schema, old, new)
    # Files have no order in time.
    rows = Rows(values.take(merger.sources), replace(merger.memory, arrivals=0 * merger.memory.arrivals))
    staying = labels_that_stay(rows.memory, capacity)
    kept = staying | sample_unlabeled(rows.memory, capacity - int(staying.sum()))
    return rows.take(np.flatnonzero(kept)), rows.take(np.flatnonzero(rows.memory.labeled & ~staying))


def _settled(model: TableModel, n_classes: int, parts: Iterable[Rows], sums: Any) -> Any:
    for rows in parts:
        if len(rows.values):
            X = model.encoding.transform(rows.values)
            sums = model.learner.sums_of(X, rows.memory, np.arange(n_classes)).plus(sums)
    return sums


def _renumbered(model: TableModel, shards: Iterator[_Shard]) -> Iterator[tuple[_Shard, np.ndarray]]:
    """Each shard, with the model's numbers for its classes. The model gets their names and histories."""
    seen = {batch.rows_digest: batch for batch in model.history}
    for shard in shards:
        batch = shard.batch
        if (twin := seen.setdefault(batch.rows_digest, batch)) is not batch:
            if twin.labels_digest != batch.labels_digest:
                raise UserError(
                    f"{batch.source} has the rows of {twin.source} with other labels. Give only one."
                )
            log.warning(f"{batch.source} holds the same as {twin.source}, and counts once.")
            continue
        model.spellings = with_classes(model.spellings, shard.spellings, batch.source)
        model.history.append(batch)
        model.learnt = model.learnt.adding(shard.digests)
        numbers = class_numbers(np.array(list(shard.spellings), object), list(model.spellings))
        memory = shard.rows.memory
        memory = replace(memory, codes=np.where(memory.labeled, numbers[memory.codes], UNLABELED))
        yield replace(shard, rows=Rows(shard.rows.values, memory)), numbers


def _remember_shards(model: TableModel, shards: Iterator[tuple[_Shard, np.ndarray]]) -> TableModel:
    """Gather one memory from all the files, and teach it once."""
    learner, schema, rows = model.learner, model.encoding.schema, model.rows
    for shard, numbers in shards:
        classes, sums = np.arange(len(model.spellings)), learner.settled_
        sums = sums and sums.carried(np.arange(len(sums.class_count)), classes, 1)
        sums = shard.sums.carried(numbers, classes, 1).plus(sums) if shard.sums else sums
        pairs = zip(schema.columns, shard.schema.columns, model.encoding.schema.columns, strict=True)
        schema = replace(schema, columns=[ours if new == old else new for ours, new, old in pairs])
        rows, leaving = _thinned(schema, rows, shard.rows, 2 * MEMORY_ROWS)
        learner.settled_ = _settled(model, len(classes), [leaving], sums)
    assert rows is not None
    classes = np.arange(len(model.spellings))
    learner.class_count_, learner.class_mass_ = (
        moved(counts, learner.classes_, classes) for counts in (learner.class_count_, learner.class_mass_)
    )
    learner.classes_ = classes
    return teach(model.recipe, replace(model, rows=None), Lesson(schema, model.spellings, rows)).model


def _sum_shards(model: TableModel, rows: Rows, shards: Iterator[tuple[_Shard, np.ndarray]]) -> TableModel:
    """Add the sums, then calibrate the whole on a sample of all the files."""
    schema = model.encoding.schema

    def increments() -> Iterator[Any]:
        nonlocal rows
        for shard, numbers in shards:
            rows = _thinned(schema, rows, shard.rows, MEMORY_ROWS)[0]
            yield replace(shard.sums, classes=numbers)

    learner = deepcopy(model.learner).absorb(increments())
    X = model.encoding.transform(rows.values)
    return check_sums(model.recipe, model, model.encoding, learner, model.spellings, X, rows.memory, None)
