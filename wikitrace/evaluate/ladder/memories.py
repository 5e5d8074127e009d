"""Fills a real wiki from the agent's own training, and says what each arm tells the agent as a task starts.

Runs and lessons, failures too, go through the usual gate. All arms have the same budget.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

from wikitrace.evaluate.ladder.protocol import Agent, Environment, LadderTask, Reflection
from wikitrace.format.steps import dump_line, text_of
from wikitrace.format.text import chars_for_tokens, clip, count
from wikitrace.importing import import_data
from wikitrace.learn.authors.draft import Refused
from wikitrace.learn.authors.notes import note
from wikitrace.learn.pipeline import compile_runs
from wikitrace.recall.ledger import entries
from wikitrace.recall.search import recall, render_hits
from wikitrace.store import Run, Store
from wikitrace.store.records import Row

ARMS = ("none", "flat", "ledger", "insights", "descent", "oracle")

_BUDGET = 1000
_HITS = 3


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
    """Store the runs and their lessons, of which the share `wrong` is spoiled. It is safe to repeat."""
    lines = b"".join(dump_line(step) for run in runs for step in _steps(run))
    ids = [run.id for run in import_data(store, lines, format="wikitrace").runs] if runs else []
    compile_runs(store)
    written = [(id, run) for id, run in zip(ids, runs, strict=True) if run["lesson"]]
    honest = {run["lesson"][0]: Reflection(*run["lesson"]) for _, run in reversed(written)}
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


def _note(store: Store, lesson: Reflection, id: str, run: Row) -> str:
    """Write a lesson that cites how its run ended. Return its ref, or nothing if it was refused."""
    seen = [number for number, step in enumerate(run["steps"], 2) if step["kind"] in ("user", "result")]
    quote = run["steps"][-1]["text"].strip().partition("\n")[0][:160]
    try:
        steps = f"{id}:{seen[-2:][0]}-{seen[-1]}"
        return note(store, lesson.title, body=lesson.body, when=run["goal"], quote=quote, run=steps).ref
    except Refused:
        return ""


class Memories:
    def __init__(self, store: Store, environment: Environment, *, embed: bool) -> None:
        self._store, self._environment, self._embed = store, environment, embed

    def tell(self, arm: str, task: LadderTask) -> str:
        match arm:
            case "flat":
                return self._flat(task.goal)
            case "ledger":
                lines = "\n".join(map(str, entries(self._store, task.goal)[:20]))
                return clip(lines, chars_for_tokens(_BUDGET), (0, 0))
            case "insights" | "descent":
                return render_hits(recall(self._store, task.goal, layer="insights", limit=_HITS), _BUDGET)
            case "oracle":
                actions = enumerate(self._environment.solution(task.id), 1)
                return "\n".join(
                    ["These actions solve the task:", *(f"{n}. {action}" for n, action in actions)]
                )
        return ""

    def _flat(self, goal: str) -> str:
        """Return the nearest runs, each with its start and as much of its end as fits."""
        if self._embed:
            from wikitrace.recall.search.meaning import cosines

            near = cosines(self._store, goal, dict(enumerate(self._runs)))
        else:
            query = self._vector(goal)
            near = {
                n: sum(x * run.get(w, 0) for w, x in query.items()) for n, run in enumerate(self._vectors)
            }
        best = sorted((n for n in near if near[n] > 0), key=lambda n: -near[n])[:_HITS]
        return "\n\n".join(_ends(self._runs[n], chars_for_tokens(_BUDGET) // _HITS) for n in best)

    @cached_property
    def _runs(self) -> list[str]:
        runs = (Run(key, self._store.root / key.trajectory) for key in sorted(self._store.trajectory_files()))
        return ["\n".join(text_of(step) for _, step in run.numbered()) for run in runs]

    @cached_property
    def _rarity(self) -> dict[str, float]:
        seen = Counter(word for text in self._runs for word in set(_words(text)))
        return {word: math.log(1 + len(self._runs) / runs) for word, runs in seen.items()}

    @cached_property
    def _vectors(self) -> list[dict[str, float]]:
        return [self._vector(text) for text in self._runs]

    def _vector(self, text: str) -> dict[str, float]:
        """Return a text's TF-IDF vector, of length one."""
        vector = {w: (1 + math.log(n)) * self._rarity.get(w, 0) for w, n in Counter(_words(text)).items()}
        length = math.hypot(*vector.values()) or 1
        return {word: weight / length for word, weight in vector.items()}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _ends(text: str, limit: int) -> str:
    head = text.partition("\n")[0][: limit // 4]
    return text if len(text) <= limit else f"{head}\n…{text[len(head) - limit :]}"
