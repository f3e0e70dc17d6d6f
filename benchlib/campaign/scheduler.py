"""Deciding when the next attempt starts: free slots, the budget, rate limits and requests to stop."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from benchlib.campaign.executors import Executor
from benchlib.campaign.spec import CampaignSpec
from benchlib.campaign.tally import Tally
from benchlib.campaign.worker import AttemptEnd
from benchlib.records.attempts import Key
from benchlib.records.errors import HarnessError, InputError
from benchlib.records.files import write_atomic
from benchlib.records.run_folder import RunFolder
from benchlib.records.verdicts import Verdict

if TYPE_CHECKING:
    from benchlib.campaign.referee import Referee

ERRORS_IN_A_ROW = 10
_POLL_SECONDS = 0.2
_FIRST_PARK_SECONDS, _LONGEST_PARK_SECONDS = 5, 900


class Observer(Protocol):
    """Hears how a run goes. A class that inherits from this one ignores what it does not define."""

    def started(self, tally: Tally, remaining: int) -> None:
        return

    def finished(self, key: Key, outcome: AttemptEnd, tally: Tally) -> None:
        return

    def note(self, message: str) -> None:
        return


class Scheduler:
    """`cells` are the specs of a grid's campaigns, and `referee` keeps its stopping rule."""

    def __init__(
        self,
        spec: CampaignSpec,
        run: RunFolder,
        tally: Tally,
        observer: Observer,
        stop: threading.Event,
        cells: Mapping[str, CampaignSpec] | None = None,
        referee: "Referee | None" = None,
    ) -> None:
        self._cells, self._referee = cells or {}, referee
        self._spec, self._run, self._tally, self._observer, self._stop = spec, run, tally, observer, stop
        self._waiting: deque[Key] = deque()
        self._running: dict[Future[AttemptEnd], Key] = {}
        self._parked_until = 0.0
        self._next_park: float = _FIRST_PARK_SECONDS
        self._errors = 0
        self._halt = ""

    def work_through(self, keys: Iterable[Key], executor: Executor) -> str:
        """Run the attempts. Returns why some were left, or nothing if none was."""
        # Paid work first, then trial by trial: a run that stops early has covered the tasks evenly.
        paid = self._tally.submitted
        faulty = {key for key, verdict in self._tally.verdicts.items() if verdict}
        if self._referee:  # it can count no task before all earlier ones
            self._waiting.extend(sorted(keys, key=lambda key: key not in paid))
        else:
            self._waiting.extend(sorted(keys, key=lambda key: (key not in paid, key in faulty, key.trial)))
        self._observer.started(self._tally, len(self._waiting))
        try:
            while self._running or (self._waiting and not self._halt):
                self._look_for_a_stop()
                # The executor is asked first and each time round, for that is when it tends its cluster.
                while len(self._running) < executor.slots() and self._waiting and self._may_start():
                    key = self._waiting.popleft()
                    self._running[executor.submit(key)] = key
                if not self._running and not self._halt:
                    self._stop.wait(_POLL_SECONDS)
                for future in wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    self._receive(self._running.pop(future), future)
        finally:
            (self._run.path / "PARKED").unlink(missing_ok=True)
        return self._halt if self._waiting else ""

    def _look_for_a_stop(self) -> None:
        stop_file = self._run.path / "STOP"
        if stop_file.exists():
            stop_file.unlink(missing_ok=True)
            self._stop.set()
        if self._stop.is_set() and not self._halt:
            self._halt = "asked to stop"
            if self._running:
                self._observer.note(
                    f"stopping after the {len(self._running)} under way; Ctrl-C ends them now"
                )

    def _may_start(self) -> bool:
        if self._halt or time.time() < self._parked_until:
            return False
        if self._parked_until:
            self._parked_until = 0
            (self._run.path / "PARKED").unlink(missing_ok=True)
        budget = self._spec.budget_usd
        if budget is None or self._waiting[0] in self._tally.submitted:
            return True
        if round(self._tally.spent_usd, 9) >= budget:
            self._halt = f"the budget of ${budget:,.2f} is spent"
            return False
        # Money is set aside for attempts under way, so many workers overshoot no further than one would.
        uncapped = budget if self._tally.dearest_usd is None else self._tally.dearest_usd
        caps = [
            self._cells.get(key.campaign, self._spec).agent.max_cost_usd for key in self._running.values()
        ]
        return self._tally.spent_usd + sum(cap or uncapped for cap in caps) < budget

    def _receive(self, key: Key, future: Future[AttemptEnd]) -> None:
        try:
            outcome = future.result()
        except (InputError, HarnessError, OSError):
            raise
        except (Exception, CancelledError) as error:  # such as a cluster that lost the attempt too often
            raise HarnessError(f"{key.task}, trial {key.trial}: the worker failed: {error!r}") from error
        self._tally.count_questions(self._run)
        if not outcome.paid_usd and (outcome.verdict is None or not outcome.verdict.is_fault):
            self._count_what_a_lost_worker_paid(key)
        if outcome.verdict is None:
            self._tally.spent_usd += outcome.paid_usd
            self._waiting.appendleft(key)
            if outcome.is_handed_back:
                rest = "verified" if key in self._tally.submitted else "started again"
                self._observer.note(f"{key.task}, trial {key.trial}: {outcome.reason}; it will be {rest}")
            else:
                self._park(outcome)
            self._drop_the_retired()
            return
        if key not in self._tally.submitted and (outcome.paid_usd or not outcome.verdict.is_fault):
            self._tally.pay(outcome.paid_usd)
        # Patches that end in ERROR each time come first on resuming, and must not hold up the rest for good.
        came_first = key in self._tally.submitted or self._referee is not None
        is_known = came_first and self._tally.verdicts.get(key) is Verdict.ERROR
        self._tally.verdicts[key] = outcome.verdict
        self._next_park = _FIRST_PARK_SECONDS
        self._observer.finished(key, outcome, self._tally)
        if self._referee:
            self._referee.hear(key)
            self._drop_the_retired()
        if outcome.unpriced and self._spec.budget_usd and not self._halt:
            self._halt = f"the cost of {key.task} is unknown, so `budget_usd` cannot be kept"
        self._errors = self._errors + (not is_known) if outcome.verdict is Verdict.ERROR else 0
        if self._errors >= ERRORS_IN_A_ROW and not self._halt:
            self._halt = f"{self._errors} attempts in a row ended in ERROR, the last with: {outcome.reason}"

    def _count_what_a_lost_worker_paid(self, key: Key) -> None:
        if key not in self._tally.submitted and (receipt := self._run.attempt(key).receipt()):
            self._tally.submitted.add(key)
            self._tally.pay(receipt.usage.cost_usd or 0)

    def _drop_the_retired(self) -> None:
        if self._referee:
            self._waiting = deque(filter(self._referee.wants, self._waiting))

    def _park(self, limit: AttemptEnd) -> None:
        now = time.time()
        if limit.resets_at and limit.resets_at > now:
            until = limit.resets_at
        elif now < self._parked_until:
            return
        else:
            until = now + self._next_park
            self._next_park = min(2 * self._next_park, _LONGEST_PARK_SECONDS)
        if until > self._parked_until:
            self._parked_until = until
            message = f"parked until {datetime.fromtimestamp(until).astimezone():%Y-%m-%d %H:%M:%S %Z}"
            write_atomic(self._run.path / "PARKED", message)
            self._observer.note(f"{message}: {limit.reason}")
