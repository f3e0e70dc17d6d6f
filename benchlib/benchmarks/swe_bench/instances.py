"""A row as a task. Its environment is found when the task is first prepared, and then kept in the cache."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from benchlib.benchmarks.swe_bench import images, names
from benchlib.benchmarks.swe_bench.clones import Clones, write_commit
from benchlib.benchmarks.swe_bench.hub import download, is_hub_name
from benchlib.benchmarks.swe_bench.listed import listed_baseline
from benchlib.benchmarks.swe_bench.pins import Pins, UserPins
from benchlib.benchmarks.swe_bench.rows import SUFFIXES, Row, read_rows
from benchlib.benchmarks.swe_bench.settling import Candidates
from benchlib.benchmarks.swe_bench.subject import InstanceSubject, Settled, excusing, lay_tests
from benchlib.records.errors import HarnessError, InputError
from benchlib.records.verdicts import Verdict
from benchlib.sandbox.base import Sandbox
from benchlib.sandbox.folders import scratch_folder
from benchlib.subjects.base import Bug, SuiteRun
from benchlib.subjects.baseline import BaselineError, listed
from benchlib.subjects.caching import cached, describe, digest
from benchlib.subjects.prepared import Prepared, SubjectError, budget_for, built, from_cache
from benchlib.subjects.python.packages import Unbuildable

_FORMAT = 1
"""Raise it whenever the same row comes to give other settings or another baseline."""


@dataclass(frozen=True)
class RowOptions:
    """The campaign's keys of the same names."""

    clones: Path | None = None
    environments: Path | None = None
    images: bool = False
    repeats: int = 1


def names_rows(benchmark: str) -> bool:
    path = Path(benchmark)
    return (path.suffix.lower() in SUFFIXES and path.is_file()) or is_hub_name(benchmark)


def read_instances(benchmark: str, options: RowOptions) -> list["Instance"]:
    if options.clones and not options.clones.is_dir():
        raise InputError(f"{options.clones}: there is no such folder of clones")
    rows = read_rows(download(benchmark) if is_hub_name(benchmark) else [Path(benchmark)])
    pins = UserPins(options.environments, rows) if options.environments else None
    return [Instance(row, options, pins.of(row) if pins else Pins()) for row in rows]


class Instance:
    can_hide_tests = True

    def __init__(self, row: Row, options: RowOptions, pins: Pins) -> None:
        self._row, self._options, self._pins = row, options, pins
        self._gaps: list[str] = []
        """A sentence on the files that the clone lacks, if it does. Known once a tree was filled."""

    @cached_property
    def bug(self) -> Bug:
        row = self._row
        content = row.model_dump(include=set(Row.model_fields), exclude_defaults=True)
        return Bug(
            id=row.instance_id,
            project=row.repo,
            language="python",
            fingerprint=digest(content, self._pins.model_dump(exclude_defaults=True), self._options.images),
            issue=row.problem_statement,
            issue_is_whole=True,
            fix_date=row.day,
            edits="discard",
            columns=row.metadata(),
        )

    def prepare(self, sandbox: Sandbox) -> Prepared:
        """Raises `SubjectError`, which is never cached."""
        if not names.tidied(self._row.fail_to_pass):
            raise SubjectError(Verdict.BASELINE_FAIL, "the row lists no FAIL_TO_PASS test")
        try:
            image = images.pulled(self._image_name, sandbox) if self._options.images else None
            fill_base = partial(images.copy_testbed, image, sandbox=sandbox) if image else self._fill_base

            def keep(entry: Path) -> None:
                describe(entry, self.bug.id)
                settled = self._settle(image, fill_base, sandbox)
                (entry / "settings.json").write_text(settled.model_dump_json(), encoding="utf-8")

            entry = cached("instances", digest(_FORMAT, self.bug.fingerprint, image or sandbox.name), keep)
            settled = Settled.model_validate_json((entry / "settings.json").read_bytes())
            return self._prepared(settled, fill_base, sandbox)
        except (HarnessError, InputError) as error:
            raise SubjectError(Verdict.CHECKOUT_FAIL, ". ".join([str(error), *self._gaps])) from error
        except SubjectError as error:
            raise SubjectError(error.verdict, ". ".join([str(error), *self._gaps]), error.logs) from error

    @property
    def _image_name(self) -> str:
        return images.image_name(self._row, self._pins.image)

    def _fill_base(self, tree: Path) -> None:
        commit = self._row.base_commit
        lacking = write_commit(Clones(self._options.clones).holding(self._row.repo, commit), commit, tree)
        self._gaps = [f"The clone lacks the content of {listed(lacking)}"] if lacking else []

    def _settle(self, image: str | None, fill_base: Callable[[Path], None], sandbox: Sandbox) -> Settled:
        """The first environment in which the gold patch passes. If there is none, the first one's failure."""
        failures, tried = list[SubjectError](), list[object]()
        with scratch_folder() as tree:
            fill_base(tree)
            candidates = Candidates(self._row, self._pins, tree, lay_tests(self._row, tree), sandbox)
            in_image = [partial(candidates.in_image, self._image_name, image)] if image else []
            for candidate in in_image or candidates.inferred(Clones(self._options.clones)):
                try:
                    found = candidate()
                except (InputError, Unbuildable) as error:
                    failures.append(SubjectError(Verdict.CHECKOUT_FAIL, str(error)))
                    continue
                versions = found.environment and found.environment.model_dump(exclude={"as_of"})
                for settled in () if versions in tried else candidates.ways_to_run(found):
                    try:
                        self._prepared(settled, fill_base, sandbox)
                        return settled
                    except SubjectError as error:
                        failures.append(
                            SubjectError(error.verdict, f"{error}. Environment: {_told(found)}", error.logs)
                        )
                tried.append(versions)
        raise failures[0]

    def _prepared(self, settled: Settled, fill_base: Callable[[Path], None], sandbox: Sandbox) -> Prepared:
        row, repeats = self._row, range(1, self._options.repeats + 1)
        fingerprint = digest(_FORMAT, self.bug.fingerprint, settled.environment, len(repeats))
        subject = InstanceSubject(row, replace(self.bug, fingerprint=fingerprint), settled, fill_base)
        lists = names.tidied(row.fail_to_pass), names.tidied(row.pass_to_pass)

        def make(folder: Path) -> None:
            with built(subject, sandbox) as suite:
                fixed = [suite.run(f"fixed-{number}", fixed=True) for number in repeats]
                subject.expected_failures = sorted(fixed[0].expected_failures)
                fixed = [excusing(run, subject.expected_failures) for run in fixed]
                seconds = budget_for(max(run.seconds for run in fixed))
                try:
                    listed_baseline(*lists, fixed, [SuiteRun({}, False, 0)])  # before more is run in vain
                    unpatched = [
                        suite.attempt(f"unpatched-{n}", fixed=False, seconds=seconds) for n in repeats
                    ]
                    baseline = listed_baseline(*lists, fixed, unpatched)
                except BaselineError as error:
                    raise SubjectError(Verdict.BASELINE_FAIL, str(error), suite.logs) from error
                warnings = [*baseline.warnings, *self._gaps]
                suite.store(baseline.model_copy(update={"warnings": warnings}), fixed[0].env, folder)

        prepared = from_cache(subject, sandbox, make)
        subject.expected_failures = prepared.baseline.expected_failures
        return prepared


def _told(settled: Settled) -> str:
    left_out = getattr(settled.environment, "left_out", ())
    return f"{settled.about}, without {listed(left_out)}" if left_out else settled.about
