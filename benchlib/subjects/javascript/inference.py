"""A JavaScript or TypeScript project's environment and runner, from its package.json and lock file."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path

from benchlib.changes.trees import copy_tree, walk, within
from benchlib.records.errors import InputError
from benchlib.sandbox.base import Sandbox, Toolchain
from benchlib.sandbox.folders import scratch_folder
from benchlib.subjects.installing import InstallError, errors_in
from benchlib.subjects.javascript.building import Unbuilt, build_in, builds_for, unbuilt
from benchlib.subjects.javascript.environment import NodeEnvironment
from benchlib.subjects.javascript.language import JAVASCRIPT
from benchlib.subjects.javascript.managers import manager_of, node_needed
from benchlib.subjects.javascript.manifests import Workspace, dependencies, scripts_of, workspace_around
from benchlib.subjects.javascript.node import choose_node
from benchlib.subjects.javascript.resolving import absent_tools, lock_as_of, lock_for, pins_in_npm_lock
from benchlib.subjects.javascript.runners import (
    AvaRunner,
    JestRunner,
    NodeTestRunner,
    ScriptRunner,
    VitestRunner,
)
from benchlib.subjects.javascript.scripts import RUNNERS, runner_in, steps_of
from benchlib.subjects.parts import Snapshot

_OTHER_RUNNERS = ("tap", "tape", "uvu", "karma", "qunit", "@hapi/lab", "@playwright/test")
_TEST_SCRIPT = re.compile(r"test|unit|spec|vitest|jest|mocha|jasmine|^ava")  # test:unit, spec
_NOT_FOUND = re.compile(r"(?i)cannot find|(failed to|could not) (resolve|load)")  # Cannot find module 'shop'
_DEFINES_TESTS = re.compile(rb"""\b(it|describe|test|suite)\s*[(.]|["'](node:test|vitest|ava)["']""")
_PROBE_SECONDS, _PROBED_FILES = 300, 2


def infer(snapshot: Snapshot, sandbox: Sandbox) -> tuple[NodeEnvironment, ScriptRunner]:
    tree = snapshot.tree
    tests = [path for path in snapshot.changed if JAVASCRIPT.is_test(path) and (tree / path).is_file()]
    anchor = next(iter([*tests, *filter(JAVASCRIPT.is_source, snapshot.changed)]), "package.json")
    workspace = workspace_around(tree, anchor)
    if not tests:
        package = posixpath.normpath(f"{workspace.root}/{workspace.package_of(_inside(workspace, anchor))}")
        everything = [path for path in walk(tree, _is_foreign) if JAVASCRIPT.is_test(path)]
        tests = [path for path in everything if within(path, [package])] or everything
    tests = [_inside(workspace, path) for path in tests if within(path, [workspace.root])]
    runner, scripted = _runner(workspace, tests)
    environment, toolchain = _installed(snapshot, workspace, runner, sandbox)
    builder = _Builder(workspace, environment, runner, toolchain | runner.toolchain(), tests, sandbox)
    source = [_inside(workspace, path) for path in snapshot.changed if JAVASCRIPT.is_source(path)]
    return builder.with_build(scripted, source), runner


def _inside(workspace: Workspace, path: str) -> str:
    return posixpath.relpath(path, workspace.root)


def _is_foreign(path: str) -> bool:
    return path.rpartition("/")[2] in (".git", "node_modules")


def _copy(source: Path, target: Path) -> None:
    copy_tree(source, target, _is_foreign)


def _runner(workspace: Workspace, tests: Sequence[str]) -> tuple[ScriptRunner, str]:
    """The first runner that the scripts start on `tests`, and the build that comes before it."""
    nearest = Counter(map(workspace.package_of, tests)).most_common(1)[0][0] if tests else "."
    folders = list(dict.fromkeys([nearest, "."]))
    scripted = [pair for folder in folders for pair in _scripted(workspace, folder)]
    found = list(scripted)
    declared = {name for folder in folders for name in dependencies(workspace.packages[folder])}
    for folder in folders:
        place = posixpath.normpath(f"{workspace.root}/{folder}")
        names = [name for name in RUNNERS if name in dependencies(workspace.packages[folder])]
        paths = {"mocha": _test_files(workspace.tree / place)} if "mocha" in names else {}  # it finds none
        found += [(RUNNERS[name](folder=place, paths=paths.get(name, ())), "") for name in names]
    tests = _for_node(workspace, folders, tests)
    code = b"".join(map(workspace.read, tests[:20]))
    if re.search(rb"""["']node:test["']""", code):
        own = [pair for pair in found if isinstance(pair[0], NodeTestRunner)]
        found = own or [(NodeTestRunner(folder=posixpath.normpath(f"{workspace.root}/{nearest}")), "")]
    elif re.search(rb"""from ["']vitest["']""", code):
        found = [pair for pair in found if isinstance(pair[0], VitestRunner)] or found
    elif re.search(rb"""(from |require\()["']ava["']""", code):
        found = [pair for pair in found if isinstance(pair[0], AvaRunner)] or found
    if not found:
        other = next((f"its tests use {name}, and " for name in _OTHER_RUNNERS if name in declared), "")
        raise InputError(
            f"{other}package.json names none of Vitest, Jest, Mocha, Jasmine, AVA and `node --test`. "
            "Give `install` and `test` commands in task.yaml"
        )

    def fit(pair: tuple[ScriptRunner, str]) -> tuple[bool, int]:
        """A script need not cover every changed test: some check types, or run in a browser."""
        covered = sum(_covers(pair[0], f"{workspace.root}/{test}") for test in tests)
        return covered > 0 and pair in scripted, covered

    return max(found, key=fit)


def _for_node(workspace: Workspace, folders: Sequence[str], tests: Sequence[str]) -> list[str]:
    """Less those that say nothing of the runner: scripts among the tests, and what Deno or Bun is given."""
    steps = (
        step
        for folder in folders
        for script in scripts_of(workspace.packages[folder])
        for step in steps_of(workspace, folder, script)
    )
    foreign = [
        posixpath.normpath(f"{step.folder}/{word}")
        for step in steps
        if step.words[:2] in (("deno", "test"), ("bun", "test"))
        for word in step.words[2:]
    ]
    own = (test for test in tests if not any(fnmatchcase(test, pattern) for pattern in foreign))
    return [test for test in own if _DEFINES_TESTS.search(workspace.read(test))]


def _test_files(folder: Path) -> tuple[str, ...]:
    return tuple(sorted(filter(JAVASCRIPT.is_test, walk(folder, _is_foreign))))


def _scripted(workspace: Workspace, folder: str) -> Iterator[tuple[ScriptRunner, str]]:
    scripts = scripts_of(workspace.packages[folder])
    for name in sorted(filter(_TEST_SCRIPT.search, scripts), key=lambda name: name != "test"):
        steps = list(steps_of(workspace, folder, name))
        for at, step in enumerate(steps):
            if runner := runner_in(step, workspace.root):
                yield runner, build_in(steps[:at])


def _covers(runner: ScriptRunner, test: str) -> bool:
    """Whether the paths on the runner's command line let it run `test`. Its settings are not read."""
    path = posixpath.relpath(test, runner.folder)
    patterns = [re.sub(r"\*\*/|[{(].*[})]", "*", pattern.removeprefix("./")) for pattern in runner.paths]
    is_named = any(fnmatchcase(path, f"{pattern.rstrip('/')}*") or pattern in path for pattern in patterns)
    return not path.startswith("..") and (is_named or not patterns)


def _installed(
    snapshot: Snapshot, workspace: Workspace, runner: ScriptRunner, sandbox: Sandbox
) -> tuple[NodeEnvironment, Toolchain]:
    """From the lock file, or as of the date if there is none or it no longer agrees with package.json."""
    needs = [">=20.10"] if isinstance(runner, NodeTestRunner) else []
    common = {"root": workspace.root, "manifests": workspace.digest(), "versions": workspace.versions()}

    def install(manager: str, lock: str, **resolved: object) -> tuple[NodeEnvironment, Toolchain]:
        ranges = [*needs, *node_needed(workspace, manager)]
        node = choose_node(workspace, snapshot.moment.date(), ranges, lock, sandbox)
        values = {"node": node.version, "manager": manager, **common, **resolved}
        environment = NodeEnvironment.model_validate(values)
        return environment, environment.install(partial(_copy, snapshot.tree), sandbox)

    failure = None
    if workspace.lock:
        try:
            return install(manager_of(workspace), workspace.text(workspace.lock))
        except InstallError as error:
            failure = error
    before = snapshot.moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    left_out = sorted(absent_tools(workspace, failure.log if failure else ""))
    while True:
        try:
            lock = lock_as_of(workspace, before, sandbox, left_out)
            lock_for(workspace, pins := pins_in_npm_lock(lock), partial(str, lock))
            return install("npm", lock, before=before, packages=pins, left_out=left_out)
        except InstallError as error:
            if not (more := absent_tools(workspace, error.log).difference(left_out)):
                raise (error if left_out else failure or error) from error
            left_out = sorted({*left_out, *more})


@dataclass(frozen=True)
class _Builder:
    """Finds the build that tests need by trying: scripts also lint, and write documentation."""

    workspace: Workspace
    environment: NodeEnvironment
    runner: ScriptRunner
    toolchain: Toolchain
    tests: Sequence[str]
    sandbox: Sandbox

    def with_build(self, scripted: str, source: Sequence[str]) -> NodeEnvironment:
        """`scripted` is the build that the test script runs first, and `source` what the fix changes."""
        missing = self._unbuilt(self.workspace.tree)
        # Where a build's output is committed, nothing is missing, but tests would not meet a patch.
        is_stale = bool(scripted) and not self._transpiles and set(source).isdisjoint(missing.reached)
        if not is_stale and (not missing or (not missing.paths and self._loads())):
            return self.environment
        log, others = "", builds_for(self.workspace, missing) if missing else []
        for command in dict.fromkeys(filter(None, [scripted, *others])):
            with scratch_folder() as tree:
                _copy(self.workspace.tree, tree)
                built = self.environment.model_copy(update={"building": command})
                build = built.build(tree, self.sandbox, self.toolchain)
                if not missing or _is_less(self._unbuilt(tree), missing):
                    # A compiler refuses a test of a function that the fix adds, and still writes its output.
                    return built if build.ok else built.model_copy(update={"building": f"{command} || true"})
                log = log or ("" if build.ok else f"`{command}` failed: {errors_in(build.log)}")
        if log and missing.packages:
            raise InputError(f"the tests need the project built, and {log}")
        return self.environment  # what is missing may be what the fix adds

    @property
    def _transpiles(self) -> bool:
        return isinstance(self.runner, JestRunner | VitestRunner)

    def _unbuilt(self, tree: Path) -> Unbuilt:
        paths = () if self._transpiles else self.runner.paths  # theirs are patterns
        named = [_inside(self.workspace, f"{self.runner.folder}/{path}") for path in paths]
        return unbuilt(Workspace(tree, self.workspace.root), self.tests, named)

    def _loads(self) -> bool:
        """Whether the runner finds the project's own packages without a build, as it does with an alias."""
        users = islice((test for test in self.tests if unbuilt(self.workspace, [test])), _PROBED_FILES)
        files = [posixpath.normpath(f"{self.workspace.root}/{test}") for test in users]
        with scratch_folder() as tree:
            _copy(self.workspace.tree, tree)
            self.environment.build(tree, self.sandbox, self.toolchain)
            run = self.runner.run(tree, self.sandbox, self.toolchain, files, seconds=_PROBE_SECONDS)
        return not any(map(_NOT_FOUND.search, run.failures.values() if run.completed else [run.log]))


def _is_less(now: Unbuilt, before: Unbuilt) -> bool:
    return bool(before.paths - now.paths or before.packages - now.packages)
