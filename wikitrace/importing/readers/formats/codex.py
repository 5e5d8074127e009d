"""Codex rollouts. `response_item` rows are what the model saw, and most `event_msg` rows repeat them."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import (
    Draft,
    as_text,
    delegated,
    dig,
    digest,
    inherited,
    kept,
    other,
    run_id,
    stamped,
    unwrap,
    usage_of,
    utc,
)
from wikitrace.importing.readers.formats.codex_scripts import Scripts
from wikitrace.importing.readers.project import Project, home
from wikitrace.importing.readers.source import Source

AGENT = "Codex"
RESUMES = True
_NAME = "codex"

_REPEATS = {
    *("agent_reasoning", "agent_reasoning_raw_content", "context_compacted", "item_started", "world_state"),
    *("thread_settings_applied", "token_usage_record", "additional_tools", "ghost_snapshot", "turn_diff"),
}
_SETTINGS = ("model", "cwd", "approval_policy", "sandbox_policy", "permission_profile")

_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_REFUSED = re.compile(
    r"[^\n]{0,120}\b(?:rejected by (?:the )?user|rejected: |Rejected\(|blocked by .{0,20}hook)"
)
_CANCELLED = re.compile(r"(?:Wall time: [^\n]*\n)?aborted(?: by user|$)")
_FAILED = re.compile(r"[\w/]+(?: verification)? failed\b|failed (?:to|in) |unsupported call|execution error")


def folders(project: Project) -> list[Path]:
    return [home("CODEX_HOME", ".codex") / name for name in ("sessions", "archived_sessions")]


def sessions(project: Project) -> Iterator[Path]:
    branch, remote = ("payload", "git", "branch"), ("payload", "git", "repository_url")
    return project.transcripts_in(folders(project), "payload", "cwd", branch=branch, remote=remote)


def detect(source: Source) -> bool:
    kinds = ("session_meta", "response_item", "event_msg")
    return source.has("type", "payload") and any(dig(record, "type") in kinds for record in source.head)


def _judge(step: Draft) -> None:
    """Mark how a call ended, which only the text of its output says."""
    wrapped = unwrap(step["text"]) if step["text"].startswith('{"output":') else None
    if isinstance(dig(wrapped, "output"), str) and "metadata" in dict(wrapped or {}):
        step["text"] = dig(wrapped, "output")
        chat.exited(step, dig(wrapped, "metadata", "exit_code"))
        return
    end = step["text"].find("Output:\n")
    header = step["text"][: end if end >= 0 else 300]
    if code := _EXIT.search(header):
        chat.exited(step, int(code[1]))
    elif _CANCELLED.match(header):
        step.update(error=True, cancelled=True)
    elif _REFUSED.match(header):
        step.update(error=True, refused=True)
    elif _FAILED.match(header):
        step["error"] = True


class _Rollout:
    def __init__(self, state: dict[str, Any]) -> None:
        self.run: Draft = {"kind": "run"}
        self.state = state
        self.scripts = Scripts(state)

    def steps(self, record: Draft) -> list[Draft]:
        payload, kind = record["payload"], record["type"]
        if kind in _REPEATS or payload.get("type") in _REPEATS:
            return []
        match kind:
            case "response_item":
                return self._message(payload) if "role" in payload else self._item(payload)
            case "event_msg":
                return self._event(payload)
            case "session_meta":
                return self._open(payload, record.get("timestamp"))
            case "turn_context":
                self.run["model"] = self.run.get("model") or payload.get("model")
                settings = {name: payload[name] for name in _SETTINGS if name in payload}
                changed = self._has_changed(kind, settings)
                return [{"kind": "event", "type": "settings", "data": settings}] if changed else []
            case "compacted":
                return [
                    {"kind": "event", "type": "compacted"},
                    *chat.said("system", payload.get("message") or ""),
                ]
        return [other(record)]

    def _has_changed(self, name: str, value: object) -> bool:
        before, self.state[name] = self.state.get(name), digest(as_text(value))
        return bool(before != self.state[name])

    def _open(self, meta: Draft, time: Any) -> list[Draft]:
        if "thread" not in self.state:
            spawner = dig(meta, "source", "subagent", "thread_spawn", "parent_thread_id")
            parent = meta.get("forked_from_id") or meta.get("parent_thread_id") or spawner
            self.state.update(thread=as_text(meta["id"]), delegated=bool(dig(meta, "source", "subagent")))
            self.state["replaying"] = utc(time) if meta.get("forked_from_id") else ""
            self.run.update(session=meta["id"], start=meta.get("timestamp"), cwd=meta.get("cwd"))
            self.run.update(branch=dig(meta, "git", "branch"), parent=parent and run_id(_NAME, parent))
        text = as_text(dig(meta, "base_instructions", "text") or meta.get("instructions"))
        return chat.said("system", text) if self._has_changed("instructions", text) else []

    def _unrepeated(self, steps: list[Draft], row: str) -> list[Draft]:
        """Drop the second copy of what is said, which stands in both kinds of row, in either order."""
        asides = [digest(step.get("text", "")) for step in steps if step["kind"] == "system"]
        repeated: list[str] = []
        fresh = []
        for step in steps:
            if step["kind"] in ("user", "assistant") and "text" in step:
                mark = digest(step["text"].strip())
                before = self.state.pop(step["kind"], None)
                if before and before[0] != row and before[1] == mark:
                    repeated += before[2:]
                    continue
                self.state[step["kind"]] = [row, mark, *asides]
            fresh.append(step)
        fresh = [step for step in fresh if digest(step.get("text", "")) not in repeated]
        if self.state.get("delegated") and not self.state.get("replaying"):
            return [delegated(step) for step in fresh]
        return fresh

    def _message(self, payload: Draft) -> list[Draft]:
        role = payload["role"] if payload["role"] in ("user", "assistant") else "system"
        origins = dig(payload, "internal_chat_message_metadata_passthrough", "content_item_kinds")
        steps = []
        content = payload["content"]
        for index, block in enumerate(content if isinstance(content, list) else [content]):
            origin = as_text(dig(origins, index))
            posing = role == "user" and "." in origin and not origin.startswith("user.")
            framing = (
                as_text(dig(block, "text")).startswith(("<image", "</image>")) and len(block["text"]) < 300
            )
            for step in chat.blocks("system" if posing or framing else role, [block]):
                steps.append({**step, "kind": "memory"} if origin.startswith("hooks.") else step)
        return self._unrepeated(steps, "item")

    def _item(self, payload: Draft) -> list[Draft]:
        steps = chat.item(payload)
        for step in steps:
            if step["kind"] == "call" and step["tool"] == "exec" and isinstance(step["input"], str):
                self.scripts.begin(step)
            elif step["kind"] == "call" and (server := as_text(payload.get("namespace"))).startswith("mcp__"):
                step["tool"] = f"{server.rstrip('_')}__{step['tool'].lstrip('_')}"
            elif step["kind"] == "result":
                _judge(step)
                self.scripts.end(step)
        return steps

    def _event(self, payload: Draft) -> list[Draft]:
        match kind := payload["type"]:
            case "user_message" | "agent_message":
                role = "user" if kind == "user_message" else "assistant"
                return self._unrepeated(chat.said(role, payload["message"]), "event")
            case "token_count":
                self._count(dig(payload, "info", "total_token_usage"))
            case "task_started":
                # These ids start with their time, so a turn of the fork's own sorts after the fork.
                turn, thread = as_text(payload.get("turn_id")), self.state.get("thread", "")
                if turn[14:15] == thread[14:15] == "7" and turn[:13] >= thread[:13]:
                    self.state["replaying"] = ""
            case "item_completed" if payload["item"]["type"] == "CommandExecution":
                return self.scripts.executed(payload["item"])
            case "task_complete" | "turn_aborted":
                return [{"kind": "event", "type": kind, "text": payload.get("reason")}]
            case _ if kind != "item_completed" and not kind.endswith(("_begin", "_end", "_delta")):
                return [other(payload)]
        return []

    def _count(self, total: Any) -> None:
        """Add the growth of the cumulative usage to what the next step will carry."""
        if not total:
            return
        now, before, owed = usage_of(total), self.state.get("total", {}), self.state.get("owed", {})
        before = before if now["input"] >= before.get("input", 0) else {}
        self.state["total"] = now
        if not self.state.get("replaying"):
            self.state["owed"] = {n: owed.get(n, 0) + max(0, now[n] - before.get(n, 0)) for n in now}

    def next_key(self, time: str) -> str:
        """Return the key of the next row, and end a replay at a pause: one is written in a single burst."""
        state = self.state
        state["nth"] = state.get("nth", 0) + 1 if time == state.get("time") else 0
        state["time"] = time
        if state.get("replaying") and (now := utc(time)):
            pause = datetime.fromisoformat(now) - datetime.fromisoformat(state["replaying"])
            state["replaying"] = now if pause.total_seconds() < 1 else ""
        return f"{time}:{state['nth']}"


def read(source: Source) -> Iterator[Draft]:
    rollout = _Rollout(state := source.state)
    yield rollout.run
    for record in source.records():
        time = as_text(dig(record, "timestamp"))
        key = rollout.next_key(time) if isinstance(record, dict) else f"{state.get('time')}:{as_text(record)}"
        if steps := kept(rollout.steps, record):
            if state.get("replaying") and dig(record, "type") != "session_meta":
                steps = inherited(steps)
            yield from stamped(steps, time, state.pop("owed", None), key)
