"""What makes a page come to mind without words: the errors and the failing calls that it cites."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from wikitrace.format.steps import Step
from wikitrace.model.calls import ASIDES, FOLDERS, Call

_MASKS = (
    (r"\x1b\[[0-9;]*m", ""),
    (r"(?<![\w.~@%+:/\\-])[\w.~@%+:-]*[/\\][^\s'\"`,;)]*", "/"),  # paths and addresses
    (r"(?<![\w-])[\w-]+\.[a-z]{1,4}\b(?![.(])", "/"),  # file names
    (r"(?<![a-z0-9])[a-z]*\d[a-z0-9]*", "#"),  # ids and numbers
    (r"[^\w#/]+", " "),
    (r"#(?: #)+", "#"),
)
_ENDS = 15  # lines from each end


def mask(line: str) -> str:
    line = line.lower()
    for pattern, instead in _MASKS:
        line = re.sub(pattern, instead, line)
    return line.strip()


def error_lines(text: str) -> list[str]:
    """The first and last of the lines that tell of trouble."""
    from wikitrace.model.failures import failure_lines

    lines = failure_lines(text)
    return lines[:_ENDS] + lines[_ENDS:][-_ENDS:]


def fingerprints(text: str) -> list[str]:
    """Each line of an error, and each tail after a colon, with paths masked, and no ids or numbers."""
    pieces = (line.split(": ", 3) for line in error_lines(text))
    masked = (mask(": ".join(parts[start:])) for parts in pieces for start in range(len(parts)))
    bare = (" ".join(word for word in line.split() if not word.endswith("#")) for line in masked)
    return list(dict.fromkeys(line for line in bare if len(re.findall(r"[^\W\d]{2,}", line)) > 2))


def takes_in(globs: Collection[str], files: Collection[str]) -> bool:
    """Whether a page's `paths:` cover one of the files. A glob or folder may stand at any depth."""
    paths = ["/" + path.replace("\\", "/") for path in files]
    forms = {form.removeprefix("./").strip("/") for glob in globs for form in (glob, glob.replace("**/", ""))}
    return any(
        fnmatchcase(path, f"*/{form}{below}") for form in forms for below in ("", "/*") for path in paths
    )


class Action(NamedTuple):
    """One command or tool call: its head, and the masked words of the rest."""

    head: str
    marks: frozenset[str]


def actions_of(call: Call) -> list[Action]:
    """A shell line makes an action for each of its commands."""
    if not call.line:
        return [Action(call.tool.lower(), frozenset(_marks(call.input)))]
    shared = set(_marks({k: v for k, v in call.input.items() if k not in ("command", "cmd", *FOLDERS)}))
    actions = []
    for command in call.commands:
        if command.program not in ("cd", "echo"):
            rest = [*(f"{name}=" for name, _ in command.env), *command.typed[command.head.count(" ") + 1 :]]
            actions.append(Action(command.head, frozenset({*map(_shape, rest), *shared})))
    return actions


def _shape(word: str) -> str:
    if named := re.match(r"[\w-]+=", word):
        return named[0]
    if word[0] in "'\"":
        return "'"
    if re.search(r"[?*\[]", word):  # the shell reads these itself
        return "*"
    return word if word[0] == "-" and not word[1:].isdigit() else mask(word[:200])


def _marks(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in ASIDES:
                yield from _marks(item, str(key))
    elif isinstance(value, list):
        for item in value[:20]:
            yield from _marks(item, name)
    elif value is not None:
        text = str(value)
        yield f"{name}={mask(text) if len(text) < 60 else f'{len(text)}:{text[:200]}'}"


class Trap(NamedTuple):
    """A call fails if it has this head and all of `needs`, unless it has some of `cure`."""

    head: str
    needs: list[str]
    cure: list[str]

    def catches(self, call: Action) -> bool:
        return call.marks.issuperset(self.needs) and call.marks.isdisjoint(self.cure)


def traps(failed: Step, worked: list[Step]) -> list[Trap]:
    """What set a failed call apart from those that then worked. Nothing, if the same call worked."""
    bad = actions_of(Call.of(failed))
    good = [call for step in worked for call in actions_of(Call.of(step))]
    found = []
    for call in bad:
        if kin := [other for other in good if other.head == call.head]:
            fix = max(kin, key=lambda other: (other.marks == call.marks, len(other.marks & call.marks)))
            if fix.marks != call.marks:
                found.append(Trap(call.head, sorted(call.marks - fix.marks), sorted(fix.marks - call.marks)))
        elif len(bad) == 1 and Call.of(failed).line:  # a tool's call mostly fails for the state that it meets
            found.append(Trap(call.head, sorted(call.marks), []))
    return found
