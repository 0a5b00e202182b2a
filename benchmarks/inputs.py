"""What the benchmarks run on: MNIST, and made-up rows that no setting was tuned to."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from isbl_cli.datasets import DataFolder, load_dataset
from isbl_cli.experiments.loading import load_experiment
from isbl_cli.learners.registry import make_learner

_CLASSES, _BLOBS, _HIDDEN = 5, 20, 8
_TEST_ROWS = 10_000


class Task(NamedTuple):
    X: np.ndarray
    y: np.ndarray  # -1 where unlabelled
    X_test: np.ndarray
    y_test: np.ndarray

    def accuracy(self, predicted: np.ndarray) -> float:
        return float(np.mean(predicted == self.y_test))


def _hide(y: np.ndarray, n_labeled: int) -> np.ndarray:
    return np.where(np.arange(len(y)) < n_labeled, y, -1)


def mnist(n_rows: int, n_labeled: int) -> Task:
    data = load_dataset("mnist", DataFolder(Path(os.environ["ISBL_DATA_DIR"]), None))
    X, y = data.train.take(np.random.default_rng(1).permutation(len(data.train.y))[:n_rows])
    return Task(X, _hide(y, n_labeled), *next(iter(data.tests.values())))


def shipped(config: str, method: str, **changes: Any) -> Any:
    """A learner with the settings of a shipped config."""
    chosen = load_experiment(config).config.methods[method]
    return make_learner(chosen.learner, chosen.params | changes, seed=0)


def blobs(n_rows: int, n_columns: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Five classes of four overlapping blobs each, in eight hidden dimensions, seen through noise."""
    world, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    centres, view = 2 * world.standard_normal((_BLOBS, _HIDDEN)), world.standard_normal((_HIDDEN, n_columns))
    blob = rng.integers(_BLOBS, size=n_rows)
    X = (centres[blob] + rng.standard_normal((n_rows, _HIDDEN))).astype(np.float32) @ view.astype(np.float32)
    X += rng.standard_normal(X.shape, np.float32)
    return X, blob % _CLASSES


def made_up(n_rows: int, n_columns: int, n_labeled: int) -> Task:
    X, y = blobs(n_rows, n_columns, seed=0)
    return Task(X, _hide(y, n_labeled), *blobs(_TEST_ROWS, n_columns, seed=1))


def write_csv(path: Path, n_rows: int, n_columns: int, n_labeled: int, seed: int = 0) -> None:
    X, y = blobs(n_rows, n_columns, seed)
    table = pd.DataFrame(X.round(3)).add_prefix("x")
    table["label"] = pd.Series(y[:n_labeled], dtype="Int64")
    csv.write_csv(pa.Table.from_pandas(table), path)
