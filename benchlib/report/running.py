"""From a recipe to a finished report: its content, page and files, and all that it was built from."""

import json
import os
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchlib.plots import theme
from benchlib.report.cells import linked_images, notes_in, records_in
from benchlib.report.content import Content, collect
from benchlib.report.fingerprints import PACKAGE, digest
from benchlib.report.kernels import Kernels
from benchlib.report.pages import report_page
from benchlib.report.recipe import Recipe, texts_in
from benchlib.report.tabulating import table_files


@dataclass(frozen=True)
class Built:
    content: Content
    page: str
    files: dict[str, bytes]
    """Figures and tables, by file name."""
    sources: dict[str, str | None]
    seconds: float
    notes: Sequence[str] = ()
    """What the readers of its inputs remarked."""


def run(recipe: Recipe, kernels: Kernels, study: Path, *, has_index: bool) -> Built:
    """Raises `CellError` if the notebook fails."""
    folder, start = kernels.new_folder(), time.time()
    sources: dict[str, str | None] = dict(_named_inputs(recipe, study))
    themed = {theme.FILE.as_posix(): digest(study / theme.FILE)}  # also if absent, so that adding one counts
    cells = kernels.execute(recipe, folder)
    content = collect(recipe.name, recipe.notebook.stem, records_in(cells))
    sources |= content["inputs"]
    read = {json.loads(line) for line in (folder / "read.jsonl").read_text().splitlines()}
    known = {Path(os.path.normpath(study / name)) for name in sources}
    for name in sorted(read | set(linked_images(cells))):
        path = study / name
        if _is_input(name, study) and known.isdisjoint([path, *path.parents]):
            sources[name] = (
                "changed while in use" if path.exists() and path.stat().st_mtime > start else digest(path)
            )
    files = {file.name: file.read_bytes() for file in sorted(folder.glob("figures/*"))}
    files |= table_files(content)
    sources |= recipe.sources
    page = report_page(recipe, cells, content, files, sources, study=study, has_index=has_index)
    return Built(content, page, files, sources | themed, time.time() - start, notes_in(cells, study))


def _named_inputs(recipe: Recipe, study: Path) -> Iterator[tuple[str, str]]:
    """A parameter that names a file, or a folder below `study`, is an input however it is read."""
    for name in sorted(
        {text.partition("::")[0] for text in texts_in({**recipe.defaults, **recipe.parameters})}
    ):
        path = Path(os.path.normpath(study / name))
        named = path.is_relative_to(study) or os.path.isfile(path)  # noqa: PTH113 - it takes any text
        if named and _is_input(name, study) and (found := digest(path)):
            yield name, found


def _is_input(name: str, study: Path) -> bool:
    """Not the study folder or one above it, not what a build writes, and not installed code."""
    path = Path(os.path.normpath(study / name))
    others = (study / "figures", study / "reports", PACKAGE, Path(sys.prefix) / "lib")
    return not study.is_relative_to(path) and not any(map(path.is_relative_to, others))
