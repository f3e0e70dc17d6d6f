"""A data frame as a report's table, and that table as HTML and as CSV."""

import html
import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from benchlib.report import latex
from benchlib.report.content import Content, Table, stable
from benchlib.report.values import printed, stored, typeset_p
from benchlib.stats.base import Estimate
from benchlib.tables.export import to_csv

BLANK = "\N{EN DASH}"
# "1,024", "3% to 5%" or "+0.1 points (95% CI -0.3 to +0.7)"
_NUMBER = re.compile(r"[+\N{MINUS SIGN}-]?\$?\d[\d.,]*%?( to \S{1,12}| points)?( [(\[].{,40})?")
_P_COLUMN = re.compile(r"(?i)(holm |adjusted )?p([ _-](value|holm))?( \(\w+\))?")  # "p_value", "p (Holm)"


def tabulate(frame: pd.DataFrame, caption: str, formats: Mapping[str, str]) -> Table:
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    columns = [printed(" ".join(map(str, name)) if isinstance(name, tuple) else str(name)) for name in frame]
    specs = [formats.get(name, "p" if _P_COLUMN.fullmatch(name) else "") for name in columns]
    cells = list(frame.itertuples(index=False, name=None))
    values = [[_stored_cell(cell) for cell in row] for row in cells]
    rows = [[_printed_cell(cell, spec) for spec, cell in zip(specs, row, strict=True)] for row in cells]
    align = "".join(_side([row[at] for row in values]) for at in range(len(columns)))
    return Table(caption=caption, columns=columns, align=align, rows=rows, values=values)


def table_html(table: Table) -> str:
    """Each cell carries its heading, which a narrow page shows beside it."""
    headings = [html.escape(name) for name in table["columns"]]
    head = "".join(
        f'<th class="{side}">{name}</th>' for side, name in zip(table["align"], headings, strict=True)
    )
    rows = (
        "".join(
            f'<td class="{side}" data-heading="{name}">{_cell_html(cell)}</td>'
            for side, name, cell in zip(table["align"], headings, row, strict=True)
        )
        for row in table["rows"]
    )
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def table_csv(table: Table) -> str:
    """The unrounded values. An interval takes two columns, `low` and `high`."""
    columns: list[pd.Series] = []
    for at, name in enumerate(table["columns"]):
        cells = [row[at] for row in table["values"]]
        sizes = {
            len(cell) if isinstance(cell, list) and _is_numeric(cell) else 0
            for cell in cells
            if cell is not None
        }
        if sizes in ({2}, {3}):
            names = [name, f"{name} low", f"{name} high"][-sizes.pop() :]
            parts = {part: [cell and cell[index] for cell in cells] for index, part in enumerate(names)}
        else:
            texts = (row[at] for row in table["rows"])
            parts = {
                name: [
                    text if isinstance(cell, list) else cell for cell, text in zip(cells, texts, strict=True)
                ]
            }
        columns += [pd.Series(part, name=heading, dtype=object) for heading, part in parts.items()]
    return to_csv(pd.concat(columns, axis=1)) if columns else ""


def table_files(content: Content) -> dict[str, bytes]:
    """The LaTeX and CSV files of a report's tables, by name."""
    return {
        f"{key}.{suffix}": writer(table).encode()
        for key, table in content["tables"].items()
        for suffix, writer in (("tex", latex.booktabs), ("csv", table_csv))
    }


def _printed_cell(cell: Any, spec: str) -> str:
    text = printed(cell, spec, unknown=BLANK)
    return typeset_p(f"p = {text}").removeprefix("p = ") if spec == "p" and isinstance(cell, str) else text


def _cell_html(cell: str) -> str:
    """A number breaks only before its interval, and text only between words unless one is very long."""
    if _NUMBER.fullmatch(cell):
        parts = re.split(r" (?=[(\[])", cell)
        return " ".join(f'<span class="whole">{html.escape(part)}</span>' for part in parts)
    is_long = any(len(word) > 16 for word in re.split(r"[ -]", cell))
    return f'<span class="long">{html.escape(cell)}</span>' if is_long else html.escape(cell)


def _stored_cell(cell: Any) -> Any:
    return stable(stored((cell.estimate, *cell.interval) if isinstance(cell, Estimate) else cell))


def _side(cells: Sequence[Any]) -> str:
    """Numbers stand to the right, also those that a result has printed already."""
    texts = [cell for cell in cells if isinstance(cell, str) and cell not in ("", BLANK)]
    return "r" if any(map(_is_numeric, cells)) or (texts and all(map(_NUMBER.fullmatch, texts))) else "l"


def _is_numeric(value: Any) -> bool:
    return any(map(_is_numeric, value)) if isinstance(value, list) else type(value) in (int, float)
