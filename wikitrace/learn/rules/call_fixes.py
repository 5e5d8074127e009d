"""A tool's error, with every way in which runs got past it. One that no run got past is a dead end."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wikitrace.format.markup import code
from wikitrace.format.steps import leaves
from wikitrace.format.text import count
from wikitrace.learn.pages.merge import Proposal
from wikitrace.learn.rules.call_diff import EXACT, VAGUE, Way, next_try
from wikitrace.learn.rules.forewarnings import forewarning
from wikitrace.learn.rules.lesson import (
    Lesson,
    Observation,
    RunObservation,
    error_triggers,
    facts,
    listed,
    mostly_failed,
    one_per_family,
)
from wikitrace.model import failures
from wikitrace.model.calls import Attempt
from wikitrace.model.trace import Trace

_STUCK = 2
_WAYS = 4
_ORDER = re.compile(
    r"(?i)(?:^|[.;:,!] )(?:please |you (?:must|need to|should) )?"
    r"((?:read|call|use|run|pass|set|add|try|provide|specify|include) .*)"
)


class _Advice(NamedTuple):
    text: str
    runs: list[RunObservation]

    @property
    def remedy(self) -> str:
        """What the user had a say in is not for the next run to decide alone."""
        runs = one_per_family(self.runs)
        share = sum(run.facts["asked"] for run in runs) / len(runs)
        # A run that agreed to a new total unasked does not show that it was free to.
        asked = share > 0.5 if runs[0].facts["figure"] else share == 1
        return f"ask the user first, then {self.text}" if asked and "the user" not in self.text else self.text


def _message(failed: Attempt) -> str:
    given = (value for value in leaves(failed.input) if len(value) < 200 and value in failed.error)
    quoted = [value for value in given if re.search(f"['\"`:] ?{re.escape(value)}", failed.error)]
    return failures.masked(failed.error, *quoted)


def _fits_one_case(failed: Attempt, way: Way) -> bool:
    blamed = [
        name
        for name, value in failed.input.items()
        if isinstance(value, str) and failed.error.endswith(f": {value}")
    ]
    return way.advice.startswith("ask the user") or any(
        way.option.startswith(f"`{name}: ") for name in blamed
    )


def _sequel(trace: Trace, index: int) -> tuple[tuple[int, ...], dict[str, Any]]:
    """What came of an error, and the steps that show it."""
    failed, way = trace.attempts[index], next_try(trace, index)
    if way and way.call.fate == "worked":
        sign = forewarning(trace, failed, way.call)
        return (*way.steps, *way.call.steps, *(sign.look.steps if sign else ())), {
            "advice": way.advice,
            "option": way.option,
            "detail": way.detail,
            "less": way.less,
            "particular": not (trace.domain or sign) and _fits_one_case(failed, way),
            "same": way.same,
            "figure": way.figure,
            "asked": way.call.turn > failed.turn and not way.call.looks,  # a look-up needs no one's leave
            "check": sign.check if sign else "",
        }
    if way and way.detail == EXACT:
        return way.call.steps, {"in vain": way.advice}
    later = [attempt for attempt in trace.after(index, 50) if attempt.tool == failed.tool]
    passed = any(attempt.fate == "worked" for attempt in later)
    if later and (later[0].input, later[0].error) == (failed.input, failed.error):
        return later[0].steps, {"repeated": True, "passed": passed}
    return (), {"passed": passed}


def _subject(trace: Trace, failed: Attempt, message: str) -> str:
    """Two wordings of what one thing should be, or of what there is too little of, are one lesson."""
    words = re.sub(r"^((?:\w+ ){2,}(?:should|must) be) .*", r"\1", failures.signature(message))
    if short := failures.lacking(words):
        return f"{trace.domain} not enough {short}".strip()
    return words if words.count(" ") >= 2 else f"{failed.name} {words}"


def key_of(trace: Trace, failed: Attempt) -> str:
    """Return the key of the page about a tool's error."""
    return f"error {_subject(trace, failed, _message(failed))}"


def observe(trace: Trace) -> Iterator[Observation]:
    for index, failed in enumerate(trace.attempts):
        if failed.line or not failed.error or failures.is_transient(failed.error):
            continue
        if (
            failed.path or failed.writes or failures.is_misspelt_call(failed.error)
        ):  # any agent mends these at once
            continue
        message = _message(failed)
        steps, told = _sequel(trace, index)
        told |= {"tool": failed.tool, "message": message, "topic": trace.domain}
        told["trigger"] = next((problem.trigger for problem in failed.problems), "")
        subject = _subject(trace, failed, message)
        yield Observation(subject, sorted({*failed.steps, *steps}), failures.quote_of(failed.error), told)


def _advice(seen: list[RunObservation]) -> list[_Advice]:
    """Best first: what says most, then what a run that did not fail took, then what most runs took."""
    found = []
    for advice in facts(seen, "advice"):
        runs = [item for item in seen if item.facts.get("advice") == advice]
        if runs[0].facts["less"] and all(item.by.outcome != "success" for item in runs):
            continue
        options = [one for one in facts(runs, "option") if one != code(facts(runs, "tool")[0])]
        found.append(
            _Advice(advice.replace("{}", listed((options or facts(runs, "option"))[:3], "or")), runs)
        )

    def merit(advice: _Advice) -> tuple[bool, int, int]:
        runs = one_per_family(advice.runs)
        detail: int = runs[0].facts["detail"]
        return any(run.by.outcome != "failure" for run in runs), len(runs) + detail, detail

    telling = [advice for advice in found if advice.runs[0].facts["detail"] > VAGUE]
    return sorted(telling or found, key=merit, reverse=True)[:_WAYS]


def _remedies(ways: list[_Advice]) -> str:
    if len(ways) == 1:
        return f"To get past it, {ways[0].remedy}."
    failing = ([code(tool) for tool in facts(way.runs, "tool")[:3]] for way in ways)
    tools = [
        listed([tool for tool in some if tool not in way.text] or some, "or")
        for some, way in zip(failing, ways, strict=True)
    ]
    lines = (
        f"With {tool}, {way.remedy}" if len(set(tools)) > 1 else way.remedy[0].upper() + way.remedy[1:]
        for tool, way in zip(tools, ways, strict=True)
    )
    return "To get past it:\n\n" + "\n".join(f"- {line}." for line in lines)


def _goes_without_saying(way: _Advice) -> bool:
    """The error orders this very remedy, or states a rule and the remedy is only to stop breaking it."""
    message, told = facts(way.runs, "message")[0], way.runs[0].facts
    if told["less"] or told["detail"] == VAGUE:
        return bool(re.search(r"(?i)\b(?:should|must) ", message))
    terms = " ".join(re.findall(r"`([^`]+)`", way.text.partition(" on the same ")[0]))
    order = _ORDER.search(message)
    return bool(order and set(failures.signature(terms).split()) <= set(failures.signature(order[1]).split()))


def _title(ways: list[_Advice], error: str) -> str:
    """How to keep from the error, where runs show that, or else how to get past it."""
    support = [item for way in ways for item in way.runs]
    if checks := facts(support, "check"):
        runs = [item for item in support if item.facts["check"] == checks[0]]
        message = code(failures.gist(facts(runs, "message")[0]))
        return f"Before {code(facts(runs, 'tool')[0])}, {checks[0]}, to avoid {message}"
    return f"When {error}, {ways[0].text if facts(ways[0].runs, 'same') else ways[0].remedy}"


def weigh(subject: str, seen: list[RunObservation]) -> Iterator[Lesson]:
    ways, repeated = _advice(seen), [item for item in seen if item.facts.get("repeated")]
    lead = ways[0].runs if ways else seen
    tools, message = facts(seen, "tool")[:3], facts(lead, "message")[0]
    error = f"{code(facts(lead, 'tool')[0])} says {code(failures.gist(message))}"
    wordings = {failures.signature(text): code(text) for text in reversed(facts(seen, "message")[:3])}
    body = f"{listed([*map(code, tools)], 'or')} can fail with {listed([*wordings.values()][::-1], 'or')}."
    body += " The same call again fails the same way." if repeated else ""
    support = [item for way in ways for item in way.runs]
    if ways:
        checks = facts(support, "check")[:2]
        body += f" To avoid it, first {listed(checks, 'or')}." if checks else ""
        title, body = _title(ways, error), f"{body} {_remedies(ways)}"
        ready = ways[0].runs[0].facts["detail"] > VAGUE or bool(facts(support, "check"))
        # One value in place of another that the error names, or a word with the user, fits only that case.
        particular = all(item.facts["particular"] for item in support)
        ready = ready and (not particular or len(one_per_family(support)) > 1)
        ready = ready and (bool(facts(support, "check")) or not all(map(_goes_without_saying, ways)))
    else:
        title, support = f"Do not repeat the call when {error}", repeated
        ready = len(one_per_family(repeated)) >= _STUCK and not facts(seen, "passed")
    passed = len(one_per_family(item for item in seen if "advice" in item.facts or item.facts.get("passed")))
    page = Proposal(
        key=f"error {subject}",
        title=title,
        body=body,
        when=f"calling {listed(tools, 'or')}",
        topic=next(iter(facts(seen, "topic")), "tools"),
        name=failures.gist(message),
        thin="" if ways else "no way past this error has been seen",
        tally=f"got past in {passed} of {count(len(one_per_family(seen)), 'run')} with this error",
        kind="pitfall",
        triggers=error_triggers(seen),
    )
    advised = facts(support, "advice")
    against = [item for item in seen if item.facts.get("in vain") in advised]
    yield Lesson(page, support, against, ready and not mostly_failed(support, against))
