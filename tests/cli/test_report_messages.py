"""What `benchlib report` says after a build."""

import pytest

from benchlib.cli.report import _summarise
from benchlib.report.summary import BuildSummary


@pytest.mark.parametrize(("stale", "named"), [("abc", "a, b, c."), ("abcde", "a, b, c and 2 more.")])
def test_reports_that_were_not_asked_for_do_not_read_as_a_failure(capsys, stale, named):
    _summarise(BuildSummary(built=["mine"], stale=list(stale)))
    built, others, paper = capsys.readouterr().err.splitlines()
    assert (built, others) == ("Reports: 1 built", f"Out of date and not asked for: {named}")
    assert paper.startswith("Only paper/paper.pdf waits")
