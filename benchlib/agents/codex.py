"""The `codex` agent: OpenAI's Codex command line."""

import json
import shutil
from pathlib import Path

from benchlib.agents.base import Reply
from benchlib.agents.programs import GATEWAY, Program, resolve_command
from benchlib.agents.spec import AgentSpec
from benchlib.models.endpoints import Endpoint
from benchlib.records.attempts import Stop
from benchlib.records.errors import InputError
from benchlib.sandbox.base import Completed
from benchlib.transcripts.events import IncompleteTranscriptError, closing_text
from benchlib.transcripts.formats.codex import stream_events


def codex(spec: AgentSpec) -> Program:
    if spec.api != "openai":
        raise InputError("agent.api: Codex speaks only OpenAI's API")
    endpoint = Endpoint.of(spec)
    name, *arguments = spec.command or ["codex"]
    if not (found := shutil.which(name)):
        raise InputError(
            f"{name} is not installed. Run `npm install -g @openai/codex`, or name it in `command`."
        )
    program, helpers = _native(Path(found).resolve())
    command, readable = resolve_command(spec.model_copy(update={"command": [str(program)]}))
    settings = {
        "model_provider": "gateway",
        "model_providers.gateway.name": "gateway",
        "model_providers.gateway.base_url": f"{GATEWAY}/v1",
        "model_providers.gateway.env_key": "OPENAI_API_KEY",
        "model_providers.gateway.stream_max_retries": 0,  # the gateway has tried again already
        "model_providers.gateway.stream_idle_timeout_ms": int(spec.max_seconds * 1000) + 60_000,
        "model_reasoning_effort": spec.effort,
        "web_search": "disabled",
        "project_doc_max_bytes": 0,  # the project under test must not configure the agent
        "allow_login_shell": False,  # which would reset the toolchain's PATH
        "analytics.enabled": False,
        "agents.enabled": False,  # its transcript would not show what sub-agents do
        "features.multi_agent": False,
        "features.plugins": False,
        "features.apps": False,
    }
    command += ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--model", endpoint.model]
    command += ["--sandbox", "danger-full-access"]  # its own sandbox cannot start inside ours
    command += [f"--config={key}={json.dumps(value)}" for key, value in settings.items() if value is not None]
    return Program(
        spec, [*command, *arguments, "-"], _streamed, endpoint, readable + helpers, {}, system_on_stdin=True
    )


def _native(program: Path) -> tuple[Path, list[Path]]:
    """The binary behind npm's launcher, which would need Node, and the folder of its own tools."""
    if program.suffix == ".js":
        package = program.parents[1]
        folders = (package / "node_modules" / "@openai", package.parent)
        found = [path for folder in folders for path in folder.glob("codex*/vendor/*linux*/*/codex")]
        if not found:
            raise InputError(f"{program}: Codex's Linux binary is missing. Install @openai/codex again.")
        program = found[0]
    return program, [program.parents[1]] if "vendor" in program.parts[-4:-3] else []


def _streamed(done: Completed) -> Reply:
    events, stop = [], Stop.FINISHED
    try:
        for event in stream_events(done.stdout.decode(errors="replace").split("\n")):
            events.append(event)
    except IncompleteTranscriptError:
        stop = Stop.CRASHED
    return Reply(closing_text(events), events, stop=stop)
