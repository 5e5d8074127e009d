"""Claude Code as a host."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from wikitrace.hosts.host import Host
from wikitrace.store import state

if TYPE_CHECKING:
    from wikitrace.hosts.wiring import Wiring

_SHARED = ".claude/settings.json"
_PERSONAL = ".claude/settings.local.json"
_OWN_INSTRUCTIONS = ("CLAUDE.md", ".claude/CLAUDE.md")


class ClaudeCode(Host):
    name = "claude-code"
    title = "Claude Code"
    program = "claude"
    folders = (".claude",)
    to_start = "Start a new session here, without --bare."
    speaks_before_calls = True

    def wire(self, wiring: "Wiring") -> None:
        """Add leave to read to the personal settings: in the shared ones, headless runs ignore it."""
        allow = ("permissions", "allow")
        wiring.add_hooks(_SHARED, self.events)
        wiring.allow_reads(_PERSONAL, allow, "Bash({}:*)")
        wiring.add_habit(_instructions(wiring.project), formerly=("AGENTS.md", *_OWN_INSTRUCTIONS))
        wiring.add_server(".mcp.json", ("mcpServers",), {"wikitrace": wiring.server})
        wiring.add_server(_PERSONAL, ("enabledMcpjsonServers",), ["wikitrace"])
        wiring.add_server(_PERSONAL, allow, [f"mcp__wikitrace__{tool}" for tool in wiring.read_tools])

    def obstacles(self, project: Path) -> Iterator[tuple[Path, str]]:
        for path in (project / _PERSONAL, project / _SHARED):
            if state.load(path).get("disableAllHooks") is True:
                yield path, "`disableAllHooks` turns every hook off. Remove it."


def _instructions(project: Path) -> str:
    """Return the file for the habit. AGENTS.md is read only where there is no CLAUDE.md, or through it."""
    for name in _OWN_INSTRUCTIONS:
        if (project / name).is_file():
            includes_agents = re.search(rb"@(?:\.\.?/)?AGENTS\.md", (project / name).read_bytes())
            return "AGENTS.md" if includes_agents else name
    return "AGENTS.md"
