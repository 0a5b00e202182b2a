"""Find the part of our source that some functions and classes can run."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parents[1]

Name = tuple[str, str]  # a module, and a name at its top level
_ALWAYS, _EVERYTHING = "", "*"


def name_of(thing: Any) -> Name:
    return thing.__module__, thing.__name__


@cache
def reachable_code(roots: tuple[Name, ...], skipped: frozenset[Name] = frozenset()) -> list[str]:
    """The definitions of `roots` and of all that they mention, in turn, without comments or docstrings.

    `skipped` names are followed only if they are roots. Other packages are left to their version numbers.
    """
    seen, waiting, code = set(roots), list(roots), set()
    while waiting:
        module, name = waiting.pop()
        for statement in _statements(module).get(name, []):
            code.add(statement.code)
            new = statement.mentions - seen - skipped
            seen |= new
            waiting += new
    return sorted(code)


@dataclass(frozen=True)
class _Statement:
    code: str
    mentions: frozenset[Name]


@cache
def _statements(module: str) -> dict[str, list[_Statement]]:
    """A module's top-level statements, by the name that each binds. Any use of it runs the others."""
    found: dict[str, list[_Statement]] = defaultdict(list)
    if not (file := _file(module)):
        return found
    for node in _without_docstrings(ast.parse(file.read_bytes())).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name, origin in _imports([node]):
                outside = "" if _file(origin[0]) else f"{name} = {origin}"
                found[name].append(_Statement(outside, frozenset([origin])))
            continue
        inside = list(ast.walk(node))
        used = {(module, each.id) for each in inside if isinstance(each, ast.Name)} | {(module, _ALWAYS)}
        statement = _Statement(ast.unparse(node), frozenset(used | {to for _, to in _imports(inside)}))
        found[_bound_name(node)].append(statement)
    found[_EVERYTHING] = [_Statement("", frozenset((module, name) for name in found))]
    return found


def _file(module: str) -> Path | None:
    top, *parts = module.split(".")
    path = PACKAGE.joinpath(*parts)
    files = (path / "__init__.py", path.with_suffix(".py")) if top == PACKAGE.name else ()
    return next((file for file in files if file.is_file()), None)


def _imports(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, Name]]:
    """Each name that is imported, and what it stands for."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((a.asname or a.name.split(".")[0], (a.name, _EVERYTHING)) for a in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                module = f"{node.module}.{alias.name}"
                origin = (module, _EVERYTHING) if _file(module) else (str(node.module), alias.name)
                yield alias.asname or alias.name, origin


def _bound_name(node: ast.stmt) -> str:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return _ALWAYS


def _without_docstrings(tree: ast.Module) -> ast.Module:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return tree
