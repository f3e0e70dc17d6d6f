"""What a page shows of an executed notebook's cells. templates/cells.html lays it out."""

import base64
import html
import mimetypes
import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from benchlib.report.markup import to_html

MEDIA = (
    "text/html", "image/svg+xml", "image/png", "image/jpeg", "text/markdown", "text/latex", "text/plain",
)  # fmt: skip
"""Of the forms that an output has, a page shows the first in this list."""

_TERMINAL_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")  # "\x1b[0;31m"
# The `a.png` of <img src="a.png">, or `attachment:a.png`, but not `https://example.org/a.png`.
_LOCAL_IMAGE = re.compile(r'(?<=<img src=")(?![a-z]+:)[^"]+|(?<=<img src=")attachment:[^"]+')
# "grid.py:40: InputWarning: 2 rows were skipped", and the line of code that Python prints below it.
_NOTE = re.compile(r"^.*:\d+: InputWarning: (.*)\n(?:  .*\n)?", re.MULTILINE)
_COMMAND_LINE = re.compile(r"(?<!\S)--[a-z]|`benchlib ")  # "give --threshold"
_SVG_POINTS = re.compile(rb'<svg[^>]* width="([\d.]+)pt"')  # <svg xmlns="..." width="244.8pt"
_LARGEST_SVG = 500_000  # bytes; a figure of many points is lighter as pixels
_PIXELS_AN_INCH = 150  # on screen, so that a figure's 8-point labels are as large as the text around it


class Picture(NamedTuple):
    url: str
    width: int


def record_of(output: Mapping[str, Any]) -> dict[str, Any]:
    """What a call of `Report` attached to this output, if one made it."""
    return dict(output.get("metadata", {}).get("benchlib", {}))


def records_in(cells: Sequence[Any]) -> list[dict[str, Any]]:
    return [record for cell in cells for output in cell.get("outputs", []) if (record := record_of(output))]


def linked_images(cells: Sequence[Any]) -> Iterator[str]:
    for cell in cells:
        if cell.cell_type == "markdown":
            links = _LOCAL_IMAGE.findall(to_html(cell.source))
            yield from (f"notebooks/{unquote(link)}" for link in links if not link.startswith("attachment:"))


def visible(cells: Sequence[Any]) -> list[Any]:
    """The cells without outputs that show nothing. Code that shows nothing is joined to the code after it."""
    kept: list[Any] = []
    for cell in map(deepcopy, cells):
        if cell.cell_type == "markdown":
            kept.append(cell)
        elif cell.cell_type == "code" and cell.source.strip():
            cell.outputs = list(filter(_shows_something, cell.outputs))
            if kept and kept[-1].cell_type == "code" and not kept[-1].outputs:
                cell.source = f"{kept.pop().source.rstrip()}\n\n{cell.source}"
            kept.append(cell)
    return kept


def _shows_something(output: Any) -> bool:
    if output.output_type == "stream":
        return bool(without_notes(output.text))
    return "figure" in record_of(output) or any(map(output.get("data", {}).get, MEDIA))


def prose(cell: Any, folder: Path) -> str:
    """A Markdown cell as HTML, with its images inside it. `folder` is the study folder."""

    def embedded(link: re.Match[str]) -> str:
        name = unquote(link[0])
        for media, data in cell.get("attachments", {}).get(name.removeprefix("attachment:"), {}).items():
            return html.escape(f"data:{media};base64,{''.join(data)}")
        file = folder / "notebooks" / name
        return data_url(file.read_bytes(), name) if file.is_file() else "data:,"

    return _LOCAL_IMAGE.sub(embedded, to_html(cell.source))


def picture(key: str, files: Mapping[str, bytes]) -> Picture:
    """The figure that `Report.figure` saved under `key`."""
    svg = files[f"{key}.svg"]
    name = f"{key}.svg" if len(svg) <= _LARGEST_SVG else f"{key}.png"
    points = _SVG_POINTS.search(svg)
    width = round(float(points[1]) / 72 * _PIXELS_AN_INCH) if points else 600
    return Picture(data_url(files[name], name), width)


def notes_in(cells: Sequence[Any], folder: Path) -> list[str]:
    """What the readers of files remarked, with paths that start at the study folder."""
    printed = (output.get("text", "") for cell in cells for output in cell.get("outputs", []))
    return list(dict.fromkeys(note.replace(f"{folder}/", "") for note in _NOTE.findall("".join(printed))))


def for_readers(note: str) -> str:
    """A note without its sentences on flags and commands, which only the study's author can act on."""
    return " ".join(
        sentence for sentence in re.split(r"(?<=\.) ", note) if not _COMMAND_LINE.search(sentence)
    )


def without_notes(printed: str) -> str:
    return _NOTE.sub("", uncoloured(printed))


def uncoloured(printed: str) -> str:
    return _TERMINAL_COLOURS.sub("", printed)


def data_url(data: bytes, name: str) -> str:
    media = mimetypes.guess_type(name)[0] or "application/octet-stream"
    return f"data:{media};base64,{base64.b64encode(data).decode()}"
