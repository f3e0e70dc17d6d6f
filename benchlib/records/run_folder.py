"""The run folder: plain files, a folder an attempt. docs/run-folder.md describes the format."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from benchlib.records.attempts import Audit, Cell, Interruption, Key, Receipt, Result, RunScope, Usage
from benchlib.records.errors import InputError, note
from benchlib.records.files import read_json, write_atomic
from benchlib.records.grids import AFTER_THE_STOP, Stopping
from benchlib.records.settings import Model, validated
from benchlib.records.verdicts import Verdict

FORMAT = 1
GRID_FORMAT = 2
"""A release that knows no stopping rule must not read a stopped run as one of fixed size."""
_DAMAGED = "its result.json is damaged: resume the run to verify it again"


def folder_name(name: str) -> str:
    """A file name for any id: readable, never a path, and different for different ids."""
    escaped = quote(name, safe="+=,@", errors="backslashreplace")
    if not escaped or escaped.startswith(".") or len(escaped) > 100:
        digest = hashlib.sha256(escaped.encode()).hexdigest()[:16]
        return f"{escaped.lstrip('.')[:100]}#{digest}"
    return escaped


def digest_of(files: Mapping[str, bytes]) -> str:
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return hashlib.sha256(json.dumps(hashes, sort_keys=True).encode()).hexdigest()


def _read(model: type[Model], path: Path) -> Model | None:
    """None if the file is missing, or is damaged, as a copy that broke off leaves it."""
    try:
        return _parsed(model, path)
    except InputError as error:
        note(f"{error}. This damaged record is passed over.")
        return None


def _parsed(model: type[Model], path: Path) -> Model | None:
    try:
        return model.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        return validated(model, read_json(path), path)


def _is_damaged(model: type[Model], path: Path) -> bool:
    try:
        _parsed(model, path)
    except InputError:
        return True
    return False


class AttemptFolder:
    """The files of one attempt. `submission.json` closes the agent's half and `result.json` the whole."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, name: str, content: str | bytes) -> None:
        target = self.path / name
        target.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(target, content)

    def receipt(self) -> Receipt | None:
        path = self.path / "submission.json"
        if (receipt := _read(Receipt, path)) or not path.exists():
            return receipt
        result = self.result()  # it holds a copy
        return result.submission if result else None

    def result(self) -> Result | None:
        return _read(Result, self.path / "result.json")

    def submitted_files(self, receipt: Receipt) -> dict[str, bytes]:
        try:
            files = {name: (self.path / name).read_bytes() for name in receipt.files}
        except FileNotFoundError as error:
            raise InputError(f"{error.filename}: this submitted file is gone") from error
        if digest_of(files) != receipt.digest:
            raise InputError(
                f"{self.path}: the submitted files were changed after they were stored. "
                "Restore them, or remove this folder to make the attempt again."
            )
        return files

    def finish(self, result: Result) -> None:
        self.write("result.json", result.model_dump_json(indent=1))

    def audits(self) -> dict[str, Audit]:
        folder = self.path / "audits"
        paths = sorted(folder.glob("*.json")) if folder.is_dir() else []
        # A damaged audit may have excluded the attempt, which must not return to the rates unseen.
        return {
            path.stem: _read(Audit, path) or Audit(excluded=f"the audit {path.name} is damaged: audit again")
            for path in paths
        }

    def write_audit(self, name: str, audit: Audit) -> None:
        self.write(f"audits/{name}.json", audit.model_dump_json(indent=1))


class RunFolder:
    """An existing run folder. `RunFolder.create` makes a new one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / "run.json").is_file():
            raise InputError(f"{path}: not a run folder: it has no run.json")
        try:
            header = read_json(path / "run.json")
        except InputError as error:
            raise InputError(
                f"{error}. Only this file tells what the run is: restore it from a copy."
            ) from error
        version = header.get("format") if isinstance(header, dict) else None
        plan = header.get("plan", {}) if version else {}
        if version != (GRID_FORMAT if isinstance(plan, dict) and plan.get("grid") else FORMAT):
            raise InputError(
                f"{path / 'run.json'}: this is format {version!r} and this benchlib reads format {FORMAT}, "
                f"and grids of format {GRID_FORMAT}"
            )
        self.spec: dict[str, Any] = header.get("spec", {})
        self.scope = validated(RunScope, plan, path / "run.json")

    @property
    def plan(self) -> RunScope:
        """The released name of `scope`, and its key in run.json."""
        return self.scope

    @classmethod
    def create(cls, path: Path, spec: Mapping[str, Any], plan: RunScope | None = None) -> "RunFolder":
        path.mkdir(parents=True, exist_ok=True)
        scope = plan or RunScope()
        stored = scope.model_dump(mode="json", exclude=None if scope.grid else {"grid"})
        header = {"format": GRID_FORMAT if scope.grid else FORMAT, "spec": spec, "plan": stored}
        write_atomic(path / "run.json", json.dumps(header, indent=1))
        return cls(path)

    def attempt(self, key: Key) -> AttemptFolder:
        names = folder_name(key.campaign), folder_name(key.task), str(key.trial)
        return AttemptFolder(self.path.joinpath("attempts", *names))

    def task_folder(self, task: str) -> Path:
        """Where a study keeps what all attempts at a task share, such as the developer's fix."""
        return self.path / "tasks" / folder_name(task)

    def warn(self, task: str, warnings: Sequence[str]) -> None:
        """Note what weakens every verdict at `task`, for the run's summary."""
        if warnings:
            self.task_folder(task).mkdir(parents=True, exist_ok=True)
            text = "".join(f"{' '.join(warning.split())}\n" for warning in warnings)
            write_atomic(self.task_folder(task) / "warnings.txt", text.encode(errors="replace"))

    def warnings(self) -> dict[str, list[str]]:
        """By task."""
        paths = {task: self.task_folder(task) / "warnings.txt" for task in self.scope.projects}
        return {
            task: path.read_text("utf-8", "replace").splitlines()
            for task, path in paths.items()
            if path.is_file()
        }

    def table_path(self, name: str) -> Path:
        """Where a study keeps a further table, as CSV."""
        return self.path / "tables" / f"{name}.csv"

    def attempts(self) -> Iterator[AttemptFolder]:
        """Every attempt that was started, finished or not."""
        for campaign in _folders(str(self.path / "attempts")):
            for task in _folders(campaign):
                yield from (AttemptFolder(Path(trial)) for trial in _folders(task))

    def results(self) -> Iterator[tuple[AttemptFolder, Result]]:
        return ((attempt, result) for attempt in self.attempts() if (result := attempt.result()))

    def move_aside(self, path: Path) -> None:
        """Move an attempt, or a file, to `superseded/`. Nothing is ever overwritten."""
        root = self.path if path.parent == self.path else self.path / "attempts"
        target = self.path / "superseded" / _stamp() / path.relative_to(root)
        target.parent.mkdir(parents=True)
        path.rename(target)

    def sound_results(self, say: Callable[[str], None]) -> Iterator[Result]:
        """The results. On the way, damaged attempts are moved aside, so that they are made again."""
        for attempt in self.attempts():
            receipt, path = attempt.path / "submission.json", attempt.path / "result.json"
            with suppress(InputError):
                if result := _parsed(Result, path):
                    yield result
                    continue
            if _is_damaged(Receipt, receipt):  # nothing shows any more that the submission is whole
                self._move_damaged(attempt.path, say)
            elif path.exists():
                self._move_damaged(path, say)

    def move_damaged_audits(self, say: Callable[[str], None]) -> None:
        for attempt in self.attempts():
            for path in list(attempt.path.glob("audits/*.json")):
                if _is_damaged(Audit, path):
                    self._move_damaged(path, say)

    def _move_damaged(self, path: Path, say: Callable[[str], None]) -> None:
        self.move_aside(path)
        say(f"{path} is damaged, and was moved to superseded/ to be made again")

    def superseded(self, key: Key) -> list[AttemptFolder]:
        """Earlier submissions under this key, oldest first."""
        inside = self.attempt(key).path.relative_to(self.path / "attempts")
        places = (Path(stamp) / inside for stamp in _folders(str(self.path / "superseded")))
        return [AttemptFolder(place) for place in places if place.is_dir()]

    def add_interruption(self, interruption: Interruption) -> None:
        (self.path / "interrupted").mkdir(exist_ok=True)
        write_atomic(self.path / "interrupted" / f"{_stamp()}.json", interruption.model_dump_json(indent=1))

    def interruptions(self) -> list[Interruption]:
        found = (_read(Interruption, path) for path in sorted(self.path.glob("interrupted/*.json")))
        return [interruption for interruption in found if interruption]

    @property
    def stopping_path(self) -> Path:
        return self.path / "stopping.json"

    def stopping(self) -> Stopping:
        """What the stopping rule has seen and decided. Empty for a run that has no such rule."""
        return _read(Stopping, self.stopping_path) or Stopping()

    def due_keys(self) -> list[Key]:
        """The planned attempts, without those that the stopping rule spared."""
        grid, stopping = self.scope.grid, self.stopping()
        return [
            key
            for key in self.scope.attempt_keys()
            if not (grid and grid.is_past(stopping, key.campaign, key.task)) or self.attempt(key).receipt()
        ]

    def rows(self) -> Iterator[dict[str, Cell]]:
        """The tidy table: a row an attempt, with its audits' columns. One not yet finished is UNSCORED."""
        grid, stopping = self.scope.grid, self.stopping()
        for row in self._attempt_rows():
            if grid:
                campaign, task = str(row["campaign"]), str(row["task"])
                columns = grid.columns(stopping, campaign, task)
                clashes = [name for name in columns if row.get(name) not in (None, columns[name])]
                row |= {f"study_{name}": row[name] for name in clashes} | columns
                if grid.is_past(stopping, campaign, task):
                    row["excluded"] = row["excluded"] or AFTER_THE_STOP
            yield row

    def _attempt_rows(self) -> Iterator[dict[str, Cell]]:
        unfinished = dict.fromkeys(self.due_keys())
        for attempt, result in self.results():
            unfinished.pop(result.key, None)
            audits = attempt.audits().values()
            row = _row(result, next((audit.excluded for audit in audits if audit.excluded), ""))
            for audit in audits:
                row |= audit.columns
            yield row
        for key in unfinished:
            is_damaged = (self.attempt(key).path / "result.json").exists()
            result = Result(
                **key._asdict(),
                project=self.scope.projects[key.task],
                verdict=Verdict.UNSCORED,
                reason=_DAMAGED if is_damaged else "the run has not finished this attempt",
                sandbox="",
                finished_at="",
                submission=self.attempt(key).receipt(),
            )
            yield _row(result, "")


def _stamp() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{uuid.uuid4().hex[:8]}"


def _row(result: Result, excluded: str) -> dict[str, Cell]:
    receipt = result.submission
    usage = receipt.usage if receipt else Usage()
    if result.verdict.is_fault:
        excluded = f"no result: {result.verdict}"
    return {
        "campaign": result.campaign,
        "task": result.task,
        "project": result.project,
        "trial": result.trial,
        "verdict": result.verdict.value,
        "solved": result.verdict.solved,
        "excluded": excluded or None,
        "cost_usd": usage.cost_usd,
        "turns": usage.turns,
        "agent_seconds": receipt.agent_seconds if receipt else None,
        "stop": receipt.stop.value if receipt and receipt.stop else None,
        **usage.model_dump(exclude={"cost_usd", "turns"}),
        "sandbox": result.sandbox or None,
        "reason": result.reason or None,
        **(receipt.columns if receipt else {}),
        **result.columns,
    }


def _folders(parent: str) -> list[str]:
    try:
        with os.scandir(parent) as entries:
            return sorted(entry.path for entry in entries if entry.is_dir())
    except FileNotFoundError:
        return []
