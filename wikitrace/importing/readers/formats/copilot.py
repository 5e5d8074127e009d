"""The event log of GitHub Copilot CLI, which VS Code also writes for its hooks."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from wikitrace.importing.readers import chat, injected
from wikitrace.importing.readers.drafts import Draft, as_text, dig, event, logged, other, stamped
from wikitrace.importing.readers.project import Project, home
from wikitrace.importing.readers.source import Source

AGENT = "Copilot CLI"
RESUMES = True
_EXIT = re.compile(r"<(?:exited|shellId: [^<>\n]+ completed) with exit code (-?\d{1,9})>\s*\Z")
# Events that repeat others, or that only the host's own screen needs, by how their types begin.
_BOOKKEEPING = ("assistant.", "hook.", "permission.", "session.", "tool.", "subagent.", "external_tool.")


def folders(project: Project) -> list[Path]:
    return [home("COPILOT_HOME", ".copilot") / "session-state"]


def sessions(project: Project) -> Iterator[Path]:
    context = ("data", "context")
    return project.transcripts_in(folders(project), *context, "cwd", branch=(*context, "branch"))


def detect(source: Source) -> bool:
    kinds = ("session.start", "user.message", "assistant.message")
    return any(dig(record, "type") in kinds and dig(record, "data") for record in source.head)


def _result(data: Draft) -> list[Draft]:
    failed = not data.get("success", True)
    content = dig(data, "error", "message") or data.get("error") or dig(data, "result", "content")
    step, *added = injected.output(chat.result(content, data["toolCallId"], failed))
    # A command that fails is still a `success`.
    chat.exited(chat.exited_in_words(step, _EXIT), dig(data, "shellExecution", "exitCode"))
    step["refused"] = dig(data, "error", "code") in ("denied", "rejected")
    return [step, *added]


def _work(kind: str, data: Draft, calls: dict[str, str]) -> Iterator[Draft]:
    """Yield a call or a result. Several events tell of each, so `calls` holds how far the open ones are."""
    id = as_text(data.get("toolCallId"))
    if kind == "tool.execution_complete":
        if calls.pop(id, "") != "refused":
            yield from _result(data)
    elif kind == "permission.completed":
        if id in calls and (verdict := data["result"]["kind"]).startswith("denied"):
            calls[id] = "refused"
            words = data["result"].get("feedback")
            yield {**chat.result(words or verdict, id, True), "refused": True, "said": words, "actor": "user"}
    elif kind == "assistant.message" or id not in calls:
        calls[id] = "asked"
        call = chat.call(data.get("name") or data["toolName"], data.get("arguments"), id)
        yield {**call, "actor": "user" if kind == "tool.user_requested" else None}


def _steps(calls: dict[str, str], record: Draft, run: Draft) -> Iterator[Draft]:
    kind, data = record["type"], record["data"]
    run["model"] = run.get("model") or data.get("model") or data.get("selectedModel")
    match kind:
        case "session.start":
            run.update(session=data["sessionId"], start=data.get("startTime"))
            run.update(cwd=dig(data, "context", "cwd"), branch=dig(data, "context", "branch"))
        case "user.message":
            # A skill, another agent and autopilot all speak in the person's place.
            typed = data.get("source") in (None, "user") and not data.get("isAutopilotContinuation")
            own = not (record.get("agentId") or data.get("parentToolCallId"))
            yield from chat.said("user" if typed and own else "system", data["content"])
        case "assistant.message":
            steps = chat.said("thought", as_text(data.get("reasoningText")))
            steps += chat.said("assistant", as_text(data.get("content")))
            steps += (call for given in data.get("toolRequests") or () for call in _work(kind, given, calls))
            yield from stamped(steps, usage={"output": data.get("outputTokens")})
        case (
            "tool.user_requested"
            | "tool.execution_start"
            | "tool.execution_complete"
            | "permission.completed"
        ):
            yield from _work(kind, data, calls)
        case "system.message" | "system.notification" | "skill.invoked":
            yield from chat.said("system", as_text(data.get("content")))
        case "session.compaction_complete":
            yield from chat.said("system", as_text(data.get("summaryContent")))
        case "session.task_complete":
            yield from chat.said("assistant", as_text(data.get("summary")))
        case "hook.end" if context := dig(data, "output", "additionalContext"):
            yield {"kind": "memory", "text": context}
        case "abort" | "session.error" | "subagent.failed":
            yield event(kind, data.get("message") or data)
        case _ if not kind.startswith(_BOOKKEEPING):
            yield other(record)


def read(source: Source) -> Iterator[Draft]:
    return logged(source.records(), partial(_steps, source.state.setdefault("calls", {})))
