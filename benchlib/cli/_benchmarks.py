"""The campaign that `verify` and `prepare` make of a benchmark and their options."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchlib.campaign.campaign import Campaign
from benchlib.campaign.spec import located
from benchlib.records.settings import read_yaml


def campaign_keys(**options: Any) -> dict[str, Any]:
    """The options that were given. Their paths start at the working folder, and not at a campaign file's."""
    given = {key: value for key, value in options.items() if value is not None}
    return {key: value.resolve() if isinstance(value, Path) else value for key, value in given.items()}


def reference_campaign(
    benchmark: str,
    settings: Path | None,
    given: Mapping[str, Any],
    *,
    predictions: Path | None = None,
    out: Path | None = None,
) -> Campaign:
    """`given` wins over the keys of the `settings` file."""
    values = {
        "study": _likely_study(benchmark, predictions),
        **(read_yaml(settings) if settings else {}),
        **given,
    }
    values |= {
        "name": "reference",
        "benchmark": located(benchmark, Path.cwd()),
        "agent": {"kind": "reference"},
    }
    return Campaign(values, settings.parent if settings else Path.cwd(), settings or "the command line", out)


def _likely_study(benchmark: str, predictions: Path | None) -> str:
    if benchmark == "silent":
        return "silent"
    if any(found for inside in ("", "*/") for found in Path(benchmark).glob(f"{inside}bugs.jsonl")):
        return "discovery"
    return "testgen" if predictions and predictions.is_dir() else "repair"
