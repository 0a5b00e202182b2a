"""Measures of a classifier, from its confusion matrix."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv


def macro_f1(confusion: np.ndarray) -> np.ndarray:
    """The mean F1 of the classes that have rows. Leading axes are kept."""
    support = confusion.sum(axis=-1)
    f1 = 2 * np.diagonal(confusion, axis1=-2, axis2=-1) / np.maximum(support + confusion.sum(axis=-2), 1e-9)
    return f1.sum(axis=-1) / np.count_nonzero(support, axis=-1)


def exact_interval(hits: float, total: float) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval for a share, which stays honest at 0 and 1."""
    low = betaincinv(hits, total - hits + 1, 0.025) if hits else 0.0
    return float(low), float(betaincinv(hits + 1, total - hits, 0.975) if hits < total - 1e-9 else 1.0)


@dataclass(frozen=True)
class Scores:
    classes: list[str]
    confusion: np.ndarray  # true classes by predicted ones; rows that share a vote count as fractions

    @staticmethod
    def from_pairs(pairs: Counter[tuple[str, str]], spellings: dict[str, str]) -> "Scores":
        """From counts of (true, predicted) class keys."""
        keys = [key for key in spellings if any(key in pair for pair in pairs)]
        return Scores([spellings[key] for key in keys], np.array([[pairs[a, b] for b in keys] for a in keys]))

    @property
    def n_rows(self) -> int:
        return round(float(self.confusion.sum()))

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        return exact_interval(self.confusion.trace(), self.confusion.sum())

    @property
    def macro_f1(self) -> float:
        return float(macro_f1(self.confusion))

    @property
    def macro_f1_interval(self) -> tuple[float, float]:
        """± 1.96 standard deviations of the Bayesian bootstrap, and no narrower than the accuracy's.

        Each class gets half a row right and half a row wrong, so that one with few labels stays uncertain.
        """
        shares = self.confusion.sum(axis=1) / self.confusion.sum()
        prior = (np.eye(len(shares)) + shares * (1 - np.eye(len(shares)))) / 2 * (shares > 0)[:, None]
        draws = np.random.default_rng(0).standard_gamma(self.confusion + prior, (200, *prior.shape))
        spread, (low, high) = 1.96 * float(macro_f1(draws).std()), self.accuracy_interval
        below, above = max(spread, self.accuracy - low), max(spread, high - self.accuracy)
        return max(0.0, self.macro_f1 - below), min(1.0, self.macro_f1 + above)

    def by_class(self) -> list[dict[str, Any]]:
        """Precision is None for a class never predicted, and recall for one with no rows."""
        columns = (self.confusion.diagonal(), self.confusion.sum(axis=1), self.confusion.sum(axis=0))
        return [
            {
                "class": name,
                "rows": rows,
                "precision": hits / predicted if predicted else None,
                "recall": hits / rows if rows else None,
                "f1": 2 * hits / max(rows + predicted, 1),
            }
            for name, hits, rows, predicted in zip(self.classes, *(c.tolist() for c in columns), strict=True)
        ]

    def summary(self) -> dict[str, Any]:
        keys = ("n_rows", "accuracy", "accuracy_interval", "macro_f1", "macro_f1_interval")
        return {key: getattr(self, key) for key in keys}
