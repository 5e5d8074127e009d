"""A tool call, and a call with its result, each parsed once. Every feature reads these two records.

Hooks load this on every tool call, so it imports little and works each fact out when it is asked for.
"""

import json
import os
import re
from functools import cached_property
from typing import TYPE_CHECKING, Any
from zlib import crc32

from wikitrace.format.steps import Step, command_of, text_of
from wikitrace.model import shell
from wikitrace.model.shell import Command, parse_shell

if TYPE_CHECKING:
    from wikitrace.model.failures import Problem

# What a call does.
LOOK = "look"  # reads, fetches or searches
POLL = "poll"  # waits, or asks about something that changes by itself
IDLE = "idle"  # thinks or plans
CHANGE = "change"  # anything else

# Where a look's answer lies. A person may change what is local; an edit cannot change the web.
LOCAL, SERVICE, WEB = range(3)

# What came of a call.
WORKED = "worked"
FAILED = "failed"
REFUSED = "refused"  # by a person or a permission rule
OPEN = "open"  # cancelled, still running, or a search that found nothing

# Arguments of a shell tool that say why a call is made, or how long to wait for it, and not what it does.
ASIDES = frozenset(
    ("description", "justification", "explanation", "thought", "prefix_rule", "timeout", "timeout_ms")
) | {"yield_time_ms", "max_output_tokens", "task_progress", "requires_approval", "goal", "initial_wait"}
FOLDERS = ("workdir", "cwd", "dir_path", "directory")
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

# The first row with a word of a tool's name gives its effect.
_TOOL_WORDS = {
    IDLE: "think thinking todo todos todowrite todoread calculate",
    CHANGE: "write edit replace create update delete set add send run exec execute patch mark insert in out",
    POLL: "wait sleep poll status output log logs progress screenshot snapshot diagnostics time",
    LOOK: "read view cat get list ls find search websearch grep glob fetch webfetch look lookup check query "
    "describe show examine inventory can",
}
_PLANNING_TOOLS = (
    "task_create",
    "task_update",
    "task_list",
    "tool_search",
    "update_plan",
    "enter_plan_mode",
    "exit_plan_mode",
)
_WRITING_WORDS = ("edit", "write", "replace", "patch", "create", "insert")
_BEFORE_WORDS = r"the user said:|reason for the rejection:|with the following feedback: "
_HOSTS_REFUSAL = r"The user doesn't want to |Permission for this |(?:Error: )?The user rejected permission"


def digest(value: object) -> int:
    return crc32(json.dumps(value, default=str).encode())


class Call:
    """What an agent asked a tool to do, judged by the tool's name or by its shell line."""

    def __init__(self, tool: str, given: Any) -> None:
        if isinstance(given, str) and tool.lower() in ("bash", "shell", "sh"):
            given = {"command": given}
        self.tool = tool
        self.input: dict[str, Any] = given if isinstance(given, dict) else {"input": given}
        # An editor tool may have a `command` too, such as `view`.
        self.line = "" if "path" in self.input else command_of({"input": self.input})

    @staticmethod
    def of(step: Step) -> "Call":
        return Call(str(step.get("tool") or ""), step.get("input"))

    @cached_property
    def name(self) -> str:
        """The tool's name in snake case, without the server that offers it."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])|[ .-]", "_", self.tool.rpartition("__")[2]).lower()

    @cached_property
    def commands(self) -> tuple[Command, ...]:
        return parse_shell(self.line) if self.line else ()

    @cached_property
    def doing(self) -> list[Command]:
        """Its commands that do more than look."""
        return [command for command in self.commands if not command.looks]

    @property
    def action(self) -> str:
        """What it does, in words that are the same from run to run."""
        return next((command.head for command in self.doing or self.commands), self.tool)

    @cached_property
    def key(self) -> int:
        """A number that is equal for calls that ask the same."""
        asked = ((str(name), value) for name, value in self.input.items())
        return digest([self.tool, sorted(pair for pair in asked if not (self.line and pair[0] in ASIDES))])

    @cached_property
    def effect(self) -> str:
        if self.line:
            return self._shell_effect()
        if self.name == "write_stdin":
            return POLL
        if self.name in _PLANNING_TOOLS:
            return IDLE
        if str(self.input.get("method", "get")).lower() in ("post", "put", "patch", "delete"):
            return CHANGE
        if self.input.get("command") == "view":
            return LOOK
        words = set(self.name.split("_"))
        return next((effect for effect, known in _TOOL_WORDS.items() if words & {*known.split()}), CHANGE)

    def _shell_effect(self) -> str:
        effects = {command.effect for command in self.commands}
        if any(command.program == "sleep" for command in self.commands):
            return POLL
        hidden = not effects or "$(" in self.line or "`" in re.sub(r"'[^']*'", "", self.line)
        if hidden or effects & {shell.EDIT, shell.RUN} or any(command.writes for command in self.commands):
            return CHANGE
        return POLL if shell.POLL in effects else LOOK

    @property
    def looks(self) -> bool:
        """Whether it only shows something: a failure of such a call is an answer."""
        return not self.doing if self.line else self.effect != CHANGE

    @cached_property
    def paths(self) -> tuple[str, ...]:
        """The files or folders that its arguments name as such."""
        return tuple(self.input[name] for name in _PATHS if isinstance(self.input.get(name), str))

    @property
    def path(self) -> str:
        return next(iter(self.paths), "")

    @property
    def folder(self) -> str:
        """Where it runs, if it says."""
        moves = [
            command.words[1] for command in self.commands if command.program == "cd" and command.words[1:]
        ]
        return moves[-1] if moves else next((str(self.input[n]) for n in FOLDERS if self.input.get(n)), "")

    @cached_property
    def reads(self) -> tuple[str, ...]:
        """The files on which its result depends, if it depends on nothing else."""
        if self.effect != LOOK or not self.line:
            return self.paths[:1] if self.effect == LOOK else ()
        viewed = [command.viewed_files for command in self.commands]
        return tuple(os.path.join(self.folder, file) for files in viewed for file in files if all(viewed))

    @cached_property
    def writes(self) -> tuple[str, ...]:
        """The project's files that it changes, as far as it says which."""
        if self.line:
            in_place = (
                command.words[-1] for command in self.doing if command.edits and command.program == "sed"
            )
            names = [*(name for command in self.commands for name in command.writes), *in_place]
            files = (name for name in names if re.fullmatch(r"[\w~./@+-]*[./][\w@+-]+|[A-Z]\w+", name))
            return (*(name for name in files if not name.startswith("/tmp/")), *self._patched())
        if self.effect != CHANGE or not any(word in self.name for word in _WRITING_WORDS):
            return ()
        return self.paths[:1] or self._patched()

    def _patched(self) -> tuple[str, ...]:
        texts = [self.line] if self.line else (text for text in self.input.values() if isinstance(text, str))
        named = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"
        return tuple(name for text in texts if "*** " in text for name in re.findall(named, text))

    @property
    def reach(self) -> int:
        if (
            self.line
            or self.paths
            or re.search(r"file|dir|grep|glob|code|^(?:ls|read|view|list|search)$", self.name)
        ):
            return LOCAL
        if re.search(r"localhost|127\.0\.0\.1|file:", str(self.input.get("url"))):
            return LOCAL
        return WEB if "url" in self.input or "web" in self.name else SERVICE

    @cached_property
    def is_ours(self) -> bool:
        """Whether it runs `wt`, calls one of its tools, or reads the wiki's files."""
        from wikitrace.model.own_calls import is_own_call

        return is_own_call(self)

    @cached_property
    def fetches(self) -> bool:
        """Whether it is known to bring in someone else's content. `trust.origin` decides what is trusted."""
        from wikitrace.model import sources

        if sources.is_shell(self):
            return any(source == sources.FOREIGN for _, source in sources.sources_in(self.line))
        return sources.source_of_tool(self) == sources.FOREIGN


class Attempt(Call):
    """A call and its result. `call` and `result` are their steps; `turn` counts the person's turns before."""

    def __init__(
        self, tool: str, given: Any, answer: Step, call: int = 0, result: int = 0, turn: int = 0
    ) -> None:
        super().__init__(tool, given)
        self.answer, self.call, self.result, self.turn = answer, call, result, turn
        self.text = text_of(answer)

    @staticmethod
    def answering(call: Step, answer: Step) -> "Attempt":
        return Attempt(str(call.get("tool") or ""), call.get("input"), answer)

    @property
    def steps(self) -> tuple[int, int]:
        return self.call, self.result

    @cached_property
    def said(self) -> str:
        """The person's words, if they refused it.

        Words that a reader cut out of an error's text count only where no tool can have written that text:
        the host marked the refusal as the person's, or the tool is built in and the sentence is the host's.
        """
        said = str(self.answer.get("said", ""))
        if not said or self.answer.get("actor") == "user":
            return said
        from wikitrace.model.sources import is_built_in, is_mcp

        if not re.search(_BEFORE_WORDS, self.text):
            return "" if is_mcp(self) else said
        return said if is_built_in(self) and re.match(_HOSTS_REFUSAL, self.text) else ""

    @cached_property
    def fate(self) -> str:
        if self.answer.get("refused"):
            return REFUSED
        if self.answer.get("cancelled") or self.running_as is not None:
            return OPEN
        flagged = bool(self.answer.get("error")) or self._reports_failure()
        if not flagged and not self._may_hide_failure():
            return WORKED
        from wikitrace.model import failures

        if not flagged:
            return FAILED if failures.prints_failure(self.text) else WORKED
        if failures.never_ran(self.text) or (
            self.commands and self.looks and not failures.error_line(self.text)
        ):
            return OPEN
        return FAILED

    def _reports_failure(self) -> bool:
        """Tell whether a tool that raised no error answers in JSON that it failed."""
        return (
            not self.line
            and self.text[:1] == "{"
            and bool(re.match(r'\{\s*"(?:success|ok)": ?false', self.text))
        )

    @property
    def denied_by_hook(self) -> bool:
        denial = r"Hook \w+:\S+ denied|PreToolUse:\S+ hook (?:blocking )?error"
        return bool(self.answer.get("error")) and bool(re.match(denial, self.text))

    def _may_hide_failure(self) -> bool:
        """Tell whether the exit code is that of something other than the work."""
        last = self.commands[-1] if self.commands else None
        hidden = any(command.exit_hidden for command in self.commands)
        return hidden and any(command.exit_hidden or command is not last for command in self.doing)

    @property
    def running_as(self) -> str | None:
        """The id under which a command goes on running, which may be empty. None once it has ended."""
        start = self.text[:300]
        found = "running" in start and re.search(
            r"(?m)^Process running with session ID (\d+)$|^Command running in background", start
        )
        return (found[1] or "") if found else None

    @cached_property
    def error(self) -> str:
        """The line that says what went wrong. Nothing if it did not fail, or failed in silence."""
        if self.fate != FAILED:
            return ""
        from wikitrace.model.failures import error_line

        return error_line(self.text)

    @cached_property
    def problems(self) -> "list[Problem]":
        """Each distinct thing that went wrong: one for each rule of a checker, or else the error."""
        if self.fate != FAILED and not self.denied_by_hook:
            return []
        from wikitrace.model.failures import problems_in

        problems = problems_in(self.text.partition("\n")[0] if self.denied_by_hook else self.text)
        if self.denied_by_hook and self.line:  # one line of the host's stands for every rule
            return [problem._replace(signature=f"denied {self.action}") for problem in problems[:1]]
        return problems

    @property
    def edits(self) -> bool:
        """Whether it may have changed the project's files."""
        scripted = any(command.edits or (command.inline and "write" in self.line) for command in self.doing)
        return self.fate != REFUSED and (bool(self.writes) or scripted)

    @property
    def took_effect(self) -> bool:
        """Whether it did something that is neither a look, an edit nor a script written on the spot."""
        return self.fate == WORKED and not (self.looks or self.edits or any(c.inline for c in self.doing))
