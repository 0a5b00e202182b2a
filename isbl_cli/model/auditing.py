"""Find the labels that are most likely wrong."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import softmax

from isbl_cli.errors import UserError
from isbl_cli.learners.core.copies import mix
from isbl_cli.learners.plus.memory import ROWS_A_TABLE
from isbl_cli.model.table_model import PLUS, Rows, TableModel
from isbl_cli.model.teaching import identify
from isbl_cli.model.training import Source, fit_model, survey
from isbl_cli.model.updating import filled_before
from isbl_cli.tables.filled import Filled
from isbl_cli.tables.labels import LabelReader, class_numbers
from isbl_cli.tables.reading import Chunk, Table

MOST_LISTED = 100_000


@dataclass(frozen=True)
class Audit:
    chunk: Chunk  # the labelled rows, the most suspect first
    labels: np.ndarray
    suggested: np.ndarray
    suspicion: np.ndarray  # 1 − the label's probability, judged without it


def remembered(model: TableModel, table: Table, chunk: Chunk, codes: np.ndarray | None = None) -> np.ndarray:
    """For each row, its place among the memory's labelled rows, or -1. Of copies, one with its label."""
    if not model.rows:
        return np.full(len(chunk), -1)
    known = model.rows.take(np.flatnonzero(model.rows.memory.labeled))
    schema = model.encoding.schema.reconsidered(table, chunk)
    _, ids, nameless = identify(schema, known.values, schema.read(table, chunk))
    # A row whose content is too common to name it goes by its number.
    ids = ids + nameless * mix(np.r_[known.memory.origins % ROWS_A_TABLE, chunk.rows.astype(np.uint64)])
    theirs, ours = np.split(ids, [len(known.values)])

    def find(among: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        distinct, firsts = np.unique(among, return_index=True)
        return np.r_[firsts, -1][pd.Index(distinct).get_indexer(wanted)]

    if codes is None:
        return find(theirs, ours)
    exact = find(theirs + known.memory.codes.astype(np.uint64), ours + codes.astype(np.uint64))
    return np.where(exact >= 0, exact, find(theirs, ours))


def audit_table(model: TableModel, source: Source) -> Audit:
    """Set each label against the model's view of its row without it. A remembered label comes first.

    A model that remembers no rows cannot leave one out, so ISBL+ is fitted to the table in its place.
    """
    if not model.rows:
        known = (
            filled_before(
                model, source.table, survey(model, source.table, LabelReader(source.table, model.rule))[0]
            )
            or {}
        )
        source = replace(source, filled=Filled(known | source.filled.labels))
        params = model.recipe.params if model.recipe.method == PLUS else {}
        params = {key: value for key, value in params.items() if key != "memory_rows"}
        recipe = replace(model.recipe, method=PLUS, params=params, memory=True, estimate=False)
        model = fit_model(recipe, source)[0]
    assert model.rows is not None
    table, keys = source.table, np.array(list(model.spellings), object)
    reader, held_out = LabelReader(table, model.rule, source.filled.labels), _held_out(model, model.rows)
    codes = model.rows.memory.codes[model.rows.memory.labeled]

    found: Audit | None = None
    for chunk, labels, places in _labeled_rows(model, table, reader):
        labels[places >= 0] = keys[codes[places[places >= 0]]]
        probabilities = model.judge(model.encoding.read(table, chunk)).probabilities
        probabilities[places >= 0] = held_out[places[places >= 0]]
        suspicion = 1 - (probabilities * (keys == labels[:, None])).sum(axis=1)
        found = _most_suspect(found, Audit(chunk, labels, keys[probabilities.argmax(axis=1)], suspicion))
    if found is None:
        raise UserError(f"{table.name} has no labelled row, and none that the model remembers a label for.")
    spelt = np.frompyfunc((reader.classes() | model.spellings).get, 1, 1)
    return replace(found, labels=spelt(found.labels), suggested=spelt(found.suggested))


def _held_out(model: TableModel, rows: Rows) -> np.ndarray:
    """For each remembered label, the mean of the record's probabilities and the experts' held-out ones.

    The experts see sharp rules that the network blurs, and a wrong label breaks those first.
    """
    checks, memory = model.network.checks, rows.memory
    record = checks.record.take(slice(len(checks.record) - int(memory.labeled.sum()), None))
    experts = model.learner.second_opinion(model.encoding.transform(rows.values), memory)
    held_out = (softmax(checks.link.logits(record.scores), axis=1) + experts) / 2
    held_out[record.alone, record.codes[record.alone]] = 0  # a class of one label is often a slip of the pen
    return held_out


def _labeled_rows(
    model: TableModel, table: Table, reader: LabelReader
) -> Iterator[tuple[Chunk, np.ndarray, np.ndarray]]:
    """Rows, their labels in the table, and their places in the memory.

    First come those with a label in the table; then one row for each label that only the memory has.
    """
    assert model.rows is not None
    ids = model.rows.memory.ids[model.rows.memory.labeled]
    listed = np.zeros(len(ids), bool)
    for own in (True, False):
        for chunk in table.chunks() if own or not listed.all() else ():
            labels = reader.read(chunk)
            if not len(rows := np.flatnonzero((labels != "") == own)):
                continue
            chunk, labels = chunk.take(rows), labels[rows]
            places = remembered(model, table, chunk, class_numbers(labels, list(model.spellings)))
            rows = np.arange(len(chunk))
            if not own:
                rows = np.unique(places, return_index=True)[1]
                rows = rows[(places[rows] >= 0) & ~listed[places[rows]]]
            listed |= np.isin(ids, ids[places[places >= 0]])
            if len(rows):
                yield chunk.take(rows), labels[rows], places[rows]


def _most_suspect(*audits: Audit | None) -> Audit:
    parts = [each for each in audits if each]
    columns = [
        np.concatenate([getattr(each, name) for each in parts])
        for name in ("labels", "suggested", "suspicion")
    ]
    order = np.argsort(-columns[-1], kind="stable")[:MOST_LISTED]
    return Audit(
        Chunk.join([each.chunk for each in parts]).take(order), *(column[order] for column in columns)
    )
