"""Tasks whose environment and runner are inferred from a small project."""

from datetime import UTC, datetime

from benchlib.benchmarks.folder_tasks import FolderTask
from benchlib.subjects.assembly import ProjectSettings
from benchlib.subjects.inference import language_of, places_of_source, places_of_tests
from benchlib.subjects.parts import Snapshot
from benchlib.subjects.prepared import prepare
from tests.subjects.tasks import write_task, write_tree

MOMENT = datetime(2025, 6, 1, tzinfo=UTC)


def inferred_task(folder, files, fix, test, sandbox, moment=MOMENT):
    """The prepared task, read back from its task.yaml. `test` is the test file that came with the fix."""
    snapshot = Snapshot(write_tree(folder / "snapshot", files), moment, (*fix, test))
    language = language_of(snapshot.changed)
    environment, runner = language.infer(snapshot, sandbox)
    tests = places_of_tests(language, files)
    settings = ProjectSettings(
        source=places_of_source(language, fix, tests),
        tests=tests,
        language=language.name,
        environment=environment,
        runner=runner,
    )
    values = settings.model_dump(mode="json", exclude_defaults=True)
    return prepare(FolderTask(write_task(folder / "task", files, fix, **values)), sandbox)
