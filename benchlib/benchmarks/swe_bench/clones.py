"""The rows' repositories: the user's own clones, or else one in the cache for each."""

from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from benchlib.benchmarks.git_history import submodules_of
from benchlib.changes.git import Repository, complaint
from benchlib.changes.patches import PatchError
from benchlib.changes.trees import Change, write_changes
from benchlib.records.errors import HarnessError, InputError
from benchlib.subjects.caching import cached, describe, digest

_ADDRESS = "https://github.com/{}.git"


@dataclass(frozen=True)
class Clones:
    folder: Path | None = None
    """It holds `<owner>/<name>`. With one, nothing is downloaded."""

    def holding(self, repo: str, commit: str) -> Repository:
        """A clone of `repo` that has `commit`. Raises `HarnessError`."""
        try:
            return self._own(self.folder, repo, commit) if self.folder else _downloaded(repo, commit)
        except InputError as error:
            raise HarnessError(str(error)) from error

    def _own(self, folder: Path, repo: str, commit: str) -> Repository:
        if not (folder / repo).is_dir():
            raise HarnessError(
                f"there is no clone at {folder / repo}: git clone {_ADDRESS.format(repo)} there"
            )
        clone = Repository.open(folder / repo)
        if not _has(clone, commit):
            raise HarnessError(
                f"{folder / repo} lacks the commit {commit}: run `git fetch origin {commit}` there"
            )
        return clone


def _downloaded(repo: str, commit: str) -> Repository:
    def make(entry: Path) -> None:
        describe(entry, repo)
        (entry / "git").mkdir()
        Repository.clone(_ADDRESS.format(repo), entry / "git")

    entry = cached("clones", digest(repo.lower()), make)
    clone = Repository(entry / "git")
    if not _has(clone, commit):  # it is newer than the clone, or on no branch
        with FileLock(entry / "fetch.lock"):
            done = clone.attempt("fetch", "--quiet", "origin", f"{commit}:refs/wanted/{commit}")
        if done.returncode:
            raise HarnessError(f"cannot fetch the commit {commit} of {repo}: {complaint(done)}")
    return clone


def write_commit(clone: Repository, commit: str, tree: Path) -> list[str]:
    """Its files without any history, with checked-out submodules. Returns those that the clone lacks."""
    files = clone.files(commit)
    for folder, (submodule, name) in submodules_of(clone, commit):
        if submodule:
            files |= {f"{folder}/{path}": file for path, file in submodule.files(name).items()}
    try:
        write_changes(tree, (Change(path, None, file) for path, file in files.items() if file))
    except PatchError as error:
        raise HarnessError(f"cannot check out {commit}: {error}") from error
    return [path for path, file in files.items() if file is None]


def _has(clone: Repository, commit: str) -> bool:
    return not clone.attempt("cat-file", "-e", f"{commit}^{{commit}}").returncode
