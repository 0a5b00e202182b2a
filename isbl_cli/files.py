"""Write files so that a kill or a full disk leaves the old one whole, and so that writers take turns."""

import errno
import glob
import logging
import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING
from uuid import uuid4

from filelock import FileLock

from isbl_cli.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

FORMULA_START = r"^(\s*[=+@-]|[\t\r])"
PLAIN_NUMBER = r"^\s*[+-]?[$€£]?[\d., ]*([eE][+-]?\d+)?[%$€£]? *$"

log = logging.getLogger(__name__)


@contextmanager
def atomic_write(path: Path, like: Path | None = None) -> Iterator[IO[bytes]]:
    """A binary file that replaces `path` only once the block has ended without an error.

    It keeps the owner and permissions of the file that it replaces. With `like`, it has that file's owner,
    and no permission that either lacks. A pipe or device is written to, and not replaced.
    """
    if is_stream(path):
        with os.fdopen(os.dup(1), "wb") if _is_standard_output(path) else path.open("wb") as stream:
            yield stream
        return
    check_writable(path)
    path = path.resolve()  # replace a link's target, not the link
    models = [each.stat() for each in (like, path) if each and each.exists()]
    partial = path.with_name(f".{path.name[:50]}.{uuid4().hex[:8]}.part")
    _remove_abandoned(partial)
    mode = 0o600 if models else 0o666
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(OSError):  # not every file system has locks
                _hold(file)
            if models:
                _take_after(file, models)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()  # Windows renames no open file
            partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, partial, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """A pipe, a device, or wherever standard output goes."""
    return path.exists() and not path.is_dir() and (not path.is_file() or _is_standard_output(path))


def _is_standard_output(path: Path) -> bool:
    return path.parts[1:2] in (("dev",), ("proc",)) and os.path.samestat(path.stat(), os.fstat(1))


def check_writable(path: Path) -> None:
    """Renaming would get past a file's permissions, and so would the superuser."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "Is a folder", str(path))
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "Is read-only, so it is left as it is", str(path))


def _take_after(file: IO[bytes], models: list[os.stat_result]) -> None:
    if sys.platform == "win32":  # there, files take after their folder
        return
    mode = stat.S_IMODE(models[0].st_mode & models[-1].st_mode)
    for user, group in ((-1, models[0].st_gid), (models[0].st_uid, -1)):
        with suppress(OSError):  # only the superuser may give a file away
            os.fchown(file.fileno(), user, group)
    if os.fstat(file.fileno()).st_gid != models[0].st_gid:
        mode &= ~0o070 | mode << 3  # another group gets what everyone gets
    with suppress(PermissionError):  # a file system without permissions
        os.fchmod(file.fileno(), mode)


def _hold(file: IO[bytes]) -> None:
    """Mark a file as being written, or fail if it is. Windows itself keeps an open file from deletion."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_abandoned(partial: Path) -> None:
    """What killed writers of the same file left behind."""
    for other in partial.parent.glob(f"{glob.escape(partial.name.rsplit('.', 2)[0])}.{'[0-9a-f]' * 8}.part"):
        with suppress(OSError):
            with other.open("r+b") as file:
                _hold(file)
            other.unlink()


@contextmanager
def locked(path: Path, wait: bool = True) -> Iterator[None]:
    """Take turns at changing a file or a folder, with every user who may write there."""
    if is_stream(path):
        yield
        return
    if not (real := path.resolve()).is_dir():
        check_writable(path)  # before the work, and not after it
    if not real.parent.is_dir():
        raise UserError(f"There is no folder {real.parent}.")
    marker = real / ".lock" if real.is_dir() else real.with_name(f".{real.name}.lock")
    if marker.exists() and not os.access(marker, os.W_OK):  # another user's, from 0.1.0
        marker.unlink(missing_ok=True)
    lock = FileLock(marker, mode=0o666)
    with ExitStack() as held:
        try:
            held.enter_context(lock.acquire(timeout=0))
        except TimeoutError as error:
            if not wait:
                raise UserError(
                    f"Another run is writing to {path}. Wait for it, or choose another --out."
                ) from error
            log.info(f"Waiting for another command that is changing {path}")
            held.enter_context(lock.acquire())
        yield


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    write_text(path, table.map(escape_formula).to_csv(index=False, lineterminator="\n"))


def escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run.

    >>> escape_formula("=1+1"), escape_formula("-5")
    ("'=1+1", '-5')
    """
    formula = isinstance(cell, str) and re.match(FORMULA_START, cell) and not re.match(PLAIN_NUMBER, cell)
    return f"'{cell}" if formula else cell
