"""A learner, with all that it needs to read a user's table and to answer in the user's words."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from isbl_cli.encoders.columns import ColumnChoices
from isbl_cli.encoders.encoding import Encoding
from isbl_cli.encoders.identity import column_hashes, row_ids
from isbl_cli.encoders.pixels import Pixels, images_in
from isbl_cli.errors import UserError, nearest
from isbl_cli.learners.core.copies import row_hashes
from isbl_cli.learners.plus.memory import Memory
from isbl_cli.learners.registry import make_learner
from isbl_cli.model.history import Batch, Fingerprint
from isbl_cli.model.ledger import Sieve
from isbl_cli.model.network import Judgement, Network
from isbl_cli.model.scores import Scores
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.labels import LabelReader, LabelRule
from isbl_cli.tables.reading import Chunk, Table, open_table

PLUS = "isbl-plus"
METHODS = (PLUS, "isbl", "bls")


@dataclass(frozen=True)
class Recipe:
    """All that the user says about a model."""

    rule: LabelRule
    choices: ColumnChoices = field(default_factory=ColumnChoices)
    method: str = PLUS
    params: dict[str, Any] = field(default_factory=dict)
    memory: bool = True
    class_weight: dict[str, float] | str | None = None  # by the classes' spellings
    estimate: bool = True
    seed: int = 0

    def learner(self) -> Any:
        if self.method not in METHODS:
            raise UserError(f"There is no method {self.method!r} for tables. {nearest(self.method, METHODS)}")
        off = {"memory_rows": 0} if self.method == PLUS and not self.memory else {}
        return make_learner(self.method, self.params | off, self.seed, scaled=True)


@dataclass(frozen=True)
class Rows:
    """Rows of tables, as values that any later encoding can take, with their labels."""

    values: pa.RecordBatch
    memory: Memory

    def take(self, index: np.ndarray) -> "Rows":
        return Rows(self.values.take(index), self.memory.take(index))


@dataclass
class TableModel:
    """The state of a `TableClassifier`. Its classes are numbered by their positions in `spellings`."""

    recipe: Recipe
    encoding: Encoding
    network: Network
    spellings: dict[str, Any]  # by class key, the label as the user gave it
    class_count: np.ndarray
    merged_spellings: list[list[str]]  # in the first table
    history: list[Batch]
    # The columns whose values recognise a table; in a model from format version 1, its number of features.
    digested: list[str] | int
    estimate: dict[str, Any] | None = None
    importance: dict[str, float] = field(default_factory=dict)
    learnt: Sieve = field(default_factory=Sieve)  # the digests of its labelled rows
    learner: Any = None  # None in an export
    rows: Rows | None = None  # the memory, which has a file of its own
    overruled: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # labels; in that file too

    @property
    def rule(self) -> LabelRule:
        return replace(self.recipe.rule, known=tuple(self.spellings))

    @property
    def classes(self) -> np.ndarray:
        labels = list(self.spellings.values())
        return np.array(labels, object if any(isinstance(label, str) for label in labels) else None)

    @property
    def can_revise(self) -> bool:
        """Whether every label that it has learnt can still be replaced."""
        return self.recipe.method == PLUS and self.learner.settled_ is None

    @contextmanager
    def open(self, table: Path | pd.DataFrame, options: ReadOptions | None = None) -> Iterator[Table]:
        """Open a table, and check that it has the columns that the model needs."""
        schema = self.encoding.schema
        with open_table(table, options or ReadOptions(), [each.name for each in schema.columns]) as opened:
            schema.match(opened, self.encoding.used)
            opened.notation.codes = self.encoding.codes
            yield opened

    def judge(self, values: pa.RecordBatch) -> Judgement:
        return self.network.judge(self.encoding.transform(values))

    def read(self, table: Table, chunk: Chunk) -> pa.RecordBatch:
        """The values that `judge` and `digests` need."""
        more = self.digested if isinstance(self.digested, list) else []
        return self.encoding.schema.read(table, chunk, [*self.encoding.used, *more])

    def digests(self, values: pa.RecordBatch) -> np.ndarray:
        """Of each row, from columns that never change, so that they can be stored."""
        if isinstance(self.digested, list):
            values = values.select(self.digested)
            return row_ids(values, column_hashes(values, self.encoding.schema.cased))
        if isinstance(block := self.encoding.blocks[0], Pixels):
            return row_hashes(images_in(values, block.columns))
        return row_hashes(self.encoding.transform(values)[:, : self.digested])

    def assess(self, table: Table) -> tuple[Scores | None, Fingerprint]:
        """Score a table's labelled rows, if it has any. Rows of a class it has never seen count as wrong."""
        labels, keys = LabelReader(table, self.rule), np.array(list(self.spellings), object)
        pairs, fingerprint = Counter[tuple[str, str]](), Fingerprint()
        for chunk in table.chunks():
            values, truth = self.read(table, chunk), labels.read(chunk)
            fingerprint.add(self.digests(values), chunk.rows, truth)
            if len(labeled := np.flatnonzero(truth != "")):
                pairs.update(zip(truth[labeled], keys[self.judge(values.take(labeled)).codes], strict=True))
        classes = self.spellings | labels.classes() | self.spellings
        return Scores.from_pairs(pairs, classes) if pairs else None, fingerprint
