"""What a tool call does, judged by its name or its shell command. What is unknown may change anything."""

import json
import os
import re
from typing import Any, NamedTuple
from zlib import crc32

from wikitrace.format.steps import command_of

LOOK = "look"  # reads, fetches or searches
POLL = "poll"  # waits, or asks about something that changes by itself
IDLE = "idle"  # thinks or plans
CHANGE = "change"

# Where a look's answer lies. A person may change what is local; an edit cannot change the web.
LOCAL, SERVICE, WEB = range(3)

# Fields that differ between two calls without making them different calls.
_INCIDENTAL = ("description", "justification", "timeout", "timeout_ms", "yield_time_ms", "prefix_rule")
_PATHS = (
    "file_path",
    "filePath",
    "path",
    "absolute_path",
    "target_file",
    "notebook_path",
    "filename",
    "file",
)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TOOL_WORDS = (
    (IDLE, _words("think thinking todo todos todowrite todoread plan calculate")),
    (
        CHANGE,
        _words("write edit replace create update delete set add send run exec execute patch mark insert"),
    ),
    (POLL, _words("wait sleep poll status output log logs progress screenshot snapshot diagnostics time")),
    (LOOK, _words("read view cat get list ls find search websearch grep glob fetch webfetch lookup")),
)
_VIEWERS = _words("cat sed nl head")
_LOOKERS = _VIEWERS | _words(
    "grep egrep rg ag find fd ls tree wc sort uniq cut tr jq diff file cd pwd echo which curl tail"
)
_POLLERS = _words("sleep wait watch ps pgrep top date lsof ss netstat ping nc journalctl pg_isready squeue")
_GIT_LOOKS = _words("log show diff status blame grep ls-files ls-tree rev-parse merge-base")
_POLLING = (
    r"gh (?:run|pr) (?:view|list|watch|checks|status)"
    r"|(?:kubectl|docker|docker compose) (?:get|ps|logs|describe)"
    r"|\S+ status\b|curl .*(?:localhost|127\.0\.0\.1|health|status)|.*(?:\.log|\.output|/proc/\S+)\b"
)
_WRITING = {
    "sed": r" -\w*i| --in-place",
    "find": r" -(?:delete|exec)",
    "sort": r" -o",
    "curl": r" -\w*[XdFToO]| --(?:data|form|json|request|upload|output)",
}


class Call(NamedTuple):
    effect: str
    key: int  # equal for calls that ask the same
    files: tuple[str, ...] = ()  # if not empty, the result depends on these files alone
    reach: int = LOCAL


def digest(value: object) -> int:
    return crc32(json.dumps(value, default=str).encode())


def classify(tool: str, given: Any) -> Call:
    if isinstance(given, str) and tool.lower() in ("bash", "shell", "sh"):
        given = {"command": given}
    if not isinstance(given, dict):
        return Call(_effect_of_tool(tool), digest([tool, given]))
    command = command_of({"input": given}).strip()
    # Outside a shell, a description may be the very content of the call.
    asked = sorted((str(k), v) for k, v in given.items() if not (command and k in _INCIDENTAL))
    key = digest([tool, asked])
    if command and not (command == "view" and "path" in given):
        effect, files = _shell(command)
        folder = str(given.get("workdir") or given.get("dir_path") or "")
        return Call(effect, key, tuple(os.path.join(folder, file) for file in files))
    effect = LOOK if command else _effect_of_tool(tool)
    if str(given.get("method", "get")).lower() in ("post", "put", "patch", "delete"):
        effect = CHANGE
    return Call(effect, key, paths_of(given)[:1] if effect == LOOK else (), _reach(tool, given))


def _reach(tool: str, given: dict[str, Any]) -> int:
    if re.search(r"(?i)file|dir|grep|glob|code|^(?:ls|read|view|list|search)$", tool) or paths_of(given):
        return LOCAL
    if re.search(r"localhost|127\.0\.0\.1|file:", str(given.get("url"))):
        return LOCAL
    return WEB if "url" in given or "web" in tool.lower() else SERVICE


def paths_of(given: dict[str, Any]) -> tuple[str, ...]:
    return tuple(given[name] for name in _PATHS if isinstance(given.get(name), str))


def _effect_of_tool(tool: str) -> str:
    name = tool.rpartition("__")[2]
    if name == "write_stdin":
        return POLL
    if name in ("TaskCreate", "TaskUpdate", "TaskList"):
        return IDLE
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)}
    return next((effect for effect, known in _TOOL_WORDS if words & known), CHANGE)


def _shell(command: str) -> tuple[str, list[str]]:
    if len(command) > 4000:
        return CHANGE, []
    bare = re.sub(r"'[^']*'|\"(?:[^\"\\]|\\.)*\"", _unquoted, command)
    bare = re.sub(r"[0-9&]?>(?:&[0-9]| ?/dev/null)", "", bare)
    parts = [words for part in re.split(r"[|;&\n]", bare) if (words := part.split())]
    effects = {_effect_of_words(words) for words in parts}
    if any(word in ("sleep", "until") for words in parts for word in words[:2]):
        return POLL, []
    if CHANGE in effects or ">" in bare or "$(" in command or "`" in bare:
        return CHANGE, []
    if POLL in effects:
        return POLL, []
    if any(words[0] not in _VIEWERS for words in parts):
        return LOOK, []
    return LOOK, [w for words in parts for w in words[1:] if not re.fullmatch(r"-.*|[0-9,$]+p?", w)]


def _unquoted(match: re.Match[str]) -> str:
    """A quoted word as one plain word."""
    return re.sub(r"[\s|;&<>`]", "_", match[0][1:-1]) or "_"


def _effect_of_words(words: list[str]) -> str:
    program, line = os.path.basename(words[0]), " ".join(words)
    if program == "git":
        rest = words[3:] if words[1:2] == ["-C"] else words[1:]
        return LOOK if next((w for w in rest if w[0] != "-"), "") in _GIT_LOOKS else CHANGE
    if program in _WRITING and re.search(_WRITING[program], line):
        return CHANGE
    if program in _LOOKERS:
        follows = program == "tail" and any(not w.lstrip("-+n").isdigit() and w != "-n" for w in words[1:])
        return POLL if follows or re.match(_POLLING, line) else LOOK
    asks = program in ("gh", "kubectl", "docker") or words[1:2] == ["status"]
    return POLL if program in _POLLERS or (asks and re.match(_POLLING, line)) else CHANGE
