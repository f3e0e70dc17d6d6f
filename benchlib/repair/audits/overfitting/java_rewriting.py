"""Rewrites a JUnit test so that it calls `Probe`. Every line keeps its number."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from tree_sitter import Node

from benchlib.repair.audits.overfitting.values import Value
from benchlib.repair.audits.overfitting.variants import ARGUMENT, Constant
from benchlib.subjects.java.syntax import java_nodes, text

_ASSERTION = re.compile(r"assert.*|fail|verify")
# As in `assertArrayEquals`. A project's own `assertParsed(text)` hands its arguments to the code.
_COMPARISON = re.compile(r"assert(.*Equal.*|(Not)?(Same|Null)|True|False|That|Throws)|fail|verify")
_NESTED = ("lambda_expression", "class_body")
_ESCAPES = dict(zip("btnfrs", "\b\t\n\f\r ", strict=True))
_PROBE = "benchlib.Probe"
_EDGES = {"String": ("(null)", "", "0", "-1.5"), "double": ("NaN", "Infinity", "-0.0"), "float": ("NaN",)}
_MOST_OTHERS = 6


@lru_cache(maxsize=16)
def _methods(content: bytes) -> list[Node]:
    return [node for node in java_nodes(content) if node.type == "method_declaration"]


def find_method(content: bytes, name: str) -> Node | None:
    named = [
        node
        for node in _methods(content)
        if _field(node, "name") == name and node.child_by_field_name("body")
    ]
    return min(
        named, key=lambda node: (_field(node, "parameters") != "()", node.start_point[1]), default=None
    )


class Rewritten:
    """`spared` lines stay as they are: the compiler refused them, as where it needs a constant."""

    def __init__(self, content: bytes, method: Node, spared: Collection[int], *, varies: bool) -> None:
        self.constants: list[Constant] = []
        self.arguments: list[Constant] = []
        """What else can change: a literal to an edge value, a constant or class, how often a call is made."""
        self._method, self._spared, self._source = method, spared, content.decode("latin-1")
        self._edits: list[tuple[int, str]] = []
        for table in method.parent.named_children if method.parent else []:
            if (body := _body(table)) and re.search(r"@(\w+\.)*Parameters\b", text(table.child(0))):
                self._walk(body, varies=True, steps=False, is_table=True)
        self._expects = "expected" in text(method.child(0))
        self._walk(_body(method) or method, varies=varies, steps=True)
        pieces, done = [], 0
        for at, addition in sorted(self._edits, key=lambda edit: edit[0]):
            pieces += [content[done:at], addition.encode()]
            done = at
        self.content = b"".join([*pieces, content[done:]])

    def _walk(self, node: Node, *, varies: bool, steps: bool, is_table: bool = False) -> None:
        before, after = "", ""
        if node.start_point[0] + 1 not in self._spared:
            if node.type == "class_literal":
                before, after = self._among(node) if varies and steps else ("", "")
            elif node.type.endswith("_literal") or node.type in ("true", "false"):
                before, after = self._picked(node, is_table) if varies and _is_input(node) else ("", "")
            elif node.type == "field_access" and varies and steps:
                before, after = self._among(node)
            elif node.type == "method_invocation" and _field(node, "name") == "hashCode":
                before, after = f"{_PROBE}.hashed(", ")"
            elif steps:
                before, after = self._stepped(node)
            if steps and _is_observed(node):
                before, after = f"{_PROBE}.see({before}", f"{after})"
        self._edits.append((node.start_byte + (node.type == "block"), before))
        for child in node.named_children:
            self._walk(child, varies=varies, steps=steps and child.type not in _NESTED, is_table=is_table)
        self._edits.append((node.end_byte, after))

    def _picked(self, node: Node, is_table: bool) -> tuple[str, str]:
        if not (read := _read(node)):
            return "", ""
        kind, value = read
        declared = next((_field(up, "type") for up in _ancestors(node) if _field(up, "type")), "")
        is_direct = node.parent and node.parent.type in ("array_initializer", "variable_declarator")
        narrow = declared.strip("[] ").lower() if kind == "int" and is_direct else ""
        kind, cast = (narrow, f"({narrow}) ") if narrow in ("byte", "short") else (kind, "")
        key, start = str(node.start_byte), self._method.start_byte
        if is_table:
            constant = Constant(key=key, type=kind, value=value, parameter=f"{text(node.parent)[:80]}")
        else:
            span = node.start_byte - start, node.end_byte - start
            constant = Constant(key=key, type=kind, value=value, line=_line(node), span=span)
        self.constants.append(constant)
        if kind in _EDGES:
            self._offer(node, key, "the literal", text(node), _EDGES[kind])
        return f'{cast}{_PROBE}.pick("{key}", ', ")"

    def _offer(self, node: Node, key: str, name: str, value: str, options: Sequence[str]) -> None:
        self.arguments.append(
            Constant(
                key=key, type=ARGUMENT, value=value, line=_line(node), parameter=name, options=tuple(options)
            )
        )

    def _among(self, node: Node) -> tuple[str, str]:
        """An argument like `Unit.DAYS` or `File.class` becomes another of its enum, or one in the file."""
        owner, _, name = text(node).rpartition(".")
        if not (node.parent and node.parent.type == "argument_list" and _is_input(node)):
            return "", ""
        if name != "class" and not name.isupper():
            return "", ""
        kin = r"[A-Z]\w*\.class" if name == "class" else rf"{re.escape(owner)}\.[A-Z][A-Z_\d]*"
        others = sorted(set(re.findall(rf"[(,] ?({kin})(?=[,)])", self._source)) - {text(node)})[
            :_MOST_OTHERS
        ]
        key, places = f"among{node.start_byte}", range(len(others) if name == "class" else _MOST_OTHERS)
        self._offer(node, key, "the constant", text(node), [f"{at} in the list of its kind" for at in places])
        return f'{_PROBE}.among("{key}", ', f", new Object[] {{{', '.join(others)}}})"

    def _stepped(self, node: Node) -> tuple[str, str]:
        step, parent = f"{_PROBE}.step({node.start_point[0] + 1}); ", node.parent
        if node.type == "block" and parent and parent.type == "catch_clause":
            return f"{_PROBE}.caught({_field(parent.named_children[0], 'name')});", ""
        if node.type == "local_variable_declaration" and parent and parent.type == "block":
            given = [part for part in node.children_by_field_name("declarator") if _field(part, "value")]
            return step, "".join(f" {_PROBE}.see({_field(part, 'name')});" for part in given)
        if node.type != "expression_statement":
            return "", ""
        inner = node.named_children[0]
        if inner.type == "assignment_expression":
            target = _field(inner, "left")
            return f"{{ {step}", f" {_PROBE}.see({target}); }}" if target.isidentifier() else " }"
        if inner.type == "method_invocation" and not _is_assertion(inner):
            key = f"times{node.start_byte}"
            self._offer(inner, key, "how often it is called", "1", ("0", "2"))
            step += f'for (int left$ = {_PROBE}.pick("{key}", 1); left$ > 0; left$--) '
        may_be_expected = self._expects or any(
            up.type.startswith(("try", "while", "do_")) for up in _ancestors(node)
        )
        if may_be_expected and not _is_assertion(inner):
            return f"{{ {step}", " }"
        caught = "AssertionError" if may_be_expected else "Throwable"
        return f"try {{ {step}", f" }} catch ({caught} thrown$) {{ {_PROBE}.threw(thrown$); }}"


def _field(node: Node, name: str) -> str:
    return text(node.child_by_field_name(name))


def _body(node: Node) -> Node | None:
    return node.child_by_field_name("body")


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def _line(node: Node) -> int:
    """That of its statement."""
    return (
        next(up for up in _ancestors(node) if up.type.endswith(("statement", "declaration"))).start_point[0]
        + 1
    )


def _is_assertion(node: Node | None, names: re.Pattern[str] = _ASSERTION) -> bool:
    return bool(node and node.type == "method_invocation" and names.fullmatch(_field(node, "name")))


def _is_observed(node: Node) -> bool:
    is_value = node.type.endswith(
        ("invocation", "identifier", "_access", "binary_expression", "cast_expression")
    )
    return bool(
        is_value and node.parent and node.parent.type == "argument_list" and _is_assertion(node.parent.parent)
    )


def _is_input(node: Node) -> bool:
    """In a comparison, only the arguments of further calls are."""
    if any(up.type in ("switch_label", "annotation") for up in _ancestors(node)):
        return False
    if text(node.parent) == "(true)":  # an endless loop
        return False
    arguments = next((up for up in _ancestors(node) if up.type in ("argument_list", "block")), None)
    return not (arguments and _is_assertion(arguments.parent, _COMPARISON))


def _read(node: Node) -> tuple[str, Value] | None:
    source = text(node)
    if node.type in ("true", "false"):
        return "boolean", node.type == "true"
    if node.type in ("string_literal", "character_literal") and not source.startswith('"""'):
        # As in "\\u00e9".
        value = re.sub(r"\\(u+[0-9a-fA-F]{4}|[0-3]?[0-7]{1,2}|.)", _unescaped, source[1:-1])
        with suppress(UnicodeError):  # half of a surrogate pair
            return "String" if source[0] == '"' else "char", value.encode("utf-16", "surrogatepass").decode(
                "utf-16"
            )
    digits = source.replace("_", "").lower()
    if node.type.endswith("integer_literal"):
        number = int(
            digits.rstrip("l"), 8 if node.type.startswith("octal") or re.match(r"0\d", digits) else 0
        )
        kind, bits = ("long", 63) if digits.endswith("l") else ("int", 31)
        return (kind, number) if number < 2**bits else None
    if node.type == "decimal_floating_point_literal":
        return "float" if digits.endswith("f") else "double", float(digits.rstrip("fd"))
    return None


def _unescaped(found: re.Match[str]) -> str:
    code = found[1]
    if code[0] == "u":
        return chr(int(code[-4:], 16))
    return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPES.get(code, code)
