"""The JSON objects in a transcript file: its lines, the items of its list, or the one object that it is."""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from benchlib.records.files import MAX_BYTES, recognised
from benchlib.transcripts.events import Event, IncompleteTranscriptError

Json = dict[str, Any]
MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
"""What a reader raises when a record is not as its format has it."""
_LINE = re.compile(r"(.*)\n?")  # "{}\n"


def text_in(path: Path) -> str:
    """The file's text, gzipped or not."""
    if not path.is_file():
        raise IncompleteTranscriptError("there is no transcript")
    too_large = IncompleteTranscriptError(f"the transcript is over the limit of {MAX_BYTES:,} bytes")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    raw = path.read_bytes()
    if raw.startswith(b"\x1f\x8b"):
        try:
            with gzip.open(path) as stream:
                size = 0
                while size <= MAX_BYTES and (chunk := stream.read(1 << 22)):  # before any is kept in memory
                    size += len(chunk)
            if size > MAX_BYTES:
                raise too_large
            raw = gzip.decompress(raw)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise IncompleteTranscriptError("the gzip file is damaged or cut short") from error
    return str(recognised(raw))


def records_in(text: str) -> Iterator[Json]:
    """After the last one, it raises `IncompleteTranscriptError` if a line was damaged."""
    if not text or text.isspace():
        raise IncompleteTranscriptError("the transcript is empty")
    try:
        whole = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        lines = _LINE.finditer(text.replace("\r\n", "\n").replace("\r", "\n"))
        return line_records(line[1] for line in lines)
    return (item for item in (whole if isinstance(whole, list) else [whole]) if isinstance(item, dict))


def line_records(lines: Iterable[str | bytes]) -> Iterator[Json]:
    """After the last one, it raises `IncompleteTranscriptError` if a line was damaged."""
    damaged = 0
    for number, line in enumerate(lines, start=1):
        try:
            record = json.loads(line.removeprefix("\ufeff") if isinstance(line, str) else line)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            yield record
        elif line.strip():
            damaged = damaged or number
    if damaged:
        raise IncompleteTranscriptError(f"line {damaged} of the transcript is damaged")


def converted(records: Iterable[Json], convert: Callable[[Json], Iterable[Event]]) -> Iterator[Event]:
    """Each record's events. A misshapen record is reported after the last, so that it hides no other."""
    misshapen = 0
    for number, record in enumerate(records, start=1):
        try:
            yield from list(convert(record))
        except MISSHAPEN:
            misshapen = misshapen or number
    if misshapen:
        raise IncompleteTranscriptError(f"record {misshapen} of the transcript is damaged")


def only(records: Iterable[Json]) -> Json:
    """The one record of a format that holds a whole run in it."""
    found = list(records)
    if len(found) != 1:
        raise IncompleteTranscriptError(f"the file holds {len(found):,} runs, and not one")
    return found[0]


def cut_short() -> IncompleteTranscriptError:
    return IncompleteTranscriptError("the transcript is cut short")
