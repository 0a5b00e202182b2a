import errno
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from isbl_cli import load_model

VERSION_1 = Path(__file__).with_name("version-1")


@pytest.mark.parametrize("method", ["isbl-plus", "isbl", "bls", "images"])
def test_version_1_files_predict_and_update(method):
    table = pd.read_csv(VERSION_1 / "table.csv")
    model = load_model(VERSION_1 / f"{method}.isbl")
    expected = json.loads((VERSION_1 / "probabilities.json").read_text())[method]
    np.testing.assert_allclose(model.predict_proba(table[:5]), expected, atol=1e-4)
    assert model.update(table[:30]).n_rows == 30
    assert len(model.history_) == 2


@pytest.mark.parametrize("name", ["isbl-plus", "isbl", "images", "export"])
def test_version_2_files_predict_and_update(name):
    folder, table = VERSION_1.with_name("version-2"), pd.read_csv(VERSION_1 / "table.csv")
    model = load_model(folder / f"{name}.isbl")
    expected = json.loads((folder / "probabilities.json").read_text())[name]
    np.testing.assert_allclose(model.predict_proba(table[:5]), expected, atol=1e-4)
    assert (model.model_.rows is not None) == (name in ("isbl-plus", "images"))
    assert name == "export" or model.update(table[:30]).n_rows == 30


def test_saved_and_loaded_it_updates_as_before(fit, few, readings):
    fit("few.csv")
    kept = load_model("m.isbl")
    kept.update(readings(seed=1))
    kept.save("again.isbl")
    loaded = load_model("again.isbl")
    for model in (kept, loaded):
        model.update(readings(5, seed=2))
    np.testing.assert_array_equal(kept.predict_proba("few.csv"), loaded.predict_proba("few.csv"))


def rewritten(change):
    def write(_):
        with zipfile.ZipFile("m.isbl") as old, zipfile.ZipFile("new.zip", "w") as new:
            for name in old.namelist():
                new.writestr(name, change(old.read(name)) if name == "model.json" else old.read(name))
        return Path("new.zip").read_bytes()

    return write


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda whole: whole[: len(whole) // 2], "damaged"),
        (lambda whole: whole[:9000] + b"flipped!" + whole[9008:], "damaged"),
        (lambda whole: b"a,b\n1,2\n", "not an isbl model"),
        (rewritten(lambda text: text.replace(b'"format_version": 2', b'"format_version": 3')), "newer"),
        (rewritten(lambda text: text.replace(b'"broad-map"', b'"os.system"')), "damaged"),
    ],
)
def test_bad_file_is_refused(isbl, fit, few, damage, message):
    fit("few.csv")
    Path("bad.isbl").write_bytes(damage(Path("m.isbl").read_bytes()))
    assert message in isbl("info", "bad.isbl", fails=True).err


def test_full_disk_leaves_the_old_model(isbl, fit, few, readings, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    fit("few.csv")
    readings(seed=1).to_csv("new.csv", index=False)
    before = Path("m.isbl").read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    assert "No space" in isbl("update", "m.isbl", "new.csv", fails=True).err
    assert Path("m.isbl").read_bytes() == before
    assert not list(Path().glob(".*.part"))


def test_two_updates_at_once_lose_neither(fit, few, readings):
    fit("few.csv")
    for seed in (1, 2):
        readings(seed=seed).to_csv(f"{seed}.csv", index=False)
    command = [sys.executable, "-m", "isbl_cli", "update", "m.isbl"]
    assert [run.wait() for run in [subprocess.Popen([*command, f"{n}.csv"]) for n in (1, 2)]] == [0, 0]
    assert {batch.source for batch in load_model("m.isbl").history_} == {"few.csv", "1.csv", "2.csv"}
