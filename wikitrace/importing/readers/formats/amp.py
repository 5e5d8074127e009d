"""Amp's threads: one JSON object each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wikitrace.importing.readers import chat, injected
from wikitrace.importing.readers.drafts import Draft, delegated, dig, each, run_id, stamped, usage_of
from wikitrace.importing.readers.editors import folder_of
from wikitrace.importing.readers.project import Project, home
from wikitrace.importing.readers.source import Source, first_record

AGENT = "Amp"
_ENDED = ("done", "error", "cancelled", "rejected-by-user")


def folders(project: Project) -> list[Path]:
    return [home("XDG_DATA_HOME", ".local/share") / "amp/threads"]


def sessions(project: Project) -> Iterator[Path]:
    threads = sorted(folders(project)[0].glob("T-*.json"))
    return (path for path in threads if project.holds(_folder(first_record(path))))


def _folder(thread: Any) -> str | None:
    return folder_of(dig(thread, "env", "initial", "trees", 0, "uri"))


def detect(source: Source) -> bool:
    return source.has("v", "id", "messages") and str(source.head[0]["id"]).startswith("T-")


def _result(id: Any, run: Draft) -> list[Draft]:
    if (status := run["status"]) not in _ENDED:
        return []
    given = run.get("result")
    code = dig(given, "exitCode")
    content = given if code is None else dig(given, "output")
    if status != "done":
        content = dig(run, "error", "message") or run.get("error") or run.get("reason") or status
    step = chat.exited(chat.result(content, id, status != "done"), code)
    step.update(cancelled=status == "cancelled", refused=status == "rejected-by-user")
    return injected.output(step)


def _message(message: Draft) -> list[Draft]:
    if dig(message, "state", "type") == "streaming":
        return []
    role = message["role"] if message["role"] in ("user", "assistant") else "system"
    steps = []
    for block in message["content"]:
        steps += _result(block["toolUseID"], block["run"]) if "run" in block else chat.blocks(role, block)
    return stamped(steps, dig(message, "meta", "sentAt"), usage_of(message.get("usage")))


def read(source: Source) -> Iterator[Draft]:
    for thread in source.records():
        messages, parent = thread["messages"], thread.get("mainThreadID")
        yield {
            "kind": "run",
            "session": thread["id"],
            "start": thread.get("created"),
            "cwd": _folder(thread),
            "model": dig(messages, 1, "usage", "model"),
            "parent": parent and run_id("amp", parent),
        }
        steps = each(_message, messages)
        yield from map(delegated, steps) if parent else steps
