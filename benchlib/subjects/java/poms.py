"""What a Maven project's pom.xml files say, and the user's mirrors."""

import posixpath
import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from benchlib.changes.trees import LINK, read_file, walk
from benchlib.records.errors import InputError
from benchlib.subjects.caching import digest

_LEVELS = ("release", "source", "target")
_LEVEL_TAGS = (*_LEVELS, *(f"maven.compiler.{tag}" for tag in _LEVELS), "java.version")


@dataclass(frozen=True)
class Poms:
    """By the folder of each module, starting with `.`."""

    modules: dict[str, ElementTree.Element]
    settings: dict[str, bytes]
    """The files in .mvn/."""

    @classmethod
    def read(cls, root: Path) -> "Poms":
        modules, folders = {}, ["."]
        for folder in folders:  # it grows
            path = posixpath.normpath(f"{folder}/pom.xml")
            if not (file := read_file(root / path)) or file.mode == LINK:
                if folder == ".":
                    raise InputError(f"{path} is missing")
                continue
            modules[folder] = _parsed(file.content, path)
            named = (
                posixpath.normpath(f"{folder}/{text}")
                for text in _texts(modules[folder], "modules/{*}module")
            )
            folders += [inner for inner in named if inner not in folders and not inner.startswith("..")]
        paths = walk(root / ".mvn") if (root / ".mvn").is_dir() else {}
        return cls(
            modules, {path: file.content for path in paths if (file := read_file(root / ".mvn" / path))}
        )

    def digest(self) -> str:
        """Without the project's own version: a release changes no dependency."""
        own = {f">{version}<" for version in self.versions().values() if version.endswith("SNAPSHOT")}
        texts = {folder: ElementTree.tostring(pom, "unicode") for folder, pom in self.modules.items()}
        for version in own:
            texts = {folder: text.replace(version, "><") for folder, text in texts.items()}
        return digest(texts, self.settings)[:20]

    def versions(self) -> dict[str, str]:
        """Of the project's own artifacts, by `group:artifact`."""

        def inherited(pom: ElementTree.Element, tag: str) -> str:
            text = pom.findtext(f"{{*}}{tag}") or pom.findtext(f"{{*}}parent/{{*}}{tag}") or ""
            return self._written_out(text.strip())

        poms = self.modules.values()
        return {
            f"{inherited(p, 'groupId')}:{inherited(p, 'artifactId')}": inherited(p, "version") for p in poms
        }

    def _written_out(self, text: str) -> str:
        """With the root's properties in place of their names, as in `${revision}${changelist}`."""

        def value(named: re.Match[str]) -> str:
            return next(iter(_texts(self.modules["."], f"properties/{{*}}{named[1]}")), named[0])

        return re.sub(r"\$\{([\w.-]+)\}", value, text)

    def dependencies(self) -> set[str]:
        """As `group:artifact`."""
        found = (
            each for pom in self.modules.values() for each in pom.findall("{*}dependencies/{*}dependency")
        )
        return {
            ":".join((each.findtext(f"{{*}}{tag}") or "").strip() for tag in ("groupId", "artifactId"))
            for each in found
        }

    def java_level(self) -> int | None:
        """The version of the language that the code is compiled for. Profiles for other JDKs do not count."""
        parts = [part for pom in self.modules.values() for part in pom if not part.tag.endswith("profiles")]
        texts = [text for part in parts for tag in _LEVEL_TAGS for text in _texts(part, tag)]
        levels = (re.fullmatch(r"(?:1\.)?(\d+)", self._written_out(text)) for text in texts)  # 1.8, 17
        return max((int(level[1]) for level in levels if level), default=None)


def _texts(element: ElementTree.Element, path: str) -> list[str]:
    return [(found.text or "").strip() for found in element.findall(f".//{{*}}{path}")]


def _parsed(content: bytes, place: str | Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{place} is not valid XML: {error}") from error


def users_mirrors() -> list[tuple[str, str]]:
    """What each mirror in ~/.m2/settings.xml stands for, and its address without a password."""
    path = Path.home() / ".m2" / "settings.xml"
    mirrors = _parsed(path.read_bytes(), path).findall("{*}mirrors/{*}mirror") if path.is_file() else []
    pairs = [
        [(mirror.findtext(f"{{*}}{tag}") or "").strip() for tag in ("mirrorOf", "url")] for mirror in mirrors
    ]
    return [(names, re.sub(r"(?<=://)[^/]*@", "", address)) for names, address in pairs]  # me:secret@
