"""Labels reach the rows that the user saw, whatever has happened to either file since."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from isbl_cli.errors import UserError
from isbl_cli.tables.filled import read_filled
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.labels import LabelRule
from isbl_cli.tables.reading import open_table

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "account": 10**17 + RNG.integers(10**16, size=200),
        "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(10**6, size=200), "s"),
        "x": RNG.normal(size=200),
        "zip": RNG.choice(["02134", "10001", ""], 200),
        "note": RNG.choice(["=1+1", "Fine", "NA"], 200),
    }
)
PICKED = np.arange(3, 200, 10)


def sheet(table=TABLE):
    """Each label names its row, so a wrong join shows."""
    return table.loc[PICKED].assign(row=PICKED + 1, picked="suggest", y=[f"r{n}" for n in PICKED])


def respelt(rows):
    return rows.assign(
        account=[f"{value:.5E}".replace(".", ",") for value in rows["account"]],
        when=rows["when"].dt.strftime("%m/%d/%Y %H:%M"),
        x=rows["x"].round(2),
        zip=rows["zip"].str.lstrip("0"),
        note=rows["note"].replace({"=1+1": "'=1+1", "NA": ""}),
    ).sample(frac=1, random_state=0)


@pytest.fixture
def join(tmp_path):
    def run(table, rows, **saving):
        table.to_csv(tmp_path / "t.csv", index=False)
        rows.to_csv(tmp_path / "f.csv", index=False, **saving)
        with open_table(Path(tmp_path / "t.csv"), ReadOptions()) as opened:
            filled = read_filled([tmp_path / "f.csv"], opened, LabelRule("y"))
        assert filled.picked == set(filled.labels)
        return {label: table.index[row - 1] for row, label in filled.labels.items()}

    return run


RIGHT = {f"r{n}": n for n in PICKED}
CHANGES = {
    "none": TABLE,
    "sorted": TABLE.sort_values("x"),
    "row inserted": pd.concat([TABLE[:170], TABLE[:1].assign(x=9.0).rename(index={0: -1}), TABLE[170:]]),
    "rows deleted": TABLE.drop([0, 50]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_rows_are_found_by_content(join, change):
    assert join(CHANGES[change], sheet()) == RIGHT
    assert join(CHANGES[change], respelt(sheet()), sep=";", decimal=",") == RIGHT


def test_a_corrected_cell_passes_only_while_no_row_has_moved(join):
    rows = sheet()
    rows.loc[13, "x"] = 5.0
    assert join(TABLE, rows) == RIGHT
    with pytest.raises(UserError, match="numbered 14 in"):
        join(CHANGES["row inserted"], rows)


def test_remarks_and_serial_dates_pass_while_no_row_has_moved(join):
    assert join(TABLE.assign(note=""), sheet().assign(note="checked", when=45292)) == RIGHT


@pytest.mark.parametrize("table", [TABLE.drop(193), TABLE[:100], TABLE.assign(x=TABLE["x"] + 1)])
def test_a_row_that_is_gone_is_named(join, table):
    with pytest.raises(UserError, match="is not in"):
        join(table, sheet())


def test_equal_rows_each_keep_a_label(join):
    twins = pd.DataFrame({"a": np.arange(200) % 3, "b": "x"})
    found = join(twins.sort_values("a"), sheet(twins))
    assert {label: row % 3 for label, row in found.items()} == {label: n % 3 for label, n in RIGHT.items()}
