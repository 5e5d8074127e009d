"""The citation check: the same for every author, when a page is written and ever after."""

from collections.abc import Iterable
from typing import NamedTuple

from wikitrace.errors import WikiError
from wikitrace.format.citation import Citation
from wikitrace.format.refs import Span
from wikitrace.format.steps import text_of
from wikitrace.format.text import inert, one_line, wt
from wikitrace.store import Run, Store
from wikitrace.trust.origin import is_ours
from wikitrace.trust.quotes import find_quote

_STRENGTH = ("observed", "user-said", "agent-claimed")


class BadCitation(WikiError):
    """The steps do not show what they are cited for."""


class Found(NamedTuple):
    step: int
    words: str  # as the step has them
    basis: str


def locate_quote(run: Run, steps: Iterable[int], quote: str) -> list[Found]:
    """The steps among these that hold the quote, strongest proof first. Our own words do not count."""
    span, found = tuple(steps), []
    for number in span:
        text = text_of(run[number])
        if (place := find_quote(text, quote)) and not is_ours(run, number):
            found.append(Found(number, text[place[0] : place[1]], _basis(run, number, span, quote)))
    return sorted(found, key=lambda item: _STRENGTH.index(item.basis))


def _basis(run: Run, number: int, span: Span, quote: str) -> str:
    step = run[number]
    match step["kind"]:
        case "user" | "system" | "run":
            return "user-said"
        case "result":
            return "user-said" if find_quote(step.get("said", ""), quote) else "observed"
        case "call" if step.get("tool") != "think" and any(run[n].get("call") == number for n in span):
            return "observed"
        case "event" | "outcome":
            return "observed"
    return "agent-claimed"


def cite(run: Run, steps: Iterable[int], quote: str, outcome: str) -> Citation:
    """A checked citation, which holds the run's own words. Raises BadCitation."""
    span = tuple(sorted(set(steps)))
    best = _proofs(run, span, quote)[0]
    return Citation(run.key, outcome, best.basis, span, one_line(inert(best.words)))


def _proofs(run: Run, span: Span, quote: str) -> list[Found]:
    if not span or span[0] < 1 or span[-1] > len(run):
        raise BadCitation(f"Run {run.key.short} has steps 1-{len(run)}; cite some of those.")
    if found := locate_quote(run, span, quote):
        return found
    ref, shown = run.key.ref(span), one_line(quote, 80)
    if any(find_quote(text_of(run[number]), quote) for number in span):
        raise BadCitation(f"In {ref}, {shown!r} comes from the wiki itself. Quote what the run showed.")
    raise BadCitation(f"{ref} does not say {shown!r}. Copy the words from {wt(f'open {ref}')}.")


def is_elsewhere(store: Store, run: Run, step: int) -> bool:
    """Whether a step past the end of this copy is in a longer one, which another machine summarised."""
    return step > len(run) and (summary := store.summary(run.key)) is not None and step <= summary.steps


def citation_problem(run: Run, citation: Citation) -> str:
    """What is wrong with a stored citation, or nothing."""
    try:
        proofs = _proofs(run, citation.steps, citation.quote)
    except BadCitation as error:
        return str(error)
    if citation.basis not in (*(proof.basis for proof in proofs), "agent-claimed"):
        return f"The quote from {citation.ref} is marked {citation.basis}; mark it {proofs[0].basis}."
    return ""
