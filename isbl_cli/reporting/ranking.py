"""Compare methods over several data sets, as Demšar (2006) and Benavoli, Corani and Mangili (2016) advise.

A data set is one observation: a method's mean accuracy on it, over the seeds that all the methods have.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np
import pandas as pd

from isbl_cli.reporting.figures import Picture
from isbl_cli.reporting.names import method_title
from isbl_cli.reporting.style import drawing
from isbl_cli.reporting.summary import on_first_test_sets
from isbl_cli.reporting.tables import Table, as_text, make_table, winners
from isbl_cli.results import Results

_ALPHA = 0.05


@dataclass(frozen=True)
class Ranking:
    n_labeled: int
    scores: pd.DataFrame  # a row per data set and a column per method

    @property
    def ranks(self) -> pd.Series:
        """Each method's mean rank, best first."""
        return self.scores.rank(axis=1, ascending=False).mean().sort_values(kind="stable")

    @property
    def friedman(self) -> float:
        """The p-value of "all the methods are alike". The test needs three of them."""
        from scipy.stats import friedmanchisquare  # slow to import

        if self.scores.shape[1] < 3:
            return np.nan
        differ = (self.scores.nunique(axis=1) > 1).any()
        return friedmanchisquare(*self.scores.to_numpy().T).pvalue if differ else 1.0

    @cached_property
    def p_values(self) -> pd.DataFrame:
        """Wilcoxon's signed-rank test of every pair, with Holm's correction."""
        from scikit_posthocs import posthoc_wilcoxon  # slow to import

        # Split ties count against a difference, and leave a p-value for methods that always tie.
        long = self.scores.melt(var_name="method", value_name="accuracy")
        return posthoc_wilcoxon(long, "accuracy", "method", zero_method="zsplit", p_adjust="holm")

    def record(self, a: str, b: str) -> tuple[int, int, int]:
        """On how many data sets `a` wins against `b`, ties, and loses."""
        gaps = self.scores[a] - self.scores[b]
        return int((gaps > 0).sum()), int((gaps == 0).sum()), int((gaps < 0).sum())


def rank_methods(results: Results) -> Iterator[Ranking]:
    """A ranking for each label count, of the methods that have results on every data set.

    The points of a sweep are not ranked, since they would crowd out the methods.
    """
    for n_labeled, runs in on_first_test_sets(results).groupby("n_labeled"):
        covered = runs.groupby("method")["dataset"].nunique() == len(results.datasets)
        methods = [name for name in results.config["methods"] if covered.get(name, False)]
        paired = runs.pivot(index=["dataset", "seed"], columns="method", values="accuracy")[methods].dropna()
        scores = paired.groupby("dataset").mean().reindex(results.datasets).round(7)  # equal counts must tie
        if len(methods) > 1 and scores.notna().all(axis=None):
            yield Ranking(n_labeled, scores)


def pairs_table(rankings: list[Ranking]) -> pd.DataFrame:
    return pd.DataFrame(
        [
            [
                r.n_labeled,
                a,
                b,
                (r.scores[a] - r.scores[b]).mean(),
                *r.record(a, b),
                r.p_values.loc[a, b],
                r.friedman,
            ]
            for r in rankings
            for a, b in combinations(r.scores, 2)
        ],
        columns=["n_labeled", "a", "b", "mean_gap", "wins", "ties", "losses", "p_holm", "p_friedman"],
    )


def ranks_table(results: Results, ranking: Ranking) -> Table:
    """Each method's rank, and its record against the first of the config."""
    title, first, ranks = partial(method_title, results), ranking.scores.columns[0], ranking.ranks
    means = 100 * ranking.scores.mean()[ranks.index]
    rivals = ranks.index.drop(first)
    cells = as_text(pd.DataFrame({"mean rank": ranks, "mean accuracy, %": means}), 2)
    cells[f"wins, ties, losses against {title(first)}"] = pd.Series(
        {name: "{}, {}, {}".format(*ranking.record(name, first)) for name in rivals}
    )
    cells["p (Wilcoxon, Holm)"] = ranking.p_values.loc[rivals, first].map("{:.2g}".format)
    best = winners(pd.DataFrame({0: -ranks, 1: means}).round(2), "max").reindex(
        columns=range(4), fill_value=False
    )
    heading = f"Ranks on {results.manifest['dataset']} with {ranking.n_labeled:,} labels"
    if not np.isnan(ranking.friedman):
        heading += f" (Friedman test: p = {ranking.friedman:.2g})"
    cells = cells.fillna("").rename(index=title).rename_axis("method")
    return make_table(f"ranks-{ranking.n_labeled}", heading, cells, best)


def datasets_tables(results: Results, summary: pd.DataFrame) -> Iterator[Table]:
    """For each label count, a row per data set and a column per method."""
    several = summary.groupby("dataset")["test_set"].transform("nunique") > 1
    where = summary["dataset"].mask(several, summary["dataset"] + " (" + summary["test_set"] + ")")
    for n_labeled, rows in summary.assign(where=where).groupby("n_labeled"):
        values = 100 * rows.pivot(index="where", columns="method", values="accuracy").rename_axis("data set")
        values = values[[name for name in results.methods if name in values]]
        cells = as_text(values, 1).rename(columns=partial(method_title, results))
        title = f"Accuracy with {n_labeled:,} labels, %, mean over seeds"
        yield make_table(f"datasets-{n_labeled}", title, cells, winners(values.T.round(1), "max").T)


def draw_ranks(results: Results, ranking: Ranking) -> Picture:
    """A critical-difference diagram. Unless Friedman's test finds a difference, one bar joins all."""
    from scikit_posthocs import critical_difference_diagram

    ranks, path = ranking.ranks, results.folder / f"ranks-{ranking.n_labeled}.png"
    p_values = ranking.p_values.clip(lower=float(ranking.friedman >= _ALPHA))
    title = f"Mean rank on {results.manifest['dataset']} with {ranking.n_labeled:,} labels"
    bars = (
        "1 is best. A bar joins methods that Wilcoxon tests with Holm's correction cannot tell apart at 5%."
    )
    with drawing(path, 8.5, 2 + 0.2 * len(ranks)) as figure:
        axes = figure.add_subplot()
        drawn = critical_difference_diagram(
            ranks,
            p_values,
            alpha=_ALPHA,
            ax=axes,
            color_palette=["#555555"] * len(ranks),
            label_fmt_left="{label}",
            label_fmt_right="{label}",
            elbow_props={"linewidth": 0.8},
            crossbar_props={"color": "#0072B2", "linewidth": 3, "marker": "o", "markersize": 5},
        )
        axes.spines["top"].set_visible(True)
        for label in drawn["labels"]:
            name = label.get_text()
            label.set(text=f" {method_title(results, name)} ({ranks[name]:.1f}) ", color="black")
        figure.suptitle(title)
        figure.supxlabel(bars, fontsize="small")
    return Picture(f"{title}. {bars}", path)
