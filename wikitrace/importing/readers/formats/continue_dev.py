"""The sessions of Continue, from its extensions and its CLI: one JSON object each."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from wikitrace.importing.readers import chat, injected
from wikitrace.importing.readers.drafts import Draft, as_text, dig, each, stamped, usage_of
from wikitrace.importing.readers.editors import folder_of
from wikitrace.importing.readers.project import Project, home
from wikitrace.importing.readers.source import Source, first_record

AGENT = "Continue"
_EXIT = re.compile(r"Command failed with exit code (-?\d{1,9})")


def folders(project: Project) -> list[Path]:
    return [home("CONTINUE_GLOBAL_DIR", ".continue") / "sessions"]


def sessions(project: Project) -> Iterator[Path]:
    for path in sorted(folders(project)[0].glob("*.json")):
        session = first_record(path)
        if dig(session, "history") and project.holds(folder_of(session.get("workspaceDirectory"))):
            yield path


def detect(source: Source) -> bool:
    return source.has("sessionId", "history", "workspaceDirectory")


def _result(state: Draft) -> list[Draft]:
    output, status = state.get("output") or (), state["status"]
    step = chat.result([item["content"] for item in output], state["toolCallId"], status != "done")
    # A command that fails is still `done`.
    if code := _EXIT.match(as_text(dig(output, 0, "status"))):
        chat.exited(step, int(code[1]))
    return injected.output({**step, "cancelled": status == "canceled"})


def _item(answered: set[str], item: Draft) -> Iterator[Draft]:
    """Yield an item's steps. A message may repeat the result of a call that is `answered`."""
    message = item["message"]
    if message["role"] == "tool":
        if message["toolCallId"] not in answered:
            yield from injected.output(chat.result(message["content"], message["toolCallId"]))
        return
    if message["role"] == "thinking":
        yield from chat.blocks("thought", message["content"])
        return
    yield from chat.said("thought", as_text(dig(item, "reasoning", "text")))
    steps = chat.message({**message, "tool_calls": message.get("toolCalls")})
    yield from stamped(steps, usage=usage_of(message.get("usage")))
    for attached in item.get("contextItems") or ():
        yield from chat.said("system", attached["content"])
    for state in item.get("toolCallStates") or filter(None, [item.get("toolCallState")]):
        if state["status"] in ("done", "errored", "canceled"):
            answered.add(state["toolCallId"])
            yield from _result(state)


def read(source: Source) -> Iterator[Draft]:
    for session in source.records():
        about = {"cwd": folder_of(session.get("workspaceDirectory")), "model": session.get("chatModelTitle")}
        yield {"kind": "run", "session": session["sessionId"], **about}
        yield from each(partial(_item, set()), session["history"])
