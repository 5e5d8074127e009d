"""Finding decisions in what people and agents say, by the way that they are put. English only."""

import re
from collections.abc import Iterator

from wikitrace.format.text import one_line
from wikitrace.ledger.decision import DECIDED, REQUIRED, RULED_OUT

_LONGEST = 300  # characters of one statement
_READ = 6000  # of one turn: past that it is a paste
_MOST = 8  # statements from one turn

_WE = r"\b(?:i|we)"
_WILL = rf"(?:{_WE}(?:'ll| will|'m going to|'re going to| am going to| are going to)|\blet'?s|\blet us)"
_SOFT = r"(?: (?:just|also|now|then|still|simply|instead|rather|therefore|actually))*"
_OPENS = r"(?:^|[,;:] |\b(?:and|but|so) )(?:(?:ok|okay|yes|yeah|no|please|just|also|then|now|actually),? )*"
_CHOOSE = (
    r"(?:use|go with|go for|keep|stick|switch|stay|settle|choose|pick|adopt|pin|drop|leave|store|name|rename"
    r"|default|standardi[sz]e|replace|treat|target|cap|limit|move (?!on))"
)
_NOT_A_RULE = r"(?! (?:know|see|think|have|understand|remember|get|worry|mind|find|care|believe|recall|seem))"

_ANYONE = {
    RULED_OUT: (
        r"^(?:rejected|ruled out):|\brul(?:ed?|ing) (?:\w+ )?out\b|\bdecided (?:against|not to)\b",
        r"\b(?:off the table|not an option|out of scope|dead end|(?:won't|will not) work|let'?s not)\b",
        rf"{_WE}(?: won't| will not|'re not going to|'m not going to| can't use| cannot use){_NOT_A_RULE}",
    ),
    REQUIRED: (r"^(?:requirement|constraint|rule):",),
    DECIDED: (
        r"^(?:decision|decided):|\bthe (?:decision|plan) is\b",
        rf"{_WE}(?:'ve| have)? (?:decided|chose|chosen|opted|settled|picked|went with|switched)\b",
        rf"{_WILL}{_SOFT} {_CHOOSE}\b",
        r"(?:^|'m |'re |\bam |\bare )(?:going with|switching|sticking|opting|settling)\b",
        rf"(?:{_WILL}|{_WE} (?:used|changed|kept))\b.*\b(?:instead|rather than)\b",
    ),
}
_USER = {
    RULED_OUT: (
        rf"{_OPENS}(?:don'?t|do not|never|avoid|stop \w+ing|no more){_NOT_A_RULE}\b",
        r"\b(?:(?:must|should)(?: not|n't| never)|not allowed|(?:don't|do not) want)\b",
    ),
    REQUIRED: (
        rf"{_OPENS}(?:always|only use|make sure|ensure|remember)\b|\bfrom now on\b",
        r"\b(?:must|has to|have to|is required|needs? to (?:be|stay|use|keep))\b",
        rf"\bshould (?:always|only|also|be|use|stay)\b|{_WE}(?: want(?! to)| prefer|'d prefer|'d rather)\b",
    ),
    DECIDED: (rf"{_OPENS}{_CHOOSE} |\binstead\b|\blet'?s (?:make|put|call|set|change)\b",),
}
_CUES = [(kind, "|".join(cues), table is _USER) for table in (_ANYONE, _USER) for kind, cues in table.items()]
_REASON = (
    r"(?i)[,;:(—-]? *\b(?:because(?! of)|(?<=, )since|since(?= (?:it|they|we|the \w+ is|that)\b)"
    r"|so that|reason:) +"
)
_GOES_ON = r"(?i)(?:because|since|reason:|the reason|otherwise|that way|it|it's|that|this|they|too)\b"
_NO_PROSE = r"(?s)```.*?(?:```|\Z)|<([a-z_-]+)>.*?</\1>|(?m:^(?: {4}|\t|[>|$❯#\[])[^\n]*)"


def statements(text: str, *, by_user: bool) -> Iterator[tuple[str, str, str]]:
    """The kind, the words and the reason of each."""
    prose = re.sub(_NO_PROSE, "", text[:_READ]).replace("’", "'").replace("**", "")
    found = 0
    for line in prose.splitlines():
        sentences = re.split(
            r"(?<=[.!?])(?<!\b[ei]\.[ge]\.)\s+", re.sub(r"^\s*(?:[-*•]|\d+[.)])\s+", "", line).strip()
        )
        kinds = [_kind(sentence, by_user) for sentence in sentences]
        for sentence, kind, after, other in zip(
            sentences, kinds, [*sentences[1:], ""], [*kinds[1:], ""], strict=True
        ):
            if kind:
                said, reason = _parted(sentence)
                if not reason and not other and re.match(_GOES_ON, after) and not after.endswith("?"):
                    reason = re.sub(r"(?i)^(?:because|since|reason:|the reason is(?: that)?) ", "", after)
                yield kind, one_line(said.rstrip(".:"), _LONGEST), one_line(reason.rstrip(".:"), _LONGEST)
                if (found := found + 1) == _MOST:
                    return


def _kind(sentence: str, by_user: bool) -> str:
    """A question decides nothing, nor does what hangs on an `if`."""
    low = sentence[: 2 * _LONGEST].lower()
    if (
        len(low.split()) < 3
        or sentence.endswith("?")
        or re.match(r"(?:if|unless|maybe|once|can you|could you)\b", low)
    ):
        return ""
    return next((kind for kind, cue, users in _CUES if by_user >= users and re.search(cue, low)), "")


def _parted(sentence: str) -> tuple[str, str]:
    if first := re.match(r"(?i)(?:because|since) ([^,]+), (.+)", sentence):
        return first[2], first[1]
    said, *reason = re.split(_REASON, sentence, maxsplit=1)
    return (said, reason[0]) if reason and len(said.split()) > 1 else (sentence, "")
