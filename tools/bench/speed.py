"""What each command costs in a large wiki, in cold processes from an installed wheel.

usage: python -m tools.bench.speed CORPUS FOLDER [--pages N] [--only TEXT] [--rounds N]

FOLDER keeps the installed wheel and the wiki for the next time. Times are CPU, children included, as a
multiple of the floor, `python -c "import click, sqlite3, json"`, which runs before each command.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

TASK = "how do I change the flights of a reservation and pay with a gift card"
PAGE = "topic-0/part-0/page-0"
ERROR = "Error: gift card balance is not enough"


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    printed: str


class Case(NamedTuple):
    name: str
    targets: tuple[float, float]  # up to 1,000 pages, and beyond
    arguments: list[str]
    expected: str = ""
    payload: dict | None = None
    edit: bool = False


def cost(command, folder, stdin=""):
    """Keep this process small: a child's peak memory is never less than its parent's."""
    env = {
        "HOME": str(folder),
        "PATH": f"{Path(command[0]).parent}{os.pathsep}{os.defpath}",
        "LANG": "C.UTF-8",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    began = time.monotonic()
    with subprocess.Popen(command, cwd=folder, env=env, text=True, **pipes) as child:
        child.stdin.write(stdin)
        child.stdin.close()
        printed = child.stdout.read()
        _, status, used = os.wait4(child.pid, 0)
    assert status == 0, (command, printed)
    megabytes = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(used.ru_utime + used.ru_stime, time.monotonic() - began, megabytes, printed)


def install(folder):
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        pip = [sys.executable, "-m", "pip", "--quiet", "--python", folder / "bin/python"]
        subprocess.run([*pip, "install", Path(__file__).parents[2]], check=True)
    return folder / "bin"


def make(*arguments):
    subprocess.run([sys.executable, "-m", "tools.bench.speed_wiki", *map(str, arguments)], check=True)


def build(wt, corpus, project, pages):
    """Prints what each bulk step costs."""

    def timed(name, *arguments):
        spent = cost([wt, *arguments], project)
        print(f"{name:44}{spent.cpu:7.1f} CPU s {spent.wall:7.1f} s {spent.megabytes:5.0f} MB", flush=True)

    make("runs", corpus, project, pages)
    cost([wt, "--wiki", project / ".wikitrace", "init"], project)
    timed("import", "import", "runs")
    timed("compile", "compile")
    make("pages", corpus, project, pages)
    timed("index the pages", "ls")
    timed("index the summaries", "recall", "--layer", "summaries", TASK)
    timed("index the steps", "recall", "--layer", "steps", TASK)
    shutil.rmtree(project / "runs")


def hook(name, targets, event, expected="", **fields):
    return Case(name, targets, ["hook", "claude-code"], expected, {"hook_event_name": event, **fields})


def cases(project):
    run = min(project.glob(".wikitrace/summaries/2026-06-06/*.md")).stem[:8]
    call = {"tool_name": "Bash", "tool_input": {"command": "cat src/app.py"}}
    booking = {"tool_name": "update_reservation_flights", "tool_input": {"payment_id": "gift_card_1"}}
    return [
        Case("open a page", (1.4, 1.4), ["open", PAGE], "Evidence"),
        Case("open a page by its last part", (1.4, 1.4), ["open", "page-0"], "Evidence"),
        Case("open steps", (1.4, 1.4), ["open", f"{run}:12-14"], f"{run}:12"),
        Case("descend a page", (1.4, 1.4), ["descend", PAGE], "Evidence"),
        Case("descend a run", (1.4, 1.4), ["descend", run], run),
        Case("ls", (1.6, 2.5), ["ls"], "Topics"),
        Case("recall", (1.6, 2.5), ["recall", TASK], "Proof"),
        Case("recall, nothing in any layer", (1.6, 2.5), ["recall", "kubernetes pod stuck after rollout"]),
        Case("ls after a hand edit", (2.5, 3.2), ["ls"], "Topics", edit=True),
        Case("recall after a hand edit", (2.5, 3.2), ["recall", TASK], "Proof", edit=True),
        Case("recall --layer steps", (2, 4), ["recall", "--layer", "steps", TASK], "More"),
        hook("hook before a call", (0.7, 0.7), "PreToolUse", **call),
        hook(
            "hook after a call", (0.7, 0.7), "PostToolUse", **call, tool_response={"stdout": "x = 1\n" * 500}
        ),
        hook(
            "hook after a failure, with a lesson",
            (0.7, 0.7),
            "PostToolUseFailure",
            "wikitrace",
            **booking,
            error=ERROR,
        ),
        hook("hook on a prompt", (1, 2), "UserPromptSubmit", prompt="Rename the billing module."),
        hook("hook on a prompt, with a lesson", (1, 2), "UserPromptSubmit", "wikitrace", prompt=ERROR),
        Case("learn one more run", (8, 10), ["learn"], "Summarised 1 run"),
    ]


def once(wt, project, case, sessions=count(time.time_ns())):  # noqa: B008
    command, stdin = [wt, *case.arguments], ""
    if case.edit:
        page = project / f".wikitrace/insights/{PAGE}.md"
        page.write_text(page.read_text().replace("\n\n", "\n\nEdited. ", 1))
    if case.payload:
        session = {"session_id": str(next(sessions)), "cwd": str(project)}
        cost(command, project, json.dumps(session | {"hook_event_name": "SessionStart"}))
        stdin = json.dumps(session | case.payload)
    if case.arguments == ["learn"]:
        command.append(new := min((project / "more").iterdir()))
    spent = cost(command, project, stdin)
    assert case.expected in spent.printed, (case.name, spent.printed)
    if case.arguments == ["learn"]:
        new.unlink()
    return spent


def measure(programs, project, case, rounds, large):
    once(programs / "wt", project, case)
    floors, costs = [], []
    for _ in range(rounds):
        floors.append(cost([programs / "python", "-c", "import click, sqlite3, json"], project).cpu)
        costs.append(once(programs / "wt", project, case))
    ratio = median(spent.cpu / floor for spent, floor in zip(costs, floors, strict=True))
    verdict = f"target {case.targets[large]:<4}{'' if round(ratio, 1) <= case.targets[large] else 'MISSED':7}"
    peak = max(spent.megabytes for spent in costs)
    print(
        f"{case.name:38}{ratio:6.2f} x  {verdict}{peak:4.0f} MB  floor {1000 * median(floors):.0f} ms",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--only", default="", help="the cases whose names hold this text")
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    programs, project = install(options.folder / "venv"), options.folder / f"w{options.pages}"
    if not project.exists():
        build(programs / "wt", options.corpus, project, options.pages)
    for case in cases(project):
        if options.only in case.name:
            measure(programs, project, case, options.rounds, options.pages > 1000)


if __name__ == "__main__":
    main()
