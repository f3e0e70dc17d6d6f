import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from benchlib.records.errors import InputError


def prepare(
    campaign: str,
    /,
    *,
    tasks: Annotated[list[str] | None, Parameter(consume_multiple=True, negative="")] = None,
    sandbox: str | None = None,
    workers: int | None = None,
    settings: Path | None = None,
    clones: Path | None = None,
    environments: Path | None = None,
) -> int:
    """Build the environments of a campaign or a benchmark, so that its workers need no network.

    No model is called. The exit status is 1 if a task is not ready.

    Parameters
    ----------
    campaign
        A campaign's YAML file, or any benchmark that `benchlib verify` takes.
    tasks
        Ids, patterns, projects or ranges such as Lang:1-5,8. By default all, or the campaign's.
    sandbox
        The sandbox that the workers will use. What is built for one does not serve another.
    workers
        How many tasks are built at once. By default one a core.
    settings
        A YAML file with further keys of a campaign file, as for `benchlib verify`.
    clones
        For SWE-bench's rows: a folder of clones, OWNER/NAME, to use in place of downloading.
    environments
        For SWE-bench's rows: your own versions, as a folder of environment files or a settings file.
    """
    from contextlib import closing

    from benchlib.campaign.ahead import build_ahead
    from benchlib.campaign.campaign import Campaign
    from benchlib.cli._benchmarks import campaign_keys, reference_campaign
    from benchlib.cli._progress import printable
    from benchlib.sandbox.folders import cache_root

    given = campaign_keys(
        tasks=tasks, sandbox=sandbox, workers=workers, clones=clones, environments=environments
    )
    if campaign.lower().endswith((".yaml", ".yml")):
        if settings:
            raise InputError(f"--settings goes with a benchmark. Put those keys into {campaign}.")
        loaded = Campaign.read(Path(campaign), None, **given)
    else:
        loaded = reference_campaign(campaign, settings, given)
    found = []
    with closing(build_ahead(loaded)) as results:
        for each in results:
            found.append(each)
            print(printable(f"{each.task} {'not ready' if each.problem else 'ready'}"), file=sys.stderr)
    failed = [each for each in found if each.problem]
    for each in failed:
        print(printable(f"{each.task}: {' '.join(each.problem.split())[:400]}"))
    ready = f"{len(found) - len(failed):,} of {len(found):,} tasks are ready"
    print(f"{ready} for the sandbox {loaded.sandbox.name}, in {cache_root()}")
    return 1 if failed else 0
