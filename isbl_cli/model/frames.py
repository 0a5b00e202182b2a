"""Take whatever a Python caller has as a table, and its labels as a column of it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from isbl_cli.errors import UserError
from isbl_cli.tables.header import numbered_names


def as_table(X: Any) -> Path | pd.DataFrame:
    """From a path, a pandas or polars frame, a record, a list of them, a dict of columns, or an array."""
    if isinstance(X, str | PathLike):
        return Path(X)
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):
        return X.to_pandas()
    if isinstance(X, Mapping):
        return pd.DataFrame(dict(X) if all(map(pd.api.types.is_list_like, X.values())) else [X])
    if isinstance(X, list | tuple) and all(isinstance(record, Mapping) for record in X):
        return pd.DataFrame(list(X))
    frame = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X)
    return frame.set_axis(numbered_names(frame.shape[1]), axis=1)


def with_labels(table: Path | pd.DataFrame, y: Any, column: str) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The frame with `y` as a column of text; and for each such text, the label as it was given."""
    if isinstance(table, Path):
        raise UserError("A file's labels are one of its columns. Name it with `label`, and give no y.")
    cells = y.to_list() if hasattr(y, "to_list") else column_or_1d(np.array(y, object), warn=True)
    codes, distinct = pd.factorize(np.array(cells, object))
    if len(codes) != len(table):
        raise UserError(f"X has {len(table):,} rows, but y has {len(codes):,} labels.")
    labels = [label.item() if isinstance(label, np.generic) else label for label in distinct]
    if len({isinstance(label, str) for label in labels if label != ""}) > 1:
        labels = list(map(str, labels))
    labels = [label if isinstance(label, str | int | float) else str(label) for label in labels]
    texts = [
        f"{label:.0f}" if isinstance(label, float) and label % 1 == 0 else str(label) for label in labels
    ]
    frame = table.assign(**{column: np.array([*texts, ""], object)[codes]})
    return frame, dict(zip(texts, labels, strict=True))
