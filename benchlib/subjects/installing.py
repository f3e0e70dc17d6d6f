"""What the builds of all environments have in common."""

import re
from collections.abc import Sequence
from pathlib import Path

from benchlib.records.errors import HarnessError
from benchlib.sandbox.base import Limits, Sandbox, Toolchain
from benchlib.sandbox.registries import registry_access

BUILD_LIMITS = Limits(seconds=1800, memory_mb=8192)
_CAUSE_LINES, _CAUSE_CHARACTERS = 6, 600
_NOISE = ("complete log", "re-run maven", "to see the full", "for more information", "[help ")
# [ERROR] Non-resolvable parent POM for shop:all:1.0: Unknown host mirror -> [Help 2]
_MAVENS_CAUSE = re.compile(r"\[ERROR\] (?!The build could not read)(.+) -> \[Help \d+\]")


class InstallError(HarnessError):
    """A package manager failed. The cause may lie with the project, the registry or this machine."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


def run_installer(command: Sequence[str], folder: Path, sandbox: Sandbox, tools: Toolchain, what: str) -> str:
    """Run `command` in the sandbox, with the way to the package registries. Returns its standard output."""
    done = sandbox.run(command, workspace=folder, toolchain=registry_access() | tools, limits=BUILD_LIMITS)
    if done.timed_out or done.exceeded:
        raise InstallError(f"{what} ran out of {done.exceeded or 'time'}", done.output)
    if not done.ok:
        raise InstallError(
            f"{what} failed: {errors_in(done.output) or f'status {done.exit_code}'}", done.output
        )
    return done.stdout.decode(errors="replace")


def errors_in(log: str) -> str:
    """A log's first lines about errors, or else its end."""
    lines = [" ".join(line.split()) for line in log.splitlines() if line.strip()]
    if cause := next((found[1] for line in lines if (found := _MAVENS_CAUSE.fullmatch(line))), ""):
        half = _CAUSE_CHARACTERS // 3  # it begins with what is missing, and ends with why
        return cause if len(cause) <= _CAUSE_CHARACTERS else f"{cause[:half]} ... {cause[-half:]}"
    useful = [line for line in lines if not any(noise in line.lower() for noise in _NOISE)]
    errors = [line for line in useful if any(sign in line for sign in ("error", "Error", "ERR"))]
    return " ".join(errors[:_CAUSE_LINES] or useful[-_CAUSE_LINES:])[:_CAUSE_CHARACTERS]
