"""A grid of attempts becomes the tidy table."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchlib.records.errors import InputError, note, suggestion
from benchlib.records.verdicts import Verdict
from benchlib.stats.base import counted
from benchlib.tables.grid import Grid, distinct, listed, mask, shown, text_array
from benchlib.tables.options import Options
from benchlib.tables.outcomes import Outcomes, interpret, stated_words, word
from benchlib.tables.projects import guessed
from benchlib.tables.roles import outcome_columns, ruled_column
from benchlib.tables.scores import are_scores, as_scores, read_scores
from benchlib.tables.stray_rows import refuse_summary
from benchlib.tables.values import MISSING, typed

MEASURES = ("cost_usd", "turns", "agent_seconds")
COLUMNS = ("campaign", "task", "project", "trial", "verdict", "solved", "excluded", *MEASURES)
Coded = tuple[NDArray[Any], pa.Array]


def select(grid: Grid, campaign: str) -> Grid:
    names: list[str] = pc.unique(grid.columns["campaign"]).to_pylist()
    matches = [name for name in names if name.casefold() == campaign.strip().casefold()]
    if not matches:
        raise InputError(
            f"{grid.source}: there is no campaign {shown(campaign)}. {suggestion(campaign, names)}"
        )
    grid = grid.take(np.flatnonzero(mask(pc.is_in(grid.columns["campaign"], pa.array(matches)))))
    if len(matches) > 1 and campaign in matches and not _ids(grid)[3]:
        return grid.take(np.flatnonzero(mask(pc.equal(grid.columns["campaign"], campaign))))
    return grid


def tidy(grid: Grid, options: Options) -> pd.DataFrame:
    """`grid` has been through `roles.assign`."""
    (campaign_codes, campaigns), (task_codes, tasks), trials, respelt = _ids(grid)
    if respelt:
        note(f"{grid.source}: names that differ only in letter case were read as one: {listed(respelt)}")
    names = outcome_columns(grid, options)
    scores = None
    if are_scores(grid, names[0], options):
        names = names[:1]
        outcomes, scores = read_scores(grid, names[0], options)
    else:
        outcomes = _agreed(grid, names, options)
        _note_blanks(grid, outcomes, options)
    states = outcomes.states()
    unused = [name for name in ("verdict", "solved") if name in grid.columns and name not in names]
    if names == ["score"] and "solved" in unused and grid.is_blank("solved"):  # a tidy table of scores
        unused = []
    clashes = {f"source_{name}": grid.columns[name] for name in unused if not grid.is_blank(name)}
    rest = grid.changed([*names, *COLUMNS[: -len(MEASURES)]], **clashes)
    others = typed(rest, numeric=MEASURES, text=("reason", *_factors(grid)), decimal=options.decimal)
    for name in MEASURES:
        others[name] = (
            others[name].astype(float, copy=False) if name in others else np.full(len(grid), np.nan)
        )
        if (negative := others[name] < 0).any():
            raise grid.error(
                negative.argmax(), f"{grid.titles[name]!r} is negative. Leave it empty if unknown."
            )
    projects = _projects(grid, (task_codes, tasks))
    if options.exclude:
        grid = grid.changed(project=text_array(projects))
    columns = {
        "campaign": _objects(campaigns)[campaign_codes],
        "task": _objects(tasks)[task_codes],
        "project": projects,
        "trial": trials,
        "verdict": np.array([verdict.value for verdict in outcomes.verdicts], object)[outcomes.codes],
        "solved": pd.arrays.BooleanArray(states == 1, states < 0),
        "excluded": _exclusions(grid, outcomes, options),
    }
    table = pd.DataFrame(columns | {name: others[name] for name in MEASURES} | others, copy=False)
    return table if scores is None else as_scores(table, scores)


def _factors(grid: Grid) -> list[str]:
    """The factors of a run with `vary`. Their levels are names, even `none` or `0.5`."""
    if not {"factors", "draw"} <= grid.columns.keys():
        return []
    return [name for names in pc.unique(grid.columns["factors"]).to_pylist() for name in names.split()]


def _note_blanks(grid: Grid, outcomes: Outcomes, options: Options) -> None:
    """A sheet that ticks the successes and leaves the rest empty would have a rate of 100%."""
    states = {verdict.solved for verdict in outcomes.verdicts}
    if (
        not grid.vocabulary
        and states == {True, None}
        and "" in outcomes.values
        and "" not in options.no_result
    ):
        blanks = int((outcomes.codes == outcomes.values.index("")).sum())
        note(
            f"{grid.source}: no attempt failed, and {counted(blanks, 'empty cell')} meant no result. "
            "If empty means not solved, give --failure ''."
        )


def _objects(values: pa.Array) -> NDArray[Any]:
    return np.asarray(values.to_numpy(zero_copy_only=False))


def _ids(grid: Grid) -> tuple[Coded, Coded, NDArray[np.int64], list[str]]:
    """Campaigns, tasks and trials, which tell all rows apart; and the names that were respelt."""
    campaigns, tasks, trials = _filled(grid, "campaign"), _filled(grid, "task"), _trials(grid)
    refuse_summary(grid, tasks[1])
    (one_campaign, these), (one_task, those) = _one_spelling(campaigns), _one_spelling(tasks)
    if not _repeated(one_campaign, one_task, trials):
        return one_campaign, one_task, trials, these + those
    if not (rows := _repeated(campaigns, tasks, trials)):
        return campaigns, tasks, trials, []  # "a" and "A" stand side by side, so they are two
    task, campaign = (shown(grid.columns[name][rows[1]].as_py()) for name in ("task", "campaign"))
    raise grid.error(
        rows[1],
        f"duplicate of {grid.unit} {grid.places[rows[0]]}: task {task}, campaign {campaign}, trial "
        f"{trials[rows[1]]}. Remove one, or name the column that tells them apart with "
        "--trial-column, --campaign-column or --task-column.",
    )


def _filled(grid: Grid, name: str) -> Coded:
    codes, values = distinct(grid.columns[name])
    if (blank := pc.index(values, "").as_py()) >= 0:
        raise grid.error(
            np.argmax(codes == blank), f"the {name} (column {shown(grid.titles[name])}) is empty"
        )
    return codes, values


def _one_spelling(names: Coded) -> tuple[Coded, list[str]]:
    codes, values = names
    stems = pc.unique(pc.utf8_rtrim(values, "0123456789"))  # far fewer, and with the same case twins
    if len(pc.unique(pc.utf8_lower(stems))) == len(stems):
        return names, []
    groups, folded = distinct(pc.utf8_lower(values))
    if len(folded) == len(values):
        return names, []
    firsts = np.unique(groups, return_index=True)[1]
    return (groups[codes], values.take(firsts)), values.take(firsts[np.bincount(groups) > 1]).to_pylist()


def _repeated(campaigns: Coded, tasks: Coded, trials: NDArray[np.int64]) -> tuple[int, int] | None:
    """The first row that repeats an earlier one, after that one."""
    trial_codes, numbers = pd.factorize(trials)
    keys = (campaigns[0].astype(np.int64) * len(tasks[1]) + tasks[0]) * len(numbers) + trial_codes
    ordered = np.sort(keys)
    if not (ordered[1:] == ordered[:-1]).any():
        return None
    second = int(pd.Series(keys).duplicated().to_numpy().argmax())
    return int(np.argmax(keys == keys[second])), second


def _trials(grid: Grid) -> NDArray[np.int64]:
    """Whole numbers stay. Other labels are numbered from 1 in each campaign, in order of appearance."""
    if "trial" not in grid.columns or grid.is_blank("trial"):
        return np.ones(len(grid), np.int64)
    codes, values = _filled(grid, "trial")
    words = [word(value) for value in values.to_pylist()]
    if all(re.fullmatch(r"\d{1,15}", each) for each in words):
        return np.array([int(each) for each in words], np.int64)[codes]
    labels = pd.Series(pd.factorize(np.array(words, object))[0][codes])
    return labels.groupby(distinct(grid.columns["campaign"])[0]).rank(method="dense").to_numpy(np.int64)


def states_projects(grid: Grid) -> bool:
    return "project" in grid.columns and not grid.is_blank("project")


def _projects(grid: Grid, tasks: Coded) -> NDArray[Any]:
    """The stated project, or else the one in an id such as Chart-1 or django__django-11099, or else ""."""
    if not states_projects(grid):
        return np.asarray(guessed(tasks[1])[tasks[0]])
    (codes, projects), _ = _one_spelling(distinct(grid.columns["project"]))
    return _objects(projects)[codes]


def _agreed(grid: Grid, names: list[str], options: Options) -> Outcomes:
    outcomes = interpret(grid, names[0], options)
    if len(names) == 1:
        return outcomes
    states = outcomes.states()
    if names == ["verdict", "solved"]:  # the user may overrule a verdict, and then `solved` is out of date
        overruled = stated_words(options)
        settled = np.array([word(value) in overruled for value in outcomes.values])[outcomes.codes]
        options = Options()
    else:
        settled = np.zeros(len(grid), bool)
    for name in names[1:]:
        try:
            differs = (interpret(grid, name, options).states() != states) & ~settled
        except InputError as error:
            advice = f"To read only {shown(grid.titles[names[0]])}, give --outcome-column."
            raise InputError(f"{error} {advice}") from error
        if differs.any():
            row = differs.argmax()
            cells = [
                f"{shown(grid.titles[n])} is {shown(grid.columns[n][row].as_py())}" for n in (names[0], name)
            ]
            raise grid.error(
                row, f"{' but '.join(cells)}. Say which holds the outcome with --outcome-column."
            )
    return outcomes


def _lack_of_result(value: str, verdict: Verdict) -> str | None:
    says_more = word(value) not in (*MISSING, verdict.lower())
    return f"no result: {word(value) if says_more else verdict}" if verdict.is_fault else None


def _exclusions(grid: Grid, outcomes: Outcomes, options: Options) -> Any:
    """Why a row is set aside: the file's reason, else the want of a result, else the user's rule."""
    reasons: list[str | None] = [None]
    chosen = np.zeros(len(grid), np.intp)

    def add(codes: NDArray[Any], texts: list[str | None]) -> None:
        if any(texts):
            indices = np.array([len(reasons) + at if text else 0 for at, text in enumerate(texts)])
            np.copyto(chosen, indices[codes], where=chosen == 0)
            reasons.extend(texts)

    if "excluded" in grid.columns:
        codes, cells = distinct(grid.columns["excluded"])
        flags = dict.fromkeys((*MISSING, "false", "no", "0")) | dict.fromkeys(
            ("true", "yes", "1"), "excluded"
        )
        add(codes, [flags.get(word(cell), cell) for cell in cells.to_pylist()])
        if options.failure or options.success:  # a row that had no result may have one now
            lacked = mask(pc.starts_with(cells, "no result"))[codes]
            chosen[lacked & (outcomes.states() >= 0)] = 0
    add(outcomes.codes, list(map(_lack_of_result, outcomes.values, outcomes.verdicts)))
    for rule in options.exclude:
        title, equals, value = rule.partition("=")
        if not equals:
            raise InputError(f"--exclude {shown(rule)}: expected COLUMN=VALUE")
        codes, cells = distinct(grid.columns[name := ruled_column(grid, title) or grid.find(title)])
        exact = name in ("task", "campaign", "project")  # 007 is not 7
        hits = [cell == value.strip() if exact else word(cell) == word(value) for cell in cells.to_pylist()]
        if not any(hits):
            note(f"{grid.source}: --exclude {shown(rule)} matches no row")
        add(codes, [rule if hit else None for hit in hits])
    return pd.array(reasons, dtype="string")[chosen]
