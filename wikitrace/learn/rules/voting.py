"""Lessons into pages: who gets a vote, their citations, and wording that follows the evidence."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from wikitrace.format.citation import Citation
from wikitrace.format.page import Page
from wikitrace.format.text import one_line, strip_controls
from wikitrace.learn.pages import rewording
from wikitrace.learn.pages.merge import Merge, Proposal
from wikitrace.learn.rules.cache import Cache
from wikitrace.learn.rules.lesson import Lesson, RunObservation, Witness, one_per_family
from wikitrace.store.change import Change
from wikitrace.trust.citations import BadCitation, cite
from wikitrace.trust.flags import recent_runs


class LessonWriter:
    """`fresh` holds the runs that were just read. The others have had their say on the pages that exist."""

    def __init__(self, change: Change, cache: Cache, fresh: set[str]) -> None:
        self.change, self.merge = change, Merge(change)
        self._known, self._fresh = cache.runs, fresh
        self._tasks = {cache.runs[id].task for id in fresh} - {""}
        self._runs = recent_runs(change.store)

    def write(self, lesson: Lesson) -> None:
        ref = self.merge.ref_of(lesson.page.key)
        if not any(self.is_news(item.by) for item in (*lesson.support, *lesson.against)) and (
            ref or not self._fresh
        ):
            return
        page = self.merge.page(ref)
        if page is None and (ref or not lesson.ready):
            return
        if page and lesson.ready:
            page = self._renewed(page, lesson.page)
        support = one_per_family(lesson.support)
        backing = {item.by.family for item in support}
        against = [item for item in one_per_family(lesson.against) if item.by.family not in backing]
        if page:
            support = [item for item in support if self.is_news(item.by) and not self._echoes(item, page)]
            against = [item for item in against if self.is_news(item.by)]
        whole = page is None or self._knows_all_of(page, lesson.page.key)
        proposal = replace(
            lesson.page,
            when=one_line(strip_controls(lesson.page.when)),
            tally=strip_controls(lesson.page.tally) if whole else "",
            evidence=tuple(self._cited(support)),
            against=tuple(self._cited(against)),
        )
        if (merged := self.merge.page(self.merge.add(proposal))) and whole and lesson.ready:
            self._word(merged, proposal)

    def _renewed(self, page: Page, proposal: Proposal) -> Page | None:
        """Give an earlier release's page today's fields, and bring it back if it was retired as outdated."""
        if page.kind or page.key != proposal.key or not rewording.untouched(self.merge, page):
            return page
        self.merge.set(page.ref, "kind", proposal.kind)
        self.merge.set(page.ref, "triggers", list(proposal.triggers) or None)
        if page.outdated:
            self.merge.set_status(page.ref, self.merge.status_for(proposal))
        rewording.seal(self.merge, page.ref)
        return self.merge.page(page.ref)

    def _knows_all_of(self, page: Page, key: str) -> bool:
        """Counts and wording from a part of the evidence must not replace those from all of it."""
        return page.key == key and all(cited.run.id in self._known for cited in page.evidence)

    def is_news(self, by: Witness) -> bool:
        """A new run of a task can change what its other runs show."""
        return by.run.id in self._fresh or by.task in self._tasks

    def _echoes(self, item: RunObservation, page: Page) -> bool:
        """The run had been shown this page, so doing as it says is no new evidence."""
        run = self._runs(item.by.run) if page.kind != "preference" else None  # a person's words always count
        return run is not None and self.merge.exposure.was_shown(run, page, item.steps[-1])

    def _cited(self, seen: Iterable[RunObservation]) -> Iterator[Citation]:
        for item in seen:
            if (run := self._runs(item.by.run)) and self.change.read(run.key.summary) is not None:
                with suppress(BadCitation):
                    yield cite(run, item.steps, item.quote, item.by.outcome)

    def _word(self, page: Page, proposal: Proposal) -> None:
        """Keep the wording true to all the evidence, unless someone else has had a hand in it."""
        if page.ref in self.merge.added:
            rewording.seal(self.merge, page.ref)
        elif rewording.untouched(self.merge, page) and not self.change.store.settings["compile.review"]:
            rewording.put_words(self.merge, page, proposal)
