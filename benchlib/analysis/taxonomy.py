"""Do agents report the kinds of bug that maintainers fix?

The intervals of gaps and ratios are recovered from each side's Clopper-Pearson limits, and are not adjusted
for their number. A distance has a bootstrap interval less its bias, and a permutation null.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from benchlib.analysis.finders import with_intervals
from benchlib.stats.base import DataError, Estimate, Result, check_level, counted, format_value
from benchlib.stats.means import Floats
from benchlib.stats.newton import percentile_interval
from benchlib.stats.shares import Span, gap, ratio, share, spread_out

__all__ = ["Distance", "Distances", "Gaps", "distances", "jensen_shannon", "label_gaps", "published_gaps"]

MAINTAINERS = "maintainers"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Distance(Estimate):
    """A Jensen-Shannon distance, and the distance that sampling alone would give."""

    null_mean: float
    null_high: float
    """The distance that sampling alone exceeds with probability 1 - level."""
    p_value: float


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Gaps(Result):
    """Agents' shares of each label against maintainers'. `n` counts the reference bugs."""

    gaps: pd.DataFrame
    """By label, largest gap first: `reference`, `agent`, `gap` and `ratio`, each with `_low` and `_high`."""
    distance: Distance
    agent_range: bool
    """Whether `agent_low` and `agent_high` are a published range over runs, not an interval."""

    def summary(self) -> str:
        return (
            f"{counted(len(self.gaps), 'label')} on {counted(self.n, 'reference bug')}. "
            f"Jensen-Shannon distance {self.distance}, in base 2."
        )

    def frame(self) -> pd.DataFrame:
        return self.gaps.copy()

    def table(self) -> pd.DataFrame:
        agents = "Agents [range over runs]" if self.agent_range else "Agents"
        shares = with_intervals(self.gaps, {"reference": "Maintainers", "agent": agents}, "percent")
        gaps = with_intervals(self.gaps, {"gap": "Gap (points)"}, "points")
        return pd.concat([shares, gaps, with_intervals(self.gaps, {"ratio": "Ratio"}, "number")], axis=1)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Distances(Result):
    """The distance between each two of `n` samples."""

    pairs: pd.DataFrame
    """`a`, `b`, `distance`, `low`, `high`, `null_mean`, `null_high`, `p_value`."""

    def summary(self) -> str:
        middle = format_value(self.pairs["distance"].median())
        return f"Jensen-Shannon distances in base 2 between {self.n} samples; their median is {middle}."

    def frame(self) -> pd.DataFrame:
        return self.pairs.copy()

    def from_maintainers(self) -> pd.DataFrame:
        """The rows that compare a run with the reference bugs."""
        rows = self.pairs[self.pairs["a"] == MAINTAINERS]
        return rows.drop(columns="a").set_index("b").rename_axis("run")


def jensen_shannon(
    a: ArrayLike,
    b: ArrayLike,
    *,
    b_is_sample: bool = True,
    base: float = 2,
    resamples: int = 2000,
    level: float = 0.95,
    seed: int = 0,
) -> Distance:
    """The distance between two samples' counts of the same labels, with its permutation null.

    A distance between samples is biased upward, and one between resamples twice as much. The interval is the
    bootstrap's, moved down by that bias. With `b_is_sample=False`, `b` is taken as exact shares, and only the
    sampling of `a` is allowed for.
    """
    check_level(level)
    first, second = np.asarray(a, float), np.asarray(b, float)
    if first.shape != second.shape or not all(
        (x >= 0).all() and 0 < x.sum() < np.inf for x in (first, second)
    ):
        raise DataError(
            "A distance needs two sets of counts of the same labels, none negative and not all zero."
        )
    if (first % 1).any():
        raise DataError("The first sample's counts must be whole numbers.")
    rng, n = np.random.default_rng(seed), int(first.sum())

    def divergence(p: ArrayLike, q: ArrayLike) -> Floats:
        p, q = (x / np.sum(x, axis=-1, keepdims=True) for x in (p, q))
        total = (rel_entr(p, (p + q) / 2) + rel_entr(q, (p + q) / 2)).sum(axis=-1)
        return np.asarray(np.maximum(total, 0) / 2 / math.log(base))

    def redrawn(counts: Floats, size: float) -> ArrayLike:
        return rng.multinomial(math.ceil(round(size, 9)), counts / counts.sum(), resamples)

    if b_is_sample:
        # `b` may be a mean over runs, and a permutation deals out whole findings.
        pooled = np.diff(np.ceil(np.cumsum([0, *(first + second)]).round(9))).astype(int)
        dealt = rng.multivariate_hypergeometric(pooled, n, resamples)
        null = divergence(dealt, pooled - dealt)
    else:
        null = divergence(redrawn(second, n), second)
    seen = float(divergence(first, second))
    again = divergence(redrawn(first, n), redrawn(second, second.sum()) if b_is_sample else second)
    low, high = np.sqrt(np.clip(percentile_interval(again, level) - 2 * null.mean(), 0, None))
    p_value = (1 + int((null >= seen - 1e-12).sum())) / (1 + resamples)
    return Distance(
        name=f"Jensen-Shannon distance, base {base:.3g}",
        estimate=math.sqrt(seen),
        interval=(min(low, math.sqrt(seen)) if p_value < 1 - level else 0.0, max(high, math.sqrt(seen))),
        method="bootstrap less its bias",
        level=level,
        n=n + int(second.sum()) * b_is_sample,
        null_mean=float(np.sqrt(null).mean()),
        null_high=float(np.sqrt(np.quantile(null, level))),
        p_value=p_value,
    )


def label_gaps(
    bugs: pd.DataFrame, findings: pd.DataFrame, by: str = "category", *, level: float = 0.95, seed: int = 0
) -> Gaps:
    """Shares of the column `by` among reference bugs and among findings, from a label on each.

    Runs repeat each other's findings, so several runs (`campaign`, `trial`) count as one of their mean size.

    Args:
        bugs: The reference bugs, with a label each.
        findings: The findings, with a label each.
        by: The label: "category", "family" or "trigger".
        level: The confidence level of intervals.
        seed: The seed of the random steps.

    Formula:
        For a label with the share p among bugs and q among findings, the gap q - p and the ratio q / p.

    Example:
        >>> from benchlib import analysis, tables
        >>> sweeps = tables.read_sweeps("runs/discovery")
        >>> gaps = analysis.label_gaps(sweeps.bugs, sweeps.findings).gaps
    """
    labelled = findings.dropna(subset=by)
    if labelled.empty or bugs[by].isna().all():
        raise DataError(
            f"No {'finding' if labelled.empty else 'reference bug'} has a {by}: classify them first."
        )
    reference, agent = bugs[by].value_counts().align(labelled[by].value_counts(), fill_value=0)
    reference, agent = reference.sort_index(), agent.sort_index()
    runs = len(labelled[["campaign", "trial"]].drop_duplicates())
    agent = agent / runs
    distance = jensen_shannon(reference, agent, level=level, seed=seed)
    spans = {label: share(count, agent.sum(), level) for label, count in agent.items()}
    rows = {
        label: _row(share(count, reference.sum(), level), spans[label], spans[label])
        for label, count in reference.items()
    }
    excluded = {
        "unlabelled bugs": int(bugs[by].isna().sum()),
        "unlabelled findings": len(findings) - len(labelled),
    }
    return Gaps(
        n=int(reference.sum()),
        excluded=excluded,
        gaps=_sorted(rows, by),
        distance=distance,
        agent_range=False,
    )


def published_gaps(table: pd.DataFrame, by: str = "category", *, level: float = 0.95, seed: int = 0) -> Gaps:
    """The same from `maintainer_count`, `agent_mean_pct`, `agent_min_pct` and `agent_max_pct`.

    The agents' shares are means over runs, not a sample: they keep their published range, and the
    intervals of gaps and ratios allow for the maintainers' side alone. Rows with the same label are added,
    and lose the range.

    Args:
        table: One of the tables that `tables.read_label_shares` gives.
        by: The label: "category", "family" or "trigger".
        level: The confidence level of intervals.
        seed: The seed of the random steps.

    Formula:
        For a label with the maintainers' share p and the agents' q, the gap q - p and the ratio q / p.

    Example:
        >>> from benchlib import analysis, tables
        >>> shares = tables.read_label_shares("data/probe")
        >>> gaps = analysis.published_gaps(shares["family"], "family").gaps
    """
    groups = table.groupby(table[by].fillna("None of these"))
    sums = (
        groups[["maintainer_count", "agent_mean_pct", "agent_min_pct", "agent_max_pct"]].sum().astype(float)
    )
    if merged := bool((groups.size() > 1).any()):
        sums[["agent_min_pct", "agent_max_pct"]] = math.nan
    n = sums["maintainer_count"].sum()
    rows = {
        label: _row(share(count, n, level), (mean / 100,) * 3, (mean / 100, least / 100, most / 100))
        for label, (count, mean, least, most) in zip(sums.index, sums.to_numpy(), strict=True)
    }
    distance = jensen_shannon(
        sums["maintainer_count"], sums["agent_mean_pct"], b_is_sample=False, level=level, seed=seed
    )
    return Gaps(n=int(n), gaps=_sorted(rows, by), distance=distance, agent_range=not merged)


def distances(
    bugs: pd.DataFrame,
    runs: Mapping[str, pd.DataFrame],
    by: str = "category",
    *,
    resamples: int = 500,
    seed: int = 0,
) -> Distances:
    """Distances between the reference bugs, named `maintainers`, and each run's findings, and between runs.

    Runs that share findings are not independent samples, and may lie closer than the null.

    Args:
        bugs: The reference bugs, with a label each.
        runs: Each run's findings, by the run's name.
        by: The label: "category", "family" or "trigger".
        resamples: The number of bootstrap resamples.
        seed: The seed of the random steps.

    Formula:
        The Jensen-Shannon distance sqrt((KL(p, m) + KL(q, m)) / 2) in base 2, where m = (p + q) / 2.

    Example:
        >>> from benchlib import analysis, tables
        >>> sweeps = tables.read_sweeps("runs/discovery")
        >>> found = analysis.distances(sweeps.bugs, sweeps.by_run(sweeps.findings), resamples=50)
    """
    samples = [(name, table[by].value_counts()) for name, table in [(MAINTAINERS, bugs), *runs.items()]]
    labelled = [(name, counts) for name, counts in samples if len(counts)]
    if len(labelled) < 2:
        raise DataError(f"A distance needs two samples with a {by}.")
    rows = []
    for (a, first), (b, second) in itertools.combinations(labelled, 2):
        counts = [side.sort_index() for side in first.align(second, fill_value=0)]
        found = jensen_shannon(counts[0], counts[1], resamples=resamples, seed=seed)
        rows.append((a, b, found.estimate, *found.interval, found.null_mean, found.null_high, found.p_value))
    columns = ["a", "b", "distance", "low", "high", "null_mean", "null_high", "p_value"]
    excluded = {"samples with no labels": len(samples) - len(labelled)}
    return Distances(n=len(labelled), excluded=excluded, pairs=pd.DataFrame(rows, columns=columns))


def _row(reference: Span, agent: Span, shown: Span) -> dict[str, float]:
    return spread_out(
        reference=reference, agent=shown, gap=gap(agent, reference), ratio=ratio(agent, reference)
    )


def _sorted(rows: Mapping[object, dict[str, float]], by: str) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(dict(rows), orient="index").rename_axis(by).sort_index()
    return table.sort_values("gap", ascending=False, kind="stable", key=lambda gaps: gaps.round(12))
