"""OpenCode's sessions: an export, or the one SQLite file that holds every project's.

Version 1 has messages with `info` and `parts`, and version 2 has flat ones with a `type`. A session that
began before an upgrade has both.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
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
    inherited,
    number,
    other,
    run_id,
    stamped,
    usage_of,
    without,
)
from wikitrace.importing.readers.parsing import parse
from wikitrace.importing.readers.project import Project, home
from wikitrace.importing.readers.source import Source

if TYPE_CHECKING:
    from sqlite3 import Connection

AGENT = "OpenCode"
_SQLITE = b"SQLite format 3\0"
_FEEDBACK = "with the following feedback: "


def _databases() -> list[Path]:
    """Return the one that the user has named, or else that of each release channel."""
    folder = home("XDG_DATA_HOME", ".local/share") / "opencode"
    named = os.environ.get("OPENCODE_DB")
    return list(filter(Path.is_file, [folder / named] if named else sorted(folder.glob("opencode*.db"))))


def sessions(project: Project) -> Iterator[Path]:
    for path in _databases():
        try:
            if any(_exports(path, lambda info: project.holds(info["directory"]))):
                yield path
        except WikiError:
            yield path  # Importing it will say what is wrong.


def stored_session(session: str) -> Draft | None:
    """Return the export of one session, from whichever database holds it."""
    exports = (one for path in _databases() for one in _exports(path, lambda info: info["id"] == session))
    return next(exports, None)


def detect(source: Source) -> bool:
    if source.path and source.start.startswith(_SQLITE):
        return True
    firsts = [dig(record, "messages", 0) for record in source.head]
    has_parts = any(isinstance(dig(first, "parts"), list) for first in firsts)
    is_flat = any(dig(first, "type") and dig(first, "time", "created") for first in firsts)
    return (has_parts or is_flat) and source.has("info")


def _messages_v1(database: "Connection", session: str) -> list[dict[str, Any]]:
    parts = defaultdict(list)
    query = "select id, message_id, data from part where session_id = ? order by id"
    for id, message, data in database.execute(query, [session]):
        parts[message].append({**parse(data), "id": id})
    query = "select id, data from message where session_id = ? order by time_created, id"
    rows = database.execute(query, [session])
    return [{"info": {**parse(data), "id": id}, "parts": parts[id]} for id, data in rows]


def _messages_v2(database: "Connection", session: str) -> list[dict[str, Any]]:
    query = "select id, type, data from session_message where session_id = ? order by seq"
    return [{**parse(data), "id": id, "type": type} for id, type, data in database.execute(query, [session])]


def _created(message: Draft) -> float:
    return number(dig(message.get("info", message), "time", "created"))


def _stored(database: "Connection", wanted: Callable[[Draft], bool]) -> Iterator[Draft]:
    """Yield exports. An upgrade copies old messages without their keys, so the originals are read."""
    tables = {name for (name,) in database.execute("select name from sqlite_master")}
    infos = {}
    for table in sorted(tables & {"session", "session_v2"}) or ["session"]:  # with neither, SQLite says so
        fork = "fork_session_id" if table == "session_v2" else "null"
        query = f"select id, parent_id, directory, time_created, {fork} from {table} order by time_created"
        for id, parent, folder, created, forked in database.execute(query):
            about = {"parentID": parent, "directory": folder, "time": {"created": created}, "fork": forked}
            infos[id] = {"id": id, **about}
    for info in filter(wanted, infos.values()):
        old = _messages_v1(database, info["id"]) if "part" in tables else []
        new = _messages_v2(database, info["id"]) if "session_v2" in tables else []
        upgraded = max(map(_created, old), default=-1)
        if messages := [*old, *(message for message in new if _created(message) > upgraded)]:
            yield {"info": info, "messages": messages}


def _exports(path: Path, wanted: Callable[[Draft], bool]) -> Iterator[Draft]:
    """Yield the wanted sessions as OpenCode exports them, oldest first, but no empty ones."""
    import sqlite3

    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            yield from _stored(database, wanted)
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise WikiError(
            f"it cannot be read as OpenCode's database ({error}); import what `opencode session export` "
            "writes, or `opencode export` in version 1"
        ) from None


def _records(source: Source) -> Iterator[Any]:
    if not (source.path and source.start.startswith(_SQLITE)):
        yield from source.records()
        return
    project = Project(source.project)
    exports = _exports(source.path, lambda info: project.holds(info["directory"]))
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


def _part_v2(content: Draft) -> Draft:
    """Return a piece of a version 2 message as version 1 had it."""
    if content["type"] != "tool":
        return without(content, "time")  # Text is stored only once it is whole.
    state = content["state"]
    blocks = state.get("content") or ()
    old = {
        "status": "pending" if state["status"] == "streaming" else state["status"],
        "output": "\n".join(block["text"] for block in blocks if block["type"] == "text"),
        "attachments": [{"url": block.get("uri")} for block in blocks if block["type"] != "text"],
        "error": dig(state, "error", "message"),
    }
    return {"type": "tool", "tool": content["name"], "callID": content["id"], "state": state | old}


def _message_v2(message: Draft) -> Draft:
    """Return a version 2 message as version 1 had it. Its parts have no ids, and are known by their place."""
    match kind := message["type"]:
        case "assistant":
            parts = list(map(_part_v2, message["content"]))
            if message.get("tokens"):
                parts.append(
                    {"type": "step-finish", "tokens": message["tokens"], "cost": message.get("cost")}
                )
        case "user":
            images = (file for file in message.get("files") or () if file["mime"].startswith("image/"))
            parts = [{"type": "text", "text": message["text"]}]
            parts += [{"type": "file", "mimeType": file["mime"], "data": file.get("data")} for file in images]
        case "synthetic" | "system" | "skill" | "compaction":
            text = message.get("text") or message.get("summary", "")
            parts = [] if message.get("status") == "running" else [{"type": "text", "text": text}]
        case "idle" | "agent-switched" | "model-switched" | "location-switched":
            parts = []
        case _:
            parts = [message]
    role = kind if kind in ("user", "assistant") else "system"
    named = [{**part, "id": f"{message['id']}.{place}"} for place, part in enumerate(parts)]
    return {"info": {**message, "role": role}, "parts": named}


def _message(message: Draft) -> Iterator[Draft]:
    message = message if "info" in message else _message_v2(message)
    info = message["info"]
    time = dig(info, "time", "created")
    yield from each(lambda part: stamped(_part(part, info), time, key=part.get("id")), message["parts"])
    if info.get("error"):
        yield from stamped([{"kind": "event", "type": "error", "data": info["error"]}], time, key=info["id"])


def read(source: Source) -> Iterator[Draft]:
    for record in _records(source):
        info, messages = record["info"], record["messages"]
        parent = info.get("parentID")
        models = (dig(message, "model", "id") for message in (info, *messages))
        yield {
            "kind": "run",
            "session": info.get("id"),
            "start": dig(info, "time", "created"),
            "cwd": info.get("directory") or dig(info, "location", "directory"),
            "model": dig(messages, 0, "info", "model", "modelID") or next(filter(None, models), None),
            "parent": parent and run_id("opencode", parent),
        }
        forked = number(dig(info, "time", "created")) if info.get("fork") else 0
        for step in each(_message, messages):
            [step] = inherited([step]) if 0 < number(step.get("time")) < forked else [step]
            yield delegated(step) if parent else step
