"""A column's kind follows from its own cells, and they are read as their writer meant them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from isbl_cli.errors import UserError
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.notation import Notation
from isbl_cli.tables.reading import Chunk, open_table
from isbl_cli.tables.values import infer_kind, read_values

RNG = np.random.default_rng(0)
N = 400


def drawn(values):
    return [str(value) for value in RNG.choice(values, N)]


def with_strays(cells, strays):
    return [*cells[len(strays) :], *strays]


FRACTIONS = [f"{value:.3f}" for value in RNG.normal(size=N)]
AGES = drawn(range(18, 90))
KINDS = {
    "fractions with a typo": (with_strays(FRACTIONS, ["1.o5"]), "number"),
    "fractions with many gaps": (with_strays(FRACTIONS, ["unknown"] * 150), "number"),
    "ages with typos": (with_strays(AGES, ["3O", "old", "4l"]), "number"),
    "flags with a typo": (with_strays(drawn([0, 1]), ["l"]), "number"),
    "years": (drawn(range(1990, 2024)), "number"),
    "prices": (drawn([1299, 1499, 1999, 2499, 2999, 3999]), "number"),
    "packed dates": (drawn([20230101, 20230214, 20230307, 20230419, 20230523, 20231111]), "number"),
    "incomes": (drawn(range(20_000, 90_000)), "number"),
    "open-ended grades": (drawn(["0"] * 12 + ["1", "2", "3+"]), "category"),
    "tickets": (
        with_strays(drawn(range(10**4, 10**6)), [f"PC {n}" for n in range(17000, 17100)]),
        "category",
    ),
    "diagnoses": (with_strays(drawn(range(100, 999)), [f"V{n}" for n in range(50, 58)]), "category"),
    "masked": (drawn([f"{n}xx" for n in range(100, 900)]), "category"),
    "addresses": (drawn([f"192.168.100.{n}" for n in range(100, 250)]), "category"),
    "postcodes": (drawn([f"{n:05}" for n in RNG.integers(1000, 99999, 40)]), "category"),
    "part numbers": (drawn([f"{n}-{n + 7}-77" for n in range(10, 90)]), "category"),
    "seasons": (drawn([f"20{n}-{n + 1}" for n in range(10, 24)]), "category"),
    "rising": (np.cumsum(RNG.integers(1, 900, N)).astype(str).tolist(), "identifier"),
    "rising amounts": ([f"{n},20,500" for n in range(1, 90)], "number"),
    "falling": (np.cumsum(RNG.integers(1, 900, N))[::-1].astype(str).tolist(), "identifier"),
    "months": (drawn(["Mar-2011", "Jul-2012"]), "date"),
}


@pytest.mark.parametrize("case", KINDS)
def test_kind(case):
    cells, kind = KINDS[case]
    with open_table(pd.DataFrame({"a": cells}), ReadOptions()) as table:
        assert infer_kind(table, next(table.chunks()), "a") == kind


@pytest.mark.parametrize(
    ("text", "value"),
    {
        "₹100.50": 100.5,
        "CHF 1'200.50": 1200.5,
        "R$ 1.200,50": 1200.5,
        "12,50 zł": 12.5,
        "1,20,500": 120_500,
        "(12.50)": -12.5,
        "($1,012.50)": -1012.5,
        "$ (3.10)": -3.1,
        "-€5": -5,
        "12.50-": -12.5,
        " $ -  ": 0,
        "1\u202f234,5 %": 12.345,
        "'-inf": -np.inf,
        "QZ 500": np.nan,
        "(1) 2": np.nan,
    }.items(),
)
def test_number(text, value):
    np.testing.assert_allclose(Notation().numbers(pa.array([text]))[0], [value])


@pytest.mark.parametrize(
    ("texts", "moment"),
    [
        (["Mar-2011", "March 2011", "mar-11", "2011-03", "3/2011", "2011 Mar", "2011M03"], "2011-03-01"),
        (["26:30:00", "26:30", "1 day, 2:30:00", "1 days 02:30:00"], "1970-01-02 02:30"),
        (["14:30", "2:30 PM", "14:30:00"], "1970-01-01 14:30"),
    ],
)
def test_date(texts, moment):
    np.testing.assert_allclose(Notation().dates(pa.array(texts))[0], pd.Timestamp(moment).timestamp() / 86400)


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("src,x\n192.168.100.140,1.125\n192.168.100.141,1.375\n", [1.125, 1.375]),
        ('answers,x\n"1,2",1.125\n"1,2,3",1.375\n', [1.125, 1.375]),
        ("rate;x\n0,5;1.125\n7,25;1.375\n", [1125, 1375]),
        ("rate;x\n0,5;1.125\n7,25;1.5\n", [1.125, 1.5]),
        ("version;x\n1.2;1,125\n1.2.3;1,375\n", None),
    ],
)
def test_only_columns_of_numbers_tell_the_decimal_mark(tmp_path, content, values):
    (path := tmp_path / "t.csv").write_text(content)
    with open_table(path, ReadOptions()) as table:
        chunk = Chunk.join(list(table.chunks()))
        if values:
            assert read_values(table, chunk, "x", "number").to_pylist() == values
        else:
            with pytest.raises(UserError, match="--decimal"):
                read_values(table, chunk, "x", "number")
