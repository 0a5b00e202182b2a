"""A model knows its labels, categories and columns again, however a later table spells them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from isbl_cli import TableClassifier, load_model
from isbl_cli.errors import UserError

RNG = np.random.default_rng(0)
SIDE = np.arange(80) % 2
X = (4 * SIDE + RNG.random(80)).round(3)


def fitted(table, **options):
    return TableClassifier("state", params={"n_enhancement_nodes": 50}, **options).fit(table)


def labelled(*classes, shift=0.0):
    return pd.DataFrame({"x": X + shift, "state": np.array(classes)[SIDE]})


@pytest.mark.parametrize(
    ("first", "later"),
    [(("0", "1"), ("0.000000", "1.0e+00")), (("01", "02"), ("1", "2")), (("+ve", "-ve"), ("'+ve", "'-ve"))],
)
def test_respelt_labels_are_the_same_classes(first, later):
    model = fitted(labelled(*first))
    assert model.score(labelled(*later)) == 1
    model.update(labelled(*later, shift=0.01))
    assert model.classes_.tolist() == list(first)


def test_labels_of_one_value_stay_apart_if_the_model_has_both():
    assert fitted(labelled("01", "1")).score(labelled("1", "01")) == 0


def test_filled_labels_take_the_tables_spelling(fit):
    table = labelled("01", "02")
    table.assign(state=table["state"].where(table.index < 4, "")).to_csv("t.csv", index=False)
    labelled("1", "2").assign(row=np.arange(80) + 1)[10:30].to_csv("f.csv", index=False)
    fit("t.csv", "--labels", "f.csv")
    assert load_model("m.isbl").classes_.tolist() == ["01", "02"]


def test_minus_one_is_a_question_among_words_only():
    with pytest.raises(UserError, match="--unlabeled='-1'"):
        fitted(labelled("-1", "ok"))
    assert fitted(labelled("-1", "ok"), unlabeled="").classes_.tolist() == ["-1", "ok"]
    assert fitted(labelled("-1", "1")).classes_.tolist() == ["-1", "1"]


def test_two_label_columns_are_refused(fit):
    labelled("a", "b")[["x", "state", "state"]].to_csv("t.csv", index=False)
    assert "two label columns" in fit("t.csv", fails=True).err


@pytest.mark.parametrize(
    ("spellings", "keep_case", "width"),
    [
        (["AA", "Aa", "aa"] * 26, False, 3),
        (["AABB", "AaBb", "aabb"] * 26, False, 3),
        (["Red", "red ", "Blue"] * 26 + ["RED"], False, 2),
        (["Yes", "yes", "No", "no"] * 20, False, 2),
        (["F", "M"] * 39 + ["m"], False, 2),
        (["Red", "red ", "Blue"] * 26, True, 3),
    ],
)
def test_case_of_categories(spellings, keep_case, width):
    table = pd.DataFrame(
        {"a": spellings, "state": [f"is {each.strip() == spellings[0]}" for each in spellings]}
    )
    model = fitted(table, keep_case=keep_case)
    assert model.model_.encoding.width == width
    assert width == 2 or model.score(table) == 1


def test_hundreds_of_codes_are_all_kept():
    codes = np.tile(np.arange(300), 6)
    table = pd.DataFrame({"product": [f"P{code}" for code in codes], "state": codes % 2})
    assert fitted(table).model_.encoding.width == 300


def test_postcodes_that_lost_their_zero():
    model = fitted(pd.DataFrame({"zip": np.array(["02134", "07030"])[SIDE], "state": SIDE}))
    later = pd.DataFrame({"zip": [2134, 7030], "state": [0, 1]})
    assert model.score(later) == 1
    model.update(later)
    assert model.model_.encoding.width == 2


def test_unit_is_remembered(tmp_path):
    fitted(labelled("a", "b").assign(x=[f"{x} kg" for x in X])).save(tmp_path / "m.isbl")
    model = load_model(tmp_path / "m.isbl")
    assert model.predict({"x": ["0.5 kg", "4.25"]}).tolist() == ["a", "b"]
    with pytest.raises(UserError, match="'9 lb' is not a number"):
        model.predict({"x": "9 lb"})


def test_each_columns_decimal_mark_is_remembered(isbl, fit):
    table = labelled("a", "b").assign(x=X.round(2), rate=[f"{n % 7},5" for n in range(80)])
    table.to_csv("t.csv", index=False, sep=";")
    fit("t.csv")
    Path("later.csv").write_text("x;rate\n0.125;2,5\n1.125;2,5\n")
    Path("one.csv").write_text("x;rate\n1.125;2,5\n")
    model = load_model("m.isbl")
    np.testing.assert_allclose(
        model.predict_proba("one.csv")[0], model.predict_proba("later.csv")[1], atol=1e-5
    )
    assert model.predict("one.csv").tolist() == ["a"]


def test_predict_spares_labels_filled_in_by_hand(isbl, fit, few):
    fit("few.csv")
    for _ in range(2):
        isbl("predict", "m.isbl", "few.csv", "-o", "p.csv")
    isbl("suggest", "few.csv", "-n", 5, "--random", "-o", "s.csv")
    for name, column, encoding in (("p.csv", "state", "utf-8"), ("s.csv", "label", "cp1252")):
        sheet = pd.read_csv(name, dtype=str)
        sheet.loc[len(sheet) - 1, column] = "fuité"
        sheet.to_csv(name, index=False, encoding=encoding)
        before = Path(name).read_bytes()
        assert "holds labels" in isbl("predict", "m.isbl", "few.csv", "-o", name, fails=True).err
        assert Path(name).read_bytes() == before
    isbl("predict", "m.isbl", "few.csv", "-o", "s.csv", "--force")
    assert len(pd.read_csv("s.csv")) == len(few)


def test_progress_shows_only_on_a_terminal(fit, few, monkeypatch):
    assert "Learning" not in fit("few.csv").err
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("isbl_cli.cli._on_terminal", lambda: True)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert all(word in fit("few.csv").err for word in ("Reading few.csv", "Learning"))
