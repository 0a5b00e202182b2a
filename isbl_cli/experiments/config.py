"""What an experiment's YAML file may say."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from isbl_cli.datasets import DATASETS
from isbl_cli.encoders.patches import PatchEncoder
from isbl_cli.errors import check_keys, nearest
from isbl_cli.experiments.claims import Paper
from isbl_cli.experiments.schema import Count, Counts, Name, Section
from isbl_cli.learners.registry import make_learner

_MAX_CANDIDATES = 10_000

Grid = dict[str, Annotated[list[JsonValue], Field(min_length=1)]]
Seeds = Annotated[Count, Field(le=1000)]


class Method(Section):
    learner: str
    params: dict[str, JsonValue] = Field(default_factory=dict)
    grid: Grid | list[Grid] = Field(default_factory=list)
    n_labeled: Counts | None = None
    use_unlabeled: bool = True
    patches: dict[str, JsonValue] | None = None
    pick: Literal["typical", "active"] | None = None
    wrong_labels: float = Field(0.0, ge=0, lt=1)
    retrain: bool = False
    forgetting: float = Field(1.0, gt=0, le=1)
    explain: bool = False
    optional: bool = False

    def candidates(self) -> Iterator[dict[str, Any]]:
        """The grid's settings. The last key varies fastest, so put there the one that shares most work."""
        for grid in self._grids():
            for values in product(*grid.values()):
                yield dict(zip(grid, values, strict=True))

    def _grids(self) -> list[Grid]:
        return [grid for grid in (self.grid if isinstance(self.grid, list) else [self.grid]) if grid]

    @model_validator(mode="after")
    def _learner_takes_the_settings(self) -> Self:
        if sum(prod(map(len, grid.values())) for grid in self._grids()) > _MAX_CANDIDATES:
            raise ValueError(f"the grid has more than {_MAX_CANDIDATES:,} candidates")
        for candidate in [{}, *self.candidates()]:
            learner = make_learner(self.learner, self.params | candidate, seed=0)
        check_keys("PatchEncoder", self.patches or {}, PatchEncoder().get_params().keys() - {"random_state"})
        if self.forgetting < 1 and not hasattr(learner, "forget"):
            raise ValueError(f"{self.learner} cannot forget")
        if self.explain and (self.patches is not None or not hasattr(learner, "explain")):
            raise ValueError("`explain` is for boosted-intensional, without `patches`")
        return self


class Stream(Section):
    batches: Count
    labeled: Count
    unlabeled: int = Field(ge=0, strict=True)
    drift_after: Count | None = None

    @property
    def size(self) -> int:
        return self.labeled + self.unlabeled


class UserTable(Section):
    """How to read `dataset` when it is a file. The keys are the options of `isbl fit`."""

    model_config = Section.model_config | {"coerce_numbers_to_str": True}

    label: str
    test_share: float = Field(0.25, gt=0, lt=1)
    unlabeled: list[str] | None = None
    keep_case: bool = False
    header: bool | None = None
    delimiter: str | None = Field(None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    ignore: list[str] = Field(default_factory=list)
    numeric: list[str] = Field(default_factory=list)
    categorical: list[str] = Field(default_factory=list)
    date: list[str] = Field(default_factory=list)
    image_shape: tuple[Count, ...] | None = Field(None, min_length=2, max_length=3)


class Tuning(Section):
    validation_rows: Count
    seeds: Seeds = 1
    n_labeled: Counts | None = None
    batches: Count | None = None


class Figure(Section):
    title: str
    methods: list[Name] = Field(min_length=1)
    x: str = "n_labeled"


class Config(Section):
    title: str | None = None
    minutes: float = Field(0, ge=0)  # roughly, on two cores
    dataset: str
    table: UserTable | None = None
    seeds: Seeds = 1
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

    def label_counts(self, method: Method) -> list[int]:
        """The labels of each of a method's fits; in a stream, the running totals."""
        if self.stream:
            return [self.stream.labeled * (batch + 1) for batch in range(self.stream.batches)]
        return method.n_labeled or self.n_labeled or []

    @model_validator(mode="before")
    @classmethod
    def _learner_defaults_to_the_name(cls, given: Any) -> Any:
        methods = given.get("methods") if isinstance(given, dict) else None
        if not isinstance(methods, dict):
            return given
        named = {
            name: {"learner": name} | (method or {}) if isinstance(method, dict | None) else method
            for name, method in methods.items()
        }
        return given | {"methods": named}

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.table is None and self.dataset not in DATASETS:
            raise ValueError(
                f"there is no dataset {self.dataset!r}. {nearest(self.dataset, DATASETS)} "
                "For a file of your own, add `table: {label: COLUMN}`."
            )
        if (self.stream is None) == (self.n_labeled is None):
            raise ValueError("give either `n_labeled`, a list of label counts, or `stream`")
        if self.stream and (self.n_rows or self.draw != "random"):
            raise ValueError("`n_rows` and `draw` do not apply to a `stream`")
        for name, method in self.methods.items():
            if self.stream and (method.n_labeled or method.pick):
                raise ValueError(f"methods.{name}: `n_labeled` and `pick` do not apply to a `stream`")
            streams = hasattr(make_learner(method.learner, method.params, seed=0), "partial_fit")
            if self.stream and not (streams or method.retrain):
                raise ValueError(f"{name} cannot learn batch by batch. Give it `retrain: true`.")
        return self
