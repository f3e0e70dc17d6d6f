import json

import numpy as np
import pandas as pd
import pytest

import benchlib
from benchlib import DataError, analysis, stats
from benchlib.analysis import patch_audit
from benchlib.stats.sequential import Bets, betting_test
from tests.campaign.test_referee import DUEL
from tests.campaign.test_runner import run as run_campaign

RULE = {"stop_rule": "betting", "stop_alpha": 0.05, "stop_comparisons": 1, "stop_tasks": 120}


def run(rates, *, tasks=60, trials=1, seed=0, **rule):
    """Simulated attempts under a stopping rule, in an order that is not the drawn one."""
    random = np.random.default_rng(seed)
    rows = [
        {
            "campaign": name, "task": f"t{draw * 37 % 101}", "project": f"p{draw % 4}", "trial": trial + 1,
            "solved": random.random() < rate, "cost_usd": random.random() + 0.1, "draw": draw,
            "agent_seconds": 1 + 100 * random.random(),
        }
        for name, rate in rates.items() for draw in range(1, tasks + 1) for trial in range(trials)
    ]  # fmt: skip
    return benchlib.load(pd.DataFrame(rows).assign(**RULE | rule).sample(frac=1, random_state=seed))


def drawn(table, name):
    return table[table.campaign == name].groupby("draw").solved.mean().to_numpy(dtype=float)


@pytest.fixture(scope="module")
def stopped():
    table = run({"a": 0.2, "b": 0.7})
    test = betting_test(drawn(table, "b") - drawn(table, "a"), planned=120)
    assert test.decision == "b"
    return table.assign(excluded=table.excluded.mask(table.draw > test.n, "after the stop")), test


def test_compare_repeats_the_bets_of_the_run(stopped, tmp_path):
    table, test = stopped
    (tmp_path / "run.csv").write_text(benchlib.to_csv(table))
    found = benchlib.compare(f"{tmp_path}/run.csv::a", f"{tmp_path}/run.csv::b", by="project")
    assert (found.n, found.interval, found.p_value) == (
        test.n,
        test.interval,
        pytest.approx(1 / test.evidence),
    )
    assert found.b.interval == Bets(drawn(table, "b")[: test.n], (0, 1), planned=120).interval()
    assert not (found.by_project or found.ratios or found.totals or found.extremes)
    assert found.by_group.tests.empty
    assert {rate.method for part in found.by_group.parts.values() for rate in part.rates.values()} == {
        found.method
    }
    assert "valid under stopping" in found.headline()
    assert "power" not in str(found)
    json.dumps(found.to_dict(), allow_nan=False)


def test_a_summary_has_only_intervals_that_hold_under_stopping():
    table = run({"a": 0.2, "b": 0.5, "c": 0.8}, tasks=25, trials=2, stop_comparisons=3)
    found = benchlib.summary(table, budgets=[9], time_budgets=[500])
    pair = found.board.family.frame().query("a == 'a' and b == 'c'").iloc[0]
    bets = Bets(drawn(table, "c") - drawn(table, "a"), alpha=0.05 / 3, planned=120)
    assert (pair.low, pair.high, pair.p_value) == pytest.approx((*bets.interval(), bets.p_value))
    assert not (found.variance or found.board.omnibus or found.board.by_project)
    best = json.loads(json.dumps(found.to_dict(), allow_nan=False))["campaigns"][0]
    always = Bets(1.0 * (drawn(table, "c") == 1), (0, 1), alpha=0.05 / 3, planned=120)
    assert best["pass_hat_interval"]["2"] == pytest.approx(always.interval())
    assert best["cost"]["mean_interval"] == best["cost"]["per_solved_interval"] == [None, None]
    within = best["cost"]["budgets"][0]
    assert [within["low"], within["high"]] == pytest.approx(best["interval"])
    assert "nan" not in repr(found)


def test_nothing_counts_beyond_an_unfinished_task():
    table = run({"a": 0.5}, tasks=20)
    table.loc[table.draw == 8, ["verdict", "solved", "excluded"]] = ["UNSCORED", None, "no result: UNSCORED"]
    assert analysis.success_rate(table).n == 7
    assert sum(rate.n for rate in analysis.project_rates(table).values()) == 7


def test_a_cost_that_is_missing_beyond_an_unfinished_task_is_not_counted():
    table = run({"a": 0.5, "b": 0.5}, tasks=20)
    table.loc[table.draw == 8, ["verdict", "solved", "excluded"]] = ["UNSCORED", None, "no result: UNSCORED"]
    table.loc[table.draw.isin([3, 12]), "cost_usd"] = np.nan
    assert list(analysis.rank_campaigns(table).costs.unpriced) == [1, 1]


def test_the_share_of_suspicious_patches_holds_under_stopping():
    table = run({"a": 0.7}, tasks=40)
    table["overfitting"] = np.where(table.draw % 3 == 0, "suspicious", "clean")
    table.loc[table.draw == 31, ["verdict", "solved", "excluded"]] = ["UNSCORED", None, "no result: UNSCORED"]
    passing = patch_audit.plausible(table)
    flags = (passing[passing.draw < 31].sort_values("draw").overfitting == "suspicious").to_numpy(dtype=float)
    found = patch_audit.suspicion(passing)
    assert (found.n, found.estimate) == (len(flags), flags.mean())
    assert found.excluded["past the stop"] == len(passing) - len(flags) > 0
    assert found.interval == Bets(flags, (0, 1), 0.05, 120).interval()
    assert found.interval != stats.rate(found.successes, found.n).interval


def test_one_stopped_side_is_enough(stopped):
    table, test = stopped
    a, b = (table[table.campaign == name] for name in "ab")
    fixed = a.drop(columns=[*RULE, "draw"]).assign(excluded=None)
    assert analysis.compare(fixed, b).interval == test.interval
    with pytest.raises(DataError, match="stopping rule"):
        analysis.compare(fixed, b, resample="project")


@pytest.mark.parametrize("fixed_only", [analysis.scorecards, analysis.suite_scores])
def test_what_has_no_valid_interval_is_refused(stopped, fixed_only):
    with pytest.raises(DataError, match="stopping rule"):
        fixed_only(stopped[0])


def test_a_stopped_run_has_an_equivalence_bound_but_no_power(stopped):
    table, test = stopped
    powers = analysis.compare_pairs(table).power_table(0.1)
    assert "Detectable" not in powers
    assert powers["Equivalence bound"].item() == max(map(abs, test.bets.interval(0.9)))


def test_a_real_run_is_analysed_as_its_referee_saw_it(tmp_path):
    (seen,) = run_campaign(tmp_path, **DUEL).tally.stopping.pairs
    found = benchlib.compare(f"{tmp_path}/run::{seen.a}", f"{tmp_path}/run::{seen.b}")
    (effect,) = benchlib.factorial(tmp_path / "run").effects
    assert (found.n, found.interval) == (seen.tasks, seen.interval)
    assert effect.difference.interval == seen.interval
