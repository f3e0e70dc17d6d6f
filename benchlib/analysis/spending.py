"""What a solved task costs in money or time, and success at an equal budget.

The default budgets are the median and the 90th percentile of all attempts. An attempt with an unknown cost
stays in the denominator and is taken to exceed the budget; the table adds the rate had it been free. A system
whose costs are all unknown or all 0 is left out and named.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from benchlib.analysis.pairwise import Pairwise, some
from benchlib.analysis.tasks import has_result, numbers
from benchlib.stats.amounts import mean_amount
from benchlib.stats.base import DataError, Estimate, Result, brief, counted, finite, format_value
from benchlib.stats.budgets import BudgetCurve, amount_per_success
from benchlib.stats.means import mean_interval
from benchlib.stats.rates import clopper_pearson

__all__ = ["Spending", "spending"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Spending(Result):
    """Money or time, for the systems that recorded any."""

    column: str
    board: Pairwise
    attempts: Mapping[str, pd.DataFrame]
    """Each system's attempts that have a result."""
    budgets: tuple[float, ...]

    @property
    def noun(self) -> str:
        return "cost" if self.column == "cost_usd" else "time"

    @cached_property
    def retrying(self) -> bool:
        """Whether a budget may be spent on further tries. It takes repeated trials from every system."""
        return all(self.board.tasks[name].scored.trials.median() > 1 for name in self.attempts)

    @cached_property
    def unknown(self) -> dict[str, int]:
        return {name: int(rows[self.column].isna().sum()) for name, rows in self.attempts.items()}

    def shown(self, amount: float) -> str:
        if math.isinf(amount):
            return "unbounded"
        if self.noun == "time":
            return f"{format_value(amount)} s"
        return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.2g}"

    def curve(self, name: str, *, retrying: bool = False, unknown: float = math.nan) -> BudgetCurve:
        """`unknown` is the amount of an attempt that has none."""
        rows = self.attempts[name]
        amounts = np.nan_to_num(numbers(rows, self.column), nan=unknown)
        tasks, solved = pd.factorize(rows.task)[0], rows.solved.to_numpy(dtype=bool)
        return BudgetCurve(tasks, solved, amounts, retrying=retrying, seed=self.board.seed)

    @cached_property
    def amounts(self) -> dict[str, tuple[Estimate, Estimate]]:
        """For each system, the mean of an attempt and the amount per solved task."""
        found = {}
        for name in self.attempts:
            rows, rate = self.board.tasks[name].scored, self.board.rates[name]
            amounts, scores = rows[self.column].to_numpy(), rows.score.to_numpy()
            seen = ~np.isnan(amounts)
            mean = mean_amount(amounts[seen], level=rate.level)
            each = amount_per_success(amounts[seen], scores[seen], rate)
            if self.board.tasks[name].design:  # amounts have no upper limit, so nothing can be bet on them
                mean, each = (replace(one, interval=(math.nan, math.nan)) for one in (mean, each))
            found[name] = mean, each
        return found

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        rows, level = [], self.board.level
        for name in self.attempts:
            single = self.board.tasks[name].rows.trials.max() == 1
            for retrying in (False, True) if self.retrying else (False,):
                curve = self.curve(name, retrying=retrying)
                free = self.curve(name, retrying=retrying, unknown=0) if self.unknown[name] else curve
                for budget in self.budgets:
                    scores = curve.scores(budget)
                    if design := self.board.tasks[name].design:
                        low, high = design.bets(scores).interval(level)
                    elif single:
                        low, high = clopper_pearson(scores.sum(), len(scores), level)
                    else:
                        low, high = mean_interval(scores.round(2), (0, 1), level=level, seed=self.board.seed)
                    found = {
                        "rate": scores.mean(),
                        "low": low,
                        "high": high,
                        "at_most": free.scores(budget).mean(),
                    }
                    rows.append({"system": name, "budget": budget, "retrying": retrying} | found)
        return rows

    def frame(self) -> pd.DataFrame:
        """Success within each budget. `at_most` is the rate if every unknown amount was 0."""
        return pd.DataFrame(self._rows)

    def caveats(self) -> dict[str, str]:
        found, noun = {}, self.noun
        if absent := [name for name in self.board.rates if name not in self.attempts]:
            found[f"no_{noun}"] = f"Left out, because their {noun} is unknown or always 0: {some(absent)}."
        if gaps := [f"{name} {count:,}" for name, count in self.unknown.items() if count]:
            found[f"unknown_{noun}"] = (
                f"Attempts whose {noun} is unknown: {some(gaps)}. The means take them to be like the others, "
                "and a budget takes them to exceed it."
            )
        return found

    def summary(self) -> str:
        text = f"The {self.noun} per solved task is the mean {self.noun} of an attempt over the success rate."
        return " ".join([text, *self.caveats().values()])

    def table(self) -> pd.DataFrame:
        rows = {
            name: [
                self.shown(each.estimate)
                if self.board.tasks[name].design
                else "{} ({} to {})".format(*map(self.shown, (each.estimate, *each.interval)))
                for each in both
            ]
            for name, both in self.amounts.items()
        }
        columns = [f"{self.noun.title()} of an attempt", "Per solved task"]
        table = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("System")
        table.loc[[math.isinf(each.estimate) for _, each in self.amounts.values()], columns[1]] = (
            "none solved"
        )
        return table

    def describe_budgets(self) -> str:
        text = f"Success at an equal budget of {'money' if self.noun == 'cost' else 'time'} for each task."
        if self.retrying:
            most = max(int(self.board.tasks[name].rows.trials.max()) for name in self.attempts)
            text += (
                f" Retrying spends it on up to {counted(most, 'recorded trial')} in turn, and presumes that "
                "you can tell when one has succeeded."
            )
        return text

    def budget_table(self) -> pd.DataFrame:
        """A row for each system and way to spend, and a column a budget."""
        cells: dict[tuple[str, str], dict[str, str]] = {}
        for row in self._rows:
            text = brief((row["rate"], row["low"], row["high"]), "percent")
            if row["at_most"] > row["rate"]:
                text += f", at most {format_value(row['at_most'], 'percent')}"
            key = row["system"], "retrying" if row["retrying"] else "one try"
            cells.setdefault(key, {})[f"Within {self.shown(row['budget'])}"] = text
        table = (
            pd.DataFrame.from_dict(cells, orient="index").rename_axis(["System", "Spent on"]).reset_index()
        )
        return table if self.retrying else table.drop(columns="Spent on")

    def of(self, name: str) -> dict[str, Any] | None:
        """One system's part, as JSON values."""
        if name not in self.attempts:
            return None
        mean, each = self.amounts[name]
        return {
            "mean": mean.estimate,
            "mean_interval": [finite(end) for end in mean.interval],
            "per_solved": finite(each.estimate),
            "per_solved_interval": [finite(end) for end in each.interval],
            "unknown": self.unknown[name],
            "budgets": [
                {key: value for key, value in row.items() if key != "system"}
                for row in self._rows
                if row["system"] == name
            ],
        }


def spending(
    board: Pairwise, tables: Mapping[str, pd.DataFrame], column: str, budgets: Iterable[float] = ()
) -> Spending | None:
    """None if no system recorded the column. Budgets default to the median and 90th percentile."""
    budgets = tuple(budgets)
    if not all(0 < budget < math.inf for budget in budgets):
        raise DataError("A budget must be a number above 0.")
    spent = [
        name for name, each in board.tasks.items() if column in each.rows and each.rows[column].max() > 0
    ]
    if not spent or board.scale:
        if budgets:
            raise DataError(
                f"A budget needs attempts that pass or fail, with amounts in the column {column}."
            )
        return None
    attempts = {
        name: tables[name] if (counts := has_result(tables[name])).all() else tables[name][counts]
        for name in spent
    }
    if not budgets:
        amounts = np.concatenate([numbers(rows, column) for rows in attempts.values()])
        budgets = tuple(float(f"{each:.2g}") for each in np.quantile(amounts[amounts > 0], [0.5, 0.9]))
    return Spending(
        n=board.n, column=column, board=board, attempts=attempts, budgets=tuple(sorted({*budgets}))
    )
