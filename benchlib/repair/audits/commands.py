"""The simple commands in a tool call. This is no shell: it reads what agents commonly type."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from benchlib.transcripts.events import Event

# As in "cat <<EOF\ntext\nEOF".
_HEREDOC = re.compile(r"""(?ms)(?<!<)<<-?\s*(['"]?)(\w+)\1([^\n]*)\n(.*?)(?:^\s*\2\s*$|\Z)""")
# As in `ls "a b" && pwd`.
_TOKEN = re.compile(
    r"""\#[^\n]*|\$\(|&&|\|\||\d?>&\d|[\d&]?>>?|[;|&\n()`<]|"""
    r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s;|&()`<>'"\\])+""",
    re.DOTALL,
)
# As in `'a b'`.
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)""", re.DOTALL)
# As in `2>&1`.
_IGNORED = re.compile(r"#.*|\d?>&\d|<")
_SEPARATORS = {"$(", "&&", "||", ";", "|", "&", "\n", "(", ")", "`"}
# As in `DEBUG=1`.
_WRAPPER = re.compile(
    r"\w+=.*|sudo|env|time|timeout|nice|nohup|exec|then|else|do|if|while|[!{}]|-.*|\d+[smh]?", re.DOTALL
)
_SHELLS = ("sh", "bash", "zsh")
# As in `python3.12`.
_INTERPRETER = re.compile(r"python[\d.]*|perl|ruby|node")
# As in `cat-file`.
_GIT_VERB = re.compile(r"[a-z]+(-[a-z]+)*")
# As in "\x1b[31m".
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")
_PATHS = ("file_path", "filePath", "path", "absolute_path", "target_file", "dirPath", "dir_path", "changes")
_MOST_CHARACTERS = 200_000


@dataclass
class Command:
    words: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    """The files that it redirects into."""
    assigned: dict[str, str] = field(default_factory=dict)
    joined_by: str = ""
    """What stands between it and the command before."""

    @property
    def program(self) -> str:
        return _program_at(self.words[0]) if self.words else ""


@lru_cache(maxsize=1024)  # every rule asks for it
def _program_at(path: str) -> str:
    name = path.rpartition("/")[2]
    return "python" if _INTERPRETER.fullmatch(name) else name


def script_of(call: Event) -> str | None:
    """None if the tool is not a shell."""
    given = call.input.get("command", call.input.get("cmd", call.input.get("keystrokes")))
    if isinstance(given, list):
        return str(given[-1]) if given[1:-1] in (["-c"], ["-lc"]) else " ".join(map(str, given))
    return given if isinstance(given, str) and "path" not in call.input else None


def path_of(call: Event) -> str:
    return str(next(filter(None, map(call.input.get, _PATHS)), ""))


def is_edit(call: Event) -> bool:
    kind = str(call.input.get("command", "")) if "path" in call.input else ""
    # As in `str_replace_editor`, but not `TodoWrite` or `write_stdin`.
    return kind != "view" and bool(
        re.search(r"edit|(?<!todo)write(?!_stdin)|patch|change|replace", call.tool.lower())
    )


def text_of(call: Event) -> str:
    return script_of(call) or " ".join(map(str, call.input.values()))


def plain_text(result: Event) -> str:
    """An output without its colours. The diffs in a reply of GitHub's API get their lines back."""
    text = _COLOUR.sub("", result.text) if "\x1b" in result.text else result.text
    if '"patch":' in text:
        return text.replace("\\n", "\n").replace("\\t", "\t").replace('\\"', '"')
    return text


def git_parts(command: Command) -> tuple[str, list[str]]:
    """The verb of a git command, and the words after it. The verb is empty for any other command."""
    words = command.words
    if words[:3] == ["gh", "repo", "clone"]:
        return "clone", words[3:]
    for at, (before, word) in enumerate(pairwise(words) if command.program == "git" else ()):
        if _GIT_VERB.fullmatch(word) and before not in ("-C", "-c", "--git-dir", "--work-tree"):
            return word, words[at + 2 :]
    return "", []


def made_by(command: Command) -> list[str]:
    """The files that a command writes, and the folders that it builds into."""
    program, words = command.program, command.words
    made = command.outputs + [
        word.removeprefix("--output=") for word in words if word.startswith("--output=")
    ]
    if program == "tee":
        made += words[1:]
    elif program in ("cp", "mv") and len(words) > 2:
        made.append(words[-1])
    elif program == "python":
        # As in `open("notes.txt", "w")`.
        made += re.findall(r"""['"]([^'"\n]+)['"](?:, *['"][wa]|\)\.write_)""", " ".join(words))
    if {"wheel", "build"} & set(words[1:4]):
        made += [
            word for before, word in pairwise(words) if before in ("-w", "-o", "--wheel-dir", "--outdir")
        ]
    return [path for path in made if path != "/dev/null"]


def commands(script: str, depth: int = 0) -> Iterator[Command]:
    def inline(found: re.Match[str]) -> str:
        """A document is text, unless a shell or an interpreter reads it."""
        line = found.string[found.string.rfind("\n", 0, found.start()) + 1 : found.start()]
        if re.search(r"\b(ba|z)?sh\s*$", line):  # as in `bash`
            return f"{found[3]}\n{found[4]}"
        # As in `python3 -`.
        code = found[4].replace("'", '"') if re.search(r"\b(python[\d.]*|perl|ruby|node)[ -]*$", line) else ""
        return f" '{code}'{found[3]}" if code else found[3]

    current, redirect = Command(), False
    for token in [*_TOKEN.findall(_HEREDOC.sub(inline, script[:_MOST_CHARACTERS]).replace("\\\n", " ")), ";"]:
        if token in _SEPARATORS:
            if (
                current.program in _SHELLS
                and depth < 3
                and re.fullmatch(r"-\w*c", "".join(current.words[1:2]))  # as in `-lc`
            ):
                yield from commands(" ".join(current.words[2:3]), depth + 1)
            elif current.words or current.assigned or current.outputs:
                yield current
            current, redirect = Command(joined_by=token), False
        elif token[-1] == ">" and re.fullmatch(r"[\d&]?>>?", token):  # as in `2>`
            redirect = True
        elif not _IGNORED.fullmatch(token):
            for quoted in _QUOTED.finditer(token) if "$(" in token and depth < 3 else ():
                for inner in re.findall(r"(?<!\\)\$\(([^()]*)\)", quoted[2] or ""):  # as in `$(pwd)`
                    yield from commands(inner, depth + 1)
            word = _QUOTED.sub(_unquoted, token)
            if redirect:
                current.outputs.append(word)
            elif current.words or not (_WRAPPER.fullmatch(word) or word == "export"):
                current.words.append(word)
            elif "=" in word:
                current.assigned[word.partition("=")[0]] = word.partition("=")[2]
            redirect = False


def _unquoted(found: re.Match[str]) -> str:
    return found[1] or found[2] or found[3] or ""
