"""Tests and intervals that hold whenever one looks, and wherever one stops.

A gambler starts with 1 and bets, task by task, that the next value lies above some mean. If it is the true
mean the game is fair, and by Ville's inequality the wealth ever reaches 1 / alpha with a chance of at most
alpha. That holds for any stake that depends on earlier tasks alone, so the stakes affect only the power.

The stake is the larger of two: a share of Kelly's, which ends a clear case early, and the one that would just
reach the goal on the remaining tasks, which still decides a close case. The planned number of tasks must
therefore be fixed beforehand.

The interval holds the differences against which no gambler has won, on a grid of 0.4 points. Once 0 is ruled
out, so is everything beyond it. Two systems are equivalent once the 90% interval lies within the margin.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from benchlib.stats.base import DataError, Result, check_level, counted, format_value
from benchlib.stats.means import Floats

__all__ = ["Bets", "BettingTest", "Decision", "betting_test", "first_decisions", "still_covered"]

Decision = Literal["a", "b", "equivalent", "undecided"]

_MOST_AT_STAKE = 0.95  # of the wealth, on one task
_KELLY = 0.6  # the share of the stake that would have grown fastest so far
_FIRST_VARIANCE = 0.25  # assumed before the first task
_MEANS = np.arange(-250, 251) / 250  # those that an interval tries


def _log_wealth(values: Floats, means: ArrayLike, alpha: float, planned: int | None) -> Iterator[Floats]:
    """After each row of `values` in [-1, 1], the log wealth of bets that their mean exceeds `means`.

    The stake is the larger of two: a share of Kelly's, which ends a clear case early, and the one that
    would just reach 2 / alpha on the tasks that are left, which still decides a close one.
    """
    centre = np.asarray(means, dtype=float)
    shape = np.broadcast_shapes(values.shape[1:], centre.shape)
    wealth, total, squares = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    most, goal = _MOST_AT_STAKE / np.maximum(1 + centre, 1e-9), math.log(2 / alpha)
    for seen, value in enumerate(values):
        left = max(planned - seen, 1) if planned else max(seen, 100)
        variance = (_FIRST_VARIANCE + squares) / (seen + 1)
        needed = np.sqrt(np.maximum(goal - wealth, 0) * (2 / left) / variance)
        stake = np.minimum(most, np.maximum(needed, _KELLY * total / (squares + 1)))
        gain = value - centre
        wealth, total, squares = wealth + np.log1p(stake * gain), total + gain, squares + gain**2
        yield wealth


def _peaks(values: Floats, means: ArrayLike, alpha: float, planned: int | None) -> Floats:
    """The highest log wealth so far: a row before the first task, and one after each."""
    start = np.zeros(np.broadcast_shapes(values.shape[1:], np.shape(means)))
    return np.maximum.accumulate(np.array([start, *_log_wealth(values, means, alpha, planned)]))


@dataclass(frozen=True, eq=False)
class Bets:
    """Values within `limits` in their drawn order. Stakes are sized for `alpha` and `planned` tasks."""

    values: Floats
    limits: tuple[float, float] = (-1, 1)
    alpha: float = 0.05
    planned: int | None = None

    @cached_property
    def _sides(self) -> Floats:
        """The values on a scale from -1 to 1, beside their mirror image."""
        low, high = self.limits
        scaled = np.clip((2 * self.values - low - high) / (high - low), -1, 1)
        return np.column_stack([scaled, -scaled])

    @cached_property
    def p_value(self) -> float:
        """Against the middle of the limits, which for differences is 0."""
        peak = float(_peaks(self._sides, 0, self.alpha, self.planned)[-1].max())
        return min(1.0, 2 * math.exp(-peak))

    @cached_property
    def _against_each_mean(self) -> Floats:
        peaks = _peaks(self._sides[:, :, None], _MEANS, self.alpha, self.planned)
        middle = len(_MEANS) // 2
        # Evidence that the mean exceeds 0 is evidence that it exceeds anything less.
        peaks[..., :middle] = np.maximum(peaks[..., :middle], peaks[..., middle, None])
        return peaks

    def intervals(self, level: float = 0.95) -> Floats:
        """The lower and upper limit, a row before the first task and one after each. All hold together."""
        return self._limits(self._against_each_mean, level)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """The last of the `intervals`, widened to the mean of the values if it should miss that."""
        low, high = self._limits(self._against_each_mean[-1], level)
        mean = self.values.mean() if len(self.values) else low
        return float(min(low, mean)), float(max(high, mean))

    def _limits(self, peaks: Floats, level: float) -> Floats:
        check_level(level)
        excess = peaks - math.log(2 / (1 - level))
        kept = (excess < 0).argmax(axis=-1, keepdims=True)  # the least mean that is not rejected
        rejected = np.maximum(kept - 1, 0)
        over, under = (np.take_along_axis(excess, at, axis=-1) for at in (rejected, kept))
        share = over / np.maximum(over - under, 1e-12)
        ends = (_MEANS[rejected] + share * (_MEANS[kept] - _MEANS[rejected]))[..., 0] * [1, -1]
        low, high = self.limits
        return np.asarray((low + high + ends * (high - low)) / 2)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BettingTest(Result):
    """The first decision that a sequence of B minus A allows. `n` counts the tasks up to it."""

    decision: Decision
    evidence: float
    """Against equal rates: half the highest wealth so far, and at least 1. At 1 / alpha a side is better."""
    bets: Bets
    margin: float | None

    @property
    def tasks_used(self) -> int:
        return self.n

    @property
    def estimate(self) -> float:
        """The mean difference so far. At a stop it tends to overstate the gap."""
        return float(self.bets.values.mean()) if self.n else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Of B minus A, at the level 1 - alpha."""
        return self.bets.interval(1 - self.bets.alpha)

    def finding(self, a: str = "A", b: str = "B") -> str:
        """The decision in words."""
        if self.decision == "equivalent":
            return f"{a} and {b} are equivalent within {100 * (self.margin or 0):g} points"
        return {"a": f"{a} is better", "b": f"{b} is better"}.get(self.decision, "there is no decision")

    def describe_difference(self, a: str = "A", b: str = "B") -> str:
        value, low, high = (format_value(x, "points") for x in (self.estimate, *self.interval))
        interval = f"{100 * (1 - self.bets.alpha):.4g}% CI {low} to {high}, valid under stopping"
        return f"{b} minus {a} is {value} points ({interval})"

    def summary(self) -> str:
        return f"After {counted(self.n, 'task')}, {self.finding()}: {self.describe_difference()}."

    def frame(self) -> pd.DataFrame:
        """The mean difference and its interval after each task."""
        tasks, (low, high) = np.arange(1, self.n + 1), self.bets.intervals(1 - self.bets.alpha)[1:].T
        columns = {"difference": self.bets.values.cumsum() / tasks, "low": low, "high": high}
        return pd.DataFrame(columns, pd.Index(tasks, name="tasks"))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame()  # the sentence says it all


def betting_test(
    differences: ArrayLike, *, alpha: float = 0.05, margin: float | None = None, planned: int | None = None
) -> BettingTest:
    """Go through paired tasks until one side is better, or both are equivalent within `margin`.

    Args:
        differences: B's score minus A's on each task, from -1 to 1, in an order that was drawn at random.
        alpha: The chance of a false decision.
        margin: The largest difference that does not matter, as a fraction.
        planned: The most tasks that there will be. It must be fixed beforehand, and raises the power.

    Formula:
        W = the product over tasks of 1 + stake (D - m). B is better once W reaches 2 / alpha for m = 0, and
        A once it does with -D. They are equivalent once both have reached 1 / alpha for m = -margin. With r
        tasks left and v the mean of (D - m)^2 so far, the stake is the larger of sqrt(2 log(2 / (alpha W)) /
        (r v)) and 0.6 sum(D - m) / (1 + sum((D - m)^2)), and at most 0.95 / (1 + m).

    Example:
        >>> from benchlib import stats
        >>> stats.betting_test([1, 0, 1, 1, 0] * 20, planned=100).decision
        'b'
    """
    values = np.asarray(differences, dtype=float)
    if values.ndim != 1:
        raise DataError("A sequential test takes one difference for each task.")
    decisions, used = first_decisions(values[:, None], alpha=alpha, margin=margin, planned=planned)
    bets = Bets(values[: used[0]], alpha=alpha, planned=planned)
    evidence = 1 / bets.p_value
    return BettingTest(n=int(used[0]), decision=decisions[0], evidence=evidence, bets=bets, margin=margin)


def first_decisions(
    differences: Floats, *, alpha: float = 0.05, margin: float | None = None, planned: int | None = None
) -> tuple[NDArray[np.object_], NDArray[np.intp]]:
    """The decision of `betting_test` and the tasks that it used, for each column of `differences`."""
    check_level(alpha, "alpha")
    if not (np.abs(differences) <= 1).all():
        raise DataError("A sequential test takes differences between -1 and 1.")
    sides = np.stack([-differences, differences], axis=1)
    better = _peaks(sides, 0, alpha, planned) >= math.log(2 / alpha)
    alike = np.zeros_like(better[:, 0])
    if margin is not None:
        check_level(margin, "The margin")
        alike |= (_peaks(sides, -margin, alpha, planned) >= math.log(1 / alpha)).all(axis=1)
    decided = better.any(axis=1) | alike
    used = np.where(decided[-1], decided.argmax(axis=0), len(differences))
    each = np.arange(len(used))
    cases = [better[used, 0, each], better[used, 1, each], alike[used, each]]
    return np.select(cases, ["a", "b", "equivalent"], "undecided").astype(object), used


def still_covered(
    differences: Floats, mean: float, used: NDArray[np.intp], planned: int
) -> NDArray[np.bool_]:
    """For each column, whether the 95% interval is sure to hold `mean` after the tasks that it `used`."""
    sides, means = np.stack([differences, -differences], axis=1), np.array([[mean], [-mean]])
    peaks = _peaks(sides, means, 0.05, planned).max(axis=1)
    return np.asarray(peaks[used, np.arange(len(used))] < math.log(2 / 0.05))
