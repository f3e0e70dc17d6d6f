"""An installation of Defects4J: its table of bugs, and a copy of it that knows no fix."""

import csv
import hashlib
import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import date
from pathlib import Path

from filelock import FileLock

from benchlib.records.errors import HarnessError, InputError
from benchlib.records.settings import Settings
from benchlib.sandbox import open_sandbox
from benchlib.sandbox.base import Limits, Sandbox, Toolchain
from benchlib.sandbox.folders import cache_folder, remove_tree, scratch_folder
from benchlib.sandbox.view import HOME_CACHES
from benchlib.subjects.base import Bug
from benchlib.subjects.java.programs import jdk_folders

REPORT_SUFFIX = ".junit-report"
END_MARK = ".junit-ended"
HOW_TO_GET = "Install Defects4J 3.0.1 (https://github.com/rjust/defects4j) and set D4J_HOME to its folder."
# Gradle, like the test generators, bundles released versions of several of the projects.
GRADLE = ("framework/lib/build_systems/gradle/dists", "framework/lib/build_systems/gradle/deps")

# An installation often belongs to another user, whom git distrusts. HOME is the sandbox's own.
TRUST_REPOSITORIES = r"""printf '[safe]\ndirectory = *\n' >"$HOME/.gitconfig";"""
# These scripts run where the installation is, which may be inside an image.
SURVEY = r"""
out=$PWD home=$1
[ -n "$home" ] || home=$D4J_HOME
[ -n "$home" ] || { command=$(command -v defects4j) && home=$(dirname "$(readlink -f "$command")")/../..; }
cd -P "${home:-/defects4j}" && framework/bin/defects4j pids >/dev/null || exit
pwd >"$out/home"
ls -d .git/ developer/ project_repos/ framework/bug-mining/ framework/projects/ framework/test/ \
    framework/lib/test_generation/*/ >"$out/telling" 2>/dev/null
{ java -version 2>&1; cksum framework/core/*.pm framework/projects/*.xml framework/projects/*/*.build.xml
} >"$out/version"
cd framework/projects
cksum */patches/*.src.patch */trigger_tests/* >"$out/sums"
for table in */active-bugs.csv; do cat "$table" >"$out/${table%/*}.csv"; done
for repository in ../../project_repos/*.git; do
    cut -d, -f3 */active-bugs.csv | grep -E '^[0-9a-f]{40}$' |
        git --git-dir="$repository" log --no-walk --ignore-missing --stdin --format='%H %cs'
done >"$out/dates" 2>/dev/null
for revision in $(cut -d, -f3 Chart/active-bugs.csv 2>/dev/null | grep -E '^[0-9]+$'); do
    moment=$(svn propget svn:date --revprop -r "$revision" "file://${PWD%/*/*}/project_repos/jfreechart") &&
        echo "$revision ${moment%T*}"
done >>"$out/dates" 2>/dev/null
true
"""
EXTRACT = r"""
out=$PWD/framework project=$2
mkdir -p "$out/projects/$project" && cd "$1/framework" || exit
cp -RL bin core util "$out" && cd projects && cp -RL *.xml lib "$out/projects" && cd "$project" || exit
for name in *.build.xml *.sh active-bugs.csv byte-buddy dir-layout.csv lib relevant_tests; do
    [ ! -e "$name" ] || cp -RL "$name" "$out/projects/$project" || exit
done
chmod -R u+w "$out"
"""
# `compile` and `test` each start ant twice, and its start takes most of their time. Once does the same work.
ANT = """#!/bin/sh
for target; do true; done
options=-XX:MaxRAM=8g # a heap of 2 GB, in any sandbox on any machine
case $BENCHLIB_STEP:$target in
build:compile | test:compile.tests) exit 0 ;;
build:compile.tests) set -- compile "$@"; options="$options -XX:TieredStopAtLevel=1 -XX:+UseSerialGC" ;;
test:run.*) set -- -Dbenchlib.report=true "$@" benchlib.end ;;
esac
JAVA_TOOL_OPTIONS="$options $JAVA_TOOL_OPTIONS" exec {ant} "$@"
"""
# Defects4J's own lists tell neither a skipped test from a passed one, nor whether the last test ended.
FORMATTER = "<formatter classname="
REPORTER = f'<formatter type="xml" extension="{REPORT_SUFFIX}" if="benchlib.report"/>'
END_TARGET = f'<target name="benchlib.end"><touch file="{END_MARK}"/></target>'


class Defects4JSettings(Settings):
    home: Path | None = None
    """Default: D4J_HOME, or else the installation whose `defects4j` is on PATH."""
    java_home: Path | None = None
    """A JDK 11. Default: JAVA_HOME, or else the one whose `java` is on PATH."""
    image: str | None = None
    """A Docker image that holds Defects4J and Java. The two paths are then paths in it."""


class Installation:
    def __init__(self, settings: Defects4JSettings) -> None:
        self._image = settings.image
        home = settings.home if settings.image else _find_home(settings.home)
        self._system = _system(settings)
        with scratch_folder() as out:
            if failure := self._shell(out, SURVEY, str(home or "")):
                hint = " Set JAVA_HOME, or `java_home` under `defects4j`." if "Java" in failure else ""
                raise InputError(f"{settings.image or home}: Defects4J does not start: {failure}{hint}")
            self.home = Path((out / "home").read_text().rstrip("\n"))
            require_plain(self.home)
            self._telling = (out / "telling").read_text().splitlines()
            self._version = _digest((out / "version").read_text(), EXTRACT, ANT, REPORTER, END_TARGET)
            self.bugs = list(self._read_bugs(out))

    def with_answers(self) -> Toolchain:
        """All of the installation, which only checking out may see."""
        linked = (
            [] if self._image else [self.home, *self.home.glob("*/"), *self.home.glob("project_repos/*/")]
        )
        return Toolchain(tuple(linked), programs=(self.home / "framework/bin",)) | self._system

    def without_answers(self, project: str) -> Toolchain:
        """Enough of the installation to compile and test `project`."""
        copy = self._copy(project)
        libraries = () if self._image else (self.home / "framework/lib", self.home / "major")
        gradle = () if project == "Mockito" else GRADLE
        hidden = [self.home / folder for folder in (*self._telling, *gradle)]
        if self._image:
            hidden.append(Path("/usr/share/java"))
            hidden += [Path("/root", name) for name in HOME_CACHES]
        own = Toolchain((copy, *libraries), hidden=tuple(hidden), programs=(copy / "framework/bin",))
        return own | self._system

    def _copy(self, project: str) -> Path:
        copy = cache_folder("defects4j") / _digest(self._version, str(self.home), project)[:16]
        require_plain(copy)
        with FileLock(copy.with_suffix(".lock")):
            if not copy.exists():
                remove_tree(draft := copy.with_suffix(".draft"))
                draft.mkdir()
                if failure := self._shell(draft, EXTRACT, str(self.home), project):
                    raise HarnessError(f"{self.home}: cannot copy Defects4J: {failure}")
                self._complete(draft, project)
                draft.rename(copy)
        return copy

    def _complete(self, copy: Path, project: str) -> None:
        (copy / "framework/lib").symlink_to(self.home / "framework/lib")
        (copy / "project_repos").mkdir()
        (copy / "project_repos/README").write_text("Defects4J version 3\n")
        (copy / "major/bin").mkdir(parents=True)
        (copy / "major/lib").symlink_to(self.home / "major/lib")
        (copy / "major/bin/ant").write_text(ANT.format(ant=shlex.quote(f"{self.home}/major/bin/ant")))
        (copy / "major/bin/ant").chmod(0o755)
        build = copy / "framework/projects/defects4j.build.xml"
        if FORMATTER not in (text := build.read_text()):
            raise InputError(f"{self.home}: this version of Defects4J is not supported. {HOW_TO_GET}")
        text = text.replace(FORMATTER, REPORTER + FORMATTER)
        build.write_text(text.replace("</project>", f"{END_TARGET}</project>"))
        _redact_tables(copy / "framework/projects" / project)

    def _read_bugs(self, survey: Path) -> Iterator[Bug]:
        dates = dict(line.split() for line in (survey / "dates").read_text().splitlines())
        sums = defaultdict(list)
        for line in (survey / "sums").read_text().splitlines():
            project, _, file = line.split(maxsplit=2)[2].split("/", 2)
            sums[project, file.split(".")[0]].append(line)
        for table in sorted(survey.glob("*.csv")):
            for number, _, fixed, _, report in _rows(table, f"{self.home}: {table.stem}/active-bugs.csv"):
                yield Bug(
                    id=f"{table.stem}-{number}",
                    project=table.stem,
                    language="java",
                    fingerprint=_digest(self._version, table.stem, number, fixed, *sums[table.stem, number]),
                    issue=report if report.startswith("http") else None,
                    fix_date=date.fromisoformat(dates[fixed]) if fixed in dates else None,
                )

    def _shell(self, folder: Path, script: str, *arguments: str) -> str | None:
        """Run a script that reads the installation and runs nothing of a project. Returns why it failed."""
        with closing(_open_engine() if self._image else open_sandbox("local")) as sandbox:
            command = ["sh", "-c", TRUST_REPOSITORIES + script, "sh", *arguments]
            done = sandbox.run(command, workspace=folder, toolchain=self._system, limits=Limits(seconds=300))
        return None if done.ok else (done.output.strip().splitlines() or ["no output"])[0]


def _open_engine() -> Sandbox:
    """A sandbox that can run an image."""
    try:
        return open_sandbox("docker")
    except HarnessError:
        if not shutil.which("podman"):
            raise
    return open_sandbox("podman")


def require_plain(path: Path) -> None:
    """Defects4J puts paths into shell commands without quoting them."""
    if not re.fullmatch(r"[\w/.+@-]+", str(path)):
        raise InputError(f"{path}: Defects4J cannot work in a path with spaces or special characters")


def _find_home(home: Path | None) -> Path:
    if home is None and (variable := os.environ.get("D4J_HOME")):
        home = Path(variable)
    if home is None and (command := shutil.which("defects4j")):
        home = Path(command).resolve().parent.parent.parent
    if home is None:
        raise InputError(f"Defects4J was not found. {HOW_TO_GET}")
    if not (home.expanduser() / "framework/bin/defects4j").is_file():
        raise InputError(f"{home}: this is not Defects4J: it has no framework/bin/defects4j. {HOW_TO_GET}")
    return home.expanduser().resolve()


def find_java(java: Path | None) -> Path:
    if java is None and (variable := os.environ.get("JAVA_HOME")):
        java = Path(variable)
    if java is None and (command := shutil.which("java")):
        java = Path(command).resolve().parent.parent
    if java is None or not (java.expanduser() / "bin/javac").exists():
        found = f"{java}: this is not a JDK" if java else "Java was not found"
        raise InputError(f"{found}. Defects4J needs JDK 11: set JAVA_HOME, or `java_home` under `defects4j`.")
    return (java.expanduser() / "bin/javac").resolve().parent.parent


def _system(settings: Defects4JSettings) -> Toolchain:
    """Java, and the Perl and version control that Defects4J runs on."""
    java = settings.java_home
    if settings.image:
        if java is None:
            return Toolchain(image=settings.image)
        return Toolchain(programs=(java / "bin",), env={"JAVA_HOME": str(java)}, image=settings.image)
    java = find_java(java)
    readable, programs = list(jdk_folders(java)), [java / "bin"]
    for name in ("perl", "git", "svn"):
        if (command := shutil.which(name)) and not (found_at := Path(command).resolve()).is_relative_to(
            "/usr"
        ):
            readable += [folder for folder in found_at.parent.parent.glob("lib*") if folder.is_dir()]
            readable.append(found_at.parent)
            programs.append(found_at.parent)
    modules = [Path(folder) for folder in os.environ.get("PERL5LIB", "").split(os.pathsep) if folder]
    modules = [folder.resolve() for folder in modules if folder.is_dir()]
    variables = {"JAVA_HOME": str(java), "PERL5LIB": os.pathsep.join(map(str, modules))}
    return Toolchain((*readable, *modules), programs=tuple(programs), env=variables)


def _rows(table: Path, place: str | Path) -> Iterator[list[str]]:
    for line, row in enumerate(csv.reader(table.read_text(errors="replace").splitlines()), start=1):
        if line > 1 and row:
            if len(row) < 5 or not row[0].isdecimal():
                raise InputError(f"{place}, line {line}: expected a number, two revisions and a report")
            yield row[:5]


def _redact_tables(project: Path) -> None:
    """Keep each bug's folder layout, which `coverage` looks up, and drop its revisions and its report."""
    table, layouts = project / "active-bugs.csv", project / "dir-layout.csv"
    layout_of = dict(line.split(",", 1) for line in layouts.read_text().split())
    bugs = list(_rows(table, table))
    versions = {f"{row[0]}{kind}": row[column] for row in bugs for column, kind in ((1, "b"), (2, "f"))}
    table.write_text("header\n" + "".join(f"{number},{number}b,{number}f,-,-\n" for number, *_ in bugs))
    layouts.write_text(
        "".join(f"{name},{layout_of[at]}\n" for name, at in versions.items() if at in layout_of)
    )


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()
