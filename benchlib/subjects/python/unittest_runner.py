"""Suites that unittest runs: by discovery, or through Django's `runtests.py`."""

import json
import posixpath
import re
import secrets
import shlex
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any

from benchlib.changes.trees import within
from benchlib.sandbox.base import Limits, Sandbox, Toolchain
from benchlib.subjects.base import Outcome, SuiteRun
from benchlib.subjects.parts import Runner
from benchlib.subjects.python.language import PYTHON
from benchlib.subjects.python.project import RelativePath, Texts
from benchlib.subjects.results import Reported, files_in, files_of, numbered, suite_run

_RESULT_BYTES = 200 * 2**20


class RecordedRunner(Runner):
    @abstractmethod
    def request(self, files: Sequence[str]) -> dict[str, object]:
        """How `unittest_recorder` starts these files."""

    def _loadable(self, places: Sequence[str], tree: Path) -> Sequence[str]:
        return places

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
        request = self.request(files_of(only, tree) or self._loadable(files, tree))
        token = secrets.token_hex(16)
        done = sandbox.run(
            ["python", "-B", "-c", resources.files(__package__).joinpath("unittest_recorder.py").read_text()],
            workspace=tree,
            toolchain=toolchain,
            limits=Limits(seconds=seconds, output_bytes=_RESULT_BYTES),
            stdin=json.dumps({"token": token, **request}).encode(),
        )
        lines = [json.loads(line) for line in re.findall(rf"{token}(\{{.*\}})\n".encode(), done.stdout)]
        records = [line for line in lines if line]
        results = list(numbered(Reported(r["test"], Outcome(r["outcome"]), r["text"]) for r in records))
        problem = "" if {} in lines else "unittest did not reach the end of the suite"
        by_id = {result.test: record for result, record in zip(results, records, strict=True)}
        run = suite_run(results, replace(done, stdout=b""), tree, problem=problem)
        skipped = run.having(Outcome.SKIPPED)
        return replace(
            run,
            subtests={test: _parts(test, record) for test, record in by_id.items() if record["subtests"]},
            expected_failures=skipped & {test for test in by_id if "is_expected_failure" in by_id[test]},
            unloaded=frozenset(test for test, record in by_id.items() if not record["names"]),
            aliases={test: tuple(record["names"]) for test, record in by_id.items() if record["names"]},
        )


class UnittestRunner(RecordedRunner):
    start: RelativePath = "."
    """Where discovery starts. The tests are imported from there."""
    pattern: str = "test*.py"

    def command(self, files: Sequence[str] = ()) -> str:
        path = f"PYTHONPATH={shlex.quote(self.start)}:$PYTHONPATH " if files and self.start != "." else ""
        return path + shlex.join(["python", "-m", "unittest", *self._arguments(files)])

    def _arguments(self, files: Sequence[str]) -> list[str]:
        return _modules(files, self.start) if files else ["discover", "-s", self.start, "-p", self.pattern]

    def request(self, files: Sequence[str]) -> dict[str, object]:
        return {"folder": self.start, "arguments": self._arguments(files)}

    def _loadable(self, places: Sequence[str], tree: Path) -> Sequence[str]:
        return files_in(places, tree, PYTHON) or places


class DjangoRunner(RecordedRunner):
    script: RelativePath = "tests/runtests.py"
    options: Texts = ()

    def command(self, files: Sequence[str] = ()) -> str:
        return shlex.join(["python", self.script, *self._arguments(files)])

    def _arguments(self, files: Sequence[str]) -> list[str]:
        return ["--noinput", *self.options, *_modules(files, posixpath.dirname(self.script))]

    def toolchain(self) -> Toolchain:
        # Unlike --parallel, which releases before 1.9 refuse, a variable does no harm where it is unknown.
        return Toolchain(env={"DJANGO_TEST_PROCESSES": "1"})

    def request(self, files: Sequence[str]) -> dict[str, object]:
        folder = posixpath.dirname(self.script)
        return {"folder": folder, "arguments": self._arguments(files), "script": self.script}


def _modules(files: Sequence[str], folder: str) -> list[str]:
    """`admin.tests` for `tests/admin/tests.py`, if modules are imported from `tests`."""
    paths = (posixpath.relpath(file, folder) if within(file, [folder]) else file for file in files)
    names = (path.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for path in paths)
    return [name for name in dict.fromkeys(names) if name != "."]


def _parts(test: str, record: Mapping[str, Any]) -> dict[str, Outcome]:
    """Subtests may share a label, and a test may fail after the last of them."""
    parts = [*record["subtests"], ("outside its subtests", record["own"])]
    reported = (Reported(f"{test}[{label}]", Outcome(outcome)) for label, outcome in parts)
    return {part.test: part.outcome for part in numbered(reported)}
