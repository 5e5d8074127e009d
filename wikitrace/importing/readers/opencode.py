"""What `opencode export` writes."""

from collections.abc import Iterator

from wikitrace.importing.readers import chat, injected
from wikitrace.importing.readers.drafts import Draft, dig, each, number, other, run_id, stamped, usage_of
from wikitrace.importing.readers.source import Source

_FEEDBACK = "with the following feedback: "


def detect(source: Source) -> bool:
    return any(
        isinstance(dig(record, "messages", 0, "parts"), list) for record in source.head
    ) and source.has("info")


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
    for record in source.records():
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
            yield {**step, "kind": "system", "actor": "parent"} if parent and step["kind"] == "user" else step
