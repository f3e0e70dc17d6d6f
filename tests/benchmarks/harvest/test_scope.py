import pytest

from benchlib.benchmarks.harvest.changed_tests import changed_tests
from benchlib.benchmarks.harvest.scope import RankedTests, choose_scope
from benchlib.changes.trees import Change, File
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


OLD = """\
import pytest
from shop import a

SIZES = [1]

def helper():
    return len(SIZES)

@pytest.fixture
def cart():
    return []

@pytest.mark.parametrize("size", [1])
def test_size(size):
    assert a(size)

def test_cart(cart):
    assert helper()

class TestTill:
    def check(self):
        assert a(0)

    async def test_open(self):
        self.check()
"""


@pytest.mark.parametrize(
    ("old", "new", "ids"),
    [
        ('"size", [1]', '"size", [1, 2]', ["::test_size"]),
        ("SIZES = [1]", "SIZES = [2]", ["::test_cart"]),
        ("return []", "return [1]", ["::test_cart"]),
        ("a(0)", "a(1)", ["::TestTill::test_open"]),
        ("import a", "import a, b  # b is new", []),
        ("a(size)", "a(size", [""]),
    ],
)
def test_the_changed_tests_of_a_file(old, new, ids):
    change = Change("test_a.py", File(OLD.encode()), File(OLD.replace(old, new).encode()))
    assert changed_tests(change) == [f"test_a.py{name}" for name in ids]
