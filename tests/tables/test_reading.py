"""A file as users really save it gives the clean file's model, or a message that names the cause."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from isbl_cli import load_model
from isbl_cli.tables.notation import Notation


def csv(table, **options):
    return table.to_csv(index=False, **options).encode()


def respelt(table):
    messy = table.assign(valve=" " + table["valve"].str.upper())
    messy.loc[::7, "state"] = messy["state"][::7].str.upper() + " "
    return csv(messy.rename(columns=lambda name: f" {name.title()} "))


def with_dates(form):
    return lambda table: csv(table.assign(day=pd.to_datetime(table["day"]).dt.strftime(form)))


SAVED_AS = {
    "semicolons": lambda t: csv(t, sep=";", decimal=","),
    "tabs": lambda t: csv(t, sep="\t"),
    "windows": lambda t: b"\xef\xbb\xbf" + csv(t, lineterminator="\r\n"),
    "title": lambda t: b"Readings, March\n\n" + csv(t),
    "padded title": lambda t: b"Readings,,,,,,\n,,,,,,\n" + csv(t),
    "blank rows": lambda t: b"\n\n" + csv(t).replace(b"\n1010,", b"\n\n,,,,,,\n1010,") + b"\n \n",
    "gzip": lambda t: gzip.compress(csv(t)),
    "case and spaces": respelt,
    "day first": with_dates("%d/%m/%Y"),
    "month first": with_dates("%m/%d/%Y"),
    "month names": with_dates("%d %b %Y"),
    "sorted": lambda t: csv(t.sort_values("state")),
    "columns moved": lambda t: csv(t.iloc[:, ::-1]),
}


@pytest.fixture
def agrees(fit, few):
    fit("few.csv", model="clean.isbl")
    clean = load_model("clean.isbl")

    def check(path):
        model = load_model("m.isbl")
        assert model.classes_.tolist() == clean.classes_.tolist() == ["-2", "Leak", "normal"]
        np.testing.assert_allclose(model.predict_proba(path), clean.predict_proba(path), atol=1e-5)
        ours, theirs = (np.sort(clean.predict_proba(each), axis=0) for each in (path, "few.csv"))
        np.testing.assert_allclose(ours, theirs, atol=1e-5)

    return check


@pytest.mark.parametrize("way", SAVED_AS)
def test_text_as_users_save_it(fit, few, agrees, way):
    Path("other.csv").write_bytes(SAVED_AS[way](few))
    fit("other.csv")
    agrees("other.csv")


@pytest.mark.parametrize(("name", "write"), [("t.parquet", "to_parquet"), ("t.xlsx", "to_excel")])
def test_other_formats(fit, few, agrees, name, write):
    getattr(few, write)(name, index=False)
    fit(name)
    agrees(name)


def test_no_header_from_standard_input(fit, few, agrees):
    Path("bare.csv").write_bytes(csv(few, header=False))
    fit("-", "--label", "last", stdin=csv(few, header=False))
    agrees("bare.csv")


def test_images_in_npz(isbl, fit):
    X, y = load_digits(return_X_y=True)
    np.savez("few.npz", X=X[:600].reshape(-1, 8, 8), y=np.where(np.arange(600) < 60, y[:600], -1))
    np.savez("test.npz", X=X[600:].reshape(-1, 8, 8), y=y[600:])
    assert "--unlabeled='-1'" in fit("few.npz", "--label", "y", fails=True).err
    assert "8 × 8 images" in fit("few.npz", "--label", "y", "--unlabeled=-1", "--image-shape", "8x8").out
    assert json.loads(isbl("evaluate", "m.isbl", "test.npz", "--json").out)["accuracy"] > 0.8


def test_columns_are_shown_and_can_be_overridden(isbl, fit, few):
    few.assign(user=[f"u{n}" for n in range(400)]).to_csv("t.csv", index=False)

    def kinds(*options):
        fit("t.csv", *options)
        return [column["kind"] for column in json.loads(isbl("info", "m.isbl", "--json").out)["columns"]]

    assert kinds() == ["ignored", "date", "number", "number", "category", "ignored", "ignored", "ignored"]
    assert kinds("--numeric", "id", "--ignore", "2")[:2] == ["number", "ignored"]


def test_thousands_of_categories_stay_narrow(fit, readings):
    table = readings(6000).assign(town=np.random.default_rng(0).integers(2500, size=6000).astype(str))
    table.assign(town="t" + table["town"]).to_csv("t.csv", index=False)
    fit("t.csv")
    assert load_model("m.isbl").model_.encoding.width < 400


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: csv(t.drop(columns="flow")), "no column 'flow'"),
        (
            lambda t: csv(t.assign(flow=t["flow"].astype(str).where(t.index != 6, "high"))),
            "row 7, column 'flow'",
        ),
        (lambda t: csv(t) + b"1,2,3\n", "has 3 cells"),
        (lambda t: csv(t[:0]), "no rows"),
        (lambda t: b"", "empty"),
        (lambda t: csv(t.assign(site="Zürich")).decode().encode("cp1252"), "--encoding"),
        (lambda t: gzip.compress(csv(t))[:500], "cannot be read"),
    ],
)
def test_bad_table_names_the_cause_and_writes_nothing(isbl, fit, few, change, message):
    fit("few.csv")
    Path("bad.csv").write_bytes(change(few))
    assert message in isbl("predict", "m.isbl", "bad.csv", "-o", "out.csv", fails=True).err
    assert not Path("out.csv").exists()


def test_ambiguous_dates_are_refused(fit, few):
    few.assign(day=[f"0{1 + n % 9}/0{1 + n % 7}/2024" for n in range(400)]).to_csv("t.csv", index=False)
    assert "--day-first" in fit("t.csv", fails=True).err
    fit("t.csv", "--day-first")


def test_limits(fit, few):
    assert "more than 200" in fit("few.csv", "--label", "id", fails=True).err
    Path("wide.csv").write_text(("1," * 6000 + "1\n") * 5)
    assert "limit is 5,000" in fit("wide.csv", "--label", "last", fails=True).err


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=20), st.sampled_from(["{:.2f}", "{:,.2f}"])
)
def test_numbers_read_alike_with_either_decimal_mark(cents, form):
    written = [form.format(value / 100) for value in cents]
    for texts in (written, [text.translate(str.maketrans(",.", ".,")) for text in written]):
        values, unreadable = Notation().numbers(pa.array(texts))
        assert not unreadable.any()
        np.testing.assert_allclose(values, np.array(cents) / 100)
