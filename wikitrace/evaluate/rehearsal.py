"""One stored run, played against memory as the hooks would have met it."""

from dataclasses import dataclass, field

from wikitrace.advice.watch import Watch
from wikitrace.compiler.rules.call_diff import next_try
from wikitrace.curate.usage import cause_in, cause_of
from wikitrace.format.citation import Citation
from wikitrace.format.refs import RunKey
from wikitrace.format.text import one_line
from wikitrace.model import failures
from wikitrace.model.calls import Attempt
from wikitrace.model.trace import Trace
from wikitrace.search import for_call, for_error
from wikitrace.store import Store

_REACH = 10


@dataclass(frozen=True)
class Error:
    ref: str
    message: str  # masked
    repeat: bool  # an earlier run had met it
    recovered: bool  # and had got past it
    answered: bool  # a page was offered that cites this error, and a call that then worked
    warned: bool  # that page came before the call
    page: str
    lesson: str


@dataclass
class _Window:
    host: str
    shown: set[str] = field(default_factory=set)
    watch: Watch = field(default_factory=lambda: Watch(None))


class Rehearsal:
    def __init__(self, store: Store) -> None:
        self.errors: list[Error] = []
        self.fine = self.needless = self.needless_lessons = 0
        self._store = store
        self._met: dict[str, bool] = {}  # whether a run that has ended got past each cause
        self._running: dict[RunKey, list[tuple[str, bool]]] = {}

    def ended(self, key: RunKey) -> None:
        for cause, recovered in self._running.pop(key):
            self._met[cause] = self._met.get(cause, False) or recovered

    def play(self, trace: Trace) -> list[Error]:
        window = _Window(str(trace.header.get("source", "")).removesuffix("-cli"))
        found, turn = [], 0
        met = self._running[trace.run.key] = []
        for index, attempt in enumerate(trace.attempts):
            if turn != (turn := attempt.turn):
                window.watch.prompted()
            before, after = self._speak(window, attempt)
            if cause := cause_of(attempt):
                found.append(self._error(trace, attempt, before, after))
                met.append((cause, _recovers(trace, index)))
        self.errors += found
        return found

    def _speak(self, window: _Window, attempt: Attempt) -> tuple[list[str], list[str]]:
        """The pages that fit before the call and after it. One that the window has is not said again."""
        tool, failed = attempt.tool, attempt.fate == "failed"
        files = [*attempt.reads, *attempt.paths]
        before = [hit.ref for hit in for_call(self._store, attempt, host=window.host, files=files)]
        hits = (
            for_error(self._store, attempt.text, tool=tool, host=window.host, files=files) if failed else []
        )
        advice = [window.watch.before(attempt), window.watch.after(attempt)]
        if attempt.fate == "worked":
            fresh = not window.shown.issuperset(before)
            self.fine += 1
            self.needless += fresh or any(advice)
            self.needless_lessons += fresh
        after = [hit.ref for hit in hits]
        window.shown.update(before, after)
        return before, after

    def _error(self, trace: Trace, attempt: Attempt, before: list[str], after: list[str]) -> Error:
        cause = cause_of(attempt)
        pages = (page for ref in (*before, *after) if (page := self._store.page(ref)))
        page = next((page for page in pages if any(self._mends(c, cause) for c in page.evidence)), None)
        return Error(
            ref=trace.run.key.ref([attempt.result]),
            message=one_line(failures.masked(attempt.error), 200),
            repeat=cause in self._met,
            recovered=self._met.get(cause, False),
            answered=page is not None,
            warned=page is not None and page.ref in before,
            page=page.ref if page else "",
            lesson=page.title if page else "",
        )

    def _mends(self, citation: Citation, cause: str) -> bool:
        run = self._store.run(citation.run)
        return bool(run and cause_in(citation.quote) == cause and not run[citation.steps[-1]].get("error"))


def _recovers(trace: Trace, index: int) -> bool:
    """The same action soon worked, or another tool did its job. Whether a rule could say why is not asked."""
    failed, way = trace.attempts[index], next_try(trace, index)
    again = (later for later in trace.after(index, _REACH) if later.action == failed.action)
    return any(later.fate == "worked" for later in again) or bool(way and way.call.fate == "worked")
