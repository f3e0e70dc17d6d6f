"""Under the `papermill` command, a notebook writes its figures, tables and numbers as a build would.

papermill tells a kernel nothing of its arguments, so they are read from the kernel's parent process.

In a study, `papermill notebooks/taxonomy.ipynb out.ipynb -f papermill_params/taxonomy/taxonomy.yaml` writes
`figures/taxonomy/`, and updates that report in `numbers.json` and `numbers.tex`. It writes no page and no
paper. The old files go at the start, and the new ones come once the last cell has succeeded.

A run with other parameters never replaces a report. It writes to `figures/NAME/`, where NAME is the parameter
file's name, or the output notebook's if there are `-p` options or no file. If a report has that name,
`-papermill` is added. Under papermill's Python function, as in JupyterLab, nothing is written.
"""

import os
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from IPython.core.getipython import get_ipython

from benchlib.report.content import Content, collect
from benchlib.report.folder import file_name, find_study_folder, jobs_in
from benchlib.report.outputs import locked, read_numbers, remove_files, write, write_numbers
from benchlib.report.recipe import read_notebook
from benchlib.report.tabulating import table_files

_OTHER_PARAMETERS = ("parameters", "parameters_raw", "parameters_yaml", "parameters_base64")


class PlainRun:
    """Gathers a notebook's records, and writes them out once its last cell has succeeded.

    A report of the study shares figures/numbers.json. Any other run keeps its numbers in its own folder.
    """

    def __init__(self, study: Path, notebook: Path, name: str, *, is_report: bool) -> None:
        self.records: list[Mapping[str, Any]] = []
        self._scratch = tempfile.TemporaryDirectory(prefix="benchlib-")
        self.drafts = Path(self._scratch.name)
        """Where the figures wait."""
        self._study, self._notebook, self._name, self._is_report = study, notebook, name, is_report
        self._folder = study / "figures" / name
        self._numbers = self._folder.parent if is_report else self._folder
        *_, self._last_cell = filter(None, map(str.strip, read_notebook(name, notebook, {}).code()))
        self._replace(None, {})  # so that a run that fails leaves no old result

    def after_cell(self, result: Any) -> None:
        if result.success and result.info.raw_cell.strip() == self._last_cell:
            content = collect(self._name, self._notebook.stem, self.records)
            figures = {file.name: file.read_bytes() for file in self.drafts.iterdir()}
            self._replace(content, figures | table_files(content))

    def _replace(self, content: Content | None, files: Mapping[str, bytes]) -> None:
        with locked(self._study / "reports"):
            contents = read_numbers(self._numbers)
            if earlier := contents.pop(self._name, None):
                remove_files(self._folder, earlier)
            if not (content or earlier):
                return
            for name, data in files.items():
                write(self._folder / name, data)
            contents |= {self._name: content} if content else {}
            order = [job.name for job in jobs_in(self._study)]
            ordered = {name: contents[name] for name in [*order, *contents] if name in contents}
            write_numbers(self._numbers, ordered)


@cache
def plain_run() -> PlainRun | None:
    """The run of this kernel, if the `papermill` command started it on a notebook file in a study."""
    shell, options = get_ipython(), _papermill_options()
    notebook = _found(options["notebook_path"]) if shell and options else None
    study = notebook and (find_study_folder(Path.cwd()) or find_study_folder(notebook.parent))
    if not (shell and notebook and study):
        return None
    files, jobs = list(options["parameters_file"] or []), jobs_in(study)
    file = _found(files[0]) if len(files) == 1 and not any(map(options.get, _OTHER_PARAMETERS)) else None
    reports = {
        ((study / job.notebook).resolve(), (study / job.parameter_file).resolve()): job for job in jobs
    }
    job = reports.get((notebook, file)) if file else None
    name = job.name if job else file_name(Path(file or options["output_path"] or notebook).stem)
    if not job and name.casefold() in {other.name.casefold() for other in jobs}:
        name += "-papermill"
    run = PlainRun(study, notebook, name, is_report=job is not None)
    shell.events.register("post_run_cell", run.after_cell)
    return run


def _papermill_options() -> dict[str, Any]:
    try:
        command = psutil.Process(int(os.environ["JPY_PARENT_PID"])).cmdline()
    except (KeyError, ValueError, psutil.Error):
        return {}
    # As in `python .venv/bin/papermill ...` or `python -I -m papermill ...`.
    place = next((at for at, word in enumerate(command[:5]) if Path(word).name == "papermill"), None)
    if place is None:
        return {}
    from papermill.cli import papermill

    return dict(papermill.make_context("papermill", command[place + 1 :], resilient_parsing=True).params)


def _found(name: str | None) -> Path | None:
    """With --cwd, the kernel is no longer in the folder that papermill's own paths start at."""
    starts = (Path.cwd(), Path(os.environ.get("PWD", ".")), *Path.cwd().parents)
    return next(((start / name).resolve() for start in starts if name and (start / name).is_file()), None)
