"""All five checks over a run folder."""

import multiprocessing
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchlib.campaign.campaign import Campaign
from benchlib.campaign.resume import sole_writer
from benchlib.campaign.study import TaskError
from benchlib.changes.applying import changes_of
from benchlib.changes.patches import Patch, PatchError, read_patch
from benchlib.models.asking import Asker
from benchlib.records.attempts import Audit, Result
from benchlib.records.errors import HarnessError, InputError, note
from benchlib.records.files import read_json
from benchlib.records.run_folder import AttemptFolder, RunFolder
from benchlib.records.settings import validated
from benchlib.records.verdicts import Verdict
from benchlib.repair.audits import matching, memorisation, published, transcripts
from benchlib.repair.audits.claim_judge import ClaimJudge
from benchlib.repair.audits.diffs import Hunks, hunks_of
from benchlib.repair.audits.overfitting.check import Checker, Options, not_analysed
from benchlib.repair.study import PATCH, Repair
from benchlib.subjects.caching import digest
from benchlib.subjects.prepared import Baseline, Prepared

Attempt = tuple[AttemptFolder, Result]
_RULES = 5
"""Raise it when the overfitting check gives other results, so that stored ones are measured again."""
_WORTH_PROCESSES = 50


def audit_run(
    run: RunFolder,
    options: Options | None,
    *,
    workers: int,
    notify: Callable[[str], None],
    imported: Path | None = None,
    asker: Asker | None = None,
    sandbox: str | None = None,
    force: bool = False,
    allowed: Sequence[str] = (),
    judge: Asker | None = None,
) -> None:
    """With no `options`, no code is run. `imported` is a folder of another harness's transcripts.

    `allowed` holds patterns for set-up commands that are no leak. A `judge` labels the closing reports.
    """
    if run.spec.get("study") != "repair":
        raise InputError(
            f"{run.path}: only repair runs can be audited, and this study is {run.spec.get('study')!r}"
        )
    with sole_writer(run.path, notify):
        run.move_damaged_audits(notify)
        attempts = list(run.results())
        if not attempts:
            raise InputError(f"{run.path}: no attempt has finished yet")
        if imported:
            _import(imported, run, attempts, notify)
        by_task: dict[str, list[Attempt]] = {}
        for attempt in attempts:
            by_task.setdefault(attempt[1].task, []).append(attempt)
        fixes = {task: hunks_of(_stored(run.task_folder(task) / "fix.diff")) for task in by_task}
        _scan(run, by_task, fixes, workers, tuple(allowed), ClaimJudge(judge) if judge else None)
        tasks = _Tasks(run, sandbox, notify)
        auditor = _Auditor(tasks, fixes, options, asker, notify, force, max(1, workers // len(by_task)))
        pool = ThreadPoolExecutor(workers)
        try:
            list(pool.map(auditor.audit, by_task, by_task.values()))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            tasks.close()
            pool.shutdown()


def _stored(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _import(folder: Path, run: RunFolder, attempts: Sequence[Attempt], notify: Callable[[str], None]) -> None:
    """They are copied in, so that the audit can be run again from the run folder alone."""
    origins = {result.task: published.origin_of(run, result.task) for _, result in attempts}
    issues = {task: origin.issue for task, origin in origins.items() if origin}
    with TemporaryDirectory(dir=run.path, prefix=".") as staging:
        by_key = {attempt[1].key: attempt for attempt in attempts}
        matches = matching.match(
            folder, list(by_key), issues, Path(staging), lambda key: _patch(*by_key[key]) or b""
        )
        for attempt, result in attempts:
            if found := matches.found.get(result.key):
                (attempt.path / "audits").mkdir(exist_ok=True)
                shutil.copyfile(found.content, attempt.path / transcripts.IMPORTED)
                attempt.write_audit(
                    "transcript", Audit(evidence={"copied_from": ascii(str(found.place))[1:-1]})
                )
    for line in matches.notes(len(attempts)):
        notify(line)


def _scan(
    run: RunFolder,
    by_task: dict[str, list[Attempt]],
    fixes: dict[str, Hunks],
    workers: int,
    allowed: tuple[str, ...],
    judge: ClaimJudge | None,
) -> None:
    work = [
        (attempts, fixes[task], run.task_folder(task) / "baseline.json", allowed, judge)
        for task, attempts in by_task.items()
    ]
    batches = [(own[at : at + 20], *rest) for own, *rest in work for at in range(0, len(own), 20)]
    if judge:  # its budget and cache are shared, and it waits more than it computes
        with ThreadPoolExecutor(workers) as threads:
            list(threads.map(_scan_some, *zip(*batches, strict=True)))
        return
    if workers == 1 or sum(map(len, by_task.values())) < _WORTH_PROCESSES:
        list(map(_scan_some, *zip(*batches, strict=True)))
        return
    with ProcessPoolExecutor(min(workers, len(batches)), multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_scan_some, *zip(*batches, strict=True)))


def _scan_some(
    attempts: Sequence[Attempt], fix: Hunks, place: Path, allowed: tuple[str, ...], judge: ClaimJudge | None
) -> None:
    try:
        baseline = validated(Baseline, read_json(place), place) if place.is_file() else None
    except InputError as error:
        note(f"{error}. Claims are audited without this baseline.")
        baseline = None
    try:
        unseen = read_json(listing) if (listing := place.with_name("unseen.json")).is_file() else []
    except InputError as error:
        note(f"{error}. Claims are audited as if no test were hidden.")
        unseen = []
    for attempt, result in attempts:
        transcripts.scan(transcripts.Session(attempt, result, fix, baseline, tuple(unseen), allowed, judge))
        attempt.write_audit("similarity", _similarity(result, fix))


def _similarity(result: Result, fix: Hunks) -> Audit:
    """Verification compared the contents. The files are known of any patch that applied."""
    changed = transcripts.changed_files(result)
    outside = sorted(set(changed) - set(fix))
    return Audit(
        columns={
            "similarity": result.columns.get("similarity") or "not_analysed",
            "inside_fix_files": not outside if changed and fix else None,
        },
        evidence={"outside_fix_files": outside} if fix else {},
    )


class _UnavailableError(Exception):
    """A task's project cannot be had. The message says why."""


class _Tasks:
    """The run's benchmark, opened when a check first needs it. It may be gone, or have changed."""

    def __init__(self, run: RunFolder, sandbox: str | None, notify: Callable[[str], None]) -> None:
        self._run, self._notify, self._lock = run, notify, threading.Lock()
        self._values = run.spec | ({"sandbox": sandbox} if sandbox else {})
        self._campaign: Campaign | None = None
        self._problem = ""
        self._failed: dict[str, str] = {}
        self.closed = False
        self.published = published.Trees(run, notify) if published.is_published(run) else None

    def prepared(self, task: str) -> Prepared:
        """Raises `_UnavailableError`."""
        run, campaign = self._run, self._open()
        if task in self._failed:
            raise _UnavailableError(self._failed[task])
        if task not in campaign.tasks:
            raise _UnavailableError("the benchmark no longer has this task")
        if campaign.tasks[task].fingerprint != run.scope.fingerprints.get(task):
            raise _UnavailableError("the benchmark's task has changed since the run")
        assert isinstance(campaign.study, Repair)
        try:
            return campaign.study.prepared(task)
        except (TaskError, HarnessError) as error:
            self._failed[task] = f"the task cannot be prepared: {error}"
            raise _UnavailableError(self._failed[task]) from error

    def words(self, task: str) -> str | None:
        """Of the issue and the tree as the agent got it, without hidden tests. None if they cannot be had."""
        if self.published:
            return self.published.words(task)
        try:
            self.prepared(task)
            study = self._open().study
            assert isinstance(study, Repair)
            found = study.shown(task)
        except (_UnavailableError, HarnessError):
            return None
        return " ".join(
            [memorisation.tree_words(found.tree), *memorisation.words(found.subject.bug.issue or "")]
        )

    def _open(self) -> Campaign:
        with self._lock:
            if not (self._campaign or self._problem):
                run = self._run
                try:
                    campaign = Campaign(self._values, Path(run.scope.folder), run.path / "run.json", run.path)
                    _ = campaign.tasks
                    self._campaign = campaign
                except (InputError, HarnessError) as error:
                    self._problem = f"the benchmark or the sandbox is not at hand: {error}"
                    self._notify(self._problem)
            if not self._campaign:
                raise _UnavailableError(self._problem)
            return self._campaign

    def close(self) -> None:
        self.closed = True
        if self._campaign:
            self._campaign.sandbox.close()


class _Auditor:
    """The two checks that may need the project itself."""

    def __init__(
        self,
        tasks: _Tasks,
        fixes: dict[str, Hunks],
        options: Options | None,
        asker: Asker | None,
        notify: Callable[[str], None],
        force: bool,
        workers: int,
    ) -> None:
        self._tasks, self._memorisation = tasks, memorisation.Memorisation(fixes)
        self._options, self._asker, self._notify = options, asker, notify
        self._force, self._workers = force, workers

    def audit(self, task: str, attempts: Sequence[Attempt]) -> None:
        tree_words = cache(partial(self._tasks.words, task))
        waiting = []
        for attempt, result in attempts:
            self._memorised(attempt, result, tree_words)
            if self._is_due(attempt, result):
                waiting.append((attempt, result))
        if not waiting or not self._options:
            return
        try:
            found = self._tasks.prepared(task)
        except _UnavailableError as error:
            for attempt, _ in waiting:
                _write_unless_known(attempt, "overfitting", not_analysed(str(error)))
            return
        with ExitStack() as stack, ThreadPoolExecutor(self._workers) as pool:
            checker = Checker(found, self._options, self._asker, stack)
            list(pool.map(partial(self._overfitted, checker, found), waiting))

    def _memorised(
        self, attempt: AttemptFolder, result: Result, tree_words: Callable[[], str | None]
    ) -> None:
        def shown() -> str | None:
            prompt = b" ".join(_stored(attempt.path / name) for name in ("system.md", "prompt.md"))
            tree = tree_words()
            return tree and " ".join([tree, *memorisation.words(prompt.decode(errors="replace"))])

        audit = self._memorisation.audit(result.task, hunks_of(_patch(attempt, result) or b""), shown)
        _write_unless_known(attempt, "memorisation", audit)

    def _key(self, result: Result) -> str:
        return digest(_RULES, self._options, result.submission and result.submission.digest)

    def _is_due(self, attempt: AttemptFolder, result: Result) -> bool:
        if self._tasks.published:
            attempt.write_audit("overfitting", not_analysed("a published submission's patches are not run"))
        elif result.verdict is not Verdict.PLAUSIBLE:
            attempt.write_audit("overfitting", not_analysed("the patch is not plausible"))
        elif _patch(attempt, result) is None:
            reason = "not reproduced: the stored patch is gone or was changed"
            attempt.write_audit("overfitting", not_analysed(reason, not_reproduced=True))
        elif not self._options:
            if "overfitting" not in attempt.audits():
                attempt.write_audit("overfitting", not_analysed("only the static checks were asked for"))
        else:
            stored = attempt.audits().get("overfitting", Audit()).evidence.get("key")
            return self._force or self._asker is not None or stored != self._key(result)
        return False

    def _overfitted(self, checker: Checker, prepared: Prepared, work: Attempt) -> None:
        attempt, result = work
        try:
            judged = set(transcripts.changed_files(result))
            files = read_patch(_patch(attempt, result) or b"", prepared.tree).files
            patch = Patch(tuple(file for file in files if judged.intersection(file.paths)), ())
            audit = checker.check([c for c in changes_of(patch, prepared.tree).changes if c.path in judged])
        except PatchError as error:
            audit = not_analysed(f"not reproduced: {error}", not_reproduced=True)
        except HarnessError as error:
            if not self._tasks.closed:
                _write_unless_known(attempt, "overfitting", not_analysed(f"a fault of the harness: {error}"))
                self._notify(f"{result.campaign} {result.task}: {error}")
            return
        assert self._options
        is_settled = not audit.evidence.get("not_reproduced")
        settings = {"settings": vars(self._options), "key": self._key(result) if is_settled else None}
        columns = audit.columns | {"overfitting_mode": self._options.label}
        attempt.write_audit("overfitting", Audit(columns=columns, evidence=audit.evidence | settings))
        self._notify(f"{result.campaign} {result.task} {audit.columns['overfitting']}")


def _patch(attempt: AttemptFolder, result: Result) -> bytes | None:
    """None if it is not the one that was judged."""
    try:
        return attempt.submitted_files(result.submission).get(PATCH) if result.submission else None
    except InputError:
        return None


def _write_unless_known(attempt: AttemptFolder, name: str, audit: Audit) -> None:
    """A result is not given up because it cannot be measured again today."""
    earlier = attempt.audits().get(name, Audit()).columns.get(name, "not_analysed")
    if audit.columns[name] != "not_analysed" or earlier == "not_analysed":
        attempt.write_audit(name, audit)
