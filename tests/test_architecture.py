"""Imports run one way, as docs/architecture.md draws them. Those inside functions count too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

import isbl_cli

PACKAGE = Path(isbl_cli.__file__).parent
# What each part may import besides itself and the loose modules, such as errors.py, which import no part.
MAY_IMPORT = {
    "learners.core": [],
    "learners.graph": ["learners.core"],
    "learners.papers": ["learners.core", "learners.graph"],
    "learners.plus": ["learners.core", "learners.graph"],
    "learners": [],
    "tables": [],
    "encoders": ["tables", "learners.core", "learners.graph"],
    "model": ["encoders", "tables", "learners"],
    "datasets": ["encoders", "tables"],
    "experiments": ["datasets", "model", "encoders", "tables", "learners"],
    "reporting": [],
    "labeling": ["model", "encoders", "tables", "learners"],
    "cli": ["labeling", "reporting", "experiments", "datasets", "model", "encoders", "tables", "learners"],
}
KEPT_OUT = {
    "learners": ["isbl_cli.files", "isbl_cli.results", "pandas", "polars", "pyarrow", "matplotlib", "rich"],
    "reporting": ["sklearn"],
}


def module_name(file):
    return ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


TREES = {module_name(file): ast.parse(file.read_bytes()) for file in PACKAGE.rglob("*.py")}


def imported_names(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def within(name, parents):
    return any(f"{name}.".startswith(f"{parent}.") for parent in parents)


def part_of(module):
    return next((part for part in MAY_IMPORT if within(module, [f"isbl_cli.{part}"])), None)


NAMES = {module: set(imported_names(tree)) for module, tree in TREES.items()}
IMPORTS = {
    module: {name if name in TREES else name.rpartition(".")[0] for name in names} & TREES.keys()
    for module, names in NAMES.items()
}


def test_every_folder_has_a_place():
    folders = {module_name(file) for file in PACKAGE.glob("*/**/__init__.py")}
    assert all(map(part_of, folders))


def test_direction_of_imports():
    wrong = [
        (module, target)
        for module in IMPORTS.keys() - {"isbl_cli", "isbl_cli.__main__"}
        for target in IMPORTS[module]
        if (part := part_of(target)) and not within(part, [own := part_of(module), *MAY_IMPORT.get(own, [])])
    ]
    assert not wrong


@pytest.mark.parametrize("part", KEPT_OUT)
def test_libraries_stay_in_their_place(part):
    modules = [module for module in NAMES if within(module, [f"isbl_cli.{part}"])]
    assert not [
        (module, name) for module in modules for name in NAMES[module] if within(name, KEPT_OUT[part])
    ]


def test_no_circle():
    modules = list(IMPORTS)
    TopologicalSorter({module: IMPORTS[module] for module in modules}).prepare()


def test_nothing_private_of_scikit_learn():
    """Neither an import, nor a private attribute of its estimators."""
    private = [(m, name) for m in NAMES for name in NAMES[m] if within(name, ["sklearn"]) and "._" in name]
    theirs = {*dir(BaseEstimator), "_parameter_constraints", "_estimator_type"}
    for module, tree in TREES.items():
        used = {getattr(node, "attr", getattr(node, "id", "")) for node in ast.walk(tree)}
        private += [(module, name) for name in used & theirs if name[:1] == "_" and name[:2] != "__"]
    assert not private
