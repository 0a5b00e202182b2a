"""What an experiment's YAML file may say."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, JsonValue, PrivateAttr, Tag, ValidationInfo, model_validator

from isbl_cli.datasets import DATASETS
from isbl_cli.encoders.patches import PatchEncoder
from isbl_cli.errors import check_keys, nearest
from isbl_cli.experiments.claims import Paper
from isbl_cli.experiments.plugins import Outside, Plugin
from isbl_cli.experiments.schema import Count, Counts, Name, Section
from isbl_cli.experiments.sources import DataSource, UserTable
from isbl_cli.learners.registry import make_learner
from isbl_cli.results import swept_name

_MAX_CANDIDATES = 10_000

Grid = dict[str, Annotated[list[JsonValue], Field(min_length=1)]]
Seeds = Annotated[Count, Field(le=1000)]
Sweep = dict[Name, Annotated[list[JsonValue], Field(min_length=2, max_length=200)]]
Datasets = Annotated[
    Annotated[str, Tag("name")]
    | Annotated[list[DataSource], Field(min_length=1, max_length=1000), Tag("list")],
    Discriminator(lambda given: "list" if isinstance(given, list) else "name"),
]


class Method(Section):
    learner: str
    title: str | None = None
    params: dict[str, JsonValue] = Field(default_factory=dict)
    grid: Grid | list[Grid] = Field(default_factory=list)
    sweep: Sweep = Field(default_factory=dict)
    n_labeled: Counts | None = None
    max_seeds: Seeds | None = None
    use_unlabeled: bool = True
    patches: dict[str, JsonValue] | None = None
    pick: Literal["typical", "active"] | None = None
    wrong_labels: float = Field(0.0, ge=0, lt=1)
    retrain: bool = False
    forgetting: float = Field(1.0, gt=0, le=1)
    explain: bool = False
    optional: bool = False
    _plugins: tuple[Plugin, ...] = PrivateAttr(())  # from the command line, never from a config

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return self._plugins

    @property
    def learners(self) -> list[str]:
        """Its own, and those nested in its parameters."""
        return list(_learners_in({"learner": self.learner, "params": self.params}))

    def build(self, seed: int, scaled: bool = False) -> Any:
        return make_learner(self.learner, self.params, seed, scaled, Outside(self._plugins))

    def outside_code(self) -> dict[str, str]:
        """A fingerprint of each learner from a plugin or package that it is made of."""
        outside = Outside(self._plugins)
        return {name: outside.fingerprint(name) for name in self.learners if name in outside}

    def with_params(self, changes: dict[str, Any]) -> Self:
        return self.model_copy(
            update={"params": self.params | changes, "grid": [], "sweep": {}, "explain": False}
        )

    def variants(self, name: str) -> dict[str, Self]:
        """Itself, then each point of its sweeps: one parameter changed, and the others as in `params`."""
        points = [(key, value) for key, values in self.sweep.items() for value in values]
        return {name: self} | {swept_name(name, k, v): self.with_params({k: v}) for k, v in points}

    def candidates(self) -> Iterator[dict[str, Any]]:
        """The grid's settings. The last key varies fastest, so put there the one that shares most work."""
        for grid in self._grids():
            for values in product(*grid.values()):
                yield dict(zip(grid, values, strict=True))

    def _grids(self) -> list[Grid]:
        return [grid for grid in (self.grid if isinstance(self.grid, list) else [self.grid]) if grid]

    @model_validator(mode="after")
    def _learner_takes_the_settings(self, info: ValidationInfo) -> Self:
        self._plugins = info.context or ()
        if sum(prod(map(len, grid.values())) for grid in self._grids()) > _MAX_CANDIDATES:
            raise ValueError(f"the grid has more than {_MAX_CANDIDATES:,} candidates")
        for variant in [*map(self.with_params, self.candidates()), *self.variants("").values()]:
            learner = variant.build(seed=0)
        if len(self.variants("")) <= sum(map(len, self.sweep.values())):
            raise ValueError("a sweep lists a value twice")
        check_keys("PatchEncoder", self.patches or {}, PatchEncoder().get_params().keys() - {"random_state"})
        if self.forgetting < 1 and not hasattr(learner, "forget"):
            raise ValueError(f"{self.learner} cannot forget")
        if self.explain and (self.patches is not None or not hasattr(learner, "explain")):
            raise ValueError("`explain` is for boosted-intensional, without `patches`")
        return self


def _learners_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and "learner" in value:
        yield value["learner"]
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _learners_in(part)


class Stream(Section):
    batches: Count
    labeled: Count
    unlabeled: int = Field(ge=0, strict=True)
    drift_after: Count | None = None

    @property
    def size(self) -> int:
        return self.labeled + self.unlabeled


class Tuning(Section):
    validation_rows: Count
    seeds: Seeds = 1
    n_labeled: Counts | None = None
    batches: Count | None = None
    datasets: Annotated[list[str], Field(min_length=1)] | None = None
    final_n_labeled: Counts | None = None  # costlier counts, at which only each method's finalists are scored
    finalists: Count = 3


class Figure(Section):
    title: str
    methods: list[Name] = Field(min_length=1)
    x: str = "n_labeled"


class Config(Section):
    title: str | None = None
    minutes: float = Field(0, ge=0)  # roughly, on two cores
    dataset: Datasets
    table: UserTable | None = None
    seeds: Seeds = 1
    reference_seeds: Seeds | None = None
    n_rows: Count | None = None
    n_labeled: Counts | None = None
    draw: Literal["random", "balanced"] = "random"
    stream: Stream | None = None
    methods: dict[Name, Method] = Field(min_length=1)
    tuning: Tuning | None = None
    per_class: bool = False
    calibration: bool = False
    figures: dict[Name, Figure] = Field(default_factory=dict)
    paper: Paper | None = None

    @property
    def sources(self) -> list[DataSource]:
        if isinstance(self.dataset, list):
            return self.dataset
        return [DataSource(path=self.dataset) if self.table else DataSource(name=self.dataset)]

    def label_counts(self, method: Method) -> list[int]:
        """The labels of each of a method's fits; in a stream, the running totals."""
        if self.stream:
            return [self.stream.labeled * (batch + 1) for batch in range(self.stream.batches)]
        return method.n_labeled or self.n_labeled or []

    @model_validator(mode="before")
    @classmethod
    def _fill_in_short_forms(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("dataset"), dict):
            given = given | {"dataset": [given["dataset"]]}
        methods = given.get("methods") if isinstance(given, dict) else None
        if not isinstance(methods, dict):
            return given
        named = {
            name: {"learner": name} | (method or {}) if isinstance(method, dict | None) else method
            for name, method in methods.items()
        }
        return given | {"methods": named}

    @model_validator(mode="after")
    def _data_can_be_read(self) -> Self:
        if isinstance(self.dataset, str) and self.table is None and self.dataset not in DATASETS:
            raise ValueError(
                f"there is no dataset {self.dataset!r}. {nearest(self.dataset, DATASETS)} "
                "For a file of your own, add `table: {label: COLUMN}`."
            )
        titles = [source.title for source in self.sources]
        for source in self.sources:
            if not source.built_in and source.options(self.table)["label"] is None:
                raise ValueError(
                    f"{source.title} is not one of {', '.join(DATASETS)}, so it needs a `label`: "
                    "its own, or one for all in `table: {label: COLUMN}`."
                )
            if titles.count(source.title) > 1:
                raise ValueError(f"two data sets are called {source.title}. Give each a `name`.")
        for title in (self.tuning and self.tuning.datasets) or []:
            if title not in titles:
                raise ValueError(f"tuning.datasets: there is no {title!r}. {nearest(title, titles)}")
        return self

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if (self.stream is None) == (self.n_labeled is None):
            raise ValueError("give either `n_labeled`, a list of label counts, or `stream`")
        if self.stream and (self.n_rows or self.draw != "random"):
            raise ValueError("`n_rows` and `draw` do not apply to a `stream`")
        for name, method in self.methods.items():
            if self.stream and (method.n_labeled or method.pick):
                raise ValueError(f"methods.{name}: `n_labeled` and `pick` do not apply to a `stream`")
            streams = hasattr(method.build(seed=0), "partial_fit")
            if self.stream and not (streams or method.retrain):
                raise ValueError(f"{name} cannot learn batch by batch. Give it `retrain: true`.")
        return self
