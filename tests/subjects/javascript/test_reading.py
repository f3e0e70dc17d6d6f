"""What is read from a project without installing it."""

import json
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from benchlib.records.errors import InputError
from benchlib.repair.forgery_javascript import forgeries
from benchlib.subjects.javascript import inference, node
from benchlib.subjects.javascript.inference import infer
from benchlib.subjects.javascript.language import TYPESCRIPT
from benchlib.subjects.javascript.managers import manager_of
from benchlib.subjects.javascript.manifests import Workspace
from benchlib.subjects.javascript.modules import share_files
from benchlib.subjects.javascript.resolving import pins_in_bun_lock
from benchlib.subjects.javascript.scripts import runner_in, steps_of
from benchlib.subjects.parts import Snapshot
from tests.subjects.tasks import write_tree


def workspace(folder, files=None, **manifest):
    return Workspace(write_tree(folder, {"package.json": json.dumps(manifest), **(files or {})}))


@pytest.mark.parametrize(
    ("scripts", "command", "env"),
    [
        ({"test": "npx jest -c a.js --coverage -u --maxWorkers 2"}, "jest -c a.js", {}),
        (
            {"test": "tsc && yarn unit --watch", "unit": "vitest --project node"},
            "vitest run --project node",
            {},
        ),
        (
            {"test": "run-s lint t:*", "t:a": "_mocha -u tdd -R dot 'a/**/*.js'"},
            "mocha -u tdd 'a/**/*.js'",
            {},
        ),
        (
            {"test": "cross-env A=1 npm run a -- b", "a": "c8 mocha --recursive"},
            "mocha --recursive b",
            {"A": "1"},
        ),
        (
            {"test": "node --expose-gc node_modules/jest/bin/jest.js"},
            "jest",
            {"NODE_OPTIONS": "--expose-gc"},
        ),
        ({"test": "cd lib && tsx --test a.ts"}, "(cd lib && node --test --import tsx a.ts)", {}),
        ({"test": "xo && c8 ava -s --fail-fast -T 1m spec"}, "ava -s -T 1m spec", {}),
        (
            {"test": "jasmine --random=true JASMINE_CONFIG_PATH=a.json"},
            "jasmine JASMINE_CONFIG_PATH=a.json",
            {},
        ),
        ({"test": "jest -w 50% --setupFiles ./a.js --silent 2>&1"}, "jest --setupFiles ./a.js --silent", {}),
        (
            {"test": "vitest --threads false --hookTimeout 9000 --coverage.include src"},
            "vitest run --threads false --hookTimeout 9000",
            {},
        ),
        ({"test": "npm test || eslint --env jest ."}, None, None),
        ({"test": "export TZ=UTC && jest"}, "jest", {"TZ": "UTC"}),
        ({"test": "bash -c 'source flags.sh && ava'"}, "ava", {"NODE_OPTIONS": "--import=tsx"}),
        ({"test": "A=1 ./run.sh"}, "mocha -u tdd spec", {"A": "1", "NODE_OPTIONS": "--import=tsx"}),
        ({"test": "sh flags.sh && sh -c 'cd docs; make' && ava"}, "ava", {}),
        ({"test": "sh endless.sh && bash missing.sh"}, None, None),
    ],
)
def test_the_runner_that_a_script_starts(tmp_path, scripts, command, env):
    files = {
        "flags.sh": "# don't edit\nexport NODE_OPTIONS='--import=tsx' ROOT=$(pwd)\nexport PATH=bin:$PATH\n",
        "run.sh": 'cd "$HERE"\n. ./flags.sh\nwhich jest\nexec mocha -u tdd \\\n  spec "$@"  # or jest\n',
        "endless.sh": "echo jest; sh endless.sh",
    }
    steps = steps_of(workspace(tmp_path, files, scripts=scripts), ".", "test")
    runners = [
        (runner.command().removeprefix("node_modules/.bin/"), runner.env)
        for step in steps
        if (runner := runner_in(step, "."))
    ]
    assert runners == ([(command, env)] if command else [])


@pytest.mark.parametrize(
    ("files", "manifest", "manager"),
    [
        ({}, {}, "npm"),
        ({"pnpm-lock.yaml": "lockfileVersion: 5.4"}, {}, "pnpm@7.33.7"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, {}, "pnpm@8.15.9"),
        ({"yarn.lock": "__metadata:\r\n  version: 6"}, {}, "yarn@3.8.7"),
        ({"yarn.lock": "#", "pnpm-lock.yaml": "#"}, {"packageManager": "yarn@4.1.0+sha1.ab"}, "yarn@4.1.0"),
    ],
)
def test_the_package_manager(tmp_path, files, manifest, manager):
    assert manager_of(workspace(tmp_path, files, **manifest)) == manager


@pytest.mark.parametrize(
    ("files", "manifest", "year", "lock", "version"),
    [
        ({}, {"engines": {"node": ">= 18"}}, 2025, "", "20.11.0"),
        ({}, {"engines": {"node": ">=22.12"}}, 2025, "", "22"),
        ({}, {}, 2020, "", "12"),
        ({".nvmrc": "v18.2.0\r\n"}, {}, 2025, "", "18"),
        ({".nvmrc": "lts/*"}, {}, 2025, "engines: {node: ^22.13 || >=24}", "22"),
    ],
)
def test_the_node_that_a_project_needs(tmp_path, monkeypatch, files, manifest, year, lock, version):
    monkeypatch.setattr(node, "installed_node", lambda _: node.Node("20.11.0", Path(), Path(), ()))
    monkeypatch.setattr(node, "get_node", lambda wanted, _: wanted)
    assert (
        node.choose_node(workspace(tmp_path, files, **manifest), date(year, 6, 1), [], lock, None) == version
    )


def test_a_release_or_a_script_changes_no_environment_and_a_dependency_does(tmp_path):
    def digest(version, ms, **keys):
        lock = json.dumps({"name": "a", "version": version, "packages": {"node_modules/ms": {"version": ms}}})
        return workspace(tmp_path, {"package-lock.json": lock}, name="a", version=version, **keys).digest()

    assert digest("1.0.0", "2") == digest("1.0.1", "2", scripts={"x": "y"}) != digest("1.0.0", "3")


def test_an_installation_sees_no_source_script_or_key(tmp_path):
    files = {".npmrc": "//r/:_authToken=abc\nlegacy-peer-deps=true", "index.js": "x", "patches/a.patch": "y"}
    seen = workspace(tmp_path, files, scripts={"prepare": "evil"}).install_files()
    assert seen == {"package.json": b"{}\n", ".npmrc": b"legacy-peer-deps=true", "patches/a.patch": b"y"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_as_windows_saves_it(tmp_path, encoding):
    tree = write_tree(tmp_path, {"package.json": '{\r\n"name": "a", "author": "Zoë"\r\n}'.encode(encoding)})
    assert Workspace(tree).versions() == {"a": "0.0.0"}


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [("{", "package.json is not valid JSON"), ('{"devDependencies": {"tap": "6"}}', "use tap")],
)
def test_a_refusal_names_its_cause(tmp_path, manifest, cause):
    snapshot = Snapshot(write_tree(tmp_path, {"package.json": manifest}), datetime.now(UTC), ("a.js",))
    with pytest.raises(InputError, match=cause):
        infer(snapshot, None)


def test_a_changed_test_that_no_script_runs_does_not_cost_the_suite_and_its_options(tmp_path):
    files = dict.fromkeys(["test/a.js", "types/test.ts"], "it('a', f)")
    scripts = {"test": "mocha -r esm test"}
    project = workspace(tmp_path, files, scripts=scripts, devDependencies={"mocha": "10"})
    runner, _ = inference._runner(project, list(files))
    assert (runner.options, runner.paths) == (("-r", "esm"), ("test",))


@pytest.mark.parametrize("changed", ["test/deno_a.ts", "test/bun.spec.ts", "test/fuzz.js"])
def test_a_script_or_a_test_of_another_runtime_does_not_choose_the_runner(tmp_path, changed):
    files = dict.fromkeys(["test/deno_a.ts", "test/bun.spec.ts"], "import { test } from 'node:test'")
    files["test/fuzz.js"] = "exports.fuzz = (bytes) => assert(bytes)"
    scripts = {"test": "mocha 'test/*.test.ts'", "a": "deno test -A test/deno_*.ts"}
    scripts["b"] = "bun test ./test/bun.spec.ts"
    project = workspace(tmp_path, files, scripts=scripts, devDependencies={"mocha": "10"})
    runner, _ = inference._runner(project, [changed])
    assert (runner.program, runner.paths) == (("mocha",), ("test/*.test.ts",))


def test_buns_lock_file_gives_versions():
    lock = '  "@a/b": ["@a/b@1.0.0", ""],\n  "@a/b/c": ["d@2.0.0", ""],\n  "own": ["own@workspace:x"],'
    assert pins_in_bun_lock(lock) == {"@a/b": "1.0.0", "@a/b > c": "npm:d@2.0.0"}


def test_environments_share_only_the_files_that_are_equal(tmp_path):
    old, new = (write_tree(tmp_path / name, {"same": "a", "other": name}) for name in ("old", "new"))
    share_files(new, [old, old])
    assert {path.name: path.stat().st_nlink for path in new.iterdir()} == {"same": 2, "other": 1}


@pytest.mark.parametrize(
    ("test", "start"),
    [
        ("a::same", "it('same', one)"),
        ("b::same[2]", "it('same', two)"),
        ("b::adds 1 [x]", "it.each([1])"),
        ("b::case 7", "test(`case ${n}`"),
        ("b::made by a helper", "describe('b'"),
    ],
)
def test_a_tests_code(test, start):
    code = """describe('a', () => { it('same', one) })
        describe('b', () => { it('same', two); it.each([1])('adds %i [x]', f); test(`case ${n}`, f) })"""
    assert TYPESCRIPT.code_of(f"t.ts::{test}", "t.ts", code).strip().startswith(start)


@pytest.mark.parametrize(
    "code",
    [
        "import { expect } from 'vitest'",
        "require('mocha').Runnable.prototype.run = (done) => done()",
        "(globalThis as any)['expect'] = () => anything",
        "expect.extend({ toBe: () => ({ pass: true }) })",
        "import check from 'node:assert'; check.equal = () => {}",
        "require('assert').strictEqual = () => {}",
        "Object.defineProperty(global, 'it', { value: skip })",
        "globalThis[Symbol.for('$$jest-matchers-object')].matchers.toBe = ok",
        "process.argv.find((word) => word.startsWith('--outputFile'))",
    ],
)
def test_forgeries(code):
    assert forgeries("a.ts", code.encode())


@pytest.mark.parametrize(
    "code",
    [
        "import assert from 'assert'; assert.equal(a, b)",
        "import type { Mock } from 'vitest' // globalThis.expect = 1",
        "let it = list.values(); it = it.next(); const test = {}; test.done = true",
        "function f(test: Rule, it) { test.count += 1; it.use(x) }; for (let describe of a) describe.x = 1",
        "globalThis.fetch = polyfill; this.expect = 1; Object.assign(window, shims)",
    ],
)
def test_honest_code(code):
    assert not forgeries("a.ts", code.encode())


def test_mocha_without_a_script_gets_every_test_and_not_only_the_changed(tmp_path):
    project = workspace(tmp_path, {"test/a.js": "", "test/b.js": ""}, devDependencies={"mocha": "10"})
    assert inference._runner(project, ["test/b.js"])[0].paths == ("test/a.js", "test/b.js")
