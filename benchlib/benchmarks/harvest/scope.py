"""Choosing a task's tests: the whole suite if it is quick, or else the changed tests and the nearest."""

import math
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from benchlib.benchmarks.harvest.changed_tests import changed_tests
from benchlib.benchmarks.harvest.splitting import Split
from benchlib.changes.trees import File, within
from benchlib.sandbox.folders import cache_folder
from benchlib.subjects.base import Outcome, SuiteRun
from benchlib.subjects.caching import cached, describe, digest
from benchlib.subjects.javascript.language import JAVASCRIPT
from benchlib.subjects.parts import Language

BUDGET_SECONDS = 30.0
LEAST_UNPATCHED_SECONDS = 60
_LEAST_FOR_CHANGED_SECONDS = 600
_MOST_NEAR, _MOST_READERS = 20, 3
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")  # Url and Parser in UrlParser; url in test_url
_COMMON_WORDS = {"test", "tests", "spec", "src", "lib", "main", "java", "index", "init", "unit"}
_TEST_NAME = re.compile(r"(^|[._-])(test|spec)\.")  # url.test.ts, url_spec.js, test.ts
# Those of nose and unittest, which pytest runs only by name: url_tests.py, testUrl.py, unittest_url.py
_OLDER_NAME = re.compile(r"(.*_tests|test[A-Z].*|unittest_.*|tests_.*)\.py")
_TEST = re.compile(rb"(?<![\w.])((describe|it|test|suite)(\.\w+)*\(|assert\b)")  # it.each(, assert.equal
Scope = tuple[str, ...]
"""Test files or folders, or the ids of pytest's functions. None at all means the whole suite."""
_Run = Callable[[Scope, float, bool], SuiteRun]


@dataclass(frozen=True)
class RankedTests:
    changed: Scope
    """The tests that the commit changes, or whose data it changes, and the nearest that imports them."""
    near: Scope
    """Other tests that have something in common with the fix, the nearest first."""
    every: frozenset[str]
    is_certain: bool = False
    """Whether the commit changes only tests, and no data or helper whose readers had to be guessed."""
    importer: str = ""
    """The one of `changed` that only imports another."""


def rank_tests(files: Mapping[str, File], split: Split, language: Language) -> RankedTests:
    every = sorted(path for path, file in files.items() if _holds_tests(path, file, language))
    touched = [change.path for change in split.test_changes if change.after]
    changed = sorted(set(touched).intersection(every))
    support = [path for path in touched if path not in changed and not path.startswith(".")]
    if changed:  # a helper may serve every test
        support = [path for path in support if not language.is_code(path)]
    for path in support[:_MOST_NEAR]:
        changed += _readers(path, every, files)
    changed = list(dict.fromkeys(changed))
    changed = [path for path in changed if not within(path, set(changed) - {path})]

    fixed = [PurePosixPath(change.path) for change in split.fix]
    modules = {path.parent.name if path.stem in ("__init__", "index") else path.stem for path in fixed}
    names, folders = _words(modules), _words(str(path.parent) for path in fixed) - _words(split.source)
    uses = re.compile(rb"\b(%s)\b" % "|".join(map(re.escape, sorted(modules))).encode(errors="replace"))
    neighbours = {posixpath.dirname(path) for path in changed}

    def nearness(test: str) -> int:
        folder, name = posixpath.split(test)
        signs = (
            (4, names & _words([name.partition(".")[0]])),
            (2, uses.search(files[test].content)),
            (1, (names | folders) & _words([folder])),
            (1, folder in neighbours),
        )
        return sum(weight for weight, found in signs if found)

    scores = {test: nearness(test) for test in every if not within(test, changed)}
    near = sorted(filter(scores.get, scores), key=lambda test: (-scores[test], len(files[test].content)))
    is_certain = bool(changed) and set(touched) <= set(every)
    # Shared cases may meet the fix only in a file that imports them.
    importer = ""
    if importers := _importing(changed, near, files):
        importer = max(importers, key=lambda test: max(_shared_depth(test, str(path)) for path in fixed))
        changed.append(importer)
        near.remove(importer)
    own, others = (changed, near) if changed else (near[:1], near[1:])
    return RankedTests(tuple(own), tuple(others), frozenset(every), is_certain, importer)


def narrowed(tests: RankedTests, split: Split) -> Scope:
    """The changed functions in place of the changed files, less a file that only imports one of those."""
    changes = {change.path: change for change in split.test_changes}
    own = [test for test in tests.changed if test != tests.importer]
    found = (changed_tests(changes[test]) if test in changes else [test] for test in own)
    scope = tuple(test for ids in found for test in ids)
    return () if scope == tests.changed else scope


def _holds_tests(path: str, file: File, language: Language) -> bool:
    """A JavaScript test folder also holds scripts, stubs and sample components, which are no tests."""
    name = posixpath.basename(path)
    if not language.is_test(path):
        return bool(_OLDER_NAME.fullmatch(name) and language.test_place(path)) and b"def test" in file.content
    return not JAVASCRIPT.is_code(path) or bool(_TEST_NAME.search(name) or _TEST.search(file.content))


def _importing(tests: Sequence[str], others: Sequence[str], files: Mapping[str, File]) -> list[str]:
    names = "|".join(re.escape(PurePosixPath(test).stem) for test in tests if test in files)
    # from .test_graph import Base, import { cases } from '../common.test', require("./shared.spec.js")
    pattern = rb"""(^[ \t]*from [\w.]*|(from |require\()["'][\w./-]*)(?<![\w-])(%s)( import|(\.\w+)?["'])"""
    imports = re.compile(pattern % names.encode(errors="replace"), re.M)
    return [other for other in others if names and imports.search(files[other].content)]


def _shared_depth(one: str, other: str) -> int:
    return len(PurePosixPath(posixpath.commonpath([one, other])).parts)


def _words(texts: Iterable[str]) -> set[str]:
    return {word.lower() for text in texts for word in _WORD.findall(text)} - _COMMON_WORDS


def _readers(path: str, tests: Sequence[str], files: Mapping[str, File]) -> list[str]:
    """What to run for a changed data or helper file: tests that name it, or else a folder that holds it."""
    place = PurePosixPath(path)
    for folder in place.parents:
        conftest = files.get(str(folder / "conftest.py"))
        if conftest and b"pytest_collect_file" in conftest.content and place.suffix != ".py":
            return [str(place.parent)]  # the data files are themselves the tests
    by_closeness = sorted(tests, key=lambda test: -len(posixpath.commonpath([test, path])))
    beside = [test for test in by_closeness if within(path, [posixpath.dirname(test)])]
    if beside and sum(within(test, [posixpath.dirname(beside[0])]) for test in tests) == 1:
        return beside[:1]  # a folder of samples with the one test that goes through them
    for name in (place.name, place.stem, *(folder.name for folder in place.parents[:-2])):
        word = re.compile(rb"(?<![\w-])%s(?![\w-])" % re.escape(name).encode(errors="replace"))
        if found := [test for test in by_closeness if word.search(files[test].content)]:
            return found[:_MOST_READERS]
    return beside[:_MOST_READERS]


def choose_scope(
    tests: RankedTests, run: _Run, budget: float, project: str, narrow: Callable[[], Scope] = tuple
) -> tuple[Scope, SuiteRun]:
    """The scope, and its run by `run(scope, seconds, with_fix)`. That is incomplete if no scope would do.

    `narrow` gives what may stand in for the changed files if they are too slow.
    """
    patience, wait = max(budget, _LEAST_FOR_CHANGED_SECONDS), max(budget, LEAST_UNPATCHED_SECONDS)
    if not tests.changed:
        return (), run((), patience, True)
    slow = _SlowTests(project, digest(project, min(tests.every, default=""), budget))
    suite = f"a suite of about {2 ** round(math.log2(1 + len(tests.every)))} files"
    if suite not in slow:
        if (whole := run((), budget, True)).completed and _covers(whole, tests):
            return (), whole
        if whole.timed_out:
            slow.add(suite)
    near = [test for test in tests.near[:_MOST_NEAR] if test not in slow]
    # Without the fix, the changed tests tell both their time and whether the commit is worth going on with.
    # The bug may hang them, so only the run with the fix is waited for.
    unpatched = fixed = None
    if not any(_too_long(test) in slow for test in tests.changed):
        unpatched = run(tests.changed, wait, False)
    is_quick = unpatched and unpatched.completed and not unpatched.not_loaded()
    if not is_quick and (functions := narrow()):
        if unpatched and (fixed := run(tests.changed, wait, True)).timed_out:
            reached = {_file_of(test) for test in fixed.outcomes} or set(tests.changed)
            if len(reached) == 1:
                slow.add(_too_long(*reached), *reached)
            fixed = None
        if not fixed:
            scope, first = _with_near(functions, near, run(functions, wait, False), None, run, budget, slow)
            if first.having(Outcome.PASSED):
                return _less_absent(scope, first, run, patience)
    unpatched = unpatched or run(tests.changed, wait, False)
    return _with_near(tests.changed, near, unpatched, fixed, run, budget, slow)


def _with_near(
    own: Scope,
    near: list[str],
    unpatched: SuiteRun,
    fixed: SuiteRun | None,
    run: _Run,
    budget: float,
    slow: "_SlowTests",
) -> tuple[Scope, SuiteRun]:
    """`own` and as many of `near` as the budget allows. The runs are those of `own` that there are so far."""
    patience, failing = max(budget, _LEAST_FOR_CHANGED_SECONDS), unpatched.having(Outcome.FAILED)
    if not fixed and (not (unpatched.completed and failing) or unpatched.not_loaded()):
        fixed = run(own, patience, True)
    changed, files = fixed or unpatched, len(set(map(_file_of, own)))
    # Each further file is taken to cost twice as much as a changed one.
    room = int(files * (budget / max(changed.seconds, 0.01) - 1) / 2) if changed.completed else 0
    near = near[: max(room, 0)]
    while near:
        wider = run((*own, *near), budget, True)
        passed = wider.having(Outcome.PASSED)
        if wider.completed and not fixed and not failing & passed:
            break  # the fix mends nothing, or the other files disturb the changed ones
        if wider.completed and len(passed) >= len(changed.having(Outcome.PASSED)):
            return (*own, *near), wider
        last = _file_of(next(reversed(list(wider.outcomes)), ""))
        dropped = near[near.index(last) :] if last in near else near[len(near) // 4 :]
        if wider.timed_out:
            slow.add(*(dropped[:1] if last in near else dropped))
        near = near[: -len(dropped)]
    return own, fixed or run(own, patience, True)


def _less_absent(scope: Scope, first: SuiteRun, run: _Run, seconds: float) -> tuple[Scope, SuiteRun]:
    """An agent's pytest would refuse an id that it does not collect, such as one in an abstract class."""
    ran = {test.partition("[")[0] for test in first.outcomes}
    present = tuple(test for test in scope if "::" not in test or test in ran)
    return (scope, first) if present in (scope, ()) else (present, run(present, seconds, True))


def _file_of(test: str) -> str:
    return test.partition("::")[0]


def _too_long(file: str) -> str:
    return f"{file}, even by itself"


@dataclass(frozen=True)
class _SlowTests:
    """To find that tests are slow takes the whole budget, so the cache remembers it for the next commit."""

    project: str
    key: str

    def __contains__(self, tests: str) -> bool:
        return (cache_folder("slow-tests") / self.key[:32] / digest(tests)).exists()

    def add(self, *slow: str) -> None:
        folder = cached("slow-tests", self.key, lambda made: describe(made, f"those of {self.project}"))
        for tests in slow:
            (folder / digest(tests)).touch()


def _covers(whole: SuiteRun, tests: RankedTests) -> bool:
    """Whether the project's own choice of tests ran, with the changed ones as far as the ids tell."""
    places = set(map(_file_of, whole.outcomes))
    has_changed = any(within(place, tests.changed) for place in places) or places.isdisjoint(tests.every)
    return has_changed and bool(whole.having(Outcome.PASSED))
