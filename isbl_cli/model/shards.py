"""Fit one model to many files, each learnt apart under the first file's columns and nodes."""

import logging
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from isbl_cli.errors import UserError
from isbl_cli.learners.core.streaming import Increment
from isbl_cli.model.history import Batch
from isbl_cli.model.table_model import TableModel
from isbl_cli.model.training import Recipe, fit_model, update_model, with_classes
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.labels import class_numbers
from isbl_cli.workers import Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Shard:
    """All that a worker sends back."""

    increment: Increment
    spellings: dict[str, str]
    batch: Batch


def fit_shards(recipe: Recipe, paths: Sequence[Path], workers: Workers) -> TableModel:
    """Only workers open the files. The sums are added in the order of `paths`, wherever they were made."""
    if any(str(path) == "-" for path in paths) and not (workers.serial and len(paths) == 1):
        raise UserError("Standard input cannot be one of several tables, or go to other workers.")
    if workers.scheduler:
        paths = [path.absolute() for path in paths]
    (base,) = workers.map(fit_model, recipe, paths[:1])
    if len(paths) == 1:
        return base
    model = replace(base, learner=deepcopy(base.learner), history=list(base.history))
    model.learner.absorb(_increments(model, workers.map(_learn_shard, (base, recipe.reading), paths[1:])))
    return model


def _learn_shard(common: tuple[TableModel, ReadOptions], path: Path) -> _Shard:
    base, reading = common
    model = replace(base, history=list(base.history))
    with model.open(path, reading) as table:
        model.encoding.check_label(table)
        update_model(model, table, again=True)
    return _Shard(model.learner.increment(base.learner), model.spellings, model.history[-1])


def _increments(model: TableModel, shards: Iterator[_Shard]) -> Iterator[Increment]:
    """Each shard numbered its new classes by itself; here they get the model's numbers."""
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
        numbers = class_numbers(np.array(list(shard.spellings), object), list(model.spellings))
        yield replace(shard.increment, classes=numbers)
