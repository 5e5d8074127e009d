"""Indexing and searching beside qmd and grep: `python -m tools.bench.speed_peers PROJECT QMD`.

PROJECT is one that `tools.bench.speed` made, whose pages all three are given. QMD is the path of that
program, with `node` beside it or on the system's path. `wt` is timed twice: with the runs, against which it
checks each citation as it indexes, and on the pages alone, which is all that the others read.
"""

import shutil
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tools.bench.speed import cost

WORD = "reservation"
ROUNDS = 5


def report(name, command, folder, rounds=ROUNDS):
    costs = [cost(command, folder) for _ in range(rounds)]
    assert all("page-" in spent.printed or "Indexed" in spent.printed for spent in costs), costs[0].printed
    cpu, wall, megabytes = (median(spent[field] for spent in costs) for field in range(3))
    print(f"{name:32}{cpu:7.2f} CPU s {wall:7.2f} s {megabytes:5.0f} MB", flush=True)


def main(project, qmd, scratch):
    wt, pages = project.parent / "venv/bin/wt", scratch / ".wikitrace/insights"
    cost([wt, "--wiki", pages.parent, "init"], scratch)
    shutil.copytree(project / ".wikitrace/insights", pages, dirs_exist_ok=True)
    (project / ".wikitrace/.local/catalog.db").unlink(missing_ok=True)
    report("index: wt, with the runs", [wt, "ls", "topic-0"], project, 1)
    report("index: wt, the pages alone", [wt, "ls", "topic-0"], scratch, 1)
    report("index: qmd", [qmd, "collection", "add", pages, "--name", "pages"], scratch, 1)
    report("search: wt", [wt, "recall", "--no-gate", "--layer", "insights", "--limit", "10", WORD], project)
    report("search: qmd", [qmd, "search", WORD, "-n", "10"], scratch)
    report("search: grep, unranked", [shutil.which("grep"), "-rli", WORD, pages], scratch)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).absolute(), Path(name))
