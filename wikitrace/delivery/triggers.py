"""Finds the pages that a text, a call or an error brings up. Each function scores pages by their numbers.

A trigger counts at once where a text says what the moment is about: a request, a command, a file, an error.
A long text holds many names in passing, so there it needs company.
"""

import json
from collections import Counter
from collections.abc import Collection
from itertools import islice
from typing import TYPE_CHECKING

from wikitrace.format.text import clip, strip_controls
from wikitrace.model.calls import Attempt, Call
from wikitrace.recall.index import cues
from wikitrace.recall.index.catalog import cued
from wikitrace.recall.index.database import Db

if TYPE_CHECKING:
    from wikitrace.model.failures import Problem

Scores = Counter[int]

_SEARCHED = 12_000  # characters
_SHORT = 600  # characters of a prompt or an output, all of which is to the point
_PASSAGE = 300  # characters to each side of a trigger in which its company stands
_COMPANY = 0.3  # the share of its page's title that must stand there
_PLACES = 5  # of one trigger that are looked at
_SURE = 3  # what a known error, a known bad call or a path counts for, where a trigger counts 1


def in_prompt(db: Db, text: str) -> Scores:
    from wikitrace.model.passages import typed_sentences

    typed = text if len(text) <= _SHORT else "\n".join(typed_sentences(text))
    named = _count(_found(db, typed, cues.TRIGGER, cues.CODE, any_case=True))
    pasted = _messages(_found(db, text, cues.TRIGGER, cues.MESSAGE))
    return named | pasted | _mentioned(db, text, cues.TRIGGER, cues.CODE)


def in_call(db: Db, call: Call, files: Collection[str]) -> Scores:
    scores = _count(_found(db, cues.named_by(call), cues.TRIGGER, cues.CODE))
    scores |= _mentioned(db, cues.carried_by(call), cues.TRIGGER, cues.CODE)
    for action in cues.actions_of(call):
        for number, trap in cued(db, cues.TRAP, action.head):
            scores[number] += _SURE * cues.Trap(*json.loads(trap)).catches(action)
    for number, glob in db.execute("SELECT id, cue FROM cues WHERE kind = ?", (cues.PATH,)) if files else ():
        scores[number] += _SURE * cues.takes_in([glob], files)
    return +scores


def in_output(db: Db, attempt: Attempt) -> Scores:
    """Score the pages that an output triggers.

    What a program prints is news. What a file or a search shows is mostly beside the point.
    """
    if attempt.looks or attempt.writes:
        return _mentioned(db, attempt.text, cues.TRIGGER, least=3)
    found = _found(db, attempt.text, cues.TRIGGER)
    if len(attempt.text) <= _SHORT:
        return _count(found)
    return _messages(found if attempt.line else {}) | _mentioned(db, attempt.text, cues.TRIGGER, least=2)


def in_failure(db: Db, attempt: Attempt) -> Scores:
    from wikitrace.model.failures import failure_lines

    lines = [*(problem.line for problem in attempt.problems), *failure_lines(attempt.text)]
    scores = _count(_found(db, "\n".join(lines), cues.TRIGGER, cues.MESSAGE, any_case=True))
    scores |= in_output(db, attempt) | _messages(_found(db, attempt.text, cues.TRIGGER))
    for problem in attempt.problems:
        citing = [number for number, _ in cued(db, cues.ERROR, problem.signature)]
        scores.update(dict.fromkeys(citing, _SURE) if citing else _naming_rule(db, problem))
    return scores


def has_page(db: Db, problem: "Problem") -> bool:
    """Tell whether any page is about a problem, even one that is held back or retired."""
    triggered = _found(db, problem.line, cues.TRIGGER, cues.MESSAGE, any_case=True)
    return bool(cued(db, cues.ERROR, problem.signature) or triggered or _naming_rule(db, problem))


def awaits_an_error(db: Db, ref: str) -> bool:
    """Tell whether a page cites an error, and has triggers besides. A correction waits for nothing."""
    sql = "SELECT kind FROM cues JOIN files USING (id) WHERE name = ?"
    kinds = {kind for (kind,) in db.execute(sql, (ref,))}
    return {cues.ERROR, cues.TRIGGER} <= kinds and cues.CORRECTS not in kinds


def _naming_rule(db: Db, problem: "Problem") -> list[int]:
    """Return the pages whose prose names the checker's rule that was broken."""
    from wikitrace.model.failures import RULE

    rule, prose = strip_controls(problem.trigger.strip("()[]")), "title || ' ' || body"
    sql = f"SELECT id, {prose} FROM files JOIN details USING (id) WHERE instr({prose}, ?)"
    rows = db.execute(sql, (rule,)) if problem.kind == RULE else ()
    return [number for number, text in rows if cues.stands_in(rule, text)]


def _found(db: Db, text: str, *kinds: str, any_case: bool = False) -> dict[int, list[str]]:
    """Return each page's triggers of these kinds that stand in a text."""
    text = strip_controls(clip(text, _SEARCHED))
    sql = f"SELECT id, detail FROM cues WHERE kind IN ({', '.join('?' * len(kinds))}) AND instr(?, cue)"
    found: dict[int, list[str]] = {}
    for number, trigger in db.execute(sql, (*kinds, text.lower())):
        if cues.stands_in(trigger, text, any_case=any_case):
            found.setdefault(number, []).append(trigger)
    return found


def _count(found: dict[int, list[str]]) -> Scores:
    return Counter({number: len(triggers) for number, triggers in found.items()})


def _messages(found: dict[int, list[str]]) -> Scores:
    """Return only the triggers of three words or more, which do not stand anywhere by chance."""
    return +_count({number: [one for one in found[number] if one.count(" ") > 1] for number in found})


def _mentioned(db: Db, text: str, *kinds: str, least: int = 1) -> Scores:
    """Return the pages with `least` triggers in a long text, one of them among other words of the page's
    title.
    """
    scores = Scores()
    for number, triggers in _found(db, text, *kinds).items():
        if len(triggers) >= least:
            [title] = db.execute("SELECT title FROM files WHERE id = ?", (number,)).fetchone()
            scores[number] = len(triggers) * any(_in_company(one, text, title) for one in triggers)
    return +scores


def _in_company(trigger: str, text: str, title: str) -> bool:
    from wikitrace.model.words import PLAIN, term_set

    others = term_set(title) - term_set(trigger) - PLAIN
    needed = max(len(others) * _COMPANY, 2)
    passages = (text[max(at - _PASSAGE, 0) : at + _PASSAGE] for at in cues.places_of(trigger, text))
    return any(len(others & term_set(passage)) >= needed for passage in islice(passages, _PLACES))
