"""Distributions of the time at which a bug is fixed, fitted to right-truncated data.

Each family is written in coordinates in which "fixes never slow down" is an ordinary edge of the parameter
space, not a point at infinity. Times are divided by their geometric mean, so no fit depends on their unit.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import erfcx, exprel, log_ndtr

from benchlib.stats.base import DataError
from benchlib.stats.means import Floats
from benchlib.stats.newton import Maxima, maximise

__all__ = ["FAMILIES", "FixTimes", "Sample", "fit_fix_times", "fix_times"]

FAMILIES = ("exponential", "weibull", "lognormal")
_PARAMETERS = {"exponential": ("lambda",), "weibull": ("k", "eta"), "lognormal": ("mu", "sigma")}
_BOUNDS = {
    "exponential": ([0.0], [10.0]),  # the rate
    "weibull": ([0.0, math.log(0.05)], [10.0, math.log(20)]),  # eta^-k and log k
    "lognormal": ([-200.0, 1e-3], [200.0, 200.0]),  # mu / sigma^2 and 1 / sigma^2
}
_START = {"exponential": [0.3], "weibull": [0.3, 0.0], "lognormal": [0.5, 0.5]}


@dataclass(frozen=True)
class Sample:
    """Fixing commits, a row a resample."""

    times: Floats
    """The position of each commit."""
    bugs: Floats
    """How many bugs each commit fixes in each resample."""
    repo: NDArray[Any]
    """Each commit's place in `limits`."""
    limits: Floats
    """The position at which each repository's record ends."""


@dataclass(frozen=True)
class FixTimes:
    """One or many distributions of one family: a row of `points` each."""

    family: str
    points: Floats
    unit: float = 1.0

    def ratio(self, times: ArrayLike, limits: ArrayLike) -> Floats:
        """F(times) / F(limits), a row a distribution. Times may be infinite, and so may the ratio."""
        with np.errstate(all="ignore"):
            above, below = (
                _log_mass(self.family, self.points, np.log(np.atleast_1d(np.asarray(at, float)) / self.unit))
                for at in (times, limits)
            )
            return np.asarray(np.exp(above - below))

    def parameters(self) -> dict[str, Floats]:
        """The family's usual parameters, in the unit of the data."""
        first, last = self.points[:, 0], self.points[:, -1]
        with np.errstate(all="ignore"):
            if self.family == "exponential":
                return {"lambda": first / self.unit}
            if self.family == "weibull":
                return {"k": np.exp(last), "eta": self.unit * first ** -np.exp(-last)}
            return {"mu": first / last + math.log(self.unit), "sigma": last**-0.5}


def fix_times(family: str, parameters: Mapping[str, float]) -> FixTimes:
    """The distribution with these parameters: `lambda`; `k` and `eta`; or `mu` and `sigma`."""
    if family not in FAMILIES:
        raise DataError(f"Unknown family {family!r}. Choose from: {', '.join(FAMILIES)}.")
    if set(parameters) != set(names := _PARAMETERS[family]):
        raise DataError(f"The {family} family takes {' and '.join(names)}, not {', '.join(parameters)}.")
    if not all(value > 0 or (name == "mu" and math.isfinite(value)) for name, value in parameters.items()):
        raise DataError(f"The {family} family's parameters must be positive: {dict(parameters)}.")
    first, last = parameters[names[0]], parameters[names[-1]]
    if family == "exponential":
        return FixTimes(family, np.array([[first]]))
    if family == "weibull":
        return FixTimes(family, np.array([[1.0, math.log(first)]]), last)
    return FixTimes(family, np.array([[first, 1]]) / last**2)


def fit_fix_times(family: str, sample: Sample, near: FixTimes | None = None) -> tuple[FixTimes, Maxima]:
    """Maximise the sum of log f(t) - log F(limit) for each resample. The maxima are log-likelihoods."""
    totals = sample.bugs.sum(axis=1)
    unit = near.unit if near else math.exp(np.average(np.log(sample.times), weights=sample.bugs[0]))
    start = np.tile(near.points[0] if near else _START[family], (len(totals), 1))
    shares = sample.bugs / totals[:, None]
    density = _mean_log_density(family, np.log(sample.times / unit), shares)
    by_repo = shares @ (sample.repo[:, None] == np.arange(len(sample.limits)))
    log_limits = np.log(sample.limits / unit)

    def objective(points: Floats, rows: NDArray[Any]) -> Floats:
        truncation = (by_repo[rows] * _log_mass(family, points, log_limits)).sum(axis=1)
        return np.asarray(density(points, rows) - truncation)

    found = maximise(objective, start, *_BOUNDS[family])
    return FixTimes(family, found.points, unit), found._replace(
        values=totals * (found.values - math.log(unit))
    )


def _mean_log_density(family: str, logs: Floats, shares: Floats) -> Callable[[Floats, NDArray[Any]], Floats]:
    """The mean of log f(t), with f scaled as in `_log_mass`."""
    mean_log = shares @ logs
    if family == "exponential":
        mean = shares @ np.exp(logs)
        return lambda points, rows: -points[:, 0] * mean[rows]
    if family == "lognormal":
        square = shares @ logs**2
        return lambda points, rows: (points[:, 0] - 1) * mean_log[rows] - points[:, 1] * square[rows] / 2
    # Repositories share most positions, and each distinct one needs a power only once.
    distinct, place = np.unique(logs, return_inverse=True)
    merged = np.array([np.bincount(place, weights=row) for row in shares])

    def weibull(points: Floats, rows: NDArray[Any]) -> Floats:
        shape = np.exp(points[:, 1])
        power = np.einsum("rt,rt->r", merged[rows], np.exp(np.outer(shape, distinct)))
        return np.asarray(points[:, 1] + (shape - 1) * mean_log[rows] - points[:, 0] * power)

    return weibull


def _log_mass(family: str, points: Floats, logs: Floats) -> Floats:
    """log F at each log time, up to a constant a row that keeps it finite at the family's edge."""
    first, last = points[:, :1], points[:, -1:]
    if family == "lognormal":
        z = (last * logs - first) / np.sqrt(last)
        left = first * logs - last * logs**2 / 2 + np.log(erfcx(-z / math.sqrt(2)) / 2)
        right = first**2 / (2 * last) + log_ndtr(z)
        mass = np.where(z < 0, left, right) + np.log(2 * math.pi / last) / 2
        return np.where(logs == -np.inf, -np.inf, mass)
    power = logs * (np.exp(last) if family == "weibull" else 1)
    return np.where(logs == np.inf, -np.log(first), power + np.log(exprel(-first * np.exp(power))))
