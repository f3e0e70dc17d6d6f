"""`benchlib summary`: rates, pass@k, costs and ranks of one system or many."""

import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from benchlib.cli._options import Flag, Texts
from benchlib.cli._reports import build_report, check_seed, print_result, read_options, report_name
from benchlib.cli.results import Reading, printed_notes

Amounts = Annotated[tuple[float, ...], Parameter(negative="", show_default=False)]
_MANY_SYSTEMS = 40


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Question:
    """What to measure, and in which groups of tasks.

    Parameters
    ----------
    by
        Also give the results in groups of tasks: by project, or by a column that --tasks joins.
    cut
        With --by on numbers or dates: the last value or day of a bin. Give it once for each cut.
    bins
        With --by on numbers or dates: this many bins of about equal size. The default is 4.
    score
        A column of numbers, such as a reward or coverage, whose means take the place of success.
    """

    by: str | None = None
    cut: Texts = ()
    bins: int | None = None
    score: str | None = None

    def keywords(self) -> dict[str, Any]:
        """Those that were given, as the functions and notebooks name them."""
        given = {"cuts" if key == "cut" else key: value for key, value in asdict(self).items()}
        return {key: value for key, value in given.items() if value not in (None, ())}


def summary(
    source: str,
    /,
    *more: str,
    json: Flag = False,
    report: Flag = False,
    out: Path | None = None,
    question: Question | None = None,
    budget: Amounts = (),
    time_budget: Amounts = (),
    resample: Literal["task", "project"] = "task",
    seed: int = 0,
    options: Reading = None,
) -> None:
    """Give the rates, pass@k, costs and ranks of one system or many.

    Parameters
    ----------
    source
        A results file or folder. FILE::CAMPAIGN picks one campaign.
    more
        Further files or folders.
    json
        Print the result as JSON, with every pair's difference and interval.
    report
        Also build an HTML report under reports/summary/.
    out
        The report's folder, or its .html file. It implies --report.
    budget
        Dollars for a task, at which to compare success. Give it once for each budget.
    time_budget
        The same in seconds.
    resample
        Choose project when the claim is about other projects, not about other tasks of these.
    seed
        The seed of the random steps.
    """
    from benchlib.analysis.summary import summarise
    from benchlib.tables.api import task_groups
    from benchlib.tables.sources import campaigns, read_all

    check_seed(seed)
    sources, reading = [source, *more], read_options(options)
    asked = question or Question()
    settings: dict[str, Any] = {
        "budgets": budget,
        "time_budgets": time_budget,
        "resample": resample,
        "seed": seed,
    }
    with printed_notes():
        table = read_all(sources, **reading)
        groups = task_groups([table], asked.by, asked.cut, asked.bins)
    names = campaigns(table)
    if many := len(names) > _MANY_SYSTEMS:
        print(
            f"Testing the {len(names) * (len(names) - 1) // 2:,} pairs of {len(names):,} systems...",
            file=sys.stderr,
        )
    result = summarise(table, groups=groups, score=asked.score, **settings)
    if many:
        print("Working out each system's intervals, costs and variance...", file=sys.stderr)
    print_result(result, as_json=json, indent=None if many else 2)
    if report or out:
        title = f"Leaderboard of {len(names)} campaigns" if len(names) > 1 else f"Summary of {names[0]}"
        parameters = (
            settings | asked.keywords() | {"title": title, "sources": sources, "read_options": reading}
        )
        build_report(
            "leaderboard", parameters, report_name(sources), command="summary", out=out, as_json=json
        )
