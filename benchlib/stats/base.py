"""What every estimator's result shares."""

import html
import math
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

__all__ = [
    "DataError",
    "Estimate",
    "Result",
    "Unit",
    "brief",
    "check_level",
    "counted",
    "finite",
    "format_p",
    "format_value",
    "points",
    "records",
    "section_html",
    "section_text",
]

Unit = Literal["number", "percent", "points", "ratio"]
"""How a value prints. A percentage, and a difference in percentage points, are stored as fractions."""


class DataError(ValueError):
    """The data cannot answer the question. The message says why.

    Example:
        >>> from benchlib import DataError, stats
        >>> try:
        ...     stats.rate(3, 2)
        ... except DataError:
        ...     print("refused")
        refused
    """


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(ABC):
    """An answer that prints as a sentence and a table, and renders as both in Jupyter.

    Declare a subclass with the same `dataclass` options, and give it `summary` and `frame`.

    Args:
        n: The number of cases that the answer rests on.
        excluded: How many further cases were left out, by reason.

    Example:
        >>> from benchlib import stats
        >>> result = stats.rate(26, 36, excluded={"harness fault": 2})
        >>> isinstance(result, stats.Result), result.n, dict(result.excluded)
        (True, 36, {'harness fault': 2})
    """

    n: int
    excluded: Mapping[str, int] = field(default_factory=dict)
    """What is not in `n`, counted by reason."""

    @abstractmethod
    def summary(self) -> str:
        """The result in a sentence or a few, as plain text."""

    @abstractmethod
    def frame(self) -> pd.DataFrame:
        """The result as a table of unrounded numbers."""

    def table(self) -> pd.DataFrame:
        """The table that a person is shown under the summary. It may be empty."""
        return self.frame().map(lambda cell: format_value(cell) if isinstance(cell, float) else cell)

    def left_out(self) -> str:
        """A sentence on the exclusions, or nothing if there are none."""
        reasons = ", ".join(f"{count:,} ({reason})" for reason, count in self.excluded.items() if count)
        return f"Left out: {reasons}." if reasons else ""

    def plot(self, **options: Any) -> Any:
        """Draw the result's usual figure and return its axes. `ax=` draws on axes of your own."""
        # Looked up late: the estimators work without matplotlib, and know no figure.
        return pkgutil.resolve_name("benchlib.plots.dispatch:plot")(self, **options)

    def __repr__(self) -> str:
        return section_text(self._sentences(), self.table())

    def _repr_html_(self) -> str:
        return section_html(self._sentences(), self.table())

    def _sentences(self) -> str:
        return f"{self.summary()} {self.left_out()}".replace(" \n", "\n").strip()


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Estimate(Result):
    """One number with its interval. In an f-string it reads `72.2% (95% CI 54.8% to 85.8%)`.

    Args:
        n: The number of cases.
        excluded: How many further cases were left out, by reason.
        name: What the result is called when it prints.
        estimate: The number.
        interval: Its lower and upper limit.
        method: How the interval was made.
        level: The confidence level of intervals.
        unit: How it prints, such as "number", "percent" or "points".

    Example:
        >>> from benchlib import stats
        >>> print(stats.Estimate(name="Recall", estimate=0.2, interval=(0.1, 0.3), method="published", n=50))
        0.2 (95% CI 0.1 to 0.3)
    """

    name: str
    estimate: float
    interval: tuple[float, float]
    method: str
    level: float = 0.95
    unit: Unit = "number"

    @property
    def low(self) -> float:
        return self.interval[0]

    @property
    def high(self) -> float:
        return self.interval[1]

    def summary(self) -> str:
        return f"{self.name}: {self}; {self.method}, n = {self.n:,}."

    def frame(self) -> pd.DataFrame:
        row = {"estimate": self.estimate, "low": self.low, "high": self.high, "n": self.n}
        return pd.DataFrame([row], index=[self.name])

    def table(self) -> pd.DataFrame:
        return pd.DataFrame()  # the sentence says it all

    def __str__(self) -> str:
        if math.isnan(self.estimate):
            return "undefined"
        value, low, high = (format_value(x, self.unit) for x in (self.estimate, *self.interval))
        points = " points" if self.unit == "points" else ""
        return f"{value}{points} ({100 * self.level:g}% CI {low} to {high})"


def format_value(value: float, unit: Unit = "number") -> str:
    """A value to about three figures. A share never rounds to 0% or 100%, nor a difference to 0."""
    if math.isnan(value):
        return "n/a"
    if unit == "ratio" and 0.1 <= value < 10:
        return f"{value:.3f}"
    if unit in ("number", "ratio"):
        return f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value + 0.0:.3g}"
    scaled = round(100 * value, 6) + 0.0
    places = next((p for p in range(1, 7) if abs(round(scaled, p)) not in (0, 100)), 1)
    return f"{scaled:.{places}f}%" if unit == "percent" else f"{scaled:{'+' if scaled else ''}.{places}f}"


def format_p(p_value: float) -> str:
    """A p-value to two figures, or three where two would put it on the other side of 0.05."""
    if p_value < 1e-300:
        return "<1e-300"
    text = f"{p_value:.3g}" if 0.0495 <= p_value < 0.0505 else f"{p_value:.2g}"
    return text.replace("e-0", "e-")


def points(fraction: float) -> str:
    """The size of a difference, without its sign."""
    return f"{format_value(abs(fraction), 'points').lstrip('+')} points"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 task`, `1,024 tasks`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def check_level(level: float, name: str = "level") -> None:
    """Refuse a probability such as 95 for 0.95."""
    if not 0 < level < 1:
        raise DataError(f"{name} is {level}; it must be between 0 and 1.")


def brief(values: Iterable[Any], unit: Unit) -> str:
    """An estimate and its two limits, for a cell of a table."""
    return "{} ({} to {})".format(*(format_value(value, unit) for value in values))


def finite(value: float) -> float | None:
    """JSON has neither NaN nor infinity."""
    return value if math.isfinite(value) else None


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON values."""
    columns = [[finite(x) if isinstance(x, float) else x for x in frame[name].tolist()] for name in frame]
    names = list(frame.columns)
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def section_text(sentences: str, table: pd.DataFrame, *, most: int | None = 200) -> str:
    rows = "" if table.empty else table.to_string(index=_has_labels(table), max_rows=most)
    return "\n\n".join(filter(None, [sentences, rows]))


def section_html(sentences: str, table: pd.DataFrame) -> str:
    rows = "" if table.empty else table.to_html(index=_has_labels(table), max_rows=200, border=0)
    # The classes keep JupyterLab from reading two dollar signs as a formula.
    text = html.escape(sentences).replace("\n", "<br>")
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{text}</p>{rows}</div>'


def _has_labels(table: pd.DataFrame) -> bool:
    return table.index.name is not None or not pd.api.types.is_integer_dtype(table.index)
