"""Text cells as numbers, flags or text, whichever decimal mark the file uses."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchlib.tables.grid import Grid, all_match, as_text, distinct, mask, shown

MISSING = ("", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "<na>", "nan", "null", "none")
# As in `bug_id`.
_IDENTIFIER = re.compile(r"(^|_)(id|ids|task|version|commit|sha|sha256|hash|digest|name)$")
_NUMBER = r"^[+-]?((\d+|[1-9]\d{0,2}([%s]\d{3})+)([%s]\d*)?|[%s]\d+)([eE][+-]?\d+)?$"
_GROUPING = {"point": ", \u00a0\u202f", "comma": ". \u00a0\u202f"}
_PATTERNS = {
    "point": _NUMBER % (_GROUPING["point"], ".", "."),
    "comma": _NUMBER % (_GROUPING["comma"], ",", ","),
}


def typed(
    grid: Grid, *, numeric: Collection[str], text: Collection[str], decimal: str | None
) -> dict[str, Any]:
    """Every column as an array. One in `numeric` must hold numbers; others do if all their cells are."""
    columns = {name: distinct(cells) for name, cells in grid.columns.items()}
    numerals = {
        name: _numerals(values, name in numeric)
        for name, (_, values) in columns.items()
        if name in numeric or not (name in text or _IDENTIFIER.search(name))
    }
    marks = {name: _marks(values, name in numeric) for name, values in numerals.items()}
    proven = {mark for possible in marks.values() if len(possible) == 1 for mark in possible}
    if "point" in proven and grid.delimiter != ";":  # then "12,13" is a list
        marks |= {name: [] for name in marks if marks[name] == ["comma"] and name not in numeric}
    arrays = {}
    for name, (codes, values) in columns.items():
        mark = _choose(numerals[name], marks[name], decimal, proven, grid) if name in marks else None
        numbers = _numbers(numerals[name], mark) if mark else None
        if numbers is not None and not np.isinf(numbers).any():
            arrays[name] = numbers[codes]
        elif numbers is not None and name in numeric:
            raise grid.error(np.isinf(numbers)[codes].argmax(), f"{shown(grid.titles[name])} is too large")
        elif name in numeric:
            raise _not_a_number(grid, name, codes, numerals[name])
        else:
            arrays[name] = _flags_or_text(values, name in text)[codes]
    for name in (grid.kinds.keys() & columns.keys()) - {*numeric, *text}:
        arrays[name] = _as_it_came(columns[name][1].to_pylist(), grid.kinds[name])[columns[name][0]]
    return arrays


def _as_it_came(values: list[str], kind: Any) -> Any:
    if isinstance(kind, pd.CategoricalDtype):
        places = {(as_text(category) or "").strip(): place for place, category in enumerate(kind.categories)}
        return pd.Categorical.from_codes([places.get(value, -1) for value in values], dtype=kind)
    times = pd.to_datetime(values, format="ISO8601", utc=True)
    return times.tz_convert(getattr(kind, "tz", None)).array


def _numerals(values: pa.Array, wanted: bool) -> pa.Array:
    """The values with null for every way to write "not measured"."""
    if wanted and pc.any(pc.match_substring(values, "$")).as_py():
        values = pc.utf8_trim(values, "$ \u00a0")
    return pc.if_else(pc.is_in(pc.ascii_lower(values), pa.array(MISSING)), None, values)


def _marks(values: pa.Array, wanted: bool) -> list[str]:
    """The decimal marks under which every value is a number."""
    if not wanted and values.null_count == len(values):
        return []
    marks = [mark for mark, pattern in _PATTERNS.items() if all_match(values, pattern)]
    if marks and not wanted and pc.any(pc.match_substring_regex(values, r"^(0\d|\d{16,}$)")).as_py():
        return []  # 007, or more digits than a float holds: an id
    return marks


def _choose(
    values: pa.Array, marks: list[str], stated: str | None, proven: set[str], grid: Grid
) -> str | None:
    """Only cells such as 1,234 and 1.234 leave a choice. `proven` are the marks that other columns show."""
    if len(marks) < 2:
        return marks[0] if marks else None
    commas = _has(values, ",")
    if not commas and not (grid.delimiter and _has(values, ".")):
        return "point"
    if stated:
        return stated
    if commas and grid.delimiter == ";":
        return None if "point" in proven else "comma"
    if commas:
        return next(iter(proven)) if len(proven) == 1 else None
    if proven == {"comma"}:
        return "comma" if grid.delimiter == ";" else None
    return "point"


def _has(values: pa.Array, mark: str) -> bool:
    return bool(pc.any(pc.match_substring(values, mark)).as_py())


def _numbers(values: pa.Array, mark: str) -> Any:
    if mark == "comma":
        values = pc.replace_substring(pc.replace_substring(values, ".", ""), ",", ".")
    try:
        floats = values.cast(pa.float64())
    except pa.ArrowInvalid:
        floats = pc.replace_substring_regex(values, f"[{_GROUPING['point']}]", "").cast(pa.float64())
    numbers = floats.to_numpy(zero_copy_only=False)
    whole = (np.abs(numbers) < 2**53).all() and (numbers == np.floor(numbers)).all()
    return numbers.astype(np.int64) if whole else numbers


def _flags_or_text(values: pa.Array, is_text: bool) -> Any:
    if not is_text and len(values) < 10:
        words = [word.casefold() for word in values.to_pylist()]
        if any(words) and set(words) <= {"true", "false", ""}:
            return pd.array([word == "true" if word else None for word in words], dtype="boolean")
    return pc.if_else(pc.equal(values, ""), None, values).to_numpy(zero_copy_only=False)


def _not_a_number(grid: Grid, name: str, codes: Any, values: pa.Array) -> Exception:
    fits = {
        mark: mask(pc.match_substring_regex(values, pattern).fill_null(True))[codes]
        for mark, pattern in _PATTERNS.items()
    }
    readable = fits["point"] | fits["comma"]
    if not readable.all():
        row, cause = readable.argmin(), "is not a number"
    elif not (both := fits["point"] & fits["comma"]).all():
        row, cause = both.argmin(), "has another decimal mark than other cells of the column"
    else:
        row = mask(pc.match_substring_regex(values, "[.,]").fill_null(False))[codes].argmax()
        cause = (
            "may hold a decimal mark or a thousands mark. Say which with --decimal point or --decimal comma"
        )
    return grid.error(
        row, f"{shown(grid.columns[name][row].as_py())} in column {grid.titles[name]!r} {cause}"
    )
