"""What the commands that analyse results share: how they read, print, and build one report."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchlib.records.errors import InputError
from benchlib.tables import Options


def check_seed(seed: int) -> None:
    if seed < 0:
        raise InputError("--seed cannot be negative")


def read_options(options: Options | None) -> dict[str, Any]:
    """Those that were given, as the readers and the notebooks take them."""
    return options.model_dump(mode="json", exclude_defaults=True) if options else {}


def print_result(result: Any, *, as_json: bool, indent: int | None = 2) -> None:
    print(json.dumps(result.to_dict(), indent=indent) if as_json else result, flush=True)


def report_name(sources: Sequence[str]) -> str:
    names = (f"{Path(path).stem}-{name}" for path, _, name in (each.partition("::") for each in sources))
    return "-".join(dict.fromkeys(name.rstrip("-") for name in names))


def build_report(
    notebook: str,
    parameters: Mapping[str, object],
    name: str,
    *,
    command: str,
    out: Path | None,
    as_json: bool,
) -> None:
    """The page goes in `out`, or else under reports/`command`/`name`. JSON has standard output to itself."""
    from benchlib.report.standalone import publish

    print("Building the report...", file=sys.stderr)
    page = publish(notebook, parameters, name, kind=command, out=out)
    print(f"Report: {page}", file=sys.stderr if as_json else sys.stdout)
