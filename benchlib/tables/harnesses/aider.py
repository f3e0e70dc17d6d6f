"""Aider's benchmark: a run's folder, a folder of runs, or `.aider.results.json` files joined into one.

The outcome is that of the last try, and `--outcome-column try_1` gives the first. Cost and time cover all
tries. As in Aider's own rate, an exercise that ended in an exception counts as not solved.
"""

from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel

from benchlib.records.errors import note
from benchlib.records.settings import validated
from benchlib.records.verdicts import Verdict
from benchlib.stats.base import counted
from benchlib.tables.grid import Grid
from benchlib.tables.nested import decoded
from benchlib.tables.options import Options
from benchlib.tables.readers import Listing, Reader, no_outcomes

_RESULTS = ".aider.results.json"


class _Exercise(BaseModel):
    tests_outcomes: list[bool] = []
    model: str | None = None
    edit_format: str | None = None
    cost: float | None = None
    duration: float | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    exception: str | None = None


def _place(folder: PurePosixPath) -> tuple[str, str | None]:
    """The run and the language of `<run>/<language>/exercises/practice/<name>`, or of `<run>/<name>`."""
    if folder.parts[-3:-1] == ("exercises", "practice") and len(folder.parts) > 3:
        return str(folder.parents[3]), folder.parts[-4]
    return str(folder.parent), None


def _read(source: Path, found: list[tuple[PurePosixPath, Any]]) -> Grid:
    exercises = [(folder, validated(_Exercise, each, f"{source}, {folder.name}")) for folder, each in found]
    if not (tries := max(len(each.tests_outcomes) for _, each in exercises)):
        raise no_outcomes(source, "run of Aider's benchmark", "It ran no tests.")
    runs = {_place(folder)[0] for folder, _ in exercises}
    are_distinct = len({PurePosixPath(run).name for run in runs}) == len(runs)
    models = {each.model for _, each in exercises if each.model}
    rows = []
    for folder, each in exercises:
        run, language = _place(folder)
        if len(runs) > 1:
            campaign = PurePosixPath(run).name if are_distinct else run
        else:
            campaign = next(iter(models)) if len(models) == 1 else each.model or "aider"
        task = f"{language}/{folder.name}" if language else folder.name
        row = {
            "campaign": campaign,
            "task": task,
            "outcome": each.tests_outcomes[-1] if each.tests_outcomes else "error",
            "cost_usd": each.cost,
            "agent_seconds": each.duration,
            "language": language,
            "edit_format": each.edit_format,
            "input_tokens": each.prompt_tokens,
            "output_tokens": each.completion_tokens,
            "reason": each.exception and each.exception.strip().rpartition("\n")[2],
        }
        passed = {f"try_{number}": any(each.tests_outcomes[:number]) for number in range(1, tries + 1)}
        rows.append((task, row | passed))
    return Grid.from_records(str(source), rows, "exercise", {"error": Verdict.UNSOLVED})


class Aider(Reader):
    name = "Aider"

    def read_file(self, path: Path, content: Any, options: Options) -> Grid | None:
        """One exercise's file, or many that were joined into one."""
        if not isinstance(content, Grid) or not content.columns.keys() >= {"testcase", "tests_outcomes"}:
            return None
        found = []
        for at, row in enumerate(content.filled_records()):
            folder = (row.get("testdir") or row.get("testcase", "")).replace("\\", "/")
            if not folder:
                raise content.error(at, "this result names no exercise. Give the run's folder.")
            outcomes = decoded(row.get("tests_outcomes", "")) or []
            found.append((PurePosixPath(folder), row | {"tests_outcomes": outcomes}))
        return _read(path, found)

    def attempt_in(self, folder: Listing) -> tuple[Path, dict[str, Any]] | None:
        return (folder.path, folder.document(_RESULTS)) if _RESULTS in folder.names else None

    def read_attempts(self, root: Path, attempts: list[Any], options: Options) -> Grid:
        finished = {folder for folder, _ in attempts}
        beside = {other for parent in {each.parent for each in finished} for other in parent.glob("[!.]*/")}
        if root not in finished and (unfinished := beside - finished):
            note(f"{root}: left out {counted(len(unfinished), 'exercise')} without results, as Aider does")
        return _read(root, [(PurePosixPath(folder.absolute()), document) for folder, document in attempts])


READER = Aider()
