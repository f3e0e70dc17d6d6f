"""The `claude-code` agent: Anthropic's Claude Code command line."""

import importlib.util
import shutil
from dataclasses import replace
from pathlib import Path

from benchlib.agents.base import Reply
from benchlib.agents.programs import INPUT, Program, complaint, resolve_command
from benchlib.agents.spec import AgentSpec
from benchlib.models.endpoints import Endpoint
from benchlib.records.attempts import Stop
from benchlib.records.errors import InputError
from benchlib.sandbox.base import Completed
from benchlib.transcripts.events import Event, IncompleteTranscriptError, closing_text
from benchlib.transcripts.formats.claude_code import stream_events

TOOLS = "Bash,Read,Edit,Write,Glob,Grep"


def claude_code(spec: AgentSpec) -> Program:
    if spec.api != "anthropic":
        raise InputError("agent.api: Claude Code speaks only Anthropic's API")
    endpoint = Endpoint.of(spec)
    command, readable = resolve_command(spec.model_copy(update={"command": spec.command or [_installed()]}))
    command += [
        "--print", "--output-format", "stream-json", "--verbose", "--model", endpoint.model,
        "--append-system-prompt-file", f"{INPUT}/system.txt", "--permission-mode", "dontAsk",
        "--tools", TOOLS, "--allowedTools", TOOLS, "--no-session-persistence",
        # The project under test must not configure the agent.
        "--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands",
    ]  # fmt: skip
    command += ["--effort", spec.effort] if spec.effort else []
    if thinking := spec.thinking_field():
        tokens = thinking.get("budget_tokens")
        command += ["--max-thinking-tokens", str(tokens)] if tokens else ["--thinking", thinking["type"]]
    env = {
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(spec.max_tokens),
        "API_TIMEOUT_MS": str(min(int(spec.max_seconds * 1000) + 60_000, 2**31 - 1)),
        # It would send a slow call again, at full price. The gateway already repeats one that has failed.
        "CLAUDE_ENABLE_STREAM_WATCHDOG": "0",
        "CLAUDE_ENABLE_BYTE_WATCHDOG": "0",
        "API_FORCE_IDLE_TIMEOUT": "0",
    }
    return Program(spec, command, _streamed, endpoint, readable, env)


def _streamed(done: Completed) -> Reply:
    events, stop = [], Stop.FINISHED
    try:
        for event in stream_events(done.stdout.split(b"\n")):
            events.append(event)
    except IncompleteTranscriptError as error:
        if not done.timed_out or done.truncated:
            events.append(Event(kind="output", text=f"{error}\n{complaint(replace(done, stdout=b''))}"))
        stop = Stop.FINISHED if done.truncated else Stop.CRASHED
    return Reply(closing_text(events), events, stop=stop)


def _installed() -> str:
    package = importlib.util.find_spec("claude_agent_sdk")
    bundled = Path(package.origin).with_name("_bundled") / "claude" if package and package.origin else None
    if found := bundled if bundled and bundled.is_file() else shutil.which("claude"):
        return str(Path(found).resolve())
    raise InputError(
        "Claude Code is not installed. Run `pip install claude-agent-sdk`, or name it in `command`."
    )
