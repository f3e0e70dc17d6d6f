"""EvalPlus's eval_results.json. A sample is a trial, scored as `base` and as `plus`, which needs base too.

Both generations of the file are read. Choose `--outcome-column base` or `plus`.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from benchlib.records.settings import validated
from benchlib.tables.grid import Grid
from benchlib.tables.options import Options
from benchlib.tables.readers import Reader, no_outcomes
from benchlib.tables.roles import NAMES

_Status = Literal["pass", "fail", "timeout", "success", "failed", "timed out"]
_PASSED = ("pass", "success")


class _Sample(BaseModel):
    task_id: str
    base_status: _Status
    plus_status: _Status | None = None


class _OlderTask(BaseModel):
    """The first generation has a list a suite, with a status and the tests' results for each sample."""

    base: list[tuple[_Status, Any]]
    plus: list[tuple[_Status, Any]] = []


def _samples(path: Path, tasks: dict[str, Any]) -> Iterator[Any]:
    for task, found in tasks.items():
        if isinstance(found, list):
            yield from (each | {"task_id": task} if isinstance(each, dict) else each for each in found)
            continue
        older = validated(_OlderTask, found, f"{path}, {task}")
        for at, (status, _) in enumerate(older.base):
            plus = older.plus[at][0] if at < len(older.plus) else None
            yield {"task_id": task, "base_status": status, "plus_status": plus}


def _read(path: Path, found: list[Any]) -> Grid:
    samples = [validated(_Sample, each, f"{path}, sample {at}") for at, each in enumerate(found, 1)]
    if not samples:
        raise no_outcomes(path, "EvalPlus file", "It lists no samples.")
    scores = ("base", "plus") if any(sample.plus_status for sample in samples) else ("base",)
    numbers: Counter[str] = Counter()
    rows = []
    for sample in samples:
        numbers[sample.task_id] += 1
        row = {
            "task": sample.task_id,
            "trial": numbers[sample.task_id],
            "base": sample.base_status in _PASSED,
        }
        if "plus" in scores:
            row["plus"] = row["base"] and (sample.plus_status in _PASSED if sample.plus_status else None)
        rows.append((sample.task_id, row))
    return replace(Grid.from_records(str(path), rows, "task"), scores=scores)


def _is_task(found: Any) -> bool:
    if isinstance(found, list):
        return bool(found) and isinstance(found[0], dict) and "base_status" in found[0]
    return isinstance(found, dict) and isinstance(found.get("base"), list)


class EvalPlus(Reader):
    name = "EvalPlus"

    def read_file(self, path: Path, content: Any, options: Options) -> Grid | None:
        if isinstance(content, dict) and isinstance(tasks := content.get("eval"), dict):
            is_ours = any(map(_is_task, tasks.values())) or (not tasks and "hash" in content)
            return _read(path, list(_samples(path, tasks))) if is_ours else None
        if not isinstance(content, Grid) or "task_id" not in content.columns:
            return None
        if content.columns.keys() - {"task_id"} in ({"solution"}, {"completion"}):
            raise no_outcomes(
                path, "file of samples for EvalPlus", "Give the eval_results.json that it writes."
            )
        if "base_status" in content.columns and not content.columns.keys() & {*NAMES["campaign"]}:
            return _read(path, content.filled_records())
        return None


READER = EvalPlus()
