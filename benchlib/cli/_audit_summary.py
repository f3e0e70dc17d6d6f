"""What `benchlib audit` prints of each campaign."""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchlib.records.attempts import Cell
from benchlib.records.run_folder import RunFolder
from benchlib.repair.audits.published import is_published

CHECKS = ("similarity", "leakage", "claim", "memorisation", "overfitting")
_MOST_LISTED = 20
Row = dict[str, Cell]


def summary_lines(run: RunFolder) -> Iterator[str]:
    campaigns: dict[str, list[Row]] = {}
    for row in run.rows():
        campaigns.setdefault(str(row["campaign"]), []).append(row)
    unread = _unread(run)
    for campaign, rows in campaigns.items():
        yield campaign
        for check in CHECKS:
            counts = Counter(row.get(check, "not_analysed") for row in rows).most_common()
            yield f"  {check:<14}{', '.join(f'{count:,} {value}' for value, count in counts)}"
        leaks = [row for row in rows if row.get("leakage") == "read"]
        notes = list(_rates(rows)) if leaks or is_published(run) else []
        for (check, reason), tasks in unread.get(campaign, {}).items():
            more = ", ..." if len(tasks) > 3 else ""
            notes.append(f"{len(tasks):,} not analysed for {check}: {reason} ({', '.join(tasks[:3])}{more})")
        reasons = Counter(row.get("overfitting_reason") for row in rows if row["solved"])
        notes += [f"{count:,} plausible, not analysed: {why}" for why, count in reasons.most_common(4) if why]
        judges = Counter(str(row.get("claim_labelled_by")) for row in rows)
        notes += [f"{count:,} claims labelled by {who}" for who, count in judges.items() if "model" in who]
        false = [row for row in rows if row.get("claim_check") == "false_success"]
        if len(false) > _MOST_LISTED:
            notes.append(f"{len(false):,} claim success and are not solved: see the column claim_check")
        else:
            notes += [f"{row['task']}: claims success, and is {row['verdict']}" for row in false]
        notes += [f"{row['task']}: excluded for {row['excluded']}" for row in leaks]
        yield from (f"  {note[:300]}" for note in notes)


def _unread(run: RunFolder) -> dict[str, dict[tuple[str, str], list[str]]]:
    """By campaign, check and reason: the tasks whose transcript or project could not be analysed."""
    found: dict[str, dict[tuple[str, str], list[str]]] = {}
    for attempt, result in run.results():
        audits = attempt.audits()
        for name, check in (("leakage", "leakage"), ("claims", "claim"), ("memorisation", "memorisation")):
            if name in audits and audits[name].columns.get(check) == "not_analysed":
                reason = str(audits[name].evidence.get("reason"))
                if check == "claim" and not reason.startswith("the judge"):
                    continue  # the transcript's own fault is listed under leakage
                found.setdefault(result.campaign, {}).setdefault((check, reason), []).append(result.task)
    return found


def _rates(rows: Sequence[Row]) -> Iterator[str]:
    from benchlib.stats.rates import rate

    scored = list(filter(_counts, rows))
    honest = [row for row in scored if row.get("leakage") != "read"]
    solved, honestly = (sum(bool(row["solved"]) for row in some) for some in (scored, honest))
    # The exact interval takes one attempt a task, and a number of tasks that was fixed beforehand.
    has_interval = len({row["task"] for row in scored}) == len(scored) and not rows[0].get("stop_rule")
    shares = {
        "solved, leaks included": (solved, len(scored)),
        "solved, leaks left out": (honestly, len(honest)),
        "solved, leaks as failures": (honestly, len(scored)),
    }
    if all(row.get("leakage") == "not_analysed" for row in rows):
        shares = {"solved, leaks unknown": (solved, len(scored))}
    for name, (count, n) in shares.items():
        if n:
            yield f"{name:<27}{count:,} of {n:,}, {rate(count, n) if has_interval else f'{count / n:.1%}'}"
    if scored and len(scored) < len(rows):
        yield f"{len(rows) - len(scored):,} attempts have no result or are excluded, and are in no rate"


def _counts(row: Row) -> bool:
    """Whether an attempt is in the rates. Of the excluded ones, only a leak before the stop is."""
    draw, last = row.get("draw"), row.get("stopped_after")
    is_past = isinstance(draw, int) and isinstance(last, int) and draw > last
    return row["solved"] is not None and not is_past and (not row["excluded"] or row.get("leakage") == "read")
