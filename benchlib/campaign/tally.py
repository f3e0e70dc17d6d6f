"""How far a run is, and what it has cost."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from benchlib.models.budget import Budget, spent_in
from benchlib.records.attempts import Key, Receipt, Result, Stop
from benchlib.records.grids import GridScope, Stopping
from benchlib.records.run_folder import RunFolder
from benchlib.records.verdicts import Verdict


@dataclass
class Tally:
    verdicts: dict[Key, Verdict | None] = field(default_factory=dict)
    """Every planned or finished attempt. None until it has been judged."""
    submitted: set[Key] = field(default_factory=set)
    """Attempts that need only be verified, which costs nothing."""
    spent_usd: float = 0
    """All known costs, with those of tries that were cut short and of the study's own questions."""
    dearest_usd: float | None = None
    unpriced: int = 0
    """Attempts by an agent whose cost is unknown."""
    cut_short: Counter[Stop] = field(default_factory=Counter)
    """Why the agents of scored attempts ended, where that was not their own choice."""
    offered: frozenset[str] = frozenset()
    """The tasks for which submissions made elsewhere were due."""
    warnings: dict[str, list[str]] = field(default_factory=dict)
    """By task, what weakens its verdicts, such as a test file that cannot be collected."""
    grid: GridScope | None = None
    stopping: Stopping = field(default_factory=Stopping)
    _asked_usd: float = field(default=0, init=False, repr=False)

    @classmethod
    def of(cls, run: RunFolder, results: Iterable[Result] | None = None) -> "Tally":
        """`results` are the run's, if the caller reads them in its own way."""
        tally = cls(
            dict.fromkeys(run.due_keys()),
            offered=frozenset(run.scope.offered),
            warnings=run.warnings(),
            grid=run.scope.grid,
            stopping=run.stopping(),
        )
        for result in (result for _, result in run.results()) if results is None else results:
            tally.verdicts[result.key] = result.verdict
            if not result.verdict.is_fault:
                tally._add(result.submission)
                if result.submission and (stop := result.submission.stop) and stop is not Stop.FINISHED:
                    tally.cut_short[stop] += 1
        for key in tally.unfinished():
            if receipt := run.attempt(key).receipt():
                tally.submitted.add(key)
                tally._add(receipt)
        tally.spent_usd += sum(lost.usage.cost_usd or 0 for lost in run.interruptions())
        tally.count_questions(run)
        return tally

    def count_questions(self, run: RunFolder) -> None:
        """Bring `spent_usd` up to date with the run's ledger, to which any worker may have added."""
        # The first release kept its one such ledger in `context`.
        asked_usd = spent_in(run.path) + spent_in(run.path / "context")
        self.spent_usd += asked_usd - self._asked_usd
        self._asked_usd = asked_usd

    def unfinished(self, keys: Iterable[Key] | None = None) -> list[Key]:
        """Those of `keys`, or of all, that have no result."""
        keys = self.verdicts if keys is None else keys
        return [key for key in keys if (verdict := self.verdicts.get(key)) is None or verdict.is_fault]

    def by_campaign(self) -> dict[str, Counter[Verdict | None]]:
        counts: dict[str, Counter[Verdict | None]] = {}
        for key, verdict in self.verdicts.items():
            counts.setdefault(key.campaign, Counter())[verdict] += 1
        return counts

    def left_out(self, campaign: str) -> int:
        """For how many of the offered tasks `campaign` has no submission."""
        return len(self.offered.difference(key.task for key in self.verdicts if key.campaign == campaign))

    def pay(self, cost_usd: float) -> None:
        self.spent_usd += cost_usd
        self.dearest_usd = max(cost_usd, self.dearest_usd or 0)

    def _add(self, receipt: Receipt | None) -> None:
        if receipt and receipt.usage.cost_usd is not None:
            self.pay(receipt.usage.cost_usd)
        elif receipt and receipt.unpriced:
            self.unpriced += 1


def run_budget(run: RunFolder, limit_usd: float | None) -> Budget:
    """The budget for a study's own questions to a model, which share `limit_usd` with the attempts."""
    elsewhere_usd = Tally.of(run).spent_usd - spent_in(run.path) if limit_usd else 0
    return Budget(limit_usd, run.path, elsewhere_usd=elsewhere_usd)
