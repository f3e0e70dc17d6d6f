"""A virtual environment in the cache that holds exactly the given versions.

Wheels are unpacked once, on the host, and linked into every environment: none of their code runs for that.
What must be built is built in the sandbox, which can write to no environment and to no shared cache.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from uv import find_uv_bin

from benchlib.changes.trees import Change, File, read_file, walk, write_changes
from benchlib.records.errors import HarnessError
from benchlib.sandbox.base import Sandbox, Toolchain
from benchlib.sandbox.folders import cache_folder, remove_tree, scratch_folder
from benchlib.sandbox.registries import registry_settings
from benchlib.subjects.caching import cached, describe, digest
from benchlib.subjects.python.interpreters import Interpreter
from benchlib.subjects.python.resolving import BUILD_LIMITS, cause_in, dated, name_of, uv_toolchain
from benchlib.subjects.python.sandboxed import script

_FORMAT = 1
"""Raise it whenever the same versions come to give another environment."""
_TESTS = re.compile(r"(^|/)(tests?|Tests)/|(^|/)test_[^/]*$")  # numpy/tests/util.py, test_io.py
_LAUNCHER = """#!/bin/sh
'''exec' "$(dirname "$0")/python" "$0" "$@"
' '''
import os, runpy, sys, _tree_finder
if not _tree_finder.TREE:
    sys.exit("run this command inside the project")
own = os.path.join(_tree_finder.TREE, ".installed", "bin", os.path.basename(__file__))
runpy.run_path(own, run_name="__main__")
"""


class Unbuildable(HarnessError):
    """A package has no wheel for this Python, and its source does not build here."""

    def __init__(self, pin: str, log: str) -> None:
        super().__init__(f"{pin} has no wheel for this Python and does not build here: {cause_in(log)}")
        self.pin = pin


@dataclass(frozen=True)
class Packages:
    interpreter: Interpreter
    pins: Sequence[str]
    modules: Sequence[str] = ()
    """The project's own packages and modules, as paths. A copy that another package brings is removed."""
    scripts: Sequence[str] = ()
    """The project's commands, which are passed on to the tree's own."""

    def toolchain(self, sandbox: Sandbox, moment: datetime | None, about: str) -> Toolchain:
        """`moment` dates only the tools that build a package without a wheel."""
        key = digest(_FORMAT, self, script("tree_finder"), self.scripts and _LAUNCHER)
        folder = cached("environments", key, partial(self._make, sandbox, moment, about)) / "env"
        own = Toolchain(readable=(folder,), programs=(folder / "bin",), env={"PYTHONHASHSEED": "0"})
        return own | self.interpreter.toolchain()

    def _make(self, sandbox: Sandbox, moment: datetime | None, about: str, entry: Path) -> None:
        describe(entry, f"{about}: Python {self.interpreter.minor}, {len(self.pins)} packages")
        folder = entry / "env"
        self.fill(folder, sandbox, moment)
        packages = site_packages(folder)
        for module in self.modules:
            remove_tree(packages / module)
        added = {"_tree_finder.py": script("tree_finder"), "_tree_finder.pth": "import _tree_finder\n"}
        write_changes(packages, [Change(name, None, File(text.encode())) for name, text in added.items()])
        launcher = File(_LAUNCHER.encode(), 0o755)
        names = [name for name in self.scripts if not re.fullmatch(r"python[\d.]*", name)]
        write_changes(folder / "bin", [Change(name, None, launcher) for name in names])
        write_bytecode(self.interpreter, packages, walk(packages), link=True)

    def fill(self, folder: Path, sandbox: Sandbox, moment: datetime | None, *, link: bool = True) -> None:
        """Make the environment in `folder`. With `link` it shares files, so none may write there."""
        _checked(_uv("venv", "--no-project", f"--python={self.interpreter.program}", str(folder)))
        wheels = list(self.pins)
        install = ["pip", "install", f"--python={folder}/bin/python", "--no-build", "--no-deps", *dated(None)]
        install.append(f"--link-mode={'hardlink' if link else 'copy'}")
        while wheels and (done := _uv(*install, *wheels)).returncode:
            # Because docopt==0.6.2 has no usable wheels
            blamed = {name_of(name) for name in re.findall(r"([\w.-]+)==", done.stderr)}
            if "No solution" not in done.stderr or not blamed & set(map(name_of, wheels)):
                _checked(done)
            wheels = [pin for pin in wheels if name_of(pin) not in blamed]
        for pin in (pin for pin in self.pins if pin not in wheels):
            key = digest(_FORMAT, self.interpreter, pin)
            built = cached("compiled", key, partial(self._build, pin, sandbox, moment)) / "files"
            write_changes(folder, self._moved(built, folder))

    def _build(self, pin: str, sandbox: Sandbox, moment: datetime | None, entry: Path) -> None:
        describe(entry, f"{pin} for Python {self.interpreter.minor}")
        tools = uv_toolchain(self.interpreter)
        with scratch_folder() as folder:
            _checked(_uv("venv", "--no-project", f"--python={self.interpreter.program}", str(folder / "env")))
            before = walk(folder / "env")
            command = [
                tools.env["UV"],
                "pip",
                "install",
                "--python=env/bin/python",
                "--cache-dir=uv",
                "--no-deps",
            ]
            dates = dated(moment, self.interpreter.version), dated(None)  # a pin may be of a later date
            for options in dict.fromkeys(map(tuple, dates)):
                done = sandbox.run(
                    [*command, *options, pin], workspace=folder, toolchain=tools, limits=BUILD_LIMITS
                )
                if "No solution" not in done.output:
                    break
            if not done.ok or (folder / "env").is_symlink():
                raise Unbuildable(pin, done.output)
            new = [name for name in walk(folder / "env") if name not in before and "__pycache__" not in name]
            files = {
                name: read_file(folder / "env" / name)
                for name in new
                if not (folder / "env" / name).is_symlink()
            }
            (entry / "files").mkdir()
            write_changes(entry / "files", [Change(name, None, file) for name, file in files.items()])

    def _moved(self, built: Path, folder: Path) -> Iterable[Change]:
        for name in walk(built):
            if (file := read_file(built / name)) and not os.path.lexists(folder / name):
                start = os.fsencode(f"#!{folder}/bin/python\n")
                is_script = name.startswith("bin/") and re.match(rb"#!.*python.*\n", file.content)
                content = start + file.content.partition(b"\n")[2] if is_script else file.content
                yield Change(name, None, File(content, file.mode))


def site_packages(environment: Path) -> Path:
    return next(environment.glob("lib/python3*/site-packages"))


def write_bytecode(
    interpreter: Interpreter, folder: Path, names: Iterable[str], *, link: bool = False
) -> None:
    """Tests cannot write to an environment and run in a fresh tree, so each run would compile all again."""
    modules = [name for name in names if name.endswith(".py") and not _TESTS.search(name)]
    paths = b"\0".join(bytes(folder / name) for name in modules if not (folder / name).is_symlink())
    command = [
        str(interpreter.program),
        "-I",
        "-S",
        "-B",
        "-c",
        script("bytecode"),
        str(cache_folder("bytecode")),
    ]
    subprocess.run(
        [*command, "link" if link else "copy"], input=paths, env={}, capture_output=True, check=False
    )


def unpack_wheels(requirements: Sequence[str], python: str, folder: Path) -> None:
    """With their dependencies, for a version of Python on Linux that this machine need not have."""
    where = [f"--target={folder}", f"--python={sys.executable}", f"--python-version={python}"]
    _checked(
        _uv("pip", "install", *where, "--python-platform=linux", "--no-build", *dated(None), *requirements)
    )


def _uv(*arguments: str) -> subprocess.CompletedProcess[str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith(("UV_", "PYTHON"))}
    env |= registry_settings() | {"UV_NO_CONFIG": "1", "UV_PYTHON_DOWNLOADS": "never", "NO_COLOR": "1"}
    command = [find_uv_bin(), f"--cache-dir={cache_folder('uv')}", *arguments]
    return subprocess.run(command, cwd="/", env=env, capture_output=True, text=True, check=False)


def _checked(done: subprocess.CompletedProcess[str]) -> None:
    if done.returncode:
        raise HarnessError(f"cannot install the Python packages: {cause_in(done.stderr)}")
