"""The lists of packages that a project keeps, and which of them its tests need."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from email.message import Message
from pathlib import PurePosixPath
from posixpath import normpath

from packaging.utils import canonicalize_name

from benchlib.subjects.python.manifests import Manifests, listed, poetry_specifier, table
from benchlib.subjects.python.project import parse_python
from benchlib.subjects.python.resolving import name_of, parsed

_FILES = (
    "*requirements*.txt", "*requirements*.in", "*requirements*/*.txt", "*requirements*/*.in", "reqs/*.txt",
    "[Tt]est*/*requirements*.txt", "[Tt]est*/requirements/*.txt", "*ci/*requirements*.txt",
    "tools/*requirements*.txt", ".github/*requirements*.txt",
)  # fmt: skip
_FOR_RUNNING = re.compile(r"file:requirements([-/](default|base|main|common|prod))?\.(txt|in)")
_FOR_TESTS = {"test", "tests", "testing", "pytest", "unittest", "unit"}
_FOR_WORK = {"dev", "devel", "develop", "development", "ci"}
_OLDEST = {"min", "minimal", "minimum", "oldest", "lowest", "old"}
_FOR_ELSE = {
    "all", "full", "complete", "extra", "extras", "optional", *_OLDEST,
    "nightly", "upstream", "doc", "docs", "lint", "mypy", "typing", "types", "gpu", "cuda", "e2e",
    "integration", "downstream", "benchmark", "benchmarks", "mpl", "random", "mysql", "oracle", "postgres",
}  # fmt: skip
_TOOLS = re.compile(
    r"(types-.*|.*-stubs|flake8.*|.*mypy.*|sphinx.*|.*-sphinx.*|mkdocs.*|jupyter.*|tox.*|pre-commit.*|"
    r"black|ruff|isort|pylint|pyright|ty|bandit|pydocstyle|pycodestyle|codespell|furo|nox|twine|build|hatch|"
    r"poetry|pdm|uv|maturin|bump.*version|tbump|towncrier|pip-tools|pip-audit|codecov|coveralls|ipython|ipdb|"
    r"pdbpp|pdoc3?|notebook|asv|prek|pytest-(sugar|randomly|random-order|flake8|black|pylint|pep8|watch))"
)
"""No test needs them, unless it imports them."""


class Requirements:
    """Every list under a name such as `extra:test`, `group:dev`, `file:requirements.txt` or `tox:test`.

    An entry is a requirement, or the name of another list after `@`.
    """

    def __init__(self, manifests: Manifests, metadata: Message | None = None) -> None:
        self._manifests = manifests
        self.name = canonicalize_name(metadata["Name"] or "") if metadata else manifests.name
        self._lists: dict[str, list[str]] = defaultdict(list)
        own = _of_metadata(metadata) if metadata else _of_packaging(manifests)
        for name, entries in (*own, *_of_groups(manifests), *_of_tox(manifests), *_of_nox(manifests)):
            self._add(name, entries)
        for path in sorted(path for pattern in _FILES for path in manifests.folder.glob(pattern)):
            self._read(path.relative_to(manifests.folder).as_posix())

    def for_running(self) -> list[str]:
        """What the packaging states; without that, requirements.txt."""
        in_files = self._expanded(filter(_FOR_RUNNING.fullmatch, self._lists))
        return self._expanded(["own"]) or [
            entry for entry in in_files if not _TOOLS.fullmatch(name_of(entry))
        ]

    def for_tests(self) -> list[str]:
        """The lists that are named for tests; without any, those for development."""
        for purpose in (_FOR_TESTS, _FOR_WORK):
            names = [name for name in self._lists if _words(name) & purpose and not _words(name) & _FOR_ELSE]
            names.sort(key=lambda name: name.endswith(".in"))  # its compiled .txt has the versions
            entries = [entry for entry in self._expanded(names) if not _TOOLS.fullmatch(name_of(entry))]
            if {name_of(entry) for entry in entries} - {name_of(entry) for entry in self.for_running()}:
                return entries
        return []

    def mentioned(self) -> dict[str, str]:
        """Every package that any list names, with its first requirement outside a list of oldest versions."""
        usual = self._expanded(name for name in self._lists if not _words(name) & _OLDEST)
        entries = [*usual, *(name_of(entry) for entry in self._expanded(list(self._lists)) if parsed(entry))]
        return {name_of(entry): entry for entry in reversed(entries) if parsed(entry)}

    def _add(self, name: str, entries: Iterable[object], folder: str = ".") -> None:
        self._lists[name] += [
            found
            for entry in entries
            if isinstance(entry, str)
            for found in self._entries(entry.strip(), folder)
        ]

    def _entries(self, line: str, folder: str) -> Iterator[str]:
        line = re.sub(r"\s--hash\S*( \w+:\w+)?", "", line).strip()
        if included := re.fullmatch(r"(?:-r|--requirement)[ =]*(\S+)", line):  # -r base.txt
            yield f"@{self._read(normpath(f'{folder}/{included[1]}'))}"
        elif itself := re.fullmatch(r"(?:-e *)?([\w.-]+?|\./)\s*(?:\[(.*)\].*)?", line):  # -e .[test]
            if itself[1].strip("./") and name_of(itself[1]) != self.name:
                yield from [] if line.startswith("-") else [line]
            else:
                yield from (
                    f"@extra:{canonicalize_name(extra)}" for extra in re.findall(r"[\w.-]+", itself[2] or "")
                )
        elif line and not line.startswith("-") and not (self.name and name_of(line) == self.name):
            yield line

    def _read(self, path: str) -> str:
        if (name := f"file:{path}") not in self._lists:
            self._lists[name] = []
            lines = listed(self._manifests.text(path).replace("\\\n", " "))
            self._add(name, lines, str(PurePosixPath(path).parent))
        return name

    def _expanded(self, names: Iterable[str]) -> list[str]:
        seen: set[str] = set()

        def entries(name: str) -> Iterator[str]:
            if name not in seen:
                seen.add(name)
                for entry in self._lists.get(name, ()):
                    yield from entries(entry[1:]) if entry.startswith("@") else [entry]

        return list(dict.fromkeys(entry for name in names for entry in entries(name)))


_Lists = Iterator[tuple[str, Sequence[object]]]


def _words(name: str) -> set[str]:
    return set(re.split(r"[^a-z0-9]+", name.partition(":")[2].lower()))


def _of_metadata(metadata: Message) -> _Lists:
    for entry in metadata.get_all("Requires-Dist", []):
        # pytest; python_version < "3.8" and extra == "test"
        extra = re.compile(r"""extra *== *["']([^"']+)["']""")
        for name in [f"extra:{canonicalize_name(name)}" for name in extra.findall(entry)] or ["own"]:
            always = extra.sub('python_version > "0"', entry)
            yield name, [re.sub(r""" *; *python_version > "0"$""", "", always)]


def _of_packaging(manifests: Manifests) -> _Lists:
    """Stands in for the metadata of a project that has no build, or whose build fails."""
    project = table(manifests.pyproject, "project")
    yield "own", listed(project.get("dependencies"))
    yield "own", _of_poetry(table(manifests.pyproject, "tool", "poetry", "dependencies"))
    for options in (table(manifests.setup_cfg, "options"), manifests.setup_py):
        yield "own", listed(options.get("install_requires"))
    extras = table(manifests.setup_cfg, "options.extras_require") | table(
        manifests.setup_py, "extras_require"
    )
    for name, entries in (extras | table(project, "optional-dependencies")).items():
        yield f"extra:{canonicalize_name(name)}", listed(entries)


def _of_groups(manifests: Manifests) -> _Lists:
    tools = table(manifests.pyproject, "tool")
    groups = table(tools, "pdm", "dev-dependencies") | table(manifests.pyproject, "dependency-groups")
    for name, entries in groups.items():
        included = [table(entry).get("include-group") for entry in listed(entries)]
        links = [f"@group:{canonicalize_name(str(other))}" for other in included if other]
        yield f"group:{canonicalize_name(name)}", listed(entries) + links
    for tool in ("uv", "rye"):
        yield "group:dev", listed(table(tools, tool).get("dev-dependencies"))
    yield "group:dev", _of_poetry(table(tools, "poetry", "dev-dependencies"))
    yield "group:dev", list(table(manifests.toml("Pipfile"), "dev-packages"))
    for name, group in table(tools, "poetry", "group").items():
        yield f"group:{canonicalize_name(name)}", _of_poetry(table(group, "dependencies"))
    for name, env in (table(tools, "hatch", "envs") | table(manifests.toml("hatch.toml"), "envs")).items():
        keys = {
            "dependencies": "",
            "extra-dependencies": "",
            "features": "@extra:",
            "dependency-groups": "@group:",
        }
        yield f"hatch:{'dev' if name == 'default' else name}", _prefixed(table(env), keys)
    for options in (table(manifests.setup_cfg, "options"), manifests.setup_py):
        yield "setup:test", listed(options.get("tests_require"))


def _of_poetry(dependencies: dict[str, object]) -> list[str]:
    entries = []
    for name, stated in dependencies.items():
        details = table(stated) or {"version": stated}
        if name != "python" and not any(map(details.get, ("optional", "path", "git", "url"))):
            extras = f"[{','.join(listed(details['extras']))}]" if details.get("extras") else ""
            version = details.get("version")
            entries.append(name + extras + (poetry_specifier(version) if isinstance(version, str) else ""))
    return entries


def _of_tox(manifests: Manifests) -> _Lists:
    """The default environment. A line for some factors only, such as `py27: mock`, counts as a mention."""
    keys = {"deps": "", "extras": "@extra:", "dependency_groups": "@group:"}
    for env in (
        table(manifests.ini("tox.ini") or manifests.setup_cfg, "testenv"),
        table(manifests.pyproject, "tool", "tox", "env_run_base"),
        table(manifests.toml("tox.toml"), "env_run_base"),
    ):
        for entry in _prefixed(env, keys):
            entry = re.sub(r"\{tox_?(inidir|root)\}/", "", entry)
            if "{" not in entry and (conditional := re.fullmatch(r"[\w!,. -]+: +(.*)", entry)):
                yield "tox:some", [conditional[1]]
            elif "{" not in entry:
                yield "tox:test", [entry]


def _prefixed(env: dict[str, object], keys: dict[str, str]) -> list[str]:
    return [
        f"{prefix}{canonicalize_name(name.strip())}" if prefix else name
        for key, prefix in keys.items()
        for entry in listed(env.get(key))
        if isinstance(entry, str)
        for name in (entry.split(",") if prefix else [entry])
    ]


def _of_nox(manifests: Manifests) -> _Lists:
    """The literal arguments of `session.install`, under the session's name."""
    module = parse_python(manifests.text("noxfile.py").encode())
    for session in () if isinstance(module, str) else module.body:
        for call in ast.walk(session) if isinstance(session, ast.FunctionDef) else ():
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("session.install"):
                words = "\n".join(
                    str(word.value) if isinstance(word, ast.Constant) else "-" for word in call.args
                )
                yield (
                    f"nox:{getattr(session, 'name', '')}",
                    re.sub(r"(?m)^(-[rce]|--\S+)\n", r"\1 ", words).splitlines(),
                )
