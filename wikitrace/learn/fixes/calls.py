"""How a tool's error was got past, in words that hold for other ids and amounts too."""

import json
import re
from typing import Any, NamedTuple

from wikitrace.format.markup import code
from wikitrace.format.steps import leaves
from wikitrace.format.text import listed
from wikitrace.learn.fixes import causality
from wikitrace.model import failures
from wikitrace.model.calls import WORKED, Attempt
from wikitrace.model.trace import Trace

_REACH = 8
_MEMORY = 40
_KIND = r"([A-Za-z][A-Za-z_]+[_-])[\dA-Fa-f]*\d\w*"
_ID = r"(?:^|_)id$|Id$"
# How much a piece of advice tells: what to pass, where to get it, or only what to change.
EXACT, GUIDED, VAGUE = 2, 1, 0


class Way(NamedTuple):
    """One way past an error."""

    call: Attempt  # that took it
    advice: str  # an imperative clause
    detail: int = EXACT
    option: str = ""  # stands for `{}` in the advice; other runs may show others
    steps: tuple[int, ...] = ()  # of a look-up that it needed
    asks_for_less: bool = False  # which an accepted call does not show to be right
    is_rewrite: bool = False  # it asks for the same thing, written another way
    takes_figure: bool = False  # it agrees to a figure that the error gives


def _total(value: Any) -> float:
    return round(sum(float(text) for text in leaves(value) if re.fullmatch(r"-?\d{1,9}(?:\.\d+)?", text)), 2)


def _kinds(value: Any) -> set[str]:
    """Return the prefixes of the ids in a value, such as `gift_card_…`."""
    return {found[1] + "…" for text in leaves(value) if (found := re.fullmatch(_KIND, text))}


def _holds(text: str, value: str) -> bool:
    return len(value) > 2 and value in text and bool(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text))


def _shared(one: Attempt, other: Attempt) -> list[str]:
    return [name for name, value in one.input.items() if value and other.input.get(name) == value]


def _differing(one: Attempt, other: Attempt) -> list[str]:
    return sorted(name for name in {*one.input, *other.input} if one.input.get(name) != other.input.get(name))


def _stated(error: str, name: str, old: Any, new: Any) -> str:
    """Return advice to use the figure that the error gives, if the new value does."""
    found = re.finditer(r"([A-Za-z ]{0,40})\$?(?<![\w.])(\d{1,9}(?:\.\d+)?)\b", error)
    figures = {float(figure[2]): figure[1].strip() for figure in found}
    if not _total(new) or _total(old) == _total(new) or _total(new) not in figures:
        return ""
    label = re.sub(r"(?: (?:is|of|be|was))+$", "", figures[_total(new)]).lower()
    figure = (
        label if re.fullmatch(r"(?:\w+ )?(?:total|price|amount|limit|maximum|minimum)", label) else "figure"
    )
    verb = f"make {code(name)} add up to" if isinstance(new, list | dict) else f"set {code(name)} to"
    return f"{verb} the {figure} that the error gives"


def _exact(failed: Attempt, retry: Attempt, name: str) -> Way | None:
    """Return the way past if it can say just what to pass for the one argument that changed."""
    old, new, error = failed.input.get(name), retry.input[name], failed.error.lower()
    if stated := _stated(failed.error, name, old, new):
        return Way(retry, stated, takes_figure=True)
    gone, come = _kinds(old) - _kinds(new), _kinds(new) - _kinds(old)
    # `certificate_…` is to blame if the error speaks of certificates, and not of this one id.
    blamed = sorted(kind for kind in gone if kind[:-2].replace("_", " ").lower() in error)
    if come and blamed and not any(_holds(failed.error, value) for value in leaves(old)):
        return Way(retry, f"pass a {{}} as {code(name)}, not a {code(blamed[0])}", EXACT, code(min(come)))
    if come and isinstance(old, list) and isinstance(new, list) and len(new) > len(old):
        return Way(retry, f"add a {{}} entry to {code(name)}", EXACT, code(min(come)))
    if isinstance(new, bool):
        return Way(retry, "pass {}", EXACT, code(f"{name}: {json.dumps(new)}"))
    if isinstance(old, str) and isinstance(new, str) and (shape := _reshaped(old, new)):
        return Way(retry, f"write {code(name)} in the form {{}}", EXACT, code(shape), is_rewrite=True)
    return None


def _reshaped(old: str, new: str) -> str:
    """Return the new value's form if it has the same digits written another way, as a date may."""
    digits = [sorted(re.findall(r"\d", value)) for value in (old, new)]
    shapes = [re.sub(r"\d", "N", value) for value in (old, new)]
    same = digits[0] == digits[1] and len(digits[1]) * 2 >= len(new)
    return shapes[1] if same and shapes[0] != shapes[1] else ""


def _blames(failed: Attempt, retry: Attempt, name: str) -> bool:
    """Tell whether the error names a value of this argument that the retry no longer has."""
    gone = set(leaves(failed.input.get(name))) - set(leaves(retry.input.get(name)))
    return any(_holds(failed.error, value) for value in gone)


def _told(trace: Trace, failed: Attempt, retry: Attempt, values: list[str]) -> int:
    """Return the step between two calls in which the user gave one of the values, if only its digits."""
    forms = {value.lstrip("#") for value in values} | set(re.findall(r"\d{5,}", " ".join(values)))
    forms -= set(re.findall(r"\d+", " ".join(leaves(failed.input))))
    between = ((n, text) for n, text in trace.said.items() if failed.result < n < retry.call)
    return next((n for n, text in between if any(_holds(text, form) for form in forms)), 0)


def _sourced(trace: Trace, index: int, failed: Attempt, retry: Attempt, name: str) -> Way | None:
    """Return a way past that says where the new value came from: the user, or a look-up."""
    old, new = set(leaves(failed.input.get(name))), set(leaves(retry.input[name]))
    if not (fresh := [value for value in new - old if re.search(r"\d", value) and len(value) > 2]):
        return None
    calls = trace.attempts[max(0, index - _MEMORY) : index + _REACH + 1]
    looks = [a for a in calls if a.result < retry.call and a.fate == WORKED and a.looks]
    guessed = not any(_holds(a.text, value) for a in looks if a.call < failed.call for value in old - new)
    blamed = isinstance(retry.input[name], list) and _blames(failed, retry, name)
    told = _told(trace, failed, retry, fresh) if guessed else 0
    asked = Way(retry, f"ask the user to check {code(name)}", GUIDED, steps=(told,)) if told else None
    if asked and not any(failed.call < look.call < told for look in looks):
        return asked
    for look in reversed(looks):
        gave = all(_holds(look.text, value) and value not in leaves(look.input) for value in fresh)
        late = look.call > failed.call
        if (
            gave
            and look.tool != failed.tool
            and (late or guessed or blamed or (len(new) == 1 and _shared(failed, look)))
        ):
            entry = f"replace the entry of {code(name)} that the error names with one from {{}}"
            advice = entry if blamed else f"take {code(name)} from {{}}"
            return Way(retry, advice, GUIDED, code(look.tool), look.steps if late or blamed else ())
    return asked


def _changed(trace: Trace, index: int, failed: Attempt, retry: Attempt, names: list[str]) -> Way:
    """Return the most telling advice for a retry with these arguments changed."""
    name = names[0]
    old, new = failed.input.get(name), retry.input.get(name)
    shown = listed([code(name) for name in names])
    if not retry.input.keys() & names:
        return Way(retry, f"leave out {shown}")
    if len(names) == 1 and (way := _exact(failed, retry, name)):
        return way
    gone, come = ([code(n) for n in names if n not in side.input] for side in (retry, failed))
    if come:
        return Way(retry, f"pass {listed(come)}" + (f", not {listed(gone)}" if gone else " too"))
    suspects = names if len(names) == 1 else [one for one in names if _blames(failed, retry, one)]
    if (
        suspects
        and suspects[0] in retry.input
        and (way := _sourced(trace, index, failed, retry, suspects[0]))
    ):
        return way
    if (
        isinstance(old, list)
        and isinstance(new, list)
        and len(new) < len(old)
        and all(item in old for item in new)
    ):
        return Way(retry, f"leave the entries at fault out of {shown}", GUIDED, asks_for_less=True)
    return Way(retry, "change {}", VAGUE, shown)


def _is_target(trace: Trace, index: int, name: str) -> bool:
    """Tell whether the refused id had been looked up, so that another id is about something else."""
    value = trace.attempts[index].input.get(name)
    looks = (a for a in trace.attempts[max(0, index - _MEMORY) : index] if a.looks and a.fate == WORKED)
    return bool(re.search(_ID, name)) and any(look.input.get(name) == value for look in looks)


def _retried(trace: Trace, index: int, retry: Attempt, between: list[Attempt]) -> Way | None:
    """Return what made the difference when the same tool was called again, if that can be named."""
    failed = trace.attempts[index]
    names = _differing(failed, retry)
    # A call that met another error on the way shows which change was meant for this one.
    if any(
        a.tool == failed.tool and a.path == failed.path and _differing(failed, a) != names for a in between
    ):
        return None
    first = next(
        (a for a in between if a.fate == WORKED and a.tool != failed.tool and _shared(failed, a)), None
    )
    if first and (first.looks if failed.writes else not names and not first.looks):
        advice = f"call {code(first.tool)} on the same {code(_shared(failed, first)[0])} first"
        return Way(retry, advice, GUIDED, steps=first.steps)
    others = [a for a in between if a.fate == WORKED and not a.looks]
    if (
        not names
        and len(others) == 1
        and not others[0].line
        and not others[0].edits
        and retry.turn == failed.turn
    ):
        return Way(retry, f"call {code(others[0].tool)} first", GUIDED, steps=others[0].steps)
    both = [name for name in names if name in failed.input and name in retry.input]
    if (
        not names
        or len(both) > max(1, len(failed.input) // 2)
        or any(_is_target(trace, index, n) for n in both)
    ):
        return None
    switched = (f"--{name.replace('_', '-')}" for name in names if retry.input.get(name) is True)
    if causality.is_evasion(list(switched)):
        return None
    way = _changed(trace, index, failed, retry, names)
    unrelated = way.detail == VAGUE and not _shared(failed, retry)
    return None if unrelated or (failed.writes and way.detail != EXACT) else way


def _is_sibling(failed: Attempt, other: Attempt) -> bool:
    """Tell whether another tool does the same job: it takes the same things, or finds the same."""
    if other.looks != failed.looks or failed.writes:
        return False
    stem = failed.name.split("_")[:3]
    alike = failed.looks and len(stem) == 3 and other.name.split("_")[:3] == stem
    return alike or (len(_shared(failed, other)) >= 2 and failed.input.keys() <= other.input.keys())


def next_try(trace: Trace, index: int) -> Way | None:
    """Return what was done about a tool's error. That call either worked, or met the same error again."""
    failed, later = trace.attempts[index], trace.after(index, _REACH)
    if failed.line or not failed.error or failures.is_transient(failed.error):
        return None
    for position, attempt in enumerate(later):
        if attempt.tool == failed.tool and attempt.path == failed.path:
            if attempt.fate == WORKED or failures.masked(attempt.error) == failures.masked(failed.error):
                return _retried(trace, index, attempt, later[:position])
        elif attempt.fate == WORKED and attempt.tool != failed.tool and _is_sibling(failed, attempt):
            return Way(attempt, "call {} instead", GUIDED, code(attempt.tool))
    return None
