"""Commands for a user's own table."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from zipfile import is_zipfile

import typer
from typer import Argument, Option

from isbl_cli.cli.table_options import (
    TABLE_HELP,
    AsJson,
    FilledPaths,
    Force,
    ModelPath,
    Seed,
    TablePath,
    Unlabeled,
    column_options,
    reading_options,
    refuse_overwriting,
    with_options,
)
from isbl_cli.cli.worker_options import Jobs, Scheduler
from isbl_cli.errors import UserError
from isbl_cli.workers import Workers

if TYPE_CHECKING:
    from isbl_cli.encoders.encoding import ColumnChoices
    from isbl_cli.model.table_model import TableModel
    from isbl_cli.tables.formats import ReadOptions

app = typer.Typer()
log = logging.getLogger(__name__)
PANEL = "Your own data"

TableOutput = Annotated[
    Path | None,
    Option(
        "-o", "--output", metavar="FILE", help=".csv, .tsv, .csv.gz or .parquet. By default, standard output."
    ),
]


@app.command(rich_help_panel=PANEL)
@with_options(reading=reading_options, choices=column_options)
def suggest(
    table: TablePath,
    reading: "ReadOptions",
    choices: "ColumnChoices",
    n: Annotated[int, Option("-n", metavar="N", min=1, help="How many rows.")] = 20,
    output: TableOutput = None,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Choose rows that it is unsure of.")
    ] = None,
    random: Annotated[
        bool, Option("--random", help="Draw a fair sample, to estimate accuracy from.")
    ] = False,
    label: Annotated[str | None, Option(metavar="COLUMN", help="The label column, which may be new.")] = None,
    labels: FilledPaths = None,
    unlabeled: Unlabeled = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Choose the rows most worth labelling, and write them out to fill in."""
    from isbl_cli.model.suggesting import suggest_table
    from isbl_cli.tables.filled import LABEL, read_filled
    from isbl_cli.tables.labels import LabelRule, label_column
    from isbl_cli.tables.reading import open_table
    from isbl_cli.tables.writing import check_output, write_table

    check_output(output)
    refuse_overwriting(output, [table, model, *(labels or [])])
    if output and output.exists() and not force:
        raise UserError(f"{output} exists, and may hold labels. Write to another file, or give --force.")
    fitted = _load(model, unlabeled) if model else None
    with fitted.open(table, reading) if fitted else open_table(table, reading, [label or LABEL]) as opened:
        rule = LabelRule(label_column(opened, label, may_be_new=True) if label else LABEL, unlabeled)
        rule = fitted.rule if fitted else rule
        filled = read_filled(labels or [], opened, rule, reading.encoding)
        names, columns = suggest_table(opened, n, rule, choices, filled, fitted, random, seed)
        write_table(output, opened, names, [columns], reading.encoding)  # as --labels will read it
    command = (
        f"isbl update {model} {table}" if model else f"isbl fit {table} --label {rule.column!r} -o MODEL"
    )
    log.info(f"Fill in the column {rule.column!r}, then run: {command} --labels {output or 'FILLED'}")


@app.command(rich_help_panel=PANEL)
@with_options(reading=reading_options, choices=column_options)
def fit(
    tables: Annotated[
        list[Path], Argument(metavar="TABLE...", help=f"{TABLE_HELP} The first of several fixes the columns.")
    ],
    reading: "ReadOptions",
    choices: "ColumnChoices",
    label: Annotated[
        str,
        Option(metavar="COLUMN", help="Its name, its number from 1, or `last`. Empty cells are unlabelled."),
    ],
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    labels: FilledPaths = None,
    unlabeled: Unlabeled = None,
    keep_case: Annotated[
        bool, Option("--keep-case", help="Labels that differ in letter case are different classes.")
    ] = False,
    method: Annotated[str, Option(metavar="NAME", help="isbl-plus, isbl or bls.")] = "isbl-plus",
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A parameter of the method. Repeatable.")
    ] = None,
    estimate: Annotated[
        bool, Option(help="Estimate accuracy, which refits the model up to five times.")
    ] = True,
    seed: Seed = 0,
    force: Force = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Fit a model to a table in which only some rows have labels, and estimate how good it is."""
    from isbl_cli.cli.model_printing import print_fit
    from isbl_cli.model.shards import fit_shards
    from isbl_cli.model.storage import exclusive
    from isbl_cli.model.training import Recipe
    from isbl_cli.tables.labels import LabelRule

    refuse_overwriting(output, [*tables, *(labels or [])])
    filled = [path.absolute() if scheduler else path for path in labels or []]
    rule = LabelRule(label, unlabeled, keep_case)
    recipe = Recipe(reading, rule, choices, filled, method, _parameters(settings), seed, estimate)
    with exclusive(output):
        if output.exists() and not force:
            _refuse_losing(output, tables)
        model = fit_shards(recipe, tables, Workers(jobs, scheduler))
        model.save(output)
    print_fit(model, estimate)
    log.info(f"The model is in {output}")


@app.command(rich_help_panel=PANEL)
@with_options(reading=reading_options)
def update(
    model: ModelPath,
    table: TablePath,
    reading: "ReadOptions",
    labels: FilledPaths = None,
    forget: Annotated[
        float,
        Option(metavar="FACTOR", help="First weigh all that was learnt by this, in (0, 1], to follow drift."),
    ] = 1.0,
    again: Annotated[bool, Option("--again", help="Count the table even if it was learnt before.")] = False,
    unlabeled: Unlabeled = None,
) -> None:
    """Fold one more table into a model. It may bring new classes, or no labels."""
    from isbl_cli.cli.model_printing import print_update
    from isbl_cli.model.storage import exclusive
    from isbl_cli.model.training import update_model
    from isbl_cli.tables.filled import read_filled

    with exclusive(model) if model.exists() else nullcontext():
        fitted = _load(model, unlabeled)
        n_classes = len(fitted.spellings)
        with fitted.open(table, reading) as opened:
            fitted.encoding.check_label(opened)
            filled = read_filled(labels or [], opened, fitted.rule, reading.encoding)
            batch = update_model(fitted, opened, filled, forget, again)
        if batch is None:
            print(f"{opened.name} was learnt before, so nothing changes. To count it twice, give --again.")
            return
        fitted.save(model)
    print_update(batch, fitted.classes_[n_classes:].tolist())


@app.command(rich_help_panel=PANEL)
@with_options(reading=reading_options)
def predict(model: ModelPath, table: TablePath, reading: "ReadOptions", output: TableOutput = None) -> None:
    """Write the table again, with a prediction and a confidence for each row."""
    import pyarrow as pa

    from isbl_cli.tables.writing import check_output, free_name, shares_as_text, write_table

    check_output(output)
    refuse_overwriting(output, [table, model])
    if output and output.is_file() and is_zipfile(output):
        raise UserError(f"{output} is a model or an archive, which would be lost. Write to another file.")
    fitted = _load(model)
    with fitted.open(table, reading) as opened:

        def batches() -> Iterator[list[Any]]:
            for chunk in opened.chunks():
                probabilities = fitted.probabilities(fitted.encoding.transform(opened, chunk))
                predictions = pa.array(fitted.classes_).take(probabilities.argmax(axis=1))
                yield [
                    *chunk.cells.columns,
                    predictions,
                    shares_as_text(probabilities.max(axis=1), opened, output),
                ]

        added = [free_name(name, opened.names) for name in ("prediction", "confidence")]
        write_table(output, opened, [*opened.names, *added], batches())


@app.command(rich_help_panel=PANEL)
@with_options(reading=reading_options)
def evaluate(
    model: ModelPath,
    table: TablePath,
    reading: "ReadOptions",
    plot: Annotated[
        Path | None,
        Option(metavar="FILE.png", help="The confusion plot. By default, MODEL-confusion.png here."),
    ] = None,
    unlabeled: Unlabeled = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on a table's labelled rows, class by class, and draw a confusion plot."""
    from isbl_cli.cli.model_printing import print_scores
    from isbl_cli.reporting.figures import draw_confusion
    from isbl_cli.tables.labels import LabelReader

    plot = plot or Path(f"{model.stem}-confusion.png")
    refuse_overwriting(plot, [table, model])
    if plot.suffix.lower() != ".png":
        raise UserError("--plot takes a .png file.")
    fitted = _load(model, unlabeled)
    with fitted.open(table, reading) as opened:
        scores, fingerprint = fitted.assess(opened, LabelReader(opened, fitted.rule))
    if scores is None:
        raise UserError(f"{opened.name} has no labels in a column {fitted.rule.column!r} to score against.")
    learnt = any(batch.rows_digest == fingerprint.rows for batch in fitted.history)
    print_scores(scores, learnt, as_json)
    draw_confusion(plot, scores.confusion, scores.classes)
    log.info(f"The confusion plot is {plot}")


@app.command(rich_help_panel=PANEL)
def info(model: ModelPath, as_json: AsJson = False) -> None:
    """Describe a model: its columns, its classes, and its score on each table before learning it."""
    from isbl_cli.cli.model_printing import print_info

    print_info(_load(model), as_json)


def _load(path: Path, unlabeled: list[str] | None = None) -> "TableModel":
    from isbl_cli.model.storage import load_model

    model = load_model(path)
    if unlabeled is not None:
        model.rule = replace(model.rule, unlabeled=sorted({*(model.rule.unlabeled or []), *unlabeled}))
    return model


def _refuse_losing(output: Path, tables: list[Path]) -> None:
    """A model of one table, or of these very tables, can be fitted again. One that was updated cannot."""
    try:
        history = _load(output).history
    except UserError as error:
        raise UserError(
            f"{output} exists, and is no model to replace. Give another -o, or --force."
        ) from error
    n_tables = len({batch.rows_digest for batch in history})
    if n_tables > 1 and not Counter(b.source for b in history) <= Counter(path.name for path in tables):
        raise UserError(
            f"{output} has learnt {n_tables} tables, which would be lost. Give another -o, or --force."
        )


def _parameters(settings: list[str] | None) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for key, _, value in (setting.partition("=") for setting in settings or []):
        parameters[key] = value
        with suppress(ValueError):
            parameters[key] = json.loads(value)
    return parameters
