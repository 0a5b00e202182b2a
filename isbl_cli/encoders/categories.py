"""The encoder of categories."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from isbl_cli.encoders.block import Block
from isbl_cli.tables.cells import MISSING, by_value, word_key

_MOST_CATEGORIES = 100  # of one column
_CATEGORY_FEATURES = 1000  # of all columns together, where they have more than 2 each


@dataclass(frozen=True)
class Categories(Block):
    """One feature for each category. A rare or unseen value is none of them."""

    categories: list[str]

    @property
    def width(self) -> int:
        return len(self.categories)

    def codes(self, values: pa.RecordBatch) -> np.ndarray:
        return by_value(values[self.columns[0]], lambda t: pd.Index(self.categories).get_indexer(_keys(t)))

    def transform(self, values: pa.RecordBatch) -> np.ndarray:
        return self.codes(values)[:, None] == np.arange(self.width)

    def beyond(self, known: list[Block]) -> Block | None:
        taken = {
            category for block in known if isinstance(block, Categories) for category in block.categories
        }
        # The bound keeps a stream of ever new values from widening the model for ever.
        new = [each for each in self.categories if each not in taken][: max(2 * self.width - len(taken), 0)]
        return replace(self, categories=new) if new else None


def _keys(texts: pd.Series) -> list[str]:
    return ["" if (key := word_key(text)) in MISSING else key for text in texts.tolist()]


def count_categories(texts: pa.Array) -> pd.Series:
    """By key, the commonest first. Missing cells have the key ""."""
    counted = texts.fill_null("").value_counts()
    counts = pd.Series(counted.field("counts").to_numpy(), _keys(counted.field("values").to_pandas()))
    return counts.groupby(level=0).sum().sort_values(ascending=False, kind="stable")


def names_rows(counts: pd.Series) -> bool:
    """Values that hardly ever repeat are identifiers or free text."""
    present = counts[counts.index != ""]
    return len(present) > max(20, 0.9 * present.sum())


def share_of_features(counts: list[pd.Series]) -> int:
    """The most categories that each of these columns may keep."""
    widths = np.array([min(len(each), _MOST_CATEGORIES) for each in counts])
    return next(
        (n for n in range(_MOST_CATEGORIES, 2, -1) if widths.clip(0, n).sum() <= _CATEGORY_FEATURES), 2
    )


def fit_categories(column: str, counts: pd.Series, most: int, was: str | None) -> list[Block]:
    """`was` is the value of a column that was constant, which must stay at 0."""
    kept = sorted(set(counts[counts > (len(counts) > most)].head(most).index) - {was})
    return [Categories([column], kept)] if kept and (len(counts) > 1 or was is not None) else []
