"""`benchlib doctor`."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, requires
from importlib.util import find_spec
from typing import NamedTuple

from benchlib.records.errors import HarnessError, InputError

SANDBOXES = {
    "bubblewrap": "On Linux: `apt install bubblewrap` or, without root, `conda install -c conda-forge "
    "bubblewrap`. It needs unprivileged user namespaces: see docs/sandboxes.md.",
    "docker": "Install Docker (https://docs.docker.com/engine/install/), start it, and join the group "
    "`docker` or set DOCKER_HOST.",
    "apptainer": "`module load apptainer` on a cluster, or `conda install -c conda-forge apptainer`.",
    "podman": "`apt install podman`.",
}
EXTRAS = {
    "cluster": ("campaigns on Dask or Slurm", ("distributed", "dask_jobqueue")),
    "silent": ("the silent-defect study", ("torch",)),
    "discovery": ("embeddings for the discovery study", ("huggingface_hub", "onnxruntime", "tokenizers")),
    "lab": ("JupyterLab", ("jupyterlab",)),
}
AGENTS = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex"}
_FETCHED = {
    "Node": ("node", "-v"), "npm": ("npm", "-v"), "JDK": ("javac", "-version"), "Maven": ("mvn", "-v"),
}  # fmt: skip


class Checkup(NamedTuple):
    name: str
    works: bool
    state: str
    remedy: str = ""


def doctor() -> None:
    """Tell what works on this machine, and how to get the rest. Analysis needs none of it."""
    sections = {
        "Sandboxes": _sandboxes(),
        "Programs": _programs(),
        "For building repositories": _toolchains(),
        "Extras": _extras(),
        "Agent command lines": _agents(),
    }
    for title, findings in sections.items():
        print(title)
        for finding in findings:
            print(f"  {'ok' if finding.works else 'no':<4}{finding.name:<12}{finding.state}")
            if not finding.works and finding.remedy:
                print(f"{'':<18}{finding.remedy}")


def _sandboxes() -> Iterator[Checkup]:
    from contextlib import closing

    from benchlib.sandbox import open_sandbox

    default = " (the default)"
    for name, remedy in SANDBOXES.items():
        try:
            with closing(open_sandbox(name)):
                finding = Checkup(name, True, f"usable{default}")
            default = ""
        except HarnessError as error:
            finding = Checkup(name, False, str(error), remedy)
        yield finding
    yield Checkup("local", True, "isolates nothing, so it is used only with `--sandbox local`")


def _programs() -> Iterator[Checkup]:
    from benchlib.benchmarks.defects4j.home import find_java
    from benchlib.benchmarks.defects4j.subject import Defects4JSettings, load
    from benchlib.subjects.java.programs import jdk_version

    git = shutil.which("git")
    yield Checkup("git", bool(git), git or "not on PATH", "For `mine` and `task add`: `apt install git`.")
    remedy = "For Defects4J: `apt install openjdk-11-jdk` or `conda install -c conda-forge openjdk=11`."
    try:
        java = find_java(None)
        version = jdk_version(java)
        yield Checkup("Java 11", version == 11, f"{java} is version {version or 'unknown'}", remedy)
    except InputError as error:
        yield Checkup("Java 11", False, str(error), remedy)
    try:
        bugs = load(Defects4JSettings())
        yield Checkup("Defects4J", bool(bugs), f"{len(bugs)} active bugs")
    except (InputError, HarnessError) as error:
        yield Checkup("Defects4J", False, str(error), "An image of it works too: see docs/defects4j.md.")


def _toolchains() -> Iterator[Checkup]:
    from benchlib.sandbox.folders import cache_root
    from benchlib.sandbox.view import SYSTEM_PATH
    from benchlib.subjects.python.interpreters import OLDEST, installed_interpreter

    remedy = "It installs each project's Python packages: `pip install --force-reinstall uv`."
    yield _started("uv", [sys.executable, "-P", "-m", "uv", "--version"], remedy)
    found = filter(None, (installed_interpreter((3, minor)) for minor in range(OLDEST, 30)))
    versions = ", ".join(interpreter.minor for interpreter in found) or "none"
    yield Checkup(
        "Python", True, f"installed: {versions}. Any other from 3.{OLDEST} up comes from conda-forge"
    )
    for name, program in (("C", "gcc"), ("C++", "g++")):
        remedy = "For projects with extensions: `apt install build-essential`."
        if path := shutil.which(program, path=SYSTEM_PATH):
            yield _started(name, [path, "--version"], remedy)
        else:
            yield Checkup(name, False, f"no {program} where the sandbox looks", remedy)
    for name, (program, flag) in _FETCHED.items():
        if path := shutil.which(program):
            yield _started(name, [path, flag], "Mend it, or take it off PATH to use conda-forge's.")
        else:
            yield Checkup(name, True, "not on PATH, so it will come from conda-forge")
    yield Checkup("pnpm, Yarn", True, "npm fetches the version that a project's lock file needs")
    yield Checkup("cache", True, f"{cache_root()}; `benchlib cache` shows what it holds")


def _started(name: str, command: list[str], remedy: str) -> Checkup:
    """A program that is there may still not run, as when a version manager has none selected."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            text=True, errors="replace", timeout=60, check=False,
        )  # fmt: skip
    except (OSError, subprocess.TimeoutExpired) as error:
        return Checkup(name, False, f"{command[0]} does not start: {error}", remedy)
    if done.returncode:
        cause = done.stdout.strip().partition("\n")[0] or f"status {done.returncode}"
        return Checkup(name, False, f"{command[0]} fails: {cause}", remedy)
    version = re.search(r"\d+(\.\d+)+", done.stdout)  # 3.8.7 in "Apache Maven 3.8.7"
    return Checkup(name, True, f"version {version[0] if version else 'unknown'}")


def _extras() -> Iterator[Checkup]:
    for name, (purpose, modules) in EXTRAS.items():
        yield Checkup(name, all(map(find_spec, modules)), purpose, _how_to_install(name))


def _how_to_install(extra: str) -> str:
    """Names the packages themselves: a wheel's user has no folder of benchlib, and PyPI has no benchlib."""
    try:
        declared = requires("benchlib") or []
    except PackageNotFoundError:
        declared = []
    marked = re.compile(rf"(.+?) *; *extra == ['\"]{extra}['\"]")  # torch>=2.13; extra == 'silent'
    if packages := [found[1] for found in map(marked.fullmatch, declared) if found]:
        return f"`pip install {shlex.join(packages)}`."
    return f"In benchlib's folder: `pip install '.[{extra}]'`."


def _agents() -> Iterator[Checkup]:
    for name, package in AGENTS.items():
        found = bool(shutil.which(name))
        yield Checkup(name, found, "on PATH" if found else "not on PATH", f"`npm install -g {package}`.")
