"""An experiment's tables, as text cells, and their Markdown and LaTeX."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from isbl_cli.reporting.names import method_title, titles_with_seeds
from isbl_cli.reporting.summary import describe_seeds
from isbl_cli.results import Results


@dataclass(frozen=True)
class Table:
    key: str  # for a LaTeX label
    title: str
    cells: pd.DataFrame
    best: np.ndarray  # which of the cells are winners


def winners(values: pd.DataFrame, best: Literal["max", "min"]) -> pd.DataFrame:
    """The best of each column, where it has a rival. Round first, so that cells which read alike tie."""
    return values.eq(values.agg(best)) & (values.count() > 1)


def make_table(key: str, title: str, cells: pd.DataFrame, best: pd.DataFrame) -> Table:
    """The index of `cells` becomes the first columns."""
    marks = np.pad(best.to_numpy(bool), ((0, len(cells) - len(best)), (cells.index.nlevels, 0)))
    return Table(key, title, cells.reset_index(allow_duplicates=True), marks)


def as_text(values: pd.DataFrame, decimals: int) -> pd.DataFrame:
    return values.map(lambda value: "" if pd.isna(value) else f"{value:,.{decimals}f}")


def make_tables(results: Results, summary: pd.DataFrame) -> Iterator[Table]:
    config = results.config
    for test_set, rows in summary.groupby("test_set"):
        where, table = f"{results.manifest['dataset']} ({test_set})", partial(_by_labels, results, rows)
        over = describe_seeds(rows) + " ± 95% interval" * int(rows["n_seeds"].max() > 1)
        yield table(f"accuracy-{test_set}", f"Accuracy on {where}, %: {over}", "accuracy", 100, 2, "max")
        if config["per_class"]:
            yield table(f"macro-f1-{test_set}", f"Macro-F1 on {where}, %", "macro_f1", 100, 1, "max")
        if config["per_class"] and results.class_names:
            yield _recalls(results, rows, f"recall-{test_set}", where)
        if "calibration_error" in rows:
            title = f"Accuracy of the worst seed on {where}, %"
            yield table(f"worst-{test_set}", title, "accuracy_worst", 100, 2, "max")
            title = f"Expected calibration error on {where}, points"
            yield table(f"calibration-{test_set}", title, "calibration_error", 100, 2, "min")
    yield table("time", "Fit time, seconds", "fit_seconds", 1, 2, "min")
    if config["stream"] and "state_bytes" in rows:
        yield table("state", "State kept, MB", "state_bytes", 1e-6, 1, "min")
    if "n_parameters" in rows:
        yield table("parameters", "Parameters", "n_parameters", 1, 0, "min")


def _by_labels(
    results: Results,
    rows: pd.DataFrame,
    key: str,
    title: str,
    column: str,
    scale: float,
    decimals: int,
    best: Literal["max", "min"],
) -> Table:
    """A row per method and a column per label count."""

    def grid(column: str) -> pd.DataFrame:
        return scale * rows.pivot(index="method", columns="n_labeled", values=column).reindex(
            rows["method"].unique()
        )

    values = grid(column).dropna(how="all")
    cells = as_text(values, decimals)
    if column == "accuracy":
        cells += as_text(grid("accuracy_high") - values, decimals).map(lambda half: half and f" ±{half}")
    cells = cells.rename(index=titles_with_seeds(results, rows))
    for source, published in results.published.items() if column == "accuracy" else ():
        if set(published) & set(cells):
            line = pd.DataFrame(published, index=[source]).reindex(columns=cells.columns)
            cells = pd.concat([cells, as_text(scale * line, decimals)])
    won = winners(values.round(decimals), best)
    if not results.config["stream"]:
        return make_table(key, title, cells.rename(columns="{:,}".format).rename_axis("method / labels"), won)
    # A stream is laid out like the paper's Table I, a batch to a row.
    counts = rows.groupby("n_labeled")["n_unlabeled"].max().rename_axis("labelled").rename("unlabelled")
    batches = pd.MultiIndex.from_frame(counts.reset_index().map("{:,}".format))
    won = won.reset_index(drop=True).reindex(range(len(cells)), fill_value=False)
    return make_table(key, title, cells.T.set_axis(batches), won.T)


def recalls_at_most_labels(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """Percentages, with a row per method and a column per class."""
    recalls = rows[rows["n_labeled"] == rows["n_labeled"].max()].set_index("method").filter(regex="^recall_")
    return 100 * recalls.rename(
        index=partial(method_title, results), columns=lambda c: c.removeprefix("recall_")
    )


def _recalls(results: Results, rows: pd.DataFrame, key: str, where: str) -> Table:
    recalls = recalls_at_most_labels(results, rows)
    title = f"Recall by class on {where} with {rows['n_labeled'].max():,} labels, %"
    return make_table(key, title, as_text(recalls, 1), winners(recalls.round(1), "max") & (recalls > 0))


def _lines(table: Table, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    def text(cell: object, best: bool = False) -> str:
        escaped = escape(" ".join(str(cell).split()))
        return bold % escaped if best else escaped

    rows = zip(table.cells.to_numpy(), table.best, strict=True)
    return [list(map(text, table.cells.columns)), *(list(map(text, *row)) for row in rows)]


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", text)


def to_markdown(table: Table) -> str:
    header, *rows = _lines(table, _escape_markdown, "**%s**")
    rule = ["---", *["---:"] * (len(header) - 1)]
    body = "".join(f"| {' | '.join(line)} |\n" for line in [header, rule, *rows])
    return f"{_escape_markdown(table.title)}\n\n{body}"


_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}"}
)


def to_latex(table: Table, experiment: str) -> str:
    """A table that needs the booktabs package."""
    cells = _lines(table, lambda text: text.translate(_LATEX), r"\textbf{%s}")
    header, *rows = (" & ".join(line) + r" \\" for line in cells)
    caption = table.title + ". The best is in bold." * bool(table.best.any())
    label = re.sub(r"[^A-Za-z0-9:+-]", "-", f"tab:{experiment}:{table.key}")
    lines = [
        r"\begin{table}\centering",
        rf"\caption{{{caption.translate(_LATEX)}}}\label{{{label}}}",
        rf"\begin{{tabular}}{{l{'r' * (table.cells.shape[1] - 1)}}}",
        *[r"\toprule", header, r"\midrule", *rows, r"\bottomrule"],
        r"\end{tabular}\end{table}",
    ]
    return "\n".join(lines) + "\n"
