"""Claude Code's session and subagent transcripts."""

import re
from collections.abc import Iterator
from typing import Any

from wikitrace.readers import chat, injected
from wikitrace.readers.drafts import Draft, as_text, dig, kept, other, run_id, stamped, usage_of, without
from wikitrace.readers.source import Source

RESUMES = True
_NAME = "claude-code"

# Rows that repeat content, or that only the host's own screen and undo need.
_BOOKKEEPING = {
    *("api-request", "api-request-blob", "api-request-route", "api-request-shape", "call-started"),
    *("atis-latch", "cost-state", "file-history-snapshot", "last-prompt", "queue-operation", "tools-used"),
    *("ai-title", "mode", "permission-mode", "turn_duration"),
}
_ENVELOPE = (
    *("type", "subtype", "uuid", "parentUuid", "logicalParentUuid", "sessionId", "timestamp", "cwd", "slug"),
    *("gitBranch", "version", "userType", "isSidechain", "isMeta", "entrypoint", "agentId", "toolUseID"),
)
_REFUSED = re.compile(
    r"The user doesn't want to (?:proceed|take this action)|User rejected|Permission (?:to use|for this)"
    r"|Claude requested permissions|This command requires approval|PreToolUse:\S+ hook (?:blocking )?error"
)
_CANCELLED = re.compile(
    r"(?:<tool_use_error>)?(?:Sibling tool call errored|Cancelled: |\[Request interrupted|Interrupted by)"
)
_SAID = re.compile(r"(?:the user said|provided the following reason for the rejection):\s*(.+)", re.DOTALL)
_NOT_SAID = "The user wants to clarify these questions"


def detect(source: Source) -> bool:
    return (
        source.has("sessionId", "type", "message")
        or source.has("parentUuid", "sessionId")
        or source.has("type", "leafUuid")
        or source.has("type", "messageId", "snapshot")
        or source.has("type", "uuid", "message")
    )


def _judge(step: Draft, record: Draft) -> None:
    """`is_error` also marks a refusal, and a call that never ran."""
    text = step["text"]
    if dig(record, "toolUseResult", "interrupted") is True or (step["error"] and _CANCELLED.match(text)):
        step["cancelled"] = True
    elif step["error"] and _REFUSED.match(text):
        step["refused"] = True
        if (words := _SAID.search(text)) and not words[1].startswith(_NOT_SAID):
            step["said"] = words[1].partition("\n\nNote: The user's next message")[0].strip()


def _user(record: Draft) -> Iterator[Draft]:
    for step in chat.blocks("user", record["message"]["content"]):
        if step["kind"] == "result":
            _judge(step, record)
        elif step["kind"] == "user" and (record.get("isMeta") or record.get("isCompactSummary")):
            step["kind"] = "system"
        elif step["kind"] == "user" and record.get("isSidechain"):
            step.update(kind="system", actor="parent")
        elif step["kind"] == "user" and record.get("planContent"):
            step.update(kind="system", actor="plan")  # The agent's own plan, handed to a fresh session.
        yield step


def _attachment(record: Draft) -> list[Draft]:
    given = record["attachment"]
    kind, content = given["type"], given.get("content")
    if kind in ("hook_additional_context", "hook_success"):
        text = chat.flatten(content)["text"]
        return [{"kind": "memory", "text": text}] if text else []
    if kind == "queued_command" and given.get("commandMode", "prompt") == "prompt":
        return chat.blocks("system" if record.get("isSidechain") else "user", given["prompt"])
    if kind == "task_reminder" and not content:
        return []
    if record.get("rendered") and "filename" not in given:
        return [
            injected.aside("\n".join(chat.flatten(part["content"])["text"] for part in record["rendered"]))
        ]
    return [{"kind": "system", "type": kind, "data": without(given, "type")}]


def _progress(record: Draft) -> list[Draft]:
    """A subagent's messages, of which this may be the only copy. Other progress is repeated by a result."""
    if record["data"]["type"] != "agent_progress":
        return []
    content = dig(record, "data", "message", "message", "content")
    return [
        {"kind": "event", "type": "subagent", "images": step.pop("images", None), "data": _filled(step)}
        for step in chat.blocks("assistant", content)
    ]


def _filled(step: Draft) -> Draft:
    return {name: step[name] for name in ("tool", "input", "error", "text") if step.get(name)}


def _steps(record: Draft) -> list[Draft]:
    kind = record.get("subtype") or record["type"]
    if kind in _BOOKKEEPING or (kind == "stop_hook_summary" and not record.get("hookErrors")):
        return []
    match record["type"]:
        case "user":
            return list(_user(record))
        case "assistant":
            made_up = dig(record, "message", "model") == "<synthetic>"
            return chat.blocks("system" if made_up else "assistant", record["message"]["content"])
        case "attachment":
            return _attachment(record)
        case "progress":
            return _progress(record)
        case "system" | "summary" | "pr-link":
            if text := record.get("content") or record.get("summary") or record.get("prUrl"):
                return [{"kind": "event", "type": kind, "text": text}]
            return [{"kind": "event", "type": kind, "data": without(record, *_ENVELOPE)}]
    return [other(record)]


def _new_usage(message: Any, counted: dict[str, Any]) -> dict[str, float]:
    """Each row of a reply repeats its usage so far, so only the growth is new."""
    usage, id = usage_of(message.get("usage")), as_text(message.get("id"))
    before = counted.pop(id, {}) if id else {}
    counted[id] = {name: max(count, before.get(name, 0)) for name, count in usage.items()}
    if len(counted) > 16:
        del counted[next(iter(counted))]
    return {name: count - before.get(name, 0) for name, count in counted[id].items()}


def _describe(run: Draft, record: Draft) -> None:
    if "session" not in run and "sessionId" in record and "uuid" in record:
        session = run["session"] = record["sessionId"]
        agent = record.get("agentId") if record.get("isSidechain") else ""
        run["id"] = run_id(_NAME, session, agent)
        if parent := session if agent else dig(record, "forkedFrom", "sessionId"):
            run["parent"] = run_id(_NAME, parent)
    for name, value in (("cwd", record.get("cwd")), ("branch", record.get("gitBranch"))):
        run[name] = run.get(name) or value
    if not run.get("model") and (model := dig(record, "message", "model")) != "<synthetic>":
        run["model"] = model


def read(source: Source) -> Iterator[Draft]:
    run: Draft = {"kind": "run"}
    if not source.state:
        yield run
    counted = source.state.setdefault("counted", {})
    for record in source.records():
        steps = kept(_steps, record)
        if not isinstance(record, dict):
            yield from stamped(steps, key=as_text(record))
            continue
        if not run.get("model"):
            _describe(run, record)
        if not steps:
            continue
        if record.get("forkedFrom"):
            steps = [{**step, "inherited": True} for step in steps]
        elif steps[0]["kind"] != "other" and record["type"] == "assistant":
            steps[0]["usage"] = _new_usage(record["message"], counted)
        key = record.get("uuid") or (None if "message" in record else as_text(without(record, "timestamp")))
        yield from stamped(steps, record.get("timestamp"), key=key)
