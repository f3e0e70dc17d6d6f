"""Rates and paired differences within groups of tasks, and whether they vary between the groups.

The baseline is A in `compare`, and the first-ranked system in `summary`. With one system, the test between
groups is of its rate. With several, it is run for each against the baseline, and adjusted. Holm's adjustment
also covers the differences of all groups and systems together. With `resample="project"`, a group that lies
within one project is resampled by task.

Categories keep their own order. Numbers with at most eight values get a group for each value; other numbers
and dates are put in bins. Tasks without a value form the group `(unknown)`, which is shown but is not in the
test. A column that differs between a task's attempts, such as `turns`, is refused.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from benchlib.analysis.groups import UNKNOWN
from benchlib.analysis.pairs import Pairs, could_overturn
from benchlib.analysis.pairwise import Pairwise, some, tested_pairs
from benchlib.analysis.stopped import counted_attempts, had_rule
from benchlib.analysis.task_groups import TaskGroups
from benchlib.analysis.tasks import Scale, by_task, has_projects, pair
from benchlib.stats.base import Result, brief, counted, format_p, records
from benchlib.stats.heterogeneity import heterogeneity
from benchlib.stats.multiple import holm

__all__ = ["Breakdown", "break_down"]

_SMALL = 10  # tasks


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Breakdown(Result):
    """Every system in every group, and its difference from the `baseline` there."""

    groups: TaskGroups
    systems: tuple[str, ...]
    baseline: str
    parts: Mapping[str, Pairwise]
    """The groups that have a result, in order."""
    tests: pd.DataFrame
    """A row a system: does its difference from the baseline vary? With a single system, does its rate?"""
    scale: Scale | None
    has_projects: bool
    level: float

    @cached_property
    def _families(self) -> dict[str, Pairs]:
        return {group: part.family for group, part in self.parts.items() if part.pairs}

    @cached_property
    def differences(self) -> pd.DataFrame:
        """`b` minus the baseline `a`, a row for each group and system. Holm's adjustment covers them all."""
        frames = [each.frame().assign(group=group) for group, each in self._families.items()]
        if not frames:
            return next(iter(self.parts.values())).frame().assign(group=None)
        frame = pd.concat(frames, ignore_index=True)
        return frame.assign(p_holm=holm(frame.p_value))

    def frame(self) -> pd.DataFrame:
        """The rates, a row for each group and system."""
        rows = [
            (group, name, rate.n, rate.estimate, *rate.interval, sum(rate.excluded.values()), *rate.bounds)
            for group, part in self.parts.items()
            for name in self.systems
            if (rate := part.rates.get(name))
        ]
        columns = ["group", "system", "tasks", "rate", "low", "high", "left_out", "at_least", "at_most"]
        return pd.DataFrame(rows, columns=columns)

    def caveats(self) -> dict[str, str]:
        found, gaps, alpha = {}, self.differences, 1 - self.level
        names = np.array([f"{row.b} in {row.group}" for row in gaps.itertuples()], dtype=object)
        differ = gaps.p_holm.to_numpy(dtype=float) <= alpha
        if unknown := int((self.groups.labels == UNKNOWN).sum()):
            found["unknown"] = f"Without a value, and so not in the test: {counted(unknown, 'task')}."
        if small := [group for group, part in self.parts.items() if part.n < _SMALL]:
            found["small"] = f"These groups have fewer than {_SMALL} tasks and say little: {some(small)}."
        if self.has_projects and (differ.any() or (self.tests.p_holm <= alpha).any()):
            found["project"] = (
                "The test between groups takes tasks as independent, so what it finds may be a difference "
                "between the groups' projects."
            )
            if lost := list(names[differ & ~self._differ_by_project()]):
                found["project"] += f" Significant by task only: {some(lost)}."
        if unsettled := list(names[could_overturn(list(self._families.values()), differ)]):
            found["no_result"] = (
                f"Attempts without a result could overturn the conclusion on {some(unsettled)}."
            )
        return found

    def _differ_by_project(self) -> Any:
        p_values = [np.zeros(0)]
        for group, family in self._families.items():
            part, found = self.parts[group], np.ones(len(family))
            if part.resample == "project":
                found = family.tests.p_value
            elif wide := part.pairs_by_project:
                found[family.shared_projects() > 1] = wide.tests.p_value
            p_values.append(found)
        return holm(np.concatenate(p_values)) <= 1 - self.level

    def summary(self) -> str:
        by, tests, gaps = self.groups.name, self.tests, self.differences
        varying = list(tests.index[tests.p_holm <= 1 - self.level])
        sentences = [f"By {by}: {counted(len(self.parts), 'group')}."]
        if any(part.had_rule for part in self.parts.values()):
            sentences.append("The run had a stopping rule, under which no test between groups is valid.")
        elif tests.empty:
            sentences.append("Fewer than two groups can be compared, so there is no test between them.")
        elif len(self.systems) <= 2:
            what = "difference" if len(self.systems) == 2 else "mean" if self.scale else "success rate"
            finding = "varies" if varying else "is not shown to vary"
            sentences.append(f"The {what} {finding} between them (p = {format_p(tests.p_value.iloc[0])}).")
        else:
            sentences.append(
                f"The difference from {self.baseline} varies between them for {len(varying):,} of "
                f"{counted(len(tests), 'system')} after Holm's adjustment "
                f"(smallest adjusted p = {format_p(tests.p_holm.min())})"
                + (f": {some(varying)}." if varying else ".")
            )
        if len(gaps):
            sentences.append(
                f"Differences from {self.baseline} within a group that are significant after adjustment: "
                f"{(gaps.p_holm <= 1 - self.level).sum():,} of {len(gaps):,}."
            )
        return " ".join([*sentences, *self.caveats().values()])

    def table(self) -> pd.DataFrame:
        gaps = {(row["group"], row["b"]): row for row in self.differences.to_dict("records")}
        rows = []
        for row in self.frame().to_dict("records"):
            cells = {
                self.groups.name.capitalize(): row["group"],
                "System": row["system"],
                "Tasks": row["tasks"],
            }
            rate = brief((row["rate"], row["low"], row["high"]), "number" if self.scale else "percent")
            cells["Mean" if self.scale else "Success rate"] = rate
            if gap := gaps.get((row["group"], row["system"])):
                ends = gap["difference"], gap["low"], gap["high"]
                cells["Paired difference"] = brief(ends, "number" if self.scale else "points")
                cells["Holm p"] = format_p(gap["p_holm"])
            rows.append(cells | {"Left out": row["left_out"]})
        table = pd.DataFrame(rows).fillna("")
        left_out = table.pop("Left out")
        table = table.assign(**{"Left out": left_out}) if left_out.any() else table
        return table if len(self.systems) > 1 else table.drop(columns="System")

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values."""
        return {
            "column": self.groups.column,
            "baseline": self.baseline,
            "groups": list(self.parts),
            "rates": records(self.frame()),
            "differences": records(self.differences),
            "heterogeneity": records(self.tests.reset_index()),
            "caveats": self.caveats(),
        }


def break_down(
    tables: Mapping[str, pd.DataFrame], groups: TaskGroups, scale: Scale | None, **settings: Any
) -> Breakdown:
    """`tables` has each system's attempts, the baseline's first. `settings` are those of `tested_pairs`."""
    tables = {name: counted_attempts(rows) for name, rows in tables.items()}
    (baseline, *others), parts = tables, {}
    within = {name: groups.labels.reindex(rows.task).cat.codes.to_numpy() for name, rows in tables.items()}
    for code, group in enumerate(groups.labels.cat.categories):
        chosen = {name: rows[within[name] == code] for name, rows in tables.items()}
        every = {name: by_task(rows, (), scale) for name, rows in chosen.items() if len(rows)}
        scored = {name: each.scored for name, each in every.items() if len(each.scored)}
        if not scored:
            continue
        shared = {
            name: pair(scored[baseline], scored[name])[0] for name in others if {baseline, name} <= {*scored}
        }
        shared = {name: rows for name, rows in shared.items() if len(rows)}
        # A group within one project can only speak of that project's tasks.
        several = settings["resample"] == "project" and all(
            map(has_projects, [*scored.values(), *shared.values()])
        )
        own: dict[str, Any] = settings | {"resample": "project" if several else "task"}
        parts[group] = tested_pairs(every, [(baseline, name) for name in shared], **own)
    whole = {name: by_task(rows, (), scale).scored for name, rows in tables.items()}
    projects = whole[baseline].reindex(columns=["project"]).project
    by_projects = (
        projects.nunique() == len(parts) == len({*zip(projects, groups.labels[projects.index], strict=True)})
    )
    return Breakdown(
        n=len(groups.labels),
        groups=groups,
        systems=tuple(tables),
        baseline=baseline,
        parts=parts,
        tests=_tests(whole, groups, scale).head(0 if any(map(had_rule, tables.values())) else len(tables)),
        scale=scale,
        has_projects=has_projects(whole[baseline]) and not by_projects,
        level=settings["level"],
    )


def _tests(whole: Mapping[str, pd.DataFrame], groups: TaskGroups, scale: Scale | None) -> pd.DataFrame:
    (baseline, *others), rows = whole, {}
    for name in others or [baseline]:
        first, second = pair(whole[baseline], whole[name])
        values = second.score.to_numpy() - (first.score.to_numpy() if others else 0)
        labels = groups.labels[second.index].to_numpy(dtype=object)
        values, labels = values[labels != UNKNOWN], labels[labels != UNKNOWN]
        if len(set(labels)) > 1:
            limits = (values.min(), values.max()) if scale else (-1 if others else 0, 1)
            found = heterogeneity(values, labels, limits)
            rows[name] = (found.n, found.groups, found.statistic, found.p_value)
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=["tasks", "groups", "statistic", "p_value"])
    return frame.assign(p_holm=holm(frame.p_value)).rename_axis("system")
