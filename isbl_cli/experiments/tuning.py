"""Search each method's grid on validation rows taken from the training set."""

import json
from dataclasses import replace
from itertools import count, product
from pathlib import Path
from typing import Any

import pandas as pd

from isbl_cli.datasets.dataset import Dataset, hold_out
from isbl_cli.errors import UserError
from isbl_cli.experiments.config import Config
from isbl_cli.experiments.fitting import Trial
from isbl_cli.experiments.loading import Experiment
from isbl_cli.experiments.runner import progress_bar
from isbl_cli.experiments.splits import make_split
from isbl_cli.files import write_csv

_FIRST_SEED = 10_000  # apart from the seeds of any run
_CANDIDATE = ["method", "settings"]


def tune(experiment: Experiment, datasets: list[Dataset]) -> pd.DataFrame:
    """Each candidate's mean validation accuracy over data sets, seeds and label counts.

    A method's best comes first. A candidate that fails anywhere has no accuracy, but its `error`.
    """
    config, tuning = experiment.config, experiment.config.tuning
    candidates = [(name, c) for name, method in config.methods.items() for c in method.candidates()]
    if tuning is None or not candidates:
        raise UserError(
            f"{experiment.name} has nothing to tune. Give it `tuning: {{validation_rows: N}}`, "
            "and a `grid` under each method."
        )
    datasets = [_for_validation(dataset, tuning.validation_rows) for dataset in datasets]
    if config.stream and tuning.batches:
        config = config.model_copy(
            update={"stream": config.stream.model_copy(update={"batches": tuning.batches})}
        )
    seeds = range(_FIRST_SEED, _FIRST_SEED + tuning.seeds)
    fits = _score(experiment.name, config, datasets, seeds, candidates, tuning.n_labeled)
    scores = _ranked(fits)
    if not tuning.final_n_labeled:
        return scores
    best = scores[scores["error"].isna()].groupby("method").head(tuning.finalists)
    finalists = list(zip(best["method"], map(json.loads, best["settings"]), strict=True))
    more = _score(experiment.name, config, datasets, seeds, finalists, tuning.final_n_labeled)
    final = _ranked(pd.concat([fits.merge(best[_CANDIDATE]), more]))
    both = pd.concat([final.assign(finalist=True), scores.drop(best.index).assign(finalist=False)])
    return both.sort_values("method", kind="stable", ignore_index=True)


def _score(
    title: str,
    config: Config,
    datasets: list[Dataset],
    seeds: range,
    candidates: list[tuple[str, dict[str, Any]]],
    counts: list[int] | None,
) -> pd.DataFrame:
    """A row for each fit."""
    methods = {
        name: m.model_copy(update={"n_labeled": counts or m.n_labeled}) for name, m in config.methods.items()
    }
    config, rows = config.model_copy(update={"methods": methods}), []
    total = (
        len(datasets) * len(seeds) * sum(len(config.label_counts(methods[name])) for name, _ in candidates)
    )
    with progress_bar(f"tuning {title}", total) as progress:
        for dataset, seed in product(datasets, seeds):
            trial = Trial(config, dataset, make_split(config, dataset, seed))
            for name, candidate in candidates:
                progress.set_postfix_str(name, refresh=False)
                method = methods[name].with_params(candidate)
                for attempt in trial.attempts(method, config.label_counts(method)):
                    measures = attempt.rows[0] if attempt.rows else {"error": attempt.error}
                    rows.append({"method": name, "settings": json.dumps(candidate)} | measures)
                    progress.update()
    return pd.DataFrame(rows, columns=[*_CANDIDATE, "accuracy", "fit_seconds", "error"])


def _ranked(fits: pd.DataFrame) -> pd.DataFrame:
    means = fits.groupby(_CANDIDATE, sort=False).agg(
        validation_accuracy=("accuracy", "mean"),
        fit_seconds=("fit_seconds", "mean"),
        error=("error", "first"),
    )
    means.loc[means["error"].notna(), "validation_accuracy"] = None
    order = ["method", "validation_accuracy"]
    return means.round(6).reset_index().sort_values(order, ascending=[True, False], kind="stable")


def _for_validation(dataset: Dataset, n_rows: int) -> Dataset:
    """The test sets go no further than this."""
    if n_rows >= (available := int((dataset.train.y >= 0).sum())):
        raise UserError(
            f"tuning.validation_rows must be below {dataset.name}'s {available:,} labelled training rows."
        )
    train, validation = hold_out(dataset.train, n_rows)
    name = f"{dataset.name}, less tuning.validation_rows,"
    return replace(dataset, name=name, train=train, tests={"valid": validation})


def save_scores(scores: pd.DataFrame, out: Path, name: str) -> Path:
    """Write the scores beside those of earlier searches, never over them."""
    (out / "tuning").mkdir(parents=True, exist_ok=True)
    paths = (out / "tuning" / f"{name}{f'.{number}' if number > 1 else ''}.csv" for number in count(1))
    path = next(path for path in paths if not path.exists())
    write_csv(path, scores)
    return path
