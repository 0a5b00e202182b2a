"""Everything that is derived from one experiment's result files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from isbl_cli.errors import UserError
from isbl_cli.files import write_csv, write_text
from isbl_cli.reporting.explanations import draw_explanations
from isbl_cli.reporting.figures import Picture, draw_confidence, draw_confusions, draw_curves
from isbl_cli.reporting.ranking import datasets_tables, draw_ranks, pairs_table, rank_methods, ranks_table
from isbl_cli.reporting.summary import averaged, confusion_table, summarize
from isbl_cli.reporting.tables import Table, make_tables, to_latex, to_markdown
from isbl_cli.reporting.verdicts import Verdict, judge_claims
from isbl_cli.results import MANIFEST, REFERENCE, RUNS, Results, damaged, describe_failures, read_results


@dataclass(frozen=True)
class Report:
    results: Results
    tables: list[Table]
    notes: list[str]
    pictures: list[Picture]
    verdicts: list[Verdict]

    @property
    def title(self) -> str:
        return self.results.config["title"] or self.results.name


def find_experiments(folder: Path) -> list[Path]:
    """The folder itself if it is one experiment's; otherwise those in it, after the reference ones."""

    def holds_results(path: Path) -> bool:
        return (path / RUNS).exists() or (path / MANIFEST).exists()

    if holds_results(folder):
        return [folder]
    inside = [*sorted(folder.glob(f"{REFERENCE}/*/")), *sorted(folder.glob("*/"))]
    if found := [path for path in inside if holds_results(path)]:
        return found
    raise UserError(f"There is no {RUNS} in {folder} or its folders. Make one with: isbl run digits")


def write_report(folder: Path) -> Report:
    """Write the summary, tables, figures and verdicts beside `runs.csv`."""
    results = read_results(folder)
    try:
        return _write(results)
    except (KeyError, TypeError) as error:
        raise damaged(folder / MANIFEST, error) from error


def _write(results: Results) -> Report:
    folder, summary = results.folder, summarize(results)
    present = _present_one if len(results.datasets) == 1 else _present_many
    (tables, pictures), verdicts = present(results, summary), judge_claims(results)
    write_csv(folder / "summary.csv", summary.round(6))
    write_text(folder / "tables.md", "\n".join(map(to_markdown, tables)))
    write_text(folder / "tables.tex", "\n".join(to_latex(table, results.name) for table in tables))
    if verdicts:
        write_csv(folder / "claims.csv", pd.DataFrame(verdicts).round(6))
    return Report(results, tables, list(_notes(results)), pictures, verdicts)


def _present_one(results: Results, summary: pd.DataFrame) -> tuple[list[Table], list[Picture]]:
    pictures = [*draw_curves(results, summary), *draw_explanations(results)]
    if "accuracy_kept" in results.runs:
        pictures.append(draw_confidence(results))
    if results.config["per_class"]:
        write_csv(results.folder / "confusion.csv", confusion_table(results))
        pictures.append(draw_confusions(results, summary))
    return list(make_tables(results, summary)), pictures


def _present_many(results: Results, summary: pd.DataFrame) -> tuple[list[Table], list[Picture]]:
    rankings, mean = list(rank_methods(results)), averaged(results)
    write_csv(results.folder / "pairs.csv", pairs_table(rankings).round(8))
    tables = [*(ranks_table(results, ranking) for ranking in rankings), *datasets_tables(results, summary)]
    pictures = [draw_ranks(results, ranking) for ranking in rankings]
    if len(mean.runs):
        overall = summarize(mean)
        tables += make_tables(mean, overall)
        pictures += draw_curves(mean, overall)
    return tables, pictures


def _notes(results: Results) -> Iterator[str]:
    failures = results.manifest["failures"]
    done, planned = results.runs["fit_id"].nunique(), results.manifest["n_fits"]
    if done + len(failures) < planned:
        yield f"Unfinished: {done} of {planned} fits. Run the experiment again to resume it."
    yield from describe_failures(failures)
    covered = results.runs.groupby("method")["dataset"].nunique()
    if partial := list(covered.index[covered < len(results.datasets)]):
        yield f"Not ranked, for lack of results on some data sets: {', '.join(partial)}."
    if not results.config["stream"]:
        return
    (first, base), *others = results.config["methods"].items()
    for name, method in others:
        changes = [
            f"{key} {method['params'].get(key, 'default')} (for {base['params'].get(key, 'default')})"
            for key in base["params"] | method["params"]
            if method["params"].get(key) != base["params"].get(key)
        ]
        if changes and method["learner"] == base["learner"] and not method["retrain"]:
            yield f"{name} differs from {first} in: {', '.join(changes)}."
