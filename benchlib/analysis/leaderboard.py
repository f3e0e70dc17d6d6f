"""A ranking that shows how little of it the data settle.

- Systems are ranked by success rate, and never above one that significantly beats them.
- Where their tasks differ they are ranked by the adjusted rate: the rate on all tasks, with each gap filled
  by the least-squares fit of score = system + task.
- Rates are over a system's own tasks, and tests over shared ones. Systems that no chain of shared tasks links
  are ranked only within their own group, and then no leader is named.
- The cost frontier holds the systems that no other matches on both mean cost and rate while beating on one,
  each on its own tasks.
- A task's solvers are the systems that solved it at least once.
"""

from collections import Counter
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from benchlib.analysis.breakdown import rate_table
from benchlib.analysis.pairwise import Pairwise, some, tested_pairs
from benchlib.analysis.stopped import counted_attempts
from benchlib.analysis.tasks import Resample, by_campaign, campaigns, has_result, scale_of
from benchlib.stats.amounts import mean_amount
from benchlib.stats.base import counted, format_p, format_value
from benchlib.stats.passk import pass_at_k, pass_hat_k
from benchlib.stats.ranking import adjusted_rates, linked_groups, ranks

__all__ = ["Leaderboard", "rank_campaigns"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Leaderboard(Pairwise):
    """Systems from the first rank down. In each of the `pairs`, B stands above A."""

    costs: pd.DataFrame
    """Mean dollars an attempt, for the systems that report any: `cost`, `low`, `high`, `rate`, `unpriced`
    (attempts without a cost) and `frontier` (no other system is as cheap and as good, and better in one)."""

    @cached_property
    def _evidence(self) -> pd.DataFrame:
        scores = self.scores()
        columns = {"adjusted": adjusted_rates(scores.to_numpy()), "group": linked_groups(scores.to_numpy())}
        return pd.DataFrame(columns, scores.columns)

    @property
    def leaders(self) -> list[str]:
        """The systems of rank 1. There are none if shared tasks do not link all the systems."""
        frame = self.frame()
        return list(frame.index[frame["rank"] == 1]) if self._evidence.group.nunique() == 1 else []

    def caveats(self) -> dict[str, str]:
        """Those of the pairs, and sentences under `different_tasks` and `zero_cost`."""
        found = {}
        if (groups := self._evidence.group.nunique()) > 1:
            found["different_tasks"] = (
                f"The systems fall into {groups:,} groups that share no task, so ranks hold only within a "
                "group and there is no leader."
            )
        elif not self.same_tasks:
            found["different_tasks"] = (
                f"Only {len(self.scores().dropna()):,} of {counted(self.n, 'task')} have a result from every "
                "system, so the ranks follow rates adjusted for how hard each system's tasks were."
            )
        found |= super().caveats()
        if free := list(self.costs.index[self.costs.cost == 0]):
            found["zero_cost"] = (
                f"The costs of {some(free)} are all 0. If 0 means not recorded, leave it empty: "
                "the cost frontier takes it as free."
            )
        return found

    @property
    def contenders(self) -> list[str]:
        """The systems that no other is shown to beat."""
        frame = self.frame()
        return list(frame.index[frame.best == 1])

    @property
    def same_tasks(self) -> bool:
        return all(rate.n == self.n for rate in self.rates.values())

    def frame(self) -> pd.DataFrame:
        """A row a system. Its rank is from `best` to `worst`, by the pairs that differ after adjustment.

        Where the systems' tasks differ, `rank` follows a further column, the `adjusted` rate.
        """
        return self._frame.copy()

    @cached_property
    def _frame(self) -> pd.DataFrame:
        frame = pd.DataFrame.from_dict(
            {name: (rate.estimate, *rate.interval, rate.n) for name, rate in self.rates.items()},
            orient="index",
            columns=["rate", "low", "high", "tasks"],
        ).rename_axis("system")
        wins, evidence = self.wins().to_numpy(), self._evidence
        rank = ranks(evidence.adjusted.to_numpy(), wins, evidence.group.to_numpy())
        frame = frame.assign(
            rank=rank,
            best=np.minimum(rank, 1 + wins.sum(axis=0)),
            worst=np.maximum(rank, len(frame) - wins.sum(axis=1)),
        )
        limits = (self.scale.low, self.scale.high) if self.scale else (0, 1)
        return frame if self.same_tasks else frame.assign(adjusted=evidence.adjusted.clip(*limits))

    def standings_table(self) -> pd.DataFrame:
        """The standings under headings for a report."""
        frame, table = self.frame(), rate_table(self.rates).rename_axis("System")
        table = table.drop(columns=table.columns[1])  # the count of successes
        table.insert(0, "Rank", frame["rank"])
        table.insert(1, "Rank range", pd.Series(list(zip(frame.best, frame.worst, strict=True)), frame.index))
        if "adjusted" in frame:
            table.insert(2, "Adjusted rate", [self.shown(rate) for rate in frame.adjusted])
        return (
            table.rename(columns={"Rate": "Mean", "Adjusted rate": "Adjusted mean"}) if self.scale else table
        )

    @property
    def measure(self) -> str:
        """What the systems are ranked by, as a heading."""
        return f"Mean {self.scale.name}" if self.scale else "Success rate"

    def shown(self, value: float, *, difference: bool = False) -> str:
        """A rate or a mean score as text, or a difference of two."""
        return format_value(value, "number" if self.scale else "points" if difference else "percent")

    def neighbours(self) -> pd.DataFrame:
        """The pairs next to each other in the standings. Those `apart` differ after adjustment."""
        family = self.family
        places = pd.Index(self.rates).get_indexer(pd.Index(family.campaigns.names))
        adjacent = np.abs(places[family.a] - places[family.b]) == 1
        return family.frame().assign(apart=family.differ).loc[np.asarray(adjacent, dtype=bool), :]

    def headline(self) -> str:
        """Who leads, and how much of the order the data settle."""
        first, systems, differ = next(iter(self.rates.values())), len(self.rates), self.family.differ
        if not self.leaders:
            return f"No system can be ranked first. {self.caveat()}"
        verb = f"has a mean {self.scale.name} of" if self.scale else "succeeds on"
        text = f"{first.name} {verb} {first} {'over' if self.scale else 'of'} its {counted(first.n, 'task')}"
        if systems > 1:
            place = "ranks first" if len(self.leaders) == 1 else "shares the first rank"
            text += (
                f", and {place} of {systems:,} systems. Pairs that differ after adjustment: {differ.sum():,} "
                f"of {len(differ):,}. Systems that could rank first: {len(self.contenders):,}"
            )
        return f"{text}. {self.caveat()}".strip()

    def describe_left_out(self) -> str:
        """The systems and attempts that have no result, and what they could do to a rate."""
        notes = [f"{name}: {rate.left_out()}" for name, rate in self.rates.items() if rate.excluded]
        if len(notes) > 10:
            notes[9:] = [f"{len(notes) - 9:,} more systems have attempts without a result."]
        return "".join(f"\n{note}" for note in [*notes, self.describe_unscored()] if note)

    def describe_unscored(self) -> str:
        return f"Left out, for want of a single result: {some(list(self.unscored))}." if self.unscored else ""

    def describe_neighbours(self) -> str:
        """A sentence that names the neighbours who cannot be told apart."""
        rows = self.neighbours()
        if rows.empty:
            return "No two neighbours share a task with a result, so there is nothing to test."
        close = [f"{row.b} and {row.a}" for row in rows[~rows.apart].itertuples()]
        if not close:
            return "Every system can be told apart from its neighbours."
        return f"Neighbours that cannot be told apart, {len(close):,} of {len(rows):,}: {some(close, 10)}."

    def describe_costs(self) -> str:
        """A sentence on the cost frontier."""
        if self.costs.empty:
            return "No attempt with a result has a cost."
        frontier = list(self.costs.index[self.costs.frontier])
        return f"On the frontier: {' and '.join(frontier) if len(frontier) == 2 else some(frontier, 10)}."

    def describe_solvers(self) -> str:
        """A sentence on the tasks that cannot rank the systems."""
        if self.scale:
            return "Scores neither pass nor fail, so no task counts as solved."
        counts = self.solvers().solved
        return (
            f"Of {counted(self.n, 'task')}, nobody solves {(counts == 0).sum():,}, one system alone "
            f"{(counts == 1).sum():,}, and every system {(counts == len(self.rates)).sum():,}."
        )

    def rare_table(self) -> pd.DataFrame:
        """The tasks that at most one system solves."""
        rows = self.solvers().query("solved <= 1").sort_index().sort_values("solved", kind="stable")
        return pd.DataFrame(
            {"Solved by": rows.only.fillna("nobody"), "Systems that tried": rows.tried}
        ).rename_axis("Task")

    def top_pairs(self, systems: int = 12) -> pd.DataFrame:
        """`gap_table` for every pair among the first systems, with the p-values by project beside them."""
        family, first = self.family, list(self.rates)[:systems]
        pairs = family.frame().loc[lambda rows: rows.a.isin(first) & rows.b.isin(first)]
        table = self.gap_table(pairs)
        if wide := self.pairs_by_project:
            p_values = np.full(len(family), np.nan)
            p_values[family.shared_projects() > 1] = 1 if wide.out_of_reach else wide.p_holm
            shown = ["n/a" if np.isnan(p) else format_p(p) for p in p_values[pairs.index]]
            table["By project"] = "too few" if wide.out_of_reach else shown
        return table

    def gap_table(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Rows of the pairs' frame, for people to read."""
        gap, low, high = (
            [self.shown(value, difference=True) for value in pairs[name]]
            for name in ("difference", "low", "high")
        )
        return pd.DataFrame(
            {
                "Higher": list(pairs.b),
                "Lower": list(pairs.a),
                "Tasks": list(pairs.tasks),
                "Lead": gap,
                f"{100 * self.level:g}% CI": [" to ".join(ends) for ends in zip(low, high, strict=True)],
                "Holm p": [format_p(p_value) for p_value in pairs.p_holm],
            }
        )

    def wins(self) -> pd.DataFrame:
        """Whether the row's system beats the column's, after adjustment."""
        family, names = self.family, list(self.rates)
        wins = np.zeros((len(names), len(names)), dtype=bool)
        if family.differ.any():
            a, b, ahead = (each[family.differ] for each in (family.a, family.b, family.tests.estimate > 0))
            wins[np.where(ahead, b, a), np.where(ahead, a, b)] = True
        places = family.campaigns.places(names)
        return pd.DataFrame(wins[np.ix_(places, places)], names, names)

    def solvers(self) -> pd.DataFrame:
        """A row a task: the systems that `tried` it, those that ever `solved` it, and the `only` one."""
        scores = self.scores()
        solved = scores > (self.scale.low if self.scale else 0)
        count = solved.sum(axis="columns")
        only = solved.idxmax(axis="columns").where(count == 1)
        return pd.DataFrame({"tried": scores.count(axis="columns"), "solved": count, "only": only})

    def repeats(self) -> pd.DataFrame:
        """pass@k and pass^k of the systems with repeated trials, at a k that most tasks of each have."""
        scored = {name: tasks.scored for name, tasks in self.tasks.items()}
        repeated = {
            name: rows for name, rows in scored.items() if rows.trials.median() > 1 and not self.scale
        }
        # The most trials of any task would rest the table on the few tasks that were run again.
        k = max(2, min((int(rows.trials.median()) for rows in repeated.values()), default=0))
        table: dict[str, dict[str, object]] = {name: {} for name in repeated}
        for name, rows in repeated.items():
            for estimator in (pass_at_k, pass_hat_k):
                found = estimator(
                    rows.successes, rows.trials, k, level=self.rates[name].level, seed=self.seed
                )
                table[name] |= {"Tasks": found.n, found.name: found.estimate}
                if not self.tasks[name].design:
                    table[name][f"{found.name} interval"] = found.interval
        return pd.DataFrame.from_dict(table, orient="index").rename_axis("System")

    def summary(self) -> str:
        return f"{counted(len(self.rates), 'system')} on {counted(self.n, 'task')}. {super().summary()}"

    def table(self) -> pd.DataFrame:
        frame = self.frame()
        shares = frame.filter(["rate", "low", "high", "adjusted"])
        shown = shares.map(self.shown).rename(columns={"rate": "mean"} if self.scale else {})
        spans = [f"{best} to {worst}" for best, worst in zip(frame.best, frame.worst, strict=True)]
        shown = shown.assign(tasks=frame.tasks, rank=frame["rank"], range=spans)
        if len(frame) == 1:
            shown = shown.drop(columns=["rank", "range"])
        if not self.by_project:
            return shown
        wide = self.by_project.table()
        shown["by project"] = wide.low + " to " + wide.high
        return shown if len(frame) == 1 else shown.assign(**{"range by project": wide.range})


def rank_campaigns(
    table: pd.DataFrame,
    *,
    level: float = 0.95,
    resample: Resample = "task",
    seed: int = 0,
    score: str | None = None,
) -> Leaderboard:
    """Rank a tidy table's campaigns. Rates are on a system's own tasks; pairs and ranks use shared ones.

    Args:
        table: A tidy table.
        level: The confidence level of intervals.
        resample: What is taken as independent: "task" or "project".
        seed: The seed of the random steps.
        score: A column of numbers whose means take the place of success rates.

    Formula:
        A rank ranges from 1 + the systems that significantly beat it, to the number of systems less those
        that it significantly beats.

    Example:
        >>> from benchlib import analysis, load
        >>> table = load("data/mutation-study/agent-metrics-final.csv")
        >>> list(analysis.rank_campaigns(table).rates)
        ['agentopus', 'agent', 'evosuite', 'spec']
    """
    every = by_campaign(table, scale=scale_of(table, score))
    found = tested_pairs(every, level=level, resample=resample, seed=seed)
    field, costs = found.family.campaigns, _costs(found, table)

    def in_order(names: list[str]) -> Leaderboard:
        places = field.places(names)
        above, below = np.nonzero(np.triu(field.shared[np.ix_(places, places)], 1))
        ranked: dict[str, Any] = {
            "rates": {name: found.rates[name] for name in names},
            "tasks": {name: found.tasks[name] for name in names},
            "pairs": replace(found.family, a=places[below], b=places[above]),
            "costs": costs.loc[[name for name in names if name in costs.index]],
        }
        return Leaderboard(**{each.name: getattr(found, each.name) for each in fields(found)} | ranked)

    scores = found.scores()
    rates = pd.Series(adjusted_rates(scores.to_numpy()), scores.columns)
    order = list(rates.round(9).sort_index().sort_values(ascending=False, kind="stable").index)
    board = in_order(order)
    by_rank = list(board.frame()["rank"].sort_values(kind="stable").index)
    return board if by_rank == order else in_order(by_rank)


def _costs(found: Pairwise, table: pd.DataFrame) -> pd.DataFrame:
    if found.had_rule:
        table = pd.concat(map(counted_attempts, campaigns(table).values()))
    has_no_cost = table.reindex(columns=["cost_usd"]).cost_usd.isna().to_numpy()
    counts = has_result(table, found.scale.column if found.scale else None)
    rows, unpriced = {}, Counter(map(str, table.campaign[counts & has_no_cost]))
    for name, tasks in found.tasks.items():
        costs = tasks.rows.cost_usd.to_numpy() if "cost_usd" in tasks.rows else np.zeros(0)
        if len(costs := costs[~np.isnan(costs)]):
            mean = mean_amount(costs, level=found.level)
            interval = (np.nan, np.nan) if tasks.design else mean.interval
            rows[name] = (mean.estimate, *interval, found.rates[name].estimate, unpriced[name])
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=["cost", "low", "high", "rate", "unpriced"])
    cost, rate = (frame[name].to_numpy(dtype=float).round(12)[:, None] for name in ("cost", "rate"))
    beaten = (cost >= cost.T) & (rate <= rate.T) & ((cost > cost.T) | (rate < rate.T))
    return frame.assign(frontier=~np.asarray(beaten.any(axis=1))).rename_axis("system")
