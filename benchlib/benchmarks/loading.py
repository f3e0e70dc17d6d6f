"""From a benchmark's name to its subjects.

For a benchmark of your own kind, put a function that returns *subjects* beside the campaign file. A pytest
subject only names its bug and checks it out:

```python
# mine.py, named in a campaign as `benchmark: mine:tasks`
import hashlib
import shutil
from pathlib import Path

from benchlib.subjects.base import Bug, Checkout
from benchlib.subjects.python.project import PythonProject, PythonSubject


class Exercise(PythonSubject):
    def __init__(self, folder):
        super().__init__(PythonProject(source=["program.py"], tests=["test_program.py"]))
        self.folder = folder
        content = b"".join(path.read_bytes() for path in sorted(folder.iterdir()))
        self.bug = Bug(folder.name, "exercises", "python", hashlib.sha256(content).hexdigest())

    def check_out(self, tree, sandbox):
        for name in ("program.py", "test_program.py"):
            shutil.copy(self.folder / name, tree)
        return Checkout(("program.py",), ("test_program.py",), (self.folder / "fix.diff").read_bytes())


def tasks():
    return [Exercise(folder) for folder in sorted(Path(__file__).with_name("exercises").iterdir())]
```

The fingerprint, here a hash, must change whenever the task does, since it finds the cached baseline. For
another test runner, also write `toolchain`, `build` and `run_tests` of `benchlib.Subject`. `run_tests` only
reports outcomes, in the order in which the tests are defined.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchlib.benchmarks.defects4j import subject as defects4j
from benchlib.benchmarks.folder_tasks import read_folder
from benchlib.benchmarks.release_pairs import read_pairs
from benchlib.benchmarks.swe_bench.instances import RowOptions, names_rows, read_instances
from benchlib.records.errors import InputError, suggestion
from benchlib.records.plugins import load_named
from benchlib.subjects.base import Subject
from benchlib.subjects.prepared import Unsettled

STARTER = Path(__file__).parent / "starter" / "pairs.csv"


def load_benchmark(
    name: str, settings: defects4j.Defects4JSettings | None = None, rows: RowOptions | None = None
) -> Sequence[Subject | Unsettled]:
    """`name` is built in, a table of release pairs, a folder of tasks, SWE-bench's rows in a file or on the
    Hugging Face hub, or `package.module:function`."""
    if names_rows(name):
        return read_instances(name, rows or RowOptions())
    if name == "defects4j":
        return defects4j.load(settings or defects4j.Defects4JSettings())
    path = STARTER if name == "starter" else Path(name)
    if path.is_dir():
        return read_folder(path)
    if path.exists():
        return read_pairs(path)
    if ":" in name and "/" not in name:
        return _load_own(name)
    hint = suggestion(name, ["starter", "defects4j"])
    raise InputError(f"unknown benchmark {name!r}: there is no such file, folder or built-in name. {hint}")


def _load_own(name: str) -> Sequence[Subject]:
    found = load_named(name)
    try:
        subjects: list[Subject] = list(found() if callable(found) else found)
        counts = Counter(subject.bug.id for subject in subjects)
    except (TypeError, AttributeError) as error:
        raise InputError(f"{name}: expected a function that returns a list of subjects: {error}") from error
    if not counts:
        raise InputError(f"{name}: the benchmark has no tasks")
    if repeated := [task for task, count in counts.items() if count > 1]:
        raise InputError(f"{name}: the id {repeated[0]!r} appears twice")
    return subjects
