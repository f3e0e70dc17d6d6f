from benchlib.benchmarks.harvest.scope import RankedTests, choose_scope
from benchlib.subjects.base import Outcome, SuiteRun


def test_a_bug_that_hangs_is_not_waited_for_as_long_as_slow_tests_are(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHLIB_CACHE", str(tmp_path))
    changed, waited = ("test_loop.py",), []

    def run(scope, seconds, with_fix):
        if scope == changed and with_fix and seconds >= 300:
            return SuiteRun({"test_loop.py::test_ends": Outcome.PASSED}, True, 300)
        waited.append(seconds)
        return SuiteRun({}, False, seconds, timed_out=True)

    scope, first = choose_scope(RankedTests(changed, (), frozenset(changed)), run, 30, "shop")
    assert (scope, first.completed, waited) == (changed, True, [30, 60])
