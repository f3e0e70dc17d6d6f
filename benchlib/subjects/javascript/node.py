"""Choosing a version of Node for a project, and getting it."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path

from nodesemver import satisfies

from benchlib.records.errors import HarnessError
from benchlib.sandbox.base import Sandbox, Toolchain
from benchlib.sandbox.folders import scratch_folder
from benchlib.subjects.caching import cached, digest
from benchlib.subjects.conda import conda_prefix
from benchlib.subjects.javascript.manifests import Workspace

_OLDEST, _NEWEST = 10, 26
# `v20.11.0` in .nvmrc, `nodejs 24.7.0` in .tool-versions
_PIN = re.compile(r"^(?:v|node(?:js)? +)?(\d+)(?:\.|\s*$)", re.M)
# `"engines": {"node": ">=18"}` in npm's lock file, `engines: {node: '>=18'}` in pnpm's
_ENGINE = re.compile(r"""engines"?: \{[^}]*?\bnode"?: ["']?([^"',}]+)""")
_INSTALLED: dict[tuple[str, str], "Node | None"] = {}


@dataclass(frozen=True)
class Node:
    version: str
    program: Path
    npm: Path
    readable: tuple[Path, ...]

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    def toolchain(self) -> Toolchain:
        """`node`, `npm` and `npx`, without whatever else is installed beside them."""

        def link(folder: Path) -> None:
            (folder / "node").symlink_to(self.program)
            for name in ("npm", "npx"):
                (folder / name).symlink_to(self.npm / "bin" / f"{name}-cli.js")

        links = cached("programs", digest("node", self.program, self.npm), link)
        env = {"npm_config_update_notifier": "false", "npm_config_fund": "false", "npm_config_audit": "false"}
        if (self.program.parents[1] / "include" / "node").is_dir():
            env["npm_config_nodedir"] = str(self.program.parents[1])  # or node-gyp would download the headers
        return Toolchain(readable=(links, *self.readable), programs=(links,), env=env)


def get_node(version: str, sandbox: Sandbox) -> Node:
    """That version, or else the nearest to be had with its major number. `20` stands for any of those."""
    installed, major = installed_node(sandbox), version.partition(".")[0]
    if installed and f"{installed.version}.".startswith(f"{version}."):
        return installed
    with suppress(HarnessError):
        # Inference asks for the major version, so this is most often in the cache.
        newest = _from_conda(major)
        return newest if f"{newest.version}.".startswith(f"{version}.") else _from_conda(version)
    return installed if installed and str(installed.major) == major else _from_conda(major)


def _from_conda(version: str) -> Node:
    prefix = conda_prefix(f"nodejs={version}")
    exact = next(prefix.glob("conda-meta/nodejs-*.json")).name.split("-")[1]
    return Node(exact, prefix / "bin" / "node", prefix / "lib" / "node_modules" / "npm", (prefix,))


def installed_node(sandbox: Sandbox) -> Node | None:
    """The one on PATH, if it has npm and works in the sandbox."""
    shim = shutil.which("node")
    if shim and (shim, sandbox.name) not in _INSTALLED:
        _INSTALLED[shim, sandbox.name] = _tried(shim, sandbox)
    return _INSTALLED[shim, sandbox.name] if shim else None


def _tried(shim: str, sandbox: Sandbox) -> Node | None:
    with scratch_folder() as folder, suppress(OSError, ValueError):
        question = [shim, "-p", "process.versions.node + ' ' + process.execPath"]
        answer = subprocess.run(question, cwd=folder, capture_output=True, text=True, check=False).stdout
        version, path = answer.strip().split(" ", 1)
        prefix = Path(path).parents[1]
        for npm in (prefix / "lib/node_modules/npm", prefix / "share/nodejs/npm"):
            places = (Path(path), npm, prefix / "include" / "node")
            node = Node(version, Path(path), npm, tuple(filter(Path.exists, places)))
            if npm.is_dir() and sandbox.run(["npm", "-v"], workspace=folder, toolchain=node.toolchain()).ok:
                return node
    return None


def choose_node(workspace: Workspace, day: date, needs: Sequence[str], lock: str, sandbox: Sandbox) -> Node:
    """The version that suits `needs` and the project's `engines`, and then most packages in its `lock`."""
    manifest, installed = workspace.packages["."], installed_node(sandbox)
    engines = [manifest["engines"].get("node")] if isinstance(manifest.get("engines"), dict) else []
    required, wished = [*needs, *filter(None, engines)], _ENGINE.findall(lock)
    existing = [major for major in range(_OLDEST, _NEWEST + 1, 2) if _released(major) <= day] or [_OLDEST]
    # An even version gets long-term support half a year after its release, and projects follow then.
    majors = sorted(existing, key=lambda major: ((day - _released(major)).days < 183, -major))
    versions = [f"{major}.99.0" for major in majors]
    if installed and _released(installed.major) <= day:
        is_retired = (day - _released(installed.major)).days > 3 * 365 and not wished
        versions.insert(1 if is_retired else 0, installed.version)
    pins = [workspace.text(name) for name in (".nvmrc", ".node-version", ".tool-versions")]
    pins.append(str((manifest.get("volta") or {}).get("node")))
    if pinned := next((int(found[1]) for pin in pins if (found := _PIN.search(pin))), None):
        is_installed = installed and installed.major == pinned
        versions.insert(0, installed.version if installed and is_installed else f"{pinned}.99.0")

    def misfit(version: str) -> tuple[int, bool, int]:
        def unmet(ranges: Sequence[str]) -> int:
            return sum(not _fits(version, str(wanted)) for wanted in ranges)

        return unmet(required), not version.startswith(f"{pinned}."), unmet(wished)

    failures = []
    ranked = sorted(dict.fromkeys(versions), key=misfit)
    for version in [*ranked[:2], *([installed.version] if installed else [])]:
        try:
            if misfit(version)[0] == misfit(ranked[0])[0]:
                return get_node(version.removesuffix(".99.0"), sandbox)
        except HarnessError as error:
            failures.append(error)
    raise failures[0]


@cache
def _fits(version: str, wanted: str) -> bool:
    return bool(satisfies(version, wanted, loose=True))


def _released(major: int) -> date:
    """Node 20 came in April 2023, 21 in October, and 22 in the next April."""
    return date(2013 + major // 2, 10 if major % 2 else 4, 25)
