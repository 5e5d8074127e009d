"""What changed between a command that failed and one that worked, if it is one thing that can be named."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wikitrace.learn.fixes import causality
from wikitrace.learn.fixes.causality import names
from wikitrace.model import failures
from wikitrace.model.calls import ASIDES, FOLDERS, WORKED, Attempt
from wikitrace.model.shell import Command
from wikitrace.model.trace import Trace

REACH = 10  # calls after a failure, within which its fix comes

_LAUNCHER = (
    r"python[\d.]*|uvx?|poetry|pipenv|pdm|hatch|conda|npx|pnpm|yarn|bunx?|node|bundle|docker|mise|nix|direnv"
    r"|dotenv|xvfb-run|(?:ba|z)?sh"
)
_UNKNOWN = (
    r"(?i)unknown|unrecogni[sz]ed|invalid|illegal|unsupported|unexpected|no such|bad "
    r"|not (?:supported|defined)|removed"
)
_TEMPORARY = r"(?:/private)?/(?:tmp|var/folders)/\S*|\$\(mktemp.*|\$\{?TMPDIR.*"


class CommandFix(NamedTuple):
    kind: str  # argument, env, folder, quote, add, drop, swap, bare or first
    key: str  # the same for the same lesson
    change: str  # what to set, add, drop or run
    part: Command  # of the command that failed
    fixed: Command
    tied: bool = True  # something besides the order of events says that it mended the error
    values: tuple[str, ...] = ()  # words of this run only, to be masked in the message
    value: str = ""  # of a variable or an argument, or an option's name
    old: str = ""  # what a swap replaced


def _env_value(value: str) -> str:
    return re.sub(_TEMPORARY, "/tmp", value.strip("'\"")).removeprefix("./")


def _env_key(name: str, value: str) -> str:
    """Return a variable's key. Where a thing is installed differs between machines, and is one lesson."""
    value = _env_value(value)
    return f"env {name}" if value.startswith(("/", "~", "$(")) else f"env {name}={value}"


def _settings(attempt: Attempt) -> dict[str, str]:
    """Return the shell tool's arguments that change how a command runs."""
    others = {"command", "cmd", "run_in_background", "is_background", *ASIDES, *FOLDERS}
    return {name: str(value) for name, value in attempt.input.items() if value and name not in others}


def remedies_in_place(attempt: Attempt, before: list[Command], folder: str) -> Iterator[tuple[str, str]]:
    """Yield the key and value of each remedy that a call already has in it, or that ran `before` it."""
    for part in [*before, *attempt.doing[:-1]]:
        yield f"first {' '.join(part.typed)}", ""
    for part in attempt.doing:
        yield from ((_env_key(name, value), _env_value(value)) for name, value in part.env)
        yield from ((f"argument {name}={value}", value) for name, value in _settings(attempt).items())
        if not part.inline:
            key = _add_key(part, attempt.error)
            yield from ((key, word.partition("=")[0]) for word in part.words if word.startswith("-"))
            yield from ((f"swap {' '.join(part.words[:end])}", "") for end in range(1, 6))
        if folder:
            yield f"folder {part.head} {folder}", ""


def _add_key(part: Command, error: str, *values: str) -> str:
    return f"add {part.head} {failures.signature(failures.masked(error, *values))}"


def _acting(attempt: Attempt) -> list[Command]:
    return attempt.doing or [part for part in attempt.commands if part.program != "cd"]


def culprit(failed: Attempt) -> Command:
    """Return the command of a chain whose name the error has, or else its last."""
    parts = _acting(failed) or failed.commands
    named = (part for part in reversed(parts) if names(failed.error, part.head.rpartition(" ")[2]))
    return next(named, parts[-1])


def blamed(failed: Attempt) -> Command:
    """Return the command of a chain whose program or argument the error names, or else the culprit."""
    for command in failed.commands:
        arguments = (word for word in command.words[1:] if len(word) > 2 and word not in command.head)
        named = any(names(failed.text[:400], word) for word in arguments if command.program != "cd")
        if named or failed.error.startswith(f"{command.program}:"):
            return command
    return culprit(failed)


def _run_otherwise(failed: Attempt, worked: Attempt, part: Command, folder: str) -> CommandFix | None:
    """Return the change in how the same words were run: a tool argument, a variable, quoting or a folder."""
    fixed = _acting(worked)[_acting(failed).index(part)]
    before = _settings(failed)
    for name, value in _settings(worked).items():
        if before.get(name) != value:
            shown = value.lower() if value == "True" else value
            return CommandFix(
                "argument", f"argument {name}={value}", f"{name}: {shown}", part, fixed, value=value
            )
    for old, new in zip(_acting(failed), _acting(worked), strict=True):
        added = [
            pair
            for pair in new.env
            if pair not in old.env and not pair[0].islower() and not causality.is_idle(pair[0])
        ]
        if added and not old.looks:
            return _with_env(failed, added, old, new)
        quoted = [word for word, a, b in zip(old.words, old.typed, new.typed, strict=True) if word == a != b]
        if quoted and "no matches found" in failed.error and (mark := re.search(r"[?*\[]", quoted[0])):
            return CommandFix("quote", "quote", mark[0], old, new, values=(quoted[0],))
    # Tests that pass in another folder are other tests.
    if part.looks or re.match(r"$|[/~$-]|\.\.", folder) or failures.is_verdict(failed.text):
        return None
    tied = causality.lacks_file(failed.error)
    at_fault = part if blamed(failed).looks else blamed(failed)
    return CommandFix("folder", f"folder {part.head} {folder}", folder, at_fault, fixed, tied)


def _with_env(failed: Attempt, added: list[tuple[str, str]], old: Command, new: Command) -> CommandFix | None:
    if any(causality.does_other_work(name, failed.text) for name, _ in added):
        return None
    change = " ".join(f"{name}={value}" for name, value in added)
    tied = all(causality.setting_fits(name, failed.text) for name, _ in added)
    if not tied and failures.is_verdict(failed.text):  # the test may be flaky, or now skipped
        return None
    return CommandFix("env", _env_key(*added[0]), change, old, new, tied, value=_env_value(added[0][1]))


def _edit(old: Command, new: Command) -> tuple[int, list[str], list[str]]:
    """Return where two commands start to differ, the words that went from there, and those that came."""
    shorter = min(len(old.words), len(new.words))
    at = next((at for at in range(shorter) if old.words[at] != new.words[at]), shorter)
    gone, come = list(old.words[at:]), list(new.words[at:])
    while gone and come and gone[-1] == come[-1]:
        del gone[-1], come[-1]
    return at, gone, come


def _relaunched(
    failed: Attempt, old: Command, new: Command, gone: list[str], come: list[str]
) -> CommandFix | None:
    """Return the remedy if the same arguments were given to another program, or through one."""
    program, launched = old.words[0], re.fullmatch(_LAUNCHER, new.program)
    absent = causality.is_missing(failed.error) and names(failed.error, program)
    if not come:
        return CommandFix("bare", f"bare {program}", program, old, new) if absent else None
    if not gone and launched:
        come, gone = [*come, program], [program]
    if len(gone) != 1 or (len(come) > 1 and not launched and "-".join(come) != program):
        return None
    if causality.same_tool(program, come):
        tied = causality.is_missing(failed.error) or not failures.is_verdict(failed.text)
    elif absent and len(come) == 1 and old.words[1:] and causality.same_job(program, come[0]):
        tied = True
    else:
        return None
    return CommandFix("swap", f"swap {' '.join(come)}", " ".join(come), old, new, tied, old=program)


def _added(failed: Attempt, old: Command, new: Command, come: list[str]) -> CommandFix | None:
    options = [word for word in come if word.startswith("-") and not causality.is_idle(word)]
    if old.looks or not options or not come[0].startswith("-"):
        return None
    values = tuple(word for word in come[1:] if names(failed.error, word) and not word.startswith("-"))
    if any(causality.does_other_work(option, failed.text) for option in options):
        return None
    tied = bool(values) or all(causality.setting_fits(option, failed.text) for option in options)
    change = " ".join("<name>" if word in values else word for word in come)
    key = _add_key(old, failed.error, *values)
    return CommandFix("add", key, change, old, new, tied, values, options[0].partition("=")[0])


def _reworded(failed: Attempt, old: Command, new: Command) -> CommandFix | None:
    """Return the remedy if the program changed, or an option was added or dropped."""
    at, gone, come = _edit(old, new)
    if old.inline or new.inline or len(gone) > 2 or len(come) > 4 or (new.looks and not old.looks):
        return None
    if at == 0:
        return _relaunched(failed, old, new, gone, come)
    # Other options make a test or a linter pass only by making it check less.
    if failures.is_verdict(failed.text) or (old.edits and old.program != "sed"):
        return None
    if not gone:
        return _added(failed, old, new, come)
    word = gone[0].partition("=")[0]
    if not word.startswith("-") or not names(failed.error, word.lstrip("-")):
        return None
    if come and (not come[0].startswith("-") or come[0].partition("=")[0] == word):
        return None
    if not re.search(_UNKNOWN, failed.error):  # the option was understood, and did its job
        return None
    return CommandFix("drop", f"drop {old.head} {word}", " ".join([word, *come]), old, new)


def _prepared(failed: Attempt, steps: list[Command]) -> CommandFix | None:
    """Return the remedy if one command was run first that prepares, or that the error names."""
    part = culprit(failed)
    if len(steps) != 1 or part.looks or part.inline or (first := steps[0]).inline or first.edits:
        return None
    change = " ".join(first.typed)
    asked = change in failed.text or (len(first.typed) > 2 and " ".join(first.typed[1:]) in failed.error)
    tied = asked or causality.prepares(change, failed.error)
    if first.head == part.head or re.search(_TEMPORARY, change):
        return None
    if not tied and (failures.is_verdict(failed.text) or not causality.prepares(change)):
        return None
    return CommandFix("first", f"first {change}", change, part, part, tied)


def _same_work(failed: Attempt, later: Attempt) -> bool:
    return [part.words for part in _acting(failed)] == [part.words for part in _acting(later)]


def _remedy(failed: Attempt, worked: Attempt, between: list[Command], folder: str) -> CommandFix | None:
    """Return the one change. `between` was done meanwhile; `folder` is where `worked` ran, if it moved."""
    old, new = _acting(failed), _acting(worked)
    found = None
    if not old or not new or worked.line.count("||") > failed.line.count("||"):
        return None
    if _same_work(failed, worked):
        found = _run_otherwise(failed, worked, culprit(failed), folder) or _prepared(failed, between)
    elif [part.words for part in old] == [part.words for part in new[1:]]:
        found = _prepared(failed, [*between, new[0]])
    elif len(old) == len(new) and not between:
        changed = [(a, b) for a, b in zip(old, new, strict=True) if a.words != b.words]
        found = _reworded(failed, *changed[0]) if len(changed) == 1 else None
    return None if found and causality.is_evasion(found.change.split()) else found


def fix_of(trace: Trace, index: int) -> tuple[Attempt, CommandFix] | None:
    """Return the command that got past a failure, and the change, unless an edit or the person came first."""
    failed = trace.attempts[index]
    between: list[Command] = []
    if not failed.line or not failed.error or failures.is_transient(failed.error):
        return None
    for later in trace.after(index, REACH):
        if later.turn != failed.turn:
            break
        if later.line and later.fate == WORKED and failed.error not in later.text:
            folder = trace.relative(later.folder)
            moved = folder != trace.relative(failed.folder)
            if found := _remedy(failed, later, between, folder if moved else ""):
                return later, found
            if _same_work(failed, later):
                break
            between += [part for part in later.doing if part.head != failed.action]
        if later.edits:
            break
    return None
