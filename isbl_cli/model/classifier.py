"""`TableClassifier`: the road that `isbl fit` takes, as a scikit-learn estimator."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from isbl_cli.encoders.columns import LABEL, ColumnChoices
from isbl_cli.errors import UserError
from isbl_cli.files import locked
from isbl_cli.learners.core.base import draw_seed
from isbl_cli.learners.core.streaming import check_weights
from isbl_cli.model.acceptance import plan_acceptance
from isbl_cli.model.auditing import audit_table
from isbl_cli.model.frames import as_table, with_labels
from isbl_cli.model.history import Batch
from isbl_cli.model.network import Judgement
from isbl_cli.model.predicting import Predictor, describe_acceptance, describe_shifts
from isbl_cli.model.storage import export_model, read_model, save_model
from isbl_cli.model.table_model import PLUS, Recipe, TableModel
from isbl_cli.model.training import Source, fit_model
from isbl_cli.model.updating import update_model
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.header import numbered_names
from isbl_cli.tables.labels import LabelReader, LabelRule, label_column
from isbl_cli.tables.reading import Table, open_table
from isbl_cli.tables.writing import free_name

log = logging.getLogger(__name__)


class TableClassifier(ClassifierMixin, BaseEstimator):
    """Classify the rows of a raw table, of which only some have labels.

    A table is a pandas or polars frame, a file's path, a record or a list of them, or an array. It may have
    text, dates and gaps, and its columns are matched by name. A row is unlabelled where its label is None,
    NaN or empty; as in the commands, -1 is a class among numbers, and among words `unlabeled` must say.

    The cost is that of the method. Drawback: with its memory, the model holds up to 20,000 training rows.

    Parameters
    ----------
    label : str or None
        The column that holds the labels, where `fit` is given no `y`.
    method : {"isbl-plus", "isbl", "bls"}
    params : dict or None
        The method's own parameters.
    memory : bool
        False keeps no rows, so that labels cannot be corrected and updates gain less.
    class_weight : dict, "balanced" or None
        Weighs classes, so that a rare one is predicted more readily.
    unlabeled : a label, a list of them, or None
        What else means "no label", such as -1 or "?".
    keep_case : bool
        Labels and categories that differ in letter case are different.
    ignore, numeric, categorical, date : list of column names, or None
        Overrule what a column is taken for.
    image_shape, deskew
        As in `PatchEncoder`, if the columns are pixels.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`'s columns
    estimate_ : accuracy, macro-F1 and recalls on held-out labels, beside two baselines; None if they are few
    importance_ : by column, its share of what moves the predictions
    history_ : a record of each table learnt
    learner_ : the fitted method

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"valve": ["open", "shut"] * 20, "flow": [9.5, 0.2, 8.1, None] * 10})
    >>> model = TableClassifier().fit(table, ["fine", "jam"] * 4 + [None] * 32)
    >>> model.predict({"valve": "Shut", "flow": 0.4})
    array(['jam'], dtype=object)
    """

    model_: TableModel

    def __init__(
        self,
        label: str | None = None,
        *,
        method: str = PLUS,
        params: dict[str, Any] | None = None,
        memory: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        unlabeled: Any = None,
        keep_case: bool = False,
        ignore: Sequence[str] | None = None,
        numeric: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        date: Sequence[str] | None = None,
        image_shape: tuple[int, ...] | None = None,
        deskew: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.label = label
        self.method = method
        self.params = params
        self.memory = memory
        self.class_weight = class_weight
        self.unlabeled = unlabeled
        self.keep_case = keep_case
        self.ignore = ignore
        self.numeric = numeric
        self.categorical = categorical
        self.date = date
        self.image_shape = image_shape
        self.deskew = deskew
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from scratch. Without `y`, the labels are the column `label` of X."""
        table = as_table(X)
        if y is None and self.label is None:
            raise UserError(
                "TableClassifier requires y to be passed, or `label` to name the column of labels."
            )
        names = [] if isinstance(table, Path) else list(map(str, table.columns))
        named = getattr(y, "name", None)
        # A column with y's name is where y came from, and no feature.
        column = self.label or (named if named and isinstance(named, str) else free_name("label", names))
        table, values = _labelled(table, y, column)
        with open_table(table, ReadOptions(), [column]) as opened:
            recipe = self._recipe(label_column(opened, str(column), may_be_new=False))
            self.model_ = fit_model(recipe, _source(opened, recipe, values, sample_weight))[0]
        return self

    def partial_fit(
        self, X: Any, y: ArrayLike | None = None, classes: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """`fit` the first time, and then `update`. Classes need no announcing, so `classes` is ignored."""
        if not hasattr(self, "model_"):
            return self.fit(X, y, sample_weight)
        self.update(X, y=y, sample_weight=sample_weight)
        self.sorted_ = True  # as scikit-learn's scorers assume; the commands put new classes last
        return self

    def update(
        self,
        table: Any,
        forgetting: float = 1.0,
        *,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Batch | None:
        """Learn one more table, as `isbl update` does. Returns its record, or None if it held nothing new."""
        with self._opened(table, y, sample_weight) as source:
            update = update_model(self.model_, source, forgetting)
        if update is None:
            return None
        self.model_ = update.model
        for line in [*describe_shifts(update.shifts), *update.notices]:
            log.warning(line)
        return self.model_.history[-1]

    def predict(self, X: Any) -> np.ndarray:
        codes = self._judge(X).codes
        return self.model_.classes[codes]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated on held-out labels, and nearer to equal for rows unlike any that were learnt."""
        return self._judge(X).probabilities[:, self._order]

    def novelty(self, X: Any) -> np.ndarray:
        """From 0 to 1 for each row: the share of training rows that are less unusual."""
        return self._judge(X).novelty

    def review(
        self, X: Any, *, precision: float | None = None, probabilities: bool = False, why: bool = False
    ) -> pd.DataFrame:
        """The columns that `isbl predict` adds, with the same options. Shifted columns are logged."""
        with self._opened(X, labelled=False) as source:
            acceptance = None if precision is None else plan_acceptance(self.model_.network.checks, precision)
            predictor = Predictor(self.model_, acceptance, probabilities, why)
            parts = [columns for _, columns in predictor.answers(source.table)]
        for line in describe_shifts(predictor.drift.shifts()):
            log.warning(line)
        if acceptance and not predictor.n_accepted:
            log.warning(describe_acceptance(predictor))
        columns = map(np.concatenate, zip(*parts, strict=True))
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(dict(zip(predictor.names, columns, strict=True)), index=index)

    def audit(self, X: Any, y: ArrayLike | None = None) -> pd.DataFrame:
        """The labelled rows of a table, the most suspect first, by their positions in it from 0."""
        with self._opened(X, y) as source:
            found = audit_table(self.model_, source)
        columns = {"label": found.labels, "suggested": found.suggested, "suspicion": found.suspicion}
        return pd.DataFrame(columns, index=found.chunk.rows - 1).infer_objects()

    def score(self, X: Any, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy on the labelled rows. Unlabelled rows are never scored."""
        with self._opened(X, y, sample_weight) as source:
            keys, hits, weights = np.array(list(self.model_.spellings), object), [], []
            labels = LabelReader(source.table, self.model_.rule)
            for chunk in source.table.chunks():
                truth, values = labels.read(chunk), self.model_.encoding.read(source.table, chunk)
                hits.append(keys[self.model_.judge(values).codes] == truth)
                weights.append(
                    (truth != "") * (1 if source.weights is None else source.weights[chunk.rows - 1])
                )
        if not np.concatenate(weights).any():
            raise UserError("There is no labelled row to score.")
        return float(np.average(np.concatenate(hits), weights=np.concatenate(weights)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model, and its rows to a second file, whose name ends in .memory."""
        check_is_fitted(self)
        with locked(Path(path)):
            save_model(self.model_, Path(path))

    def export(self, path: str | PathLike[str]) -> None:
        """Write a small model that only predicts."""
        check_is_fitted(self)
        export_model(self.model_, Path(path))

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes[self._order]

    @property
    def _order(self) -> np.ndarray:
        labels = self.model_.classes
        mixed = len({isinstance(label, str) for label in labels}) > 1
        return np.argsort(labels) if hasattr(self, "sorted_") and not mixed else np.arange(len(labels))

    @property
    def estimate_(self) -> dict[str, Any] | None:
        return self.model_.estimate

    @property
    def importance_(self) -> dict[str, float]:
        return self.model_.importance

    @property
    def history_(self) -> list[Batch]:
        return self.model_.history

    @property
    def learner_(self) -> Any:
        return self.model_.learner

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([c.name for c in self.model_.encoding.schema.columns if c.kind != LABEL], object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _recipe(self, column: str) -> Recipe:
        kinds: Any = {k: _texts(getattr(self, k)) or [] for k in ("ignore", "numeric", "categorical", "date")}
        weights, seed = self.class_weight, self.random_state
        return Recipe(
            LabelRule(column, _texts(self.unlabeled), self.keep_case),
            ColumnChoices(**kinds, image_shape=self.image_shape, deskew=self.deskew),
            self.method,
            dict(self.params or {}),
            self.memory,
            {str(label): weight for label, weight in weights.items()}
            if isinstance(weights, dict)
            else weights,
            seed=int(seed) if isinstance(seed, int | np.integer) else draw_seed(seed),
        )

    @contextmanager
    def _opened(
        self, X: Any, y: Any = None, sample_weight: Any = None, labelled: bool = True
    ) -> Iterator[Source]:
        check_is_fitted(self)
        model, table = self.model_, as_table(X)
        if isinstance(table, pd.DataFrame) and list(table.columns) == numbered_names(self.n_features_in_):
            table = table.set_axis(self.feature_names_in_, axis=1)  # an array's columns go by position
        table, values = _labelled(table, y, model.rule.column) if labelled else (table, {})
        with model.open(table) as opened:
            yield _source(opened, model.recipe, values, sample_weight)

    def _judge(self, X: Any) -> Judgement:
        with self._opened(X, labelled=False) as source:
            model, table = self.model_, source.table
            parts = [model.judge(model.encoding.read(table, chunk)) for chunk in table.chunks()]
        return Judgement(*map(np.concatenate, zip(*parts, strict=True)))


def load_model(path: str | PathLike[str]) -> TableClassifier:
    """Read a model that `isbl fit` or `TableClassifier.save` wrote, with its memory if that is there."""
    model = read_model(Path(path))
    recipe = model.recipe
    classifier = TableClassifier(
        recipe.rule.column,
        method=recipe.method,
        params=recipe.params,
        memory=recipe.memory,
        class_weight=recipe.class_weight,
        unlabeled=recipe.rule.unlabeled,
        keep_case=recipe.rule.keep_case,
        random_state=recipe.seed,
        **asdict(recipe.choices),
    )
    classifier.model_ = model
    return classifier


def _texts(given: Any) -> list[str] | None:
    return None if given is None else list(map(str, given if pd.api.types.is_list_like(given) else [given]))


def _labelled(table: Path | pd.DataFrame, y: Any, column: str) -> tuple[Path | pd.DataFrame, dict[str, Any]]:
    """A frame's own labels keep their type too."""
    if y is None and isinstance(table, pd.DataFrame) and column in table:
        y = table[column]
    return (table, {}) if y is None else with_labels(table, y, column)


def _source(table: Table, recipe: Recipe, values: dict[str, Any], sample_weight: Any) -> Source:
    weights = None
    if sample_weight is not None:
        weights = check_weights(sample_weight, range(sum(map(len, table.chunks()))))
    typed = {recipe.rule.key(text): label for text, label in values.items() if not isinstance(label, str)}
    return Source(table, weights=weights, values=typed)
