"""Runs in, summaries and pages out."""

from dataclasses import dataclass, field

from wikitrace.format.text import count, wt

_SHOWN = 20


@dataclass(frozen=True)
class Compiled:
    summaries: tuple[str, ...] = ()  # run ids
    added: tuple[str, ...] = ()  # page refs
    updated: tuple[str, ...] = ()
    _titles: dict[str, str] = field(default_factory=dict, repr=False, compare=False)
    _retired: tuple[str, ...] = field(default=(), repr=False, compare=False)  # among the updated

    def __str__(self) -> str:
        pages = [f"+ {ref}" for ref in self.added] + [
            f"{'-' if ref in self._retired else '~'} {ref}" for ref in self.updated
        ]
        if not pages:
            done = f"Summarised {count(len(self.summaries), 'run')}. No new lessons."
            return done if self.summaries else "No new runs to compile."
        lines = [
            f"Summarised {count(len(self.summaries), 'run')}: {count(len(self.added), 'new lesson')}"
            + (f", {len(self.updated):,} updated." if self.updated else "."),
            *(f"{page}  {self._titles.get(page[2:], '')}".rstrip() for page in pages[:_SHOWN]),
        ]
        if len(pages) > _SHOWN:
            lines.append(f"… and {len(pages) - _SHOWN:,} more: {wt('ls --all')}")
        return "\n".join([*lines, f"See the proof: {wt(f'descend {pages[0][2:]}')}"])
