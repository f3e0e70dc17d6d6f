"""Real Maven, on Debian's offline repository."""

import shutil

import pytest

from benchlib.records.errors import HarnessError
from benchlib.repair.trigger_source import trigger_source
from benchlib.repair.verdict import judge
from benchlib.subjects.java.maven import DEBIAN
from benchlib.subjects.java.poms import Poms
from benchlib.subjects.prepared import BuiltSuite, SubjectError
from tests.subjects.projects import inferred_task
from tests.subjects.tasks import any_sandbox, diff, write_tree


def artifact(name, tag="dependency", more=""):
    group, name, version = name.split(":")
    names = f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"
    return f"<{tag}>{names}{more}</{tag}>"


def pom(name, inside):
    return artifact(name, "project", f"<modelVersion>4.0.0</modelVersion>{inside}").replace(
        "<project>", '<project xmlns="http://maven.apache.org/POM/4.0.0">'
    )


PLUGINS = ("resources-plugin:3.3.0", "compiler-plugin:3.10.1", "surefire-plugin:2.22.3")
BUILD = "<properties><maven.compiler.release>11</maven.compiler.release></properties><build><plugins>"
BUILD += "".join(artifact(f"org.apache.maven.plugins:maven-{name}", "plugin") for name in PLUGINS)
BUILD += "</plugins></build>"
CODE, TEST = "core/src/main/java/shop/Prices.java", "core/src/test/java/shop/PricesTest.java"
BUGGY = "package shop; public class Prices { static int off(int price, int n) { return price - n; } }\n"
FIXED = BUGGY.replace("- n", "- price * n / 100")
TESTS = """package shop;
import org.junit.*;
public class PricesTest {
    @Test public void tenth() { Assert.assertEquals(180, Prices.off(200, 10)); }
    @Test public void nothing() { Assert.assertEquals(200, Prices.off(200, 0)); }
    @Ignore @Test public void later() {}
}
"""
BROKEN = """package shop;
public class TillTest {
    @org.junit.BeforeClass public static void open() { throw new IllegalStateException(); }
    @org.junit.Test public void never() {}
}
"""
JUNIT = f"<dependencies>{artifact('junit:junit:4.13.2')}</dependencies>"
FILES = {
    "pom.xml": pom(
        "shop:all:1.0-SNAPSHOT", f"<packaging>pom</packaging><modules><module>core</module></modules>{BUILD}"
    ),
    "core/pom.xml": pom("shop:core:1.0-SNAPSHOT", artifact("shop:all:1.0-SNAPSHOT", "parent") + JUNIT),
    CODE: BUGGY,
    TEST: TESTS,
    "core/src/test/java/shop/TillTest.java": BROKEN,
}


@pytest.fixture
def sandbox(needs, tmp_path, monkeypatch):
    needs(
        shutil.which("mvn") and (DEBIAN / "org/apache/maven/surefire").is_dir(), "maven and libsurefire-java"
    )
    # The user's mirror has nothing, so that only Debian's repository is left.
    mirror = f"<mirror><mirrorOf>*</mirrorOf><url>{(tmp_path / 'empty').as_uri()}</url></mirror>"
    write_tree(tmp_path / "home", {".m2/settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return any_sandbox(needs)


@pytest.fixture
def no_repeats(monkeypatch):
    """A baseline repeats each run to find flaky tests. That is tested in Python, where a run is cheap."""
    attempt, runs = BuiltSuite.attempt, {}

    def once(suite, name, *, fixed, **options):
        if fixed not in runs:
            runs[fixed] = attempt(suite, name, fixed=fixed, **options)
        return runs[fixed]

    monkeypatch.setattr(BuiltSuite, "attempt", once)


def test_a_project_with_modules(tmp_path, sandbox, no_repeats):
    prepared = inferred_task(tmp_path, FILES, {CODE: FIXED}, TEST, sandbox)
    baseline, environment = prepared.baseline, prepared.subject.environment
    assert (environment.repository, environment.packages) == ("debian", ("junit:junit:4.13.2",))
    assert (baseline.triggers, baseline.passed) == (["shop.PricesTest::tenth"], ["shop.PricesTest::nothing"])
    assert (baseline.skipped, baseline.failed[-1]) == (["shop.PricesTest::later"], "shop.TillTest")
    assert "void tenth()" in trigger_source(prepared, 1)[0][1]
    assert judge(prepared, prepared.fix).verdict == "PLAUSIBLE"
    broken = judge(prepared, diff({CODE: BUGGY.replace("- n", "- m")}, FILES))
    assert broken.verdict == "COMPILE_FAIL" and f"{CODE}:[1," in broken.reason

    uncompiled = FILES | {TEST: TESTS.replace("Prices.off(200, 0)", "Prices.absent()")}
    with pytest.raises(SubjectError, match=rf"does not build: .*{TEST}:\[5,\d+\] cannot find symbol$"):
        inferred_task(tmp_path / "uncompiled", uncompiled, {CODE: FIXED}, TEST, sandbox)

    later = environment.model_copy(update={"versions": {"junit:junit": "4.13-SNAPSHOT"}})
    with pytest.raises(HarnessError, match=r"junit:junit 4\.\S+, a later release"):
        later.install(prepared.subject.fill, sandbox)


def test_a_refusal_names_what_maven_lacks(tmp_path, sandbox):
    files = FILES | {"pom.xml": pom("shop:all:1.0", artifact("mall:parent:7", "parent"))}
    with pytest.raises(HarnessError, match=r"^Maven failed: Non-resolvable parent POM.*mall:parent:pom:7"):
        inferred_task(tmp_path, files, {CODE: FIXED}, TEST, sandbox)


def test_a_release_changes_no_environment_and_a_dependency_does(tmp_path):
    def digest(old, new):
        files = {path: text.replace(old, new) for path, text in FILES.items()}
        return Poms.read(write_tree(tmp_path / new, files)).digest()

    assert digest("x", "x") == digest("1.0-SNAPSHOT", "1.1-SNAPSHOT") != digest("4.13.2", "4.12")
    assert Poms.read(tmp_path / "x").java_level() == 11


def test_properties_are_written_out(tmp_path):
    values = "<jdk>21</jdk><revision>1.0</revision><changelist>-SNAPSHOT</changelist>"
    inside = f"<properties>{values}<maven.compiler.release>${{jdk}}</maven.compiler.release></properties>"
    poms = Poms.read(write_tree(tmp_path, {"pom.xml": pom("shop:all:${revision}${changelist}", inside)}))
    assert (poms.java_level(), poms.versions()) == (21, {"shop:all": "1.0-SNAPSHOT"})
