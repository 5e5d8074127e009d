"""`wt eval replay`: walk a history in order, learn only from the past, and see what memory would have said.

It works in a wiki of its own, which is thrown away. A run is learned once it has ended, so of two
sessions that overlap, neither teaches the other.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from wikitrace.errors import WikiError
from wikitrace.evaluate.drawing import table
from wikitrace.evaluate.rehearsal import Recurrence, Rehearsal, ReplayedError, recurrences
from wikitrace.format.refs import RunKey
from wikitrace.format.text import count, one_line, wt
from wikitrace.importing import Skipped, import_runs
from wikitrace.learn.pipeline import compile_runs
from wikitrace.learn.repeats import find_themes
from wikitrace.learn.themes import requests
from wikitrace.learn.upkeep.lifecycle import review_pages
from wikitrace.learn.upkeep.usage import is_own_run
from wikitrace.model.trace import Trace
from wikitrace.store import Run, Store
from wikitrace.store.create import create_store

_SHOWN = 8
_BACKLOG = 25  # runs that may wait for a compile while none of them has a request or a new error


@dataclass(frozen=True)
class Replay:
    runs: int
    pages: int
    fine_calls: int
    needless: int  # fine calls at which memory spoke, with a lesson or as the guard
    needless_lessons: int
    known: int  # errors that an earlier run had recovered from
    known_answered: int
    errors: list[ReplayedError]
    skipped: list[Skipped]
    again: int = 0  # times that a theme came up in one more session
    again_told: int = 0
    recurrences: list[Recurrence] = field(default_factory=list)

    def __str__(self) -> str:
        errors = self.errors
        answered = [error for error in errors if error.answered]
        opening = f"Replayed {count(self.runs, 'run')} in order, and learned {count(self.pages, 'lesson')}."
        lines = [
            f"{count(len(errors), 'tool error')}: an earlier run had met {sum(e.repeat for e in errors):,}, "
            f"and had recovered from {self.known:,}.",
            f"Memory would have named the fix for {_share(self.known_answered, self.known)} such errors, "
            f"and for {len(answered):,} in all; {sum(e.warned for e in errors):,} before the call was made.",
            f"It would have spoken at {_share(self.needless, self.fine_calls)} calls that were fine, "
            f"{self.needless_lessons:,} of them with a lesson.",
        ]
        missed = [error.message for error in errors if error.recovered and not error.answered]
        tables = (
            _top("Told first", (one.text for one in self.recurrences if one.told)),
            _top("Not told", (one.text for one in self.recurrences if not one.told)),
            _top("Answered", (error.lesson for error in answered)),
            _top("Missed", missed),
        )
        ending = f"Nothing was stored. {wt('learn')} keeps these lessons."
        return "\n\n".join(filter(None, [opening, self._came_up_again(), "\n".join(lines), *tables, ending]))

    def _came_up_again(self) -> str:
        if not self.again:
            return "Nothing came up in two sessions."
        kinds = Counter(one.kind for one in self.recurrences)
        told = Counter(one.kind for one in self.recurrences if one.told)
        return "\n".join(
            [
                f"Something came up again in a later session {count(self.again, 'time')}. "
                f"Memory would have spoken first at {_share(self.again_told, self.again)}:",
                *(f"  {kind}: {_share(told[kind], times)}" for kind, times in kinds.most_common()),
            ]
        )


def _share(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,}" + (f" ({part / whole:.1%})" if whole else "")


def _top(heading: str, texts: Iterable[str]) -> str:
    rows = [(f"{times:>5,}", one_line(text, 150)) for text, times in Counter(texts).most_common(_SHOWN)]
    return f"{heading}:\n{table(rows)}" if rows else ""


def replay(
    paths: Iterable[str], *, format: str | None = None, progress: Callable[[int, int], None] | None = None
) -> Replay:
    """Replay the runs in these files by their starts. Those without times come first, in file order."""
    with TemporaryDirectory(prefix="wikitrace-replay-", ignore_cleanup_errors=True) as scratch:
        source, store = (create_store(Path(scratch, name, ".wikitrace"))[0] for name in ("all", "past"))
        imported = import_runs(source, paths, format=format)
        keys = [RunKey(run.id, Path(run.path).parent.name) for run in imported.runs]
        starts = {
            key: run.header.get("start", "") for key in keys if (run := source.run(key)) and is_own_run(run)
        }
        if not starts:
            why = "".join(f" {one.path}: {one.reason}." for one in imported.skipped[:3])
            raise WikiError(f"There is no run to replay.{why} Name files or folders of transcripts.")
        past, rehearsal = _Past(store), Rehearsal(store)
        for done, key in enumerate(sorted(starts, key=starts.__getitem__), 1):
            for ended in past.until(starts[key]):
                rehearsal.ended(ended)
            trace = Trace(Run(key, source.root / key.trajectory))
            unanswered = [error for error in rehearsal.play(trace) if not error.answered]
            past.add(trace, news=bool(unanswered) or any(requests.observe(trace)))
            if progress:
                progress(done, len(starts))
        known = [error for error in rehearsal.errors if error.recovered]
        pages = past.finish()
        again = list(recurrences(find_themes(store), rehearsal.heard))
        return Replay(
            runs=len(starts),
            pages=pages,
            fine_calls=rehearsal.fine,
            needless=rehearsal.needless,
            needless_lessons=rehearsal.needless_lessons,
            known=len(known),
            known_answered=sum(error.answered for error in known),
            errors=rehearsal.errors,
            skipped=imported.skipped,
            again=len(again),
            again_told=sum(one.told for one in again),
            recurrences=again,
        )


class _Past:
    """The wiki as it would have stood. To be quick it may learn late, but never early."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._running: dict[RunKey, tuple[str, Path, bool]] = {}
        self._backlog = 0

    def add(self, trace: Trace, *, news: bool) -> None:
        end = max(str(step.get("time", "")) for step in trace.steps.values())
        self._running[trace.run.key] = (end if trace.header.get("start") else "", trace.run.path, news)

    def until(self, time: str) -> list[RunKey]:
        """Take in the runs that had ended by then."""
        ended = [key for key, (end, _, _) in self._running.items() if end <= time]
        due = False
        for key in ended:
            _, path, news = self._running.pop(key)
            (self._store.root / key.trajectory).parent.mkdir(exist_ok=True)
            path.replace(self._store.root / key.trajectory)
            due |= news
        self._backlog += len(ended)
        if due or self._backlog >= _BACKLOG:
            self._compile()
        return ended

    def finish(self) -> int:
        self.until("~")
        self._compile()
        return len(self._store.page_files())

    def _compile(self) -> None:
        self._backlog = 0
        if compile_runs(self._store).updated:
            review_pages(self._store)
