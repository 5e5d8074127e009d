"""Whether the wiki stays small: made-up runs keep repeating 50 lessons, and each author adds its own wording.

    python -m tools.bench.authors_growth [RUNS]

The lessons are close neighbours, ten tools with five faults each, so that a wrong join shows too.
"""

import json
import random
import sys
import tempfile
from itertools import product
from pathlib import Path

from wikitrace.importing import import_runs
from wikitrace.learn.authors.submit import submit
from wikitrace.store import Store
from wikitrace.store.create import create_store

TOOLS = (
    "bundler",
    "migrator",
    "packer",
    "seeder",
    "shipper",
    "signer",
    "linter",
    "indexer",
    "mailer",
    "syncer",
)
FAULTS = {
    "--offline": "the registry cannot be reached",
    "--no-cache": "the cache is corrupt",
    "--serial": "the workers deadlock",
    "--utf8": "a file name cannot be decoded",
    "--legacy": "the manifest is too old",
}
WORDINGS = (
    "Run `{tool}` with `{flag}` when {fault}",
    "When {fault}, run `{tool} {flag}`",
    "Pass `{flag}` to `{tool}` if {fault}",
    "Use `{tool} {flag}` when {fault}",
    "`{tool}` needs `{flag}`",
    "If `{tool}` fails because {fault}, retry it with the `{flag}` option",
)


def _steps(number: int, tool: str, flag: str) -> list[dict]:
    return [
        {"kind": "run", "session": f"job-{number}", "task": f"Finish job {number}."},
        {"kind": "call", "tool": "bash", "input": {"command": f"{tool} job-{number}"}},
        {"kind": "result", "call": 2, "error": True, "text": f"{tool}: {FAULTS[flag]} (job {number})"},
        {"kind": "call", "tool": "bash", "input": {"command": f"{tool} {flag} job-{number}"}},
        {"kind": "result", "call": 4, "text": "done"},
    ]


def grow(
    store: Store, folder: Path, runs: int, lessons: list[tuple[str, str]]
) -> dict[str, set[tuple[str, str]]]:
    """The lessons that each page took in."""
    chance, pages = random.Random(1), {}
    for number in range(runs):
        steps = _steps(number, *lessons[number % len(lessons)])
        (folder / f"{number:05}.jsonl").write_text("".join(json.dumps(step) + "\n" for step in steps))
    for number, run in enumerate(import_runs(store, [str(folder)]).runs):
        tool, flag = lessons[number % len(lessons)]
        quote = chance.choice(
            (f"{tool}: {FAULTS[flag]} (job {number})", f"{tool}: {FAULTS[flag]}", FAULTS[flag])
        )
        title = chance.choice(WORDINGS).format(tool=tool, flag=flag, fault=FAULTS[flag])
        change = {"op": "add", "title": title, "topic": tool, "evidence": [{"steps": "2-5", "quote": quote}]}
        answer = {"run": run.id, "step": 4, "why": f"The job ran once it had {flag}.", "changes": [change]}
        pages.setdefault(submit(store, answer).changes[0].ref, set()).add((tool, flag))
    return pages


def main(runs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "runs").mkdir()
        store = create_store(Path(scratch, "wiki"))[0]
        pages = grow(store, Path(scratch, "runs"), runs, list(product(TOOLS, FAULTS)))
        mixed = sum(len(lessons) > 1 for lessons in pages.values())
        print(f"{runs:,} runs, 50 lessons in {len(WORDINGS)} wordings: {len(pages)} pages, {mixed} mixed.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2000)
