"""SWE-agent's `.traj`. `history` repeats the steps, so only its opening prompts are read."""

import re
from collections.abc import Iterator
from itertools import takewhile

from wikitrace.importing.readers import chat, harness
from wikitrace.importing.readers.drafts import Draft, as_text, dig, each, number, stamped
from wikitrace.importing.readers.source import Source

_FAILED = re.compile(
    r"^(?:Traceback \(most recent call last\)|Your proposed edit has|No replacement was performed)",
    re.MULTILINE,
)


def detect(source: Source) -> bool:
    return source.has("trajectory", "history")


def _prompt(message: Draft) -> list[Draft]:
    text = chat.flatten(message["content"])["text"]
    is_task = message["role"] == "user" and not message.get("is_demo")
    return harness.tasked(text) if is_task else chat.said("system", text)


def _turn(turn: Draft) -> Iterator[Draft]:
    yield from chat.said("assistant", as_text(turn.get("response") or turn.get("thought")))
    yield chat.call("bash", {"command": as_text(turn["action"]).strip()})
    output = as_text(turn.get("observation"))
    yield chat.result(output, error=bool(_FAILED.search(output)))


def read(source: Source) -> Iterator[Draft]:
    for record in source.records():
        instance = harness.instance_of(source, record)
        yield {"kind": "run", "task_id": instance, "suite": instance and "swe-bench"}
        opening = takewhile(
            lambda row: dig(row, "role") != "assistant" or dig(row, "is_demo"), record["history"]
        )
        yield from each(_prompt, opening)
        yield from each(_turn, record["trajectory"])
        names = {"input": "tokens_sent", "output": "tokens_received", "cost": "instance_cost"}
        yield from stamped([], usage={n: number(dig(record, "info", "model_stats", names[n])) for n in names})
        yield from harness.resolved(source, instance)
