from datetime import date

import pytest

from benchlib.benchmarks.git_history import FixCommit, project_name
from benchlib.benchmarks.harvest.marks import fix_size, new_names, quotes_fix
from benchlib.benchmarks.harvest.scope import rank_tests
from benchlib.benchmarks.harvest.splitting import split_commit
from benchlib.changes.trees import Change
from benchlib.subjects.baseline import Baseline
from benchlib.subjects.inference import language_of
from benchlib.subjects.kinds import language_named
from tests.subjects.tasks import as_file

PYTHON, TYPESCRIPT = language_named("python"), language_named("typescript")
SHOP = {"shop/__init__.py": "", "shop/prices.py": "old", "tests/test_prices.py": ""}


def commit_of(before, edits):
    parent = {path: as_file(text) for path, text in before.items()}
    changes = [Change(path, parent.get(path), as_file(text)) for path, text in sorted(edits.items())]
    return FixCommit("0" * 40, date(2025, 1, 1), parent, changes)


def side_of(path, split):
    sides = {"fix": split.fix, "tests": split.test_changes, "setup": split.setup_changes}
    return next((side for side, changes in sides.items() if path in [c.path for c in changes]), "left out")


@pytest.mark.parametrize(
    ("path", "side"),
    [
        ("shop/rates.txt", "fix"),
        ("shop/fixtures/loading.py", "fix"),
        ("other/core.py", "fix"),
        ("shop/named.json", "tests"),
        ("shop/testdata/a.json", "tests"),
        ("shop/fixtures/a.json", "tests"),
        ("shop/_test_utils.py", "tests"),
        ("shop/conftest.py", "tests"),
        ("cases/1.txt", "tests"),
        ("support/builders.py", "tests"),
        ("helpers.py", "tests"),
        ("examples/named.py", "tests"),
        ("tests/data/README.md", "tests"),
        ("pyproject.toml", "setup"),
        ("examples/unnamed.py", "left out"),
        ("CHANGES", "left out"),
        ("docs/api.rst", "left out"),
        ("guide/prices.md", "left out"),
        ("changelog.d/12.fix", "left out"),
        ("dist/shop.py", "left out"),
        ("examples/cart.html", "left out"),
        ("packages/docs/src/prices.md", "left out"),
        ("scripts/release.py", "left out"),
        ("asv_bench/benchmarks/prices.py", "left out"),
        ("unittests/builders.py", "tests"),
        ("t/integration/tasks.py", "tests"),
    ],
)
def test_each_file_goes_to_its_side(path, side):
    edits = {"shop/prices.py": "new", "tests/test_prices.py": "open('named.json', 'named.py')", path: "new"}
    split = split_commit(commit_of(SHOP, edits), PYTHON)
    assert side_of(path, split) == side
    assert (path in split.tests) == (side == "tests" and path.startswith("shop/") and "conftest" not in path)


def test_a_helper_that_the_code_imports_is_source_and_so_is_data_alone():
    split = split_commit(commit_of(SHOP, {"shop/prices.py": "import helpers", "helpers.py": "a"}), PYTHON)
    assert split.source == ("helpers.py", "shop")
    split = split_commit(commit_of(SHOP, {"shop/units.txt": "a", "cases/1.txt": "b"}), PYTHON)
    assert (split.source, side_of("shop/units.txt", split)) == (("shop",), "fix")


@pytest.mark.parametrize(
    ("path", "code", "side"),
    [
        ("demo/app.ts", "// taken from the demo", "left out"),
        ("demo/app.ts", 'const app = require("../demo/app")', "fix"),
        ("packages/playground/src/app.ts", "", "left out"),
        (".eslintrc.js", "", "left out"),
        ("gulpfile.mjs", "", "left out"),
        ("runtime-tests/server.ts", "", "tests"),
        ("vitest-environment.ts", "", "tests"),
        ("src/docs/render.ts", "", "fix"),
    ],
)
def test_code_that_is_not_the_products_is_no_part_of_the_fix(path, code, side):
    edits = {"src/url.ts": code, "src/url.test.ts": "b", path: "new"}
    assert side_of(path, split_commit(commit_of({}, edits), TYPESCRIPT)) == side


def test_the_changed_tests_tell_the_language_of_a_fix_in_two():
    changed = ["shop/views.py", "shop/static/a.js", "shop/static/b.js"]
    assert language_of([*changed, "tests/test_views.py"]).name == "python"
    assert language_of([*changed, "tests/a.test.js"]).name == "javascript"


def test_a_vendored_script_does_not_tell_the_language_where_only_the_tests_data_changes():
    changed = ["suite/bin/check.ts", "suite/bin/list.ts", "suite/cases/refs.json", "shop/refs.py"]
    assert language_of(changed, [*changed, "shop/cart.py", "shop/tax.py"]).name == "python"
    assert language_of(changed, [*changed, "src/cart.ts"]).name == "typescript"


def test_a_blank_line_between_two_changes_of_a_long_file_is_no_part_of_the_fix():
    old = "".join(f"a{n} = 0\n\n" for n in range(200))
    new = old.replace("a50 = 0", "a50 = 1").replace("a51 = 0", "a51 = 1")
    assert fix_size(commit_of({"a.py": old}, {"a.py": new}).changes) == {
        "fix_files": 1,
        "fix_hunks": 2,
        "fix_lines": 4,
    }


def test_tests_beside_the_source_are_no_part_of_the_fix():
    before = {"src/url.ts": "", "src/url.test.ts": "", "src/old.test.ts": ""}
    edits = {"src/url.ts": "a", "src/url.test.ts": "b", "src/old.test.ts": None, "package.json": "{}"}
    split = split_commit(commit_of(before, edits), TYPESCRIPT)
    assert [side_of(path, split) for path in edits] == ["fix", "tests", "tests", "setup"]


@pytest.mark.parametrize(
    ("more", "changed"),
    [
        ({"tests/test_reader.py": "load('sums.sql')"}, ("tests/test_reader.py",)),
        ({"tests/test_reader.py": "glob('queries/*')"}, ("tests/test_reader.py",)),
        ({"tests/conftest.py": "def pytest_collect_file"}, ("tests/queries",)),
    ],
)
def test_changed_data_stands_for_the_tests_that_read_it(more, changed):
    before = SHOP | more | {"tests/a/test_cart.py": "from shop import prices", "tests/a/test_far.py": ""}
    commit = commit_of(before, {"shop/prices.py": "new", "tests/queries/sums.sql": "select"})
    ranked = rank_tests(commit.files, split_commit(commit, PYTHON), PYTHON)
    assert (ranked.changed, ranked.near) == (changed, ("tests/test_prices.py", "tests/a/test_cart.py"))


@pytest.mark.parametrize("name", ["tests/price_tests.py", "test/testPrices.py", "tests/unittest_prices.py"])
def test_a_test_file_need_not_be_named_as_pytest_likes(name):
    edits = {"shop/prices.py": "new", name: "def test_a(): ...", "tests/run_tests.py": "main()"}
    commit = commit_of(SHOP, edits)
    assert rank_tests(commit.files, split_commit(commit, PYTHON), PYTHON).changed == (name,)


@pytest.mark.parametrize(
    ("language", "fixed", "shared", "user", "line"),
    [
        (
            TYPESCRIPT,
            "src/trie/a.ts",
            "src/cases.test.ts",
            "src/{}/a.test.ts",
            "import c from '../cases.test'",
        ),
        (
            PYTHON,
            "nx/trie/a.py",
            "nx/tests/test_cases.py",
            "nx/{}/tests/test_a.py",
            "from nx.tests.test_cases import C",
        ),
    ],
)
def test_shared_cases_run_in_the_nearest_file_that_imports_them(language, fixed, shared, user, line):
    users = {user.format("list"): line, user.format("trie"): f"{line}\n\n", user.format("trie/b"): ""}
    commit = commit_of({fixed: "", **users}, {fixed: "new", shared: "new"})
    ranked = rank_tests(commit.files, split_commit(commit, language), language)
    assert ranked.changed == (shared, user.format("trie")) and user.format("trie") not in ranked.near


def test_a_sample_stands_for_the_test_that_goes_through_its_folder():
    before = {"src/a.js": "", "tests/dom/test.ts": "", "tests/server/test.ts": "load('main.vue')"}
    commit = commit_of(before, {"src/a.js": "new", "tests/dom/samples/new/main.vue": "<p>"})
    assert rank_tests(commit.files, split_commit(commit, TYPESCRIPT), TYPESCRIPT).changed == (
        "tests/dom/test.ts",
    )


OLD = "class Cart:\n    def total(self):\n        return 0\n\n\nclass Bag:\n    def size(self): ...\n"


@pytest.mark.parametrize(
    ("added", "test", "failure", "names"),
    [
        ("def rounded(x): ...", "from shop.prices import rounded", "", ["rounded"]),
        ("LIMIT = 3", "assert prices.LIMIT", "", ["LIMIT"]),
        ("def f(a,\n      strict=False): ...", "f(1, strict=True)", "", ["f", "strict"]),
        ("    def __init__(self):\n        self.count = 0", "assert Bag().count", "", ["count"]),
        (
            "class Box:\n    def size(self): ...",
            "x.size()",
            "'Cart' object has no attribute 'size'",
            ["size"],
        ),
        ("def _private(x): ...", "assert Cart().total()", "", []),
        ("    def g(self):\n        result = math.isclose(1, 2)", "result = math.isclose(1, 1)", "", []),
        ("def _h(value): ...", "value = 3", "'NoneType' object has no attribute 'total'", []),
    ],
)
def test_names_that_only_the_fix_introduces(added, test, failure, names):
    edits = {"shop/prices.py": OLD + added, "tests/test_prices.py": test}
    commit, trigger = commit_of(SHOP | {"shop/prices.py": OLD}, edits), "tests/test_prices.py::test_it"
    lists = {name: [] for name in ("passed", "failed", "skipped", "flaky")}
    baseline = Baseline(triggers=[trigger], failures={trigger: failure}, seconds=1, **lists)
    assert new_names(commit.changes[:1], commit.changes[1:], commit.parent, baseline, PYTHON) == names


@pytest.mark.parametrize(
    ("issue", "quotes"),
    [
        ("Use\n```\nreturn sum( prices ) or 'none'\n```", True),
        ("It fails at `return sum(prices[1:])`", False),
        ("from decimal import Decimal\nelse:", False),
    ],
)
def test_an_issue_quotes_the_fix_only_with_a_telling_new_line(issue, quotes):
    new = 'from decimal import Decimal\nx\nelse:\n    return sum(prices) or "none"  # all\n'
    fix = commit_of({"a.py": "x\n    return sum(prices[1:])\n"}, {"a.py": new}).changes
    assert quotes_fix(issue, fix) is quotes
    assert fix_size(fix) == {"fix_files": 1, "fix_hunks": 2, "fix_lines": 4}


@pytest.mark.parametrize("place", ["git@host:owner/shop.git", "/code/shop/.git", "/code/shop/repo/"])
def test_a_project_is_not_named_after_any_clone(place):
    assert project_name(place) == "shop"


@pytest.mark.parametrize("folder", ["shop/test", "shop/testing"])
@pytest.mark.parametrize("beside", [{}, {"shop/prices.py": "new"}])
def test_a_library_for_writing_tests_is_source(folder, beside):
    library, own = f"{folder}/testcases.py", f"{folder}/tests/test_cases.py"
    before = SHOP | {f"{folder}/__init__.py": "", library: "old", own: "def test_a(): ..."}
    edits = {library: "new", own: "def test_b(): ...", **beside}
    split = split_commit(commit_of(before, edits), PYTHON)
    assert (side_of(library, split), side_of(own, split)) == ("fix", "tests")
    assert (split.source, split.tests) == (("shop",), (f"{folder}/tests", "tests"))

    suite = before | {f"{folder}/unit/test_cart.py": "def test_c(): ..."}
    assert side_of(library, split_commit(commit_of(suite, edits), PYTHON)) == "tests"


@pytest.mark.parametrize(
    ("files", "side"),
    [
        ({"src/index.ts": 'export * from "./test/render";'}, "fix"),
        ({"package.json": '{"exports": {"./test": "./dist/test/render.js"}}'}, "fix"),
        ({"src/index.ts": ""}, "tests"),
        ({"src/index.ts": 'import "./test/render"', "src/test/cart.ts": 'it("adds", () => {})'}, "tests"),
    ],
)
def test_a_javascript_folder_called_test_is_source_if_it_is_a_library(files, side):
    path = "src/test/render.ts"
    split = split_commit(commit_of(files | {path: "old"}, {path: "new", "test/a.test.ts": "new"}), TYPESCRIPT)
    assert side_of(path, split) == side
