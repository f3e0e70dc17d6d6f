"""Resolving dependencies as of a date with npm, where no lock file will do, and storing the outcome."""

import json
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from benchlib.changes.trees import Change, File, write_changes
from benchlib.sandbox.base import Sandbox, Toolchain
from benchlib.sandbox.folders import scratch_folder
from benchlib.subjects.caching import cached, describe, digest
from benchlib.subjects.installing import InstallError, run_installer
from benchlib.subjects.javascript.manifests import DEPENDENCIES, Workspace
from benchlib.subjects.javascript.node import get_node, installed_node

_MODERN_NODE = "22"
# No matching version found for ms@9.0.0; npm error 404  'ms@https://host/ms.tgz' is not in this registry
_ABSENT = re.compile(r"(?:No matching version found for |404 +(?:The requested resource )?')(@?[\w./-]+)@")


def absent_tools(workspace: Workspace, log: str) -> set[str]:
    """The packages that a failed installation's registry lacks, and that serve only development."""
    names = set(_ABSENT.findall(log))
    manifests = workspace.packages.values()
    tools = {name for manifest in manifests for name in manifest.get("devDependencies") or ()}
    return (names & tools) - {name for manifest in manifests for name in manifest.get("dependencies") or ()}


def npm_files(workspace: Workspace, left_out: Sequence[str] = ()) -> dict[str, bytes]:
    """The install files as npm can read them: it knows no `workspace:`, and nothing of pnpm's own file."""
    files = workspace.install_files()
    files.pop(workspace.lock or "", None)
    files.pop(".npmrc", None)
    for folder in workspace.packages:
        manifest = json.loads(files[path := posixpath.normpath(f"{folder}/package.json")])
        for wanted in (manifest.get(key) or {} for key in (*DEPENDENCIES, "peerDependencies")):
            for name in left_out:
                wanted.pop(name, None)
            for name, version in wanted.items():
                wanted[name] = re.sub(r"^(link|portal):", "file:", re.sub(r"^workspace:.*", "*", version))
        if folder == "." and len(workspace.packages) > 1:
            manifest["workspaces"] = list(workspace.packages)[1:]
        files[path] = json.dumps(manifest).encode()
    return files


def _hints(workspace: Workspace) -> dict[str, bytes]:
    """A lock file that cannot be installed as it is still tells npm which versions to prefer."""
    if pins := pins_in_bun_lock(workspace.text("bun.lock")):
        return {"package-lock.json": lock_with(pins)}
    if workspace.lock in ("package-lock.json", "npm-shrinkwrap.json"):
        return {"package-lock.json": workspace.read(workspace.lock)}
    return {}


def resolve(files: Mapping[str, bytes], before: str, sandbox: Sandbox) -> str:
    """A package-lock.json with nothing published after `before`, except what one among `files` names.

    This runs no code of the project or of a package, so all resolutions may share their downloads.
    """
    node = installed_node(sandbox)
    node = node if node and node.major >= 18 else get_node(_MODERN_NODE, sandbox)
    downloads = cached("resolutions", digest("npm"), lambda new: describe(new, "what npm learnt")) / "cache"
    downloads.mkdir(exist_ok=True)
    tools = node.toolchain() | Toolchain(writable=(downloads,), env={"npm_config_cache": str(downloads)})
    command = ["npm", "install", "--package-lock-only", "--ignore-scripts", "--lockfile-version=2"]
    command += [f"--before={before}", "--replace-registry-host=always"] if before else []

    def run(*options: str) -> str:
        with scratch_folder() as folder:
            write_changes(folder, [Change(path, None, File(content)) for path, content in files.items()])
            run_installer([*command, *options], folder, sandbox, tools, "resolving the dependencies")
            return (folder / "package-lock.json").read_text(encoding="utf-8")

    if not before or before > "2021-02":  # since then, npm installs peer dependencies
        try:
            return run()
        except InstallError as error:
            if not any(code in error.log for code in ("ERESOLVE", "ETARGET", "ENOVERSIONS")):
                raise
    return run("--legacy-peer-deps")


def lock_as_of(workspace: Workspace, before: str, sandbox: Sandbox, left_out: Sequence[str] = ()) -> str:
    """Commits with the same hints, such as one bun.lock, share a resolution that is not too new for them."""
    files, hints = npm_files(workspace, left_out), _hints(workspace)
    if not hints:
        return resolve(files, before, sandbox)

    def make(folder: Path) -> None:
        describe(folder, f"the versions for {workspace.packages['.'].get('name', 'a project')}")
        (folder / "lock.json").write_text(json.dumps([before, resolve(files | hints, before, sandbox)]))

    folder = cached("resolutions", digest(workspace.digest(), hints, *left_out), make)
    resolved_at, lock = json.loads((folder / "lock.json").read_bytes())
    # If every version is one that the hints name, the date played no part.
    named = _releases(pins_in_bun_lock(workspace.text("bun.lock")))
    if resolved_at <= before or _releases(pins_in_npm_lock(lock)) <= named:
        return str(lock)
    return resolve(files | hints, before, sandbox)


def lock_for(workspace: Workspace, pins: Mapping[str, str], make: Callable[[], str]) -> str:
    """The lock file that has these versions. Inference leaves it here for the installation."""

    def keep(folder: Path) -> None:
        describe(folder, f"the lock file for {workspace.packages['.'].get('name', 'a project')}")
        (folder / "package-lock.json").write_text(make(), encoding="utf-8")

    folder = cached("resolutions", digest("lock", npm_files(workspace), pins), keep)
    return (folder / "package-lock.json").read_text(encoding="utf-8")


def _releases(pins: Mapping[str, str]) -> set[tuple[str, str]]:
    return {(place.rpartition(" > ")[2], version) for place, version in pins.items()}


def pins_in_npm_lock(lock: str) -> dict[str, str]:
    """Each package's version by its place: `a > b` for node_modules/a/node_modules/b."""
    pins = {}
    for path, entry in json.loads(lock).get("packages", {}).items():
        if "node_modules/" in path and not entry.get("link") and not entry.get("inBundle"):
            name, version = path.rpartition("node_modules/")[2], entry.get("version", "")
            if str(entry.get("resolved")).startswith(("git", "file:")):
                version = entry["resolved"]
            elif entry.get("name", name) != name:
                version = f"npm:{entry['name']}@{version}"
            pins[path.removeprefix("node_modules/").replace("/node_modules/", " > ")] = version
    return pins


def pins_in_bun_lock(lock: str) -> dict[str, str]:
    pins = {}
    # "tsup/@types/node": ["@types/node@20.1.0", ...
    for place, name, version in re.findall(r'^\s+"([^"]+)": \["(@?[^"@]+)@(\d[^"]*)"', lock, re.M):
        steps = re.findall(r"(?:@[^/]+/)?[^/]+", place)
        pins[" > ".join(steps)] = version if steps[-1] == name else f"npm:{name}@{version}"
    return pins


def lock_with(pins: Mapping[str, str]) -> bytes:
    """A lock file in npm's first format, which needs only versions: npm looks up the rest."""
    entries: dict[str, dict[str, object]] = {place: {"version": version} for place, version in pins.items()}
    top: dict[str, object] = {}
    for place, entry in entries.items():
        holder, _, name = place.rpartition(" > ")
        if not holder or holder in entries:
            inner = (entries[holder] if holder else top).setdefault("dependencies", {})
            assert isinstance(inner, dict)
            inner[name] = entry
    return json.dumps({"lockfileVersion": 1, "requires": True, **top}).encode()
