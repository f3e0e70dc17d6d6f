"""Taking a campaign, or submissions made elsewhere, to a finished run folder."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from benchlib.campaign.campaign import Campaign
from benchlib.campaign.executors import open_executor
from benchlib.campaign.resume import earlier_run, open_run, sole_writer
from benchlib.campaign.scheduler import Observer, Scheduler
from benchlib.campaign.selection import selected_tasks
from benchlib.campaign.study import Submission
from benchlib.campaign.tally import Tally
from benchlib.campaign.worker import receipt_for, store
from benchlib.records.attempts import Key, Result
from benchlib.records.errors import InputError
from benchlib.records.run_folder import AttemptFolder, RunFolder
from benchlib.records.verdicts import NO_PREDICTION, Verdict
from benchlib.sandbox.folders import sweep


@dataclass(frozen=True)
class Ending:
    tally: Tally
    stopped: str
    """Why attempts were left undone. Empty if none was."""


class _Silence(Observer):
    pass


def planned_keys(campaign: Campaign) -> list[Key]:
    """Task by task, which in a grid is the drawn order."""
    trials, layout = range(1, campaign.spec.trials + 1), campaign.layout
    if layout is None:
        return [Key(campaign.spec.name, task, trial) for task in selected_tasks(campaign) for trial in trials]
    chosen = {name: set(selected_tasks(cell)) for name, cell in campaign.cells.items()}
    order = layout.drawn({task for tasks in chosen.values() for task in tasks})
    if layout.rule and any(len(tasks) < len(order) for tasks in chosen.values()):
        raise InputError(
            f"{campaign.place}: stop_when: it compares task by task, and the cells' tasks differ"
        )
    return [Key(name, task, n) for task in order for n in trials for name in chosen if task in chosen[name]]


def run_campaign(
    campaign: Campaign, out: Path, *, observer: Observer | None = None, stop: threading.Event | None = None
) -> Ending:
    """Run or resume. Setting `stop` lets the attempts under way finish; KeyboardInterrupt ends them."""
    keys = planned_keys(campaign)
    for cell in campaign.cells.values():
        cell.check_agent()
    return _run(campaign, out, keys, None, observer or _Silence(), stop or threading.Event())


def verify_predictions(
    campaign: Campaign,
    predictions: Path | None,
    out: Path,
    *,
    observer: Observer | None = None,
    missing_is_unsolved: bool = False,
) -> Ending:
    """Verify submissions made elsewhere, or with None the known answers. A run may gather several files.

    A selected task without a submission gets no row, unless `missing_is_unsolved`.
    """
    if campaign.layout:
        raise InputError(f"{campaign.place}: `vary` is for `benchlib run`. Submissions name their campaign.")
    observer = observer or _Silence()
    if predictions is None:
        return _run(campaign, out, planned_keys(campaign), {}, observer, threading.Event())
    chosen = set(selected_tasks(campaign))
    submissions: dict[Key, Submission] = {}
    for key, submission in campaign.study.read_predictions(predictions):
        if key in submissions:
            raise InputError(f"{predictions}: {key.campaign} has two submissions for {key.task}")
        if key.task in chosen:
            submissions[key] = submission
    if not submissions:
        raise InputError(f"{predictions}: there is no submission for the selected tasks")
    rounds = {(key.campaign, key.trial) for key in submissions if missing_is_unsolved}
    keys = dict.fromkeys(
        [*submissions, *(Key(name, task, trial) for name, trial in rounds for task in chosen)]
    )
    return _run(campaign, out, keys, submissions, observer, threading.Event())


def _run(
    campaign: Campaign,
    out: Path,
    keys: Collection[Key],
    submissions: Mapping[Key, Submission] | None,
    observer: Observer,
    stop: threading.Event,
) -> Ending:
    if not (out / "run.json").exists():
        earlier_run(campaign, out)  # refuses a folder of other things before anything is written there
    with sole_writer(out, observer.note):
        run = open_run(campaign, out, keys, () if submissions is None else selected_tasks(campaign))
        sweep()
        tally, stopped = Tally.of(run, run.sound_results(observer.note)), ""
        if submissions:
            for key, submission in submissions.items():
                _take_in(run, key, submission)
            for key in (key for key in keys if key not in submissions):
                _count_as_missing(run, key, campaign)
            tally = Tally.of(run)
        remaining, referee = tally.unfinished(keys), None
        if campaign.layout and campaign.layout.rule:
            from benchlib.campaign.referee import Referee  # the statistics take a second to import

            referee = Referee(run, tally, observer.note)
            remaining = list(filter(referee.wants, remaining))
        if remaining:
            specs = {name: cell.spec for name, cell in campaign.cells.items()}
            with open_executor(campaign, run, observer.note) as executor:
                scheduler = Scheduler(campaign.spec, run, tally, observer, stop, specs, referee)
                stopped = scheduler.work_through(remaining, executor)
        if remaining or referee:
            tally = Tally.of(run)
        if not stopped and not stop.is_set():
            for cell in campaign.cells.values():
                cell.study.finish(run)
            tally.count_questions(run)
        return Ending(tally, stopped or ("asked to stop" if stop.is_set() else ""))


def _take_in(run: RunFolder, key: Key, submission: Submission) -> None:
    """Store a submission. The first verdict on its content stays the verdict of record."""
    attempt, receipt = run.attempt(key), receipt_for(submission)
    if stored := attempt.receipt():
        if stored.digest == receipt.digest:
            _restore(run, attempt, submission)
            return
        run.move_aside(attempt.path)
    elif attempt.result():
        run.move_aside(attempt.path)
    if attempt.path.parent.is_dir() and not attempt.path.exists():
        for earlier in run.superseded(key):
            if (stored := earlier.receipt()) and stored.digest == receipt.digest:
                earlier.path.rename(attempt.path)
                return
    store(attempt, submission, {}, receipt)


def _count_as_missing(run: RunFolder, key: Key, campaign: Campaign) -> None:
    """Its task is not set up, so it counts even where that would fail. A later submission replaces it."""
    attempt, task = run.attempt(key), campaign.tasks[key.task]
    if attempt.receipt() or attempt.result():
        return
    attempt.path.mkdir(parents=True, exist_ok=True)
    result = Result(
        **key._asdict(),
        project=task.project,
        verdict=Verdict.NO_PATCH,
        reason=NO_PREDICTION,
        sandbox="",
        finished_at=datetime.now(UTC).isoformat(timespec="seconds"),
        columns=dict(task.columns),
    )
    attempt.finish(result)


def _restore(run: RunFolder, attempt: AttemptFolder, submission: Submission) -> None:
    """Write those stored files again that are gone or damaged."""
    for name, content in submission.files.items():
        path = attempt.path / name
        if path.exists() and path.read_bytes() != content:
            run.move_aside(path)
        if not path.exists():
            attempt.write(name, content)
