"""Splitting a commit into the fix, what its tests need, and what would only give the fix away."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from benchlib.benchmarks.git_history import FixCommit
from benchlib.changes.trees import Change, File, within
from benchlib.subjects.inference import places_of_source, places_of_tests
from benchlib.subjects.parts import Language

# pkg/testdata/a.json, src/test-utils/dom.ts, pkg/_test_helpers.py, src/__snapshots__/a.snap
_TEST_SUPPORT = re.compile(
    r"(^|/)_?(test(s|ing)?[_-]?(data|files|cases|utils?|helpers?|support|lib|fixtures)|__snapshots__)(/|\.\w+$)",
    re.I,
)
# pkg/fixtures/a.json, pkg/golden/b.txt. Code in such a folder may well be the project's own.
_DATA_FOLDER = re.compile(r"(^|/)(fixtures?|snapshots|goldens?|expected|baselines?|tests?)/", re.I)
# shop_testkit, runtime-tests, unittests, vitest-environment, e2e
_SUPPORT_NAME = re.compile(
    r"helper|support|fixture|factor(y|ies)|mock|fake|(^|[_-]|unit|vi)test|^(t|e2e|cypress|jest\b.*)$", re.I
)
_SHOWS = "docs?|documentation|(web)?site|examples?|demos?|playgrounds?|benchmarks?|asv_bench"
# scripts, demo, packages/docs/src, but not src/docs
_NO_PRODUCT = re.compile(rf"scripts?$|((packages|apps)/)?({_SHOWS})(/|$)", re.I)
_SHOWING = re.compile(rf"(^|/)({_SHOWS})/", re.I)  # packages/core/docs/api.md, examples/map.html
# docs/api.rst, .github/ci.yml, dist/index.js, CHANGES, pkg/README.md, changelog.d/12.fix, app.min.js
_TELLS_THE_FIX = re.compile(
    r"^(docs?|documentation|website|dist|build|changes|news|release[-_]?notes|\.[^/]*)/|^[^/]*\.(md|rst|adoc)$"
    r"|(^|/)(changelog[^/]*|news\.d|newsfragments|upcoming_changes)/|^src/(site|changes)/|\.min\.js(\.map)?$"
    r"|^(common/changes|change)/"
    r"|(^|/)(readme|change(s|log)|history|news|release[-_]?notes|authors|contribut(ing|ors))"
    r"(\.(mdx?|rst|txt|adoc|html))?$",
    re.I,
)
_BUILT = ("dist", "build")
_PROSE = (".md", ".mdx", ".rst", ".adoc")


@dataclass(frozen=True)
class Split:
    source: tuple[str, ...]
    tests: tuple[str, ...]
    fix: tuple[Change, ...]
    test_changes: tuple[Change, ...]
    """Tests, with their data and helpers."""
    setup_changes: tuple[Change, ...]
    """Manifests, lock files and the settings of tools."""


def split_commit(
    commit: FixCommit, language: Language, source: Sequence[str] = (), tests: Sequence[str] = ()
) -> Split:
    """`source` and `tests` are inferred unless they are given. Either may come out empty."""
    files, changed = commit.files, [change.path for change in commit.changes]
    libraries = language.test_libraries({**commit.parent, **files})
    places = list(tests or places_of_tests(language, files, libraries))
    old_places = [] if tests else places_of_tests(language, changed, libraries)  # it may delete a test file
    in_tests = {path for path in changed if within(path, [*places, *old_places])}
    in_tests |= {path for path in changed if posixpath.basename(path) == "conftest.py"}
    setup = {path for path in changed if language.is_configuration(path)} - in_tests
    rest = sorted(set(changed) - in_tests - setup)
    test_text = b"\n".join(files[path].content for path in sorted(in_tests) if path in files)

    support = {path for path in rest if _is_support(path, language) and path not in source}
    support -= {path for path in support if within(path, libraries) and language.is_code(path)}
    if not source:
        if not (source := _source(language, [p for p in rest if p not in support], places, files)):
            source, support = _source(language, rest, places, files), set()  # a library of test helpers
        helpers = [place for place in source if "/" not in place and _SUPPORT_NAME.search(_stem(place))]
        doubtful = {*helpers, *filter(_NO_PRODUCT.match, source)}
        if own := [p for p in source if p not in doubtful or _is_imported(p, language, places, files)]:
            source, helpers = own, [place for place in helpers if place not in own]
            support |= {path for path in rest if within(path, helpers)}

    def is_for_tests(change: Change) -> bool:
        path, name = change.path, re.escape(posixpath.basename(change.path)).encode(errors="replace")
        is_named = re.search(rb"(?<![\w.-])%s\b" % name, test_text) is not None
        if within(path, source):
            is_new_data = change.before is None and not language.is_source(path) and is_named
            return is_new_data and not _is_mentioned(name, (p for p in rest if language.is_source(p)), files)
        is_text = _TELLS_THE_FIX.search(path) or _SHOWING.search(path) or path.endswith(_PROSE)
        is_aside = is_text or language.is_code(path)
        return is_named and not within(path, _BUILT) if is_aside else True

    others = [change for change in commit.changes if change.path in rest and change.path not in support]
    support |= {change.path for change in others if is_for_tests(change)}
    if not tests:  # what lies in the source has to be protected by name
        places += sorted(path for path in support if path in files and within(path, source))
    return Split(
        tuple(source),
        tuple(places),
        tuple(change for change in others if change.path not in support and within(change.path, source)),
        tuple(change for change in commit.changes if change.path in in_tests or change.path in support),
        tuple(change for change in commit.changes if change.path in setup),
    )


def is_documentation(path: str) -> bool:
    """Of a file in the source. Other prose there may be a prompt or a template."""
    return path.endswith(_PROSE) and bool(_TELLS_THE_FIX.search(path) or _SHOWING.search(path))


def _is_support(path: str, language: Language) -> bool:
    if _TELLS_THE_FIX.search(path):
        return False
    return bool(_TEST_SUPPORT.search(path) or (_DATA_FOLDER.search(path) and not language.is_code(path)))


def _source(
    language: Language, changed: Sequence[str], tests: Sequence[str], files: Mapping[str, File]
) -> list[str]:
    """The packages whose code is changed, or else those whose data is, such as a table or a template."""
    places = places_of_source(language, changed, tests)
    if not places and language.suffixes:
        as_code = [path + language.suffixes[0] for path in changed if not _TELLS_THE_FIX.search(path)]
        holding_code = set(places_of_source(language, files, tests))
        places = [place for place in places_of_source(language, as_code, tests) if place in holding_code]
    return [place for place in places if place not in _BUILT] or places


def _stem(place: str) -> str:
    """`docs` for packages/docs/src, and `helpers` for helpers.py."""
    return PurePosixPath(place.removesuffix("/src/main").removesuffix("/src")).stem


def _is_imported(place: str, language: Language, tests: Sequence[str], files: Mapping[str, File]) -> bool:
    """Whether other source imports this package or module."""
    code = (path for path in files if language.is_source(path) and not within(path, [place, *tests]))
    # from helpers import a, require("./helpers"), but not `import typing as t`
    start = rb"""(?m:^[ \t]*(import|from) .*(?<! as )|(from |require\(|import\()["'].*)\b"""
    return _is_mentioned(start + re.escape(_stem(place)).encode(errors="replace"), code, files)


def _is_mentioned(name: bytes, paths: Iterable[str], files: Mapping[str, File]) -> bool:
    word = re.compile(rb"(?<!\w)%s\b" % name)
    return any(word.search(files[path].content) for path in paths if path in files)
