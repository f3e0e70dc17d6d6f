"""Whole campaigns, from the agent to the report."""

import json
import shutil
from pathlib import Path

import pytest

from benchlib.records.errors import InputError
from benchlib.tables import read
from tests.agents.scripted_server import Call, ScriptedServer
from tests.conftest import ROOT
from tests.subjects.tasks import any_sandbox, write_tree
from tests.testgen.shop import DETECTS, HEAD, run

TASK = "inflection-0.3.1"


@pytest.mark.parametrize(("kind", "verdict"), [("reference", "DETECTED"), ("none", "NO_TESTS")])
def test_the_controls(shop, tmp_path, kind, verdict):
    run(shop, tmp_path, agent={"kind": kind})
    assert read(tmp_path).verdict.tolist() == [verdict]


def test_a_model_with_tools_that_mends_the_code_changes_no_verdict(shop, tmp_path):
    steps = [
        Call("write", {"path": "tests/test_it.py", "content": HEAD + DETECTS}),
        Call("shell", {"command": "sed -i 's/price - percent/180/' shop/prices.py; python -m pytest tests"}),
    ]
    with ScriptedServer(*steps, "Done.") as server:
        run(shop, tmp_path, arm="buggy", agent={"kind": "anthropic", **server.spec()})
    assert "1 passed" in server.requests[-1].last
    assert read(tmp_path).iloc[0][["verdict", "arm", "turns"]].tolist() == ["DETECTED", "buggy", 3]


def test_a_one_shot_campaign_resumes_only_in_its_own_arm(shop, tmp_path):
    with ScriptedServer(f"tests/test_it.py\n```python\n{HEAD}{DETECTS}```") as server:
        agent = {"kind": "one-shot", **server.spec()}
        for _ in range(2):
            run(shop, tmp_path, arm="specification", agent=agent)
        with pytest.raises(InputError, match="arm"):
            run(shop, tmp_path, arm="fixed", agent=agent)
    [request] = server.requests
    assert "raise NotImplementedError" in request.prompt
    assert read(tmp_path).verdict.tolist() == ["DETECTED"]


def test_three_arms_on_starter_go_through_their_notebooks(needs, cli, tmp_path):
    any_sandbox(needs).close()
    agent = {"kind": "command", "command": ["python", str(Path(__file__).with_name("recorder.py"))]}
    arms, mutants = ["fixed", "specification", "buggy"], []
    for arm in arms:
        run("starter", tmp_path / arm, name=arm, arm=arm, agent=agent, tasks=[TASK], mutants=4, coverage=True)
        result = json.loads((tmp_path / arm / f"attempts/{arm}/{TASK}/1/result.json").read_text())
        mutants.append(list(result["evidence"]["mutants"]))
    assert mutants == [mutants[0]] * 3

    groups = {"fault_types": "types.csv"}
    notebooks = {"mcnemar": {}, "suite_scores": {}, "fault_types": groups}
    write_tree(tmp_path, {"types.csv": f"task,fault_type\n{TASK},omission\n"})
    (tmp_path / "notebooks").mkdir()
    for name, parameters in notebooks.items():
        write_tree(
            tmp_path, {f"papermill_params/{name}/{name}.yaml": json.dumps({"sources": arms} | parameters)}
        )
        shutil.copy(ROOT / f"notebooks/{name}.ipynb", tmp_path / "notebooks")
    done = cli("report", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    reports = json.loads((tmp_path / "figures/numbers.json").read_text()).values()
    tables = {key: table for report in reports for key, table in report["tables"].items()}

    def column(table, name):
        return [row[tables[table]["columns"].index(name)] for row in tables[table]["values"]]

    assert column("rates", "Successes") == column("fault-type", "Successes") == [1, 0, 0]
    assert (column("pairs", "Only A"), column("pairs", "Only B")) == ([1, 1, 0], [0, 0, 0])
    assert column("tests", "Kept") == [read(tmp_path / arm).tests_kept[0] for arm in arms]
    assert column("mutants", "Campaign")[::2] == arms
