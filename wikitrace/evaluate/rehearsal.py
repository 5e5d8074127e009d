"""Plays stored runs to the session that hooks use, and notes what it said before each error."""

from dataclasses import dataclass

from wikitrace.compiler.rules.call_diff import next_try
from wikitrace.delivery.session import Session
from wikitrace.format.page import Page
from wikitrace.format.refs import RunKey
from wikitrace.format.text import one_line
from wikitrace.model import failures
from wikitrace.model.calls import WORKED, Attempt
from wikitrace.model.trace import Trace
from wikitrace.search import catalog, cues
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


class Rehearsal:
    def __init__(self, store: Store) -> None:
        self.errors: list[Error] = []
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
        prompts, found = sorted(trace.said, reverse=True), []
        met = self._running[trace.run.key] = []
        for index, attempt in enumerate(trace.attempts):
            while prompts and prompts[-1] < attempt.call:
                session.prompt(trace.said[prompts.pop()])
            before = self._call(session, attempt)
            # A test or a compiler that finds fault with the code in hand is nothing to remember.
            for problem in (problem for problem in attempt.problems if problem.kind != failures.CODE):
                found.append(self._error(trace.run.key.ref([attempt.result]), problem, before, session))
                met.append((problem.signature, _recovers(trace, index)))
        self.errors += found
        return found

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
        ends = ((self._store.run(citation.run), citation.steps[-1]) for citation in page.evidence)
        return any(run and not run[step].get("error") for run, step in ends)


def _recovers(trace: Trace, index: int) -> bool:
    """The same action soon worked, or another tool did its job. Whether a rule could say why is not asked."""
    failed, way = trace.attempts[index], next_try(trace, index)
    again = (later for later in trace.after(index, _REACH) if later.action == failed.action)
    return any(later.fate == WORKED for later in again) or bool(way and way.call.fate == WORKED)
