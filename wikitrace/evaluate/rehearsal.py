"""Plays stored runs to the `Session` that hooks use, and notes whether it spoke in time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wikitrace.delivery.session import Session
from wikitrace.format.markup import with_refs
from wikitrace.format.page import Page
from wikitrace.format.refs import RunKey
from wikitrace.format.text import one_line
from wikitrace.learn.fixes.calls import next_try
from wikitrace.learn.themes.theme import Observation, Theme
from wikitrace.model import failures
from wikitrace.model.calls import WORKED, Attempt
from wikitrace.model.trace import Trace
from wikitrace.recall.index import catalog, cues
from wikitrace.store import Store

_REACH = 10  # calls within which a run can be said to have got past an error


@dataclass(frozen=True)
class ReplayedError:
    ref: str
    message: str  # masked
    repeat: bool  # an earlier run had met it
    recovered: bool  # and had got past it
    answered: bool  # by then the session had heard a page that cites this error, and a call that then worked
    warned: bool  # that page came before the call
    page: str
    lesson: str


class Heard(NamedTuple):
    """A page or a quote that a session was given."""

    step: int  # the prompt or the call at which it came, or 0 for the start
    whole: bool  # more than a title
    name: str  # the page's key, or the quote's ref


class Rehearsal:
    """Keeps what each replayed run heard, and which of its errors earlier runs had met."""

    def __init__(self, store: Store) -> None:
        self.errors: list[ReplayedError] = []
        self.heard: dict[RunKey, list[Heard]] = {}
        self.fine = self.needless = self.needless_lessons = 0
        self._store = store
        self._met: dict[str, bool] = {}  # by signature: whether a run that has ended got past the error
        self._running: dict[RunKey, list[tuple[str, bool]]] = {}

    def ended(self, key: RunKey) -> None:
        """Let the runs that start from now on count this one's errors as met."""
        for signature, recovered in self._running.pop(key):
            self._met[signature] = self._met.get(signature, False) or recovered

    def play(self, trace: Trace) -> list[ReplayedError]:
        """Give a session the run's prompts and calls in order, and return the run's errors."""
        host = str(trace.header.get("source", "")).removesuffix("-cli")
        session = Session(self._store, host, trace.run.key.id)
        session.start()
        heard = self.heard[trace.run.key] = self._just_heard(session, 0)
        met = self._running[trace.run.key] = []
        calls = {attempt.call: index for index, attempt in enumerate(trace.attempts)}
        found = []
        for step in sorted({*trace.said, *calls}):
            if step in calls:
                attempt = trace.attempts[calls[step]]
                before = self._call(session, attempt)
                # A test or a compiler that finds fault with the code in hand is nothing to remember.
                for problem in (problem for problem in attempt.problems if problem.kind != failures.CODE):
                    found.append(self._error(trace.run.key.ref([attempt.result]), problem, before, session))
                    met.append((problem.signature, _recovers(trace, calls[step])))
            else:
                session.prompt(trace.said[step])
            heard += self._just_heard(session, step)
        self.errors += found
        return found

    def _just_heard(self, session: Session, step: int) -> list[Heard]:
        refs, session.named = session.named, []
        names = ((ref, page.key if (page := self._store.page(ref)) else ref) for ref in refs)
        return [Heard(step, step > 0 or ref in session.heard, name) for ref, name in names]

    def _call(self, session: Session, attempt: Attempt) -> list[str]:
        """Play one call and its result. Return what the session had heard when the call was made."""
        known = session.heard
        said = session.before(attempt.tool, attempt.input).text
        before = session.heard
        said += session.after(attempt.tool, attempt.input, attempt.text, bool(attempt.answer.get("error")))
        if attempt.fate == WORKED:
            self.fine += 1
            self.needless += bool(said)
            self.needless_lessons += session.heard != known
        return before

    def _error(
        self, ref: str, problem: failures.Problem, before: list[str], session: Session
    ) -> ReplayedError:
        citing = catalog.with_catalog(
            self._store,
            lambda db: catalog.candidates(db, dict(catalog.cued(db, cues.ERROR, problem.signature))),
        )
        refs = {page.entry.ref for page in citing.values()}
        pages = (page for ref in session.heard if ref in refs and (page := self._store.page(ref)))
        page = next(filter(self._shows_a_way_out, pages), None)
        return ReplayedError(
            ref=ref,
            message=one_line(failures.masked(problem.line), 200),
            repeat=problem.signature in self._met,
            recovered=self._met.get(problem.signature, False),
            answered=page is not None,
            warned=page is not None and page.ref in before,
            page=page.ref if page else "",
            lesson=page.title if page else "",
        )

    def _shows_a_way_out(self, page: Page) -> bool:
        """Tell whether any citation of a page ends in a result that is no error."""
        for citation in page.evidence:
            run = self._store.run(citation.run)
            results = [run[n] for n in citation.steps if run[n]["kind"] == "result"] if run else []
            if results and not results[-1].get("error"):
                return True
        return False


def _recovers(trace: Trace, index: int) -> bool:
    """Tell whether the same action soon worked, or another tool did its job."""
    failed, way = trace.attempts[index], next_try(trace, index)
    again = (later for later in trace.after(index, _REACH) if later.action == failed.action)
    return any(later.fate == WORKED for later in again) or bool(way and way.call.fate == WORKED)


@dataclass(frozen=True)
class Recurrence:
    """A time that a theme came up in one more session."""

    kind: str  # of its theme, as in `wt repeats`
    text: str
    ref: str  # where it came up again
    told: bool  # by then the session had heard its page, or a quote of an earlier time


def recurrences(themes: Iterable[Theme], heard: dict[RunKey, list[Heard]]) -> Iterator[Recurrence]:
    """Yield one for each session of a theme but its first. `heard` holds the runs in the order of play."""
    order = {key: number for number, key in enumerate(heard)}
    for theme in (theme for theme in themes if not theme.is_slip):
        played = [one for one in theme.seen if one.run in order]
        names = {theme.key, *theme.other_keys, *(one.run.ref(one.steps) for one in played)}
        names |= {one.run.ref([one.said_at]) for one in played if one.said_at}
        for one in sorted(played, key=lambda one: order[one.run])[1:]:
            told = any(said.name in names and _in_time(theme, one, said) for said in heard[one.run])
            yield Recurrence(theme.kind, with_refs(theme.text), one.run.ref(one.steps), told)


def _in_time(theme: Theme, occurrence: Observation[None], said: Heard) -> bool:
    """Tell whether something was said early enough. Only a remedy may come with its failure."""
    if theme.kind == "failure":
        return said.whole and said.step <= occurrence.steps[0]
    return said.step < occurrence.steps[0]
