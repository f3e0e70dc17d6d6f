"""One report on its own, for commands such as `benchlib compare --report`."""

import json
from collections.abc import Mapping
from pathlib import Path

from benchlib.records.errors import HarnessError, InputError, suggestion
from benchlib.report.fingerprints import digest
from benchlib.report.folder import BUNDLED, file_name, find_study_folder
from benchlib.report.kernels import CellError, kernels
from benchlib.report.outputs import locked, read_numbers, remove_files, write, write_numbers
from benchlib.report.recipe import read_notebook
from benchlib.report.running import run


def build_one(notebook: str, parameters: Mapping[str, object], out: Path) -> Path:
    """Run `notebook`, this study folder's or else the bundled one, and give its page, `out/index.html`.

    Figures and numbers go to `out/figures/`. Relative paths in `parameters` start at the working folder.
    """
    here, name = Path.cwd(), file_name(notebook)
    folders = [folder / "notebooks" for folder in (BUNDLED, find_study_folder(here)) if folder]
    known = {file.stem: file for folder in folders for file in folder.glob("*.ipynb")}
    if notebook not in known:
        raise InputError(f"unknown notebook {notebook!r}. {suggestion(notebook, known)}")
    plain = json.loads(json.dumps(dict(parameters), default=str))
    sources = {f"notebooks/{known[notebook].name}": digest(known[notebook])}
    recipe = read_notebook(name, known[notebook], sources).given(plain, place=notebook)
    page, figures = out / "index.html", out / "figures"
    with locked(out):
        for earlier in read_numbers(figures).values():
            remove_files(figures, earlier)
        for file in (page, figures / "numbers.json", figures / "numbers.tex"):
            file.unlink(missing_ok=True)
        try:
            with kernels([recipe], here) as started:
                built = run(recipe, started, here, has_index=False)
        except CellError as error:
            if error.kind in ("InputError", "DataError"):
                raise InputError(error.message) from error
            raise HarnessError(error.described(known[notebook])) from error
        for file_key, data in built.files.items():
            write(figures / file_key, data)
        write_numbers(figures, {name: built.content}, has_subfolders=False)
        write(page, built.page)
    return page
