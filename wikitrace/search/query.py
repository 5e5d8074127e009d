"""A query: its terms, its sentences, and the layers that it leads to."""

import re
from collections.abc import Collection
from typing import NamedTuple

from wikitrace.format.text import clip
from wikitrace.model.words import spellings, terms

LAYERS = ("insights", "summaries", "steps")
ASIDE = 0.5  # how much a layer counts that the query does not lead to: only a close match passes the gate

_LONGEST = 40_000  # characters; of a longer text, the head and the tail say what it is about
_SENTENCE = 4  # terms that a sentence needs to be judged alone
_HOW = r"\b(?:how (?:do|to|can|should)|should (?:i|we)|best way|what to do)\b"
_HAPPENED = (
    r"\b(?:what happened|last time|(?:which|what|last|previous) (?:run|session|attempt)s?|yesterday)\b"
    r"|^(?:(?:what|when|where|who|why|how|which)\b[^.?]{0,40}\b)?(?:did|was|were|has|had|have we)\b"
)
_PARTICULAR = r"(?<=[a-z,] )(?:[A-Z][a-z]+\b ?)+|(?<![\w.@-])[\w.@-]{0,40}?\d[\w.@-]*"
_ASKS = r"(?:what|when|where|who|which|why|how)\b"
_EXACT = r"^\S+$|^[\"'`].*[\"'`]$|\b(?=[a-z_-]*\d)(?=\d*[a-z])[\w-]{6,}|\d{5,}|\w(?:error|exception)\b|error:"


class Query(NamedTuple):
    text: str
    words: dict[str, str]  # each term, and the word that gave it
    parts: list[
        list[str]
    ]  # the terms of the whole, then of each sentence: a long prompt is about many things
    host: str | None = None
    files: Collection[str] = ()
    tools: Collection[str] = ()
    exclude: Collection[str] = ()
    unasked: bool = False
    embed: bool = False
    particulars: Collection[str] = ()  # terms of names and ids, which differ from case to case
    runs: Collection[str] = ()  # by `<day>/<id>`: search only what people and agents said in these


def parse_query(text: str) -> Query:
    text = clip(text.strip(), _LONGEST).encode(errors="replace").decode()
    words = spellings(text)
    sentences = (list(dict.fromkeys(terms(part))) for part in re.split(r"\n|(?<=[.?!])\s|。", text))
    parts = [list(words), *(part for part in sentences if _SENTENCE <= len(part) < len(words))]
    return Query(text, words, parts, particulars=set(terms(" ".join(re.findall(_PARTICULAR, text)))))


def route(text: str) -> list[dict[str, float]]:
    """The layers to search, in rounds, with how much each counts. A round that answers ends the search."""
    text = " ".join(text[:2000].lower().split())
    if re.search(_HOW, text):
        return [{"insights": 1}, {"summaries": ASIDE, "steps": ASIDE}]
    if re.search(_HAPPENED, text):
        return [{"summaries": 1, "steps": 0.9, "insights": 0.7}]
    if re.search(_EXACT, text):
        return [{"insights": 1, "steps": 0.55}]
    below = 1 if re.match(_ASKS, text) else ASIDE
    return [{"insights": 1}, {"summaries": below, "steps": below}]
