"""A family of pairs of campaigns, tested together and adjusted by Holm's method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchlib.analysis.matching import match
from benchlib.analysis.tasks import Resample, Tasks, extremes, projects
from benchlib.stats.all_pairs import AllPairs
from benchlib.stats.base import DataError
from benchlib.stats.means import Floats, group_sums
from benchlib.stats.multiple import holm
from benchlib.stats.paired import Difference
from benchlib.stats.sequential import Bets

__all__ = ["Field", "Pair", "Pairs", "could_overturn"]

Flags = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Pair:
    """Campaign `b` against `a`, on the tasks where both have a result."""

    a: str
    b: str
    difference: Difference
    p_holm: float

    @property
    def name(self) -> str:
        return f"{self.b} vs {self.a}"

    @property
    def significant(self) -> bool:
        return self.p_holm <= 1 - self.difference.level


class Field:
    """Campaigns side by side: arrays with a row a campaign and a column a task, and NaN for a gap."""

    def __init__(self, tasks: Mapping[str, Tasks]) -> None:
        self.tasks, self.names = tasks, np.array(list(tasks), dtype=object)
        self.scale = next(iter(tasks.values())).scale
        ids = [each.rows.index.to_numpy(dtype=object) for each in tasks.values()]
        columns, self.task_ids = pd.factorize(np.concatenate(ids))
        self._cells = np.repeat(np.arange(len(ids)), [len(each) for each in ids]), columns
        self.trials, self.missing = self._column("trials"), self._column("missing")
        self.scores = self._column("successes") / np.where(self.trials > 0, self.trials, np.nan)

    def places(self, names: Sequence[str]) -> NDArray[np.intp]:
        return np.asarray(pd.Index(self.names).get_indexer(pd.Index(names)), dtype=np.intp)

    @cached_property
    def shared(self) -> Flags:
        """Whether two campaigns have a result on the same task."""
        seen = (self.trials > 0).astype(float)
        return np.asarray(seen @ seen.T > 0)

    @cached_property
    def projects(self) -> NDArray[np.intp]:
        """A number for each task's project. Tasks without any result may lack one."""
        named = np.full(len(self.task_ids), None)
        each_row = np.concatenate(
            [np.asarray(projects(each.rows, "project")) for each in self.tasks.values()]
        )
        known = np.flatnonzero(~pd.isna(each_row))
        known = known[each_row[known] != ""][::-1]  # the first campaign's word stands
        named[self._cells[1][known]] = each_row[known]
        scored = (self.trials > 0).any(axis=0)
        group_sums(np.ones(scored.sum()), named[scored])  # refuses a task without a project
        return pd.factorize(named, use_na_sentinel=False)[0]

    @cached_property
    def shared_projects(self) -> NDArray[np.intp]:
        """The number of projects in which two campaigns have a result on the same task."""
        seen, counts = self.trials > 0, np.zeros((len(self.names),) * 2, dtype=np.intp)
        for project in range(self.projects.max() + 1):
            within = seen[:, self.projects == project].astype(float)
            counts += within @ within.T > 0
        return counts

    def extremes(self) -> tuple[Floats, Floats]:
        """The scores had every attempt without a result gone badly, and well."""
        worst, best = zip(*(extremes(each.rows, self.scale) for each in self.tasks.values()), strict=True)
        return self._spread(worst), self._spread(best)

    def bets(self, a: int, b: int, gaps: Floats) -> Bets | None:
        """A pair's `gaps` on each task as its stopping rule met them, if either campaign had one."""
        for name in self.names[[a, b]]:
            if design := self.tasks[name].design:
                drawn = gaps[pd.Index(self.task_ids).get_indexer(self.tasks[name].rows.index)]
                reach = self.scale.reach if self.scale else 1
                return design.bets(drawn[~np.isnan(drawn)], (-reach, reach))
        return None

    def _column(self, name: str) -> Floats:
        return self._spread([each.rows[name].to_numpy() for each in self.tasks.values()])

    def _spread(self, rows: Sequence[Floats]) -> Floats:
        spread = np.full((len(self.names), len(self.task_ids)), np.nan)
        spread[self._cells] = np.concatenate(rows)
        return spread


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Pairs(Sequence[Pair]):
    """Reads like a tuple of `Pair`s, but makes each only when asked. `frame()` has all their numbers."""

    campaigns: Field
    a: NDArray[np.intp]
    b: NDArray[np.intp]
    level: float = 0.95
    resample: Resample = "task"
    mid_p: bool = False
    seed: int = 0
    _made: dict[int, Pair] = field(default_factory=dict, init=False)

    @cached_property
    def tests(self) -> AllPairs:
        return self._tests(self.campaigns.scores, self.campaigns.scores, self.campaigns.trials)

    @cached_property
    def p_holm(self) -> Floats:
        return holm(self.tests.p_value) if len(self) else np.zeros(0)

    @cached_property
    def out_of_reach(self) -> bool:
        """Whether the projects are too few for any pair to differ among so many."""
        flips = self.tests.flips if len(self) else None
        return bool(flips and len(self) * flips.least_p(mid_p=self.mid_p).min() > 1 - self.level)

    @cached_property
    def differ(self) -> Flags:
        return np.zeros(len(self), dtype=bool) if self.out_of_reach else self.p_holm <= 1 - self.level

    def shared_projects(self) -> NDArray[np.intp]:
        """The number of projects on which each pair meets."""
        return np.asarray(self.campaigns.shared_projects[self.a, self.b])

    def by_project(self) -> Self:
        """A pair that shares one project only has no test, and is left out."""
        testable = self.shared_projects() > 1
        return replace(self, a=self.a[testable], b=self.b[testable], resample="project")

    def extremes(self) -> tuple[AllPairs, AllPairs]:
        """The tests had every attempt without a result gone against B, and for B."""
        worst, best = self.campaigns.extremes()
        attempts = self.campaigns.trials + self.campaigns.missing
        return self._tests(best, worst, attempts), self._tests(worst, best, attempts)

    def names(self, chosen: Flags) -> list[str]:
        names = self.campaigns.names
        return [f"{b} vs {a}" for a, b in zip(names[self.a[chosen]], names[self.b[chosen]], strict=True)]

    def frame(self) -> pd.DataFrame:
        return self._frame.copy()

    @cached_property
    def _frame(self) -> pd.DataFrame:
        columns = ["a", "b", "tasks", "only_a", "only_b", "difference", "low", "high", "p_value", "p_holm"]
        if not len(self):
            return pd.DataFrame(columns=columns)
        tests, names = self.tests, self.campaigns.names
        only = [
            count.astype(int) if tests.single.all() else np.where(tests.single, count, np.nan)
            for count in tests.discordant
        ]
        ends = tests.interval(self.level)
        values = names[self.a], names[self.b], tests.tasks.astype(int), *only, tests.estimate, *ends
        return pd.DataFrame(dict(zip(columns, (*values, tests.p_value, self.p_holm), strict=True)))

    def _tests(self, first: Floats, second: Floats, trials: Floats) -> AllPairs:
        scale, by_project = self.campaigns.scale, self.resample == "project"
        if by_project and (alone := self.shared_projects() < 2).any():
            raise DataError(
                f"The shared tasks of {self.names(alone)[0]} are of one project, so projects cannot be "
                "resampled. Resample tasks."
            )
        repeats = (trials > 1).astype(float) @ (trials > 0).astype(float).T
        sequential = {}
        if any(each.design for each in self.campaigns.tasks.values()):
            for at, (a, b) in enumerate(zip(self.a, self.b, strict=True)):
                if bets := self.campaigns.bets(a, b, second[b] - first[a]):
                    sequential[at] = bets
        return AllPairs(
            first=first,
            second=second,
            a=self.a,
            b=self.b,
            single=((repeats + repeats.T)[self.a, self.b] == 0) & (scale is None),
            reach=scale.reach if scale else None,
            groups=self.campaigns.projects if by_project else None,
            mid_p=self.mid_p,
            seed=self.seed,
            sequential=sequential,
        )

    def __len__(self) -> int:
        return len(self.a)

    @overload
    def __getitem__(self, index: int) -> Pair: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Pair, ...]: ...
    def __getitem__(self, index: int | slice) -> Pair | tuple[Pair, ...]:
        if isinstance(index, slice):
            return tuple(self[at] for at in range(len(self))[index])
        if (at := range(len(self))[index]) not in self._made:
            a, b = self.campaigns.names[[self.a[at], self.b[at]]]
            difference = match(self.campaigns.tasks[a], self.campaigns.tasks[b]).difference(
                level=self.level, resample=self.resample, mid_p=self.mid_p, seed=self.seed
            )
            self._made[at] = Pair(a, b, difference, float(self.p_holm[at]))
        return self._made[at]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pairs | tuple) and len(self) == len(other) and self[:] == other[:]

    def __add__(self, other: Sequence[Pair]) -> tuple[Pair, ...]:
        return (*self, *other)

    def __repr__(self) -> str:
        return repr(self.frame())

    __hash__ = object.__hash__


def could_overturn(families: Sequence[Pairs], differ: Flags) -> Flags:
    """For the pairs of all `families`, adjusted as one: could attempts without a result change `differ`?"""
    if not any((each.campaigns.missing > 0).any() for each in families if len(each)):
        return np.zeros(len(differ), dtype=bool)
    ends = [each.extremes() for each in families if len(each)]
    low, high = (np.concatenate([both[side].estimate for both in ends]) for side in (0, 1))
    ps = np.array([np.concatenate([both[side].p_value for both in ends]) for side in (0, 1)])
    weakest, strongest = holm(np.where(low * high > 0, ps.max(axis=0), 1)), holm(ps.min(axis=0))
    alpha = 1 - families[0].level
    return np.asarray((low < high) & np.where(differ, weakest > alpha, strongest <= alpha))
