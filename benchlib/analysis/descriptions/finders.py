"""What the scores of bug finders show."""

from collections.abc import Mapping

import pandas as pd

from benchlib.analysis.descriptions.base import Description, joined
from benchlib.analysis.finders import Concordance, Scores, kendall_w
from benchlib.analysis.sweeps import judge_note
from benchlib.stats.agreement import pearson
from benchlib.stats.base import Estimate, Result
from benchlib.stats.rates import Rate

__all__ = [
    "ablation",
    "against",
    "answer",
    "best",
    "bug_by_bug",
    "concordance",
    "cost",
    "elsewhere",
    "in_words",
    "ranking",
    "spread",
    "validity",
    "validity_table",
    "volume",
]  # fmt: skip


def best(scores: Scores) -> str:
    """The campaign with the highest recall."""
    return str(scores.scores["recall"].fillna(-1).idxmax())


def against(scores: Scores, x: str, y: str) -> dict[str, tuple[Estimate | float, Estimate]]:
    """Each campaign's point for `plots.named_points`. `x` is a rate or a column such as `cost_usd`."""
    known = scores.scores.dropna(subset=[x, y])
    return {
        name: (scores.of(name, x) if f"{x}_low" in known else known[x][name], scores.of(name, y))
        for name in known.index
    }


def answer(scores: Scores, *, like_for_like: bool = True) -> Description:
    name, table = best(scores), scores.scores
    parts = [
        Description(
            f"**{{best}}** finds {'the most: ' if len(table) > 1 else ''}{{best_recall}} of "
            "{bugs:,.0f} reference {bugs:bug|bugs}, at a precision of {best_precision}.",
            best=name,
            best_recall=scores.of(name, "recall"),
            best_precision=scores.of(name, "precision"),
            bugs=table["bugs"][name],
        )
    ]
    if "random_recall" in table:
        parts.append(
            Description("Random locations would recall {chance:.1%}.", chance=table["random_recall"][name])
        )
    if scores.judge == "location":
        parts.append(Description(judge_note(scores.judge)))
    if not like_for_like:
        parts.append(
            Description("The campaigns audited different repositories, so this is not like for like.")
        )
    if "recall_at_most" in table or "precision_at_most" in table:
        parts.append(Description("Pairs that the judge left undecided count as no match."))
    return joined([*parts, Description("{left_out}", left_out=scores.left_out())])


def elsewhere(recall: Estimate) -> Description:
    return Description(
        "That interval speaks of these {wide.n} repositories. For others like them, the recall is "
        "{wide.interval:.1%}.",
        wide=recall,
    )


def cost(scores: Scores) -> Description:
    costs = scores.scores["cost_usd"].dropna()
    if (name := best(scores)) not in costs:
        return Description()
    own = Description(
        "A run of **{finder}**, which finds the most, costs {cost:usd}.", finder=name, cost=costs[name]
    )
    if (cheapest := costs.idxmin()) == name:
        return own
    return own + Description(
        "The cheapest, **{cheapest}**, recalls {cheap_recall:.1%} for {least_cost:usd}.",
        cheapest=cheapest,
        cheap_recall=scores.scores["recall"].to_dict()[cheapest],
        least_cost=costs.min(),
    )


def volume(scores: Scores) -> Description:
    table = scores.scores
    return Description(
        "Across campaigns, the number of findings correlates with recall at {recall_r} and with precision at "
        "{precision_r}.",
        recall_r=pearson(table["findings"], table["recall"]),
        precision_r=pearson(table["findings"], table["precision"]),
    )


def concordance(by_repository: pd.DataFrame, measure: str) -> Concordance:
    """Kendall's W, without the campaigns that audited only a small subset."""
    grid = by_repository.pivot(index="repo", columns="campaign", values=measure)
    return kendall_w(grid.loc[:, grid.count() > grid.count().max() / 2])


def ranking(found: Concordance, measure: str) -> Description:
    return Description(
        "On {measure}, {w.raters} campaigns rank {w.n} repositories with W = {w}; p = {w.p_value:p}.",
        measure=measure,
        w=found,
    )


def ablation(arms: Scores, dataset: str) -> Description:
    recall = arms.scores["recall"]
    return Description(
        "How a model is asked moves its recall on the data set “{dataset}” from {least:.1%} ({weakest}) to "
        "{most:.1%} ({strongest}).",
        dataset=dataset,
        least=recall.min(),
        weakest=recall.idxmin(),
        most=recall.max(),
        strongest=recall.idxmax(),
    )


def validity(rates: Mapping[str, Rate]) -> Description:
    if not rates:
        return Description("No finding has a decided verdict on whether it is real.")
    found = [rate.estimate for rate in rates.values()]
    return Description(
        "A panel of models confirms {validity:.0%} of the findings that it decides.",
        validity=(min(found), max(found)),
    )


def validity_table(rulings: pd.DataFrame, rates: Mapping[str, Rate]) -> pd.DataFrame:
    shown = in_words(rulings.loc[list(rates)])
    columns = {"Validity": "estimate", "Interval": "interval", "Bounds": "bounds"}
    found = {title: [getattr(rate, field) for rate in rates.values()] for title, field in columns.items()}
    return shown.assign(**found).rename_axis("Campaign")


def spread(by_repository: pd.DataFrame, measure: str) -> Description:
    means = by_repository.groupby("repo")[measure].mean()
    return Description(
        "By repository, the mean {measure} is {means:.0%}. A blank cell has no result.",
        measure=measure,
        means=(means.min(), means.max()),
    )


def bug_by_bug(checks: Mapping[str, Result]) -> Description:
    """What voting, the other campaigns and the test of contamination show, of those that were made."""
    if not checks:
        return Description("Voting, shared difficulty and contamination could not be tested on these data.")
    parts = [
        Description(
            "{others}",
            others=" ".join(found.summary() for key, found in checks.items() if key != "at-least-k"),
        )
    ]
    if (voting := checks.get("at-least-k")) is not None:
        union, unanimous = voting.frame().iloc[0], voting.frame().iloc[-1]
        template = (
            "Keeping only what every run reports takes recall from {any_recall:.1%} to {all_recall:.1%}, and "
            "precision from {any_precision:.1%} to {all_precision:.1%}."
        )
        rates = {
            f"{side}_{rate}": row[rate]
            for side, row in (("any", union), ("all", unanimous))
            for rate in ("recall", "precision")
        }
        parts.insert(0, Description(template, **rates))
    return joined(parts)


def in_words(table: pd.DataFrame) -> pd.DataFrame:
    """A result's `frame` under headings for a reader."""
    headings = {"p_value": "p", "p_holm": "Holm p"}
    return table.rename(columns=lambda name: headings.get(name, name.replace("_", " ").capitalize()))
