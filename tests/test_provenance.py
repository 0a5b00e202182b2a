"""A fit's identity changes with the code that it runs, and with no other."""

import shutil

import pytest

from isbl_cli.datasets import Dataset
from isbl_cli.experiments import source
from isbl_cli.experiments.config import Config
from isbl_cli.experiments.provenance import fit_code

METHODS = {
    "isbl": {},
    "lapsvm": {},
    "boosted-intensional": {},
    "isbl-plus": {},
    "patches": {"learner": "bls", "patches": {}},
    "picked": {"learner": "bls", "pick": "typical"},
}
MNIST = Dataset("mnist", None, {}, [])
ANY_USE = "\nprint()\n"  # a statement that binds no name counts for all who use its module


@pytest.fixture(scope="module")
def changed_by(tmp_path_factory):
    """Edit a copy of the source, and say which methods' fits on MNIST get a new identity."""
    methods = {name: {"learner": name} | method for name, method in METHODS.items()}
    config = Config(dataset="mnist", n_labeled=[100], methods=methods)
    package = shutil.copytree(source.PACKAGE, tmp_path_factory.mktemp("source") / "isbl_cli")

    def identities():
        source.reachable_code.cache_clear()
        source._statements.cache_clear()
        return {name: fit_code(MNIST, method) for name, method in config.methods.items()}

    def edit(pattern, change):
        files = {file: file.read_text(encoding="utf-8") for file in package.glob(pattern)}
        assert any(change(text) != text for text in files.values())
        for file, text in files.items():
            file.write_text(change(text), encoding="utf-8")
        after = identities()
        for file, text in files.items():
            file.write_text(text, encoding="utf-8")
        return {name for name in before if before[name] != after[name]}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "PACKAGE", package)
        before = identities()
        yield edit
    identities()


def test_comments_docstrings_and_unused_functions_change_nothing(changed_by):
    def reword(text):
        return text.replace('    """The ', '    """A ') + "\n# A remark.\n"

    assert not changed_by("**/*.py", reword)
    assert not changed_by("learners/core/*.py", lambda text: text + "\ndef unused(): return 1\n")


@pytest.mark.parametrize(
    ("files", "methods"),
    [
        ("tables/*.py", []),
        ("datasets/nsl_kdd.py", []),
        ("datasets/mnist.py", METHODS),
        ("experiments/splits.py", METHODS),
        ("learners/plus/*.py", ["isbl-plus"]),
        ("learners/papers/hinge.py", ["lapsvm"]),
        ("learners/papers/boosting.py", ["boosted-intensional"]),
        ("encoders/images.py", ["patches"]),
    ],
)
def test_an_edit_reaches_the_fits_that_run_it(changed_by, files, methods):
    assert changed_by(files, lambda text: text + ANY_USE) == set(methods)


def test_a_constant_counts(changed_by):
    changed = changed_by("learners/graph/selection.py", lambda text: text + "\n_N_NEIGHBORS = 11\n")
    assert "picked" in changed
    assert "isbl" not in changed
