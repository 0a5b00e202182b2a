"""Other people's learners: from a file named on the command line, or from an installed package."""

import hashlib
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from isbl_cli.errors import UserError
from isbl_cli.learners.registry import built_in

ENTRY_POINTS = "isbl.learners"


@dataclass(frozen=True)
class Plugin:
    """A file's text travels with the work, so that workers need no copy and all run the same one."""

    path: str
    source: bytes


@cache
def _classes(plugin: Plugin) -> dict[str, type]:
    """The classifiers that the file defines or imports."""
    module = ModuleType("isbl_plugin_" + hashlib.sha256(plugin.source).hexdigest()[:12])
    module.__file__ = plugin.path
    sys.modules[module.__name__] = module  # dataclasses look there
    try:
        exec(compile(plugin.source, plugin.path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise UserError(
            f"The plugin {plugin.path} does not run: {describe_error(error, [plugin])}"
        ) from error
    finally:
        del sys.modules[module.__name__]  # so that joblib sends its classes whole, and not by name
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type) and hasattr(value, "fit") and hasattr(value, "predict")
        if value is not built_in(name)
    }


def read_plugins(paths: Sequence[Path]) -> tuple[Plugin, ...]:
    plugins = tuple(Plugin(str(path), path.read_bytes()) for path in dict.fromkeys(paths))
    taken: dict[str, Any] = {}
    for plugin in plugins:
        if not _classes(plugin):
            raise UserError(f"The plugin {plugin.path} has no class with `fit` and `predict` methods.")
        for name, offered in _classes(plugin).items():
            if built_in(name) or taken.setdefault(name, offered) is not offered:
                raise UserError(f"{plugin.path}: another learner is already called {name}. Rename the class.")
    return plugins


@cache
def _installed() -> EntryPoints:
    return entry_points(group=ENTRY_POINTS)


class Outside(Mapping[str, Any]):
    """The learners on offer, by name. A package is imported only when one of its learners is asked for."""

    def __init__(self, plugins: Sequence[Plugin]) -> None:
        self._files = {name: plugin for plugin in plugins for name in _classes(plugin)}
        self._names = [
            *self._files,
            *sorted(name for name in _installed().names - {*self._files} if not built_in(name)),
        ]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Any:
        if name in self._files:
            return _classes(self._files[name])[name]
        entry = _installed()[name]
        try:
            return entry.load()
        except Exception as error:
            raise UserError(
                f"The learner {name} ({entry.value}) does not load: {describe_error(error)}"
            ) from error

    def fingerprint(self, name: str) -> str:
        """A hash of the plugin, and of the files that define the learner and its base classes."""
        learner, digest = self[name], hashlib.sha256()
        entry = None if name in self._files else _installed()[name]
        digest.update(str(entry.dist and entry.dist.version).encode() if entry else self._files[name].source)
        for part in getattr(learner, "__mro__", [learner]):
            file = getattr(sys.modules.get(getattr(part, "__module__", "")), "__file__", None)
            digest.update(_file_as_first_read(file) if file else b"")
        return digest.hexdigest()[:16]


@cache
def _file_as_first_read(file: str) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest()


def describe_error(error: BaseException, plugins: Sequence[Plugin] = ()) -> str:
    """The error in a line, with the last place in a plugin that it passed through."""
    text = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb((error.__cause__ or error).__traceback__)
    ours = [frame for frame in frames if frame.filename in {plugin.path for plugin in plugins}]
    return text + (f" ({ours[-1].filename}, line {ours[-1].lineno})" if ours else "")
