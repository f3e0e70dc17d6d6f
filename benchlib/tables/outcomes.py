"""What an outcome value means. A value that is not known is an error, never a failure."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from benchlib.records.errors import InputError, note, suggestion
from benchlib.records.verdicts import Verdict
from benchlib.tables.grid import Grid, Vocabulary, distinct, listed, shown
from benchlib.tables.options import FLAG_WORDS, Options
from benchlib.tables.values import MISSING

UNSUBMITTED = "unsubmitted"

_OPPOSITES = {
    "1": "0", "true": "false", "yes": "no", "y": "n", "t": "f", "solved": "unsolved", "success": "failure",
    "resolved": "unresolved", "correct": "incorrect", "fixed": "not_fixed",
    "\u2713": "\u2717", "\u2714": "\u2718", "\u2705": "\u274c",
    "wahr": "falsch", "vrai": "faux", "verdadero": "falso",  # TRUE and FALSE as a spreadsheet translates them
}  # fmt: skip
_PASS_FAIL = {"pass": "fail", "passed": "failed"}
_COMMON: Vocabulary = {
    **dict.fromkeys(_OPPOSITES, Verdict.SOLVED),
    **dict.fromkeys([*_OPPOSITES.values(), "not_solved", "not_resolved"], Verdict.UNSOLVED),
    **dict.fromkeys(MISSING, Verdict.UNSCORED),
    **{verdict.value.lower(): verdict for verdict in Verdict},
    UNSUBMITTED: Verdict.NO_PATCH,
}
_DETECTION: Vocabulary = {"fail": Verdict.DETECTED, "pass": Verdict.MISSED, "broken": Verdict.UNSCORED}
# As in `-0,5e3`.
_SCORE = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")


def word(value: str) -> str:
    """One spelling for `Test Fail` and `TEST_FAIL`, and for `1`, `1.0` and `1,00`."""
    folded = value.strip().casefold()
    if _SCORE.fullmatch(folded):
        return repr(float(folded.replace(",", "."))).removesuffix(".0")
    return re.sub(r"(?<=\w)[\s-]+(?=\w)", "_", folded)


def is_number(value: str) -> bool:
    return bool(_SCORE.fullmatch(value.strip().casefold()))


def looks_like_outcomes(grid: Grid, name: str, options: Options) -> bool:
    """Whether most filled cells are outcome values. The rest may be misspelt, which `interpret` reports."""
    codes, values = distinct(grid.columns[name])
    if len(values) > 100 and options.threshold is None:
        return False
    known = {*_COMMON, *_PASS_FAIL, *_PASS_FAIL.values(), *stated_words(options)}
    words = [word(value) for value in values.to_pylist()]
    counts = np.bincount(codes) * [each not in MISSING for each in words]
    fits = [each in known or bool(options.threshold is not None and _SCORE.fullmatch(each)) for each in words]
    return bool(2 * counts[fits].sum() >= counts.sum() > 0)


@dataclass(frozen=True)
class Outcomes:
    """A column's distinct `values`, the verdict of each, and which of them each row holds."""

    codes: NDArray[np.int32]
    values: list[str]
    verdicts: list[Verdict]

    def states(self) -> NDArray[np.int8]:
        """A row's 1, 0, or -1 where there is no result."""
        states = [-1 if verdict.solved is None else verdict.solved for verdict in self.verdicts]
        return np.array(states, np.int8)[self.codes]


def interpret(grid: Grid, name: str, options: Options) -> Outcomes:
    """The user's options overrule the words of the harness, and those the common ones."""
    codes, cells = distinct(grid.columns[name])
    values: list[str] = cells.to_pylist()
    words = [word(value) for value in values]
    meanings = _meanings(
        set(words), options, _DETECTION if name == "test_classification" else grid.vocabulary
    )
    if name == "test_classification" and meanings["pass"].solved:
        note(f"{grid.source}: Pass was read as solved, as asked. In Defects4J's tables Fail means detected.")
    if unknown := [index for index, each in enumerate(words) if each not in meanings]:
        cause = _why_unknown([values[index] for index in unknown], grid.titles[name], meanings)
        raise grid.error(np.argmax(codes == unknown[0]), cause)
    return Outcomes(codes, values, [meanings[each] for each in words])


def note_idle_options(columns: Iterable[pa.Array], options: Options) -> None:
    """A misspelt `--no-result errors` would leave the rate as it was."""
    if not (stated := stated_words(options)):
        return
    present = {word(value) for cells in columns for value in pc.unique(cells).to_pylist()} | {UNSUBMITTED}
    for spellings in FLAG_WORDS.values():
        if present & {*spellings} & {*stated}:
            present |= {*spellings}
    for option in ("success", "failure", "no_result"):
        for value in getattr(options, option):
            if word(value) not in present:
                hint = suggestion(word(value), present - {UNSUBMITTED})
                note(f"--{option.replace('_', '-')} {shown(value)} matches no outcome. {hint}")


def stated_words(options: Options) -> dict[str, bool | None]:
    """What `--success`, `--failure` and `--no-result` say that each word means."""
    stated: dict[str, bool | None] = {}
    for values, solved in ((options.success, True), (options.failure, False), (options.no_result, None)):
        for value in values:
            if stated.setdefault(word(value), solved) is not solved:
                raise InputError(f"{shown(value)} is given to two of --success, --failure and --no-result")
    return stated


def _meanings(present: set[str], options: Options, own: Vocabulary) -> dict[str, Verdict]:
    stated = stated_words(options)
    meanings = {**_COMMON, **own}
    successes = {each for each in present if each in meanings and meanings[each].solved}
    if successes and not present & {*_PASS_FAIL} and not own:
        meanings |= dict.fromkeys(_PASS_FAIL.values(), Verdict.UNSOLVED)  # beside "resolved" it is plain
    if not own and any(stated.get(each) for each in present):
        for each in successes:  # with --success correct, nobody has said that "plausible" is enough
            del meanings[each]
    if stated.get("fail"):
        meanings |= _DETECTION
    implied: dict[str, bool | None] = {}
    for pair in (_OPPOSITES | _PASS_FAIL).items():
        implied |= {other: False for one, other in (pair, pair[::-1]) if stated.get(one)}
    for solved_word, other in _OPPOSITES.items():
        if stated.get(solved_word) is False:  # after --failure yes, nobody has said what "no" means
            meanings.pop(other, None)
    if options.threshold is not None:
        implied |= {each: float(each) >= options.threshold for each in present if _SCORE.fullmatch(each)}
    for each, solved in (implied | stated).items():
        if each not in meanings or meanings[each].solved is not solved:
            meanings[each] = {True: Verdict.SOLVED, False: Verdict.UNSOLVED, None: Verdict.UNSCORED}[solved]
    return meanings


def _why_unknown(values: list[str], title: str, meanings: Vocabulary) -> str:
    first = word(values[0])
    where = f"{shown(values[0])} in column {shown(title)}"
    if first in {*_PASS_FAIL, *_PASS_FAIL.values()}:
        good, bad = ("Passed", "Failed") if first.endswith("ed") else ("Pass", "Fail")
        return (
            f"{where} is ambiguous. Give --success {good} if that means solved, or --success {bad} if a "
            "failing test means that the fault was detected."
        )
    if _SCORE.fullmatch(first):
        return (
            f"{where} is neither 0 nor 1. Give the lowest score that counts as solved with --threshold, "
            "or name the column with --outcome-column to compare its means."
        )
    near = suggestion(first, {*meanings, *_PASS_FAIL, *_PASS_FAIL.values()} - {first})
    others = f" Also unknown: {listed(values[1:])}." if values[1:] else ""
    return (
        f"unknown verdict {where}. {near + ' ' if near.startswith('Did') else ''}"
        f"Say what it means with --success, --failure or --no-result.{others}"
    )
