"""Terminal-Bench 1: a run's results.json, or a folder of runs. Its successor writes Harbor's files.

As in the harness's own accuracy, a trial that was never judged counts as not resolved. Its outcome word is
`error`, so that `--no-result error` can set it aside.

A token count of 0 is read as unknown.
"""

import re
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from benchlib.records.errors import note
from benchlib.records.files import read_json
from benchlib.records.settings import validated
from benchlib.records.verdicts import Verdict
from benchlib.tables.grid import Grid
from benchlib.tables.options import Options
from benchlib.tables.readers import Listing, Reader, no_outcomes
from benchlib.tables.roles import NAMES

_ATTEMPT = re.compile(r"\.(\d+)-of-\d+")  # hello-world.2-of-5.2025-09-05__16-26-44
_MARKS = {"trial_name", "task_id", "is_resolved"}


class _Trial(BaseModel, coerce_numbers_to_str=True, str_strip_whitespace=True):
    trial_name: str
    task_id: str
    is_resolved: bool | None = None
    failure_mode: str | None = None
    total_input_tokens: int | None = None
    total_output_tokens: int | None = None
    agent_started_at: datetime | None = None
    agent_ended_at: datetime | None = None

    def attempt(self) -> int:
        return int(match[1]) if (match := _ATTEMPT.search(self.trial_name)) else 0

    def facts(self) -> dict[str, Any]:
        start, end = self.agent_started_at, self.agent_ended_at
        counted = self.total_input_tokens or self.total_output_tokens  # an agent that cannot count writes 0
        return {
            "task": self.task_id,
            "outcome": "error" if self.is_resolved is None else self.is_resolved,
            "agent_seconds": round(end.timestamp() - start.timestamp(), 3) if start and end else None,
            "input_tokens": self.total_input_tokens if counted else None,
            "output_tokens": self.total_output_tokens if counted else None,
            "reason": None if self.failure_mode in ("unset", "none") else self.failure_mode,
        }


class _Run(BaseModel):
    agent_name: str | None = None
    model_name: str | None = None
    dataset_size: int = 0
    n_attempts: int = 1


def _trials_in(document: dict[str, Any]) -> list[Any] | None:
    """The trials of a run's results.json or a trial's."""
    results = document.get("results")
    if isinstance(results, list) and "n_resolved" in document:
        return results
    if isinstance(results, list) and results and isinstance(results[0], dict):
        return results if results[0].keys() >= _MARKS else None
    return [document] if document.keys() >= _MARKS else None


def _read_runs(source: Path, runs: dict[Path, list[Any]]) -> Grid:
    """`runs` has the trials of each run's folder."""
    rows = []
    for folder, found in runs.items():
        described = folder / "run_metadata.json"
        run = validated(_Run, read_json(described), described) if described.is_file() else _Run()
        name = "__".join(filter(None, [run.agent_name, run.model_name]))
        campaign = folder.relative_to(source).as_posix() if len(runs) > 1 else name
        if len(found) < (planned := run.dataset_size * run.n_attempts):
            note(f"{folder}: {len(found)} of the run's {planned} trials have a result. See --tasks.")
        trials = [validated(_Trial, each, f"{source}, trial {at}") for at, each in enumerate(found, 1)]
        numbers: Counter[str] = Counter()
        for trial in sorted(trials, key=lambda trial: (trial.task_id, trial.attempt())):
            numbers[trial.task_id] += 1
            row = {"campaign": campaign} if campaign else {}
            rows.append((trial.trial_name, row | {"trial": numbers[trial.task_id]} | trial.facts()))
    if not rows:
        raise no_outcomes(source, "Terminal-Bench run", "No trial has finished.")
    return Grid.from_records(str(source), rows, "trial", {"error": Verdict.UNSOLVED})


class TerminalBench(Reader):
    name = "Terminal-Bench"

    def read_file(self, path: Path, content: Any, options: Options) -> Grid | None:
        if isinstance(content, Grid) and content.columns.keys() >= _MARKS | {"failure_mode"}:
            if options.campaign_column or content.columns.keys() & {*NAMES["campaign"]}:
                return None  # somebody's own table of several runs
            trials = content.filled_records()
            return _read_runs(path, {path.parent: trials})
        if not isinstance(content, dict):
            return None
        if content.keys() >= {"run_id", "agent_name", "n_concurrent_trials"}:
            raise no_outcomes(path, "description of a Terminal-Bench run", "Give the results.json beside it.")
        found = _trials_in(content)
        return None if found is None else _read_runs(path, {path.parent: found})

    def attempt_in(self, folder: Listing) -> tuple[Path, list[Any]] | None:
        """A whole run, or a trial in `<run>/<task>/<trial>/` of a run that has no results.json."""
        document = folder.document("results.json")
        if (trials := _trials_in(document)) is None:
            return None
        return folder.path if "results" in document else folder.path.parent.parent, trials

    def read_attempts(self, root: Path, attempts: list[Any], options: Options) -> Grid:
        runs: dict[Path, list[Any]] = {}
        for folder, trials in attempts:
            runs.setdefault(folder, []).extend(trials)
        return _read_runs(root, runs)


READER = TerminalBench()
