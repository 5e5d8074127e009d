"""Lessons into pages: who gets a vote, their citations, and wording that follows the evidence."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from zlib import crc32

from wikitrace.compiler.merge import Merge
from wikitrace.compiler.proposal import Proposal
from wikitrace.compiler.rules.lesson import Lesson, Seen, Witness, once
from wikitrace.format.citation import Citation
from wikitrace.format.frontmatter import set_field
from wikitrace.format.markup import with_refs
from wikitrace.format.page import Page, parse_page
from wikitrace.format.refs import page_path
from wikitrace.format.steps import text_of
from wikitrace.format.text import one_line
from wikitrace.search.catalog import entries
from wikitrace.store import Run
from wikitrace.store.change import Change
from wikitrace.trust.citations import BadCitation, cite
from wikitrace.trust.flags import recent_runs
from wikitrace.trust.origin import is_ours


def shown_in(run: Run) -> list[tuple[int, str]]:
    """What the wiki told a run, and at which steps."""
    steps = ((number, step) for number, step in run.numbered() if step["kind"] in ("memory", "result"))
    return [(number, text_of(step)) for number, step in steps if is_ours(run, number)]


def _seal(title: str, body: str, when: str) -> str:
    """Tells the rules' wording from anyone else's."""
    return f"s{crc32(' '.join(f'{title} {body} {when}'.split()).encode(errors='replace')):08x}"


class Ballot:
    """`fresh` holds the runs that were just read. The others have had their say on the pages that exist."""

    def __init__(self, change: Change, fresh: set[str], tasks: set[str]) -> None:
        self.change, self.merge = change, Merge(change)
        self.titles: dict[str, str] = {}
        self._fresh, self._tasks = fresh, tasks
        self._runs = recent_runs(change.store)
        self._refs = {entry.key: entry.ref for entry in reversed(entries(change.store)) if entry.key}

    def cast(self, lesson: Lesson) -> None:
        page = self._page(self._refs.get(lesson.page.key, ""))
        if page is None and not lesson.ready:
            return
        support = once(lesson.support)
        backing = {item.by.family for item in support}
        against = [item for item in once(lesson.against) if item.by.family not in backing]
        if page:
            support = [item for item in support if self._is_news(item.by) and not self._echoes(item, page)]
            against = [item for item in against if self._is_news(item.by)]
        proposal = replace(lesson.page, evidence=(*self._cited(support),), against=(*self._cited(against),))
        if merged := self._page(self.merge.add(proposal)):
            self.titles[merged.ref] = self._word(merged, proposal)

    def _page(self, ref: str) -> Page | None:
        text = self.change.read(page_path(ref)) if ref else None
        return None if text is None else parse_page(ref, text)

    def _is_news(self, by: Witness) -> bool:
        """A new run of a task can change what its other runs show."""
        return by.run.id in self._fresh or by.task in self._tasks

    def _echoes(self, item: Seen, page: Page) -> bool:
        """The run had been shown this page, so doing as it says is no new evidence."""
        run, name = self._runs(item.by.run), re.escape(page.ref.rpartition("/")[2])
        shown = (text for number, text in shown_in(run) if number < item.steps[-1]) if run else ()
        return any(
            with_refs(page.title) in text or re.search(rf"(?<![\w-]){name}(?![\w-])", text) for text in shown
        )

    def _cited(self, seen: Iterable[Seen]) -> Iterator[Citation]:
        for item in seen:
            if (run := self._runs(item.by.run)) and self.change.read(run.key.summary) is not None:
                with suppress(BadCitation):
                    yield cite(run, item.steps, item.quote, item.by.outcome)

    def _word(self, page: Page, proposal: Proposal) -> str:
        """Keep the wording true to all the evidence, unless someone else has had a hand in it. The title."""
        old, new = (
            _seal(page.title, page.body, page.when),
            _seal(proposal.title, proposal.body, proposal.when),
        )
        text = self.change.read(page.path) or ""
        if page.ref in self.merge.added:
            self.change.put(page.path, set_field(text, "seal", old))
        elif (
            old != new and page.front.text("seal") == old and not self.change.store.settings["compile.review"]
        ):
            text = text.replace(f"# {page.title}", f"# {one_line(proposal.title)}", 1)
            head, title, rest = text.partition(f"# {one_line(proposal.title)}")
            text = set_field(head + title + rest.replace(page.body, proposal.body, 1), "when", proposal.when)
            self.change.put(page.path, set_field(text, "seal", new))
            self.merge.updated += [] if page.ref in self.merge.updated else [page.ref]
            return proposal.title
        return page.title
