"""What every author hands to the merge: rules, a model, an agent or a note."""

from dataclasses import dataclass

from wikitrace.format.citation import Citation


@dataclass(frozen=True)
class Proposal:
    """A lesson and its proof. It joins the page that has its `key`, or else starts one.

    Citations come from `trust.citations.cite`, which is the check that all authors pass.
    """

    key: str  # the same for the same lesson, on any machine
    title: str
    body: str = ""
    when: str = ""
    topic: str = ""
    name: str = ""  # words for the file name, where the title's first few would not do
    evidence: tuple[Citation, ...] = ()
    against: tuple[Citation, ...] = ()
    thin: str = ""  # why the lesson is thin; it is then a candidate
    outside: str = ""  # what fetched content it derives from; it is then a candidate
    tally: str = ""  # counts that change as runs arrive, kept in the frontmatter so the text never must
    hosts: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    kind: str = ""
    triggers: tuple[str, ...] = ()
    always: bool = False
