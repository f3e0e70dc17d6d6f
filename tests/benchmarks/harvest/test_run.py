import json
import shutil
import signal
import subprocess
import sys
import time

import pytest
import yaml

from benchlib.benchmarks.folder_tasks import read_folder
from benchlib.benchmarks.harvest.candidates import screen
from benchlib.benchmarks.harvest.run import HarvestPlan, harvest
from benchlib.changes.git import Repository
from benchlib.changes.trees import walk
from benchlib.records.errors import HarnessError, InputError
from benchlib.records.run_folder import RunFolder
from benchlib.repair.verdict import judge
from benchlib.sandbox.folders import remove_tree
from benchlib.subjects.prepared import prepare
from tests.benchmarks.harvest.shops import CODE, GIVEN, RUNNER, SINCE, fix, rows, shop
from tests.benchmarks.test_issues import tracker  # noqa: F401
from tests.mining.histories import History
from tests.subjects.tasks import BUGGY, FIXED, TESTS, any_sandbox

SLOW = "test $# = 0 && sleep 60\n" + RUNNER


@pytest.fixture
def run(needs, tmp_path, monkeypatch):
    """Harvests into `tmp_path/out`, and returns the lines of progress."""
    monkeypatch.setenv("BENCHLIB_CACHE", str(tmp_path / "cache"))
    sandbox = any_sandbox(needs)

    def harvesting(history, **options):
        said = []
        plan = HarvestPlan(**{"since": SINCE, "given": GIVEN, **options})
        harvest(str(history.path), tmp_path / "out", plan, sandbox, said.append)
        return said

    harvesting.sandbox = sandbox
    return harvesting


def settings_of(out, commit):
    return yaml.safe_load((out / f"shop-{commit[:7]}" / "task.yaml").read_text())


def test_every_commit_has_a_fate_and_the_tasks_work_elsewhere(run, tmp_path, command, monkeypatch):
    history, out = (
        shop(tmp_path / "shop", {"big.txt": "".join(f"{n * n}\n" for n in range(9999))}),
        tmp_path / "out",
    )
    first = fix(history, 1, files={"CHANGES": "Mended 1", "tests/data.bin": b"\0\xff\r\n"})
    expected = {
        first: "task",
        history.commit("Fix the guide", {"README.md": "Hello"}): "no_source",
        fix(history, 2, "feat: add coupons"): "not_a_fix",
        history.commit("Fix a crash", {CODE: ("rate = 0", "rate = 00")}): "no_tests",
        history.commit("=Fix nothing", {CODE: ("= 00", "= 0"), "tests/test_new.py": "true"}): "no_trigger",
        history.commit(
            "Fix the runner", {CODE: ("= 0", "= 0.0"), "tests/test_x.py": "kill $PPID"}
        ): "no_suite",
        fix(history, 3, files={"tests/test_x.py": None}): "task",
    }
    run(history, workers=2)
    assert {row["commit"]: row["status"] for row in rows(out / "commits.csv")} == expected
    candidates = rows(out / "harvest.csv")
    assert list(candidates[0])[:4] == ["commit", "status", "reason", "seconds"]
    assert [row["status"] for row in candidates] == ["task", "no_suite", "no_trigger", "task"]
    assert "stopped early" in candidates[1]["reason"] and candidates[2]["title"] == "'=Fix nothing"
    assert (out / "harvest-logs" / f"shop-{candidates[2]['commit'][:7]}" / "unpatched-1.txt").exists()
    assert sorted(walk(out / f"shop-{first[:7]}")) == ["fix.diff", "task.yaml", "tests.diff"]
    sizes = sorted(pack.stat().st_size for pack in out.glob("git-objects/pack/*.pack"))
    assert sizes[0] < 2000 < 20_000 < sizes[1]  # the large file is stored once

    moved = tmp_path / "else where"
    out.rename(moved)
    remove_tree(history.path)
    monkeypatch.setenv("BENCHLIB_CACHE", str(tmp_path / "another cache"))
    task = next(task for task in read_folder(moved) if first[:7] in task.bug.id)
    tree = prepare(task, run.sandbox).tree
    assert ((tree / "CHANGES").read_text(), (tree / "tests/data.bin").read_bytes()) == ("", b"\0\xff\r\n")
    assert task.bug.edits == "discard"
    for agent, solved in (("reference", "true"), ("none", "false")):
        campaign = {"name": agent, "study": "repair", "benchmark": str(moved), "agent": {"kind": agent}}
        (tmp_path / "campaign.yaml").write_text(json.dumps(campaign))
        assert command("run", tmp_path / "campaign.yaml", "--out", tmp_path / agent).returncode == 0
        (tmp_path / "table.csv").write_text(command("results", tmp_path / agent).stdout)
        table = rows(tmp_path / "table.csv")
        assert [(r["solved"], r["fix_lines"], r["uses_new_name"]) for r in table] == [
            (solved, "1", "false")
        ] * 2
        assert sorted(row["fix_date"] for row in table) == ["2025-01-01", "2025-01-07"]

    diff = task.folder / "fix.diff"
    diff.write_bytes((whole := diff.read_bytes()).replace(b"\n", b"\r\n"))
    assert len(read_folder(moved)) == 2
    diff.write_bytes(whole[:-3])
    with pytest.raises(InputError, match="shorter than when it was written"):
        read_folder(moved)
    diff.write_bytes(whole)

    for pack in moved.glob("git-objects/pack/*"):
        pack.unlink()
    with pytest.raises(HarnessError, match="lacks the commit"):
        task.fill(tmp_path / "tree")
    shutil.rmtree(moved / "git-objects")
    with pytest.raises(InputError, match="Copy the two together"):
        read_folder(moved)


def test_a_task_takes_four_runs_a_refusal_two_and_a_second_harvest_none(run, tmp_path, monkeypatch):
    history = shop(tmp_path / "shop")
    fix(history, 1)
    history.commit("Fix nothing", {CODE: ("rate = 0", "rate = 00"), "tests/test_new.py": "true"})
    started, real = [], run.sandbox.run
    monkeypatch.setattr(run.sandbox, "run", lambda *a, **k: started.append(a) or real(*a, **k))
    run(history, limit=1)
    assert len(started) == 2
    run(history)
    assert len(started) == 6
    run(history)
    prepare(read_folder(tmp_path / "out")[0], run.sandbox)
    assert len(started) == 6
    run(history, retry=True)
    assert len(started) == 8


def test_a_flaky_test_is_no_trigger(run, tmp_path, monkeypatch):
    history = shop(tmp_path / "shop")
    fix(history, 1, files={"tests/test_bug_1.py": "test -e lucky"})
    count, real = iter(range(9)), run.sandbox.run

    def lucky_once(command, *, workspace, **options):
        if next(count) == 0:
            (workspace / "lucky").touch()
        return real(command, workspace=workspace, **options)

    monkeypatch.setattr(run.sandbox, "run", lucky_once)
    run(history)
    assert [row["status"] for row in rows(tmp_path / "out/harvest.csv")] == ["no_trigger"]


def test_a_slow_suite_is_cut_down_and_tried_whole_only_once(run, tmp_path):
    others = {f"tests/test_other_{n}.py": "true" for n in range(4)}
    others |= {"tests/test_prices.py": "true", "tests/far/test_slow.py": "", "run.sh": SLOW}
    history = shop(tmp_path / "shop", others)
    idle = history.commit("Fix nothing", {CODE: ("rate = 0", "rate = 00"), "tests/test_new.py": "true"})
    commits = fix(history, 1), fix(history, 2)
    said = run(history, budget=3)
    assert sum("whole suite" in line for line in said) == 1
    assert sum(idle[:7] in line and "running" in line for line in said) == 1
    assert rows(tmp_path / "out/harvest.csv")[-1]["status"] == "no_trigger"
    settings = settings_of(tmp_path / "out", commits[0])
    assert settings["scope"][:2] == ["tests/test_bug_1.py", "tests/test_prices.py"]
    assert "tests/far/test_slow.py" not in settings["scope"] and settings["columns"]["test_scope"] == "part"


@pytest.mark.parametrize(
    "given", [{"test": "sh run.sh # {files}", "tests": ["tests"]}, {"test": "sh run.sh"}]
)
def test_the_columns_count_no_documentation_and_call_all_tests_whole(run, tmp_path, given):
    history = shop(tmp_path / "shop", {"run.sh": "sleep 0.1\n" + RUNNER})
    commit = fix(history, 1, files={"shop/README.md": "Mended", "shop/docs/prices.rst": "Mended"})
    run(history, given=GIVEN | given, budget=0.05)
    columns = settings_of(tmp_path / "out", commit)["columns"]
    assert (columns["test_scope"], columns["fix_files"]) == ("whole", 1)


def test_a_commit_that_is_dated_before_its_parent_does_not_end_the_period(tmp_path):
    history = shop(tmp_path / "shop")
    first, today = fix(history, 1), history.date
    history.date = SINCE.replace(year=2019)
    fix(history, 2)
    history.date = today
    last = fix(history, 3)
    assert [found.commit for found in screen(Repository(history.path), "HEAD", SINCE, None)] == [last, first]


def test_tests_that_the_user_names_make_a_candidate(tmp_path):
    history = shop(tmp_path / "shop")
    history.commit("Fix a bug", {CODE: "mended = 1\n", "checks/a.sh": "true"})
    for tests, status in (((), "no_tests"), (("checks",), "pending")):
        assert next(screen(Repository(history.path), "HEAD", SINCE, None, tests=tests)).status == status


def test_a_merge_is_one_task_with_its_submodule_and_without_the_one_that_is_lacking(run, tmp_path):
    cases = History(tmp_path / "cases", {"expected.txt": "mended = 1\n"})
    history = shop(tmp_path / "shop")
    history.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", cases.path, "cases")
    (history.path / "private").mkdir()
    history.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},private")
    history.commit("Add submodules")
    history.git("checkout", "--quiet", "-b", "fix/rate")
    history.commit("Test the rate", {"tests/test_rate.py": f"grep -qf cases/expected.txt {CODE}"})
    history.commit("Fix the rate", {CODE: "mended = 1\n"})
    merge = history.merge("fix/rate", "Merge pull request #3 from a/fix/rate\n\nFix the rate")
    history.commit("Fix nothing", {CODE: "mended = 1 \n", "tests/test_private.py": "test -e private/a"})
    run(history)
    settings = settings_of(tmp_path / "out", merge)
    assert (settings["commits"]["submodules"], str(settings["fix_date"])) == (
        {"cases": cases.snapshot},
        "2025-01-02",
    )
    read_folder(tmp_path / "out")[0].fill(tmp_path / "tree")
    assert (tmp_path / "tree/cases/expected.txt").exists()
    assert rows(tmp_path / "out/harvest.csv")[0]["reason"].endswith("The clone lacks the submodule private")


def test_a_killed_harvest_resumes(needs, tmp_path, command):
    any_sandbox(needs)
    history, out = shop(tmp_path / "shop", {"tests/test_old.py": "sleep 0.2"}), tmp_path / "out"
    commits = [fix(history, number) for number in (1, 2)]
    (tmp_path / "settings.yaml").write_text(yaml.safe_dump(GIVEN))
    arguments = ["task", "harvest", history.path, "--since", "2020-01-01", "--out", out, "--workers", "1"]
    arguments += ["--settings", tmp_path / "settings.yaml"]
    for stop in (signal.SIGINT, signal.SIGKILL):
        with subprocess.Popen(
            [sys.executable, "-m", "benchlib", *arguments], stderr=subprocess.PIPE
        ) as process:
            next(line for line in process.stderr if commits[0][:7].encode() in line and b"running" in line)
            time.sleep(0.1)
            process.send_signal(stop)
        assert [row["status"] for row in rows(out / "harvest.csv")] == ["task", "pending"]
    done = command(*arguments)
    assert done.returncode == 0 and "1 to do" in done.stderr and "tasks: 2" in done.stdout
    assert len(read_folder(out)) == 2


def test_the_linked_issue_is_fetched_and_marked(run, tmp_path, tracker, monkeypatch):  # noqa: F811
    history, out = shop(tmp_path / "shop"), tmp_path / "out"
    host = tracker.url.removeprefix("http://")
    monkeypatch.setenv("GH_HOST", host)
    history.git("remote", "add", "origin", f"http://me:secret@{host}/a/b.git")
    quoted = fix(history, 123456, "Fix a total\n\nCloses #1")
    late = fix(history, 2, "Fix a sum\n\nFixes #2")
    tracker.answers["/api/v3/repos/a/b"] = {"fork": False}
    tracker.answers["/api/v3/repos/a/b/issues/1"] = {"title": "Wrong", "body": "Try mended_123456=123456."}
    run(history)
    assert settings_of(out, quoted)["issue"] == "Wrong\n\nTry mended_123456=123456."
    assert settings_of(out, late)["issue"] == f"{tracker.url}/a/b/issues/2#commit={late}"
    tracker.answers["/api/v3/repos/a/b/issues/2"] = {"title": "Sums are off", "body": None}
    run(history)
    marks = [(row["has_issue"], row["issue_quotes_fix"]) for row in rows(out / "harvest.csv")]
    assert marks == [("true", "false"), ("true", "true")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": SINCE.replace(year=2030)}, "has no commit from 2030-01-01"),
        ({"until": SINCE}, "has no commit from 2020-01-01 until 2020-01-01"),
        ({"branch": "nowhere"}, "no commit, branch or tag"),
        ({"given": {"timout": 3}}, "Did you mean 'timeout'"),
    ],
)
def test_bad_input_writes_nothing(run, tmp_path, options, message):
    history = shop(tmp_path / "shop")
    fix(history, 1)
    with pytest.raises(InputError, match=message):
        run(history, **options)
    assert not (tmp_path / "out").exists()


SLOW_FILE = """\
import time
from shop import prices

class Cases:
    def test_rate(self):
        assert prices.rate >= 0

class TestShop(Cases):
    def test_slow(self):
        time.sleep(30)
"""


def test_a_slow_file_is_cut_down_to_its_changed_tests(needs, tmp_path, monkeypatch):
    monkeypatch.setattr("benchlib.benchmarks.harvest.scope.LEAST_UNPATCHED_SECONDS", 5)
    sandbox, test, said = any_sandbox(needs), "tests/test_prices.py", []
    files = {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n', "shop/__init__.py": ""}
    history = History(tmp_path / "slow", files | {CODE: "rate = 0\n", test: SLOW_FILE})
    history.commit("Fix the rate", {CODE: "rate = 1\n", test: (">= 0", ">= 1")})
    new = SLOW_FILE + "\nfrom shop.prices import tax\n\ndef test_tax():\n    assert tax\n"
    history.commit("Fix the tax", {CODE: "rate = 1\ntax = 2\n", test: new.replace(">= 0", ">= 1")})
    harvest(
        str(history.path), tmp_path / "out", HarvestPlan(SINCE, budget=0.1, workers=1), sandbox, said.append
    )

    assert sum(f"running {test} with" in line for line in said) == 2
    prepared = [prepare(task, sandbox) for task in read_folder(tmp_path / "out")]
    ids = {f"{test}::TestShop::test_rate", f"{test}::test_tax"}
    assert {task.test_command for task in prepared} == {f"python -m pytest {each}" for each in ids}
    assert {trigger for task in prepared for trigger in task.baseline.triggers} == ids
    for task in prepared:
        assert judge(task, task.fix).verdict == "PLAUSIBLE"


def test_a_python_project_needs_no_settings_and_its_task_serves_both_studies(needs, tmp_path, command):
    any_sandbox(needs)
    project = '[project]\nname = "shop"\nversion = "1"\n'
    history = History(tmp_path / "shop", {"pyproject.toml": project, "shop/__init__.py": "", CODE: BUGGY})
    history.commit("Fix the discount", {CODE: FIXED, "tests/test_prices.py": TESTS})
    done = command("task", "harvest", "shop", "--since", "2025-01-01", "--out", "out", cwd=tmp_path)
    assert "tasks: 1" in done.stdout, done.stderr
    for study, more in (("repair", {}), ("testgen", {"mutants": 2})):
        campaign = {"name": "a", "study": study, "benchmark": "out", "agent": {"kind": "reference"}, **more}
        (tmp_path / "campaign.yaml").write_text(json.dumps(campaign))
        assert command("run", tmp_path / "campaign.yaml", "--out", tmp_path / study).returncode == 0
    assert command("audit", tmp_path / "repair").returncode == 0
    [repair], [testgen] = (RunFolder(tmp_path / study).rows() for study in ("repair", "testgen"))
    assert (repair["solved"], repair["overfitting"], repair["fix_lines"]) == (True, "clean", 2)
    assert (testgen["solved"], testgen["fix_lines"]) == (True, 2)


def test_a_fix_to_a_library_called_test_makes_a_task(run, tmp_path):
    library = "shop/test/client.py"
    history = shop(tmp_path / "shop", {"shop/test/__init__.py": "", library: "port = 0\n"})
    history.commit("Fix the port", {library: "port = 1\n", "tests/test_port.py": f"grep -q 1 {library}\n"})
    run(history)
    assert [row["status"] for row in rows(tmp_path / "out/harvest.csv")] == ["task"]


def test_a_silent_runner_that_finds_no_test_is_named_as_the_cause(run, tmp_path):
    history = shop(tmp_path / "shop", {"run.sh": "echo '<testsuite></testsuite>' > junit.xml"})
    fix(history, 1)
    run(history)
    (row,) = rows(tmp_path / "out" / "harvest.csv")
    assert row["status"] == "no_suite" and "the runner finds none in tests/test_bug_1.py" in row["reason"]
