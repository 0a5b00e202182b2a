"""Each format gives the cells that its writer meant."""

from datetime import timedelta
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow import parquet
from scipy.io import arff

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import as_text
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.reading import Chunk, open_table
from isbl_cli.tables.values import infer_kind, read_values


def read(path, **options):
    with open_table(Path(path), ReadOptions(**options)) as table:
        return table, Chunk.join(list(table.chunks()))


def cells(path, **options):
    table, chunk = read(path, **options)
    return {name: as_text(table.column(chunk, name)).to_pylist() for name in table.names}


ARFF = r"""% A comment
@RELATION 'a b'
@ATTRIBUTE 'flow rate' REAL
@attribute grade{ 3, 1, 2}
@attribute note string
@attribute class {'a, b', "it's"}

@DATA
1.5, 1, plain, 'a, b'
% Another
?,?,'it\'s 5%',"it's" % and a third
2,2,?,?
{0 7, 2 'x, y', 3 "it's"}
{}
"""


def test_arff(tmp_path):
    (path := tmp_path / "t.arff").write_text(ARFF)
    assert cells(path) == {
        "flow rate": ["1.5", "", "2", "7", "0"],
        "grade": ["1", "", "2", "3", "3"],
        "note": ["plain", "it's 5%", "", "x, y", ""],
        "class": ["a, b", "it's", "", "it's", "a, b"],
    }
    assert infer_kind(*read(path), "grade") == "category"


@pytest.mark.parametrize(
    ("line", "message"), [("1,2", "has 2 cells"), ("x,1,a,?", "'flow rate'"), ("{9 1}", "sparse entry")]
)
def test_bad_arff(tmp_path, line, message):
    (path := tmp_path / "t.arff").write_text(ARFF + line)
    with pytest.raises(UserError, match=message):
        read(path)


def test_published_arff_reads_as_in_scipy(public_data):
    path = public_data / "suite" / "hypothyroid.arff"
    (theirs, _), (table, chunk) = arff.loadarff(path), read(path)
    for name in theirs.dtype.names:
        ours = table.column(chunk, name)
        if theirs[name].dtype.kind == "f":
            np.testing.assert_array_equal(ours.to_numpy(zero_copy_only=False), theirs[name])
        else:
            assert [cell or "?" for cell in ours.to_pylist()] == theirs[name].astype(str).tolist()


PLAIN = {"size": ["1.5", "20.25", "3"], "town": ["Ely", "Rye", "Ely"], "kind": ["a", "b", "a"]}
GAPPY = PLAIN | {"town": ["New York", "", "Ely"], "kind": ["a", "b", ""]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (" size town  kind\n  1.5 Ely a\n20.25\tRye   b \n3 Ely a\n", PLAIN),
        (" size  town      kind\n  1.5  New York  a\n20.25            b\n    3  Ely\n", GAPPY),
        ('size town kind\n1.5 "New York" a\n20.25 "" b\n3 Ely ""\n', GAPPY),
        ("size,town,kind\n1.5,Ely,a\n\ufeffsize,town,kind\n20.25,Rye,b\nsize,town,kind\n3,Ely,a\n", PLAIN),
        (
            "Notes offered by prospectus\nsize,town,kind\n1.5,Ely,a\n\nLoans that do not meet the policy\n"
            "20.25,Rye,b\n3,Ely,a\nTotal amount funded in code 1: 5,,\n",
            PLAIN,
        ),
        (
            '{"size": 1.5, "town": "New York"}\n{"size": 20.25, "town": null, "kind": 1}\n\n'
            '{"kind": [1, "a"], "town": "Ely", "size": "3"}',
            GAPPY | {"kind": ["", "1", '[1,"a"]']},
        ),
        (
            'a\tb\tc\n1\t"new\tx\n2\tok\ty\n3\t12"\tz\n',
            {"a": [*"123"], "b": ['"new', "ok", '12"'], "c": [*"xyz"]},
        ),
        ('a\tb\n1\t"x\ny"\n2\t"z"\n', {"a": ["1", "2"], "b": ["x\ny", "z"]}),
        ('a,b\n"Dear Jo,\nthanks",1\nno,2\n', {"a": ["Dear Jo,\nthanks", "no"], "b": ["1", "2"]}),
        ("len, x, len, X\n1,2,3,4\n", {"len": ["1"], "x.1": ["2"], "len.1": ["3"], "X": ["4"]}),
        ("1,5;2,5\n3,5;4,5\n", {"column_1": ["1,5", "3,5"], "column_2": ["2,5", "4,5"]}),
        ("# a y\n1.5 2\n", {"a": ["1.5"], "y": ["2"]}),
        ("name\n" + "Jo Doe\n" * 9, {"name": ["Jo Doe"] * 9}),
        ("a,tags\n1,x|y\n2,x|z\n", {"a": ["1", "2"], "tags": ["x|y", "x|z"]}),
    ],
)
def test_text(tmp_path, content, expected):
    (path := tmp_path / "t.txt").write_text(content, encoding="utf-8")
    assert cells(path) == expected


def test_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(UserError, match="limit"):
        read(tmp_path / "t.xlsx")


def test_long_cell(tmp_path):
    long = "one, two; three " * 20_000
    pd.DataFrame({"n": [1, 2], "text": [long, "short"]}).to_csv(tmp_path / "t.csv", index=False)
    assert cells(tmp_path / "t.csv")["text"] == [long, "short"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", 'a,b,c\n0,p,q\n1,"new,x\n2,ok,y\n3,12",z\n', "line 3 opens a quote"),
        ("t.csv", 'a,b\n0,p\n\n1,"new\n2,ok\n3,ok\n', "line 4 opens a quote"),
        ("t.csv", "a,b,c\n1,2,3\n4,5,6\nred big round ripe;sweet;ok\n", "line 4, "),
        ("t.csv", "a,b\n1," + "x" * 2**23, "4 MB"),
        ("t.csv", "a,b\n" + "1,2\n" * 600_000 + '1,"' + "x\n" * 2**23, "4 MB"),
        ("t.csv", "ab" * 100_000, "no rows"),
        ("t.json", '[{"a": 1},\n{"a": 2}]', "not read JSON files"),
        ("t.jsonl", '{"a": 1}\n{"a": \n', "is not JSON"),
        ("t.txt", "+1 1:0.5 3:1\n-1 2:1 3:4\n", "LIBSVM"),
        ("t.dta", "a,b\n1,2\n", "Stata"),
        ("t.csv", "<!DOCTYPE html>\n<html>", "HTML"),
    ],
    ids=range(11),
)
def test_refusal_names_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path / name)


def test_parquet_of_every_type(isbl, fit, few):
    ids = [UUID(int=n**9) for n in range(len(few))]
    table = pa.Table.from_pandas(few.drop(columns=["valve", "pressure"]))
    for name, column in {
        "uuid": pa.array([each.bytes for each in ids], pa.uuid()),
        "blob": pa.array([b"\xff" + each.bytes for each in ids]),
        "valve": pa.array(few["valve"].tolist(), pa.string_view()),
        "pressure": pa.array(few["pressure"].to_numpy(np.float16)),
        "vector": pa.array([[n, 0.5] for n in range(len(few))]),
        "record": pa.array([{"a": n % 2} for n in range(len(few))]),
    }.items():
        table = table.append_column(name, column)
    parquet.write_table(table, "t.parquet")
    fit("t.parquet", "--ignore", "record")
    for output in ("p.csv", "p.parquet"):
        isbl("predict", "m.isbl", "t.parquet", "-o", output)
    assert parquet.read_table("p.parquet")["vector"] == table["vector"]
    written = cells("p.csv")
    assert (written["uuid"][2], written["vector"][2]) == (str(ids[2]), "[2.0,0.5]")
    assert written["prediction"][:60] == few["state"][:60].tolist()


def test_unnamed_index_is_no_feature(tmp_path):
    pd.DataFrame({"x": 1.5}, index=[7, 7, 90, 3]).to_parquet(tmp_path / "t.parquet")
    table, chunk = read(tmp_path / "t.parquet")
    assert [infer_kind(table, chunk, name) for name in table.names] == ["number", "identifier"]


def test_folder_of_parts(tmp_path):
    for part, kind in (("y=1/part.2", None), ("y=1/part.10", "a"), ("y=2/part.0", "b")):
        (tmp_path / part).parent.mkdir(exist_ok=True)
        pd.DataFrame({"kind": [kind]}).to_parquet(tmp_path / f"{part}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert cells(tmp_path) == {"kind": ["", "a", "b"], "y": ["1", "1", "2"]}


def test_workbook_with_a_hidden_sheet_and_durations(tmp_path):
    book = Workbook()
    for row in (["n", "took"], [1, timedelta(hours=6)], [2, timedelta(hours=36)]):
        book.active.append(row)
    book.create_sheet("lists").append(["yes", "no"])
    book["lists"].sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    table, chunk = read(tmp_path / "t.xlsx")
    assert read_values(table, chunk, "took", infer_kind(table, chunk, "took")).to_pylist() == [0.25, 1.5]
