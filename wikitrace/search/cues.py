"""What makes a page come to mind without words: the errors and the failing calls that it cites."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from wikitrace.format.steps import Step, command_of
from wikitrace.format.text import clip

_MASKS = (
    (r"\x1b\[[0-9;]*m", ""),
    (r"(?<![\w.~@%+:/\\-])[\w.~@%+:-]*[/\\][^\s'\"`,;)]*", "/"),  # paths and addresses
    (r"(?<![\w-])[\w-]+\.[a-z]{1,4}\b(?![.(])", "/"),  # file names
    (r"(?<![a-z0-9])[a-z]*\d[a-z0-9]*", "#"),  # ids and numbers
    (r"[^\w#/]+", " "),
    (r"#(?: #)+", "#"),
)
_NOISE = (
    r'(?i)\s*(?:exit code|process exited|wall time|chunk id|original token|traceback|file "|at |output:$)'
)
_TROUBLE = (
    *("error", "fail", "fatal", "exception", "denied", "not found", "no such", "cannot", "can't", "unable"),
    *("invalid", "panic", "not permitted", "refused", "no matches", "timed out", "not recognized"),
)
# Arguments that say why a call is made, or how long to wait for it, and not what it does.
_ASIDES = ("description", "justification", "timeout", "timeout_ms", "yield_time_ms", "max_output_tokens")
_ENDS = 15  # lines from each end


def mask(line: str) -> str:
    line = line.lower()
    for pattern, instead in _MASKS:
        line = re.sub(pattern, instead, line)
    return line.strip()


def is_trouble(text: str) -> bool:
    return any(map(text.lower().__contains__, _TROUBLE))


def error_lines(text: str) -> list[str]:
    """All the lines of a short error, and of long output those that tell of trouble."""
    lines = re.sub(r"</?[a-z_]+>", "\n", clip(text, 200_000)).splitlines()
    lines = [line[:400] for line in lines if line.strip() and not re.match(_NOISE, line)]
    lines = list(filter(is_trouble, lines)) or lines[:1] + lines[-2:] if len(lines) > 4 else lines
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


class Call(NamedTuple):
    """One action: the program and its subcommand, or else the tool; and the masked words of the rest."""

    head: str
    marks: frozenset[str]


def calls_of(tool: str, given: object) -> list[Call]:
    """A shell line makes a call for each of its commands."""
    fields = given if isinstance(given, dict) else {"input": given}
    if not (line := command_of({"kind": "call", "input": given})):
        return [Call(tool.lower(), frozenset(_marks(fields)))]
    shared = set(_marks({k: v for k, v in fields.items() if k not in ("command", "cmd", "workdir", "cwd")}))
    calls, start = [], 0
    words = re.findall(r"&&|\|\|?|[;\n]|(?:'[^']*'|\"[^\"]*\"|>&|[^\s;|&])+", line[:2000].partition("<<")[0])
    for end, word in enumerate([*words, ";"]):
        if word in ("&&", "||", "|", ";", "\n"):
            if (start == 0 or words[start - 1] != "|") and (call := _command(words[start:end], shared)):
                calls.append(call)
            start = end + 1
    return calls


def _command(words: list[str], shared: set[str]) -> Call | None:
    plain = [word for word in words if not re.match(r"\w+=|env$|sudo$|\d?>", word)]
    if not plain or plain[0] in ("cd", "echo"):
        return None
    head = plain[:2] if len(plain) > 1 and re.fullmatch(r"[a-z][\w.:-]*", plain[1]) else plain[:1]
    marks = {_shape(word) for word in words if word not in head and not re.match(r"\d?>", word)}
    return Call(" ".join(head), frozenset(marks | shared))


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
            if key not in _ASIDES:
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

    def catches(self, call: Call) -> bool:
        return call.marks.issuperset(self.needs) and call.marks.isdisjoint(self.cure)


def traps(failed: Step, worked: list[Step]) -> list[Trap]:
    """What set a failed call apart from those that then worked. Nothing, if the same call worked."""
    bad = calls_of(failed.get("tool", ""), failed.get("input"))
    good = [call for step in worked for call in calls_of(step.get("tool", ""), step.get("input"))]
    found = []
    for call in bad:
        if kin := [other for other in good if other.head == call.head]:
            fix = max(kin, key=lambda other: (other.marks == call.marks, len(other.marks & call.marks)))
            if fix.marks != call.marks:
                found.append(Trap(call.head, sorted(call.marks - fix.marks), sorted(fix.marks - call.marks)))
        elif len(bad) == 1 and command_of(failed):  # a tool's call mostly fails for the state that it meets
            found.append(Trap(call.head, sorted(call.marks), []))
    return found
