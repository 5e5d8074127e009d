"""A run as the rules see it: the agent's own calls, each with its fate, and what the person said."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from wikitrace.compiler.rules import errors
from wikitrace.compiler.rules.shell import Part, parts_of
from wikitrace.format.steps import Step, command_of, text_of
from wikitrace.store import Run
from wikitrace.trust.origin import is_our_call

_RUNNING = re.compile(r"^Process running with session ID (\d+)$|^Command running in background", re.MULTILINE)
_PATHS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file", "filename")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_FILE = re.compile(r"[\w~./@+-]*[./][\w@+-]+|[A-Z]\w+")
_WRITES = re.compile(r"edit|write|replace|patch|create|insert")
_LOOKS = re.compile(
    r"(?:^|_)(?:get|list|find|search|read|view|look|lookup|check|query|fetch|describe|show|calculate|grep|glob"
    r"|ls|examine|inventory|can)(?:_|$)"
)
_MUSES = re.compile(r"think|todo_?write|write_todos|update_plan|task_(?:create|update|list)|tool_search")


@dataclass(frozen=True)
class Attempt:
    """A call and its result."""

    call: int
    result: int
    tool: str
    input: dict[str, Any]
    command: str
    text: str
    fate: str  # worked, failed, refused, or open: cancelled, still running, or an empty search
    turn: int  # how many times the person had spoken
    said: str = ""

    @property
    def steps(self) -> tuple[int, int]:
        return self.call, self.result

    @cached_property
    def name(self) -> str:
        """The tool's name in snake case, without the server that offers it."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])|[ .-]", "_", self.tool.rpartition("__")[2]).lower()

    @property
    def parts(self) -> tuple[Part, ...]:
        return parts_of(self.command) if self.command else ()

    @cached_property
    def doing(self) -> list[Part]:
        return [part for part in self.parts if not part.looks]

    @cached_property
    def error(self) -> str:
        return errors.error_line(self.text) if self.fate == "failed" else ""

    @cached_property
    def path(self) -> str:
        return next((self.input[name] for name in _PATHS if isinstance(self.input.get(name), str)), "")

    @cached_property
    def files(self) -> list[str]:
        """The files that it changes, where the call says which."""
        if self.command:
            in_place = (part.words[-1] for part in self.doing if part.edits and part.program == "sed")
            names = [*(name for part in self.parts for name in part.writes), *in_place]
            return [name for name in names if _FILE.fullmatch(name)]
        if not _WRITES.search(self.name) or self.input.get("command") == "view":
            return []
        texts = (value for value in self.input.values() if isinstance(value, str))
        return [self.path] if self.path else [name for text in texts for name in _PATCHED.findall(text)]

    @property
    def edits(self) -> bool:
        """It may have changed the project's files."""
        scripted = any(part.edits or (part.inline and "write" in self.command) for part in self.doing)
        return self.fate != "refused" and (bool(self.files) or scripted)

    @cached_property
    def looks(self) -> bool:
        if self.command:
            return not self.doing
        return bool(_LOOKS.search(self.name)) or self.input.get("command") == "view"

    @property
    def is_deed(self) -> bool:
        """It took effect, and is neither an edit nor a script written on the spot."""
        return self.fate == "worked" and not (self.looks or self.edits or any(p.inline for p in self.doing))

    @property
    def action(self) -> str:
        """What was done, in words that are the same from run to run."""
        return next((part.head for part in self.doing or self.parts), self.tool)


def _fate(result: Step, parts: tuple[Part, ...], text: str) -> str:
    if result.get("refused"):
        return "refused"
    if result.get("cancelled") or _RUNNING.search(text[:300]):
        return "open"
    if result.get("error"):
        return "open" if parts and all(p.looks for p in parts) and not errors.error_line(text) else "failed"
    hidden = any(not p.looks and (p.piped or p is not parts[-1]) for p in parts) and any(
        p.piped for p in parts
    )
    return "failed" if hidden and errors.prints_failure(text) else "worked"


class Trace:
    """Steps replayed from another run, calls made by others and calls of ours are left out."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.header = run.header
        self.steps = {number: step for number, step in run.numbered() if not step.get("inherited")}
        self.said = {n: text_of(step) for n, step in self.steps.items() if step["kind"] == "user"}
        self.attempts = self._attempts()

    def _attempts(self) -> list[Attempt]:
        found: dict[int, Attempt] = {}
        running: dict[str, int] = {}
        turns, turn = {}, 0
        for number, step in self.steps.items():
            turns[number] = turn = turn + (step["kind"] == "user")
            line = step.get("call") if step["kind"] == "result" else None
            call = self.steps.get(line) if isinstance(line, int) and line < number else None
            if line is None or not call or call["kind"] != "call" or call.get("actor") == "user":
                continue
            given, text = call.get("input"), text_of(step)
            given = given if isinstance(given, dict) else {"input": given}
            if call.get("tool") == "write_stdin":
                # A slow command ends in a later poll, which holds its exit code.
                if slow := found.get(running.get(str(given.get("session_id")), 0)):
                    fate = _fate(step, slow.parts, text)
                    found[slow.call] = replace(slow, result=number, text=text, fate=fate)
                continue
            command = "" if "path" in given else command_of(call)
            fate = _fate(step, parts_of(command), text)
            tool, said = str(call.get("tool", "")), str(step.get("said", ""))
            attempt = Attempt(line, number, tool, given, command, text, fate, turns[line], said)
            if not _MUSES.fullmatch(attempt.name) and not is_our_call(call):
                found[line] = attempt
                if fate == "open" and (session := _RUNNING.search(text[:300])):
                    running[session[1]] = line
        return sorted(found.values(), key=lambda attempt: attempt.call)

    def done_by_user(self, span: range) -> dict[str, list[int]]:
        """The tools with which the person changed something, each with its calls."""
        done: dict[str, list[int]] = {}
        for number in span:
            step = self.steps.get(number)
            if (
                step
                and step["kind"] == "call"
                and step.get("actor") == "user"
                and not _LOOKS.search(tool := str(step.get("tool")))
            ):
                done.setdefault(tool, []).append(number)
        return done

    @property
    def domain(self) -> str:
        """What the run's set of tasks is about, whichever benchmark holds it."""
        return str(self.header.get("suite", "")).rpartition("/")[2]

    def after(self, index: int, limit: int) -> list[Attempt]:
        """The next calls, from the first that was made in the knowledge of this one's result."""
        result = self.attempts[index].result
        return [later for later in self.attempts[index + 1 : index + 1 + limit] if later.call > result]

    def relative(self, text: str) -> str:
        """With paths inside the project made relative to it."""
        root = str(self.header.get("cwd", "")).rstrip("/\\")
        if len(root) < 2:
            return text
        return re.sub(
            rf"(?<![\w/.]){re.escape(root)}(?:([/\\])(?=[\w.])|/?(?![\w.-]))",
            lambda m: "" if m[1] else ".",
            text,
        )
