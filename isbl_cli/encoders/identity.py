"""Recognise a table's row by its values, however the file spells and orders them."""

import zlib
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa

from isbl_cli.learners.core.copies import mix
from isbl_cli.tables.cells import name_key, word_key

_DROPPED_BITS = np.uint64(12)  # of a float64, which leaves about the 12 digits that survive a spreadsheet


def column_hashes(values: pa.RecordBatch, cased: Collection[str] = ()) -> dict[str, np.ndarray]:
    """64 bits for each cell. Letter case counts in the `cased` columns."""
    return {
        name: _number_hashes(column) if column.type == pa.float64() else _text_hashes(column, name in cased)
        for name, column in zip(values.schema.names, values.columns, strict=True)
    }


def row_ids(values: pa.RecordBatch, hashes: dict[str, np.ndarray]) -> np.ndarray:
    """64 bits for each row. One whose table lacked some columns is the one whole row that it matches."""
    shared, others = np.zeros((2, len(values)), np.uint64)
    whole = np.ones(len(values), bool)
    for name, cells in hashes.items():
        salted = mix(cells ^ mix(np.array([zlib.crc32(name_key(name).encode())], np.uint64)))
        if values[name].null_count:
            others += salted
            whole &= values[name].is_valid().to_numpy(zero_copy_only=False)
        else:
            shared += salted
    ids = shared + others
    if not whole.all():
        distinct = np.unique(np.column_stack([shared, ids])[whole], axis=0)
        single = distinct[~pd.Index(distinct[:, 0]).duplicated(keep=False)]
        places = pd.Index(single[:, 0]).get_indexer(shared)
        matched = ~whole & (places >= 0)
        ids[matched] = single[places[matched], 1]
    return ids


def _number_hashes(column: pa.Array) -> np.ndarray:
    bits = np.nan_to_num(column.to_numpy(zero_copy_only=False) + 0, nan=np.inf).view(np.uint64)
    return (bits + (np.uint64(1) << _DROPPED_BITS - np.uint64(1))) >> _DROPPED_BITS


def _text_hashes(column: pa.Array, cased: bool = False) -> np.ndarray:
    encoded = column.fill_null("").dictionary_encode()
    keys = (word_key(text, cased).encode() for text in encoded.dictionary.to_pylist())
    return np.array([zlib.crc32(key) for key in keys], np.uint64)[encoded.indices.to_numpy()]
