"""Run an experiment's fits, skipping those that are already on disk."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from isbl_cli.datasets import Dataset
from isbl_cli.errors import UserError
from isbl_cli.experiments.config import Config, Method
from isbl_cli.experiments.fitting import Trial
from isbl_cli.experiments.loading import Experiment
from isbl_cli.experiments.measures import explanations
from isbl_cli.experiments.provenance import code_versions, fit_code, fit_id, make_manifest
from isbl_cli.experiments.splits import make_split, rows_needed
from isbl_cli.experiments.store import RunStore, exclusive
from isbl_cli.learners.registry import takes_unlabeled
from isbl_cli.results import EXPLANATIONS, describe_failures, read_results
from isbl_cli.workers import Workers

log = logging.getLogger(__name__)


def progress_bar(name: str, total: int) -> tqdm:
    layout = "{desc} {bar} {n}/{total} fits, {elapsed} so far, {remaining} left{postfix}"
    # Fits differ in cost, so the time left comes from the mean of them all.
    return tqdm(desc=name, total=total, smoothing=0, mininterval=1, bar_format=layout, disable=not total)


class _Key(NamedTuple):
    dataset: str
    seed: int
    method: str
    n_labeled: int


@dataclass(frozen=True)
class _Plan:
    config: Config
    datasets: dict[str, Dataset]
    methods: dict[str, Method]  # with a method for each point of a sweep
    explained: list[_Key]
    code: str

    @cached_property
    def _fit_codes(self) -> dict[tuple[str, str], str]:
        pairs = product(self.datasets.values(), self.methods.items())
        return {(dataset.name, name): fit_code(dataset, method) for dataset, (name, method) in pairs}

    def identify(self, key: _Key) -> str:
        dataset, method = self.datasets[key.dataset], self.methods[key.method]
        return fit_id(
            self.config,
            dataset,
            key.method,
            method,
            key.seed,
            key.n_labeled,
            self._fit_codes[key.dataset, key.method],
        )

    def covers(self, key: _Key) -> bool:
        method = self.methods.get(key.method)
        return (
            key.dataset in self.datasets
            and method is not None
            and key.n_labeled in self.config.label_counts(method)
        )


class _Outcome(NamedTuple):
    key: _Key
    rows: list[dict[str, Any]]  # one for each test set
    error: str | None
    explanations: dict[str, np.ndarray] | None


def run_experiment(experiment: Experiment, datasets: list[Dataset], out: Path, workers: Workers) -> Path:
    """Write `runs.csv` and `manifest.json`, which lists the fits that failed. Returns their folder."""
    config, folder = experiment.config, out / experiment.name
    plan = _plan(config, config.methods, datasets)
    if plan.explained and (len(plan.explained) > 1 or len(datasets) > 1 or not datasets[0].image_shape):
        raise UserError("`explain` is for one method, on one data set of images.")
    for dataset in datasets:
        rows_needed(config, dataset)
    for name, method in config.methods.items():
        if method.outside_code() and method.use_unlabeled and not takes_unlabeled(method.build(seed=0)):
            log.info(f"{name} gets only the labelled rows, since its class has no `semi_supervised = True`.")
    ids = {
        key: plan.identify(key)
        for dataset in datasets
        for seed in range(config.seeds)
        for name, method in plan.methods.items()
        if seed < (method.max_seeds or config.seeds)
        for key in (_Key(dataset.name, seed, name, n) for n in config.label_counts(method))
    }
    with exclusive(folder):
        store = _open_store(experiment, datasets, folder, ids, workers)
        done = {key for key, identity in ids.items() if store.has(identity, plan.datasets[key.dataset].tests)}
        if done:
            log.info(f"{len(done)} of {len(ids)} fits are already in {folder}")
            store.save()
        if not (folder / EXPLANATIONS).exists():  # it stays behind when rows return from an earlier run
            done -= set(plan.explained)
        to_do = [key for key in ids if key not in done]
        if workers.serial:
            outcomes = _fit_all(plan, to_do)
        else:  # a method's fits on one seed stay together, since they share work
            tasks = [list(keys) for _, keys in groupby(to_do, lambda key: key[:3])]
            outcomes = chain.from_iterable(workers.map(_fit_elsewhere, plan, tasks))
        try:
            with progress_bar(experiment.name, len(to_do)) as progress:
                for key, rows, error, arrays in outcomes:
                    origin = {"dataset": key.dataset, "test_set": None, "method": key.method}
                    if error:
                        store.failures.append(key._asdict() | {"error": error})
                    store.add([origin | row | {"fit_id": ids[key]} for row in rows])
                    if arrays:
                        store.save_arrays(EXPLANATIONS, arrays)
                    progress.set_postfix_str(f"{key.method}, seed {key.seed}", refresh=False)
                    progress.update()
        finally:
            store.save()
        if store.is_empty:
            raise UserError("\n".join(describe_failures(store.failures)))
    return folder


def _plan(config: Config, methods: dict[str, Method], datasets: list[Dataset]) -> _Plan:
    first = datasets[0]
    explained = [
        _Key(first.name, 0, name, config.label_counts(m)[0]) for name, m in methods.items() if m.explain
    ]
    variants = {
        name: variant for key, method in methods.items() for name, variant in method.variants(key).items()
    }
    return _Plan(config, {each.name: each for each in datasets}, variants, explained, code_versions()["code"])


def _open_store(
    experiment: Experiment, datasets: list[Dataset], folder: Path, ids: dict[_Key, str], workers: Workers
) -> RunStore:
    """Besides this run's fits, it keeps those that another choice of methods or seeds would plan."""
    config, methods, earlier = experiment.config, dict(experiment.listed), {}
    with suppress(UserError):
        results = read_results(folder)
        rows = results.runs[[*_Key._fields, "fit_id"]].itertuples(index=False)
        earlier = {_Key(*row[:-1]): row[-1] for row in rows}
        added = {name: experiment.method(name) for name in results.manifest["added_methods"]}
        methods |= {name: method for name, method in added.items() if method}
    methods |= config.methods
    whole = _plan(config, methods, datasets)
    ids = ids | {key: old for key, old in earlier.items() if whole.covers(key) and whole.identify(key) == old}
    used = {key.method for key in ids}
    methods = {name: method for name, method in methods.items() if used & set(method.variants(name))}
    shown = config.model_copy(update={"methods": methods, "seeds": 1 + max(key.seed for key in ids)})
    manifest = make_manifest(shown, datasets, len(ids), workers)
    manifest["added_methods"] = [name for name in methods if name not in experiment.listed]
    return RunStore(folder, manifest, set(ids.values()), [ids[key] for key in whole.explained if key in ids])


def _fit_all(plan: _Plan, keys: list[_Key]) -> Iterator[_Outcome]:
    for (dataset_name, seed), of_seed in groupby(keys, lambda key: (key.dataset, key.seed)):
        dataset = plan.datasets[dataset_name]
        trial = Trial(plan.config, dataset, make_split(plan.config, dataset, seed))
        for name, of_method in groupby(of_seed, lambda key: key.method):
            for n_labeled, fit, rows, error in trial.attempts(
                plan.methods[name], [k.n_labeled for k in of_method]
            ):
                key = _Key(dataset_name, seed, name, n_labeled)
                arrays = explanations(fit.learner, dataset) if fit and key in plan.explained else None
                yield _Outcome(key, rows, error, arrays)


def _fit_elsewhere(plan: _Plan, keys: list[_Key]) -> list[_Outcome]:
    if code_versions()["code"] != plan.code:
        raise UserError("A worker has another version of isbl. Install the same one everywhere.")
    return list(_fit_all(plan, keys))
