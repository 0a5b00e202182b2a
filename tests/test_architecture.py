"""Imports run one way: cli → experiments, reporting, model → datasets, learners."""

import ast
from pathlib import Path

import pytest

import isbl_cli

PACKAGE = Path(isbl_cli.__file__).parent
FORBIDDEN = {
    "learners": ["isbl_cli.datasets", "isbl_cli.files", "pandas", "matplotlib"],
    "datasets": ["isbl_cli.learners.papers", "isbl_cli.learners.plus"],
    "reporting": ["isbl_cli.learners", "isbl_cli.datasets", "sklearn"],
    "experiments": [],
    "model": [],
}
UPPER = ["cli", "experiments", "reporting", "model"]


@pytest.mark.parametrize("part", FORBIDDEN)
def test_direction_of_imports(part):
    forbidden = (*FORBIDDEN[part], *(f"isbl_cli.{other}" for other in UPPER if other != part))
    for file in (PACKAGE / part).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                assert not any((prefix + alias.name).startswith(forbidden) for alias in node.names), file
