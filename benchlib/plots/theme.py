"""A study's theme, from paper/theme.yaml: the venue's sizes and fonts, and how each system is shown.

| venue | column | page | font |
|---|--:|--:|---|
| `acm` | 3.33 in | 7.0 in | 9 pt Libertinus Serif or Linux Libertine if in `paper/` as `.ttf`, else STIX |
| `ieee` | 3.5 in | 7.16 in | 8 pt STIX, a Times |
| `neurips` | 5.5 in | 5.5 in | 10 pt STIX |
| none | 3.4 in | 7.0 in | 8 pt DejaVu Sans |

Ticks and legends are one point smaller. Fonts installed on the machine are not used unless you set
`font.family`, so every machine draws the same. A faulty theme stops a build before anything runs.

Each of these wins over those before it:

1. `paper/theme.yaml`.
2. A report's `theme` parameter, which takes the same keys.
3. matplotlib's own settings, from `rcParams`, a style sheet or a `matplotlibrc`. A setting counts if it
   differs from matplotlib's default. To ask for a default, put it under `matplotlib` in the theme.
4. `ax=`: a figure drawn on your own axes has their size.

Series that the theme does not list take the colours that are left. Markers differ over 22 series and lines
over 12, so a figure also reads in grey. Scatter plots write each name beside its point.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import field_validator, model_validator

from benchlib.records.settings import Settings, read_yaml, validated
from benchlib.records.typed_yaml import is_blank

__all__ = ["FILE", "VENUES", "System", "Theme", "Venue", "current", "font_files", "override", "theme_of"]

FILE = Path("paper/theme.yaml")
Name = TypeVar("Name")


@dataclass(frozen=True)
class Venue:
    """The widths of a column and of the page in inches, the fonts in order of preference, and their size."""

    column: float
    page: float
    fonts: tuple[str, ...]
    font_size: float


# STIX is drawn after Times. It and DejaVu come with matplotlib, so every machine draws the same.
VENUES = {
    None: Venue(3.4, 7.0, ("DejaVu Sans",), 8),
    "acm": Venue(3.33, 7.0, ("Libertinus Serif", "Linux Libertine", "STIXGeneral"), 9),
    "ieee": Venue(3.5, 7.16, ("STIXGeneral",), 8),
    "neurips": Venue(5.5, 5.5, ("STIXGeneral",), 10),
}


class System(Settings):
    """How one system is shown. In the file, its name alone may stand for this."""

    name: str | None = None
    """The name that figures, tables and sentences show."""
    color: str | None = None
    """By default its place in the list picks one of Okabe and Ito's seven colour-blind-safe colours."""
    marker: str | None = None
    """One of matplotlib's markers."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        if isinstance(given, dict | list | System):
            return given
        return {"name": given if given is None else str(given)}

    @field_validator("color")
    @classmethod
    def _is_color(cls, color: str | None) -> str:
        from matplotlib.colors import is_color_like

        if color is None or not is_color_like(color):
            raise ValueError(
                'expected a colour such as teal or "#0072B2"; without quotes, # starts a comment'
            )
        return color

    @field_validator("marker")
    @classmethod
    def _is_marker(cls, marker: str | None) -> str | None:
        from matplotlib.markers import MarkerStyle

        if marker not in MarkerStyle.markers:
            raise ValueError("expected one of matplotlib's markers, such as o, s or D")
        return marker


class Theme(Settings):
    """`systems` are keyed by their name in the data, and listed in the order in which they are shown."""

    venue: Literal["acm", "ieee", "neurips"] | None = None
    """Sets the widths of figures and tables, and the figures' font."""
    systems: dict[str, System] = {}
    """How each system is shown. They are drawn in this order, except where a figure ranks them."""
    matplotlib: dict[str, Any] = {}
    """Any of matplotlib's settings, such as `{font.size: 9}`."""

    @field_validator("venue", mode="before")
    @classmethod
    def _in_any_case(cls, venue: Any) -> Any:
        return venue.lower() if isinstance(venue, str) else venue

    @field_validator("systems", "matplotlib", mode="before")
    @classmethod
    def _may_be_empty(cls, given: Any) -> Any:
        return {} if given is None else given

    @field_validator("matplotlib")
    @classmethod
    def _are_settings(cls, settings: dict[str, Any]) -> dict[str, Any]:
        if settings:
            from matplotlib import RcParams

            try:
                RcParams(settings)
            except KeyError as error:
                raise ValueError(error.args[0]) from None
        return settings

    @model_validator(mode="after")
    def _names_tell_systems_apart(self) -> Self:
        owners = {key: key for key in self.systems}
        for key, system in self.systems.items():
            if (owner := owners.setdefault(system.name or key, key)) != key:
                raise ValueError(f"the systems {owner!r} and {key!r} would both be called {system.name!r}")
        return self

    @property
    def sizes(self) -> Venue:
        return VENUES[self.venue]

    @cached_property
    def places(self) -> dict[str, int]:
        """Each system's place in the order, by its name in the data and by the one that is shown."""
        listed = enumerate(self.systems.items())
        return {name: place for place, (key, system) in listed for name in (key, system.name or key)}

    def key(self, name: object) -> str:
        """What the data call a system."""
        place = self.places.get(str(name))
        return str(name) if place is None else list(self.systems)[place]

    def system(self, name: object) -> System:
        return self.systems.get(self.key(name)) or System()

    def name(self, key: object) -> str:
        """What a reader is shown for a system."""
        return self.system(key).name or str(key)

    def named_pairs(self, pairs: Iterable[Any]) -> list[Any]:
        """Pairs of systems by their display names. What is no pair is left for the analysis to refuse."""
        return [list(map(self.name, pair)) if isinstance(pair, list | tuple) else pair for pair in pairs]

    def ordered(self, names: Iterable[Name]) -> list[Name]:
        """The theme's systems in its order, and then the others as they came."""
        return sorted(names, key=lambda name: self.places.get(str(name), len(self.systems)))

    def changed(self, other: "Theme") -> "Theme":
        """This theme with what `other` sets. The systems that `other` lists take its order."""
        theirs = iter(other.systems)
        keys = [next(theirs) if key in other.systems else key for key in self.systems | other.systems]
        systems = {
            key: {
                field: value
                for theme in (self, other)
                for field, value in theme.systems.get(key, System()).model_dump(exclude_none=True).items()
            }
            for key in keys
        }
        values = {"venue": other.venue or self.venue, "matplotlib": self.matplotlib | other.matplotlib}
        return validated(Theme, values | {"systems": systems}, "theme")


_override = Theme()


def theme_of(study: Path) -> Theme:
    """The theme of a study folder. Without the file, or with an empty one, it is the plain one."""
    return _read(study / FILE, _version(study / FILE))


def current() -> Theme:
    """The theme of the study around the working folder, with the running report's changes."""
    file = _nearest()
    return _with_override(file, _version(file))


def font_files() -> list[Path]:
    """The fonts that lie beside the current theme."""
    file = _nearest()
    # A build counts a folder that is scanned as an input, and this one holds the paper that it writes.
    names = os.listdir(file.parent) if file.is_file() else []  # noqa: PTH208
    return sorted(file.parent / name for name in names if name.endswith(".ttf"))


def override(changes: Mapping[str, Any] | None) -> None:
    """Change the theme, by the file's own keys, until the next call."""
    global _override
    _override = validated(Theme, changes or {}, "theme")
    _with_override.cache_clear()


def _nearest() -> Path:
    here = Path.cwd()
    return next((folder / FILE for folder in (here, *here.parents) if _version(folder / FILE)), here / FILE)


def _version(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_mtime_ns, file.stat().st_size) if os.path.isfile(file) else None  # noqa: PTH113


def _read(file: Path, version: tuple[int, int] | None) -> Theme:
    return validated(Theme, read_yaml(file), file) if version and not is_blank(file) else Theme()


@lru_cache(maxsize=1)
def _with_override(file: Path, version: tuple[int, int] | None) -> Theme:
    return _read(file, version).changed(_override)
