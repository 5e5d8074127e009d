"""What a hook costs, in CPU time, beside a Python that only imports click, sqlite3 and json.

python -m tools.bench.hooks [PAGES]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from wikitrace.compiler import compile_runs
from wikitrace.hosts.answer import answer
from wikitrace.hosts.payloads import Event
from wikitrace.hosts.program import program
from wikitrace.ingest import import_data
from wikitrace.store.create import create_store

ROUNDS = 21
FLOOR = [sys.executable, "-c", "import click, sqlite3, json"]
ERROR = "ModuleNotFoundError: No module named 'calc'"


def call(name, command, **fields):
    return {"hook_event_name": name, "tool_name": "Bash", "tool_input": {"command": command}, **fields}


def prompt(text):
    return {"hook_event_name": "UserPromptSubmit", "prompt": text}


# Each case: its payload, and whether memory has something to say.
CASES = {
    "before a call": (call("PreToolUse", "cat src/app.py"), False),
    "after a call": (call("PostToolUse", "cat src/app.py", tool_response={"stdout": "x = 1\n" * 500}), False),
    "before a call, with a lesson": (call("PreToolUse", "python3 check.py"), True),
    "after a failure": (call("PostToolUseFailure", "make", error="make: *** No rule to make target"), False),
    "after a failure, with a lesson": (call("PostToolUseFailure", "python3 check.py", error=ERROR), True),
    "on a prompt": (prompt("Rename the billing module and update the changelog."), False),
    "on a prompt, with a lesson": (prompt("Run check.py and tell me the result."), True),
    "at the start": ({"hook_event_name": "SessionStart"}, True),
}


def make_wiki(folder, pages):
    """One lesson that was learned from a run, among pages of made-up words."""
    store = create_store(folder / ".wikitrace")[0]
    steps = [{"kind": "run"}, {"kind": "user", "text": "Run check.py."}]
    for command, text in (("python3 check.py", ERROR), ("PYTHONPATH=src python3 check.py", "1 check passed")):
        steps.append({"kind": "call", "tool": "Bash", "input": {"command": command}})
        steps.append({"kind": "result", "call": len(steps), "text": text, "error": text == ERROR})
    import_data(store, steps)
    compile_runs(store)
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghiklmnoprstu", k=7)) for _ in range(3000)]
    for number in range(pages - 1):
        path = store.root / f"insights/topic-{number % 30}/page-{number}.md"
        path.parent.mkdir(exist_ok=True)
        title, body = (" ".join(chance.choices(words, k=size)) for size in (8, 50))
        path.write_text(f"# {title}\n\n{body}\n")
    subprocess.run([*program(), "ls"], cwd=folder, env=environment(folder), capture_output=True, check=True)
    return store


def environment(folder):
    return {"HOME": str(folder), "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"}


def cost(command, folder, payload=None):
    """Milliseconds of CPU, and whether anything was printed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=environment(folder), **pipes) as process:
        process.stdin.write(json.dumps(payload).encode() if payload else b"")
        process.stdin.close()
        printed = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return 1000 * (usage.ru_utime + usage.ru_stime), bool(printed)


def main(pages):
    times = {name: [] for name in ("floor", *CASES)}
    with tempfile.TemporaryDirectory() as name:
        store = make_wiki(folder := Path(name), pages)
        for round in range(ROUNDS):
            times["floor"].append(cost(FLOOR, folder)[0])
            for case, (payload, speaks) in CASES.items():
                payload = payload | {"session_id": f"{case} {round}", "cwd": name}
                if case != "at the start":
                    answer(store, Event("claude-code", payload | prompt("")), 1)  # the session is under way
                spent, spoke = cost([*program(), "hook", "claude-code"], folder, payload)
                assert spoke == speaks, case
                times[case].append(spent)
    print(f"{pages:,} pages, median of {ROUNDS}")
    for case, spent in times.items():
        print(f"{case:32}{median(spent):7.1f} ms {median(spent) / median(times['floor']):6.2f} x")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
