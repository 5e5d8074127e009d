"""The tour of `wt demo`, in a toy project. The agent's choices are scripted; every output is real."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from wikitrace.format.steps import Step, dump_line
from wikitrace.wiki import Wiki

_REPORT_PY = """\
import argparse, sys

parser = argparse.ArgumentParser()
parser.add_argument("file")
parser.add_argument("--encoding", default="utf-8")
parser.add_argument("--lenient", action="store_true")
options = parser.parse_args()
rows, amounts = open(options.file, "rb").read().splitlines(), []
for number, row in enumerate(rows, 1):
    try:
        amounts.append(int(row.decode(options.encoding).split(",")[1]))
    except UnicodeDecodeError:
        if not options.lenient:
            sys.exit(f"error: row {number} is not valid {options.encoding}")
print(f"read {len(amounts)} of {len(rows)} rows, total {sum(amounts)}")
"""
_FILES = {
    "src/calc.py": b"def add(a, b):\n    return a + b\n",
    "check.py": b'import calc\n\nassert calc.add(2, 3) == 5\nprint("all checks passed")\n',
    "report.py": _REPORT_PY.encode(),
    "sales.csv": "tea,30\ncafé,450\nmilk,20\ncrème,300\nbread,50\n".encode("latin-1"),
}
_TOTAL = "total 850"
_TASK = "Total the sales in sales.csv with report.py."
_REPORT = "python3 report.py sales.csv"


@dataclass(frozen=True)
class Stop:
    say: str
    command: str
    output: str


def tour(folder: Path) -> Iterator[Stop]:
    """Yield each stop, and leave the project and its wiki in `folder`."""
    _make_project(folder)
    wiki = Wiki.init(folder / ".wikitrace")

    def learn() -> str:
        return f"{wiki.import_runs(folder / 'runs')}\n{wiki.compile()}"

    commands = ["python3 check.py", "PYTHONPATH=src python3 check.py"]
    _act(folder, "checks", "Run check.py.", commands, "The checks pass.", "all checks passed")
    _act(folder, "lenient", _TASK, [_REPORT, f"{_REPORT} --lenient"], "The total is 100.", _TOTAL)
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

    _act(folder, "decoding", _TASK, [f"{_REPORT} --encoding latin-1"], "The total is 850.", _TOTAL)
    wiki.import_runs(folder / "runs")
    title = "Run report.py on sales.csv with --encoding latin-1"
    body = "The lenient mode hides the error by dropping the rows with accents, so the total is wrong."
    quote = f"read 5 of 5 rows, {_TOTAL}"
    yield Stop(
        "The “fix” dropped two rows of five. In a third run the agent decodes the file instead, and corrects "
        "the page. It only quotes: WikiTrace finds the step and checks the words.",
        shlex.join(["correct", doubtful, "--title", title, "--body", body, "--quote", quote]),
        str(wiki.correct(doubtful, title=title, body=body, quote=quote)),
    )
    wiki.compile()
    yield Stop("This is what every later agent sees.", "ls", str(wiki.ls()))
    yield Stop("Any link and quote can be checked again, at any time.", "check", str(wiki.check()))


def _make_project(folder: Path) -> None:
    for name, content in _FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _execute(folder: Path, command: str) -> tuple[int, str]:
    """Run a command, and return its exit code and output. `python3` is this interpreter."""
    words = shlex.split(command)
    start = words.index("python3")
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    env |= dict(word.split("=") for word in words[:start])
    done = subprocess.run(
        [sys.executable, "-B", *words[start + 1 :]],
        cwd=folder,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    return done.returncode, done.stdout.strip().replace(f"{folder}{os.sep}", "")


def _act(folder: Path, name: str, task: str, commands: list[str], reply: str, expected: str) -> Path:
    """Write a run to `runs/<name>.jsonl`. It succeeds if its last command prints what is expected."""
    start = datetime.now(UTC).isoformat(timespec="seconds")
    steps: list[Step] = [{"kind": "run", "session": name, "task": task, "start": start, "model": "scripted"}]
    steps.append({"kind": "user", "text": task})
    for command in commands:
        code, output = _execute(folder, command)
        steps.append({"kind": "call", "tool": "bash", "input": {"command": command}})
        steps.append({"kind": "result", "call": len(steps), "text": output, "error": code != 0, "exit": code})
    steps.append({"kind": "assistant", "text": reply})
    outcome = "success" if expected in output else "failure"
    steps.append({"kind": "outcome", "outcome": outcome, "known": f"a check that looks for “{expected}”"})
    path = folder / "runs" / f"{name}.jsonl"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(map(dump_line, steps)))
    return path
