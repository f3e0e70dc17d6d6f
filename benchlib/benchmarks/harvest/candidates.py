"""Which commits of a period are worth building: those that mining takes for fixes, and that change tests."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlsplit

from benchlib.benchmarks.harvest.fates import Status
from benchlib.changes.git import Repository, decoded
from benchlib.changes.trees import within
from benchlib.mining.history import DEEPEN, Commit, read_history
from benchlib.mining.messages import CLOSES, objection, screened_out, subject
from benchlib.mining.sources import is_test
from benchlib.records.errors import InputError
from benchlib.subjects.inference import language_of
from benchlib.subjects.kinds import LANGUAGES, language_named
from benchlib.subjects.parts import Language

_BATCH, _MOST_SOURCE_FILES = 200, 100
# testdata/a.txt, io_test.go
_TEST_DATA = re.compile(r"(^|/)(test[_-]?(data|cases)|fixtures)/|_(test|spec)\.\w+$")
# git@github.com:owner/name.git, https://user:token@github.com/owner/name
_ORIGIN = re.compile(r"(?:(\w+)://)?(?:[^@/]+@)?([\w.-]+(?::\d+(?=/))?)[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_ISSUE_ADDRESS = re.compile(r"https?://\S+/issues/\d+")  # https://github.com/owner/name/issues/12


@dataclass(frozen=True)
class Screened:
    commit: str
    moment: datetime
    title: str
    status: Status
    reason: str
    issue: str | None
    """The address of the issue that the commit closes."""


def screen(
    repository: Repository,
    branch: str,
    since: datetime,
    until: datetime | None,
    source_given: bool = False,
    tests: Sequence[str] = (),
) -> Iterator[Screened]:
    """The period's commits along the first parent, the newest first. A candidate is PENDING.

    `tests` are further places of tests, which the user names.
    """
    chain, origin = _period(repository, branch, since, until), _origin(repository)
    for start in range(0, len(chain) - 1, _BATCH):
        batch = chain[start : start + _BATCH + 1]
        for commit in reversed(read_history(repository, batch[-1], batch[0], ["."])):
            if _is_between(commit.date.timestamp(), since, until):
                status, reason = _status(commit, source_given, tests)
                title = subject(commit).text
                yield Screened(commit.sha, commit.date, title, status, reason, _issue(commit, origin))


def _is_between(time: float, since: datetime, until: datetime | None) -> bool:
    return since.timestamp() <= time and (until is None or time < until.timestamp())


def _period(repository: Repository, branch: str, since: datetime, until: datetime | None) -> list[str]:
    """From the period's newest commit to the one before its oldest. A root commit fixes nothing.

    A commit may bear an earlier date than its parent, so the first that is too old does not end the period.
    """
    listing = repository.run("rev-list", "--first-parent", "--timestamp", repository.resolve(branch), "--")
    times, commits = zip(*map(str.split, decoded(listing).splitlines()), strict=True)
    inside = [at for at, time in enumerate(times) if _is_between(int(time), since, until)]
    first, last = (f"{repository.date(commits[at]):%Y-%m-%d}" for at in (-1, 0))
    if _is_between(int(times[-1]), since, None) and repository.is_shallow():
        raise InputError(f"{repository.path}: this shallow clone begins on {first}, after --since. {DEEPEN}")
    chain = list(commits[inside[0] : inside[-1] + 2]) if inside else []
    if len(chain) < 2:
        period = f"from {since:%Y-%m-%d}" + (f" until {until:%Y-%m-%d}" if until else "")
        raise InputError(
            f"{repository.path}: {branch} has no commit {period}. Its history runs from {first} to {last}."
        )
    return chain


def _status(commit: Commit, source_given: bool, tests: Sequence[str]) -> tuple[Status, str]:
    code = [path for path in commit.paths if not is_test(path) or _may_be_library(path)]
    language = language_of(code) or Language("unknown")
    if not language.suffixes and not source_given:
        return Status.NO_SOURCE, "changes no source in a language that benchlib knows"
    # Mining reads only Python and JavaScript, so its word on the source does not count.
    if (reason := screened_out(commit)) and not reason.startswith("changes no source"):
        return Status.NOT_A_FIX, reason
    if sum(map(language.is_source, commit.paths)) > _MOST_SOURCE_FILES:  # such as the merge of a release
        return Status.NOT_A_FIX, f"changes more than {_MOST_SOURCE_FILES} source files"
    if reason := objection(commit):
        return Status.NOT_A_FIX, reason
    if not any(
        is_test(path) or language.test_place(path) or _TEST_DATA.search(path) or within(path, tests)
        for path in commit.paths
    ):
        return Status.NO_TESTS, "changes no test"
    return Status.PENDING, ""


def _may_be_library(path: str) -> bool:
    return any(language_named(name).may_be_library(path) for name in LANGUAGES)


def _origin(repository: Repository) -> str:
    """The repository's page, if it is on a GitHub. Credentials in its address are dropped."""
    address = decoded(repository.attempt("config", "--get", "remote.origin.url").stdout).strip()
    if not (found := _ORIGIN.fullmatch(address)) or not _is_github(found[2]):
        return ""
    return f"{'http' if found[1] == 'http' else 'https'}://{found[2]}/{found[3]}"


def _is_github(host: str) -> bool:
    """A commit's message may name any host, and only these two are ever asked."""
    return host in ("github.com", os.environ.get("GH_HOST"))


def _issue(commit: Commit, origin: str) -> str | None:
    for found in (found for part in (commit, *commit.merged) for found in CLOSES.finditer(part.message)):
        if address := _ISSUE_ADDRESS.search(found[0]):
            if _is_github(urlsplit(address[0]).netloc):
                return address[0]
        elif origin and "/issues/" not in found[0]:
            return f"{origin}/issues/{found[1]}#commit={commit.sha}"  # it may be a fork
    return None
