"""Tells a decision that a later session should know from an instruction for the work in hand.

One that lasts names what it is about, points at nothing of its own moment, and shows that it was weighed:
it gives a reason or the alternative, or it is put as a rule. In doubt it binds its own run alone.
"""

import re

from wikitrace.format.text import ends_as_question
from wikitrace.model.speech import LEAD, is_for_now, is_standing_order
from wikitrace.model.words import PLAIN, term_set
from wikitrace.recall.ledger.decision import DECIDED, RULED_OUT
from wikitrace.recall.ledger.superseding import MANNER

QUOTED = r'`[^`]*`|"[^"]*"|“[^”]*”'

_LONGEST = 40  # words; a longer sentence thinks aloud
# Words that only someone who saw the conversation can resolve.
_POINTS = (
    r"(?i)\b(?:this(?! (?:codebase|repo|repository|project))|these|those|here|above|below|both|again|back"
    r"|as well|same|me|(?:keep|make) it|lines? \d+|option \w"
    r"|the (?:other|rest|fix|plan|next|current|function|test|message|branch|changes|(?:very )?end))\b"
    r"|#\d|:\d|@|\b(?:that|it|them|they)(?= should| must| needs?| has| have| to\b|\W*$)|\binstead\W*$"
)
# Words of one job's course, of a doubt, and of what a review asks to have mended.
_OF_THE_MOMENT = (
    r"(?i)\b(?:first|then|next|later|now|just|meantime|go ahead|continue|proceed|(?:i|we) (?:have|need) to"
    r"|should also|is required|may ?be|could|can we|how about"
    r"|be (?:updated|fixed|removed|replaced|added|tested|done|ok|fine))\b"
)
_NO_SUBJECT = LEAD + r"(?:(?:\w+ ){0,2}(?:it|that|them|they|which)|must|should|like|I want to be)\b|\("
_ERRAND = (
    r"(?i)(?:^\W*|, )(?:don'?t |do not )?(?:add|import|run|verify|check|read|define|create|build|look|find)\b"
)
_THE_WORK = term_set(
    "pr branch commit push merge rebase stash plan review fix issue task step file line comment doc agent "
    "change update write approach design ready start implement anything everything thing simple goal"
)
_ALTERNATIVE = r"(?i)\b(?:instead of|rather than|(?:,|and) not)\b \S|, (?:but )?(?:do )?not \S|\(not \S"
_GENERAL = r"(?i)\b(?:always|never|every\w*|each|wherever|whenever|only|default|directly|must)\b"
_SETS = (
    r"(?i)\b(?:use|using|go with|stick (?:to|with)|keep|store|switch\w*) .+ "
    r"(?:for|in|as|to|with|everywhere)\b|\bshould\b|\bneeds? to be\b"
)
_LABELLED = r"(?i)(?:decision|decided|requirement|constraint|rule|rejected|ruled out):"
_GROUND = r"(?i)\b(?:because|since|so that|to (?:avoid|prevent|keep)|avoids|prevents)\b| — .*\b(?:no|not)\b"


def is_wish(kind: str, said: str, reason: str) -> bool:
    """Tell whether what a person said holds beyond their run."""
    if re.match(_LABELLED, said):
        return True
    if is_standing_order(said):
        return _names(said, 1) and not re.search(f"{_POINTS}|please", said)
    if not _stands_alone(said) or re.search('["“]', said):  # a quoted text is one to be reworded
        return False
    is_general = bool(re.search(_GENERAL, said))
    if re.search(_ERRAND, said) and not (is_general and kind == RULED_OUT):
        return False
    if reason or re.search(_ALTERNATIVE, said) or (kind != DECIDED and is_general):
        return _names(said, 1)
    return (kind == RULED_OUT or bool(re.search(_SETS, said))) and _names(said, 2)


def is_choice(said: str, reason: str) -> bool:
    """Tell whether what an agent settled on is worth keeping: it must have said why, or instead of what."""
    is_weighed = reason or re.match(_LABELLED, said) or re.search(_ALTERNATIVE, said)
    return bool(is_weighed) and _stands_alone(said) and _names(said, 1)


def is_listed_choice(sentence: str) -> bool:
    """Tell whether a sentence under a heading such as "Design decisions" gives a choice with its ground."""
    is_whole = not (ends_as_question(sentence) or sentence.endswith(":"))
    return bool(is_whole and re.search(_GROUND, sentence)) and _stands_alone(sentence) and _names(sentence, 3)


def is_answer(question: str) -> bool:
    """Tell whether the answer to an agent's question settles more than a place or the course of the work."""
    is_small = question.startswith("Where") or term_set(question) & _THE_WORK
    return not is_small and _stands_alone(f"Q: {question}") and _names(question, 2)


def _stands_alone(said: str) -> bool:
    bare = re.sub(QUOTED, "x", said)
    if len(bare.split()) > _LONGEST or is_for_now(bare) or re.match(_NO_SUBJECT, bare):
        return False
    return not (re.search(_POINTS, bare) or re.search(_OF_THE_MOMENT, bare))


def _names(said: str, least: int) -> bool:
    """Tell whether so many of its words name something in particular."""
    return len(term_set(said) - PLAIN - MANNER - _THE_WORK) >= least
