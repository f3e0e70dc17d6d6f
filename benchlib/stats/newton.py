"""Many small likelihoods maximised at once, which is what makes a bootstrap of fits quick."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchlib.stats.base import DataError
from benchlib.stats.means import Floats

__all__ = ["Floats", "Maxima", "maximise", "percentile_interval"]

Objective = Callable[[Floats, NDArray[Any]], Floats]

_STEP = 3e-4  # of the finite differences; an objective must be defined this far beyond its bounds
_TOLERANCE = 1e-10
_ITERATIONS = 100


class Maxima(NamedTuple):
    """A row a problem."""

    points: Floats
    values: Floats
    converged: NDArray[np.bool_]
    at_bound: NDArray[np.bool_]


def maximise(objective: Objective, start: Floats, lower: Sequence[float], upper: Sequence[float]) -> Maxima:
    """Newton's method within bounds, from each row of `start`.

    `objective(points, rows)` gives the values of the problems numbered `rows` at their `points`. Values and
    coordinates should be of the order of one: pass a log-likelihood per observation.
    """
    points = np.clip(start, lower, upper)
    rows = np.arange(len(points))
    converged = np.zeros(len(points), dtype=bool)
    with np.errstate(all="ignore"):
        values = objective(points, rows)
        for _ in range(_ITERATIONS):
            if not len(rows):
                break
            slope, curvature = _derivatives(objective, points[rows], values[rows], rows)
            held = ((points[rows] <= lower) & (slope < 0)) | ((points[rows] >= upper) & (slope > 0))
            step = _newton_step(slope, curvature, ~held)
            done = (step * slope).sum(axis=1) < _TOLERANCE
            waiting = np.flatnonzero(np.isfinite(step).all(axis=1))
            moved = np.zeros(len(rows), dtype=bool)
            for length in 0.5 ** np.arange(25):
                which = rows[waiting]
                tried = np.clip(points[which] + length * step[waiting], lower, upper)
                found = objective(tried, which)
                better = np.isfinite(found) & (found > values[which] - _TOLERANCE * done[waiting])
                points[which[better]], values[which[better]] = tried[better], found[better]
                moved[waiting[better]] = True
                if not len(waiting := waiting[~better]):
                    break
            converged[rows[done]] = True
            rows = rows[moved & ~done]
    return Maxima(points, values, converged, np.any((points <= lower) | (points >= upper), axis=1))


def percentile_interval(draws: Floats, level: float) -> Floats:
    """The lower and upper percentiles along the first axis. Draws may be infinite."""
    if not len(draws):
        raise DataError("There are no resamples to take an interval from.")
    tail = (1 - level) / 2
    return np.array(
        [
            np.quantile(draws, tail, axis=0, method="lower"),
            np.quantile(draws, 1 - tail, axis=0, method="higher"),
        ]
    )


def _derivatives(objective: Objective, at: Floats, here: Floats, rows: NDArray[Any]) -> tuple[Floats, Floats]:
    size = at.shape[1]
    shifts = _STEP * np.eye(size)
    up = np.column_stack([objective(at + shift, rows) for shift in shifts])
    down = np.column_stack([objective(at - shift, rows) for shift in shifts])
    bends = up + down - 2 * here[:, None]
    curvature = bends[:, :, None] * np.eye(size)
    for i, j in itertools.combinations(range(size), 2):
        diagonal = shifts[i] + shifts[j]
        bend = objective(at + diagonal, rows) + objective(at - diagonal, rows) - 2 * here
        curvature[:, i, j] = curvature[:, j, i] = (bend - bends[:, i] - bends[:, j]) / 2
    return (up - down) / (2 * _STEP), curvature / _STEP**2


def _newton_step(slope: Floats, curvature: Floats, free: NDArray[np.bool_]) -> Floats:
    """Uphill even where the surface is not concave, and never further than 2 in a coordinate."""
    curvature = np.where(free[:, :, None] & free[:, None, :], curvature, np.eye(slope.shape[1]))
    usable = np.isfinite(curvature.sum(axis=(1, 2)))
    sizes, axes = np.linalg.eigh(np.where(usable[:, None, None], curvature, 0))
    along = np.einsum("rij,ri->rj", axes, slope * free) / np.maximum(np.abs(sizes), 1e-8)
    step = np.einsum("rij,rj->ri", axes, along) * free
    return np.where(
        usable[:, None], step / np.maximum(1, np.abs(step).max(axis=1, keepdims=True) / 2), np.nan
    )
