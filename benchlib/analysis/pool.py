"""How many of a snapshot's bugs will be fixed, judged from how the fixes seen so far thin out.

The input has a row a bug, and the i-th fix commit has the position i - 0.5. Exponential, Weibull and
lognormal fix times are fitted, right-truncated at each repository's `fix_commits`. The unit of time changes
no estimate.

- Repositories with fewer than `min_bugs` (25) are left out and counted. With none left, or fewer than 10
  fixing commits, there is no fit, and the answer is "not identified; at least N", the bugs seen.
- Intervals are percentile bootstraps over commits, for the expected total in these repositories.
  `resample="repository"` allows for repositories that differ. It needs five, and comes out too narrow where a
  few of them hold most of the bugs.
- A total is not identified if its interval spans more than a factor of ten. "Ever" also needs a flat rate of
  fixes to be rejected (one-sided, at 2.5%), which one repository alone seldom does. Otherwise its lower limit
  is that of the last finite horizon.
- A fit is `converged`, `at its bound` or `did not converge`. The usual bound is "fixes never run out", where
  finite horizons still have totals. Refits that fail widen the interval on both sides.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from benchlib.stats.base import DataError, Estimate, Result, check_level, counted, format_p, format_value
from benchlib.stats.fix_times import FAMILIES, FixTimes, Sample, fit_fix_times, fix_times
from benchlib.stats.means import Floats
from benchlib.stats.newton import percentile_interval

__all__ = ["BugPool", "PoolFit", "Total", "bug_pool", "pool_from_parameters"]

FEWEST_COMMITS = 10
_WIDEST = 10  # an interval whose ends differ by more than this factor pins nothing down


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Total(Estimate):
    """A number of bugs. Where the data do not pin it down, the estimate is NaN and only `low` is a result."""

    @property
    def identified(self) -> bool:
        return not math.isnan(self.estimate)

    def __str__(self) -> str:
        if not self.identified:
            return f"not identified; at least {self.low:,.0f}"
        return f"{self.estimate:,.0f} ({100 * self.level:g}% CI {self.low:,.0f} to {self.high:,.0f})"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Ceiling(Estimate):
    """The highest precision to be had. Where its total is not identified, only `high` is a result."""

    def __str__(self) -> str:
        if math.isnan(self.estimate):
            return f"not identified; at most {format_value(self.high, 'percent')}"
        return super().__str__()


@dataclass(frozen=True, kw_only=True)
class PoolFit:
    """One family's fit. The totals include the bugs already seen; `math.inf` is the horizon "ever"."""

    distribution: FixTimes
    parameters: Mapping[str, float]
    parameter_intervals: Mapping[str, tuple[float, float]]
    log_likelihood: float
    status: Literal["converged", "at its bound", "did not converge"]
    totals: Mapping[float, Total]
    failed_refits: int
    """Resamples whose fit did not converge. They widen the intervals on both sides."""

    @property
    def aic(self) -> float:
        return 2 * len(self.parameters) - 2 * self.log_likelihood


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BugPool(Result):
    """The three fits. There are none if the bugs are too few."""

    positions: pd.DataFrame
    """The `n` bugs that were fitted."""
    horizons: tuple[float, ...]
    fits: Mapping[str, PoolFit]
    flat_p: float
    """One-sided p-value of "fixes come at a flat rate" against "they thin out". NaN without a fit."""
    level: float

    @property
    def repositories(self) -> int:
        return self.positions["repo"].nunique()

    @property
    def thins_out(self) -> bool:
        return self.flat_p < (1 - self.level) / 2

    @property
    def answer(self) -> str:
        """How many of the snapshot's bugs are still to be fixed, over all three families."""
        if not self.fits:
            seen = self.n + sum(self.excluded.values())
            return (
                f"The snapshot's pool of bugs is not identified; at least {seen:,}, the number fixed so far. "
                "Too few were fixed in any repository to tell how many are still to be fixed."
            )
        parts = []
        for years in self.horizons:
            totals = [fit.totals[years] for fit in self.fits.values()]
            low = max(0, min(total.low for total in totals) - self.n)
            high = max(total.high for total in totals) - self.n
            when = "Ever" if years == math.inf else f"By year {years:g}"
            known = all(total.identified for total in totals)
            size = f"{low:,.0f} to {high:,.0f}" if known else f"not identified; at least {low:,.0f}"
            parts.append(f"{when}: {size}.")
        whose = (
            "the snapshot" if self.repositories == 1 else f"the snapshots of {self.repositories} repositories"
        )
        return f"Of the bugs in {whose}, {self.n:,} are fixed. How many more will be? {' '.join(parts)}"

    def summary(self) -> str:
        if not self.fits:
            return self.answer
        shown = (
            "thin out"
            if self.thins_out
            else "do not detectably thin out, so only their pace limits the totals"
        )
        return (
            f"{counted(self.n, 'bug')} of {counted(self.repositories, 'repository', 'repositories')}. "
            f"Their fixes {shown} (p = {format_p(self.flat_p)} for a flat rate)."
        )

    def frame(self) -> pd.DataFrame:
        rows = [
            (family, years, total.estimate, total.low, total.high)
            for family, fit in self.fits.items()
            for years, total in fit.totals.items()
        ]
        return pd.DataFrame(rows, columns=["family", "years", "estimate", "low", "high"])

    def table(self) -> pd.DataFrame:
        return self.total_table().map(str)

    def total_table(self) -> pd.DataFrame:
        """A `Total` for each family and horizon."""
        return _by_family(
            {_horizon(years): total for years, total in fit.totals.items()} for fit in self.fits.values()
        )

    def fit_table(self) -> pd.DataFrame:
        """Each family's parameters, likelihood and state."""
        rows = []
        for fit in self.fits.values():
            shown = [
                "{} {} [{}, {}]".format(name, *map(format_value, (value, *fit.parameter_intervals[name])))
                for name, value in fit.parameters.items()
            ]
            rows.append(
                {
                    "Parameters": ", ".join(shown) if fit.status == "converged" else "not identified",
                    "Log-likelihood": fit.log_likelihood,
                    "AIC above best": fit.aic - min(other.aic for other in self.fits.values()),
                    "Fit": fit.status + (f"; {fit.failed_refits} refits failed" if fit.failed_refits else ""),
                }
            )
        return _by_family(rows)

    def ceilings(self) -> pd.DataFrame:
        """`precision_ceiling` for each family and finite horizon."""
        return _by_family(
            {_horizon(years): self.precision_ceiling(family, years) for years in self.horizons[:-1]}
            for family in self.fits
        )

    def precision_ceiling(self, family: str, years: float) -> Ceiling:
        """The precision of a finder that reports exactly the bugs fixed within `years`."""
        total = self.fits[family].totals[years]
        return Ceiling(
            name=f"Precision ceiling, {family}, {_horizon(years)}",
            estimate=self.n / total.estimate,
            interval=(self.n / total.high, self.n / total.low),
            method=total.method,
            level=self.level,
            unit="percent",
            n=self.n,
            excluded=self.excluded,
        )


@dataclass(frozen=True)
class Commits(Sample):
    """The observed sample, with each repository's window in years."""

    windows: Floats

    @classmethod
    def of(cls, positions: pd.DataFrame) -> Self:
        commits = positions.groupby(["repo", "position"]).size()
        repos = positions.groupby("repo")[["fix_commits", "window_years"]].first()
        return cls(
            times=commits.index.get_level_values("position").to_numpy(float),
            bugs=np.array([commits], dtype=float),
            repo=repos.index.get_indexer(commits.index.get_level_values("repo")),
            limits=repos["fix_commits"].to_numpy(float),
            windows=repos["window_years"].to_numpy(float),
        )

    @property
    def counts(self) -> Floats:
        """The bugs of each repository."""
        return np.bincount(self.repo, weights=self.bugs[0], minlength=len(self.limits)).astype(float)

    def resampled(self, by: str, resamples: int, rng: np.random.Generator) -> Sample:
        def times_drawn(size: int) -> Floats:
            return rng.multinomial(size, np.full(size, 1 / size), resamples).astype(float)

        if by == "repository":
            return replace(self, bugs=self.bugs * times_drawn(len(self.limits))[:, self.repo])
        drawn = [times_drawn(size) for size in np.bincount(self.repo) if size]  # commits are sorted by repo
        return replace(self, bugs=self.bugs * np.hstack(drawn))


def bug_pool(
    positions: pd.DataFrame,
    *,
    horizons: Sequence[float] = (5, 10),
    min_bugs: int = 25,
    resample: Literal["commit", "repository"] = "commit",
    resamples: int = 1000,
    level: float = 0.95,
    seed: int = 0,
) -> BugPool:
    """Fit three right-truncated distributions to fix positions, and total the bugs fixed by each horizon.

    `positions` has a row a bug: `repo`, `fix_commits`, `position`, `window_years`. Horizons are years after
    the snapshot; those inside a window are dropped, and "ever" is added. Resampling commits speaks of these
    repositories. Resampling repositories also allows for their differing, and needs a fair number of them.

    Args:
        positions: What `tables.read_fix_positions` gives.
        horizons: Years after the snapshot.
        min_bugs: A repository with fewer bugs is left out.
        resample: What is resampled: "commit" or "repository".
        resamples: The number of bootstrap resamples.
        level: The confidence level of intervals.
        seed: The seed of the random steps.

    Formula:
        F maximises the sum over bugs of log f(t) - log F(M), for a bug at position t among M fix commits. A
        repository with n bugs in W years then has n F(M H / W) / F(M) in H years.

    Example:
        >>> from benchlib import analysis, tables
        >>> positions = tables.read_fix_positions("data/probe/fix-positions.csv")
        >>> pool = analysis.bug_pool(positions, resamples=50)
        >>> list(pool.fits)
        ['exponential', 'weibull', 'lognormal']
    """
    check_level(level)
    _check(positions)
    if resample not in ("commit", "repository"):
        raise DataError(f"Unknown resample {resample!r}. Choose from: commit, repository.")
    kept = positions[positions.groupby("repo")["position"].transform("size") >= min_bugs]
    excluded = {f"bugs of repositories with fewer than {min_bugs}": len(positions) - len(kept)}
    ahead = (
        *sorted({years for years in horizons if years > kept["window_years"].max()} - {math.inf}),
        math.inf,
    )
    empty = BugPool(
        n=len(kept), excluded=excluded, positions=kept, horizons=ahead, fits={}, flat_p=math.nan, level=level
    )
    commits = Commits.of(kept)
    if len(commits.times) < FEWEST_COMMITS:
        return empty
    if resample == "repository" and len(commits.limits) < 5:
        raise DataError(
            f"Resampling needs 5 repositories and there are {len(commits.limits)}: resample commits."
        )
    # Under a flat rate, each commit's place in its window is uniform.
    lead = commits.bugs[0] @ (commits.times / commits.limits[commits.repo] - 0.5)
    pool = replace(empty, flat_p=float(ndtr(lead / math.sqrt((commits.bugs**2).sum() / 12))))
    draws = commits.resampled(resample, resamples, np.random.default_rng(seed))
    method = f"percentile bootstrap by {resample}"
    return replace(pool, fits={family: _fit(family, commits, draws, pool, method) for family in FAMILIES})


def pool_from_parameters(
    repositories: pd.DataFrame,
    parameters: pd.DataFrame,
    *,
    horizons: Sequence[float] = (5, 10),
    window_years: float = 1.5,
    min_bugs: int = 25,
) -> pd.DataFrame:
    """The totals that published parameters imply, a row a family. They come without intervals.

    `repositories` has `fix_commits` and `bugs`. `parameters` has `family`, `parameter`, `full_window` and
    `first_half`; the last gives the column `late bugs` of the held-out check.
    """
    kept = repositories[repositories["bugs"] >= min_bugs]
    limits, counts = kept["fix_commits"].to_numpy(float), kept["bugs"].to_numpy(float)
    rows = {}
    for family, given in parameters.groupby("family", sort=False):
        full, half = (
            fix_times(str(family), dict(zip(given["parameter"], given[column], strict=True)))
            for column in ("full_window", "first_half")
        )
        rows[family] = {
            _horizon(years): full.ratio(limits * years / window_years, limits)[0] @ counts
            for years in (*horizons, math.inf)
        } | {"late bugs": (1 - half.ratio(limits // 2, limits)[0]) @ counts}
    return pd.DataFrame(rows).T.rename_axis("family")


def _fit(family: str, commits: Commits, draws: Sample, pool: BugPool, method: str) -> PoolFit:
    best, found = fit_fix_times(family, commits)
    refits, refound = fit_fix_times(family, draws, near=best)

    def interval(values: Floats, least: float = -math.inf) -> tuple[float, float]:
        low = percentile_interval(np.where(refound.converged, values, least), pool.level)[0]
        return float(low), float(
            percentile_interval(np.where(refound.converged, values, np.inf), pool.level)[1]
        )

    totals: dict[float, Total] = {}
    for years in pool.horizons:
        until = commits.limits * years / commits.windows
        with np.errstate(over="ignore"):
            estimate = float(best.ratio(until, commits.limits)[0] @ commits.counts)
            low, high = interval(refits.ratio(until, commits.limits) @ commits.counts, pool.n)
        # More bugs may be fixed after the last horizon, but a lower limit far out on a ridge means nothing.
        if years == math.inf and not (pool.thins_out and high <= _WIDEST * low < math.inf):
            low, high = max((total.low for total in totals.values()), default=pool.n), math.inf
        if not (found.converged[0] and high <= _WIDEST * low):
            estimate, high = math.nan, math.inf
        totals[years] = Total(
            name=f"Bugs fixed, {family}, {_horizon(years)}",
            estimate=estimate,
            interval=(low, high),
            method=method,
            level=pool.level,
            n=pool.n,
            excluded=pool.excluded,
        )
    return PoolFit(
        distribution=best,
        parameters={name: float(value[0]) for name, value in best.parameters().items()},
        parameter_intervals={name: interval(values) for name, values in refits.parameters().items()},
        log_likelihood=float(found.values[0]),
        status="did not converge"
        if not found.converged[0]
        else "at its bound"
        if found.at_bound[0]
        else "converged",
        totals=totals,
        failed_refits=int((~refound.converged).sum()),
    )


def _check(positions: pd.DataFrame) -> None:
    if missing := [c for c in ("repo", "fix_commits", "position", "window_years") if c not in positions]:
        raise DataError(f"The fix positions have no column {', '.join(missing)}.")
    inside = (positions["position"] > 0) & (positions["position"] < positions["fix_commits"])
    if not (inside & (positions["window_years"] > 0) & positions["repo"].notna()).all():
        raise DataError("Each bug needs a repo, 0 < position < fix_commits, and a positive window_years.")
    differ = positions.groupby("repo")[["fix_commits", "window_years"]].nunique().max(axis=1) > 1
    if differ.any():
        raise DataError(f"The bugs of {differ.idxmax()} differ in fix_commits or window_years.")


def _by_family(rows: Iterable[dict[str, object]]) -> pd.DataFrame:
    """A row for each of `FAMILIES`, or none, under headings for a report."""
    table = pd.DataFrame(list(rows)).rename(columns={"ever": "Ever"})
    return table.set_axis(pd.Index([family.capitalize() for family in FAMILIES][: len(table)], name="Family"))


def _horizon(years: float) -> str:
    return "ever" if years == math.inf else f"{years:g} years"
