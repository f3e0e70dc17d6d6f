"""Choosing a task's tests: the whole suite if it is quick, or else the changed tests and the nearest."""

import math
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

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
"""Test files or folders. None at all means the whole suite."""


@dataclass(frozen=True)
class RankedTests:
    changed: Scope
    """The tests that the commit changes, or whose data it changes, and the nearest that imports them."""
    near: Scope
    """Other tests that have something in common with the fix, the nearest first."""
    every: frozenset[str]
    is_certain: bool = False
    """Whether the commit changes only tests, and no data or helper whose readers had to be guessed."""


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
    if importers := _importing(changed, near, files):
        importer = max(importers, key=lambda test: max(_shared_depth(test, str(path)) for path in fixed))
        changed.append(importer)
        near.remove(importer)
    return RankedTests(
        tuple(changed or near[:1]), tuple(near if changed else near[1:]), frozenset(every), is_certain
    )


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
    tests: RankedTests, run: Callable[[Scope, float, bool], SuiteRun], budget: float, project: str
) -> tuple[Scope, SuiteRun]:
    """The scope, and its run by `run(scope, seconds, with_fix)`. That is incomplete if no scope would do."""
    patience = max(budget, _LEAST_FOR_CHANGED_SECONDS)
    if not tests.changed:
        return (), run((), patience, True)
    slow = _SlowTests(project, digest(project, min(tests.every, default=""), budget))
    suite = f"a suite of about {2 ** round(math.log2(1 + len(tests.every)))} files"
    if suite not in slow:
        if (whole := run((), budget, True)).completed and _covers(whole, tests):
            return (), whole
        if whole.timed_out:
            slow.add(suite)
    # Without the fix, the changed tests tell both their time and whether the commit is worth going on with.
    # The bug may hang them, so only the run with the fix is waited for.
    changed = unpatched = run(tests.changed, max(budget, LEAST_UNPATCHED_SECONDS), False)
    failing = unpatched.having(Outcome.FAILED)
    if not (unpatched.completed and failing) or unpatched.not_loaded():
        changed = run(tests.changed, patience, True)
    # Each further file is taken to cost twice as much as a changed one.
    room = int(len(tests.changed) * (budget / max(changed.seconds, 0.01) - 1) / 2) if changed.completed else 0
    near = [test for test in tests.near[:_MOST_NEAR] if test not in slow][: max(room, 0)]
    while near:
        wider = run((*tests.changed, *near), budget, True)
        passed = wider.having(Outcome.PASSED)
        if wider.completed and changed is unpatched and not failing & passed:
            break  # the fix mends nothing, or the other files disturb the changed ones
        if wider.completed and len(passed) >= len(changed.having(Outcome.PASSED)):
            return (*tests.changed, *near), wider
        last = next(reversed(list(wider.outcomes)), "").partition("::")[0]
        dropped = near[near.index(last) :] if last in near else near[len(near) // 4 :]
        if wider.timed_out:
            slow.add(*(dropped[:1] if last in near else dropped))
        near = near[: -len(dropped)]
    return tests.changed, run(tests.changed, patience, True) if changed is unpatched else changed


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
    places = {test.partition("::")[0] for test in whole.outcomes}
    has_changed = any(within(place, tests.changed) for place in places) or places.isdisjoint(tests.every)
    return has_changed and bool(whole.having(Outcome.PASSED))
