"""Making a folder task from a fix commit. The task appears only once it has been shown to work."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from pydantic import TypeAdapter

from benchlib.benchmarks import git_objects
from benchlib.benchmarks.bookkeeping import without_bookkeeping
from benchlib.benchmarks.folder_tasks import FolderTask, TaskColumns, visible_size
from benchlib.benchmarks.git_history import FixCommit
from benchlib.benchmarks.harvest.fates import Status
from benchlib.benchmarks.harvest.marks import fix_size, new_names, quotes_fix
from benchlib.benchmarks.harvest.splitting import Split, is_documentation, split_commit
from benchlib.benchmarks.harvest.verifying import (
    DroppedPackageError,
    RefusalError,
    Verified,
    verified,
    write_tree,
)
from benchlib.benchmarks.issues import IssueStatus, read_issue
from benchlib.changes.git import Repository
from benchlib.changes.trees import unified_diff, within
from benchlib.records.run_folder import folder_name
from benchlib.sandbox.base import Sandbox
from benchlib.subjects.baseline import Baseline, listed
from benchlib.subjects.inference import language_of
from benchlib.subjects.kinds import LANGUAGES, language_named
from benchlib.subjects.parts import Language
from benchlib.subjects.prepared import from_cache
from benchlib.subjects.python.project import Paths

_STORING = Lock()  # or else two tasks would each add the files that they share


def task_name(project: str, commit: str) -> str:
    return f"{folder_name(project.replace('/', '-'))}-{commit[:7]}"


@dataclass(frozen=True)
class TaskMaker:
    out: Path
    sandbox: Sandbox
    budget: float
    """Seconds for one run of a task's tests."""
    say: Callable[[str], None]
    drafts: Path | None = None
    """Where a task is written before it is moved into `out`. By default in `out` itself."""
    shares_trees: bool = False
    """Whether a task names its commit in `out/git-objects`, or else holds its own `buggy/`."""
    screens: bool = False
    """Whether to give up on a commit as soon as its own tests pass without the fix."""

    def make(self, commit: FixCommit, name: str, given: Mapping[str, Any]) -> tuple[Path, Baseline]:
        """Write `out/<name>`, or raise `RefusalError`. `given` holds keys of task.yaml."""
        language, whole = _split(commit, given)
        essential = without_bookkeeping(change for change in whole.fix if not is_documentation(change.path))
        split = replace(whole, fix=tuple(essential) or whole.fix)
        given, refusals = {"fix_date": commit.day, **given}, list[RefusalError]()
        arguments, keep_old_packages = (language, given, self.sandbox, self.budget, self.say), False
        while True:
            try:
                with verified(
                    commit, split, *arguments, keep_old_packages=keep_old_packages, screens=self.screens
                ) as task:
                    return self._write(task, name, commit, split, language), task.baseline
            except RefusalError as refusal:
                refusals.append(refusal)
                is_dropped = isinstance(refusal, DroppedPackageError)
                if is_dropped and language.name == "python" and not keep_old_packages:
                    self.say("trying again with the packages that the commit drops")
                    keep_old_packages = True
                elif refusal.status in (Status.NO_SUITE, Status.NO_TRIGGER) and split.fix != whole.fix:
                    self.say("trying again with the commit's version numbers and texts in the fix")
                    split = replace(split, fix=whole.fix)
                elif refusal.status not in (Status.NO_TRIGGER, Status.ERROR) and split.setup_changes:
                    self.say("trying again with the dependencies and settings from before the commit")
                    split = replace(split, setup_changes=())
                else:
                    raise _explained(refusals, commit, split) from refusal

    def _write(self, task: Verified, name: str, commit: FixCommit, split: Split, language: Language) -> Path:
        names = new_names(split.fix, split.test_changes, commit.parent, task.baseline, language)
        issue = read_issue(replace(task.suite.subject.bug, issue=task.settings.issue), None)
        columns = TaskColumns(
            **fix_size(split.fix),
            test_scope="whole" if task.is_whole else "part",
            uses_new_name=bool(names),
            new_names=" ".join(names) or None,
            has_issue=None if issue.status is IssueStatus.NOT_FETCHED else bool(issue.text),
            issue_quotes_fix=quotes_fix(issue.text, split.fix, split.test_changes) if issue.text else None,
        )
        settings = task.settings.model_copy(update={"columns": columns})
        (self.drafts or self.out).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=self.drafts or self.out) as drafts:
            draft = Path(drafts, name)
            draft.mkdir()
            (draft / "fix.diff").write_bytes(task.suite.fix)
            if self.shares_trees:
                (draft / "tests.diff").write_bytes(unified_diff((*split.test_changes, *split.setup_changes)))
                settings = settings.model_copy(update={"commits": self._keep_trees(commit)})
            else:
                write_tree(draft / "buggy", commit, (*split.test_changes, *split.setup_changes))
            sizes = {diff.name: visible_size(diff.read_bytes()) for diff in sorted(draft.glob("*.diff"))}
            settings.model_copy(update={"sizes": sizes}).write(draft)
            # The baseline is that of the finished task too, so a campaign need not measure it again.
            finished = FolderTask(draft, self.out / git_objects.FOLDER)
            from_cache(finished, self.sandbox, partial(task.suite.store, task.baseline, task.env))
            return draft.rename(self.out / name)

    def _keep_trees(self, commit: FixCommit) -> git_objects.Commits:
        assert commit.repository
        trees: list[tuple[Repository, str]] = [(commit.repository, commit.parent_hash)]
        with _STORING:
            for repository, name in (*trees, *commit.submodules.values()):
                git_objects.keep_commit(repository, name, self.out / git_objects.FOLDER)
        return git_objects.Commits(
            buggy=commit.parent_hash,
            fixed=commit.hash,
            submodules={path: name for path, (_, name) in commit.submodules.items()},
            lacks=commit.lacking_files,
        )


def _split(commit: FixCommit, given: Mapping[str, Any]) -> tuple[Language, Split]:
    changed = [change.path for change in commit.changes]
    source, tests = (given_places(given, key) for key in ("source", "tests"))
    # A fix may be in a table or a template. The tests then tell the language.
    tested = (found for found in map(language_named, LANGUAGES) if any(map(found.is_test, changed)))
    language = (
        language_named(given["language"]) if "language" in given else language_of(changed, commit.files)
    )
    if not (language := language or next(tested, None)) and not (source and tests):
        raise RefusalError(
            Status.NO_FIX,
            f"found no change to source in {', '.join(LANGUAGES)}. For another language, give "
            "`source`, `tests`, `install` and `test` with --settings.",
        )
    language = language or Language("unknown")
    split = split_commit(commit, language, source, tests)
    if not split.tests:
        raise RefusalError(Status.NO_FIX, "found no tests. If there are some, name their place with --tests.")
    if not split.fix:
        where = (
            f"in {listed(source)}" if source else "to source. If there is one, name its place with --source"
        )
        raise RefusalError(Status.NO_FIX, f"found no change {where}.")
    if absent := [place for place in tests if place != "." and not commit.holds(place)]:
        raise RefusalError(Status.NO_FIX, f"tests: there is no {absent[0]!r} in the repository")
    if absent := [place for place in source if place != "." and not commit.holds(place)]:
        raise RefusalError(Status.NO_FIX, f"source: there is no {absent[0]!r} in the repository")
    return language, split


def given_places(given: Mapping[str, Any], key: str) -> tuple[str, ...]:
    return TypeAdapter(Paths).validate_python(given[key]) if given.get(key) else ()


def _explained(refusals: list[RefusalError], commit: FixCommit, split: Split) -> RefusalError:
    """The first try's refusal, since the later ones were makeshifts, with what the clone lacks."""
    first = refusals[0]
    lacking = [f"the submodule {path}" for path in commit.lacking_submodules]
    lacking += [path for path in commit.lacking_files if within(path, (*split.source, *split.tests))]
    may_matter = first.status in (Status.NO_BUILD, Status.NO_SUITE, Status.NO_TRIGGER)
    note = f". The clone lacks {listed(lacking)}" if lacking and may_matter else ""
    is_fault = any(refusal.is_fault for refusal in refusals)
    return RefusalError(first.status, f"{str(first).rstrip('.')}{note}", first.logs, is_fault=is_fault)
