"""JSON Lines. Arrow's reader fails where a field changes its type, as a label does from 1 to ""."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from isbl_cli.errors import UserError
from isbl_cli.tables.formats.contents import Contents, ReadOptions, batched, blocks_of_lines, check_width


def open_json_lines(path: Path, options: ReadOptions, expected: Collection[str]) -> Contents:
    fields: dict[str, Any] = {}  # of every line, since the first may lack some, and the label above all
    for block in blocks_of_lines(path, options.encoding):
        for line in block:
            fields |= _record(line)
        check_width(len(fields))
    if not (names := list(fields)):
        raise UserError("it is empty.")

    def batches() -> Iterator[pa.RecordBatch]:
        for block in blocks_of_lines(path, options.encoding):
            for lines in batched(block, len(names)):
                records = list(map(_record, lines))
                columns = [pa.array([_cell(r.get(name)) for r in records], pa.string()) for name in names]
                yield pa.record_batch(columns, names=names)

    return Contents(names, batches)


def _record(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise UserError(f"the line {line[:80]!r} is not JSON ({error}).") from error
    if not isinstance(record, dict):
        raise UserError(f"the line {line[:80]!r} is not a JSON object, with a name for each cell.")
    return record


def _cell(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return repr(value) if type(value) in (int, float) else json.dumps(value, separators=(",", ":"))
