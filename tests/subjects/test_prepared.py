import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from benchlib.benchmarks import loading
from benchlib.benchmarks.folder_tasks import FolderTask
from benchlib.benchmarks.loading import load_benchmark
from benchlib.changes.trees import Change, File
from benchlib.records.errors import InputError
from benchlib.subjects.base import Outcome
from benchlib.subjects.caching import cached
from benchlib.subjects.prepared import SubjectError, prepare
from tests.subjects.tasks import (
    BUGGY,
    CODE,
    FILES,
    FIXED,
    TESTS,
    TRIGGER,
    any_sandbox,
    diff,
    write_task,
    write_tree,
)

AWKWARD = """import os, unittest, uuid
import pytest
from shop.prices import discounted

@pytest.mark.parametrize("value", ["a b::c [d]", __file__, uuid.uuid4().hex], ids=str)
def test_ids(value):
    os.makedirs("tests/output", exist_ok=True)
    open(f"tests/output/{uuid.uuid4()}", "w").close()

@pytest.fixture
def bad_ending():
    yield
    raise OSError

def test_teardown(bad_ending):
    pass

def test_tidies_up():
    os.remove("README.md")

def test_environment():
    for name in ("benchlib", "pydantic", "pip", "cachetools"):
        with pytest.raises(ImportError):
            __import__(name)
    assert not os.access(pytest.__file__, os.W_OK)

class Parts(unittest.TestCase):
    def test_subtests(self):
        for percent in (10, 0):
            with self.subTest(percent):
                self.assertEqual(discounted(200, percent), 200 - 2 * percent)
"""


def test_the_baseline_of_an_awkward_suite(tmp_path, needs):
    files = {
        **FILES,
        "tests/test_a.py": AWKWARD,
        "tests/test_new.py": "from shop import new\ndef test(): pass\n",
    }
    files["pytest.ini"] = "[pytest]\naddopts = -x --cov\n"
    task = prepare(
        FolderTask(write_task(tmp_path, files, {CODE: FIXED, "shop/new.py": ""})), any_sandbox(needs)
    )
    baseline, odd = task.baseline, "tests/test_a.py::test_ids[a b::c [d]]"
    assert baseline.triggers == ["tests/test_a.py::Parts::test_subtests", "tests/test_new.py::test", TRIGGER]
    assert (
        "190 == 180" in baseline.failures[TRIGGER]
        and "ImportError" in baseline.failures["tests/test_new.py::test"]
    )
    assert {odd, "tests/test_a.py::test_ids[./tests/test_a.py]", "tests/test_a.py::test_environment"} < {
        *baseline.passed
    }
    assert "tests/test_a.py::test_teardown" in baseline.failed
    assert not baseline.flaky and len(baseline.moving) == 3
    assert task.generated == ("README.md", "tests/output") and not (task.tree / "tests/output").exists()
    assert task.run(only=[odd, TRIGGER]).outcomes == {odd: Outcome.PASSED, TRIGGER: Outcome.FAILED}


def test_cached_bytecode_never_stands_in_for_a_changed_file(tmp_path, needs):
    task = prepare(FolderTask(write_task(tmp_path)), any_sandbox(needs))
    assert list(task.tree.glob("shop/__pycache__/prices.*"))
    with task.fresh_copy([Change(CODE, None, File(BUGGY.replace("sum", "max").encode()))]) as tree:
        os.utime(tree / CODE, ns=((task.tree / CODE).stat().st_mtime_ns,) * 2)
        task.subject.build(tree, task.sandbox, [CODE])
        assert (
            "tests/test_prices.py::test_total"
            in task.subject.run_tests(tree, task.sandbox, seconds=60).failures
        )


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        ({"triggers": ["tests/test_prices.py::test_total"]}, "passes unpatched"),
        ({"triggers": ["tests/test_prices.py::test_mistyped"]}, "does not pass with the developer's fix"),
        ({"fix": {CODE: BUGGY + "\n"}}, "turns no test"),
        (
            {"fix": {CODE: FIXED, "tests/test_prices.py": TESTS + "\n"}},
            "the tests belong in the buggy version",
        ),
        ({"files": {**FILES, "tests/conftest.py": "import nowhere\n"}}, "stopped early.*nowhere"),
        (
            {
                "files": {**FILES, "tests/test_z.py": "def test():\n    import time; time.sleep(99)\n"},
                "timeout": 1,
            },
            "out of time",
        ),
    ],
)
def test_a_task_that_cannot_tell_patches_apart_is_refused(tmp_path, needs, task, reason):
    with pytest.raises(SubjectError, match=reason) as caught:
        prepare(FolderTask(write_task(tmp_path, **task)), any_sandbox(needs))
    assert caught.value.verdict == "BASELINE_FAIL"


def test_a_task_is_prepared_once_for_its_content(tmp_path, needs):
    sandbox, checkouts = any_sandbox(needs), []

    class Counted(FolderTask):
        def check_out(self, tree, sandbox):
            checkouts.append(tree)
            return super().check_out(tree, sandbox)

    files = {**FILES, "README.md": uuid4().hex}
    twins = [Counted(write_task(tmp_path / name, files)) for name in "abc"]
    with ThreadPoolExecutor() as pool:
        assert len({task.tree for task in pool.map(lambda twin: prepare(twin, sandbox), twins)}) == 1
    assert len(checkouts) == 1
    (tmp_path / "a/buggy/README.md").write_text("other")
    assert FolderTask(tmp_path / "a").bug.fingerprint != twins[0].bug.fingerprint


def test_a_folder_left_by_a_killed_process_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHLIB_CACHE", str(tmp_path))
    make = "lambda folder: ((folder / 'half').touch(), os.kill(os.getpid(), 9))"
    script = f"import os; from benchlib.subjects.caching import cached; cached('k', 'key', {make})"
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert (tmp_path / "k/key/half").exists()
    folder = cached("k", "key", lambda folder: (folder / "whole").touch())
    assert (folder / "whole").exists() and not (folder / "half").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tessts": "tests"}, "Did you mean 'tests'"),
        ({"source": "../shop"}, "not a path inside"),
        ({"source": "store"}, "there is no 'store'"),
        ({"tests": "."}, "lies inside the tests"),
        ({"needs": ["./evil"]}, "not a package's name"),
        ({"needs": ["evil.tar.gz"]}, "not a package's name"),
        ({"needs": ["a @ file:///a"]}, "not a package's name"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_a_bad_task_file_is_named_with_its_cause(tmp_path, settings, message):
    write_task(tmp_path / "one", **settings)
    with pytest.raises(InputError, match=f"one/task.yaml.*{message}"):
        load_benchmark(str(tmp_path))


def test_a_task_that_lacks_a_part_does_not_drop_out_silently(tmp_path):
    write_task(tmp_path / "one")
    (write_task(tmp_path / "two") / "task.yaml").unlink()
    with pytest.raises(InputError, match=r"two/task\.yaml"):
        load_benchmark(str(tmp_path))


def test_the_manuals_benchmark_in_one_file(tmp_path, monkeypatch, needs):
    code = loading.__doc__.partition("```python\n")[2].partition("```")[0]
    (tmp_path / "own_benchmark.py").write_text(f"{code}twice = tasks() * 2\n")
    files = {"program.py": BUGGY, "test_program.py": TESTS.replace("shop.prices", "program")}
    write_tree(tmp_path / "exercises/one", {**files, "fix.diff": diff({"program.py": FIXED}, files)})
    monkeypatch.syspath_prepend(tmp_path)
    [subject] = load_benchmark("own_benchmark:tasks")
    assert prepare(subject, any_sandbox(needs)).baseline.triggers == ["test_program.py::test_discount"]
    with pytest.raises(InputError, match="appears twice"):
        load_benchmark("own_benchmark:twice")
    with pytest.raises(InputError, match="Did you mean 'starter'"):
        load_benchmark("startr")


@pytest.mark.parametrize(
    ("source", "root", "released"),
    [
        ("py.py", ".", "py.py"),
        ("src/pygments/token.py", "src", "pygments/token.py"),
        ("src", "src", "pygments"),
    ],
)
def test_an_installed_release_of_the_project_shows_nothing(tmp_path, needs, source, root, released):
    files = {**FILES, "py.py": "", "src/pygments/token.py": "", "shop/pluggy/a.py": ""}
    task = FolderTask(write_task(tmp_path / "one", files, source=[source, "shop/pluggy"], import_root=root))
    toolchain = task.toolchain()
    [packages] = toolchain.programs[0].parent.glob("lib/python*/site-packages")

    def shown(name):
        script = 'find "$0" "$(dirname "$0")"/__pycache__/"$(basename "$0" .py)".* -type f -size +0'
        return (
            any_sandbox(needs)
            .run(["sh", "-c", script, str(packages / name)], workspace=tmp_path, toolchain=toolchain)
            .stdout
        )

    assert (packages / released).exists() and not shown(released)
    assert shown("pluggy")


def test_what_the_starter_tasks_need_is_pinned():
    assert all("==" in need for task in load_benchmark("starter") for need in task.row.needs)


def test_a_bug_that_kills_the_suite_has_that_test_as_its_trigger(tmp_path, needs):
    files = FILES | {CODE: BUGGY.replace("sum(prices)", "__import__('os')._exit(3)")}
    trigger = "tests/test_prices.py::test_total"
    files["tests/test_z.py"] = "def test(): ..."
    folder = write_task(tmp_path, files, {CODE: BUGGY}, triggers=[trigger])
    baseline = prepare(FolderTask(folder), any_sandbox(needs)).baseline
    assert baseline.triggers == [trigger] and "kills its runner" in baseline.failures[trigger]
    assert baseline.required() == ["tests/test_prices.py::test_no_discount", trigger, "tests/test_z.py::test"]
