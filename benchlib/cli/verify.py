from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from benchlib.cli._options import Flag
from benchlib.records.errors import InputError


def verify(
    benchmark: str,
    predictions: str,
    /,
    *,
    out: Path,
    study: str | None = None,
    tasks: Annotated[list[str] | None, Parameter(consume_multiple=True, negative="")] = None,
    sandbox: str | None = None,
    workers: int | None = None,
    settings: Path | None = None,
    edits: Literal["strict", "discard"] | None = None,
    missing: Literal["skip", "unsolved"] = "skip",
    repeats: int | None = None,
    wider_suite: Flag = False,
    clones: Path | None = None,
    environments: Path | None = None,
    images: Flag = False,
) -> int:
    """Verify patches, test suites or findings made elsewhere.

    Parameters
    ----------
    benchmark
        starter, defects4j, silent, a release-pair CSV, a folder of tasks, a mined reference set, or
        SWE-bench's rows: a JSON, JSON Lines or Parquet file, or a name such as SWE-bench/SWE-bench_Verified.
    predictions
        Patches as SWE-bench's JSON Lines, a folder of test suites, or findings. The word `reference` stands
        for the developers' own answers.
    out
        The run folder. An existing one is resumed.
    study
        repair, testgen, silent or discovery. By default the two arguments tell.
    tasks
        Ids, patterns, projects or ranges such as Lang:1-5,8. By default all.
    sandbox
        auto, bubblewrap, docker, apptainer, podman or local.
    workers
        How many run at once. By default one a core.
    settings
        A YAML file with further keys of a campaign file, such as `defects4j` or `dask`.
    edits
        Whether a patch that also changes tests, docs or test configuration is TAMPERED (strict), or is judged
        without those changes (discard). By default each task tells.
    missing
        Whether a task without a prediction gets no row (skip), or counts as unsolved, as in SWE-bench.
    repeats
        Run the tests at least this often. A test counts against a patch if it fails twice.
    wider_suite
        If a patch passes its task's tests, look for regressions with the project's whole suite.
    clones
        For SWE-bench's rows: a folder of clones, OWNER/NAME, to use in place of downloading.
    environments
        For SWE-bench's rows: your own versions, as a folder of environment files or a settings file.
    images
        For SWE-bench's rows: run each in its official Docker image.
    """
    from benchlib.campaign.runner import verify_predictions
    from benchlib.cli._benchmarks import campaign_keys, reference_campaign
    from benchlib.cli._progress import conclude, watching

    source = None if predictions == "reference" else Path(predictions)
    if source and not source.exists():
        raise InputError(f"{source}: no such file or folder")
    given = campaign_keys(
        study=study, tasks=tasks, sandbox=sandbox, workers=workers, edits=edits, repeats=repeats,
        wider_suite=wider_suite or None, images=images or None, clones=clones, environments=environments,
    )  # fmt: skip
    campaign = reference_campaign(benchmark, settings, given, predictions=source, out=out)
    with watching() as observer:
        ending = verify_predictions(
            campaign, source, out, observer=observer, missing_is_unsolved=missing == "unsolved"
        )
    return conclude(ending, out)
