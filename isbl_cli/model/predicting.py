"""Answer for each row of a table, a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from isbl_cli.encoders.drift import Drift, Shift
from isbl_cli.model.acceptance import RISK, Acceptance
from isbl_cli.model.reasons import reasons
from isbl_cli.model.table_model import TableModel
from isbl_cli.tables.reading import Chunk, Table

_SHOWN_SHIFTS = 8


@dataclass
class Predictor:
    """Makes the columns that `isbl predict` adds, and keeps count of what it saw."""

    model: TableModel
    acceptance: Acceptance | None = None
    probabilities: bool = False
    why: bool = False
    n_accepted: int = 0
    drift: Drift = field(init=False)

    def __post_init__(self) -> None:
        self.drift = Drift(self.model.encoding)

    @property
    def names(self) -> list[str]:
        classes = [f"p_{label}" for label in self.model.spellings.values()] * self.probabilities
        return [
            "prediction",
            "confidence",
            "novelty",
            *["accepted"] * bool(self.acceptance),
            *classes,
            *["why"] * self.why,
        ]

    def answers(self, table: Table) -> Iterator[tuple[Chunk, list[np.ndarray]]]:
        encoding, network = self.model.encoding, self.model.network
        for chunk in table.chunks():
            self.drift.add(values := encoding.read(table, chunk))
            judged = network.judge(X := encoding.transform(values))
            columns = [self.model.classes[judged.codes], judged.confidence, judged.novelty]
            if self.acceptance:
                columns.append(self.acceptance.accepts(judged))
                self.n_accepted += int(columns[-1].sum())
            if self.probabilities:
                columns += list(judged.probabilities.T)
            if self.why:
                cells = {name: table.column(chunk, name) for name in encoding.used}
                columns.append(np.array(reasons(network, encoding, X, cells), object))
            yield chunk, columns


def describe_shifts(shifts: list[Shift]) -> list[str]:
    lines = [f"Column {each.column!r}: {each.share:.0%} of the values are {each.kind}." for each in shifts]
    more = [f"{len(lines) - _SHOWN_SHIFTS} more columns have shifted."] * (len(lines) > _SHOWN_SHIFTS)
    return lines[:_SHOWN_SHIFTS] + more


def describe_acceptance(predictor: Predictor) -> str:
    plan, n_rows = predictor.acceptance, predictor.drift.n_rows
    assert plan is not None
    backing, precision = f"{plan.n_fair:,} random labels", f"a precision of {plan.precision:.1%}"
    if np.isfinite(plan.threshold):
        return (
            f"Accepted {predictor.n_accepted:,} of {n_rows:,} rows ({predictor.n_accepted / n_rows:.1%}), "
            f"at a confidence of {plan.threshold:.4f} or more. {backing} back {precision} "
            f"with {1 - RISK:.0%} certainty, if this table is like the labelled rows."
        )
    remedy = (
        "Even the surest predictions err more often. Ask for less, or improve the model with more labels."
    )
    if plan.n_needed:
        remedy = f"About {plan.n_needed:,} would do, at the error rate so far. Use isbl suggest --random."
    return f"Accepted no rows: {backing} cannot back {precision}. {remedy}"
