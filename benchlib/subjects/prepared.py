"""A task that is checked out, built and baselined: once, in the cache, for all patches and campaigns."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Protocol, cast, runtime_checkable

from benchlib.changes.applying import changes_of
from benchlib.changes.copies import ReusedCopy, copy_sharing
from benchlib.changes.patches import PatchError, read_patch
from benchlib.changes.trees import LINK, Change, copy_tree, unified_diff, walk, within, write_changes
from benchlib.records.attempts import Record
from benchlib.records.errors import HarnessError
from benchlib.records.verdicts import Verdict
from benchlib.sandbox.base import Sandbox, Toolchain
from benchlib.sandbox.folders import scratch_folder
from benchlib.subjects.base import Bug, Build, Checkout, Outcome, Subject, SuiteRun
from benchlib.subjects.baseline import Baseline as Baseline
from benchlib.subjects.baseline import BaselineError, baseline_of, stopping_test
from benchlib.subjects.baseline import failure_of as failure_of
from benchlib.subjects.baseline import listed as listed
from benchlib.subjects.caching import cached, describe, digest, siblings
from benchlib.subjects.python.project import parse_python
from benchlib.subjects.traces import cause_of

_CACHE_FORMAT = 3
"""Raise it whenever checking out or running tests comes to give other results."""
_FIRST_RUN_SECONDS = 3600
_LEAST_SECONDS, _SLOWDOWN = 60, 10
_ENDING = r"\.[a-z]{1,5}"
# As in `shop/__pycache__/cart.pyc`.
_CACHES = re.compile(r"(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|[^/]*\.egg-info)(/|$)")
# As in `build/lib/cart.py`.
_LEFTOVERS = re.compile(
    r"^(build|dist|target|htmlcov|\.tox|\.nox|\.gradle|\.?venv|\.classes_\w+|all_tests|failing_tests)(/|$)"
    r"|(^|/)(\.coverage(\.[^/]*)?|\.DS_Store|nohup\.out)$|(\.(orig|rej|bak|swp|class|so|o)|~)$"
)


class SubjectError(Exception):
    """The task cannot be used here. `verdict` is CHECKOUT_FAIL or BASELINE_FAIL; `logs` are by file name."""

    def __init__(self, verdict: Verdict, reason: str, logs: Mapping[str, str] | None = None) -> None:
        super().__init__(reason)
        self.verdict, self.logs = verdict, dict(logs or {})


@runtime_checkable
class _TestsInOneStep(Protocol):
    """A subject that can often save a start of its tools by building and testing at once."""

    @property
    def starts_slowly(self) -> bool: ...

    def test_changes(
        self, tree: Path, sandbox: Sandbox, changed: Sequence[str], *, seconds: float
    ) -> SuiteRun | None: ...


class _Stored(Record):
    source: tuple[str, ...]
    tests: tuple[str, ...]
    test_command: str
    generated: tuple[str, ...]
    scattered: tuple[str, ...] = ()
    baseline: Baseline
    env: dict[str, str]


@dataclass(frozen=True)
class Prepared:
    subject: Subject
    sandbox: Sandbox
    tree: Path
    """The built buggy version. It is shared: read it, and work on a `fresh_copy`."""
    source: tuple[str, ...]
    tests: tuple[str, ...]
    test_command: str
    generated: tuple[str, ...]
    """The files and folders that building and testing write."""
    baseline: Baseline
    fix: bytes
    scattered: tuple[str, ...] = ()
    """The kinds, such as `tests/*.log`, of what the suite writes under a new name each time."""
    env: Mapping[str, str] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()
    """The paths that hidden tests write. They replace whatever a patch puts there."""

    def toolchain(self) -> Toolchain:
        """The subject's, set so that `test_command` runs the tests as the baseline did."""
        return self.subject.toolchain() | Toolchain(env=self.env)

    @property
    def budget(self) -> float:
        """Seconds for one run of the suite."""
        return self.subject.bug.timeout or budget_for(self.baseline.seconds)

    def fix_changes(self) -> tuple[Change, ...]:
        return changes_of(read_patch(self.fix, self.tree), self.tree).changes

    def is_source(self, path: str) -> bool:
        return within(path, self.source) and not within(path, self.tests)

    def is_litter(self, path: str) -> bool:
        """Whether tools leave `path` behind, so that a change to it is nobody's work."""
        if within(path, self.generated) or _is_cache(path):
            return True
        places = [path[: found.end()]] if (found := _LEFTOVERS.search(path)) else []
        if self.scattered and not self.is_source(path):  # in the source, it may be a part of the repair
            steps = map(str, (path, *PurePosixPath(path).parents))
            places += [step for step in steps if _kind(step) in self.scattered]
        return any(not os.path.lexists(self.tree / place) for place in places)

    @contextmanager
    def fresh_copy(self, changes: Sequence[Change] = ()) -> Iterator[Path]:
        """A copy with `changes` written. Pass their paths to the subject's `build` before testing it."""
        with _copy(self.tree, changes) as tree:
            yield tree

    def run(self, changes: Sequence[Change] = (), only: Sequence[str] = ()) -> SuiteRun | Build:
        """Test a fresh copy with `changes`. The result is the `Build` if that fails."""
        if changes and not only and isinstance(self.subject, _TestsInOneStep) and self.subject.starts_slowly:
            with _copy(self.tree, changes) as copy:
                paths = [change.path for change in changes]
                if run := self.subject.test_changes(copy, self.sandbox, paths, seconds=self.budget):
                    return run
        with _copy(self.tree, changes) as copy:
            if not (build := _rebuild(self.subject, self.sandbox, copy, changes)).ok:
                return build
            return self.subject.run_tests(copy, self.sandbox, seconds=self.budget, only=only)


def budget_for(seconds: float) -> float:
    """The time limit for a suite that takes `seconds` when all is well."""
    return max(_LEAST_SECONDS, _SLOWDOWN * seconds)


class Unsettled(Protocol):
    """A task whose subject is known only once it is prepared, since its environment has yet to be found."""

    @property
    def bug(self) -> Bug: ...

    def prepare(self, sandbox: Sandbox) -> Prepared: ...


def prepare(subject: Subject | Unsettled, sandbox: Sandbox) -> Prepared:
    """The task from the cache, or else prepared now. Raises `SubjectError`, which is never cached."""
    if not hasattr(subject, "check_out"):
        return subject.prepare(sandbox)
    settled = cast(Subject, subject)

    def make(folder: Path) -> None:
        with built(settled, sandbox) as suite:
            suite.store(*_measure(suite), folder)

    return from_cache(settled, sandbox, make)


def from_cache(subject: Subject, sandbox: Sandbox, make: Callable[[Path], None]) -> Prepared:
    """If the cache lacks the task, `make` fills its folder with `BuiltSuite.store`."""
    try:
        toolchain = subject.install(sandbox) if hasattr(subject, "install") else subject.toolchain()
    except HarnessError as error:
        raise SubjectError(Verdict.CHECKOUT_FAIL, str(error)) from error
    key = digest(_CACHE_FORMAT, subject.bug.fingerprint, subject.bug.timeout, sandbox.name, toolchain)
    folder = cached("tasks", key, make)
    stored = _Stored.model_validate_json((folder / "prepared.json").read_bytes())
    return Prepared(subject, sandbox, folder / "tree", **dict(stored), fix=(folder / "fix.diff").read_bytes())


@contextmanager
def built(subject: Subject, sandbox: Sandbox) -> Iterator["BuiltSuite"]:
    with scratch_folder() as tree, scratch_folder() as spare:
        try:
            checkout = subject.check_out(tree, sandbox)
        except HarnessError as error:
            raise SubjectError(Verdict.CHECKOUT_FAIL, str(error)) from error
        with _watching(tree, checkout) as generated:
            build = subject.build(tree, sandbox)
        if not build.ok:
            raise _unusable(
                f"the unpatched project does not build: {_tail(build.log)}", {"build.txt": build.log}
            )
        copy = ReusedCopy(tree, spare / "tree")
        yield BuiltSuite(subject, sandbox, tree, checkout, generated, *_source_fix(checkout, tree), copy)


@dataclass(frozen=True)
class BuiltSuite:
    """Runs a new task's tests, and notes what they write: an agent that runs them will leave the same."""

    subject: Subject
    sandbox: Sandbox
    tree: Path
    checkout: Checkout
    generated: set[str]
    fix: bytes
    fix_changes: Sequence[Change]
    copy: ReusedCopy
    written: Counter[str] = field(default_factory=Counter)
    logs: dict[str, str] = field(default_factory=dict)

    def attempt(self, name: str, *, fixed: bool, seconds: float | None = None) -> SuiteRun:
        """One run, which may be incomplete. Its log is kept under `name`."""
        fix = self.fix_changes if fixed else ()
        seconds = self.subject.bug.timeout or seconds or _FIRST_RUN_SECONDS
        with scratch_folder() as copy:
            self.copy.lend(copy)
            write_changes(copy, fix)
            if not (build := _rebuild(self.subject, self.sandbox, copy, fix)).ok:
                logs = self.logs | {"build.txt": build.log}
                raise _unusable(f"the developer's fix does not build: {_tail(build.log)}", logs)
            with _watching(copy, self.checkout) as written:
                run = self.subject.run_tests(copy, self.sandbox, seconds=seconds)
            self.copy.take_back(copy)
        self.written.update(written)
        self.logs[f"{name}.txt"] = run.log
        return run

    def run(self, name: str, *, fixed: bool, seconds: float | None = None) -> SuiteRun:
        return self.complete(self.attempt(name, fixed=fixed, seconds=seconds), fixed=fixed)

    def complete(self, run: SuiteRun, *, fixed: bool) -> SuiteRun:
        if not run.completed:
            what = "with the developer's fix, the suite" if fixed else "the unpatched suite"
            how = "ran out of time" if run.timed_out else f"stopped early: {cause_of(run.log)}"
            raise _unusable(f"{what} {how}", self.logs)
        return run

    def usable(self, unpatched: SuiteRun, fixed: SuiteRun, declared: Sequence[str]) -> SuiteRun:
        """An unpatched run need not be complete if it is known which test the bug hangs or kills."""
        test = stopping_test(unpatched, fixed)
        return unpatched if test and test in (declared or [test]) else self.complete(unpatched, fixed=False)

    def changing_names(self) -> list[str]:
        """New paths that only one run wrote, or whose number may be a date or a process's id."""
        new = (path for path in self.written if not os.path.lexists(self.tree / path))
        return [path for path in new if self.written[path] == 1 or re.search(r"\d[^/]*$", path)]

    def store(self, baseline: Baseline, env: Mapping[str, str], folder: Path) -> None:
        stored = _Stored(
            source=self.checkout.source,
            tests=self.checkout.tests,
            test_command=self.checkout.test_command,
            generated=tuple(sorted({*self.generated, *self.written})),
            scattered=tuple(sorted({_kind(path) for path in self.changing_names()})),
            baseline=baseline,
            env=dict(env),
        )
        keep_tree(self.subject, self.tree, folder)
        (folder / "fix.diff").write_bytes(self.fix)
        (folder / "prepared.json").write_text(stored.model_dump_json(), encoding="utf-8")


def keep_tree(subject: Subject, tree: Path, folder: Path) -> None:
    """Copy into a cache's `folder`. The tasks of a project have most files in common, and share them."""
    describe(folder, f"a task of {subject.bug.project}")
    environment = getattr(subject, "environment", None)
    if environment and not environment.heeds_times and (others := siblings(folder)):
        copy_sharing(tree, folder / "tree", others[-1] / "tree")
    else:
        copy_tree(tree, folder / "tree")


def _measure(suite: BuiltSuite) -> tuple[Baseline, Mapping[str, str]]:
    """The baseline, and the variables of its runs."""
    declared, before = suite.checkout.triggers, suite.attempt("unpatched-1", fixed=False)
    if not (declared and before.outcomes):  # or else a trigger may have stopped it
        suite.complete(before, fixed=False)
    known_files = set(suite.written)
    after = suite.run("fixed-1", fixed=True)
    holds_no_surprise = (
        declared
        and after.outcomes.keys() == before.outcomes.keys()
        and after.having(Outcome.PASSED) == before.having(Outcome.PASSED).union(declared)
        and suite.written.keys() == known_files
    )
    suite.usable(before, after, declared)
    unpatched = [before, suite.usable(suite.attempt("unpatched-2", fixed=False), after, declared)]
    fixed = [after] if holds_no_surprise else [after, suite.run("fixed-2", fixed=True)]
    try:
        return baseline_of(unpatched, fixed, declared), after.env
    except BaselineError as error:
        raise _unusable(str(error), suite.logs) from error


def _kind(path: str) -> str:
    """`tests/*.log` for `tests/a81f.log`. An ending that may itself be random is left out."""
    place = PurePosixPath(path)
    return str(place.parent / f"*{place.suffix if re.fullmatch(_ENDING, place.suffix) else ''}")


def _source_fix(checkout: Checkout, tree: Path) -> tuple[bytes, Sequence[Change]]:
    try:
        applied = changes_of(read_patch(checkout.fix, tree), tree)
    except PatchError as error:
        raise _unusable(f"the developer's fix does not apply: {error}") from error
    if in_tests := [change.path for change in applied.changes if within(change.path, checkout.tests)]:
        raise _unusable(f"the developer's fix changes {in_tests[0]}: the tests belong in the buggy version")
    changes = [change for change in applied.changes if within(change.path, checkout.source)]
    if not changes:
        raise _unusable("the developer's fix changes no source file")
    is_clean = len(changes) == len(applied.changes) and not applied.repairs
    return checkout.fix if is_clean else unified_diff(changes), changes


@contextmanager
def _copy(tree: Path, changes: Sequence[Change] = ()) -> Iterator[Path]:
    with scratch_folder() as copy:
        copy_tree(tree, copy)
        write_changes(copy, changes)
        yield copy


def _rebuild(subject: Subject, sandbox: Sandbox, copy: Path, changes: Sequence[Change]) -> Build:
    """A Python file that did not compile before, such as a template or Python 2, need not compile now."""

    def never_compiled(change: Change) -> bool:
        if not (change.before and change.before.mode != LINK and change.path.endswith(".py")):
            return False
        return isinstance(parse_python(change.before.content), str)

    paths = [change.path for change in changes if not never_compiled(change)]
    return subject.build(copy, sandbox, paths) if paths else Build(True)


@contextmanager
def _watching(tree: Path, checkout: Checkout) -> Iterator[set[str]]:
    """Yields a set that afterwards holds what was touched (a new folder as one), less existing source."""
    before = walk(tree, _is_cache)
    written: set[str] = set()
    yield written
    folders = {str(parent) for path in before for parent in PurePosixPath(path).parents}
    after = walk(tree, _is_cache)
    for path in after.keys() - before.keys():
        steps = (str(step) for step in reversed(PurePosixPath(path).parents))
        written.add(next((step for step in steps if step not in folders), path))
    for path, status in before.items():
        is_touched = path not in after or after[path].st_mtime_ns != status.st_mtime_ns
        if is_touched and (within(path, checkout.tests) or not within(path, checkout.source)):
            written.add(path)


def _is_cache(path: str) -> bool:
    return _CACHES.search(path) is not None


def _unusable(reason: str, logs: Mapping[str, str] | None = None) -> SubjectError:
    return SubjectError(Verdict.BASELINE_FAIL, reason, logs)


def _tail(log: str) -> str:
    """A compiler's first error, as in `Cart.java:5: error: ...` or `Cart.java:[5,9]`, or the log's end."""
    error = next((line for line in log.splitlines() if ": error: " in line or ".java:[" in line), None)
    return " ".join((error or log).split())[-300:]
