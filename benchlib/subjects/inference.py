"""From the paths of a commit to its language, its source and its tests."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from benchlib.changes.trees import within
from benchlib.subjects.kinds import LANGUAGES, language_named
from benchlib.subjects.parts import Language


def language_of(changed: Sequence[str], project: Collection[str] = ()) -> Language | None:
    """The known language of most of the changed source. One whose tests change too goes first.

    If no test tells, the language of most of the `project`'s files goes before that of a stray script.
    """
    languages = [language_named(name) for name in LANGUAGES]
    counts = Counter(language for path in changed for language in languages if language.is_source(path))

    def claim(language: Language) -> tuple[bool, int, int, int]:
        is_tested = any(map(language.is_test, changed))
        share = 0 if is_tested or len(counts) == 1 else sum(map(language.is_source, project))
        # JavaScript and TypeScript share their files, and the first suffix tells them apart.
        own = sum(language.is_source(path) and path.endswith(language.suffixes[0]) for path in changed)
        return is_tested, share, counts[language], own

    return max(counts, key=claim, default=None)


def places_of_tests(language: Language, paths: Iterable[str], libraries: Collection[str] = ()) -> list[str]:
    """The outermost test folders other than `libraries`, and the test files that stand outside them."""

    def place_of(path: str) -> str | None:
        if (place := language.test_place(path)) not in libraries:
            return place
        inside = path.removeprefix(f"{place}/")
        inner = language.test_place(inside)
        return f"{place}/{inner}" if inner and inner != inside else None

    return sorted(set(filter(None, map(place_of, paths))))


def places_of_source(language: Language, changed: Iterable[str], tests: Sequence[str]) -> list[str]:
    """The top-level packages and modules whose code is changed."""
    places = (language.source_place(path) for path in changed if not within(path, tests))
    return sorted({place for place in places if place})
