"""Shortening what a failed test reports, in any language, without losing its cause."""

import re
from itertools import groupby

# "\tat shop.Cart.total(Cart.java:12)" and "    at total (src/cart.js:12:3)"
_FRAME = re.compile(r"\s+at \S")
# "\tat org.junit.Assert.fail(Assert.java:88)" and "    at run (node_modules/jest-circus/build/run.js:3:1)"
_RUNNERS_FRAME = re.compile(
    r"\s+at ([\w.@-]*/+)?(org\.junit|junit|org\.testng|org\.apache\.(tools\.ant|maven\.surefire)|org\.gradle"
    r"|(sun|java\.lang|jdk\.internal)\.reflect)\."
    r"|\s+at .*(node_modules/(@?jest|mocha|@?vitest)|node:internal/)"
)
# "E   ModuleNotFoundError: No module named 'calc'" and "Caused by: java.lang.NoClassDefFoundError: shop/Cart"
# and "Error [ERR_MODULE_NOT_FOUND]: Cannot find module './cart.js'"
_EXCEPTION = re.compile(
    r"(?:E +|Caused by: )?((?:[\w$]+\.)*\w*(?:Error|Exception|NotFound)\b(?: \[\w+\])?(?::.*)?)"
)
_LIMIT = re.compile(r"\[(ended at the limit on \w+: [\w .]+)\]")  # [ended at the limit on memory: 4096 MB]
_MESSAGE_CHARACTERS, _FRAMES, _CAUSE_CHARACTERS = 800, 15, 300


def abridged(trace: str, most: int = 4000) -> str:
    """Each exception with its innermost frames, less the test runner's own, in about `most` characters."""
    lines = trace.splitlines()
    if not any(map(_FRAME.match, lines)):
        return _both_ends(trace, most)
    kept = []
    for is_frame, group in groupby(lines, lambda line: bool(_FRAME.match(line))):
        if not is_frame:
            kept.append(_both_ends("\n".join(group), _MESSAGE_CHARACTERS))
            continue
        frames = list(group)
        own = list(dict.fromkeys(frame for frame in frames if not _RUNNERS_FRAME.match(frame)))
        # The outermost frames lead to the test, and a library's may fill all the room before them.
        own = own if len(own) <= _FRAMES else [*own[: _FRAMES - 5], "\t...", *own[-5:]]
        kept += own
        if left_out := sum(frame not in own for frame in frames):
            kept.append(f"\t({left_out} frames left out)")
    return _both_ends("\n".join(kept), most)


def cause_of(report: str) -> str:
    """One line: the limit that ended a run, the last exception that a trace or log names, or else its end."""
    lines = [line.strip() for line in report.splitlines()]
    if limits := [found[1] for line in lines if (found := _LIMIT.fullmatch(line))]:
        return limits[-1]
    if named := [found[1] for line in lines if (found := _EXCEPTION.fullmatch(line))]:
        return named[-1][:_CAUSE_CHARACTERS]
    if marked := [line[1:].strip() for line in lines if line.startswith("E ")]:  # as pytest marks an error
        return marked[0][:_CAUSE_CHARACTERS]
    return " ".join(report.split())[-_CAUSE_CHARACTERS:]


def is_missing_code(cause: str) -> bool:
    """Whether `cause` says that a module, package or class could not be loaded."""
    signs = (
        "ImportError",
        "ModuleNotFound",
        "PackageNotFound",
        "NoClassDefFound",
        "ClassNotFound",
        "Cannot find module",
    )
    return any(sign in cause for sign in signs)


def _both_ends(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\n[...]\n{text[-most // 2 :]}"
