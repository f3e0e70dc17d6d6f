"""Reading the scripts of package.json: which test runner they start, where, and with which options."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from benchlib.subjects.javascript.manifests import Workspace, scripts_of
from benchlib.subjects.javascript.runners import (
    AvaRunner,
    JasmineRunner,
    JestRunner,
    MochaRunner,
    NodeTestRunner,
    ScriptRunner,
    VitestRunner,
)

RUNNERS: dict[str, type[ScriptRunner]] = {
    "vitest": VitestRunner,
    "jest": JestRunner,
    "mocha": MochaRunner,
    "ava": AvaRunner,
    "jasmine": JasmineRunner,
}
_MANAGERS = ("npm", "yarn", "pnpm", "bun")
_NO_WRAPPERS = ("eslint", "prettier", "echo", "rm", "rimraf", "tsc", "if", "[", "[[", "command", "which")
_SEVERAL = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")
# `jest`, `node_modules/.bin/_mocha`, `./node_modules/vitest/dist/cli.js`
_RUNNER = re.compile(
    r"(?:(?:.*/)?_?|.*node_modules/(?=\w+/))(vitest|jest|mocha|ava|jasmine)(?:\.[cm]?js|(?<=\w)/(?:bin|dist)/.*)?"
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")  # NODE_ENV=test
_COMPUTED = re.compile(r"^PATH=|`|\$(?!\{?NODE_OPTIONS\b(?!:))")  # ROOT=$(pwd)
_COMMENT = re.compile(r"(^|\s)#.*")  # ava  # all tests
_STARTS_TESTS = re.compile(rf"{'|'.join(RUNNERS)}|--test\b")  # c8 mocha
_DEEPEST = 4
_Command = tuple[tuple[str, ...], dict[str, str]]
"""Its words and its variables."""
_TAKES_VALUE = (
    "-c", "--config", "--root", "--rootDir", "--dir", "--project", "--projects", "--selectProjects", "--env",
    "--environment", "--mode", "--pool", "--workspace", "--exclude", "--ignore", "-r", "--require",
    "--import", "--loader", "--experimental-loader", "--file", "--extension", "--spec", "--opts",
    "--compilers", "-u", "--ui", "-t", "--timeout", "--testTimeout", "--test-timeout", "-s", "--slow", "-g",
    "--grep", "-f", "--fgrep", "-n", "--node-option", "--globals", "--retries", "--retry", "--conditions",
    "-C", "--testPathPattern", "--testPathIgnorePatterns", "--testRegex", "--testMatch", "--testEnvironment",
    "--testNamePattern", "--roots", "-R", "--reporter", "--reporters", "-O", "--reporter-option",
    "--reporter-options", "--outputFile", "-j", "--jobs", "--maxWorkers", "--shard", "--test-reporter",
    "--test-reporter-destination", "--test-concurrency", "--coverageDirectory", "--coverageReporters",
    "--coverageProvider", "--collectCoverageFrom", "--env-file", "-m", "--match", "-T", "--concurrency",
    "--node-arguments", "--preset", "--setupFiles*", "--globalSetup", "--testRunner", "--transform",
    "--test-name-pattern", "--test-skip-pattern", "--disable-warning", "--watch-*s", "--watch-ignore",
    "--coverage.provider", "--coverage.reporter", "--coverage.*clude", "--outputFile.*", "--helper",
)  # fmt: skip
_NO_PATH = re.compile(r"\d+%?|true|false")  # the values in `-w 50% --threads false`
_VALUE_ONLY_IN = {"-u": "mocha", "--ui": "mocha", "--globals": "mocha", "-C": "node", "-f": "mocha"}
_DISTURBING = (
    # They watch, stop early, rewrite snapshots, or choose the tests by git.
    "--watch*", "-w", "--run", "--bail", "-b", "--no-bail", "--update*", "--changed*", "--onlyChanged", "-o",
    "--inspect*", "--shard", "--passWithNoTests", "--ci", "--forceExit", "--test", "--fail-fast*",
    # They measure coverage, choose reporters, or run in parallel.
    "--*overage*", "--reporter*", "-R", "-O", "--outputFile*", "--json", "--color*", "--test-reporter*",
    "--maxWorkers", "--runInBand", "--parallel", "-j", "--jobs", "--test-concurrency", "--concurrency",
    "--tap", "--random*",
)  # fmt: skip


@dataclass(frozen=True)
class Step:
    """One command that a script comes to run."""

    folder: str
    words: tuple[str, ...]
    env: dict[str, str] = field(default_factory=dict)
    script: str = ""


def steps_of(workspace: Workspace, folder: str, script: str, above: tuple[str, ...] = ()) -> Iterator[Step]:
    """With the scripts that it calls written out, and its `pre` script first."""
    scripts = scripts_of(workspace.packages.get(folder, {}))
    if script not in scripts or f"{folder}:{script}" in above:
        return
    above = (*above, f"{folder}:{script}")
    yield from steps_of(workspace, folder, f"pre{script}", above)
    here = folder

    def read(path: str) -> bytes:
        return workspace.read(f"{here}/{path}")

    for words, env in _written_out(scripts[script], read, {}):
        if words[0] == "cd" and len(words) > 1:
            here = posixpath.normpath(f"{here}/{words[1]}")
        elif called := _called(words, list(scripts_of(workspace.packages.get(here, {})))):
            for name, extra in called:
                inner = list(steps_of(workspace, here, name, above))
                for step in inner:
                    more = extra if step is inner[-1] else ()
                    yield replace(step, words=(*step.words, *more), env=env | step.env)
        else:
            yield Step(here, words, env, script)


def _written_out(
    script: str, read: Callable[[str], bytes], exported: dict[str, str], depth: int = 0
) -> Iterator[_Command]:
    """With the shell scripts written out that it sources or that start tests. `exported` is added to."""
    for words, env in _commands(script):
        inner = _inner_script(words, read) if depth < _DEEPEST else ""
        if words[0] == "export":
            # What a command or the machine decides, as in `$(pwd)` or `$PWD/bin:$PATH`, is not known here.
            known = (word for word in words[1:] if _ASSIGNMENT.match(word) and not _COMPUTED.search(word))
            exported.update(map(_assigned, known))
        elif words[0] in ("source", "."):
            yield from _written_out(inner, read, exported, depth + 1)
        elif _STARTS_TESTS.search(inner):
            yield from _written_out(inner, read, exported | env, depth + 1)
        elif not (words[0] == "cd" and "$" in "".join(words)):  # cd "$(dirname "$0")/.."
            yield words, exported | env


def _inner_script(words: Sequence[str], read: Callable[[str], bytes]) -> str:
    is_shell = words[0] in ("sh", "bash", "source", ".")
    if is_shell and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):  # bash -ec "ava"
        return words[2]
    path = next((word for word in words[is_shell:] if not word.startswith("-")), "")
    if not (is_shell or path.endswith(".sh")):
        return ""
    lines = read(path).decode(errors="replace").replace("\\\n", " ").splitlines()
    # Line by line, so that a quote in a comment or a here-document spoils no other.
    return " ; ".join(line for line in (_COMMENT.sub("", line) for line in lines) if any(_commands(line)))


def _assigned(word: str) -> tuple[str, str]:
    name, _, value = word.partition("=")
    return name, re.sub(r"\$\{?\w+\}?", "", value).strip()  # without $NODE_OPTIONS


def _commands(script: str) -> Iterator[_Command]:
    lexer = shlex.shlex(script.replace(" 2>", " >"), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words: list[str] = []
    env: dict[str, str] = {}
    try:
        tokens = [*lexer, ";"]
    except ValueError:  # an open quote
        return
    for token in tokens:
        if token and set(token) <= set(";&|()<>"):
            if words:
                yield tuple(words), env
            words, env = [], {}
        elif not words and _ASSIGNMENT.match(token):
            env.update([_assigned(token)])
        elif words or token not in ("cross-env", "env"):
            words.append(token)


def _called(words: Sequence[str], scripts: Sequence[str]) -> list[tuple[str, tuple[str, ...]]]:
    """The scripts that a command runs, each with the arguments that it passes on."""
    for at, word in enumerate(words):
        rest = words[at + 1 :]
        if word in _SEVERAL:
            patterns = [pattern.removeprefix("npm:") for pattern in rest]
            return [(name, ()) for pattern in patterns for name in scripts if fnmatchcase(name, pattern)]
        if word == "bun" and rest[:1] == ("test",):
            return []  # Bun's own runner
        if word in _MANAGERS or (word == "node" and rest[:1] == ("--run",)):
            rest = [
                part for part in rest if part not in ("run", "run-script", "--run", "-s", "--silent", "--")
            ]
            return [(rest[0], tuple(rest[1:]))] if rest and rest[0] in scripts else []
    return []


def runner_in(step: Step, root: str) -> ScriptRunner | None:
    """The runner that `step` starts, even through a wrapper such as `c8` or `npx`."""
    words, env = list(step.words), dict(step.env)
    folder = posixpath.normpath(f"{root}/{step.folder}")
    if folder.startswith("..") or words[0] in _NO_WRAPPERS:
        return None
    for at, word in enumerate(words):
        if word in ("node", "tsx") and "--test" in words[at:]:
            options, paths = _sorted(words[at + 1 :], "node")
            loader = ["--import", "tsx"] if word == "tsx" else []
            return NodeTestRunner(folder=folder, options=(*loader, *options), paths=paths, env=env)
        if (found := _RUNNER.fullmatch(word)) and words[at + 1 : at + 2] not in (["bench"], ["typecheck"]):
            if "node" in words[:at]:
                flags = [flag for flag in words[words.index("node") + 1 : at] if "--inspect" not in flag]
                env["NODE_OPTIONS"] = " ".join([env.get("NODE_OPTIONS", ""), *flags]).strip()
            rest = words[at + 1 :]
            options, paths = _sorted(
                rest[1:] if rest[:1] in (["run"], ["watch"], ["dev"]) else rest, found[1]
            )
            return RUNNERS[found[1]](folder=folder, options=options, paths=paths, env=env)
    return None


def _sorted(words: Sequence[str], runner: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The options that are kept, and the paths."""
    options, paths, waiting = list[str](), list[str](), [word for word in words if word != "--"]
    while waiting:
        word = waiting.pop(0)
        if not word.startswith(("-", "JASMINE_CONFIG_PATH=")):
            paths += [] if "$" in word[:-1] or word == "run" or _NO_PATH.fullmatch(word) else [word]
            continue
        has_value = any(fnmatchcase(word, pattern) for pattern in _TAKES_VALUE)
        has_value &= _VALUE_ONLY_IN.get(word, runner) == runner
        has_value &= not (runner == "ava" and word in ("-s", "-t"))
        has_value = bool(waiting) and "=" not in word and bool(has_value or _NO_PATH.fullmatch(waiting[0]))
        option = [word, waiting.pop(0)] if has_value else [word]
        name = word.partition("=")[0]
        is_own = name in ({"jest": ("-i", "-u"), "vitest": ("-u", "--ui"), "ava": ("-u",)}.get(runner, ()))
        if not is_own and not any(fnmatchcase(name, pattern) for pattern in _DISTURBING):
            options += option
    return tuple(options), tuple(paths)
