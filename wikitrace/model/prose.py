"""Reads an agent's Markdown as plain sentences, and picks whole ones to quote."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from wikitrace.format.fences import without_code
from wikitrace.format.text import OTHER_STOPS, ends_as_question, fitting, one_line, sentences
from wikitrace.model.words import term_set

_LONGEST_READ = 20_000
_TAGGED = r"(?s)<(thinking|json)>.*?(?:</\1>|\Z)"
_GAP = "\n|\n"  # what was cut leaves the mark of a table
_BOXED_ASIDE = r"(?sm)^[^\n─]{1,40}\w ─{10,}`?$.*?^`?─{10,}`?$"
_NOT_A_SENTENCE = r'\s*(?:\||[-=*_─│├└┌]{3}|[│├└┌{}\]]|"\w+": |</?\w+>\s*$)'
_DANGLING = r"\b(?:to|is|are|was|be|as|at|in|with|like|from|by|of|run|use|says|shows|produces?):$"
_LIST_MARK = r"^\s*(?:>\s*)?(?:(?:[-*•]|\d+[.)])\s+)?(?:\[[ x]\]\s+|[✅✓☑]\s*|THOUGHT: )?"
# Code is matched only so that what looks like Markdown inside it stays.
_EMPHASIS = (
    r"(?P<code>`[^`\n]+`)|(?<![\w*])\*\*(?P<bold>[^*\s](?:[^*\n]*[^*\s])?)\*\*(?!\w)"
    r"|(?<!\S)\[(?P<label>[^\]\n]+)\]\([^)\s]*[/.][^)\s]*\)"
)
_CAUSE = (
    r"(?i)\b(?:because|since|so that|root cause|to (?:avoid|prevent|ensure)|otherwise|instead of|which means"
    r"|the (?:\w+ )?(?:issue|problem|bug|reason|fix)(?: is| was|:)|caus(?:es|ed|ing))"
)
# A sentence made of these alone fits the end of any task.
_FILLER = frozenset(
    term_set("""
    0 added analysis background build change changed check ci clean cleanly complete completed context done
    everything excellent file final finally finished fix fixed full good got great green implementation
    implemented integration issue key lint linter look made modified new no now overview passes passing
    perfect plan problem ready result right set solution success successfully summarize summary sure test unit
    updated verification verified work
    """)
)


class Sentence(NamedTuple):
    text: str
    section: str = ""  # the heading, or the line ending in a colon, that it stands under
    is_heading: bool = False

    @property
    def is_filler(self) -> bool:
        return len(self.text) < 100 and all(term in _FILLER or term.isdigit() for term in term_set(self.text))

    @property
    def is_question(self) -> bool:
        return ends_as_question(self.text)


def gives_reason(text: str) -> bool:
    """Tell whether an English text names a cause or a purpose."""
    return bool(re.search(_CAUSE, text))


def without_emphasis(text: str) -> str:
    """Return text without Markdown's bold marks and link targets."""
    if "**" not in text and "](" not in text:
        return text
    return re.sub(_EMPHASIS, lambda mark: mark["code"] or mark["bold"] or mark["label"], text)


@lru_cache(maxsize=256)
def prose(text: str) -> tuple[Sentence, ...]:
    """Return the sentences of a message, without its code, tables and markup."""
    found: list[Sentence] = []
    section = ""
    text = re.sub(_TAGGED, _GAP, without_code(text[:_LONGEST_READ], _GAP))
    for line in filter(None, (re.sub(_BOXED_ASIDE, "", text) if "─" in text else text).split("\n")):
        is_heading = bool(re.match(r"#+ |\*\*[^*]+\*\*:?\s*$", line))
        words = one_line(re.sub(_LIST_MARK, "", without_emphasis(re.sub(r"^#+ ", "", line))))
        if re.match(_NOT_A_SENTENCE, line):
            _close_lead_in(found)
        elif is_heading:
            section = words
            found.append(Sentence(words, section, is_heading=True))
        elif words:
            parts = sentences(words)
            found += (Sentence(part, section) for part in parts)
            if words.endswith(":") and line[0] not in " -\t":
                section = parts[-1]
    return tuple(found)


def _close_lead_in(found: list[Sentence]) -> None:
    """End a sentence that leads to code or a table, or drop it if it says little without them."""
    if found and (found[-1].is_heading or found[-1].text.endswith(":")):
        lead_in = found.pop()
        if len(lead_in.text.split()) > 5 and not re.search(_DANGLING, lead_in.text):
            found.append(Sentence(lead_in.text.rstrip(":.") + ".", lead_in.section))


def whole(parts: Iterable[str], limit: int) -> str:
    """Join as many of the first sentences as fit in about `limit` characters. Only a very long one is cut."""
    kept = [one_line(part, 2 * limit) for part in fitting(parts, limit, len, at_least=1)]
    while len(kept) > 1 and kept[-1].endswith(":"):  # it leads to something that is left out
        kept.pop()
    return joined(kept)


def joined(parts: Sequence[str]) -> str:
    """Put sentences on one line. A heading or a list's item, which has no end mark, gets a semicolon."""
    ended = (part if part[-1:] in f".!?:;,…{OTHER_STOPS}" else f"{part};" for part in parts[:-1])
    return " ".join([*ended, *parts[-1:]])
