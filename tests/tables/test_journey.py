"""suggest, fit, predict, evaluate, update and info, as a user runs them."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from isbl_cli import load_model
from isbl_cli.tables import formats, sampling


def as_typed(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def accuracy(table):
    return np.mean(load_model("m.isbl").predict(table.drop(columns="state")) == table["state"])


def fill_in(path, truth):
    sheet = as_typed(path)
    sheet.assign(state=truth["state"].to_numpy()[sheet["row"].astype(int) - 1]).to_csv(path, index=False)
    return set(sheet["row"])


def test_from_no_labels_to_predictions(isbl, fit, readings):
    truth = readings()
    truth.drop(columns="state").to_csv("raw.csv", index=False)
    isbl("suggest", "raw.csv", "-n", 9, "--label", "state", "-o", "first.csv")
    first = fill_in("first.csv", truth)
    assert "may hold labels" in isbl("suggest", "raw.csv", "-o", "first.csv", fails=True).err
    assert "No estimate" in fit("raw.csv", "--labels", "first.csv", estimate=True).out
    assert accuracy(readings(seed=1)) > 0.95

    isbl("suggest", "raw.csv", "-n", 30, "--model", "m.isbl", "-o", "second.csv")
    assert not fill_in("second.csv", truth) & first
    isbl("update", "m.isbl", "raw.csv", "--labels", "second.csv")
    assert load_model("m.isbl").learner_.class_count_.sum() == 39

    assert "biases" in fit("raw.csv", "--labels", "second.csv", model="a.isbl", estimate=True).out
    isbl("suggest", "raw.csv", "-n", 30, "--random", "--label", "state", "-o", "fair.csv")
    fill_in("fair.csv", truth)
    printed = fit("raw.csv", "--labels", "fair.csv", model="b.isbl", estimate=True).out
    assert "supervised baseline" in printed
    assert "biases" not in printed


def test_predict_keeps_cells_as_typed_but_defuses_formulas(isbl, fit, few):
    fit("few.csv")
    notes = ["=1+1", "-5", "007", 'say "hi", twice', "@x", "1.50", "two\nlines", " NA "]
    given = as_typed("few.csv")[:8].assign(note=notes, valve="never seen")
    given.to_csv("new.csv", index=False)
    written = as_typed(io.StringIO(isbl("predict", "m.isbl", "new.csv").out))
    assert list(written) == [*given, "prediction", "confidence", "novelty"]
    pd.testing.assert_frame_equal(written[list(given)], given.replace({"=1+1": "'=1+1", "@x": "'@x"}))
    assert set(written["prediction"]) <= {"Leak", "normal", "-2"}


def test_evaluate_agrees_with_scikit_learn(isbl, fit, few, readings):
    fit("few.csv")
    test = readings(seed=1)
    test.loc[:50, "state"] = "Leak"
    test.to_csv("test.csv", index=False)
    scores = json.loads(isbl("evaluate", "m.isbl", "test.csv", "--json").out)
    predicted = load_model("m.isbl").predict("test.csv")
    assert scores["accuracy"] == pytest.approx(np.mean(predicted == test["state"]))
    assert scores["macro_f1"] == pytest.approx(f1_score(test["state"], predicted, average="macro"))
    assert Path("m-confusion.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("method", ["isbl-plus", "isbl", "bls"])
def test_stream(isbl, fit, few, readings, method):
    fit("few.csv", "--method", method)
    size, four = Path("m.isbl").stat().st_size, ("leak", "normal", "-2", "jam")
    readings(seed=1).drop(columns="state").to_csv("monday.csv", index=False)
    isbl("update", "m.isbl", "monday.csv")
    assert Path("m.isbl").stat().st_size < 1.05 * size
    tuesday = readings(seed=2, classes=four)
    tuesday.to_csv("tuesday.csv", index=False)
    assert "New classes: 'jam'" in isbl("update", "m.isbl", "tuesday.csv").out
    assert accuracy(readings(seed=3, classes=("Leak", *four[1:]))) > 0.9

    history = json.loads(isbl("info", "m.isbl", "--json").out)["history"]
    assert history[1]["accuracy"] is None
    assert history[2]["accuracy"] <= np.mean(tuesday["state"] != "jam")

    before = Path("m.isbl").read_bytes()
    tuesday[::-1].to_csv("copy.tsv", sep="\t", index=False)
    assert "learnt before" in isbl("update", "m.isbl", "copy.tsv").out
    assert "would be lost" in fit("few.csv", fails=True).err
    assert Path("m.isbl").read_bytes() == before


def test_forgetting_follows_drift(isbl, fit, readings):
    swapped = ("normal", "Leak", "-2")
    readings(1000).to_csv("old.csv", index=False)
    readings(200, 1, swapped).to_csv("new.csv", index=False)
    scores = {}
    for factor in (1, 0.02):
        fit("old.csv", "--force")
        isbl("update", "m.isbl", "new.csv", "--forget", factor)
        scores[factor] = accuracy(readings(seed=2, classes=swapped))
    assert scores[1] < 0.5 < 0.95 < scores[0.02]


@pytest.mark.parametrize("labeled_share", [0.02, 1])
def test_small_chunks_of_a_sorted_file(fit, readings, monkeypatch, labeled_share):
    monkeypatch.setattr(formats.text, "_BLOCK_BYTES", 4000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 500)
    table = readings(3000).sort_values("state")
    hidden = table.index >= labeled_share * 3000
    table.assign(state=table["state"].mask(hidden, "")).to_csv("t.csv", index=False)
    fit("t.csv")
    assert load_model("m.isbl").learner_.class_count_.sum() == labeled_share * 3000
    assert accuracy(readings(seed=1)) > 0.99


def test_no_command_overwrites_its_input(isbl, fit, few):
    fit("few.csv")
    before = Path("few.csv").read_bytes()
    Path("link.csv").symlink_to("few.csv")
    for command in (
        ["predict", "m.isbl", "few.csv", "-o", "link.csv"],
        ["suggest", "few.csv", "-o", "few.csv", "--force"],
        ["fit", "few.csv", "--label", "state", "-o", "few.csv", "--force"],
    ):
        assert "inputs" in isbl(*command, fails=True).err
    assert Path("few.csv").read_bytes() == before


def test_table_as_the_data_of_an_experiment(isbl, config, few):
    isbl("run", config(dataset="few.csv", table={"label": "state"}, n_rows=None, n_labeled=[30]))
    runs = pd.read_csv("results/tiny/runs.csv")
    assert (runs["n_unlabeled"] == 355).all()
    assert runs["accuracy"].min() > 0.8


@pytest.mark.parametrize(
    ("name", "label", "least"),
    [("adult", "last", 0.8), ("breast-cancer", "diagnosis", 0.9), ("penguins", "species", 0.9)],
)
def test_public_tables(isbl, fit, public_data, name, label, least):
    fit(public_data / "tables" / f"{name}.csv", "--label", label, estimate=True)
    assert load_model("m.isbl").estimate_["model"]["accuracy"] > least
