"""The encoder of categories."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from isbl_cli.encoders.block import Block
from isbl_cli.tables.cells import MISSING, as_text, by_value, word_key

_ALWAYS_KEPT = 100  # the commonest of one column
_LEAST_ROWS = 5  # of any other that is kept
_CATEGORY_FEATURES = 1000  # of all columns together, where they have more than 2 each


@dataclass(frozen=True)
class Categories(Block):
    """One feature for each category. A rare or unseen value is none of them."""

    categories: list[str]
    cased: bool = False

    @property
    def width(self) -> int:
        return len(self.categories)

    def codes(self, values: pa.RecordBatch) -> np.ndarray:
        # A model from 0.1.0 may hold keys that are now spelt more simply.
        simpler = {word_key(key, self.cased): code for code, key in enumerate(self.categories)}
        known = simpler | {key: code for code, key in enumerate(self.categories)}
        return by_value(
            values[self.columns[0]], lambda t: [known.get(key, -1) for key in _keys(t, self.cased)]
        )

    def transform(self, values: pa.RecordBatch) -> np.ndarray:
        return self.codes(values)[:, None] == np.arange(self.width)

    def beyond(self, known: list[Block]) -> Block | None:
        taken = {
            category for block in known if isinstance(block, Categories) for category in block.categories
        }
        # The bound keeps a stream of ever new values from widening the model for ever.
        new = [each for each in self.categories if each not in taken][: max(2 * self.width - len(taken), 0)]
        return replace(self, categories=new) if new else None


def _keys(texts: pd.Series, cased: bool) -> list[str]:
    return ["" if (key := word_key(text, cased)).casefold() in MISSING else key for text in texts.tolist()]


def case_matters(cells: pa.Array) -> bool:
    """Whether short codes differ by letter case alone, as AA and Aa do, and no word does, as Red and red do.

    Only common spellings count, since a rare one is a slip.
    """
    counts = count_categories(as_text(cells), cased=True)
    words = counts.index.map(str.casefold)
    common = counts[(counts >= 3) & (counts >= 0.1 * counts.groupby(words).transform("max"))].index
    spellings: dict[str, list[str]] = {}
    for key in common:
        spellings.setdefault(key.casefold(), []).append(key)

    def are_codes(word: str) -> bool:
        typed = {word, word.upper(), word.title(), word.capitalize()}
        return len(word) <= 2 or (
            len(word) <= 8 and len(spellings[word]) > 2 and not typed >= {*spellings[word]}
        )

    varied = [word for word, spelt in spellings.items() if len(spelt) > 1]
    return bool(varied) and all(map(are_codes, varied))


def count_categories(texts: pa.Array, cased: bool) -> pd.Series:
    """By key, the commonest first. Missing cells have the key ""."""
    counted = texts.fill_null("").value_counts()
    counts = pd.Series(counted.field("counts").to_numpy(), _keys(counted.field("values").to_pandas(), cased))
    return counts.groupby(level=0).sum().sort_values(ascending=False, kind="stable")


def names_rows(counts: pd.Series) -> bool:
    """Values that hardly ever repeat are identifiers or free text."""
    present = counts[counts.index != ""]
    return len(present) > max(20, 0.9 * present.sum())


def share_of_features(counts: list[pd.Series]) -> int:
    """The most categories that each of these columns may keep."""
    widths = np.array([len(_worth_keeping(each)) for each in counts])
    return next(
        (n for n in range(_CATEGORY_FEATURES, 2, -1) if widths.clip(0, n).sum() <= _CATEGORY_FEATURES), 2
    )


def _worth_keeping(counts: pd.Series) -> pd.Series:
    # Many values that come only once are notes or names, which teach nothing and should not be stored.
    if len(counts) <= _ALWAYS_KEPT and (counts == 1).sum() <= max(10, len(counts) / 2):
        return counts
    return counts[counts >= np.where(np.arange(len(counts)) < _ALWAYS_KEPT, 2, _LEAST_ROWS)]


def fit_categories(column: str, counts: pd.Series, most: int, was: str | None, cased: bool) -> list[Block]:
    """`was` is the value of a column that was constant, which must stay at 0."""
    kept = sorted(set(_worth_keeping(counts).head(most).index) - {was})
    return [Categories([column], kept, cased)] if kept and (len(counts) > 1 or was is not None) else []
