"""Running an agent's own program in the sandbox, with the gateway if it has a model."""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchlib.agents import kept_files
from benchlib.agents.base import Assignment, ModelError, Reply
from benchlib.agents.spec import AgentSpec
from benchlib.models.endpoints import Endpoint
from benchlib.models.gateway import Gateway
from benchlib.models.recording import Recording
from benchlib.records.attempts import Stop, Usage
from benchlib.records.errors import InputError
from benchlib.sandbox.base import Completed, Limits, Sandbox, Toolchain
from benchlib.sandbox.folders import scratch_folder
from benchlib.sandbox.interpreters import installed_packages
from benchlib.transcripts.events import PRINTED, Event, closing_text

GATEWAY = "http://gateway.invalid"
"""The relay puts its own address in place of this one."""
INPUT = "{benchlib-input}"
"""Stands in arguments for the folder that holds prompt.txt and system.txt."""
OUTPUT = "{benchlib-output}"
"""Stands in arguments for a folder outside the workspace whose files are kept with the attempt."""
FAIR_LOSS = 0.05
"""A timeout is no result if the service's failures took more than this share of the time."""


@dataclass(frozen=True)
class Program:
    """An agent that is a program. `interpret` reads its text and events from what it printed."""

    spec: AgentSpec
    command: Sequence[str]
    interpret: Callable[[Completed], Reply]
    endpoint: Endpoint | None
    readable: Sequence[Path]
    env: Mapping[str, str]
    system_on_stdin: bool = False
    needs_model: bool = True
    """Whether even a clean exit without a single reply of the model is a fault of the set-up."""
    uses_tools: bool = True
    is_watched: bool = False
    """Whether its transcript is rebuilt from its calls to the model, since it prints none."""
    settings: Callable[[Assignment], str] | None = None
    """The text of settings.yaml, which lies beside the prompt."""

    def run(self, assignment: Assignment, sandbox: Sandbox) -> Reply:
        earlier = kept_files.named_files(assignment.workspace, self.spec.keep)
        with scratch_folder() as folder, scratch_folder() as output:
            texts = {"prompt.txt": assignment.prompt, "system.txt": assignment.system}
            texts |= {"settings.yaml": self.settings(assignment)} if self.settings else {}
            for name, text in texts.items():
                (folder / name).write_bytes(text.encode(errors="replace"))
            execute = partial(self._execute, assignment, sandbox, folder, output)
            if self.endpoint:
                reply = self._with_gateway(execute, folder, self.endpoint)
            else:
                reply = self._reply(execute([], {}))
            files = kept_files.take(output, assignment.workspace, self.spec.keep, earlier)
        is_shown = any(event.kind == "user" and assignment.prompt in event.text for event in reply.events[:1])
        opening = [] if is_shown else [Event(kind="user", text=assignment.prompt)]
        reply = replace(reply, events=[*opening, *reply.events], files=files)
        return self.endpoint.cleaned(reply) if self.endpoint else reply

    def _with_gateway(
        self, execute: Callable[[list[str], Mapping[str, str]], Completed], folder: Path, endpoint: Endpoint
    ) -> Reply:
        recording = Recording() if self.is_watched else None
        gateway, api = Gateway(self.spec, endpoint, folder, recording), self.spec.api.upper()
        env = {
            f"{api}_BASE_URL": GATEWAY if self.spec.api == "anthropic" else f"{GATEWAY}/v1",
            f"{api}_API_KEY": gateway.token,
            "BENCHLIB_MODEL": endpoint.model,
        }
        relay = shutil.copy(Path(__file__).with_name("relay.pl"), folder)
        with gateway.meter.charging(), gateway.serving():
            done = execute(["perl", str(relay), str(folder)], env)
        reply, meter = self._reply(done), gateway.meter
        if fault := self._fault(gateway, done, reply):
            fault.usage = meter.total
            raise fault
        stop = gateway.cap or (Stop.TIME_CAP if done.timed_out else gateway.last_stop)
        refused = [
            event
            for number, reason in enumerate(gateway.refusals[:100])
            for event in (
                Event(kind="call", id=f"gateway-{number}", tool="gateway", input={"refused": reason}),
                Event(kind="result", id=f"gateway-{number}", text=reason, failed=True),
            )
        ]
        stop = reply.stop if stop == Stop.FINISHED else stop
        reply = _with_work(reply, recording.events()) if recording else reply
        return Reply(reply.text, [*reply.events, *refused], meter.usage, stop, meter.wasted, meter.thought)

    def _fault(self, gateway: Gateway, done: Completed, reply: Reply) -> ModelError | None:
        """Why this run is no result, if it is none."""
        if gateway.fault:
            return gateway.fault
        if done.timed_out and gateway.lost_seconds > FAIR_LOSS * self.spec.max_seconds:
            return gateway.setback
        answered = gateway.meter.turns > 0 or gateway.last_stop != Stop.FINISHED
        if gateway.rejection and not answered:
            return gateway.rejection
        if self.needs_model and reply.stop == Stop.CRASHED and not gateway.cap:
            if gateway.rejection:
                return ModelError(str(gateway.rejection))
            if gateway.refusals and gateway.last_stop == Stop.FINISHED:
                return ModelError(f"the gateway refused a call that the agent needs: {gateway.refusals[-1]}")
        if not answered and not done.timed_out and (self.needs_model or not done.ok):
            cause = " ".join([complaint(done), *gateway.refusals[-1:]])
            return ModelError(f"{Path(self.command[0]).name} ended before it reached the model: {cause}")
        return None

    def _reply(self, done: Completed) -> Reply:
        reply = self.interpret(done)
        stop = Stop.TIME_CAP if done.timed_out else reply.stop if done.ok else Stop.CRASHED
        return Reply(reply.text, reply.events, Usage(), stop)

    def _execute(
        self,
        assignment: Assignment,
        sandbox: Sandbox,
        folder: Path,
        output: Path,
        before: list[str],
        env: Mapping[str, str],
    ) -> Completed:
        files = {
            f"BENCHLIB_{name.upper()}_FILE": str(folder / f"{name}.txt") for name in ("prompt", "system")
        }
        files["BENCHLIB_OUTPUT_DIR"] = str(output)
        own = Toolchain(readable=(folder,), writable=(output,), env={**self.env, **files, **env})
        parts = [assignment.system, assignment.prompt] if self.system_on_stdin else [assignment.prompt]
        return sandbox.run(
            [
                *before,
                *(part.replace(INPUT, str(folder)).replace(OUTPUT, str(output)) for part in self.command),
            ],
            workspace=assignment.workspace,
            toolchain=assignment.toolchain | _granted(self.readable, assignment.toolchain) | own,
            limits=Limits(
                seconds=self.spec.max_seconds, output_bytes=64 << 20 if self.needs_model else 1 << 20
            ),
            stdin="\n\n".join(filter(None, parts)).encode(errors="replace"),
            read_only=assignment.read_only,
        )


def complaint(done: Completed) -> str:
    """What a failed program said. Some name the cause first and some last, so both ends are kept."""
    texts = (stream.decode(errors="replace").strip() for stream in (done.stderr, done.stdout))
    return "\n".join(t if len(t) < 1100 else f"{t[:500]}\n[...]\n{t[-500:]}" for t in texts if t)


def _with_work(reply: Reply, work: Sequence[Event]) -> Reply:
    """Where the model's tool calls were seen, what the program printed hides none."""
    are_seen = any(event.kind == "call" for event in work)
    printed = [event.model_copy(update={"tool": PRINTED}) if are_seen else event for event in reply.events]
    return replace(reply, text=reply.text or closing_text(work), events=[*work, *printed])


def resolve_command(spec: AgentSpec) -> tuple[list[str], list[Path]]:
    """`spec.command` as it runs in the sandbox, and the files that it needs there."""
    command, readable = list(spec.command or []), list(spec.readable)
    if missing := [path for path in readable if not path.exists()]:
        raise InputError(f"agent.readable: {missing[0]} does not exist")
    if any("\0" in argument for argument in command):
        raise InputError("agent.command: an argument holds a NUL character")
    if command and " " in command[0] and not Path(command[0]).exists():
        raise InputError(
            f"agent.command: no program is called {command[0]!r}. Give each argument its own item."
        )
    for index in spec.program_places():
        path = Path(command[index])
        if not path.is_absolute() or any(path.is_relative_to(folder) for folder in spec.readable):
            continue
        if not path.is_file():
            raise InputError(f"agent.command: there is no file {path}")
        if index == 0 and not shutil.which(path):
            raise InputError(f"agent.command: {path} is not executable. Run `chmod +x` on it.")
        # A link in a virtual environment would bring that environment's packages along.
        command[index] = str(path.resolve() if path.name.startswith("python") else path)
        readable += dict.fromkeys([Path(command[index]), path.resolve()])
    return command, readable


def _granted(readable: Iterable[Path], study: Toolchain) -> Toolchain:
    """`readable`, and the standard library of each Python among them. Its packages could hold the answer."""
    granted = Toolchain(tuple(readable))
    for path in granted.readable:
        python = (path / "bin" / "python" if path.is_dir() else path).resolve()
        prefix = python.parent.parent
        if python.name.startswith("python") and any(prefix.glob("lib/python3*/os.py")):
            wanted = (*study.readable, *granted.readable)
            packages = installed_packages(prefix)
            hidden = [found for found in packages if not any(map(found.is_relative_to, wanted))]
            names = [name for name in python.parent.glob("python*") if name.resolve() == python]
            granted |= Toolchain((*names, prefix / "lib"), hidden=tuple(hidden))
    return granted
