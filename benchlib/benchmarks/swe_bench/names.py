"""From a row's test names to real tests. The names were cut from logs, each runner's in its own way.

- `a.py::test_b[1` is a pytest id that was cut at a space. It stands for every case whose id starts so and
  that passes with the gold patch.
- `a.py::test_b[x]`, where no case has that id here, stands for the cases of `test_b` that no other name
  claims and that act as the list says.
- `test_b` is SymPy's: that function in the files of the test patch.
- `test_b (shop.tests.Cart)`, or the first line of a docstring, is unittest's and Django's: that method.
- Litter such as `[100%]` stands for nothing.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchlib.changes.trees import read_file
from benchlib.subjects.base import SuiteRun
from benchlib.subjects.following import function_of
from benchlib.subjects.python.language import PYTHON

_UNITTEST = re.compile(r"\w+ \(([\w.]+)\)")  # test_add (shop.tests.CartTest)
_DEFINITION = re.compile(rb"^[ \t]*(?:async )?def (test\w*)", re.M)
_PATH_IN_ID = re.compile(r"\[\.?/(?:.*/)?(?=[^/]*$)")  # `[./data/` of test_read[./data/a.txt]


def tidied(names: Iterable[str]) -> list[str]:
    """Without litter such as `[100%]`, and with the ids as benchlib's runners write them."""
    cleaned = (name.strip().replace("::()::", "::") for name in names)
    cleaned = (name.replace("/testbed", ".") if "::" in name else name for name in cleaned)
    return list(dict.fromkeys(name for name in cleaned if re.search(r"[^\W\d]", name)))


@dataclass(frozen=True)
class Selection:
    """What to run so that every named test is among it."""

    files: tuple[str, ...]
    functions: tuple[str, ...]
    """Empty if some name does not tell its function, so that the files must run whole."""


def select(names: Sequence[str], tree: Path, paths: Collection[str], changed: Sequence[str]) -> Selection:
    """`paths` are the files of `tree`, and `changed` those that the test patch writes."""
    defined = {path: _tests_in(tree / path) for path in changed if path.endswith(".py")}
    # A test file may inherit or generate all its tests.
    defined = {path: tests for path, tests in defined.items() if tests or PYTHON.is_test(path)}
    by_ending = _by_ending(paths)
    files, functions, is_whole = list[str](), list[str](), False
    for name in names:
        place, separator, rest = function_of(name).partition("::")
        if separator and " " not in place:
            if file := by_ending.get(place):
                functions.append(f"{file}::{rest.split(' ')[0]}")
        elif name.isidentifier() and (homes := [path for path, tests in defined.items() if name in tests]):
            functions += [f"{home}::{name}" for home in homes]
        elif found := _UNITTEST.match(name):
            files += [next(filter(None, map(by_ending.get, _module_files(found[1]))), "")]
            is_whole = True
        elif not name.isidentifier() and place not in by_ending:
            files += defined
            is_whole = True
    files += [function.partition("::")[0] for function in functions]
    chosen = tuple(dict.fromkeys(filter(None, files))) or tuple(defined)
    return Selection(chosen, () if is_whole else tuple(dict.fromkeys(functions)))


def _tests_in(path: Path) -> set[str]:
    file = read_file(path)
    return {name.decode() for name in _DEFINITION.findall(file.content)} if file else set()


def _by_ending(paths: Iterable[str]) -> dict[str, str]:
    """Each path under each of its endings, since a log may start in any folder. The shortest path wins."""
    found: dict[str, str] = {}
    for path in sorted(paths, key=lambda path: -path.count("/")):
        parts = path.split("/")
        found |= {"/".join(parts[start:]): path for start in range(len(parts))}
    return found


def _module_files(dotted: str) -> Iterator[str]:
    """Where `shop.tests.CartTest` may be defined, the likeliest first."""
    parts = dotted.split(".")
    for end in range(len(parts) - 1, max(len(parts) - 4, 0), -1):
        stem = "/".join(parts[:end])
        yield from (f"tests/{stem}.py", f"{stem}.py", f"tests/{stem}/__init__.py")


class Index:
    """The tests of a run, by everything that a log may call them."""

    def __init__(self, run: SuiteRun) -> None:
        self._exact: dict[str, list[str]] = {}
        self._cut: dict[str, list[str]] = {}
        self._cases: dict[str, list[str]] = {}
        unloaded = run.not_loaded()
        for test in (test for test in run.outcomes if test not in unloaded):
            ids = list(_endings(test))
            aliases = [alias.strip() for alias in run.aliases.get(test, ())]
            for name in {*ids, *aliases}:
                self._exact.setdefault(name, []).append(test)
            short = {
                cut for name in ids for whole in (name, _PATH_IN_ID.sub("[/", name)) for cut in _cuts(whole)
            }
            for name in short | {function_of(test).rpartition("::")[2]}:
                self._cut.setdefault(name, []).append(test)
            for name in ids:
                self._cases.setdefault(function_of(name), []).append(test)

    def named(self, name: str) -> list[str]:
        """Several tests may share a name that was cut, or a docstring."""
        if name in self._exact.get(name, ()):
            return [name]
        # A test that prints no verdict leaves its name in front of the next one's.
        last = name.rpartition(" ... ")[2]
        return self._exact.get(name) or self._cut.get(" ".join(name.split())) or self._exact.get(last, [])

    def cases(self, name: str) -> list[str]:
        """All cases of the function that `name` is one of. Their ids can depend on a package's version."""
        return self._cases.get(function_of(name), [])


def _endings(test: str) -> Iterator[str]:
    """`a/b.py::c` and `b.py::c`."""
    place, separator, rest = test.partition("::")
    parts = place.split("/")
    return ("/".join(parts[start:]) + separator + rest for start in range(len(parts)))


def _cuts(name: str) -> Iterator[str]:
    words = name.split()
    return (" ".join(words[:count]) for count in (*range(1, min(len(words), 12)), len(words)))
