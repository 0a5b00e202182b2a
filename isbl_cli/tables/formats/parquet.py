"""A Parquet file, or a folder of parts as Spark, Dask and pandas write it."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

import pyarrow as pa

from isbl_cli.errors import UserError
from isbl_cli.tables.formats.contents import BATCH_CELLS, Contents, ReadOptions, check_width


def open_parquet(path: Path, options: ReadOptions, expected: Collection[str]) -> Contents:
    from pyarrow import parquet

    if path.is_dir():
        return _open_parts(path)
    schema = parquet.read_schema(path)
    check_width(len(schema))

    def batches() -> Iterator[pa.RecordBatch]:
        with parquet.ParquetFile(path, pre_buffer=False) as file:
            yield from file.iter_batches(BATCH_CELLS // max(1, len(schema)))

    return Contents(schema.names, batches)


def _open_parts(folder: Path) -> Contents:
    from pyarrow import dataset

    # Writers mark their own bookkeeping with a leading dot or underscore.
    files = [
        str(file)
        for file in folder.rglob("*")
        if file.is_file() and not any(part[0] in "._" for part in file.relative_to(folder).parts)
    ]
    if not any(file.lower().endswith((".parquet", ".pq")) for file in files):
        raise UserError("it is a folder with no Parquet files. Name the tables in it instead.")
    files.sort(key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), file))
    parts = dataset.dataset(files, format="parquet", partitioning="hive", partition_base_dir=str(folder))
    # A column that is empty in one part has no type there.
    schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    check_width(len(schema))

    def batches() -> Iterator[pa.RecordBatch]:
        for part in parts.get_fragments():
            yield from part.to_batches(schema, batch_size=BATCH_CELLS // len(schema), batch_readahead=0)

    return Contents(schema.names, batches)
