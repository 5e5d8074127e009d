"""Proposals into pages. A page that exists is only ever patched, and a run supports it once."""

from wikitrace.compiler.proposal import Proposal
from wikitrace.format.citation import Citation
from wikitrace.format.frontmatter import Value, set_field
from wikitrace.format.markup import slug
from wikitrace.format.page import Page, add_line, parse_page, render_page, replace_line
from wikitrace.format.refs import page_path, way_up
from wikitrace.format.summary import add_insight, parse_summary
from wikitrace.search.catalog import entries
from wikitrace.store.change import Change


class Merge:
    """Merges into one change, which must already hold a summary of each run that is cited."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.added: list[str] = []
        self.updated: list[str] = []
        store, pages = change.store, entries(change.store)
        self._limit: int = store.settings["compile.citations"]
        self._names = {entry.ref.rpartition("/")[2].lower() for entry in pages}
        # A lesson that was once written and now has no page was deleted on purpose.
        self._refs = {str(row.get("key")): str(row.get("ref")) for row in store.records("lessons")}
        self._refs |= {entry.key: entry.ref for entry in reversed(pages) if entry.key}

    def add(self, proposal: Proposal) -> str:
        """The ref of the page that holds the lesson, or nothing if it is not to have one."""
        if proposal.key not in self._refs and proposal.evidence:
            self._start(proposal)
        page = self._page(self._refs.get(proposal.key, ""))
        if page is None or page.status == "retired":
            return ""
        before = self.change.read(page.path)
        for citation in sorted(proposal.evidence, key=weight, reverse=True):
            self._support(page.ref, citation)
        for citation in proposal.against:
            self._oppose(page.ref, citation)
        if proposal.tally:
            self._set(page, "tally", proposal.tally)
        if page.front.text("thin") and proposal.evidence and not proposal.thin:
            self._set(page, "thin", None)
            if page.status == "candidate" and not self._held(page.front.text("outside")):
                self._set(page, "status", "active")
        if self.change.read(page.path) != before and page.ref not in (*self.added, *self.updated):
            self.updated.append(page.ref)
        return page.ref

    def _page(self, ref: str) -> Page | None:
        text = self.change.read(page_path(ref)) if ref else None
        return None if text is None else parse_page(ref, text)

    def _held(self, outside: str) -> bool:
        return bool(outside or self.change.store.settings["compile.review"])

    def _set(self, page: Page, key: str, value: Value | None) -> None:
        self.change.put(page.path, set_field(self.change.read(page.path) or "", key, value))

    def _start(self, proposal: Proposal) -> None:
        name = slug(proposal.name or proposal.title)
        if name in self._names:
            name = f"{name}-{slug(proposal.key)[-4:]}"
        while name in self._names:
            name += "x"
        ref = "/".join([*(slug(part, 3) for part in proposal.topic.split("/") if part.strip()), name])
        fields: dict[str, Value] = {
            "when": proposal.when,
            "status": "candidate" if proposal.thin or self._held(proposal.outside) else "active",
            "hosts": list(proposal.hosts),
            "paths": list(proposal.paths),
            "thin": proposal.thin,
            "outside": proposal.outside,
            "key": proposal.key,
        }
        self.change.put(page_path(ref), render_page(proposal.title, proposal.body, fields))
        self.change.record("lessons", {"key": proposal.key, "ref": ref})
        self._refs[proposal.key] = ref
        self._names.add(name)
        self.added.append(ref)

    def _support(self, ref: str, citation: Citation) -> None:
        page, summary = self._page(ref), self.change.read(citation.run.summary)
        assert page is not None and summary is not None
        name = ref.rpartition("/")[2]
        listed = (known.rpartition("/")[2] for known in parse_summary(citation.run, summary).insights)
        if name in listed or any(old.run == citation.run for old in page.evidence):
            return
        self.change.put(citation.run.summary, add_insight(summary, ref, page.title))
        text, line = self.change.read(page.path) or "", citation.render(way_up(page.path))
        if not page.evidence or len(page.evidence) < self._limit:
            text = add_line(text, "Evidence", line)
        else:
            weakest = min(reversed(page.evidence), key=weight)
            text = replace_line(text, weakest.line, line) if weight(citation) > weight(weakest) else text
            text = set_field(text, "seen", page.seen + 1)
        self.change.put(page.path, text)

    def _oppose(self, ref: str, citation: Citation) -> None:
        page = self._page(ref)
        assert page is not None
        if len(page.against) < self._limit and all(old.run != citation.run for old in page.against):
            text = self.change.read(page.path) or ""
            self.change.put(page.path, add_line(text, "Against", citation.render(way_up(page.path))))


def weight(citation: Citation) -> tuple[bool, bool, bool]:
    return citation.basis != "agent-claimed", citation.outcome == "success", citation.outcome != "failure"
