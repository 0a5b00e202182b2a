import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.ensemble import VotingClassifier

from isbl_cli.experiments import plugins
from isbl_cli.experiments.loading import load_experiment

RUNS = Path("results/tiny/runs.csv")
SOURCE = """
import numpy as np
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import NearestCentroid


class Ridge(RidgeClassifier):
    def fit(self, X, y):
        assert y.min() >= 0
        return super().fit(X, y)


class Plain:
    semi_supervised = True

    def __init__(self, power=2):
        self.power = power

    def fit(self, X, y):
        assert (y == -1).any()
        self.classes = np.unique(y[y >= 0])
        self.means = np.array([X[y == label].mean(axis=0) for label in self.classes])

    def predict(self, X):
        return self.classes[(abs(X[:, None] - self.means) ** self.power).sum(axis=2).argmin(axis=1)]


class Broken(Plain):
    def predict(self, X):
        return {}["missing"]
"""


@pytest.fixture
def plugin(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(SOURCE)
    return path


@pytest.fixture
def path(config):
    bagged = {
        "learner": "BaggingClassifier",
        "params": {"estimator": {"learner": "Ridge"}, "n_estimators": 2},
    }
    methods = {"Plain": {"grid": {"power": [0, 2]}}, "bagged": bagged, "laprr": None}
    return config(methods=methods, seeds=1, n_labeled=[60], tuning={"validation_rows": 200})


def test_editing_a_plugin_refits_its_rows_and_no_others(isbl, path, plugin):
    assert "bagged gets only the labelled rows" in isbl("run", path, "--plugin", plugin).err
    before = pd.read_csv(RUNS).set_index("method")
    assert before["accuracy"].min() > 0.6
    plugin.write_text(SOURCE.replace("power=2", "power=0"))
    assert "1 of 3 fits are already" in isbl("run", path, "--plugin", plugin).err
    after = pd.read_csv(RUNS).set_index("method")
    assert after.loc["laprr"].equals(before.loc["laprr"])
    assert after.loc["Plain", "accuracy"] < 0.2


def test_a_config_alone_runs_no_file(isbl, path, plugin):
    assert "add --plugin" in isbl("run", path, fails=True).err
    assert "unknown key" in isbl("run", path, "--set", f"plugin={plugin}", fails=True).err


def test_tuning_and_streams(isbl, path, plugin, config):
    assert yaml.safe_load(isbl("tune", path, "--plugin", plugin).out)["methods"]["Plain"]["params"] == {
        "power": 2
    }
    stream = {"batches": 2, "labeled": 50, "unlabeled": 50}
    path = config(methods={"Plain": {"retrain": True}}, stream=stream, n_labeled=None, n_rows=None, seeds=1)
    isbl("incremental", path, "--plugin", plugin)
    assert pd.read_csv(RUNS)["n_labeled"].tolist() == [50, 100]


def test_other_processes_get_the_plugin_and_report_its_failure(isbl, path, plugin):
    options = ["--method", "Broken", "--method", "Plain", "--jobs", 2]
    message = isbl("run", path, "--plugin", plugin, *options, fails=True).err
    assert f"KeyError: 'missing' ({plugin}, line {len(SOURCE.splitlines())})" in message
    assert pd.read_csv(RUNS)["method"].tolist() == ["Plain"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\nimport absent_module", "mine.py, line 2"),
        ("def (", "SyntaxError"),
        ("from sklearn.svm import SVC", "no class with"),
        ("import sklearn.svm\nclass SVC(sklearn.svm.SVC): pass", "already called SVC"),
    ],
)
def test_bad_plugin(isbl, path, plugin, source, message):
    plugin.write_text(source)
    assert message in isbl("run", path, "--plugin", plugin, fails=True).err


def test_a_package_is_imported_only_for_its_own_learner(isbl, config, tmp_path, monkeypatch, request):
    (tmp_path / "their_package.py").write_text(SOURCE)
    (info := tmp_path / "theirs-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[isbl.learners]\ntheirs = their_package:Plain\n")
    monkeypatch.syspath_prepend(tmp_path)
    plugins._installed.cache_clear()
    request.addfinalizer(plugins._installed.cache_clear)
    path = config(seeds=1, n_labeled=[60])
    assert "Did you mean 'theirs'" in isbl("run", path, "--method", "their", fails=True).err
    assert "their_package" not in sys.modules
    isbl("run", path, "--method", "theirs")
    assert pd.read_csv(RUNS)["accuracy"].item() > 0.6


def test_meta_estimators_nest(isbl, config):
    tree = {"learner": "DecisionTreeClassifier"}
    members = [["tree", tree], ["bayes", {"learner": "BernoulliNB"}]]
    methods = {
        "vote": {"learner": "VotingClassifier", "params": {"estimators": members, "tree__max_depth": 7}},
        "self": {
            "learner": "SelfTrainingClassifier",
            "params": {"estimator": {"learner": "LogisticRegression"}},
        },
    }
    path = config(methods=methods, seeds=1, n_labeled=[100])
    vote = load_experiment(str(path)).config.methods["vote"].build(seed=3)
    assert isinstance(vote, VotingClassifier)
    assert (vote.estimators[0][1].max_depth, vote.estimators[0][1].random_state) == (7, 3)
    isbl("run", path)
    assert pd.read_csv(RUNS)["accuracy"].min() > 0.55
