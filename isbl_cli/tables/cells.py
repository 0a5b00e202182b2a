"""Read cells as text, and tell which spellings mean the same."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = frozenset({"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "<na>", r"\n"})

_DEFUSED = re.compile(r"^'(?=\s*[=+@-])")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def as_typed(text: str) -> str:
    """Without the apostrophe that isbl writes before what a spreadsheet would run."""
    return _DEFUSED.sub("", text.strip())


def name_key(name: str) -> str:
    """What two spellings of one column's name share.

    >>> name_key(" Bill Length") == name_key("bill_length")
    True
    """
    return re.sub(r"[\s_]+", " ", as_typed(tidy(name)).casefold().strip('"')).strip()


def word_key(text: str, keep_case: bool = False) -> str:
    """What two spellings of one label or category share.

    >>> word_key(" Normal. "), word_key("1.0"), word_key("+1"), word_key("1.50")
    ('normal', '1', '1', '1.50')
    """
    text = as_typed(tidy(text).strip('"\0'))
    text = re.sub(r"^\+?(-?\d+)(?:[.,](?:0{1,2}|0{4,}))?$", r"\1", re.sub(r"(?<=\w)\.$", "", text))
    return text if keep_case else text.casefold()


def value_key(key: str) -> str:
    """What is left of a word's key once a spreadsheet or a program has taken it for a number.

    >>> value_key("01") == value_key("1.000") == value_key("1.0e+00") == value_key("1")
    True
    """
    key = as_typed(key.strip("\0"))
    if re.fullmatch(r"[+-]?(\d{1,25}([.,]\d{0,25})?|[.,]\d{1,25})([eE][+-]?\d{1,3})?", key):
        return str(Decimal(key.replace(",", ".")).normalize() + 0)
    return key


def known_key(key: str, known: tuple[str, ...]) -> str:
    """The known key that a key stands for: itself, or else the only one of the same value.

    >>> [known_key(key, ("01", "02", "2")) for key in ("1", "2", "002", "3")]
    ['01', '2', '002', '3']
    """
    same = _by_value_key(known).get(value_key(key), [])
    return same[0] if len(same) == 1 else key


@lru_cache(64)
def _by_value_key(keys: tuple[str, ...]) -> dict[str, list[str]]:
    alike: dict[str, list[str]] = {}
    for key in keys:
        alike.setdefault(value_key(key), []).append(key)
    return alike


def as_text(column: pa.Array) -> pa.Array:
    """Cells as strings. Parquet and NumPy columns may hold other types."""
    if pa.types.is_dictionary(column.type):
        return pc.fill_null(as_text(column.dictionary).take(column.indices), "")
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    if not isinstance(column.type, pa.BaseExtensionType):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return pc.fill_null(column.cast(pa.string()), "")
    return pa.array(map(_spelt, column.to_pylist()), pa.string())


def _spelt(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if value is None or isinstance(value, str | UUID):
        return str(value or "")
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, default=str)


def by_value(column: pa.Array, read: Callable[[pd.Series], Iterable[Any]]) -> np.ndarray:
    """Apply a slow reading to each distinct cell only once."""
    encoded = as_text(column).dictionary_encode()
    return np.asarray(read(encoded.dictionary.to_pandas()))[encoded.indices.to_numpy()]


def is_missing(texts: pd.Series) -> pd.Series:
    return texts.str.strip().str.lower().isin(MISSING | {"none"})
