"""From requirements to exact versions as of a date, with uv."""

import json
import math
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from benchlib.changes.trees import read_file
from benchlib.records.errors import HarnessError, InputError
from benchlib.records.files import write_atomic
from benchlib.sandbox.base import Limits, Sandbox, Toolchain
from benchlib.sandbox.folders import remove_tree, scratch_folder
from benchlib.sandbox.registries import is_index_off, pip_settings, registry_access
from benchlib.subjects.caching import cached, describe, digest
from benchlib.subjects.python.interpreters import Interpreter

PIN = re.compile(r"[A-Za-z0-9][\w.-]*==[\w.!+]+", re.ASCII)  # pytz==2024.1
_KEPT_CACHES = 4
BUILD_LIMITS = Limits(seconds=3600, memory_mb=8192, output_bytes=20_000_000)
COMPILER = Toolchain(
    env={
        # Quick to compile, and as lenient as compilers were when old code was written.
        "CFLAGS": "-O1 -g0 -DNDEBUG -fwrapv -fcommon -Wno-error=implicit-function-declaration "
        "-Wno-error=incompatible-pointer-types -Wno-error=int-conversion",
        "CXXFLAGS": "-O1 -g0 -DNDEBUG -fwrapv",
    }
)
_EARLIEST = {
    # Before then they could not build as today's installers ask them to.
    "setuptools": datetime(2019, 4, 1, tzinfo=UTC),
    "wheel": datetime(2019, 4, 1, tzinfo=UTC),
    # pytest needed it. All its releases were deleted, and published again that day.
    "atomicwrites": datetime(2022, 7, 10, tzinfo=UTC),
}
# An older setuptools does not start on these Pythons, which a user may ask for whatever the commit's date.
_FIRST_SETUPTOOLS = {(3, 9): datetime(2019, 8, 14, tzinfo=UTC), (3, 12): datetime(2023, 1, 24, tzinfo=UTC)}
_UNMET = re.compile(
    r"No solution found|Failed to (download and )?build|Failed to parse|invalid package format"
)
_UNREACHED = re.compile(r"Failed to fetch|error sending request|Request failed after")


def parsed(text: str) -> Requirement | None:
    """The requirement, if it names a package of the index and not a path or an address."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    is_file = re.search(r"\.(whl|zip|tar|t?[gbx]z2?)$", requirement.name)
    return None if requirement.url or is_file else requirement


def name_of(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement.strip(), maxsplit=1)[0])


def _earliest(python: tuple[int, ...]) -> dict[str, datetime]:
    days = [day for since, day in _FIRST_SETUPTOOLS.items() if python >= since]
    return _EARLIEST | {"setuptools": max([_EARLIEST["setuptools"], *days])}


def dated(moment: datetime | None, python: tuple[int, ...] = ()) -> list[str]:
    """uv's options for the index as it was at `moment`."""
    options = []
    if is_index_off():  # otherwise they are left aside: their files have no dates
        links = pip_settings().get("find-links", "").split()
        options += ["--no-index", *(f"--find-links={place}" for place in links)]
    if moment:
        options.append(f"--exclude-newer={moment.isoformat()}")
    for name, earliest in _earliest(python).items():
        if moment and moment < earliest:
            options.append(f"--exclude-newer-package={name}={earliest.isoformat()}")
    return options


def uv_toolchain(interpreter: Interpreter) -> Toolchain:
    """uv in the sandbox, where it may run a package's setup.py."""
    program = Path(find_uv_bin()).resolve()
    env = {"UV": str(program), "UV_NO_CONFIG": "1", "UV_PYTHON_DOWNLOADS": "never", "UV_LINK_MODE": "copy"}
    return interpreter.toolchain() | registry_access() | COMPILER | Toolchain(readable=(program,), env=env)


def cause_in(output: str) -> str:
    lines = [line for line in output.splitlines() if not line.startswith(("warning:", "hint:", "Using "))]
    words = " ".join(" ".join(lines).split())
    return words if len(words) <= 600 else f"{words[:200]} ... {words[-400:]}"


class Unmet(InputError):
    """No versions meet the requirements."""


@dataclass(frozen=True)
class Resolution:
    pins: tuple[str, ...]
    left_out: tuple[str, ...] = ()


@dataclass(frozen=True)
class Resolver:
    interpreter: Interpreter
    sandbox: Sandbox
    moment: datetime | None
    without: Sequence[str] = ()
    """Names that are never chosen, whatever asks for them: the project's own."""
    preferred: Sequence[str] = ()
    """Pins of a lock file. They hold where nothing speaks against them."""
    forced: Sequence[str] = ()
    """Pins that hold against the date and against every requirement."""
    wheels_only: Sequence[str] = ()
    _cache: Path | None = field(default=None, repr=False)

    def resolve(self, needed: Sequence[str], wished: Sequence[str] = ()) -> Resolution:
        """Versions for all that is `needed`, and for what can be had of the `wished`, earliest first."""
        unnamed = tuple(dict.fromkeys(entry for entry in wished if not parsed(entry)))
        wished = _with_first_pins([entry for entry in dict.fromkeys(wished) if entry not in unnamed])
        # A source distribution's code can write to uv's cache, so only equal requests share one.
        key = digest(self.interpreter, needed, wished, self.forced, self.sandbox.name)
        folder = cached("resolutions", key, partial(_describe, self.interpreter, [*needed, *wished]))
        resolver = replace(self, _cache=folder / "uv")
        try:
            return Resolution(resolver._pins([*needed, *wished]), unnamed)
        except Unmet:
            if not wished:
                raise
        # Pins become preferences, which settles all their conflicts in one step.
        exact = {entry: pin for entry in wished if (pin := _pin_of(entry))}
        names = set(map(name_of, exact))
        preferred = [*exact.values(), *(pin for pin in self.preferred if name_of(pin) not in names)]
        loose = [_any_version(entry) if entry in exact else entry for entry in wished]
        found = replace(resolver, preferred=preferred)._halving(needed, loose, is_known_unmet=not exact)
        versions = {name_of(pin): pin.partition("==")[2] for pin in found.pins}
        moved = [
            entry
            for entry in exact
            if name_of(entry) in versions
            and not Requirement(entry).specifier.contains(versions[name_of(entry)], True)
        ]
        return Resolution(found.pins, (*unnamed, *moved, *found.left_out))

    def _halving(self, needed: Sequence[str], wished: list[str], *, is_known_unmet: bool) -> Resolution:
        """Halve a batch that cannot be met, to find the few that are to blame."""
        accepted, left_out, pins = list(needed), list[str](), self._pins(needed)
        batches = [wished]
        while batches:
            batch = batches.pop()
            if not (is_known_unmet and batch is wished):
                with suppress(Unmet):
                    pins = self._pins([*accepted, *batch])
                    accepted += batch
                    continue
            if len(batch) > 1:
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
                continue
            left_out += [entry for entry in batch if entry in wished]
            if _any_version(batch[0]) != batch[0]:
                batches.append([_any_version(batch[0])])
        return Resolution(pins, tuple(left_out))

    def _pins(self, requirements: Sequence[str]) -> tuple[str, ...]:
        if not requirements:
            return ()
        assert self._cache
        tools = uv_toolchain(self.interpreter) | Toolchain(writable=(self._cache,))
        index = tools.env, dated(None), _earliest(self.interpreter.version)
        question = digest(requirements, self.without, self.preferred, self.wheels_only, *index)
        for known in sorted(self._cache.parent.glob(f"{question}-*.json")) if self.moment else ():
            since, until, pins = json.loads(known.read_bytes())
            if self.moment and since <= self.moment.timestamp() <= until:
                return tuple(pins)
        pins, published = self._compiled(requirements, tools)
        if self.moment:
            # An earlier index held only fewer versions, so it gives the same answer if it held these.
            until = min(self.moment, datetime.now(UTC)).timestamp()
            answer = json.dumps([min(published, until), until, pins])
            write_atomic(self._cache.parent / f"{question}-{digest(answer)[:8]}.json", answer)
        return pins

    def _compiled(self, requirements: Sequence[str], tools: Toolchain) -> tuple[tuple[str, ...], float]:
        """The versions, and the Unix time at which the last of their files was published."""
        command = [tools.env["UV"], "pip", "compile", "wanted.txt", "--output-file=pylock.toml", "--quiet"]
        command += ["--no-header", "--no-annotate", "--excludes=without.txt", "--overrides=forced.txt"]
        command += [f"--python={self.interpreter.program}", f"--cache-dir={self._cache}"]
        command += dated(self.moment, self.interpreter.version)
        command += [
            f"--exclude-newer-package={name_of(pin)}=2999-01-01" for pin in self.forced if self.moment
        ]
        command += [f"--only-binary={name}" for name in self.wheels_only]
        lists = {"wanted": requirements, "without": self.without, "forced": self.forced}
        assert self._cache
        with _in_use(self._cache), scratch_folder() as folder:
            for name, lines in lists.items():
                (folder / f"{name}.txt").write_text("\n".join(lines), encoding="utf-8")
            if self.preferred:
                (folder / "pylock.toml").write_text(_as_lock(self.preferred), encoding="utf-8")
            done = self.sandbox.run(command, workspace=folder, toolchain=tools, limits=BUILD_LIMITS)
            if done.ok and (lock := read_file(folder / "pylock.toml")):
                return _locked(lock.content.decode())
        when = f" as of {self.moment:%Y-%m-%d}" if self.moment else ""
        message = (
            f"cannot resolve the packages for Python {self.interpreter.minor}{when}: {cause_in(done.output)}"
        )
        if (
            re.search(r"`pytest-[^`]*` is missing an upload date", done.output)
            and "no versions" in done.output
        ):
            message += " Your package index does not tell when a file was published, so nothing can be dated."
        is_unmet = _UNMET.search(done.output) and not _UNREACHED.search(done.output)
        raise Unmet(message) if is_unmet else HarnessError(message)


def _as_lock(pins: Sequence[str]) -> str:
    """uv prefers the versions that its output file already holds."""
    lines = ['lock-version = "1.0"', 'created-by = "benchlib"']
    for pin in pins:
        lines += ["[[packages]]", f'name = "{name_of(pin)}"', f'version = "{pin.partition("==")[2]}"']
    return "\n".join(lines)


def _locked(lock: str) -> tuple[tuple[str, ...], float]:
    packages = tomllib.loads(lock).get("packages", [])
    files = [file for p in packages for file in (*p.get("wheels", ()), p.get("sdist")) if file]
    times = [file["upload-time"].timestamp() if "upload-time" in file else math.inf for file in files]
    pins = pins_in(f"{package['name']}=={package.get('version', '')}" for package in packages)
    return pins, max(times, default=math.inf)


def pins_in(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(line for line in lines if PIN.fullmatch(line))


def _pin_of(entry: str) -> str | None:
    requirement = Requirement(entry)
    return next(iter(pins_in([f"{requirement.name}{requirement.specifier}"])), None)


def _with_first_pins(entries: Sequence[str]) -> list[str]:
    """A project's lists, each compiled for some Python, may pin one package to several versions."""
    first: dict[str, str] = {}
    return [
        entry
        for entry in entries
        if not _pin_of(entry) or first.setdefault(_any_version(entry), entry) == entry
    ]


def _any_version(entry: str) -> str:
    requirement = Requirement(entry)
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    return name_of(entry) + extras + (f"; {requirement.marker}" if requirement.marker else "")


def _describe(interpreter: Interpreter, requirements: Sequence[str], folder: Path) -> None:
    describe(folder, f"Python {interpreter.minor}: {' '.join(dict.fromkeys(map(name_of, requirements)))}")


@contextmanager
def _in_use(cache: Path) -> Iterator[None]:
    """uv's caches take 10 to 200 MB each and only save time, so all but the latest few are removed."""
    with FileLock(cache.with_suffix(".lock")):
        cache.mkdir(exist_ok=True)
        os.utime(cache)
        yield
    with suppress(OSError):  # another process is at it
        for old in sorted(cache.parent.parent.glob(f"*/{cache.name}"), key=os.path.getmtime)[:-_KEPT_CACHES]:
            with suppress(Timeout), FileLock(old.with_suffix(".lock"), timeout=0):
                remove_tree(aside := old.with_suffix(".old"))
                remove_tree(old.rename(aside))  # uv must never meet half a cache
