"""Finds what a passage decides, requires or rules out, by the way that it is put. The cues are English."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wikitrace.format.text import one_line
from wikitrace.model.passages import AGENT, PERSON, PLAN, Passage, typed_sentences
from wikitrace.model.prose import Sentence, prose, without_emphasis
from wikitrace.model.speech import LEAD, is_question, is_request, is_standing_order
from wikitrace.model.words import term_set
from wikitrace.recall.ledger import lasting
from wikitrace.recall.ledger.decision import DECIDED, REQUIRED, RULED_OUT
from wikitrace.recall.ledger.superseding import MANNER

_LONGEST = 300  # characters of one statement
_LINES = 30  # of a list of requirements; a longer turn is a paste
_READ = 6000  # characters of a turn; past that it is a paste
_TYPED = 1000  # characters; a longer turn is often a pasted review or log
_MOST = 8  # statements from one turn

_WE = r"\b(?:i|we)"
_SOFT = r"(?: (?:just|also|now|then|still|simply|instead|rather|therefore|actually))*"
_OPENS = rf"(?:^|[,;:] | - |\b(?:and|but|so) ){LEAD.removeprefix('(?i)')}"
_LETS = rf"(?:\blet's|{_OPENS}let(?:s| us))"
_WILL = rf"(?:{_WE}(?:'ll| will|'m going to|'re going to| am going to| are going to)|{_LETS})"
_CHOOSE = (
    r"(?:use|go with|go for|keep(?! (?:going|moving|looking|digging|working|in mind|you))|stick|switch|stay"
    r"|settle|choose|pick(?! up)|adopt|pin|drop|leave|store|name|rename|default to|standardi[sz]e|replace"
    r"|treat|target|cap|limit|move(?! on\b))\b(?! (?:is|are|was|has|of)\b)"
)
_NOT_A_RULE = (
    r"(?! (?:know|see|think|have|understand|remember|get|worry|mind|find|care|believe|recall|seem"
    r"|(?!embed)\w+[^e]ed\b|want to (?:lose|miss|risk)))"
)

_ANYONE = {
    RULED_OUT: (
        r"^(?:rejected|ruled out):|\brul(?:ed?|ing) (?:\w+ )?out\b|\bdecided (?:against|not to)\b",
        r"\b(?:off the table|not an option|(?:is|are) out of scope|dead end)\b",
        r"(?<!that )\b(?:won't|will not) work\b",
        rf"{_LETS} not\b{_NOT_A_RULE}",
        rf"{_WE}(?: won't| will not|'re not going to|'m not going to| can't use| cannot use){_NOT_A_RULE}",
    ),
    REQUIRED: (r"^(?:requirement|constraint|rule):",),
    DECIDED: (
        r"^(?:decision|decided):|\bthe (?:decision|plan) is to\b",
        rf"{_WE}(?:'ve| have)? (?:decided|chose|chosen|opted|settled|picked|went with|switched)\b",
        rf"{_WILL}{_SOFT} {_CHOOSE}",
        r"(?:^|'m |'re |\bam |\bare )(?:going with|switching|sticking|opting|settling)\b",
        rf"(?:{_WILL}|{_WE} (?:used|changed|kept|put))\b.*\b(?:instead|rather than)\b",
    ),
}
_USER = {
    RULED_OUT: (
        rf"{_OPENS}(?:don'?t|do not|never(?! \w+[^su]s\b)|avoid|stop \w+ing|no more){_NOT_A_RULE}\b",
        r"\b(?:(?:must|should)(?: not|n't| never)(?! be (?:too|an? (?:issue|problem)))|not allowed)\b",
        rf"\b(?:don't|do not)(?= want\b){_NOT_A_RULE}",
    ),
    REQUIRED: (
        rf"{_OPENS}(?:always|only use|make sure|ensure|remember)\b",
        r"\b(?:from now on|we always|(?:after|before) (?:each|every))\b",
        r"\b(?:must(?! have (?:been|\w+ed|\w+en|made|lost|sent|put)\b)"
        r"|has to|have to|(?<!what )is required|needs? to (?:be|stay|use|keep))\b",
        r"\bshould (?:always|only|also|be|use|stay)\b",
        rf"{_WE}(?: want(?! to| you)| prefer|'d prefer|'d rather)\b",
    ),
    DECIDED: (rf"{_OPENS}{_CHOOSE} |{_LETS} (?:make|put|call|set|change)\b",),
}
_CUES = [(kind, "|".join(cues), table is _USER) for table in (_ANYONE, _USER) for kind, cues in table.items()]
_REASON = (
    r"(?i)[,;:(—-]? *\b(?:because(?! of)|(?<=, )since|since(?= (?:it|they|we|the \w+ is|that)\b)"
    r"|so that|reason:) +|(?: -| —|,) (?=(?:it|it's|they|too|otherwise) (?!should|must|fine|ok))"
)
_GOES_ON = r"(?i)(?:because|since|reason:|the reason|otherwise|that way|it|it's|that|this|they|too)\b"
_FOIL = r"[,;] (?:and |but )?(?:never|don'?t|do not|avoid)\b"  # what is ruled out by the choice before it
_ASIDE = r"\b(?:once|when|after|until) (?:i|we|you|it)\b[^,;]*|\band (?:don't|do not) \w+ (?:it|them)\b.*"
_SUPPOSED = r"(?:^|[;:] )(?:if|unless|maybe|once|in that case|can you|could you|consider)\b.*"
_LOOKS = r"(?:read|look|check|see|search|find|inspect|review|verify|confirm|explore|investigate)\b"
# An agent says what it does next in the words in which it would say what it has settled on.
_NARRATED = (
    rf"\bthen {_WILL}.*|{_WILL}{_SOFT} (?:{_LOOKS}|(?:re-?)?run\b|use .*\b(?:agents?\b|tool\b|to {_LOOKS})).*"
)
_VAGUE = MANNER | term_set("approach option one way idea current sounds good fine well")
_DECISIONS = r"(?i)(?:\d\. )?(?:(?:key|design|architectur\w+|technical) )*decisions(?: made)?:?$"


class Statement(NamedTuple):
    kind: str
    text: str
    reason: str
    lasts: bool  # beyond the run in which it was said


def statements(passage: Passage, *, mid_work: bool = False) -> list[Statement]:
    """Return what a passage settles. `mid_work` says that the speaker went straight on to a call."""
    text = passage.text.replace("’", "'")
    if passage.question:
        found = _answer(passage.question, text)
    elif passage.speaker in (AGENT, PLAN):
        found = _agents(prose(text), mid_work or passage.speaker == PLAN)
    else:
        found = _users(text, by_person=passage.speaker == PERSON)
    return [one._replace(text=_tidy(one.text), reason=_tidy(one.reason)) for one in found][:_MOST]


def _tidy(words: str) -> str:
    return one_line(words.rstrip(".:"), _LONGEST)


def _answer(question: str, answer: str) -> Iterator[Statement]:
    """Yield the choice that a person made when the agent asked. It reads only with its question."""
    asked = [part.text for part in prose(question) if part.is_question]
    if asked and "?" not in answer and "\n" not in answer:
        choice, reason = _parted(answer.removesuffix(" (Recommended)"))
        yield Statement(DECIDED, f"{asked[-1]} {choice}", reason, lasting.is_answer(asked[-1]))


def _users(text: str, *, by_person: bool) -> Iterator[Statement]:
    is_typed = len(text) <= _TYPED
    parts = [without_emphasis(part) for part in typed_sentences(text[:_READ], _LINES)]
    for kind, said, reason in _cued_sentences(parts, by_user=True, is_typed=is_typed):
        is_own = by_person and (is_typed or is_standing_order(said))
        yield Statement(kind, said, reason, is_own and lasting.is_wish(kind, said, reason))


def _agents(parts: Sequence[Sentence], mid_work: bool) -> Iterator[Statement]:
    listed = [part for part in parts if re.match(_DECISIONS, part.section) and not part.is_heading]
    for part in listed:
        if lasting.is_listed_choice(part.text):
            yield Statement(DECIDED, *_parted(part.text), lasts=True)
    rest = [part.text for part in parts if not part.is_heading and part not in listed]
    for kind, said, reason in _cued_sentences(rest, by_user=False, is_typed=False):
        yield Statement(kind, said, reason, not mid_work and lasting.is_choice(said, reason))


def _cued_sentences(parts: list[str], *, by_user: bool, is_typed: bool) -> Iterator[tuple[str, str, str]]:
    """Yield the kind, the words and the reason of each. The next sentence may give the reason."""
    kinds = [_kind(sentence, by_user, is_typed) for sentence in parts]
    for sentence, kind, after, other in zip(parts, kinds, [*parts[1:], ""], [*kinds[1:], ""], strict=False):
        if kind:
            said, reason = _parted(re.sub(r",? because:?$", "", sentence))
            if not reason and not other and re.match(_GOES_ON, after) and not is_question(after):
                reason = re.sub(r"(?i)^(?:because|since|reason:|the reason is(?: that)?) ", "", after)
            yield kind, said, reason


def _kind(sentence: str, by_user: bool, is_typed: bool) -> str:
    """Return the kind of entry that a sentence makes: none for a question, or if it has no subject."""
    low = sentence[: 2 * _LONGEST].lower()
    if len(low.split()) < 3 or low.endswith(("?", " to:", " with:")) or not _cued(low, by_user, is_typed):
        return ""
    if is_question(low) or not term_set(low) - _VAGUE:
        return ""
    claim = _claim(low, by_user)
    head, *foils = re.split(_FOIL, claim)
    if kind := _cued(head, by_user, is_typed):
        return kind
    return REQUIRED if by_user and foils and is_request(head) else _cued(claim, by_user, is_typed)


def _cued(words: str, by_user: bool, is_typed: bool) -> str:
    kinds = (kind for kind, cue, users in _CUES if by_user >= users and re.search(cue, words))
    return next(kinds, DECIDED if is_typed and "instead" in words and is_request(words) else "")


def _claim(sentence: str, by_user: bool) -> str:
    """Return what the speaker asserts: not the reason, a quotation, an aside, or what hangs on an `if`."""
    said = re.sub(f"{_SUPPOSED}|{_ASIDE}", "", _parted(re.sub(lasting.QUOTED, "x", sentence))[0])
    return said if by_user else re.sub(_NARRATED, "", said)


def _parted(sentence: str) -> tuple[str, str]:
    """Return what a sentence says, and the reason that it gives."""
    if first := re.match(r"(?i)(?:because|since) ([^,]+), (.+)", sentence):
        return first[2], first[1]
    said, *reason = re.split(_REASON, sentence, maxsplit=1)
    return (said, reason[0]) if reason and len(said.split()) > 1 else (sentence, "")
