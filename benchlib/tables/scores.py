"""Outcomes that are amounts, such as rewards or coverage. They fill `score` and leave `solved` empty.

A column holds scores if it is named `score` or `reward`, is a harness's own score, is given with
`--outcome-column`, or is an `outcome` or `result` with several fractions. In any other column a 2 or a 0.5 is
taken for a slip, and refused.

Among scores, a word for solved is 1, and a word for not solved or an unsubmitted task is 0. If one source
holds scores, the others are read as scores too.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchlib.records.errors import note
from benchlib.records.verdicts import Verdict
from benchlib.tables.grid import Grid, distinct, mask, shown, text_array
from benchlib.tables.options import Options
from benchlib.tables.outcomes import Outcomes, interpret, is_number, stated_words, word
from benchlib.tables.values import typed

_GROUPED = re.compile(r"[+-]?\d[\d., \u00a0\u202f]*")  # 1,234.5


def holds_scores(table: pd.DataFrame) -> bool:
    """Whether a tidy table's outcome is its `score`."""
    return "score" in table and bool(table["solved"].isna().all() and table["score"].notna().any())


def are_scores(grid: Grid, name: str, options: Options) -> bool:
    """A 2 in a column `resolved` is a slip, so the column's name or the user must say that it may be one."""
    if options.threshold is not None:
        return False
    if name == "score" and "solved" in grid.columns and grid.is_blank("solved"):  # a tidy table of scores
        return True
    is_named = name in ("score", "reward", *grid.scores) or bool(options.outcome_column)
    if not is_named and name not in ("outcome", "result"):
        return False
    settled = {"0", "1", *stated_words(options)}
    others = (word(value) for value in pc.unique(grid.columns[name]).to_pylist() if is_number(value))
    odd = [each for each in others if each not in settled and (is_named or "." in each)]
    return len(odd) > (0 if is_named else 1)


def read_scores(grid: Grid, name: str, options: Options) -> tuple[Outcomes, NDArray[Any]]:
    """Each row's score. Among numbers, a word for solved is 1 and one for not solved 0."""
    codes, cells = distinct(grid.columns[name])
    values: list[str] = cells.to_pylist()
    stated = stated_words(options)
    numeric = np.array(
        [bool(is_number(each) or _GROUPED.fullmatch(each)) and word(each) not in stated for each in values]
    )
    words = pc.if_else(numeric[codes], "1", grid.columns[name])
    outcomes = interpret(grid.changed(**{name: words}), name, options)
    numerals = text_array(np.where(numeric, values, "")).take(codes)
    only = replace(grid, columns={name: numerals})
    numbers = typed(only, numeric=[name], text=(), decimal=options.decimal)[name]
    states = np.where(outcomes.states() < 0, np.nan, outcomes.states())
    if "solved" not in grid.columns:
        note(
            f"{grid.source}: {shown(grid.titles[name])} holds scores, not just 0 and 1. "
            "To count the attempts that reach a score as solved, give --threshold."
        )
    return outcomes, np.where(mask(pc.not_equal(numerals, "")), numbers, states)


def as_scores(table: pd.DataFrame, scores: NDArray[Any] | None = None) -> pd.DataFrame:
    """The tidy table with `scores` as its outcome; by default 1 for solved and 0 for not."""
    if scores is None:
        scores = table["solved"].to_numpy(float, na_value=np.nan)
    table = table.rename(columns={"score": "source_score"})
    table.insert(list(table).index("agent_seconds") + 1, "score", scores)
    return table.assign(
        verdict=Verdict.UNSCORED.value,
        solved=pd.array([None] * len(table), dtype="boolean"),
    )


def of_one_kind(tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """A system whose rewards happen to be all 0 or 1 is still compared with the others by its scores."""
    kinds = [holds_scores(table) for table in tables]
    return [
        table if is_scored or not any(kinds) else as_scores(table)
        for table, is_scored in zip(tables, kinds, strict=True)
    ]
