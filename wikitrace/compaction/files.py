"""Loads the messages or events in a file. A list is taken as it is, and any other format becomes one."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from wikitrace.compaction.events import is_event
from wikitrace.compaction.view import Item, in_tokens, size_of
from wikitrace.errors import WikiError
from wikitrace.format.steps import as_json, text_of
from wikitrace.importing import readers
from wikitrace.importing.inputs import STDIN, opened
from wikitrace.importing.readers.drafts import MISSHAPEN, Draft, as_text, dig, without
from wikitrace.importing.readers.parsing import Torn

_LISTS = ("messages", "input", "events", "traj")
_BESIDE = ("system", "instructions", "tools")  # what else of a request the model reads
_NO_RESULT = "[no result was recorded]"


@dataclass(frozen=True)
class Loaded:
    items: list[Any]
    request: Item | None = None  # the object that held them, under `field`
    field: str = ""

    @property
    def beside(self) -> Item:
        return {name: value for name, value in (self.request or {}).items() if name in _BESIDE}

    @property
    def tokens_beside(self) -> int:
        return in_tokens(size_of(self.beside)) if self.beside else 0

    def holding(self, items: list[Item]) -> object:
        return items if self.request is None else {**self.request, self.field: items}


def load(path: str, format: str | None = None) -> list[Loaded]:
    """Return each run in a file, or in `-`."""
    try:
        with opened(path) as file:
            source = readers.Source(file, None if path == STDIN else Path(path))
            if not format and source.head and _is_log(source.head[0]):
                return _lists(source)
            format = format or readers.detect(source)
            if format in ("openai", "anthropic", "tau-bench", "mini-swe-agent"):
                return _lists(source)
            if format == "claude-code":
                return [Loaded(_claude_code(list(source.records())))]
            if format == "codex":
                return [Loaded([r["payload"] for r in source.records() if dig(r, "type") == "response_item"])]
            return [
                Loaded(_from_steps(list(run.steps))) for run in readers.read(source, format) if not run.empty
            ]
    except MISSHAPEN as error:
        raise WikiError(f"{path} does not have the shape of {format} ({error!r}). Check --format.") from error
    except WikiError as error:
        raise WikiError(f"{path}: {error}.") from error


def _is_log(record: Any) -> bool:
    if isinstance(record, list):
        return not record or is_event(record[0])
    first = dig(record, "events", 0) or record
    return is_event(first) and "id" in first and not {"sessionId", "payload", "kind"} & set(first)


def _lists(source: readers.Source) -> list[Loaded]:
    found: list[Loaded] = []
    loose: list[Item] = []
    for record in source.records():
        if isinstance(record, Torn):
            raise WikiError(f"record {len(loose) + len(found) + 1} is not JSON; mend or remove it")
        if isinstance(record, list):
            found.append(Loaded(record))
        elif "role" in record or not (names := [n for n in _LISTS if isinstance(record.get(n), list)]):
            loose.append(record)
        elif "trajectory_format" in record:  # Its `extra` is a log, and was never sent.
            found.append(Loaded([without(message, "extra") for message in record["messages"]]))
        else:
            found.append(Loaded(record[names[0]], record, names[0]))
    return found + ([Loaded(loose)] if loose else [])


def _claude_code(records: list[Any]) -> list[Item]:
    """Return a session as Anthropic messages, with each result moved to right after its call."""
    rows = [record for record in records if dig(record, "type") in ("user", "assistant")]
    blocks = [
        (row["type"], block)
        for row in [row for row in rows if not row.get("isSidechain")] or rows
        for content in [row["message"]["content"]]
        for block in ([{"type": "text", "text": content}] if isinstance(content, str) else content)
    ]
    results = {block["tool_use_id"]: block for _, block in blocks if block["type"] == "tool_result"}
    messages: list[Item] = []
    for role, group in groupby(blocks, lambda pair: pair[0]):
        content = [block for _, block in group if block["type"] != "tool_result" and block.get("text") != ""]
        _say(messages, role, content)
        ids = [block["id"] for block in content if block["type"] == "tool_use"]
        missing = {"type": "tool_result", "content": _NO_RESULT}
        _say(messages, "user", [results.get(id) or {**missing, "tool_use_id": id} for id in ids])
    return messages


def _say(messages: list[Item], role: str, blocks: list[Item]) -> None:
    if blocks and messages and messages[-1]["role"] == role:
        messages[-1]["content"] += blocks
    elif blocks:
        messages.append({"role": role, "content": list(blocks)})


def _from_steps(steps: list[Any]) -> list[Item]:
    """Return steps as OpenAI's chat messages, each result right after its call. Thoughts have no place."""
    results = {step["answers"]: step for step in steps if "answers" in step}
    messages: list[Item] = []
    for step in steps:
        kind, text = step["kind"], text_of(step, exact=True)
        if kind == "call":
            before = messages.pop() if dig(messages, -1, "role") == "assistant" else {}
            messages += _call_and_result(step, results.get(step["key"]), before.get("content"))
        elif text and kind == "result" and "answers" not in step:
            messages.append({"role": "user", "content": f"Observation: {text}"})
        elif text and kind in ("user", "assistant", "system", "memory"):
            messages.append({"role": "system" if kind == "memory" else kind, "content": text})
    return messages


def _call_and_result(call: Draft, result: Draft | None, said: str | None) -> Iterator[Item]:
    id, given = f"call_{call['key']}", call.get("input", {})
    arguments = as_json(given if isinstance(given, dict) else {"input": given})
    function = {"name": call.get("tool", "tool"), "arguments": arguments}
    yield {
        "role": "assistant",
        "content": said,
        "tool_calls": [{"id": id, "type": "function", "function": function}],
    }
    text = as_text(result.get("text")) if result else _NO_RESULT
    flag = "Error: " if result and result.get("error") and not text.startswith("Error") else ""
    yield {"role": "tool", "tool_call_id": id, "content": flag + text}
