"""Options that several of the table commands share."""

import codecs
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from isbl_cli.errors import UserError
from isbl_cli.files import is_stream

if TYPE_CHECKING:
    from isbl_cli.encoders.columns import ColumnChoices
    from isbl_cli.model.table_model import TableModel
    from isbl_cli.tables.formats import ReadOptions

PANEL = "Your own data"
_READING, _COLUMNS = "Reading the table", "Columns"

TABLE_HELP = "CSV or TSV (also gzipped), Parquet, Excel or .npz; - is standard input."
TablePath = Annotated[Path, Argument(metavar="TABLE", help=TABLE_HELP)]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A file that isbl fit wrote.")]
FilledPaths = Annotated[
    list[Path] | None,
    Option("--labels", metavar="FILLED", help="A file from isbl suggest, with labels filled in. Repeatable."),
]
Unlabeled = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help="A label that means no label, as an empty cell does. Repeatable."),
]
Seed = Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="Seeds all that is random.")]
Force = Annotated[bool, Option("--force", help="Replace the output file even if work would be lost.")]
TableOutput = Annotated[
    Path | None,
    Option(
        "-o", "--output", metavar="FILE", help=".csv, .tsv, .csv.gz or .parquet. By default, standard output."
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def _option(panel: str, text: str, *flags: str, metavar: str | None = None) -> Any:
    return Option(*flags, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def reading_options(
    header: Annotated[
        bool | None, _option(_READING, "Whether a row names the columns.", "--header/--no-header")
    ] = None,
    delimiter: Annotated[
        str | None, _option(_READING, "What parts the cells, or `tab`.", metavar="CHAR")
    ] = None,
    decimal: Annotated[str | None, _option(_READING, "The decimal mark: . or ,", metavar="CHAR")] = None,
    day_first: Annotated[
        bool | None, _option(_READING, "How to read 01/02/2024.", "--day-first/--month-first")
    ] = None,
    encoding: Annotated[str, _option(_READING, "If not UTF-8; for one, cp1252.", metavar="NAME")] = "utf-8",
    sheet: Annotated[str | None, _option(_READING, "Of a workbook with several.", metavar="NAME")] = None,
) -> "ReadOptions":
    from isbl_cli.tables.formats import ReadOptions

    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    if delimiter is not None and not (len(delimiter) == 1 and delimiter.isascii()):
        raise UserError("--delimiter takes one ASCII character, or `tab`.")
    if decimal not in (None, ".", ","):
        raise UserError("--decimal takes . or ,")
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise UserError(f"There is no encoding {encoding!r}. Try cp1252, latin-1 or utf-16.") from error
    return ReadOptions(header, delimiter, decimal, day_first, encoding, sheet)


def column_options(
    ignore: Annotated[
        list[str] | None, _option(_COLUMNS, "Leave it out. Repeatable.", metavar="COLUMN")
    ] = None,
    numeric: Annotated[
        list[str] | None, _option(_COLUMNS, "Take it as numbers. Repeatable.", metavar="COLUMN")
    ] = None,
    categorical: Annotated[
        list[str] | None, _option(_COLUMNS, "Take it as categories. Repeatable.", metavar="COLUMN")
    ] = None,
    date: Annotated[
        list[str] | None, _option(_COLUMNS, "Take it as dates. Repeatable.", metavar="COLUMN")
    ] = None,
    image_shape: Annotated[
        str | None, _option(_COLUMNS, "The columns are pixels, as in 28x28 or 32x32x3.", metavar="HxW")
    ] = None,
    deskew: Annotated[bool, _option(_COLUMNS, "Straighten each image; for handwriting.", "--deskew")] = False,
) -> "ColumnChoices":
    from isbl_cli.encoders.columns import ColumnChoices

    if image_shape is not None and not re.fullmatch(r"[1-9]\d*([x,X] ?[1-9]\d*){1,2}", image_shape):
        raise UserError("--image-shape takes a height, a width and perhaps channels, as in 28x28 or 32x32x3.")
    if deskew and image_shape is None:
        raise UserError("--deskew needs --image-shape.")
    shape = tuple(map(int, re.findall(r"\d+", image_shape))) if image_shape else None
    return ColumnChoices(ignore or [], numeric or [], categorical or [], date or [], shape, deskew)


def with_options(**groups: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command each group's options, and hand it what the group makes of them."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        members = {name: signature(group).parameters for name, group in groups.items()}

        @wraps(command)
        def gathered(**given: Any) -> None:
            made = {
                name: groups[name](**{key: given.pop(key) for key in keys}) for name, keys in members.items()
            }
            command(**given, **made)

        own = [p for p in signature(command).parameters.values() if p.name not in groups]
        every = [*own, *(p for parameters in members.values() for p in parameters.values())]
        gathered.__signature__ = signature(command).replace(  # type: ignore[attr-defined]
            parameters=[p.replace(kind=Parameter.KEYWORD_ONLY) for p in every]
        )
        gathered.__annotations__ = {p.name: p.annotation for p in every}
        return gathered

    return decorate


def refuse_overwriting(output: Path | None, inputs: Iterable[Path | None]) -> None:
    for source in filter(None, inputs) if output else ():
        with suppress(OSError):  # either may not exist
            status = os.fstat(sys.stdin.fileno()) if str(source) == "-" else source.stat()
            if output and os.path.samestat(status, output.stat()):
                raise UserError(f"{output} is one of this command's inputs. Write to another file.")


def refuse_replacing_labels(output: Path | None, force: bool) -> None:
    if output and output.is_file() and not is_stream(output) and not force:
        raise UserError(f"{output} exists, and may hold labels. Write to another file, or give --force.")


def load(path: Path, unlabeled: list[str] | None = None, whole: bool = True) -> "TableModel":
    from isbl_cli.model.storage import read_model

    model = read_model(path, whole)
    if unlabeled is not None:
        rule = replace(model.recipe.rule, unlabeled=sorted({*(model.rule.unlabeled or []), *unlabeled}))
        model.recipe = replace(model.recipe, rule=rule)
    return model
