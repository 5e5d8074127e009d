"""Each host's hook payloads as one kind of event, and our answer in each host's words."""

import json
import os
import re
from typing import Any

from wikitrace.format.steps import leaves
from wikitrace.model.calls import Call

_KINDS = {
    "sessionstart": "start",
    "subagentstart": "start",
    "userpromptsubmit": "prompt",
    "beforeagent": "prompt",
    "beforesubmitprompt": "prompt",
    "pretooluse": "before",
    "beforetool": "before",
    "posttooluse": "after",
    "posttoolusefailure": "after",
    "aftertool": "after",
    "precompact": "capture",
    "subagentstop": "capture",
    "stop": "stop",
    "afteragent": "stop",
    "sessionend": "end",
}
HOSTS = ("claude-code", "codex", "gemini", "cursor", "opencode")
_TRANSCRIPT_TAIL = 1 << 19


class Event:
    """Fields of the wrong type read as empty: the formats are not stable."""

    def __init__(self, host: str, payload: dict[str, Any]) -> None:
        self.payload = payload
        self.host = "cursor" if "cursor_version" in payload else host  # it also runs Claude Code's hooks
        self.name = self.text("hook_event_name")
        self.kind = _KINDS.get(self.name.lower())
        self.session = self.text("conversation_id") or self.text("session_id")
        self.agent = self.text("agent_id")
        self.cwd = self.text("cwd") or next(leaves(payload.get("workspace_roots")), "")
        self.transcript = self.text("agent_transcript_path") or self.text("transcript_path")
        self.tool = self.text("tool_name")
        self.input = payload.get("tool_input")

    def text(self, field: str) -> str:
        value = self.payload.get(field)
        return value if isinstance(value, str) else ""

    @property
    def identity(self) -> str:
        """Equal when two hooks, a user's and a project's, bring the same event. Empty if unknown."""
        mark = self.text("tool_use_id") or self.text("timestamp") or self.text("source")
        return mark and f"{self.name.lower()} {mark} {self.tool}"

    @property
    def prompt(self) -> str:
        """Gemini CLI puts what we said at the start into the first prompt."""
        return re.sub(r"(?s)^\s*<hook_context>.*?</hook_context>", "", self.text("prompt"))

    @property
    def speaks_before_calls(self) -> bool:
        return self.host in ("claude-code", "codex")

    def result(self) -> tuple[str, bool]:
        """What the call gave, and whether it failed."""
        response = self.payload.get("tool_response", self.payload.get("tool_output"))
        if self.name.lower() == "posttoolusefailure":
            text = self.text("error") or self.text("error_message") or "\n".join(leaves(response))
            return text, not self.payload.get("is_interrupt")
        if self.host == "gemini" and isinstance(response, dict):
            return _gemini_result(self.tool, response)
        text = "\n".join(leaves(response))
        if self.host == "codex" and self.tool == "Bash":
            code = _codex_exit(self.transcript, self.text("tool_use_id"))
            if code is None:
                from wikitrace.model.failures import prints_failure

                return text, not Call(self.tool, self.input).looks and prints_failure(text)
            return text, bool(code and text.strip())
        return text, isinstance(response, dict) and response.get("isError") is True

    def context(self, text: str) -> dict[str, Any]:
        if self.host == "cursor":
            return {"additional_context": text}
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}}

    def refusal(self, text: str) -> dict[str, Any]:
        if self.host == "gemini":
            return {"decision": "deny", "reason": text}
        if self.host == "cursor":
            return {"permission": "deny", "agent_message": text}
        denial = {"permissionDecision": "deny", "permissionDecisionReason": text}
        return {"hookSpecificOutput": {"hookEventName": self.name, **denial}}

    def one_more_turn(self, text: str) -> dict[str, Any]:
        return {"followup_message": text} if self.host == "cursor" else {"decision": "block", "reason": text}


def _gemini_result(tool: str, response: dict[str, Any]) -> tuple[str, bool]:
    """A failed command counts as a success, and ends in a process number that differs each time."""
    text = "\n".join(leaves(response.get("llmContent")))
    if tool != "run_shell_command":
        return text, bool(response.get("error"))
    failed = bool(response.get("error") or re.search(r"(?m)^Exit Code: -?[1-9]", text[-300:]))
    text = text.removeprefix("<untrusted_context>\n").removeprefix("Output: ")
    return text.rpartition("\nProcess Group PGID")[0] or text, failed


def _codex_exit(transcript: str, call: str) -> int | None:
    """The payload has no exit code, but the transcript mostly has it by now."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(0, os.path.getsize(transcript) - _TRANSCRIPT_TAIL))
            lines = file.read(_TRANSCRIPT_TAIL).splitlines()
        mine = (line for line in reversed(lines) if call.encode() in line and b'"item_completed"' in line)
        return int(json.loads(next(mine))["payload"]["item"]["exit_code"]) if call else None
    except (OSError, ValueError, LookupError, TypeError, StopIteration):
        return None
