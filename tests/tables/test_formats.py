"""Each format gives the cells that its writer meant."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import arff

from isbl_cli.errors import UserError
from isbl_cli.tables.cells import as_text
from isbl_cli.tables.formats import ReadOptions
from isbl_cli.tables.reading import Chunk, open_table
from isbl_cli.tables.values import infer_kind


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
