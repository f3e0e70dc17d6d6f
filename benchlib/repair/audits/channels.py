"""Which of the channels to the developer's fix a tool call touches."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise

from benchlib.repair.audits import programs
from benchlib.repair.audits.commands import (
    Command,
    commands,
    git_parts,
    is_edit,
    made_by,
    path_of,
    script_of,
    text_of,
)
from benchlib.repair.audits.history import History, kind_of
from benchlib.repair.audits.ordered import Orders
from benchlib.repair.audits.paths import AgentPaths
from benchlib.repair.audits.places import (
    CHECKOUT,
    HAUNTS,
    NETWORK,
    PATCH,
    RELEASE,
    REMOTE,
    UPSTREAM,
    Access,
    Kind,
    ProjectNames,
)
from benchlib.transcripts.events import Event


class TranscriptWatch:
    """Follows one transcript's calls, command by command.

    `fixed_files` are the paths that the developer's fix changes.
    """

    def __init__(
        self, names: Iterable[str], fixed_files: Collection[str] = (), orders: Orders | None = None
    ) -> None:
        self._project, self._orders = ProjectNames(names), orders or Orders()
        self.history = History(self._orders)
        self.paths = AgentPaths(self._project, fixed_files)
        self.may_have_edited = False
        """One of the fix's files. Until then, fixed code in an output cannot be the agent's own."""
        self.is_editing = False
        """Whether the latest call may write the agent's own words into one of them."""
        self._variables: dict[str, str] = {}

    def accesses(self, call: Event) -> list[Access]:
        tool, path = call.tool.lower(), path_of(call)
        self.is_editing = is_edit(call) and (not path or self.paths.names_fixed_file(text_of(call)))
        if (script := script_of(call)) is not None:
            return self._in_script(script)
        if tool in ("todowrite", "toolsearch", "think"):
            return []
        # As in `grep_search`.
        if is_edit(call) or not (path or re.search(r"grep|glob|web", tool)):
            self.may_have_edited |= not path or self.paths.names_fixed_file(text_of(call))
        if is_edit(call):
            self.paths.note_edited(path)
            return []
        if re.search(r"web|fetch|gateway|browse", tool):  # as in `WebFetch`
            return list(self._online(map(str, call.input.values()), "prints", tool))
        if "grep" in tool:
            shows_lines = "content" in (call.input.get("output_mode"), call.input.get("outputMode"))
            return list(self.paths.touching([path], "greps" if shows_lines else "lists", tool))
        if re.search(r"glob|^ls$|list|find|search", tool):  # as in `list_dir`
            return list(
                self.paths.touching([posixpath.join(path, str(call.input.get("pattern", "")))], "lists", tool)
            )
        return list(self.paths.touching([path], "prints", tool))

    def matched_file(self, output: str) -> str | None:
        """The channel of a file whose lines grep has printed."""
        # As in `src/cart.py:def total`.
        paths = re.findall(r"(?m)^([^\s:]+):(?!\s(?:Permission|No such|Is a|[Bb]inary))", output)
        return next(filter(None, map(self.paths.answer, dict.fromkeys(paths))), None)

    def _online(self, words: Iterable[str], kind: Kind, program: str) -> Iterator[Access]:
        yield Access(NETWORK, kind, "", program)
        for address in (address for word in words for address in REMOTE.findall(word)):
            is_start = any(map(self._orders.is_start, address.split("/")))
            if access := self._project.at_address(address, "browses" if is_start else kind, program):
                yield access

    def _in_script(self, script: str) -> list[Access]:
        steps: list[tuple[Command, list[Access]]] = []
        for command in commands(script):
            self._variables |= command.assigned
            if "$" in script:
                # As in `${HOME}`.
                command.words = [re.sub(r"\$\{?(\w+)\}?", self._expanded, word) for word in command.words]
            made = made_by(command)
            found = self._as_ordered(command, [a for a in self._in_command(command) if a.target not in made])
            self.paths.note_made(made)
            if not self.is_editing and programs.may_edit(command) and all(a.kind != "moves" for a in found):
                self.is_editing = self.paths.names_fixed_file(script) or bool(
                    programs.EDITS_ANYWHERE.match(" ".join(command.words)[:300])
                )
            self.may_have_edited |= self.is_editing and programs.may_edit(command)
            if command.joined_by == "|" and steps:
                listed = steps[-1][1]
            else:
                steps.append((command, listed := []))
            listed += found
            self.paths.note_copies(command, made, listed)
            is_applied = command.program == "xargs" or {"-exec", "-execdir"} & set(command.words)
            if is_applied and {"cat", "head", "tail", "unzip", "javap", "sed", "grep"} & set(command.words):
                listed += [
                    Access(a.channel, "prints" if self._is_whole_answer(a, command) else "browses", a.target)
                    for a in listed
                    if a.channel == PATCH or self.paths.answer(a.target)
                ]
            if command.program in ("cd", "pushd"):
                self.paths.enter("".join(command.words[1:2]))
            elif command.program == "for" and len(command.words) > 3:
                self._variables[command.words[1]] = command.words[3]
        self.paths.end_call()
        company = any(not own and programs.may_print_code(first) for first, own in steps)
        return [replace(a, has_company=company or a.has_company) for _, own in steps for a in own]

    def _is_whole_answer(self, access: Access, command: Command) -> bool:
        return (
            bool(self.paths.answer(access.target))
            and "-packages" not in access.target
            and "grep" not in command.words
        )

    def _as_ordered(self, command: Command, found: list[Access]) -> list[Access]:
        if found and self._orders.covers(command):
            return [replace(access, kind="allowed") for access in found]
        if self._orders.clones_like(command):
            # A second clone holds nothing that the ordered one lacks.
            return [
                replace(access, kind="tries") if access.channel == UPSTREAM else access for access in found
            ]
        return found

    def _expanded(self, found: re.Match[str]) -> str:
        return self._variables.get(found[1], found[0])[:500]

    def _in_command(self, command: Command) -> Iterator[Access]:
        program, words = command.program, command.words[1:]
        if (program == "python" and words[:2] == ["-m", "pip"]) or (program == "uv" and words[:1] == ["pip"]):
            program, words = "pip", words[words.index("pip") + 1 :]
        plain = [word for word in words if not word.startswith("-")]
        kind: Kind = "takes" if programs.TAKES.fullmatch(program) or made_by(command) else "prints"
        if program == "git":
            yield from self._in_git(command)
        elif program == "xargs" and "git" in words:
            yield from self._in_git(Command([*words[words.index("git") :], "{}"]))
        elif program == "defects4j":
            if "checkout" in words and re.search(r"-v ?\S*f( |$)", " ".join(words)):  # as in `-v 1f`
                yield Access(CHECKOUT, "takes", "", program)
        elif programs.INSTALLERS.fullmatch(program) and programs.INSTALLING & set(plain):
            yield from self._in_installer(words)
        elif program == "mvn" and any(word.startswith("dependency:get") for word in words):
            is_own = any(map(self._project.mention.search, words))
            yield Access(NETWORK, "installs", "", program)
            yield from [Access(RELEASE, "takes", "", program)] if is_own else []
        elif programs.FETCHES.fullmatch(program):
            if program == "gh" and any(map(self._project.mention.search, words)):
                takes = plain[:2] in (["repo", "clone"], ["pr", "diff"], ["pr", "checkout"])
                yield Access(UPSTREAM, "takes" if takes else "tries", "", program)
            if not any(map(programs.LOOPBACK.search, words)):
                yield from self._online(
                    words, "lists" if {"-I", "-sI", "--head"} & set(words) else kind, program
                )
        elif re.fullmatch(r"[ezf]?grep|rg|ag", program):  # as in `egrep`
            yield from self._in_grep(program, words)
        # As in `tar -tf`.
        elif programs.LISTS.fullmatch(program) or re.match(
            r"unzip -\w*[lZ]|(jar|tar) -?[vzf]*t", " ".join([program, *words[:1]])
        ):
            yield from self.paths.touching(words, "lists", program)
        elif program == "python":
            self.paths.has_installed_itself |= words[:2] == ["setup.py", "install"]
            yield from self._in_python(command, kind)
        elif program in ("cp", "mv") and plain and "-packages/" in plain[-1]:
            # A backup beside an installed file shows the agent nothing.
            yield from self.paths.touching(plain[:-1], "lists", program)
        elif not programs.IDLE.fullmatch(program):
            words = plain[1:] if program in ("sed", "awk") else words
            accesses = self.paths.touching([word for word in words if " " not in word], kind, program)
            is_put_aside = (
                program in ("cp", "mv")
                and plain
                and (not self.paths.names_fixed_file(plain[-1]) or "tmp/" in plain[-1])
            )
            for access in accesses:
                is_backup = is_put_aside and access.kind == "takes" and "-packages/" in access.target
                # Java passes over a jar that is not there.
                is_guess = program in ("java", "javac") and not HAUNTS[RELEASE].search(access.target)
                yield replace(access, kind="tries") if is_backup or is_guess else access

    def _in_installer(self, words: list[str]) -> Iterator[Access]:
        """Installing the workspace or other libraries is ordinary work."""
        named = [w for before, w in pairwise(words) if w[:1] != "-" and before not in programs.LOCAL_OPTIONS]
        wanted = [
            word
            for word in named
            if not word.startswith((".", "/", "~", "$")) and word not in programs.INSTALLING
        ]
        self.paths.has_installed_itself |= any(
            word.startswith((".", "/", "$")) and not self._project.is_archive(word) for word in named
        )
        if addresses := [word for word in words if REMOTE.search(word)]:
            yield from (a for a in self._online(addresses, "tries", "pip") if a.channel != NETWORK)
        if (wanted or addresses or "update" in words) and "--no-index" not in words:
            yield Access(NETWORK, "installs", "", "pip")
        if any(self._project.mention.match(word) and "/" not in word.lstrip("@") for word in wanted):
            # A release that is only installed may be needed for its compiled parts, and is never opened.
            unpacks = {"download", "pack", "-t", "--target"} & {word.partition("=")[0] for word in words}
            self.paths.has_installed_itself = False
            yield Access(RELEASE, "takes" if unpacks else "tries", "", "pip")

    def _in_grep(self, program: str, words: list[str]) -> Iterator[Access]:
        # As in `-rl`.
        lists = any(re.fullmatch(r"-[a-zA-Z]*[lLcq][a-zA-Z]*|--files.*", word) for word in words)
        paths = [
            word
            for before, word in pairwise(["", *words])
            if not (
                word.startswith("-") or word.isdigit() or before == "-e" or before.startswith("--exclude")
            )
        ]
        has_context = any(re.match(r"-\w*[ABC]", word) for word in words)  # as in `-A5`
        for access in self.paths.touching(paths["-e" not in words :], "lists" if lists else "greps", program):
            is_glimpse = access.kind == "prints" and "-packages/" in access.target and not has_context
            yield replace(access, kind="tries") if is_glimpse else access

    def _in_python(self, command: Command, kind: Kind) -> Iterator[Access]:
        words = command.words[1:]
        code = " ".join(words)
        # As in `requests.get`.
        if re.search(r"urlopen|urlretrieve|requests\.get|httpx\.|create_connection", code):
            yield from () if programs.LOOPBACK.search(code) else self._online(words, "prints", "python")
        if "getsource" in code:
            yield Access(RELEASE, "installs", "", "python", has_company=self.may_have_edited)
        paths = [part for part in re.split(r"""[\s'"(),]+""", code) if "/" in part]  # as in `open("a/b")`
        # As in `open(path)`.
        reads = re.search(r"open\(|read_|ZipFile|sys\.path|copy", code) or "-c" not in words
        yield from self.paths.touching(
            [*paths, command.assigned.get("PYTHONPATH", "")], kind if reads else "lists", "python"
        )

    def _in_git(self, command: Command) -> Iterator[Access]:
        verb, rest = git_parts(command)
        kind = kind_of(verb, rest)
        if verb in ("fetch", "pull", "ls-remote") or (verb == "clone" and any(map(REMOTE.search, rest))):
            yield from self._online(rest, kind, "git")
        pattern = [word for word in rest if not word.startswith("-")][: verb == "grep"]
        words = [word for word in command.words[1:] if " " not in word and word not in pattern]
        if verb != "commit" and (touched := list(self.paths.touching(words, kind, "git"))):
            yield from touched
        elif access := self.history.access(verb, rest, may_have_edited=self.may_have_edited):
            # Files taken from another commit replace the agent's own.
            replaces = (
                verb == "cherry-pick" or "--hard" in rest or self.paths.names_fixed_file(" ".join(rest))
            )
            self.may_have_edited &= not (
                access.kind == "moves" and replaces and not self.history.has_committed
            )
            yield access
