"""`benchlib labels`: a taxonomy of one's own labels."""

from pathlib import Path
from typing import Any

from benchlib.cli._options import Flag, Texts
from benchlib.cli._reports import build_report, print_result, read_options
from benchlib.cli.results import Reading, printed_notes


def labels(
    items: str,
    /,
    *results: str,
    label_column: Texts = (),
    item_column: str | None = None,
    separator: str | None = None,
    codes: str | None = None,
    at: str | None = None,
    population: str | None = None,
    against: str | None = None,
    keep_unlabelled: Flag = False,
    json: Flag = False,
    report: Flag = False,
    out: Path | None = None,
    options: Reading = None,
) -> None:
    """Tell how common your labels are, which go together, and how often their tasks are solved.

    Parameters
    ----------
    items
        A table of items and their labels.
    results
        Results files or run folders whose tasks are these items. The options on reading are for them.
    label_column
        The column of labels. Repeat it for several, or for a column of ticks a label.
    item_column
        The column that names the item.
    separator
        What stands between an item's labels. By default a bar, a semicolon or a comma.
    codes
        A table of the codes, with their names and their groups or parents.
    at
        A level of the hierarchy, whose groups then take the place of the labels.
    population
        A column with two values, or COLUMN=VALUE for that value against all others.
    against
        A second table of items, as the other population.
    keep_unlabelled
        Count an item without labels as one that has none. By default it is left out.
    json
        Print the result as JSON.
    report
        Also build an HTML report under reports/labels/.
    out
        The report's folder, or its .html file. It implies --report.
    """
    from benchlib.tables.label_api import labels as study

    reading = read_options(options)
    layout: dict[str, Any] = {
        "label_columns": list(label_column), "item_column": item_column, "separator": separator,
        "codes": codes, "at": at, "population": population, "against": against,
        "keep_unlabelled": keep_unlabelled,
    }  # fmt: skip
    with printed_notes():
        result = study(items, *results, **layout, **reading)
    print_result(result, as_json=json)
    if report or out:
        name = Path(items).stem
        given = {
            "title": f"The labels of {name}",
            "items": items,
            "results": results,
            "read_options": reading,
        }
        build_report("labels", layout | given, name, command="labels", out=out, as_json=json)
