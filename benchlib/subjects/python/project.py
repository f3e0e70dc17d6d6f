"""Python projects: an environment that holds only pytest and what a task needs, and the way to run it.

The project's `addopts` are honoured from any file that pytest reads: `--import-mode`, `--doctest-modules`,
`-m`, `--ignore`, `-W`, options that a `conftest.py` adds, and so on. A task's `triggers` run even if those
deselect them. An agent's own `pytest` gets the same options. `pytest_options: [-o, addopts=]` ignores them
all. These are always left out, and `notes` in the run's `tasks/<id>/baseline.json` names them:

| options that | such as |
|---|---|
| stop early or run no test | `-x`, `--maxfail`, `--pdb`, `--collect-only` |
| reorder, repeat, trace or distribute tests | `--lf`, `--reruns`, `--cov`, `-n` |
| check style, markers or settings | `--flake8`, `--mypy`, `--strict-markers` |
| rewrite what tests expect | `--snapshot-update` |
| change or write reports | `-v`, `--tb`, `--junitxml` |
| belong to a plugin that is not in `needs` | `--asyncio-mode=auto`, `-p plugin` |
| are paths | `src`: the task's `tests` say what runs |
"""

import ast
import json
import os
import re
import secrets
import shlex
import subprocess
import sys
import threading
import venv
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from benchlib.changes.trees import copy_tree, read_file, walk, within
from benchlib.records.errors import HarnessError
from benchlib.records.settings import Settings
from benchlib.sandbox.base import Limits, Sandbox, Toolchain
from benchlib.sandbox.folders import scratch_folder
from benchlib.sandbox.interpreters import this_python
from benchlib.subjects.base import Build, Outcome, SuiteRun
from benchlib.subjects.caching import cached, digest
from benchlib.subjects.python.syntax import parsed_by_newer

PYTEST = "pytest==9.2.0"
LENIENT = ("--override-ini=strict_markers=false", "--override-ini=strict_config=false")
"""A project's markers and settings may belong to plugins that are not installed."""
_RESULT_BYTES = 200 * 2**20
_LOG_CHARACTERS = 200_000
_COLLECT = "import os, pytest, sys; sys.path[0] = os.getcwd(); os._exit(pytest.main())"
"""It does not wait for threads that an import starts."""
_PARSING = threading.Lock()  # neither the warning filters nor, in Python 3.11, the parser are safe in threads


def _inside(text: str) -> str:
    path = PurePosixPath(text.strip().replace("\\", "/"))
    if not text.strip() or path.is_absolute() or ".." in path.parts or str(path).startswith("-"):
        raise ValueError(f"{text!r} is not a path inside the project")
    return str(path)


def _requirement(text: str) -> str:
    """A path or an address would make pip build, and so run, foreign code on the host."""
    is_named = re.fullmatch(r"\w[\w.-]*(\[[\w, .-]+\])? *([<>=!~]=?[\w.*+!, <>=~]+)?", text.strip())
    if not is_named or re.search(r"\.(whl|zip|tar|t?[gbxl]z2?|lzma)\b", text):
        raise ValueError(f"{text!r} is not a package's name with an optional version, such as pytz==2024.1")
    return text.strip()


def _listed(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


RelativePath = Annotated[str, AfterValidator(_inside)]
Paths = Annotated[tuple[RelativePath, ...], BeforeValidator(_listed), Field(min_length=1)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class PythonProject(Settings):
    """Where a project keeps its code and tests, and how they are run."""

    source: Paths
    """The files and folders that a patch may change."""
    tests: Paths
    """The files and folders of the tests. They may lie inside the source, and stay protected there."""
    import_root: RelativePath = "."
    """The folder from which the source is imported."""
    needs: Annotated[tuple[Annotated[str, AfterValidator(_requirement)], ...], BeforeValidator(_listed)] = ()
    """Packages that the tests need, such as `pytz==2024.1`. Pin them if others are to repeat your run."""
    pytest_options: Texts = ()
    """Options for pytest. They follow the project's own `addopts`, and so override them."""
    _top_level: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _source_is_editable(self) -> Self:
        for path in self.source:
            if within(path, self.tests):
                raise ValueError(f"the source {path!r} lies inside the tests, which no patch may change")
        return self

    @property
    def test_command(self) -> str:
        return shlex.join(["python", "-m", "pytest", *self.tests])

    def holding(self, top_level: Iterable[str]) -> Self:
        """With the names in the import root, which a `source` that is all of that root does not tell."""
        project = self.model_copy()
        project._top_level = tuple(top_level)
        return project

    def toolchain(self) -> Toolchain:
        base = python_toolchain(self.needs)
        options = ["-o", "addopts=", *self.pytest_options]
        return base | Toolchain(
            hidden=tuple(sorted(self._released(base.programs[0].parent))),
            env={"PYTHONPATH": self.import_root, "PYTEST_ADDOPTS": shlex.join(options)},
        )

    def _released(self, environment: Path) -> Iterator[Path]:
        """pytest or `needs` may bring a later release of this very project, which holds the fix."""
        root = self.import_root
        names = [
            str(PurePosixPath(p).relative_to(root)) for p in self.source if p != root and within(p, [root])
        ]
        for packages in environment.glob("lib/python*/site-packages"):
            for path in (
                packages / name for name in (self._top_level if within(root, self.source) else names)
            ):
                if path.exists() and path.name != "__pycache__":
                    yield path
                    yield from path.parent.glob(f"__pycache__/{path.stem}.*.pyc")

    def build(self, tree: Path, sandbox: Sandbox, changed: Sequence[str] = ()) -> Build:
        if not changed:
            self._keep_bytecode(tree, sandbox)
        for path in (tree / name for name in changed if name.endswith(".py")):
            # Bytecode is checked by size and whole seconds only.
            for stale in (path.parent / "__pycache__").glob("*.pyc"):
                if stale.name.startswith(f"{path.stem}."):
                    stale.unlink()
            file = None if path.is_symlink() else read_file(path)
            if file and isinstance(error := parse_here(file.content), str):
                return Build(False, f"{path.relative_to(tree)}: {error}")
        return Build(True)

    def _keep_bytecode(self, tree: Path, sandbox: Sandbox) -> None:
        """Compiling and rewriting the tests is much of a short suite's time, so it is done once."""
        with scratch_folder() as copy:
            copy_tree(tree, copy)
            command = ["python", "-c", _COLLECT, "--collect-only", "-q", "--rootdir=.", *self.tests]
            sandbox.run(command, workspace=copy, toolchain=self.toolchain(), limits=Limits(seconds=60))
            for name in walk(copy):
                target, is_bytecode = tree / name, re.search(r"(^|/)__pycache__/[^/]+\.pyc$", name)
                if is_bytecode and target.parent.parent.is_dir() and (file := read_file(copy / name)):
                    target.parent.mkdir(exist_ok=True)
                    target.write_bytes(file.content)

    def run_tests(
        self, tree: Path, sandbox: Sandbox, *, seconds: float, only: Sequence[str] = ()
    ) -> SuiteRun:
        places = list(dict.fromkeys(test.partition("::")[0] for test in only))
        if not places or not all(os.path.lexists(tree / place) for place in places):
            places = list(self.tests)
        toolchain = self.toolchain() | Toolchain(env={"PYTHONPATH": str(tree / self.import_root)})
        triggers = getattr(self, "triggers", ())  # a task's settings have them
        return run_pytest(tree, sandbox, toolchain, places, seconds=seconds, only=only, triggers=triggers)


def parse_python(content: bytes) -> ast.Module | str:
    """The syntax tree, or why the code does not compile, here or in a newer Python in use. Nothing is run."""
    module = parse_here(content)
    return (parsed_by_newer(content) or module) if isinstance(module, str) else module


@lru_cache(maxsize=16)  # a changed file is read by the checks, and then by the build
def parse_here(content: bytes) -> ast.Module | str:
    """As `parse_python`, for code that will run on benchlib's own Python."""
    with _PARSING, warnings.catch_warnings(action="ignore"):
        try:
            module = ast.parse(content)
            compile(content, "source", "exec", dont_inherit=True)
        except SyntaxError as error:
            return f"line {error.lineno}: {error.msg}"
        except (ValueError, RecursionError, MemoryError) as error:
            return str(error) or "the code is nested too deeply"
    return module


def python_toolchain(needs: Sequence[str] = ()) -> Toolchain:
    """This interpreter with pytest and `needs`, and none of the packages that are installed beside it."""
    requirements = [PYTEST, *sorted(needs)]
    key = digest(sys.version, sys.base_prefix, requirements)
    folder = cached("python", key, partial(_install, requirements))
    return Toolchain((folder,), programs=(folder / "bin",), env={"PYTHONHASHSEED": "0"}) | this_python()


def _install(requirements: Sequence[str], folder: Path) -> None:
    venv.create(folder, symlinks=True)
    command = [sys.executable, "-m", "pip", "--python", str(folder / "bin" / "python"), "install"]
    command += ["--quiet", "--no-input", "--no-user", "--ignore-installed", "--only-binary=:all:"]
    done = subprocess.run([*command, *requirements], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise HarnessError(f"pip could not install {', '.join(requirements)} from wheels: {cause}")


def run_pytest(
    tree: Path,
    sandbox: Sandbox,
    toolchain: Toolchain,
    arguments: Sequence[str],
    *,
    seconds: float,
    only: Sequence[str] = (),
    triggers: Sequence[str] = (),
    parts: Sequence[str] = (),
) -> SuiteRun:
    """Run pytest with `arguments`, keeping `only` the tests, classes or files with these ids, if any.

    Those tests, or else the `triggers`, run even if the project's options deselect them. Of a file that has
    ids among `parts`, the other tests are left out.
    """
    token = secrets.token_hex(16)
    options = ["-qq", "--tb=short", "--rootdir=.", "--confcutdir=.", "--continue-on-collection-errors"]
    options += LENIENT
    request = {"token": token, "arguments": [*options, *arguments], "only": [*only], "triggers": [*triggers]}
    request["parts"] = [*parts]
    done = sandbox.run(
        ["python", "-B", "-c", files(__package__).joinpath("pytest_runner.py").read_text()],
        workspace=tree,
        toolchain=toolchain,
        limits=Limits(seconds=seconds, output_bytes=_RESULT_BYTES),
        stdin=json.dumps(request).encode(),
    )
    outcomes, failures, ended = dict[str, Outcome](), {}, False
    subtests: dict[str, dict[str, Outcome]] = {}
    closing: dict[str, Any] = {"order": [], "unloaded": [], "notes": [], "env": {}}
    for line in re.findall(rf"{token}(\[.*\])\n".encode(), done.stdout):
        match json.loads(line):
            case []:
                ended = True
            case [dict(facts)]:
                closing = facts
            case [*owner, test, outcome, text]:
                (subtests.setdefault(owner[0], {}) if owner else outcomes)[test] = Outcome(outcome)
                if outcome == Outcome.FAILED:
                    failures[test] = text.encode(errors="replace").decode()
    return SuiteRun(
        {test: outcomes[test] for test in (*closing["order"], *outcomes) if test in outcomes},
        completed=ended and not done.timed_out and done.exit_code in (0, 1, 5),
        seconds=done.seconds,
        failures=failures,
        timed_out=done.timed_out,
        log=done.stderr[-_LOG_CHARACTERS:].decode(errors="replace"),
        subtests=subtests,
        unloaded=frozenset(closing["unloaded"]),
        notes=tuple(closing["notes"]),
        env=closing["env"],
        expected_failures=frozenset(
            test for test in closing.get("expected_failures", ()) if outcomes.get(test) is Outcome.SKIPPED
        ),
    )


class PythonSubject:
    """The part of `Subject` that all pytest projects share. A subclass adds `bug` and `check_out`."""

    def __init__(self, project: PythonProject) -> None:
        self.toolchain, self.build, self.run_tests = project.toolchain, project.build, project.run_tests
