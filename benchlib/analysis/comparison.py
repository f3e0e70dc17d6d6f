"""Everything that two campaigns on the same tasks say about each other."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from benchlib.analysis.by_group import Breakdown, break_down
from benchlib.analysis.caveats import caveats, project_sentence
from benchlib.analysis.matching import NO_RESULT, ONLY_A, ONLY_B, MatchedTasks, extreme_differences, match
from benchlib.analysis.stopped import describe_stop
from benchlib.analysis.task_groups import TaskGroups
from benchlib.analysis.tasks import (
    MEASURES,
    Resample,
    Scale,
    Tasks,
    by_task,
    has_projects,
    pair,
    projects,
    scale_of,
)
from benchlib.stats.amounts import total_ratio
from benchlib.stats.base import Estimate, counted, finite, format_p, format_value, points
from benchlib.stats.paired import Cells, Difference, Ratio, paired_ratio
from benchlib.stats.power import Detectable
from benchlib.stats.rates import Rate

__all__ = ["Comparison", "compare"]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Comparison(Difference):
    """B against A. `estimate` is B's success rate minus A's on the `n` tasks where both have a result."""

    a: Rate
    """A's rate on all its tasks, paired or not."""
    b: Rate
    tasks_a: pd.DataFrame
    """A's side of the pairs, a row a task."""
    tasks_b: pd.DataFrame
    bounds: tuple[float, float]
    """The difference on all shared tasks, had every attempt without a result gone against B, and for B."""
    detectable: Detectable
    ratios: Mapping[str, Ratio]
    """B over A, for those of `cost_usd`, `turns` and `agent_seconds` that both sides measured."""
    seed: int
    totals: Mapping[str, Estimate] = field(default_factory=dict)
    """B's total over A's, for the same measures."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """For a measure that has no ratio because of zeros, a sentence that says so."""
    by_project: "Comparison | None" = None
    """The same comparison as a claim about other projects, where tasks have projects and were resampled."""
    extremes: tuple[Difference, Difference] | None = None
    """The comparisons behind `bounds`, where an attempt at a shared task has no result."""
    unpaired_extremes: tuple[Difference, Difference] | None = None
    """The same on the tasks of either side, where some were attempted by one side only."""
    unsubmitted: tuple[int, int] = (0, 0)
    """The paired tasks that A, and B, never submitted. They count as failures."""
    submitted: "Comparison | None" = None
    """Where there are such tasks, the comparison on those that both submitted, if any."""
    scale: Scale | None = None
    """If given, the rates are mean scores, and the difference is in their unit."""
    by_group: Breakdown | None = None
    stopped: str = ""
    """What to know if either campaign ran under a stopping rule."""

    @property
    def difference(self) -> float:
        return self.estimate

    @property
    def paired_rates(self) -> tuple[float, float]:
        return float(self.tasks_a.score.mean()), float(self.tasks_b.score.mean())

    @property
    def excluded_beyond(self) -> float:
        """The equivalence bound rounded up to a tenth of a point, so that a sentence about it stays true."""
        if self.scale:
            return self.equivalence_bound * 1.005
        return math.ceil(1000 * self.equivalence_bound) / 1000

    def size(self, difference: float) -> str:
        """The size of a difference, in the comparison's unit."""
        return format_value(abs(difference)) if self.scale else points(difference)

    def caveats(self) -> dict[str, str]:
        """What the answer depends on, as sentences under `unsubmitted`, `project`, `no_result` and so on."""
        thin = super().caveat()
        stopped = {"stopped": self.stopped} if self.stopped else {}
        return stopped | caveats(self) | ({"thin_evidence": thin} if thin else {})

    def caveat(self) -> str:
        """All the `caveats` as one text."""
        return " ".join(self.caveats().values())

    def headline(self) -> str:
        """The answer in one sentence, and its caveats."""
        a, b = (format_value(rate, self.a.unit) for rate in self.paired_rates)
        verb, again = (f"has a mean {self.scale.name} of", "of") if self.scale else ("succeeds on", "on")
        finding = (
            "a significant difference" if self.p_value <= 1 - self.level else "no significant difference"
        )
        return (
            f"On {counted(self.n, 'paired task')}, {self.b.name} {verb} {b} and {self.a.name} {again} {a}: "
            f"{finding}, {Estimate.__str__(self)}, p = {format_p(self.p_value)}. {self.caveat()}"
        ).strip()

    def summary(self) -> str:
        cells = "Trials are repeated, so each task counts once, with its share of successes."
        detectable = str(self.detectable)
        if self.scale:
            cells = "Each task counts once, with its mean score."
            detectable = (
                f"The smallest difference detected with 80% power is {self.size(self.detectable.difference)}."
            )
        elif self.cells:
            cells = "Solved by both: {:,}; only A: {:,}; only B: {:,}; neither: {:,}.".format(*self.cells)
        excludes = f"The data exclude a difference beyond {self.size(self.excluded_beyond)} (90% interval)."
        if not self.scale and self.excluded_beyond >= 1:
            excludes = "The data put no limit on the size of the difference (90% interval)."
        return "\n".join(
            [
                self.headline(),
                *([project_sentence(self)] if self.by_project and "project" not in self.caveats() else []),
                f"A is {self.a.name}, B is {self.b.name}. Method: {self.test}, {self.method}.",
                cells,
                excludes,
                *([] if self.stopped else [detectable]),
                *self.notes.values(),
            ]
        )

    def left_out(self) -> str:
        notes = [super().left_out().replace("Left out", "Tasks left out")]
        notes += [
            f"Attempts of {side} l{rate.left_out()[1:]}"
            for side, rate in (("A", self.a), ("B", self.b))
            if rate.excluded
        ]
        if self.bounds[1] > self.bounds[0]:
            low, high = (format_value(bound, self.unit) for bound in self.bounds)
            unit = "" if self.scale else " points"
            notes.append(f"Whatever their outcomes, the difference would be from {low} to {high}{unit}.")
        return "".join(f"\n{note}" for note in notes if note)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"estimate": row.estimate, "low": row.low, "high": row.high, "n": row.n, "p_value": p_value}
            for row, p_value in self._rows().values()
        ).set_axis(list(self._rows()))

    def table(self) -> pd.DataFrame:
        rows = [
            (
                format_value(row.estimate, row.unit),
                " to ".join(format_value(end, row.unit) for end in row.interval),
                f"{row.n:,}",
                "" if math.isnan(p_value) else format_p(p_value),
            )
            for row, p_value in self._rows().values()
        ]
        heading = f"{100 * self.level:g}% CI"
        table = pd.DataFrame(rows, list(self._rows()), ["estimate", heading, "tasks", "p"])
        if self.by_project:
            wide = self.by_project.table().reindex(table.index, fill_value="")
            table[["by project", "p by project"]] = wide[[heading, "p"]]
        return table

    def _rows(self) -> dict[str, tuple[Estimate, float]]:
        both, measure = self.submitted, f"mean {self.scale.name}" if self.scale else "success"
        return {
            f"{measure} of A": (self.a, math.nan),
            f"{measure} of B": (self.b, math.nan),
            "B minus A" if self.scale else "B minus A, points": (self, self.p_value),
            **({"B minus A, where both submitted": (both, both.p_value)} if both else {}),
            **{f"{ratio.name}, median B/A": (ratio, ratio.p_value) for ratio in self.ratios.values()},
            **{f"{total.name}, total B/A": (total, math.nan) for total in self.totals.values()},
        }

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values. What is undefined or unbounded is None."""
        sides = zip("ab", (self.a, self.b), self.paired_rates, strict=True)
        return {
            "pairs": self.n,
            **(self.cells._asdict() if self.cells else dict.fromkeys(Cells._fields)),
            "difference": self.estimate,
            "interval": list(self.interval),
            "p_value": self.p_value,
            "level": self.level,
            "test": self.test,
            "interval_method": self.method,
            "seed": self.seed,
            "equivalence_bound": self.equivalence_bound,
            "detectable_difference": finite(self.detectable.difference),
            "assumed_discordance": self.detectable.discordance,
            "tasks_only_in_a": self.excluded.get(ONLY_A, 0),
            "tasks_only_in_b": self.excluded.get(ONLY_B, 0),
            "tasks_without_result": self.excluded.get(NO_RESULT, 0),
            "difference_bounds": list(self.bounds),
            **{
                side: {
                    "campaign": rate.name,
                    "tasks": rate.n,
                    "rate": rate.estimate,
                    "interval": list(rate.interval),
                    "paired_rate": paired,
                    "excluded": dict(rate.excluded),
                    "bounds": list(rate.bounds),
                }
                for side, rate, paired in sides
            },
            "ratios": {
                column: {
                    "pairs": ratio.n,
                    "median_ratio": finite(ratio.estimate),
                    "interval": [finite(end) for end in ratio.interval],
                    **{name: getattr(ratio, name) for name in ("higher", "lower", "ties", "p_value")},
                }
                for column, ratio in self.ratios.items()
            },
            "total_ratios": {
                column: {"ratio": total.estimate, "interval": [finite(end) for end in total.interval]}
                for column, total in self.totals.items()
            },
            "notes": dict(self.notes),
            "caveats": self.caveats(),
            "by_project": self.by_project.to_dict() if self.by_project else None,
            "interval_bounds": [self.extremes[0].low, self.extremes[1].high] if self.extremes else None,
            "unsubmitted": dict(zip("ab", self.unsubmitted, strict=True)),
            "both_submitted": self.submitted.to_dict() if self.submitted else None,
            "score": self.scale.column if self.scale else None,
            "by_group": self.by_group.to_dict() if self.by_group else None,
        }

    def __repr__(self) -> str:
        return super().__repr__() + (f"\n\n{self.by_group!r}" if self.by_group else "")

    def _repr_html_(self) -> str:
        return super()._repr_html_() + (self.by_group._repr_html_() if self.by_group else "")

    def __str__(self) -> str:
        return repr(self)


def compare(
    a: pd.DataFrame,
    b: pd.DataFrame,
    *,
    level: float = 0.95,
    resample: Resample = "task",
    mid_p: bool = False,
    seed: int = 0,
    score: str | None = None,
    groups: TaskGroups | None = None,
) -> Comparison:
    """Pair two campaigns' tidy tables on task, and compare their success, cost, turns and time.

    Resample by project when the claim is about other projects, not about other tasks of these.

    Args:
        a: The baseline's tidy table.
        b: The other campaign's.
        level: The confidence level of intervals.
        resample: What is taken as independent: "task" or "project".
        mid_p: Use McNemar's mid-p test in place of the exact one.
        seed: The seed of the random steps.
        score: A column of numbers whose means are compared in place of success.
        groups: Groups of tasks to compare within. `benchlib.compare` makes them from `by=`.

    Formula:
        The mean over shared tasks of B's score minus A's, as in `stats.paired_difference`. Cost, turns and
        time are compared as in `stats.paired_ratio`.

    Example:
        >>> from benchlib import analysis, load
        >>> a, b = load("data/silent/none.csv"), load("data/silent/naive.csv")
        >>> round(analysis.compare(a, b).difference, 2)
        0.28
    """
    scale = None
    if score or scale_of(a) or scale_of(b):
        sides = [scale_of(table, score or "score") for table in (a, b)]
        ends = [end for each in sides if each for end in (each.low, each.high)]
        scale = sides[0] and Scale(sides[0].column, min(ends), max(ends))
    first, second = by_task(a, scale=scale), by_task(b, scale=scale)
    if first.campaign == second.campaign:
        first = replace(first, campaign=f"{first.campaign} (A)")
        second = replace(second, campaign=f"{second.campaign} (B)")
    settings: dict[str, Any] = {"level": level, "resample": resample, "mid_p": mid_p, "seed": seed}
    first, second = _with_projects(first, second), _with_projects(second, first)
    result = _qualified(first, second, settings)
    if groups:
        tables = {
            side.campaign: table.assign(
                campaign=side.campaign, project=table.task.map(side.rows.get("project", {}))
            )
            for side, table in ((first, a), (second, b))
        }
        result = replace(result, by_group=break_down(tables, groups, scale, **settings))
    if not (first.unsubmitted or second.unsubmitted):
        return result
    paired = result.tasks_a.index
    absent_a, absent_b = (paired.isin(side.unsubmitted) for side in (first, second))
    ran = paired[~(absent_a | absent_b)]
    ran_a, ran_b = (
        replace(side, rows=side.rows.loc[ran], excluded={}, unsubmitted=()) for side in (first, second)
    )
    return replace(
        result,
        unsubmitted=(int(absent_a.sum()), int(absent_b.sum())),
        submitted=_qualified(ran_a, ran_b, settings) if 0 < len(ran) < len(paired) else None,
    )


def _with_projects(side: Tasks, other: Tasks) -> Tasks:
    """A file that names no project takes those of the other."""
    named = "project" in side.rows and any(pd.notna(name) and name != "" for name in side.rows.project.array)
    if named or not has_projects(other.rows):
        return side
    return replace(side, rows=side.rows.assign(project=other.rows.project))


def _qualified(a: Tasks, b: Tasks, settings: dict[str, Any]) -> Comparison:
    """The comparison, with the others that show what it depends on."""
    a.require_results()
    b.require_results()
    matched = match(a, b)
    result = _compared(a, b, matched, **settings)
    over_tasks, over_projects = settings.copy(), settings.copy()
    over_tasks["resample"], over_projects["resample"] = "task", "project"
    if settings["resample"] == "task" and all(map(has_projects, (a.scored, b.scored, result.tasks_a))):
        result = replace(result, by_project=_compared(a, b, matched, **over_projects))
    if result.bounds[0] < result.bounds[1]:
        result = replace(
            result,
            extremes=extreme_differences(
                *pair(a.rows, b.rows), scale=a.scale, design=matched.design, **settings
            ),
        )
    if result.excluded.keys() & {ONLY_A, ONLY_B} and not matched.design:
        counts = ["successes", "trials", "missing"]
        sides = (
            rows.fillna({"successes": 0, "trials": 0, "missing": 1})
            for rows in a.rows[counts].align(b.rows[counts], axis="index")
        )
        result = replace(result, unpaired_extremes=extreme_differences(*sides, scale=a.scale, **over_tasks))
    return result


def _compared(
    a: Tasks, b: Tasks, matched: MatchedTasks, *, level: float, resample: Resample, mid_p: bool, seed: int
) -> Comparison:
    rates = [side.rate(level=level, resample=resample, seed=seed) for side in (a, b)]
    difference = matched.difference(level=level, resample=resample, mid_p=mid_p, seed=seed)
    names, ratios, totals, notes = projects(matched.a, resample), {}, {}, {}
    groups = None if names is None else pd.factorize(names)[0]
    for column, name in MEASURES.items():
        if column not in matched.a or column not in matched.b:
            continue
        of_a, of_b = matched.a[column].to_numpy(), matched.b[column].to_numpy()
        measured = ~np.isnan(of_a + of_b)
        within = None if groups is None else groups[measured]
        if not measured.any() or (within is not None and np.ptp(within) == 0):
            continue
        ratio = paired_ratio(of_a, of_b, groups=groups, level=level, seed=seed, name=name)
        if ratio.note:
            notes[column] = ratio.note
        elif matched.design:
            notes[column] = (
                f"B's total {name} is {format_value(of_b[measured].sum() / of_a[measured].sum())} times A's. "
                "It has no interval, as the run had a stopping rule."
            )
        else:
            ratios[column] = ratio
            totals[column] = total_ratio(
                of_a[measured], of_b[measured], groups=within, level=level, name=name
            )
    return Comparison(
        **vars(difference),
        a=rates[0],
        b=rates[1],
        tasks_a=matched.a,
        tasks_b=matched.b,
        bounds=matched.bounds,
        detectable=matched.detectable(difference, resample),
        ratios=ratios,
        totals=totals,
        notes=notes,
        scale=a.scale,
        seed=seed,
        stopped=describe_stop([a, b]).get("stopped", ""),
    )
