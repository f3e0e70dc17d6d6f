"""A researcher's everyday questions about one system or many, answered together.

| question | in Python | in JSON |
|---|---|---|
| rates and ranks | `board` | `campaigns`: `rate`, `interval`, `rank`, `rank_range` |
| which neighbours cannot be told apart | `board.neighbours()` | `neighbours` |
| every pair's difference | `board.pair_table()` | `pairs`, where `b` ranks higher |
| the same about other projects | `board.by_project` | `by_project` |
| pass@k and pass^k for every k | `retries` | `campaigns`: `pass_at`, `pass_hat`, `tasks_at` |
| cost per success, success at a budget | `cost`, `time` | `campaigns`: `cost_per_solved`, `cost`, `time` |
| where the variance lies | `variance` | `variance`, also in each of `campaigns` |
| results by kind of task | `by_group` | `by_group` |

Over 1,000 pairs by project are listed only with `--resample project`. For scores, `score` in the JSON names
the column, and `rate` and `difference` are in its unit. Figures show the first 30 systems, or 7 as curves,
and say so; the JSON has them all.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from benchlib.analysis.by_group import Breakdown, break_down
from benchlib.analysis.leaderboard import Leaderboard, rank_campaigns
from benchlib.analysis.retries import Retries
from benchlib.analysis.spending import Spending, spending
from benchlib.analysis.stopped import counted_attempts
from benchlib.analysis.task_groups import TaskGroups
from benchlib.analysis.tasks import Resample, campaigns
from benchlib.analysis.variance import difference_variance, score_variance
from benchlib.stats.base import Result, brief, records, section_html, section_text
from benchlib.stats.variance import Variance

__all__ = ["Summary", "summarise"]

_MOST_PAIRS_BY_PROJECT = 1_000  # in JSON, beside those by task


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Summary(Result):
    """Each part is a result of its own, and is None where the data cannot give it."""

    attempts: pd.DataFrame
    board: Leaderboard
    retries: Retries | None
    cost: Spending | None
    time: Spending | None
    by_group: Breakdown | None

    def variance_of(self, name: str) -> Variance | None:
        """That of one system's own score."""
        return score_variance(self.board.tasks[name], level=self.board.level, seed=self.board.seed)

    @cached_property
    def variance(self) -> Variance | None:
        """That of a single system's score, or else of the difference between two systems."""
        if len(self.board.tasks) == 1:
            return self.variance_of(*self.board.tasks)
        return difference_variance(self.board.tasks, level=self.board.level, seed=self.board.seed)

    def describe_retries(self) -> str:
        return (
            self.retries.summary()
            if self.retries
            else "Scores neither pass nor fail, so they have no pass@k."
        )

    def describe_variance(self) -> str:
        if self.variance:
            return self.variance.summary()
        if self.board.had_rule:
            return "The variance is not divided, since its intervals do not hold under a stopping rule."
        return "Dividing the variance takes projects or repeated trials, and outcomes that vary."

    def variance_table(self, most: int | None = None) -> pd.DataFrame:
        """The shares of each system's own score, and its design effect."""
        rows = {
            name: {
                title.capitalize(): brief((each.estimate, *each.interval), each.unit)
                for title, each in [
                    *((found.label(source), share) for source, share in found.shares.items()),
                    ("design effect", found.design_effect),
                ]
            }
            for name in list(self.board.tasks)[:most]
            if (found := self.variance_of(name))
        }
        return pd.DataFrame.from_dict(rows, orient="index").fillna("").rename_axis("System")

    def summary(self) -> str:
        return self.board.headline()

    def left_out(self) -> str:
        return self.board.describe_left_out()

    def frame(self) -> pd.DataFrame:
        """The standings. `board.pair_table()` has every pair."""
        return self.board.frame()

    def table(self) -> pd.DataFrame:
        return self.board.table()

    def _sections(self) -> list[tuple[str, pd.DataFrame]]:
        board, several = self.board, len(self.board.rates) > 1
        sections = [(self._sentences(), self.table())]
        if several:
            sections.append((board.describe_neighbours(), board.gap_table(board.neighbours())))
        if self.retries and self.retries.repeated:
            sections.append((self.retries.summary(), self.retries.table()))
        for each in filter(None, (self.cost, self.time)):
            sections += [(each.summary(), each.table()), (each.describe_budgets(), each.budget_table())]
        if self.variance:
            sections.append((self.variance.summary(), pd.DataFrame()))
        if several and len(table := self.variance_table()):
            sections.append(("The same for each system's own score:", table))
        if self.by_group:
            sections.append((self.by_group.summary(), self.by_group.table()))
        return sections

    def __repr__(self) -> str:
        return "\n\n".join(section_text(*each, most=None) for each in self._sections())

    def _repr_html_(self) -> str:
        return "".join(section_html(*each) for each in self._sections())

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values. What is unknown or unbounded is None. In a pair, `b` ranks higher."""
        board, wide = self.board, self.board.by_project
        caveats = board.caveats()
        for each in filter(None, (self.cost, self.time)):
            caveats |= each.caveats()
        standings = records(board.frame().reset_index())
        return {
            "campaigns": [self._campaign(row) for row in standings],
            "tasks": board.n,
            "score": board.scale.column if board.scale else None,
            "level": board.level,
            "resample": board.resample,
            "seed": board.seed,
            "without_result": list(board.unscored),
            "caveats": caveats,
            "significant_pairs": int(board.family.differ.sum()),
            "neighbours": records(board.neighbours()),
            "pairs": records(board.family.frame()),
            "by_project": wide and {
                "campaigns": records(wide.frame().reset_index(names="campaign")),
                "significant_pairs": int(wide.family.differ.sum()),
                "pairs": records(wide.family.frame()) if len(wide.pairs) <= _MOST_PAIRS_BY_PROJECT else None,
            },
            "variance": self.variance and self.variance.to_dict(),
            "by_group": self.by_group and self.by_group.to_dict(),
        }  # fmt: skip

    def _campaign(self, row: dict[str, Any]) -> dict[str, Any]:
        name = row["system"]
        rate, variance = self.board.rates[name], self.variance_of(name)
        by_k = (
            {str(each["k"]): each for each in records(self.retries.curve(name).reset_index())}
            if self.retries
            else {}
        )
        cost = self.cost.of(name) if self.cost else None
        found = {
            "campaign": name,
            "tasks": rate.n,
            "rate": rate.estimate,
            "interval": list(rate.interval),
            "excluded": dict(rate.excluded),
            "bounds": list(rate.bounds),
            "unsubmitted": len(self.board.tasks[name].unsubmitted),
            "rank": row["rank"],
            "rank_range": [row["best"], row["worst"]],
            "adjusted_rate": row.get("adjusted"),
            "tasks_at": {k: each["tasks"] for k, each in by_k.items()},
        }
        for key in ("pass_at", "pass_hat"):
            found[key] = {k: each[key] for k, each in by_k.items()}
            found[f"{key}_interval"] = {
                k: [each[f"{key}_low"], each[f"{key}_high"]] for k, each in by_k.items()
            }
        return found | {
            "cost_per_solved": cost and cost["per_solved"],
            "cost": cost,
            "time": self.time.of(name) if self.time else None,
            "variance": variance and variance.to_dict(),
        }


def summarise(
    table: pd.DataFrame,
    *,
    groups: TaskGroups | None = None,
    score: str | None = None,
    budgets: Iterable[float] = (),
    time_budgets: Iterable[float] = (),
    level: float = 0.95,
    resample: Resample = "task",
    seed: int = 0,
) -> Summary:
    """`benchlib.summary` for a tidy table."""
    settings: dict[str, Any] = {"level": level, "resample": resample, "seed": seed}
    board, every = rank_campaigns(table, score=score, **settings), campaigns(table)
    tables = {name: counted_attempts(every[name]) for name in board.rates}
    return Summary(
        n=board.n,
        excluded=board.excluded,
        attempts=table,
        board=board,
        retries=None if board.scale else Retries(n=board.n, board=board),
        cost=spending(board, tables, "cost_usd", budgets),
        time=spending(board, tables, "agent_seconds", time_budgets),
        by_group=break_down(tables, groups, board.scale, **settings) if groups else None,
    )
