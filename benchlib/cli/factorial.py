"""`benchlib factorial`: the effects and interactions of a grid's factors."""

from pathlib import Path
from typing import Any, Literal

from benchlib.cli._options import Flag, Texts
from benchlib.cli._reports import build_report, check_seed, print_result, read_options, report_name
from benchlib.cli.results import Reading, printed_notes


def factorial(
    source: str,
    /,
    *more: str,
    factor: Texts = (),
    score: str | None = None,
    json: Flag = False,
    report: Flag = False,
    out: Path | None = None,
    resample: Literal["task", "project"] = "task",
    seed: int = 0,
    options: Reading = None,
) -> None:
    """Give each factor's effect and the interactions, paired by task.

    Parameters
    ----------
    source
        A grid's run folder, or a results file with a column for each factor.
    more
        Further files or folders.
    factor
        The column of a factor. Give it once for each. A grid's run names its own.
    score
        A column of numbers, such as a reward or coverage, whose means take the place of success.
    json
        Print the result as JSON.
    report
        Also build an HTML report under reports/factorial/.
    out
        The report's folder, or its .html file. It implies --report.
    resample
        Choose project when the claim is about other projects, not about other tasks of these.
    seed
        The seed of the random steps.
    """
    from benchlib.tables import factor_api

    check_seed(seed)
    reading = read_options(options)
    question: dict[str, Any] = {"factors": list(factor), "score": score, "resample": resample, "seed": seed}
    with printed_notes():
        result = factor_api.factorial(source, *more, **question, **reading)
    print_result(result, as_json=json)
    if report or out:
        sources = [source, *more]
        given = {
            "title": f"The effects of {' and '.join(result.levels)}",
            "sources": sources,
            "read_options": reading,
        }
        build_report(
            "factorial", question | given, report_name(sources), command="factorial", out=out, as_json=json
        )
