"""What a task's columns say of it: the size of the fix, and two signs that it is unfair or given away."""

import difflib
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from benchlib.changes.git import decoded, split_lines
from benchlib.changes.trees import Change, File
from benchlib.mining.cosmetics import squeezed
from benchlib.subjects.baseline import Baseline
from benchlib.subjects.parts import Language

_NAME = r"[A-Za-z_$][\w$]*"
_DEFINITION = re.compile(
    rf"\b(?:def|class|function\*?|interface|enum|type|record) +({_NAME})"  # def total, class Cart
    rf"|^(?:export +)?(?:(?:const|let|var) +)?({_NAME}) *(?::[^=\n]+)?=(?!=)",  # LIMIT = 3, export const a =
    re.M,
)
_MEMBER = re.compile(
    rf"\b(?:self|cls|this|exports)\.({_NAME}) *(?::[^=\n]+)?=(?!=)"  # self.total = 0
    rf"|^ +(?:\w+ +)*({_NAME})\?? *: *\S"  # "  retries?: number", "    retries: int"
    rf"|^ +(?:[\w<>\[\],]+ +)*({_NAME})\(.*\).*\{{ *$"  # "  public int total() {"
    r"|^ +(?:\w+ +)*([A-Z][A-Z_0-9]+) *=(?!=)",  # "    RED = 1"
    re.M,
)
_SIGNATURE = re.compile(r"\bdef +\w+\((.*?)\)(?: *->[^\n]*?)?:", re.S)  # def f(a, b=1) -> int:
_PARAMETER = re.compile(rf"(?:^|,)\s*({_NAME})")  # a and b in "a: int, b=1"
_MISSING = re.compile(
    rf"(?:has no attribute|cannot import name|unexpected keyword argument|an export named) '({_NAME})'"
    rf"|({_NAME})\)? is not a (?:function|constructor)"  # TypeError: (0 , _cart.total) is not a function
)
_IMPORT = re.compile(r"\s*(import|from)\b")
_LEAST_QUOTED_CHARACTERS = 15


def fix_size(fix: Sequence[Change]) -> dict[str, int]:
    hunks = [hunk for change in fix for hunk in _hunks(change)]
    lines = sum(len(removed) + len(added) for removed, added in hunks)
    return {"fix_files": len(fix), "fix_hunks": len(hunks), "fix_lines": lines}


def new_names(
    fix: Sequence[Change],
    test_changes: Sequence[Change],
    parent: Mapping[str, File],
    baseline: Baseline,
    language: Language,
) -> list[str]:
    """The names that the triggers use and only the fix defines. No agent could know what to call them."""
    holders = {trigger.partition("::")[0] for trigger in baseline.triggers}
    code = [change for change in test_changes if language.is_code(change.path)]
    tested = "\n".join(_added([change for change in code if change.path in holders] or code))
    used, defined = set[str](), set[str]()
    for change in (change for change in fix if language.is_code(change.path)):
        text, module = _text(change.after), posixpath.basename(change.path).partition(".")[0]
        parameters = {name for found in _SIGNATURE.findall(text) for name in _PARAMETER.findall(found)}
        for names, usage in (
            (_found(_DEFINITION, text) | ({module} if change.before is None else set()), r"\b{0}\b"),
            (_found(_MEMBER, text), r"\.{0}\b|\b{0}(:|=(?!=))"),
            (parameters, r"\b{0}=(?!=)"),
        ):
            names &= {*re.findall(_NAME, "\n".join(_added([change]))), module}
            defined |= names
            used |= {name for name in names if re.search(usage.format(re.escape(name)), tested)}
    if used:
        source = (file for path, file in parent.items() if language.is_source(path))
        used -= {name for file in source for name in re.findall(_NAME, _text(file))}
    # A name may be old elsewhere and new in this class or module. The failure then tells.
    return sorted(used | (defined & _found(_MISSING, "\n".join(baseline.failures.values()))))


def quotes_fix(issue: str, fix: Sequence[Change], test_changes: Sequence[Change] = ()) -> bool:
    """Whether `issue` holds a line of code that the fix adds, and that is neither old nor in the tests."""
    report, tests = (_bare(text) for text in (issue, "".join(_added(test_changes))))
    for change in fix:
        old = _bare(_text(change.before))
        lines = (_bare(squeezed(change.path, line)) for line in _added([change]) if not _IMPORT.match(line))
        telling = (line for line in lines if len(line) >= _LEAST_QUOTED_CHARACTERS)
        if any(line in report and line not in old and line not in tests for line in telling):
            return True
    return False


def _bare(text: str) -> str:
    return re.sub(r"[\s;]", "", text).replace("'", '"')


def _found(pattern: re.Pattern[str], text: str) -> set[str]:
    return {name for found in pattern.finditer(text) for name in found.groups() if name}


def _text(file: File | None) -> str:
    return decoded(file.content) if file and b"\0" not in file.content else ""


def _added(changes: Iterable[Change]) -> Iterator[str]:
    return (line for change in changes for _, added in _hunks(change) for line in added)


def _hunks(change: Change) -> Iterator[tuple[list[str], list[str]]]:
    """Each run of lines that are removed or added."""
    # In a long file, difflib takes common lines between two changes, such as blank ones, for changed too.
    for removed, added in _differing(split_lines(_text(change.before)), split_lines(_text(change.after))):
        yield from _differing(removed, added)


def _differing(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            yield old[start:end], new[new_start:new_end]
