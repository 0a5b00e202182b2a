"""An experiment's accuracy curves, sweeps and confusion matrices."""

import json
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from isbl_cli.reporting.names import method_title, parameter_title, titles_with_seeds
from isbl_cli.reporting.style import drawing, method_styles
from isbl_cli.reporting.summary import describe_seeds, estimate, pooled_confusion, shares
from isbl_cli.reporting.tables import recalls_at_most_labels
from isbl_cli.results import KEPT_SHARES, Results, swept_name


class Picture(NamedTuple):
    caption: str
    path: Path


def draw_curves(results: Results, summary: pd.DataFrame) -> Iterator[Picture]:
    """The config's sweeps and figures. If none of those figures has results, one of all the methods."""
    methods, title = results.config["methods"], results.config["title"] or results.name
    specs = {
        f"sweep-{key}": {
            "title": f"{title}: {parameter_title(key).lower() if parameter_title(key) != key else key}",
            "methods": [name for name in methods if key in methods[name]["sweep"]],
            "x": key,
        }
        for method in methods.values()
        for key in method["sweep"]
    } | results.config["figures"]
    drawn = False
    for name, spec in specs.items():
        path = results.folder / f"{name}.png"
        if spec["x"] != "n_labeled":
            if len(points := _points(results, summary, spec["methods"], spec["x"])):
                drawn |= name in results.config["figures"] or len(methods) == 1
                yield _draw_by_parameter(results, points, spec["x"], spec["title"], path)
        elif len(rows := summary[summary["method"].isin(spec["methods"])]):
            drawn = True
            yield _draw_by_labels(results, rows, spec["title"], path)
    if not drawn and len(rows := summary[summary["method"].isin(methods)]):
        yield _draw_by_labels(results, rows, title, results.folder / "accuracy.png")


def _finish(figure: Figure, title: str, rows: pd.DataFrame) -> str:
    """Add the title, the legend, and what the bars are. Returns the caption."""
    bars = "; bars are 95% intervals" if rows["n_seeds"].max() > 1 else ""
    note, width = f"{describe_seeds(rows).capitalize()}{bars}.", figure.get_figwidth()
    figure.suptitle(fill(title, int(9.5 * width)))
    handles, labels = figure.axes[0].get_legend_handles_labels()
    columns = int(np.clip(11.5 * width // (max(map(len, labels), default=0) + 7), 1, 4))
    figure.legend(
        handles, labels, loc="outside lower center", ncols=columns, title=note, title_fontsize="small"
    )
    return f"{title}. {note}"


def _draw_by_labels(results: Results, rows: pd.DataFrame, title: str, path: Path) -> Picture:
    panels = rows.groupby("test_set")
    with drawing(path, 2.4 + 4.4 * len(panels), 4.6 + 0.07 * rows["method"].nunique()) as figure:
        for axes, (test_set, own) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            _by_labels(axes, results, own)
            axes.set_ylabel(f"Accuracy on {test_set} rows (%)")
            axes.grid()
        caption = _finish(figure, title, rows)
    return Picture(caption, path)


def _curve(axes: Axes, x: pd.Series, rows: pd.DataFrame, **style: Any) -> None:
    mean = 100 * rows["accuracy"]
    errors = [mean - 100 * rows["accuracy_low"].clip(0), 100 * rows["accuracy_high"].clip(None, 1) - mean]
    axes.errorbar(x, mean, np.clip(errors, 0, None), capsize=3, elinewidth=0.8, linewidth=1.4, **style)


def _mark(axes: Axes, values: pd.Series, label: str, logarithmic: bool) -> None:
    ticks = sorted(set(values))
    positive = [tick for tick in ticks if tick > 0]
    if logarithmic and ticks[0] >= 0 and positive and positive[-1] >= 8 * positive[0]:
        if ticks[0] > 0:
            axes.set_xscale("log")
        else:  # zero stands one decade to the left
            axes.set_xscale("symlog", linthresh=positive[0])
        axes.minorticks_off()
        axes.autoscale(axis="x")
    ticks = ticks[:: -(-len(ticks) // 8)]
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.set_xlabel(label)


def _by_labels(axes: Axes, results: Results, rows: pd.DataFrame) -> None:
    styles, titles = method_styles(results.methods), titles_with_seeds(results, rows)
    for method, own in rows.groupby("method", sort=False):
        _curve(axes, own["n_labeled"], own, label=titles[method], **styles[method])
    counts = set(rows["n_labeled"])
    for (source, values), marker in zip(results.published.items(), cycle("os^v")):
        if shown := {n: 100 * value for n, value in values.items() if n in counts}:
            hollow = {"facecolors": "none", "edgecolors": "black", "s": 70, "zorder": 3}
            axes.scatter(list(shown), list(shown.values()), marker=marker, label=source, **hollow)  # type: ignore[arg-type]
    stream = results.config["stream"]
    _mark(axes, rows["n_labeled"], "Labelled rows so far" if stream else "Labelled rows", not stream)


def _points(results: Results, summary: pd.DataFrame, methods: list[str], parameter: str) -> pd.DataFrame:
    """The rows that differ in a parameter, with its value `x` and the `line` that each lies on."""
    places: dict[str, tuple[str, Any]] = {}
    for name, method in results.config["methods"].items():
        if name in methods and parameter in method["sweep"]:
            line = f"{method_title(results, name)}, "
            places |= {swept_name(name, parameter, x): (line, x) for x in method["sweep"][parameter]}
        elif name in methods and parameter in method["params"]:
            places[name] = ("", method["params"][parameter])
    rows = summary[summary["method"].isin(places)]
    lines = [
        f"{places[name][0]}{n:,} labels" for name, n in zip(rows["method"], rows["n_labeled"], strict=True)
    ]
    values = [places[name][1] for name in rows["method"]]
    numeric = all(type(value) in (int, float) for value in values)
    rows = rows.assign(line=lines, x=values if numeric else list(map(str, values)))
    return rows[rows.groupby(["test_set", "line"])["x"].transform("size") > 1]


def _draw_by_parameter(
    results: Results, points: pd.DataFrame, parameter: str, title: str, path: Path
) -> Picture:
    """Accuracy on each test set, and the time of a fit."""
    numeric, panels = pd.api.types.is_numeric_dtype(points["x"]), points.groupby("test_set")
    styles = method_styles(list(points["line"].unique()))
    with drawing(path, 5.2 + 4.8 * len(panels), 4.4) as figure:
        *grid, times = figure.subplots(1, len(panels) + 1)
        for axes, (test_set, rows) in zip(grid, panels, strict=True):
            for line, own in rows.groupby("line", sort=False):
                own = own.sort_values("x") if numeric else own
                _curve(axes, own["x"], own, label=line, **styles[line])
                if axes is grid[0]:
                    times.plot(own["x"], own["fit_seconds"], **styles[line])
            axes.set_ylabel(f"Accuracy on {test_set} rows (%)")
        times.set(ylabel="Mean fit time (s)", ylim=(0, 1.1 * points["fit_seconds"].max() + 1e-6))
        for axes in figure.axes:
            axes.set_xlabel(parameter_title(parameter))
            axes.grid()
            if numeric:
                _mark(axes, points["x"], parameter_title(parameter), logarithmic=True)
        caption = _finish(figure, title, points)
    return Picture(caption, path)


def draw_confidence(results: Results) -> Picture:
    """Accuracy on the most confident rows, for the first method that has probabilities."""
    runs = results.runs.dropna(subset="accuracy_kept")
    method = next(name for name in results.methods if name in set(runs["method"]))
    runs = runs[(runs["method"] == method) & (runs["test_set"] == results.test_sets[0])]
    lines = {f"{n:,} labels": own["accuracy_kept"] for n, own in runs.groupby("n_labeled")}
    path = results.folder / "confidence.png"
    title = f"{method_title(results, method)}: keeping only the most confident predictions"
    with drawing(path, 6.6, 4.6) as figure:
        axes = figure.add_subplot(
            xlabel="Share of test rows kept (%)", ylabel="Accuracy on the rows kept (%)"
        )
        for label, style in method_styles(list(lines)).items():
            by_share = pd.DataFrame([json.loads(cell) for cell in lines[label]])
            rows = pd.DataFrame([estimate(values) for _, values in by_share.items()])
            rows.columns = ["accuracy", "accuracy_low", "accuracy_high"]
            _curve(axes, 100 * pd.Series(KEPT_SHARES), rows, label=label, **style)
        axes.grid()
        caption = _finish(figure, title, runs.groupby("n_labeled").agg(n_seeds=("seed", "size")))
    return Picture(caption, path)


def draw_confusions(results: Results, summary: pd.DataFrame) -> Picture:
    """For each test set, the first method's confusion matrix above every method's recalls."""
    most, names = results.runs["n_labeled"].max(), results.class_names
    runs = results.runs[results.runs["n_labeled"] == most]
    methods = [name for name in results.methods if name in set(runs["method"])]
    panels, side = summary.groupby("test_set"), 3.4 + 0.22 * min(len(names), 30)
    heights = [side - 1.5, 0.3 * len(methods)]
    path, title = (
        results.folder / "confusion.png",
        f"With {most:,} labels, % of each true class, over all seeds",
    )
    with drawing(path, (side + 0.8) * len(panels) + 0.6, sum(heights) + 2.4) as figure:
        grid = figure.subplots(2, len(panels), squeeze=False, height_ratios=heights)
        for (above, below), (test_set, rows) in zip(grid.T, panels, strict=True):
            own = runs[(runs["method"] == methods[0]) & (runs["test_set"] == test_set)]
            _plot_confusion(above, pooled_confusion(own), names)
            above.set(title=f"{method_title(results, methods[0])} on {test_set} rows", aspect="auto")
            recalls = recalls_at_most_labels(results, rows)
            _plot_percentages(below, recalls.to_numpy(), list(recalls.index), names)
            below.set(title=f"Recall on {test_set} rows", xlabel="True class", aspect="auto")
        figure.suptitle(title)
    return Picture(f"{title}.", path)


def draw_confusion(path: Path, confusion: np.ndarray, names: list[str]) -> None:
    side = 3.5 + 0.25 * min(len(names), 30)
    with drawing(path, side, side, also_svg=False) as figure:
        _plot_confusion(figure.add_subplot(), confusion, [name[:30] for name in names])
        figure.suptitle("Confusion, % of each true class")


def _plot_confusion(axes: Axes, confusion: np.ndarray, names: list[str]) -> None:
    _plot_percentages(axes, 100 * shares(confusion), names, names)
    axes.set(xlabel="Predicted class", ylabel="True class")


def _plot_percentages(axes: Axes, percent: np.ndarray, rows: list[str], columns: list[str]) -> None:
    axes.imshow(percent, cmap="Blues", vmin=0, vmax=100)
    if len(columns) > 30:
        return
    size = "medium" if len(columns) <= 10 else "x-small"
    crowded = max(map(len, columns)) > max(2, 36 // len(columns))
    axes.set_xticks(range(len(columns)), columns, rotation=90 * crowded, fontsize=size)
    axes.set_yticks(range(len(rows)), rows, fontsize=size)
    for row, column in np.argwhere(percent >= 0.5):
        value = percent[row, column]
        colour = "white" if value > 55 else "black"
        axes.text(column, row, f"{value:.0f}", ha="center", va="center", fontsize=size, color=colour)
