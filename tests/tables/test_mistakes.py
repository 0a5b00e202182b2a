"""Slips that must neither lose work nor pass in silence."""

from pathlib import Path

import pandas as pd
import pytest

from isbl_cli import load_model


@pytest.mark.parametrize("option", ["--numeric", "--date"])
def test_words_forced_to_another_kind_are_reported(fit, few, option):
    assert "row 1, column 'valve'" in fit("few.csv", option, "valve", fails=True).err


def test_predict_spares_another_model(isbl, fit, few):
    fit("few.csv")
    Path("other.isbl").write_bytes(saved := Path("m.isbl").read_bytes())
    assert "is a model" in isbl("predict", "m.isbl", "few.csv", "-o", "other.isbl", fails=True).err
    assert Path("other.isbl").read_bytes() == saved


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_suggested_rows_join_back_in_the_tables_encoding(isbl, fit, readings, encoding):
    table = readings(classes=("fuité", "normal")).assign(site="Orléans")
    table.assign(state="").to_csv("t.csv", index=False, encoding=encoding)
    isbl("suggest", "t.csv", "--label", "state", "--encoding", encoding, "-o", "f.csv")
    filled = pd.read_csv("f.csv", encoding=encoding)
    filled.assign(state=table.state[filled.row - 1].tolist()).to_csv("f.csv", index=False, encoding=encoding)
    fit("t.csv", "--labels", "f.csv", "--encoding", encoding)
    assert load_model("m.isbl").classes_.tolist() == ["fuité", "normal"]


def test_wrong_labels_file_names_the_remedy(fit, few):
    assert "that isbl suggest wrote" in fit("few.csv", "--labels", "few.csv", fails=True).err
    with pd.ExcelWriter("f.xlsx") as book:
        few.head().to_excel(book, sheet_name="A")
        few.head().to_excel(book, sheet_name="B")
    assert "one sheet" in fit("few.csv", "--labels", "f.xlsx", fails=True).err
