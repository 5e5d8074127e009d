"""From the evidence in an answer to proofs. A few words of a sentence are enough to cite all of it."""

import re
from collections.abc import Sequence

from wikitrace.errors import NotFound
from wikitrace.format.refs import Span, parse_span
from wikitrace.format.steps import text_of
from wikitrace.format.text import one_line, sentences
from wikitrace.learn.authors.answer import Quote
from wikitrace.learn.authors.draft import Proof, Refused
from wikitrace.learn.authors.gate.proofs import MOST_STEPS, prove, search_runs, usable_quote
from wikitrace.model.passages import PERSON, passages_at
from wikitrace.store import Run, Store
from wikitrace.store.lookup import find_run, require_run
from wikitrace.trust.outcomes import later_outcomes
from wikitrace.trust.quotes import find_quote

_LONGEST_SENTENCE = 300
_BEST_QUOTE = ("user-said", "observed", "agent-claimed")
_FEWEST_LETTERS = 6  # that can stand for a sentence


class Citer:
    """Proves the quotes of one answer, and reads each run once. Steps that name no run are in `home`."""

    def __init__(self, store: Store, ref: str) -> None:
        self._store = store
        self._outcomes = later_outcomes(store)
        self._runs: dict[str, Run] = {}
        self.home = self._run(ref) if ref else None
        self.cited: list[str] = []

    def proofs(self, quotes: Sequence[Quote]) -> tuple[list[Proof], list[str]]:
        """Return a proof for each run, and what is wrong with each quote that gave none.

        A page cites a run once, so more quotes from it add their steps to the one that proves most.
        """
        proofs: dict[str, Proof] = {}
        problems = []
        for quote in quotes:
            try:
                proof = self._proof(quote)
                if first := proofs.get(proof.run.key.id):
                    both = tuple(sorted({*first.citation.steps, *proof.citation.steps}))
                    fits = len(both) <= MOST_STEPS
                    best = min(first, proof, key=lambda one: _BEST_QUOTE.index(one.citation.basis))
                    proof = prove(self._store, best.run, both, best.citation.quote) if fits else best
                proofs[proof.run.key.id] = proof
            except (Refused, NotFound) as problem:
                problems.append(str(problem))
        return list(proofs.values()), problems

    def _run(self, name: str) -> Run:
        if name not in self._runs:
            self._runs[name] = require_run(self._store, find_run(self._store, name))
        return self._runs[name]

    def _proof(self, quote: Quote) -> Proof:
        name, _, steps = quote.steps.lower().removeprefix("steps").removeprefix("step").rpartition(":")
        name = name.strip()
        run = self._run(name) if re.fullmatch(r"[0-9a-f]+", name) else None if name else self.home
        if run is None:
            raise Refused('"steps" must be like 12-13 in the answer\'s "run", or RUN:7 to name the run.')
        if run.key.id in self._outcomes and self._outcomes[run.key.id].disputed:
            raise Refused(f"The label of run {run.key.short} is disputed, so it counts as no evidence.")
        span = parse_span(steps)
        if quote.loose and (proof := self._loose_proof(run, span, quote.words)):
            return proof
        return prove(self._store, run, span, usable_quote(self._store, quote.words))

    def _loose_proof(self, run: Run, span: Span, words: str) -> Proof | None:
        """Prove a few words that stand for their sentence.

        The words may span the brief's cuts, be a person's tiny sentence, or stand in another step.
        """
        pieces = [self._store.redactor.text(piece).strip() for piece in words.split("…") if piece.strip()]
        longest = max(pieces, key=len, default="")
        for number in span[:MOST_STEPS] if pieces and span[-1] <= len(run) else ():
            text = text_of(run[number])
            if all(find_quote(text, piece) for piece in pieces):
                turns = [said.text for said in passages_at(run, number) if said.speaker == PERSON]
                quote = _sentence_with(text, longest) if len(longest) >= _FEWEST_LETTERS else longest
                if not any(quote in sentences(turn) for turn in turns):
                    quote = usable_quote(self._store, quote)
                return prove(self._store, run, _with_partner(run, span, number), quote)
        return search_runs(self._store, [run], usable_quote(self._store, words))


def _with_partner(run: Run, span: Span, number: int) -> Span:
    """Return the span with the result of its call, or the call of its result."""
    if len(span) > 1 or run[number]["kind"] not in ("call", "result"):
        return span
    results = (later for later in range(number + 1, len(run) + 1) if run[later].get("call") == number)
    return tuple(sorted({number, run[number].get("call") or next(results, number)}))


def _sentence_with(text: str, quote: str) -> str:
    """Return the whole sentence that holds the quote, if there is one short enough to cite."""
    start, end = find_quote(text, quote) or (0, 0)
    line = text[text.rfind("\n", 0, start) + 1 : end] + text[end:].partition("\n")[0]
    whole = (sentence for sentence in sentences(line) if len(one_line(sentence)) <= _LONGEST_SENTENCE)
    return next((sentence for sentence in whole if find_quote(sentence, quote)), quote)
