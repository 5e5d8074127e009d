"""CPU time of recall in cold processes, as a multiple of `python -c "import click, sqlite3, json"`.

usage: python -m tools.bench.recall_speed WIKI FOLDER [--pages N]

Makes a wiki in FOLDER, unless one is there, of N pages and N runs of 100 steps. The steps are stretches of
WIKI's runs, and the pages are made of their sentences, so every word is as common as it is in WIKI.
"""

import argparse
import os
import random
import subprocess
import sys
from pathlib import Path

from tools.bench.recall_baselines import row
from wikitrace import Wiki
from wikitrace.format.citation import Citation
from wikitrace.format.page import render_page
from wikitrace.format.refs import RunKey
from wikitrace.format.steps import dump_line, text_of
from wikitrace.format.text import one_line
from wikitrace.store import Store, files

HOOK = "from wikitrace.store import Store; from wikitrace import search; s = Store.open(); search."
TASK = "how do I change the flights of a reservation and pay with a gift card"
READS = {
    "recall": ["-m", "wikitrace", "recall", TASK],
    "recall, nothing fits in any layer": ["-m", "wikitrace", "recall", "kubernetes pod stuck after rollout"],
    "recall --layer steps": ["-m", "wikitrace", "recall", "--layer", "steps", TASK],
    "ls": ["-m", "wikitrace", "ls"],
    "lesson for a call": ["-c", HOOK + "for_call(s, 'Bash', {'command': 'git status'})"],
    "lesson for an error": ["-c", HOOK + "for_error(s, 'zsh: no matches found: a*')"],
    "lessons for a prompt": ["-c", HOOK + f"recall(s, {TASK!r}, unasked=True)"],
}


def build(source, root, count):
    chance = random.Random(0)
    steps = [
        step for key in sorted(source.trajectory_files()) for n, step in source.run(key).numbered() if n > 1
    ]
    lines = [dump_line({k: v for k, v in step.items() if k != "call"}) for step in steps]
    said = [
        one_line(text_of(step), 240) for step in steps if step["kind"] == "assistant" and step.get("text")
    ]
    for number in range(count):
        key = RunKey(f"{chance.getrandbits(48):012x}", f"2026-{number % 12 + 1:02}-{number % 28 + 1:02}")
        start, (title, *body) = chance.randrange(len(lines) - 98), chance.sample(said, 3)
        head = dump_line({"kind": "run", "start": key.day}) + dump_line({"kind": "user", "text": title})
        citation = Citation(key, "success", "user-said", (2,), title[:60].strip())
        page = render_page(title[:80], "\n".join(body), {"status": "active"})
        texts = {
            key.trajectory: head + b"".join(lines[start : start + 98]),
            key.summary: "\n\n".join([f"# {title[:80]}", *body]).encode(),
            f"insights/t{number % 25}/t{number // 500}/p{number}.md": (
                f"{page}\n## Evidence\n{citation.render('../../../')}\n".encode()
            ),
        }
        for path, data in texts.items():
            files.write_new(root / path, data, durable=False)


def cost(root, arguments):
    """CPU seconds and peak MB."""
    env = {**os.environ, "WIKITRACE_DIR": str(root), "PYTHONPYCACHEPREFIX": str(root.parent / "bytecode")}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed wheel is compiled
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *arguments], env=env, **quiet) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wiki")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pages", type=int, default=1000)
    options = parser.parse_args()
    root = options.folder.resolve() / ".wikitrace"
    if not root.exists():
        build(Store.open(options.wiki), Wiki.init(root).path, options.pages)
        os.execv(sys.executable, sys.orig_argv)  # or this process's memory would count as its children's
    for name in list(READS)[:3:2]:
        print(f"First {name}, with whatever it had to index: {cost(root, READS[name])[0]:.1f} s")
    page = root / "insights/t0/t0/p0.md"
    for name, arguments in [*READS.items(), ("recall after a hand edit", READS["recall"])]:
        floors, costs = [], []
        for _ in range(7):
            if "edit" in name:
                page.write_bytes(page.read_bytes() + b"\n")
            floors.append(cost(root, ["-c", "import click, sqlite3, json"])[0])
            costs.append(cost(root, arguments))
        row(
            name,
            f"{min(costs)[0] / min(floors):.1f}",
            f"{min(costs)[1]:.0f} MB",
            f"floor {1000 * min(floors):.0f} ms",
        )


if __name__ == "__main__":
    main()
