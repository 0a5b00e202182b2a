"""Means and intervals over seeds."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from isbl_cli.results import Results

_MEANS = ["macro_f1", "fit_seconds", "state_bytes", "n_parameters", "calibration_error"]


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def estimate(values: pd.Series) -> Estimate:
    """The mean with its 95% Student's t interval. One value has no interval."""
    half = stdtrit(len(values) - 1, 0.975) * values.sem() if len(values) > 1 else np.nan
    return Estimate(values.mean(), values.mean() - half, values.mean() + half)


def pooled_confusion(runs: pd.DataFrame) -> np.ndarray:
    """Counts by true class (rows) and predicted class, summed over the runs."""
    return np.sum([json.loads(cell) for cell in runs["confusion"]], axis=0)


def shares(confusion: np.ndarray) -> np.ndarray:
    """Each row as shares of its true class; NaN for a class with no test row."""
    totals = confusion.sum(axis=1, keepdims=True)
    return confusion / np.where(totals > 0, totals, np.nan)


def summarize(results: Results) -> pd.DataFrame:
    """A row per data set, test set, method and label count."""
    keys = ["dataset", "test_set", "method", "n_labeled", "n_unlabeled"]
    rows: list[dict[str, Any]] = []
    for key, runs in results.runs.groupby(keys):
        mean, low, high = estimate(runs["accuracy"])
        recalls = shares(pooled_confusion(runs)).diagonal() if results.class_names else np.empty(0)
        rows.append(
            dict(zip(keys, key, strict=True))
            | {"n_seeds": len(runs), "accuracy": mean, "accuracy_low": low, "accuracy_high": high}
            | {"accuracy_worst": runs["accuracy"].min()}
            | {column: runs[column].mean() for column in _MEANS if column in runs}
            | {f"recall_{c}": r for c, r in zip(results.class_names, recalls, strict=True)}
        )
    methods = results.methods
    rows.sort(
        key=lambda row: (row["dataset"], row["test_set"], methods.index(row["method"]), row["n_labeled"])
    )
    return pd.DataFrame(rows)


def on_first_test_sets(results: Results) -> pd.DataFrame:
    """The runs with one test set for each data set, so that none counts twice."""
    runs = results.runs
    return runs[runs["test_set"] == runs.groupby("dataset")["test_set"].transform("first")]


def averaged(results: Results) -> Results:
    """Several data sets as one: each seed's mean over them. A fit that any of them lacks is left out."""
    fits = on_first_test_sets(results).groupby(["method", "seed", "n_labeled"])
    means = fits[[column for column in ("accuracy", *_MEANS) if column in results.runs]].mean()
    means["n_unlabeled"] = fits["n_unlabeled"].max()
    runs = means[fits.size() == len(results.datasets)].reset_index()
    return replace(results, runs=runs.assign(dataset=results.manifest["dataset"], test_set="test"))


def describe_seeds(rows: pd.DataFrame) -> str:
    """How many seeds lie behind these rows of a summary."""
    seeds = " to ".join(map(str, sorted({rows["n_seeds"].min(), rows["n_seeds"].max()})))
    return "one seed" if seeds == "1" else f"mean of {seeds} seeds"


def confusion_table(results: Results) -> pd.DataFrame:
    """The confusion matrices, summed over seeds, with a row per true class."""
    keys, names = ["test_set", "method", "n_labeled"], results.class_names
    return pd.DataFrame(
        [
            [*key, name, *counts]
            for key, runs in results.runs.groupby(keys)
            for name, counts in zip(names, pooled_confusion(runs), strict=True)
        ],
        columns=[*keys, "true_class", *(f"predicted_{name}" for name in names)],
    )
