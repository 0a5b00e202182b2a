import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import load_iris, load_wine

from isbl_cli.datasets import DataFolder
from isbl_cli.experiments.fitting import Trial
from isbl_cli.experiments.loading import load_experiment
from isbl_cli.experiments.splits import make_split
from isbl_cli.reporting.ranking import Ranking

FOLDER = Path("results/tiny")
METHODS = {"laprr": None, "chance": {"learner": "DummyClassifier"}, "ridge": {"learner": "RidgeClassifier"}}


@pytest.fixture
def wine(tmp_path):
    """A table on a loopback server, as a config names it."""
    (served := tmp_path / "served").mkdir()
    load_wine(as_frame=True).frame.rename(columns={"target": "grape"}).to_csv(served / "a b.csv", index=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        digest = hashlib.sha256((served / "a b.csv").read_bytes()).hexdigest()
        url = f"http://127.0.0.1:{server.server_port}/a%20b.csv?raw=1"
        yield {"name": "wine", "url": url, "sha256": digest, "label": "grape"}
        server.shutdown()


@pytest.fixture
def many(config, tmp_path):
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    return partial(config, methods=METHODS, table={"label": "target"}, n_labeled=[30])


def test_names_paths_and_addresses(isbl, many, wine, tmp_path):
    isbl("run", many(dataset=["digits", "iris.csv"]))
    done = isbl("run", many(dataset=["digits", "iris.csv", wine]))
    assert "12 of 18 fits are already" in done.err
    assert "Friedman" in done.out
    runs = pd.read_csv(FOLDER / "runs.csv")
    assert runs.groupby("dataset")["n_unlabeled"].max().to_dict() == {
        "digits": 270,
        "iris.csv": 82,
        "wine": 104,
    }
    pairs = pd.read_csv(FOLDER / "pairs.csv").set_index(["a", "b"])
    assert pairs.loc[("laprr", "chance"), ["wins", "ties", "losses"]].tolist() == [3, 0, 0]
    assert "chance (3.0)" in (FOLDER / "ranks-30.svg").read_text()
    (tmp_path / "served" / "a b.csv").unlink()
    assert "18 of 18" in isbl("run", "tiny.yaml").err


def test_the_hash_is_checked_on_download_and_on_disk(isbl, many, wine):
    assert "wrong SHA-256" in isbl("run", many(dataset=wine | {"sha256": "0" * 64}), fails=True).err
    Path("data/mine").mkdir()
    Path("data/mine/wine.csv").write_text("other")
    assert "Move it away" in isbl("run", many(dataset=wine | {"folder": "mine"}), fails=True).err
    assert Path("data/mine/wine.csv").read_text() == "other"


def test_a_method_that_fails_on_one_data_set_is_not_ranked(isbl, many):
    picky = {"learner": "RandomForestClassifier", "params": {"monotonic_cst": [0] * 4}}
    pd.read_csv("iris.csv").query("target > 0").to_csv("two.csv", index=False)
    path = many(dataset=["digits", "two.csv"], methods=METHODS | {"picky": picky}, seeds=1)
    assert "Not ranked, for lack of results on some data sets: picky" in isbl("run", path, fails=True).out
    assert len(pd.read_csv(FOLDER / "pairs.csv")) == 3


def test_a_table_reaches_the_learner_as_encoded(many):
    experiment = load_experiment(str(many(dataset=["iris.csv"])))
    config, (iris,) = experiment.config, experiment.load_data(DataFolder(Path()))
    split = make_split(config, iris, 0)
    np.testing.assert_array_equal(np.sort(split.train.X, axis=0), np.sort(iris.train.X, axis=0))
    assert next(Trial(config, iris, split).fits(config.methods["laprr"], [30])).learner.scaling == "global"


@given(st.integers(0, 1000), st.integers(3, 5))
def test_statistics_follow_their_definitions(seed, k):
    n = 14
    scores = pd.DataFrame(
        np.random.default_rng(seed).normal(np.arange(k) / 2, size=(n, k)), columns=list("abcde")[:k]
    )
    ranking, ranks = Ranking(1, scores), (-scores.to_numpy()).argsort().argsort().mean(axis=0) + 1
    assert ranking.ranks.sort_index().tolist() == pytest.approx(ranks)
    statistic = 12 * n / (k * (k + 1)) * ((ranks**2).sum() - k * (k + 1) ** 2 / 4)  # Demšar (2006)
    assert ranking.friedman == pytest.approx(stats.chi2.sf(statistic, k - 1))
    raw = sorted((stats.wilcoxon(scores[a], scores[b]).pvalue, a, b) for a, b in combinations(scores, 2))
    holm = np.maximum.accumulate([min(1, p * (len(raw) - i)) for i, (p, _, _) in enumerate(raw)])
    assert [ranking.p_values.loc[a, b] for _, a, b in raw] == pytest.approx(holm)


def test_methods_that_always_tie():
    ranking = Ranking(1, pd.DataFrame({name: [0.5, 0.7, 0.9] for name in "abc"}))
    assert (ranking.friedman, ranking.p_values.loc["a", "b"], ranking.record("a", "b")) == (1, 1, (0, 3, 0))
