"""The model file: an uncompressed zip of `model.json` and NumPy arrays. Loading it runs no code."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from isbl_cli.encoders.columns import Column
from isbl_cli.encoders.encoding import Encoding
from isbl_cli.encoders.patches import PatchEncoder
from isbl_cli.errors import UserError
from isbl_cli.files import atomic_write
from isbl_cli.learners.core.features import BroadMap
from isbl_cli.learners.core.normal_equations import NormalEquations
from isbl_cli.learners.core.scaling import InputScaler
from isbl_cli.learners.core.tails import RobustScaler
from isbl_cli.model.history import Batch
from isbl_cli.model.table_model import METHODS, TableModel
from isbl_cli.tables.labels import LabelRule

FORMAT, FORMAT_VERSION = "isbl-model", 1
_INDEX = "model.json"

# The only classes that a file can name. Their attributes are the format: a change needs a migration.
_PARTS: dict[str, type] = {
    "model": TableModel,
    "encoding": Encoding,
    "column": Column,
    "label-rule": LabelRule,
    "batch": Batch,
    "patch-encoder": PatchEncoder,
    "broad-map": BroadMap,
    "normal-equations": NormalEquations,
    "input-scaler": InputScaler,
    "robust-scaler": RobustScaler,
    **METHODS,
}
_NAMES = {kind: name for name, kind in _PARTS.items()}


def save_model(model: TableModel, path: Path) -> None:
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:

        def pack(value: Any) -> Any:
            if isinstance(value, np.ndarray):
                name = f"{len(archive.filelist)}.npy"
                with archive.open(name, "w", force_zip64=True) as entry:
                    np.lib.format.write_array(entry, value, allow_pickle=False)
                return {"array": name}
            if type(value) in _NAMES:
                return {"part": _NAMES[type(value)], "fields": {k: pack(v) for k, v in vars(value).items()}}
            if isinstance(value, dict):
                return {"pairs": [[key, pack(item)] for key, item in value.items()]}
            if isinstance(value, list | tuple):
                return [pack(item) for item in value]
            return value.item() if isinstance(value, np.generic) else value

        index = {"format": FORMAT, "format_version": FORMAT_VERSION, "model": pack(model)}
        archive.writestr(_INDEX, json.dumps(index))


def load_model(path: str | PathLike[str]) -> TableModel:
    """Read a model that `isbl fit` saved."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                model = _unpack_archive(archive, Path(path))
            # A file that is whole but inconsistent fails here, and not halfway through a table.
            if model.probabilities(np.zeros((1, model.encoding.width), np.float32)).shape[1] != len(
                model.spellings
            ):
                raise ValueError("its classes do not match its weights")
        except UserError:
            raise
        except (
            zipfile.BadZipFile,
            LookupError,
            ValueError,
            TypeError,
            AttributeError,
            RuntimeError,
            EOFError,
            OSError,
        ) as error:
            raise UserError(
                f"{path} is not an isbl model, or is damaged ({error}). Give a file that isbl fit wrote."
            ) from error
    return model


def _unpack_archive(archive: zipfile.ZipFile, path: Path) -> TableModel:
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.infolist()):
        raise ValueError("it is compressed")  # so that a small file cannot unfold into a huge one
    index, unread = json.loads(archive.read(_INDEX)), set(archive.namelist())
    if index["format"] != FORMAT:
        raise ValueError("it has another format")
    if index["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {index['format_version']}, from a newer release of isbl. "
            f"This one reads up to {FORMAT_VERSION}. Upgrade isbl to use it."
        )

    def unpack(value: Any) -> Any:
        if isinstance(value, list):
            return [unpack(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "array" in value:
            unread.remove(value["array"])
            with archive.open(value["array"]) as entry:
                return np.lib.format.read_array(entry, allow_pickle=False)
        if "pairs" in value:
            return {key: unpack(item) for key, item in value["pairs"]}
        part: Any = object.__new__(_PARTS[value["part"]])
        vars(part).update({name: unpack(item) for name, item in value["fields"].items()})
        return part

    return unpack(index["model"])


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Make others who would change this model wait, so that no change is lost."""
    path = path.resolve()
    if not path.parent.is_dir():
        raise UserError(f"There is no folder {path.parent}.")
    with FileLock(path.with_name(f".{path.name}.lock")):
        yield
