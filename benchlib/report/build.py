"""Building a study folder: run what changed, and leave nothing that is out of date looking fresh.

With nothing to do, this imports no scientific library, Jupyter or template engine.

Notebooks run through papermill, in the study folder, in kernels of the Python that benchlib is installed in.
One runs on each core, up to four. A second build in the same study waits for the first. A report runs again
when the content of any of these changes:

- its notebook or parameter file, or the theme and its fonts;
- a file or folder that it passes to `report.input`, or that a parameter names;
- any other file of the study that it opens or imports from Python;
- benchlib's code, or the version of a library in the page's footer;
- one of its own outputs, because it was edited or removed.

An unknown parameter stops the build before anything runs, with exit status 2. A failing notebook gives exit
status 1 and names its cell, counting all cells from 1. The others finish, and the index shows the traceback.

A report's outputs and the paper are removed before it runs, and go for good when its parameter file does.
Your own files in `figures/` and `reports/` stay. A report that is out of date, but was not asked for, keeps
its files. It is marked `stale` in `numbers.json` and in the index, and has no LaTeX macros.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from benchlib.records.errors import HarnessError, InputError
from benchlib.report.content import Content
from benchlib.report.fingerprints import code_digest, digest, files_in, located
from benchlib.report.folder import OTHER_REPORTS, ReportJob, jobs_in, select
from benchlib.report.outputs import locked, read_numbers, remove_files, write, write_numbers
from benchlib.report.summary import BuildSummary

if TYPE_CHECKING:
    from benchlib.report.recipe import Recipe

Hashes = dict[str, str | None]
_MOST_WORKERS = 4  # keeps a build under 2 GB on any machine


@dataclass(frozen=True)
class Stamp:
    """What one step was built from, and what it wrote. It is fresh while every hash still holds."""

    code: str
    sources: Hashes
    outputs: Hashes
    content: Content | None = None
    warnings: list[str] = field(default_factory=list)


def build(
    study: Path,
    names: Sequence[str] = (),
    *,
    force: bool = False,
    out: Path | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> BuildSummary:
    """Bring figures/, reports/ and the paper up to date. With `out`, write the first two there instead."""
    jobs = jobs_in(study)
    wanted = select(jobs, names)
    with locked((out or study) / "reports"):
        return _Build(study, out or study, jobs, progress).run(wanted, force)


def refresh_index(folder: Path) -> None:
    """Write reports/index.html again and run nothing. The caller holds the lock. A user's own page stays."""
    index = folder / "reports/index.html"
    if (folder / "papermill_params").is_dir():
        _Build(folder, folder, jobs_in(folder), lambda _: None).describe()
    elif not index.exists() or b'<meta name="generator" content="benchlib">' in index.read_bytes():
        from benchlib.report.index import index_page

        write(index, index_page(folder.name, [], {}, BuildSummary(), folder / "figures"))


class _Build:
    # The two steps after the reports. No report's name has a space.
    INDEX, PAPER = "the index", "the paper"

    def __init__(
        self, folder: Path, out: Path, jobs: list[ReportJob], progress: Callable[[str], None]
    ) -> None:
        self.folder, self.out, self.jobs, self.progress = folder, out, jobs, progress
        self.code = code_digest() + "".join(f"{digest(font)}" for font in sorted(folder.glob("paper/*.ttf")))
        self.state_file = out / "reports" / ".state.json"
        try:
            self.stamps = {
                name: Stamp(**stamp) for name, stamp in json.loads(self.state_file.read_bytes()).items()
            }
        except (OSError, ValueError, TypeError, AttributeError):
            self.stamps = {}
        self.contents = read_numbers(out / "figures")
        self.contents |= {name: stamp.content for name, stamp in self.stamps.items() if stamp.content}
        self.source_digest = cache(lambda name: digest(located(name, folder)))
        self.summary = BuildSummary()

    def run(self, wanted: list[ReportJob], force: bool) -> BuildSummary:
        fresh = self.fresh_reports()
        due = [job for job in wanted if force or job.name not in fresh]
        self.summary.unchanged = [job.name for job in self.jobs if job.name in fresh and job not in due]
        self.summary.stale = [job.name for job in self.jobs if job.name not in fresh and job not in due]
        recipes = []
        if due:
            from benchlib.plots.theme import theme_of
            from benchlib.report.recipe import recipe_for

            theme_of(self.folder)  # refuses a faulty one before anything runs
            recipes = [recipe_for(job, self.folder) for job in due]
        gone = self.contents.keys() - {job.name for job in self.jobs}
        if due or gone or self.summary.stale:
            # First, so that a build that is killed leaves no old result behind.
            self.withdraw(self.INDEX, self.PAPER, *gone, *(job.name for job in due))
            self.write_numbers()
        if recipes:
            self.run_notebooks(recipes)
        self.write_numbers()
        if self.out == self.folder and not self.summary.failed and not self.summary.stale:
            self.write_paper()
        if self.summary.paper_error or not self.is_fresh(self.INDEX):
            self.write_index()
        return self.summary

    def describe(self) -> None:
        """Write the index of the study as it stands."""
        fresh, paper = self.fresh_reports(), self.folder / "paper/paper.pdf"
        self.summary.stale = [job.name for job in self.jobs if job.name not in fresh]
        self.summary.paper = paper if paper.is_file() and not self.summary.stale else None
        self.write_index()

    def fresh_reports(self) -> set[str]:
        return {job.name for job in self.jobs if self.is_fresh(job.name, job.parameter_file.as_posix())}

    def is_fresh(self, name: str, *sources: str) -> bool:
        stamp = self.stamps.get(name)
        return (
            stamp is not None
            and stamp.code == self.code
            and stamp.sources.keys() >= set(sources)
            and all(self.source_digest(file) == known for file, known in stamp.sources.items())
            and all(digest(self.out / file) == known for file, known in stamp.outputs.items())
        )

    def withdraw(self, *names: str) -> None:
        files = {self.INDEX: "reports/index.html", self.PAPER: "paper/paper.pdf"}
        for name in names:
            if name != self.PAPER or name in self.stamps or (self.folder / "paper/paper.typ").exists():
                (self.out / files.get(name, f"reports/{name}.html")).unlink(missing_ok=True)
            if name in self.contents:
                remove_files(self.out / "figures" / name, self.contents.pop(name))
            self.stamps.pop(name, None)
        self.save_state()

    def publish(
        self,
        name: str,
        files: Mapping[str, str | bytes],
        sources: Hashes,
        content: Content | None = None,
        warnings: Sequence[str] = (),
    ) -> None:
        for file, data in files.items():
            write(self.out / file, data)
        outputs = {file: digest(self.out / file) for file in files}
        self.stamps[name] = Stamp(self.code, sources, outputs, content, list(warnings))
        self.save_state()

    def save_state(self) -> None:
        write(self.state_file, json.dumps({name: vars(stamp) for name, stamp in self.stamps.items()}))

    def run_notebooks(self, recipes: "list[Recipe]") -> None:
        from concurrent.futures import ThreadPoolExecutor, as_completed

        from benchlib.report.kernels import CellError, kernels

        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        workers = min(cores, _MOST_WORKERS, len(recipes))
        self.progress(f"Running {len(recipes)} of {len(self.jobs)} reports, {workers} at a time")
        with kernels(recipes, self.folder) as started, ThreadPoolExecutor(workers) as pool:
            from benchlib.report.running import run

            futures = {
                pool.submit(run, recipe, started, self.folder, has_index=True): recipe for recipe in recipes
            }
            try:
                for count, future in enumerate(as_completed(futures), start=1):
                    recipe = futures.pop(future)
                    name, step = recipe.name, f"[{count}/{len(recipes)}] {recipe.name}"
                    try:
                        built = future.result()
                    except CellError as error:
                        self.fail(
                            name, step, error.described(recipe.notebook.relative_to(self.folder)), error.trace
                        )
                    except (HarnessError, InputError) as error:
                        self.fail(name, step, str(error), ())
                    else:
                        files = {f"figures/{name}/{file}": data for file, data in built.files.items()}
                        page = {f"reports/{name}.html": built.page}
                        self.publish(name, {**files, **page}, built.sources, built.content)
                        self.contents[name] = built.content
                        self.summary.built.append(name)
                        self.progress(f"{step} ({built.seconds:.1f} s)")
                        for note in built.notes:
                            self.progress(f"  note: {note}")
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                started.stop()

    def fail(self, name: str, step: str, message: str, trace: Sequence[str]) -> None:
        self.summary.failed[name] = "\n\n".join([message, "\n".join(trace)]).strip()
        self.progress(f"{step} FAILED: {message}")

    def write_numbers(self) -> None:
        current = {job.name: self.contents[job.name] for job in self.jobs if job.name in self.contents}
        for name in current.keys() & self.summary.stale:
            current[name] = Content(**{**current[name], "stale": True})
        write_numbers(self.out / "figures", current)

    def write_index(self) -> None:
        from benchlib.report.index import index_page

        summary = self.summary
        page = index_page(self.folder.name, self.jobs, self.contents, summary, self.out / "figures")
        # An index that tells of trouble is never fresh.
        trouble = summary.failed or summary.stale or summary.paper_error
        sources = {"paper/paper.pdf": "trouble" if trouble else self.source_digest("paper/paper.pdf")}
        sources[OTHER_REPORTS] = self.source_digest(OTHER_REPORTS)
        self.publish(self.INDEX, {"reports/index.html": page}, sources)

    def write_paper(self) -> None:
        source, pdf = self.folder / "paper/paper.typ", self.folder / "paper/paper.pdf"
        files = [file for file in files_in(source.parent) if file != pdf]
        names = ["figures", *(file.relative_to(self.folder).as_posix() for file in files)]
        if not self.is_fresh(self.PAPER, *names):
            self.withdraw(self.PAPER)
            if not source.is_file():
                return
            from benchlib.report.paper import PaperError, typeset

            sources = {name: digest(self.folder / name) for name in names}
            try:
                data, warnings = typeset(source, self.folder)
            except PaperError as error:
                self.summary.paper_error = str(error)
                return
            self.publish(self.PAPER, {"paper/paper.pdf": data}, sources, warnings=warnings)
        self.summary.paper, self.summary.warnings = pdf, self.stamps[self.PAPER].warnings
