"""Do repeated runs show signs of saturation, and what would more runs find?

One or two runs give "not identified; at least K". Three give fits and a forecast. Four or more also give
Pearson's chi-square test of fit, bootstrapped where an expected count is under 5.

The discount describes the model, not the pool: a large finite pool of mostly rare findings also fits a
positive one. So the result says only what the runs can show. Short forecasts hold in each case.

| profile-likelihood interval of the discount | the result says | `verdict` |
|---|---|---|
| below 0 | finite under this model | `finite` |
| above 0 | no sign of saturation in these runs | `unbounded` |
| includes 0 | undecided | `undecided` |
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtrc, chdtri, expit, pdtrik

from benchlib.analysis.pool import Total
from benchlib.stats.base import DataError, Estimate, Result, check_level, counted, format_p, format_value
from benchlib.stats.means import Floats
from benchlib.stats.newton import Maxima, maximise, percentile_interval
from benchlib.stats.spectrum import Spectrum, growth, log_spectrum

__all__ = ["RepeatedDiscovery", "SpectrumFit", "repeated_discovery"]

# The binomial's coordinate is logit p. The others' are log(1 - sigma) and log(alpha + sigma), so that the
# beta-binomial is the stable-beta process with sigma held below 0.
_EDGE = 9.0
_BOUNDS = {
    "binomial": ([-2 * _EDGE], [2 * _EDGE]),
    "beta-binomial": ([0.0, -_EDGE], [_EDGE, _EDGE]),
    "stable-beta": ([-_EDGE, -_EDGE], [_EDGE, _EDGE]),
}
_FINDINGS = {
    "finite": "finite under this model",
    "unbounded": "no sign of saturation in these runs",
    "undecided": "undecided",
}


@dataclass(frozen=True, kw_only=True)
class SpectrumFit:
    """One model, fitted to the spectrum given its total. What does not apply is NaN."""

    parameters: Mapping[str, float]
    status: Literal["converged", "at its bound", "did not converge"]
    expected: tuple[float, ...]
    pool: float
    """The point estimate, infinite if sigma is not negative. A fit at its bound has none."""
    chi_square: float
    df: int
    p_value: float
    v: float
    bootstrapped: bool
    """Whether an expected count was under 5, so that p comes from simulation."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RepeatedDiscovery(Result):
    """Three models of a spectrum. The estimates are those of the stable-beta process."""

    spectrum: Spectrum
    fits: Mapping[str, SpectrumFit]
    sigma: Estimate
    per_run: Estimate
    repeated: Estimate
    pool: Total
    distinct_later: Estimate
    """The distinct findings there would be after `more_runs` further runs."""
    more_runs: int
    curve: pd.DataFrame
    """Distinct findings by runs: `observed`, each model's, and the stable-beta's `low` and `high`."""

    @property
    def verdict(self) -> Literal["finite", "unbounded", "undecided"]:
        """The sign of sigma, which describes the model. A large finite pool can fit an "unbounded" one."""
        return "finite" if self.sigma.high < 0 else "unbounded" if self.sigma.low > 0 else "undecided"

    @property
    def finding(self) -> str:
        """What the runs show, in words for a reader."""
        return _FINDINGS[self.verdict]

    def summary(self) -> str:
        pool = {
            "finite": f"The pool is {self.finding}: {self.pool}.",
            "unbounded": f"There is {self.finding}, which cannot tell a large pool from an endless one.",
            "undecided": f"Whether the pool is finite is undecided, and its size is {self.pool}.",
        }[self.verdict]
        doubt = " With fewer than four runs there is no test of fit." if self.spectrum.runs < 4 else ""
        if (p_value := self.fits["stable-beta"].p_value) < 1 - self.sigma.level:
            doubt = f" The model fits badly (p = {format_p(p_value)}), so treat its forecasts with care."
        return f"{counted(self.n, 'distinct finding')} in {self.spectrum.runs} runs. {pool}{doubt}"

    def frame(self) -> pd.DataFrame:
        columns = ("status", "pool", "chi_square", "df", "p_value", "v")
        rows = {model: {name: getattr(fit, name) for name in columns} for model, fit in self.fits.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")

    def table(self) -> pd.DataFrame:
        rows = {}
        for model, fit in self.fits.items():
            shown = ", ".join(f"{name} {format_value(value)}" for name, value in fit.parameters.items())
            p = format_p(fit.p_value) + (" (bootstrap)" if fit.bootstrapped else "")
            rows[model] = {
                "fit": shown if fit.status == "converged" else fit.status,
                "pool": "not identified" if fit.pool == math.inf else format_value(fit.pool),
                "chi-square": format_value(round(fit.chi_square, 4)),
                "df": fit.df,
                "p": "no test" if math.isnan(fit.p_value) else p,
                "V": f"{fit.v:.3f}",
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


def repeated_discovery(
    spectrum: Spectrum, *, more_runs: int = 10, resamples: int = 1000, level: float = 0.95, seed: int = 0
) -> RepeatedDiscovery:
    """Fit the binomial, the beta-binomial and the stable-beta process, and extrapolate the last.

    sigma has a profile-likelihood interval. The other intervals come from a parametric bootstrap; those of
    the pool and of later runs also allow for chance in what is still to be found.

    Args:
        spectrum: How many findings were seen in 1, 2, ... runs.
        more_runs: How many further runs to forecast.
        resamples: The number of bootstrap resamples.
        level: The confidence level of intervals.
        seed: The seed of the random steps.

    Formula:
        The stable-beta process expects E[m_j] = gamma C(n, j) B(j - sigma, n - j + alpha + sigma) / B(1 -
        sigma, alpha + sigma) findings in exactly j of n runs.

    Example:
        >>> from benchlib import analysis, stats
        >>> found = analysis.repeated_discovery(stats.Spectrum((10, 8, 12, 17, 32)), resamples=50)
        >>> found.verdict
        'finite'
    """
    check_level(level)
    runs, distinct = spectrum.runs, spectrum.distinct
    if runs < 3 or distinct == 0:
        raise DataError(
            f"The pool is not identified; at least {distinct:,}. A fit needs findings and three runs, "
            f"and this spectrum has {counted(distinct, 'finding')} in {counted(runs, 'run')}."
        )
    if more_runs < 1:
        raise DataError(f"more_runs is {more_runs}; it must be 1 or more.")
    counts = np.array([spectrum.counts], dtype=float)
    streams = np.random.default_rng(seed).spawn(len(_BOUNDS) + 2)
    maxima = {model: _maximise(model, counts) for model in _BOUNDS}
    fits = {
        model: _assess(model, found, counts[0], resamples, stream)
        for (model, found), stream in zip(maxima.items(), streams, strict=False)
    }
    curves = {
        model: distinct * _relative_growth(found.points, runs, more_runs)[0]
        for model, found in maxima.items()
    }
    best, stable = maxima["stable-beta"], fits["stable-beta"]

    # A fit at its bound may rule out what a few more findings would show, such as a miss or a repeat.
    means = np.maximum(stable.expected, 0.5 * best.at_bound[0])
    draws = streams[-2].poisson(means, (resamples, runs)).astype(float)
    draws = draws[draws.any(axis=1)]
    totals = draws.sum(axis=1, keepdims=True)
    refits = _maximise("stable-beta", draws, best.points[0]).points
    relative = _relative_growth(refits, runs, more_runs)
    luck = streams[-1].random(totals.shape)
    later = distinct + _poisson(luck, totals * (relative[:, runs:] - 1))
    band = percentile_interval(np.hstack([distinct * relative[:, :runs], later]), level)
    pools = distinct + _poisson(luck[:, 0], totals[:, 0] * (_relative_pool(refits, runs) - 1))

    def estimate(name: str, value: float, interval: Any, **changes: Any) -> dict[str, Any]:
        value = round(float(value), 6)
        ends = (float(np.fmin(interval[0], value)), float(np.fmax(interval[1], value)))
        shared = {
            "method": "parametric bootstrap",
            "level": level,
            "n": distinct,
            "excluded": spectrum.excluded,
        }
        return {"name": name, "estimate": value, "interval": ends, **shared, **changes}

    sigma = _sigma_interval(counts[0], best, level)
    least, most = percentile_interval(pools, level)
    size = distinct * _relative_pool(best.points, runs)[0] if sigma[1] < 0 and most < math.inf else math.nan
    least = distinct if least == math.inf else least
    return RepeatedDiscovery(
        n=distinct,
        excluded=spectrum.excluded,
        spectrum=spectrum,
        fits=fits,
        sigma=Estimate(
            **estimate(
                "Discount sigma",
                _sigma(best.points[0, 0]) if best.points[0, 1] < _EDGE else -math.inf,
                sigma,
                method="profile likelihood",
            )
        ),
        per_run=Estimate(
            **estimate(
                "Findings a run",
                curves["stable-beta"][0],
                percentile_interval(totals[:, 0] * relative[:, 0], level),
            )
        ),
        repeated=Estimate(
            **estimate(
                "Repeated by a second run",
                _process(best.points)[0][0],
                percentile_interval(_process(refits)[0], level),
                unit="percent",
            )
        ),
        pool=Total(**estimate("Pool", size, (least, math.inf if math.isnan(size) else most))),
        distinct_later=Estimate(
            **estimate(
                f"Distinct findings after {runs + more_runs} runs", curves["stable-beta"][-1], band[:, -1]
            )
        ),
        more_runs=more_runs,
        curve=pd.DataFrame(
            curves | {"low": band[0], "high": band[1]},
            index=pd.RangeIndex(1, runs + more_runs + 1, name="runs"),
        ).assign(observed=np.pad(spectrum.observed_curve(), (0, more_runs), constant_values=np.nan)),
    )


def _process(points: Floats) -> tuple[Floats, Floats]:
    """`repeated` and `spread` at a model's coordinates."""
    if points.shape[1] == 1:
        return expit(points[:, 0]), np.zeros(len(points))
    return expit(points[:, 0] - points[:, 1]), 1 / np.exp(points).sum(axis=1)


def _sigma(coordinate: float) -> float:
    return -math.inf if coordinate >= _EDGE else 1.0 if coordinate <= -_EDGE else -math.expm1(coordinate)


def _log_shares(points: Floats, runs: int) -> Floats:
    logs = log_spectrum(*_process(points), runs)
    return np.asarray(logs - np.log(np.exp(logs).sum(axis=1, keepdims=True)))


def _maximise(model: str, counts: Floats, start: Floats | None = None) -> Maxima:
    shares = counts / counts.sum(axis=1, keepdims=True)

    def objective(points: Floats, rows: NDArray[Any]) -> Floats:
        return np.asarray((shares[rows] * _log_shares(points, counts.shape[1])).sum(axis=1))

    lower, upper = _BOUNDS[model]
    return maximise(
        objective, np.tile(np.zeros(len(lower)) if start is None else start, (len(counts), 1)), lower, upper
    )


def _relative_growth(points: Floats, runs: int, more_runs: int) -> Floats:
    """Distinct findings after each run, as multiples of those after the observed runs."""
    curves = growth(*_process(points), runs + more_runs)
    return curves / curves[:, runs - 1 : runs]


def _relative_pool(points: Floats, runs: int) -> Floats:
    """gamma alpha / -sigma, as a multiple of the observed findings."""
    repeated, spread = _process(points)
    with np.errstate(divide="ignore", invalid="ignore"):
        pool = np.where(repeated > spread, (1 - spread) / (repeated - spread), np.inf)
    return np.asarray(pool / growth(repeated, spread, runs)[:, -1])


def _poisson(quantiles: Floats, means: Floats) -> Floats:
    """Poisson counts by inversion, so that one resample is equally lucky after every number of runs."""
    counts = np.ceil(pdtrik(quantiles, np.clip(means, 1e-12, 1e6)))
    return np.where(means > 1e6, means, counts)


def _assess(
    model: str, found: Maxima, counts: Floats, resamples: int, rng: np.random.Generator
) -> SpectrumFit:
    runs, distinct, point = len(counts), int(counts.sum()), found.points[0]

    def chi_square(seen: Floats, points: Floats) -> Floats:
        means = np.maximum(distinct * np.exp(_log_shares(points, runs)), 1e-200)
        return np.asarray(((seen - means) ** 2 / means).sum(axis=1))

    shares = np.exp(_log_shares(found.points, runs))[0]
    statistic, df = float(chi_square(counts, found.points)[0]), runs - 1 - len(point)
    bootstrapped = runs >= 4 and bool(distinct * shares.min() < 5)
    p_value = float(chdtrc(df, statistic)) if runs >= 4 else math.nan
    if bootstrapped:
        draws = rng.multinomial(distinct, shares, resamples).astype(float)
        simulated = chi_square(draws, _maximise(model, draws, point).points)
        p_value = (1 + int((simulated >= statistic * (1 - 1e-4) - 1e-4).sum())) / (1 + resamples)
    sigma, b = -math.expm1(point[0]), math.exp(point[-1])
    gamma = distinct * float(_relative_growth(found.points, runs, 0)[0, 0])
    parameters = {
        "binomial": {"p": float(expit(point[0]))},
        "beta-binomial": {"a": -sigma, "b": b},
        "stable-beta": {"gamma": gamma, "alpha": b - sigma, "sigma": sigma},
    }[model]
    sound = found.converged[0] and not found.at_bound[0]
    return SpectrumFit(
        parameters=parameters,
        status="converged" if sound else "at its bound" if found.converged[0] else "did not converge",
        expected=tuple((distinct * shares).tolist()),
        pool=distinct * float(_relative_pool(found.points, runs)[0]) if sound else math.nan,
        chi_square=statistic,
        df=df,
        p_value=p_value,
        v=math.sqrt(statistic / distinct),
        bootstrapped=bootstrapped,
    )


def _sigma_interval(counts: Floats, best: Maxima, level: float) -> tuple[float, float]:
    """Both ends of the profile-likelihood interval at once, each bracketed ever more closely by a grid."""
    shares, centre = counts / counts.sum(), best.points[0]
    floor = best.values[0] - chdtri(1, 1 - level) / 2 / counts.sum()

    def accepted(fixed: Floats) -> NDArray[np.bool_]:
        def objective(points: Floats, rows: NDArray[Any]) -> Floats:
            return np.asarray(_log_shares(np.column_stack([fixed[rows], points]), len(counts)) @ shares)

        start = np.maximum(fixed, 0) - max(centre[0], 0) + centre[1]
        return np.asarray(maximise(objective, start[:, None], [-_EDGE], [3 * _EDGE]).values >= floor)

    inside, outside = np.full(2, centre[0]), np.array([_EDGE, -_EDGE])
    for _ in range(5):
        grid = np.linspace(inside, outside, 33).T
        last = np.cumprod(accepted(grid[:, 1:].ravel()).reshape(2, -1), axis=1).sum(axis=1)
        inside, outside = grid[[0, 1], last], grid[[0, 1], np.minimum(last + 1, 32)]
    return _sigma(inside[0]), _sigma(inside[1])
