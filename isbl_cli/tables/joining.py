"""Find rows of one table in another by their content, though a spreadsheet has saved them since."""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import as_text, by_value, is_missing, value_key, word_key
from isbl_cli.tables.notation import Notation, is_date
from isbl_cli.tables.reading import Chunk, Table

_APART = 1e18  # between the places of two words, and so beyond any number's
_MINUTE = 1 / 1440  # spreadsheets drop the seconds
_EDITED_SHARE = 0.2  # of rows, in which the user may have corrected a cell

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Axis:
    """Places a column's cells on a line, so that those which a spreadsheet could confuse are within 1."""

    words: pd.Index
    step: float | None = None  # for numbers and dates
    dates: bool = False
    unordered: bool = False  # whether day and month may have changed places

    @classmethod
    def of(cls, cells: pa.Array, mark: str) -> "_Axis":
        texts = as_text(cells).to_pandas()
        words, most = pd.Index(_words(texts)).unique(), (~is_missing(texts)).sum() / 2
        if is_date(texts).sum() > most:
            timed = texts.str.contains(":").any()
            return cls(words, _MINUTE if timed else 0, True, texts.str.match(r"\s*\d\d?[-/.]\d").any())
        values = Notation(usual_decimal=mark).numbers(cells)[0]
        if (finite := np.isfinite(values)).sum() <= most:
            return cls(words)
        values = values[finite]
        places = next((n for n in range(12) if np.allclose(values.round(n), values, 1e-13, 0)), 12)
        # Significant digits that are sure to be left: 1.23E+15, 1234.57, and all that a float holds.
        digits = np.where(texts[finite].str.contains(r"\dE[+-]"), 3, np.where(values % 1, 6, 15))
        return cls(words, max(0.51 * 10.0**-places, (np.abs(values) * 5.1 * 10.0**-digits).max()))

    def place(self, cells: pa.Array, mark: str) -> np.ndarray:
        places, notation = np.full(len(cells), np.nan), Notation(usual_decimal=mark, usual_day_first=True)
        if self.dates:
            places = self._place_days(notation.dates(cells)[0])
        elif self.step:
            places = notation.numbers(cells)[0] / self.step
        others = np.flatnonzero(~np.isfinite(places))
        places[others] = _APART * (
            2 + by_value(cells.take(others), lambda t: self.words.get_indexer(_words(t)))
        )
        return places

    def _place_days(self, days: np.ndarray) -> np.ndarray:
        whole = np.floor(days)
        time = (days - whole) / self.step if self.step else 0
        if self.unordered:
            date = pd.DatetimeIndex((86400 * whole).astype("datetime64[s]"))
            whole = np.asarray(400 * date.year + 32 * np.minimum(date.day, date.month), float)
            whole += np.maximum(date.day, date.month).to_numpy(float)
        return whole / _MINUTE + time


def _words(texts: pd.Series) -> np.ndarray:
    return np.where(is_missing(texts), "", np.array([value_key(word_key(t)) for t in texts.tolist()], object))


class RowFinder:
    """Rows that were copied from a table into `file`, and bear the numbers that they had there."""

    def __init__(self, table: Table, file: Table, copies: Chunk, names: list[str]) -> None:
        self._table, self._file, self._stated, self._names = table, file, copies.rows, names
        marks = [file.notation.mark_of(name) or table.notation.mark_of(name) or "." for name in names]
        columns = [file.column(copies, name) for name in names]
        self._copies = columns
        self._axes = list(map(_Axis.of, columns, marks))
        self._points = _points(self._axes, columns, marks, len(copies))

    def rows(self) -> np.ndarray:
        """Their numbers in the table as it is now."""
        # Against the row of that number: whether all cells agree, and how many contradict it.
        same, differing = np.zeros(len(self._stated), bool), np.full(len(self._stated), np.inf)
        for chunk in self._table.chunks():
            here = np.flatnonzero((chunk.rows[0] <= self._stated) & (self._stated <= chunk.rows[-1]))
            if len(here):
                stated = chunk.take(self._stated[here] - chunk.rows[0])
                apart = np.abs(self._place(stated) - self._points[here]) > 1
                same[here] = ~apart.any(axis=1)
                for n in np.flatnonzero(apart.any(axis=0)):
                    apart[:, n] &= _comparable(
                        self._table.column(stated, self._names[n]), self._copies[n].take(here)
                    )
                differing[here] = apart.sum(axis=1)
        if same.all():
            return self._stated
        rows = np.where(same, self._stated, 0)
        if self._names:
            self._search(rows)
        lost = rows == 0
        if lost.any() and not ((rows == self._stated)[~lost].all() and self._only_edited(differing[lost])):
            raise UserError(
                f"The row numbered {self._stated[lost.argmax()]} in {self._file.name} is not in "
                f"{self._table.name}. Give the table that its rows came from, or undo any change to the "
                "row's cells, or empty its label."
            )
        if lost.any():
            log.info(f"Cells differ in {lost.sum():,} rows of {self._file.name}. Only labels are taken.")
        return np.where(lost, self._stated, rows)

    def _place(self, chunk: Chunk) -> np.ndarray:
        columns = [self._table.column(chunk, name) for name in self._names]
        marks = [self._table.notation.mark_of(name) or "." for name in self._names]
        return _points(self._axes, columns, marks, len(chunk))

    def _search(self, rows: np.ndarray) -> None:
        """Give each row that is still 0 the nearest one within rounding; among equals, one that is free."""
        from scipy.spatial import KDTree

        sought = np.flatnonzero(rows == 0)
        points, groups = np.unique(self._points[sought], axis=0, return_inverse=True)
        tree, near = KDTree(points), pd.DataFrame()
        enough = np.unique(self._points, axis=0, return_counts=True)[1].max()
        for chunk in self._table.chunks():
            distance, group = tree.query(self._place(chunk), p=np.inf, distance_upper_bound=1)
            found = pd.DataFrame({"group": group, "distance": distance, "row": chunk.rows})[distance <= 1]
            near = pd.concat([near, found]).sort_values(["distance", "row"]).groupby("group").head(enough)
        candidates, used = near.groupby("group")["row"].agg(list).to_dict(), Counter(rows.tolist())
        for position, group in zip(sought, groups.ravel(), strict=True):
            rows[position] = min(candidates.get(group, [0]), key=used.__getitem__)
            used[rows[position]] += 1

    def _only_edited(self, differing: np.ndarray) -> bool:
        """In a table where no row has moved: a cell corrected here and there, or a column respelt."""
        varying = int(np.ptp(self._points, axis=0).astype(bool).sum())
        few_rows = np.count_nonzero(differing) <= max(1, _EDITED_SHARE * len(self._stated))
        return bool((differing <= (max(varying // 3, varying > 1) if few_rows else varying // 6)).all())


def _comparable(ours: pa.Array, theirs: pa.Array) -> np.ndarray:
    """Not where a remark was typed into an empty cell, or a date has become a serial number."""
    missing = by_value(ours, is_missing) | by_value(theirs, is_missing)
    return ~missing & (by_value(ours, is_date) == by_value(theirs, is_date))


def _points(axes: list[_Axis], columns: list[pa.Array], marks: list[str], n_rows: int) -> np.ndarray:
    return np.reshape(list(map(_Axis.place, axes, columns, marks)), (len(axes), n_rows)).T
