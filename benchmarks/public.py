"""Public tables as raw frames, and random draws from them, for the suites that measure quality."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from isbl_cli import TableClassifier
from isbl_cli.datasets.nsl_kdd import ATTACKS
from isbl_cli.learners.core.calibration import calibration_error
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.reading import Chunk, open_table

LABEL = "label"
_LABELS = {
    "breast-cancer": "diagnosis",
    "credit": "default",
    "letters": "letter",
    "mushrooms": "type",
    "penguins": "species",
}
_TRAINING_ROWS, _TEST_ROWS, _TEST_SHARE = 2400, 3000, 0.3


class Draw(NamedTuple):
    train: pd.DataFrame  # in random order, with every label
    test: pd.DataFrame

    def with_labels(self, known: np.ndarray | int) -> pd.DataFrame:
        """The training rows, labelled only where `known`, or only the first so many."""
        known = np.arange(len(self.train)) < known if isinstance(known, int) else known
        return self.train.assign(**{LABEL: self.train[LABEL].where(known, "")})


def data_dir() -> Path:
    return Path(os.environ["ISBL_DATA_DIR"])


def read(path: Path, label: str = "last") -> pd.DataFrame:
    """The cells as the file has them."""
    with open_table(path, ReadOptions()) as table:
        frame = Chunk.join(list(table.chunks())).cells.to_pandas().set_axis(table.names, axis=1)
        labels = frame.pop(table.resolve(label)).astype(str).str.strip()
    return frame.assign(**{LABEL: labels})


def tables(only: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Those in `suite/` and `tables/` of the data folder, whose names hold one of the words in `only`."""
    for path in sorted([*data_dir().glob("suite/*.arff"), *data_dir().glob("tables/*.csv")]):
        if any(word in path.stem for word in only.split(",")):
            print(path.stem, file=sys.stderr)
            yield path.stem, read(path, _LABELS.get(path.stem, "last"))


def draw(table: pd.DataFrame, seed: int) -> Draw:
    table, n_test = table.sample(frac=1, random_state=seed, ignore_index=True), int(_TEST_SHARE * len(table))
    n_train = min(_TRAINING_ROWS, len(table) - n_test)
    return Draw(table[:n_train], table[n_train : n_train + _TEST_ROWS])


def nsl_kdd(file: str) -> tuple[pd.DataFrame, pd.Series]:
    """The 41 raw attributes and the class; and the attack's own name."""
    frame = pd.read_csv(data_dir() / "nsl-kdd" / file, header=None)
    kinds = {attack: kind for kind, names in ATTACKS.items() for attack in names.split()}
    return frame.iloc[:, :41].add_prefix("x").assign(**{LABEL: frame[41].map(kinds)}), frame[41]


def features(model: TableClassifier, table: pd.DataFrame) -> np.ndarray:
    """What the model's encoders make of a table, so that a peer gets the same."""
    with model.model_.open(table) as opened:
        encoding = model.model_.encoding
        return np.vstack([encoding.transform(encoding.read(opened, chunk)) for chunk in opened.chunks()])


def measure(model: TableClassifier, test: pd.DataFrame) -> dict[str, float]:
    answers = model.review(test)
    right = (answers["prediction"] == test[LABEL]).to_numpy()
    error = calibration_error(answers["confidence"].to_numpy(), right)
    return {"accuracy": right.mean(), "confidence": answers["confidence"].mean(), "calibration_error": error}
