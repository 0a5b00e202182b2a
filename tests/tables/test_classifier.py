"""`TableClassifier` on raw frames."""

import pickle
from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from isbl_cli import LabeledKFold, TableClassifier, load_model
from isbl_cli.model.archive import PARTS


def small(**changes):
    return TableClassifier(params={"n_enhancement_nodes": 100}, **changes)


def test_the_class_and_the_command_give_one_model(fit, few):
    fit("few.csv")
    saved = load_model("m.isbl")
    X, y = few.drop(columns="state"), few["state"].replace("", None)
    for model in (small().fit(X, y), small(label="state").fit("few.csv"), clone(saved).fit(few)):
        np.testing.assert_allclose(model.predict_proba(X), saved.predict_proba("few.csv"), atol=1e-5)


def test_polars_records_and_gaps(few):
    few.loc[::9, "flow"], few.loc[::11, "valve"] = np.nan, None
    X, y = few.drop(columns="state"), few["state"]
    model = small().fit(X, y)
    expected, records = model.predict_proba(X[:12]), X[:12].to_dict("records")
    for table in (pl.from_pandas(X[:12]), records, X[:12].to_dict("list")):
        np.testing.assert_allclose(model.predict_proba(table), expected, atol=1e-5)
    for record, row in zip(records, expected, strict=True):
        np.testing.assert_allclose(model.predict_proba(record), [row], atol=1e-5)
    from_polars = small().fit(pl.from_pandas(X), pl.Series(y.tolist()))
    np.testing.assert_allclose(from_polars.predict_proba(X[:12]), expected, atol=1e-5)
    with pytest.raises(ValueError, match="no column 'flow'"):
        model.predict({key: value for key, value in records[0].items() if key != "flow"})


@pytest.mark.parametrize(
    ("labels", "dtype", "classes"),
    [
        ([10, 2, -1], "Int64", [-1, 2, 10]),
        ([True, False, False], "boolean", [False, True]),
        ([0.5, 1, 2], float, [0.5, 1, 2]),
    ],
)
def test_labels_keep_their_type_and_order(few, readings, tmp_path, labels, dtype, classes):
    names = dict(zip(["Leak", "normal", "-2"], labels, strict=True))
    X, y = few.drop(columns="state"), pd.Series([names.get(name) for name in few["state"]], dtype=dtype)
    small().fit(X, y).save(tmp_path / "m")
    model, test = load_model(tmp_path / "m"), readings(seed=1)
    assert (model.classes_.tolist(), model.predict(X).dtype) == (classes, np.array(classes).dtype)
    assert model.score(test, test["state"].map(names)) > 0.95


def test_arrays_and_a_named_marker():
    X = np.random.default_rng(0).standard_normal((200, 3))
    y = (X[:, 0] > 0).astype(int)
    model = small(unlabeled=-1).fit(X, np.where(np.arange(200) < 50, y, -1))
    assert (model.classes_.tolist(), model.n_features_in_) == ([0, 1], 3)
    assert pickle.loads(pickle.dumps(model)).score(X, y) > 0.9
    with pytest.raises(NotFittedError):
        small().predict(X)


def test_grid_search(few):
    search = GridSearchCV(small(), {"method": ["isbl", "bls"]}, cv=LabeledKFold(2), scoring="accuracy")
    assert search.fit(few.drop(columns="state"), few["state"].replace("", None)).best_score_ > 0.9


def test_a_refused_update_changes_nothing(few, readings):
    model = small(label="state").fit(few)
    before = model.predict_proba(few)
    with pytest.raises(ValueError, match="only one class"):
        model.update(few[:60].assign(state="same"))
    np.testing.assert_array_equal(model.predict_proba(few), before)
    assert model.update(readings(seed=1)).n_scored == 400


@pytest.mark.parametrize("part", [name for name, (kind, _) in PARTS.items() if is_dataclass(kind)])
def test_the_format_names_every_field(part):
    kind, names = PARTS[part]
    apart = {"model": {"learner", "rows", "overruled"}, "label-rule": {"known"}}.get(
        part, set()
    )  # stored elsewhere
    assert set(names.split()) == {field.name for field in fields(kind)} - apart


def test_the_column_that_y_came_from_is_no_feature(readings):
    table = readings()
    assert "state" not in small().fit(table, table["state"]).importance_


def test_partial_fit_keeps_the_classes_sorted(readings):
    first, later = readings(classes=(2, 10)), readings(seed=1, classes=(2, 10, 1))
    model = small(label="state").partial_fit(first).partial_fit(later)
    assert model.classes_.tolist() == [1, 2, 10]
    assert np.mean(model.classes_[model.predict_proba(later).argmax(axis=1)] == later["state"]) > 0.95
