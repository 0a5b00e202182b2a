"""Open each kind of file as column names and a stream of Arrow batches."""

import re
from collections.abc import Callable, Collection
from pathlib import Path

from isbl_cli.errors import UserError
from isbl_cli.tables.formats.arff import open_arff
from isbl_cli.tables.formats.arrays import open_arrays, open_frame
from isbl_cli.tables.formats.contents import Contents, ReadOptions, unzipped
from isbl_cli.tables.formats.json_lines import open_json_lines
from isbl_cli.tables.formats.parquet import open_parquet
from isbl_cli.tables.formats.text import open_text
from isbl_cli.tables.formats.workbook import open_workbook

__all__ = ["Contents", "ReadOptions", "format_named", "open_frame", "opener_of"]

Opener = Callable[[Path, ReadOptions, Collection[str]], Contents]

# Each format's reader if it has one, its extensions, and how its files begin.
_FORMATS: dict[str, tuple[Opener | None, str, bytes | None]] = {
    "Parquet": (open_parquet, "parquet pq", rb"PAR1\x15"),
    "Excel": (open_workbook, "xlsx xlsm xlsb xls ods", None),
    "NumPy .npz": (open_arrays, "npz", None),
    "ARFF": (open_arff, "arff", rb"(?i)(\s|%.*)*+@relation\s"),
    "JSON Lines": (open_json_lines, "jsonl ndjson", rb'\s*+\{\s*+".*\}\s*\n\s*+\{'),
    "JSON": (None, "json", rb'\s*+(\{\s*+"|\[\s*+[\[{])'),
    "XML or HTML": (None, "xml html htm", rb"(?i)\s*+<(\?xml|!doctype|html|table)"),
    "YAML": (None, "yaml yml", None),
    "LIBSVM": (None, "libsvm svm svmlight", rb"[-+.\d]++( \d++:[-+.\deE]++){2,}+ *\r?\n"),
    "Feather": (None, "feather arrow", rb"ARROW1\0"),
    "ORC": (None, "orc", None),
    "Avro": (None, "avro", rb"Obj\x01"),
    "MATLAB": (None, "mat", rb"MATLAB \d"),
    "HDF5": (None, "h5 hdf5 hdf", rb"\x89HDF"),
    "NumPy .npy": (None, "npy", rb"\x93NUMPY"),
    "pickle": (None, "pkl pickle joblib", rb"\x80[\x02-\x05]"),
    "SQLite": (None, "sqlite sqlite3", rb"SQLite format"),
    "SPSS": (None, "sav", rb"\$FL[23]"),
    "Stata": (None, "dta", rb"<stata_dta>"),
    "SAS": (None, "sas7bdat xpt", None),
    "R data": (None, "rds rda rdata", None),
    "PDF": (None, "pdf", rb"%PDF-"),
    "Word": (None, "doc docx", None),
    "zip": (None, "zip", rb"PK\x03\x04"),
    "tar": (None, "tar tgz", None),
    "7z": (None, "7z", rb"7z\xbc\xaf"),
    "bzip2": (None, "bz2", rb"BZh\d1AY"),
    "xz": (None, "xz", rb"\xfd7zXZ"),
    "Zstandard": (None, "zst", rb"\x28\xb5\x2f\xfd"),
}


def format_named(path: Path) -> str | None:
    """The format that a file's extension names. None for delimited text, which goes by many."""
    extension = Path(path.name.lower().removesuffix(".gz")).suffix[1:]
    return next((name for name, (_, known, _) in _FORMATS.items() if extension in known.split()), None)


def opener_of(path: Path, named: str | None) -> Opener:
    """By the extension where it names a format that is read, and else by how the file begins."""
    if path.is_dir():
        return open_parquet
    if named and (opener := _FORMATS[named][0]):
        return opener
    with unzipped(path) as file:
        start = file.read(2**16).removeprefix(b"\xef\xbb\xbf")
    shown = next((name for name, (_, _, sign) in _FORMATS.items() if sign and re.match(sign, start)), None)
    if opener := _FORMATS[shown][0] if shown else None if named else open_text:
        return opener
    raise UserError(
        f"isbl does not read {named or shown} files. Unpack or save it as CSV, TSV, Parquet, JSON Lines, "
        "ARFF, Excel or .npz, with the usual extension."
    )
