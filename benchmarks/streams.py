"""Eight batches with 20 labels each, beside one fit on the same rows: in Python, and through the commands."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import Row
from benchmarks.public import LABEL, draw, measure, tables
from isbl_cli import TableClassifier, load_model
from isbl_cli.cli import app

BATCHES, LABELS, SEEDS = 8, 20, 2


def in_python(batches: list[pd.DataFrame], **settings: Any) -> TableClassifier:
    model = TableClassifier(LABEL, **settings)
    for batch in batches:
        model.partial_fit(batch)
    return model


def by_commands(batches: list[pd.DataFrame]) -> TableClassifier:
    with TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        model = str(Path(folder, "model"))
        for number, batch in enumerate(batches):
            batch.to_parquet(file := str(Path(folder, f"{number}.parquet")), index=False)
            first = ["fit", file, "--label", LABEL, "-o", model]
            app(["update", model, file] if number else first, standalone_mode=False)
        return load_model(model)


def models(batches: list[pd.DataFrame], seed: int) -> Iterator[tuple[str, TableClassifier]]:
    yield "one fit", in_python([pd.concat(batches)], random_state=seed)
    yield "stream", in_python(batches, random_state=seed)
    yield "stream of bls", in_python(batches, method="bls", random_state=seed)
    if seed == 0:
        yield "stream by commands", by_commands(batches)
        yield "stream without memory", in_python(batches, memory=False)


def run(only: str) -> Iterator[Row]:
    for name, table in tables(only):
        for seed in range(SEEDS):
            rows = draw(table, seed)
            parts = np.array_split(np.arange(len(rows.train)), BATCHES)
            train = rows.with_labels(np.concatenate([np.arange(len(part)) < LABELS for part in parts]))
            while len(set(train[LABEL].iloc[parts[0]]) - {""}) < 2:  # a first fit needs two classes
                parts[:2] = [np.concatenate(parts[:2])]
            for way, model in models([train.iloc[part] for part in parts], seed):
                yield {"table": name, "seed": seed, "way": way} | measure(model, rows.test)
