"""Tells whether a lesson is what a person asked for, from the sentences that it quotes of them."""

import re

from wikitrace.format.steps import text_of
from wikitrace.learn.authors.draft import Draft, Proof
from wikitrace.learn.pages.likeness import other_script, reverses, stems
from wikitrace.model.passages import Passage, typed_sentences
from wikitrace.model.words import PLAIN
from wikitrace.trust.basis import person_said
from wikitrace.trust.quotes import find_quote

_STANDING = re.compile(
    r"(?i)\b(?:always|never(?! mind)|from now on|going forward|in (?:the )?future|every time|as a rule"
    r"|remember (?:that|to)|(?:in )?this (?:repo|repository|project|codebase)(?:,| uses| we)"
    r"|we (?:use|prefer|don['’]t use|do not use))\b"
)
_COMPLAINT = re.compile(
    r"(?i)\b(?:it|this|that|they|i|i['’]ve)(?: is| was|['’]s| have| has)? (?:always|never)\b"
)
# An order has no mark that all languages share, so we rule out what is known to be none.
_QUESTION = re.compile(
    r"(?i)[?？؟]\W*$|^\W*(?:(?:ok|so|and|but|also)\W+)*"
    r"(?:can|could|would|should|shall|is|are|does|did|do (?:we|you|i)|why|what|how|where|which)\b"
)
_STATEMENT = re.compile(
    r"(?i)\W*(?:it|its|this|that|these|those|there|the|they|i|we|you|my|our|looks|seems)\b"
)
_REPORT = re.compile(r"(?i)\b(?:have|has|is|are|was|did|does)(?:n['’]t| not)\b")  # which forbids nothing
_WISH = re.compile(r"(?i)\b(?:should|shouldn['’]t|must|needs?|ha(?:ve|s) to|want|prefer|rather|please)\b")
_AGREEMENT = re.compile(r"(?i)\W*(?:yes|yeah|yep|sure|agreed|go ahead|do it|sounds good)\b")
_PASSING = re.compile(
    r"(?i)\b(?:for now|right now|this time|this once|for the moment|today|yet|maybe|perhaps|not sure)\b"
)


def persons_passage(proof: Proof) -> Passage | None:
    """Return the passage that is quoted, if a person spoke it. A benchmark's customer makes no rules."""
    if proof.citation.basis != "user-said" or proof.run.header.get("task_id"):
        return None
    return person_said(proof.run, proof.step, proof.citation.quote)


def is_standing_rule(proof: Proof) -> bool:
    """Tell whether the person said that it holds from now on."""
    return any(_STANDING.search(_COMPLAINT.sub("", sentence)) for sentence in _told(proof))


def is_order(draft: Draft, proof: Proof) -> bool:
    """Tell whether the person plainly asked for the lesson, stated it, or chose it when the agent asked."""
    for sentence in _told(proof):
        if reverses(draft.title, _REPORT.sub("", sentence)) or not _is_about(draft, sentence, proof):
            continue
        if _STANDING.search(_COMPLAINT.sub("", sentence)):
            return True
        asks = _WISH.search(sentence) or not _STATEMENT.match(sentence)
        states = draft.kind in ("fact", "decision") and len(stems(sentence) & stems(draft.title)) > 1
        if (asks or states) and not _PASSING.search(sentence):
            return True
    return False


def _is_about(draft: Draft, sentence: str, proof: Proof) -> bool:
    """Every request is an order, so the lesson must be about this one."""
    asked = stems(f"{sentence} {answered_by(proof)}")
    return not asked.isdisjoint(stems(draft.title) - PLAIN or stems(draft.title)) or other_script(
        draft.title, sentence
    )


def answered_by(proof: Proof) -> str:
    """Return the agent's question or proposal, if the person's quoted words answer one."""
    if (passage := persons_passage(proof)) is None:
        return ""
    if passage.question or not _AGREEMENT.match(passage.text):
        return passage.question
    earlier = (proof.run[number] for number in range(proof.step - 1, 1, -1))
    return next((text_of(step) for step in earlier if step["kind"] == "assistant"), "")


def _told(proof: Proof) -> list[str]:
    """Return the typed sentences that the quote touches, less the questions."""
    if (passage := persons_passage(proof)) is None:
        return []
    start, end = find_quote(passage.text, proof.citation.quote) or (0, len(passage.text))
    touched = (
        sentence
        for sentence in typed_sentences(passage.text)
        if sentence in passage.text[max(start - len(sentence) + 1, 0) : end + len(sentence) - 1]
    )
    return [
        sentence for sentence in touched if "please" in sentence.lower() or not _QUESTION.search(sentence)
    ]
