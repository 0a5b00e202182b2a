"""Read a config file, apply the command line's changes, and check it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from isbl_cli.datasets import DataFolder, Dataset, load_dataset
from isbl_cli.errors import UserError, nearest
from isbl_cli.experiments.config import Config
from isbl_cli.learners.registry import LEARNERS

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout has them beside it.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

_MAX_BYTES = 1_000_000
_MAX_VALUES = 100_000


@dataclass(frozen=True)
class Experiment:
    name: str
    config: Config
    folder: Path  # of the config file, where the path of a user's table starts

    def load_data(self, downloads: DataFolder) -> Dataset:
        if (table := self.config.table) is None:
            return load_dataset(self.config.dataset, downloads)
        from isbl_cli.datasets import user_table  # Arrow is slow to import

        return user_table.read(self.folder / self.config.dataset, table.model_dump())


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def load_experiment(
    config: str, settings: Sequence[str] = (), methods: Sequence[str] = (), retrain: bool = False
) -> Experiment:
    """`config` is a path or a shipped config's name, and each setting is `key.subkey=value`.

    `methods` picks among the config's methods. `retrain` adds a twin of each, fitted from scratch.
    """
    path = _locate(config)
    if path.stat().st_size > _MAX_BYTES:
        raise UserError(f"{path} is too large for a config: the limit is {_MAX_BYTES:,} bytes.")
    content = _parse(path.read_bytes(), str(path))
    if not isinstance(content, dict):
        raise UserError(f"{path} is not a config: it should hold keys such as `dataset` and `methods`.")
    for setting in settings:
        _assign(content, setting)
    source = f"{path} (with the command line's settings)" if settings else str(path)
    whole = _validate(content, source)
    _check_mentions(whole, source)

    offered = whole.model_dump()["methods"]
    for name in methods:
        if name not in offered and name not in LEARNERS:
            raise UserError(
                f"{path} has no method {name!r}. {nearest(name, [*offered, *LEARNERS])} "
                "A scikit-learn classifier goes under `methods` in the config."
            )
    names = methods or [name for name, method in offered.items() if not method["optional"]]
    chosen = {name: offered.get(name, {"learner": name}) for name in names}
    if retrain:
        updated = {name: method for name, method in chosen.items() if not method.get("retrain")}
        chosen |= {f"{name}-retrained": method | {"retrain": True} for name, method in updated.items()}
    return Experiment(path.stem, _validate(content | {"methods": chosen}, source), path.parent)


def _locate(config: str) -> Path:
    path = Path(config)
    if path.is_file():
        return path
    shipped = SHIPPED / f"{path.name.removesuffix('.yaml')}.yaml"
    if path.parent in (Path(), Path("configs")) and shipped.is_file():
        return shipped
    raise UserError(f"{config} is neither a file nor a shipped config. {nearest(path.stem, shipped_names())}")


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which PyYAML lets overwrite the first, and reads 1e-3 as a number."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"{key.value!r} is given twice", key.start_mark)
                seen.add(key.value)
        return node

    def construct_document(self, node: yaml.Node) -> Any:
        # Aliases can make a small file unfold into billions of values, or repeat a long one.
        length = 0
        for count, part in enumerate(_unfold(node), 1):
            length += len(part.value) if isinstance(part, yaml.ScalarNode) else 0
            if count > _MAX_VALUES or length > _MAX_BYTES:
                raise yaml.YAMLError(
                    f"with its aliases unfolded, it holds more than {_MAX_VALUES:,} values "
                    f"or {_MAX_BYTES:,} characters"
                )
        return super().construct_document(node)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


def _unfold(node: yaml.Node) -> Iterator[yaml.Node]:
    yield node
    for child in node.value if isinstance(node, yaml.CollectionNode) else ():
        for part in child if isinstance(child, tuple) else (child,):
            yield from _unfold(part)


def _parse(text: str | bytes, source: str) -> Any:
    try:
        # Through JSON, so that a setting changes one place and not every alias of it.
        return json.loads(json.dumps(yaml.load(text, _Loader), default=str))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{source}{line}: not valid YAML: {error.problem}.") from error
    except yaml.reader.ReaderError as error:
        raise UserError(f"{source} is not UTF-8 text ({error.reason}). Save it as UTF-8.") from error
    except (yaml.YAMLError, RecursionError, TypeError, ValueError) as error:
        raise UserError(f"{source} is not a usable config: {error}.") from error


def _assign(content: dict[str, Any], setting: str) -> None:
    path, equals, value = setting.partition("=")
    if not equals:
        raise UserError(f"--set {setting}: write it as key=value, such as --set n_labeled=[100,200].")
    *parents, last = path.strip().split(".")
    for key in parents:
        if content.get(key) is None:
            content[key] = {}
        content = content[key]
        if not isinstance(content, dict):
            raise UserError(f"--set {setting}: {key} has no keys inside it. Set it as a whole.")
    content[last] = _parse(value, f"--set {setting}")


def _validate(content: dict[str, Any], source: str) -> Config:
    try:
        return Config.model_validate(content)
    except ValidationError as error:
        problems = []
        for problem in error.errors()[:5]:
            place = ".".join(map(str, problem["loc"]))
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "string_pattern_mismatch":
                message = "a name may hold letters, digits, _, + and -, and starts with a letter or digit"
            problems.append(f"{source}: {place}: {message}" if place else f"{source}: {message}")
        raise UserError("\n".join(problems)) from error


def _check_mentions(config: Config, source: str) -> None:
    """Catch a mistyped method. One that was simply removed leaves its claims not tested."""
    mentioned = [name for figure in config.figures.values() for name in figure.methods]
    for claim in config.paper.claims if config.paper else ():
        for part in (claim, getattr(claim, "gap", None), getattr(claim, "than", None)):
            if not getattr(part, "experiment", None):
                mentioned += [getattr(part, key) for key in ("method", "a", "b") if hasattr(part, key)]
    for name in mentioned:
        if name not in config.methods and get_close_matches(name, config.methods, cutoff=0.8):
            raise UserError(
                f"{source}: a figure or claim names {name!r}, which is not under `methods`. "
                f"{nearest(name, config.methods)}"
            )
