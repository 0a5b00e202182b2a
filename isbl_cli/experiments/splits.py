"""Which rows a seed trains on, and which of them keep their labels. It is the same for every method."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.preprocessing import MinMaxScaler

from isbl_cli.datasets.dataset import Dataset, Rows
from isbl_cli.errors import UserError
from isbl_cli.experiments.config import Config
from isbl_cli.learners.core.labels import UNLABELED


@dataclass(frozen=True)
class Split:
    seed: int
    train: Rows  # in random order; in a stream, as they arrive
    label_order: np.ndarray  # n labels means the first n of these rows, so smaller draws lie within larger
    tests: dict[str, Rows]


def rows_needed(config: Config, dataset: Dataset) -> int:
    """The training rows of one seed. Raises if the data has fewer than the config asks for."""
    available, labeled = len(dataset.train.y), int((dataset.train.y != UNLABELED).sum())
    if stream := config.stream:
        n_rows = stream.batches * stream.size
        if n_rows > available:
            raise UserError(
                f"{stream.batches} batches of {stream.size:,} rows need {n_rows:,}, but {dataset.name} has "
                f"{available:,} training rows: at most {available // stream.size} batches. "
                "Ask for fewer batches, or make them smaller with --set stream.labeled=N "
                "and --set stream.unlabeled=N."
            )
    elif isinstance(config.dataset, list):
        n_rows = min(config.n_rows or available, available)
    elif (n_rows := config.n_rows or available) > available:
        raise UserError(f"n_rows is {n_rows:,}, but {dataset.name} has {available:,} training rows.")
    most = max(max(config.label_counts(method)) for method in config.methods.values())
    if most > min(n_rows, labeled):
        raise UserError(
            f"n_labeled goes up to {most:,}, but only {min(n_rows, labeled):,} training rows "
            f"of {dataset.name} have labels."
        )
    if labeled < available and (stream or any(method.pick for method in config.methods.values())):
        raise UserError(f"A `stream` or `pick` may ask for any row's label, and {dataset.name} lacks some.")
    return n_rows


def make_split(config: Config, dataset: Dataset, seed: int) -> Split:
    order = np.random.default_rng(seed).permutation(len(dataset.train.y))
    # A user's table may have rows with no label at all. They come last.
    order = order[np.argsort(dataset.train.y[order] == UNLABELED, kind="stable")]
    train, tests = dataset.train.take(order[: rows_needed(config, dataset)]), dataset.tests
    label_order = np.flatnonzero(train.y != UNLABELED)
    if config.draw == "balanced":
        classes = pd.Series(train.y[label_order])
        label_order = label_order[np.argsort(classes.groupby(classes).cumcount().to_numpy(), kind="stable")]
    stream = config.stream
    if dataset.image_shape is None and not dataset.encoded:
        # A stream has only its first batch to go by.
        scale = MinMaxScaler().fit(train.X[: stream.size if stream else None]).transform
        train = Rows(scale(train.X), train.y)
        tests = {name: Rows(scale(rows.X), rows.y) for name, rows in tests.items()}
    if stream:
        label_order = label_order[label_order % stream.size < stream.labeled]
        if stream.drift_after:
            later = slice(stream.drift_after * stream.size, None)
            train.X[later] = drifted(train.X[later])
    return Split(seed, train, label_order, tests)


def drifted(X: np.ndarray) -> np.ndarray:
    """The columns in reverse, which turns a grey image upside down: a 6 now looks as a 9 did."""
    return X[:, ::-1].copy()


def visible_labels(split: Split, rows: np.ndarray, wrong_share: float = 0.0) -> np.ndarray:
    """The labels that a learner may see: those of `rows`, with a share of them changed to another class."""
    labels = np.full(len(split.train.y), UNLABELED)
    labels[rows] = split.train.y[rows]
    rng, n_classes = np.random.default_rng([split.seed, 1]), split.train.y.max() + 1
    wrong = rng.choice(rows, round(wrong_share * len(rows)), replace=False)
    labels[wrong] = (labels[wrong] + rng.integers(1, max(n_classes, 2), len(wrong))) % n_classes
    return labels
