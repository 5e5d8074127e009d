"""Quotes the reasons that a session gave for a step: what was asked, said and concluded round it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from typing import NamedTuple

from wikitrace.model.account import NARRATION, gist_of, opening_of
from wikitrace.model.passages import PLAN, Passage, passages_at
from wikitrace.model.prose import gives_reason, prose, whole
from wikitrace.model.run import Run
from wikitrace.model.symbols import names_of, symbols_in

_LONGEST = 360  # characters of a quotation
_BEFORE = 6  # of the agent's remarks before the step
_ASSENT = 6  # words, up to which a request only agrees to what the agent proposed


class Talk(NamedTuple):
    """The steps of a run at which something was said."""

    asked: list[int]  # by the person, or in a plan
    said: list[int]  # by the agent
    closed: list[int]  # by the agent, at the end of a turn


class Reason(NamedTuple):
    step: int
    label: str
    text: str


def reasons(run: Run, talk: Talk, step: int, names: Collection[str]) -> list[Reason]:
    """Return the reasons round a step, in order. Sentences that hold one of the `names` are preferred."""
    requests = talk.asked[: bisect_right(talk.asked, step)]
    start = requests[-1] if requests else 0
    wanted = {name if "." in name else names_of(name)[0] for name in names}
    remarks = talk.said[bisect_left(talk.said, start) : bisect_left(talk.said, step)][-_BEFORE:]
    found = _request(run, talk, start, wanted) if start else []
    telling = [Reason(at, "Said", _best(_passage(run, at).text, wanted)) for at in remarks]
    found += [reason for reason in telling if reason.text][-2:]
    if remarks and all(reason.step != remarks[-1] for reason in found) and step - remarks[-1] < 3:
        last = (part.text for part in prose(_passage(run, remarks[-1]).text) if len(part.text.split()) > 7)
        found.append(Reason(remarks[-1], "Said", whole(last, _LONGEST).rstrip(":")))
    for closing in talk.closed[bisect_left(talk.closed, step) :][:1]:
        text = _passage(run, closing).text
        found.append(Reason(closing, "Concluded", _best(text, wanted) or gist_of(text, _LONGEST)))
    return [reason for reason in found if reason.text]


def _passage(run: Run, step: int) -> Passage:
    return next(iter(passages_at(run, step)), Passage(step, "", ""))


def _request(run: Run, talk: Talk, step: int, wanted: set[str]) -> list[Reason]:
    """Return what was asked, after the proposal or the question that it answers."""
    request = _passage(run, step)
    if request.speaker == PLAN:
        opening = opening_of(request)
        rest = _best(request.text, wanted, known=opening) if wanted else ""
        return [Reason(step, "Planned", f"{opening} … {rest}" if rest else opening)]
    asked = Reason(step, "Asked", opening_of(request))
    if request.question:
        return [Reason(step, "Proposed", request.question), asked]
    proposals = talk.closed[: bisect_left(talk.closed, step)]
    if proposals and len(request.text.split()) <= _ASSENT:
        proposal = _passage(run, proposals[-1]).text
        return [
            Reason(proposals[-1], "Proposed", _best(proposal, wanted) or gist_of(proposal, _LONGEST)),
            asked,
        ]
    return [asked]


def _best(message: str, wanted: set[str], known: str = "") -> str:
    """Return two sentences that give a cause or name what is wanted, other than those already `known`."""
    scored = []
    parts = prose(message)
    for at, part in enumerate(parts):
        names = {name for symbol in symbols_in(part.text) for name in names_of(symbol)}
        named = bool(names & wanted) or any("." in name and name in part.text for name in wanted)
        causal = gives_reason(part.text)
        is_new = len(part.text.split()) > 4 and part.text not in known
        if is_new and (causal or (named and not re.match(NARRATION, part.text))):
            leads_in = part.text.endswith(":") and causal  # the cause is in the list that follows
            text = " ".join(one.text for one in parts[at : at + 1 + leads_in])
            scored.append((-2 * named - 3 * causal, at, text))
    chosen = sorted(sorted(scored)[:2], key=lambda item: item[1])
    return whole((text for _, _, text in chosen), _LONGEST).rstrip(":")
