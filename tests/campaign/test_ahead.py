"""`benchlib prepare`."""

from benchlib.cli import main
from tests.campaign.toy import Doubling, campaign_file


def test_it_calls_no_agent_keeps_no_run_and_names_what_is_not_ready(tmp_path, capsys):
    campaign = campaign_file(tmp_path, broken=["even-2"], vary={"agent.max_turns": [1, 2]})
    assert main(["prepare", str(campaign)]) == 1
    problem, summary = capsys.readouterr().out.splitlines()
    assert problem == "even-2: BASELINE_FAIL: declared broken"
    assert summary.startswith("3 of 4 tasks are ready for the sandbox local")
    assert [path.name for path in tmp_path.iterdir()] == ["campaign.yaml"]
    assert main(["prepare", str(campaign), "--tasks", "odd"]) == 0


def test_it_builds_what_only_an_agents_workspace_needs(tmp_path, monkeypatch):
    filled = []
    monkeypatch.setattr(Doubling, "prepare", lambda self, task, workspace, uses_tools: filled.append(task.id))
    assert main(["prepare", str(campaign_file(tmp_path, count=2))]) == 0
    assert sorted(filled) == ["even-2", "odd-1"]
