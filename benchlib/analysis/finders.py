"""Bug finders against a reference set: recall, precision and F1, and how they vary.

Intervals are Clopper-Pearson's over bugs and over findings, and F1 pairs the low limit with the low. Runs
repeat each other, so a mean of runs has the interval of one run, which errs on the wide side. Validity has
bounds for the findings without a verdict.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtrit

from benchlib.analysis.sweeps import SWEEP, Sweeps, judge_note
from benchlib.stats.base import DataError, Estimate, Result, Unit, check_level, counted, format_value
from benchlib.stats.means import Floats, mean_interval
from benchlib.stats.rates import Rate, rate
from benchlib.stats.shares import share, spread_out

__all__ = [
    "Concordance",
    "Ensemble",
    "Scores",
    "at_least_k",
    "common_subset",
    "finder_scores",
    "kendall_w",
    "recall_over_repositories",
    "validity_rates",
    "with_intervals",
]

RATES = {"recall": "Recall", "precision": "Precision", "f1": "F1"}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Scores(Result):
    """A row a campaign. `n` is the most reference bugs that any of them faced."""

    scores: pd.DataFrame
    """`recall`, `precision` and `f1`, each with `_low` and `_high`, and the counts behind them."""
    judge: str
    level: float

    def summary(self) -> str:
        campaigns = counted(len(self.scores), "campaign")
        sentences = f"{campaigns}, {counted(self.n, 'reference bug')}. {judge_note(self.judge)}"
        if "bugs_unaudited" in self.scores:
            return f"{sentences} Where an audit is left out for having no result, its bugs count as missed."
        return sentences

    def frame(self) -> pd.DataFrame:
        return self.scores.copy()

    def table(self) -> pd.DataFrame:
        scores = self.scores
        shown = with_intervals(scores, RATES, "percent")
        for name in ("recall", "precision"):
            for column, title in (
                (f"random_{name}", "of random locations"),
                (f"{name}_at_most", "if undecided pairs match"),
                (f"{name}_where_audited", "in audits with a result"),
                (f"{name}_if_unaudited_found", "if the other audits had found all"),
            ):
                if column in scores:
                    shown[f"{RATES[name]} {title}"] = [format_value(x, "percent") for x in scores[column]]
        for column, title in (
            ("bugs", "Bugs"),
            ("bugs_unaudited", "Bugs in audits with no result"),
            ("findings", "Findings"),
            ("cost_usd", "Cost (USD)"),
        ):
            if (
                column in scores
                and scores[column].notna().any()
                and (column != "bugs" or scores[column].nunique() > 1)
            ):
                shown[title] = scores[column].map(format_value)
        return shown

    def of(self, row: object, measure: str) -> Estimate:
        """One row's `recall`, `precision` or `f1`."""
        cells = self.scores.iloc[self.scores.index.tolist().index(row)]
        name = f"{RATES[measure]} of {row}"
        return Estimate(
            name=f"{name} by the location judge" if self.judge == "location" else name,
            estimate=cells[measure],
            interval=(cells[f"{measure}_low"], cells[f"{measure}_high"]),
            method="Clopper-Pearson",
            level=self.level,
            unit="percent",
            n=round(cells["findings" if measure == "precision" else "bugs"]),
            excluded=self.excluded,
        )


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Ensemble(Scores):
    """A row for each k: the distinct findings that at least k runs reported."""

    def summary(self) -> str:
        return f"Findings seen in at least k of {counted(len(self.scores), 'run')}. {judge_note(self.judge)}"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Concordance(Estimate):
    """Kendall's W: 1 if all raters rank the `n` items alike, near 1 / raters if they rank at random."""

    raters: int
    p_value: float


def finder_scores(
    tally: pd.DataFrame, *, judge: str, excluded: Mapping[str, int] | None = None, level: float = 0.95
) -> Scores:
    """Recall, precision and F1 of one run of each campaign.

    A campaign's rows of `tally` are summed: reference `bugs` and those `found`, `findings` and those
    `matching`. Matching is many-to-many, so `found` and `matching` differ. The intervals take bugs and
    findings as independent, and so speak of these repositories, not of others.

    Args:
        tally: Counts by `campaign` and `repo`, as `tables.finder_tables` gives them.
        judge: The name of the judge that made the matches.
        excluded: How many further cases were left out, by reason.
        level: The confidence level of intervals.

    Formula:
        R = found / bugs, P = matching / findings, and F1 = 2 P R / (P + R).

    Example:
        >>> from benchlib import analysis, tables
        >>> published = tables.read_published_finders("data/probe")
        >>> scores = analysis.finder_scores(published.tally, judge=published.judge)
        >>> print(round(scores.of("DeepSeek V4.1 Flash, high", "recall").estimate, 3))
        0.152
    """
    check_level(level)
    if tally.empty:
        raise DataError("There is no audit with a result, so there are no scores.")
    counts = tally.drop(columns=["repo", "runs", "recall", "precision"], errors="ignore").set_index(
        "campaign"
    )
    totals = counts.groupby(level=0, sort=False).sum().mask(counts.isna().groupby(level=0, sort=False).any())
    if not (
        (totals["found"] <= totals["bugs"] + 1e-9) & ~(totals["matching"] > totals["findings"] + 1e-9)
    ).all():
        raise DataError("A campaign cannot match more bugs or findings than there are.")
    scores = _rates(totals, level).join(totals.filter(["cost_usd"]))
    for name, count, n in (("recall", "found", "bugs"), ("precision", "matching", "findings")):
        if judge == "location" and f"random_{count}" in totals:
            scores[f"random_{name}"] = totals[f"random_{count}"] / totals[n]
        if (totals.get(f"{count}_at_most", totals[count]) > totals[count]).any():
            scores[f"{name}_at_most"] = totals[f"{count}_at_most"] / totals[n]
    if "bugs_unaudited" in totals and totals["bugs_unaudited"].any():
        scores["bugs_unaudited"] = unaudited = totals["bugs_unaudited"]
        scores["recall_where_audited"] = totals["found"] / (totals["bugs"] - unaudited)
        scores["recall_if_unaudited_found"] = (totals["found"] + unaudited) / totals["bugs"]
    return Scores(
        n=round(totals["bugs"].max()), excluded=excluded or {}, scores=scores, judge=judge, level=level
    )


def validity_rates(rulings: pd.DataFrame) -> dict[str, Rate]:
    """By campaign, the confirmed share of the findings that a panel decided, if it decided any.

    Args:
        rulings: By campaign: `confirmed`, `rejected`, and counts of findings with no verdict.

    Formula:
        confirmed / (confirmed + rejected), with Clopper-Pearson's interval.

    Example:
        >>> from benchlib import analysis, tables
        >>> published = tables.read_published_finders("data/probe")
        >>> round(analysis.validity_rates(published.validity)["GPT-5.4, medium"].estimate, 2)
        0.95
    """
    return {
        str(name): rate(
            counts["confirmed"],
            counts["confirmed"] + counts["rejected"],
            excluded={str(why): int(n) for why, n in counts.drop(["confirmed", "rejected"]).items()},
            name=f"Validity of {name}, model-labelled",
        )
        for name, counts in rulings.query("confirmed + rejected > 0").iterrows()
    }


def recall_over_repositories(
    tally: pd.DataFrame, campaign: str, *, level: float = 0.95, seed: int = 0
) -> Estimate:
    """One campaign's recall as a claim about other repositories, which are resampled whole."""
    rows = tally[(tally["campaign"] == campaign) & (tally["bugs"] > 0)].dropna(subset="recall")
    if len(rows) < 2:
        raise DataError("An interval over repositories needs two of them.")
    recalls, bugs = rows["recall"].to_numpy(float), rows["bugs"].to_numpy(float)
    repository = np.repeat(np.arange(len(rows)), np.ceil(bugs).astype(int))  # of each bug
    return Estimate(
        name=f"Recall of {campaign}",
        estimate=float(np.average(recalls, weights=bugs)),
        interval=mean_interval(recalls[repository], (0, 1), groups=repository, level=level, seed=seed),
        method="bootstrap over repositories",
        level=level,
        unit="percent",
        n=len(rows),
    )


def common_subset(tally: pd.DataFrame) -> pd.DataFrame:
    """The rows of the repositories that every campaign audited, on which they compare like for like.

    Args:
        tally: A row for each `campaign` and `repo`.

    Example:
        >>> from benchlib import analysis, tables
        >>> published = tables.read_published_finders("data/probe")
        >>> analysis.common_subset(published.by_repository).repo.nunique()
        5
    """
    return tally[tally.groupby("repo")["campaign"].transform("nunique") == tally["campaign"].nunique()]


def at_least_k(audits: Sweeps, campaign: str, *, level: float = 0.95) -> Ensemble:
    """From the union of a campaign's runs to their intersection. A cluster has all its members' matches.

    Args:
        audits: What `tables.read_sweeps` gives.
        campaign: The campaign whose repeated runs are studied.
        level: The confidence level of intervals.

    Formula:
        Recall and precision as in `finder_scores`, of the distinct findings that k or more runs report.

    Example:
        >>> from benchlib import analysis, tables
        >>> sweeps = tables.read_sweeps("runs/discovery")
        >>> scores = analysis.at_least_k(sweeps, "repeated").scores
    """
    check_level(level)
    runs, excluded = audits.repeats(campaign)
    findings = runs.findings
    pairs = findings.merge(runs.confirmed, on=[*SWEEP, "finding"])
    seen = {
        "found": pairs.groupby(["repo", "bug"])["seen"].max(),
        "findings": findings.groupby(["repo", "cluster"])["seen"].max(),
        "matching": pairs.groupby(["repo", "cluster"])["seen"].max(),
    }
    ks = pd.RangeIndex(1, runs.trials + 1, name="k")
    totals = pd.DataFrame({name: [(times >= k).sum() for k in ks] for name, times in seen.items()}, index=ks)
    undecided = {"undecided pairs": len(runs.matches) - len(runs.confirmed)}
    scores = _rates(totals.assign(bugs=len(runs.bugs)), level)
    return Ensemble(
        n=len(runs.bugs), excluded=excluded | undecided, scores=scores, judge=runs.judge, level=level
    )


def kendall_w(scores: pd.DataFrame, *, level: float = 0.95) -> Concordance:
    """How far the columns agree on the ranking of the rows, corrected for ties. Rows with a gap are left out.

    The p-value is Friedman's. The interval is a jackknife over rows, on the arcsine scale.

    Args:
        scores: A row for each thing that is ranked, and a column for each ranker.
        level: The confidence level of intervals.

    Formula:
        W = 12 S / (m^2 (n^3 - n) - m T) for m columns and n rows. S is the sum of the squared deviations of
        the rank sums, and T the sum of t^3 - t over the groups of t tied ranks.

    Example:
        >>> from benchlib import analysis
        >>> import pandas as pd
        >>> round(analysis.kendall_w(pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]})).estimate, 2)
        0.9
    """
    check_level(level)
    complete = scores.dropna()
    items, raters = complete.shape
    if items < 3 or raters < 2 or math.isnan(w := _concordance(complete.to_numpy(float))):
        raise DataError("Kendall's W needs two rankings of three or more items, not all tied.")
    values = complete.to_numpy(float)
    angles = np.arcsin(np.sqrt([_concordance(np.delete(values, row, axis=0)) for row in range(items)]))
    half = stdtrit(items - 1, (1 + level) / 2) * math.sqrt((items - 1) * angles.var())
    # Where no row changes W, the jackknife knows nothing of its spread.
    half = half if half > 1e-9 else math.pi
    low, high = np.sin(np.clip(math.asin(math.sqrt(w)) + np.array([-half, half]), 0, math.pi / 2)) ** 2
    return Concordance(
        name="Kendall's W",
        estimate=w,
        interval=(float(low), float(high)),
        method="jackknife",
        level=level,
        n=items,
        excluded={"rows with a gap": len(scores) - items},
        raters=raters,
        p_value=float(chdtrc(items - 1, raters * (items - 1) * w)),
    )


def with_intervals(frame: pd.DataFrame, titles: Mapping[str, str], unit: Unit) -> pd.DataFrame:
    """Columns such as `recall`, `recall_low` and `recall_high` as one of text. Unknown ones are dropped."""

    def shown(cells: Floats) -> str:
        value, low, high = (format_value(float(cell), unit) for cell in cells)
        return value if np.isnan(cells).any() else f"{value} [{low}, {high}]"

    return pd.DataFrame(
        {
            title: [shown(row) for row in frame[[name, f"{name}_low", f"{name}_high"]].to_numpy(float)]
            for name, title in titles.items()
            if frame[name].notna().any()
        },
        index=frame.index,
    )


def _rates(totals: pd.DataFrame, level: float) -> pd.DataFrame:
    rows = []
    for bugs, found, findings, matching in totals[["bugs", "found", "findings", "matching"]].to_numpy(float):
        recall, precision = share(found, bugs, level), share(matching, findings, level)
        # The same matches drive both rates, so F1's limits pair low with low and high with high.
        f1 = [2 * r * p / (r + p) if r and p else 0.0 for r, p in zip(recall, precision, strict=True)]
        f1 = [math.nan] * 3 if math.isnan(findings) or not bugs else f1
        rows.append(spread_out(recall=recall, precision=precision, f1=(f1[0], f1[1], f1[2])))
    return pd.DataFrame(rows, index=totals.index).join(totals[["bugs", "found", "findings", "matching"]])


def _concordance(values: Floats) -> float:
    centred = pd.DataFrame(values).rank().to_numpy() - (len(values) + 1) / 2
    spread = values.shape[1] * (centred**2).sum()
    return float((centred.sum(axis=1) ** 2).sum() / spread) if spread else math.nan
