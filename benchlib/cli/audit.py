import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from benchlib.cli._options import Flag
from benchlib.cli.view import invitation
from benchlib.records.errors import InputError


def audit(
    run: Path,
    predictions: Path | None = None,
    /,
    *,
    mode: Literal["differential", "fixcheck"] = "differential",
    assertions: Literal["keep", "drop", "model"] | None = None,
    threshold: float | None = None,
    model: Path | None = None,
    budget_usd: float | None = None,
    variants: int = 100,
    variant_seconds: float = 10,
    run_seconds: float = 600,
    transcripts: Path | None = None,
    static: Flag = False,
    force: Flag = False,
    sandbox: str | None = None,
    workers: int | None = None,
    results: str | None = None,
    out: Path | None = None,
    clones: Path | None = None,
    missing: Literal["skip", "unsolved"] | None = None,
    allow: Annotated[list[str] | None, Parameter(negative="")] = None,
    claims: Literal["rules", "model"] = "rules",
) -> None:
    """Tell whether a repair run's plausible patches can be believed.

    `benchlib audit INSTANCES PREDICTIONS --results FILE --transcripts FOLDER --out RUN` audits a published
    submission without running it, and needs no sandbox.

    Parameters
    ----------
    run
        A run folder of `benchlib run` or `benchlib verify`. With PREDICTIONS: SWE-bench's rows, as a file or
        a name such as SWE-bench/SWE-bench_Verified.
    predictions
        The patches of a published submission.
    mode
        How to look for overfitting: against the developer's fix, or by FixCheck's similarity of failures.
    assertions
        For fixcheck: keep a variant's assertions (the default), drop them, or have a model rewrite them.
    threshold
        For fixcheck: the similarity to the original failure that flags a patch. By default 0.4.
    model
        For `--claims model` or `--assertions model`: a YAML file with `model`, and perhaps `api`,
        `base_url` and `api_key_env`.
    budget_usd
        The most to spend on that model.
    variants
        For each trigger test.
    variant_seconds
        The budget of one variant.
    run_seconds
        The budget of all variants on one version of the code.
    transcripts
        Another harness's transcripts: a folder, or one file that holds them all.
    static
        Leave out the overfitting check, the only one that runs a patch.
    force
        Measure overfitting again even where a result with these settings is stored.
    sandbox
        auto, bubblewrap, docker, apptainer, podman or local. By default the run's own setting.
    workers
        How many run at once. By default one a core.
    results
        With PREDICTIONS: the outcomes that its own harness found, in any form that `benchlib results` reads.
    out
        With PREDICTIONS: the run folder to write.
    clones
        With PREDICTIONS: a folder of clones, OWNER/NAME, for memorisation to use in place of downloading.
    missing
        With PREDICTIONS: whether an instance without one gets no row (skip, the default) or is unsolved.
    allow
        A set-up command that you ordered and that is no leak, such as 'git clone * testbed'. It may be
        repeated. An output that shows the fix is a read all the same.
    claims
        Who labels the closing reports: the rules, or the model that `--model` names.
    """
    from benchlib.campaign.executors import cores
    from benchlib.cli._audit_summary import summary_lines
    from benchlib.cli._progress import printable, watching
    from benchlib.models.asking import Asker
    from benchlib.models.spec import ModelSpec
    from benchlib.records.run_folder import RunFolder
    from benchlib.records.settings import read_yaml, validated
    from benchlib.repair.audits.overfitting.check import Options
    from benchlib.repair.audits.run import audit_run

    if mode != "fixcheck" and (assertions or threshold is not None):
        raise InputError("--assertions and --threshold belong to --mode fixcheck")
    if ("model" in (assertions, claims)) != (model is not None):
        raise InputError(
            f"--{'claims' if claims == 'model' else 'assertions'} model and --model FILE go together"
        )
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold: {threshold} is not between 0 and 1")
    amounts = {"variants": variants, "variant-seconds": variant_seconds, "run-seconds": run_seconds}
    for name, amount in (amounts | {"workers": workers, "budget-usd": budget_usd}).items():
        if amount is not None and not 0 < amount <= 100_000:
            raise InputError(f"--{name}: {amount} is not above 0 and at most 100,000")
    if predictions:
        from benchlib.cli._published import published_run

        if not out:
            raise InputError("--out RUN is needed with PREDICTIONS: it names the run folder to write")
        if transcripts and not transcripts.exists():
            raise InputError(f"{transcripts}: there is no such folder of transcripts")
        published_run(
            str(run), predictions, results, out, clones=clones, counts_missing=missing == "unsolved"
        )
        run = out
    elif results or out or clones or missing:
        raise InputError("--results, --out, --clones and --missing belong to `audit INSTANCES PREDICTIONS`")
    folder, asker = RunFolder(run), None
    if model:
        asker = Asker(validated(ModelSpec, read_yaml(model), model), run / "answers", budget_usd=budget_usd)
    least = Options.threshold if threshold is None else threshold
    options = Options(mode, assertions or "keep", least, variants, float(variant_seconds), float(run_seconds))
    with watching() as observer:
        audit_run(
            folder,
            None if static else options,
            workers=workers or cores(),
            notify=observer.note,
            imported=transcripts,
            asker=asker if assertions == "model" else None,
            sandbox=sandbox,
            force=force,
            allowed=allow or (),
            judge=asker if claims == "model" else None,
        )
    for line in summary_lines(folder):
        print(printable(line))
    if asker:
        print("Cost: unknown" if asker.spent_usd is None else f"Cost: ${asker.spent_usd:,.2f}")
    print(
        f"The evidence is in each attempt's audits/ folder, and in `benchlib results {run}`.", file=sys.stderr
    )
    print(invitation(run), file=sys.stderr)
