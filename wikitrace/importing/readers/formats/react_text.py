"""ReAct traces as text (`> action`, then what was seen), grouped by kind of task as ALFWorld results are."""

import re
from collections.abc import Iterator
from typing import Any

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import Draft, as_text, dig, rewarded
from wikitrace.importing.readers.source import Source


def _episodes(node: Any, name: str = "", depth: int = 3) -> Iterator[tuple[str, Draft]]:
    if isinstance(dig(node, "trace"), str) and "problem" in node:
        yield name, node
    elif isinstance(node, dict) and depth:
        for key, child in node.items():
            yield from _episodes(child, key, depth - 1)


def detect(source: Source) -> bool:
    return any(True for record in source.head for _ in _episodes(record))


def _piece(piece: str) -> Iterator[Draft]:
    action, _, seen = (part.strip() for part in piece.strip().partition("\n"))
    if action.startswith("think"):
        yield {"kind": "thought", "text": action.removeprefix("think:").strip()}
        yield from chat.said("system", "" if seen == "OK." else seen)
    elif action:
        yield chat.call(action.split()[0], {"action": action})
        yield chat.result(seen, error=seen.startswith(("Nothing happens", "Could not", "No known action")))


def read(source: Source) -> Iterator[Draft]:
    for record in source.records():
        for name, episode in _episodes(record):
            problem = as_text(episode["problem"])
            task = problem.rpartition("Your task is to:")[2].strip()
            yield {"kind": "run", "task": task, "task_id": name, "suite": "react-text"}
            yield from chat.said("user", problem)
            for piece in re.split(r"(?m)^>", episode["trace"]):
                yield from _piece(piece)
            if episode.get("plans"):
                yield {"kind": "event", "type": "plans", "text": chat.flatten(episode["plans"])["text"]}
            yield from rewarded(episode.get("reward"))
