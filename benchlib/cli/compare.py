"""`benchlib compare`: two campaigns task by task, or a leaderboard report of more."""

import json as json_module
import shlex
from pathlib import Path
from typing import Any, Literal

from benchlib.cli._options import Flag
from benchlib.cli._reports import build_report, check_seed, read_options
from benchlib.cli.results import Reading, printed_notes
from benchlib.cli.summary import Question
from benchlib.records.errors import InputError


def compare(
    a: str,
    /,
    *b: str,
    json: Flag = False,
    report: Flag = False,
    resample: Literal["task", "project"] = "task",
    seed: int = 0,
    options: Reading = None,
    out: Path | None = None,
    question: Question | None = None,
    sequential: Flag = False,
    margin: float | None = None,
) -> None:
    """Compare two campaigns, task by task. With --report, any number of them.

    Parameters
    ----------
    a
        A results file or folder. FILE::CAMPAIGN picks one campaign.
    b
        The one to compare it with. Differences are B minus A. A file with two campaigns needs no B.
    json
        Print the result as JSON.
    report
        Also build an HTML report under reports/compare/. For more than two campaigns it is a leaderboard.
    resample
        Choose project when the claim is about other projects, not about other tasks of these.
    seed
        The seed of the bootstrap, and of the order of --sequential.
    out
        The report's folder, or its .html file. It implies --report.
    sequential
        Also replay the tasks in random order, and stop at the first decision. --report then draws the replay.
    margin
        With --sequential: also stop once the two are equivalent within this difference, such as 0.02.
    """
    from benchlib.analysis import comparison, replay
    from benchlib.tables.api import task_groups
    from benchlib.tables.sources import campaigns, read_each

    check_seed(seed)
    if margin is not None and not (sequential and 0 < margin < 1):
        raise InputError("--margin goes with --sequential, and is a fraction: 0.02 is 2 points")
    if sequential and resample == "project":
        raise InputError("--sequential takes tasks as independent, so it cannot go with --resample project")
    report = report or out is not None
    sources, reading = [a, *b], read_options(options)
    parameters: dict[str, Any] = {"read_options": reading, "resample": resample, "seed": seed}
    asked = question or Question()
    parameters |= asked.keywords()
    with printed_notes():
        tables = read_each(sources, **reading)
        groups = task_groups(tables, asked.by, asked.cut, asked.bins)
    found = [
        (source, name) for source, table in zip(sources, tables, strict=True) for name in campaigns(table)
    ]
    names = [name for _, name in found]
    if len(found) == 1:
        raise InputError(
            f"{a} holds one campaign, {names[0]!r}. Give a second file or folder to compare it with, "
            "or use benchlib summary."
        )
    replayed = {
        "sources": sources,
        "read_options": reading,
        "margin": margin,
        "score": asked.score,
        "seed": seed,
    }
    if len(found) > 2:
        if json or not report or sequential:
            raise InputError(_too_many(sources, found))
        title = f"Leaderboard of {len(names)} campaigns"
        folder = "-".join(["leaderboard", *dict.fromkeys(Path(source).stem for source in sources)])
        parameters |= {"title": title, "sources": sources}
        build_report("leaderboard", parameters, folder, command="compare", out=out, as_json=False)
        return
    if len(sources) == 1:
        tables = [tables[0][tables[0]["campaign"] == name] for name in names]
    result = comparison.compare(
        tables[0], tables[1], resample=resample, seed=seed, score=asked.score, groups=groups
    )
    values, text = result.to_dict(), str(result)
    if sequential:
        stopped = replay(tables[0], tables[1], margin=margin, seed=seed, score=asked.score)
        values, text = values | {"sequential": stopped.to_dict()}, f"{text}\n\n{stopped.summary()}"
    print(json_module.dumps(values, indent=2) if json else text, flush=True)
    if report:
        # The comparison notebook is about verdicts, which scores do not have.
        notebook = "leaderboard" if result.scale else "campaign_comparison"
        parameters |= {"sources": sources} if result.scale else {"a": a, "b": b[0] if b else None}
        if sequential:
            notebook, parameters = "early_stopping", replayed
        parameters["title"] = f"{names[0]} against {names[1]}"
        build_report(notebook, parameters, "-vs-".join(names), command="compare", out=out, as_json=json)


def _too_many(sources: list[str], found: list[tuple[str, str]]) -> str:
    lines = [f"  {name}" for _, name in found[:30]]
    if len(found) > 30:
        lines.append(f"  and {len(found) - 30} more")
    holders = [source for source, _ in found]
    ends = (found[0], found[1] if len(set(sources)) == 1 else found[-1])
    picks = [f"{source}::{name}" if holders.count(source) > 1 else source for source, name in ends]
    return "\n".join(
        [
            f"{', '.join(sources)}: {len(found)} campaigns, and a comparison takes two:",
            *lines,
            f"Pick two:  benchlib compare {shlex.join(picks)}",
            f"Rank all:  benchlib summary {shlex.join(sources)}",
        ]
    )
