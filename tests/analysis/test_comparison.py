import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlib.analysis.breakdown import project_rates, shares, transitions, verdict_counts
from benchlib.analysis.comparison import compare
from benchlib.stats.base import DataError
from benchlib.tables import read
from tests.analysis.tidy import DATA, field, tidy


@pytest.fixture(scope="module")
def defects4j():
    return [read(DATA / f"defects4j-saturation/{name}-fault-localization.csv") for name in ("perfect", "no")]


def test_the_defects4j_campaigns(defects4j):
    result = compare(*defects4j)
    assert (result.n, result.cells, result.p_value) == (853, (850, 0, 1, 2), 1)
    assert result.excluded == {"only in A": 1}
    found = {name: (r.n, r.higher, r.lower, float(f"{r.p_value:.3g}")) for name, r in result.ratios.items()}
    assert found == {
        "agent_seconds": (853, 511, 314, 7.09e-12),
        "turns": (851, 418, 303, 2.10e-5),
        "cost_usd": (851, 461, 386, 0.0110),
    }
    assert [round(result.ratios[name].estimate, 3) for name in ("agent_seconds", "cost_usd")] == [
        1.078,
        1.022,
    ]


def test_resampling_projects_is_never_surer(defects4j):
    by_task, by_project = compare(*defects4j), compare(*defects4j, resample="project")
    for narrow, wide in (
        (by_task, by_project),
        (by_task.a, by_project.a),
        (by_task.ratios["cost_usd"], by_project.ratios["cost_usd"]),
    ):
        assert wide.low <= narrow.low < narrow.high <= wide.high
    assert by_project.ratios["cost_usd"].low < 1 < by_task.ratios["cost_usd"].low


def test_the_defects4j_breakdowns(defects4j):
    a, b = defects4j
    assert transitions(a, b).to_numpy().tolist() == [[850, 0], [1, 2]]
    assert verdict_counts({"a": a, "b": b}).loc["TEST_FAIL"].tolist() == [3, 2]
    assert (len(project_rates(a)), project_rates(a)["Math"].n) == (17, 106)
    assert round(shares(a, "similarity")["same-files"].estimate, 2) == 0.62


def test_nothing_leaves_the_denominator_silently():
    a, b = tidy("a", "1 0 ? x 1 -"), tidy("b", "1 1 1 0 - 0")
    result = compare(a, b).to_dict()
    counts = ("pairs", "tasks_only_in_a", "tasks_only_in_b", "tasks_without_result", "difference")
    assert [result[name] for name in counts] == [2, 1, 1, 2, 0.5]
    assert result["difference_bounds"] == [0, 0.5]
    assert result["a"]["excluded"] == {"leak": 1, "no result: ERROR": 1}
    assert "Attempts of A left out: 1 (leak), 1 (no result: ERROR)" in str(compare(a, b))
    assert transitions(a, b).loc["SOLVED (excluded)", "UNSOLVED"] == 1


def test_trials_are_not_paired_with_each_other():
    result = compare(tidy("a", "10 10 10"), tidy("b", "01 01 0101"))
    assert (result.n, result.estimate, result.p_value, result.cells) == (3, 0, 1, None)
    assert result.to_dict()["both"] is None


def test_repeating_every_trial_adds_no_evidence():
    once = compare(tidy("a", "0 0 0 1 1"), tidy("b", "1 1 1 1 1"))
    often = compare(tidy("a", "0000 0000 0000 1111 1111"), tidy("b", "1111 " * 5))
    assert often.p_value == once.p_value == 0.25
    assert often.low <= once.low < once.high <= often.high


def test_an_unknown_or_excluded_cost_is_not_zero():
    a, b = tidy("a", "11x", cost_usd=[2, np.nan, 100]), tidy("b", "1", cost_usd=[3], turns=[4])
    assert {name: ratio.estimate for name, ratio in compare(a, b).ratios.items()} == {"cost_usd": 1.5}


words = st.lists(st.text("01?x", min_size=1, max_size=3), max_size=8).map(lambda more: " ".join(["1", *more]))


@given(words, words)
def test_swapping_mirrors_and_row_order_is_nothing(first, second):
    a, b = tidy("a", first, cost_usd=0.0), tidy("b", second, cost_usd=1.0)
    result, swapped = compare(a, b), compare(b, a)
    assert (swapped.estimate, swapped.p_value) == pytest.approx((-result.estimate, result.p_value))
    assert result.low <= result.estimate <= result.high
    assert result.low < result.high
    shuffled = compare(a[::-1], b.sample(frac=1, random_state=0))
    assert shuffled.interval == pytest.approx(result.interval)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("a", "options", "message"),
    [
        (tidy("a", "- - 1"), {}, "no task in common"),
        (tidy("a", "? ? 1"), {}, "No task has a result in both"),
        (tidy("a", "? x"), {}, "No attempt of 'a' has a result"),
        (field(a="1 0", c="1 0"), {}, "2 campaigns"),
        (pd.concat([tidy("a", "1 0")] * 2), {}, "task 't0' appears twice"),
        (tidy("a", "1 0", solved=["yes", "no"]), {}, "true, false or nothing"),
        (tidy("a", "1 0", cost_usd=[-1, 1]), {}, "'cost_usd' holds -1"),
        (tidy("a", "1 0")[:0], {}, "no attempts"),
        (tidy("a", "1 0", project="p"), {"resample": "project"}, "one project"),
        (tidy("a", "1 0", project=["p", ""]), {"resample": "project"}, "no project"),
        (tidy("a", "1 0"), {"resample": "projects"}, "Choose from"),
        (tidy("a", "1 0"), {"level": 95}, "between 0 and 1"),
    ],
)
def test_tables_that_cannot_be_compared(a, options, message):
    with pytest.raises(DataError, match=message):
        compare(a, tidy("b", "1 0"), **options)


def test_a_difference_beyond_all_points_is_not_said_to_be_excluded():
    none, every = (read(pd.DataFrame({"task": list("abc"), "solved": solved})) for solved in (False, True))
    assert "The data put no limit on the size of the difference" in compare(none, every).summary()
    assert "The data exclude a difference beyond" in compare(none, none).summary()
