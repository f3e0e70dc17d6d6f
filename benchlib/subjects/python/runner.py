"""The runner `pytest`: the project's own pytest, from version 3 on, with the project's own settings."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from benchlib.sandbox.base import Sandbox, Toolchain
from benchlib.subjects.base import SuiteRun
from benchlib.subjects.parts import Runner
from benchlib.subjects.python.environment import Places
from benchlib.subjects.python.project import Texts, run_pytest


class PytestRunner(Runner):
    paths: Places = ()
    """The whole suite, where pytest's settings do not name it."""
    options: Texts = ()
    """They follow the project's own `addopts`, and so override them."""

    def toolchain(self) -> Toolchain:
        return Toolchain(env={"PYTEST_ADDOPTS": shlex.join(["-o", "addopts=", *self.options])})

    def command(self, files: Sequence[str] = ()) -> str:
        return shlex.join(["python", "-m", "pytest", *(files or self.paths)])

    def run(
        self,
        tree: Path,
        sandbox: Sandbox,
        toolchain: Toolchain,
        files: Sequence[str] = (),
        *,
        seconds: float,
        only: Sequence[str] = (),
    ) -> SuiteRun:
        places = list(dict.fromkeys(test.partition("::")[0] for test in only))
        if not places or not all(os.path.lexists(tree / place) for place in places):
            places = list(dict.fromkeys(place.partition("::")[0] for place in files or self.paths))
        # Given an id, pytest would run nothing at all if its file cannot be imported.
        parts = [place for place in files if "::" in place and not only]
        return run_pytest(tree, sandbox, toolchain, places, seconds=seconds, only=only, parts=parts)
