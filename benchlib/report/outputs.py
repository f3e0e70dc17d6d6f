"""Writing and removing generated files. Only what a build is known to have written is ever removed."""

import json
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout

from benchlib.records.files import write_atomic
from benchlib.report import latex
from benchlib.report.content import Content, Fit, Number
from benchlib.report.folder import file_name

_ON_ONE_LINE = (Number.__required_keys__, Fit.__required_keys__)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One build at a time in `folder`. A second one waits."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        print(f"Waiting for another build in {folder}", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def write(path: Path, content: str | bytes) -> None:
    """Leave a file alone if it is right already, so that make and editors see no change."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if not path.is_file() or path.read_bytes() != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, data)


def remove_files(folder: Path, content: Content) -> None:
    """Remove the figures and tables that `content` lists, and `folder` if that empties it."""
    names = [f"{key}.{suffix}" for key in content["figures"] for suffix in ("pdf", "svg", "png")]
    for name in [*names, *(f"{key}.{suffix}" for key in content["tables"] for suffix in ("tex", "csv"))]:
        (folder / file_name(name)).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def read_numbers(figures: Path) -> dict[str, Content]:
    """The reports of an earlier build, here or wherever figures/ was committed. Damage counts as absence."""
    try:
        found = json.loads((figures / "numbers.json").read_bytes())
        return {
            name: cast(Content, content)
            for name, content in found.items()
            if name == file_name(name)
            and isinstance(content, dict)
            and content.keys() >= Content.__required_keys__
        }
    except (OSError, ValueError, AttributeError):
        return {}


def write_numbers(figures: Path, reports: Mapping[str, Content], *, has_subfolders: bool = True) -> None:
    """numbers.json and numbers.tex. A report that is marked `stale` gets no macros."""
    fresh = {name: content for name, content in reports.items() if "stale" not in content}
    write(figures / "numbers.json", numbers_text(reports))
    write(figures / "numbers.tex", latex.macros(fresh, has_subfolders=has_subfolders))


def numbers_text(reports: Mapping[str, Content]) -> str:
    """JSON with a number or a table's row a line, so that a diff shows what moved."""

    def dump(value: Any, indent: str) -> str:
        inner = f"{indent} "
        if isinstance(value, dict) and value and value.keys() not in _ON_ONE_LINE:
            lines = (f"{inner}{dump(key, '')}: {dump(item, inner)}" for key, item in value.items())
            return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
        if isinstance(value, list) and value and isinstance(value[0], list):
            return "[\n" + ",\n".join(inner + _line(row) for row in value) + f"\n{indent}]"
        return _line(value)

    return dump(dict(reports), "") + "\n"


def _line(value: Any) -> str:
    return re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False, allow_nan=False))
