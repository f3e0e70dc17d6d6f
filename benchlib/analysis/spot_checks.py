"""A sample of a checker's verdicts for people to label, and the rates that their labels give.

Patches and findings both become *items*: a row each, with `id`, `campaign`, `accepted` (by the checker),
`group` (items of one group are not independent) and `weight` (in the campaign's rate).
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from benchlib.analysis.pairwise import some
from benchlib.analysis.stopped import counted_attempts
from benchlib.analysis.tasks import campaigns, has_result, success_rate
from benchlib.stats.base import DataError, Result, brief, counted
from benchlib.stats.correction import CorrectedRate, corrected_rate
from benchlib.stats.rates import Rate, clopper_pearson, rate

__all__ = ["Judged", "SpotCheck", "correct", "draw_items", "judged_attempts", "judged_findings"]

_ENOUGH_LABELS = 50


class Judged(NamedTuple):
    """What a checker judged, and its rate for each campaign."""

    items: pd.DataFrame
    raw: Mapping[str, Rate]


def judged_attempts(table: pd.DataFrame) -> Judged:
    """The attempts that have a result. The checker is whatever decided `solved`."""
    tables = {
        name: rows for name, rows in campaigns(table).items() if has_result(counted_attempts(rows)).any()
    }
    if not tables:
        raise DataError("No attempt passed or failed, so there is no verdict to check.")
    rows = pd.concat(map(counted_attempts, tables.values()), ignore_index=True)
    rows = rows[has_result(rows)]
    items = rows[["campaign", "task", "trial"]].assign(
        id=_ids(rows[["campaign", "task", "trial"]]),
        accepted=rows.solved.astype(bool),
        group=rows.task,
        weight=1 / rows.groupby(["campaign", "task"]).task.transform("size"),
    )
    return Judged(items, {name: success_rate(each) for name, each in tables.items()})


def judged_findings(findings: pd.DataFrame) -> Judged:
    """The findings that the panel confirmed or rejected. Reports of one bug form a group."""
    ruled = findings.validity.isin(["confirmed", "rejected"])
    if not ruled.any():
        raise DataError("A panel confirmed or rejected no finding, so there is no verdict to check.")
    rows = findings[ruled].reset_index(drop=True)
    ids = _ids(rows[["campaign", "repo", "trial", "finding"]])
    group = (rows.repo + "/" + rows.cluster).fillna(ids)
    items = rows.assign(id=ids, accepted=rows.validity == "confirmed", group=group, weight=1.0)
    raw = {}
    for name, own in items.groupby("campaign", sort=False):
        left_out = findings.validity[~ruled & (findings.campaign == name)].value_counts()
        found = rate(
            int(own.accepted.sum()), len(own), excluded={str(k): int(n) for k, n in left_out.items()}
        )
        raw[str(name)] = replace(
            found, name=str(name), interval=clopper_pearson(*_good_of(own, own.accepted))
        )
    return Judged(items, raw)


def draw_items(items: pd.DataFrame, size: int, *, accepted_only: bool = False, seed: int = 0) -> pd.DataFrame:
    """A simple random sample of each campaign, in random order. With one seed, a larger holds a smaller."""
    pool = items[items.accepted] if accepted_only else items
    if pool.empty or size < 1:
        raise DataError("There is nothing to draw: the size is 0, or the checker accepted nothing.")
    lots = _ids(pool[["id"]].assign(seed=seed))
    drawn = pool.loc[lots.sort_values().index].groupby("campaign").head(size)
    # By its lot alone, the items of a small campaign would gather at the end and give it away.
    return drawn.loc[_ids(drawn[["id"]].assign(shuffled=f"{seed} again")).sort_values().index]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SpotCheck(Result):
    """Each campaign's corrected rate. `n` counts the labels."""

    rates: Mapping[str, CorrectedRate]
    counts: pd.DataFrame
    """A row a campaign: the labelled items that the checker `accepted` and `rejected`, and the good ones."""
    accepted_only: bool
    unlabelled: tuple[str, ...]

    def caveats(self) -> dict[str, str]:
        found = {}
        if self.accepted_only:
            found["accepted_only"] = "Only accepted items were drawn, so all rejected ones count as bad."
        if few := [name for name, each in self.rates.items() if each.n < _ENOUGH_LABELS]:
            found["few"] = f"With fewer than {_ENOUGH_LABELS} labels the correction is rough: {some(few)}."
        if self.excluded:
            found["undecided"] = "The rates hold only if the drawn items without a label are like the rest."
        if self.unlabelled:
            found["unlabelled"] = (
                f"Without a label, and so without a corrected rate: {some(list(self.unlabelled))}."
            )
        if gaps := [name for name, each in self.rates.items() if each.raw.excluded]:
            found["no_verdict"] = (
                f"Both rates leave out the items that the checker did not decide, in {some(gaps)}."
            )
        return found

    def summary(self) -> str:
        lead = [each.summary() for each in self.rates.values()] if len(self.rates) <= 3 else []
        lead = lead or [f"{counted(self.n, 'label')} correct the rates of {len(self.rates):,} campaigns."]
        return " ".join([*lead, *self.caveats().values()])

    def frame(self) -> pd.DataFrame:
        rows = [(r.raw.estimate, *r.raw.interval, r.estimate, *r.interval) for r in self.rates.values()]
        columns = ["raw", "raw_low", "raw_high", "corrected", "low", "high"]
        return pd.DataFrame(rows, pd.Index(list(self.rates), name="campaign"), columns).join(self.counts)

    def table(self) -> pd.DataFrame:
        rows = {}
        for name, each in self.rates.items():
            counts = self.counts.loc[name]
            rows[name] = {
                title: brief((one.estimate, *one.interval), "percent")
                for title, one in (("By the checker", each.raw), ("Corrected", each))
            } | {
                f"Good among {side}": f"{counts[f'{side}_good']} of {counts[side]}"
                for side in (["accepted"] if self.accepted_only else ["accepted", "rejected"])
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Campaign")

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON values."""
        return {
            "campaigns": self.frame().reset_index().to_dict("records"),
            "labels": self.n,
            "excluded": dict(self.excluded),
            "caveats": self.caveats(),
        }


def correct(judged: Judged, labels: Mapping[str, bool | None], *, accepted_only: bool = False) -> SpotCheck:
    """`labels` says of each drawn item whether it is good. None is no decision."""
    decided = {item: good for item, good in labels.items() if good is not None}
    items, rates, counts = judged.items[judged.items.id.isin(list(decided))], {}, {}
    if items.empty:
        raise DataError("No item has a label yet. Fill in the column `label` with yes or no.")
    if accepted_only and not items.accepted.all():
        raise DataError("Only accepted items were drawn, but some are now rejected. Draw a new sample.")
    for name, own in items.groupby("campaign", sort=False):
        good = own.id.map(decided).astype(bool)
        sides = [own.accepted, ~own.accepted]
        accepted, rejected = (_good_of(own[side], good[side]) for side in sides)
        found = corrected_rate(judged.raw[str(name)], accepted, None if accepted_only else rejected)
        rates[str(name)] = replace(found, n=len(own))
        counts[name] = [int(each.sum()) for side in sides for each in (side, good[side])]
    columns = ["accepted", "accepted_good", "rejected", "rejected_good"]
    return SpotCheck(
        n=len(items),
        excluded={"no label, unsure or disputed": undecided}
        if (undecided := len(labels) - len(decided))
        else {},
        rates=rates,
        counts=pd.DataFrame.from_dict(counts, orient="index", columns=columns),
        accepted_only=accepted_only,
        unlabelled=tuple(name for name in judged.raw if name not in rates),
    )


def _good_of(items: pd.DataFrame, good: "pd.Series[bool]") -> tuple[float, float]:
    """The good items and all of them, counted as if the items of a group always agreed."""
    if items.empty:
        return 0, 0
    total = float(items.weight.sum())
    count = total**2 / float((items.groupby("group").weight.sum() ** 2).sum())
    return count * min(1.0, float(items.weight[good].sum()) / total), count


def _ids(keys: pd.DataFrame) -> "pd.Series[str]":
    """Names that tell nothing of an item, and that no spreadsheet takes for a number or a date."""
    texts = ("\0".join(map(str, row)) for row in keys.itertuples(index=False))
    return pd.Series([f"item-{hashlib.sha256(text.encode()).hexdigest()[:12]}" for text in texts], keys.index)
