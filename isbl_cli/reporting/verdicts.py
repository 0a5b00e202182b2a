"""Judge a paper's claims from the result files.

Each claim becomes one or more checks: a difference, paired by seed, that must lie within bounds.
A check passes if the difference's 95% interval is inside the bounds, and fails if it is outside.
If it does neither, but lies within the smallest gap that matters, there is no difference.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from isbl_cli.reporting.names import method_title
from isbl_cli.reporting.summary import Estimate, estimate
from isbl_cli.results import RUNS, Results, read_results

REPRODUCED = "reproduced"
NOT_REPRODUCED = "not reproduced"
NO_DIFFERENCE = "no difference"
INCONCLUSIVE = "inconclusive"
NOT_TESTED = "not tested"

_SMALLEST_GAP = 0.005  # of accuracy or macro-F1
_SMALLEST_RATIO = 1.05  # of costs
_COSTS = {"fit_seconds", "state_bytes", "n_parameters"}  # compared as ratios, and less is better

Claim = dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    """The figures are those of the check that came nearest to failing, or failed worst."""

    claim: str
    kind: str
    verdict: str
    evidence: str
    test_set: str | None = None
    metric: str | None = None
    margin: float | None = None
    published: float | None = None
    ours: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class _Check:
    label: str
    values: pd.Series  # by seed
    floor: float = -np.inf
    ceiling: float = np.inf
    published: float | None = None
    guard: bool = False  # it can sink a claim, but passing it is not what the claim says
    negligible: float = 0.0

    @property
    def interval(self) -> Estimate:
        return estimate(self.values.dropna())

    @property
    def outcome(self) -> str:
        _, low, high = self.interval
        if low > self.floor and high < self.ceiling:
            return REPRODUCED
        if high <= self.floor or low >= self.ceiling:
            return NOT_REPRODUCED
        claims_a_gap = self.floor >= 0 or self.ceiling <= 0
        return NO_DIFFERENCE if claims_a_gap and max(-low, high) < self.negligible else INCONCLUSIVE

    @property
    def room(self) -> float:
        """How far inside its bounds the interval is, at the end that decides the outcome."""
        mean, low, high = self.interval
        if np.isnan(low):
            low = high = mean
        if self.outcome == NO_DIFFERENCE:
            return max(-low, high)
        if self.outcome == NOT_REPRODUCED:
            low, high = high, low
        return min(low - self.floor, self.ceiling - high)


class _NotRunError(Exception):
    pass


def judge_claims(results: Results) -> list[Verdict]:
    paper = results.config["paper"]
    return [_judge(claim, results) for claim in paper["claims"]] if paper else []


def _judge(claim: Claim, results: Results) -> Verdict:
    try:
        if claim["kind"] == "untested":
            raise _NotRunError(claim["reason"])
        results = _on_papers_data(results)
        negligible = np.log(_SMALLEST_RATIO) if claim["metric"] in _COSTS else _SMALLEST_GAP
        checks = [replace(check, negligible=negligible) for check in _CHECKS[claim["kind"]](claim, results)]
        measured = [check for check in checks if check.values.notna().any()]
        if not measured:
            raise _NotRunError("The label counts that it needs were not run.")
    except _NotRunError as reason:
        return Verdict(claim["text"], claim["kind"], NOT_TESTED, str(reason))

    outcomes = [check.outcome for check in checks]
    verdict = next(v for v in (NOT_REPRODUCED, NO_DIFFERENCE, INCONCLUSIVE, REPRODUCED) if v in outcomes)
    deciding = min(measured, key=lambda check: (check.outcome != verdict, check.guard, check.room))
    figures = np.exp(deciding.interval) if claim["metric"] in _COSTS else np.array(deciding.interval)
    evidence = f"{deciding.label}: {_describe(claim, deciding, *figures)}; {_needs(claim, deciding)}."
    if len(checks) > 1:
        tally = {
            "pass": REPRODUCED,
            "fail": NOT_REPRODUCED,
            "no difference": NO_DIFFERENCE,
            "open": INCONCLUSIVE,
        }
        counts = ", ".join(f"{outcomes.count(v)} {word}" for word, v in tally.items() if v in outcomes)
        evidence += f" Of {len(checks)} checks: {counts}."
    if len(measured) < len(checks):
        evidence += f" {len(checks) - len(measured)} were not run."
    return Verdict(
        claim["text"],
        claim["kind"],
        verdict,
        evidence,
        claim["test_set"] or results.test_sets[0],
        claim["metric"],
        claim["margin"],
        deciding.published,
        *figures,
    )


def _describe(claim: Claim, check: _Check, mean: float, low: float, high: float) -> str:
    def with_interval(form: str, unit: str, scale: float = 100) -> str:
        spread = (
            "one seed, so no interval" if np.isnan(low) else f"{scale * low:{form}} to {scale * high:{form}}"
        )
        return f"{scale * mean:{form}}{unit} ({spread})"

    if claim["metric"] in _COSTS:
        return with_interval(".2f", " times", scale=1)
    if claim["kind"] == "figure":
        return f"{with_interval('.2f', '%')} against {check.published:.2%}"
    text = with_interval("+.2f", " points")
    if check.published:
        text += f", {mean / check.published:.0%} of the published {100 * check.published:+.2f}"
    return text


def _needs(claim: Claim, check: _Check) -> str:
    def shown(bound: float) -> str:
        if claim["metric"] in _COSTS:
            return f"{np.exp(bound):.2f}"
        return f"{bound:.2%}" if claim["kind"] == "figure" else f"{100 * bound + 0:+.2f}"

    bounds = {"above": check.floor, "below": check.ceiling}
    return "must be " + " and ".join(f"{side} {shown(b)}" for side, b in bounds.items() if np.isfinite(b))


def _on_papers_data(results: Results) -> Results:
    wanted = (results.config["paper"] or results.manifest)["dataset"]
    if wanted not in set(results.runs["dataset"]):
        raise _NotRunError(f"It is about {wanted}, and the run used {results.manifest['dataset']}.")
    return results.of(wanted)


def _by_seed(results: Results, claim: Claim, method: str, counts: list[int] | None = None) -> pd.DataFrame:
    """A method's measure, with a row per seed and a column per label count. Costs are logarithms."""
    runs, metric, test_set = results.runs, claim["metric"], claim["test_set"]
    if test_set is None and len(results.test_sets) > 1:
        raise _NotRunError(f"It must name a test_set: {' or '.join(results.test_sets)}.")
    runs = runs[(runs["method"] == method) & (runs["test_set"] == (test_set or results.test_sets[0]))]
    if metric not in runs or runs[metric].isna().all():
        raise _NotRunError(f"There is no {metric} of {method}{f' on {test_set}' if test_set else ''}.")
    table = runs.pivot(index="seed", columns="n_labeled", values=metric)
    table = table.reindex(columns=counts or claim.get("n_labeled") or _planned_counts(results, method))
    return np.log(table) if metric in _COSTS else table


def _planned_counts(results: Results, method: str) -> list[int]:
    """So that a run stopped halfway is not judged on the half that it finished."""
    if stream := results.config["stream"]:
        return [stream["labeled"] * (batch + 1) for batch in range(stream["batches"])]
    return results.config["methods"].get(method, {}).get("n_labeled") or results.config["n_labeled"]


def _margin(claim: Claim) -> float:
    return np.log1p(claim["margin"]) if claim["metric"] in _COSTS else claim["margin"]


def _difference(claim: Claim, first: str, second: str) -> str:
    return f"{first} {'/' if claim['metric'] in _COSTS else '−'} {second}"


def _figure(claim: Claim, results: Results) -> Iterator[_Check]:
    published = results.published[claim["published"]]
    ours = _by_seed(results, claim, claim["method"], list(published))
    name = method_title(results, claim["method"])
    for n, value in published.items():
        ceiling = np.inf if claim["or_better"] else value + claim["margin"]
        yield _Check(f"{name} at {n:,} labels", ours[n], value - claim["margin"], ceiling, value)


def _comparison(claim: Claim, results: Results) -> Iterator[_Check]:
    gaps = _by_seed(results, claim, claim["a"]) - _by_seed(results, claim, claim["b"])
    margin = _margin(claim)
    better = (-np.inf, -margin) if claim["metric"] in _COSTS else (margin, np.inf)
    bounds = better if claim["kind"] == "beats" else (-margin, margin)
    names = method_title(results, claim["a"]), method_title(results, claim["b"])
    for n in gaps:
        label = f"{_difference(claim, *names)} at {n:,} labels"
        yield _Check(label, gaps[n], *bounds, claim["published_gap"])


def _trend(claim: Claim, results: Results) -> Iterator[_Check]:
    ours, margin = _by_seed(results, claim, claim["method"]), _margin(claim)
    counts = list(ours)
    if len(counts) < 2:
        raise _NotRunError("A trend needs at least two label counts.")

    def change(
        start: int, end: int, floor: float = -np.inf, ceiling: float = np.inf, guard: bool = False
    ) -> _Check:
        label = f"{method_title(results, claim['method'])} from {start:,} to {end:,} labels"
        return _Check(label, ours[end] - ours[start], floor, ceiling, guard=guard)

    # The whole change must exceed the margin, and no step may go that far the other way.
    if claim["kind"] == "rises":
        yield change(counts[0], counts[-1], floor=margin)
        yield from (change(*step, floor=-margin, guard=True) for step in pairwise(counts))
    elif claim["kind"] == "falls":
        yield change(counts[0], counts[-1], ceiling=-margin)
        yield from (change(*step, ceiling=margin, guard=True) for step in pairwise(counts))
    else:
        yield from (change(counts[0], n, -margin, margin) for n in counts[1:])


def _larger_gap(claim: Claim, results: Results) -> Iterator[_Check]:
    def mean_gap(gap: Claim) -> tuple[str, pd.Series]:
        source, selection = results, claim | {key: value for key, value in gap.items() if value is not None}
        if gap["experiment"] not in (None, results.name):
            folder = results.folder.resolve().parent / gap["experiment"]
            if not (folder / RUNS).exists():
                raise _NotRunError(f"It also needs the experiment {gap['experiment']}.")
            source = _on_papers_data(read_results(folder))
        gaps = _by_seed(source, selection, gap["a"]) - _by_seed(source, selection, gap["b"])
        where = (
            f"at {' and '.join(f'{n:,}' for n in gaps)} labels" if gap["n_labeled"] else f"in {source.name}"
        )
        names = method_title(source, gap["a"]), method_title(source, gap["b"])
        return f"({_difference(claim, *names)} {where})", gaps.mean(axis=1, skipna=False)

    (first, larger), (second, smaller) = mean_gap(claim["gap"]), mean_gap(claim["than"])
    yield _Check(_difference(claim, first, second), larger - smaller, floor=_margin(claim))


_CHECKS: dict[str, Callable[[Claim, Results], Iterator[_Check]]] = {
    "figure": _figure,
    "beats": _comparison,
    "matches": _comparison,
    "rises": _trend,
    "falls": _trend,
    "flat": _trend,
    "larger-gap": _larger_gap,
}
