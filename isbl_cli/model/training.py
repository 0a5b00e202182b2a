"""Fit a model to a table of any length, and update it with more."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.base import clone

from isbl_cli.encoders.encoding import ColumnChoices, fit_encoding
from isbl_cli.encoders.patches import PatchEncoder
from isbl_cli.errors import UserError, nearest
from isbl_cli.learners.registry import make_learner
from isbl_cli.model.estimate import estimate_scores
from isbl_cli.model.history import Batch, Fingerprint, row_hashes
from isbl_cli.model.table_model import METHODS, TableModel
from isbl_cli.tables.filled import Filled, read_filled
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.labels import MAX_CLASSES, LabelReader, LabelRule, class_numbers, label_column
from isbl_cli.tables.reading import Table, open_table
from isbl_cli.tables.sampling import Sample, draw_sample

_OVERFLOW_ROWS = 50_000  # of labelled rows beyond the sample, learnt at a time
_OVERFLOW_VALUES = 25_000_000


def fit_patches(encoded: np.ndarray, choices: ColumnChoices, seed: int) -> PatchEncoder | None:
    if choices.image_shape is None:
        return None
    return PatchEncoder(choices.image_shape, choices.deskew, random_state=seed).fit(encoded)


@dataclass(frozen=True)
class Recipe:
    """All that the user says about a first fit."""

    reading: ReadOptions
    rule: LabelRule  # its column as the user gave it
    choices: ColumnChoices
    filled: list[Path]
    method: str
    params: dict[str, Any]
    seed: int
    estimate: bool


def fit_model(recipe: Recipe, path: Path) -> TableModel:
    with open_table(path, recipe.reading, [recipe.rule.column]) as table:
        column = label_column(table, recipe.rule.column, may_be_new=bool(recipe.filled))
        return _fit(recipe, table, replace(recipe.rule, column=column))


def _fit(recipe: Recipe, table: Table, rule: LabelRule) -> TableModel:
    method, choices, seed = recipe.method, recipe.choices, recipe.seed
    if method not in METHODS:
        raise UserError(f"There is no method {method!r} for tables. {nearest(method, METHODS)}")
    learner = make_learner(method, recipe.params, seed)
    filled = read_filled(recipe.filled, table, rule, recipe.reading.encoding)
    labels = LabelReader(table, rule, filled.labels)
    sample = draw_sample(table, labels, seed)
    filled.check_against(table, sample.n_rows)
    if len(labels.spellings) < 2:
        found = next((f"only the class {name!r}" for name in labels.classes().values()), "no labels")
        raise UserError(
            f"{table.name}: column {rule.column!r} has {found}. Label rows of at least two classes; "
            "isbl suggest says which."
        )
    encoding = fit_encoding(table, sample.chunk, rule.column, choices)
    encoded, order = _shuffled(encoding.transform(table, sample.chunk), sample)
    model = TableModel(method, encoding, rule, fit_patches(encoded, choices, seed), learner)
    model.spellings, model.merged_spellings = labels.classes(), labels.merged()
    X, codes = model.features(encoded), class_numbers(sample.keys[order], list(model.spellings))

    fingerprint = _learn(model, table, labels, sample, X, codes)
    model.history.append(_record(table, sample, fingerprint, filled.labels))
    if recipe.estimate:
        picked = np.isin(sample.chunk.rows[order], list(filled.picked))
        model.estimate = estimate_scores(learner, X, codes, picked, seed)
    return model


def update_model(
    model: TableModel,
    table: Table,
    filled: Filled | None = None,
    forgetting: float = 1.0,
    again: bool = False,
) -> Batch | None:
    """Score the table's labelled rows, then learn from it. Returns None if it holds nothing new.

    With `again`, a table counts even if it was learnt before. An error leaves the model as it was.
    """
    if not 0 < forgetting <= 1:
        raise UserError(f"The forgetting factor must be above 0 and at most 1, not {forgetting}.")
    filled = filled or Filled()
    labels = LabelReader(table, model.rule, filled.labels)
    scores, fingerprint = model.assess(table, labels)
    earlier = [] if again else [batch for batch in model.history if batch.rows_digest == fingerprint.rows]
    known = {int(row): label for batch in earlier for row, label in batch.filled.items()}
    new = {
        row: label
        for row, label in filled.labels.items()
        if model.rule.key(label) != model.rule.key(known.get(row, ""))
    }
    own_labels = {batch.labels_digest for batch in earlier} - {""}
    own_are_new = fingerprint.labels not in own_labels | {""}
    if earlier and not (new or own_are_new):
        return None

    work = replace(model, learner=deepcopy(model.learner))
    starts_over = len(earlier) == len(model.history) and (bool(fingerprint.labels) or not own_labels)
    if starts_over:
        # The model knows no other table, so nothing is lost, and the new labels reach every row.
        work.learner, work.spellings = clone(model.learner), {}
        labels = LabelReader(table, model.rule, known | new)
    elif earlier and own_are_new and own_labels:
        raise UserError(
            f"{table.name} was learnt before with other labels, and the model keeps no rows to tell "
            "which are new. Give only the newly labelled rows, or --again to count it all once more."
        )
    elif earlier:
        labels = LabelReader(table, model.rule, new, ignore_own=not own_are_new)
        scores = model.assess(table, labels)[0]
    sample = draw_sample(
        table, labels, seed=len(model.history), labeled_only=bool(earlier) and not starts_over
    )
    filled.check_against(table, sample.n_rows)
    work.spellings = with_classes(work.spellings, labels.classes(), table.name)
    if len(work.spellings) < 2:
        raise UserError(f"With these labels {table.name} has only one class. Label rows of at least two.")
    if not starts_over:
        work.learner.forget(forgetting)
    encoded, order = _shuffled(work.encoding.transform(table, sample.chunk), sample)
    codes = class_numbers(sample.keys[order], list(work.spellings))
    _learn(work, table, labels, sample, work.features(encoded), codes, fingerprint)

    batch = replace(_record(table, sample, fingerprint, new), forgetting=1.0 if starts_over else forgetting)
    if scores and not starts_over:
        batch = replace(batch, accuracy=scores.accuracy, macro_f1=scores.macro_f1)
    model.learner, model.spellings = work.learner, work.spellings
    model.history.append(batch)
    return batch


def with_classes(known: dict[str, str], found: dict[str, str], source: str) -> dict[str, str]:
    """Spellings by class key. New classes go last, so that the known ones keep their numbers."""
    merged = known | found | known
    if len(merged) > MAX_CLASSES:
        raise UserError(f"{source} would take the model past its limit of {MAX_CLASSES} classes.")
    return merged


def _shuffled(encoded: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """An order that follows from the rows' content, so that sorting the file changes nothing."""
    order = np.lexsort((np.unique(sample.keys, return_inverse=True)[1], row_hashes(encoded)))
    return encoded[order], order


def _learn(
    model: TableModel,
    table: Table,
    labels: LabelReader,
    sample: Sample,
    X: np.ndarray,
    codes: np.ndarray,
    fingerprint: Fingerprint | None = None,
) -> Fingerprint:
    """Learn the sample, then every labelled row that did not fit in it. Checks every cell first."""
    classes, n_left = list(model.spellings), sample.n_labeled - int((codes >= 0).sum())
    size = min(_OVERFLOW_ROWS, _OVERFLOW_VALUES // model.encoding.width)
    with TemporaryDirectory() as scratch:
        overflow = _Overflow(Path(scratch), -(-n_left // size), model.encoding.width)
        if n_left or fingerprint is None:
            fingerprint = Fingerprint()
            for chunk in table.chunks():
                encoded = model.encoding.transform(table, chunk)
                fingerprint.add(encoded, labels.read_own(chunk))
                if n_left:
                    found = class_numbers(labels.read(chunk), classes)
                    left = (found >= 0) & ~np.isin(chunk.rows, sample.chunk.rows)
                    overflow.add(encoded[left], found[left])
        model.learner.partial_fit(X, codes, classes=np.arange(len(classes)))
        for encoded, found in overflow.batches():
            model.learner.partial_fit(model.features(encoded), found)
    return fingerprint


class _Overflow:
    """Deals rows at random into piles on disk, so that each batch is a fair mix even of a sorted file."""

    def __init__(self, folder: Path, n_piles: int, width: int) -> None:
        self._piles, self._width = [folder / str(number) for number in range(n_piles)], width
        self._rng = np.random.default_rng(0)

    def add(self, encoded: np.ndarray, codes: np.ndarray) -> None:
        rows, dealt = (
            np.column_stack([encoded, codes.astype(np.float32)]),
            self._rng.integers(len(self._piles), size=len(codes)),
        )
        for number, pile in enumerate(self._piles):
            with pile.open("ab") as file:
                file.write(rows[dealt == number].tobytes())

    def batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for pile in self._piles:
            if len(rows := np.fromfile(pile, np.float32).reshape(-1, self._width + 1)):
                yield rows[:, :-1], rows[:, -1].astype(int)


def _record(table: Table, sample: Sample, fingerprint: Fingerprint, filled: dict[int, str]) -> Batch:
    return Batch(
        Path(table.name).name,
        datetime.now(UTC).date().isoformat(),
        sample.n_rows,
        sample.n_labeled,
        fingerprint.rows,
        fingerprint.labels,
        {str(row): label for row, label in filled.items()},
    )
