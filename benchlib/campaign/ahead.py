"""Building a campaign's environments ahead, so that its workers need no network."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchlib.agents.spec import AgentSpec
from benchlib.campaign.campaign import Campaign
from benchlib.campaign.executors import cores
from benchlib.campaign.selection import selected_tasks
from benchlib.campaign.study import Study, Task, TaskError
from benchlib.records.errors import HarnessError
from benchlib.records.run_folder import RunFolder
from benchlib.sandbox.folders import scratch_folder


@dataclass(frozen=True)
class Readiness:
    task: str
    problem: str
    """Empty if the task is ready."""


def build_ahead(campaign: Campaign) -> Generator[Readiness, None, None]:
    """Fill each selected task's workspace and verify its known answer, which fetches all that is needed.

    No model is called and no run folder is kept. Cells that differ only in their agent share the work.
    """
    work: dict[str, list[tuple[Study, Task]]] = {}
    seen = set()
    for cell in campaign.cells.values():
        spec = cell.spec.model_copy(update={"name": "reference", "agent": AgentSpec(kind="reference")})
        if (settings := spec.model_dump_json()) not in seen:
            seen.add(settings)
            study = type(cell.study)(spec, campaign.sandbox)
            chosen = set(selected_tasks(cell))
            for task in study.tasks():
                if task.id in chosen:
                    work.setdefault(task.id, []).append((study, task))
    with scratch_folder() as folder, ThreadPoolExecutor(campaign.spec.workers or cores()) as threads:
        run = RunFolder.create(folder, campaign.spec.model_dump(mode="json"))
        try:
            yield from threads.map(lambda name: Readiness(name, _problem(work[name], run)), work)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            campaign.sandbox.close()


def _problem(uses: list[tuple[Study, Task]], run: RunFolder) -> str:
    for study, task in uses:
        try:
            study.set_up(task, run)
            with scratch_folder() as workspace:  # with hidden tests, an agent's is installed apart
                study.prepare(task, workspace, uses_tools=True)
            judgement = study.verify(task, study.reference(task))
        except TaskError as error:
            return f"{error.verdict}: {error}"
        except HarnessError as error:
            return f"ERROR: {error}"
        if judgement.verdict.is_fault:
            return f"{judgement.verdict}: {judgement.reason}"
    return ""
