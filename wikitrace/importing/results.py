"""What an import reports."""

from collections import Counter
from dataclasses import dataclass

from wikitrace.format.text import count


@dataclass(frozen=True)
class ImportedRun:
    id: str
    path: str  # relative to the wiki
    format: str
    steps: int
    tool_calls: int
    outcome: str
    state: str  # new, grown or unchanged


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


class LeftOut(Skipped):
    """A file or a run that was skipped through no fault: it holds nothing yet, or is kept out on purpose."""


@dataclass(frozen=True)
class Imported:
    runs: list[ImportedRun]
    skipped: list[Skipped]

    def __str__(self) -> str:
        if not self.runs:
            return "Imported no runs."
        states = Counter(run.state for run in self.runs)
        formats = Counter(run.format for run in self.runs).most_common()
        what = formats[0][0] if len(formats) == 1 else ", ".join(f"{n:,} {name}" for name, n in formats)
        how = ", ".join(
            f"{states[state]:,} {state}" for state in ("new", "grown", "unchanged") if states[state]
        )
        return f"Read {count(len(self.runs), 'run')} ({what}): {how}."
