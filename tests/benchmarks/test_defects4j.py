import json
import os
import shutil
import subprocess
from contextlib import closing
from datetime import date

import pytest

from benchlib.benchmarks.defects4j.home import END_MARK, REPORT_SUFFIX
from benchlib.benchmarks.defects4j.results import read_results
from benchlib.benchmarks.defects4j.subject import Defects4JSettings, load
from benchlib.records.errors import HarnessError, InputError
from benchlib.sandbox import open_sandbox
from benchlib.sandbox.base import Completed
from benchlib.subjects.base import Outcome
from benchlib.subjects.java.classes import interface
from benchlib.subjects.prepared import _tail
from tests.benchmarks import defects4j_stand_in as stand_in
from tests.benchmarks.defects4j_stand_in import CART, TAX, edit
from tests.sandbox.engine import engine_for_tests, import_image

TRIGGER = "shop.TaxTest::addsAFifth"
SECONDS = 500


@pytest.fixture(scope="module")
def home(needs, tmp_path_factory):
    needs(stand_in.available(), stand_in.NEEDS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHLIB_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield stand_in.install(tmp_path_factory.mktemp("defects4j"))


@pytest.fixture(scope="module")
def sandbox(needs):
    needs(shutil.which("bwrap"), "bubblewrap")
    return open_sandbox("bubblewrap")


@pytest.fixture(scope="module")
def subject(home):
    return load(Defects4JSettings(home=home))[1]


@pytest.fixture(scope="module")
def built(subject, sandbox, tmp_path_factory):
    tree = tmp_path_factory.mktemp("built")
    checkout = subject.check_out(tree, sandbox)
    build = subject.build(tree, sandbox)
    assert build.ok, build.log
    return tree, checkout


@pytest.fixture
def tree(built, tmp_path):
    return shutil.copytree(built[0], tmp_path / "tree")


def test_the_active_bugs_are_listed(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home / "framework/bin"), prepend=os.pathsep)
    first, second = (subject.bug for subject in load(Defects4JSettings()))
    assert (first.id, second.id, first.project, first.language) == ("Shop-1", "Shop-2", "Shop", "java")
    assert (first.issue, first.fix_date) == ("https://example.org/SHOP-1", date(2020, 2, 3))


def test_the_fix_date_of_a_project_in_subversion(home, needs, tmp_path):
    needs(shutil.which("svnadmin"), "Subversion")
    home = shutil.copytree(home, tmp_path / "home")
    repository, chart = home / "project_repos/jfreechart", home / "framework/projects/Chart"
    (tmp_path / "date").write_text("2010-02-09T21:17:03.000000Z")
    subprocess.run(["svnadmin", "create", repository], check=True)
    subprocess.run(["svnadmin", "setrevprop", repository, "-r0", "svn:date", tmp_path / "date"], check=True)
    chart.mkdir()
    (chart / "active-bugs.csv").write_text("header\n1,0,0,UNKNOWN,UNKNOWN\n2,0,99,UNKNOWN,UNKNOWN\n")
    dates = [subject.bug.fix_date for subject in load(Defects4JSettings(home=home))]
    assert dates[:3] == [date(2010, 2, 9), None, date(2020, 2, 3)]


def test_a_fingerprint_follows_its_own_fix_and_not_the_installations_place(home, tmp_path, monkeypatch):
    before = [subject.bug.fingerprint for subject in load(Defects4JSettings(home=home))]
    moved = shutil.copytree(home, tmp_path / "moved")
    edit(moved / "framework/projects/Shop/patches/2.src.patch", b"= 2;", b"= 3;")
    monkeypatch.setenv("D4J_HOME", str(moved))
    after = [subject.bug.fingerprint for subject in load(Defects4JSettings())]
    assert after[0] == before[0] and after[1] != before[1]


def test_a_wrong_installation_is_named(home, tmp_path):
    with pytest.raises(InputError, match=f"{tmp_path}: this is not Defects4J"):
        load(Defects4JSettings(home=tmp_path))
    with pytest.raises(InputError, match=f"{tmp_path}: this is not a JDK"):
        load(Defects4JSettings(home=home, java_home=tmp_path))
    other = shutil.copytree(home, tmp_path / "my tools")
    with pytest.raises(InputError, match="spaces"):
        load(Defects4JSettings(home=other))
    edit(other / "framework/bin/defects4j", b"set -e", b"echo 'Java 11 is required!' >&2; exit 2")
    with pytest.raises(InputError, match="Java 11 is required! Set JAVA_HOME"):
        load(Defects4JSettings(home=other))


def test_a_checkout_names_its_parts_and_its_fix_runs_forward(built):
    checkout = built[1]
    assert (checkout.source, checkout.tests) == (("src/main/java", "src/main/resources"), ("src/test/java",))
    assert checkout.triggers == (TRIGGER,)
    assert (
        b"-    public static final int PERCENT = 2;\n+    public static final int PERCENT = 20;"
        in checkout.fix
    )
    assert checkout.fix.count(b"diff --git") == 1


def test_nothing_that_an_agent_sees_tells_the_fix(subject, sandbox, tree, home):
    def search(toolchain):
        places = [".", str(home), os.environ["BENCHLIB_CACHE"]]
        script = """grep -rlIE 'PERCENT = 20|shop.Tax$|SHOP-2|20 per cent' "$@"
            find "$@" -name '*.git' -o -name '*.bak'"""
        return sandbox.run(["sh", "-c", script, "sh", *places], workspace=tree, toolchain=toolchain).stdout

    assert search(subject.toolchain()) == b""
    assert len(search(subject.installation.with_answers()).split()) == 4  # patch, class, table, repository


def test_an_image_lists_its_bugs_and_hides_its_answers(home, needs, tmp_path):
    shutil.copytree(home, tmp_path / "defects4j")
    (cksum := tmp_path / "bin/cksum").parent.mkdir()  # busybox has none
    cksum.write_text("#!/bin/sh\nmd5sum \"$@\" | sed 's/  / 0 /'")
    cksum.chmod(0o755)
    tmp_path.chmod(0o755)
    with engine_for_tests(needs) as client, closing(open_sandbox("docker")) as docker:
        import_image(client, image := "benchlib-test:defects4j", files=tmp_path)
        first, second = load(Defects4JSettings(image=image))
        assert (first.bug.id, second.bug.id) == ("Shop-1", "Shop-2")

        def answers(toolchain):
            script = "defects4j pids; find /defects4j -name '*.patch' -o -name '*.git' | wc -l"
            return docker.run(["sh", "-c", script], workspace=cksum.parent, toolchain=toolchain).output

        assert answers(first.installation.with_answers()) == "Shop\n3\n"
        assert answers(first.toolchain()) == "Shop\n0\n"


def test_without_docker_an_image_is_read_through_podman(monkeypatch):
    def refuse(name):
        raise HarnessError(f"no {name}")

    monkeypatch.setattr("benchlib.benchmarks.defects4j.home.open_sandbox", refuse)
    for podman, tried_last in (("/usr/bin/podman", "podman"), (None, "docker")):
        monkeypatch.setattr(shutil, "which", {"podman": podman}.get)
        with pytest.raises(HarnessError, match=f"no {tried_last}"):
            load(Defects4JSettings(image="defects4j"))


def test_the_buggy_version_fails_its_trigger(subject, sandbox, tree):
    run = subject.run_tests(tree, sandbox, seconds=SECONDS)
    assert run.completed
    assert run.having(Outcome.FAILED) == {TRIGGER, f"{TRIGGER}[1]"}
    assert run.having(Outcome.SKIPPED) == {"shop.CartTest::givesDiscounts"}
    assert len(run.having(Outcome.PASSED)) == 4
    assert "expected:<120> but was:<102>" in run.failures[TRIGGER]
    assert not list(tree.glob(f"*{REPORT_SUFFIX}"))


def test_a_fix_takes_effect_despite_an_old_time_an_inlined_constant_and_coverage(subject, sandbox, tree):
    shutil.copytree(tree / "target/classes", tree / ".classes_instrumented")
    edit(tree / TAX, b"= 2;", b"= 20;")
    os.utime(tree / TAX, (1e9, 1e9))
    assert subject.build(tree, sandbox, [TAX]).ok
    run = subject.run_tests(tree, sandbox, seconds=SECONDS, only=[TRIGGER])
    assert (run.completed, run.outcomes) == (True, {TRIGGER: Outcome.PASSED})


def test_deleting_a_class_that_is_in_use_does_not_compile(subject, sandbox, tree):
    (tree / TAX).unlink()
    build = subject.build(tree, sandbox, [TAX])
    assert not build.ok and _tail(build.log).endswith("error: cannot find symbol")


def test_a_failed_assumption_is_no_pass_and_a_deleted_resource_is_gone(subject, sandbox, tree):
    skip = b"""try {
        throw (RuntimeException) Class.forName("org.junit.AssumptionViolatedException")
            .getConstructor(String.class).newInstance("skip");
    } catch (ReflectiveOperationException error) {}
    return price +"""
    edit(tree / CART, b"return price +", skip)
    (tree / (resource := "src/main/resources/shop/currency.txt")).unlink()
    untouched = (tree / "target/tests/shop/CartTest.class").stat().st_mtime_ns
    assert subject.build(tree, sandbox, [CART, resource]).ok
    run = subject.run_tests(tree, sandbox, seconds=SECONDS)
    assert run.outcomes[TRIGGER] is Outcome.SKIPPED
    assert run.having(Outcome.FAILED) == {"shop.CartTest::namesItsCurrency"}
    assert (tree / "target/tests/shop/CartTest.class").stat().st_mtime_ns == untouched


def test_a_halt_in_the_very_last_test_is_not_a_completed_run(subject, sandbox, tree):
    edit(tree / CART, b"return price +", b"if (price > 0) Runtime.getRuntime().halt(0); return price +")
    assert subject.build(tree, sandbox, [CART]).ok
    run = subject.run_tests(tree, sandbox, seconds=SECONDS)
    assert "Failing tests: 0" in run.log
    assert not run.completed and TRIGGER not in run.outcomes


@pytest.mark.parametrize(
    ("path", "old", "new", "is_enough"),
    [
        (CART, b"return price +", b"return 18 + price +", True),
        (TAX, b"= 2;", b"= 20;", False),
        (CART, b"return price +", b"return ? +", False),
    ],
)
def test_one_start_of_ant_serves_only_a_change_that_compiles_and_is_unseen(
    subject, sandbox, tree, path, old, new, is_enough
):
    edit(tree / path, old, new)
    run = subject.test_changes(tree, sandbox, [path], seconds=SECONDS)
    assert (run and run.outcomes[f"{TRIGGER}[1]"]) == (Outcome.PASSED if is_enough else None)


def test_one_test_can_run_alone(subject, sandbox, tree):
    run = subject.run_tests(tree, sandbox, seconds=SECONDS, only=["shop.CartTest::startsEmpty"])
    assert run.outcomes == {"shop.CartTest::startsEmpty": Outcome.PASSED}
    assert "Failing tests: 0" in run.log
    assert f"{tree}/target/classes" in subject.class_path(tree, sandbox)


def test_a_java_that_dies_is_not_a_compile_error(home, sandbox, tree, tmp_path):
    broken = shutil.copytree(home, tmp_path / "broken")
    edit(broken / "major/bin/ant", b"exec java", b"exec java -Xmx1k")
    with pytest.raises(HarnessError, match="Shop-1: `defects4j compile` failed"):
        load(Defects4JSettings(home=broken))[0].build(tree, sandbox)


def test_a_broken_class_fails_under_its_own_name_and_odd_files_are_not_read(tmp_path):
    (tmp_path / f"a{REPORT_SUFFIX}").write_text(
        '<testsuite name="p.ATest"><testcase classname="p.ATest" name="initializationError">'
        "<error>no constructor</error></testcase></testsuite>"
    )
    (tmp_path / "failing_tests").write_text("--- p.BTest\nNoClassDefFoundError\n--- expected text\n")
    (tmp_path / END_MARK).touch()
    done = Completed(0, b"", b"", 1)
    run = read_results(tmp_path, done)
    assert run.completed
    assert run.failures == {"p.ATest": "no constructor", "p.BTest": "NoClassDefFoundError\n--- expected text"}
    os.mkfifo(tmp_path / f"b{REPORT_SUFFIX}")
    assert not read_results(tmp_path, done).completed


def test_only_changes_that_other_classes_can_see_change_an_interface(needs, tmp_path):
    needs(shutil.which("javac"), "a JDK")
    source = """class A { static final long N = 1; static final String S = "s"; static class B {}
        java.util.List<String> f(int x) { return null; } }"""
    unseen = [
        ("return null", "Runnable r = () -> new Object() {}.hashCode(); return null"),
        ("static class", "private double g() { return 2.5; } static class"),
    ]
    seen = [
        ("N = 1", "N = 2"), ('"s"', '"t"'), ("int x", "long x"), ("<String>", "<Long>"),
        ("x) {", "x) throws Exception {"), ("static class", "private static class"),
        ("static class", "void f(char c) {} static class"), ("A {", "A implements Cloneable {"),
    ]  # fmt: skip
    versions = [source, *(source.replace(*change) for change in unseen + seen)]
    for number, text in enumerate(versions):
        (tmp_path / f"p{number:02}").mkdir()
        (tmp_path / f"p{number:02}/A.java").write_text(f"package p{number:02}; {text}")
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", *tmp_path.glob("*/A.java")], check=True)

    def interfaces(folder):
        contents = {file.name: file.read_bytes() for file in sorted(folder.glob("*.class"))}
        found = (
            interface(name, raw.replace(f"{folder.name}/".encode(), b"pkg/"))
            for name, raw in contents.items()
        )
        return [one for one in found if one]

    original, *changed = map(interfaces, sorted(tmp_path.iterdir()))
    assert [one != original for one in changed] == [False] * len(unseen) + [True] * len(seen)


def test_the_command_verifies_the_developers_fix_of_a_crlf_file(home, sandbox, cli, tmp_path):
    options = ["--tasks", "Shop:1", "--out", tmp_path / "run"]
    done = cli("verify", "defects4j", "reference", *options, env={**os.environ, "D4J_HOME": str(home)})
    assert done.returncode == 0, done.stderr
    (result,) = (tmp_path / "run").rglob("result.json")
    assert json.loads(result.read_text())["verdict"] == "PLAUSIBLE"
