"""A learner, with all that it needs to read a user's table and to answer in the user's words."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from isbl_cli.encoders.encoding import Encoding
from isbl_cli.encoders.patches import PatchEncoder
from isbl_cli.learners.registry import LEARNERS
from isbl_cli.model.history import Batch, Fingerprint
from isbl_cli.model.scores import Scores
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.labels import LabelReader, LabelRule
from isbl_cli.tables.reading import Table, open_table

METHODS: dict[str, Any] = {name: LEARNERS[name] for name in ("isbl-plus", "isbl", "bls")}

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame


@dataclass
class TableModel:
    """What `isbl fit` saves, and `load_model` returns.

    Its methods take a table as a path or a DataFrame, and match columns by name.
    """

    method: str
    encoding: Encoding
    rule: LabelRule
    patches: PatchEncoder | None
    learner: Any  # its classes are positions in `spellings`
    spellings: dict[str, str] = field(default_factory=dict)  # the user's spelling of each class key
    merged_spellings: list[list[str]] = field(default_factory=list)  # in the first table
    history: list[Batch] = field(default_factory=list)
    estimate: dict[str, Any] | None = None

    @property
    def classes_(self) -> np.ndarray:
        """The labels as the user spelt them, in the order of `predict_proba`'s columns."""
        return np.array(list(self.spellings.values()), object)

    def predict(self, table: TableSource) -> np.ndarray:
        return self.classes_[self.predict_proba(table).argmax(axis=1)]

    def predict_proba(self, table: TableSource) -> np.ndarray:
        with self.open(table) as opened:
            return np.vstack(
                [self.probabilities(self.encoding.transform(opened, c)) for c in opened.chunks()]
            )

    def update(self, table: TableSource, forgetting: float = 1.0) -> Batch | None:
        """Learn from one more table, in memory. Returns None if it was learnt before."""
        from isbl_cli.model.training import update_model  # which builds on this class

        with self.open(table) as opened:
            return update_model(self, opened, forgetting=forgetting)

    def save(self, path: str | PathLike[str]) -> None:
        from isbl_cli.model.storage import save_model  # which builds on this class

        save_model(self, Path(path))

    @contextmanager
    def open(self, table: TableSource, options: ReadOptions | None = None) -> Iterator[Table]:
        """Open a table, and check that it has the columns that the model needs."""
        names = [column.name for column in self.encoding.columns]
        source = table if isinstance(table, pd.DataFrame) else Path(table)
        with open_table(source, options or ReadOptions(), names) as opened:
            self.encoding.match(opened)
            yield opened

    def features(self, encoded: np.ndarray) -> np.ndarray:
        return self.patches.transform(encoded) if self.patches else encoded

    def probabilities(self, encoded: np.ndarray) -> np.ndarray:
        return self.learner.predict_proba(self.features(encoded))

    def assess(self, table: Table, labels: LabelReader) -> tuple[Scores | None, Fingerprint]:
        """Score a table's labelled rows, if it has any. Rows of a class it has never seen count as wrong."""
        keys, pairs, fingerprint = (
            np.array(list(self.spellings), object),
            Counter[tuple[str, str]](),
            Fingerprint(),
        )
        for chunk in table.chunks():
            encoded, truth = self.encoding.transform(table, chunk), labels.read(chunk)
            fingerprint.add(encoded, labels.read_own(chunk))
            if (labeled := truth != "").any():
                predicted = keys[self.probabilities(encoded[labeled]).argmax(axis=1)]
                pairs.update(zip(truth[labeled], predicted, strict=True))
        classes = self.spellings | labels.classes() | self.spellings
        return Scores.from_pairs(pairs, classes) if pairs else None, fingerprint
