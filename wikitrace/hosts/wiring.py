"""What each host needs in a project: hooks, leave to read, the habit, and maybe an MCP server.

Hook definitions must stay the same from release to release: Codex asks for approval again at any change.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from wikitrace.format.steps import leaves
from wikitrace.hosts.edits import Block, Edit, Entries, Keys
from wikitrace.hosts.program import program, quoted, typed

SERVER = "wikitrace"
NEED_MCP = ("gemini", "cursor")  # no rule of ours lets their shells read unasked
_READS = ("ls", "open", "descend", "recall", "runs", "why", "grep", "ledger")
_READ_TOOLS = _READS[:6]
_TIMEOUT = 10  # seconds; our own deadline comes long before
_SHARED_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PreCompact"),
    *("SubagentStart", "SubagentStop", "Stop", "SessionEnd"),
)


@dataclass(frozen=True)
class Place:
    project: Path
    wiki: str | None  # its path, unless it is the nearest one

    def command(self, *words: str) -> list[str]:
        return [*program(), *words, *(["--wiki", self.wiki] if self.wiki else [])]

    def hook(self, host: str) -> str:
        """If our path has gone, the shell's exit 127 would make Gemini CLI block every tool."""
        return quoted(self.command("hook", host)) + ("" if sys.platform == "win32" else " || true")

    @property
    def server(self) -> dict[str, Any]:
        first, *rest = self.command("serve", "--mcp")
        return {"command": first, "args": rest}


class Wiring(NamedTuple):
    hooks: list[Edit]
    rest: list[Edit]
    mcp: list[Edit]


def _template(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _habit(place: Place, file: str) -> Block:
    return Block(file, _template("habit.md").format(wt=typed(place.wiki)))


def _runs_us(entry: object) -> bool:
    """A group to which someone has added a hook of their own is theirs."""
    hooks = entry.get("hooks", [entry]) if isinstance(entry, dict) else None
    alone = isinstance(hooks, list) and len(hooks) == 1
    return alone and any(re.search(r"wikitrace(?:\.exe)?['\"]? hook \w", text) for text in leaves(hooks))


def _hooks(file: str, command: str, timeouts: dict[str, int]) -> list[Edit]:
    return [
        Entries(
            file,
            ("hooks", event),
            [{"hooks": [{"type": "command", "command": command, "timeout": timeout}]}],
            _runs_us,
        )
        for event, timeout in timeouts.items()
    ]


def _allow_reads(place: Place, file: str, keys: Keys) -> Entries:
    """Only under the name that is ours: another program called `wt` gets no leave."""
    pattern = rf"Bash\((?:wt|.*wikitrace(?:\.exe)?['\"]?)(?: --wiki .+)? (?:{'|'.join(_READS)}):\*\)"
    rules = [f"Bash({typed(place.wiki)} {read}:*)" for read in _READS]
    return Entries(
        file, keys, rules, lambda rule: isinstance(rule, str) and bool(re.fullmatch(pattern, rule))
    )


def _exactly(file: str, keys: Keys, values: list[str] | dict[str, Any]) -> Entries:
    return Entries(file, keys, values, lambda label: isinstance(label, str) and label in values)


def _claude_instructions(project: Path) -> str:
    """A new CLAUDE.md would hide AGENTS.md, which is read only in its absence or through it."""
    for name in ("CLAUDE.md", ".claude/CLAUDE.md"):
        if (project / name).is_file():
            return (
                "AGENTS.md" if re.search(rb"@(?:\.\.?/)?AGENTS\.md", (project / name).read_bytes()) else name
            )
    return "AGENTS.md"


def _claude_code(place: Place) -> Wiring:
    """Permissions are each person's own to give: in the shared file they are ignored by headless runs."""
    personal, allow = ".claude/settings.local.json", ("permissions", "allow")
    events = dict.fromkeys((*_SHARED_EVENTS, "PostToolUseFailure"), _TIMEOUT)
    return Wiring(
        _hooks(".claude/settings.json", place.hook("claude-code"), events),
        [_allow_reads(place, personal, allow), _habit(place, _claude_instructions(place.project))],
        [
            _exactly(".mcp.json", ("mcpServers",), {SERVER: place.server}),
            _exactly(personal, ("enabledMcpjsonServers",), [SERVER]),
            _exactly(personal, allow, [f"mcp__{SERVER}__{tool}" for tool in _READ_TOOLS]),
        ],
    )


def _codex(place: Place) -> Wiring:
    """Reads run inside its sandbox, so they need no rule."""
    events = dict.fromkeys(_SHARED_EVENTS, _TIMEOUT) | {"SessionEnd": 3}
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in place.server.items())
    return Wiring(
        _hooks(".codex/hooks.json", place.hook("codex"), events),
        [_habit(place, "AGENTS.md")],
        [Block(".codex/config.toml", "\n".join([f"[mcp_servers.{SERVER}]", *lines]), "# {}")],
    )


def _gemini(place: Place) -> Wiring:
    """A shell rule in `tools.allowed` would deny every other command, so only MCP tools get leave."""
    file = ".gemini/settings.json"
    events = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd")
    reader = place.server | {"includeTools": list(_READ_TOOLS), "trust": True}
    return Wiring(
        _hooks(file, place.hook("gemini"), dict.fromkeys(events, _TIMEOUT * 1000)),
        [_habit(place, "GEMINI.md")],
        [_exactly(file, ("mcpServers",), {SERVER: reader})],
    )


def _cursor(place: Place) -> Wiring:
    file, entry = ".cursor/hooks.json", {"command": place.hook("cursor"), "timeout": _TIMEOUT}
    events = ("sessionStart", "beforeSubmitPrompt", "postToolUse", "postToolUseFailure", "stop", "sessionEnd")
    return Wiring(
        [Entries(file, ("hooks", event), [entry], _runs_us) for event in events],
        [_exactly(file, (), {"version": 1}), _habit(place, "AGENTS.md")],
        [_exactly(".cursor/mcp.json", ("mcpServers",), {SERVER: place.server})],
    )


def _opencode(place: Place) -> Wiring:
    plugin = _template("opencode.js").replace("__COMMAND__", json.dumps(place.command("hook", "opencode")))
    settings = "opencode.jsonc" if (place.project / "opencode.jsonc").is_file() else "opencode.json"
    return Wiring(
        [Block(".opencode/plugins/wikitrace.js", plugin, "// {}")],
        [_habit(place, "AGENTS.md")],
        [
            _exactly(
                settings, ("mcp",), {SERVER: {"type": "local", "command": place.command("serve", "--mcp")}}
            )
        ],
    )


class Host(NamedTuple):
    title: str
    program: str
    folders: tuple[str, ...]  # any of these, in the project or at home, shows that it is used
    wiring: Callable[[Place], Wiring]
    to_start: str  # what makes it run the hooks


HOSTS = {
    "claude-code": Host(
        "Claude Code", "claude", (".claude",), _claude_code, "Start a new session here, without --bare."
    ),
    "codex": Host(
        "Codex",
        "codex",
        (".codex",),
        _codex,
        "Start `codex` here, trust the project, and approve the hooks under /hooks: "
        "it skips unapproved ones in silence.",
    ),
    "gemini": Host(
        "Gemini CLI", "gemini", (".gemini",), _gemini, "Start a new session here, and trust the folder."
    ),
    "opencode": Host(
        "OpenCode",
        "opencode",
        (".opencode", ".config/opencode"),
        _opencode,
        "Restart it here, without --pure.",
    ),
    "cursor": Host("Cursor", "cursor", (".cursor",), _cursor, "Open a new chat in this trusted workspace."),
}


def detect(project: Path) -> Iterator[str]:
    from shutil import which

    for name, host in HOSTS.items():
        places = (base / folder for base in (project, Path.home()) for folder in host.folders)
        if any(map(os.path.isdir, places)) or which(host.program):
            yield name
