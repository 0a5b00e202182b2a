"""The stored form of a model's parts: JSON and NumPy arrays in a zip. Reading it runs no code."""

import json
import zipfile
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator

from isbl_cli.encoders.categories import Categories
from isbl_cli.encoders.columns import Column, ColumnChoices, Schema
from isbl_cli.encoders.encoding import Encoding
from isbl_cli.encoders.numbers import Cycle, Missing, Quantity
from isbl_cli.encoders.patches import PatchEncoder
from isbl_cli.encoders.pixels import Pixels
from isbl_cli.learners import BLSClassifier, ISBLClassifier, ISBLPlusClassifier
from isbl_cli.learners.core.calibration import Link
from isbl_cli.learners.core.checks import Checks
from isbl_cli.learners.core.features import BroadMap
from isbl_cli.learners.core.normal_equations import NormalEquations
from isbl_cli.learners.core.novelty import Novelty
from isbl_cli.learners.core.record import Record
from isbl_cli.learners.core.scaling import InputScaler
from isbl_cli.learners.core.tails import RobustScaler
from isbl_cli.learners.plus.memory import Memory
from isbl_cli.learners.plus.student import Settled
from isbl_cli.model.history import Batch
from isbl_cli.model.ledger import Sieve
from isbl_cli.model.network import Network
from isbl_cli.model.table_model import Recipe, Rows, TableModel
from isbl_cli.tables.labels import LabelRule

FORMAT_VERSION = 2

_SUMS = (
    "n_features_in_ classes_ class_count_ class_mass_ n_unlabeled_ forgetting_ "
    "scaler_ map_ C_ equations_ ridge_ weights_"
)
# This table is the format: the only classes that a file can name, and their fields. An estimator also has its
# parameters. To change it, raise FORMAT_VERSION and add a step to `migration.py`.
PARTS: dict[str, tuple[type, str]] = {
    "model": (
        TableModel,
        "recipe encoding network spellings class_count merged_spellings history digested estimate "
        "importance learnt",
    ),
    "recipe": (Recipe, "rule choices method params memory class_weight estimate seed"),
    "label-rule": (LabelRule, "column unlabeled keep_case"),
    "choices": (ColumnChoices, "ignore numeric categorical date image_shape deskew"),
    "batch": (
        Batch,
        "source date n_rows n_labeled rows_digest labels_digest filled accuracy macro_f1 forgetting "
        "n_scored n_changed by_update order_digest",
    ),
    "encoding": (Encoding, "schema blocks"),
    "schema": (Schema, "columns label delimiter decimal day_first marks units"),
    "column": (Column, "name kind asked note constant low high missing rare cased"),
    "quantity": (Quantity, "columns centre tail spread least most"),
    "cycle": (Cycle, "columns period"),
    "missing": (Missing, "columns"),
    "categories": (Categories, "columns categories cased"),
    "pixels": (Pixels, "columns patches"),
    "patch-encoder": (
        PatchEncoder,
        "n_features_in_ shape_ offset_ scale_ spread_ floor_ centroids_ mean_ components_ "
        "ink_floor_ size_exponent_ threshold_",
    ),
    "network": (Network, "scaler nodes weights checks precision"),
    "input-scaler": (InputScaler, "per_row centre spread farthest"),
    "robust-scaler": (RobustScaler, "median bulk scaler"),
    "broad-map": (BroadMap, "encoder enhancer activation"),
    "checks": (Checks, "record link novelty"),
    "record": (Record, "scores codes votes ages fair"),
    "link": (Link, "weights floor"),
    "novelty": (Novelty, "widths axes prototypes sizes quantiles familiar"),
    "isbl-plus": (ISBLPlusClassifier, f"{_SUMS} seed_ checks_ trust_"),
    "isbl": (ISBLClassifier, _SUMS),
    "bls": (BLSClassifier, _SUMS),
    "sieve": (Sieve, "entries"),
    "rows": (Rows, "values memory"),
    "memory": (Memory, "ids origins codes weights picked repeated arrivals ages"),
    "settled": (Settled, "equations class_count class_mass age checks"),
}
_NAMES = {kind: name for name, (kind, _) in PARTS.items()}


def write_tree(archive: zipfile.ZipFile, name: str, tree: dict[str, Any], single: bool = False) -> None:
    """Write `tree` as the JSON file `name`, with its arrays beside it; in float32 if `single`."""
    written: dict[int, tuple[str, np.ndarray]] = {}  # holds each array, so that no other takes its id

    def store(array: np.ndarray) -> str:
        if id(array) not in written:
            written[id(array)] = f"{name.removesuffix('.json')}-{len(written)}.npy", array
            rounded = array.astype(np.float32) if single and array.ndim > 1 else array
            with archive.open(written[id(array)][0], "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, rounded, allow_pickle=False)
        return written[id(array)][0]

    def pack(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return {"array": store(value)}
        if isinstance(value, NormalEquations):
            return {"sums": pack([value.packed(), value.cross, value.rounding])}
        if isinstance(value, pa.RecordBatch):
            return {"cells": pack({key: _plain(value[key]) for key in value.schema.names})}
        if type(value) in _NAMES:
            names = PARTS[part := _NAMES[type(value)]][1].split()
            params = {"params": value.get_params()} if isinstance(value, BaseEstimator) else {}
            fields = {key: getattr(value, key) for key in names} | params
            return {"part": part, "fields": {key: pack(item) for key, item in fields.items()}}
        if isinstance(value, dict):
            return {"pairs": [[key, pack(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return [pack(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    archive.writestr(name, json.dumps({key: pack(value) for key, value in tree.items()}))


def _plain(column: pa.Array) -> Any:
    return column.to_pylist() if column.null_count or column.type == pa.string() else column.to_numpy()


def build_part(part: str, fields: dict[str, Any]) -> Any:
    kind, names = PARTS[part]
    params = fields.pop("params") if issubclass(kind, BaseEstimator) else None
    if set(fields) != set(names.split()):
        raise ValueError(f"its {part} has other fields")
    if params is None:
        return kind(**fields)
    estimator = kind(**params)
    for name, value in fields.items():
        setattr(estimator, name, value)
    return estimator


def tree_reader(
    archive: zipfile.ZipFile, build: Callable[[str, dict[str, Any]], Any] = build_part
) -> Callable[[Any], Any]:
    """A function that turns a branch of a JSON file in `archive` back into what it was."""
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.infolist()):
        raise ValueError("it is compressed")  # so that a small file cannot unfold into a huge one

    @cache
    def load(name: str) -> np.ndarray:
        with archive.open(name) as entry:
            return np.lib.format.read_array(entry, allow_pickle=False)

    def unpack(value: Any) -> Any:
        if isinstance(value, list):
            return [unpack(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return load(value["array"])
        if "sums" in value:
            return NormalEquations.unpacked(*unpack(value["sums"]))
        if "cells" in value:
            return pa.record_batch(unpack(value["cells"]))
        if "pairs" in value:
            return {key: unpack(item) for key, item in value["pairs"]}
        return build(value["part"], {name: unpack(item) for name, item in value["fields"].items()})

    return unpack
