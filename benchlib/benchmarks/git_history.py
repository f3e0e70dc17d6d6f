"""A fix commit, read from a git repository without touching its work tree or running its hooks."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path

from benchlib.changes.git import Repository, complaint, decoded
from benchlib.changes.trees import Change, File, leaves_tree, within
from benchlib.records.errors import InputError
from benchlib.sandbox.folders import scratch_folder
from benchlib.subjects.inference import language_of, places_of_source, places_of_tests
from benchlib.subjects.python.language import PYTHON

_ANY_CLONE = ("repo", "repository", "clone", "checkout")


@dataclass(frozen=True)
class FixCommit:
    hash: str
    day: date
    """When it was written, which is the earliest that a model can have seen it. For a merge, the earliest
    such day of the commits that it brings in."""
    parent: dict[str, File]
    """With the files of the submodules that the clone holds, as they are after the commit."""
    changes: list[Change]
    parent_hash: str = ""
    moment: datetime = field(default_factory=lambda: datetime.now(UTC))
    """When it was committed."""
    tag: str | None = None
    """The nearest tag before it."""
    repository: Repository | None = None
    submodules: Mapping[str, tuple[Repository, str]] = field(default_factory=dict)
    """The clone and the commit of each, by its path."""
    lacking_submodules: tuple[str, ...] = ()
    lacking_files: tuple[str, ...] = ()

    @cached_property
    def files(self) -> dict[str, File]:
        """As they are after the commit."""
        after = {**self.parent, **{change.path: change.after for change in self.changes}}
        return {path: file for path, file in after.items() if file}

    @property
    def paths(self) -> set[str]:
        return set(self.files)

    def holds(self, place: str) -> bool:
        """Whether there is such a file or folder, before or after the commit."""
        return any(within(path, [place]) for path in (*self.parent, *self.files))


def clone_name(repository: str) -> str:
    """`shop` for `git@host:owner/shop.git` and for `~/code/shop/.git`."""
    return next(_names(repository), "project")


def project_name(repository: str) -> str:
    """`shop` for `~/shop/repo` too. Or else the tables would take all such clones for one project."""
    return next((name for name in _names(repository) if name not in _ANY_CLONE), clone_name(repository))


def _names(repository: str) -> Iterator[str]:
    path = Path(repository.replace(":", "/")).resolve()
    return filter(None, (part.removesuffix(".git") for part in reversed(path.parts[1:])))


@contextmanager
def opened(repository: str) -> Iterator[Repository]:
    """`repository` is a folder or an address, such as `https://host/owner/name` or `git@host:owner/name`."""
    if Path(repository).is_dir():
        found = Repository(Path(repository).resolve())
        if (done := found.attempt("rev-parse", "--git-dir")).returncode:
            raise InputError(f"{repository}: {complaint(done)}")
        yield found
    elif re.match(r"[\w+]+://|[\w.-]+@[\w.-]+:", repository):
        with scratch_folder() as clone:
            yield Repository.clone(repository, clone)
    else:
        raise InputError(f"{repository}: there is no such folder")


def read_commit(repository: str, revision: str) -> FixCommit:
    """`repository` is a folder or an address. A merge is compared with its first parent."""
    with opened(repository) as clone:
        return commit_of(clone, revision, repository)


def commit_of(clone: Repository, revision: str, place: str | None = None) -> FixCommit:
    """`place` is what messages call the clone."""
    place = place or str(clone.path)
    try:
        commit = clone.resolve(revision)
    except InputError as error:
        raise InputError(f"{place}: there is no commit {revision!r}") from error
    if not (parents := decoded(clone.run("rev-list", "-1", "--parents", commit, "--")).split()[1:]):
        raise InputError(
            f"{place}: {revision} has no parent: it is the first commit, or the clone is shallow"
        )
    parent = parents[0]
    days = decoded(clone.run("rev-list", "--format=%as", commit, f"^{parent}", "--")).splitlines()[1::2]
    before, new, old = clone.files(parent), clone.files(commit, parent), clone.files(parent, commit)
    changes = [Change(path, old.get(path), new.get(path)) for path in sorted({*old, *new})]
    lacking = {path for path, file in (*before.items(), *new.items()) if file is None}
    if lost := [change.path for change in changes if change.path in lacking and language_of([change.path])]:
        raise InputError(f"{place}: the content of {lost[0]} is missing from this clone")
    submodules = dict(submodules_of(clone, commit))
    held = {path: (found, name) for path, (found, name) in submodules.items() if found}
    for folder, (submodule, name) in held.items():
        before |= {f"{folder}/{path}": file for path, file in submodule.files(name).items()}
    described = clone.attempt("describe", "--tags", "--abbrev=0", "--match=*[0-9]*", parent)
    return FixCommit(
        commit,
        date.fromisoformat(min(days)),
        {path: file for path, file in before.items() if file},
        [c for c in changes if c.before != c.after and not (c.path in new and new[c.path] is None)],
        parent_hash=parent,
        moment=clone.date(commit),
        tag=decoded(described.stdout).strip() or None,
        repository=clone,
        submodules=held,
        lacking_submodules=tuple(sorted(submodules.keys() - held.keys())),
        lacking_files=tuple(path for path, file in before.items() if file is None),
    )


def submodules_of(clone: Repository, commit: str) -> Iterator[tuple[str, tuple[Repository | None, str]]]:
    """Each submodule's path and commit, and its clone if that is checked out with it. None is downloaded."""
    for path, name in clone.submodules(commit).items():
        inner = Repository(clone.path / path)
        is_checked_out = not leaves_tree(path, clone.path) and (inner.path / ".git").exists()
        if not is_checked_out or inner.attempt("cat-file", "-e", name).returncode:
            yield path, (None, name)
        else:
            yield path, (inner, name)
            yield from ((f"{path}/{nested}", found) for nested, found in submodules_of(inner, name))


def guess_tests(paths: Iterable[str]) -> list[str]:
    """The outermost test folders, and the test files that stand outside them."""
    return places_of_tests(PYTHON, paths)


def guess_source(commit: FixCommit, tests: Iterable[str]) -> list[str]:
    """The top-level packages and modules whose code the commit changes."""
    return places_of_source(PYTHON, filter(PYTHON.is_code, (c.path for c in commit.changes)), list(tests))
