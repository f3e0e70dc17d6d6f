"""Runs pytest inside the sandbox, where benchlib is absent: this file's text is passed to `python -c`.

The request comes on standard input. Results go to standard output, a JSON line each, marked with the
request's token so that nothing which the tests print can pass for one. The log goes to standard error.

It must work from Python 3.6 and pytest 3.0 on.
"""

import copy
import gc
import json
import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

import pytest
from _pytest import hookspec

_IS_OLD = re.match(r"3\.[0-4]\.", pytest.__version__)
"""It has no `--rootdir`, and its `-o` may take the paths that follow."""
_RANK = {"passed": 0, "skipped": 1, "failed": 2}
_DISTURBING = (
    # They stop early, or run no test.
    "-x", "--exitfirst", "--maxfail", "--max-warnings", "--sw", "--sw-*", "--stepwise*", "--pdb*", "--trace",
    "--co", "--collect-only", "--collectonly", "--setup-only", "--setup-plan", "--fixtures*", "--funcargs",
    "--markers", "--cache-show", "-h", "--help", "-V", "--version",
    # They reorder, repeat, trace or distribute the tests.
    "--lf", "--lfnf", "--last-failed*", "--ff", "--failed-first", "--nf", "--new-first", "--random-order*",
    "--reverse", "--testmon*", "--picked", "--reruns*", "--only-rerun", "--force-flaky", "--flake-*",
    "--count", "--cov", "--cov-*", "--no-cov*", "-n", "--numprocesses", "--maxprocesses", "-d", "--dist",
    "--tx", "-f", "--looponfail", "--forked", "--boxed",
    # They check style, or markers and settings that may belong to absent plugins.
    "--black", "--flake8", "--flakes", "--isort", "--mypy", "--mypy-ignore-missing-imports", "--pep8",
    "--pycodestyle", "--pydocstyle", "--pylint*", "--ruff*", "--strict", "--strict-config",
    "--strict-markers",
    # They rewrite what the tests expect.
    "--snapshot-update", "--inline-snapshot", "--force-regen", "--regen-all", "--accept",
    # They change the ids and reports that prompts quote, or write or send other reports.
    "-v", "--verbose", "--verbosity", "-q", "--quiet", "--tb", "-l", "--showlocals", "--full-trace",
    "--color", "--code-highlight", "--debug", "--junitxml", "--junit-xml", "--html", "--self-contained-html",
    "--report-log", "--pastebin", "--basetemp", "--rootdir", "--confcutdir", "-c", "--config-file",
)  # fmt: skip


class Addopts:
    """Keeps the project's `addopts`, less paths, the options of absent plugins and the `_DISTURBING` ones."""

    def __init__(self) -> None:
        self.kept: list[str] = []
        self.dropped: list[str] = []
        self.absent: set[str] = set()
        # The toolchain switches `addopts` off for commands that lack this plugin.
        self.given = os.environ.get("PYTEST_ADDOPTS", "")
        self.own = os.environ["PYTEST_ADDOPTS"] = re.sub("^-o addopts=", "", self.given)

    def pytest_plugin_registered(self, plugin: object, manager: Any) -> None:
        """`-p NAME` is acted on before any hook can change the arguments."""
        if plugin is not self:
            return
        load = manager.consider_pluginarg

        def load_if_present(name: str) -> None:
            try:
                if name != "no:terminal":
                    load(name)
                    return
            except (ImportError, pytest.UsageError) as error:
                missing = getattr(error.__cause__ or error.__context__ or error, "name", None)
                if not f"{name}.".startswith(f"{missing}.") or name in self.given:
                    raise
            self.absent.add(name)

        manager.consider_pluginarg = load_if_present

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(
        self, early_config: Any, parser: Any, args: "list[str]"
    ) -> "Generator[None, Any, None]":
        os.environ["PYTEST_ADDOPTS"] = self.given
        own = list(early_config.getini("addopts"))
        if not own:
            yield
            return
        rest, options = args[len(own) :], self.options(own)
        harmless = [option for option in options if not self.disturbs(option)]

        def known() -> "list[str]":
            """Sets `args`. A path that follows an option is no part of it."""
            words = []
            for option in harmless:
                parsed, unknown = parser.parse_known_and_unknown_args(option)
                if not unknown:
                    words += option[: len(option) - len(parsed.file_or_dir)]
            args[:] = [*words, *rest]
            return words

        known()
        early = parser.parse_known_args(args, namespace=copy.copy(early_config.option))
        early.confcutdir = early_config.known_args_namespace.confcutdir
        early_config.known_args_namespace = early  # pytest-cov starts from these
        yield
        self.kept = known()  # a conftest.py may have added options
        self.dropped = list(Counter(word for option in options for word in option) - Counter(self.kept))

    def options(self, words: "list[str]") -> "list[list[str]]":
        """Each option with the words that follow it. `-xsk a` is `-x`, `-s` and `-k a`."""
        options: list[list[str]] = [[]]
        for word in words:
            while re.match(r"-[xvqsl][a-zA-Z]", word):
                options.append([word[:2]])
                word = f"-{word[2:]}"
            if word.startswith("-"):
                options.append([])
            options[-1].append(word)
        return [option for option in options if option]

    def disturbs(self, option: "list[str]") -> bool:
        name = option[0].partition("=")[0] if option[0].startswith("--") else option[0][:2]
        if name == "-p":
            return (option[0][2:] or "".join(option[1:2])).strip() in self.absent
        return any(fnmatchcase(name, pattern) for pattern in _DISTURBING)

    def variable(self) -> str:
        if _IS_OLD:
            return self.own
        return f"-o addopts= {joined(self.kept)} {self.own}" if self.kept else self.given


class Recorder:
    """With `each_subtest`, they are sent too, and a skipped one makes its test skipped. Otherwise it does so
    only if no other passed."""

    def __init__(self, token: str, only: "list[str]", each_subtest: bool = False) -> None:
        self.token, self.only, self.each_subtest = token, set(only), each_subtest
        self.results = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        self.here, self.pid, self.encode = os.getcwd(), os.getpid(), json.JSONEncoder().encode  # noqa: PTH109
        self.outcomes: dict[str, str] = {}
        self.texts: dict[str, str] = {}
        self.called: set[str] = set()
        self.subtests: dict[str, list[tuple[str, str, str]]] = {}
        self.unloaded: list[str] = []
        self.expected_failures: list[str] = []

    def send(self, *fields: object) -> None:
        if os.getpid() == self.pid:  # not a child that a test forked
            self.results.write(f"{self.token}{self.encode(fields)}\n")
            self.results.flush()

    def portable(self, text: str) -> str:
        """Each copy of the tree lies elsewhere, and an id or a trace may hold its path."""
        return text.replace(self.here, ".").replace("::()::", "::")  # pytest 3 names the instance too

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.unloaded.append(report.nodeid)
            self.send(report.nodeid, report.outcome, self.portable(report.longreprtext[-20_000:]))

    def pytest_collection_modifyitems(self, items: "list[Any]") -> None:
        if self.only:
            items[:] = [item for item in items if self.is_selected(self.portable(item.nodeid))]

    def is_selected(self, test: str) -> bool:
        return is_among(test, self.only)

    @pytest.hookimpl(tryfirst=True)  # before pytest fails a test for its subtests
    def pytest_runtest_logreport(self, report: Any) -> None:
        """A test is as good as the worst of its set-up, call, subtests and teardown."""
        test, text = report.nodeid, report.longreprtext[-20_000:] if report.failed else ""
        if report.failed:
            self.texts.setdefault(test, text)
        context = getattr(report, "context", None)
        if context:
            words = [context.msg, *(f"{name}={value}" for name, value in context.kwargs.items())]
            label = " ".join(str(word) for word in words if word is not None)[:200]
            self.subtests.setdefault(test, []).append((label, report.outcome, text))
            return
        self.outcomes[test] = worst(self.outcomes.get(test, "passed"), report.outcome)
        if report.skipped and hasattr(report, "wasxfail"):
            self.expected_failures.append(self.portable(test))
        if report.when == "call":
            self.called.add(test)
        if report.when == "teardown" and _IS_OLD:
            self.finish(test)

    @pytest.hookimpl(optionalhook=True)
    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if not _IS_OLD:
            self.finish(nodeid)

    def finish(self, nodeid: str) -> None:
        own = self.outcomes.get(nodeid, "skipped")
        if own == "passed" and nodeid not in self.called:
            own = "skipped"
        test, text = self.portable(nodeid), self.portable(self.texts.get(nodeid, ""))
        subtests = self.subtests.pop(nodeid, [])
        found = {outcome for _, outcome, _ in subtests}
        if "passed" in found and not self.each_subtest:
            found.discard("skipped")
        self.send(test, worst(own, *found), text)
        if subtests and self.each_subtest:
            self.send(test, f"{test}[outside its subtests]", own, text)
            seen: Counter[str] = Counter()
            for label, outcome, report in subtests:
                seen[label] += 1
                name = f"subtest {label}".strip() + (f" #{seen[label]}" if seen[label] > 1 else "")
                self.send(test, f"{test}[{self.portable(name)}]", outcome, self.portable(report))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> "Generator[None, Any, None]":
        outcome = yield
        if not outcome.excinfo:  # or else the session was interrupted
            self.send()


class Collection:
    """Notes the order of definition, and runs the `wanted` tests even if options deselect them.

    Of a file that has ids among `parts`, it keeps only those.
    """

    def __init__(self, wanted: "list[str]", parts: "list[str]") -> None:
        self.wanted, self.parts, self.deselected = set(wanted), set(parts), 0
        self.order: list[str] = []

    def pytest_itemcollected(self, item: Any) -> None:
        self.order.append(item.nodeid)  # before a plugin can shuffle them

    def ignores(self, path: object, config: Any) -> "bool | None":
        root = getattr(config, "rootpath", None) or config.rootdir
        files = (f"{root}/{test.partition('::')[0]}/" for test in self.wanted)
        is_ignoring = config.option.ignore or getattr(config.option, "ignore_glob", None)
        return False if is_ignoring and any(file.startswith(f"{path}/") for file in files) else None

    if "collection_path" in hookspec.pytest_ignore_collect.__code__.co_varnames:  # from pytest 7 on

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, collection_path: Any, config: Any) -> "bool | None":
            return self.ignores(collection_path, config)

    else:

        @pytest.hookimpl(tryfirst=True)
        def pytest_ignore_collect(self, path: Any, config: Any) -> "bool | None":  # type: ignore[misc]
            return self.ignores(path, config)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: "list[Any]") -> "Generator[None, Any, None]":
        cut = {test.partition("::")[0] for test in self.parts}
        items[:] = [
            i for i in items if i.nodeid.partition("::")[0] not in cut or is_among(i.nodeid, self.parts)
        ]
        collected = list(items)
        yield
        # An id that is not there held a date, or names a subtest.
        wanted = self.wanted | {test.partition("[")[0] for test in self.wanted.difference(self.order)}
        left = set(items)
        items += [item for item in collected if item not in left and is_among(item.nodeid, wanted)]
        self.deselected = len(collected) - len(items)


def usable(options: "list[str]") -> "list[str]":
    return [option for option in options if not (_IS_OLD and option == "--rootdir=.")]


def joined(words: "list[str]") -> str:
    return " ".join(map(shlex.quote, words))


def worst(*outcomes: str) -> str:
    return max(outcomes, key=lambda outcome: _RANK.get(outcome, 0))


def is_among(test: str, ids: "set[str]") -> bool:
    """Whether `ids` holds the test, or its function, class or file."""
    test = test.replace("::()::", "::")
    parts = test.partition("[")[0].split("::")
    return test in ids or any("::".join(parts[: n + 1]) in ids for n in range(len(parts)))


def main() -> None:
    if sys.version_info >= (3, 7):  # noqa: UP036
        gc.freeze()  # or the collections with which pytest ends would search all that it imported
    request = json.load(sys.stdin)
    sys.path[0] = os.getcwd()  # noqa: PTH109 - as under `python -m pytest`
    request["arguments"] = usable(request["arguments"])
    sys.argv[:] = ["pytest", *request["arguments"]]
    recorder = Recorder(request.pop("token"), request["only"], each_subtest=True)
    addopts, collection = Addopts(), Collection(request["only"] or request["triggers"], request["parts"])
    status = pytest.main(request["arguments"], [recorder, addopts, collection])
    notes = [f"the project's options deselect {collection.deselected} tests"] if collection.deselected else []
    if addopts.dropped:
        notes.append(f"left out of the project's addopts: {joined(addopts.dropped)}")
    recorder.send(
        {
            "order": [recorder.portable(test) for test in collection.order],
            "unloaded": recorder.unloaded,
            "expected_failures": recorder.expected_failures,
            "notes": notes,
            "env": {"PYTEST_ADDOPTS": addopts.variable()},
        }
    )
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):  # a test may have closed it
            stream.flush()
    os._exit(status)  # an ordinary exit would wait for threads that the tests left running


if __name__ == "__main__":
    main()
