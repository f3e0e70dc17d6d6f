"""A table as text cells under clean column names. Every format becomes one before anything is interpreted."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchlib.records.errors import InputError, suggestion
from benchlib.records.verdicts import Verdict

MAX_COLUMNS = 2_000
MAX_CELLS = 100_000_000
Vocabulary = Mapping[str, Verdict]


def clean_name(title: str) -> str:
    """`Cost (USD)`, `cost-usd` and ` COST_USD ` are all `cost_usd`."""
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_") or title.strip()


def folded(text: str) -> str:
    """One spelling, whatever the letter case, the kind of space and the way an accent is stored."""
    return unicodedata.normalize("NFKC", text).casefold()


def shown(value: str) -> str:
    """A user's value for a message: quoted, on one line, and short."""
    return repr(value if len(value) <= 80 else f"{value[:77]}...")


def listed(values: Iterable[str], limit: int = 8) -> str:
    names = list(values)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(map(shown, names[:limit])) + more


def check_size(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{source}: {columns:,} columns is over the limit of {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{source}: {rows * columns:,} cells is over the limit of {MAX_CELLS:,}")


def as_text(value: Any) -> str | None:
    """A typed cell (JSON, Excel, Parquet) as a CSV file would hold it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return None if value != value else repr(value).removesuffix(".0")
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        value = value.date()
    if isinstance(value, date):
        return value.isoformat()
    return (
        json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict) else str(value)
    )


def text_array(values: Iterable[Any]) -> pa.Array:
    texts = [value if type(value) is str else as_text(value) for value in values]
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError:  # JSON can hold half of a surrogate pair
        return pa.array([text and text.encode(errors="backslashreplace") for text in texts], pa.string())


def distinct(cells: pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    """Each cell's index among the distinct values, and those values. Work on them is done once a value."""
    encoded = pc.dictionary_encode(cells)
    return encoded.indices.to_numpy(), encoded.dictionary


def mask(flags: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(flags.to_numpy(zero_copy_only=False), dtype=bool)


def all_match(cells: pa.Array, pattern: str) -> bool:
    def holds(part: pa.Array) -> bool:
        return bool(pc.all(pc.match_substring_regex(part, pattern), min_count=0).as_py())

    return holds(cells[:20]) and holds(cells)  # most columns that fail do so at once


def _trimmed(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells.fill_null(""))
    if pc.any(pc.starts_with(cells, "'")).as_py():  # the guard that keeps a spreadsheet from seeing a formula
        cells = pc.replace_substring_regex(cells, r"^'('*[=+\-@])", r"\1")
    return cells


@dataclass(frozen=True)
class Grid:
    """`columns` holds trimmed text, "" where a cell is empty. `places` tells where each row came from."""

    source: str
    columns: dict[str, pa.Array]
    titles: dict[str, str]
    places: NDArray[Any]
    unit: str = "row"
    delimiter: str | None = None
    """That of a text file. Other formats have real numbers, whose decimal mark is a point."""
    vocabulary: Vocabulary = field(default_factory=dict)
    """The outcome words of the harness that wrote the file."""
    scores: tuple[str, ...] = ()
    """The columns that hold a harness's scores, one of which is the outcome."""
    kinds: Mapping[str, Any] = field(default_factory=dict)
    """The pandas types of the columns that came as ordered categories or as times, which text cannot show."""

    @classmethod
    def of(
        cls, source: str, titles: Sequence[str], cells: Sequence[pa.Array], places: NDArray[Any], unit: str
    ) -> "Grid":
        """Blank rows, and blank columns without a name, are dropped."""
        columns: dict[str, pa.Array] = {}
        originals: dict[str, str] = {}
        filled = np.zeros(len(places), bool)
        for number, (title, column) in enumerate(zip(_trimmed(text_array(titles)), cells, strict=True), 1):
            column = _trimmed(column)
            title = title.as_py()
            if not (title and filled.all()):
                has_text = mask(pc.not_equal(column, ""))
                filled |= has_text
                if not title and not has_text.any():
                    continue
            name = clean_name(title) or f"column_{number}"
            if name in columns and title.casefold() != originals[name].casefold():
                name = title.casefold()  # the systems "gpt-5" and "gpt-5+"
            if name in columns:
                raise InputError(f"{source}: two columns are named {shown(title)}")
            columns[name], originals[name] = column, title or name
        grid = cls(source, columns, originals, places, unit)
        return grid if filled.all() else grid.take(np.flatnonzero(filled))

    @classmethod
    def from_records(
        cls, source: str, records: Iterable[tuple[Any, Any]], unit: str, vocabulary: Vocabulary | None = None
    ) -> "Grid":
        """From pairs of a place and a row."""
        places, rows = [], []
        for place, row in records:
            if not isinstance(row, dict):
                raise InputError(f"{source}, {unit} {place}: expected an object with a key a column")
            places.append(place)
            rows.append(row)
        titles = list(dict.fromkeys(title for keys in dict.fromkeys(map(tuple, rows)) for title in keys))
        check_size(source, len(rows), len(titles))
        cells = [text_array([row.get(title) for row in rows]) for title in titles]
        return replace(
            cls.of(source, titles, cells, np.array(places, dtype=object), unit), vocabulary=vocabulary or {}
        )

    @classmethod
    def from_scores(
        cls, source: str, records: Sequence[tuple[Any, dict[str, Any]]], unit: str, vocabulary: Vocabulary
    ) -> "Grid":
        """From rows that hold named `scores`, and in `reason` the error that may have left them without."""
        scores = [row.pop("scores") for _, row in records]
        taken = {name for _, row in records[:1] for name in row} | {"project", "turns", "excluded"}
        titles = {
            name: f"score_{name}" if clean_name(name) in taken else clean_name(name) or "score"
            for each in scores
            for name in each
        } or {"score": "score"}
        check_size(source, len(records), len(titles))
        for (_, row), own in zip(records, scores, strict=True):
            row |= {
                title: own.get(name, "error" if row["reason"] else None) for name, title in titles.items()
            }
        grid = cls.from_records(source, records, unit, vocabulary)
        return replace(grid, scores=tuple(map(grid.find, titles.values())))

    def check_filled(self) -> None:
        if not len(self):
            raise InputError(f"{self.source}: the table is empty: it has no rows")

    def records(self) -> list[dict[str, Any]]:
        return list(pa.table(self.columns).to_pylist())

    def filled_records(self) -> list[dict[str, Any]]:
        """The rows without their empty cells, so that a model's defaults stand in for those."""
        return [{name: cell for name, cell in row.items() if cell} for row in self.records()]

    def __len__(self) -> int:
        return len(self.places)

    def take(self, rows: NDArray[np.intp]) -> "Grid":
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, places=self.places[rows])

    def changed(self, drop: Iterable[str] = (), **added: pa.Array) -> "Grid":
        dropped = set(drop)
        kept = {name: cells for name, cells in self.columns.items() if name not in dropped}
        return replace(self, columns=kept | added, titles={name: name for name in added} | self.titles)

    def constant(self, text: str) -> pa.Array:
        return pa.repeat(text_array([text])[0], len(self))

    def is_blank(self, name: str) -> bool:
        return not pc.any(pc.not_equal(self.columns[name], "")).as_py()

    def has(self, title: str) -> bool:
        return title.strip().casefold() in self.columns or clean_name(title) in self.columns

    def find(self, title: str) -> str:
        """The column that a user means by `title`."""
        for name in (title.strip().casefold(), clean_name(title)):
            if name in self.columns:
                return name
        known = [self.titles[name] for name in self.columns]
        raise InputError(f"{self.source}: there is no column {shown(title)}. {suggestion(title, known)}")

    def error(self, row: int | np.integer[Any], cause: str) -> InputError:
        return InputError(f"{self.source}, {self.unit} {self.places[row]}: {cause}")
