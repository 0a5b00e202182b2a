"""The `isbl` command: parse, call, print. Numeric libraries load only once a command runs."""

import io
import logging
import signal
import sys
import threading
from typing import Annotated

import typer

from isbl_cli.cli import experiments, tables
from isbl_cli.errors import UserError, printable

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.add_typer(experiments.app)
app.add_typer(tables.app)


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


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, super().format(record).split("\n")))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected, Windows would use its code page
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so half-written files go
    log = logging.getLogger("isbl_cli")
    log.handlers = [logging.StreamHandler()]
    log.handlers[0].setFormatter(_Printable())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="isbl")
    except (UserError, MemoryError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        log.error(f"Error: {error.filename}: {error.strerror}" if named else f"Error: {error}")  # type: ignore[union-attr]
        sys.exit(1)
