"""The agent's own training runs and lessons, failures too, go into a real wiki through the usual gate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from wikitrace.evaluate.ladder.protocol import Agent, Lesson
from wikitrace.format.steps import dump_line
from wikitrace.format.text import count
from wikitrace.importing import import_data
from wikitrace.learn.authors.draft import Refused
from wikitrace.learn.authors.notes import note
from wikitrace.learn.pipeline import compile_runs
from wikitrace.store import Store
from wikitrace.store.records import Row


@dataclass(frozen=True)
class Taught:
    runs: int
    failed: int
    lessons: int
    wrong: int
    dropped: int  # refused by the gate, or taken for another lesson

    def __str__(self) -> str:
        return (
            f"Memory: {count(self.runs, 'run')} of its own ({self.failed:,} failed) and "
            f"{count(self.lessons, 'lesson')} ({self.wrong:,} made wrong); {self.dropped:,} got no page."
        )


def teach(
    store: Store,
    agent: Agent,
    runs: Sequence[Row],
    wrong: float,
    seed: int,
    progress: Callable[[int, int], None],
) -> Taught:
    """Safe to repeat: a run is stored once, and supports a page once."""
    lines = b"".join(dump_line(step) for run in runs for step in _steps(run))
    ids = [run.id for run in import_data(store, lines, format="wikitrace").runs] if runs else []
    compile_runs(store)
    written = [(id, run) for id, run in zip(ids, runs, strict=True) if run["lesson"]]
    honest = {run["lesson"][0]: Lesson(*run["lesson"]) for _, run in reversed(written)}
    random, lessons = Random(seed), dict(honest)
    for title in random.sample(sorted(honest), round(wrong * len(honest))):
        lessons[title] = agent.spoil(honest[title], list(honest.values()), random)
    pages: dict[str, str] = {}
    for done, (id, run) in enumerate(written, 1):
        if ref := _note(store, lessons[run["lesson"][0]], id, run):
            pages.setdefault(ref, run["lesson"][0])
        progress(done, len(written))
    spoiled = sum(lessons[title] != honest[title] for title in pages.values())
    failed = sum(not run["success"] for run in runs)
    return Taught(len(runs), failed, len(pages), spoiled, len(lessons) - len(pages))


def _steps(run: Row) -> list[Row]:
    header = {
        "kind": "run",
        "session": f"{run['task']} {run['attempt']}",
        "task": run["goal"],
        "suite": "ladder",
    }
    outcome = {"kind": "outcome", "outcome": "success" if run["success"] else "failure"}
    return [header | {"task_id": run["task"], "trial": run["attempt"]}, *run["steps"], outcome]


def _note(store: Store, lesson: Lesson, id: str, run: Row) -> str:
    """A lesson cites how its run ended: the last action, and what was seen before and after it."""
    seen = [number for number, step in enumerate(run["steps"], 2) if step["kind"] in ("user", "result")]
    quote = run["steps"][-1]["text"].strip().partition("\n")[0][:160]
    try:
        steps = f"{id}:{seen[-2:][0]}-{seen[-1]}"
        return note(store, lesson.title, body=lesson.body, when=run["goal"], quote=quote, run=steps).ref
    except Refused:
        return ""
