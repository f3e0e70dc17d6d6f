from benchlib.cli._audit_summary import summary_lines
from benchlib.records.attempts import Audit, Key, Result, RunScope
from benchlib.records.grids import GridCell, GridScope, Retirement, Stopping, StopRule
from benchlib.records.run_folder import RunFolder

TASKS = ["t1", "t2", "t3", "t4", "t5"]


def leaky_run(path, grid=None):
    """Only t2 fails. The attempts at t1 and t5 read the answer."""
    run = RunFolder.create(path, {"study": "repair"}, RunScope(grid=grid))
    for task in TASKS:
        key, verdict = Key("a", task, 1), "TEST_FAIL" if task == "t2" else "PLAUSIBLE"
        attempt = run.attempt(key)
        attempt.finish(Result(**key._asdict(), project="p", verdict=verdict, sandbox="", finished_at=""))
        leak = Audit(columns={"leakage": "read"}, excluded="leakage: fix")
        attempt.write_audit("leakage", leak if task in ("t1", "t5") else Audit(columns={"leakage": "clean"}))
    return run


def rates(run):
    return [" ".join(line.split()) for line in summary_lines(run) if "solved, leaks" in line]


def test_a_stopped_runs_rates_end_at_the_stop_and_have_no_fixed_sample_interval(tmp_path):
    grid = GridScope(factors=[], cells={"a": GridCell(), "b": GridCell()}, order=TASKS, rule=StopRule())
    run = leaky_run(tmp_path, grid)
    run.stopping_path.write_text(
        Stopping(retired={"a": Retirement(after=3, reason="b won")}).model_dump_json()
    )
    assert rates(run) == [
        "solved, leaks included 2 of 3, 66.7%",
        "solved, leaks left out 1 of 2, 50.0%",
        "solved, leaks as failures 1 of 3, 33.3%",
    ]


def test_an_attempt_that_is_excluded_for_another_reason_is_in_no_rate(tmp_path):
    run = leaky_run(tmp_path)
    run.attempt(Key("a", "t3", 1)).write_audit("own", Audit(excluded="a duplicate task"))
    assert rates(run)[0] == "solved, leaks included 3 of 4, 75.0% (95% CI 19.4% to 99.4%)"
