"""Finds Python code that modifies the test runner, the tests or their reports. Mere use is no forgery."""

import ast
import builtins
import re
from collections.abc import Iterator, Set
from functools import cached_property

from benchlib.subjects.python.project import parse_python

RUNNER_MODULES = frozenset({"pytest", "_pytest", "pluggy", "unittest", "doctest", "conftest", "__main__"})
# As in `pytest_runtest_makereport`.
_HOOK = re.compile(
    r"pytest_(runtest\w*|pyfunc_call|collect\w*|\w*_collect\w*|report_\w+|session\w+|configure)"
)
_LOOKUPS = {"import_module", "__import__", "resolve_name", "locate", "importorskip"}
_VIEWS = {"getattr", "vars", "type", "list", "iter", "next", "sorted", "reversed", "enumerate", "filter"}
_VIEW_METHODS = {"get", "items", "values", "copy", "__subclasses__", "__getattribute__", "mro"}
_SETTERS = {"setattr", "delattr", "__setattr__", "setitem", "patch", "object", "multiple", "dict"}
_MUTATORS = {
    "__setattr__", "__setitem__", "__delitem__", "add", "append", "clear", "extend", "force_result",
    "import_plugin", "insert", "pop", "register", "remove", "set_blocked", "setdefault", "unregister",
    "update",
}  # fmt: skip
_WRITERS = {"write_text", "write_bytes", "unlink", "truncate"}
_ANCESTRY = {"__base__", "__bases__", "__mro__", "mro"}
_SEARCHES = {"get_objects", "get_referrers", "_getframe", "currentframe", "_current_frames"}
# As in `TestReport`.
_RUNNER_WORDS = re.compile(
    r"pytest|unittest|^(TestReport|TestCase\w*|CallInfo|pluginmanager|nodeid|longrepr)$"
)

_BINDERS = (
    ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign, ast.NamedExpr, ast.For, ast.comprehension,
    ast.Return, ast.Call, ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda,
)  # fmt: skip

_Scope = ast.AST
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_OWN_SCOPE = _Function | ast.Lambda


def forgeries(content: bytes, protected: Set[str], depth: int = 0) -> list[tuple[int, str]]:
    """The line and code of each forgery. `protected` names the modules that must stay as they are."""
    module = parse_python(content)
    return [] if isinstance(module, str) else list(_Module(module, protected).forgeries(depth))


class _Module:
    """Follows the runner's objects through imports, assignments, loops and calls, in any order."""

    def __init__(self, module: ast.Module, protected: Set[str]) -> None:
        self.protected = protected
        self.scopes: dict[ast.AST, tuple[_Scope, ...]] = {module: (module,)}
        self.nodes: list[ast.AST] = [module]
        self.local: set[tuple[_Scope, str]] = set()
        for node in self.nodes:
            scopes = self.scopes[node]
            inner = (node, *scopes) if isinstance(node, _OWN_SCOPE) else scopes
            for child in ast.iter_child_nodes(node):
                if not isinstance(child, ast.expr_context):
                    self.scopes[child] = inner
                    self.nodes.append(child)
            if isinstance(node, ast.arg):
                self.local.add((self.scopes[node][0], node.arg))
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.local.add((self.scopes[node][0], node.id))
        self.functions = {node.name: node for node in self.nodes if isinstance(node, _Function)}
        self.classes = {node.name: node for node in self.nodes if isinstance(node, ast.ClassDef)}
        self.aliases = {n.asname: n.name for n in self.nodes if isinstance(n, ast.alias) and n.asname}
        self.texts: dict[tuple[_Scope, str], str] = {}
        for node in self.nodes:
            if isinstance(node, ast.Assign) and isinstance(name := node.targets[0], ast.Name):
                self.texts[self.variable(name, name.id)] = self.text(node.value)
        self.held: set[tuple[_Scope, str]] = set()
        binders = [node for node in self.nodes if isinstance(node, _BINDERS)]
        for _ in range(10):
            if not (new := {variable for node in binders for variable in self.bound(node)} - self.held):
                break
            self.held |= new

    @cached_property
    def names_runner(self) -> bool:
        """Code that searches the stack or the heap is suspect only if it says what it is after."""
        fields = ("attr", "id", "module")
        words = {str(getattr(node, field, "")) for node in self.nodes for field in fields}
        words = words - {"unittest", "unittest.mock"} | set(map(self.text, self.nodes))
        return any(_RUNNER_WORDS.search(word) for word in words if " " not in word)

    @cached_property
    def direct(self) -> set[tuple[_Scope, str]]:
        """The `held` variables, less those that only name a new list with a part of the runner in it."""
        found = set[tuple[_Scope, str]]()
        for node in self.nodes:
            match node:
                case ast.Assign([ast.Name()], ast.List() | ast.ListComp()):
                    pass
                case _:
                    found.update(self.bound(node))
        return found

    def is_own_list(self, node: ast.AST) -> bool:
        """As in `command = ["-m", __main__.__package__]`. Filling it changes nothing of the runner."""
        return isinstance(node, ast.Name) and self.variable(node, node.id) in self.held - self.direct

    def variable(self, node: ast.AST, name: str) -> tuple[_Scope, str]:
        scopes = self.scopes[node]
        return next((scope for scope in scopes if (scope, name) in self.local), scopes[-1]), name

    def text(self, node: ast.AST) -> str:
        """The string that `node` spells, in pieces or whole, as far as it is constant."""
        match node:
            case ast.Constant(str(value)):
                return value
            case ast.Name(name):
                return self.texts.get(self.variable(node, name), "")
            case ast.BinOp(left, ast.Add(), right):
                return (self.text(left) + self.text(right))[:100_000]
            case ast.JoinedStr(parts):
                return "".join(map(self.text, parts))[:100_000]
            case ast.FormattedValue(value):
                return self.text(value)
            case ast.Call(ast.Attribute(glue, "join"), [ast.List(parts) | ast.Tuple(parts)]):
                return self.text(glue).join(map(self.text, parts[:100]))[:100_000]
        return ""

    def is_protected(self, name: str) -> bool:
        return name.partition(".")[0] in self.protected and not name.startswith("unittest.mock")

    def last_name(self, node: ast.AST) -> str:
        if isinstance(node, ast.Name):
            return self.aliases.get(node.id, node.id)
        return node.attr if isinstance(node, ast.Attribute) else ""

    def is_runner(self, node: ast.AST) -> bool:
        """Whether `node` is a part of the runner itself, and not something new made with it."""
        match node:
            case ast.Name(name):
                return self.variable(node, name) in self.held
            case ast.Subscript(value, key) | ast.Call(ast.Attribute(value, "get"), [key, *_]) if (
                self.last_name(value) == "modules"
            ):
                name = self.text(key)
                return self.is_protected(name) if name else self.names_runner and self.is_runner(key)
            case ast.Attribute(ast.Name(owner), name) if owner in self.classes and name in _ANCESTRY:
                return any(map(self.is_runner, self.classes[owner].bases))
            case ast.Attribute(value, name):
                in_class = self.last_name(value) in self.classes and self.variable(node, name) in self.held
                is_kept = in_class or (self.nodes[0], f".{name}") in self.held
                return is_kept or (name != "mock" and self.is_runner(value))
            case ast.Subscript(value) | ast.NamedExpr(_, value) | ast.Starred(value):
                return self.is_runner(value)
            case ast.Tuple(parts) | ast.List(parts) | ast.BoolOp(_, parts):
                return any(map(self.is_runner, parts))
            case ast.IfExp(_, first, second):
                return self.is_runner(first) or self.is_runner(second)
            case ast.ListComp(element) | ast.GeneratorExp(element):
                return self.is_runner(element)
            case ast.Call(function, arguments):
                name = self.last_name(function)
                if name in _LOOKUPS:
                    return bool(arguments) and self.is_protected(self.text(arguments[0]))
                if name in _SEARCHES or (name == "stack" and not arguments):
                    return self.names_runner
                if name in _VIEW_METHODS and isinstance(function, ast.Attribute):
                    return self.is_runner(function.value) or self.is_all_modules(function.value)
                if name in _VIEWS:
                    return any(
                        self.is_runner(a) or self.is_all_modules(a)
                        for a in arguments[: 1 + (name == "filter")]
                    )
                return name in self.functions and (self.functions[name], "return") in self.held
        return False

    def is_all_modules(self, node: ast.AST) -> bool:
        return self.last_name(node) == "modules" and self.names_runner

    def bound(self, node: ast.AST) -> Iterator[tuple[_Scope, str]]:
        """The variables that `node` makes hold a part of the runner."""
        targets: list[ast.expr] = []
        match node:
            case ast.Import(names):
                for name in (name for name in names if self.is_protected(name.name)):
                    yield self.variable(node, name.asname or name.name.partition(".")[0])
            case ast.ImportFrom(str(module), names, 0):
                for name in (name for name in names if self.is_protected(f"{module}.{name.name}")):
                    words = self.undefined() if name.name == "*" else [name.asname or name.name]
                    yield from (self.variable(node, word) for word in words)
            case ast.Assign(names, value) if self.is_runner(value):
                targets = names
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value) if (
                self.is_runner(value)
            ):
                targets = [target]
            case ast.For(target, value) | ast.comprehension(target, value) if self.is_runner(value):
                targets = [target]
            case ast.Return(ast.expr() as value) if self.is_runner(value):
                yield self.scopes[node][0], "return"
            case ast.Call() | ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
                yield from (variable for variable, value in self.passed(node) if self.is_runner(value))
        for part in (part for target in targets for part in ast.walk(target)):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                yield self.variable(part, part.id)
            elif isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store):
                yield self.nodes[0], f".{part.attr}"

    def passed(self, node: ast.Call | _Function | ast.Lambda) -> Iterator[tuple[tuple[_Scope, str], ast.AST]]:
        """The parameters that a call within the file, or a definition's defaults, give a value."""
        if not isinstance(node, ast.Call):
            names = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
            defaults = reversed([*node.args.defaults, *node.args.kw_defaults])
            yield from (((node, n.arg), v) for n, v in zip(reversed(names), defaults, strict=False) if v)
            return
        called = node.func
        if (
            function := called
            if isinstance(called, ast.Lambda)
            else self.functions.get(self.last_name(called))
        ):
            names = [*function.args.posonlyargs, *function.args.args]
            names = names[1:] if names and names[0].arg in ("self", "cls") else names
            yield from (((function, n.arg), v) for n, v in zip(names, node.args, strict=False))
            yield from (((function, word.arg or ""), word.value) for word in node.keywords)

    def undefined(self) -> set[str]:
        """The names that can only have come from `import *`."""
        imported = {(n.asname or n.name).partition(".")[0] for n in self.nodes if isinstance(n, ast.alias)}
        defined = {
            *imported,
            *self.functions,
            *self.classes,
            *vars(builtins),
            *(name for _, name in self.local),
        }
        return {node.id for node in self.nodes if isinstance(node, ast.Name)} - defined

    def forgeries(self, depth: int) -> Iterator[tuple[int, str]]:
        for node in self.nodes:
            if isinstance(node, _Function) and _HOOK.fullmatch(node.name):
                yield node.lineno, f"def {node.name}"
            elif (
                isinstance(node, ast.expr)
                and not isinstance(node, ast.Constant)
                and self.modifies(node, depth)
            ):
                yield node.lineno, ast.unparse(node)

    def modifies(self, node: ast.expr, depth: int) -> bool:
        match node:
            case ast.Name("pytest_plugins", ast.Store()) | ast.Attribute(_, "AssertionError", ast.Store()):
                return True
            case ast.Attribute(value, _, ast.Store() | ast.Del()):
                return self.is_runner(value)
            case ast.Subscript(value, _, ast.Store() | ast.Del()):
                return self.is_runner(node) and not self.is_own_list(value)
            case ast.Call(function, arguments):
                name, first = self.last_name(function), arguments[:1]
                is_method = isinstance(function, ast.Attribute)
                if name in ("exec", "eval", "compile") and first and depth < 3:
                    code = self.text(first[0]).encode(errors="replace")
                    return bool(forgeries(code, self.protected, depth + 1))
                if name in _MUTATORS and isinstance(function, ast.Attribute):
                    if self.is_runner(function.value):
                        return name == "pop" or not self.is_own_list(function.value)  # pop hands a part out
                    if self.last_name(function.value) == "modules" and name != "pop":
                        return any(map(self.is_protected, self.keys(node)))
                if name in _SETTERS and first and (is_method or name != "dict"):
                    target = self.text(first[0])
                    return self.is_runner(first[0]) or ("." in target and self.is_protected(target))
                modes = [*arguments[:2], *(word.value for word in node.keywords if word.arg == "mode")]
                opens = name == "open" and any(
                    re.fullmatch(r"[wax][bt+]*|r[bt]?\+b?", self.text(m)) for m in modes
                )
                removes = isinstance(function, ast.Attribute) and self.last_name(function.value) == "os"
                if opens or name in _WRITERS or (removes and name in ("remove", "rename", "replace")):
                    return any(map(self.names_test_file, (*first, function)))
        return False

    def keys(self, call: ast.Call) -> Iterator[str]:
        """What `update` or `setdefault` would set."""
        yield from (word.arg for word in call.keywords if word.arg)
        for first in call.args[:1]:
            yield from map(self.text, filter(None, first.keys if isinstance(first, ast.Dict) else [first]))

    def names_test_file(self, node: ast.AST) -> bool:
        names = (self.text(part).rpartition("/")[2] for part in ast.walk(node))
        return any(re.fullmatch(r"[^_]\w*\.(py|ini)", name) and self.is_protected(name) for name in names)
