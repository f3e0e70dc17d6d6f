"""From the paths of a commit to its language, its source and its tests."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from benchlib.changes.trees import within
from benchlib.subjects.kinds import LANGUAGES, language_named
from benchlib.subjects.parts import Language


def language_of(changed: Sequence[str]) -> Language | None:
    """The known language of most of the changed source. One whose tests change too goes first."""
    languages = [language_named(name) for name in LANGUAGES]
    counts = Counter(language for path in changed for language in languages if language.is_source(path))
    if not counts:
        return None
    # JavaScript and TypeScript share their files, and the first suffix tells them apart.
    own = {
        found: sum(found.is_source(p) and p.endswith(found.suffixes[0]) for p in changed) for found in counts
    }
    return max(counts, key=lambda found: (any(map(found.is_test, changed)), counts[found], own[found]))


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
