"""What changed between a command that failed and one that worked, if it is one thing that can be named."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wikitrace.learn.rules import causality as ties
from wikitrace.learn.rules.causality import names
from wikitrace.model import failures
from wikitrace.model.calls import ASIDES, FOLDERS, Attempt
from wikitrace.model.shell import Command

_WAITS = re.compile(r"timeout\w*|run_in_background|is_background")
_LAUNCHER = re.compile(
    r"python[\d.]*|uvx?|poetry|pipenv|pdm|hatch|conda|npx|pnpm|yarn|bunx?|node|bundle|docker|mise|nix|direnv"
    r"|dotenv|xvfb-run|(?:ba|z)?sh"
)
_TRACING = re.compile(r"\w*(?:DEBUG|VERBOSE|TRACE|LOG_LEVEL|COLOR)\w*|RUST_LOG")
_CHANNEL = re.compile(r"(?i)nightly|stable|toolchain|requires rustc")
_UNKNOWN = re.compile(
    r"(?i)unknown|unrecogni[sz]ed|invalid|illegal|unsupported|unexpected|no such|bad "
    r"|not (?:supported|defined)|removed"
)
_TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var/folders)/\S*|\$\(mktemp.*|\$\{?TMPDIR.*")


class Remedy(NamedTuple):
    kind: str  # argument, env, folder, quote, add, drop, swap, bare or first
    key: str  # the same for the same lesson
    change: str  # what to set, add, drop or run
    part: Command  # of the command that failed
    fixed: Command
    tied: bool = True  # something besides the order of events says that it mended the error
    values: tuple[str, ...] = ()  # words of this run only, to be masked in the message
    value: str = ""  # of a variable or an argument, or an option's name
    old: str = ""  # what a swap replaced


def env_value(value: str) -> str:
    return _TEMPORARY.sub("/tmp", value.strip("'\"")).removeprefix("./")


def _env_key(name: str, value: str) -> str:
    """Where a thing is installed differs from machine to machine, and is still one lesson."""
    value = env_value(value)
    return f"env {name}" if value.startswith(("/", "~", "$(")) else f"env {name}={value}"


def _settings(attempt: Attempt) -> dict[str, str]:
    given = attempt.input.items()
    remarks = {"command", "cmd", *(name for name in ASIDES if not _WAITS.fullmatch(name))}
    return {name: str(value) for name, value in given if value and name not in remarks}


def applied(attempt: Attempt, before: list[Command], folder: str) -> Iterator[tuple[str, str]]:
    """The key and value of each remedy that a call already has in it, or that ran `before` it."""
    for part in [*before, *attempt.doing[:-1]]:
        yield f"first {' '.join(part.typed)}", ""
    for part in attempt.doing:
        yield from ((_env_key(name, value), env_value(value)) for name, value in part.env)
        for name, value in _settings(attempt).items():
            if _WAITS.fullmatch(name):
                yield f"argument {part.head} wait", value
            elif name not in FOLDERS:
                yield f"argument {name}={value}", value
        if not part.inline:
            key = _add_key(part, attempt.error)
            yield from ((key, word.partition("=")[0]) for word in part.words if word.startswith(("-", "+")))
            yield from ((f"swap {' '.join(part.words[:end])}", "") for end in range(1, 6))
        if folder:
            yield f"folder {part.head} {folder}", ""


def _add_key(part: Command, error: str, *values: str) -> str:
    head = part._replace(words=tuple(word for word in part.words if not word.startswith("+"))).head
    return f"add {head} {failures.signature(failures.masked(error, *values))}"


def _acting(attempt: Attempt) -> list[Command]:
    return attempt.doing or [part for part in attempt.commands if part.program != "cd"]


def culprit(failed: Attempt) -> Command:
    """The part of a chain that the error names, or else its last."""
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


def _around(failed: Attempt, worked: Attempt, part: Command, folder: str) -> Remedy | None:
    """The words are the same, so the change is in how they were run."""
    fixed = _acting(worked)[_acting(failed).index(part)]
    before = _settings(failed)
    for name, value in _settings(worked).items():
        waited = _WAITS.fullmatch(name)
        if before.get(name) != value and name not in FOLDERS and (not waited or "timed out" in failed.text):
            shown = value.lower() if value == "True" else value
            key = f"argument {part.head} wait" if waited else f"argument {name}={value}"
            return Remedy("argument", key, f"{name}: {shown}", part, fixed, value=value)
    for old, new in zip(_acting(failed), _acting(worked), strict=True):
        added = [
            pair
            for pair in new.env
            if pair not in old.env and not pair[0].islower() and not _TRACING.fullmatch(pair[0])
        ]
        if added and not old.looks:
            return _with_env(failed, added, old, new)
        quoted = [word for word, a, b in zip(old.words, old.typed, new.typed, strict=True) if word == a != b]
        if quoted and "no matches found" in failed.error and (mark := re.search(r"[?*\[]", quoted[0])):
            return Remedy("quote", "quote", mark[0], old, new, values=(quoted[0],))
    # Tests that pass in another folder are other tests.
    if part.looks or re.match(r"$|[/~$-]|\.\.", folder) or failures.is_verdict(failed.text):
        return None
    tied = ties.lacks_file(failed.error)
    at_fault = part if blamed(failed).looks else blamed(failed)
    return Remedy("folder", f"folder {part.head} {folder}", folder, at_fault, fixed, tied)


def _with_env(failed: Attempt, added: list[tuple[str, str]], old: Command, new: Command) -> Remedy | None:
    if any(ties.does_other_work(name, failed.text) for name, _ in added):
        return None
    change = " ".join(f"{name}={value}" for name, value in added)
    tied = all(ties.setting_fits(name, failed.error, failed.text) for name, _ in added)
    if not tied and failures.is_verdict(failed.text):  # the test may be flaky, or now skipped
        return None
    return Remedy("env", _env_key(*added[0]), change, old, new, tied, value=env_value(added[0][1]))


def _edit(old: Command, new: Command) -> tuple[int, list[str], list[str]]:
    """Where two commands start to differ, the words that went from there, and those that came."""
    shorter = min(len(old.words), len(new.words))
    at = next((at for at in range(shorter) if old.words[at] != new.words[at]), shorter)
    gone, come = list(old.words[at:]), list(new.words[at:])
    while gone and come and gone[-1] == come[-1]:
        del gone[-1], come[-1]
    return at, gone, come


def _relaunched(
    failed: Attempt, old: Command, new: Command, gone: list[str], come: list[str]
) -> Remedy | None:
    """The same arguments, given to another program or through one."""
    program, launched = old.words[0], _LAUNCHER.fullmatch(new.program)
    absent = ties.is_missing(failed.error) and names(failed.error, program)
    if not come:
        return Remedy("bare", f"bare {program}", program, old, new) if absent else None
    if not gone and launched:
        come, gone = [*come, program], [program]
    if len(gone) != 1 or (len(come) > 1 and not launched and "-".join(come) != program):
        return None
    if ties.same_tool(program, come):
        tied = ties.is_missing(failed.error) or not failures.is_verdict(failed.text)
    elif absent and len(come) == 1 and old.words[1:] and ties.same_job(program, come[0]):
        tied = True
    else:
        return None
    return Remedy("swap", f"swap {' '.join(come)}", " ".join(come), old, new, tied, old=program)


def _added(failed: Attempt, old: Command, new: Command, come: list[str]) -> Remedy | None:
    options = [word for word in come if word.startswith(("-", "+")) and not ties.is_idle(word)]
    if old.looks or not options or not come[0].startswith(("-", "+")):
        return None
    values = tuple(word for word in come[1:] if names(failed.error, word) and not word.startswith("-"))
    if any(ties.does_other_work(option, failed.text) for option in options):
        return None
    tied = bool(values) or all(ties.setting_fits(option, failed.error, failed.text) for option in options)
    change = " ".join("<name>" if word in values else word for word in come)
    key = _add_key(old, failed.error, *values)
    return Remedy("add", key, change, old, new, tied, values, options[0].partition("=")[0])


def _retargeted(failed: Attempt, old: Command, new: Command, word: str, instead: str) -> Remedy | None:
    """Another target stands in only for one that does not exist. One that ran and failed is left undone."""
    unknown = ties.is_missing(failed.error) and word in old.head.split() and old.head != new.head
    if not unknown or old.looks or ("." in word and not ties.same_tool(word, [instead])):
        return None
    if re.search(rf"(?<!\S){re.escape(word)}\.\w+", failed.error):  # a script of that name ran
        return None
    return Remedy("swap", f"swap {new.head}", new.head, old, new, ties.same_job(word, instead), old=old.head)


def _option(word: str) -> str:
    """The name of an option that holds its value, as `--limit=5` and `-Xmx2g` do."""
    return found[0] if (found := re.match(r"--[\w-]+(?==)|-[A-Za-z]{2,}(?=\d)", word)) else ""


def _reworded(failed: Attempt, old: Command, new: Command) -> Remedy | None:
    at, gone, come = _edit(old, new)
    if old.inline or new.inline or len(gone) > 2 or len(come) > 4 or (new.looks and not old.looks):
        return None
    if at == 0:
        return _relaunched(failed, old, new, gone, come)
    # Other options make a test or a linter pass only by making it check less. Another toolchain does not.
    toolchain = not gone and len(come) == 1 and come[0].startswith("+") and _CHANNEL.search(failed.text)
    if (failures.is_verdict(failed.text) and not toolchain) or (old.edits and old.program != "sed"):
        return None
    if not gone:
        return _added(failed, old, new, come)
    if len(gone) == len(come) == 1 and _option(gone[0]) == _option(come[0]) != "":  # with another value
        return _added(failed, old, new, come)
    word = gone[0].partition("=")[0]
    if not names(failed.error, word.lstrip("-")):
        return None
    if not word.startswith("-"):
        return _retargeted(failed, old, new, word, come[0]) if come else None
    if come and (not come[0].startswith("-") or come[0].partition("=")[0] == word):
        return None
    if not _UNKNOWN.search(failed.error):  # the option was understood, and did its job
        return None
    return Remedy("drop", f"drop {old.head} {word}", " ".join([word, *come]), old, new)


def _prepared(failed: Attempt, steps: list[Command]) -> Remedy | None:
    """One command was run first. It must be of the kind that prepares, or be named by the error."""
    part = culprit(failed)
    if len(steps) != 1 or part.looks or part.inline or (first := steps[0]).inline or first.edits:
        return None
    change = " ".join(first.typed)
    asked = change in failed.text or (len(first.typed) > 2 and " ".join(first.typed[1:]) in failed.error)
    tied = asked or ties.prepares(change, failed.error)
    if first.head == part.head or _TEMPORARY.search(change):
        return None
    if not tied and (failures.is_verdict(failed.text) or not ties.prepares(change)):
        return None
    return Remedy("first", f"first {change}", change, part, part, tied)


def same_work(failed: Attempt, later: Attempt) -> bool:
    return [part.words for part in _acting(failed)] == [part.words for part in _acting(later)]


def remedy(failed: Attempt, worked: Attempt, between: list[Command], folder: str) -> Remedy | None:
    """`between` holds what else was done meanwhile, and `folder` is where `worked` ran, if it moved."""
    old, new = _acting(failed), _acting(worked)
    found = None
    if not old or not new or worked.line.count("||") > failed.line.count("||"):
        return None
    if same_work(failed, worked):
        found = _around(failed, worked, culprit(failed), folder) or _prepared(failed, between)
    elif [part.words for part in old] == [part.words for part in new[1:]]:
        found = _prepared(failed, [*between, new[0]])
    elif len(old) == len(new) and not between:
        changed = [(a, b) for a, b in zip(old, new, strict=True) if a.words != b.words]
        found = _reworded(failed, *changed[0]) if len(changed) == 1 else None
    return None if found and ties.is_evasion(found.change.split()) else found
