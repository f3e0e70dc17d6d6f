"""A Python project's environment and runner, from its own metadata and a date."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC
from pathlib import Path, PurePosixPath

from benchlib.changes.trees import walk, within
from benchlib.sandbox.base import Sandbox
from benchlib.subjects.parts import Runner, Snapshot
from benchlib.subjects.python.environment import PythonEnvironment
from benchlib.subjects.python.interpreters import find_interpreter, version_for
from benchlib.subjects.python.language import PYTHON
from benchlib.subjects.python.manifests import Manifests
from benchlib.subjects.python.overrides import Overrides
from benchlib.subjects.python.packages import Unbuildable
from benchlib.subjects.python.placing import INSTALLED
from benchlib.subjects.python.project_build import packaged
from benchlib.subjects.python.requirements import Requirements
from benchlib.subjects.python.resolving import Resolver, name_of, pins_in
from benchlib.subjects.python.runner import PytestRunner
from benchlib.subjects.python.undeclared import undeclared
from benchlib.subjects.python.unittest_runner import DjangoRunner

__all__ = ["Overrides", "infer"]


def infer(
    snapshot: Snapshot, sandbox: Sandbox, overrides: Overrides | None = None
) -> tuple[PythonEnvironment, Runner]:
    """Resolve and build the environment. It is in the cache afterwards."""
    overrides, tree = overrides or Overrides(), snapshot.tree
    paths = list(walk(tree, lambda path: path in (".git", INSTALLED)))
    folder = _project_folder(snapshot)
    manifests, day = Manifests(tree / folder), snapshot.moment.astimezone(UTC).date()
    python = overrides.python or version_for(day, manifests.pythons, manifests.newest_python)
    draft = PythonEnvironment(python=python, as_of=day, name=manifests.name, folder=folder, tag=snapshot.tag)
    resolver = Resolver(find_interpreter(python), sandbox, snapshot.moment)
    forced = overrides.forced_pins(replace(resolver, without=[draft.name]))
    # An extension must be compiled against a numpy that is no newer than the one it runs with.
    held = [pin for pin in overrides.versions if name_of(pin) not in (draft.name, *map(name_of, forced))]
    numpy = [pin for pin in (*forced, *held) if name_of(pin) == "numpy"]
    project = packaged(draft, tree, paths, replace(resolver, preferred=numpy))

    declared = Requirements(manifests, project.metadata)
    draft = project.draft.model_copy(
        update={"name": declared.name, "roots": overrides.roots or project.draft.roots}
    )
    own = {declared.name, *_siblings(tree, paths).difference(map(name_of, declared.for_running()))}
    own -= {"", *set(map(name_of, overrides.packages)).difference([declared.name])}
    # A member of a workspace leaves its lock file, and often its list for tests, to the root.
    listing = declared if folder == "." or declared.for_tests() else Requirements(Manifests(tree))
    mentioned = listing.mentioned() | declared.mentioned()
    locked = pins_in([*(list(manifests.locked()) or Manifests(tree).locked()), *mentioned.values()])
    needed = [
        entry for entry in ("pytest", *map(name_of, forced), *overrides.packages) if name_of(entry) not in own
    ]
    # Where two of them conflict, the earlier one wins.
    wished = [*declared.for_running(), *listing.for_tests()]
    wished += undeclared(tree, paths, snapshot.changed, mentioned, manifests)
    if resolver.interpreter.version < (3, 12):  # until then every environment had it
        wished.append("setuptools")
    if project.is_compiled:  # so that an agent can compile too
        wished += [name_of(entry) for entry in manifests.build_requirements]
    final = replace(resolver, without=sorted(own), preferred=locked, forced=(*forced, *held))
    if overrides.exact:
        names = set(map(name_of, final.forced))
        # conda's export omits some packages. Those that the project cannot run without are taken by date.
        omitted = [entry for entry in declared.for_running() if name_of(entry) not in names]
        dated = [pin for pin in final.resolve([], omitted).pins if name_of(pin) not in names]
        listed = [entry for entry in wished if name_of(entry) in names]
        needed, wished = needed[:1], [*needed[1:], *omitted, *listed]
        final = replace(final, moment=None, forced=(*final.forced, *dated))
    environment = _installed(draft, final, needed, wished, yielding=held)
    if overrides.install:
        environment = overrides.after_commands(environment, tree, resolver)
        environment.install(lambda tree: None, sandbox)
    return environment, runner_for(manifests, folder, paths, overrides)


def _project_folder(snapshot: Snapshot) -> str:
    """The packaged folder nearest to the changed source, since a repository may hold several."""
    sources = [path for path in snapshot.changed if PYTHON.is_source(path)]
    for folder in PurePosixPath(sources[0]).parents if sources else ():
        place = snapshot.tree / folder
        # With numpy.distutils, each subpackage has a setup.py.
        if not (place / "__init__.py").exists() and Manifests(place).is_packaged:
            return str(folder)
    return "."


def _siblings(tree: Path, paths: Sequence[str]) -> set[str]:
    """The repository's other distributions, such as a compiled copy of the project."""
    folders = [path.partition("/")[0] for path in paths if re.fullmatch(r"\w[^/]*/pyproject\.toml", path)]
    return {Manifests(tree / folder).name for folder in folders if PYTHON.is_source(f"{folder}/module.py")}


def _installed(
    draft: PythonEnvironment,
    resolver: Resolver,
    needed: Sequence[str],
    wished: Sequence[str],
    yielding: Sequence[str],
) -> PythonEnvironment:
    """A package that does not build gives way to a version with a wheel, or is left out. Of the forced
    versions, only the `yielding` do."""
    unbuilt: list[str] = []
    while True:
        resolution = replace(resolver, wheels_only=[name_of(pin) for pin in unbuilt]).resolve(needed, wished)
        left_out = (
            *draft.left_out,
            *(f"{pin}, which does not build here" for pin in unbuilt),
            *resolution.left_out,
        )
        environment = draft.model_copy(update={"packages": resolution.pins, "left_out": left_out})
        try:
            environment.install(lambda tree: None, resolver.sandbox)
        except Unbuildable as failure:
            if name_of(failure.pin) in map(name_of, yielding):
                resolver = replace(
                    resolver, forced=[p for p in resolver.forced if name_of(p) != name_of(failure.pin)]
                )
            if name_of(failure.pin) in map(name_of, (*unbuilt, *resolver.forced)):
                raise
            unbuilt.append(failure.pin)
        else:
            return environment


def runner_for(manifests: Manifests, folder: str, paths: Sequence[str], overrides: Overrides) -> Runner:
    if {"tests/runtests.py", "django/__init__.py"} <= set(paths):
        return DjangoRunner()
    if folder == "." and re.search(r"^testpaths *=", manifests.pytest_settings, re.M):
        return PytestRunner(options=overrides.pytest_options)
    tests = [path for path in paths if within(path, [folder]) and PYTHON.is_test(path)]
    places = sorted({place for path in tests if (place := PYTHON.test_place(path))})
    places = [place for place in places if not re.match(r"(bin|scripts|tools)/", place)]
    if len(places) > 5 and folder == ".":  # every subpackage has its own
        places = sorted({place.partition("/")[0] for place in places})
    return PytestRunner(paths=tuple(places), options=overrides.pytest_options)
