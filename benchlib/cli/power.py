"""`benchlib power`: the tasks and trials that a comparison needs."""

import math
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from benchlib.cli._options import Flag
from benchlib.cli._reports import build_report, print_result, read_options, report_name
from benchlib.cli.results import Reading, printed_notes
from benchlib.records.errors import InputError


def power(
    *pilot: str,
    difference: str = "0.05",
    trials: Annotated[list[int] | None, Parameter(negative="")] = None,
    discordance: str | None = None,
    power: str = "0.8",
    alpha: str = "0.05",
    json: Flag = False,
    options: Reading = None,
    report: Flag = False,
    out: Path | None = None,
) -> None:
    """Tell from a pilot how many tasks and trials a comparison needs.

    Parameters
    ----------
    pilot
        Results files or folders. Best are two campaigns on the same tasks, with repeated trials.
    difference
        The difference in success rate to detect: 0.05 or 5% for five points.
    trials
        Trials a task; give it once for each number. By default 1, 2, 3, 5 and 10 if the pilot repeats trials.
    discordance
        In place of a pilot: the share of tasks that you expect only one of the two campaigns to solve.
    power
        The chance of detecting the difference if it is real.
    alpha
        The level of the two-sided test. For several comparisons, divide it by their number.
    json
        Print the result as JSON.
    report
        Also build an HTML report of the pilot under reports/power/.
    out
        The report's folder, or its .html file. It implies --report.
    """
    from benchlib.analysis.sample_size import plan_sample_size
    from benchlib.stats.base import DataError
    from benchlib.tables import read_all

    if bool(pilot) == (discordance is not None):
        raise InputError("give either a pilot's results or, if there is none, --discordance such as 0.2")
    report = report or out is not None
    if report and not pilot:
        raise InputError("--report needs a pilot")
    gap, chance, level = (
        _fraction(*flag) for flag in (("difference", difference), ("power", power), ("alpha", alpha))
    )
    with printed_notes():
        basis = (
            read_all(pilot, **dict(options or {})) if pilot else _fraction("discordance", str(discordance))
        )
    try:
        result = plan_sample_size(basis, gap, trials=trials, power=chance, alpha=level)
    except DataError as error:
        raise InputError(f"{', '.join(pilot)}: {error}" if pilot else str(error)) from error
    print_result(result, as_json=json)
    if report:
        reading = read_options(options)
        parameters = {"sources": pilot, "read_options": reading, "difference": gap, "trials": trials}
        parameters |= {"power": chance, "alpha": level}
        build_report("power", parameters, report_name(pilot), command="power", out=out, as_json=json)


def _fraction(flag: str, text: str) -> float:
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not 0 < value < 1:
        raise InputError(f"--{flag} is {text!r}; give a fraction between 0 and 1 or a percentage: 0.05 or 5%")
    return value
