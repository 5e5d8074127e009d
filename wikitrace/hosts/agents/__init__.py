"""The hosts: a module for each, and the one table that names them."""

from wikitrace.hosts.agents.claude_code import ClaudeCode
from wikitrace.hosts.agents.codex import Codex
from wikitrace.hosts.agents.copilot import Copilot
from wikitrace.hosts.agents.cursor import Cursor
from wikitrace.hosts.agents.gemini import Gemini
from wikitrace.hosts.agents.opencode import OpenCode
from wikitrace.hosts.host import Event, Host, Payload

HOSTS: dict[str, Host] = {
    host.name: host for host in (ClaudeCode(), Codex(), Gemini(), OpenCode(), Cursor(), Copilot())
}


def read_event(name: str, payload: Payload) -> Event:
    """Return the event that came through the hook of the host so named."""
    sender = next((host for host in HOSTS.values() if host.sent(payload)), HOSTS[name])
    return Event(sender, payload)
