"""One transcript format for every agent: JSON Lines, an event a line, closed by an `end` event."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from benchlib.records.attempts import Record

SUBMIT = "submit"
"""The tool of a call that hands in the work. The text before it is still the agent's closing report."""
PRINTED = "printed"
"""The tool of an `output` event that hides no call, since the gateway saw them."""
SUB_AGENT = "sub-agent"
"""The tool of an `output` event that stands for a sub-agent's calls, which the transcript lacks."""


class Event(Record):
    """One step of a conversation. A `result` answers the `call` that has the same `id`.

    An `output` event holds what a program printed, where its tool calls cannot be seen.
    """

    kind: Literal["user", "assistant", "thinking", "call", "result", "output", "end"]
    text: str = ""
    id: str = ""
    tool: str = ""
    input: dict[str, Any] = {}
    failed: bool = False


class IncompleteTranscriptError(Exception):
    """The transcript is missing, damaged or cut short, so what it does not show proves nothing."""


def transcript_text(events: Iterable[Event]) -> str:
    closed = [*events, Event(kind="end")]
    return "".join(event.model_dump_json(exclude_defaults=True) + "\n" for event in closed)


def read_transcript(path: Path) -> Iterator[Event]:
    """The events, one at a time. Raises `IncompleteTranscriptError` after the last one that can be read."""
    if not path.is_file():
        raise IncompleteTranscriptError("there is no transcript")
    with path.open("rb") as lines:
        for number, line in enumerate(lines, start=1):
            try:
                event = Event.model_validate_json(line)
            except ValidationError as error:
                raise IncompleteTranscriptError(f"line {number} of the transcript is damaged") from error
            if event.kind == "end":
                return
            yield event
    raise IncompleteTranscriptError("the transcript is cut short")


def closing_text(events: Sequence[Event]) -> str:
    """What the agent said last, or nothing."""
    return next((event.text for event in reversed(events) if event.kind == "assistant"), "")
