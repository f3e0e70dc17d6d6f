"""Two checks on a bug pool's fits: a curve that assumes no family, and a forecast of held-out fixes."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchlib.analysis.pool import FEWEST_COMMITS, BugPool, Commits
from benchlib.stats.base import DataError, Result
from benchlib.stats.fix_times import FAMILIES, FixTimes, fit_fix_times
from benchlib.stats.means import Floats
from benchlib.stats.newton import percentile_interval

__all__ = ["FixCurve", "HeldOut", "fix_curve", "held_out"]

_EDGES = np.linspace(0, 1, 21)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class FixCurve(Result):
    """F(t) / F(the longest record), without a family and by each fit."""

    curve: pd.DataFrame
    """By position: `estimate`, `low`, `high`, and a column a family."""

    def summary(self) -> str:
        return f"Fix positions of {self.n:,} bugs by Kaplan-Meier in reversed time, beside the fits."

    def frame(self) -> pd.DataFrame:
        return self.curve.copy()

    def table(self) -> pd.DataFrame:
        return super().table().iloc[:: math.ceil(len(self.curve) / 10)]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class HeldOut(Result):
    """Fits to the first half of each record, against the bugs fixed in the second."""

    late: int
    forecasts: pd.DataFrame
    """By family: `expected` late bugs, `low`, `high`, the relative `error`, and `at_bound`. These use the
    whole window's count. `forecast` and `forecast_error` use the first half alone."""
    shares: pd.DataFrame
    """By the middle of each twentieth of the window: the `observed` share of bugs, and each family's."""

    def summary(self) -> str:
        return f"{self.late:,} of {self.n:,} bugs were fixed in the held-out second half."

    def frame(self) -> pd.DataFrame:
        return self.forecasts.copy()


def fix_curve(pool: BugPool) -> FixCurve:
    """The non-parametric curve. Its band takes bugs as independent, even those of one commit.

    lifelines knows no right truncation, and its fitters give a wrong scale on such data without a warning.
    In reversed time the truncation is on the left, which it handles as late entry.

    Args:
        pool: What `bug_pool` gives.

    Formula:
        Kaplan-Meier in reversed time, which estimates F(t) / F(the longest record).

    Example:
        >>> from benchlib import analysis, tables
        >>> positions = tables.read_fix_positions("data/probe/fix-positions.csv")
        >>> pool = analysis.bug_pool(positions, resamples=50)
        >>> curve = analysis.fix_curve(pool).curve
    """
    from lifelines import KaplanMeierFitter
    from lifelines.exceptions import StatError

    if not pool.fits:
        raise DataError("There are too few bugs for a curve.")
    times, limits = (pool.positions[column].to_numpy(float) for column in ("position", "fix_commits"))
    origin, steps = 2 * limits.max(), np.unique(times)
    fitter = KaplanMeierFitter(alpha=1 - pool.level)
    try:
        fitter.fit(origin - times, entry=origin - limits)
    except StatError as error:
        raise DataError("The repositories' fix positions overlap too little for one curve.") from error
    # Reversed survival is the share fixed strictly earlier, so F(t) is read halfway to the next step.
    after = origin - (steps + np.append(steps[1:], limits.max())) / 2
    survival = pd.concat([fitter.survival_function_, fitter.confidence_interval_], axis=1)
    curve = survival.reindex(after, method="ffill").set_axis(["estimate", "low", "high"], axis=1)
    fitted = {family: fit.distribution.ratio(steps, limits.max())[0] for family, fit in pool.fits.items()}
    curve = curve.set_index(pd.Index(steps, name="position")).assign(**fitted)
    return FixCurve(n=pool.n, excluded=pool.excluded, curve=curve)


def held_out(pool: BugPool, *, resamples: int = 1000, seed: int = 0) -> HeldOut:
    """Fit positions up to half of each record, truncated there, and forecast how many bugs came later.

    The `forecast` knows the first half alone. The `expected` count is scaled to the whole window's total,
    so it tests only when bugs are fixed, and errs less.

    Args:
        pool: What `bug_pool` gives.
        resamples: The number of bootstrap resamples.
        seed: The seed of the random steps.

    Formula:
        With h = floor(M / 2), for a repository of M fix commits whose n bugs include e up to h: the forecast
        sums e (F(M) / F(h) - 1), and the expected count sums n (1 - F(h) / F(M)).

    Example:
        >>> from benchlib import analysis, tables
        >>> positions = tables.read_fix_positions("data/probe/fix-positions.csv")
        >>> pool = analysis.bug_pool(positions, resamples=50)
        >>> forecasts = analysis.held_out(pool, resamples=50).frame()
    """
    commits = Commits.of(pool.positions)
    halves = _halves(commits)
    early = commits.times <= halves[commits.repo]
    if early.sum() < FEWEST_COMMITS or early.all():
        raise DataError("One half of the window has too few fixes for a held-out check.")
    first = replace(
        commits,
        times=commits.times[early],
        bugs=commits.bugs[:, early],
        repo=commits.repo[early],
        limits=np.where(halves > 0, halves, commits.limits),  # a record of one commit has no early bug
    )
    draws = first.resampled("commit", resamples, np.random.default_rng(seed))
    late = int(commits.bugs[0, ~early].sum())

    def fixed_by(times: Floats, fitted: FixTimes) -> Floats:
        return fitted.ratio(times, commits.limits) @ commits.counts

    places = commits.times / commits.limits[commits.repo]
    shares = {"observed": np.histogram(places, _EDGES, weights=commits.bugs[0])[0]}
    rows = {}
    for family in FAMILIES:
        best, found = fit_fix_times(family, first)
        refits, _ = fit_fix_times(family, draws, near=best)
        expected = pool.n - fixed_by(halves, best)[0] if found.converged[0] else math.nan
        low, high = percentile_interval(pool.n - fixed_by(halves, refits), pool.level)
        growth = 1 / best.ratio(first.limits, commits.limits)[0] - 1
        seen = np.bincount(first.repo, first.bugs[0], len(growth))
        forecast = float(growth @ seen) if found.converged[0] else math.nan
        rows[family] = (
            expected,
            low,
            high,
            expected / late - 1,
            bool(found.at_bound[0]),
            forecast,
            forecast / late - 1,
        )
        shares[family] = np.diff([fixed_by(edge * commits.limits, best)[0] for edge in _EDGES])
    columns = ["expected", "low", "high", "error", "at_bound", "forecast", "forecast_error"]
    return HeldOut(
        n=pool.n,
        excluded=pool.excluded,
        late=late,
        forecasts=pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("family"),
        shares=pd.DataFrame(shares, index=(_EDGES[1:] + _EDGES[:-1]) / 2) / pool.n,
    )


def _halves(commits: Commits) -> Floats:
    """Half of each record, in whole commits however many units of time a commit is."""
    marks = np.concatenate([commits.limits, 2 * commits.times])
    if (marks % 1).any() or not len(marks):
        return commits.limits / 2
    commit = np.gcd.reduce(marks.astype(np.int64))
    return np.asarray(commits.limits // (2 * commit) * commit)
