import numpy as np
import pandas as pd
import pytest

from benchlib import DataError
from benchlib.analysis.tasks import Scale, by_campaign, by_task, campaigns


@pytest.fixture
def table():
    """Shuffled attempts with gaps of every kind. `b` has no costs, and `c` no result."""
    random = np.random.default_rng(0)
    keys = pd.MultiIndex.from_product([[*"abcd"], [f"t{n}" for n in range(15)], [1, 2]])
    rows = keys.to_frame(index=False, name=["campaign", "task", "trial"]).sample(frac=0.7, random_state=0)
    solved = pd.Series(random.choice([True, False, None], len(rows)), rows.index, "boolean")
    return rows.assign(
        project=rows.task.str[-1],
        solved=solved.mask(rows.campaign == "c"),
        excluded=random.choice([None, None, None, "leak"], len(rows)),
        reason=random.choice([None, "unsubmitted"], len(rows)),
        cost_usd=np.where(rows.campaign == "b", np.nan, random.random(len(rows))),
        reward=random.random(len(rows)),
    )


@pytest.mark.parametrize("scale", [None, Scale("reward", 0, 1)])
@pytest.mark.parametrize("kind", [object, "category"])
def test_campaigns_that_are_summed_together_are_as_each_alone(table, scale, kind):
    table = table.astype({"campaign": kind, "task": kind})
    together = by_campaign(table, scale=scale)
    assert list(together) == list(campaigns(table))
    assert "cost_usd" not in together["b"].rows and any(each.unsubmitted for each in together.values())
    for name, rows in campaigns(table).items():
        alone = by_task(rows, scale=scale)
        pd.testing.assert_frame_equal(together[name].rows, alone.rows, check_exact=True)
        assert (together[name].excluded, together[name].unsubmitted) == (alone.excluded, alone.unsubmitted)


def test_a_repeated_trial_is_refused_under_its_own_campaign(table):
    with pytest.raises(DataError, match="appears twice in 'd'"):
        by_campaign(pd.concat([table, table[table.campaign == "d"].head(1)]))
