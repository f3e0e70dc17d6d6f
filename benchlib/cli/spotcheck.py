"""`benchlib spotcheck draw` and `rate`."""

import shlex
from pathlib import Path

from cyclopts import App

from benchlib.cli._options import Flag, Positive
from benchlib.cli._reports import build_report, print_result, read_options, report_name
from benchlib.cli.results import Reading, printed_notes

spotcheck = App(name="spotcheck", help="Have people label a sample of verdicts, and correct the rate by it.")


@spotcheck.command
def draw(
    source: str,
    /,
    *,
    out: Path,
    size: Positive = 100,
    accepted_only: Flag = False,
    seed: int = 0,
    options: Reading = None,
) -> None:
    """Draw a blind sample of patches or findings for people to label.

    Parameters
    ----------
    source
        A results file or run folder, or a discovery run whose findings a panel judged.
    out
        The CSV file to write.
    size
        The number of items from each campaign.
    accepted_only
        Draw only what the checker accepted, such as plausible patches, and count the rest as bad.
    seed
        The seed of the draw.
    """
    from benchlib.tables.label_sheets import draw_sheet

    reading = read_options(options)
    with printed_notes():
        rows = draw_sheet(source, out, size=size, accepted_only=accepted_only, seed=seed, **reading)
    print(f"{out}: {rows:,} to label. From the top down, fill the column `label` with yes, no or unsure.")
    print(f"Then: benchlib spotcheck rate {shlex.join([source, str(out)])}")


@spotcheck.command
def rate(
    source: str,
    sheets: list[str],
    /,
    *,
    json: Flag = False,
    report: Flag = False,
    out: Path | None = None,
    options: Reading = None,
) -> None:
    """Give each campaign's corrected rate beside the checker's.

    Parameters
    ----------
    source
        What the sample was drawn from.
    sheets
        The labelled sheets. An item on which they disagree is left out.
    json
        Print the result as JSON.
    report
        Also build an HTML report under reports/spotcheck/.
    out
        The report's folder, or its .html file. It implies --report.
    """
    from benchlib.tables.label_sheets import spot_check

    reading = read_options(options)
    with printed_notes():
        result = spot_check(source, *sheets, **reading)
    print_result(result, as_json=json)
    if report or out:
        parameters = {"source": source, "sheets": sheets, "read_options": reading}
        build_report(
            "spot_check", parameters, report_name([source]), command="spotcheck", out=out, as_json=json
        )
