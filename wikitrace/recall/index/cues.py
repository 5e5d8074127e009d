"""What brings a page up, other than its words: triggers, errors, calls that are known to fail, and paths."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from wikitrace.format.steps import leaves
from wikitrace.model.calls import ASIDES, FOLDERS, Call

# The kinds of cue.
TRIGGER = "trigger"  # one of the page's `triggers`
CODE = "code"  # a trigger that was taken from the code in its title
MESSAGE = "message"  # a trigger that was taken from an error that it quotes
ERROR = "error"  # the signature of such an error
TRAP = "trap"  # the head of a call that it shows failing
PATH = "path"  # one of its `paths`
CORRECTS = "corrects"  # the ref of the page that it corrects

# The tiers in which pages are named at a session's start.
ALWAYS, PINNED, BY_A_PERSON, LEARNED = range(4)

_NAME = 120  # characters; a longer argument is a text
_FEW_FILES = 2  # a command that lists more is about none of them
_REPLACED = ("old_string", "oldString", "old_str")  # what an edit takes away
_MASKS = (
    (r"(?<![\w.~@%+:/\\-])[\w.~@%+:-]*[/\\][^\s'\"`,;)]*", "/"),  # paths and addresses
    (r"(?<![\w-])[\w-]+\.[a-z]{1,4}\b(?![.(])", "/"),  # file names
    (r"(?<![a-z0-9])[a-z]*\d[a-z0-9]*", "#"),  # ids and numbers
    (r"[^\w#/]+", " "),
    (r"#(?: #)+", "#"),
)


class Cue(NamedTuple):
    kind: str
    text: str
    detail: str = ""  # a trap as JSON, or a trigger as it was written


def trigger_cue(kind: str, trigger: str) -> Cue:
    return Cue(kind, trigger.lower(), trigger)


def places_of(trigger: str, text: str, *, any_case: bool = False) -> Iterator[int]:
    """Yield where a trigger stands in a text, as more than a piece of a word.

    Case counts only in a name that has capitals, where `BaseCommit` is another thing than `baseCommit`.
    """
    folded = text
    if any_case or " " in trigger or trigger.islower():
        trigger, folded = trigger.lower(), text.lower()
        text = text if len(text) == len(folded) else folded
    start = folded.find(trigger)
    while start >= 0:
        end = start + len(trigger)
        if not _joined(text[start - 1 : start + 1]) and not _runs_on(text[end - 1 : end + 2]):
            yield start
        start = folded.find(trigger, start + 1)


def stands_in(trigger: str, text: str, *, any_case: bool = False) -> bool:
    return next(places_of(trigger, text, any_case=any_case), None) is not None


def _joined(pair: str) -> bool:
    """Tell whether two characters belong to one word. Other scripts inflect, or have no spaces."""
    return len(pair) == 2 and pair.isascii() and pair.replace("_", "a").isalnum()


def _runs_on(ending: str) -> bool:
    """Tell whether a word goes on past the first character, other than as a plural or in camel case."""
    last, following = ending[:1], ending[1:]
    plural = following[:1] == "s" and not _joined(following)
    new_part = last == "_" or (last.islower() and following[:1].isupper())
    return _joined(ending[:2]) and not plural and not new_part


def named_by(call: Call) -> str:
    """Return what a call is about: its tool, commands, files and short arguments, one on a line."""
    if not call.line:
        texts = leaves(
            {name: value for name, value in call.input.items() if name not in (*ASIDES, *_REPLACED)}
        )
        return "\n".join(
            [
                call.tool.replace("__", " "),
                *(text for text in texts if len(text) <= _NAME or text in call.paths),
            ]
        )
    lines = []
    for command in call.commands:
        words = [word for word in command.typed[1:] if len(word) <= _NAME and "\n" not in word]
        listed = files_in(" ".join(words))
        words = [word for word in words if len(listed) <= _FEW_FILES or word not in listed]
        lines.append(
            " ".join([*(f"{name}={value}" for name, value in command.env), command.typed[0], *words])
        )
    is_plain = len(call.line) <= _NAME and "\n" not in call.line
    return call.line if is_plain else "\n".join(lines)


def carried_by(call: Call) -> str:
    """Return all the text that a call carries, less the lines that an edit leaves as they were."""
    old = {line for name in _REPLACED for text in leaves(call.input.get(name)) for line in text.split("\n")}
    texts = leaves({name: value for name, value in call.input.items() if name not in ASIDES})
    return call.line or "\n".join(line for text in texts for line in text.split("\n") if line not in old)


def files_in(text: str) -> list[str]:
    """Return the words of a text that may name a file."""
    words = (word for word in text.split() if "/" in word or "." in word[:-1])
    return [word.strip("`'\"(),:;@").rstrip(".?") for word in words]


def takes_in(globs: Collection[str], files: Collection[str]) -> bool:
    """Tell whether a page's `paths:` cover one of the files. A glob or folder may stand at any depth."""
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
    """Return a call's action, or one for each command of a shell line."""
    if not call.line:
        return [Action(call.tool.lower(), frozenset(_marks(call.input)))]
    shared = set(_marks({k: v for k, v in call.input.items() if k not in ("command", "cmd", *FOLDERS)}))
    actions = []
    for command in call.commands:
        if command.program not in ("cd", "echo"):
            rest = [*(f"{name}=" for name, _ in command.env), *command.typed[command.head.count(" ") + 1 :]]
            actions.append(Action(command.head, frozenset({*map(_shape, rest), *shared})))
    return actions


def _masked(value: str) -> str:
    value = value.lower()
    for pattern, instead in _MASKS:
        value = re.sub(pattern, instead, value)
    return value.strip()


def _shape(word: str) -> str:
    if named := re.match(r"[\w-]+=", word):
        return named[0]
    if word[0] in "'\"":
        return "'"
    if re.search(r"[?*\[]", word):  # the shell reads these itself
        return "*"
    return word if word[0] == "-" and not word[1:].isdigit() else _masked(word[:200])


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
        yield f"{name}={_masked(text) if len(text) < 60 else f'{len(text)}:{text[:200]}'}"


class Trap(NamedTuple):
    """A call fails if it has this head and all of `needs`, unless it has some of `cure`."""

    head: str
    needs: list[str]
    cure: list[str]

    def catches(self, call: Action) -> bool:
        return call.marks.issuperset(self.needs) and call.marks.isdisjoint(self.cure)


def traps(failed: Call, worked: list[Call]) -> list[Trap]:
    """Return what set a failed call apart from those that then worked: nothing, if the same one worked."""
    bad = actions_of(failed)
    good = [action for call in worked for action in actions_of(call)]
    found = []
    for call in bad:
        if alike := [other for other in good if other.head == call.head]:
            fix = max(alike, key=lambda other: (other.marks == call.marks, len(other.marks & call.marks)))
            if fix.marks != call.marks:
                found.append(Trap(call.head, sorted(call.marks - fix.marks), sorted(fix.marks - call.marks)))
        elif len(bad) == 1 and failed.line:  # a tool's call mostly fails for the state that it meets
            found.append(Trap(call.head, sorted(call.marks), []))
    return found
