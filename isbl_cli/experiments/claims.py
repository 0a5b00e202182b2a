"""How a config states a paper's claims. `reporting.verdicts` judges them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from isbl_cli.errors import nearest
from isbl_cli.experiments.schema import Counts, Name, Section


class Gap(Section):
    """Method `a` minus method `b`, averaged over the label counts."""

    a: Name
    b: Name
    n_labeled: Counts | None = None
    test_set: str | None = None
    experiment: Name | None = None


class _Stated(Section):
    text: str
    topic: str | None = None  # a few words for the report's opening, which several claims may share


class _Measured(_Stated):
    margin: float = Field(ge=0)
    test_set: str | None = None
    metric: Literal["accuracy", "macro_f1", "fit_seconds", "state_bytes", "n_parameters"] = "accuracy"


class PublishedFigure(_Measured):
    kind: Literal["figure"]
    metric: Literal["accuracy"] = "accuracy"
    method: Name
    published: str
    or_better: bool = False


class Comparison(_Measured):
    kind: Literal["beats", "matches"]
    a: Name
    b: Name
    n_labeled: Counts | None = None
    published_gap: float | None = Field(None, gt=0)


class Trend(_Measured):
    kind: Literal["rises", "falls", "flat"]
    method: Name
    n_labeled: Counts | None = None


class LargerGap(_Measured):
    kind: Literal["larger-gap"]
    gap: Gap
    than: Gap


class Untested(_Stated):
    kind: Literal["untested"]
    reason: str


Claim = Annotated[PublishedFigure | Comparison | Trend | LargerGap | Untested, Field(discriminator="kind")]


class Paper(Section):
    title: str
    dataset: str
    reproduction: bool = True  # False for questions of one's own
    published: dict[str, dict[int, Annotated[float, Field(ge=0, le=1)]]] = Field(default_factory=dict)
    claims: list[Claim] = Field(default_factory=list)

    @model_validator(mode="after")
    def _figures_are_listed(self) -> Self:
        for claim in self.claims:
            if isinstance(claim, PublishedFigure) and claim.published not in self.published:
                raise ValueError(
                    f"`published` has no {claim.published!r}. {nearest(claim.published, self.published)}"
                )
        return self
