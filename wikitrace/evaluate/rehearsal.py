"""Plays stored runs to the session that hooks use, and notes what it said, and when."""

from dataclasses import dataclass
from typing import NamedTuple

from wikitrace.delivery.session import Session
from wikitrace.format.page import Page
from wikitrace.format.refs import RunKey
from wikitrace.format.text import one_line
from wikitrace.learn.rules.call_diff import next_try
from wikitrace.model import failures
from wikitrace.model.calls import WORKED, Attempt
from wikitrace.model.trace import Trace
from wikitrace.recall.index import catalog, cues
from wikitrace.store import Store

_REACH = 10  # calls within which a run can be said to have got past an error


@dataclass(frozen=True)
class Error:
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
    def __init__(self, store: Store) -> None:
        self.errors: list[Error] = []
        self.heard: dict[RunKey, list[Heard]] = {}
        self.fine = self.needless = self.needless_lessons = 0
        self._store = store
        self._met: dict[str, bool] = {}  # by signature: whether a run that has ended got past the error
        self._running: dict[RunKey, list[tuple[str, bool]]] = {}

    def ended(self, key: RunKey) -> None:
        for signature, recovered in self._running.pop(key):
            self._met[signature] = self._met.get(signature, False) or recovered

    def play(self, trace: Trace) -> list[Error]:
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

    def _error(self, ref: str, problem: failures.Problem, before: list[str], session: Session) -> Error:
        citing = catalog.with_catalog(
            self._store,
            lambda db: catalog.candidates(db, dict(catalog.cued(db, cues.ERROR, problem.signature))),
        )
        refs = {page.entry.ref for page in citing.values()}
        pages = (page for ref in session.heard if ref in refs and (page := self._store.page(ref)))
        page = next(filter(self._shows_a_way_out, pages), None)
        return Error(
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
        """Whether a citation's last result is no error. The agent's words after an error are no way out."""
        for citation in page.evidence:
            run = self._store.run(citation.run)
            results = [run[n] for n in citation.steps if run[n]["kind"] == "result"] if run else []
            if results and not results[-1].get("error"):
                return True
        return False


def _recovers(trace: Trace, index: int) -> bool:
    """The same action soon worked, or another tool did its job. Whether a rule could say why is not asked."""
    failed, way = trace.attempts[index], next_try(trace, index)
    again = (later for later in trace.after(index, _REACH) if later.action == failed.action)
    return any(later.fate == WORKED for later in again) or bool(way and way.call.fate == WORKED)
