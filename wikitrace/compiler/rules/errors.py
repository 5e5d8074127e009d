"""The line of a failed call's output that says what went wrong, and what stays the same when it recurs."""

import json
import re
from collections.abc import Iterator

from wikitrace.format.text import inert, one_line

_FRAME = re.compile(
    r"(?:Error: )?Exit code:? -?\d+$|(?:Chunk ID|Wall time|Original token count|Total output lines|Command"
    r"|Directory|Signal|Background PIDs|Process Group PGID):|Process exited with|Script (?:completed|failed)"
    r"|\(?(?:empty|none|no output)\)?$|Error: \(none\)|Traceback \(most|Command exited with",
    re.IGNORECASE,
)
_DRESSING = re.compile(
    r"</?(?:tool_use_error|output|error|untrusted_context)>|<returncode>.*</returncode>"
    r"|^(?:Output:|Script error:|\[[\w:-]+\] |E {3}|npm (?:ERR!|error) "
    r"|(?:\(eval\)|(?:/[\w/]+/)?(?:ba|z|da)?sh):(?: ?(?:line )?\d+:)?)"
)
_RAISED = re.compile(r"[\w.]*(?:Error|Exception|Configured|NotExist|NotFound)\b: ")
_CODED = re.compile(r"error\[[\w…]+\]: ")
_CAUSE = re.compile(
    r"not permitted|permission denied|not found|no such|no matches found|read-only file|cannot|can't"
    r"|could ?n.t|unable to|unknown|unrecognized|unsupported|invalid|illegal|missing|undefined"
    r"|must be|needs? to be"
    r"|is not (?:set|installed|recognized)|required|refused|timed out|^fatal:|^panic:",
    re.IGNORECASE,
)
_ALARM = re.compile(r"\berror\b|\bERR!|\bfail(?:ed|ure)?\b", re.IGNORECASE)
_ASIDE = re.compile(r"(?i)(?:level=|npm )?warn|hint:|note:|usage:|\$ |File \"|at |--?\w|\d+(?::  |\t|→| \|)")
_PRINTED = re.compile(
    r"^(?:\w*(?:ModuleNotFound|Import)Error: |fatal: |FAIL(?:ED)?\b|npm (?:ERR!|error)|error: "
    r"|Traceback \(most|\S+(?: line \d+:| \d+:)? (?:\S+ )?(?:command not found|no matches found))"
    r"|\b[1-9]\d* (?:failed|failing)\b",
    re.MULTILINE,
)
_VERDICT = re.compile(
    r"^(?:--- )?FAIL|\b[1-9]\d* (?:failed|failures?|failing|issues?|problems?)\b|AssertionError|SyntaxError"
    r"|^(?:\[\S+\] )?\S+\.\w+[:(]\d+[:,]\d+|^CONFLICT|Found \d+ errors?"
    r"|^(?:test |\S+ > ).* FAILED$|^error\[E\d+\]|^ *--> \S+:\d+|^\S+\.\w+:\d+: error",
    re.MULTILINE,
)
_PASSING = re.compile(
    r"(?i)rate.?limit|too many requests|overloaded|temporar|try again later|internal server error"
    r"|service unavailable|bad gateway|connection reset|\b(?:429|50[0234])\b.*(?:error|http)"
)
_PARTICULAR = re.compile(
    r"""https?://[^\s'"]+|(?<![\w.])[~.]{0,2}/[^\s'":,)]+|[\w.@-]+(?:/[\w.@*?=-]+){2,}|[\w.+-]+@[\w.-]+\w"""
    r"|(?<![\w.-])(?!python\d|[a-z]+\d\b|[A-Z]{1,2}\d{3,4}:)[#$]?(?:[A-Za-z_][\w-]*?)?\d(?:[\w-]|[.:]\d)*"
)
_SHORT = re.compile(
    r"(?:not enough|insufficient) (?:\w+ )*?(\w+)(?= (?:in|on|to|for)\b|$)"
    r"|(\w+) is (?:not enough|insufficient)"
)
_MESSAGES = ("message", "error_description", "detail", "msg", "error", "errors", "stderr", "stdout", "output")
_EDGE = 6000
_QUOTE = 160


def _edges(text: str) -> str:
    """Errors stand at the start or the end of a long output. Only whole lines are kept."""
    if len(text) > 2 * _EDGE:
        head, tail = text[:_EDGE], text[-_EDGE:]
        text = f"{head.rpartition(chr(10))[0] or head}\n{tail.partition(chr(10))[2]}"
    return inert(text.replace("\r", "\n"))


def _messages(value: object, depth: int = 0) -> Iterator[str]:
    """The texts of a JSON error, most telling first."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth < 4:
        for item in [value.get(name) for name in _MESSAGES] if isinstance(value, dict) else value[:1]:
            yield from _messages(item, depth + 1)


def error_line(text: str) -> str:
    """In the output's own words, so that it can be quoted. Nothing if the call failed in silence."""
    try:
        told = json.loads(text) if text.startswith("{") else None
    except (ValueError, RecursionError):
        told = None
    return next((line for line in map(_line, _messages(told)) if line and line in text), "") or _line(text)


def _line(text: str) -> str:
    rows = (_DRESSING.sub("\n", row.strip()).strip().partition("\n")[0] for row in _edges(text).split("\n"))
    lines = [row.strip() for row in rows if re.search(r"[^\W\d_]{2}", row) and not _FRAME.match(row)]
    plain = [line for line in lines if not _ASIDE.match(line)] or lines
    choices = (
        (line for line in reversed(plain) if _RAISED.match(line) and not line.startswith("Error")),
        (line for line in plain if _CODED.match(line)),
        (line for line in plain if _CAUSE.search(line[:400])),
        (line for line in plain if _ALARM.search(line[:400])),
        iter(plain if len(plain) <= 4 else plain[-1:]),
    )
    return next((line for choice in choices for line in choice), "")[:1000]


def quote_of(line: str) -> str:
    """A part of the line that is short enough for a citation, and holds the cause."""
    line = one_line(line)
    if len(line) <= _QUOTE:
        return line
    end = max([_QUOTE, *(cause.end() + 40 for cause in _CAUSE.finditer(line[:400]))])
    end = min(end, len(line))
    words = line[end - _QUOTE : end].split(" ")
    return " ".join(words[end > _QUOTE : -1 if end < len(line) else None]) or line[:_QUOTE]


def masked(line: str, *values: str) -> str:
    """Without the ids, numbers, paths and given values that differ from run to run."""
    for value in filter(None, values):
        line = re.sub(rf"(?<![\w/-]){re.escape(value)}(?![\w/-])", "…", line)
    line = re.sub(r"^(?:Error|ERROR|error): +", "", _PARTICULAR.sub("…", line))
    return one_line(re.sub(r"…(?:[\s:/,.-]*…)+", "…", line).rstrip(".: "), _QUOTE)


def signature(message: str) -> str:
    """The same for two masked messages that say the same thing."""
    return " ".join(re.findall(r"[^\W_]+", message.lower())[:14])


def lacking(words: str) -> str:
    """What a signature says there is too little of."""
    return short[1] or short[2] if (short := _SHORT.search(words)) else ""


def prints_failure(text: str) -> bool:
    """For a command whose exit code a pipe has hidden."""
    return bool(_PRINTED.search(_edges(text)))


def is_verdict(text: str) -> bool:
    """A test, compiler or linter ran as it should, and found fault with the code."""
    return bool(_VERDICT.search(_edges(text)))


def is_passing(line: str) -> bool:
    """A fault that goes by itself, so that whatever is tried next seems to fix it."""
    return bool(_PASSING.search(line))


def gist(message: str) -> str:
    """The clause of a masked message that holds the cause, for a title."""
    message = re.split(r"(?<=[a-z])\. ", _CODED.sub("", message.removeprefix("fatal: ")))[0]
    start, *rest = re.split(r", (?=[^,]*…)", message)
    message = message if _CAUSE.search(" ".join(rest)) and not _CAUSE.search(start) else start
    if len(message) > 60:
        clauses = re.split(r"[:,;] ", message)
        causes = [at for at, clause in enumerate(clauses) if _CAUSE.search(clause)]
        if not causes:
            message = clauses[0] if clauses[0].count(" ") > 2 else max(clauses, key=len)
        elif (at := causes[-1]) and clauses[at].count(" ") < 2:  # `not found` alone fits any error
            message = message[message.index(clauses[at - 1]) : message.rindex(clauses[at]) + len(clauses[at])]
        else:
            message = clauses[at]
    return one_line(message.strip("…:. "), 80)
