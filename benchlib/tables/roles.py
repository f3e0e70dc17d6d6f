"""Which column of a table is the task, the campaign, the trial and the outcome.

Each role is read from a column of its own name, or else from a usual one, such as these:

- `campaign`: `system`, `arm`, `test_suite_source`, `model_name_or_path`, `agent`, `model`.
- `task`: `task_id`, `instance_id`, `task_name`, `bug_id`, `problem_id`, `sample_id`, `id`, `subject`; or
  `project` together with `bug`.
- `project`: `project_id`, `repo`, `repository`.
- `trial`: `epoch`, `repetition`, `iteration`, `attempt`, `run`, `run_id`, `seed`.
- `verdict`: `outcome`, `resolved`, `success`, `passed`, `correct`, `fixed`, `detection`; failing those,
  `result`, `status`, `score`, `reward`. Two outcome columns that disagree are an error.
- `cost_usd`: `cost`, `total_cost_usd`. `turns`: `num_turns`. `agent_seconds`: `agent_s`, `seconds`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchlib.records.errors import InputError, note
from benchlib.tables.grid import Grid, all_match, clean_name, distinct, listed, text_array
from benchlib.tables.nested import paths_in
from benchlib.tables.options import Options
from benchlib.tables.outcomes import looks_like_outcomes

# The first name that a table has gets the role.
NAMES = {
    "task": (
        "task", "task_id", "instance_id", "task_name", "instance", "bug_id", "problem_id", "sample_id",
        "taskid", "instanceid", "bugid", "id", "subject", "bug", "problem", "version_id",
    ),
    "campaign": (
        "campaign", "system", "arm", "test_suite_source", "model_name_or_path", "agent", "model",
        "model_name",
    ),
    "trial": ("trial", "epoch", "repetition", "repeat", "iteration", "attempt", "run", "run_id", "seed"),
    "project": ("project", "project_id", "repo", "repository"),
    "cost_usd": ("cost_usd", "total_cost_usd", "cost", "total_cost"),
    "turns": ("turns", "num_turns", "n_turns"),
    "agent_seconds": ("agent_seconds", "agent_s", "seconds", "duration_s", "duration_seconds"),
}  # fmt: skip
_OUTCOMES = (
    "verdict", "solved", "outcome", "resolved", "success", "passed", "pass", "correct", "fixed", "plausible",
    "detected", "detection", "test_classification", "is_resolved", "is_correct",
)  # fmt: skip
_VAGUE_OUTCOMES = ("result", "status", "score", "reward")
OUTCOME_NAMES = (*_OUTCOMES, *_VAGUE_OUTCOMES)


def assign(grid: Grid, options: Options, default_campaign: str) -> Grid:
    """The grid in long form, with the tidy table's names on the columns that have a role."""
    grid.check_filled()
    stated = {
        "task": options.task_column,
        "campaign": options.campaign_column,
        "trial": options.trial_column,
        "project": options.project_column,
        "cost_usd": options.cost_column,
    }
    roles = {role: grid.find(title) for role, title in stated.items() if title}
    taken = {*roles.values(), *map(grid.find, options.systems), *grid.scores}
    if options.outcome_column:
        taken.add(grid.find(options.outcome_column))
    usual = NAMES | ({"trial": ("test_id",)} if {"test_suite_source", "test_id"} <= {*grid.columns} else {})
    for role, names in usual.items():
        found = [name for name in names if name in grid.columns and name not in taken]
        found = [name for name in found if name == role or not grid.is_blank(name)]
        if role == "campaign" and role not in roles:
            found = _campaign_columns(grid, found, options)
        if (
            role == "task"
            and role not in roles
            and found[:1] == ["id"]
            and found[1:]
            and all_match(grid.columns["id"], r"^\d+$")
        ):
            raise _either(grid, found[:2], "task", "--task-column")  # `id` may just number the rows
        if found:
            roles.setdefault(role, found[0])
    if "task" not in roles:
        raise InputError(
            f"{grid.source}: no column names the task. Choose one of {listed(grid.titles.values(), 20)} with "
            "--task-column; if these are not the column names, give --header-row."
        )
    grid = renamed(grid, roles)
    if roles["task"] in ("bug", "bug_id", "version_id") and "project" in roles:
        grid = with_bug_ids(grid)
    has_outcome = options.outcome_column or grid.scores or _outcome_names(grid)
    if options.systems or not (has_outcome or "campaign" in roles):
        return _lengthened(grid, options)
    return grid if "campaign" in roles else grid.changed(campaign=grid.constant(default_campaign))


def outcome_columns(grid: Grid, options: Options) -> list[str]:
    """The columns that state the outcome. Where there are several they must agree."""
    if options.outcome_column and not options.systems:
        return [grid.find(options.outcome_column)]
    if len(grid.scores) > 1:
        raise InputError(
            f"{grid.source}: it has the scores {listed(grid.titles[name] for name in grid.scores)}. "
            "Choose one with --outcome-column."
        )
    if names := grid.scores or _outcome_names(grid):
        return list(names)
    raise _no_outcome(grid)


def ruled_column(grid: Grid, title: str) -> str | None:
    """The column that `--exclude` means: by its name here, its name in the file, or a name of its role."""
    if grid.has(title):
        return grid.find(title)
    wanted = clean_name(title)
    found = [name for name in grid.columns if clean_name(grid.titles[name]) == wanted]
    return next(
        iter(found + [role for role in ("task", "campaign", "project") if wanted in NAMES[role]]), None
    )


def _outcome_names(grid: Grid) -> list[str]:
    tidy = ("verdict", "solved") if {"verdict", "solved", "excluded"} <= {*grid.columns} else ()
    if tidy and grid.is_blank("solved") and "score" in grid.columns and not grid.is_blank("score"):
        return ["score"]
    for names in (tidy, _OUTCOMES, _VAGUE_OUTCOMES):
        if found := [name for name in names if name in grid.columns]:
            return [name for name in found if not grid.is_blank(name)] or found[:1]
    return []


def _no_outcome(grid: Grid) -> InputError:
    if "model_patch" in grid.columns:
        return InputError(
            f"{grid.source}: these are predictions, not results: they hold no outcomes. "
            "`benchlib verify` judges them."
        )
    nested = [
        path for path in paths_in(grid, grid.columns) if clean_name(path.split(".")[-1]) in OUTCOME_NAMES
    ]
    titles = listed([*nested, *(grid.titles[name] for name in grid.columns if name not in NAMES)], 20)
    return InputError(
        f"{grid.source}: no column is known to hold the outcome. Name it with --outcome-column, or name each "
        f"system's column with --systems.{f' The other columns are {titles}.' if titles else ''}"
    )


def _either(grid: Grid, names: list[str], what: str, flag: str) -> InputError:
    titles = listed(grid.titles[name] for name in names)
    return InputError(f"{grid.source}: either of {titles} may name the {what}. Say which with {flag}.")


def _campaign_columns(grid: Grid, found: list[str], options: Options) -> list[str]:
    if not (
        options.outcome_column or grid.scores or _outcome_names(grid)
    ):  # "agent" may be one system of a wide table
        found = [name for name in found if not looks_like_outcomes(grid, name, options)]
    if len(found) > 1 and found[0] not in ("campaign", "system", "arm"):
        first, names = distinct(grid.columns[found[0]])
        for other in found[1:]:
            codes, values = distinct(grid.columns[other])
            if len(np.unique(first.astype(np.int64) * len(values) + codes)) > len(names):
                raise _either(grid, [found[0], other], "system", "--campaign-column")
    return found


def renamed(grid: Grid, roles: dict[str, str]) -> Grid:
    """A column that bears a role's name without having the role becomes `source_<name>`."""
    names = {name: f"source_{name}" if name in roles else name for name in grid.columns}
    moved = {new: old for old, new in names.items() if old not in roles.values()} | roles
    return replace(
        grid,
        columns={new: grid.columns[old] for new, old in moved.items()},
        titles={new: grid.titles[old] for new, old in moved.items()},
    )


def with_bug_ids(grid: Grid) -> Grid:
    """Defects4J numbers bugs within a project: `Cli` and `10f` are the task `Cli-10`."""
    numbers = grid.columns["task"]
    if not all_match(numbers, r"^\d+[bfBF]?$"):
        return grid
    return grid.changed(
        task=pc.binary_join_element_wise(grid.columns["project"], pc.utf8_rtrim(numbers, "bfBF"), "-")
    )


def _lengthened(grid: Grid, options: Options) -> Grid:
    """A column a system becomes a row an attempt."""
    systems: Sequence[str] = [grid.find(title) for title in options.systems]
    if not systems:
        others = [name for name in grid.columns if name not in (*NAMES, "excluded")]
        systems = [name for name in others if name != "column_1" and looks_like_outcomes(grid, name, options)]
        if len(systems) < 2:
            raise _no_outcome(grid)
        titles = listed(grid.titles[name] for name in systems)
        rest = listed(grid.titles[name] for name in others if name not in (*systems, "column_1"))
        titles += f" were read as systems, and {rest} not" if rest else " were read as systems"
        note(f"{grid.source}: the columns {titles}. --systems chooses others.")
    # A cost beside several systems is no one system's.
    shared = {name: f"source_{name}" for name in ("cost_usd", "turns", "agent_seconds", *_OUTCOMES)}
    kept = {
        shared[name]: cells for name, cells in grid.columns.items() if name in shared and name not in systems
    }
    long = grid.changed([*systems, *shared], **kept).take(np.tile(np.arange(len(grid)), len(systems)))
    campaigns = text_array(grid.titles[name] for name in systems)
    return long.changed(
        campaign=campaigns.take(np.repeat(np.arange(len(systems)), len(grid))),
        outcome=pa.concat_arrays([grid.columns[name] for name in systems]),
    )
