"""Commands that run experiments and report on them."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from isbl_cli.cli.worker_options import Jobs, Scheduler
from isbl_cli.errors import UserError
from isbl_cli.workers import Workers

if TYPE_CHECKING:
    from isbl_cli.experiments.loading import Experiment

app = typer.Typer()
log = logging.getLogger(__name__)
PANEL = "Experiments"

ConfigName = Annotated[
    str, Argument(metavar="CONFIG", help="A YAML file, or a shipped config's name, such as digits or mnist.")
]
Out = Annotated[Path, Option(metavar="DIR", help="Where results go, in a folder per experiment.")]
DataDir = Annotated[Path, Option(metavar="DIR", envvar="ISBL_DATA_DIR", help="Where data sets are kept.")]
Mirror = Annotated[
    str | None, Option(metavar="URL", envvar="ISBL_MIRROR", help="Download only from this address.")
]
Seeds = Annotated[int | None, Option(metavar="N", min=1, help="How many seeds, in place of the config's.")]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="Change the config, as in methods.isbl.params.C=10. Repeatable."
    ),
]
Methods = Annotated[
    list[str] | None, Option("--method", metavar="NAME", help="Use only this method. Repeatable.")
]
Plugins = Annotated[
    list[Path] | None,
    Option(
        "--plugin",
        metavar="FILE.py",
        help="Run this file, and offer its classifiers by class name. Repeatable.",
    ),
]


def _settings(given: list[str] | None, flags: dict[str, int | None]) -> list[str]:
    return [*(given or []), *(f"{key}={value}" for key, value in flags.items() if value is not None)]


@app.command(rich_help_panel=PANEL)
def run(
    config: ConfigName,
    out: Out = Path("results"),
    data_dir: DataDir = Path("data"),
    mirror: Mirror = None,
    seeds: Seeds = None,
    method: Methods = None,
    settings: Settings = None,
    plugin: Plugins = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Run an experiment, and write its tables and figures. A stopped run resumes."""
    from isbl_cli.experiments.loading import load_experiment

    experiment = load_experiment(
        config, _settings(settings, {"seeds": seeds}), method or [], plugin_files=plugin or []
    )
    _run(experiment, out, data_dir, mirror, Workers(jobs, scheduler))


@app.command(rich_help_panel=PANEL)
def incremental(
    config: Annotated[
        str, Argument(metavar="[CONFIG]", help="A config with a stream, such as incremental-nsl-kdd.")
    ] = "incremental",
    batches: Annotated[int | None, Option(metavar="N", min=1, help="How many batches to learn.")] = None,
    retrain: Annotated[bool, Option("--retrain", help="Also fit from scratch after each batch.")] = False,
    out: Out = Path("results"),
    data_dir: DataDir = Path("data"),
    mirror: Mirror = None,
    seeds: Seeds = None,
    method: Methods = None,
    settings: Settings = None,
    plugin: Plugins = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Learn batch by batch, keeping no rows. By default, the ISBL paper's Table I on MNIST."""
    from isbl_cli.experiments.loading import load_experiment

    if load_experiment(config, settings or [], plugin_files=plugin or []).config.stream is None:
        raise UserError(f"{config} has no `stream` section. Use: isbl run {config}")
    settings = _settings(settings, {"seeds": seeds, "stream.batches": batches})
    _run(
        load_experiment(config, settings, method or [], retrain, plugin or []),
        out,
        data_dir,
        mirror,
        Workers(jobs, scheduler),
    )


@app.command(rich_help_panel=PANEL)
def reproduce(
    reference: Annotated[
        bool, Option("--reference", help="Use as many seeds as the reference results have. It takes longer.")
    ] = False,
    out: Out = Path("results"),
    data_dir: DataDir = Path("data"),
    mirror: Mirror = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Run every shipped experiment, then write the report. It first says how long that takes."""
    from isbl_cli.datasets import DataFolder
    from isbl_cli.experiments.loading import SHIPPED, load_experiment, shipped_names
    from isbl_cli.experiments.runner import run_experiment

    experiments = [load_experiment(str(SHIPPED / f"{name}.yaml")) for name in shipped_names()]
    if reference:
        experiments = [experiment.with_reference_seeds() for experiment in experiments]
    each = ", ".join(f"{e.name} {e.config.minutes:g}" for e in experiments)
    total = sum(e.config.minutes for e in experiments)
    log.info(f"This takes about {total:.0f} minutes on two cores ({each}). If you stop it, it resumes.")
    folders = [
        run_experiment(
            experiment, experiment.load_data(DataFolder(data_dir, mirror)), out, Workers(jobs, scheduler)
        )
        for experiment in experiments
    ]
    report(out)
    _end_on_failures(folders)


def _run(experiment: "Experiment", out: Path, data_dir: Path, mirror: str | None, workers: Workers) -> None:
    from isbl_cli.cli.printing import print_report
    from isbl_cli.datasets import DataFolder
    from isbl_cli.experiments.runner import run_experiment
    from isbl_cli.reporting.report import write_report

    datasets = experiment.load_data(DataFolder(data_dir, mirror))
    folder = run_experiment(experiment, datasets, out, workers)
    print_report(write_report(folder))
    log.info(f"Tables and figures are in {folder}")
    _end_on_failures([folder])


def _end_on_failures(folders: list[Path]) -> None:
    from isbl_cli.results import MANIFEST, describe_failures, read_manifest

    if failures := [
        failure for folder in folders for failure in read_manifest(folder / MANIFEST)["failures"]
    ]:
        raise UserError(
            "\n".join([*describe_failures(failures), "The other fits are saved. A new run retries these."])
        )


@app.command(rich_help_panel=PANEL)
def report(
    folder: Annotated[
        Path, Argument(metavar="[DIR]", help="A results folder, or one experiment's folder.")
    ] = Path("results"),
) -> None:
    """Redraw all tables and figures from the result files, and write report.html. Trains nothing."""
    from isbl_cli.cli.printing import print_report
    from isbl_cli.reporting.page import write_page
    from isbl_cli.reporting.report import find_experiments, write_report

    reports = [write_report(experiment) for experiment in find_experiments(folder)]
    for each in reports:
        print_report(each)
    log.info(f"The report is {write_page(folder, reports)}")


@app.command(rich_help_panel=PANEL)
def tune(
    config: ConfigName,
    out: Out = Path("results"),
    data_dir: DataDir = Path("data"),
    mirror: Mirror = None,
    seeds: Seeds = None,
    method: Methods = None,
    settings: Settings = None,
    plugin: Plugins = None,
) -> None:
    """Search a config's grids on validation rows from the training set, and print the best settings."""
    from isbl_cli.cli.printing import print_tuning
    from isbl_cli.datasets import DataFolder
    from isbl_cli.experiments import tuning
    from isbl_cli.experiments.loading import load_experiment

    experiment = load_experiment(
        config, _settings(settings, {"tuning.seeds": seeds}), method or [], plugin_files=plugin or []
    )
    only = experiment.config.tuning.datasets if experiment.config.tuning else None
    scores = tuning.tune(experiment, experiment.load_data(DataFolder(data_dir, mirror), only))
    failed = scores.dropna(subset="error")
    print_tuning(
        scores.drop(failed.index), {name: each.params for name, each in experiment.config.methods.items()}
    )
    log.info(f"Every candidate's score is in {tuning.save_scores(scores, out, experiment.name)}")
    if len(failed):
        first = failed.iloc[0]
        raise UserError(
            f"{len(failed)} of the candidates failed. "
            f"First, {first['method']} with {first['settings']}: {first['error']}"
        )


@app.command(rich_help_panel=PANEL)
def fetch(
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="mnist or nsl-kdd. By default, both.")
    ] = None,
    data_dir: DataDir = Path("data"),
    mirror: Mirror = None,
) -> None:
    """Download data sets now, rather than on first use."""
    from isbl_cli.datasets import DATASETS, DataFolder, load_dataset

    for each in [name] if name else [key for key, (source, _) in DATASETS.items() if source.sha256]:
        dataset = load_dataset(each, DataFolder(data_dir, mirror))
        place = f"in {data_dir / each}" if dataset.hashes else "bundled with scikit-learn"
        print(f"{dataset.name}: {len(dataset.train.y):,} training rows, {place}")
