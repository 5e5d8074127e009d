"""How a tool's error was got past, in words that hold for other ids and amounts too."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wikitrace.compiler.rules import errors
from wikitrace.compiler.rules.lesson import listed
from wikitrace.compiler.rules.trace import Attempt, Trace
from wikitrace.format.markup import code
from wikitrace.format.steps import leaves

_REACH = 8
_KIND = re.compile(r"([A-Za-z][A-Za-z_]+[_-])[\dA-Fa-f]*\d\w*")
_PLAIN = re.compile(r"[A-Za-z][A-Za-z_ -]{0,24}")
_MEMORY = 40


class Way(NamedTuple):
    worked: Attempt
    advice: str  # an imperative clause
    exact: bool = True  # it says what to pass, not only what to change
    option: str = ""  # stands for `{}` in the advice; other runs may show others
    steps: tuple[int, ...] = ()  # of a look-up that it needed


def _numbers(value: Any) -> list[float]:
    return [float(text) for text in leaves(value) if re.fullmatch(r"-?\d{1,9}(?:\.\d+)?", text)]


def _kinds(value: Any) -> set[str]:
    return {found[1] for text in leaves(value) if (found := _KIND.fullmatch(text))}


def _stated(error: str, name: str, old: Any, new: Any) -> str:
    """The error gives the figure that was wanted."""
    figures = {
        float(m[2]): m[1].strip() for m in re.finditer(r"([A-Za-z ]*)\$?(?<![\w.])(\d+(?:\.\d+)?)\b", error)
    }
    before, after = round(sum(_numbers(old)), 2), round(sum(_numbers(new)), 2)
    if before == after or not _numbers(new) or after not in figures:
        return ""
    label = re.sub(r"(?: (?:is|of|be|was))+$", "", figures[after]).lower()
    figure = f"the {label}" if 0 < len(label.split()) < 4 else "the figure"
    verb = f"make {code(name)} add up to" if isinstance(new, list | dict) else f"set {code(name)} to"
    return f"{verb} {figure} that the error gives"


def _holds(text: str, value: str) -> bool:
    return len(value) > 2 and value in text and bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text))


def _sourced(trace: Trace, index: int, worked: Attempt, name: str) -> Way | None:
    """Where the value that was accepted came from."""
    failed = trace.attempts[index]
    old, new = set(leaves(failed.input.get(name))), set(leaves(worked.input[name]))
    if not (fresh := [value for value in new - old if len(value) > 2]):
        return None
    calls = trace.attempts[max(0, index - _MEMORY) : index + _REACH + 1]
    looks = [a for a in calls if a.result < worked.call and a.fate == "worked" and a.looks]
    told = [text for number, text in trace.said.items() if failed.result < number < worked.call]
    for look in reversed(looks):
        if look.tool != failed.tool and all(
            _holds(look.text, v) and v not in leaves(look.input) for v in fresh
        ):
            guessed = not any(_holds(a.text, v) for a in looks if a.call < failed.call for v in old - new)
            if look.call > failed.call or guessed or not told:
                steps = look.steps if look.call > failed.call else ()
                return Way(
                    worked, f"take {code(name)} from the result of {{}}", False, code(look.tool), steps
                )
    if any(_holds(text, value.lstrip("#")) for text in told for value in fresh) and isinstance(
        worked.input[name], str
    ):
        return Way(worked, f"ask the user to check {code(name)}", False)
    return None


def _changed(trace: Trace, index: int, worked: Attempt, names: list[str]) -> Way:
    failed, name = trace.attempts[index], names[0]
    old, new = failed.input.get(name), worked.input.get(name)
    shown = listed([code(name) for name in names])
    if name not in worked.input:
        return Way(worked, f"leave out {shown}")
    if len(names) == 1:
        if stated := _stated(failed.error, name, old, new):
            return Way(worked, stated)
        gone, come = _kinds(old) - _kinds(new), _kinds(new) - _kinds(old)
        blamed = [kind for kind in sorted(gone) if kind[:-1].replace("_", " ") in failed.error.lower()]
        if blamed and come and errors.masked(failed.error) == errors.masked(failed.error, *leaves(old)):
            advice = f"pass a {{}} as {shown}, not a {code(blamed[0] + '…')}"
            return Way(worked, advice, True, code(min(come) + "…"))
        if isinstance(new, bool) or (
            isinstance(new, str) and _PLAIN.fullmatch(new) and not _given(trace, new, worked)
        ):
            return Way(worked, "pass {}", True, code(f"{name}: {json.dumps(new).strip(chr(34))}"))
        if old is not None and type(old) is not type(new):
            return Way(worked, f"pass {shown} as a JSON {_TYPES.get(type(new), 'number')}")
    if name not in failed.input:
        return Way(worked, f"also pass {shown}")
    if isinstance(old, list) and isinstance(new, list):
        if len(new) < len(old) and all(item in old for item in new):
            return Way(worked, f"leave the entries at fault out of {shown}", False)
        if len(new) > len(old) and _kinds(new) - _kinds(old):
            return Way(
                worked, f"add a {{}} entry to {shown}", True, code(min(_kinds(new) - _kinds(old)) + "…")
            )
    return _sourced(trace, index, worked, name) or Way(worked, f"pass another {shown}", False)


_TYPES = {str: "string", list: "array", dict: "object"}


def _given(trace: Trace, value: str, worked: Attempt) -> bool:
    """A name or a title that this user gave is no option for another."""
    return not value.islower() and any(value in text for n, text in trace.said.items() if n < worked.call)


def _target(trace: Trace, index: int, name: str) -> bool:
    """The refused value had been looked up with success, so a call with another is about something else."""
    value = trace.attempts[index].input.get(name)
    earlier = trace.attempts[max(0, index - _MEMORY) : index]
    ident = re.search(r"(?i)(?:^|_)id$|Id$|path|file", name)
    return bool(ident) and any(a.looks and a.fate == "worked" and a.input.get(name) == value for a in earlier)


def _shared(one: Attempt, other: Attempt) -> int:
    return sum(bool(value) and other.input.get(name) == value for name, value in one.input.items())


def _retried(trace: Trace, index: int, worked: Attempt, between: list[Attempt]) -> Way | None:
    failed = trace.attempts[index]
    names = sorted(n for n in {*failed.input, *worked.input} if failed.input.get(n) != worked.input.get(n))
    if failed.path != worked.path:
        return None
    first = [a for a in between if a.fate == "worked" and a.tool != failed.tool and _shared(failed, a)]
    if first and (not names or (failed.files and first[0].looks)):
        same = next(
            name for name, value in failed.input.items() if value and first[0].input.get(name) == value
        )
        advice = f"call {code(first[0].tool)} on the same {code(same)} first"
        return Way(worked, advice, False, steps=first[0].steps) if failed.turn == worked.turn else None
    differ = [name for name in names if name in failed.input and name in worked.input]
    if (
        not names
        or len(differ) > max(1, len(failed.input) // 2)
        or any(_target(trace, index, n) for n in differ)
    ):
        return None
    way = _changed(trace, index, worked, names)
    vague = way.advice.startswith("pass another")
    return None if vague and (not _shared(failed, worked) or failed.files) else way


def _sibling(failed: Attempt, other: Attempt) -> bool:
    """Another tool for the same job: it was given the same things, or has nearly the same name."""
    if other.looks != failed.looks or failed.files:
        return False
    stem = failed.name.split("_")[:3]
    return _shared(failed, other) >= 2 or (
        len(stem) == 3 and other.name.split("_")[:3] == stem and failed.looks
    )


def _ways(trace: Trace, index: int) -> Iterator[Way | None]:
    failed, later = trace.attempts[index], trace.after(index, _REACH)
    for position, attempt in enumerate(later):
        if attempt.fate == "worked" and attempt.tool == failed.tool and attempt.path == failed.path:
            yield _retried(trace, index, attempt, later[:position])
        elif attempt.fate == "worked" and attempt.tool != failed.tool and _sibling(failed, attempt):
            yield Way(attempt, "call {} instead", False, code(attempt.tool))


def way_past(trace: Trace, index: int) -> Way | None:
    failed = trace.attempts[index]
    if failed.command or not failed.error or errors.is_passing(failed.error):
        return None
    return next(_ways(trace, index), None)
