import threading
from pathlib import Path

from benchlib.cli._options import Flag
from benchlib.records.errors import InputError


def run(
    campaign: Path,
    /,
    *,
    out: Path | None = None,
    workers: int | None = None,
    sandbox: str | None = None,
    dry_run: Flag = False,
) -> int:
    """Run or resume a campaign, or with `vary` a grid of them.

    Ctrl-C, or a file named STOP in the run folder, lets the attempts under way finish and then stops.

    Parameters
    ----------
    campaign
        The campaign's YAML file.
    out
        The run folder.
    workers
        How many attempts run at once, in place of the file's `workers`.
    sandbox
        auto, bubblewrap, docker, apptainer, podman or local, in place of the file's `sandbox`.
    dry_run
        Check the campaign and say what would run. Nothing is written and no model is called.
    """
    from benchlib.campaign.campaign import Campaign
    from benchlib.campaign.runner import run_campaign
    from benchlib.cli._progress import conclude, watching

    overrides = {"workers": workers, "sandbox": sandbox}
    loaded = Campaign.read(
        campaign, out, **{key: value for key, value in overrides.items() if value is not None}
    )
    if dry_run:
        from benchlib.campaign.preview import preview

        print(preview(loaded, out))
        return 0
    if out is None:
        raise InputError("give the run folder with --out, or ask for --dry-run")
    stop = threading.Event()
    with watching(stop) as observer:
        ending = run_campaign(loaded, out, observer=observer, stop=stop)
    return conclude(ending, out)
