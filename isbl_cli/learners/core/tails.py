"""Tame heavy-tailed columns, whose few huge values would otherwise decide every distance."""

from dataclasses import dataclass

import numpy as np

from isbl_cli.learners.core.scaling import InputScaler, fit_scaler

_SAMPLE_ROWS = 5000
_BULK = 0.8
UNBOUNDED = 1e30


@dataclass(frozen=True)
class RobustScaler:
    """x ↦ u arsinh((x − median) / u), linear within u of the median and logarithmic beyond; then `scaler`."""

    median: np.ndarray
    bulk: np.ndarray  # u; empty if tails are left alone
    scaler: InputScaler

    def transform(self, X: np.ndarray, dtype: type[np.floating]) -> np.ndarray:
        return self.scaler.transform(_compress(X, self.median, self.bulk), dtype)


def _compress(X: np.ndarray, median: np.ndarray, bulk: np.ndarray) -> np.ndarray:
    if not len(bulk):
        return X
    with np.errstate(over="ignore"):
        ratio = X - median
        ratio /= bulk
    np.arcsinh(ratio, out=ratio)
    ratio *= bulk
    ratio += median
    return ratio


def bulk_of(deviations: np.ndarray) -> float:
    """How far from its median most of a column lies, of the values that differ from it."""
    return float(np.quantile(np.abs(deviations[deviations != 0]), _BULK)) if deviations.any() else UNBOUNDED


def fit_robust_scaler(X: np.ndarray, scaling: str) -> RobustScaler:
    """Only "columns" tames tails. "auto" is "columns", or "global" for rows that all have length 1.

    Such rows are an embedding, whose distances already mean something.
    """
    sample = X[:: -(-len(X) // _SAMPLE_ROWS)].astype(np.float64)
    if scaling == "auto":
        embedded = np.mean(np.abs(np.linalg.norm(sample, axis=1) - 1) < 1e-3) > 0.99
        scaling = "global" if embedded else "columns"
    median = bulk = np.empty(0)
    if scaling == "columns":
        median = np.quantile(sample, 0.5, axis=0, method="lower")
        bulk = np.array([bulk_of(deviations) for deviations in (sample - median).T])
    return RobustScaler(median, bulk, fit_scaler(_compress(X, median, bulk), scaling))
