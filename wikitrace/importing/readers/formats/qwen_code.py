"""Qwen Code's chats: rows like Claude Code's, which hold messages like Gemini's."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import (
    Draft,
    delegated,
    dig,
    inherited,
    logged,
    other,
    run_id,
    stamped,
    usage_of,
)
from wikitrace.importing.readers.formats.gemini_cli import response
from wikitrace.importing.readers.project import Project, home
from wikitrace.importing.readers.source import Source

AGENT = "Qwen Code"
RESUMES = True
_NAME = "qwen-code"
_ATTACHED = "--- Content from referenced files ---"
_TOO_SOON_TO_TYPE = timedelta(seconds=1)


def folders(project: Project) -> list[Path]:
    return [home("QWEN_HOME", ".qwen") / "projects"]


def sessions(project: Project) -> Iterator[Path]:
    return project.transcripts_in(folders(project), "cwd", branch=("gitBranch",))


def detect(source: Source) -> bool:
    has_parts = any(dig(record, "message", "parts") for record in source.head)
    return source.has("sessionId", "uuid") and (has_parts or source.has("systemPayload"))


def _parts(role: str, record: Draft) -> Iterator[Draft]:
    for part in record["message"]["parts"]:
        if call := part.get("functionCall"):
            yield chat.call(call["name"], call.get("args"), call.get("id"))
        elif answer := part.get("functionResponse"):
            status = dig(record, "toolCallResult", "status") or "success"
            yield from response(answer.get("id"), part, status, "shell" in answer.get("name", ""))
        else:
            role = "system" if part.get("text", "").strip() == _ATTACHED else role
            yield from chat.blocks("thought" if part.get("thought") else role, part)


def _prompt(record: Draft, command: Draft | None) -> list[Draft]:
    """Return a user row. Right after a slash command it is that command's template, filled in."""
    typed = dig(record, "systemPayload", "displayText")
    if command:
        waited = datetime.fromisoformat(record["timestamp"]) - datetime.fromisoformat(command["time"])
        typed = command["line"].partition(" ")[2] if waited < _TOO_SOON_TO_TYPE else typed
    by_person = record.get("provenance", "real_user") == "real_user"
    if not by_person or record.get("subtype") not in (None, "mid_turn_user_message"):
        return list(_parts("system", record))
    if typed is None:
        return list(_parts("user", record))
    added = (step for step in _parts("system", record) if step.get("text") != typed)
    return [*chat.said("user", typed), *added]


def _describe(run: Draft, record: Draft) -> None:
    session, agent = record["sessionId"], record.get("agentId") if record.get("isSidechain") else ""
    parent = session if agent else dig(record, "forkedFrom", "sessionId")
    run.update(id=run_id(_NAME, session, agent), session=session, parent=parent and run_id(_NAME, parent))
    run.update(cwd=record.get("cwd"), branch=record.get("gitBranch"))


def _steps(words: dict[str, Any], record: Draft, run: Draft) -> list[Draft]:
    if "id" not in run:
        _describe(run, record)
    run["model"] = run.get("model") or record.get("model")
    match record["type"]:
        case "user":
            command = {name: words.pop(name) for name in list(words)}
            steps = _prompt(record, command)
        case "assistant":
            steps = stamped(_parts("assistant", record), usage=usage_of(record.get("usageMetadata")))
        case "tool_result":
            steps = list(_parts("system", record))
        case "system":  # Telemetry and the state of the screen.
            if line := dig(record, "systemPayload", "rawCommand"):
                words.update(line=line, time=record["timestamp"])
            return []
        case _:
            return [other(record)]
    steps = [delegated(step) for step in steps] if record.get("isSidechain") else steps
    return inherited(steps) if record.get("forkedFrom") else steps


def read(source: Source) -> Iterator[Draft]:
    return logged(source.records(), partial(_steps, source.state.setdefault("text", {})), "uuid")
