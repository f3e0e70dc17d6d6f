"""All that a table of labels can tell, as one result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from benchlib.analysis.label_shares import (
    Cooccurrence,
    LabelShares,
    PopulationGaps,
    cooccurrence,
    label_shares,
    population_gaps,
)
from benchlib.analysis.label_success import SuccessByLabel, success_by_label
from benchlib.records.errors import suggestion
from benchlib.stats.base import DataError, Result, check_level, counted, records, section_html


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LabelStudy(Result):
    """A part is None where the data cannot give it."""

    shares: LabelShares
    groups: dict[str, LabelShares]
    """The shares at each level of the hierarchy. An item counts once in a group."""
    pairs: Cooccurrence | None
    populations: PopulationGaps | None
    success: SuccessByLabel | None
    unknown: Mapping[str, int]
    notes: Sequence[str]

    def describe(self) -> str:
        """What was read, and what its reader should know."""
        text = f"{counted(self.n, 'item')} and {counted(len(self.shares.shares), 'label')}."
        codes = ", ".join(f"{code} ({count:,})" for code, count in list(self.unknown.items())[:20])
        unknown = (
            f"The table of codes lacks {counted(len(self.unknown), 'code')}, which are kept as labels of "
            f"their own: {codes}{', ...' if len(self.unknown) > 20 else ''}."
        )
        return " ".join(filter(None, [text, self.left_out(), unknown if self.unknown else "", *self.notes]))

    def summary(self) -> str:
        return " ".join(part.summary() for part in (self.shares, self.populations, self.success) if part)

    def frame(self) -> pd.DataFrame:
        return self.shares.frame()

    def parts(self) -> list[Result]:
        found = [self.shares, *self.groups.values(), self.pairs, self.populations, self.success]
        return [part for part in found if part]

    def to_dict(self) -> dict[str, Any]:
        """What `benchlib labels --json` prints."""

        def rows(part: Result | None) -> Any:
            if part is None:
                return None
            frame = part.frame()
            return records(frame.reset_index(drop=not any(frame.index.names)))

        return {
            "items": self.n,
            "left_out": {
                reason: count
                for part in (self, *self.parts())
                for reason, count in part.excluded.items()
                if count
            },
            "unknown_codes": dict(self.unknown),
            "notes": list(self.notes),
            "shares": rows(self.shares),
            "groups": {name: rows(part) for name, part in self.groups.items()},
            "cooccurrence": rows(self.pairs),
            "populations": self.populations
            and {"sizes": self.populations.sizes, "gaps": rows(self.populations)},
            "success": rows(self.success),
        }

    def __repr__(self) -> str:
        return "\n\n".join([self.describe(), *map(repr, self.parts())])

    def _repr_html_(self) -> str:
        lead = section_html(self.describe(), pd.DataFrame())
        return "".join([lead, *(part._repr_html_() for part in self.parts())])


def study_labels(
    carried: pd.DataFrame,
    groups: pd.DataFrame,
    *,
    populations: pd.Series | None = None,
    results: pd.DataFrame | None = None,
    unknown: Mapping[str, int] | None = None,
    unlabelled: int = 0,
    notes: Sequence[str] = (),
    at: str | None = None,
    level: float = 0.95,
) -> LabelStudy:
    """The arguments are those of `tables.labels.Labelling`. With `at`, a level's groups are the labels."""
    check_level(level)
    if at:
        known = {_letters(name): name for name in groups.columns}
        if _letters(at) not in known:
            raise DataError(f"The hierarchy has no level {at!r}. {suggestion(at, known.values())}")
        carried, groups = _rolled_up(carried, groups, known[_letters(at)])
    return LabelStudy(
        n=len(carried),
        excluded={"no label": unlabelled},
        shares=label_shares(carried, groups, level=level),
        groups={
            name: label_shares(*_rolled_up(carried, groups, name), name=name, level=level)
            for name in map(str, groups)
        },
        pairs=cooccurrence(carried, level=level),
        populations=None if populations is None else population_gaps(carried, populations, level=level),
        success=None if results is None else success_by_label(carried, results, level=level),
        unknown=unknown or {},
        notes=notes,
    )


def _letters(name: object) -> str:
    return "".join(filter(str.isalnum, str(name).casefold()))


def _rolled_up(carried: pd.DataFrame, groups: pd.DataFrame, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The groups of one level as labels, and the levels above them."""
    above = groups[list(groups)[: list(groups).index(name)]]
    keys = groups[name].to_numpy()
    joined = above.groupby(keys, sort=False).agg(_each_once) if above.shape[1] else None
    rolled = carried.T.groupby(keys, sort=False).any().T
    return rolled, pd.DataFrame(index=rolled.columns) if joined is None else joined


def _each_once(names: "pd.Series[str]") -> str:
    return ", ".join(dict.fromkeys(names))
