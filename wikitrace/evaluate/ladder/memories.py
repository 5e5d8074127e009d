"""The rungs: what each kind of memory tells the agent as a task starts. All have the same budget."""

import math
import re
from collections import Counter
from functools import cached_property

from wikitrace.evaluate.ladder.protocol import Environment, Task
from wikitrace.format.steps import text_of
from wikitrace.format.text import chars_for_tokens, clip
from wikitrace.recall.ledger import entries
from wikitrace.recall.search import recall, render_hits
from wikitrace.store import Run, Store

ARMS = ("none", "flat", "ledger", "insights", "descent", "oracle")

_BUDGET = 1000
_HITS = 3


class Memories:
    def __init__(self, store: Store, environment: Environment, *, embed: bool) -> None:
        self._store, self._environment, self._embed = store, environment, embed

    def tell(self, arm: str, task: Task) -> str:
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
        """The nearest runs, each with its start and as much of its end as fits."""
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
        """TF-IDF, of length one."""
        vector = {w: (1 + math.log(n)) * self._rarity.get(w, 0) for w, n in Counter(_words(text)).items()}
        length = math.hypot(*vector.values()) or 1
        return {word: weight / length for word, weight in vector.items()}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _ends(text: str, limit: int) -> str:
    head = text.partition("\n")[0][: limit // 4]
    return text if len(text) <= limit else f"{head}\n…{text[len(head) - limit :]}"
