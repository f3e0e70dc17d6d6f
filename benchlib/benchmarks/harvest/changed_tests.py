"""The test functions that a commit changes in a Python file, for where the whole file is too slow."""

import ast
from collections.abc import Iterator

from benchlib.changes.trees import Change
from benchlib.subjects.python.project import parse_python

_Part = tuple[str, ast.stmt]
"""A statement of a module or of a class, after the name of its class, if any."""
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def changed_tests(change: Change) -> list[str]:
    """The ids of the tests that are new or changed, or that use a changed helper, fixture or table of the
    file. The file's own path stands for all of it."""
    if not (change.before and change.after):
        return [change.path]
    before, after = parse_python(change.before.content), parse_python(change.after.content)
    if isinstance(before, str) or isinstance(after, str):
        return [change.path]
    old = {(owner, ast.dump(node)) for owner, node in _parts(before)}
    parts = list(_parts(after))
    changed = [(owner, node) for owner, node in parts if (owner, ast.dump(node)) not in old]
    for _, helper in changed:  # it grows
        if names := _defined(helper):
            changed += [part for part in parts if part not in changed and names & _used(part[1])]

    tests: dict[str, list[str]] = {}
    for owner, node in parts:
        if (owner, node) in changed and isinstance(node, _FUNCTIONS) and node.name.startswith("test"):
            tests.setdefault(owner, []).append(node.name)
    for heir in (node for node in after.body if isinstance(node, ast.ClassDef)):
        for base in heir.bases:
            tests.setdefault(heir.name, []).extend(tests.get(ast.unparse(base), ()))
    ids = ("::".join(filter(None, [change.path, owner, name])) for owner in tests for name in tests[owner])
    return list(dict.fromkeys(ids))


def _parts(module: ast.Module) -> Iterator[_Part]:
    for node in module.body:
        if isinstance(node, ast.ClassDef):
            yield from ((node.name, member) for member in node.body)
        else:
            yield "", node


def _defined(node: ast.stmt) -> set[str]:
    """Imports do not count: a new name on an old line would make all the others look changed."""
    if isinstance(node, _FUNCTIONS):
        return {node.name}
    names = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _used(node: ast.stmt) -> set[str]:
    """Names, attributes, and parameters, by which a test asks for a fixture."""
    named = (inner for inner in ast.walk(node) if not isinstance(inner, ast.keyword))
    return {getattr(inner, field, "") for inner in named for field in ("id", "attr", "arg")}
