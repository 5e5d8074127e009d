"""OpenCode's sessions: what `opencode export` writes, or the one SQLite file that holds every project's."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wikitrace.errors import WikiError
from wikitrace.importing.readers import chat, injected
from wikitrace.importing.readers.drafts import (
    Draft,
    delegated,
    dig,
    each,
    number,
    other,
    run_id,
    stamped,
    usage_of,
)
from wikitrace.importing.readers.parsing import parse
from wikitrace.importing.readers.project import Project, home
from wikitrace.importing.readers.source import Source

if TYPE_CHECKING:
    from sqlite3 import Connection

AGENT = "OpenCode"
_SQLITE = b"SQLite format 3\0"
_FEEDBACK = "with the following feedback: "


def sessions(project: Project) -> list[Path]:
    path = home("XDG_DATA_HOME", ".local/share") / "opencode/opencode.db"
    try:
        return [path] if path.is_file() and any(_exports(path, project)) else []
    except WikiError:
        return [path]  # Importing it will say what is wrong.


def detect(source: Source) -> bool:
    if source.path and source.start.startswith(_SQLITE):
        return True
    has_parts = any(isinstance(dig(record, "messages", 0, "parts"), list) for record in source.head)
    return has_parts and source.has("info")


def _stored_messages(database: "Connection", session: str) -> list[dict[str, Any]]:
    parts = defaultdict(list)
    query = "select id, message_id, data from part where session_id = ? order by id"
    for id, message, data in database.execute(query, [session]):
        parts[message].append({**parse(data), "id": id})
    query = "select id, data from message where session_id = ? order by time_created, id"
    rows = database.execute(query, [session])
    return [{"info": {**parse(data), "id": id}, "parts": parts[id]} for id, data in rows]


def _exports(path: Path, project: Project) -> Iterator[Draft]:
    """Yield the project's sessions as `opencode export` writes them, oldest first, but no empty ones."""
    import sqlite3

    query = "select id, parent_id, directory, time_created from session order by time_created"
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            for id, parent, folder, created in database.execute(query).fetchall():
                if project.holds(folder) and (messages := _stored_messages(database, id)):
                    info = {"id": id, "parentID": parent, "directory": folder, "time": {"created": created}}
                    yield {"info": info, "messages": messages}
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise WikiError(
            f"it cannot be read as OpenCode's database ({error}); import what `opencode export` writes"
        ) from None


def _records(source: Source) -> Iterator[Any]:
    if not (source.path and source.start.startswith(_SQLITE)):
        yield from source.records()
        return
    exports = _exports(source.path, Project(source.project))
    if not (first := next(exports, None)):
        raise WikiError(f"it holds no session that ran in {source.project.absolute()}")
    yield first
    yield from exports


def _tool(part: Draft) -> Iterator[Draft]:
    state, id = part["state"], part.get("callID")
    if state["status"] != "pending":
        yield chat.call(part["tool"], state.get("input"), id)
    if state["status"] not in ("completed", "error"):
        return
    failed = state["status"] == "error"
    step = chat.result(
        [state.get("error" if failed else "output"), *(state.get("attachments") or ())], id, failed
    )
    chat.exited(step, dig(state, "metadata", "exit"))  # A command that fails stays `completed`.
    if failed and step["text"].removeprefix("Error: ").startswith(
        ("The user rejected", "The user has specified")
    ):
        step.update(refused=True, said=step["text"].partition(_FEEDBACK)[2])
    elif failed and step["text"].startswith("Tool execution aborted"):
        step["cancelled"] = True
    yield from injected.output(step)


def _part(part: Draft, info: Draft) -> list[Draft]:
    match part["type"]:
        case "text" | "reasoning":
            if dig(part, "time", "start") and not (
                dig(part, "time", "end") or dig(info, "time", "completed")
            ):
                return []  # Still being written.
            role = "system" if part.get("synthetic") or info.get("summary") is True else info["role"]
            return chat.said("thought" if part["type"] == "reasoning" else role, part["text"])
        case "tool":
            return list(_tool(part))
        case "step-finish":
            tokens = part["tokens"]
            usage = usage_of(tokens, part.get("cost"))
            usage["cached"] = number(dig(tokens, "cache", "read"))
            usage["input"] += usage["cached"] + number(dig(tokens, "cache", "write"))
            usage["output"] += number(tokens.get("reasoning"))
            return stamped([], usage=usage)
        case "step-start" | "snapshot" | "patch":
            return []
    return chat.blocks(info["role"], part) if chat.image_of(part) else [other(part)]


def _message(message: Draft) -> Iterator[Draft]:
    info = message["info"]
    time = dig(info, "time", "created")
    yield from each(lambda part: stamped(_part(part, info), time, key=part.get("id")), message["parts"])
    if info.get("error"):
        yield from stamped([{"kind": "event", "type": "error", "data": info["error"]}], time, key=info["id"])


def read(source: Source) -> Iterator[Draft]:
    for record in _records(source):
        info, messages = record["info"], record["messages"]
        parent = info.get("parentID")
        yield {
            "kind": "run",
            "session": info.get("id"),
            "start": dig(info, "time", "created"),
            "cwd": info.get("directory"),
            "model": dig(messages, 0, "info", "model", "modelID") or dig(info, "model", "id"),
            "parent": parent and run_id("opencode", parent),
        }
        for step in each(_message, messages):
            yield delegated(step) if parent else step
