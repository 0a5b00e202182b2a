"""Read cells as words, numbers or dates, however they are spelt."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from isbl_cli.errors import UserError

MISSING = frozenset({"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "<na>", r"\n"})

_NUMBER = {
    mark: rf"[+-]?(\d+|[1-9]\d{{0,2}}(\{group}\d{{3}})+|\d*\{mark}\d+|\d+\{mark}|"
    rf"[1-9]\d{{0,2}}(\{group}\d{{3}})+\{mark}\d+)(e[+-]?\d+)?%?|[+-]?inf(inity)?"
    for mark, group in (".,", ",.")
}
_DAY_AND_MONTH = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d{2})(?:$|[ T,])"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = r"\d{1,2}:\d{2}(?::[\d.]+)?(?: ?[ap]m)?$"
_DATE = (
    rf"(?i)\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|{_TIME}|"
    r"\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d{2})(?:$|[ T,])|"
    rf"(?:[a-z]+,? )?(?:\d{{1,2}}[a-z.]*[- ]{_MONTH}[.,]?[- ]\d{{2}}|{_MONTH}\.? \d{{1,2}}[a-z]*,? \d{{4}})"
)


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split())


def name_key(name: str) -> str:
    """What two spellings of one column's name share.

    >>> name_key(" Bill Length") == name_key("bill_length")
    True
    """
    return re.sub(r"[\s_]+", " ", tidy(name).casefold().strip('"')).strip()


def word_key(text: str, keep_case: bool = False) -> str:
    """What two spellings of one label or category share.

    >>> word_key(" Normal. "), word_key("1.0"), word_key("+1"), word_key("1.50")
    ('normal', '1', '1', '1.50')
    """
    text = tidy(text).strip('"')
    text = re.sub(r"^\+?(-?\d+)(?:[.,]0{1,2})?$", r"\1", re.sub(r"(?<=\w)\.$", "", text))
    return text if keep_case else text.casefold()


def as_text(column: pa.Array) -> pa.Array:
    """Cells as strings. Parquet and NumPy columns may hold other types."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    return pc.fill_null(column.cast(pa.string()), "")


def by_value(column: pa.Array, read: Callable[[pd.Series], Iterable[Any]]) -> np.ndarray:
    """Apply a slow reading to each distinct cell only once."""
    encoded = as_text(column).dictionary_encode()
    return np.asarray(read(encoded.dictionary.to_pandas()))[encoded.indices.to_numpy()]


def _bare(texts: pd.Series) -> pd.Series:
    """Without currency signs, and without spaces or apostrophes between thousands."""
    texts = texts.str.replace('[$€£¥"]|^[\\s\u00a0]+|[\\s\u00a0]+$', "", regex=True).str.strip().str.lower()
    texts = texts.str.replace("[ '\u00a0\u202f](\\d{3})", r"\1", regex=True)
    return texts.str.replace("−", "-").str.replace(" %", "%")


def is_missing(texts: pd.Series) -> pd.Series:
    return texts.str.strip().str.lower().isin(MISSING | {"none"})


def is_number(texts: pd.Series) -> pd.Series:
    """With either decimal mark."""
    return _bare(texts).str.fullmatch(f"(?:{_NUMBER['.']}|{_NUMBER[',']})")


def is_date(texts: pd.Series) -> pd.Series:
    return texts.str.strip().astype(object).str.match(_DATE).astype(bool)


@dataclass
class Notation:
    """How one file writes numbers and dates.

    A convention that the user has not given is settled by the first cells that show it.
    If cells need it before then, `usual` decides; failing that, it is an error.
    """

    decimal: str | None = None
    day_first: bool | None = None
    usual_decimal: str | None = None
    usual_day_first: bool | None = None

    def observe(self, texts: pd.Series) -> None:
        """Look for numbers that only one decimal mark can explain."""
        if self.decimal is None:
            marked = _bare(texts[texts.str.contains("[.,]")])
            point, comma = (marked.str.fullmatch(f"(?:{_NUMBER[mark]})") for mark in ".,")
            votes = {".": (point & ~comma).sum(), ",": (comma & ~point).sum()}
            if votes["."] != votes[","]:
                self.decimal = max(votes, key=votes.__getitem__)

    def numbers(self, column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The values, NaN where missing or unreadable, and a mask of the unreadable cells."""
        plain = (self.decimal or self.usual_decimal) == "."
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type) or plain:
            try:
                values = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
                return values, np.zeros(len(values), bool)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                pass
        read = by_value(column, self._numbers)
        return read[:, 0], read[:, 1].astype(bool)

    def _numbers(self, texts: pd.Series) -> np.ndarray:
        self.observe(texts)
        bare, mark = _bare(texts), self.decimal or self.usual_decimal
        readable = bare.str.fullmatch(f"(?:{_NUMBER[mark or '.']})")
        if mark is None and len(unclear := texts[readable & bare.str.contains("[.,]")]):
            raise UserError(
                f"{unclear.iloc[0]!r} may be a fraction or thousands. "
                "Give the decimal mark: --decimal . or --decimal ,"
            )
        digits = bare.str.replace("." if mark == "," else ",", "").str.replace(",", ".").str.rstrip("%")
        values = pa.array(digits.where(readable, "nan")).cast(pa.float64()).to_numpy(zero_copy_only=False)
        return np.column_stack(
            [values / np.where(bare.str.endswith("%"), 100, 1), ~readable & ~is_missing(texts)]
        )

    def dates(self, column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Like `numbers`, in days since 1970 (UTC)."""
        read = by_value(column, self._dates)
        return read[:, 0], read[:, 1].astype(bool)

    def _dates(self, texts: pd.Series) -> np.ndarray:
        def days(spelt: pd.Series, **how: Any) -> pd.Series:
            moments = pd.to_datetime(spelt, utc=True, errors="coerce", **how)
            return (moments - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)

        dated = texts[is_date(texts)].str.strip().str.replace(f"(?i)^({_TIME})", r"1970-01-01 \1", regex=True)
        values = days(dated, format="ISO8601").reindex(texts.index)
        if len(others := dated[values[dated.index].isna()]):
            ordered = others.str.match(_DAY_AND_MONTH)
            values[others.index[~ordered]] = days(others[~ordered], format="mixed")
            if ordered.any():
                day_first = self._day_first(others[ordered])
                month = others[ordered].str.extract(_DAY_AND_MONTH)[2 if day_first else 0].astype(int)
                valid = month.index[month <= 12]  # pandas would swap the rest without a word
                values[valid] = days(others[valid], format="mixed", dayfirst=day_first)
        return np.column_stack([values, values.isna() & ~is_missing(texts)])

    def _day_first(self, texts: pd.Series) -> bool:
        if self.day_first is None:
            parts = texts.str.extract(_DAY_AND_MONTH)
            if (parts[0].astype(int) > 12).any() or (parts[2].astype(int) > 12).any():
                self.day_first = bool((parts[0].astype(int) > 12).any())
            elif (parts[1] == ".").all():
                self.day_first = True
            elif self.usual_day_first is not None:
                return self.usual_day_first
            else:
                raise UserError(
                    f"{texts.iloc[0]!r} may put the day or the month first. "
                    "Give --day-first or --month-first."
                )
        return self.day_first
