"""Decide what each column is, and turn its cells into features."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from isbl_cli.tables.cells import (
    MISSING,
    Notation,
    as_text,
    by_value,
    is_date,
    is_missing,
    is_number,
    word_key,
)

NUMBER, CATEGORY, DATE, PIXEL, IGNORED = "number", "category", "date", "pixel", "ignored"

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)($|[\W_])|^(index|key|row|no\.?|#|unnamed: 0)$)|[a-z](Id|ID)$"
)
_FARTHEST = 10.0  # in spreads from the centre
_CYCLES = (1.0, 7.0, 365.2425)  # in days


@dataclass(frozen=True)
class Column:
    """How one column becomes features. It is stored in the model file as it stands."""

    name: str
    kind: str
    note: str = ""
    centre: float = 0.0
    tail: float = 0.0  # if set, values further than this from the centre are squeezed by asinh
    spread: float = 1.0
    flags_missing: bool = False
    cycles: list[float] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        if self.kind in (CATEGORY, IGNORED):
            return len(self.categories)
        return 1 + self.flags_missing + 2 * len(self.cycles)

    def encode(self, cells: pa.Array, notation: Notation, out: np.ndarray) -> np.ndarray:
        """Fill `out`, which is zeros with a row per feature. Returns a mask of the unreadable cells."""
        if self.kind == CATEGORY:
            codes = by_value(cells, lambda texts: pd.Index(self.categories).get_indexer(_categories(texts)))
            known = np.flatnonzero(codes >= 0)  # a rare or unseen category is none of the known ones
            out[codes[known], known] = 1
            return np.zeros(len(cells), bool)
        values, unreadable = _reader(self.kind, notation)(cells)
        missing = np.isnan(values)
        if self.kind == PIXEL:
            out[0] = np.where(np.isfinite(values), values, 0)
            return unreadable | np.isinf(values)
        out[0] = (_squeeze(values - self.centre, self.tail) / self.spread).clip(-_FARTHEST, _FARTHEST)
        for position, cycle in enumerate(self.cycles):
            angle = 2 * np.pi * (values if cycle == 1 else np.floor(values)) / cycle
            out[1 + 2 * position : 3 + 2 * position] = np.sin(angle), np.cos(angle)
        out[:, missing] = 0
        if self.flags_missing:
            out[-1] = missing
        return unreadable


def _reader(kind: str, notation: Notation) -> Callable[[pa.Array], tuple[np.ndarray, np.ndarray]]:
    return notation.dates if kind == DATE else notation.numbers


def _squeeze(deviations: np.ndarray, tail: float) -> np.ndarray:
    return np.arcsinh(deviations / tail) if tail else deviations


def _categories(texts: pd.Series) -> list[str]:
    return ["" if (key := word_key(text)) in MISSING else key for text in texts.tolist()]


def fit_column(
    name: str, cells: pa.Array, rows: np.ndarray, notation: Notation, kind: str | None, most_categories: int
) -> Column:
    """Fit to a sample of cells, whose row numbers are `rows`. `kind` is the user's word, if given."""
    if kind in (IGNORED, PIXEL):
        return Column(name, kind, "as asked" if kind == IGNORED else "")
    inferred = kind or _kind_of(cells)
    if inferred == CATEGORY:
        return _fit_category(name, cells, most_categories, forced=kind is not None)
    values, unreadable = _reader(inferred, notation)(cells)
    known = np.sort(values[np.isfinite(values)])
    if not len(known) or (np.ptp(known) == 0 and len(known) == len(values)):
        if unreadable.any():  # neither empty nor constant; encoding it reports the first such cell
            return Column(name, inferred)
        return Column(name, IGNORED, "constant" if len(known) else "empty")
    if kind is None and inferred == NUMBER and (known == np.round(known)).all():
        named = _IDENTIFIER_NAME.search(name)
        if _counts_rows(values, rows) or (named and len(np.unique(known)) > 0.9 * len(known)):
            return Column(name, IGNORED, "an identifier")
        if named:
            return _fit_category(name, cells, most_categories, forced=False)
    return _fit_quantity(name, inferred, known, missing_share=float(np.isnan(values).mean()))


def _kind_of(cells: pa.Array) -> str:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return NUMBER
    counted = as_text(cells.take(np.arange(0, len(cells), 1 + len(cells) // 2000))).value_counts()
    texts, counts = counted.field("values").to_pandas(), counted.field("counts").to_numpy()
    present = ~is_missing(texts).to_numpy()
    if not present.any():  # too sparse for that sample
        texts = as_text(cells).unique().to_pandas()
        counts, present = np.ones(len(texts)), ~is_missing(texts).to_numpy()
    texts, counts = texts[present], counts[present]
    if not len(texts):
        return NUMBER
    # A few words among numbers are mistakes to report, not a reason to make categories of them all.
    # Numbers with a unit typed beside them are reported too.
    for kind, test in ((NUMBER, is_number), (DATE, is_date)):
        matches = test(texts).to_numpy()
        if counts[matches].sum() >= 0.9 * counts.sum() or matches.sum() > max(20, len(texts) / 2):
            return kind
    units = texts.str.extract(r"^\s*-?[\d.,]+ ?([^\d.,]{1,10})$")[0]
    return NUMBER if len(texts) > 20 and units.notna().all() and units.nunique() == 1 else CATEGORY


def _counts_rows(values: np.ndarray, rows: np.ndarray) -> bool:
    """Whole numbers that never repeat and either rise with the rows or leave no gaps."""
    if len(values) < 20 or not np.isfinite(values).all() or len(np.unique(values)) < len(values):
        return False
    return bool(
        np.ptp(values) <= 1.1 * rows.max()
        or ((np.diff(values) > 0).all() and np.ptp(values) <= 10 * rows.max())
    )


def _fit_quantity(name: str, kind: str, known: np.ndarray, missing_share: float) -> Column:
    centre = float(np.median(known))
    deviations = known - centre
    typical = float(np.median(np.abs(deviations[deviations != 0]))) if deviations.any() else 1.0
    tail = 2 * typical if np.abs(deviations).max() > 10 * typical else 0.0
    details: dict[str, Any] = {"centre": centre, "tail": tail, "flags_missing": missing_share > 0.01}
    # Over the values that differ from the centre, so that a mostly constant column is not clipped flat.
    squeezed = _squeeze(deviations[deviations != 0], tail)
    details["spread"] = float(np.sqrt(np.mean(squeezed**2))) if len(squeezed) else 1.0
    notes = ["heavy tail squeezed"] * bool(tail) + [f"{missing_share:.1%} missing"] * bool(missing_share)
    if kind == DATE:
        timed, span = (known % 1 != 0).any(), np.ptp(known)
        details["cycles"] = [c for c in _CYCLES if (timed if c == 1 else span >= 2 * c)]
    return Column(name, kind, ", ".join(notes), **details)


def _fit_category(name: str, cells: pa.Array, most: int, forced: bool) -> Column:
    counts = pd.Series(by_value(cells, lambda texts: np.array(_categories(texts), object))).value_counts()
    counts = counts.sort_index().sort_values(ascending=False, kind="stable")
    present = counts[counts.index != ""]
    if len(counts) == 1:
        return Column(name, IGNORED, "constant")
    if not forced and len(present) > max(20, 0.9 * present.sum()):
        return Column(name, IGNORED, "an identifier or free text")
    kept = counts[counts > (len(counts) > most)].head(most)
    note = f"{len(counts):,} values" + f", the {len(kept)} commonest kept" * (len(kept) < len(counts))
    return Column(name, CATEGORY, note, categories=sorted(kept.index))
