"""Codex's code mode, in which the model calls its tools from JavaScript.

A script's output says `Script completed` even if its commands failed. Only their own events have exit codes.
"""

import re
from typing import Any

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import Draft, as_text, dig, digest
from wikitrace.importing.readers.parsing import Torn, parse

_TOOL = re.compile(r"\btools\.(\w+)\(\s*")
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_LITERAL = re.compile(rf'({_STRING}|\{{(?:{_STRING}|[^{{}}"])*\}})\s*\)')
_BARE_NAME = re.compile(rf"({_STRING})|\b([A-Za-z_]\w*)(?=\s*:)")
_CONTROL = re.compile(r"\b(?:for|while|if|map|forEach)\b")
_REMEMBERED = 50


def _only_call(script: str) -> tuple[str, Any] | None:
    """Return the tool and arguments of a script that makes exactly one call, with literal arguments."""
    tool = _TOOL.search(script)
    literal = tool and _LITERAL.match(script, tool.end())
    if not tool or not literal:
        return None
    if _TOOL.search(script, literal.end()) or _CONTROL.search(script, 0, tool.start()):
        return None
    given = parse(_BARE_NAME.sub(lambda name: name[1] or f'"{name[2]}"', literal[1]))
    return None if isinstance(given, Torn) else (tool[1], given)


class Scripts:
    """The scripts that have had no output yet. Several can run at once, and end in any order."""

    def __init__(self, state: dict[str, Any]) -> None:
        self._open: dict[str, dict[str, Any]] = state.setdefault("scripts", {})

    def begin(self, call: Draft) -> None:
        """Note a script, and show it as the one call that it makes, if it is that simple."""
        script: dict[str, Any] = {"long": True}
        if made := _only_call(call["input"]):
            call.update(tool=made[0], input=made[1], data={"script": call["input"]})
            command = as_text(dig(made[1], "cmd") or dig(made[1], "command"))
            script = {"command": digest(command)} if command or made[0] == "write_stdin" else {}
        self._open[digest(as_text(call["id"]))] = script
        if len(self._open) > _REMEMBERED:
            del self._open[next(iter(self._open))]

    def executed(self, item: Draft) -> list[Draft]:
        """Hand a command's exit code to the script that is that command, or else return it as a call."""
        command = digest(as_text(dig(item, "command", -1)))
        waiting = [script for script in self._open.values() if "command" in script and "exit" not in script]
        owners = [script for script in waiting if script["command"] == command]
        in_long_script = any("long" in script for script in self._open.values())
        if owners := owners or ([] if in_long_script else waiting):
            owners[0]["exit"] = item.get("exit_code")
            return []
        # A script's command can outlast it. Outside code mode, the item has the id of a call that we have.
        if not in_long_script and not as_text(item["id"]).startswith("exec-"):
            return []
        result = chat.result(item.get("aggregated_output"), item["id"], False)
        call = chat.call("exec_command", {"command": item["command"]}, item["id"])
        return [call, chat.exited(result, item.get("exit_code"))]

    def end(self, result: Draft) -> None:
        """Give a script's result the exit code of its one command."""
        chat.exited(result, self._open.pop(digest(as_text(result["call"])), {}).get("exit"))
