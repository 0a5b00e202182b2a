"""Recognise a table's row by its values, however the file spells and orders them."""

import zlib
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from isbl_cli.learners.core.copies import mix
from isbl_cli.tables.cells import name_key

_DROPPED_BITS = np.uint64(12)  # of a float64, which leaves about the 12 digits that survive a spreadsheet


def row_ids(values: pa.RecordBatch, cased: Collection[str] = ()) -> np.ndarray:
    """64 bits for each row, from the columns that every row's table had. Case counts in the `cased`."""
    ids = np.zeros(len(values), np.uint64)
    for name, column in zip(values.schema.names, values.columns, strict=True):
        if not column.null_count:
            hashes = (
                _number_hashes(column) if column.type == pa.float64() else text_hashes(column, name in cased)
            )
            ids += mix(hashes ^ mix(np.array([zlib.crc32(name_key(name).encode())], np.uint64)))
    return ids


def _number_hashes(column: pa.Array) -> np.ndarray:
    bits = np.nan_to_num(column.to_numpy() + 0, nan=np.inf).view(np.uint64)
    return (bits + (np.uint64(1) << _DROPPED_BITS - np.uint64(1))) >> _DROPPED_BITS


def text_hashes(column: pa.Array, cased: bool = False) -> np.ndarray:
    encoded = column.dictionary_encode()
    texts = pc.utf8_trim_whitespace(encoded.dictionary if cased else pc.utf8_lower(encoded.dictionary))
    texts = pc.replace_substring_regex(texts, r"^(\d+)\.0+$", r"\1").cast(pa.binary())
    return np.array([zlib.crc32(text) for text in texts.to_pylist()], np.uint64)[encoded.indices.to_numpy()]
