"""How Codex reports a call's fate: in the text of its output, and in code mode only in a separate item."""

import re
from typing import Any

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import Draft, dig, unwrap
from wikitrace.importing.readers.parsing import Torn, parse

_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_REFUSED = re.compile(
    r"[^\n]{0,120}\b(?:rejected by (?:the )?user|rejected: |Rejected\(|blocked by .{0,20}hook)"
)
_CANCELLED = re.compile(r"(?:Wall time: [^\n]*\n)?aborted(?: by user|$)")
_FAILED = re.compile(r"[\w/]+(?: verification)? failed\b|failed (?:to|in) |unsupported call|execution error")
_TOOL = re.compile(r"\btools\.(\w+)\(\s*")
_STRING = r'"(?:[^"\\\n]|\\.)*"'
_LITERAL = re.compile(rf'({_STRING}|\{{(?:{_STRING}|[^{{}}"])*\}})\s*\)')
_BARE_NAME = re.compile(rf"({_STRING})|\b([A-Za-z_]\w*)(?=\s*:)")
_CONTROL = re.compile(r"\b(?:for|while|if|map|forEach)\b")


def judge(step: Draft) -> None:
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


def _only_call(script: str) -> tuple[str, Any] | None:
    """The tool and arguments of a script that makes exactly one call, with literal arguments."""
    tool = _TOOL.search(script)
    literal = tool and _LITERAL.match(script, tool.end())
    if not tool or not literal:
        return None
    if _TOOL.search(script, literal.end()) or _CONTROL.search(script, 0, tool.start()):
        return None
    given = parse(_BARE_NAME.sub(lambda name: name[1] or f'"{name[2]}"', literal[1]))
    return None if isinstance(given, Torn) else (tool[1], given)


def unscript(step: Draft) -> bool:
    """Show a code-mode script as the one call that it makes, if it is that simple."""
    made = _only_call(step["input"])
    if made:
        step.update(tool=made[0], input=made[1], data={"script": step["input"]})
    return bool(made)


def scripted(item: Draft) -> list[Draft]:
    """A command that a longer script ran, as a call of its own."""
    call = chat.call("exec_command", {"command": item["command"]}, item["id"])
    result = chat.exited(chat.result(item.get("aggregated_output"), item["id"], False), item.get("exit_code"))
    return [call, result]
