import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from filelock import FileLock

from isbl_cli.datasets import DataFolder, load_dataset
from isbl_cli.datasets.dataset import Rows
from isbl_cli.experiments import runner
from isbl_cli.experiments.fitting import Trial
from isbl_cli.experiments.loading import load_experiment
from isbl_cli.experiments.runner import run_experiment
from isbl_cli.experiments.splits import make_split, visible_labels
from isbl_cli.experiments.tuning import tune
from isbl_cli.workers import Workers

STREAM = {"n_labeled": None, "n_rows": None, "stream": {"batches": 3, "labeled": 50, "unlabeled": 100}}
RUNS = Path("results/tiny/runs.csv")


@pytest.fixture(scope="module")
def digits():
    return load_dataset("digits", DataFolder(Path("unused")))


@pytest.fixture
def run(tmp_path, digits):
    def go(path, *settings, out="results", dataset=digits):
        return pd.read_csv(
            run_experiment(load_experiment(str(path), settings), [dataset], tmp_path / out, Workers())
            / "runs.csv"
        )

    return go


@pytest.fixture
def scored(monkeypatch):
    """The fits scored so far. The one numbered `stop_at` is interrupted."""

    class Fits(list):
        stop_at = None

    fits, score = Fits(), Trial.score

    def counting(self, fit):
        if len(fits) == fits.stop_at:
            raise KeyboardInterrupt
        fits.append(fit)
        return score(self, fit)

    monkeypatch.setattr(Trial, "score", counting)
    return fits


def test_help_imports_no_numeric_library():
    command = [sys.executable, "-X", "importtime", "-m", "isbl_cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "incremental" in done.stdout
    assert not any(
        library in done.stderr for library in ("numpy", "scipy", "sklearn", "pandas", "matplotlib")
    )


def test_run_writes_the_documented_files(isbl, config):
    done = isbl("run", config())
    assert "Accuracy on digits" in done.out
    assert "left" in done.err
    names = {path.name for path in RUNS.parent.iterdir()}
    assert {"runs.csv", "summary.csv", "manifest.json", "accuracy.png", "accuracy.svg"} <= names
    runs = pd.read_csv(RUNS)
    assert " ".join(runs.columns[:10]) == (
        "dataset test_set method seed n_features n_labeled n_unlabeled accuracy macro_f1 fit_seconds"
    )
    assert len(runs) == 8
    assert (runs["n_labeled"] + runs["n_unlabeled"] == 300).all()
    assert runs["accuracy"].between(0.5, 1).all()


def test_a_method_does_not_depend_on_the_others(run, config):
    together = run(config()).query("method == 'bls'")
    alone = run(
        config(methods={"bls": {"params": {"n_feature_nodes": 20, "n_enhancement_nodes": 60}}}), out="b"
    )
    assert together["confusion"].tolist() == alone["confusion"].tolist()


@pytest.mark.parametrize(("changes", "total"), [({}, 8), (STREAM, 12)])
def test_killed_run_resumes(run, config, scored, changes, total):
    scored.stop_at = 4 if changes else 3
    with pytest.raises(KeyboardInterrupt):
        run(config(**changes))
    scored.stop_at = None
    resumed = run(config(**changes))
    assert len(scored) == len(resumed) == total
    assert resumed["confusion"].tolist() == run(config(**changes), out="whole")["confusion"].tolist()


@pytest.mark.parametrize("change", ["setting", "split", "data", "code"])
def test_changes_neither_reuse_nor_destroy_rows(run, config, digits, monkeypatch, tmp_path, change):
    old = run(config())
    if change == "code":
        monkeypatch.setattr(runner, "fit_code", lambda *_: "other")
    settings = {"setting": ["methods.isbl.params.C=3", "methods.bls.params.C=3"], "split": ["n_rows=301"]}
    dataset = replace(digits, hashes={"file": "other"}) if change == "data" else digits
    new = run(config(), *settings.get(change, []), dataset=dataset)
    assert len(new) == 8
    assert not set(new["fit_id"]) & set(old["fit_id"])
    (kept,) = tmp_path.glob("results/tiny/superseded/*/runs.csv")
    pd.testing.assert_frame_equal(pd.read_csv(kept), old)


def test_other_methods_and_seeds_leave_valid_rows_in_place(isbl, config, scored):
    path = config(seeds=1, n_labeled=[40])
    for options in (["--seeds", 2], ["--method", "laprr"], ["--method", "bls", "--seeds", 3], []):
        assert "Unfinished" not in isbl("run", path, *options).out
    before = pd.read_csv(RUNS)
    assert before["method"].value_counts().to_dict() == {"bls": 3, "isbl": 2, "laprr": 1}
    assert len(scored) == 6
    assert not (RUNS.parent / "superseded").exists()
    isbl("run", path, "--method", "isbl", "--set", "methods.isbl.params.C=3")
    after = pd.read_csv(RUNS)
    assert after["method"].value_counts().to_dict() == {"bls": 3, "isbl": 1, "laprr": 1}
    assert set(before["fit_id"]) & set(after["fit_id"]) == set(before.query("method != 'isbl'")["fit_id"])


def test_presentation_refits_nothing_and_a_removed_method_goes(run, config, scored):
    run(config())
    assert len(run(config(), "title=New", "methods.isbl.title=Ours", "reference_seeds=9")) == len(scored) == 8
    assert set(run(config(), "methods={laprr: null}", "seeds=1")["method"]) == {"laprr"}


def test_max_seeds(run, config):
    assert run(config(), "methods.bls.max_seeds=1").groupby("method")["seed"].max().tolist() == [0, 1]


def test_damaged_rows_are_set_aside(run, config, tmp_path):
    run(config())
    (tmp_path / RUNS).write_text("my notes")
    assert len(run(config())) == 8
    assert [path.read_text() for path in tmp_path.glob("results/tiny/superseded/*/runs.csv")] == ["my notes"]


def test_second_run_is_kept_out(isbl, config):
    RUNS.parent.mkdir(parents=True)
    with FileLock(RUNS.parent / ".lock"):
        assert "Another run" in isbl("run", config(), fails=True).err


def test_incremental_with_retraining(isbl, config):
    done = isbl(
        "incremental", config(**STREAM), "--batches", 2, "--retrain", "--method", "isbl", "--seeds", 1
    )
    assert "State kept" in done.out
    runs = pd.read_csv(RUNS).set_index("method")
    assert runs.loc["isbl", ["n_labeled", "n_unlabeled"]].values.tolist() == [[50, 100], [100, 200]]
    updated, retrained = (
        runs.loc["isbl", "confusion"].tolist(),
        runs.loc["isbl-retrained", "confusion"].tolist(),
    )
    assert updated[0] == retrained[0]
    assert updated[1] != retrained[1]


def test_too_many_batches(isbl, config):
    assert "at most 8 batches" in isbl("incremental", config(**STREAM), "--batches", 9, fails=True).err
    assert not RUNS.parent.exists()


def test_scikit_learn_baselines_never_predict_the_marker(run, config):
    methods = {
        "forest": {"learner": "RandomForestClassifier", "params": {"n_estimators": 20}},
        "spreading": {"learner": "LabelSpreading", "params": {"kernel": "knn"}},
    }
    runs = run(config(methods=methods, seeds=1))
    assert [np.sum(json.loads(cell)) for cell in runs["confusion"]] == [497] * 4
    assert runs["accuracy"].min() > 0.55


def test_balanced_draw(config, digits):
    split = make_split(load_experiment(str(config(draw="balanced"))).config, digits, 0)
    labels = visible_labels(split, split.label_order[:40])
    assert np.bincount(labels + 1).tolist() == [260] + [4] * 10


def test_tables_are_scaled_by_training_rows_alone(config, digits):
    settings, test = load_experiment(str(config())).config, digits.tests["held-out"]
    table = replace(digits, image_shape=None, tests={"far": Rows(test.X * 100, test.y)})
    split = make_split(settings, table, 0)
    assert split.train.X.max(axis=0)[20] == pytest.approx(1)
    assert split.tests["far"].X.max() >= 100


def test_tuning_needs_no_test_rows_and_prints_the_winner(isbl, config, digits):
    methods = {"bls": {"params": {"n_enhancement_nodes": 60}, "grid": {"enhancement_scale": [300, 1]}}}
    methods["bls"]["params"]["n_feature_nodes"] = 10
    path = config(methods=methods, tuning={"validation_rows": 200})
    scores = tune(load_experiment(str(path)), [replace(digits, tests=None)])
    assert scores["settings"].tolist() == ['{"enhancement_scale": 1}', '{"enhancement_scale": 300}']
    assert yaml.safe_load(isbl("tune", path).out)["methods"]["bls"]["params"]["enhancement_scale"] == 1


def test_nsl_kdd_draw_that_misses_a_rare_class(isbl, config, public_data):
    isbl("run", config(dataset="nsl-kdd", per_class=True, seeds=1), "--data-dir", public_data)
    summary = pd.read_csv(RUNS.parent / "summary.csv")
    assert set(summary["test_set"]) == {"KDDTest+", "held-out"}
    assert (summary["recall_u2r"] == 0).all()
    assert (summary["recall_normal"] > 0.8).all()
    assert (RUNS.parent / "confusion.png").exists()


SMALL_PLUS = {"learner": "isbl-plus", "params": {"n_enhancement_nodes": 200, "n_trees": 10}}


@pytest.mark.parametrize("pick", [None, "typical", "active"])
def test_no_label_outside_the_budget_reaches_a_learner(config, digits, pick):
    method = SMALL_PLUS | {"pick": pick, "patches": {"n_components": 20}}
    settings = load_experiment(str(config(methods={"plus": method}))).config
    fits = Trial(settings, digits, make_split(settings, digits, 0)).fits(settings.methods["plus"], [40, 100])
    seen = [
        (fit.learner.class_count_.sum(), fit.learner.n_unlabeled_, fit.learner.n_features_in_) for fit in fits
    ]
    assert seen == [(40, 260, 20), (100, 200, 20)]


def test_wrong_labels_are_the_stated_share(config, digits):
    split = make_split(load_experiment(str(config())).config, digits, 0)
    assert np.sum(visible_labels(split, np.arange(100), 0.1)[:100] != split.train.y[:100]) == 10


def test_forgetting_wins_after_a_drift(run, config):
    stream = {"batches": 5, "labeled": 100, "unlabeled": 100, "drift_after": 4}
    methods = {"keeps": SMALL_PLUS, "forgets": SMALL_PLUS | {"forgetting": 0.1}}
    runs = run(config(**STREAM | {"stream": stream}, methods=methods, seeds=1))
    last = runs[runs["n_labeled"] == 500].set_index("method")["accuracy"]
    assert last["forgets"] > last["keeps"] + 0.03


def test_explanations_and_confidence_are_drawn(isbl, config):
    boosted = {"explain": True, "params": {"n_clusters": 12, "max_stages": 3}}
    isbl("run", config(methods={"boosted-intensional": boosted}, calibration=True, seeds=1))
    assert {"centroids.png", "explanations.png", "confidence.png"} <= {p.name for p in RUNS.parent.iterdir()}


def test_reproduce_says_how_long_then_runs_all(isbl, config, monkeypatch, tmp_path):
    for name, minutes in (("first", 2), ("second", 5)):
        config(name, minutes=minutes, seeds=1)
    monkeypatch.setattr("isbl_cli.experiments.loading.SHIPPED", tmp_path)
    assert isbl("reproduce").err.startswith("This takes about 7 minutes")
    page = Path("results/report.html").read_text(encoding="utf-8")
    assert 'id="first"' in page and 'id="second"' in page


def test_a_failure_costs_only_its_own_fits(isbl, config):
    near = {"learner": "KNeighborsClassifier", "params": {"n_neighbors": 50}}
    done = isbl("run", config(methods={"near": near, "laprr": None}), fails=True)
    assert "near failed in 2 of its fits" in done.err
    assert "could not predict with 40 labels" in done.err
    assert "Unfinished" not in done.out
    counts = pd.read_csv(RUNS).groupby(["method", "n_labeled"]).size().to_dict()
    assert counts == {("laprr", 40): 2, ("laprr", 100): 2, ("near", 100): 2}
    assert "near failed" in isbl("report").out
    kept = RUNS.read_bytes()
    assert "near failed" in isbl("run", config(methods={"near": near}, n_labeled=[40]), fails=True).err
    assert RUNS.read_bytes() == kept


def test_finalists_are_judged_on_the_costlier_counts_too(config, digits):
    near = {"learner": "KNeighborsClassifier", "grid": {"n_neighbors": [30, 1, 3]}}

    def scores(**tuning):
        path = config(methods={"near": near}, tuning={"validation_rows": 200} | tuning)
        return tune(load_experiment(str(path)), [digits])

    staged, whole = scores(n_labeled=[40], final_n_labeled=[100], finalists=2), scores()
    assert staged["finalist"].tolist() == [True, True, False]
    assert staged["validation_accuracy"][:2].tolist() == whole["validation_accuracy"][:2].tolist()


def test_a_candidate_that_fails_never_wins(isbl, config):
    near = {"learner": "KNeighborsClassifier", "grid": {"n_neighbors": [50, 39]}}
    done = isbl("tune", config(methods={"near": near}, tuning={"validation_rows": 200}), fails=True)
    assert yaml.safe_load(done.out)["methods"]["near"]["params"] == {"n_neighbors": 39}
    assert "1 of the candidates failed" in done.err
