"""A lesson as an agent, a model or a person words it, before the gate has seen it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from wikitrace.errors import WikiError
from wikitrace.format.citation import Citation
from wikitrace.format.fences import edit_outside_code
from wikitrace.format.text import one_line, strip_controls
from wikitrace.store import Run, Store

# Outside a code fence, a high heading would start a part of the page. The gate refuses the page's own.
_HEADING = re.compile(r"(?i)^#{1,3} +(?!(?:evidence|against|proposed) *$)")


class Refused(WikiError):
    """What an author sent does not pass the gate. The message says what to mend."""


@dataclass(frozen=True)
class Draft:
    title: str = ""
    body: str = ""
    when: str = ""
    topic: str = ""
    kind: str = ""
    triggers: tuple[str, ...] = ()
    always: bool = False

    @property
    def text(self) -> str:
        return "\n".join((self.title, self.when, self.body))

    def cleaned(self, store: Store) -> "Draft":
        title, body, when, topic = (
            store.redactor.written(strip_controls(part)).strip()
            for part in (self.title, self.body, self.when, self.topic)
        )
        body = edit_outside_code(body, lambda line: _HEADING.sub("#### ", line))
        triggers = (one_line(store.redactor.written(strip_controls(trigger))) for trigger in self.triggers)
        kept = tuple(dict.fromkeys(filter(None, triggers)))
        kind = (self.kind or "").strip().lower()
        return Draft(one_line(title).lstrip("# "), body, one_line(when), topic, kind, kept, self.always)


class Proof(NamedTuple):
    """A citation that checks out, with its run at hand."""

    run: Run
    citation: Citation
    step: int  # the cited step that holds the quote
