"""Picks the whole sentences of a passage that bear on a query, and sees when one takes back another."""

import re
from collections.abc import Collection, Mapping

from wikitrace.format.text import clip, fitting, one_line, sentences, strip_controls
from wikitrace.model.prose import joined, without_emphasis
from wikitrace.model.words import PLAIN, term_set

_RETRACTION = (
    r"(?i)\b(?:i was (?:wrong|mistaken)|my mistake|i mis(?:read|spoke|understood)|i made (?:that|it) up"
    r"|i stand corrected|i take (?:that|it) back|scratch that|correction:|turn(?:s|ed) out|changed my mind"
    r"|(?:that|this)(?:'s| is| was) (?:wrong|incorrect|not (?:true|correct)))"
)
_DENIAL = r"(?i)(?:\bnot|n['’]t|\bno longer|\bnever) (?:actually |really )?([\w.-]+)"


def excerpt(text: str, weights: Mapping[str, float], limit: int) -> str:
    """Return the run of whole sentences, within about `limit` characters, that holds most of the terms."""
    bare = re.sub(r"(?m)^\s*(?:#+ |```.*|[-|:`─= ]{3,}$)", "", without_emphasis(strip_controls(text)))
    parts = [one_line(part) for part in sentences(bare) if part.strip()]
    held = [term_set(part) & weights.keys() for part in parts]
    best, chosen = -1.0, range(0)
    for first in range(len(parts)):
        last = first + len(fitting(parts[first:], limit + 1, at_least=1))
        # An answer follows the words of its question, so the excerpt should open with them.
        score = sum(map(weights.__getitem__, set().union(*held[first:last]))) + 0.01 * bool(held[first])
        if score > best:
            best, chosen = score, range(first, last)
        if last == len(parts) and not first:
            break
    while chosen.start and sum(map(len, parts[chosen.start - 1 : chosen.stop])) + len(chosen) <= limit:
        chosen = range(chosen.start - 1, chosen.stop)
    shown = joined(parts[chosen.start : chosen.stop])
    if len(shown) > 2 * limit:  # one endless sentence
        rarest = max(weights, key=weights.__getitem__, default="")
        at = max(shown.lower().find(rarest), 0)
        return clip(shown, limit, (at, at + len(rarest)))
    return "… " * bool(chosen.start) + shown + " …" * (chosen.stop < len(parts))


def takes_back(later: str, earlier: str, query: str, subject: Collection[str]) -> bool:
    """Tell whether a text retracts, or denies a word of the subject that the earlier text affirms."""
    if re.search(_RETRACTION, later):
        return not re.search(_RETRACTION, earlier)
    affirmed = term_set(earlier).intersection(subject) - PLAIN - _denied(earlier) - _denied(query)
    return bool(affirmed & _denied(later))


def _denied(text: str) -> set[str]:
    return term_set(" ".join(re.findall(_DENIAL, without_emphasis(text))))
