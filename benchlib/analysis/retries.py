"""What k tries achieve, for every k."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from benchlib.analysis.pairwise import Pairwise, some
from benchlib.analysis.tasks import Tasks
from benchlib.stats.base import Result, brief
from benchlib.stats.passk import pass_at_k, pass_hat_k

__all__ = ["Retries"]

_MOST_WITH_INTERVALS = 12  # values of k; each takes a bootstrap


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Retries(Result):
    """pass@k and pass^k of each system, over its tasks that have k trials or more."""

    board: Pairwise

    @property
    def repeated(self) -> list[str]:
        """The systems that tried some task more than once."""
        return [name for name, each in self.board.tasks.items() if each.rows.trials.max() > 1]

    def curve(self, name: str) -> pd.DataFrame:
        """A row a k. Beyond 12 trials, only round values of k have intervals."""
        if name not in self._curves:
            self._curves[name] = self._curve(self.board.tasks[name])
        return self._curves[name]

    @cached_property
    def _curves(self) -> dict[str, pd.DataFrame]:
        return {}

    def summary(self) -> str:
        if not self.repeated:
            return "No task was tried twice. With one try, pass@1 and pass^1 are the success rate."
        text = "pass@k is the chance that one of k tries succeeds, and pass^k that all of them do."
        if uneven := [name for name in self.repeated if self.board.tasks[name].scored.trials.nunique() > 1]:
            text += (
                f" Tasks have unequal numbers of trials in {some(uneven)}. Each k takes only the tasks with "
                "that many, which may be easier or harder than the rest."
            )
        return text

    def frame(self) -> pd.DataFrame:
        return pd.concat(
            {name: self.curve(name) for name in self.board.rates}, names=["system"]
        ).reset_index()

    def table(self, most: int | None = None) -> pd.DataFrame:
        if not self.repeated:
            return pd.DataFrame()
        rows = pd.concat({name: self.curve(name).dropna() for name in self.repeated[:most]}, names=["System"])
        shown = rows[["tasks"]].rename(columns=str.title)
        for column, title in (("pass_at", "pass@k"), ("pass_hat", "pass^k")):
            cells = rows[[column, f"{column}_low", f"{column}_high"]].to_numpy()
            shown[title] = [brief(row, "percent") for row in cells]
        return shown.reset_index()

    def _curve(self, tasks: Tasks) -> pd.DataFrame:
        solved, tried = tasks.scored.successes.to_numpy(), tasks.scored.trials.to_numpy()
        rate, most = self.board.rates[tasks.campaign], int(tried.max())
        rows = [(len(tried), *[rate.estimate, *rate.interval] * 2)]
        none, every = 1 - solved / tried, solved / tried
        for k in range(2, most + 1):
            left, enough = np.maximum(tried - k + 1, 1), tried >= k
            none = none * (tried - solved - k + 1).clip(0) / left
            every = every * (solved - k + 1).clip(0) / left
            at = hat = (np.nan, np.nan)
            if most <= _MOST_WITH_INTERVALS or k == most or str(k).rstrip("0") in ("1", "2", "5"):
                if tasks.design:
                    at, hat = (
                        tasks.design.bets(each[enough]).interval(rate.level) for each in (1 - none, every)
                    )
                else:
                    at, hat = (
                        each(solved, tried, k, level=rate.level, seed=self.board.seed).interval
                        for each in (pass_at_k, pass_hat_k)
                    )
            rows.append((int(enough.sum()), 1 - none[enough].mean(), *at, every[enough].mean(), *hat))
        columns = [f"{name}{end}" for name in ("pass_at", "pass_hat") for end in ("", "_low", "_high")]
        return pd.DataFrame(rows, pd.RangeIndex(1, most + 1, name="k"), ["tasks", *columns])
