"""Building one commit and running its tests, twice with the fix and twice without. Or why it is no task."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from benchlib.benchmarks.folder_tasks import FolderTaskFile, copied
from benchlib.benchmarks.git_history import FixCommit
from benchlib.benchmarks.harvest.fates import Status
from benchlib.benchmarks.harvest.scope import (
    LEAST_UNPATCHED_SECONDS,
    RankedTests,
    Scope,
    choose_scope,
    narrowed,
    rank_tests,
)
from benchlib.benchmarks.harvest.splitting import Split
from benchlib.changes.patches import PatchError
from benchlib.changes.trees import Change, copy_tree, unified_diff, within, write_changes
from benchlib.records.errors import HarnessError, InputError
from benchlib.records.settings import validated
from benchlib.records.verdicts import Verdict
from benchlib.sandbox.base import Sandbox
from benchlib.sandbox.folders import scratch_folder
from benchlib.subjects.assembly import AssembledSubject
from benchlib.subjects.base import Bug, Checkout, Outcome, SuiteRun
from benchlib.subjects.baseline import Baseline, BaselineError, baseline_of, listed
from benchlib.subjects.parts import Environment, Language, Runner, Snapshot
from benchlib.subjects.prepared import BuiltSuite, SubjectError, budget_for, built
from benchlib.subjects.python.inference import Overrides, infer
from benchlib.subjects.python.project import Texts
from benchlib.subjects.python.runner import PytestRunner
from benchlib.subjects.shell import ShellRunner
from benchlib.subjects.traces import cause_of

_OWN_RUNNER = {"runner", "test"}
_PYTHON_OVERRIDES = {"needs": "packages", "import_root": "roots", "pytest_options": "pytest_options"}
_SLOWDOWN = 4
# No module named 'six.moves'; Cannot find package 'ms'
_MISSING_PACKAGE = re.compile(r"(?:No module named|Cannot find (?:module|package)) '(@?\w[\w-]*)")


class RefusalError(Exception):
    """The commit makes no task. `is_fault` says that the cause may lie with this machine."""

    def __init__(
        self, status: Status, reason: str, logs: Mapping[str, str] | None = None, *, is_fault: bool = False
    ) -> None:
        super().__init__(reason)
        self.status, self.logs, self.is_fault = status, dict(logs or {}), is_fault


class DroppedPackageError(RefusalError):
    """The buggy version fails for want of a dependency that the commit drops, and not through the bug."""


@dataclass(frozen=True)
class Verified:
    settings: FolderTaskFile
    suite: BuiltSuite
    baseline: Baseline
    env: Mapping[str, str]
    is_whole: bool
    """Whether the task runs all of the project's tests."""


class _Draft(AssembledSubject):
    def __init__(self, settings: FolderTaskFile, tree: Path, fix: Sequence[Change]) -> None:
        super().__init__(settings)
        self.bug = Bug("draft", settings.project or "", settings.language, "", settings.timeout)
        self._tree, self._fix = tree, unified_diff(fix)

    def fill(self, tree: Path) -> None:
        copy_tree(self._tree, tree)

    def check_out(self, tree: Path, sandbox: Sandbox) -> Checkout:
        self._tree.rename(tree)  # the environment is installed, so nothing reads it again
        return Checkout(self.project.source, self.project.tests, self._fix)

    def limited(self, scope: Scope) -> "_Draft":
        draft = copy(self)
        draft.project = self.project.model_copy(update={"scope": scope})
        return draft


def check_given(given: Mapping[str, Any], place: str | Path) -> None:
    """Refuse a wrong key or value before anything is built."""
    own = {key: value for key, value in given.items() if key != "language" or given.keys() & _OWN_RUNNER}
    validated(FolderTaskFile, {"source": "a", "tests": "b", **own}, place)


def write_tree(tree: Path, commit: FixCommit, changes: Sequence[Change]) -> None:
    """The commit's parent, with `changes`."""
    write_changes(tree, copied(Change(path, None, file) for path, file in commit.parent.items()))
    write_changes(tree, copied(changes))


@contextmanager
def verified(
    commit: FixCommit,
    split: Split,
    language: Language,
    given: Mapping[str, Any],
    sandbox: Sandbox,
    budget: float,
    say: Callable[[str], None],
    *,
    keep_old_packages: bool = False,
    screens: bool = False,
) -> Iterator[Verified]:
    """`given` holds keys of task.yaml, and those that it lacks are inferred. Raises `RefusalError`.

    With `screens`, a commit to a slow suite is refused as soon as its own tests pass without the fix.
    """
    with scratch_folder() as tree:
        with _stage(Status.NO_FIX):
            write_tree(tree, commit, split.test_changes)
        with _stage(Status.NO_ENVIRONMENT):
            say("resolving the environment")
            changed = tuple(change.path for change in (*split.fix, *split.test_changes))
            snapshot = Snapshot(tree, commit.moment, changed, tag=commit.tag)
            if keep_old_packages:
                given = _with_packages_of(snapshot, given, sandbox)
            write_changes(tree, copied(split.setup_changes))
            values = _inferred(snapshot, language, given, sandbox)
            values |= {"source": split.source, "tests": split.tests}
            settings = validated(FolderTaskFile, values, "its settings")
            draft = _Draft(settings, tree, split.fix)
            say("installing")
            draft.install(sandbox)
        with _stage(Status.NO_BUILD), built(draft, sandbox) as whole:
            tests = rank_tests(commit.files, split, language)
            left_out = getattr(settings.environment, "left_out", ())
            with _stage(Status.NO_SUITE, left_out):
                trials = _Trials(whole, draft, say, screens and tests.is_certain)
                runs_all = isinstance(settings.runner, ShellRunner) and "{files}" not in settings.runner.test
                if (scope := settings.scope or (settings.tests if "tests" in given else ())) or runs_all:
                    first = trials.run(scope, None, True)
                else:
                    takes_ids = isinstance(settings.runner, PytestRunner)
                    narrow = partial(narrowed, tests, split) if takes_ids else tuple
                    scope, first = choose_scope(
                        tests, trials.run, settings.timeout or budget, draft.bug.project, narrow
                    )
                suite = trials.suites[scope]
                _require_tests(suite.complete(first, fixed=True), suite, scope)
            with _stage(Status.NO_TRIGGER, left_out):
                unpatched = trials.unpatched.get(scope)
                baseline, hangs = _baseline(suite, first, unpatched, tests, settings.triggers, say)
            if split.setup_changes:
                _require_old_packages(baseline, commit)
            # Another machine would otherwise wait an hour for the test that hangs.
            timeout = settings.timeout or (float(round(budget_for(baseline.seconds))) if hangs else None)
            update = {"scope": scope, "triggers": tuple(baseline.triggers), "timeout": timeout}
            settings = settings.model_copy(update=update)
            suite = replace(suite, checkout=replace(suite.checkout, test_command=settings.test_command))
            names_all = scope == settings.tests and all(within(test, scope) for test in tests.every)
            with _stage(Status.ERROR):
                yield Verified(settings, suite, baseline, first.env, runs_all or names_all or not scope)


@contextmanager
def _stage(status: Status, left_out: Sequence[str] = ()) -> Iterator[None]:
    """An error becomes a refusal with this status. `left_out` is what the environment could not get."""
    note = f". The environment lacks {listed(left_out)}" if left_out else ""
    try:
        yield
    except RefusalError as error:
        if note:
            raise RefusalError(error.status, f"{error}{note}", error.logs) from error
        raise
    except SubjectError as error:
        is_fault = error.verdict is Verdict.CHECKOUT_FAIL
        raise RefusalError(status, f"{error}{note}", error.logs, is_fault=is_fault) from error
    except (HarnessError, InputError, PatchError) as error:
        logs = {"build.txt": log} if (log := getattr(error, "log", "")) else {}
        raise RefusalError(status, str(error), logs, is_fault=isinstance(error, HarnessError)) from error


def _inferred(
    snapshot: Snapshot, language: Language, given: Mapping[str, Any], sandbox: Sandbox
) -> dict[str, Any]:
    if given.keys() & _OWN_RUNNER:
        return {"language": language.name, **given}
    if language.name == "python":
        overrides = {field: given[key] for key, field in _PYTHON_OVERRIDES.items() if key in given}
        given = {key: value for key, value in given.items() if key not in _PYTHON_OVERRIDES}
        parts: tuple[Environment, Runner] = infer(snapshot, sandbox, Overrides(**overrides))
    else:
        parts = language.infer(snapshot, sandbox)
    return {"language": language.name, "environment": parts[0], "runner": parts[1], **given}


def _with_packages_of(snapshot: Snapshot, given: Mapping[str, Any], sandbox: Sandbox) -> dict[str, Any]:
    needs = TypeAdapter(Texts).validate_python(given.get("needs"))
    old = [pin.partition("==")[0] for pin in infer(snapshot, sandbox)[0].packages]
    return {**given, "needs": (*needs, *old)}


@dataclass(frozen=True)
class _Trials:
    """The first runs of the scopes that are tried. Those of the chosen one count towards the baseline."""

    whole: BuiltSuite
    draft: _Draft
    say: Callable[[str], None]
    screens: bool
    suites: dict[Scope, BuiltSuite] = field(default_factory=dict)
    unpatched: dict[Scope, SuiteRun] = field(default_factory=dict)

    def run(self, scope: Scope, seconds: float | None, fixed: bool) -> SuiteRun:
        self.say(f"running {listed(scope) or 'the whole suite'} {'with' if fixed else 'without'} the fix")
        limited = replace(self.whole, subject=self.draft.limited(scope), written=Counter(), logs={})
        suite = self.suites.setdefault(scope, limited)
        run = suite.attempt("fixed-1" if fixed else "unpatched-1", fixed=fixed, seconds=seconds)
        if not fixed and run.completed:
            self.unpatched[scope] = run
            if self.screens and run.having(Outcome.PASSED) and not run.having(Outcome.FAILED):
                raise RefusalError(
                    Status.NO_TRIGGER, _all_pass(scope, set(run.outcomes.values())), suite.logs
                )
        return run


def _require_tests(run: SuiteRun, suite: BuiltSuite, scope: Scope) -> None:
    if run.having(Outcome.PASSED):
        return
    why = "every test is skipped"
    if not run.outcomes:
        cause = f" ({said})" if (said := cause_of(run.log)) else ""
        why = f"the runner finds none in {listed(scope) or 'the project'}{cause}"
    if failed := sorted(run.having(Outcome.FAILED)):
        why = f"{failed[0]}: {cause_of(run.failures.get(failed[0], ''))}"
    raise RefusalError(Status.NO_SUITE, f"no test passes, even with the developer's fix: {why}", suite.logs)


def _baseline(
    suite: BuiltSuite,
    first: SuiteRun,
    first_unpatched: SuiteRun | None,
    tests: RankedTests,
    declared: Sequence[str],
    say: Callable[[str], None],
) -> tuple[Baseline, bool]:
    """With whether the bug hangs the suite. A commit that mends nothing is known by its second run."""
    seconds = max(LEAST_UNPATCHED_SECONDS, _SLOWDOWN * first.seconds)

    def run_unpatched(name: str) -> SuiteRun:
        return suite.usable(suite.attempt(name, fixed=False, seconds=seconds), first, declared)

    if not first_unpatched:
        say(f"{len(first.outcomes):,} tests in {first.seconds:.1f} s; running them without the fix")
    unpatched, fixed = [first_unpatched or run_unpatched("unpatched-1")], [first]
    try:
        baseline_of(unpatched, fixed, declared)
        say("running both versions again, to find flaky tests")
        # The versions take turns, whichever began.
        if first_unpatched:
            unpatched.append(run_unpatched("unpatched-2"))
        fixed.append(suite.run("fixed-2", fixed=True, seconds=seconds))
        if not first_unpatched:
            unpatched.append(run_unpatched("unpatched-2"))
        return baseline_of(unpatched, fixed, declared), unpatched[0].timed_out
    except BaselineError as error:
        unloaded = sorted(first.not_loaded() & first.having(Outcome.FAILED))
        if own := [place for place in unloaded if within(place, tests.changed)]:
            cause = cause_of(first.failures.get(own[0], ""))
            reason = f"the changed tests cannot be loaded, even with the fix ({cause}): {listed(own)}"
            raise RefusalError(Status.NO_SUITE, reason, suite.logs) from error
        raise RefusalError(Status.NO_TRIGGER, _why_no_trigger(error, first, tests), suite.logs) from error


def _why_no_trigger(error: BaselineError, fixed: SuiteRun, tests: RankedTests) -> str:
    """If the changed tests all pass, what fails elsewhere in the suite is not the cause."""
    own = {found for test, found in fixed.outcomes.items() if within(test.partition("::")[0], tests.changed)}
    if Outcome.PASSED in own and Outcome.FAILED not in own and "cannot be followed" not in str(error):
        return _all_pass(tests.changed, own)
    return str(error)


def _all_pass(changed: Scope, outcomes: set[Outcome]) -> str:
    return (
        "the developer's fix turns no test from failing to passing: "
        f"no test of {listed(changed)} fails every time without it"
        + (", and some are skipped" if Outcome.SKIPPED in outcomes else "")
    )


def _require_old_packages(baseline: Baseline, commit: FixCommit) -> None:
    own = {part.partition(".")[0] for path in commit.paths for part in path.split("/")}
    for report in baseline.failures.values():
        if missing := set(_MISSING_PACKAGE.findall(report)) - own:
            reason = f"the buggy version needs {min(missing)}, which the commit drops from the dependencies"
            raise DroppedPackageError(Status.NO_ENVIRONMENT, reason)
