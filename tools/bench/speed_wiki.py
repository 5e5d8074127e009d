"""The runs and pages of a large wiki, made from a corpus so that every word is as common as it is there.

usage: python -m tools.bench.speed_wiki runs|pages CORPUS PROJECT COUNT

A run is 100 steps of real sessions, from a user's turn on, with digits swapped so that its ids are its own.
A page is three of the agents' sentences, and cites three runs.
"""

import random
import sys
from functools import cache
from pathlib import Path

from tools.bench.clone import swapped
from wikitrace.errors import WikiError
from wikitrace.format.citation import Citation
from wikitrace.format.page import render_page
from wikitrace.format.steps import dump_line, text_of
from wikitrace.format.text import one_line
from wikitrace.importing.inputs import expand, read_steps
from wikitrace.store import Store, files

STEPS = 100
SPARE = 100  # runs kept back, to be learned one at a time
DROPPED = ("key", "images", "time")


@cache
def real_steps(corpus):
    """Every step, with its run's header and last step, and its number."""
    steps = []
    for path in expand(corpus):
        try:
            runs = read_steps(path)
        except WikiError:
            continue
        for run in runs:
            numbered = ((n, step) for n, step in enumerate(run, 1) if step["kind"] not in ("run", "outcome"))
            steps += ((run[0], run[-1], number, step) for number, step in numbered)
    return steps


def made_run(steps, number):
    chance = random.Random(number)
    start = chance.randrange(len(steps) - STEPS)
    while start and steps[start][3]["kind"] != "user":
        start -= 1
    first, last, _, opening = steps[start]
    header = {"kind": "run", "id": chance.randbytes(6).hex(), "task": one_line(text_of(opening), 200)}
    header |= {"source": first["source"], "start": f"2026-{number % 12 + 1:02}-{number // 12 % 28 + 1:02}"}
    if "task_id" in first:
        header["task_id"] = f"{first['task_id']}-{number // 1000}"
    table, run = str.maketrans("3456789", "".join(chance.sample("3456789", 7))), [header]
    for _, _, line, step in steps[start : start + STEPS - 2]:
        step = {name: swapped(value, table) for name, value in step.items() if name not in DROPPED}
        if "call" in step and (call := step.pop("call") - line + len(run) + 1) > 1:
            step["call"] = call
        run.append(step)
    return [*run, last if last["kind"] == "outcome" else {"kind": "assistant", "text": "Done."}]


def write_runs(corpus, folder, numbers):
    for number in numbers:
        lines = map(dump_line, made_run(real_steps(corpus), number))
        files.write_new(folder / f"{number:05}.jsonl", b"".join(lines), durable=False)


def write_pages(corpus, wiki, count):
    """Adds to the pages that were learned until there are `count`."""
    store, chance = Store.open(wiki), random.Random(0)
    steps = (step for *_, step in real_steps(corpus) if step["kind"] == "assistant" and step.get("text"))
    said, keys = [one_line(text_of(step), 240) for step in steps], sorted(store.trajectory_files())
    for number in range(count - len(store.page_files())):
        title, *body = chance.sample(said, 3)
        front = {"when": one_line(chance.choice(said), 60), "status": "active"}
        lines = [render_page(title[:80], "\n".join(body), front), "## Evidence"]
        for key in chance.sample(keys, 3):
            quote = one_line(text_of(store.run(key)[2]), 240)[:60].strip()
            lines.append(
                Citation(key, store.summary(key).outcome, "user-said", (2,), quote).render("../../../")
            )
        path = store.root / f"insights/topic-{number % 25}/part-{number // 500}/page-{number}.md"
        files.write_new(path, "\n".join([*lines, ""]).encode(), durable=False)
    store.settle()


def main(what, corpus, project, count):
    if what == "runs":
        write_runs(corpus, project / "runs", range(count))
        write_runs(corpus, project / "more", range(count, count + SPARE))
    else:
        write_pages(corpus, project / ".wikitrace", count)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), int(sys.argv[4]))
