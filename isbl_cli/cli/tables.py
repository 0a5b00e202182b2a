"""Commands that choose labels, and make or change a model."""

import json
import logging
from collections import Counter
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from isbl_cli.cli.table_options import (
    PANEL,
    TABLE_HELP,
    FilledPaths,
    Force,
    ModelPath,
    Seed,
    TableOutput,
    TablePath,
    Unlabeled,
    column_options,
    load,
    reading_options,
    refuse_overwriting,
    refuse_replacing_labels,
    with_options,
)
from isbl_cli.cli.worker_options import Jobs, Scheduler
from isbl_cli.errors import UserError
from isbl_cli.workers import Workers

if TYPE_CHECKING:
    from isbl_cli.encoders.columns import ColumnChoices
    from isbl_cli.model.table_model import TableModel
    from isbl_cli.tables.formats import ReadOptions

app = typer.Typer()
log = logging.getLogger(__name__)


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
    refuse_replacing_labels(output, force)
    fitted = load(model, unlabeled) if model else None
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
        bool, Option("--keep-case", help="Labels and categories that differ in letter case are different.")
    ] = False,
    method: Annotated[str, Option(metavar="NAME", help="isbl-plus, isbl or bls.")] = "isbl-plus",
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A parameter of the method. Repeatable.")
    ] = None,
    class_weight: Annotated[
        str | None, Option(metavar="balanced", help="Weigh classes equally, to find more of a rare one.")
    ] = None,
    memory: Annotated[
        bool, Option(help="Keep rows in MODEL.memory, so that labels can be corrected and updates gain more.")
    ] = True,
    estimate: Annotated[bool, Option(help="Estimate accuracy, now and after each update.")] = True,
    seed: Seed = 0,
    force: Force = False,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
) -> None:
    """Fit a model to a table in which only some rows have labels, and estimate how good it is."""
    from isbl_cli.cli.model_printing import print_fit
    from isbl_cli.files import locked
    from isbl_cli.model.shards import fit_files
    from isbl_cli.model.storage import memory_path, save_model
    from isbl_cli.model.table_model import Recipe
    from isbl_cli.tables.labels import LabelRule

    for written in (output, memory_path(output)):
        refuse_overwriting(written, [*tables, *(labels or [])])
    if class_weight not in (None, "balanced"):
        raise UserError("--class-weight takes `balanced`.")
    rule = LabelRule(label, unlabeled, keep_case)
    recipe = Recipe(rule, choices, method, _parameters(settings), memory, class_weight, estimate, seed)
    with locked(output):
        if output.is_file() and not force:
            _refuse_losing(output, tables)
        model = fit_files(recipe, tables, reading, labels or [], Workers(jobs, scheduler))
        save_model(model, output)
    print_fit(model)
    log.info(f"The model is in {output}")
    _mention_memory(model, output)


@app.command(rich_help_panel=PANEL)
@with_options(reading=reading_options)
def update(
    model: ModelPath,
    table: TablePath,
    reading: "ReadOptions",
    labels: FilledPaths = None,
    forget: Annotated[
        float,
        Option(metavar="FACTOR", help="Weigh the past by this, in (0, 1], beside the new labels."),
    ] = 1.0,
    again: Annotated[bool, Option("--again", help="Learn the table even if it was learnt before.")] = False,
    unlabeled: Unlabeled = None,
) -> None:
    """Fold one more table into a model. It may bring corrections, new classes, or no labels."""
    from isbl_cli.cli.model_printing import print_update
    from isbl_cli.files import locked
    from isbl_cli.model.predicting import describe_shifts
    from isbl_cli.model.storage import save_model
    from isbl_cli.model.training import Source
    from isbl_cli.model.updating import update_model
    from isbl_cli.tables.filled import read_filled

    with locked(model) if model.exists() else nullcontext():
        fitted = load(model, unlabeled)
        with fitted.open(table, reading) as opened:
            filled = read_filled(labels or [], opened, fitted.rule, reading.encoding)
            update = update_model(fitted, Source(opened, filled), forget, again)
        if update is None:
            print(f"{opened.name} was learnt before, so nothing changes. To learn it anyway, give --again.")
            return
        save_model(update.model, model)
    print_update(fitted, update.model)
    for line in [*describe_shifts(update.shifts), *update.notices]:
        log.warning(line)
    if not fitted.rows:
        _mention_memory(update.model, model)


@app.command(rich_help_panel=PANEL)
def undo(model: ModelPath) -> None:
    """Take back a model's last change."""
    from isbl_cli.files import locked
    from isbl_cli.model.storage import undo_change
    from isbl_cli.model.table_model import PLUS

    with locked(model) if model.exists() else nullcontext():
        undo_change(model)
        restored = load(model)
    batch = restored.history[-1]
    lost = restored.recipe.method == PLUS and restored.learner.memory_rows and not restored.rows
    but = ", but without its memory" if lost else ""
    print(f"{model} is again as it was after learning {batch.source} on {batch.date}{but}.")


@app.command(rich_help_panel=PANEL)
def export(
    model: ModelPath,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The small model to write.")],
    force: Force = False,
) -> None:
    """Write a small model that only predicts, with neither rows nor sums. It is the one to share."""
    from isbl_cli.model.storage import export_model, is_export, memory_path

    refuse_overwriting(output, [model, memory_path(model)])
    if output.is_file() and not (force or is_export(output)):
        raise UserError(f"{output} exists, and is no export to replace. Give another -o, or --force.")
    export_model(load(model, whole=False), output)
    log.info(f"{output} predicts, and cannot be updated. It holds no rows, but names columns and categories.")


def _mention_memory(model: "TableModel", path: Path) -> None:
    from isbl_cli.model.storage import memory_path

    if model.rows and path.is_file():
        print(
            f"\n{memory_path(path)} holds {len(model.rows.values):,} of your rows, for later updates. "
            "The model itself holds none; share it with isbl export."
        )


def _refuse_losing(output: Path, tables: list[Path]) -> None:
    """A model of one table, or of these very tables, can be fitted again. One that gathered more cannot."""
    try:
        history = load(output, whole=False).history
    except UserError as error:
        raise UserError(
            f"{output} exists, and is no model to replace. Give another -o, or --force."
        ) from error
    # A table that was updated under the name of another may since have been overwritten.
    sources = Counter(batch.source for batch in {b.rows_digest: b for b in history}.values())
    if sources.total() > 1 and not sources <= Counter(path.name for path in tables):
        lost = f"has learnt {sources.total()} tables"
    elif any(
        b.by_update and (b.filled or (b.n_labeled and b.source not in (t.name for t in tables)))
        for b in history
    ):
        lost = "has labels from isbl update"
    else:
        return
    raise UserError(f"{output} {lost}, which would be lost. Give another -o, or --force.")


def _parameters(settings: list[str] | None) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for key, _, value in (setting.partition("=") for setting in settings or []):
        parameters[key] = value
        with suppress(ValueError):
            parameters[key] = json.loads(value)
    return parameters
