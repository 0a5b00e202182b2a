"""Bring inputs to a common scale, so that one set of defaults suits any data."""

from dataclasses import dataclass

import numpy as np

SCALINGS = {"columns", "rows", "global"}

_MEDIAN_ROWS = 1000
_FEW_ROWS = 200
_CHANCE_ROWS = 3  # so few rows may lie close in a column by chance, and a tiny unit would blow up later ones


def working_dtype(n_rows: int, precision: str = "auto") -> type[np.floating]:
    """float32, unless float64 is asked for or the rows are so few that it costs nothing."""
    exact = precision == "float64" or (precision == "auto" and n_rows <= _FEW_ROWS)
    return np.float64 if exact else np.float32


@dataclass(frozen=True)
class InputScaler:
    """x ↦ (x − centre) / spread. The rows it was fitted to get mean 0 and mean squared length 1."""

    per_row: bool
    centre: np.ndarray
    spread: np.ndarray
    farthest: float = 1e6  # keeps squared distances finite in float32

    def transform(self, X: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
        # Centre before rounding to float32, which would erase the detail beside a large offset.
        X = X.astype(np.result_type(X, dtype), copy=False)
        with np.errstate(over="ignore"):
            scaled = (_standardize_rows(X) if self.per_row else X) - self.centre.astype(X.dtype)
            scaled /= self.spread.astype(X.dtype)
        return np.clip(scaled, -self.farthest, self.farthest, out=scaled).astype(dtype, order="C", copy=False)


def fit_scaler(X: np.ndarray, scaling: str) -> InputScaler:
    """Fit one of three scalings.

    "columns" gives each column its own unit. "global" keeps the columns' relative sizes.
    "rows" first centres and scales each row by itself, which suits images.
    """
    if scaling == "rows":
        X = _standardize_rows(X)
    centre = X.mean(axis=0, dtype=np.float64)
    median = np.quantile(X[:: -(-len(X) // _MEDIAN_ROWS)], 0.5, axis=0, method="lower")
    deviation = X - median
    squares = np.einsum("ij,ij->j", deviation, deviation, dtype=np.float64)
    spread = np.ones(X.shape[1])
    if scaling == "columns":
        spread = _column_units(squares, np.count_nonzero(deviation, axis=0), median)
        if len(X) <= _CHANCE_ROWS:
            spread = np.maximum(spread, np.median(spread))
    variance = np.where(squares > 0, squares / len(X) - (centre - median) ** 2, 0).clip(0)
    # Identical rows have no spread to measure; the size of their values is the only hint.
    length = np.sqrt((variance / spread**2).sum()) or np.linalg.norm(median / spread) or 1.0
    return InputScaler(scaling == "rows", centre, spread * length)


def _column_units(squares: np.ndarray, n_differing: np.ndarray, median: np.ndarray) -> np.ndarray:
    """The root mean square distance from the median, over the values that differ from it.

    For a dense column this is about its standard deviation. Unlike the standard deviation,
    it does not inflate a rarely lit pixel or a rare category.
    """
    units = np.sqrt(squares / np.maximum(n_differing, 1))
    known = units[units > 0] if units.any() else np.abs(median[median != 0])
    typical = np.median(known) if len(known) else 1.0
    return np.where(units > 0, units, np.maximum(np.abs(median), typical))


def _standardize_rows(X: np.ndarray) -> np.ndarray:
    centred = X - X.mean(axis=1, keepdims=True)
    length = np.sqrt(np.einsum("ij,ij->i", centred, centred))[:, None]
    centred /= np.where(length > 0, length, 1)
    return centred
