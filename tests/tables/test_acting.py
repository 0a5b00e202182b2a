"""The estimate, novelty, acceptance, the audit and reasons."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from isbl_cli import TableClassifier, load_model
from isbl_cli.learners.core.calibration import Link
from isbl_cli.learners.core.checks import Checks
from isbl_cli.learners.core.features import fit_broad_map
from isbl_cli.learners.core.record import Record
from isbl_cli.model.acceptance import RISK, plan_acceptance
from isbl_cli.model.reasons import contributions
from isbl_cli.model.scores import Scores


def small(**changes):
    return TableClassifier("state", params={"n_enhancement_nodes": 200}, **changes)


def noise(n, seed=0, width=6):
    return pd.DataFrame(np.random.default_rng(seed).standard_normal((n, width)).round(3)).add_prefix("x")


def written(result):
    return pd.read_csv(io.StringIO(result.out), keep_default_na=False)


@pytest.mark.parametrize("method", ["isbl-plus", "isbl", "bls"])
def test_copies_do_not_flatter_the_estimate(fit, method):
    table = noise(150).assign(state=np.random.default_rng(1).choice(["a", "b"], 150))
    pd.concat([table] * 3).assign(id=range(450)).to_csv("t.csv", index=False)
    printed = fit("t.csv", "--method", method, estimate=True).out
    model = load_model("m.isbl")
    low, high = model.estimate_["model"]["accuracy_interval"]
    assert (model.estimate_["model"]["n_rows"], low < 0.5 < high) == (150, True)
    assert model.predict_proba(noise(300, 2)).max(axis=1).mean() < 0.6
    assert "always giving the majority class" in printed
    assert "beats" not in printed


def test_a_class_of_one_label_widens_macro_f1_on_both_sides():
    scores = Scores(["a", "b", "c"], np.array([[50, 2, 0], [3, 44, 0], [1, 0, 0]]))
    low, high = scores.macro_f1_interval
    assert high - scores.macro_f1 == pytest.approx(scores.macro_f1 - low)
    assert high - low > 0.15


def test_an_update_refreshes_the_estimate_but_scores_no_picked_rows(isbl, fit, few, readings):
    fit("few.csv", estimate=True)
    truth = readings(seed=1)
    truth.drop(columns="state").to_csv("raw.csv", index=False)
    for name, how, n_fair in (("doubtful.csv", [], 60), ("fair.csv", ["--random"], 80)):
        sheet = written(isbl("suggest", "raw.csv", "--model", "m.isbl", *how))
        sheet.assign(state=truth["state"].to_numpy()[sheet["row"] - 1]).to_csv(name, index=False)
        assert ("before learning" in isbl("update", "m.isbl", "raw.csv", "--labels", name).out) == bool(how)
        assert json.loads(isbl("info", "m.isbl", "--json").out)["estimate"]["model"]["n_rows"] == n_fair


@pytest.mark.parametrize("method", ["isbl-plus", "bls"])
def test_strange_rows_are_novel_doubted_named_and_never_accepted(isbl, fit, readings, method):
    readings(1000).to_csv("t.csv", index=False)
    fit("t.csv", "--method", method)
    new = readings(seed=1)
    new.loc[:99, "pressure"], new.loc[100:179, "valve"], new.loc[200:279, "flow"] = -999, "blown", None
    new.to_csv("new.csv", index=False)
    result = isbl("predict", "m.isbl", "new.csv", "--precision", 0.95, "--probabilities")
    answers = written(result)
    strange, usual = answers[:100], answers[300:]
    assert (strange["novelty"].min() > 0.99, strange["confidence"].max() < 0.5) == (True, True)
    assert not strange["accepted"].any()
    assert usual["accepted"].mean() > 0.9
    np.testing.assert_allclose(answers[["p_-2", "p_Leak", "p_normal"]].max(axis=1), answers["confidence"])
    for line in ("'pressure': 25% of the values are out of range", "'valve': 20%", "'flow': 20%"):
        assert line in result.err
    assert not isbl("predict", "m.isbl", "t.csv").err
    assert "'valve': 20% of the values are unseen" in isbl("update", "m.isbl", "new.csv").err


def test_later_dates_are_not_novel(readings):
    model, later = small().fit(readings()), readings(seed=1)
    assert np.median(model.novelty(later.assign(day=later["day"] + pd.Timedelta(days=700)))) < 0.9


def test_suggest_finds_a_small_new_class(isbl, fit):
    noise(600).assign(state=lambda t: (t["x0"] + t["x1"] * t["x2"] > 0) * 1).to_csv("t.csv", index=False)
    fit("t.csv")
    new = noise(2000, 1)
    new.loc[:14, ["x0", "x3"]] += 7
    new.to_csv("new.csv", index=False)
    assert (written(isbl("suggest", "new.csv", "--model", "m.isbl", "-n", 12))["row"] <= 15).any()


@pytest.mark.parametrize(("n", "precision"), [(150, 0.9), (1000, 0.95), (1000, 0.85)])
def test_the_promised_precision_holds_over_many_draws(n, precision):
    """Rows are right with a known chance, which the model overstates."""
    rng, margins = np.random.default_rng(0), np.linspace(0, 4, 4001)
    reached = []
    for _ in range(300):
        drawn = rng.uniform(0, 4, n)
        wrong = (rng.random(n) > expit(drawn)).astype(int)
        record = Record.of(np.c_[2 * drawn, 0 * drawn], wrong, np.arange(n), np.ones(n), np.ones(n, bool))
        threshold = plan_acceptance(Checks(record, Link(np.array([1.0, 0])), None), precision).threshold
        if (accepted := expit(2 * margins) >= threshold).any():
            reached.append(expit(margins[accepted]).mean())
    assert np.sum(np.array(reached) < precision) <= RISK * 300
    assert len(reached) > 15  # a rule that accepts nothing would pass too


def test_too_few_or_unfair_labels_accept_nothing(isbl, fit, few, readings):
    fit("few.csv")
    result = isbl("predict", "m.isbl", "few.csv", "--precision", 0.95)
    assert not written(result)["accepted"].any()
    assert "60 random labels cannot back a precision of 95.0%. About 94 would do" in result.err
    table = readings(1500).sort_values("pressure", ignore_index=True)
    table.assign(state=table["state"].where(table.index < 700, "")).to_csv("sorted.csv", index=False)
    assert "no fair sample" in fit("sorted.csv", estimate=True).out
    assert "0 random labels" in isbl("predict", "m.isbl", "few.csv", "--precision", 0.8).err


@pytest.mark.parametrize("method", ["isbl-plus", "bls"])
def test_the_audit_mends_the_model(isbl, fit, readings, method):
    truth = readings()
    table = truth.assign(state=truth["state"].where(truth.index < 150, ""))
    table.loc[:9, "state"] = table["state"][:10].map({"Leak": "normal", "normal": "-2", "-2": "Leak"})
    table.to_csv("t.csv", index=False)
    fit("t.csv", "--method", method)
    isbl("audit", "m.isbl", "t.csv", "-o", "audit.csv")
    sheet = pd.read_csv("audit.csv", dtype={"state": str, "suggested": str})
    assert (len(sheet), sorted(sheet["row"][:10])) == (150, list(range(1, 11)))
    assert "may hold labels" in isbl("audit", "m.isbl", "t.csv", "-o", "audit.csv", fails=True).err
    sheet.loc[:9, "state"] = sheet["suggested"]
    sheet.to_csv("audit.csv", index=False)
    printed = isbl("update", "m.isbl", "t.csv", "--labels", "audit.csv").out
    assert "10 labels changed" in printed or method == "bls"
    assert load_model("m.isbl").score(truth) > 0.99
    assert written(isbl("audit", "m.isbl", "t.csv"))["suspicion"].max() < 0.5


@pytest.mark.parametrize("activation", ["cos", "tanh", "relu"])
def test_contributions_are_integrated_gradients(activation):
    rng = np.random.default_rng(0)
    X, R = rng.standard_normal((2, 20, 4)) / 2
    nodes = fit_broad_map(X, 4, 1, True, 30, activation, 1.0, 0)
    w, steps = rng.standard_normal((20, nodes.n_nodes)), (np.arange(400) + 0.5) / 400

    def slope(points, step):
        return ((nodes.transform(points + step) - nodes.transform(points - step)) * w).sum(axis=1) / 2e-6

    path = [np.mean([slope(R + t * (X - R), step) for t in steps], axis=0) for step in 1e-6 * np.eye(4)]
    np.testing.assert_allclose(contributions(nodes, w, X, R), (X - R) * np.transpose(path), atol=0.02)


@pytest.mark.parametrize("method", ["isbl-plus", "bls"])
def test_reasons_name_the_true_columns(isbl, method):
    table = noise(1500).assign(Town=np.random.default_rng(1).choice(["Ely", "Rye", "Ware"], 1500))
    table["state"] = np.select([table["Town"] == "Rye", table["x2"] > 0.5], ["coast", "high"], "low")
    model = TableClassifier("state", method=method).fit(table[:1000])
    assert set(list(model.importance_)[:2]) == {"Town", "x2"}
    answers, test = model.review(table[1000:], why=True), table[1000:]
    first = answers["why"].str.split("; ").str[0]
    assert np.mean(first[test["state"] == "coast"] == "Town = Rye") > 0.95
    assert np.mean(first.str.match("Town|x2")) > 0.95
    assert (
        np.mean([f"x2 = {value}" in why for why, value in zip(answers["why"], test["x2"], strict=True)]) > 0.5
    )
