"""The whole way on real bugs: two campaigns that differ only in their prompt, compared in a report."""

import base64
import json
import re
import shutil
import zlib

from tests.agents.scripted_server import Call, ScriptedServer


def test_two_prompts_are_compared_over_starter(needs, cli, tmp_path):
    needs(shutil.which("bwrap"), "bubblewrap")
    assert (
        cli("verify", "starter", "reference", "--tasks", "cachetools", "--out", tmp_path / "known").returncode
        == 0
    )
    fixes = {}
    for task in (tmp_path / "known/tasks").iterdir():
        trigger = json.loads((task / "baseline.json").read_text())["triggers"][0]
        fixes[trigger] = (task / "fix.diff").read_text()

    def model(request):
        """Knows four fixes, and gives one only where the prompt names the file."""
        fix = next((fix for trigger, fix in fixes.items() if trigger in request.prompt), None)
        if fix is None or "The defect is in" not in request.prompt:
            return "I found no fix."
        steps = (
            Call("write", {"path": "my.diff", "content": fix}),
            Call("shell", {"command": "git apply my.diff && rm my.diff"}),
        )
        return (*steps, "Fixed.")[request.turn]

    with ScriptedServer(model) as server:
        for template in ("without-localization", "with-localization"):
            agent = {"kind": "anthropic", **server.spec()}
            values = {"name": template, "study": "repair", "benchmark": "starter", "template": template}
            values |= {"tasks": ["cachetools", "inflection"], "agent": agent}
            (tmp_path / "campaign.yaml").write_text(json.dumps(values))
            done = cli("run", "campaign.yaml", "--out", template, cwd=tmp_path)
            assert done.returncode == 0, done.stderr

    done = cli("compare", "without-localization", "with-localization", "--json", "--report", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert [result[cell] for cell in ("pairs", "both", "only_a", "only_b", "neither")] == [5, 0, 0, 4, 1]
    assert result["p_value"] == 2 * 0.5**4
    (page,) = tmp_path.glob("reports/*/**/index.html")
    packed = re.findall(r'"packed": "([^"]+)"', page.read_text())
    attempts = [zlib.decompress(base64.b64decode(attempt)).decode() for attempt in packed]
    assert len(attempts) == 10
    assert sum("git apply my.diff" in text and "The developer's fix" in text for text in attempts) == 4
