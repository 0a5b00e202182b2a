"""--jobs and --scheduler give what one process gives."""

import os
import socket
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

from isbl_cli import load_model
from isbl_cli.errors import UserError
from isbl_cli.workers import Workers


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as started:
        yield started


@pytest.fixture
def shards(isbl, few, readings):
    """Two shards bring new classes of their own, and one has no labels."""
    readings(seed=1, classes=("leak", "normal", "-2", "jam")).to_csv("a.csv", index=False)
    readings(seed=2).drop(columns="state").to_csv("b.csv", index=False)
    readings(seed=3, classes=("leak", "burst", "-2", "jam")).to_csv("c.csv", index=False)
    return ["few.csv", "a.csv", "b.csv", "c.csv"]


def assert_same_model(first, second):
    ours, theirs = load_model(first), load_model(second)
    assert ours.classes_.tolist() == theirs.classes_.tolist() == ["-2", "Leak", "normal", "jam", "burst"]
    np.testing.assert_array_equal(ours.learner_.class_count_, theirs.learner_.class_count_)
    np.testing.assert_allclose(ours.learner_.weights_, theirs.learner_.weights_, atol=1e-4)


def test_shards_equal_updates_in_turn(isbl, fit, shards):
    assert "counts once" in fit(*shards, "a.csv", "--method", "isbl", model="summed.isbl").err
    fit(shards[0], "--method", "isbl")
    for shard in shards[1:]:
        isbl("update", "m.isbl", shard)
    assert_same_model("summed.isbl", "m.isbl")


def test_fit_elsewhere(fit, shards, cluster):
    fit(*shards)
    for where in (["--jobs", 2], ["--scheduler", cluster.scheduler_address]):
        fit(*shards, *where, model="elsewhere.isbl")
        assert_same_model("elsewhere.isbl", "m.isbl")
    Path("b.csv").write_text("a,b\n1,2\n")
    assert "b.csv has no column" in fit(*shards, *where, model="x.isbl", fails=True).err


def test_experiment_elsewhere(isbl, config, cluster):
    def accuracies(out, *where):
        isbl("run", config(), "--out", out, *where, "--plugin", "mine.py", "--set", "methods.Mine={}")
        return pd.read_csv(f"{out}/tiny/runs.csv").drop(columns="fit_seconds")

    Path("mine.py").write_text("from isbl_cli import LapRRClassifier\nclass Mine(LapRRClassifier): pass")
    serial = accuracies("serial")
    pd.testing.assert_frame_equal(accuracies("jobs", "--jobs", 2), serial)
    pd.testing.assert_frame_equal(accuracies("dask", "--scheduler", cluster.scheduler_address), serial)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_worker_killed_midway(fit, shards, cluster):
    """One shard is a pipe, so its worker is sure to be in the middle of it when it is killed."""
    fit(*shards)
    Path("c.csv").rename("real.csv")
    os.mkfifo("c.csv")
    with Client(cluster, set_as_default=False) as client:
        workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]

    def kill_the_reader():
        with Path("c.csv").open("wb"):  # opens once a worker is reading
            Path("real.csv").replace("c.csv")
            for worker in workers:
                worker.kill()
            time.sleep(0.2)

    killer = threading.Thread(target=kill_the_reader, daemon=True)
    killer.start()
    fit(*shards, "--scheduler", cluster.scheduler_address, model="survivor.isbl")
    killer.join(5)
    assert not any(worker.is_running() for worker in workers)
    assert_same_model("survivor.isbl", "m.isbl")


def test_no_scheduler(fit, few, monkeypatch):
    monkeypatch.setattr("isbl_cli.workers._CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "No Dask scheduler" in fit("few.csv", "--scheduler", address, fails=True).err


def test_killed_process_is_explained():
    with pytest.raises(UserError, match="fewer --jobs"):
        list(Workers(jobs=2).map(lambda _, status: os._exit(status), None, [1, 1]))


def test_lost_scheduler_is_explained(monkeypatch):
    monkeypatch.setattr("isbl_cli.workers._CONNECT_SECONDS", 0.5)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=1, processes=False, **options) as doomed:
        results = Workers(scheduler=doomed.scheduler_address).map(max, 0, range(50))
        assert next(results) == 0
    with pytest.raises(UserError, match="was lost"):
        list(results)
