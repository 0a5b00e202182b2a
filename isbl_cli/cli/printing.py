"""Show results in the terminal."""

import json
from typing import TYPE_CHECKING, Any

import pandas as pd
import yaml
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from isbl_cli.errors import printable

if TYPE_CHECKING:
    from isbl_cli.reporting.report import Report

_VERDICT_STYLES = {
    "reproduced": "green",
    "not reproduced": "red",
    "no difference": "magenta",
    "inconclusive": "yellow",
}


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_table(title: str, cells: pd.DataFrame, numeric: bool = True) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, column in enumerate(cells):
        table.add_column(Text(printable(str(column))), justify="right" if position and numeric else "left")
    for row in cells.itertuples(index=False):
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    console = _console()
    console.print(f"\n{title}", style="bold")
    console.width = 10_000  # a figure is never cut short to fit the window
    console.print(table)


def print_report(report: "Report") -> None:
    console = _console()
    console.print(f"\n{report.title} ({report.results.folder})", style="bold underline")
    for table in report.tables:
        print_table(table.title, table.cells)
    for note in report.notes:
        console.print(f"\n{printable(note)}")
    if report.verdicts:
        console.print("\nClaims", style="bold")
    for verdict in report.verdicts:
        console.print(
            Text.assemble(
                (f"{verdict.verdict:<15}", _VERDICT_STYLES.get(verdict.verdict, "dim")), verdict.claim
            )
        )
        console.print(f"{'':<15}{verdict.evidence}", style="dim")


def print_tuning(scores: pd.DataFrame, fixed: dict[str, dict[str, Any]]) -> None:
    """The winners, as YAML to paste into the config."""
    print("methods:")
    for name, candidates in scores.groupby("method"):
        best = candidates.iloc[0]
        params = yaml.safe_dump(
            fixed[name] | json.loads(best["settings"]), default_flow_style=True, sort_keys=False, width=10_000
        )
        print(f"  {name}:  # {best['validation_accuracy']:.2%} on validation rows, best of {len(candidates)}")
        print(f"    params: {params}", end="")
