"""`benchlib report`."""

import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from benchlib.cli._options import Flag
from benchlib.records.errors import InputError

if TYPE_CHECKING:
    from benchlib.report.summary import BuildSummary

_MOST_DIFFERENCES = 20
_MOST_STALE = 3


def report(*names: str, force: Flag = False, check: Flag = False) -> int:
    """Build a study folder's figures, reports and paper. Only what changed is run again.

    Parameters
    ----------
    names
        Reports or notebooks to build. Without a name: all of them.
    force
        Run them even if nothing changed.
    check
        Change nothing: build afresh elsewhere, and fail if figures/numbers.json differs.
    """
    from benchlib.report.build import build
    from benchlib.report.folder import find_study_folder

    if not (folder := find_study_folder(Path.cwd())):
        raise InputError(
            f"{Path.cwd()}: not a study: it has no papermill_params/. `benchlib init DIR` writes one."
        )
    if check:
        return _check(folder, names)
    summary = build(folder, names, force=force, progress=_tell)
    _summarise(summary)
    for file in filter(None, [folder / "reports/index.html", summary.paper]):
        print(os.path.relpath(file))
    return 1 if summary.failed or summary.paper_error else 0


def _tell(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _summarise(summary: "BuildSummary") -> None:
    counts = {"built": summary.built, "up to date": summary.unchanged, "failed": summary.failed}
    _tell(
        "Reports: "
        + (", ".join(f"{len(names)} {state}" for state, names in counts.items() if names) or "none")
    )
    if summary.failed:
        _tell(
            f"Failed: {', '.join(summary.failed)}. Their old outputs are gone; the index has the tracebacks."
        )
    if summary.stale:
        named, rest = ", ".join(summary.stale[:_MOST_STALE]), len(summary.stale) - _MOST_STALE
        _tell(f"Out of date and not asked for: {named}{f' and {rest} more' if rest > 0 else ''}.")
    if summary.failed:
        _tell("There is no paper until every report is up to date.")
    elif summary.stale:
        _tell("Only paper/paper.pdf waits for those; `benchlib report` without a name builds them.")
    if summary.paper_error:
        _tell(f"The paper failed:\n{summary.paper_error}")
    for warning in summary.warnings:
        _tell(f"Marked in the paper: {warning}")


def _check(folder: Path, names: tuple[str, ...]) -> int:
    from benchlib.records.files import read_json
    from benchlib.report.build import build
    from benchlib.report.check import differences

    kept = read_json(folder / "figures/numbers.json")
    with tempfile.TemporaryDirectory(prefix="benchlib-") as scratch:
        summary = build(folder, names, out=Path(scratch), progress=_tell)
        fresh = read_json(Path(scratch, "figures/numbers.json"))
    if summary.failed:
        return 1
    if names and isinstance(kept, dict):
        kept = {name: content for name, content in kept.items() if name in fresh}
    found = list(differences(kept, fresh))
    for difference in found[:_MOST_DIFFERENCES]:
        print(difference)
    print(
        f"Differences: {len(found):,}. Run `benchlib report`."
        if found
        else "The numbers match a fresh build."
    )
    return 1 if found else 0
