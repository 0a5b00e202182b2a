"""Corrections, new columns, undo and export; and the pair of files that holds a model."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from isbl_cli import TableClassifier, load_model


def probabilities(name="m.isbl"):
    return load_model(name).predict_proba("few.csv")


def info(isbl, name="m.isbl"):
    return json.loads(isbl("info", name, "--json").out)


@pytest.fixture
def later(readings):
    readings(seed=1).to_csv("later.csv", index=False)
    return "later.csv"


def test_updates_end_where_one_fit_does(isbl, fit, few, readings):
    more = readings(seed=1).assign(
        id=lambda t: t["id"] + 400, state=lambda t: t["state"].where(t.index < 30, "")
    )
    more.to_csv("more.tsv", sep="\t", index=False)
    pd.concat([few, more]).to_csv("all.csv", index=False)
    fit("all.csv", model="once.isbl")
    fit("few.csv", "more.tsv", model="shards.isbl")
    fit("few.csv")
    isbl("update", "m.isbl", "more.tsv")
    for name in ("m.isbl", "shards.isbl"):
        np.testing.assert_allclose(probabilities(name), probabilities("once.isbl"), atol=1e-4)


def test_a_corrected_label_replaces_the_old(isbl, fit, few):
    fit("few.csv", model="clean.isbl")
    few.assign(state=few["state"].where(few.index >= 3, "Laek")).to_csv("typo.csv", index=False)
    fit("typo.csv")
    few[:3].assign(valve=few["valve"].str.upper() + ".").iloc[:, ::-1].to_csv(
        "fix.csv", sep=";", decimal=",", index=False
    )
    printed = isbl("update", "m.isbl", "fix.csv").out
    assert "3 labels changed" in printed
    assert "no labels left: 'Laek'" in printed
    np.testing.assert_allclose(probabilities(), probabilities("clean.isbl"), atol=1e-4)
    assert "learnt before" in isbl("update", "m.isbl", "typo.csv").out
    assert "would be lost" in fit("typo.csv", fails=True).err


@pytest.mark.parametrize("option", [["--no-memory"], ["--method", "isbl"]], ids=" ".join)
def test_a_model_without_rows_says_that_it_cannot_correct(isbl, fit, few, later, option):
    fit("few.csv", *option)
    assert not Path("m.isbl.memory").exists()
    assert "cannot replace a label" in isbl("update", "m.isbl", later).err
    few.assign(state=few["state"].where(few.index >= 3, "Laek")).to_csv("typo.csv", index=False)
    assert "run isbl fit" in isbl("update", "m.isbl", "typo.csv", fails=True).err


@pytest.mark.parametrize("option", ["--memory", "--no-memory", "--method=bls"])
@pytest.mark.parametrize(
    ("column", "before", "after"), [("failed", 0, 3), ("site", "north", "south"), ("code", "", "E7")]
)
def test_a_column_that_starts_to_matter(isbl, fit, readings, option, column, before, after):
    def table(seed, share):
        rows = readings(seed=seed).assign(**{column: before})
        rows.loc[rows.index < share * len(rows), [column, "state"]] = after, "attack"
        rows.to_csv(f"{seed}.csv", index=False)
        return rows

    table(0, 0), table(1, 0.3)
    fit("0.csv", option)
    updated, check = isbl("update", "m.isbl", "1.csv"), table(2, 0.3)
    if option == "--method=bls":
        assert f"cannot learn what is new in {column!r}" in updated.err
    else:
        assert load_model("m.isbl").score(check) > 0.97


def test_undo(isbl, fit, few, later):
    fit("few.csv")
    assert "no change to undo" in isbl("undo", "m.isbl", fails=True).err
    before = Path("m.isbl").read_bytes()
    isbl("update", "m.isbl", later)
    updated = probabilities()
    isbl("undo", "m.isbl")
    assert Path("m.isbl").read_bytes() == before
    assert "no change to undo" in isbl("undo", "m.isbl", fails=True).err
    isbl("update", "m.isbl", later)
    np.testing.assert_array_equal(probabilities(), updated)


def test_rows_lie_only_in_the_memory_file(isbl, fit, readings, later):
    table = readings().assign(note=[f"secret{n}" for n in range(400)], ssn="hidden")
    table.to_csv("t.csv", index=False)
    assert "m.isbl.memory holds 400" in fit("t.csv", "--ignore", "ssn").out
    Path("m.isbl").chmod(0o640)
    isbl("update", "m.isbl", later)
    isbl("export", "m.isbl", "-o", "small.isbl")
    holders = [path.name for path in Path().glob("*isbl*") if b"secret7" in path.read_bytes()]
    assert holders == ["m.isbl.memory"]
    assert b"hidden" not in Path("m.isbl.memory").read_bytes()
    assert os.name == "nt" or Path("m.isbl.memory").stat().st_mode & 0o777 == 0o640
    fit("t.csv", "--no-memory", "--force")
    assert not Path("m.isbl.memory").exists()


def test_an_export_only_predicts(isbl, few, later):
    isbl("fit", "few.csv", "--label", "state", "-o", "m.isbl")
    isbl("export", "m.isbl", "-o", "small.isbl")
    assert Path("small.isbl").stat().st_size < Path("m.isbl").stat().st_size / 50
    np.testing.assert_allclose(probabilities("small.isbl"), probabilities(), atol=1e-4)
    assert "only predicts" in isbl("update", "small.isbl", later, fails=True).err
    assert "no export" in isbl("export", "small.isbl", "-o", "m.isbl", fails=True).err


@pytest.mark.parametrize(
    ("memory", "cause"), [(None, "missing"), ("other", "another model"), ("cut", "cannot be read")]
)
def test_a_model_without_its_own_memory_goes_on(isbl, fit, few, later, readings, memory, cause):
    fit("few.csv")
    shutil.copy("m.isbl", "copy.isbl")
    fit("few.csv", model="other.isbl")
    foreign = {
        "other": Path("other.isbl.memory").read_bytes(),
        "cut": Path("m.isbl.memory").read_bytes()[:999],
    }
    if memory:
        Path("copy.isbl.memory").write_bytes(foreign[memory])
    np.testing.assert_array_equal(probabilities("copy.isbl"), probabilities())
    assert cause in isbl("update", "copy.isbl", later).err
    assert (info(isbl, "copy.isbl")["memory_rows"], sum(info(isbl, "copy.isbl")["classes"].values())) == (
        400,
        460,
    )
    assert load_model("copy.isbl").score(readings(seed=2)) > 0.97
    assert [path.read_bytes() for path in Path().glob("copy.isbl.memory.*")] == [foreign.get(memory)] * bool(
        memory
    )


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_kill_between_renames_leaves_the_old_pair(isbl, fit, few, later, monkeypatch, renames):
    fit("few.csv")
    replace, allowed = Path.replace, iter(range(renames))

    def dying(source, target):
        if next(allowed, None) is None:
            raise OSError(28, "No space left on device")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", dying)
        isbl("update", "m.isbl", later, fails=True)
    assert (info(isbl)["memory_rows"], len(info(isbl)["history"])) == (400, 1)
    assert not isbl("update", "m.isbl", later).err
    assert info(isbl)["memory_rows"] == 800


@pytest.mark.parametrize("method", ["isbl-plus", "bls"])
def test_many_files_that_overflow_are_counted_and_calibrated(fit, monkeypatch, method):
    monkeypatch.setattr("isbl_cli.model.shards._LEAST_ROWS", 200)
    monkeypatch.setattr("isbl_cli.model.shards.MEMORY_ROWS", 400)
    rng = np.random.default_rng(0)

    def table(n):
        X = rng.standard_normal((n, 3))
        return (
            pd.DataFrame(X)
            .add_prefix("x")
            .assign(state=np.where(X[:, 0] + rng.logistic(0, 0.4, n) > 0, "a", "b"))
        )

    for number, size in enumerate([30, 700, 700, 700]):
        table(size).to_csv(f"{number}.csv", index=False)
    fit("0.csv", "1.csv", "2.csv", "3.csv", "--method", method)
    model, test = load_model("m.isbl"), table(4000)
    assert model.learner_.class_count_.sum() == 2130
    assert model.score(test) > 0.77
    assert model.predict_proba(test).max(axis=1).mean() == pytest.approx(model.score(test), abs=0.04)


def noisy(n, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.standard_normal((n, 8)).round(3)).add_prefix("x")
    return table.assign(state=np.where(table["x0"] + 2 * rng.standard_normal(n) > 0, "a", "b"))


def label_some(isbl, table, truth, name, *options):
    isbl("suggest", table, "--label", "state", "--random", "-n", 30, "-o", name, *options)
    sheet = pd.read_csv(name)
    sheet.assign(state=truth["state"].to_numpy()[sheet["row"] - 1]).to_csv(name, index=False)


@pytest.mark.parametrize("option", ["--memory", "--no-memory", "--method=bls"])
def test_sorting_a_table_moves_no_label(isbl, fit, readings, option):
    truth = readings()
    truth.drop(columns="state").to_csv("t.csv", index=False)
    label_some(isbl, "t.csv", truth, "first.csv")
    fit("t.csv", "--labels", "first.csv", option)
    truth = truth.sort_values("flow")
    truth.drop(columns="state").to_csv("t.csv", index=False)
    label_some(isbl, "t.csv", truth, "second.csv", "--seed", 1)
    isbl("update", "m.isbl", "t.csv", "--labels", "second.csv")
    assert load_model("m.isbl").score(readings(seed=1)) > 0.97


@pytest.mark.parametrize("option", ["--no-memory", "--method=bls", "--set=memory_rows=60"])
def test_rows_learnt_again_do_not_vouch_for_themselves(isbl, option):
    noisy(210).to_csv("longer.csv", index=False)
    noisy(210)[:200].to_csv("t.csv", index=False)
    isbl("fit", "t.csv", "--label", "state", "-o", "m.isbl", option, "--set", "n_enhancement_nodes=400")
    assert "now count twice" in isbl("update", "m.isbl", "longer.csv").err
    model, test = load_model("m.isbl"), noisy(1000, 1)
    assert not model.review(test, precision=0.85)["accepted"].any()
    assert model.predict_proba(test).max(axis=1).mean() < model.score(test) + 0.12


@pytest.mark.parametrize("settings", [{"memory": False}, {"method": "bls"}], ids=str)
def test_small_updates_leave_novelty_as_it_was(settings):
    model = TableClassifier("state", params={"n_enhancement_nodes": 50}, **settings).fit(noisy(600))
    for size in [1] * 6 + [15] * 6:
        model.update(noisy(size, len(model.history_)))
    assert np.mean(model.novelty(noisy(500, 99)) > 0.99) < 0.04
    model.update(noisy(100, 50).assign(x3=9.0))
    assert np.median(model.novelty(noisy(50, 51).assign(x3=9.0))) < 0.99


def test_a_correction_outlives_the_tables_own_label(isbl, fit, few, readings):
    wrong = few.assign(state=few["state"].where(few.index >= 3, "Laek"))
    wrong.to_csv("t.csv", index=False)
    fit("t.csv")
    few[:3].drop(columns="id").to_csv("fix.csv", index=False)
    isbl("update", "m.isbl", "fix.csv")
    wrong.loc[70, "state"] = readings()["state"][70]
    wrong.to_csv("t.csv", index=False)
    assert "the corrections stay" in isbl("update", "m.isbl", "t.csv").err
    assert (len(info(isbl)["classes"]), sum(info(isbl)["classes"].values())) == (3, 61)


def test_a_table_of_few_distinct_rows(isbl, fit):
    table = pd.DataFrame(np.random.default_rng(0).choice(list("pqr"), (300, 2)), columns=["u", "v"])
    table["state"] = np.where(table["u"] > table["v"], "a", "b")
    table.assign(state=table["state"].mask(table.index == 0, "typo").mask(table.index >= 200, "")).to_csv(
        "t.csv", index=False
    )
    fit("t.csv")
    table[1:2].assign(state="c").to_csv("one.csv", index=False)
    assert "added to those of equal rows" in isbl("update", "m.isbl", "one.csv").err
    isbl("audit", "m.isbl", "t.csv", "-o", "audit.csv")
    pd.read_csv("audit.csv").replace("typo", table["state"][0]).to_csv("audit.csv", index=False)
    assert "1 label changed" in isbl("update", "m.isbl", "t.csv", "--labels", "audit.csv").out
    label_some(isbl, "t.csv", table, "more.csv", "--model", "m.isbl")
    isbl("update", "m.isbl", "t.csv", "--labels", "more.csv")
    assert (sum(info(isbl)["classes"].values()), load_model("m.isbl").score(table)) == (231, 1)


def test_a_quantity_that_rose_through_the_first_table_is_learnt_later():
    table = noisy(900)[["x1"]].assign(amount=np.random.default_rng(0).integers(3000, size=900))
    table["state"] = np.where(table["amount"] > 1500, "a", "b")
    model = TableClassifier("state", params={"n_enhancement_nodes": 100})
    model.fit(table[:40].drop_duplicates("amount").sort_values("amount"))
    assert "amount" not in model.importance_
    assert model.partial_fit(table[40:600]).score(table[600:]) > 0.95
