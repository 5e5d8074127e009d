"""What changed between a command that failed and one that worked, if it is one thing that can be named."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wikitrace.compiler.rules import errors
from wikitrace.compiler.rules.shell import Part
from wikitrace.compiler.rules.trace import Attempt

# Arguments of a shell tool that make no difference to how the command runs.
_REMARKS = re.compile(
    r"command|cmd|description|justification|explanation|prefix_rule|yield_time_ms|max_output_\w+|thought"
)
_FOLDERS = ("workdir", "cwd", "dir_path", "directory")
_WAITS = re.compile(r"timeout\w*|run_in_background|is_background")
# These get past a check by switching it off, which is for a person to decide each time.
_BYPASS = re.compile(
    r"(?i)^(?:sudo|-f|-k|--force\S*|--no-verify|--no-gpg-sign|--insecure|--no-check\S*|--break-system\S*|--admin"
    r"|--(?:skip|ignore|exclude|deselect|disable|allow|dry-run|exit-zero|pass)\S*|-DskipTests|\S*sslVerify=\S*"
    r"|(?:HUSKY|\w*SKIP\w*|\w*NO_VERIFY|\w*UNAUTHORIZED|\w*INSECURE\w*)=.*)$"
)
_IDLE = re.compile(r"-[hvqsn]+|--(?:verbose|quiet|silent|debug|list\S*|collect-only|stacktrace|info|json)")
_ABSENT = re.compile(r"(?i)not found|not recognized|not installed|no such file|no version is set")
_LAUNCHER = re.compile(
    r"python[\d.]*|uvx?|poetry|pipenv|pdm|hatch|conda|npx|pnpm|yarn|bunx?|node|bundle|docker|mise|nix|direnv"
    r"|dotenv|xvfb-run|(?:ba|z)?sh"
)
_TRACING = re.compile(r"\w*(?:DEBUG|VERBOSE|TRACE|LOG_LEVEL|COLOR)\w*|RUST_LOG")
_SETUP = re.compile(
    r"\b(?:install|ci|sync|add|build\w*|compile|gen\w*|codegen|migrate|fmt|format|fix|tidy|vendor|download|get"
    r"|init|setup|bootstrap|configure|up|start|fetch|activate|trust|use|chmod|login)\b"
)
_TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var/folders)/\S*|\$\(mktemp.*|\$\{?TMPDIR.*")


class Remedy(NamedTuple):
    kind: str  # argument, env, folder, quote, add, drop, swap, bare or first
    key: str  # the same for the same lesson
    change: str  # what to set, add, drop or run
    part: Part  # of the command that failed
    fixed: Part
    values: tuple[str, ...] = ()  # words of this run only, to be masked in the message


def _env_key(name: str, value: str) -> str:
    return f"env {name}={_TEMPORARY.sub('/tmp', value.strip(chr(34) + chr(39))).removeprefix('./')}"


def _settings(attempt: Attempt) -> dict[str, str]:
    given = attempt.input.items()
    return {name: str(value) for name, value in given if value and not _REMARKS.fullmatch(name)}


def applied(attempt: Attempt) -> Iterator[str]:
    """The keys of the remedies that a call already has in it."""
    for part in attempt.doing:
        yield from (_env_key(name, value) for name, value in part.env)
        for name, value in _settings(attempt).items():
            if name not in _FOLDERS and not _WAITS.fullmatch(name):
                yield f"argument {part.program} {name}={value}"


def _acting(attempt: Attempt) -> list[Part]:
    return attempt.doing or [part for part in attempt.parts if part.program != "cd"]


def folder_of(attempt: Attempt) -> str:
    moves = [part.words[1] for part in attempt.parts if part.program == "cd" and part.words[1:]]
    return moves[-1] if moves else next((str(attempt.input[n]) for n in _FOLDERS if attempt.input.get(n)), "")


def culprit(failed: Attempt) -> Part:
    """The part of a chain that the error names, or else its last."""
    parts = _acting(failed) or failed.parts
    named = (part for part in reversed(parts) if _names(failed.error, part.head.rpartition(" ")[2]))
    return next(named, parts[-1])


def _around(failed: Attempt, worked: Attempt, part: Part, folder: str) -> Remedy | None:
    """The words are the same, so the change is in how they were run."""
    fixed = _acting(worked)[_acting(failed).index(part)]
    before = _settings(failed)
    for name, value in _settings(worked).items():
        waited = _WAITS.fullmatch(name)
        if before.get(name) != value and name not in _FOLDERS and (not waited or "timed out" in failed.text):
            shown = value.lower() if value == "True" else value
            key = f"argument {part.head} wait" if waited else f"argument {part.program} {name}={value}"
            return Remedy("argument", key, f"{name}: {shown}", part, fixed)
    for old, new in zip(_acting(failed), _acting(worked), strict=True):
        added = [pair for pair in new.env if pair not in old.env and not _TRACING.fullmatch(pair[0])]
        if added and not old.looks:
            change = " ".join(f"{name}={value}" for name, value in added)
            return Remedy("env", _env_key(*added[0]), change, old, new)
        quoted = [word for word, a, b in zip(old.words, old.typed, new.typed, strict=True) if word == a != b]
        if quoted and "no matches found" in failed.error and (mark := re.search(r"[?*\[]", quoted[0])):
            return Remedy("quote", "quote", mark[0], old, new, (quoted[0],))
    if not part.looks and not re.match(r"$|[/~$-]|\.\.", folder):
        return Remedy("folder", f"folder {part.head} {folder}", folder, part, fixed)
    return None


def _edit(old: Part, new: Part) -> tuple[int, list[str], list[str]]:
    """Where two commands start to differ, the words that went from there, and those that came."""
    shorter = min(len(old.words), len(new.words))
    at = next((at for at in range(shorter) if old.words[at] != new.words[at]), shorter)
    gone, come = list(old.words[at:]), list(new.words[at:])
    while gone and come and gone[-1] == come[-1]:
        del gone[-1], come[-1]
    return at, gone, come


def _relaunched(error: str, old: Part, new: Part, gone: list[str], come: list[str]) -> Remedy | None:
    """The same arguments, given to another program or through one."""
    program = old.words[0]
    absent = _ABSENT.search(error) and _names(error, program)
    if not come:
        return Remedy("bare", f"bare {program}", program, old, new) if absent else None
    if not gone and _LAUNCHER.fullmatch(new.program):
        come = [*come, program]
    elif (
        len(gone) != 1
        or (len(come) > 1 and not _LAUNCHER.fullmatch(new.program))
        or not (_same_tool(gone, come) or (absent and len(come) == 1 and old.words[1:]))
    ):
        return None
    return Remedy("swap", f"swap {program} {' '.join(come)}", " ".join(come), old, new)


def _reworded(failed: Attempt, old: Part, new: Part) -> Remedy | None:
    at, gone, come = _edit(old, new)
    if old.inline or new.inline or len(gone) > 2 or len(come) > 4 or (new.looks and not old.looks):
        return None
    if at == 0:
        return _relaunched(failed.error, old, new, gone, come)
    # Other options make a test or a linter pass only by making it check less.
    if errors.is_verdict(failed.text) or (old.edits and old.program != "sed"):
        return None
    if not gone:
        if old.looks or not come[0].startswith("-") or all(map(_IDLE.fullmatch, come)):
            return None
        values = tuple(word for word in come[1:] if _names(failed.error, word) and not word.startswith("-"))
        message = errors.signature(errors.masked(failed.error, *values))
        change = " ".join("<name>" if word in values else word for word in come)
        return Remedy("add", f"add {old.head} {message}", change, old, new, values)
    word = gone[0].partition("=")[0]
    if not _names(failed.error, word.lstrip("-")):
        return None
    if word.startswith("-") and (not come or come[0].startswith("-")):
        same_option = come and come[0].partition("=")[0] == word
        return (
            None
            if same_option
            else Remedy("drop", f"drop {old.head} {word}", " ".join([word, *come]), old, new)
        )
    other_script = "." in word and not _same_tool(gone, come or [""])
    if come and old.head != new.head and word in old.head.split() and not old.looks and not other_script:
        return Remedy("swap", f"swap {old.head} {new.head}", new.head, old, new)
    return None


def _same_tool(gone: list[str], come: list[str]) -> bool:
    """`pip` and `pip3`, or `pytest` and `.venv/bin/pytest`."""
    names = {words[-1].rpartition("/")[2].rstrip("0123456789.w") for words in (gone, come)}
    return len(names) == 1


def _names(line: str, word: str) -> bool:
    return bool(word and re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", line))


def _prepared(failed: Attempt, steps: list[Part]) -> Remedy | None:
    """One command was run first. It must be of the kind that prepares, or be named by the error."""
    part = culprit(failed)
    if len(steps) != 1 or part.looks or part.inline or (first := steps[0]).inline or first.edits:
        return None
    change = " ".join(first.typed)
    told = change in failed.text and first.head != part.head
    if first.head == part.head or _TEMPORARY.search(change) or not (told or _SETUP.search(change)):
        return None
    if not told and errors.is_verdict(failed.text) and not re.search("fmt|format|fix|gen|build", change):
        return None
    return Remedy("first", f"first {change}", change, part, part)


def same_work(failed: Attempt, later: Attempt) -> bool:
    return [part.words for part in _acting(failed)] == [part.words for part in _acting(later)]


def remedy(failed: Attempt, worked: Attempt, between: list[Part], folder: str) -> Remedy | None:
    """`between` holds what else was done meanwhile, and `folder` is where `worked` ran, if it moved."""
    old, new = _acting(failed), _acting(worked)
    found = None
    if not old or not new or worked.command.count("||") > failed.command.count("||"):
        return None
    if same_work(failed, worked):
        found = _around(failed, worked, culprit(failed), folder) or _prepared(failed, between)
    elif [part.words for part in old] == [part.words for part in new[1:]]:
        found = _prepared(failed, [*between, new[0]])
    elif len(old) == len(new) and not between:
        changed = [(a, b) for a, b in zip(old, new, strict=True) if a.words != b.words]
        found = _reworded(failed, *changed[0]) if len(changed) == 1 else None
    if found and (any(map(_BYPASS.match, found.change.split())) or "REDACTED" in found.change.upper()):
        return None
    return found
