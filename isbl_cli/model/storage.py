"""A model's files: MODEL, which holds no rows; MODEL.memory, which does; and the model before a change.

The memory file holds the rows of both models, each under a key that only that model has. It is replaced
first, so a kill between the renames leaves the old model with all its rows.
"""

import hashlib
import json
import logging
import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import numpy as np

from isbl_cli.errors import UserError
from isbl_cli.files import atomic_write, is_stream
from isbl_cli.model.archive import FORMAT_VERSION, build_part, tree_reader, write_tree
from isbl_cli.model.ledger import Sieve
from isbl_cli.model.migration import build_version_1
from isbl_cli.model.table_model import PLUS, Rows, TableModel

FORMAT = "isbl-model"
_INDEX = "model.json"
_DAMAGE = (
    zipfile.BadZipFile,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    EOFError,
    OSError,
)

log = logging.getLogger(__name__)


def memory_path(path: Path) -> Path:
    path = path.resolve() if path.is_symlink() else path
    return path.with_name(f"{path.name}.memory")


def _undo_path(path: Path) -> Path:
    return path.resolve().with_name(f".{path.resolve().name}.undo")


def save_model(model: TableModel, path: Path) -> None:
    if model.learner is None:
        return export_model(model, path)
    old, beside = _peek(path), memory_path(path)
    key = uuid4().hex if model.rows and not is_stream(path) else None
    owned = bool(old) and _holds(beside, old.get("memory"))
    tree = {"memory": key, "previous": _digest(path) if old else None, "learner": model.learner}
    with ExitStack() as renames:  # they happen in reverse, once all is on disk
        files = [renames.enter_context(atomic_write(path))]
        _write_model(files[0], model, tree)
        if old:
            files.append(renames.enter_context(atomic_write(_undo_path(path), like=path)))
            with path.open("rb") as source:
                shutil.copyfileobj(source, files[-1])
        if key:
            files.append(renames.enter_context(atomic_write(beside, like=path)))
            with zipfile.ZipFile(files[-1], "w") as archive:
                write_tree(
                    archive,
                    f"{key}.json",
                    {"rows": model.rows, "settled": model.learner.settled_, "overruled": model.overruled},
                )
                if owned:
                    _copy_memory(beside, old["memory"], archive)
        for file in files if not is_stream(path) else ():
            file.flush()
            os.fsync(file.fileno())
        if key and beside.exists() and not owned:
            aside = beside.rename(beside.with_name(f"{beside.name}.{key[:8]}"))
            log.warning(f"{beside} was not this model's. It may hold labels, so it is now {aside}.")
    if owned and not key:
        beside.unlink()
    return None


def export_model(model: TableModel, path: Path) -> None:
    """Only what predicts: no rows, no sums, and nothing that recognises a row."""
    history = [replace(batch, filled={}) for batch in model.history]
    with atomic_write(path) as file:
        _write_model(file, replace(model, history=history, learnt=Sieve()), {"learner": None}, single=True)


def _write_model(file: IO[bytes], model: TableModel, more: dict[str, Any], single: bool = False) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        tree = {"format": FORMAT, "format_version": FORMAT_VERSION, "model": model}
        write_tree(archive, _INDEX, tree | more, single)


def read_model(path: Path, whole: bool = True) -> TableModel:
    """Unless `whole`, it is read as an export would be, which is all that predicting needs."""
    with path.open("rb") as file, _as_damage(path), zipfile.ZipFile(file) as archive:
        index = _index(archive, path)
        unpack = tree_reader(archive, build_version_1 if index["format_version"] == 1 else build_part)
        model: TableModel = unpack(index["model"])
        if whole and index["format_version"] > 1:
            model.learner = unpack(index["learner"])
        # A file that is whole but inconsistent fails here, and not halfway through a table.
        judged = model.network.judge(np.zeros((1, model.encoding.width), np.float32))
        if judged.probabilities.shape[1] != len(model.spellings):
            raise ValueError("its classes do not match its weights")
    if model.learner is not None and model.recipe.method == PLUS:
        model.learner.settle_all()
        if index.get("memory"):
            _recall(model, memory_path(path), index["memory"])
    return model


def _recall(model: TableModel, path: Path, key: str) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            unpack, tree = tree_reader(archive), json.loads(archive.read(f"{key}.json"))
            rows, settled, overruled = (unpack(tree[name]) for name in ("rows", "settled", "overruled"))
        values = model.encoding.schema.conform(rows.values)
    except _DAMAGE as error:
        cause = {FileNotFoundError: "is missing", KeyError: "belongs to another model"}.get(type(error))
        log.warning(
            f"{path} {cause or f'cannot be read ({error})'}, so this model has no memory of its rows."
        )
    else:
        model.rows, model.learner.settled_, model.overruled = Rows(values, rows.memory), settled, overruled


def undo_change(path: Path) -> None:
    """Put back the model that the last save replaced."""
    read_model(path, whole=False)
    latest, earlier, beside = _peek(path), _undo_path(path), memory_path(path)
    if not (earlier.is_file() and latest.get("previous") == _digest(earlier)):
        raise UserError(f"{path} has no change to undo. Only the last one made in this folder can be.")
    with atomic_write(path) as file, earlier.open("rb") as source:
        shutil.copyfileobj(source, file)
    earlier.unlink()
    if _holds(beside, key := _peek(path).get("memory")):
        with atomic_write(beside, like=path) as file, zipfile.ZipFile(file, "w") as archive:
            _copy_memory(beside, str(key), archive)
    elif _holds(beside, latest.get("memory")):
        beside.unlink()


def format_version(path: Path) -> int:
    return _peek(path)["format_version"]


def is_export(path: Path) -> bool:
    return _peek(path).get("learner", True) is None


def _index(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    tree_reader(archive)  # refuses a compressed file
    index = json.loads(archive.read(_INDEX))
    if index["format"] != FORMAT:
        raise ValueError("it has another format")
    if index["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {index['format_version']}, from a newer release of isbl. "
            f"This one reads up to {FORMAT_VERSION}. Upgrade isbl to use it."
        )
    return index


def _peek(path: Path) -> dict[str, Any]:
    """The index of the model at `path`; empty if there is none."""
    with suppress(*_DAMAGE):
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                return _index(archive, path)
    return {}


def _holds(path: Path, key: str | None) -> bool:
    with suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
        return f"{key}.json" in archive.namelist() and archive.testzip() is None
    return False


def _copy_memory(path: Path, key: str, target: zipfile.ZipFile) -> None:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.startswith(key):
                target.writestr(name, archive.read(name))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def _as_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except _DAMAGE as error:
        raise UserError(
            f"{path} is not an isbl model, or is damaged ({error}). Give a file that isbl fit wrote."
        ) from error
