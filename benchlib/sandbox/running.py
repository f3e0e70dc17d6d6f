"""What every sandbox does while a command runs: keep its output, watch its limits, end it on request."""

import json
import os
import selectors
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Literal

from benchlib.records.errors import HarnessError
from benchlib.sandbox.base import Completed, Limits
from benchlib.sandbox.disk import DISK_MB, Disk, note_overrun
from benchlib.sandbox.reaper import descendants

Reason = Literal["time", "memory", "processes", "disk", "closed"]

KILLED = 137
WATCH_SECONDS = 0.05


class Capture:
    """The beginning and the end of a stream, in bounded memory."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept = bytearray()
        self.truncated = False

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if (excess := len(self._kept) - self._limit) > 0:
            del self._kept[self._limit // 2 : self._limit // 2 + excess]
            self.truncated = True

    def __bytes__(self) -> bytes:
        gap, middle = b"\n[... output cut ...]\n", self._limit // 2
        if not self.truncated or self._limit < 4 * len(gap):
            return bytes(self._kept)
        return bytes(self._kept[: middle - len(gap)] + gap + self._kept[middle:])


class Watch:
    """One running command: its output so far, and the reason for which it must end, if any."""

    def __init__(self, limits: Limits, closed: threading.Event) -> None:
        self.limits = limits
        self.stdout, self.stderr = Capture(limits.output_bytes), Capture(limits.output_bytes)
        self.reason: Reason | None = None
        self.disk: Disk | None = None
        self.processes: Callable[[], list[int]] = list
        """Lists the command's processes, where they have no one root."""
        self.has_control_group = False
        """Whether the kernel limits memory and processes."""
        self._closed = closed
        self.restart()

    def restart(self) -> None:
        """Start the clock, so that the time in which a slow sandbox started does not count."""
        self._start = self._measured = time.monotonic()

    def must_end(self, root: int | None = None) -> bool:
        """Check the clock, and what the descendants of the process `root` use."""
        now = time.monotonic()
        if self._closed.is_set():
            self.reason = "closed"
        elif self.reason is None and now - self._start > self.limits.seconds:
            self.reason = "time"
        elif self.reason is None and now - self._measured >= WATCH_SECONDS:
            self._measured = now
            pids = list(descendants(root)) if root else self.processes()
            self.reason = None if self.has_control_group else _exceeded(pids, self.limits)
            if self.reason is None and self.disk:
                self.reason = self.disk.exceeded(pids)
        return self.reason is not None

    def completed(self, exit_code: int) -> Completed:
        if self.reason == "closed" or self._closed.is_set():
            raise HarnessError("the sandbox was closed")
        seconds = time.monotonic() - self._start
        if self.reason is None and self.disk:
            self.reason = self.disk.exceeded([], is_last=True)
        exceeded = None if self.reason == "time" else self.reason
        disk_mb = self.limits.disk_mb or DISK_MB
        if exceeded == "disk":
            note_overrun(disk_mb)
        if exceeded:
            amounts = {
                "memory": f"{self.limits.memory_mb} MB",
                "processes": self.limits.processes,
                "disk": f"{disk_mb} MB",
            }
            self.stderr.add(f"\n[ended at the limit on {exceeded}: {amounts[exceeded]}]\n".encode())
        return Completed(
            exit_code=KILLED if self.reason else exit_code,
            stdout=bytes(self.stdout),
            stderr=bytes(self.stderr),
            seconds=seconds,
            timed_out=self.reason == "time",
            truncated=self.stdout.truncated or self.stderr.truncated,
            exceeded=exceeded,
        )


class Commands:
    """The commands of one sandbox, so that closing it can end them and wait for that."""

    def __init__(self, disk_mb: int | None = None) -> None:
        self._disk_mb = disk_mb
        self._closed = threading.Event()
        self._changed = threading.Condition()
        self._threads: set[int] = set()

    @contextmanager
    def watch(self, limits: Limits) -> Iterator[Watch]:
        try:
            with self._changed:
                if self._closed.is_set():
                    raise HarnessError("the sandbox was closed")
                self._threads.add(threading.get_ident())
            yield Watch(replace(limits, disk_mb=limits.disk_mb or self._disk_mb), self._closed)
        except OSError as error:
            raise HarnessError(f"the sandbox failed: {error}") from error
        finally:
            with self._changed:
                self._threads.discard(threading.get_ident())
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            # A signal handler may close the sandbox on the very thread that runs a command.
            self._changed.wait_for(lambda: self._threads <= {threading.get_ident()}, timeout=60)


@contextmanager
def readable(content: bytes) -> Iterator[IO[bytes]]:
    """A nameless file that a child process reads from its start."""
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield file


def reported(status: IO[bytes], key: str) -> int | None:
    """A number from the JSON lines in which bubblewrap or the reaper tells how a command fares."""
    for line in os.pread(status.fileno(), 4096, 0).split(b"\n")[:-1]:
        if key in (values := json.loads(line)):
            return int(values[key])
    return None


def follow(
    process: "subprocess.Popen[bytes]", watch: Watch, end: Callable[[], None], root: int | None = None
) -> None:
    """Keep the output of `process` until it exits or must end. `end` leaves nothing of it running.

    The limits hold for the descendants of `root`, by default of `process`.
    """
    assert process.stdout and process.stderr
    with process, selectors.DefaultSelector() as streams:

        def read(timeout: float) -> bool:
            ready = streams.select(timeout)
            for stream, _ in ready:
                if chunk := os.read(stream.fd, 1 << 18):
                    stream.data.add(chunk)
                else:
                    streams.unregister(stream.fd)
            return bool(ready)

        try:
            streams.register(process.stdout, selectors.EVENT_READ, watch.stdout)
            streams.register(process.stderr, selectors.EVENT_READ, watch.stderr)
            while process.poll() is None and not watch.must_end(root or process.pid):
                if streams.get_map():
                    read(WATCH_SECONDS)
                else:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(WATCH_SECONDS)
        finally:
            end()
        while read(0):
            pass


def outcome(watch: Watch, status: IO[bytes], command: Sequence[str]) -> Completed:
    return result_of(watch, reported(status, "exit-code"), command)


def result_of(watch: Watch, exit_code: int | None, command: Sequence[str]) -> Completed:
    """The result of a command that was followed. Only one that really ran has a result."""
    if exit_code is None and not watch.must_end():
        cause = bytes(watch.stderr).decode(errors="replace").strip()[-500:] or "it was killed"
        raise HarnessError(f"the sandbox could not run {command[0]}: {cause}")
    return watch.completed(KILLED if exit_code is None else exit_code)


def _exceeded(pids: Sequence[int], limits: Limits) -> Reason | None:
    threads, kilobytes = 0, {}
    for pid in pids:
        counts = _numbers(pid, "status", (b"Threads", b"RssAnon", b"RssShmem", b"VmSwap"))
        threads += counts.pop(b"Threads", 0)
        kilobytes[pid] = sum(counts.values())
        if threads > limits.processes:
            return "processes"
    if sum(kilobytes.values()) > limits.memory_mb * 1024:
        # Forked processes share pages. The exact count is slow, so it only corrects a quick one that is high.
        for pid, quick in kilobytes.items():
            if shares := _numbers(pid, "smaps_rollup", (b"Pss:", b"SwapPss")):
                kilobytes[pid] = min(quick, sum(shares.values()))
            elif not _numbers(pid, "status", (b"RssAnon",)):  # it has ended, and its pages are the others'
                kilobytes[pid] = 0
    return "memory" if sum(kilobytes.values()) > limits.memory_mb * 1024 else None


def _numbers(pid: int, file: str, keys: tuple[bytes, ...]) -> dict[bytes, int]:
    try:
        lines = Path(f"/proc/{pid}/{file}").read_bytes().splitlines()
    except OSError:
        return {}
    return {line.split(b":")[0]: int(line.split()[1]) for line in lines if line.startswith(keys)}
