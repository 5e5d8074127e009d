"""`wt status`: what the wiki holds, what waits, and what last went wrong."""

from collections import Counter
from dataclasses import dataclass

from wikitrace.format.page import LISTED
from wikitrace.format.text import count, wt
from wikitrace.search.catalog import current_flags, entries
from wikitrace.store import Store
from wikitrace.store.backlog import pending_runs
from wikitrace.store.events import read_events


@dataclass(frozen=True)
class Status:
    path: str
    runs: int
    summaries: int
    insights: int
    statuses: dict[str, int]
    flags: dict[str, int]
    pending: int  # runs that the compiler has yet to see
    last_compile: str | None
    last_error: dict[str, str] | None  # time, where, message

    def __str__(self) -> str:
        def tally(numbers: dict[str, int]) -> str:
            return ", ".join(f"{number} {name}" for name, number in numbers.items())

        error = self.last_error
        rows = {
            "Wiki": self.path,
            "Lessons": f"{self.insights}" + (f" ({tally(self.statuses)})" if self.statuses else ""),
            "Flags": tally(self.flags) or "none",
            "Runs": f"{self.runs} on this machine, {count(self.summaries, 'summary', 'summaries')}",
            "Backlog": f"{count(self.pending, 'run')} to compile" if self.pending else "none",
            "Last compile": _when(self.last_compile) if self.last_compile else "none on this machine",
            "Last error": f"{_when(error['time'])}, {error['where']}: {error['message']}"
            if error
            else "none",
        }
        step = "compile" if self.pending else "ls" if self.insights else "learn"
        return "\n".join(
            [*(f"{name + ':':14}{value}" for name, value in rows.items()), "", f"Next: {wt(step)}"]
        )


def _when(time: str) -> str:
    return f"{time[:16].replace('T', ' ')} UTC"


def status(store: Store) -> Status:
    pages = entries(store)
    flags = Counter(flag for page in pages if page.status in LISTED for flag in current_flags(store, page))
    last = {event.get("event"): event for event in read_events(store.root)}
    error = last.get("error")
    return Status(
        path=str(store.root),
        runs=len(store.trajectory_files()),
        summaries=len(store.summary_files()),
        insights=len(pages),
        statuses=dict(Counter(page.status for page in pages).most_common()),
        flags=dict(flags.most_common()),
        pending=len(pending_runs(store)),
        last_compile=last.get("compile", {}).get("time"),
        last_error={name: str(error.get(name, "")) for name in ("time", "where", "message")}
        if error
        else None,
    )
