"""Whether two titles say the same thing. Joining opposites is worse than keeping twins, so this is wary."""

import re
import textwrap
from functools import lru_cache
from hashlib import sha256

from wikitrace.format.page import AUTHORED

_SMALL = frozenset(
    re.findall(
        r"\w+",
        "a an and any are as at be by do does each every first for from has have if in into is it its make "
        "must of on or please should so sure that the their them then they this to use using via when will "
        "with whose which you your always",
    )
)
_NEGATION = re.compile(
    r"(?<![\w-])(?:not|never|no|cannot|avoid|without|instead of|rather than|fails? to)(?![\w-])|n['’]t\b"
)
_ORDER = re.compile(r"\b(before|after)\b")


@lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]+", _NEGATION.sub(" ", text.lower()))
    return frozenset(_stem(word) for word in words if word not in _SMALL)


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    stem = re.sub(r"(?<=\w{3})(?:ations?|ing|ies|ied|ed|es|e|y|(?<!s)s)$", "", word)
    return re.sub(r"([a-z])\1$", r"\1", stem)


def _sides(title: str) -> tuple[frozenset[str], frozenset[str]]:
    """The words that a title affirms, and those that it denies."""
    affirmed, denied = "", ""
    prose = re.sub(r"`[^`]*`", lambda code: code[0].replace(" ", "-"), title.lower())
    for clause in re.split(r"[;:,]\s|\.\s", prose):
        first, *rest = _NEGATION.split(clause)
        affirmed, denied = f"{affirmed} {first}", " ".join([denied, *rest])
    return stems(affirmed) - stems(denied), stems(denied) - stems(affirmed)


def opposed(one: str, other: str) -> bool:
    """One denies what the other affirms, or they put the same things in another order."""
    (yes, no), (other_yes, other_no) = _sides(one), _sides(other)
    if yes & other_no or no & other_yes:
        return True
    ours, theirs = _ORDER.split(one.lower(), 1), _ORDER.split(other.lower(), 1)
    if len(ours) < 3 or len(theirs) < 3:
        return False
    same_way = overlap(ours[0], theirs[0]) >= overlap(ours[0], theirs[2])
    return same_way != (ours[1] == theirs[1])


def overlap(one: str, other: str) -> float:
    return len(stems(one) & stems(other)) / (len(stems(one) | stems(other)) or 1)


def same_lesson(one: str, other: str, *, same_quote: bool = False) -> bool:
    """A title may add words to another. It may swap some only where both rest on the same quote."""
    if (shared := overlap(one, other)) < 0.15 or opposed(one, other):
        return False
    ours, theirs = _exact(one), _exact(other)
    if ours - theirs and theirs - ours:
        return False
    if shared >= 0.75 and (stems(one) <= stems(other) or stems(other) <= stems(one)):
        return True
    return same_quote and (shared >= 0.4 or (ours == theirs and len(ours) > 1))


def _exact(title: str) -> frozenset[str]:
    """Code and figures, each whole, which no paraphrase changes."""
    code = re.findall(r"`[^`]+`|\S*(?:\d|\w[_/=.]\w|--\w|[a-z][A-Z])\S*", title)
    return frozenset(re.findall(r"\w(?:[\w./-]*\w)?", " ".join(code).lower()))


def quote_shape(quote: str) -> str:
    """The same for one message about different ids and amounts."""
    return re.sub(r"\S*\d\S*", "#", quote.lower())


def alike_quotes(one: str, other: str) -> bool:
    """Two authors seldom start and end their copies of a message at the same words."""
    short, long = sorted((quote_shape(one), quote_shape(other)), key=len)
    return short == long or (len(short) > 15 and short in long)


def telling_words(title: str) -> str:
    """For a file name: whole words, each once."""
    words = dict.fromkeys(re.findall(r"[^\W_]+", re.sub(r"['’]s\b|['’]", "", title.lower())))
    return textwrap.shorten(" ".join(word for word in words if word not in _SMALL), 48, placeholder="")


def lesson_key(title: str) -> str:
    return AUTHORED + sha256(" ".join(re.findall(r"\w+|[^\w\s`.,]", title.lower())).encode()).hexdigest()[:12]
