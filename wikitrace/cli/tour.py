"""What the tour says and does. Every output is that of the command shown."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wikitrace.cli.tour_project import TOTAL, act, make_project
from wikitrace.wiki import Wiki

_TASK = "Total the sales in sales.csv with report.py."
_REPORT = "python3 report.py sales.csv"


@dataclass(frozen=True)
class Stop:
    say: str
    command: str
    output: str


def tour(folder: Path) -> Iterator[Stop]:
    """Leaves the project and its wiki in `folder`."""
    make_project(folder)
    wiki = Wiki.init(folder / ".wikitrace")

    def learn() -> str:
        return f"{wiki.import_runs(folder / 'runs')}\n{wiki.compile()}"

    commands = ["python3 check.py", "PYTHONPATH=src python3 check.py"]
    act(folder, "checks", "Run check.py.", commands, "The checks pass.", "all checks passed")
    act(folder, "lenient", _TASK, [_REPORT, f"{_REPORT} --lenient"], "The total is 100.", TOTAL)
    yield Stop(
        "A scripted agent has just done two tasks in a toy project; its commands really ran. "
        "WikiTrace learns from the two runs, with no model.",
        "learn runs",
        learn(),
    )

    listing = wiki.ls()
    yield Stop("The next agent starts with the list. One lesson carries a flag.", "ls", str(listing))
    doubtful = next(insight.ref for insight in listing.insights if "failed-run" in insight.flags)
    yield Stop(
        "The lesson sounds right, and the error did go away. A memory of lessons alone would stop here.",
        f"open {doubtful}",
        str(wiki.open(doubtful)),
    )
    yield Stop(
        "But it comes from a failed run, so the agent descends to the proof. Look at step 6.",
        f"descend {doubtful}",
        str(wiki.descend(doubtful)),
    )

    act(folder, "decoding", _TASK, [f"{_REPORT} --encoding latin-1"], "The total is 850.", TOTAL)
    wiki.import_runs(folder / "runs")
    title = "Run report.py on sales.csv with --encoding latin-1"
    body = "The lenient mode hides the error by dropping the rows with accents, so the total is wrong."
    quote = f"read 5 of 5 rows, {TOTAL}"
    yield Stop(
        "The “fix” dropped two rows of five. In a third run the agent decodes the file instead, and corrects "
        "the page. It only quotes: WikiTrace finds the step and checks the words.",
        shlex.join(["correct", doubtful, "--title", title, "--body", body, "--quote", quote]),
        str(wiki.correct(doubtful, title=title, body=body, quote=quote)),
    )
    wiki.compile()
    yield Stop("This is what every later agent sees.", "ls", str(wiki.ls()))
    yield Stop("Any link and quote can be checked again, at any time.", "check", str(wiki.check()))
