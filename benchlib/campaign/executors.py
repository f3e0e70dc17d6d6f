"""Where attempts run: on this machine's threads, or on a Dask cluster that shares the run folder's disk."""

import logging
import math
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Protocol

from benchlib.agents import CONTROLS
from benchlib.campaign import slurm
from benchlib.campaign.campaign import Campaign
from benchlib.campaign.resume import earlier_run
from benchlib.campaign.spec import DaskSpec
from benchlib.campaign.worker import AttemptEnd, Worker
from benchlib.records.attempts import Key
from benchlib.records.errors import HarnessError, InputError
from benchlib.records.run_folder import RunFolder
from benchlib.sandbox.folders import sweep

_CLEAN_UP_SECONDS = 5


class Executor(Protocol):
    def slots(self) -> int:
        """How many attempts can run at once, just now."""

    def submit(self, key: Key) -> Future[AttemptEnd]: ...


@contextmanager
def open_executor(
    campaign: Campaign, run: RunFolder, notify: Callable[[str], None] = lambda message: None
) -> Iterator[Executor]:
    """Leaving the block ends whatever is still running."""
    with ExitStack() as stack:
        if campaign.spec.dask:
            client = _connect(campaign.spec.dask, stack)
            if campaign.spec.dask.slurm is None:
                yield _Dask(campaign, run, client, stack)
            else:
                yield stack.enter_context(closing(_jobs(campaign, run, client, notify)))
        else:
            yield _Threads(campaign, run, stack)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Threads:
    """Threads suffice, since an attempt waits for a sandbox or a model nearly all the time."""

    def __init__(self, campaign: Campaign, run: RunFolder, stack: ExitStack) -> None:
        self._worker = Worker(campaign, run)
        self._slots = campaign.spec.workers or cores()
        self._futures: list[Future[AttemptEnd]] = []
        stack.callback(self._abort)

    def slots(self) -> int:
        return self._slots

    def submit(self, key: Key) -> Future[AttemptEnd]:
        future: Future[AttemptEnd] = Future()

        def work() -> None:
            try:
                future.set_result(self._worker(key))
            except BaseException as error:
                future.set_exception(error)

        # A daemon, unlike a pool's thread, cannot keep an aborted run alive while it waits for a model.
        threading.Thread(target=work, daemon=True).start()
        self._futures = [future, *(earlier for earlier in self._futures if not earlier.done())]
        return future

    def _abort(self) -> None:
        if not all(future.done() for future in self._futures):
            self._worker.abort()
            wait(self._futures, _CLEAN_UP_SECONDS)


def _connect(spec: DaskSpec, stack: ExitStack) -> Any:
    try:
        import distributed
        from dask_jobqueue.slurm import SLURMCluster
        from distributed.comm.addressing import get_address_host_port
    except ImportError as error:
        raise InputError("Dask is not installed. Install benchlib with its `cluster` extra.") from error
    target: Any = spec.scheduler
    if spec.slurm is not None:
        try:
            target = stack.enter_context(SLURMCluster(**{"silence_logs": logging.ERROR, **spec.slurm}))
        except (TypeError, ValueError) as error:
            raise InputError(f"dask.slurm: {error}") from error
    else:
        try:
            get_address_host_port(target)  # a client that fails on this hangs at exit
        except ValueError as error:
            raise InputError(f"dask.scheduler: {error}. Give an address such as tcp://HOST:8786.") from error
    try:
        return stack.enter_context(distributed.Client(target, set_as_default=False))  # type: ignore[no-untyped-call]
    except OSError as error:
        raise HarnessError(f"cannot reach the Dask scheduler at {spec.scheduler}: {error}") from error


def _order(campaign: Campaign, run: RunFolder) -> tuple[str, Mapping[str, Any], Path, str, Path]:
    """What a remote worker needs to make the campaign again. It starts with a token for this run."""
    file = str(Path(campaign.place).absolute()) if campaign.layout else "the campaign"
    return uuid.uuid4().hex, campaign.values, campaign.folder, file, run.path.resolve()


def _jobs(campaign: Campaign, run: RunFolder, client: Any, notify: Callable[[str], None]) -> slurm.Jobs:
    assert campaign.spec.dask
    order = _order(campaign, run)

    def start(key: Key, seconds: float, worker: str) -> Any:
        return client.submit(_work_remotely, *order, *key, seconds, workers=[worker], pure=False)

    agents = [cell.spec.agent for cell in campaign.cells.values() if cell.spec.agent.kind not in CONTROLS]
    needed = max((agent.max_seconds + slurm.MARGIN_SECONDS for agent in agents), default=0)
    script, count = slurm.job_script(client.cluster), campaign.spec.dask.jobs
    return slurm.Jobs(client, script, start, notify, count=count, cap=campaign.spec.workers, needed=needed)


class _Dask:
    def __init__(self, campaign: Campaign, run: RunFolder, client: Any, stack: ExitStack) -> None:
        self._client, self._cap = client, campaign.spec.workers
        self._pool = client.get_executor(pure=False)
        self._job = _order(campaign, run)
        self._threads, self._counted_at = 0, 0.0
        stack.callback(self._release)

    def slots(self) -> int:
        if time.monotonic() - self._counted_at > 1:
            self._threads, self._counted_at = sum(self._client.nthreads().values()), time.monotonic()
        return max(1, min(self._threads, self._cap or self._threads))

    def submit(self, key: Key) -> Future[AttemptEnd]:
        future: Future[AttemptEnd] = self._pool.submit(_work_remotely, *self._job, *key)
        return future

    def _release(self) -> None:
        if self._client.status == "running":
            self._client.run(_release_remotely, self._job[0], on_error="ignore")


# Each process of a cluster builds its own worker once a run, and keeps it here.
_remote_workers: dict[str, Worker] = {}
_remote_lock = threading.Lock()


def _work_remotely(
    token: str,
    values: Mapping[str, Any],
    folder: Path,
    file: str,
    run: Path,
    campaign: str,
    task: str,
    trial: int,
    seconds: float = math.inf,
) -> AttemptEnd:
    last_start = time.monotonic() + seconds
    with _remote_lock:
        if token not in _remote_workers:
            if not run.is_dir():
                raise InputError(f"{run}: a Dask worker cannot see this folder; put it on a shared disk")
            sweep()
            # A job that starts days later reads the templates and the tasks as they are by then.
            earlier_run(loaded := Campaign(values, folder, file, run), run)
            _remote_workers[token] = Worker(loaded, RunFolder(run))
    return _remote_workers[token](Key(campaign, task, trial), last_start)


def _release_remotely(token: str) -> None:
    if worker := _remote_workers.pop(token, None):
        worker.abort()
    sweep()
