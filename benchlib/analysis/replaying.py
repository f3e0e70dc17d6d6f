"""Finished results gone through again in random order, to see what stopping early would have saved."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from benchlib.analysis.matching import drawn_order, match
from benchlib.analysis.pairwise import compare_pairs
from benchlib.analysis.stopped import Design
from benchlib.analysis.tasks import by_task, scale_of
from benchlib.stats.base import DataError, Result, counted, finite, format_value
from benchlib.stats.means import Floats
from benchlib.stats.sequential import BettingTest, betting_test, first_decisions, still_covered

__all__ = ["Replay", "Replays", "replay", "replay_pairs"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Replay(Result):
    """One comparison of `n` paired tasks, stopped at its first decision."""

    a: str
    b: str
    test: BettingTest
    differences: Floats
    """B minus A on all the tasks, in the order of the replay."""
    costs: Floats
    """What both sides spent on each of them, in dollars. NaN where either's cost is unknown."""
    seed: int | None
    """None for a run that had a stopping rule, which is replayed in its own order."""
    orders: int
    mean_used: float
    """The share of the tasks that is used, on average over `orders` random orders."""
    share_decided: float

    @property
    def saved_usd(self) -> float:
        """The known costs of the tasks after the stop. NaN if no task has any."""
        return float(np.nansum(self.costs[self.test.n :])) if np.nansum(self.costs) else np.nan

    def describe_saving(self) -> str:
        spared = self.n - self.test.n
        if not spared:
            return "No task is spared."
        text = f"That spares {counted(spared, 'task')} ({format_value(spared / self.n, 'percent')})"
        if np.isnan(self.saved_usd):
            return f"{text}. No task has a cost on both sides, so the money saved is unknown."
        text += f" and ${self.saved_usd:,.2f} of ${np.nansum(self.costs):,.2f}"
        unknown = int(np.isnan(self.costs).sum())
        return f"{text}, not counting {counted(unknown, 'task')} without a cost." if unknown else f"{text}."

    def summary(self) -> str:
        test = self.test
        order = "the run's own order" if self.seed is None else f"a random order (seed {self.seed})"
        text = (
            f"Replayed in {order}, {test.finding(self.a, self.b)} after {test.n:,} of "
            f"{counted(self.n, 'task')}: {test.describe_difference(self.a, self.b)}."
        )
        if self.seed is None:
            return text
        return (
            f"{text} {self.describe_saving()} Of {self.orders:,} random orders, {self.share_decided:.0%} end "
            f"in a decision, and on average they use {self.mean_used:.0%} of the tasks."
        )

    def frame(self) -> pd.DataFrame:
        """The mean difference and its interval after each task, also past the stop."""
        return replace(self.test, n=self.n, bets=replace(self.test.bets, values=self.differences)).frame()

    def table(self) -> pd.DataFrame:
        return pd.DataFrame()  # the sentences say it all

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values. What is unknown is None."""
        return {
            "decision": self.test.decision,
            "tasks_used": self.test.n,
            "tasks": self.n,
            "difference": self.test.estimate,
            "interval": list(self.test.interval),
            "evidence": self.test.evidence,
            "alpha": self.test.bets.alpha,
            "margin": self.test.margin,
            "seed": self.seed,
            "saved_usd": None if self.seed is None else finite(self.saved_usd),
            "tasks_without_cost": int(np.isnan(self.costs).sum()),
            "orders": self.orders,
            "mean_share_used": finite(self.mean_used),
            "share_decided": finite(self.share_decided),
        }


def replay(
    a: pd.DataFrame, b: pd.DataFrame, *, margin: float | None = None, seed: int = 0, score: str | None = None
) -> Replay:
    """Go through two campaigns' paired tasks in random order, and stop at the first decision.

    A run that had a stopping rule is replayed under that rule, in the order that it drew.

    Args:
        a: The baseline's tidy table.
        b: The other campaign's.
        margin: Also stop once the two are equivalent within this difference, a fraction.
        seed: The seed of the order.
        score: A column of scores from 0 to 1 that takes the place of success.

    Formula:
        `stats.betting_test` on each task's B minus A, planned for all the paired tasks.

    Example:
        >>> from benchlib import analysis, load
        >>> a = load("data/defects4j-saturation/perfect-fault-localization.csv")
        >>> b = load("data/defects4j-saturation/no-fault-localization.csv")
        >>> analysis.replay(a, b, margin=0.02).test.decision
        'equivalent'
    """
    scales = [scale_of(table, score) for table in (a, b)]
    if any(scale and (scale.low, scale.high) != (0, 1) for scale in scales):
        raise DataError("Stopping early takes successes, or scores from 0 to 1.")
    first, second = by_task(a, scale=scales[0]), by_task(b, scale=scales[1])
    matched = match(first, second)
    gaps = matched.b.score.to_numpy() - matched.a.score.to_numpy()
    spent = [rows.reindex(columns=["cost_usd"]).cost_usd * rows.trials for rows in (matched.a, matched.b)]
    design = matched.design or Design(alpha=0.05, planned=len(gaps))
    margin = design.margin if margin is None else margin
    rule: dict[str, Any] = {"alpha": design.alpha, "margin": margin, "planned": design.planned}
    if matched.design:
        order, orders, mean_used, share_decided = drawn_order(matched.a, matched.b), 0, np.nan, np.nan
    else:
        # Sorted first, so that a seed gives the same order however the files are arranged.
        shuffled = _shuffled(np.argsort(matched.a.index.to_numpy(dtype=str)), orders := 200, seed)
        decisions, used = first_decisions(gaps[shuffled], **rule)
        order, mean_used, share_decided = (
            shuffled[:, 0],
            used.mean() / len(gaps),
            np.mean(decisions != "undecided"),
        )
    return Replay(
        n=len(gaps),
        a=first.campaign,
        b=second.campaign,
        test=betting_test(gaps[order], **rule),
        differences=gaps[order],
        costs=(spent[0].to_numpy(dtype=float) + spent[1].to_numpy(dtype=float))[order],
        seed=None if matched.design else seed,
        orders=orders,
        mean_used=float(mean_used),
        share_decided=float(share_decided),
    )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Replays(Result):
    """All `n` pairs of a leaderboard, each replayed in `orders` random orders."""

    pairs: pd.DataFrame
    """A row a pair: `a`, `b`, `tasks`, `gap`, `separated`, and the shares that the properties average."""
    orders: int

    @property
    def separated(self) -> int:
        """The pairs that the fixed-sample test on all tasks separates, at 5% and without adjustment."""
        return int(self.pairs.separated.sum())

    @property
    def used(self) -> float:
        """The share of the tasks that those pairs use. An order without a decision uses all."""
        return float(self.pairs.used[self.pairs.separated].mean())

    @property
    def decided(self) -> float:
        """The share of their orders that name the side that is ahead on all tasks."""
        return float(self.pairs.decided[self.pairs.separated].mean())

    @property
    def covered(self) -> float:
        """How often the interval at the stop holds the difference on all tasks."""
        return float(self.pairs.covered.mean())

    @property
    def false_alarms(self) -> float:
        """How often a side is named once each task's two labels are swapped at random."""
        return float(self.pairs.false_alarms.mean())

    @property
    def peeking_alarms(self) -> float:
        """The same for the usual z test, if it is looked at after every task."""
        return float(self.pairs.peeking_alarms.mean())

    def summary(self) -> str:
        used, decided, alarms = (
            format_value(x, "percent") for x in (self.used, self.decided, self.false_alarms)
        )
        text = f"The full test separates {self.separated:,} of {counted(self.n, 'pair')}."
        if self.separated:
            text += f" Stopping early decides {decided} of their orders, and uses {used} of their tasks."
        return f"{text} With labels swapped at random, {alarms} of orders raise a false alarm."

    def frame(self) -> pd.DataFrame:
        return self.pairs.copy()

    def table(self) -> pd.DataFrame:
        rows = self.pairs.sort_values("gap", ascending=False, kind="stable")
        return pd.DataFrame(
            {
                "Higher": list(rows.b),
                "Lower": list(rows.a),
                "Tasks": list(rows.tasks),
                "Lead": [format_value(gap, "points") for gap in rows.gap],
                "Tasks used": [f"{share:.0%}" for share in rows.used],
                "Decided": [f"{share:.0%}" for share in rows.decided],
            }
        )


def replay_pairs(table: pd.DataFrame, *, orders: int = 200, seed: int = 0) -> Replays:
    """Replay every pair of a tidy table's campaigns, and check the stopping rule's errors on them.

    Args:
        table: A tidy table of finished campaigns.
        orders: The number of random orders for each pair.
        seed: The seed of the orders and of the swapped labels.

    Formula:
        `replay` for each pair and order. Shares are means over orders, and then over pairs.

    Example:
        >>> from benchlib import analysis, load
        >>> analysis.replay_pairs(load("data/mutation-study/agent-metrics-final.csv"), orders=20).n
        6
    """
    full = compare_pairs(table)
    if full.had_rule or full.scale or not len(full.pairs) or orders < 1:
        raise DataError(
            "This takes one order or more, and two campaigns that pass or fail a fixed set of tasks."
        )
    family, scores, rows = full.family, full.scores().sort_index(), []
    names, random = family.campaigns.names, np.random.default_rng(seed)
    for a, b, p_value in zip(names[family.a], names[family.b], family.tests.p_value, strict=True):
        lower, higher = (a, b) if (scores[b] - scores[a]).mean() >= 0 else (b, a)
        gaps = (scores[higher] - scores[lower]).dropna().to_numpy()
        tasks, drawn = len(gaps), _shuffled(gaps, orders, random)
        swapped = drawn * random.choice([-1, 1], drawn.shape)
        decisions, used = first_decisions(drawn, planned=tasks)
        covered = still_covered(drawn, gaps.mean(), used, tasks) & (decisions != "a")
        peeking = swapped.cumsum(axis=0) ** 2 > 1.96**2 * (swapped**2).cumsum(axis=0)
        rows.append(
            {
                "a": lower, "b": higher, "tasks": tasks, "gap": gaps.mean(), "separated": p_value <= 0.05,
                "used": used.mean() / tasks, "decided": np.mean(decisions == "b"), "covered": covered.mean(),
                "false_alarms": np.mean(first_decisions(swapped, planned=tasks)[0] != "undecided"),
                "peeking_alarms": peeking.any(axis=0).mean(),
            }
        )  # fmt: skip
    return Replays(n=len(rows), pairs=pd.DataFrame(rows), orders=orders)


def _shuffled(values: Any, orders: int, seed: int | np.random.Generator) -> Any:
    """A column for each random order."""
    return np.random.default_rng(seed).permuted(np.tile(values, (orders, 1)), axis=1).T
