"""`benchlib init`."""

import shlex
import sys
from pathlib import Path

from benchlib.cli._options import Flag


def init(folder: Path, /, *, latex: Flag = False) -> None:
    """Write a working study: notebooks, parameters, data and paper. No existing file is changed.

    Parameters
    ----------
    folder
        Where the study goes. It may exist already.
    latex
        Also write paper/main.tex, a two-column LaTeX paper that takes its results from the reports.
    """
    from benchlib.report.folder import start_study_folder

    written, kept = start_study_folder(folder, latex=latex)
    if kept:
        listed = ", ".join(str(file.relative_to(folder)) for file in kept[:3]) + (
            ", ..." if len(kept) > 3 else ""
        )
        print(f"Left as they were, because they exist: {len(kept)} ({listed})", file=sys.stderr)
    print(
        f"Wrote {len(written)} files. Next:\n"
        f"  cd {shlex.quote(str(folder))}\n"
        "  benchlib report                # the bundled data, to reports/index.html and paper/paper.pdf\n"
        "  benchlib compare A B --report  # two result files of your own"
    )
    if latex:
        print("  cd paper && pdflatex main      # after `benchlib report`, to paper/main.pdf")
