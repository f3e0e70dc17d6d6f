"""Harvesting a period: every candidate is built and verified once, however often the harvest is stopped."""

import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from benchlib.benchmarks.folder_tasks import FolderTask
from benchlib.benchmarks.git_history import commit_of, opened, project_name
from benchlib.benchmarks.harvest.candidates import Screened, screen
from benchlib.benchmarks.harvest.fates import Fate, Status, read_fates, write_fates
from benchlib.benchmarks.harvest.making import TaskMaker, given_places, task_name
from benchlib.benchmarks.harvest.marks import quotes_fix
from benchlib.benchmarks.harvest.scope import BUDGET_SECONDS
from benchlib.benchmarks.harvest.verifying import RefusalError, check_given
from benchlib.benchmarks.issues import IssueStatus, download_issue, read_issue
from benchlib.changes.git import Repository
from benchlib.changes.trees import within
from benchlib.records.errors import InputError
from benchlib.records.files import write_atomic
from benchlib.sandbox.base import Sandbox
from benchlib.sandbox.folders import remove_tree, sweep

LOGS = "harvest-logs"
_DRAFTS = ".harvest-drafts"
_REASON_CHARACTERS = 1000


@dataclass(frozen=True)
class HarvestPlan:
    since: datetime
    until: datetime | None = None
    limit: int | None = None
    """Only so many candidates, the newest."""
    branch: str = "HEAD"
    project: str | None = None
    budget: float = BUDGET_SECONDS
    workers: int = 1
    retry: bool = False
    """Whether to try again the candidates that were refused."""
    fetch_issues: bool = True
    given: Mapping[str, Any] = field(default_factory=dict)
    """Keys of task.yaml, in place of those that would be inferred."""


def harvest(
    repository: str, out: Path, plan: HarvestPlan, sandbox: Sandbox, say: Callable[[str], None]
) -> list[Fate]:
    """The fates of the period's commits, the newest first. If it is interrupted, `sandbox` is closed."""
    check_given(plan.given, "the settings")
    project = plan.project or project_name(repository)
    with opened(repository) as clone:
        tests = given_places(plan.given, "tests")
        screened = screen(clone, plan.branch, plan.since, plan.until, "source" in plan.given, tests)
        commits = list(_limited(screened, plan))
        with _alone_in(out):
            fates = read_fates(out)
            for commit in commits:
                fates[commit.commit] = _resumed(commit, fates.get(commit.commit), project, out, plan.retry)
            write_fates(out, fates)
            candidates = [commit for commit in commits if commit.status.is_candidate]
            waiting = [commit for commit in candidates if fates[commit.commit].status is Status.PENDING]
            say(
                f"{project}: {len(commits):,} commits, {len(candidates):,} candidates, {len(waiting):,} to do"
            )

            maker = TaskMaker(
                out, sandbox, plan.budget, say, drafts=out / _DRAFTS, shares_trees=True, screens=True
            )
            pool = ThreadPoolExecutor(plan.workers)
            try:
                futures = [pool.submit(_try, maker, clone, c, fates[c.commit], plan) for c in waiting]
                # Only this thread records, so a run that an interruption cuts short is never a refusal.
                for done, future in enumerate(as_completed(futures), start=1):
                    fate = future.result()
                    fates[fate.commit] = fate
                    write_fates(out, fates)
                    outcome = ": ".join(filter(None, (fate.status, fate.reason[:200])))
                    say(f"[{done}/{len(waiting)}] {task_name(project, fate.commit)} {outcome}")
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                sandbox.close()
                raise
            finally:
                pool.shutdown()
            limited = set[str]()
            for commit in candidates if plan.fetch_issues else ():
                if task := (fate := fates[commit.commit]).task:
                    _fetch_issue(out / task, clone, commit.commit, limited, say)
                    fates[commit.commit] = _as_task(fate, out / task)
            write_fates(out, fates)
    return [fates[commit.commit] for commit in commits]


def _limited(commits: Iterator[Screened], plan: HarvestPlan) -> Iterator[Screened]:
    candidates = 0
    for commit in commits:
        yield commit
        candidates += commit.status.is_candidate
        if candidates == plan.limit:
            return


@contextmanager
def _alone_in(out: Path) -> Iterator[None]:
    """Lock the folder, and clear away what a killed harvest left."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, not a folder")
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".harvest.lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"{out}: another harvest is writing to this folder") from error
    with lock:
        sweep()
        for leftover in (out / _DRAFTS, *out.glob("git-objects/pack/tmp_*")):
            remove_tree(leftover)
        yield
        remove_tree(out / _DRAFTS)


def _resumed(commit: Screened, earlier: Fate | None, project: str, out: Path, retry: bool) -> Fate:
    fresh = Fate(
        commit=commit.commit,
        status=commit.status,
        reason=commit.reason,
        project=project,
        date=commit.moment.isoformat(),
        title=commit.title,
    )
    folder = out / (earlier.task if earlier and earlier.task else task_name(project, commit.commit))
    if commit.status.is_candidate and folder.exists():
        return _as_task(earlier or fresh, folder)
    is_settled = earlier and earlier.status.is_candidate and not (earlier.task or earlier.is_fault or retry)
    return earlier if earlier and is_settled else fresh


def _as_task(fate: Fate, folder: Path) -> Fate:
    columns = FolderTask(folder).bug.cells()
    done = {"status": Status.TASK, "reason": "", "is_fault": False, "task": folder.name, "columns": columns}
    return fate.model_copy(update=done)


def _try(maker: TaskMaker, clone: Repository, commit: Screened, fate: Fate, plan: HarvestPlan) -> Fate:
    start, name = time.monotonic(), task_name(fate.project, commit.commit)
    given = {"project": fate.project, "edits": "discard", "issue": commit.issue, **plan.given}
    remove_tree(maker.out / LOGS / name)
    try:
        folder, _ = replace(maker, say=lambda text: maker.say(f"  {name}: {text}")).make(
            commit_of(clone, commit.commit), name, given
        )
        fate = _as_task(fate, folder)
    except Exception as error:  # one strange commit must not stop the harvest, now and at every resume
        refusal = _as_refusal(error)
        for file, log in refusal.logs.items():
            (maker.out / LOGS / name).mkdir(parents=True, exist_ok=True)
            write_atomic(maker.out / LOGS / name / file, log.encode(errors="replace"))
        reason = " ".join(str(refusal).encode(errors="replace").decode().split())[:_REASON_CHARACTERS]
        fate = fate.model_copy(
            update={"status": refusal.status, "reason": reason, "is_fault": refusal.is_fault}
        )
    return fate.model_copy(update={"seconds": round(time.monotonic() - start, 1)})


def _as_refusal(error: Exception) -> RefusalError:
    if isinstance(error, RefusalError):
        return error
    if isinstance(error, InputError):
        return RefusalError(Status.NO_FIX, str(error))
    logs = {"traceback.txt": "".join(traceback.format_exception(error))}
    return RefusalError(Status.ERROR, f"{type(error).__name__}: {error}", logs, is_fault=True)


def _fetch_issue(
    folder: Path, clone: Repository, commit: str, limited: set[str], say: Callable[[str], None]
) -> None:
    """Put the text in place of the address. If the tracker fails, the address stays for the next harvest."""
    task = FolderTask(folder)
    if not task.settings.commits or read_issue(task.bug, None).status is not IssueStatus.NOT_FETCHED:
        return
    issue = download_issue(task.bug.issue or "", limited)
    if issue.status is IssueStatus.FETCH_FAILED:
        say(f"  {folder.name}: cannot fetch {task.bug.issue}: {issue.detail}")
        return
    if issue.status is IssueStatus.UNSUPPORTED:
        say(f"  {folder.name}: no issue text: {issue.detail}")
    changes = commit_of(clone, commit).changes
    tests = [change for change in changes if within(change.path, task.settings.tests)]
    fix = [c for c in changes if within(c.path, task.settings.source) and c not in tests]
    marks = {
        "has_issue": bool(issue.text),
        "issue_quotes_fix": quotes_fix(issue.text, fix, tests) if issue.text else None,
    }
    columns = task.settings.columns.model_copy(update=marks)
    task.settings.model_copy(update={"issue": issue.text or None, "columns": columns}).write(folder)
