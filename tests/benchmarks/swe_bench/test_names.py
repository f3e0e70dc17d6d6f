import pytest

from benchlib.benchmarks.swe_bench.layout import source_of
from benchlib.benchmarks.swe_bench.layout import tests_of as places_of_tests
from benchlib.benchmarks.swe_bench.listed import listed_baseline
from benchlib.benchmarks.swe_bench.names import Index, select, tidied
from benchlib.subjects.base import Outcome, SuiteRun
from benchlib.subjects.baseline import BaselineError
from tests.benchmarks.swe_bench.shops import write

OUTCOMES = {".": Outcome.PASSED, "F": Outcome.FAILED, "s": Outcome.SKIPPED}
DJANGO = "tests/cart/tests.py::Cart::test_add"


def run(marks, tests=("a.py::new", "a.py::old", "a.py::other"), **more):
    """A blank is a test that did not run."""
    outcomes = {test: OUTCOMES[mark] for test, mark in zip(tests, marks, strict=False) if mark != " "}
    return SuiteRun(outcomes, True, 1, dict.fromkeys(outcomes, "E   KeyError: 3"), **more)


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("t/a.py::test_b[1", ["t/a.py::test_b[1 + 2]", "t/a.py::test_b[1 - 2]"]),
        ("t/a.py::test_b[1 +", ["t/a.py::test_b[1 + 2]"]),
        ("t/a.py::test_b[12]", ["t/a.py::test_b[12]"]),
        ("a.py::test_b[12]", ["t/a.py::test_b[12]"]),
        ("t/a.py::test_b[", []),
        ("t/a.py::C::()::test_c", ["t/a.py::C::test_c"]),
        ("t/a.py::test_d[/testbed/data/x.txt]", ["t/a.py::test_d[./data/x.txt]"]),
        ("t/a.py::test_d[/x.txt]", ["t/a.py::test_d[./data/x.txt]"]),
        ("test_e", ["t/a.py::test_e"]),
        ("test_", []),
        ("test_add (cart.tests.Cart)", [DJANGO]),
        ("Adds an item.", [DJANGO]),
        ("test_quiet (cart.tests.Cart) ... test_add (cart.tests.Cart)", [DJANGO]),
    ],
)
def test_names_as_logs_give_them(name, found):
    ids = [
        "test_b[1 + 2]",
        "test_b[1 - 2]",
        "test_b[12]",
        "C::test_c",
        "test_d[./data/x.txt]",
        "test_e",
        "test_ee",
    ]
    tests = [*(f"t/a.py::{each}" for each in ids), DJANGO]
    index = Index(
        run("." * len(tests), tests, aliases={DJANGO: ("test_add (cart.tests.Cart)", "Adds an item.")})
    )
    assert index.named(*tidied([name, "[100%]", "["])) == found


def test_only_what_is_listed_is_run(tmp_path):
    files = {"t/test_a.py": "def test_e():\n", "t/util.py": "", "t/test_b.py": "", "tests/cart/tests.py": ""}
    write(tmp_path, files)

    def chosen(*names):
        found = select(names, tmp_path, files, ["t/test_a.py", "t/util.py"])
        return found.files, found.functions

    assert chosen("test_e", "test_gone") == (("t/test_a.py",), ("t/test_a.py::test_e",))
    assert chosen("test_b.py::C::f[a b", "gone.py::f") == (("t/test_b.py",), ("t/test_b.py::C::f",))
    assert chosen("test_add (cart.tests.Cart.test_add)", "Adds it.") == (
        ("tests/cart/tests.py", "t/test_a.py"),
        (),
    )


def test_a_docstring_is_looked_for_in_a_file_that_generates_its_tests(tmp_path):
    files = {"tests/data/models.py": "", "tests/data/test_data.py": "setattr(Data, 'test_json', check)\n"}
    write(tmp_path, files)
    found = select(["partial(func, *args, **keywords) - new function"], tmp_path, files, list(files))
    assert found.files == ("tests/data/test_data.py",)


def test_a_library_called_test_is_source(tmp_path):
    files = {
        "dj/__init__.py": "",
        "dj/test/client.py": "",
        "dj/commands/test.py": "",
        "dj/db/tests/test_a.py": "def test_a(): ...",
    }
    write(tmp_path, files := files | {"testing/python/test_b.py": "def test_b(): ...", "other/a.py": ""})
    tests = places_of_tests(tmp_path, files)
    assert tests == ("dj/db/tests", "testing")
    assert source_of(files, tests, ["dj/test/client.py", "setup.cfg", "docs/a.rst"]) == (
        "dj",
        "other",
        "setup.cfg",
    )


def baseline(fixed, unpatched, fail=("a.py::new",), keep=("a.py::old",)):
    return listed_baseline(fail, keep, [run(marks) for marks in fixed], [run(marks) for marks in unpatched])


def test_only_listed_tests_are_required():
    found = baseline(["..."], ["F.."])
    assert (found.triggers, found.required(), found.set_aside) == (
        ["a.py::new"],
        ["a.py::new", "a.py::old"],
        {},
    )
    assert baseline(["..."], [""]).required() == ["a.py::new", "a.py::old"]  # the bug ends the whole run


@pytest.mark.parametrize(
    ("fixed", "why"),
    [
        ([".F."], "KeyError: 3"),
        ([".s."], "it is skipped"),
        ([". ."], "no such test ran"),
        (["...", ".F."], "flaky"),
    ],
)
def test_a_listed_test_that_the_gold_patch_does_not_pass(fixed, why):
    found = baseline(fixed, ["F.."])
    assert found.required() == ["a.py::new"] and why in found.set_aside["a.py::old"]
    assert "1 of 1 PASS_TO_PASS" in found.warnings[0]
    with pytest.raises(BaselineError, match=f"the gold patch does not pass here .*{why}.*a.py::old"):
        baseline(fixed, ["FF."], fail=["a.py::new", "a.py::old"])


def test_an_instance_that_any_patch_would_solve_has_no_result():
    with pytest.raises(BaselineError, match="passes here without the gold patch"):
        baseline(["..."], ["..F"])
    found = baseline(["..."], ["F.."], fail=["a.py::new", "a.py::other"])
    assert "a.py::other" in found.required() and "a.py::other" in found.warnings[0]


def test_cases_whose_ids_differ_here():
    tests = [f"a.py::f[{case}]" for case in ("np.int64(1)", "np.int64(2)", "3", "broken")]
    found = listed_baseline(
        ["a.py::f[1]"], ["a.py::f[2]", "a.py::f[3]"], [run("...F", tests)], [run("F..F", tests)]
    )
    assert (found.triggers, found.required(), found.set_aside) == (tests[:1], sorted(tests[:3]), {})
