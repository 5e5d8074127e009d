"""Finding decisions in what people and agents say, by the way that they are put. English only."""

import re
from collections.abc import Iterator

from wikitrace.format.text import one_line, sentences
from wikitrace.ledger.decision import DECIDED, REQUIRED, RULED_OUT
from wikitrace.ledger.superseding import MANNER
from wikitrace.model.words import term_set

_LONGEST = 300  # characters of one statement
_READ = 6000  # of one turn: past that it is a paste
_TYPED = 1000  # a longer turn is often a pasted review or log, where a bare `instead` decides nothing
_MOST = 8  # statements from one turn

_WE = r"\b(?:i|we)"
_SOFT = r"(?: (?:just|also|now|then|still|simply|instead|rather|therefore|actually))*"
_OPENS = r"(?:^|[,;:] |\b(?:and|but|so) )(?:(?:ok|okay|yes|yeah|no|please|just|also|then|now|actually),? )*"
_LETS = rf"(?:\blet's|{_OPENS}let(?:s| us))"
_WILL = rf"(?:{_WE}(?:'ll| will|'m going to|'re going to| am going to| are going to)|{_LETS})"
_CHOOSE = (
    r"(?:use|go with|go for|keep(?! (?:going|moving|looking|digging|working))|stick|switch|stay|settle|choose"
    r"|pick(?! up)|adopt|pin|drop|leave|store|name|rename|default to|standardi[sz]e|replace|treat|target|cap"
    r"|limit|move(?! on\b))\b(?! (?:is|are|was|has|of)\b)"
)
_NOT_A_RULE = r"(?! (?:know|see|think|have|understand|remember|get|worry|mind|find|care|believe|recall|seem))"

_ANYONE = {
    RULED_OUT: (
        r"^(?:rejected|ruled out):|\brul(?:ed?|ing) (?:\w+ )?out\b|\bdecided (?:against|not to)\b",
        r"\b(?:off the table|not an option|(?:is|are) out of scope|dead end|(?:won't|will not) work)\b",
        rf"{_LETS} not\b",
        rf"{_WE}(?: won't| will not|'re not going to|'m not going to| can't use| cannot use){_NOT_A_RULE}",
    ),
    REQUIRED: (r"^(?:requirement|constraint|rule):",),
    DECIDED: (
        r"^(?:decision|decided):|\bthe (?:decision|plan) is\b(?! \w+ed\b)",
        rf"{_WE}(?:'ve| have)? (?:decided|chose|chosen|opted|settled|picked|went with|switched)\b",
        rf"{_WILL}{_SOFT} {_CHOOSE}",
        r"(?:^|'m |'re |\bam |\bare )(?:going with|switching|sticking|opting|settling)\b",
        rf"(?:{_WILL}|{_WE} (?:used|changed|kept))\b.*\b(?:instead|rather than)\b",
    ),
}
_USER = {
    RULED_OUT: (
        rf"{_OPENS}(?:don'?t|do not|never(?! \w+[^su]s\b)|avoid|stop \w+ing|no more){_NOT_A_RULE}\b",
        r"\b(?:(?:must|should)(?: not|n't| never)|not allowed|(?:don't|do not) want)\b",
    ),
    REQUIRED: (
        rf"{_OPENS}(?:always|only use|make sure|ensure|remember)\b",
        r"\b(?:from now on|we always|(?:after|before) (?:each|every))\b",
        r"\b(?:must(?! have (?:been|\w+ed|\w+en|made|lost|sent|put)\b)"
        r"|has to|have to|is required|needs? to (?:be|stay|use|keep))\b",
        rf"\bshould (?:always|only|also|be|use|stay)\b|{_WE}(?: want(?! to)| prefer|'d prefer|'d rather)\b",
    ),
    DECIDED: (rf"{_OPENS}{_CHOOSE} |{_LETS} (?:make|put|call|set|change)\b",),
}
_CUES = [(kind, "|".join(cues), table is _USER) for table in (_ANYONE, _USER) for kind, cues in table.items()]
_REASON = (
    r"(?i)[,;:(—-]? *\b(?:because(?! of)|(?<=, )since|since(?= (?:it|they|we|the \w+ is|that)\b)"
    r"|so that|reason:) +"
)
_GOES_ON = r"(?i)(?:because|since|reason:|the reason|otherwise|that way|it|it's|that|this|they|too)\b"
_FOIL = r"[,;] (?:and |but )?(?:never|don'?t|do not|avoid)\b"  # what is ruled out by the choice before it
_QUOTED = r'`[^`]*`|"[^"]*"|“[^”]*”'
_ASIDE = r"\b(?:once|when|after|until) (?:i|we|you|it)\b[^,;]*"
_SUPPOSED = r"(?:^|[;:] )(?:if|unless|maybe|once|in that case|can you|could you)\b.*"
_LOOKS = r"(?:read|look|check|see|search|find|inspect|review|verify|confirm|explore|investigate)\b"
# An agent says what it does next in the words in which it would say what it has settled on.
_NARRATED = (
    rf"\bthen {_WILL}.*|{_WILL}{_SOFT} (?:{_LOOKS}|(?:re-?)?run\b|use .*\b(?:agents?\b|tool\b|to {_LOOKS})).*"
)
_VAGUE = MANNER | term_set("approach option one way idea current sounds good fine well")
_NO_PROSE = r"(?s)```.*?(?:```|\Z)|<([a-z_-]+)>.*?</\1>|(?m:^(?: {4}|\t|[>|$❯#\[])[^\n]*)"


def statements(text: str, *, by_user: bool) -> Iterator[tuple[str, str, str]]:
    """The kind, the words and the reason of each."""
    prose = re.sub(_NO_PROSE, "", text[:_READ]).replace("’", "'").replace("**", "")
    found = 0
    for line in prose.splitlines():
        parts = sentences(re.sub(r"^\s*(?:[-*•]|\d+[.)])\s+", "", line))
        kinds = [_kind(sentence, by_user, len(text) <= _TYPED) for sentence in parts]
        for sentence, kind, after, other in zip(
            parts, kinds, [*parts[1:], ""], [*kinds[1:], ""], strict=True
        ):
            if kind:
                said, reason = _parted(re.sub(r",? because:?$", "", sentence))
                if not reason and not other and re.match(_GOES_ON, after) and not after.endswith("?"):
                    reason = re.sub(r"(?i)^(?:because|since|reason:|the reason is(?: that)?) ", "", after)
                yield kind, one_line(said.rstrip(".:"), _LONGEST), one_line(reason.rstrip(".:"), _LONGEST)
                if (found := found + 1) == _MOST:
                    return


def _kind(sentence: str, by_user: bool, typed: bool) -> str:
    """A question decides nothing, nor does a sentence that does not say what it is about."""
    low = sentence[: 2 * _LONGEST].lower()
    if len(low.split()) < 3 or sentence.endswith(("?", " to:", " with:")) or not _cued(low, by_user, typed):
        return ""
    claim = _claim(low, by_user) if term_set(low) - _VAGUE else ""
    return _cued(re.split(_FOIL, claim)[0], by_user, typed) or _cued(claim, by_user, typed)


def _cued(words: str, by_user: bool, typed: bool) -> str:
    kinds = (kind for kind, cue, users in _CUES if by_user >= users and re.search(cue, words))
    return next(kinds, DECIDED if by_user and typed and "instead" in words else "")


def _claim(sentence: str, by_user: bool) -> str:
    """What the speaker asserts: not the reason, a quotation, an aside, or what hangs on an `if`."""
    said = re.sub(f"{_SUPPOSED}|{_ASIDE}", "", re.sub(_QUOTED, "x", _parted(sentence)[0]))
    return said if by_user else re.sub(_NARRATED, "", said)


def _parted(sentence: str) -> tuple[str, str]:
    if first := re.match(r"(?i)(?:because|since) ([^,]+), (.+)", sentence):
        return first[2], first[1]
    said, *reason = re.split(_REASON, sentence, maxsplit=1)
    return (said, reason[0]) if reason and len(said.split()) > 1 else (sentence, "")
