"""YAML as people type it. `007`, `1:30` and dates stay text, and each value's line and spelling are kept.

A file may have the same encodings as a table, curly quotes, no-break spaces, and tabs if it is indented with
nothing else. `007`, `1e3`, `1:30`, `1.10` and `no` stay as typed wherever text is expected. A repeated key, a
second document and a tag are errors. The limits are 5 MB, 50 levels, and 200,000 values with aliases
expanded.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from benchlib.records.errors import InputError
from benchlib.records.files import read_text

MAX_BYTES = 5_000_000
MAX_DEPTH = 50
MAX_VALUES = 200_000
_FLAGS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
# As in `-1.5e-3`.
_DECIMAL = re.compile(r"-?((0|[1-9][0-9]*)?\.[0-9]+([eE][+-]?[0-9]+)?|[1-9][0-9]*[eE][+-][0-9]+)")
_CURLY = "\u201c\u201d\u201e\u2018\u2019"


@dataclass
class Node:
    """`content` is a scalar's value, a list of nodes or a dict of them. `size` counts through aliases."""

    content: Any
    line: int
    text: str | None = None
    size: int = 1
    height: int = 0
    key_lines: dict[str, int] = field(default_factory=dict)

    def value(self) -> Any:
        if isinstance(self.content, dict):
            return {key: node.value() for key, node in self.content.items()}
        return [node.value() for node in self.content] if isinstance(self.content, list) else self.content


def is_blank(path: Path) -> bool:
    """Whether the file holds nothing but comments and `---`. `load` refuses such a file."""
    lines = (line.strip() for line in read_text(path).splitlines())
    return all(line in ("", "---") or line.startswith("#") for line in lines)


def load(path: Path) -> Node:
    text = read_text(path, MAX_BYTES)
    # Web pages and word processors hand out no-break spaces where YAML needs plain ones.
    text = re.sub(r"(?m)^[ \xa0-]+|:\xa0+", lambda found: found[0].replace("\xa0", " "), text)
    if not re.search(r"(?m)^\t* +[^\s#]", text):  # indented with tabs alone, which leaves no doubt
        text = re.sub(r"(?m)^\t+", lambda found: "    " * len(found[0]), text)
    events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        documents = [
            _Builder(path, events).node(next(events), 0)
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from error
    documents = [document for document in documents if document.content is not None]
    if not documents:
        raise InputError(f"{path}: the file is empty")
    if len(documents) > 1:
        raise InputError(f"{path}, line {documents[1].line}: a second document starts after ---. Keep one.")
    return documents[0]


def _syntax_error(path: Path, text: str, error: yaml.MarkedYAMLError) -> InputError:
    unclosed = error.context_mark and re.search("simple key|quoted scalar|flow", error.context or "")
    mark = error.context_mark if unclosed else error.problem_mark
    number = mark.line if mark else 0
    line = [*text.splitlines()[number:], ""][0]
    advice = ""
    if re.match(r" *\t", line):
        advice = " Indent with spaces, not tabs."
    elif any(quote in line for quote in _CURLY):
        advice = " Type straight quotes in place of the curly ones."
    elif "escape" in (error.problem or "") or "hexdecimal" in (error.problem or ""):
        advice = " Put text with backslashes in single quotes."
    elif "mapping values" in (error.problem or ""):
        advice = " Check the indentation, and put text that holds ': ' in quotes."
    elif "alias" in (error.context or ""):
        advice = " Put text that starts with * in quotes."
    return InputError(f"{path}, line {number + 1}: not valid YAML: {error.problem}.{advice}")


@dataclass
class _Builder:
    path: Path
    events: Iterator[Any]
    anchors: dict[str, Node] = field(default_factory=dict)
    values: int = 0

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")

    def node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        known = None
        if isinstance(event, yaml.AliasEvent) and not (known := self.anchors.get(event.anchor or "")):
            raise self.error(
                line, f"*{event.anchor} names no earlier anchor. Put text that starts with * in quotes."
            )
        before = self.values
        self.values += known.size if known else 1
        if self.values > MAX_VALUES:
            raise self.error(
                line, f"with its aliases expanded, the file is over the limit of {MAX_VALUES:,} values"
            )
        if depth + (known.height if known else 0) > MAX_DEPTH:
            raise self.error(line, f"nested deeper than the limit of {MAX_DEPTH} levels")
        if known:
            return known
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self.error(
                line, f"the tag {event.tag!r} is not read. Put text that starts with ! in quotes."
            )
        if isinstance(event, yaml.ScalarEvent):
            node = self.scalar(event, line)
        else:
            children = []
            while not isinstance(child := next(self.events), yaml.CollectionEndEvent):
                children.append(self.node(child, depth + 1))
            node = (
                self.mapping(children, line)
                if isinstance(event, yaml.MappingStartEvent)
                else Node(children, line)
            )
            node.size, node.height = (
                self.values - before,
                1 + max((each.height for each in children), default=0),
            )
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def scalar(self, event: Any, line: int) -> Node:
        text = event.value
        if event.style or event.tag:
            return Node(text, line, text)
        if text[:1] and text[0] in _CURLY and not any(quote in text[1:-1] for quote in _CURLY[:3]):
            if len(text) < 2 or text[-1] not in _CURLY:
                raise self.error(
                    line, "a curly quote is not closed. Type straight quotes in place of curly ones."
                )
            return Node(text[1:-1], line, text[1:-1])
        if text in ("", "~", "null", "Null", "NULL"):
            return Node(None, line, text)
        number = int(text) if _INTEGER.fullmatch(text) else float(text) if _DECIMAL.fullmatch(text) else text
        return Node(_FLAGS.get(text.lower(), number), line, text)

    def mapping(self, children: list[Node], line: int) -> Node:
        node, inherited = Node({}, line), {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if key.text is None:
                raise self.error(key.line, "a key must be text. Put text that starts with { or [ in quotes.")
            if key.text in node.key_lines:
                raise self.error(key.line, f"{key.text!r} is already set on line {node.key_lines[key.text]}")
            node.key_lines[key.text] = key.line
            if key.text != "<<":
                node.content[key.text] = value
                continue
            for base in reversed(value.content if isinstance(value.content, list) else [value]):
                if not isinstance(base.content, dict):
                    raise self.error(key.line, "<< takes the alias of a mapping")
                inherited.update(base.content)
        node.content = inherited | node.content
        return node
