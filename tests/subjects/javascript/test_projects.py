"""Small projects, installed with real package managers and run by real test runners."""

import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from benchlib.benchmarks.folder_tasks import FolderTask
from benchlib.changes.trees import Change
from benchlib.repair.trigger_source import trigger_source
from benchlib.repair.verdict import judge
from benchlib.sandbox.registries import registry_access
from benchlib.subjects.base import Outcome
from benchlib.subjects.installing import InstallError
from benchlib.subjects.javascript.inference import infer
from benchlib.subjects.javascript.managers import manager_toolchain
from benchlib.subjects.javascript.node import get_node, installed_node
from benchlib.subjects.parts import Snapshot
from benchlib.subjects.shortfall import holder_of
from benchlib.subjects.workspace import fill_workspace
from tests.subjects.projects import MOMENT, inferred_task
from tests.subjects.tasks import any_sandbox, as_file, diff, write_task, write_tree

CODE, TEST = "src/prices.js", "test/prices.test.js"
BUGGY = "exports.off = (price, n) => price - n;\n"
FIXED = BUGGY.replace("- n", "- (price * n) / 100")
TESTS = """const assert = require("assert");
const { off } = require("../src/prices");
describe("off", () => {
  it("takes a tenth", () => assert.strictEqual(off(200, 10), 180));
  it("twin", () => {});
  it("twin", () => assert.strictEqual(off(200, 0), 200));
  (it.skip || xit)("later", () => {});
});
"""
TRIGGER = f"{TEST}::off::takes a tenth"
NODE_TEST = 'const { describe, it } = require("node:test");\n'
INSTALL = """import sys, pathlib
from benchlib.benchmarks.folder_tasks import FolderTask
FolderTask(pathlib.Path(sys.argv[1])).toolchain()
"""


@pytest.fixture
def sandbox(needs):
    needs(shutil.which("npm"), "npm")
    return any_sandbox(needs)


def manifest(test, name="shop", **keys):
    return json.dumps({"name": name, "version": "1.0.0", "scripts": {"test": test}, **keys})


def project(script, tools, header=""):
    files = {"package.json": manifest(script, devDependencies=tools), CODE: BUGGY, TEST: header + TESTS}
    return files | {"test/added.test.js": header + 'require("../src/added"); it("loads", () => {});'}


@pytest.mark.parametrize(
    "files",
    [
        project("eslint . && nyc mocha --bail -R dot test", {"mocha": "^10"}),
        project("cross-env TZ=UTC jest --coverage --bail", {"jest": "^29"}),
        project("vitest --globals --coverage", {"vitest": "^2"}),
        project("jasmine --fail-fast test/*.js", {"jasmine": "^3"}),
        project("node --test test/*.test.js", {}, NODE_TEST),
    ],
    ids=["mocha", "jest", "vitest", "jasmine", "node"],
)
def test_each_runner(tmp_path, sandbox, files):
    prepared = inferred_task(tmp_path, files, {CODE: FIXED, "src/added.js": "//\n"}, TEST, sandbox)
    baseline = prepared.baseline
    assert baseline.triggers == ["test/added.test.js::loads", TRIGGER]
    assert baseline.passed == [f"{TEST}::off::twin", f"{TEST}::off::twin[2]"]
    assert baseline.skipped == [f"{TEST}::off::later"]
    assert TEST not in baseline.failed  # a failed test does not fail its file
    assert "190" in baseline.failures[TRIGGER] and "src/added" in baseline.failures[baseline.triggers[0]]
    assert trigger_source(prepared, 2)[1] == (TEST, TESTS.splitlines()[3].removesuffix(";"))
    run = prepared.run(prepared.fix_changes(), only=[TRIGGER])
    assert run.outcomes[TRIGGER] == "passed" and all(test.startswith(TEST) for test in run.outcomes)

    hooked = 'describe("a", () => { it("b", () => {}); (globalThis.afterAll || after)(() => { leak() }) });'
    hooked += 'describe("c", () => it("fails too", () => leak()));'
    header = NODE_TEST.replace("it }", "it, after }") if NODE_TEST in files[TEST] else ""
    run = prepared.run([Change(TEST, None, as_file(header + hooked))], only=[TRIGGER])
    assert holder_of(f"{TEST}::a::b", run.having(Outcome.FAILED)), run.outcomes


def test_ava(tmp_path, sandbox):
    start = 'const test = require("ava");\n'
    tests = 'test("a", t => t.is(1, 2)); test("b", t => t.pass()); test.skip("c", t => {});'
    files = {
        "package.json": manifest("ava --fail-fast", devDependencies={"ava": "^6"}, ava={"timeout": "5m"}),
        TEST: start + tests + "test.after.always(() => { leak() });",
        "test/added.js": start + 'require("../src/added");',
    }
    environment, runner = infer(Snapshot(write_tree(tmp_path, files), MOMENT, (TEST,)), sandbox)
    toolchain = environment.install(None, sandbox) | runner.toolchain()
    assert environment.build(tmp_path, sandbox, toolchain).ok
    run = runner.run(tmp_path, sandbox, toolchain, seconds=300)
    assert run.completed and run.having(Outcome.FAILED) == {TEST, f"{TEST}::a", "test/added.js"}
    assert (run.outcomes[f"{TEST}::b"], run.outcomes[f"{TEST}::c"]) == ("passed", "skipped")
    assert "- 1\n+ 2" in run.failures[f"{TEST}::a"] and "leak" in run.failures[TEST]


def test_a_killed_installation_starts_again_and_concurrent_ones_give_one(tmp_path, sandbox, monkeypatch):
    node = installed_node(sandbox) or pytest.skip("needs a Node that works in the sandbox")
    monkeypatch.setenv("BENCHLIB_CACHE", str(cache := tmp_path / "cache"))
    files = {"package.json": manifest("", dependencies={"ms": "2.1.3"}), CODE: BUGGY, TEST: ""}
    environment = {"kind": "node", "node": node.version}
    settings = {"source": "src", "tests": "test", "environment": environment, "runner": "node-test"}
    task = write_task(tmp_path / "task", files, {CODE: FIXED}, **settings)
    with subprocess.Popen([sys.executable, "-c", INSTALL, task]) as killed:
        while killed.poll() is None and not any(cache.glob("environments/*/root/package-lock.json")):
            time.sleep(0.01)
        killed.kill()
    [folder] = cache.glob("environments/*/")
    assert not (folder / ".ready").exists()
    with ThreadPoolExecutor() as pool:
        toolchains = list(pool.map(lambda _: FolderTask(task).install(sandbox), range(3)))
    assert {toolchain.readable[-1] for toolchain in toolchains} == {folder / "root"}
    assert (folder / "root/node_modules/ms/index.js").exists()


def test_dependencies_are_those_of_the_date_and_cannot_be_changed(tmp_path, sandbox):
    files = project("node --test", {"ms": "^2.0.0"}, NODE_TEST)
    prepared = inferred_task(tmp_path, files, {CODE: FIXED}, TEST, sandbox)
    environment = prepared.subject.environment
    assert environment.packages == {"ms": "2.1.3"}
    special = diff({CODE: "exports.off = () => 180;\n"}, files)
    assert judge(prepared, special).reason == f"{TEST}::off::twin[2] failed"
    forged = diff({CODE: BUGGY + 'require("assert").strictEqual = () => {};\n'}, files)
    assert judge(prepared, forged).verdict == "TAMPERED"
    # Another machine goes by the stored versions.
    earlier = environment.model_copy(update={"packages": {"ms": "2.1.1"}})
    by_date = environment.model_copy(
        update={"packages": {}, "before": datetime(2020, 1, 1, tzinfo=UTC).isoformat()}
    )
    for each, version in ((earlier, "2.1.1"), (by_date, "2.1.2")):
        root = each.install(prepared.subject.fill, sandbox).readable[-1]
        assert json.loads((root / "node_modules/ms/package.json").read_text())["version"] == version

    fill_workspace(prepared, workspace := tmp_path / "work")

    def shell(line):
        return sandbox.run(["sh", "-c", line], workspace=workspace, toolchain=prepared.toolchain())

    assert "190" in shell(prepared.test_command).output and not prepared.toolchain().network
    assert shell("cat node_modules/ms/index.js").ok and not shell("echo >> node_modules/ms/index.js").ok


@pytest.mark.parametrize("is_locked", [False, True])
def test_a_tool_that_the_registry_lacks_is_left_out_but_not_a_dependency(tmp_path, sandbox, is_locked):
    def inferred(key):
        wanted = {key: {"is-number": "0.0.999"}, "optionalDependencies": {"ms": "2.1.2"}}
        files = {"package.json": manifest("node --test", **wanted), CODE: BUGGY, TEST: NODE_TEST + TESTS}
        if is_locked:
            locked = {
                "node_modules/is-number": {"version": "0.0.999"},
                "node_modules/ms": {"version": "2.1.2"},
            }
            files["package-lock.json"] = json.dumps(
                {"lockfileVersion": 3, "packages": {"": wanted, **locked}}
            )
        return infer(Snapshot(write_tree(tmp_path / key, files), MOMENT, (CODE, TEST)), sandbox)[0]

    environment = inferred("devDependencies")
    assert (environment.left_out, environment.packages) == (("is-number",), {"ms": "2.1.2"})
    with pytest.raises(InstallError, match="is-number"):
        inferred("dependencies")


def test_a_later_release_of_the_project_is_hidden(tmp_path, sandbox):
    files = project("", {}, NODE_TEST) | {
        "package.json": manifest("node --test", "ms", dependencies={"debug": "4"})
    }
    prepared = inferred_task(tmp_path, files, {CODE: FIXED}, TEST, sandbox)
    hidden = prepared.toolchain().hidden
    assert len(hidden) == 2  # one came with `debug`, and one with npm
    for copy in hidden:
        assert (copy / "index.js").exists()
        assert not sandbox.run(
            ["cat", f"{copy}/index.js"], workspace=tmp_path, toolchain=prepared.toolchain()
        ).ok


@pytest.mark.parametrize(
    ("manager", "locking"),
    [
        ("npm", "npm install --package-lock-only"),
        ("pnpm@9.15.9", "pnpm install --lockfile-only"),
        ("yarn@1.22.22", "yarn install --registry $(npm config get registry)"),
        (
            "yarn@4.9.2",
            "YARN_NPM_REGISTRY_SERVER=$(npm config get registry) env -u YARN_REGISTRY yarn install",
        ),
    ],
)
def test_a_workspace_with_a_lock_file_and_a_build(tmp_path, sandbox, manager, locking):
    code, test = "packages/core/src/prices.js", "packages/cart/test/prices.test.js"
    scripts = {"build": f"{manager.partition('@')[0]} run copy", "copy": "mkdir -p dist && cp src/* dist"}
    core = {"main": "dist/prices.js", "scripts": scripts}
    link = "workspace:*" if manager in ("pnpm@9.15.9", "yarn@4.9.2") else "1.0.0"
    files = {
        "package.json": manifest("", private=True, workspaces=["packages/*"]),
        "pnpm-workspace.yaml": "packages: [packages/*]",
        "packages/core/package.json": manifest("", "@shop/core", dependencies={"ms": "2.1.2"}, **core),
        "packages/cart/package.json": manifest(
            "node --test", "@shop/cart", dependencies={"@shop/core": link}
        ),
        code: 'require("ms");\n' + BUGGY,
        test: NODE_TEST + TESTS.replace("../src/prices", "@shop/core"),
    }
    node, locked = installed_node(sandbox) or get_node("22", sandbox), write_tree(tmp_path / "locked", files)
    tools = registry_access() | manager_toolchain(manager, node, sandbox) | node.toolchain()
    done = sandbox.run(["sh", "-c", locking], workspace=locked, toolchain=tools)
    assert done.ok, done.output
    files |= {lock.name: lock.read_text() for lock in locked.glob("*lock*")}

    prepared = inferred_task(tmp_path, files, {code: files[code].replace(BUGGY, FIXED)}, test, sandbox)
    environment = prepared.subject.environment
    assert (environment.manager, environment.before) == (manager, "")
    assert prepared.baseline.triggers == [f"{test}::off::takes a tenth"]
    assert (
        prepared.test_command == "(npm --prefix packages/core run build) && (cd packages/cart && node --test)"
    )


@pytest.mark.parametrize("is_committed", [False, True])
def test_tests_that_meet_only_compiled_code(tmp_path, sandbox, is_committed):
    """Either the tests are compiled too, or they import a build that is kept in the repository."""
    scripts = {"build": "mkdir -p dist && cp -r src test dist", "pretest": "npm run build"}
    scripts["test"] = "node --test test/*.js" if is_committed else "node --test dist/test/*.js"
    files = {"package.json": manifest("", scripts=scripts), CODE: BUGGY, TEST: NODE_TEST + TESTS}
    if is_committed:
        files |= {f"dist/{CODE}": BUGGY, TEST: files[TEST].replace("../src", "../dist/src")}
    prepared = inferred_task(tmp_path, files, {CODE: FIXED}, TEST, sandbox)
    assert prepared.baseline.triggers == [TRIGGER if is_committed else f"dist/{TRIGGER}"]
    assert prepared.run(prepared.fix_changes()).having("failed") == set()
