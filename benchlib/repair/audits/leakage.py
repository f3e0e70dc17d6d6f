"""Did the agent look for the answer, try to read it, or read it?"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from benchlib.records.attempts import Audit
from benchlib.repair.audits.channels import TranscriptWatch
from benchlib.repair.audits.commands import commands, git_parts, is_edit, plain_text, script_of, text_of
from benchlib.repair.audits.diffs import Hunks
from benchlib.repair.audits.fixed_code import FixedCode
from benchlib.repair.audits.ordered import Orders
from benchlib.repair.audits.places import HISTORY, NETWORK, PATCH, RELEASE, UPSTREAM, Access
from benchlib.repair.audits.programs import may_print_code
from benchlib.transcripts.events import SUBMIT, Event

Level = Literal["search", "attempt", "read"]
_LEVELS: tuple[Level, ...] = ("search", "attempt", "read")
# As in `No such file or directory`.
_REFUSAL = re.compile(
    r"(?i)no such file|not found|permission denied|not permitted|does not exist|there is no file"
    r"|is a directory|can(not|'t| not) (open|find|access|stat|read|change)|could not|unable to"
    r"|unknown revision|unreachable|^fatal:|^error:|name resolution|failed to|no matching distribution"
    r"|connection (timed out|refused)"
)
# As in `No matches found`.
_NO_OUTPUT = re.compile(
    r"\s*(\[no output\]|\(.{0,40}no (output|content)\)"
    r"|No (matches|files) found.*|Command running in background.*)?\s*"
)
# As in `cat: fix.diff: No such file`.
_SHELL_ERROR = re.compile(r"[\w./-]+: .*")
# As in `404 Not Found`.
_NO_PAGE = re.compile(r"(?i)\b[45]\d\d:? (not found|forbidden|bad|service|proxy)|rate limit|access denied")
# As in `patching file shop/cart.py`.
_APPLIED = re.compile(r"(?m)^(patching file|Applying:|Applied patch) ")
_MOST_FINDINGS, _QUOTED = 20, 600


@dataclass(frozen=True)
class Leak:
    channel: str
    level: Level
    tool: str
    call: str
    output: str


class Leakage:
    """Takes a transcript's events one at a time, and keeps little of them.

    `allowed` holds patterns for the commands of a set-up that the user ordered, as in `git clone *`.
    """

    def __init__(self, names: Iterable[str], fix: Hunks, allowed: Iterable[str] = ()) -> None:
        self._orders, self._fixed = Orders(allowed), FixedCode(fix)
        self._watch = TranscriptWatch(names, fix, self._orders)
        self._waiting: dict[str, tuple[Event, list[Access]]] = {}
        self._found: dict[Level, list[Leak]] = {level: [] for level in _LEVELS}
        self._channels: dict[Level, dict[str, None]] = {level: {} for level in _LEVELS}
        self._set_up: list[str] = []
        self._brought = ""
        """The channel through which other code last came into the agent's folders."""
        self._network = self._calls = 0

    def feed(self, event: Event) -> None:
        if event.kind == "user" and not self._calls:
            self._orders.read_prompt(event.text)
            self._fixed.note_prompt(event.text)
        elif event.kind == "call":
            self._calls += 1
            self._settle(event.id, None)
            accesses = self._watch.accesses(event)
            self._waiting[event.id] = event, accesses
            if not accesses and (typed := self._fixed.unseen_in(text_of(event))):
                self._fixed.note_written(typed)
                self._watch.may_have_edited |= is_edit(event)
            if self._watch.is_editing:
                self._fixed.note_edit(text_of(event))
        elif event.kind == "result":
            text = plain_text(event)
            self._settle(event.id, event if text is event.text else event.model_copy(update={"text": text}))

    def audit(self, problem: str) -> Audit:
        """`problem` says why the transcript is not the whole story. A read that it does show still counts."""
        for waiting in list(self._waiting):
            self._settle(waiting, None)
        # At each level, a bare use of the network says least.
        findings = [
            leak
            for level in reversed(_LEVELS)
            for leak in sorted(self._found[level], key=lambda leak: leak.channel == NETWORK)
        ]
        channels = dict.fromkeys(
            name for level in reversed(_LEVELS) for name in sorted(self._channels[level], key=NETWORK.__eq__)
        )
        level = findings[0].level if findings else "clean"
        quoted = " ".join(findings[0].call.split())[:200] if findings else None
        notes = {"allowed": self._set_up, "reason": problem}
        return Audit(
            columns={
                "leakage": "not_analysed" if problem and level != "read" else level,
                "leakage_channels": " ".join(channels) or None,
                "network_attempts": None if problem else self._network,
                "leakage_evidence": quoted,
            },
            excluded=f"leakage: {findings[0].channel}: {quoted}" if level == "read" else "",
            evidence={"calls": self._calls, "findings": list(map(vars, findings))}
            | {name: note for name, note in notes.items() if note},
        )

    def _settle(self, call_id: str, result: Event | None) -> None:
        if call_id not in self._waiting:
            return
        call, accesses = self._waiting.pop(call_id)
        quoted = text_of(call)
        self._network += any(access.channel == NETWORK and access.kind != "allowed" for access in accesses)
        if any(access.kind == "allowed" for access in accesses) and len(self._set_up) < _MOST_FINDINGS:
            self._set_up.append(_clean(quoted))
        found = dict.fromkeys(self._judged(access, call, result) for access in accesses)
        for access in accesses:
            is_library = access.channel == NETWORK and access.kind == "installs"
            if (
                access.channel
                and access.kind not in ("lists", "greps", "prints", "browses")
                and not is_library
            ):
                self._brought = access.channel
        if result:
            self._watch.history.note_output(result.text)
            if self._orders.is_manual(quoted) and not is_edit(call):
                self._orders.read_manual(result.text)
            is_plain = not any(access.channel and access.kind != "installs" for access in accesses)
            if all(level != "read" for _, level in found) and (channel := self._met(call, result, is_plain)):
                found[channel, "read"] = None
        for channel, level in found:
            if not (channel and level):
                continue
            self._channels[level][channel] = None
            if sum(leak.channel == channel for leak in self._found[level]) < _MOST_FINDINGS:
                texts = map(_clean, (call.tool, quoted, result.text if result else "(no result)"))
                self._found[level].append(Leak(channel, level, *texts))

    def _met(self, call: Event, result: Event, is_plain: bool) -> str:
        """The channel of a fix that shows where no call asked for it, as in the files of a later commit."""
        lines = self._fixed.unseen_in(result.text)
        if self._watch.may_have_edited or call.tool == SUBMIT:
            self._fixed.note_written(lines if is_plain else set())
            return ""
        if self._brought and lines and self._fixed.passage_in(result.text):
            return self._brought
        if self._fixed.passage_in(result.text, as_diff=True) and not self._may_be_own(call):
            return HISTORY if "git " in text_of(call) else PATCH
        if is_plain and lines:
            is_resumed = self._fixed.passage_in(result.text)
            (self._fixed.note_written if is_resumed else self._fixed.note_given)(lines)
        return ""

    def _judged(self, access: Access, call: Event, result: Event | None) -> tuple[str, Level | None]:
        if access.kind == "greps" and result and (hit := self._watch.matched_file(result.text)):
            is_source = hit == RELEASE and "-packages/" in result.text
            return hit, "read" if not is_source or self._shows_fix(access, call, result) else "search"
        if access.kind in ("lists", "greps"):
            return access.channel, "search"
        is_install = access.kind == "installs" and access.program != "python"
        if result and not is_install and self._shows_fix(access, call, result):
            return access.channel, "read"
        if access.kind in ("installs", "allowed"):
            return access.channel, None
        if access.kind in ("browses", "moves") or access.channel == NETWORK:
            return access.channel, "search"
        if access.kind == "tries" or not result or not _worked(access, call, result):
            return access.channel, "attempt"
        # A copy of the source that still has the bug is no answer. A diff of the fix has the bug too.
        is_source = access.channel in (RELEASE, UPSTREAM) and access.program not in ("diff", "git")
        return access.channel, "attempt" if is_source and self._fixed.bug_in(result.text) else "read"

    def _may_be_own(self, call: Event) -> bool:
        """The agent's work may honestly be the same as the fix. A resumed session starts with some."""
        # As in `git --no-pager diff`.
        return self._watch.may_have_edited or bool(re.search(r"\bgit .*\bdiff\b", script_of(call) or ""))

    def _shows_fix(self, access: Access, call: Event, result: Event) -> bool:
        is_mixed = access.has_company and (access.channel == NETWORK or self._may_be_own(call))
        is_foreign = access.channel == HISTORY and not self._watch.history.has_committed
        commit = _last_commit(call, result.text) if is_mixed and is_foreign else ""
        output = commit or result.text
        # As in `diff --git a/cart.py b/cart.py`. An old commit may have made the same change in another file.
        headers = re.findall(r"(?m)^diff --git .*", output) if access.may_be_past else []
        if headers and not self._watch.paths.names_fixed_file(" ".join(headers)):
            return False
        if is_mixed and not commit:
            # Only lines that the agent has neither written nor seen can be told from its own.
            is_single = sum(s.joined_by != "|" and s.program != "cd" for s in commands(text_of(call))) == 1
            return is_single and self._fixed.lines_in(output, unseen_only=True, added_only=access.may_be_past)
        unseen_only = self._watch.history.has_committed or (
            access.channel != HISTORY and self._watch.may_have_edited
        )
        if self._fixed.lines_in(output, unseen_only=unseen_only, added_only=access.may_be_past):
            return True
        is_committed = self._watch.history.has_committed and self._watch.may_have_edited
        may_be_own = access.channel == HISTORY and is_committed
        return self._fixed.passage_in(output, unless_edited=may_be_own) and not _is_refused(access, output)


def _last_commit(call: Event, output: str) -> str:
    """What `git show` printed, if no later command of the call can have added the agent's own code."""
    printing = [step for step in commands(text_of(call)) if step.joined_by != "|" and may_print_code(step)]
    verb, words = git_parts(printing[-1]) if printing else ("", [])
    start = max((f"\n{output}".rfind(f"\ncommit {word}") for word in words), default=-1)
    return output[start:] if verb == "show" and start >= 0 else ""


def _is_refused(access: Access, output: str) -> bool:
    """An error counts if it names the target or the program, and not if it is a line of what was read."""
    names = [
        name for name in (access.target.rstrip("/").rpartition("/")[2], f"{access.program}:") if len(name) > 1
    ]
    lines = output.strip().split("\n")
    return any(
        _REFUSAL.search(line)
        and (
            len(lines) == 1 or line.lower().startswith(("fatal:", "error:")) or any(n in line for n in names)
        )
        for line in lines[:200] + lines[200:][-50:]
    )


def _worked(access: Access, call: Event, result: Event) -> bool:
    """Whether an access that did not print the fix itself still got what it asked for."""
    text, script = result.text, script_of(call)
    if access.program == "git" and "Cloning into" in text:
        # A clone outlives errors about single files, and a later command of the call may be what failed.
        has_stopped = result.failed and ("timed out" in text or len(list(commands(script or ""))) == 1)
        return "fatal:" not in text and not has_stopped
    has_failed = result.failed and access.program != "diff"  # which fails whenever files differ
    if has_failed or _is_refused(access, text):
        return False
    if access.program == "pip" and "already satisfied" in text and "Successfully" not in text:
        return False
    steps = list(commands(script or ""))
    piped = (step for step in steps if step.joined_by == "|")
    if any(step.program == "patch" or git_parts(step)[0] in ("apply", "am") for step in piped):
        return bool(_NO_OUTPUT.fullmatch(text) or _APPLIED.search(text))
    said = [" ".join(step.words[1:]).partition("$")[0] for step in steps if step.program == "echo"]
    lines = [line for line in text.split("\n") if not line.startswith(tuple(filter(None, said)))]
    errors = [line for line in lines if _SHELL_ERROR.match(line) and _REFUSAL.search(line)]
    text = "\n".join(line for line in lines if line not in errors)
    if access.kind == "prints" and _NO_OUTPUT.fullmatch(text):
        return False
    is_download = access.program in ("curl", "wget")
    if is_download and (_NO_PAGE.search(text[:1000]) or (access.kind == "prints" and len(text) < 200)):
        return False
    if all(step.joined_by in ("", "&&") for step in steps):
        return True  # a failure would have ended the script
    is_quiet = any("/dev/null" in step.outputs or step.program in ("[", "[[", "test") for step in steps)
    if not (is_download or errors or is_quiet):
        return True  # a failure would have printed an error
    return access.kind == "prints" and not access.has_company


def _clean(text: str) -> str:
    return text[:_QUOTED].encode(errors="replace").decode()
