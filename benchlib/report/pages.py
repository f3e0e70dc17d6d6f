"""A report's page, made by nbconvert from our own templates.

A page opens with its answer and its contents. Each figure and table has a number, an anchor (`#figure-KEY`,
`#table-KEY`) and downloads, which are inside the page and so work when it is mailed alone. Where a table's
columns do not fit, as on a phone, each row becomes a card. The page follows the reader's light or dark
setting. Its footer repeats the notes on how the inputs were read, without their advice on flags.
"""

import html
import json
import re
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import files
from pathlib import Path
from typing import Any

import nbformat
from markupsafe import Markup
from nbconvert import TemplateExporter
from nbconvert.filters import DataTypeFilter
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from benchlib.report.attempts import browser_data
from benchlib.report.cells import (
    MEDIA,
    for_readers,
    notes_in,
    picture,
    prose,
    record_of,
    records_in,
    visible,
    without_notes,
)
from benchlib.report.content import Content
from benchlib.report.glossary import Glossary
from benchlib.report.markup import to_html, without_tags
from benchlib.report.outline import STACKING_WIDTHS, Outline
from benchlib.report.recipe import Recipe
from benchlib.report.tabulating import table_html
from benchlib.report.templating import TEMPLATES, configure

_HEADING = re.compile(r"<h1>(.*?)</h1>")  # <h1>Two campaigns</h1>
_EXPORTING = threading.Lock()  # reports are built in threads, and an exporter has state


def report_page(
    recipe: Recipe,
    cells: Sequence[Any],
    content: Content,
    files: Mapping[str, bytes],
    sources: Mapping[str, str | None],
    *,
    study: Path,
    has_index: bool,
) -> str:
    records = records_in(cells)
    shown, subtitle = visible(cells), ""
    for cell in shown:
        if cell.cell_type == "markdown":
            cell.html = prose(cell, study)
    if shown and (heading := _HEADING.match(shown[0].get("html", ""))):
        subtitle, shown[0].html = heading[1], shown[0].html[heading.end() :]
    glossary = Glossary({term: text for record in records for term, text in record.get("terms", {}).items()})
    first_terms = glossary.new_in(" | ".join([content["title"], without_tags(subtitle), content["headline"]]))
    outline = Outline(recipe.name, files, glossary)
    outline.annotate(shown)
    runs = [(Path(run), campaign) for record in records for run, campaign in record.get("runs", [])]
    parameters = {**recipe.defaults, **recipe.parameters}
    page = {
        "title": content["title"],
        "subtitle": subtitle if html.unescape(subtitle) != content["title"] else "",
        "headlines": [record["headline"]["html"] for record in records if "headline" in record],
        "terms": first_terms,
        "headings": outline.headings,
        "attempts": browser_data(runs) if runs else None,
        "has_index": has_index,
        "files": files,
        "notes": list(filter(None, map(for_readers, notes_in(cells, study)))),
        "sources": {name: digest for name, digest in sources.items() if digest},
        "parameters": {
            name: json.dumps(value, ensure_ascii=False, default=str) for name, value in parameters.items()
        },
        "seed": parameters.get("seed") if content["seed"] is None else content["seed"],
    }
    notebook = nbformat.NotebookNode(cells=shown, metadata=nbformat.NotebookNode())  # type: ignore[no-untyped-call]
    with _EXPORTING:
        return _exporter().from_notebook_node(notebook, {"page": page})[0]


def _python_html(code: str) -> Markup:
    return Markup(highlight(code, PythonLexer(), HtmlFormatter(nowrap=True)))


def _code_colours(style: str) -> Markup:
    return Markup("\n".join(HtmlFormatter(style=style).get_token_style_defs(".code pre")))  # type: ignore[no-untyped-call]


@cache
def _exporter() -> TemplateExporter:
    filters = {
        "filter_data_type": DataTypeFilter(display_data_priority=list(MEDIA)),
        "python_html": _python_html,
        **{each.__name__: each for each in (picture, record_of, table_html, to_html, without_notes)},
    }
    # nbconvert seeks its templates under sys.prefix, and may itself be installed under another.
    bases = [Path(file.locate()) for file in files("nbconvert") or () if file.match("templates/base/null.j2")]
    exporter = TemplateExporter(  # type: ignore[no-untyped-call]
        template_file=str(TEMPLATES / "report.html"),
        template_data_paths=[str(base.resolve().parents[1]) for base in bases],
        filters=filters,
        default_preprocessors=[],
    )
    configure(exporter.environment).globals |= {
        "code_colours": {"light": _code_colours("default"), "dark": _code_colours("github-dark")},
        "stacking_widths": STACKING_WIDTHS,
    }
    return exporter
