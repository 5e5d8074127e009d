"""What a page tells an agent to do, read from its words, so that a run can be seen to have done it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wikitrace.format.page import Page
from wikitrace.format.steps import text_of
from wikitrace.format.text import one_line, sentences
from wikitrace.model.calls import Attempt

_SPAN = re.compile(r"(`+)(.+?)\1|(?<!\S)(\w+=\S*\w|--\w[\w-]*)")
_CONDITION = re.compile(r"(?i)\b(?:when|if) (?:`[^`]*`(?: or |, )?)+ (?:says|fails with) (`+).+?\1")
_OCCASION = re.compile(r"(?i)^(?:when|if|after|before|for|under)\b(?:`[^`]*`|“[^”]*”|[^,`“])*,|“[^”]*”")
_AGAINST = re.compile(r"(?i)\b(?:not|never|don['’]t|avoid|without|instead of|rather than)\b[^,:;]*$")
_ORDER = re.compile(
    r"(?i)[^`]*\b(?:use|run|call|do|pass|set|add|make|take|write|replace|leave|change|install|export|prefer"
    r"|start|build|needs?|requires?)\b"
)
_PLACEHOLDER = re.compile(r"(…|<[\w -]+>|N{3,})")


class AskedCalls(NamedTuple):
    """Each act is one call, and holds one of the choices in each of its parts."""

    acts: list[list[list[str]]]
    shunned: list[str]
    on_error: bool  # it is advice for when an error has come

    def done_in(self, attempts: Sequence[Attempt]) -> Attempt | None:
        """Return the call that completed it."""
        left = self.acts
        for attempt in attempts if left else ():
            text = (
                attempt.line + "\n" + text_of({"kind": "call", "tool": attempt.tool, "input": attempt.input})
            )
            if not any(_holds(text, words) for words in self.shunned):
                left = [act for act in left if not all(any(_holds(text, w) for w in part) for part in act)]
                if not left:
                    return attempt
        return None


def remedy_of(page: Page) -> AskedCalls:
    """Read the calls that a page asks for from its title, or else from the first order below it."""
    on_error = bool(_CONDITION.search(page.title))
    body = sentences(one_line(page.body))
    orders = (s for s in body if re.match(r"(?i)(?:always |just )?(?:use|run|call|pass|set|add)\b", s))
    for sentence in (page.title, *orders):
        bare = _OCCASION.sub("", sentence) if not on_error else _CONDITION.sub("", sentence)
        acts, shunned = _parse(bare)
        if acts and _ORDER.match(bare):
            wanted = " ".join(words for act in acts for part in act for words in part)
            return AskedCalls(acts, [words for words in shunned if not _holds(wanted, words)], on_error)
    return AskedCalls([], [], on_error)


def _parse(sentence: str) -> tuple[list[list[list[str]]], list[str]]:
    acts: list[list[list[str]]] = []
    shunned: list[str] = []
    end, against = 0, False
    for span in _SPAN.finditer(sentence):
        link, words, end = sentence[end : span.start()], (span[2] or span[3]).strip(), span.end()
        choice = bool(re.fullmatch(r",? or (?:an? )?", link))
        if against := bool(_AGAINST.search(link)) or (against and choice):
            shunned.append(words)
        elif acts and choice:
            acts[-1][-1].append(words)
        elif acts and not re.search(r"\b(?:then|and|after|before)\b|,", link):
            # What a value is taken from may have been read long before.
            acts[-1] += [] if re.search(r"\bfrom\b", link) else [[words]]
        else:
            acts.append([[words]])
    return acts, shunned


def _holds(text: str, words: str) -> bool:
    pieces = _PLACEHOLDER.split(words)
    pattern = "".join(r"\S+" if index % 2 else re.escape(piece) for index, piece in enumerate(pieces))
    return bool(re.search(rf"(?<![\w-]){pattern}(?![\w-]|:\w)", text[:20_000]))
