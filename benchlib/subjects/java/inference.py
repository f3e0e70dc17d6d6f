"""A Maven project's environment and runner, from its pom.xml files."""

import json
from functools import partial
from pathlib import PurePosixPath

from benchlib.changes.trees import copy_tree
from benchlib.records.errors import InputError
from benchlib.sandbox.base import Sandbox
from benchlib.subjects.installing import InstallError
from benchlib.subjects.java.language import JAVA
from benchlib.subjects.java.maven import DEBIAN, MavenEnvironment
from benchlib.subjects.java.poms import Poms
from benchlib.subjects.java.programs import choose_java
from benchlib.subjects.java.surefire import SurefireRunner
from benchlib.subjects.parts import Snapshot


def infer(snapshot: Snapshot, sandbox: Sandbox) -> tuple[MavenEnvironment, SurefireRunner]:
    """A pom.xml names exact versions, so the date plays no part."""
    anchor = PurePosixPath(next(filter(JAVA.is_source, snapshot.changed), "pom.xml"))
    roots = [
        str(folder) for folder in reversed(anchor.parents) if (snapshot.tree / folder / "pom.xml").is_file()
    ]
    if not roots:
        raise InputError(
            "there is no pom.xml, and of Java's build tools benchlib knows only Maven. "
            "Give `install` and `test` commands in task.yaml"
        )
    poms = Poms.read(snapshot.tree / roots[0])
    environment = MavenEnvironment(
        java=choose_java(poms.java_level()), root=roots[0], poms=poms.digest(), versions=poms.versions()
    )
    check_out = partial(copy_tree, snapshot.tree)
    try:
        folder = environment.folder(check_out, sandbox)
    except InstallError as error:
        if not DEBIAN.is_dir():
            raise
        environment = environment.model_copy(update={"repository": "debian"})
        try:
            folder = environment.folder(check_out, sandbox)
        except InstallError as offline:
            raise InstallError(f"{error}. With Debian's repository, {offline}", error.log) from offline
    artifacts, declared = json.loads((folder / "artifacts.json").read_bytes()), poms.dependencies()
    packages = tuple(
        artifact for artifact in artifacts["repository"] if artifact.rpartition(":")[0] in declared
    )
    return environment.model_copy(update={"packages": packages}), SurefireRunner(root=roots[0])
