"""One agent on one task, kept as the steps of a run."""

import re
from random import Random
from typing import Any, NamedTuple

from wikitrace.errors import WikiError
from wikitrace.evaluate.ladder.protocol import Agent, Environment, Task, Turn, View
from wikitrace.format.text import tokens
from wikitrace.recall.navigate.descent import descend
from wikitrace.recall.navigate.opening import open_ref
from wikitrace.store import Store

_MOST_READS = 3


class Episode(NamedTuple):
    view: View
    steps: list[dict[str, Any]]  # from step 2 on
    success: bool
    actions: int
    reads: int
    memory_tokens: int
    tokens: int


def play(
    environment: Environment,
    agent: Agent,
    task: Task,
    *,
    seed: str,
    max_steps: int,
    memory: str = "",
    wiki: Store | None = None,
) -> Episode:
    """With a `wiki`, the agent may descend into it."""
    first, before = environment.reset(task.id), agent.tokens
    view = View(task.goal, memory, wiki is not None, [("", first)], Random(f"{seed} {task.id}"))
    steps: list[dict[str, Any]] = [{"kind": "user", "text": first}]
    choose, turn = agent.start(view), Turn(first)
    actions, reads, read = 0, 0, tokens(memory)
    while not turn.done and actions < max_steps and (act := choose()).action:
        if (
            wiki
            and reads < _MOST_READS
            and (asked := re.fullmatch(r"(?:wt )?(descend|open) (.+)", act.action))
        ):
            turn = Turn(_read(wiki, asked[1], asked[2]))
            reads, read = reads + 1, read + tokens(turn.text)
        else:
            turn = Turn(*environment.step(act.action))
            actions += 1
        view.history.append((act.action, turn.text))
        steps += [{"kind": "assistant", "text": act.said}] if act.said else []
        steps.append({"kind": "call", "tool": "act", "input": {"action": act.action}})
        steps.append({"kind": "result", "call": len(steps) + 1, "text": turn.text, "error": bool(turn.error)})
    return Episode(view, steps, bool(turn.success), actions, reads, read, agent.tokens - before)


def _read(wiki: Store, verb: str, ref: str) -> str:
    try:
        return str(descend(wiki, ref) if verb == "descend" else open_ref(wiki, ref, budget=1000))
    except WikiError as error:
        return str(error)
