"""A project's settings, as task.yaml stores them, and the subject that is put together from them."""

import shlex
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from benchlib.sandbox import open_sandbox
from benchlib.sandbox.base import Sandbox, Toolchain
from benchlib.subjects.base import Build, Subject, SuiteRun
from benchlib.subjects.kinds import NamedEnvironment, NamedRunner
from benchlib.subjects.parts import CheckOut, Environment, Runner
from benchlib.subjects.python.project import PythonProject, RelativePath, _listed
from benchlib.subjects.python.runner import PytestRunner

_PYTEST_KEYS = ("import_root", "needs", "pytest_options")


class ProjectSettings(PythonProject):
    """Without an environment and a runner, the project is a pytest suite on benchlib's own interpreter."""

    language: Annotated[str, Field(min_length=1), AfterValidator(str.lower)] = "python"
    """The project's language, which prompts, audits and test generation need to know."""
    environment: NamedEnvironment | None = None
    """The interpreter, packages and build; `install` and `build` are short forms. See docs/environments.md.
    """
    runner: NamedRunner | None = None
    """How the tests start, and where their results are; `test` and `results` are short forms."""
    scope: Annotated[tuple[RelativePath, ...], BeforeValidator(_listed)] = ()
    """The test files or folders that make up the suite, where that is not all of them. The runner `pytest`
    also takes the ids of classes and functions."""

    @model_validator(mode="before")
    @classmethod
    def _spell_out_commands(cls, values: Any) -> Any:
        """`install`, `build`, `test` and `results` are short for the environment and runner `shell`."""
        if not isinstance(values, dict) or "tests" not in values or isinstance(values.get("test"), list):
            return values  # there `test` is a misspelling of `tests`
        values = dict(values)
        if values.keys() & {"test", "results"}:
            values.setdefault("language", "unknown")
            if not values.keys() & {"environment", "install", "build"}:
                values["environment"] = "shell"
        for part, keys in (("environment", ("install", "build")), ("runner", ("test", "results"))):
            if given := {key: values.pop(key) for key in keys if key in values}:
                if part in values:
                    raise ValueError(f"give either {next(iter(given))!r} or {part!r}, not both")
                values[part] = {"kind": "shell", **given}
        return values

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.runner is None and (self.environment or self.language != "python"):
            raise ValueError("say how the tests are run, with 'test' or 'runner'")
        if self.runner and self.environment is None:
            raise ValueError("'runner' needs an 'environment' to run in")
        for key in _PYTEST_KEYS if self.runner else ():
            if getattr(self, key) != PythonProject.model_fields[key].default:
                raise ValueError(f"{key!r} has no effect beside 'environment' and 'runner': set it there")
        return self

    @property
    def test_command(self) -> str:
        environment, runner = self.parts()
        return " && ".join(filter(None, [environment.command().strip(), runner.command(self.scope)]))

    def parts(self) -> tuple[Environment, Runner]:
        if self.environment and self.runner:
            return self.environment, self.runner
        return _OwnInterpreter(project=self), _OwnPytest(project=self)

    def identity(self) -> dict[str, Any]:
        """What a fingerprint takes of the settings. The first release's keys always count, and later ones
        only where they are set, so that a new key changes no existing task's fingerprint."""
        later = ProjectSettings.model_fields.keys() - PythonProject.model_fields.keys()
        first = self.model_dump(include=set(PythonProject.model_fields))
        return first | self.model_dump(include=later, exclude_defaults=True)


class _OwnInterpreter(Environment):
    project: PythonProject

    def install(self, check_out: CheckOut, sandbox: Sandbox) -> Toolchain:
        return self.project.toolchain()

    def build(self, tree: Path, sandbox: Sandbox, toolchain: Toolchain, changed: Sequence[str] = ()) -> Build:
        return self.project.build(tree, sandbox, changed)


class _OwnPytest(Runner):
    project: PythonProject

    def _limited(self, files: Sequence[str]) -> PythonProject:
        return self.project.model_copy(update={"tests": tuple(files)}) if files else self.project

    def command(self, files: Sequence[str] = ()) -> str:
        return shlex.join(["python", "-m", "pytest", *(files or self.project.tests)])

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
        return self._limited(files).run_tests(tree, sandbox, seconds=seconds, only=only)


def runs_with_pytest(subject: Subject) -> bool:
    """Test generation and the overfitting check run Python's tests through plugins of pytest."""
    runner = subject.runner if isinstance(subject, AssembledSubject) else None
    return subject.bug.language == "python" and isinstance(runner, _OwnPytest | PytestRunner | None)


class AssembledSubject:
    """The part of `Subject` that follows from the settings. A subclass adds `bug`, `check_out` and `fill`."""

    def __init__(self, project: ProjectSettings) -> None:
        self.project = project
        self.environment, self.runner = project.parts()
        self._installed: Toolchain | None = None

    def fill(self, tree: Path) -> None:
        """Write the buggy version into the empty `tree`."""
        raise NotImplementedError

    def install(self, sandbox: Sandbox) -> Toolchain:
        """Build the environment unless the cache has it. `prepare` calls this first."""
        return self.install_from(self.fill, sandbox)

    def install_from(self, check_out: CheckOut, sandbox: Sandbox) -> Toolchain:
        self._installed = self.environment.install(check_out, sandbox) | self.runner.toolchain()
        return self._installed

    def toolchain(self) -> Toolchain:
        if self.project.environment is None:
            return self.project.toolchain()
        if self._installed:
            return self._installed
        with closing(open_sandbox()) as sandbox:
            return self.install(sandbox)

    def build(self, tree: Path, sandbox: Sandbox, changed: Sequence[str] = ()) -> Build:
        return self.environment.build(tree, sandbox, self._installed or self.install(sandbox), changed)

    def run_tests(
        self, tree: Path, sandbox: Sandbox, *, seconds: float, only: Sequence[str] = ()
    ) -> SuiteRun:
        toolchain = self._installed or self.install(sandbox)
        return self.runner.run(tree, sandbox, toolchain, self.project.scope, seconds=seconds, only=only)
