"""The keys of a repair campaign."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field

from benchlib.benchmarks.defects4j.subject import Defects4JSettings
from benchlib.benchmarks.swe_bench.instances import names_rows
from benchlib.campaign.spec import CampaignSpec
from benchlib.records.errors import InputError
from benchlib.repair.prompts import Context, Shipped
from benchlib.subjects.base import Edits

_FOR_ROWS = ("clones", "environments", "images")


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class RepairSpec(CampaignSpec):
    FREE_TO_CHANGE: ClassVar[tuple[str, ...]] = ("clones",)

    template: Shipped | Path = "with-localization"
    """The task's prompt: a shipped template, or a file of your own. With hidden tests the default is `issue`.
    """
    context: Annotated[list[Context] | None, BeforeValidator(_one_or_many)] = None
    """What `{{context}}` adds to the prompt. By default the failure log."""
    issues: Path | None = None
    """The folder that `benchlib task issues` fills."""
    defects4j: Defects4JSettings | None = None
    """Where Defects4J is installed."""
    edits: Edits | None = None
    """Whether a patch that also changes tests or their configuration is TAMPERED (`strict`), or is judged
    without those changes (`discard`). By default each task's own rule holds.
    """
    hidden_tests: bool | None = None
    """Whether agents get only the issue and the code from before the fix. By default: for SWE-bench's rows.
    """
    repeats: int = Field(1, ge=1, le=100)
    """Run the tests at least this often, to catch a patch that passes by luck. A test still counts only if it
    fails twice, and the column `flaky_tests` counts those that failed and did not count. For SWE-bench's rows
    the baseline runs as often, and a listed test that is flaky there is set aside.
    """
    wider_suite: bool = False
    """If a patch passes its task's tests, look for regressions with the project's whole suite."""
    wider_seconds: float = Field(3600, gt=0, allow_inf_nan=False)
    """The time for one run of that suite."""
    clones: Path | None = None
    """For SWE-bench's rows: a folder of clones, `OWNER/NAME`, to use in place of downloading."""
    environments: Path | None = None
    """For SWE-bench's rows: your own versions, as a folder of environment files or a settings file."""
    images: bool = False
    """For SWE-bench's rows: run each in its official Docker image."""

    def resolved(self, folder: Path) -> Self:
        spec = super().resolved(folder)
        is_rows = names_rows(spec.benchmark)
        if not is_rows and (keys := [key for key in _FOR_ROWS if getattr(self, key)]):
            raise InputError(f"`{keys[0]}` is for SWE-bench's rows, and {self.benchmark} is no file of those")
        if self.images and self.sandbox not in ("auto", "docker", "podman"):
            raise InputError(f"`images` needs the sandbox docker or podman, and not {self.sandbox}")
        implied: dict[str, Any] = {"sandbox": "docker"} if self.images and self.sandbox == "auto" else {}
        if is_rows and self.hidden_tests is None:
            implied["hidden_tests"] = True
        if implied.get("hidden_tests", self.hidden_tests) and "template" not in self.model_fields_set:
            implied["template"] = "issue"
        return spec.model_copy(update=implied)

    def secrets(self) -> list[Path]:
        return [*super().secrets(), *filter(None, [self.clones])]
