"""The toy project and its three runs. The agent's choices are scripted; each command's output is real."""

import os
import shlex
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

from wikitrace.format.steps import Step, dump_line

_REPORT = """\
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
    "report.py": _REPORT.encode(),
    "sales.csv": "tea,30\ncafé,450\nmilk,20\ncrème,300\nbread,50\n".encode("latin-1"),
}
TOTAL = "total 850"


def make_project(folder: Path) -> None:
    for name, content in _FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _execute(folder: Path, command: str) -> tuple[int, str]:
    """`python3` is this interpreter, and no shell is needed."""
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


def act(folder: Path, name: str, task: str, commands: list[str], reply: str, expected: str) -> Path:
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
