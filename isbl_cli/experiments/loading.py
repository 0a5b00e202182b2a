"""Read a config file, apply the command line's changes, and check it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from isbl_cli.datasets import DataFolder, Dataset
from isbl_cli.errors import UserError, nearest
from isbl_cli.experiments.config import Config, Method
from isbl_cli.experiments.plugins import Outside, Plugin, read_plugins
from isbl_cli.experiments.sources import load_source
from isbl_cli.learners.registry import LEARNERS

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the configs inside the package; a checkout has them beside it.
SHIPPED = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

_MAX_BYTES = 1_000_000
_MAX_VALUES = 100_000
_TWIN = "-retrained"


@dataclass(frozen=True)
class Experiment:
    name: str
    config: Config
    folder: Path  # of the config file, where the path of a user's table starts
    listed: dict[str, Method]  # the file's methods, chosen for this run or not
    plugins: tuple[Plugin, ...]

    def load_data(self, downloads: DataFolder, only: Sequence[str] | None = None) -> list[Dataset]:
        sources = [source for source in self.config.sources if not only or source.title in only]
        return [load_source(source, self.config.table, self.folder, downloads) for source in sources]

    def with_reference_seeds(self) -> "Experiment":
        config = self.config
        seeds = config.reference_seeds or config.seeds
        changes = {"seeds": seeds, "minutes": round(config.minutes * seeds / config.seeds, 1)}
        return replace(self, config=config.model_copy(update=changes))

    def method(self, name: str) -> Method | None:
        """What `--method` means by a name: a listed method, a learner, or a retrained twin."""
        if name in self.listed:
            return self.listed[name]
        if name in LEARNERS or name in Outside(self.plugins):
            return Method.model_validate({"learner": name}, context=self.plugins)
        base = self.method(name.removesuffix(_TWIN)) if name.endswith(_TWIN) and self.config.stream else None
        return base and _retrained(base)


def _retrained(method: Method) -> Method:
    return method.model_copy(update={"retrain": True, "title": method.title and f"{method.title}, retrained"})


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.yaml"))


def load_experiment(
    config: str,
    settings: Sequence[str] = (),
    methods: Sequence[str] = (),
    retrain: bool = False,
    plugin_files: Sequence[Path] = (),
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
    plugins = read_plugins(plugin_files)
    whole = _validate(content, source, plugins)
    _check_mentions(whole, source)
    _check_figures(whole, source)

    experiment, chosen = Experiment(path.stem, whole, path.parent, whole.methods, plugins), {}
    for name in methods or [name for name, method in whole.methods.items() if not method.optional]:
        try:
            method = experiment.method(name)
        except ValidationError as error:
            raise UserError(_explain(error, f"--method {name}")) from error
        if method is None:
            raise UserError(
                f"{path} has no method {name!r}. "
                f"{nearest(name, [*whole.methods, *LEARNERS, *Outside(plugins)])} "
                "A scikit-learn classifier goes under `methods` in the config."
            )
        chosen[name] = method
    if retrain:
        chosen |= {name + _TWIN: _retrained(method) for name, method in chosen.items() if not method.retrain}
    content["methods"] = {name: method.model_dump() for name, method in chosen.items()}
    return replace(experiment, config=_validate(content, source, plugins))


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


def _validate(content: dict[str, Any], source: str, plugins: tuple[Plugin, ...]) -> Config:
    try:
        return Config.model_validate(content, context=plugins)
    except ValidationError as error:
        raise UserError(_explain(error, source)) from error


def _explain(error: ValidationError, source: str) -> str:
    problems = []
    for problem in error.errors()[:5]:
        place = ".".join(map(str, problem["loc"])).replace("dataset.list", "dataset")
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "string_pattern_mismatch":
            name = "a name may hold letters, digits, _, + and -, and starts with a letter or digit"
            message = "it must be 64 hexadecimal digits" if place.endswith("sha256") else name
        if message.startswith("unknown learner"):
            message += " For a class of your own, add --plugin FILE.py."
        problems.append(f"{source}: {place}: {message}" if place else f"{source}: {message}")
    return "\n".join(problems)


def _check_figures(config: Config, source: str) -> None:
    for name, figure in config.figures.items():
        methods = [config.methods[method] for method in figure.methods if method in config.methods]
        swept = any(figure.x in method.sweep for method in methods)
        values = {repr(method.params[figure.x]) for method in methods if figure.x in method.params}
        if not methods:
            cause = "none of its methods is under `methods`"
        elif figure.x != "n_labeled" and not swept and len(values) < 2:
            cause = (
                f"its methods do not differ in {figure.x}. "
                f"Give one `sweep: {{{figure.x}: [...]}}`; `grid` is only for `isbl tune`"
            )
        else:
            continue
        raise UserError(f"{source}: the figure {name!r} has nothing to draw: {cause}.")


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
