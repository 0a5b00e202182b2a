"""Read cells as numbers or dates, however they are spelt."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import as_text, by_value, is_missing, known_key, name_key, word_key

_WHOLE = {  # by the decimal mark. India groups by twos above the thousands
    ".": r"(?:\d+|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d{2})+,\d{3})",
    ",": r"(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)",
}
_NUMBER = {
    mark: rf"^[+-]?(?:(?:{whole}(?:\{mark}\d*)?|\{mark}\d+)(?:e[+-]?\d+)?%?|inf(?:inity)?)$"
    for mark, whole in _WHOLE.items()
}
_CURRENCY = (
    r"(?:(?:us|[acrs]|au|ca|hk|nz|mx|nt)?\p{Sc}|usd|eur|gbp|jpy|cny|rmb|chf|cad|aud|nzd|inr|brl|mxn|sek|nok|dkk|"
    r"pln|czk|huf|ron|rub|uah|zar|krw|sgd|hkd|idr|myr|thb|php|aed|sar|ils|ngn|kes|pkr|kr\.?|rs\.?|zł|kč|円|元)"
)
_TO_BARE = [  # RE2's patterns, in order
    (r"[\s\p{Zs}]+", " "),
    (r"""^[ "']+|[ "]+$""", ""),
    ("[−–]", "-"),
    (r"^\p{Sc} ?-$", "0"),  # an accountant's zero
    (rf"^([(+-]?) ?{_CURRENCY} ?([\d.,(+-])", r"\1\2"),
    (rf"([\d.,)]) ?{_CURRENCY}(\)?)$", r"\1\2"),
    (r"^\( ?(.*\d%?) ?\)$|^(.*[.,]\d+)-$", r"-\1\2"),
    (r"[ '’](\d{3})", r"\1"),
    (" %$", "%"),
]
_ADDRESS = r"^\s*(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(?:25[0-5]|2[0-4]\d|1?\d?\d)\s*$"
_DAY_AND_MONTH = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d{2})(?:$|[ T,])"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_TIME = r"\d{1,2}:\d{2}(?::[\d.]+)?(?: ?[ap]m)?$"
_DURATION = r"(?:\d+ days?,? )?\d{1,6}:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?$"
_YEAR = r"(?:19|20)\d\d"
_MONTHS = {  # with no day, and how each is spelt in full
    rf"^({_MONTH})\.?[- /]({_YEAR}|\d\d)$": r"1 \1 \2",
    rf"^({_YEAR})[- /]({_MONTH})$": r"1 \2 \1",
    rf"^({_YEAR})[-/m](\d\d)$": r"\1-\2-01",
    rf"^(\d\d?)[-/]({_YEAR})$": r"\2-\1-01",
}
_DATE = (
    rf"(?i)\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|{_TIME}|{_DURATION}|{'|'.join(_MONTHS)}|"
    r"\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d{2})(?:$|[ T,])|"
    rf"(?:[a-z]+,? )?(?:\d{{1,2}}[a-z.]*[- ]{_MONTH}[.,]?[- ]\d{{2}}|{_MONTH}\.? \d{{1,2}}[a-z]*,? \d{{4}})"
)


def _matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)


def _bare(texts: pd.Series) -> pa.Array:
    """Without currencies and the spaces or apostrophes between thousands, and with a sign for brackets."""
    bare = pc.utf8_lower(pa.array(texts.to_numpy(object), pa.string()))
    dressed = pc.match_substring_regex(bare, r"[^\d.,+%-]|-$")
    some = bare.filter(dressed)
    for pattern, replacement in _TO_BARE if len(some) else ():
        some = pc.replace_substring_regex(some, pattern, replacement)
    return pc.replace_with_mask(bare, dressed, some)


def is_number(texts: pd.Series) -> pd.Series:
    """With either decimal mark."""
    return pd.Series(_matches(_bare(texts), "|".join(_NUMBER.values())), texts.index)


def is_address(texts: pd.Series) -> pd.Series:
    """192.168.100.140 would pass for billions."""
    return texts.str.match(_ADDRESS).astype(bool)


def _leaning(bare: pa.Array) -> np.ndarray:
    """1 for a number that only a decimal point explains, -1 for a comma, and 0 for all else."""
    return _matches(bare, _NUMBER["."]).astype(int) - _matches(bare, _NUMBER[","])


def _mark(leaning: float) -> str | None:
    return "." if leaning > 0 else "," if leaning < 0 else None


def is_date(texts: pd.Series) -> pd.Series:
    return texts.str.strip().astype(object).str.match(_DATE).astype(bool)


@dataclass
class Notation:
    """How one file writes numbers and dates.

    Unless the user has named the decimal mark, a column's own cells settle it. Where they leave it open, as
    1.125 does, it is the one `remembered` for the column, or that of the file's other columns of numbers,
    or the `usual` one. Failing those, it is an error. The order of day and month is settled likewise.
    """

    decimal: str | None = None
    day_first: bool | None = None
    usual_decimal: str | None = None
    usual_day_first: bool | None = None
    remembered: dict[str, str] = field(default_factory=dict)  # by `name_key`, as are the next three
    units: dict[str, str] = field(default_factory=dict)  # what stands after each number of a column
    codes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # a model's categories that have digits
    _marks: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._given = self.decimal

    def observe(self, names: list[str], batch: pa.RecordBatch) -> None:
        """Take the file's mark from the columns whose first cells are all numbers."""
        if self.decimal:
            return
        head = batch.slice(0, 1 + 20_000 // len(names))
        texts = pa.concat_arrays(list(map(as_text, head.columns))).to_pandas()
        numbers, known = is_number(texts) & ~is_address(texts), ~is_missing(texts)
        n_numbers, n_known, leanings = (
            np.reshape(np.asarray(each), (len(names), -1)).sum(axis=1)
            for each in (numbers, known, _leaning(_bare(texts)))
        )
        shown = {
            key: mark
            for key, leaning, clear in zip(
                map(name_key, names), leanings, n_numbers >= 0.9 * n_known, strict=True
            )
            if clear and (mark := _mark(leaning)) and (key in self.remembered or not self.remembered)
        }
        if any(self.remembered.get(key, mark) != mark for key, mark in shown.items()):
            self.remembered = {}  # the file was saved in another way
        if len(marks := set(shown.values())) == 1:
            self.decimal = marks.pop()

    def mark_of(self, name: str) -> str | None:
        key = name_key(name)
        return (
            self._given
            or self._marks.get(key)
            or self.remembered.get(key)
            or self.decimal
            or self.usual_decimal
        )

    def numbers(self, column: pa.Array, name: str = "") -> tuple[np.ndarray, np.ndarray]:
        """The values, NaN where missing or unreadable, and a mask of the unreadable cells."""
        typed = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
        if typed or self.mark_of(name) == ".":
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                plain = column
                if pa.types.is_string(column.type) and pc.any(empty := pc.equal(column, "")).as_py():
                    plain = pc.if_else(empty, None, column)
                values = plain.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
                if not typed and name_key(name) not in self._marks and (np.trunc(values) < values).any():
                    self._marks[name_key(name)] = "."
                return values, np.zeros(len(values), bool)
        read = by_value(column, lambda texts: self._numbers(texts, name))
        return read[:, 0], read[:, 1].astype(bool)

    def _numbers(self, texts: pd.Series, name: str) -> np.ndarray:
        key = name_key(name)
        bare = _bare(texts.str.strip().str.removesuffix(self.units[key]) if key in self.units else texts)
        leaning = _leaning(bare).sum()
        # One slip, 1,23 among many like 1,230, does not overturn what else is known.
        slip = self.mark_of(name) and abs(leaning) < 0.05 * _matches(bare, "[.,]").sum()
        if (shown := _mark(leaning)) and not slip:
            self._marks.setdefault(key, shown)
        mark = self.mark_of(name)
        readable = _matches(bare, _NUMBER[mark or "."])
        if len(marked := texts[readable & _matches(bare, "[.,]")]):
            if mark is None:
                raise UserError(
                    f"{marked.iloc[0]!r} may be a fraction or thousands. "
                    "Give the decimal mark: --decimal . or --decimal ,"
                )
            self._marks.setdefault(key, mark)  # so that rows further down cannot be read in another way
        digits = pc.replace_substring(pc.replace_substring(bare, "." if mark == "," else ",", ""), ",", ".")
        values = pc.if_else(readable, pc.utf8_rtrim(digits, "%"), "nan").cast(pa.float64()).to_numpy()
        unreadable = ~readable
        unreadable[unreadable] = ~is_missing(texts[unreadable])
        return np.column_stack([values / np.where(_matches(bare, "%$"), 100, 1), unreadable])

    def words(self, column: pa.Array, name: str) -> pa.Array:
        """The cells as text, with 2134 put back to the 02134 that a model knows."""
        if not (known := self.codes.get(name_key(name))):
            return as_text(column)

        def restored(text: str) -> str:
            key = word_key(text)
            return text if (match := known_key(key, known)) == key else match

        return pa.array(by_value(column, lambda texts: texts.astype(object).map(restored)), pa.string())

    def dates(self, column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """Like `numbers`, in days since 1970 (UTC)."""
        read = by_value(column, self._dates)
        return read[:, 0], read[:, 1].astype(bool)

    def _dates(self, texts: pd.Series) -> np.ndarray:
        def days(spelt: pd.Series, **how: Any) -> pd.Series:
            moments = pd.to_datetime(spelt, utc=True, errors="coerce", **how)
            return (moments - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)

        dated = texts[is_date(texts)].str.strip().astype(object)
        for pattern, in_full in _MONTHS.items():
            dated = dated.str.replace(f"(?i){pattern}", in_full, regex=True)
        spans = dated[dated.str.match(_DURATION).astype(bool)].str.replace(
            r"^(\d+:\d+)$", r"\1:00", regex=True
        )
        dated = dated.drop(spans.index).str.replace(f"(?i)^({_TIME})", r"1970-01-01 \1", regex=True)
        values = days(dated, format="ISO8601").reindex(texts.index)
        values[spans.index] = pd.to_timedelta(spans, errors="coerce") / pd.Timedelta(days=1)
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
