"""A citation: one line that links a claim to the steps that show it, and quotes them."""

import re
from typing import NamedTuple

from wikitrace.errors import NotFound
from wikitrace.format.markup import code
from wikitrace.format.refs import RunKey, Span, parse_span

_LINE = re.compile(
    r"\s*[-*+] +\[[^\]]*\]\([^)]*\) (?P<outcome>\w+), (?P<basis>[\w-]+), \[steps? (?P<steps>[\d, -]+)\]"
    r"\((?:[^)]*/)?trajectories/(?P<day>[\w-]+)/(?P<id>\w+)\.jsonl(?:#[^)]*)?\): "
    r"(?P<ticks>`+)(?!`)(?P<quote>.*?)(?<!`)(?P=ticks)(?!`)"
)


class Citation(NamedTuple):
    run: RunKey
    outcome: str
    basis: str  # observed, user-said or agent-claimed
    steps: Span
    quote: str
    line: int = 0  # where it stands in its page, once it has been read from one

    @property
    def ref(self) -> str:
        return self.run.ref(self.steps)

    def render(self, up: str) -> str:
        summary = f"[{self.run.short}]({up}{self.run.summary})"
        return (
            f"- {summary} {self.outcome}, {self.basis}, {self.run.link(self.steps, up)}: {code(self.quote)}"
        )


def parse_citation(text: str, line: int = 0) -> Citation | None:
    """Read a citation line. The run comes from the end of the link, so a moved page still cites it."""
    if not (found := _LINE.match(text)):
        return None
    try:
        steps = parse_span(found["steps"])
    except NotFound:
        return None
    run = RunKey(found["id"], found["day"])
    return Citation(run, found["outcome"], found["basis"], steps, found["quote"].strip(), line)
