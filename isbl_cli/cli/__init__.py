"""The `isbl` command: parse, call, print. Numeric libraries load only once a command runs."""

import io
import logging
import signal
import sys
import threading
from typing import TYPE_CHECKING, Annotated

import typer

from isbl_cli.cli import answers, experiments, tables
from isbl_cli.errors import UserError, printable
from isbl_cli.progress import showing

if TYPE_CHECKING:
    from rich.progress import Progress

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.add_typer(experiments.app)
app.add_typer(tables.app)
app.add_typer(answers.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"isbl {version('isbl')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Classify data when labels are scarce. Start with: isbl run digits"""


class _Messages(logging.Handler):
    """Writes to whatever standard error is now, since a display of progress takes it over."""

    def emit(self, record: logging.LogRecord) -> None:
        print("\n".join(map(printable, record.getMessage().split("\n"))), file=sys.stderr, flush=True)


def _on_terminal() -> bool:
    return sys.stderr.isatty()


def _progress_display() -> "Progress | None":
    if not _on_terminal():
        return None
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn("line"), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected, Windows would use its code page
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so half-written files go
    log = logging.getLogger("isbl_cli")
    log.handlers = [_Messages()]
    log.setLevel(logging.INFO)
    try:
        with showing(_progress_display()):
            app(prog_name="isbl")
    except (UserError, MemoryError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        log.error(f"Error: {error.filename}: {error.strerror}" if named else f"Error: {error}")  # type: ignore[union-attr]
        sys.exit(1)
