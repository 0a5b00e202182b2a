"""Commands that ask a model, and leave it as it is."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from zipfile import is_zipfile

import typer
from typer import Option

from isbl_cli.cli.table_options import (
    PANEL,
    AsJson,
    FilledPaths,
    Force,
    ModelPath,
    TableOutput,
    TablePath,
    Unlabeled,
    load,
    reading_options,
    refuse_overwriting,
    refuse_replacing_labels,
    with_options,
)
from isbl_cli.errors import UserError, printable
from isbl_cli.files import is_stream

if TYPE_CHECKING:
    import numpy as np

    from isbl_cli.tables.formats import ReadOptions
    from isbl_cli.tables.reading import Table

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command(rich_help_panel=PANEL)
@with_options(reading=reading_options)
def predict(
    model: ModelPath,
    table: TablePath,
    reading: "ReadOptions",
    output: TableOutput = None,
    precision: Annotated[
        float | None,
        Option(metavar="P", help="Add `accepted`, for the rows that can be trusted at this precision."),
    ] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add each class's probability.")] = False,
    why: Annotated[bool, Option("--why", help="Add the columns that most moved each prediction.")] = False,
    force: Force = False,
) -> None:
    """Write the table again, with a prediction, its confidence and the novelty of each row."""
    from isbl_cli.model.acceptance import plan_acceptance
    from isbl_cli.model.predicting import Predictor, describe_acceptance, describe_shifts
    from isbl_cli.tables.filled import holds_other_labels
    from isbl_cli.tables.writing import check_output, free_name, write_table

    check_output(output)
    refuse_overwriting(output, [table, model])
    if output and output.is_file() and is_zipfile(output):
        raise UserError(f"{output} is a model or an archive, which would be lost. Write to another file.")
    fitted = load(model, whole=False)
    acceptance = None if precision is None else plan_acceptance(fitted.network.checks, precision)
    predictor = Predictor(fitted, acceptance, probabilities, why)
    with fitted.open(table, reading) as opened:
        replaces = output and output.is_file() and not is_stream(output) and not force
        if output and replaces and holds_other_labels(output, opened, fitted.rule, reading.encoding):
            raise UserError(
                f"{output} holds labels, which would be lost. Write to another file, or give --force."
            )

        def batches() -> Iterator[list[Any]]:
            for chunk, (predictions, *others) in predictor.answers(opened):
                yield [*chunk.cells.columns, predictions, *(_cells(each, opened, output) for each in others)]

        added = [free_name(name, opened.names) for name in predictor.names]
        write_table(output, opened, [*opened.names, *added], batches())
    for line in describe_shifts(predictor.drift.shifts()):
        log.warning(line)
    if fitted.network.checks.novelty is None:
        log.warning(
            "This model is from isbl 0.1.0, so `novelty` is empty. Fit it again, or update it with 200 rows."
        )
    if acceptance:
        log.info(describe_acceptance(predictor))


def _cells(values: "np.ndarray", source: "Table", output: Path | None) -> Any:
    from isbl_cli.tables.writing import shares_as_text

    return shares_as_text(values, source, output) if values.dtype.kind == "f" else values


@app.command(rich_help_panel=PANEL)
@with_options(reading=reading_options)
def audit(
    model: ModelPath,
    table: TablePath,
    reading: "ReadOptions",
    output: TableOutput = None,
    labels: FilledPaths = None,
    unlabeled: Unlabeled = None,
    force: Force = False,
) -> None:
    """List a table's labelled rows, those whose labels are most likely wrong first."""
    from isbl_cli.model.auditing import audit_table
    from isbl_cli.model.training import Source
    from isbl_cli.tables.filled import ROW, read_filled
    from isbl_cli.tables.writing import check_output, free_name, write_table

    check_output(output)
    refuse_overwriting(output, [table, model, *(labels or [])])
    refuse_replacing_labels(output, force)
    fitted = load(model, unlabeled)
    with fitted.open(table, reading) as opened:
        found = audit_table(
            fitted, Source(opened, read_filled(labels or [], opened, fitted.rule, reading.encoding))
        )
        # The label comes forward, beside what it might be changed to.
        cells = dict(zip(opened.names, found.chunk.cells.columns, strict=True))
        if (position := opened.find(fitted.rule.column)) is not None:
            del cells[opened.names[position]]
        row, suggested, suspicion = (free_name(n, opened.names) for n in (ROW, "suggested", "suspicion"))
        columns = {row: found.chunk.rows, fitted.rule.column: list(map(str, found.labels))}
        columns |= {
            suggested: list(map(str, found.suggested)),
            suspicion: _cells(found.suspicion, opened, output),
        }
        write_table(
            output, opened, [*columns, *cells], [[*columns.values(), *cells.values()]], reading.encoding
        )
    log.info(
        f"The model doubts {(found.labels != found.suggested).sum():,} of {len(found.labels):,} labels. "
        f"Correct those that are wrong in the column {fitted.rule.column!r}, then run: "
        f"isbl update {model} {table} --labels {output or 'FILLED'}"
    )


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

    plot = plot or Path(f"{model.stem}-confusion.png")
    refuse_overwriting(plot, [table, model])
    if plot.suffix.lower() != ".png":
        raise UserError("--plot takes a .png file.")
    fitted = load(model, unlabeled, whole=False)
    with fitted.open(table, reading) as opened:
        scores, fingerprint = fitted.assess(opened)
    if scores is None:
        raise UserError(f"{opened.name} has no labels in a column {fitted.rule.column!r} to score against.")
    learnt = any(batch.rows_digest == fingerprint.rows for batch in fitted.history)
    print_scores(scores, learnt, as_json)
    draw_confusion(plot, scores.confusion, [printable(str(name)) for name in scores.classes])
    log.info(f"The confusion plot is {plot}")


@app.command(rich_help_panel=PANEL)
def info(model: ModelPath, as_json: AsJson = False) -> None:
    """Describe a model: its columns and which matter, its classes, how good it is, and what it has learnt."""
    from isbl_cli.cli.model_printing import print_info
    from isbl_cli.model.storage import format_version

    print_info(load(model), format_version(model), as_json)
