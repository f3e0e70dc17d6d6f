"""From attempts to tasks, the unit of every comparison."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchlib.analysis.stopped import DRAW, METHOD, Design, counted_attempts, design_of, had_rule
from benchlib.stats.base import DataError
from benchlib.stats.means import Floats, mean_interval
from benchlib.stats.rates import Rate, rate
from benchlib.stats.scores import score_mean_interval

__all__ = [
    "MEASURES", "Resample", "Scale", "Tasks", "by_campaign", "by_task", "campaigns", "column_named",
    "extremes", "has_projects", "has_result", "known", "numbers", "pair", "projects", "scale_of",
    "success_rate", "with_scores",
]  # fmt: skip

MEASURES = {"cost_usd": "cost", "turns": "turns", "agent_seconds": "agent time"}
Resample = Literal["task", "project"]


@dataclass(frozen=True)
class Scale:
    """A column of scores that takes the place of pass and fail."""

    column: str
    low: float
    high: float
    """0 and 1 if all scores lie within them, or else the lowest and the highest."""

    @property
    def reach(self) -> float:
        return self.high - self.low

    @property
    def name(self) -> str:
        return self.column.replace("_", " ")


def scale_of(table: pd.DataFrame, score: str | None = None) -> Scale | None:
    """The scale of the named column, or of `score` where no attempt passed or failed, or else None."""
    if score is None:
        if known(table, ["solved", "score"]) != ["score"]:
            return None
        score = "score"
    column = column_named(table, score)
    if not pd.api.types.is_numeric_dtype(table[column]):
        raise DataError(f"The column {column!r} must hold numbers to serve as a score.")
    values = table[column][has_result(table, column)].to_numpy(dtype=float)
    if not len(values) or np.isinf(values).any():
        raise DataError(f"The column {column!r} holds {'an infinite' if len(values) else 'no'} score.")
    low, high = float(values.min()), float(values.max())
    if low >= 0 and high <= 1:
        return Scale(column, 0, 1)
    return Scale(column, low, high) if low < high else Scale(column, min(low, 0), max(high, 0))


def column_named(table: pd.DataFrame, name: str) -> str:
    """The column that a user means: `Created at` is `created_at`, and `repo` may be `project`."""
    spelt = "_".join(re.findall(r"[^\W_]+", name.casefold()))
    meant = [name, spelt, *(["project"] if spelt in ("repo", "repository") else [])]
    if found := [each for each in meant if each in table]:
        return found[0]
    choices = ", ".join(known(table, table.columns))
    raise DataError(f"There is no column {name!r}; --tasks FILE joins further ones. Choose from: {choices}.")


@dataclass(frozen=True, eq=False)
class Tasks:
    """One campaign, a row a task."""

    campaign: str
    rows: pd.DataFrame
    """`project`, `successes`, `trials` (attempts with a result), `missing` (without), and mean measures."""
    excluded: dict[str, int]
    unsubmitted: tuple[str, ...] = ()
    """The tasks that count as failures only because nothing was submitted for them."""
    scale: Scale | None = None
    """If given, `successes` is the sum of the trials' scores, and `squares` that of their squares."""
    design: Design | None = None
    """The run's stopping rule, if it had one. The rows are then in their drawn order."""

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The tasks that have a result, with `score`: the share of their trials that succeeded."""
        return with_scores(self.rows, self.rows.trials.to_numpy() > 0)

    def require_results(self) -> None:
        """Refuse a campaign without a single result."""
        if self.scored.empty:
            reasons = ", ".join(f"{count:,} ({reason})" for reason, count in self.excluded.items())
            raise DataError(f"No attempt of {self.campaign!r} has a result. Left out: {reasons}.")

    def rate(self, *, level: float = 0.95, resample: Resample = "task", seed: int = 0) -> Rate:
        """The mean score of the tasks."""
        self.require_results()
        rows, scale = self.scored, self.scale
        scores, trials, groups = rows.score.to_numpy(), rows.trials.to_numpy(), projects(rows, resample)
        successes = 0 if scale else int(rows.successes.to_numpy().sum())
        result = rate(successes, int(trials.sum()), level=level, name=self.campaign)
        if self.design:
            interval = self.design.bets(scores, (scale.low, scale.high) if scale else (0, 1)).interval(level)
            result = replace(result, interval=interval, method=METHOD, unit="number" if scale else "percent")
        elif scale:
            interval = score_mean_interval(
                scores, (scale.low, scale.high), groups=groups, level=level, seed=seed
            )
            result = replace(result, interval=interval, method=f"t interval over {resample}s", unit="number")
        elif groups is not None or trials.max() > 1:
            interval = mean_interval(scores, (0, 1), groups=groups, level=level, seed=seed)
            if trials.max() == 1:  # resampling projects must not look surer than counting tasks
                interval = min(interval[0], result.low), max(interval[1], result.high)
            result = replace(result, interval=interval, method=f"bootstrap over {resample}s")
        worst, best = extremes(self.rows, scale)
        bounds = float(worst.mean()), float(best.mean())
        return replace(
            result, estimate=float(scores.mean()), n=len(rows), excluded=self.excluded, bounds=bounds
        )


def success_rate(
    table: pd.DataFrame, *, level: float = 0.95, resample: Resample = "task", seed: int = 0
) -> Rate:
    """One campaign's success rate. Each task weighs the same, however many trials it had.

    Args:
        table: One campaign's tidy table.
        level: The confidence level of intervals.
        resample: What is taken as independent: "task" or "project".
        seed: The seed of the random steps.

    Formula:
        The mean over tasks of the share of a task's trials that succeeded.

    Example:
        >>> from benchlib import analysis, load
        >>> table = load("data/defects4j-saturation/no-fault-localization.csv")
        >>> print(analysis.success_rate(table))
        99.8% (95% CI 99.2% to 99.97%)
    """
    return by_task(table).rate(level=level, resample=resample, seed=seed)


def campaigns(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A tidy table split by campaign, in order of appearance.

    Args:
        table: A tidy table.

    Example:
        >>> from benchlib import analysis, load
        >>> table = load("data/mutation-study/agent-metrics-final.csv")
        >>> sorted(analysis.campaigns(table))
        ['agent', 'agentopus', 'evosuite', 'spec']
    """
    _require(table, ["campaign"])
    groups = table.groupby("campaign", sort=False, observed=True, dropna=False)
    return {str(name): rows for name, rows in groups}


def by_task(table: pd.DataFrame, measures: Iterable[str] = MEASURES, scale: Scale | None = None) -> Tasks:
    """Sum up one campaign's attempts by task. An excluded attempt counts in no score and no measure."""
    _require(table, ["task", "solved"])
    names = [str(name) for name in table.campaign.unique()] if "campaign" in table else ["campaign"]
    if len(names) > 1:
        raise DataError(f"The table holds {len(names)} campaigns ({', '.join(names[:5])}). Pick one.")
    design, table = design_of(table), counted_attempts(table)
    return _summed(table, names, np.zeros(len(table), dtype=np.intp), measures, scale, design)[0]


def by_campaign(
    table: pd.DataFrame, measures: Collection[str] = MEASURES, scale: Scale | None = None
) -> dict[str, Tasks]:
    """`by_task` of each campaign, in order of appearance."""
    if had_rule(table):  # each campaign ends at its own stop
        return {name: by_task(rows, measures, scale) for name, rows in campaigns(table).items()}
    _require(table, ["campaign", "task", "solved"])
    owners, names = pd.factorize(table.campaign, use_na_sentinel=False)
    return {each.campaign: each for each in _summed(table, [*map(str, names)], owners, measures, scale)}


def _summed(
    table: pd.DataFrame,
    names: list[str],
    owners: NDArray[np.intp],
    measures: Iterable[str],
    scale: Scale | None,
    design: Design | None = None,
) -> list[Tasks]:
    """All campaigns at once, to spare pandas' cost for each. `owners` places each attempt in `names`."""
    codes, tasks, holders = _numbered(table, names, owners)
    counts = has_result(table, scale.column if scale else None)
    solved = counts & table.solved.to_numpy(dtype=bool, na_value=False)
    columns: dict[str, Any] = {}
    an_attempt = np.empty(len(tasks), dtype=np.intp)
    an_attempt[codes] = np.arange(len(codes))
    if "project" in table:
        columns["project"] = table.project.array.take(an_attempt)
    if design:
        columns[DRAW] = numbers(table, "draw")[an_attempt]
    for name, chosen in (("successes", solved), ("trials", counts), ("missing", ~counts)):
        columns[name] = np.bincount(codes[chosen], minlength=len(tasks))
    if scale:
        scores = table[scale.column].to_numpy(dtype=float, na_value=np.nan)
        columns["successes"] = np.bincount(codes[counts], scores[counts], len(tasks))
        columns["squares"] = np.bincount(codes[counts], scores[counts] ** 2, len(tasks))
    measured = {}
    for name in known(table, measures):
        values = numbers(table, name)
        chosen = counts & ~np.isnan(values)
        measured[name] = np.bincount(owners[~np.isnan(values)], minlength=len(names)) > 0
        with np.errstate(invalid="ignore"):
            totals = np.bincount(codes[chosen], values[chosen], len(tasks))
            columns[name] = totals / np.bincount(codes[chosen], minlength=len(tasks))
    never = np.zeros(len(tasks), dtype=bool)
    if "reason" in table:
        absent = counts & ~solved & table.reason.isin(["unsubmitted"]).to_numpy()
        never = (np.bincount(codes[absent], minlength=len(tasks)) == columns["trials"]) & (
            columns["trials"] > 0
        )
    every, found = pd.DataFrame(columns, index=tasks), []
    without_result = np.flatnonzero(~counts)
    for owner, campaign in enumerate(names):
        own, left_out = np.flatnonzero(holders == owner), without_result[owners[without_result] == owner]
        rows = every.take(own) if len(names) > 1 else every
        if unknown := [name for name, is_measured in measured.items() if not is_measured[owner]]:
            rows = rows.drop(columns=unknown)
        reasons = _reasons(table.iloc[left_out]) if len(left_out) else {}
        found.append(Tasks(campaign, rows, reasons, tuple(rows.index[never[own]]), scale, design))
    return found


def _numbered(
    table: pd.DataFrame, names: list[str], owners: NDArray[np.intp]
) -> tuple[NDArray[np.intp], pd.Index, NDArray[np.intp]]:
    """Number each campaign's tasks: the number of each attempt, and the task and the owner of each number."""
    codes, ids = pd.factorize(table.task)
    if (codes < 0).any():
        raise DataError(f"An attempt of {names[owners[codes.argmin()]]!r} has no task.")
    tasks, holders = pd.Index(ids, name="task"), np.zeros(len(ids), dtype=np.intp)
    if len(names) > 1:
        codes, keys = pd.factorize(owners * len(ids) + codes)
        tasks, holders = tasks.take(keys % len(ids)), keys // len(ids)
    if len(tasks) < len(table) and "trial" in table:
        trials, distinct = pd.factorize(table.trial, use_na_sentinel=False)
        if (again := pd.Index(codes * len(distinct) + trials).duplicated()).any():
            row, name = table.iloc[int(again.argmax())], names[owners[again.argmax()]]
            raise DataError(f"Trial {row.trial} of task {row.task!r} appears twice in {name!r}.")
    return codes, tasks, holders


def _reasons(attempts: pd.DataFrame) -> dict[str, int]:
    reasons = attempts.reindex(columns=["excluded"]).excluded.astype("string").fillna("")
    counts = reasons.replace("", "no result").value_counts().sort_index()
    return {str(reason): int(count) for reason, count in counts.items()}


def has_result(table: pd.DataFrame, score: str | None = None) -> NDArray[np.bool_]:
    """Which attempts count: those with an outcome, or the named score, and no reason for exclusion.

    Args:
        table: A tidy table.
        score: A column of scores that takes the place of the outcome.

    Example:
        >>> from benchlib import analysis, load
        >>> table = load("data/defects4j-saturation/no-fault-localization.csv")
        >>> int(analysis.has_result(table).sum())
        853
    """
    if table.solved.dtype.kind != "b" and not table.solved.dropna().isin([True, False]).all():
        raise DataError("The column 'solved' must hold true, false or nothing.")
    counts = ~np.asarray(table[score or "solved"].array.isna())
    if "excluded" in table and (flagged := ~np.asarray(table.excluded.array.isna())).any():
        counts[flagged] &= (table.excluded[flagged] == "").to_numpy(dtype=bool)
    return counts


def known(table: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    """Those of the columns that the table has, with at least one value.

    Args:
        table: A tidy table.
        columns: The names to look for.

    Example:
        >>> from benchlib import analysis, load
        >>> table = load("data/defects4j-saturation/no-fault-localization.csv")
        >>> analysis.known(table, ["cost_usd", "leakage"])
        ['cost_usd']
    """
    return [name for name in columns if name in table and not np.all(table[name].array.isna())]


def numbers(table: pd.DataFrame, column: str) -> Floats:
    """A column of amounts, with NaN where one is unknown."""
    _require(table, [column])
    try:
        values = table[column].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise DataError(f"The column {column!r} must hold numbers: {error}.") from None
    if (wrong := (values < 0) | np.isinf(values)).any():
        raise DataError(f"The column {column!r} holds {values[wrong][0]:g}, which is not an amount.")
    return values


def pair(a: pd.DataFrame, b: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of the tasks that two per-task tables share, in the same order."""
    if a.index.equals(b.index):
        return a, b
    # A's tasks are distinct and come first, so a task of B that is among them gets its row number in A.
    places = pd.factorize(a.index.append(b.index))[0][len(a) :]
    shared = places < len(a)
    return a.iloc[places[shared]], b[shared]


def with_scores(rows: pd.DataFrame, chosen: NDArray[np.bool_]) -> pd.DataFrame:
    """The chosen tasks, each with its `score`."""
    rows = rows if chosen.all() else rows[chosen]
    return rows.assign(score=rows.successes.to_numpy() / rows.trials.to_numpy())


def extremes(rows: pd.DataFrame, scale: Scale | None = None) -> tuple[Floats, Floats]:
    """Each task's score if its attempts without a result had all failed, and if they had all succeeded."""
    successes, trials, missing = (rows[name].to_numpy() for name in ("successes", "trials", "missing"))
    low, high = (scale.low, scale.high) if scale else (0, 1)
    return (successes + low * missing) / (trials + missing), (successes + high * missing) / (trials + missing)


def projects(rows: pd.DataFrame, resample: Resample) -> NDArray[np.object_] | None:
    """The groups to resample, or None for single tasks."""
    if resample not in ("task", "project"):
        raise DataError(f"Cannot resample by {resample!r}. Choose from: task, project.")
    if resample == "task":
        return None
    if DRAW in rows:
        raise DataError(
            "The run had a stopping rule, which holds for tasks and not projects. Resample tasks."
        )
    return rows.project.to_numpy(dtype=object) if "project" in rows else np.full(len(rows), None)


def has_projects(rows: pd.DataFrame) -> bool:
    """Whether every task has a project, there are several, and they are not just the tasks again.

    A run with a stopping rule counts as having none, since no interval by project is valid for it.
    """
    if DRAW in rows:
        return False
    names = np.asarray(rows.project.unique() if "project" in rows else [], dtype=object)
    return 1 < len(names) < len(rows) and not pd.isna(names).any() and "" not in set(names)


def _require(table: pd.DataFrame, columns: list[str]) -> None:
    if absent := [name for name in columns if name not in table]:
        raise DataError(f"The table has no column {absent[0]!r}.")
    if table.empty:
        raise DataError("The table has no attempts.")
