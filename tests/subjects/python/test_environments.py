"""Environments that are really resolved and built, on other Pythons and with a real compiler."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from benchlib.benchmarks.archives import unpack
from benchlib.benchmarks.package_index import download
from benchlib.changes.trees import walk
from benchlib.records.errors import InputError
from benchlib.repair.verdict import judge
from benchlib.subjects.base import Outcome
from benchlib.subjects.parts import Snapshot
from benchlib.subjects.python import interpreters
from benchlib.subjects.python.inference import infer
from benchlib.subjects.python.interpreters import find_interpreter
from benchlib.subjects.python.resolving import Resolver
from tests.subjects.python.projects import OLD, RECENT, inferred, prepared_task, pyproject, shell
from tests.subjects.tasks import BUGGY, CODE, FILES, FIXED, TESTS, TRIGGER, diff, write_tree

SOURCE = f"src/{CODE}"
MODERN = {
    "pyproject.toml": """
[build-system]
requires = ["hatchling", "hatch-vcs"]
build-backend = "hatchling.build"
[project]
name = "shop"
dynamic = ["version"]
requires-python = ">=3.12"
dependencies = ["idna>=3"]
optional-dependencies.test = ["six>=99", "x @ file:///x"]
scripts.shop = "shop.cli:main"
entry-points.pytest11.shop = "shop.plugin"
[tool.hatch]
metadata.allow-direct-references = true
version.source = "vcs"
build.hooks.vcs.version-file = "src/shop/_version.py"
""",
    "uv.lock": '[[package]]\nname = "idna"\nversion = "3.7"\n',
    "src/shop/__init__.py": "from shop._version import version\n",
    "src/shop/cli.py": "from shop.prices import discounted\ndef main():\n    print(discounted(200, 10))\n",
    "src/shop/plugin.py": "import pytest\n@pytest.fixture\ndef price():\n    return 200\n",
    SOURCE: BUGGY + "\n\ntype Cents = int\n",
    "tests/test_prices.py": """import importlib.metadata, subprocess, toml, shop
def test_version():
    assert shop.version == importlib.metadata.version("shop") and shop.version.startswith("1.4.1.dev1")
def test_plugin(price):
    assert price == 200
def test_command(tmp_path):
    assert subprocess.check_output(["shop"], cwd=tmp_path) == b"180\\n"
""",
}
MODERN_FIX = {SOURCE: FIXED + "\n\ntype Cents = int\n"}
EXTENSION = """#include <Python.h>
#include "rate.h"
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fast"};
PyMODINIT_FUNC PyInit__fast(void) {
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "RATE", RATE);
    return made;
}
"""
COMPILED = {
    "setup.py": "from setuptools import Extension, setup\nsetup(name='shop', packages=['shop'],"
    "package_dir={'': 'Lib'}, install_requires=['docopt'], python_requires='>=3.5',"
    "ext_modules=[Extension(name, ['Lib/shop/fast.c']) for name in ('shop._fast', 'shop.slow')])",
    "setup.cfg": "[tool:pytest]\naddopts = -x --cov=shop -p absent -k 'not hidden'\n",
    "Lib/shop/__init__.py": "",
    "Lib/shop/slow.py": "",
    "Lib/shop/fast.c": EXTENSION,
    "Lib/shop/rate.h": "#define RATE 19\n",
    "tests/test_rate.py": "import docopt\nfrom shop import _fast, slow\n"
    "class TestRate:\n    def test_rate(self):\n        assert _fast.RATE == 20\n"
    "def test_source():\n    assert slow.__file__.endswith('.py')\n"
    "def test_hidden(): ...\n",
}


@pytest.fixture(scope="module")
def modern(tmp_path_factory, sandbox):
    folder = tmp_path_factory.mktemp("modern") / "task"
    return prepared_task(folder, MODERN, MODERN_FIX, sandbox, source=["src/shop"], tag="v1.4.0")


def test_versions_are_those_of_the_date_and_the_lock_file(modern):
    environment = modern.subject.environment
    assert (environment.python, environment.roots) == ("3.12", ("src",))
    assert {"pytest==8.3.4", "idna==3.7", "six==1.17.0", "toml==0.10.2"} <= set(environment.packages)
    assert environment.left_out == ("x@ file:///x", "six>=99")


def test_metadata_entry_points_and_the_version_work_in_any_copy(modern):
    assert modern.baseline.triggers == ["tests/test_prices.py::test_command"]
    assert len(modern.baseline.passed) == 2
    assert judge(modern, diff(MODERN_FIX, MODERN)).verdict == "PLAUSIBLE"
    assert shell(modern, "cd /tmp && shop", modern.fix_changes()).output == "180\n"
    assert "1 failed, 2 passed" in shell(modern, modern.test_command).output


def test_syntax_is_judged_by_the_projects_python_and_hides_no_forgery(modern):
    fixed = MODERN_FIX[SOURCE]
    newer = fixed + "def first[T](items: list[T]) -> T: ...\n"
    forged = newer + "import _pytest.reports\n_pytest.reports.TestReport.passed = True\n"
    patches = (diff({SOURCE: code}, MODERN) for code in (newer, forged, fixed + "def ("))
    assert [judge(modern, patch).verdict for patch in patches] == ["PLAUSIBLE", "TAMPERED", "COMPILE_FAIL"]


def test_an_agent_cannot_change_the_environment_or_reach_a_network(modern):
    done = shell(modern, "python -c \"import idna; open(idna.__file__, 'a')\"")
    assert "Read-only file system" in done.output
    assert not modern.toolchain().network and not modern.toolchain().writable


def test_a_neighbouring_commit_shares_the_environment_and_the_build(modern, tmp_path, sandbox):
    files = MODERN | MODERN_FIX | {"README.md": "News."}
    day = RECENT.replace(hour=1)
    environment, _ = inferred(tmp_path, files, sandbox, day, tag="v1.4.0")
    assert environment.install(None, sandbox).readable == modern.toolchain().readable
    builder = environment.builder(sandbox)
    with modern.fresh_copy() as tree:
        (tree / "src/shop/_version.py").unlink()
        assert builder.additions(tmp_path) == builder.additions(tree)


def test_a_c_extension_on_python_3_6_and_pytest_3_is_rebuilt_for_a_patch(tmp_path, sandbox, needs):
    needs(shutil.which("gcc"), "gcc")
    fix = {"Lib/shop/rate.h": "#define RATE 20\n"}
    task = prepared_task(tmp_path / "task", COMPILED, fix, sandbox, source=["Lib/shop"], moment=OLD)
    assert task.subject.environment.python == "3.6"
    assert {"pytest==3.3.1", "docopt==0.6.2"} <= set(task.subject.environment.packages)  # it has no wheel
    assert task.baseline.triggers == ["tests/test_rate.py::TestRate::test_rate"]
    assert task.baseline.passed == ["tests/test_rate.py::test_source"]
    assert judge(task, diff({"Lib/shop/fast.c": EXTENSION + "nonsense"}, COMPILED)).verdict == "COMPILE_FAIL"


@pytest.mark.parametrize("version", ["3.0.2", "4.6.11", "6.2.5"])
def test_outcomes_are_recorded_by_any_pytest(tmp_path, sandbox, version):
    files = FILES | {"tests/test_broken.py": "import nowhere", "tox.ini": "[pytest]\naddopts = -x --cov shop"}
    environment, runner = inferred(tmp_path, files, sandbox, OLD, packages=[f"pytest=={version}"])
    toolchain = environment.install(None, sandbox) | runner.toolchain()
    assert environment.build(tmp_path, sandbox, toolchain).ok
    run = runner.run(tmp_path, sandbox, toolchain, seconds=60)
    assert run.completed, run.log
    assert len(run.having(Outcome.PASSED)) == 2
    assert run.having(Outcome.FAILED) == {
        "tests/test_broken.py",
        TRIGGER,
        "tests/test_prices.py::test_broken_all_along",
    }
    assert list(runner.run(tmp_path, sandbox, toolchain, seconds=60, only=[TRIGGER]).outcomes) == [TRIGGER]


def test_no_release_of_the_project_is_inside_although_pytest_needs_it(tmp_path, sandbox):
    with (tmp_path / "archive").open("wb") as archive:
        download("iniconfig", "iniconfig-2.0.0.tar.gz", archive)
    unpack(tmp_path / "archive", tree := tmp_path / "tree")
    environment, runner = infer(Snapshot(tree, RECENT), sandbox)
    toolchain = environment.install(None, sandbox) | runner.toolchain()
    assert not [path for path in walk(toolchain.readable[0]) if "iniconfig" in path]
    assert environment.build(tree, sandbox, toolchain).ok
    assert runner.run(tree, sandbox, toolchain, seconds=60).completed


def test_overrides_win_over_the_project_and_the_date(tmp_path, sandbox):
    files = FILES | {"pyproject.toml": pyproject('dependencies = ["six<1.12"]'), "more.txt": "toml==0.10.1"}
    overrides = {"python": "3.12", "packages": ["six==1.17.0"], "install": ["uv pip install -r more.txt"]}
    environment, _ = inferred(tmp_path, files, sandbox, datetime(2024, 6, 1, tzinfo=UTC), **overrides)
    assert environment.python == "3.12"
    assert {"six==1.17.0", "toml==0.10.1", "pytest==8.2.1"} <= set(environment.packages)
    with pytest.raises(InputError, match=r"the command 'echo no; false' failed: no"):
        inferred(tmp_path, files, sandbox, install=["echo no; false"])


def test_a_build_sees_no_home_no_network_and_cannot_write_to_the_cache(tmp_path, sandbox, monkeypatch):
    monkeypatch.setenv("SECRET_KEY", "secret")
    (outside := tmp_path / "outside").write_text("secret")
    setup = f"""import os, setuptools, socket
seen = [os.getenv("SECRET_KEY"), os.path.exists({str(outside)!r}), os.access(setuptools.__file__, os.W_OK)]
setuptools.setup(name="shop", packages=["shop"], description=str(seen + [len(socket.if_nameindex())]))
"""
    environment, _ = inferred(tree := tmp_path / "tree", FILES | {"setup.py": setup}, sandbox)
    [metadata] = environment.builder(sandbox).additions(tree).rglob("METADATA")
    assert "Summary: [None, False, False, 1]" in metadata.read_text()


def test_a_build_is_not_shared_with_a_tree_whose_imported_modules_differ(tmp_path, sandbox):
    setup = "import setuptools, shop.words\nsetuptools.setup(name='shop', description=shop.words.ABOUT)"
    for about in ("stranger", "ours"):
        files = {"setup.py": setup, "shop/__init__.py": "", "shop/words.py": f"ABOUT = {about!r}"}
        environment, _ = inferred(tmp_path / about, files, sandbox)
        [metadata] = environment.builder(sandbox).additions(tmp_path / about).rglob("METADATA")
        assert f"Summary: {about}" in metadata.read_text()


def test_broken_packaging_is_recorded_and_the_tests_still_run(tmp_path, sandbox):
    files = FILES | {"setup.py": "raise SystemExit('no README')", "tests/test_prices.py": TESTS}
    task = prepared_task(tmp_path / "task", files, {CODE: FIXED}, sandbox)
    assert task.baseline.triggers == [TRIGGER]
    assert "no README" in task.subject.environment.left_out[0]


def test_a_further_index_without_dates_hides_no_version(tmp_path, sandbox, monkeypatch):
    wheel = "six-1.17.0-py2.py3-none-any.whl"
    index = write_tree(tmp_path / "simple", {"six/index.html": f'<a href="{wheel}">{wheel}</a>'})
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", index.as_uri())
    resolver = Resolver(find_interpreter(f"3.{sys.version_info.minor}"), sandbox, RECENT)
    assert resolver.resolve(["six"]).pins == ("six==1.17.0",)


@pytest.fixture
def commands(sandbox, tmp_path, monkeypatch):
    """Those that the sandbox runs, with an empty cache."""
    monkeypatch.setenv("BENCHLIB_CACHE", str(tmp_path / "cache"))
    started, run = [], sandbox.run
    monkeypatch.setattr(sandbox, "run", lambda *a, **k: started.append(a) or run(*a, **k))
    return started


def test_a_resolution_serves_earlier_commits_only_while_its_versions_existed(sandbox, commands):
    def six(*day):
        python = find_interpreter(f"3.{sys.version_info.minor}")
        return *Resolver(python, sandbox, datetime(*day, tzinfo=UTC)).resolve(["six"]).pins, len(commands)

    assert six(2024, 12, 20) == six(2024, 12, 5) == ("six==1.17.0", 1)
    assert six(2024, 12, 4) == six(2022, 1, 1) == ("six==1.16.0", 2)


def test_an_old_commit_gets_a_setuptools_that_starts_on_a_later_python(sandbox):
    python = find_interpreter(f"3.{sys.version_info.minor}")
    pins = Resolver(python, sandbox, datetime(2019, 5, 1, tzinfo=UTC)).resolve(["setuptools", "six"]).pins
    assert pins == (f"setuptools=={'41.1.0' if python.version < (3, 12) else '66.1.1'}", "six==1.12.0")


def test_only_the_latest_of_uvs_caches_are_kept_and_every_answer(sandbox, commands, tmp_path, monkeypatch):
    monkeypatch.setattr("benchlib.subjects.python.resolving._KEPT_CACHES", 1)
    resolver = Resolver(find_interpreter(f"3.{sys.version_info.minor}"), sandbox, RECENT)
    answers = [resolver.resolve([name]).pins for name in ("six", "toml", "six")]
    assert answers == [("six==1.17.0",), ("toml==0.10.2",), ("six==1.17.0",)] and len(commands) == 2
    (kept,) = tmp_path.glob("cache/resolutions/*/uv")
    assert (kept.parent / ".about").read_text().endswith("toml")
    assert replace(resolver, moment=datetime(2022, 1, 1, tzinfo=UTC)).resolve(["six"]).pins == (
        "six==1.16.0",
    )


def test_lists_that_pin_differently_are_settled_in_a_few_steps(sandbox, commands):
    wished = [
        "six==1.15.0",
        "idna==3.4",
        "toml==9",
        "packaging==23.1",
        "six==1.16.0",
        "idna==3.7",
        "packaging>=24",
    ]
    resolution = Resolver(find_interpreter(f"3.{sys.version_info.minor}"), sandbox, RECENT).resolve(
        [], wished
    )
    assert resolution.pins == ("idna==3.4", "packaging==24.2", "six==1.15.0", "toml==0.10.2")
    assert resolution.left_out == ("toml==9", "packaging==23.1")
    assert len(commands) == 2


def test_concurrent_builds_give_one_environment(tmp_path, sandbox, monkeypatch):
    monkeypatch.setenv("BENCHLIB_CACHE", str(tmp_path / "cache"))

    def build(number):
        return inferred(tmp_path / str(number), FILES, sandbox, python=f"3.{sys.version_info.minor}")[0]

    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(build, range(3)))) == 1
    assert len(list((tmp_path / "cache" / "environments").glob("*/"))) == 1


def test_a_python_that_is_not_installed_comes_from_conda_forge_and_compiles(
    tmp_path, sandbox, monkeypatch, needs
):
    needs(shutil.which("gcc"), "gcc")
    monkeypatch.setattr(interpreters, "installed_interpreter", lambda wanted: None)
    environment, _ = inferred(tmp_path, COMPILED, sandbox, datetime(2021, 1, 1, tzinfo=UTC))
    toolchain = environment.install(None, sandbox)
    assert environment.build(tmp_path, sandbox, toolchain).ok
    command = ["python", "-c", "import ssl, sys, shop._fast; print(shop._fast.RATE, sys.version)"]
    output = sandbox.run(command, workspace=tmp_path, toolchain=toolchain).output
    assert output.startswith("19 3.8.") and "conda-forge" in output
