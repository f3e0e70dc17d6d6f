"""A Node, a package manager and a project's dependencies, installed once and linked into every tree."""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from nodesemver import gt, valid
from pydantic import Field

from benchlib.changes.trees import Change, File, write_changes
from benchlib.records.errors import HarnessError, InputError
from benchlib.sandbox.base import Sandbox, Toolchain
from benchlib.sandbox.folders import scratch_folder
from benchlib.subjects.base import Build
from benchlib.subjects.caching import cached, describe, digest, siblings
from benchlib.subjects.installing import BUILD_LIMITS, InstallError, errors_in
from benchlib.subjects.javascript.managers import install_locked, manager_toolchain
from benchlib.subjects.javascript.manifests import Workspace
from benchlib.subjects.javascript.modules import (
    ENVIRONMENT,
    installed_in,
    link_modules,
    run_scripts,
    share_files,
)
from benchlib.subjects.javascript.node import Node, get_node
from benchlib.subjects.javascript.resolving import lock_for, lock_with, npm_files, pins_in_npm_lock, resolve
from benchlib.subjects.parts import CheckOut, Environment
from benchlib.subjects.python.project import RelativePath, Texts

_FORMAT = 1


class NodeEnvironment(Environment):
    node: Annotated[str, Field(pattern=r"^\d+(\.\d+){0,2}$")]
    """Such as `22.11.0` or `22`. If that exact one cannot be had, another of its major version is used."""
    manager: Annotated[str, Field(pattern=r"^(npm|(pnpm|yarn)@\d[\w.-]*)$")] = "npm"
    """`npm`, `pnpm@VERSION` or `yarn@VERSION`. Yarn's Plug'n'Play is replaced by node_modules."""
    root: RelativePath = "."
    """The folder of the lock file."""
    manifests: str = ""
    """A digest of the package.json files and the lock file. With it, they need not be read again."""
    versions: dict[str, str] = {}
    """Of the project's own packages. A later release of one is hidden."""
    building: str = Field("", alias="build")
    """Runs before the tests and after each patch. An inferred one ends in `|| true` if it fails on the buggy
    code and still writes its output, as `tsc` does."""
    before: str = ""
    """The moment as of which npm resolves the dependencies, in place of following a lock file."""
    packages: dict[str, str] = {}
    """What that gave."""
    left_out: Texts = ()
    """The development dependencies that the registry lacked, and without which npm resolved the rest."""

    @property
    def heeds_times(self) -> bool:
        return False

    def command(self) -> str:
        if not self.building:
            return ""
        return (
            f"(cd {shlex.quote(self.root)} && {self.building})" if self.root != "." else f"({self.building})"
        )

    def install(self, check_out: CheckOut, sandbox: Sandbox) -> Toolchain:
        node = get_node(self.node, sandbox)
        tools = manager_toolchain(self.manager, node, sandbox) | node.toolchain()
        try:
            resolution = self.packages or self.before
            manifests = self.manifests or self._digest(check_out)
            key = digest("node", _FORMAT, node.version, self.manager, manifests, resolution)
            folder = cached("environments", key, partial(self._make, check_out, tools, sandbox))
        except InputError as error:
            raise HarnessError(str(error)) from error
        hidden = tuple(self._later_releases(folder, node))
        return tools | Toolchain(
            readable=(folder / "root",), hidden=hidden, env={ENVIRONMENT: str(folder / "root")}
        )

    def _digest(self, check_out: CheckOut) -> str:
        with scratch_folder() as tree:
            check_out(tree)
            return Workspace(tree, self.root).digest()

    def _make(self, check_out: CheckOut, tools: Toolchain, sandbox: Sandbox, folder: Path) -> None:
        with scratch_folder() as tree:
            check_out(tree)
            workspace = Workspace(tree, self.root)
            # Other tasks trust what the cache holds under this digest.
            if self.manifests and workspace.digest() != self.manifests:
                raise HarnessError(
                    "package.json or the lock file has changed: remove `manifests` from task.yaml"
                )
            is_locked = workspace.lock and not (self.before or self.packages)
            files = workspace.install_files() if is_locked else self._resolved(workspace, sandbox)
            patches_packages, versions = workspace.uses_patch_package(), workspace.versions()
        describe(folder, f"Node {self.node} with the dependencies of {next(iter(versions), 'a project')}")
        (root := folder / "root").mkdir()
        write_changes(root, [Change(path, None, File(content)) for path, content in files.items()])
        install_locked(root, self.manager, tools, sandbox)
        if patches_packages and (root / "node_modules/.bin/patch-package").exists():
            done = sandbox.run(["node_modules/.bin/patch-package"], workspace=root, toolchain=tools)
            if not done.ok:
                raise InstallError(f"patch-package failed: {errors_in(done.output)}", done.output)
        packages = [
            found for place in workspace.packages for found in installed_in(root / place / "node_modules")
        ]
        (folder / "failed-scripts.txt").write_text(
            run_scripts(root, packages, tools, sandbox), encoding="utf-8"
        )
        own = [(str(path), m["name"], m.get("version")) for path, m in packages if m.get("name") in versions]
        (folder / "releases.json").write_text(json.dumps([list(versions.items()), own]))
        share_files(root, [other / "root" for other in siblings(folder)[-2:]])

    def _resolved(self, workspace: Workspace, sandbox: Sandbox) -> dict[str, bytes]:
        files = npm_files(workspace, self.left_out)
        hint = {"package-lock.json": lock_with(self.packages)} if self.packages else {}
        resolving = partial(resolve, files | hint, self.before, sandbox)
        lock = lock_for(workspace, self.packages, resolving) if self.packages else resolving()
        pins = pins_in_npm_lock(lock)
        for place in pins.keys() & self.packages.keys():
            if pins[place] != self.packages[place]:
                raise HarnessError(
                    f"npm gives {place} {pins[place]}, and the task has {self.packages[place]}"
                )
        return files | {"package-lock.json": lock.encode()}

    def _later_releases(self, folder: Path, node: Node) -> Iterator[Path]:
        """A dependency, or npm itself, may bring a release of this very project that holds the fix."""
        first_built, copies = json.loads((folder / "releases.json").read_bytes())
        versions = self.versions or dict(first_built)
        for path, name, version in copies:
            # A project whose releases are numbered by a tool has 0.0.0, and its dependencies are of its date.
            if not versions.get(name, "0.0.0").startswith("0.0.0") and _is_later(version, versions[name]):
                yield Path(path)
        for name, version in versions.items():
            places = (
                node.npm.parent,
                node.npm / "node_modules",
                *node.npm.glob("node_modules/*/node_modules"),
            )
            for copy in (place / name for place in places if place / name != node.npm):
                with suppress(OSError, ValueError):
                    if _is_later(json.loads((copy / "package.json").read_bytes()).get("version"), version):
                        yield copy

    def build(self, tree: Path, sandbox: Sandbox, toolchain: Toolchain, changed: Sequence[str] = ()) -> Build:
        if not changed:
            link_modules(Path(toolchain.env[ENVIRONMENT]), Workspace(tree, self.root))
        if not self.building:
            return Build(True)
        command = [
            "sh",
            "-c",
            f'cd "$0" && PATH="$PWD/node_modules/.bin:$PATH" && {self.building}',
            self.root,
        ]
        # npm does not start without its own copy of a project such as semver.
        hidden = tuple(path for path in toolchain.hidden if path.is_relative_to(toolchain.env[ENVIRONMENT]))
        toolchain = replace(toolchain, hidden=hidden)
        done = sandbox.run(command, workspace=tree, toolchain=toolchain, limits=BUILD_LIMITS)
        return Build(done.ok, done.output)


def _is_later(version: object, than: str) -> bool:
    return not (valid(str(version), True) and valid(than, True)) or bool(gt(str(version), than, True))
