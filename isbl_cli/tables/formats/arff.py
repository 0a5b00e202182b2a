"""Weka's ARFF, dense or sparse. SciPy's reader knows neither strings nor sparse rows, and cannot stream."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from isbl_cli.errors import UserError
from isbl_cli.tables.formats.contents import (
    Contents,
    ReadOptions,
    batched,
    blocks_of_lines,
    check_width,
    columns_of,
)

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)")
_VALUE = re.compile(rf"(?:^|,)\s*+((?:\d++\s++)?(?:{_QUOTED})|[^,%]*+)\s*+(?:%.*)?")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_APART = "\x00"


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: str

    @property
    def numeric(self) -> bool:
        return self.type.lower().startswith(("numeric", "real", "integer"))

    @property
    def nominal(self) -> bool:
        return self.type.startswith("{")

    @property
    def zero(self) -> str:
        """What a sparse row means by leaving it out."""
        if self.nominal:
            return _unquoted(_VALUE.findall(self.type[1:].rpartition("}")[0])[0])
        return "0" if self.numeric else "?"

    def read(self, cells: pa.Array) -> pa.Array:
        cells = pc.if_else(pc.is_in(cells, pa.array(["?", ""])), None, cells)
        try:
            return cells.dictionary_encode() if self.nominal else cells.cast("f8") if self.numeric else cells
        except pa.ArrowInvalid as error:
            raise UserError(f"the attribute {self.name!r} is declared numeric. {error}") from error


def open_arff(path: Path, options: ReadOptions, expected: Collection[str]) -> Contents:
    header = (line for block in blocks_of_lines(path, options.encoding) for line in block)
    attributes, n_lines = _read_header(header)
    names, zeros = [each.name for each in attributes], [each.zero for each in attributes]

    def batches() -> Iterator[pa.RecordBatch]:
        skip = n_lines
        for block in blocks_of_lines(path, options.encoding):
            lines = [line for line in map(str.strip, block[skip:]) if not line.startswith("%")]
            skip = max(0, skip - len(block))
            for some in batched(lines, len(names)):
                rows = pc.split_pattern(pa.array([_parted(line, zeros) for line in some]), _APART)
                columns = columns_of(rows, some, len(names))
                yield pa.record_batch(list(map(_Attribute.read, attributes, columns)), names=names)

    return Contents(names, batches)


def _read_header(lines: Iterator[str]) -> tuple[list[_Attribute], int]:
    attributes: list[_Attribute] = []
    for count, line in enumerate(map(str.strip, lines), 1):
        if line.lower().startswith("@data") and attributes:
            check_width(len(attributes))
            return attributes, count
        if declared := _ATTRIBUTE.match(line):
            if declared[2].lower().startswith("relational"):
                raise UserError(f"the attribute {declared[1]} is relational, and isbl reads flat tables.")
            attributes.append(_Attribute(_unquoted(declared[1]), declared[2]))
    raise UserError("an ARFF file needs @attribute lines, and then @data.")


def _parted(line: str, zeros: list[str]) -> str:
    """A line's values, parted by a character that none of them holds."""
    if not any(sign in line for sign in "{'\"%"):
        return line.replace("," if "," in line else "\t", _APART)
    if not line.startswith("{"):
        return _APART.join(map(_unquoted, _VALUE.findall(line)))
    values = zeros.copy()
    for entry in filter(None, _VALUE.findall(line[1:].rpartition("}")[0])):
        index, *value = entry.split(maxsplit=1)
        if not (value and index.isdigit() and int(index) < len(values)):
            raise UserError(f"the sparse entry {entry[:80]!r} is not an attribute's number and a value.")
        values[int(index)] = _unquoted(value[0])
    return _APART.join(values)


def _unquoted(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    inside = value[1:-1]
    return (
        re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), inside) if "\\" in inside else inside
    )
