"""From a pilot to the tasks and trials that a comparison needs.

For each number of trials, the plan gives the tasks needed, their range over the 95% interval of the pilot's
discordance, the attempts of both campaigns together, and what the pilot's own number of tasks detects. Plans
for more than one trial need repeated trials in every campaign of the pilot.

| pilot | assumption |
|---|---|
| two campaigns | the study's campaigns disagree as these do |
| more than two | they disagree as the average pair does |
| one campaign with repeated trials | they disagree as two runs of it do, which gives a lower limit |
| one run of one campaign | the other is as good and independent of it, which usually overstates the need |
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import pandas as pd

from benchlib.analysis.purchases import Advice, advise
from benchlib.analysis.tasks import Tasks, by_campaign, scale_of
from benchlib.analysis.variance import difference_variance, score_variance
from benchlib.stats.base import DataError, Result, counted, format_value, points, records
from benchlib.stats.means import score_interval
from benchlib.stats.power import detectable_difference, least_discordance, tasks_needed
from benchlib.stats.variance import Variance

__all__ = ["Design", "SampleSize", "plan_sample_size"]

TRIALS = (1, 2, 3, 5, 10)


class Design(NamedTuple):
    """One way to reach the power."""

    trials: int
    tasks: int
    low: int
    """The tasks at the two ends of the 95% interval for the pilot's discordance."""
    high: int
    attempts: int
    """Of both campaigns together."""
    discordance: float
    detectable: float
    """The smallest difference that the pilot's number of tasks detects. NaN if there is none."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SampleSize(Result):
    """The designs that find `difference` with the given power. `n` counts the pilot's tasks."""

    difference: float
    power: float
    alpha: float
    designs: tuple[Design, ...]
    assumption: str
    variance: Variance | None = None
    """That of the pilot's differences or, if it has one campaign, of its score."""
    advice: Advice | None = None

    def summary(self) -> str:
        ways = ", or ".join(
            f"{counted(design.tasks, 'task')} with {counted(design.trials, 'trial')} each"
            for design in dict.fromkeys([self.designs[0], self.designs[-1]])
        )
        return (
            f"Detecting a difference of {points(self.difference)} with {100 * self.power:g}% power at the "
            f"{100 * self.alpha:g}% level takes {ways}.\n{self.assumption}"
        ) + "".join(
            f"\n{text}"
            for text in (self.variance and self.variance.summary(), self.describe_advice())
            if text
        )

    def describe_advice(self) -> str:
        if not self.advice:
            return ""
        if self.advice.pilot.projects:
            return f"{self.advice} The table takes tasks as independent, and speaks only of these projects."
        if self.variance and self.variance.projects:
            return f"{self.advice} Only a pilot of two campaigns shows what further projects would buy."
        return str(self.advice)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.designs)

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values."""
        settings = {name: getattr(self, name) for name in ("difference", "power", "alpha", "assumption")}
        options = self.advice.options if self.advice else {}
        return settings | {
            "pilot_tasks": self.n,
            "excluded": dict(self.excluded),
            "designs": records(self.frame()),
            "variance": self.variance and self.variance.to_dict(),
            "buy": self.advice and self.advice.buy,
            "purchases": {way: each and each._asdict() for way, each in options.items()},
        }

    def table(self) -> pd.DataFrame:
        rows = [
            {
                "trials": design.trials,
                "tasks": f"{design.tasks:,}",
                "95% range": f"{design.low:,} to {design.high:,}",
                "attempts": f"{design.attempts:,}",
                "discordance": format_value(design.discordance),
                f"detected by {counted(self.n, 'task')}": points(design.detectable).replace(
                    "n/a points", "nothing"
                ),
            }
            for design in self.designs
        ]
        return pd.DataFrame(rows).iloc[:, list(range(6)) if self.n else [0, 1, 3, 4]]


def plan_sample_size(
    pilot: pd.DataFrame | float,
    difference: float,
    *,
    trials: Iterable[int] | None = None,
    power: float = 0.8,
    alpha: float = 0.05,
) -> SampleSize:
    """The tasks needed at each number of `trials`, from a tidy table or else from an assumed discordance.

    Two campaigns show how often systems disagree; of more, the average pair is taken. Repeated trials show
    how much of that is chance, which further trials average out.

    Args:
        pilot: A tidy table, or else the assumed discordance.
        difference: The true difference in success rate, as a fraction.
        trials: The numbers of trials a task to plan for.
        power: The chance of finding the difference.
        alpha: The significance level of the two-sided test.

    Formula:
        `stats.tasks_needed` at the discordance d - (1 - 1/k) c for k trials, where d is the discordance of
        one trial and c the part of it that is chance.

    Example:
        >>> from benchlib import analysis
        >>> analysis.plan_sample_size(0.2, 0.05).frame().tasks.tolist()
        [658]
    """
    if not 0 < difference <= 1:
        raise DataError(f"The difference is {difference:g}; give a fraction, such as 0.05 for five points.")
    sides: dict[str, Tasks] = {}
    if isinstance(pilot, pd.DataFrame):
        if scale_of(pilot):
            raise DataError("A plan needs attempts that pass or fail. Give --threshold to make scores so.")
        sides = by_campaign(pilot, ())
        disagreement, chance, assumption, excluded = _from_pilot(sides, pilot.task.nunique())
        tasks = len(disagreement)
    elif 0 <= pilot <= 1:
        disagreement, chance, excluded, tasks = pd.Series([float(pilot)]), None, {}, 0
        assumption = f"The campaigns are assumed to disagree on {max(pilot, difference):.1%} of tasks."
    else:
        raise DataError(
            f"The discordance is {pilot:g}; give a fraction, such as 0.2 for a fifth of the tasks."
        )
    counts = sorted(set(trials or ((1,) if chance is None else TRIALS)))
    if counts[0] < 1:
        raise DataError("A task needs at least one trial.")
    if chance is None and counts != [1]:
        raise DataError("Only a pilot that repeats trials in every campaign shows what further trials buy.")
    single = float(disagreement.mean())

    @cache
    def design(k: int) -> Design:
        values = disagreement if chance is None else disagreement - (1 - 1 / k) * chance
        mean = max(float(values.mean()), single / k)
        # A gain beyond the pilot's disagreement is taken to be steady to the same degree.
        worth = max(1.0, round(single / mean, 9)) if single else 1  # in independent trials
        least = least_discordance(difference, 0, worth)
        ends = score_interval(values, (min(0, values.min()), max(1, values.max()))) if tasks else (mean, mean)
        assumed = [min(1.0, max(least, value)) for value in (mean, ends[0], max(mean, ends[1]))]
        needed, low, high = (
            tasks_needed(difference, value, trials=k, power=power, alpha=alpha) for value in assumed
        )
        found = detectable_difference(tasks, min(1.0, mean), trials=worth, power=power, alpha=alpha)
        return Design(
            k, needed, min(low, needed), max(high, needed), 2 * k * needed, assumed[0], found.difference
        )

    variance = advice = None
    if sides := {name: each for name, each in sides.items() if len(each.scored)}:
        paired = difference_variance(sides) if len(sides) > 1 else None
        variance = paired if len(sides) > 1 else score_variance(*sides.values())
        usual = None if chance is None else round(min(each.scored.trials.median() for each in sides.values()))
        advice = advise(
            lambda k: design(k).tasks, variance.n if variance else tasks, usual, paired, power, alpha
        )
    return SampleSize(
        n=tasks,
        excluded=excluded,
        difference=difference,
        power=power,
        alpha=alpha,
        designs=tuple(map(design, counts)),
        variance=variance,
        advice=advice,
        assumption=assumption,
    )


def _from_pilot(
    pilot: dict[str, Tasks], tasks: int
) -> "tuple[pd.Series[float], pd.Series[float] | None, str, dict[str, int]]":
    """For each task, the chance that one trial of each side disagrees, and the part that is due to luck."""
    sides = {name: each.scored for name, each in pilot.items()}
    scores, trials = (
        pd.DataFrame({name: rows[column].set_axis(rows.index.astype(object)) for name, rows in sides.items()})
        for column in ("score", "trials")
    )
    usable = scores.count(axis="columns") >= min(2, len(sides))
    if not usable.any():
        where = " in two campaigns" if len(sides) > 1 else ""
        raise DataError(f"No task of the pilot has a result{where}.")
    scores, trials = scores[usable].dropna(axis="columns", how="all"), trials[usable]
    gaps = tasks - len(scores)
    excluded = {"tasks with too few results": gaps} if gaps else {}
    spread = scores * (1 - scores)
    variance = (spread * trials / (trials - 1).where(trials > 1))[scores.columns]
    chance = None
    if variance.notna().any().all():  # a task with one trial is taken to vary as its campaign's others do
        chance = 2 * variance.fillna(variance.mean()).where(scores.notna()).mean(axis="columns")
    size = counted(len(scores), "task")
    if len(sides) > 1:
        disagreement = 2 * scores.var(axis="columns") + 2 * spread.mean(axis="columns")
        who = "the two campaigns" if len(sides) == 2 else f"an average two of the {len(sides)} campaigns"
        assumption = f"In the pilot's {size}, single trials of {who} disagree on {disagreement.mean():.1%}."
    elif chance is not None:
        disagreement = chance
        assumption = (
            f"In the pilot's {size}, two runs of its one campaign disagree on {chance.mean():.1%}. Two "
            "different systems will disagree more, so these numbers are the least that it takes."
        )
    else:
        solved = scores.iloc[:, 0]
        disagreement = solved * (1 - solved.mean()) + (1 - solved) * solved.mean()
        assumption = (
            f"The pilot is one run of {size}, so the other campaign is taken to be as good and "
            f"independent: they disagree on {disagreement.mean():.1%}. Systems that fail alike need fewer."
        )
    if chance is None:
        assumption += " Repeat trials in the pilot to learn what further trials would buy."
    return disagreement, chance, assumption, excluded
