"""One attempt from start to end: prepare, let the agent work, store what it did, verify."""

import errno
import math
import shutil
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from benchlib.agents.base import AccountError, RateLimitError, Reply
from benchlib.campaign.campaign import Campaign, CampaignCell
from benchlib.campaign.study import Judgement, Study, Submission, Task, TaskError
from benchlib.records.attempts import Interruption, Key, Receipt, Result, Stop, Usage
from benchlib.records.errors import HarnessError, InputError
from benchlib.records.run_folder import AttemptFolder, RunFolder, digest_of, folder_name
from benchlib.records.verdicts import Verdict
from benchlib.sandbox.disk import DISK_MB, bytes_in, overruns
from benchlib.sandbox.folders import cache_folder, scratch_folder
from benchlib.transcripts.events import transcript_text

TRIES = 3
_PAUSE_SECONDS = 0.5
_LEAST_FREE_BYTES = 2**20
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


@dataclass(frozen=True)
class AttemptEnd:
    """What the runner hears of an attempt. With no verdict it must be run again, as after a rate limit."""

    verdict: Verdict | None
    reason: str
    paid_usd: float
    """What this call is known to have spent, on tries that were cut short too."""
    resets_at: float | None = None
    unpriced: bool = False
    is_handed_back: bool = False
    """Whether its worker is gone or about to go, so that another should take it up at once."""


class _TooLateError(Exception):
    pass


def store(
    attempt: AttemptFolder, submission: Submission, record: Mapping[str, str | bytes], receipt: Receipt
) -> None:
    """Write the paid half of an attempt. The receipt comes last: without it the rest counts for nothing."""
    files: dict[str, str | bytes] = {**record, **submission.files}
    for name, content in files.items():
        attempt.write(name, content)
    attempt.write("submission.json", receipt.model_dump_json(indent=1))


def receipt_for(submission: Submission, reply: Reply | None = None, seconds: float | None = None) -> Receipt:
    thought = {} if reply is None or reply.thought is None else {"thought": reply.thought}
    return Receipt(
        files=sorted(submission.files),
        digest=digest_of(submission.files),
        columns={**submission.columns, **thought},
        usage=reply.usage if reply else Usage(),
        stop=reply.stop if reply else None,
        agent_seconds=seconds,
    )


class Worker:
    """Runs attempts for all threads of one process. Running one twice is harmless: it gets one result."""

    def __init__(self, campaign: Campaign, run: RunFolder) -> None:
        self.campaign, self.run = campaign, run
        self._aborted = threading.Event()
        self._thread = threading.local()
        self._task_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)
        self._set_ups: dict[tuple[str, str], TaskError | None] = {}
        self._unusable: dict[tuple[str, str], TaskError] = {}

    def abort(self) -> None:
        """End the attempts under way, and record nothing of them."""
        self._aborted.set()
        self.campaign.sandbox.close()

    def __call__(self, key: Key, last_start: float = math.inf) -> AttemptEnd:
        """No agent starts after `last_start`, a time on the monotonic clock."""
        self._thread.last_start = last_start
        attempt = self.run.attempt(key)
        attempt.path.mkdir(parents=True, exist_ok=True)
        paid: list[float] = []
        with FileLock(attempt.path / ".lock"):
            result = attempt.result()
            if result is None or result.verdict.is_fault:
                try:
                    result = self._finish(key, attempt, paid)
                except RateLimitError as limit:
                    return AttemptEnd(None, str(limit), sum(paid), limit.resets_at)
                except _TooLateError as late:
                    return AttemptEnd(None, str(late), sum(paid), is_handed_back=True)
        unpriced = result.submission is not None and result.submission.unpriced
        return AttemptEnd(result.verdict, result.reason, sum(paid), unpriced=unpriced)

    def _finish(self, key: Key, attempt: AttemptFolder, paid: list[float]) -> Result:
        task = self.campaign.cell_of(key).tasks[key.task]
        for number in range(TRIES):
            self._aborted.wait(_PAUSE_SECONDS * number**2)
            judgement, seconds = self._try(key, task, attempt, paid)
            if self._aborted.is_set():
                raise HarnessError("the run was aborted")
            if judgement.verdict is not Verdict.ERROR:
                break
        receipt = attempt.receipt()
        out_of_time = judgement.verdict is Verdict.NO_PATCH and receipt and receipt.stop is Stop.TIME_CAP
        result = Result(
            **key._asdict(),
            project=task.project,
            verdict=Verdict.TIMEOUT if out_of_time else judgement.verdict,
            reason=judgement.reason,
            sandbox=self.campaign.sandbox.name,
            finished_at=datetime.now(UTC).isoformat(timespec="seconds"),
            verify_seconds=seconds,
            submission=receipt,
            columns={**task.columns, **judgement.columns},
            evidence=dict(judgement.evidence),
        )
        for earlier in (attempt.path / "result.json", attempt.path / "logs"):
            if earlier.exists():
                self.run.move_aside(earlier)
        for name, log in judgement.logs.items():
            attempt.write(f"logs/{name}", log)
        attempt.finish(result)
        return result

    def _try(
        self, key: Key, task: Task, attempt: AttemptFolder, paid: list[float]
    ) -> tuple[Judgement, float | None]:
        try:
            self._set_up(self.campaign.cell_of(key), task)
            receipt = attempt.receipt() or self._recover(key, attempt) or self._submit(key, task, paid)
            submission = Submission(attempt.submitted_files(receipt), receipt.columns)
            start = time.perf_counter()
            judgement = _verify(self.campaign.cell_of(key).study, task, submission)
            seconds = round(time.perf_counter() - start, 3)
            if judgement.verdict.solved is False:
                with scratch_folder() as scratch:  # tests also fail on a full disk, whatever the patch
                    _require_room(scratch)
            return judgement, seconds
        except TaskError as error:
            return Judgement(error.verdict, str(error), logs=error.logs), None
        except (RateLimitError, AccountError, InputError, _TooLateError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _DISK_FULL:
                raise
            reason = str(error) if isinstance(error, HarnessError) else repr(error)
            return Judgement(Verdict.ERROR, reason, logs={"error.txt": traceback.format_exc()}), None

    def _set_up(self, cell: CampaignCell, task: Task) -> None:
        """Later cells find a prepared task in the cache. That it cannot be prepared is remembered here."""
        own, shared = (cell.spec.name, task.id), (task.id, task.fingerprint)
        with self._task_locks[task.id]:
            if own not in self._set_ups and shared not in self._unusable:
                try:
                    cell.study.set_up(task, self.run)
                    self._set_ups[own] = None
                except TaskError as error:
                    self._set_ups[own] = error
                    if error.verdict in (Verdict.BASELINE_FAIL, Verdict.CHECKOUT_FAIL):
                        self._unusable[shared] = error
        if failure := self._set_ups.get(own, self._unusable.get(shared)):
            raise TaskError(failure.verdict, str(failure), failure.logs)

    def _submit(self, key: Key, task: Task, paid: list[float]) -> Receipt:
        cell = self.campaign.cell_of(key)
        if cell.spec.agent.kind == "reference":
            submission, record = cell.study.reference(task), dict[str, str | bytes]()
            receipt = receipt_for(submission)
        else:
            with scratch_folder() as workspace:
                submission, record, receipt = self._ask_agent(key, task, workspace, paid)
        try:
            store(self.run.attempt(key), submission, record, receipt)
        except OSError as error:
            if error.errno in _DISK_FULL and cell.agent:
                store(self._refuge(key), submission, record, receipt)
            raise
        return receipt

    def _ask_agent(
        self, key: Key, task: Task, workspace: Path, paid: list[float]
    ) -> tuple[Submission, dict[str, str | bytes], Receipt]:
        cell = self.campaign.cell_of(key)
        study, agent = cell.study, cell.agent
        uses_tools = agent.uses_tools if agent else True
        assignment = study.prepare(task, workspace, uses_tools=uses_tools)
        _require_room(workspace)
        disk_mb = cell.spec.disk_mb or DISK_MB
        if bytes_in(workspace) > disk_mb << 20:
            raise TaskError(Verdict.ERROR, f"the task's own files are over {disk_mb} MB: raise `disk_mb`")
        if agent and time.monotonic() > self._thread.last_start:
            raise _TooLateError("its job had too little time left for the agent")
        reply, start = None, time.perf_counter()
        try:
            with overruns() as ended:
                reply = agent.run(assignment, self.campaign.sandbox) if agent else Reply("")
            seconds = round(time.perf_counter() - start, 3)
            submission = study.collect(task, workspace, reply, uses_tools=uses_tools)
            if ended:
                submission = replace(submission, columns={**submission.columns, "disk_overruns": len(ended)})
            _require_room(workspace)
        except Exception as error:
            for usage in (reply.usage, reply.wasted) if reply else [getattr(error, "usage", Usage())]:
                self._write_off(key, str(error), usage, paid)
            raise
        self._write_off(key, "a call to the model broke off and was repeated", reply.wasted, paid)
        paid.append(reply.usage.cost_usd or 0)
        record: dict[str, str | bytes] = {"system.md": assignment.system, "prompt.md": assignment.prompt}
        if agent is None:
            return submission, record, receipt_for(submission)
        record |= {"reply.md": reply.text, "transcript.jsonl": transcript_text(reply.events)}
        record |= {f"kept/{name}": content for name, content in reply.files.items()}
        return submission, record, receipt_for(submission, reply, seconds)

    def _write_off(self, key: Key, reason: str, usage: Usage, paid: list[float]) -> None:
        if usage.cost_usd or usage.input_tokens or usage.output_tokens:
            paid.append(usage.cost_usd or 0)
            with suppress(OSError):  # on a full disk, saving the submission matters more
                self.run.add_interruption(Interruption(key=key, reason=reason, usage=usage))

    def _refuge(self, key: Key) -> AttemptFolder:
        """Where paid work waits when the run's own disk is full."""
        return AttemptFolder(cache_folder("rescued") / folder_name(f"{self.run.scope.id} {tuple(key)}"))

    def _recover(self, key: Key, attempt: AttemptFolder) -> Receipt | None:
        refuge = self._refuge(key)
        receipt = refuge.receipt()
        if receipt:
            for path in sorted(refuge.path.rglob("*"), key=lambda path: path.name == "submission.json"):
                if path.is_file():
                    attempt.write(str(path.relative_to(refuge.path)), path.read_bytes())
            shutil.rmtree(refuge.path)
        return receipt


def _verify(study: Study, task: Task, submission: Submission) -> Judgement:
    """The limit on disk counts against a submission only if the known answer keeps within it."""
    with overruns() as ended:
        judgement = study.verify(task, submission)
    if not ended:
        return judgement
    limit = f"the limit on disk, {ended[0]} MB"
    with overruns() as ended_too:
        study.verify(task, study.reference(task))
    if ended_too:
        reason = f"the known answer too goes over {limit}: raise `disk_mb`"
        return Judgement(Verdict.ERROR, reason, logs=judgement.logs)
    reason = "; ".join(filter(None, [f"a command was ended at {limit}", judgement.reason]))
    return replace(judgement, reason=reason)


def _require_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < _LEAST_FREE_BYTES:
        raise OSError(errno.ENOSPC, "No space left on device", str(folder.parent))
