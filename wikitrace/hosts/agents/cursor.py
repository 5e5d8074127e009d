"""Cursor as a host. It runs the hooks in Claude Code's settings as well as its own."""

from typing import TYPE_CHECKING

from wikitrace.format.steps import leaves
from wikitrace.hosts.host import Event, Host, Payload, Reply

if TYPE_CHECKING:
    from wikitrace.hosts.wiring import Wiring

_HOOKS = ".cursor/hooks.json"
_WIRED = ("sessionStart", "beforeSubmitPrompt", "postToolUse", "postToolUseFailure", "stop", "sessionEnd")
_EVENTS = {**Host.events, "beforeSubmitPrompt": "prompt"}


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    program = "cursor"
    folders = (".cursor",)
    to_start = "Open a new chat in this trusted workspace."
    events = _EVENTS
    needs_mcp = True

    def wire(self, wiring: "Wiring") -> None:
        wiring.add_hook_entries(_HOOKS, _WIRED, {"command": wiring.hook_line, "timeout": wiring.timeout})
        wiring.add_setting(_HOOKS, (), {"version": 1})
        wiring.add_habit("AGENTS.md")
        wiring.add_server(".cursor/mcp.json", ("mcpServers",), {"wikitrace": wiring.server})

    def sent(self, payload: Payload) -> bool:
        return "cursor_version" in payload

    def translate(self, payload: Payload) -> Payload:
        return payload | {
            "session_id": payload.get("conversation_id") or payload.get("session_id"),
            "cwd": payload.get("cwd") or next(leaves(payload.get("workspace_roots")), ""),
            "tool_response": payload.get("tool_response", payload.get("tool_output")),
            "error": payload.get("error") or payload.get("error_message"),
        }

    def context(self, event: Event, text: str) -> Reply:
        return {"additional_context": text}

    def refusal(self, event: Event, text: str) -> Reply:
        return {"permission": "deny", "agent_message": text}

    def one_more_turn(self, text: str) -> Reply:
        return {"followup_message": text}
