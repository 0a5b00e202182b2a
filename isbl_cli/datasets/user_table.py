"""A user's table as the data set of an experiment."""

import hashlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from isbl_cli.datasets.dataset import Dataset, Rows
from isbl_cli.encoders.columns import ColumnChoices
from isbl_cli.encoders.encoding import encode_table
from isbl_cli.encoders.pixels import images_in
from isbl_cli.errors import UserError
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.labels import LabelReader, LabelRule, class_numbers
from isbl_cli.tables.reading import open_table
from isbl_cli.tables.sampling import draw_sample

_LEAST_LABELS = 10


def _pick(kind: Any, options: dict[str, Any]) -> Any:
    return kind(**{field.name: options[field.name] for field in fields(kind) if field.name in options})


def read(path: Path, options: dict[str, Any]) -> Dataset:
    """A share of the labelled rows is held out as the test set, and takes no part in the encoding."""
    choices = _pick(ColumnChoices, options)
    with open_table(path, _pick(ReadOptions, options), [options["label"]]) as table:
        name = table.resolve(options["label"])
        labels = LabelReader(table, _pick(LabelRule, options | {"column": name}))
        sample = draw_sample(table, labels, seed=0)
    classes = sorted(labels.spellings)
    y = class_numbers(sample.keys, classes)
    labeled = np.random.default_rng(0).permutation(np.flatnonzero(y >= 0))
    if len(labeled) < _LEAST_LABELS or len(classes) < 2:
        raise UserError(
            f"{path}: comparing methods takes at least {_LEAST_LABELS} labels, of two classes or more."
        )
    test = labeled[: max(1, round(options["test_share"] * len(labeled)))]
    train = np.delete(np.arange(len(y)), test)
    encoding = encode_table(table, sample.chunk.take(train), labels.rule, choices)
    values = encoding.read(table, sample.chunk)
    # Images stay pixels, since each method says whether it wants patches.
    rows = Rows(images_in(values, encoding.used) if choices.image_shape else encoding.transform(values), y)
    hashes = {path.name: hashlib.sha256(rows.X.tobytes() + y.tobytes() + test.tobytes()).hexdigest()}
    names = list(labels.classes().values())
    return Dataset(
        path.name,
        rows.take(train),
        {"held-out": rows.take(test)},
        names,
        choices.image_shape,
        hashes,
        encoded=not choices.image_shape,
    )
