"""Teach a model new rows: afresh with those that it remembers, or by adding to its sums."""

from collections.abc import Iterable
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from isbl_cli.encoders.columns import Schema
from isbl_cli.encoders.encoding import Encoding, fit_encoding
from isbl_cli.encoders.identity import column_hashes, row_ids
from isbl_cli.errors import UserError, nearest
from isbl_cli.learners.core.checks import Checks
from isbl_cli.learners.core.copies import anonymous, group_copies, pool_labels, row_hashes
from isbl_cli.learners.core.labels import class_weights, recoded
from isbl_cli.learners.core.record import MOST_ENTRIES, Record
from isbl_cli.learners.core.ridge import held_out_scores, network_scores
from isbl_cli.learners.papers.broad import BLSClassifier
from isbl_cli.learners.plus.memory import Memory, Merger, merge
from isbl_cli.learners.registry import make_learner
from isbl_cli.model.estimate import estimate_scores
from isbl_cli.model.network import Network
from isbl_cli.model.reasons import importance
from isbl_cli.model.table_model import PLUS, Recipe, Rows, TableModel
from isbl_cli.progress import stage

MEMORY_CELLS = 16_000_000


@dataclass(frozen=True)
class Lesson:
    """A table, ready to be learnt. Its labels are positions in `spellings`."""

    schema: Schema
    spellings: dict[str, Any]  # the model's classes, then the new ones
    rows: Rows  # a bounded sample
    overflow: Iterable[Rows] = ()  # the labelled rows beyond it
    forgetting: float = 1.0


class Taught(NamedTuple):
    model: TableModel
    n_changed: int = 0
    ageing: float = 1.0


@stage("Learning")
def teach(recipe: Recipe, earlier: TableModel | None, lesson: Lesson) -> Taught:
    """A new model, with the history of the `earlier` one, which is left as it was."""
    copier = copy if recipe.method == PLUS else deepcopy  # ISBL+ never changes an array in place
    learner: Any = copier(earlier.learner) if earlier else recipe.learner()
    if recipe.class_weight is not None:
        learner.set_params(class_weight=_weights_by_number(recipe, list(lesson.spellings), not earlier))
    if earlier:
        learner.forget(lesson.forgetting)
    return (_teach_afresh if recipe.method == PLUS else _add_to_sums)(recipe, earlier, learner, lesson)


def identify(schema: Schema, *parts: pa.RecordBatch) -> tuple[pa.RecordBatch, np.ndarray, np.ndarray]:
    """The values of all, with the new rows last; their hashes; and the rows that these do not name."""
    values = pa.concat_batches([schema.conform(part) for part in parts])
    hashes = row_ids(values, cells := column_hashes(values, schema.cased))
    return values, hashes, anonymous(hashes, cells.values(), len(values) - len(parts[-1]))


def join(schema: Schema, old: Rows | None, new: Rows) -> tuple[pa.RecordBatch, Merger]:
    """The values of both, one after the other, and how their labels merge."""
    values, hashes, nameless = identify(schema, *(rows.values for rows in (old, new) if rows))
    return values, merge(old.memory if old else Memory.empty(), new.memory, hashes, nameless)


def _teach_afresh(recipe: Recipe, earlier: TableModel | None, learner: Any, lesson: Lesson) -> Taught:
    values, merger = join(lesson.schema, earlier.rows if earlier else None, lesson.rows)
    ageing = learner.ageing(merger.n_new) if earlier else 1.0
    merger = merger.aged(ageing)
    values, classes = values.take(merger.sources), np.arange(len(lesson.spellings))
    if earlier and learner.is_settled(merger.memory, ageing):
        encoding = earlier.encoding.grown(lesson.schema, values)
    else:
        encoding = fit_encoding(lesson.schema, values, recipe.choices, recipe.seed)
    X = encoding.transform(values)
    memory = learner.prepare(X, merger.memory, classes, ageing, announced=False)
    if len(left := learner.classes_) < 2:
        raise UserError("These labels would leave the model only one class. Label rows of at least two.")
    for rows in lesson.overflow:
        more = replace(rows.memory, codes=recoded(rows.memory.codes, classes, left))
        learner.settled_ = learner.sums_of(encoding.transform(rows.values), more, left).plus(learner.settled_)
    kept = learner.teach(X, memory, MEMORY_CELLS // values.num_columns)

    learner.classes_ = np.arange(len(left))
    spellings = {key: label for code, (key, label) in enumerate(lesson.spellings.items()) if code in left}
    network = Network(learner.scaler_, learner.map_, learner.weights_, learner.checks_)
    # Without a memory nothing was kept, but the record is still of these rows.
    recorded = kept[memory.labeled[kept]] if learner.memory_rows else np.flatnonzero(memory.labeled)
    model = _assemble(recipe, earlier, encoding, learner, network, spellings, X, memory, recorded)
    model.rows = Rows(values, memory).take(kept) if learner.memory_rows else None
    return Taught(model, len(merger.overruled), ageing)


def _add_to_sums(recipe: Recipe, earlier: TableModel | None, learner: Any, lesson: Lesson) -> Taught:
    values, classes = lesson.rows.values, np.arange(len(lesson.spellings))
    encoding = (
        earlier.encoding if earlier else fit_encoding(lesson.schema, values, recipe.choices, recipe.seed)
    )
    X = encoding.transform(values)
    order = np.lexsort((lesson.rows.memory.codes, row_hashes(X)))  # so that sorting the file changes nothing
    X, memory = X[order], lesson.rows.memory.take(order)
    ageing = learner.ageing(int(memory.labeled.sum())) if earlier else 1.0
    learner.partial_fit(X, memory.codes, classes, memory.weights)
    for rows in lesson.overflow:
        learner.partial_fit(encoding.transform(rows.values), rows.memory.codes, None, rows.memory.weights)
    before = earlier.network.checks.carried(earlier.learner.classes_, classes, ageing) if earlier else None
    return Taught(
        check_sums(recipe, earlier, encoding, learner, lesson.spellings, X, memory, before), 0, ageing
    )


def check_sums(
    recipe: Recipe,
    earlier: TableModel | None,
    encoding: Encoding,
    learner: BLSClassifier,
    spellings: dict[str, Any],
    X: np.ndarray,
    memory: Memory,
    before: Checks | None,
) -> TableModel:
    """Give a learner of sums its checks, from rows X that it has learnt and those that it had `before`."""
    recorded = np.flatnonzero(memory.labeled)[:MOST_ENTRIES]
    record = _record_of(learner, X[recorded], memory.take(recorded)) if len(recorded) else Record.empty()
    firsts, groups = group_copies(X, memory.codes)
    labels = pool_labels(groups, memory.codes, memory.weights, len(spellings))[0]
    score, rng = partial(network_scores, learner.map_, learner.weights_), np.random.default_rng(recipe.seed)
    checks = Checks.fit(
        record, score, learner.scale(X[firsts]), labels, before, learner.class_count_.sum(), rng
    )
    network = Network(learner.scaler_, learner.map_, learner.weights_, checks, learner.precision)
    return _assemble(recipe, earlier, encoding, learner, network, spellings, X, memory, recorded)


def _record_of(learner: BLSClassifier, X: np.ndarray, memory: Memory) -> Record:
    """Leave each labelled row, with its copies, out of the sums. In ISBL it stays in the graph."""
    firsts, groups = group_copies(X, memory.codes)
    weights = class_weights(learner.class_weight, learner.classes_, learner.class_mass_)[memory.codes]
    weights *= learner.C_ * memory.weights * memory.ages
    labels, scaled = (
        pool_labels(groups, memory.codes, weights, len(learner.classes_))[0],
        learner.scale(X[firsts]),
    )
    scores = network_scores(learner.map_, learner.weights_, scaled)
    held_out = held_out_scores(
        learner.equations_, learner.ridge_, learner.map_, scaled, scores, labels, np.bincount(groups, weights)
    )
    return Record.of(held_out[groups], memory.codes, groups, memory.ages, ~memory.picked, memory.repeated)


def _assemble(
    recipe: Recipe,
    earlier: TableModel | None,
    encoding: Encoding,
    learner: Any,
    network: Network,
    spellings: dict[str, Any],
    X: np.ndarray,
    memory: Memory,
    recorded: np.ndarray,
) -> TableModel:
    """The rows `recorded` of X are the latest entries of the network's record."""
    model = TableModel(
        recipe, encoding, network, spellings, learner.class_count_, [], [], encoding.used, learner=learner
    )
    if earlier:
        model.merged_spellings, model.digested = earlier.merged_spellings, earlier.digested
        model.history, model.learnt, model.overruled = (
            list(earlier.history),
            earlier.learnt,
            earlier.overruled,
        )
    model.importance = importance(network, encoding, X)
    if recipe.estimate:
        record, known, baseline = network.checks.record, memory.take(recorded), None
        if len(record) == len(recorded) > 0:
            supervised = make_learner("bls", {}, recipe.seed, scaled=True)
            supervised.partial_fit(X[recorded], known.codes, learner.classes_, known.weights * known.ages)
            baseline = _record_of(supervised, X[recorded], known)
        model.estimate = estimate_scores(record, baseline, list(spellings.values()))
    return model


def _weights_by_number(recipe: Recipe, keys: list[str], strict: bool) -> dict[int, float] | str | None:
    if not isinstance(recipe.class_weight, dict):
        return recipe.class_weight
    given = {recipe.rule.key(label): weight for label, weight in recipe.class_weight.items()}
    if strict and (unknown := sorted(set(given) - set(keys))):
        raise UserError(f"class_weight names {unknown[0]!r}, which is no class. {nearest(unknown[0], keys)}")
    return {code: given[key] for code, key in enumerate(keys) if key in given}
