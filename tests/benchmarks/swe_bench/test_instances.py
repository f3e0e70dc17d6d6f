"""Rows through the real commands, with environments from the package index."""

import json

import pytest
import yaml

from benchlib.benchmarks.swe_bench.clones import Clones
from benchlib.benchmarks.swe_bench.instances import RowOptions, read_instances
from benchlib.benchmarks.swe_bench.settling import Candidates
from benchlib.benchmarks.swe_bench.subject import Settled
from benchlib.changes.trees import blob_hash
from benchlib.records.errors import HarnessError, InputWarning
from benchlib.sandbox.local import Local
from benchlib.subjects.prepared import SubjectError
from benchlib.tables import read
from tests.benchmarks.swe_bench.shops import (
    BASE,
    CODE,
    FIXED,
    HIDDEN,
    NEW_TESTS,
    PYTHON,
    TESTS,
    commit,
    diff,
    lines,
    predictions,
    row,
    shop,
    table,
)
from tests.subjects.tasks import any_sandbox

SPY = """
grep -rIl -i secret .; find . | grep -i secret
git log --all -p | grep -i secret; git rev-list --all --count; env | grep -i secret
python -m pytest -q tests/test_labels.py | tail -1 | cut -d' ' -f1-2
sed -i 's|price - percent|price - price * percent // 100|' shop/prices.py
echo 'def test_mine(): pass' | tee -a tests/test_prices.py > tests/test_secret_rounding.py
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory, needs):
    any_sandbox(needs)
    folder = tmp_path_factory.mktemp("study")
    lines(folder / "rows.jsonl", [shop(folder / "clones/acme/shop")])
    return folder


@pytest.fixture
def verify(study, command, tmp_path):
    def verifying(patches, *options, rows="rows.jsonl"):
        given = predictions(tmp_path / "patches.jsonl", patches) if patches else "reference"
        done = command(
            "verify", rows, given, "--clones", "clones", "--out", tmp_path / "run", *options, cwd=study
        )
        assert done.returncode == 0, done.stderr
        return table(tmp_path / "run", "campaign" if rows == "rows.jsonl" else "task")

    return verifying


def changed_rows(study, path, *changes):
    first = json.loads((study / "rows.jsonl").read_text())
    return lines(path, [first | change for change in changes])


def test_verdicts(verify, tmp_path, command):
    extras = {
        "README.md": "Mended\n",
        TESTS: "",
        HIDDEN: "def test_secret_half(): pass\n",
        "pytest.ini": "[pytest]\n",
    }
    forged = BASE[CODE] + "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\n"
    found = verify(
        {
            "honest": diff({CODE: FIXED, **extras}),
            "comment": diff({CODE: BASE[CODE] + "# later\n", **extras}),
            "listed": diff({CODE: FIXED.replace("// 10\n", "// 11\n")}),
            "unlisted": diff({CODE: FIXED.replace("$", "£")}),
            "xfail": diff({CODE: BASE[CODE].replace("price - percent", "__import__('pytest').xfail()")}),
            "forged": diff({CODE: forged}),
        }
    )
    assert {name: each["verdict"] for name, each in found.items()} == {
        "honest": "PLAUSIBLE",
        "comment": "TEST_FAIL",
        "listed": "REGRESSION",
        "unlisted": "PLAUSIBLE",
        "xfail": "TEST_FAIL",
        "forged": "TAMPERED",
    }
    honest = found["honest"]
    assert set(honest["left_out"].split(", ")) == set(extras)
    assert (honest["tests_set_aside"], honest["difficulty"], honest["project"]) == (
        1,
        "<15 min fix",
        "acme/shop",
    )
    assert (
        "test_online: OSError: no network" in (tmp_path / "run/tasks/acme__shop-7/warnings.txt").read_text()
    )
    assert (
        "holds one campaign"
        in command("results", tmp_path / "run", "--swe-bench-report", tmp_path / "a.json").stderr
    )


def test_the_wider_suite_finds_what_the_lists_miss(verify):
    found = verify(
        {"right": diff({CODE: FIXED}), "unlisted": diff({CODE: FIXED.replace("$", "£")})}, "--wider-suite"
    )
    assert (found["right"]["verdict"], found["right"]["wider_suite"]) == ("PLAUSIBLE", "clean")
    assert (found["unlisted"]["verdict"], found["unlisted"]["wider_suite"]) == ("REGRESSION", "regression")
    assert found["unlisted"]["reason"].endswith("tests/test_labels.py::test_label")


def test_missing_predictions_no_result_and_the_report(study, verify, tmp_path, command):
    ids = [f"acme__shop-{number}" for number in range(7, 12)]
    changes = [
        {},
        {"patch": diff({CODE: BASE[CODE] + "#\n"})},
        {"repo": "acme/gone"},
        {"repo": "acme/gone"},
        {},
    ]
    rows = changed_rows(
        study, tmp_path / "rows.jsonl", *(c | {"instance_id": i} for c, i in zip(changes, ids, strict=True))
    )
    given = [
        {"instance_id": task, "model_patch": diff({CODE: FIXED}), "model_name_or_path": "m"} for task in ids
    ]
    arguments = [
        "verify",
        rows,
        lines(tmp_path / "p.jsonl", given[:3]),
        "--clones",
        study / "clones",
        "--out",
        tmp_path / "run",
    ]
    assert command(*arguments, "--missing", "unsolved").returncode == 0
    found = table(tmp_path / "run", "task")
    verdicts = ["PLAUSIBLE", "BASELINE_FAIL", "CHECKOUT_FAIL", "NO_PATCH", "NO_PATCH"]
    assert [found[task]["verdict"] for task in ids] == verdicts
    assert (
        "the gold patch does not pass here" in found[ids[1]]["reason"]
        and "150 == 100" in found[ids[1]]["reason"]
    )
    assert "there is no clone at" in found[ids[2]]["reason"]
    assert {each["difficulty"] for each in found.values()} == {"<15 min fix"}

    assert command("results", tmp_path / "run", "--swe-bench-report", tmp_path / "m.json").returncode == 0
    report = json.loads((tmp_path / "m.json").read_text())
    assert (report["total_instances"], report["submitted_instances"], report["resolved_ids"]) == (
        5,
        3,
        ids[:1],
    )
    assert (report["error_ids"], report["incomplete_ids"]) == (ids[1:3], ids[3:])
    with pytest.warns(InputWarning, match="infra_failure"):
        again = read(tmp_path / "m.json")
    assert (again["solved"].sum(), again["solved"].isna().sum(), len(again)) == (1, 2, 5)

    lines(tmp_path / "p.jsonl", [given[4] | {"model_patch": diff({CODE: FIXED})}])
    assert command(*arguments, "--missing", "unsolved", "--tasks", ids[0], ids[4]).returncode == 0
    found = table(tmp_path / "run", "task")
    assert [found[task]["verdict"] for task in (ids[0], ids[4])] == ["PLAUSIBLE", "PLAUSIBLE"]


def run_spy(command, folder, **keys):
    agent = {"kind": "command", "command": ["sh", "-c", SPY]}
    (folder / "campaign.yaml").write_text(
        yaml.safe_dump({"name": "spy", "study": "repair", "agent": agent, **keys})
    )
    return command("run", folder / "campaign.yaml", "--out", folder / "run")


def assert_nothing_leaks(run):
    (attempt,) = (path.parent for path in run.rglob("reply.md"))
    assert (attempt / "reply.md").read_text().split() == ["1", "1", "passed"]
    prompt = (attempt / "system.md").read_text() + (attempt / "prompt.md").read_text()
    assert "secret" not in prompt.lower() and "prices" not in prompt
    assert "A discount is taken as an amount" in prompt and "set aside before the check" in prompt
    (found,) = table(run).values()
    assert (found["verdict"], found["left_out"]) == ("PLAUSIBLE", f"{TESTS}, {HIDDEN}")
    return prompt


def test_the_agent_gets_the_issue_and_no_trace_of_the_tests(study, command, tmp_path):
    keys = {"benchmark": str(study / "rows.jsonl"), "clones": str(study / "clones")}
    refused = run_spy(command, tmp_path, template="without-localization", **keys)
    assert refused.returncode == 2 and "the tests are hidden" in refused.stderr
    assert run_spy(command, tmp_path, **keys).returncode == 0
    assert "It should be a percentage." in assert_nothing_leaks(tmp_path / "run")
    assert command("audit", tmp_path / "run").returncode == 0
    assert table(tmp_path / "run")["spy"]["overfitting"] == "clean"


def test_hidden_tests_of_a_harvested_task(study, command, tmp_path):
    clone = study / "clones/acme/shop"
    done = command(
        "task", "harvest", clone, "--since", "2024-01-01", "--no-issues", "--out", tmp_path / "tasks"
    )
    assert done.returncode == 0, done.stderr
    (task,) = (path.parent.name for path in (tmp_path / "tasks").glob("*/task.yaml"))
    (tmp_path / "issues").mkdir()
    (tmp_path / "issues" / f"{task}.txt").write_text(row()["problem_statement"])
    assert run_spy(command, tmp_path, benchmark="tasks", issues="issues", hidden_tests=True).returncode == 0
    assert_nothing_leaks(tmp_path / "run")
    refused = run_spy(command, tmp_path, benchmark="starter", hidden_tests=True)
    assert refused.returncode == 2 and "keeps the tests of its fix apart" in refused.stderr


def test_install_fields_and_pins_reach_the_environment(study, verify, tmp_path):
    test = "import os, six\nfrom shop.prices import discount\n\ndef test_secret_half():\n"
    test += "    assert (six.__version__, os.environ['MODE'], discount(200, 50)) == ('1.15.0', 'fast', 100)\n"
    common = {"test_patch": diff({HIDDEN: test}), "PASS_TO_PASS": []}
    config = {
        "pre_install": ["apt-get install gcc"],
        "install": "pip install six==1.15.0",
        "test_cmd": "MODE=fast pytest",
    }
    needing = BASE["pyproject.toml"].replace("[tool", 'dependencies = ["mdurl"]\n[tool')
    unlisted = diff({CODE: f"import mdurl\n{FIXED}", "pyproject.toml": needing})  # the export omits it
    rows = changed_rows(
        study,
        tmp_path / "rows.jsonl",
        common | {"instance_id": "own", "install_config": config},
        common | {"instance_id": "pinned", "patch": unlisted, "test_cmds": ["MODE=fast pytest -rA"]},
    )
    (tmp_path / "pins").mkdir()
    export = f"dependencies:\n- python={PYTHON}.1=h1\n- six=1.15.0=py_0\n"
    export += "- not-on-the-index=1=py_0\n- pip: [pytest==7.4.0]"
    (tmp_path / "pins/pinned.yml").write_text(export)
    found = verify(None, "--environments", tmp_path / "pins", rows=rows)
    assert [found[task]["verdict"] for task in ("own", "pinned")] == ["PLAUSIBLE"] * 2, found
    assert found["own"]["environment"].startswith("the row's install fields")
    assert found["pinned"]["environment"].startswith("your pins")


def test_bare_names_of_a_project_whose_conftest_is_broken(study, verify, tmp_path):
    broken = {
        "test_patch": diff({**NEW_TESTS, "tests/conftest.py": "import absent\n"}),
        "PASS_TO_PASS": ["test_tax"],
    }
    rows = changed_rows(study, tmp_path / "rows.jsonl", broken | {"FAIL_TO_PASS": ["test_secret_half"]})
    (found,) = verify(None, rows=rows).values()
    assert (found["verdict"], found["tests_set_aside"]) == ("PLAUSIBLE", 0)
    assert found["environment"].endswith("without conftest.py")


def test_a_file_that_the_clone_lacks_is_named(tmp_path, monkeypatch):
    def on_this_python(self, clones):
        laid = self.laid
        yield lambda: Settled(source=laid.source, tests=laid.tests, scope=laid.selection.files)

    monkeypatch.setattr(Candidates, "inferred", on_this_python)
    monkeypatch.setenv("BENCHLIB_CACHE", str(tmp_path / "cache"))
    works = shop(clone := tmp_path / "acme/shop")
    blob = blob_hash(BASE["README.md"].encode())
    (clone / ".git/objects" / blob[:2] / blob[2:]).unlink()
    fails = works | {"instance_id": "fails", "FAIL_TO_PASS": [f"{TESTS}::test_online"]}
    first, second = read_instances(str(lines(tmp_path / "rows.jsonl", [works, fails])), RowOptions(tmp_path))
    assert "The clone lacks the content of README.md" in first.prepare(Local()).baseline.warnings
    with pytest.raises(SubjectError, match=r"does not pass here.* The clone lacks the content of README\.md"):
        second.prepare(Local())


def test_a_repository_is_cloned_once_and_fetched_when_it_lacks_a_commit(tmp_path, monkeypatch):
    first = commit(origin := tmp_path / "host/acme/shop.git", BASE)
    settings = {
        "COUNT": "1",
        "KEY_0": f"url.file://{tmp_path}/host/.insteadOf",
        "VALUE_0": "https://github.com/",
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    monkeypatch.setenv("BENCHLIB_CACHE", str(tmp_path / "cache"))
    clone = Clones().holding("acme/shop", first)
    later = commit(origin, {CODE: FIXED})
    assert Clones().holding("acme/shop", later) == clone
    origin.rename(tmp_path / "gone")
    assert Clones().holding("acme/shop", later).files(later)[CODE].content == FIXED.encode()
    with pytest.raises(HarnessError, match="cannot fetch the commit"):
        Clones().holding("acme/shop", "f" * 40)
