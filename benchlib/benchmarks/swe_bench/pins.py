"""Versions that someone knows better than the inference: the row's own install fields, and the user's.

In a folder of environment files, the instance `pallets__flask-5014` of version 2.3 is looked for as
`pallets__flask/5014`, `pallets__flask-5014`, `pallets__flask/2.3` and `pallets__flask`. Each may be a folder
with `environment.yml` or `requirements.txt`, or a file that ends in `.yml` or `.txt`.

The file's Python is used, up to its minor version, and its pip packages are installed. Python 3.0 to 3.5
become 3.6, the oldest that benchlib runs. The file's conda packages only give their versions to what the
project asks for, and all come from the package index. If the file is a full export, benchlib adds only pytest
and what the project needs to run. A package that cannot be had is left out, and is named if the instance
fails.

An entry of a settings file takes `python`, `packages`, `versions`, `env`, `install` (shell commands),
`pytest_options`, `roots` (where the project is imported from) and `image`.
"""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, create_model

from benchlib.benchmarks.swe_bench.rows import Row
from benchlib.records.errors import InputError, suggestion
from benchlib.records.files import read_text
from benchlib.records.settings import read_yaml, validated
from benchlib.subjects.python.inference import Overrides
from benchlib.subjects.python.interpreters import OLDEST
from benchlib.subjects.python.resolving import name_of, parsed, pins_in

_FILES = ("/environment.yml", "/environment.yaml", "/requirements.txt", ".yml", ".yaml", ".txt")
_CONDA = re.compile(r"(?:[\w/-]+::)?([\w.-]+)==?(\d[\w.!+]*)(?:=(.*))?")  # numpy=1.25.2=py39h5f9d8c6_0
_INSTALLS = re.compile(r"\b(pip3?|uv|poetry|pdm) +(pip +)?(install|sync)\b")  # python -m pip install -e .
_SYSTEM = re.compile(r"\b(apt|apt-get|yum|dnf|apk|conda|mamba|sudo)\b")  # they need root, or conda itself
_VARIABLE = re.compile(r"([A-Z_][A-Z\d_]*)=([^$`]*)")  # MPLBACKEND=agg
_WITH_VALUE = ("-W", "-o", "-p", "-m", "--import-mode", "--asyncio-mode", "--ds", "--doctest-glob")
_FLAGS = ("--doctest-modules", "--doctest-plus", "--runslow", "--run-slow")


class Pins(Overrides):
    """One entry of a settings file."""

    env: Mapping[str, str] = {}
    """Variables for the tests."""
    image: str | None = None
    """In place of the row's own. `{instance_id}`, `{owner}`, `{name}` and `{number}` are filled in."""

    def __or__(self, other: "Pins") -> "Pins":
        """`other` wins, package by package."""
        values = {name: getattr(other, name) for name in other.model_fields_set}
        later = set(map(name_of, (*other.versions, *other.packages)))
        for key in ("packages", "versions"):
            earlier = (entry for entry in getattr(self, key) if name_of(entry) not in later)
            values[key] = (*earlier, *getattr(other, key))
        return self.model_copy(update=values | {"env": {**self.env, **other.env}})


class UserPins:
    """A settings file whose keys are `owner/name`, `owner/name@version` or an instance's id, or a folder of
    environment files. The narrower key wins."""

    def __init__(self, path: Path, rows: Sequence[Row]) -> None:
        self._path, self._entries = path, dict[str, Pins]()
        if path.is_dir():
            if not any(map(self._file_of, rows)):
                example = f"{_stems(rows[0])[0]}/environment.yml"
                raise InputError(f"{path}: no instance has an environment file here, such as {example}")
            return
        values = read_yaml(path)
        # As fields of a model, the entries get the line numbers and hints of any other settings file.
        fields: dict[str, Any] = {f"entry_{n}": (Pins, Field(alias=key)) for n, key in enumerate(values)}
        self._entries = dict(
            zip(
                values, dict(validated(create_model("Entries", **fields), values, path)).values(), strict=True
            )
        )
        known = {key for row in rows for key in _keys(row)}
        if known.isdisjoint(self._entries):
            first = next(iter(self._entries), "")
            raise InputError(
                f"{path}: {first!r} is no repository or instance here. {suggestion(first, known)}"
            )

    def of(self, row: Row) -> Pins:
        if file := self._file_of(row):
            return frozen(read_text(file, limit=2**20), file)
        pins = Pins()
        for key in _keys(row):
            pins |= self._entries.get(key, Pins())
        return pins

    def _file_of(self, row: Row) -> Path | None:
        files = (self._path / f"{stem}{ending}" for stem in _stems(row) for ending in _FILES)
        return None if self._entries else next(filter(Path.is_file, files), None)


def _keys(row: Row) -> tuple[str, ...]:
    return row.repo, f"{row.repo}@{row.version}", row.instance_id


def _stems(row: Row) -> tuple[str, ...]:
    """SWE-bench's own comes first: `pallets__flask/5014`."""
    project, number = row.repo.replace("/", "__"), row.instance_id.rpartition("-")[2]
    return f"{project}/{number}", row.instance_id, f"{project}/{row.version}", project


def frozen(text: str, place: str | Path) -> Pins:
    """What `conda env export` or `pip freeze` printed.

    conda's packages only give versions to what is installed anyway: the package index may know their names
    as something else.
    """
    conda, pip = list[Any](), text.splitlines()
    if re.search(r"^dependencies:", text, re.M):
        try:
            conda = list(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["dependencies"])
            pip = [str(line) for entry in conda if isinstance(entry, dict) for line in entry.get("pip") or ()]
        except (yaml.YAMLError, TypeError) as error:
            raise InputError(
                f"{place}: not a conda environment file: {' '.join(str(error).split())}"
            ) from error
    elif str(place).endswith((".yml", ".yaml")):
        raise InputError(f"{place}: not a conda environment file: the key 'dependencies' is missing")
    found = [match for entry in conda if isinstance(entry, str) and (match := _CONDA.fullmatch(entry))]
    versions = {name_of(m[1]): f"{m[1]}=={m[2]}" for m in found if not m[3] or "py" in m[3]}
    wanted = _requirements(line.partition(" #")[0].strip() for line in pip)
    versions |= {name_of(pin): pin for pin in pins_in(wanted)}
    values: dict[str, Any] = {
        "versions": [pin for name, pin in versions.items() if name != "python"],
        "packages": [name_of(entry) if pins_in([entry]) else entry for entry in wanted],
    }
    if python := next((match[2] for match in found if match[1] == "python"), None):
        values["python"] = _minor(python)
    if any(match[1] == "python" and match[3] for match in found):  # only an export names builds
        values["exact"] = True
    return validated(Pins, values, place if isinstance(place, str) else f"{place}, dependencies")


def _minor(version: str) -> str:
    """SWE-bench ran early Django on 3.5. The gold patch shows whether a later Python will do."""
    minor = ".".join(version.split(".")[:2])
    return f"3.{OLDEST}" if minor in (f"3.{older}" for older in range(OLDEST)) else minor


def _requirements(entries: Iterable[str]) -> list[str]:
    return [entry for entry in entries if parsed(entry) and not entry.endswith((".txt", ".yml", ".yaml"))]


def own_pins(row: Row) -> Pins:
    """SWE-rebench's exact versions if the row has them, or else its commands. Raises `InputError`."""
    config, place = row.install_config, row.instance_id
    pins = validated(Pins, {"python": _minor(config.python)} if config.python else {}, place)
    if row.requirements or row.environment:
        pins |= frozen(row.environment, place)
        return pins | frozen("\n".join(row.requirements), place) | Pins(exact=True)
    named = [*config.packages.split(), *(word for entry in config.pip_packages for word in _words(entry))]
    commands = [f"pip install -r {shlex.quote(path)}" for path in config.reqs_path]
    commands += [*config.pre_install, *config.install, *row.rebuild_cmds]
    installs = [command for command in commands if _INSTALLS.search(command) and not _SYSTEM.search(command)]
    return pins | Pins(packages=tuple(_requirements(named)), install=tuple(installs))


def test_settings(row: Row) -> Pins:
    """The variables and the pytest options of the row's test command that bear on outcomes."""
    env, options = dict(row.install_config.env_vars), list[str]()
    for command in (*row.install_config.test_cmd, *row.test_cmds):
        words = _words(command)
        start = next((n for n, word in enumerate(words) if word.endswith(("pytest", "py.test"))), len(words))
        env |= {found[1]: found[2] for word in words[:start] if (found := _VARIABLE.fullmatch(word))}
        for word, following in zip(words[start + 1 :], [*words[start + 2 :], ""], strict=False):
            if word in _WITH_VALUE and following != "no:cacheprovider":
                options += [word, following]
            elif word in _FLAGS or ("=" in word and word.partition("=")[0] in _WITH_VALUE):
                options.append(word)
    env.pop("PATH", None)
    return Pins(env=env, pytest_options=tuple(options))


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return command.split()
