"""Frequency spectra of repeated runs, and the arithmetic of the stable-beta process.

Given that one run reports a finding, the number of other runs that do is beta-binomial. So every model here
has two coordinates: `repeated` = (1 - sigma) / (1 + alpha), the share of a run's findings that a second run
repeats, and `spread` = 1 / (1 + alpha), which is 0 where all findings are equally easy.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import gammaln

from benchlib.stats.base import DataError, Estimate
from benchlib.stats.means import Floats

__all__ = [
    "Reconstruction",
    "Spectrum",
    "check_summaries",
    "false_positive_bound",
    "growth",
    "log_spectrum",
    "reconstruct",
]


@dataclass(frozen=True)
class Spectrum:
    """`counts[j - 1]` distinct findings were reported in exactly j of the runs.

    Args:
        counts: The findings seen in exactly 1, 2, ... of the runs.
        never: Those seen in none, where that is known.
        excluded: How many further cases were left out, by reason.

    Example:
        >>> from benchlib import stats
        >>> stats.Spectrum((10, 8, 12)).distinct
        30
    """

    counts: tuple[int, ...]
    never: int | None = None
    """m_0, known only where the candidates are a fixed list, such as a benchmark's tasks."""
    excluded: Mapping[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.counts or any(not count >= 0 or count % 1 for count in (*self.counts, self.never or 0)):
            raise DataError(f"A spectrum is a count for each of 1 to n runs, not {self.counts}.")

    @property
    def runs(self) -> int:
        return len(self.counts)

    @property
    def distinct(self) -> int:
        return int(sum(self.counts))

    def times_found(self) -> list[int]:
        """For each finding, how many runs reported it. Those never found are there too, if known."""
        return [j for j, count in enumerate((self.never or 0, *self.counts)) for _ in range(int(count))]

    def observed_curve(self) -> Floats:
        """The mean number of distinct findings in 1, 2, ... n of these runs, over all choices of runs."""
        found, before = np.arange(1, self.runs + 1), np.arange(self.runs)[:, None]
        missed = np.cumprod(np.clip(1 - found / (self.runs - before), 0, None), axis=0)
        return np.asarray((1 - missed) @ np.array(self.counts))


@dataclass(frozen=True, kw_only=True)
class Reconstruction:
    """The process that agrees with a study's summary figures. It is not observed: never test a fit on it."""

    gamma: float
    alpha: float
    sigma: float

    def distinct_after(self, runs: int) -> float:
        spread = 1 / (1 + self.alpha)
        return self.gamma * float(growth((1 - self.sigma) * spread, spread, runs)[0, -1])


def log_spectrum(repeated: ArrayLike, spread: ArrayLike, runs: int) -> Floats:
    """log(E[m_j] / gamma) for j = 1 to `runs`, a row a process."""
    share, steps = np.reshape(repeated, (-1, 1)), np.reshape(spread, (-1, 1)) * np.arange(runs - 1)
    hits, misses, total = (
        np.pad(np.cumsum(np.log(start + steps), axis=1), ((0, 0), (1, 0))) for start in (share, 1 - share, 1)
    )
    j = np.arange(1, runs + 1)
    ways = gammaln(runs + 1) - gammaln(j + 1) - gammaln(runs - j + 1)
    return np.asarray(ways + hits + misses[:, ::-1] - total[:, -1:])


def growth(repeated: ArrayLike, spread: ArrayLike, runs: int) -> Floats:
    """E[distinct findings] / gamma after 1 to `runs` runs, a row a process."""
    share, steps = np.reshape(repeated, (-1, 1)), np.reshape(spread, (-1, 1)) * np.arange(runs - 1)
    new = np.cumprod((1 - share + steps) / (1 + steps), axis=1)
    return np.cumsum(np.pad(new, ((0, 0), (1, 0)), constant_values=1), axis=1)


def reconstruct(*, runs: int, distinct: int, gamma: float, repeated: float) -> Reconstruction:
    """Solve for alpha and sigma from the distinct findings, the findings a run and the share repeated.

    Args:
        runs: The number of runs.
        distinct: The distinct findings of all runs.
        gamma: The findings of one run.
        repeated: The share of one run's findings that another repeats.

    Formula:
        Solves repeated = (1 - sigma) / (1 + alpha), and distinct = the sum of E[m_j] over j = 1 to runs.
        `analysis.repeated_discovery` gives E[m_j].

    Example:
        >>> from benchlib import stats
        >>> round(stats.reconstruct(runs=10, distinct=7472, gamma=2644, repeated=0.57).sigma, 2)
        0.29
    """
    from scipy.optimize import brentq

    def excess(log_spread: float) -> float:
        return gamma * float(growth(repeated, np.exp(log_spread), runs)[0, -1]) - distinct

    if runs < 3 or not 0 < repeated < 1 or not excess(-20) < 0 < excess(20):
        raise DataError("No single stable-beta process has these summary figures.")
    spread = float(np.exp(brentq(excess, -20, 20, xtol=1e-14)))
    return Reconstruction(gamma=gamma, alpha=1 / spread - 1, sigma=1 - repeated / spread)


def check_summaries(summaries: pd.DataFrame, *, assumed_pool: float | None = None) -> pd.DataFrame:
    """Reconstructed beside published figures, for each row of a table like data/probe/repeated-runs.csv."""
    from scipy.optimize import brentq

    def column(row: Mapping[Any, Any]) -> dict[str, float]:
        runs, distinct = int(row["runs"]), int(row["distinct"])
        process = reconstruct(
            runs=runs, distinct=distinct, gamma=row["gamma"], repeated=row["repeated_pct"] / 100
        )
        chance = brentq(lambda p: row["mean_per_run"] * growth(p, 0, runs)[0, -1] - distinct, 0, 1)
        figures = {
            "runs": runs,
            "distinct findings": distinct,
            "alpha, reconstructed": round(process.alpha, 3),
            "sigma, reconstructed": round(process.sigma, 3),
            "binomial pool, reconstructed": round(row["mean_per_run"] / chance),
            "binomial pool, published": row["binomial_pool"],
            "after five runs, reconstructed": round(process.distinct_after(5)) if runs > 5 else np.nan,
            "after five runs, published": row["distinct_after_5"],
            "after ten more runs, extrapolated": round(process.distinct_after(runs + 10)),
        }
        if assumed_pool:
            bound = false_positive_bound(distinct, assumed_pool)
            figures[f"least % false, if {assumed_pool:,.0f} real bugs"] = round(100 * bound.estimate, 1)
        return figures

    return pd.DataFrame({row["model"]: column(row) for row in summaries.to_dict("records")}).rename_axis(
        "figure"
    )


def false_positive_bound(distinct: Estimate | int, pool: float) -> Estimate:
    """The least share of `distinct` findings that is false, if the code holds at most `pool` real bugs.

    Given a forecast of the distinct findings, the bound takes on its interval.

    Args:
        distinct: The distinct findings: a count, or an estimate of it.
        pool: The most real bugs that the code is assumed to hold.

    Formula:
        max(0, 1 - pool / distinct).

    Example:
        >>> from benchlib import stats
        >>> stats.false_positive_bound(400, pool=100).estimate
        0.75
    """
    if not pool > 0:
        raise DataError(f"The assumed pool is {pool}; it must be positive.")
    if not isinstance(distinct, Estimate):
        span = (distinct, distinct)
        distinct = Estimate(name="", estimate=distinct, interval=span, method="counted", n=distinct)
    share, low, high = (1 - pool / max(count, pool) for count in (distinct.estimate, *distinct.interval))
    return Estimate(
        name=f"False positives at least, given {pool:,.0f} real bugs",
        estimate=share,
        interval=(low, high),
        method=distinct.method,
        level=distinct.level,
        unit="percent",
        n=distinct.n,
        excluded=distinct.excluded,
    )
