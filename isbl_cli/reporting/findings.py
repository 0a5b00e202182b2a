"""A paper's verdicts in a few lines: what held, and what did not."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from isbl_cli.reporting.report import Report
from isbl_cli.reporting.verdicts import INCONCLUSIVE, NO_DIFFERENCE, NOT_REPRODUCED, NOT_TESTED, REPRODUCED


class Findings(NamedTuple):
    tally: str
    lines: dict[str, list[str]]  # topics, under how they fared


def sum_up(reports: Iterable[Report]) -> Findings:
    """Claims with one `topic` are one finding, even across experiments."""
    topics: dict[str, list[str]] = {}
    for report in reports:
        for claim, verdict in zip(report.results.config["paper"]["claims"], report.verdicts, strict=True):
            if verdict.verdict != NOT_TESTED:
                topics.setdefault(claim["topic"] or claim["text"].rstrip("."), []).append(verdict.verdict)
    counts = Counter(verdict for verdicts in topics.values() for verdict in verdicts)
    order = (REPRODUCED, NOT_REPRODUCED, NO_DIFFERENCE, INCONCLUSIVE)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in order if counts[verdict])
    lines: dict[str, list[str]] = {"Held": [], "Held in part": [], "Did not hold": [], "Still open": []}
    for topic, verdicts in topics.items():
        lines[_heading(set(verdicts))].append(topic)
    return Findings(tally or "no claim was tested", {key: found for key, found in lines.items() if found})


def _heading(verdicts: set[str]) -> str:
    if REPRODUCED in verdicts:
        return "Held" if len(verdicts) == 1 else "Held in part"
    return "Still open" if verdicts == {INCONCLUSIVE} else "Did not hold"
