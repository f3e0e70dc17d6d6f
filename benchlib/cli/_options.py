"""Options that several commands share."""

import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from benchlib.records.errors import InputError

if TYPE_CHECKING:
    from benchlib.agents.spec import AgentSpec
    from benchlib.mining.consulting import Consultant
    from benchlib.mining.reference import Manifest
    from benchlib.models.asking import CostEstimate

Flag = Annotated[bool, Parameter(negative=(), show_default=False)]
Texts = Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)]
Budget = Annotated[float | None, Parameter(validator=validators.Number(gt=0))]
Positive = Annotated[int, Parameter(validator=validators.Number(gt=0))]


def moment(option: str, text: str) -> datetime:
    try:
        found = datetime.fromisoformat(text.strip())
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{option}: {text!r} is not a date of the form 2025-01-31") from error


class Costs:
    """Prints each estimate as it comes, and keeps the total. An estimate that was asked for is the result."""

    def __init__(self, is_result: bool) -> None:
        self._stream = sys.stdout if is_result else sys.stderr
        self._estimates: list[CostEstimate] = []

    def add(self, what: str, estimate: "CostEstimate") -> None:
        self._estimates.append(estimate)
        print(f"{what}: {estimate}", file=self._stream, flush=True)

    def spent(self, dollars: float | None) -> None:
        print("Spent: unknown" if dollars is None else f"Spent: ${dollars:,.2f}", file=self._stream)

    def __str__(self) -> str:
        known = [each.cost_usd for each in self._estimates if each.cost_usd is not None]
        return f"about ${sum(known):,.2f}" if known else "unknown, for this model has no price"


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Consulting:
    """How a model works on a repository.

    Parameters
    ----------
    estimate
        With --model: print what it would cost, and stop.
    budget
        With --model: the most dollars to spend in this run.
    jobs
        With --model: the number of calls at once.
    sandbox
        Where agents and tests run: auto, bubblewrap, docker, apptainer, podman or local.
    """

    estimate: Flag = False
    budget: Budget = None
    jobs: Positive = 4
    sandbox: str = "auto"

    def consultant(self, spec: "AgentSpec", manifest: "Manifest", costs: Costs) -> "Consultant":
        from benchlib.mining.consulting import Consultant

        return Consultant(
            spec,
            manifest,
            costs.add,
            budget_usd=self.budget,
            jobs=self.jobs,
            sandbox=self.sandbox,
            dry=self.estimate,
        )


DEFAULTS = Consulting()
