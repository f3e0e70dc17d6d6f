import shutil

import pytest
import yaml

from benchlib.records.run_folder import RunFolder
from benchlib.repair.audits.overfitting.java_rewriting import Rewritten, find_method
from benchlib.repair.audits.overfitting.junit_version import JUnitVersion
from benchlib.repair.audits.overfitting.variants import Variant
from benchlib.repair.audits.run import _Tasks
from tests.benchmarks import defects4j_stand_in as stand_in
from tests.repair.audits.runs import audited, verified
from tests.subjects.tasks import diff, write_tree

TESTS = {
    "CartTest": "public class CartTest extends CartChecks {}",
    "CartChecks": """public abstract class CartChecks {
    // A comment is a member of the class too.
    @org.junit.Test
    public void addsEveryItem() {
        org.junit.Assert.assertEquals("the sum", 6, Cart.total(1, 2, 3));
    }
}""",
    "TableTest": """import org.junit.runners.Parameterized;
@org.junit.runner.RunWith(Parameterized.class)
public class TableTest {
    @Parameterized.Parameters
    public static Object[][] rows() { return new Object[][] {{100}, {200}}; }
    @Parameterized.Parameter public int price;
    @org.junit.Test
    public void taxes() { org.junit.Assert.assertTrue(Cart.withTax(price) > price); }
}""",
    "OldTest": """public class OldTest extends junit.framework.TestCase {
    static int runs;
    public void testOdd() throws Exception {
        int seen = ++runs;
        char letter = 65;
        int kind = 0;
        while (kind == 1) Thread.sleep(Long.MAX_VALUE);
        if (kind == 2) Runtime.getRuntime().halt(0);
        try { Cart.total((int[]) null); fail(); } catch (NullPointerException expected) {}
    }
    public void testCalls() {
        StringBuilder text = new StringBuilder();
        text.append(String.valueOf(java.time.DayOfWeek.FRIDAY));
        assertEquals(text.toString().hashCode(), "FRIDAY".hashCode());
        assertNotNull(text.toString());
    }
}""",
}


@pytest.fixture(scope="module")
def run(tmp_path_factory, needs):
    needs(stand_in.available() and shutil.which("bwrap"), stand_in.NEEDS)
    folder = tmp_path_factory.mktemp("junit")
    ours = shutil.copytree(stand_in.HERE, folder / "stand-in")
    write_tree(
        ours / "shop/src/test/java/shop", {f"{n}.java": f"package shop;\n{c}" for n, c in TESTS.items()}
    )
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(stand_in, "HERE", ours)
        home = stand_in.install(folder / "defects4j")
    (folder / "settings.yaml").write_text(yaml.safe_dump({"defects4j": {"home": str(home)}}))
    fixed = (stand_in.HERE / "shop" / stand_in.CART).read_text().replace("\n", "\r\n")
    buggy = fixed.replace("int i = 0", "int i = 1")
    special = buggy.replace("int total = 0", "int total = prices.length > 0 && prices[0] == 1 ? 1 : 0")
    patches = {
        (name, "Shop-1"): diff({stand_in.CART: code}, {stand_in.CART: buggy})
        for name, code in {"fix": fixed, "special": special}.items()
    }
    return verified(folder, "defects4j", patches, "--settings", folder / "settings.yaml")


def test_an_inherited_trigger_tells_a_special_case_from_the_fix(run):
    rows = audited(run, "--variants", 6)
    assert (rows["fix"]["overfitting"], rows["special"]["overfitting"]) == ("clean", "suspicious")
    example = rows["special"]["overfitting.json"]["examples"][0]
    assert "1 -> " in example["input"]
    assert example["patch"] == example["buggy"] != example["fix"]
    assert (rows["fix"]["overfitting_variants"], rows["fix"]["unvaried_runs_failing"]) == (6, 0)


def test_tables_junit_3_and_variants_that_hang_or_halt(run):
    prepared = _Tasks(RunFolder(run), None, print).prepared("Shop-1")
    names = "shop.TableTest::taxes", "shop.OldTest::testOdd", "shop.OldTest::testCalls"
    with prepared.fresh_copy(()) as tree:
        version = JUnitVersion(prepared, tree, 8, 600)
        table, old, plain = version.run([Variant(name) for name in names])
        assert (table.passed, old.passed) == (True, True)
        assert [constant.value for constant in table.constants] == [100, 200]
        assert [constant.value for constant in old.constants] == [0, 1, 2, 0]  # the char needs its constant
        odd = [Variant(names[1], old.constants[0], kind) for kind in (3, 3, 1, 2)]
        slots = {slot.parameter: slot for slot in version.arguments(names)[names[2]]}
        times, day = slots["how often it is called"], slots["the constant"]
        more = [Variant(names[2], times, "2"), Variant(names[2], day, day.options[0])]
        twice, monday, varied, *ends = version.run([*more, Variant(names[0], table.constants[1], -50), *odd])
    assert plain.steps["15#1"] == ["hash 1", "hash 1"]
    assert (twice.steps["16#1"], monday.steps["16#1"]) == (['"FRIDAYFRIDAY"'], ['"MONDAY"'])
    assert [trace.state for trace in ends] == ["ran", "ran", "timed_out", "stopped"]
    assert ends[0].steps["5#1"] == ends[1].steps["5#1"] == ["1"]  # no static field carries over
    assert ends[0].steps["10#1"][0].startswith("raises java.lang.NullPointerException")
    assert varied.reached
    assert varied.failure.startswith("java.lang.AssertionError")


def test_literals_are_read_as_java_reads_them_and_expected_values_are_left():
    source = rb"""class T { void t() {
        f(0x1F, 010, 1_000L, 2.5f, 1e3, true, '\n', "a\"\u00e9\101", null);
        byte[] bytes = {7};
        assertEquals("message", 3, g(4));
        assertArrayEquals(new int[] {5}, found);
        assertParsed("1970-01-01", adapter);
    } }"""
    made = Rewritten(source, find_method(source, "t"), (), varies=True)
    assert [(constant.type, constant.value) for constant in made.constants] == [
        ("int", 31), ("int", 8), ("long", 1000), ("float", 2.5), ("double", 1000), ("boolean", True),
        ("char", "\n"), ("String", 'a"éA'), ("byte", 7), ("int", 4), ("String", "1970-01-01"),
    ]  # fmt: skip
    assert made.content.count(b"\n") == source.count(b"\n")
