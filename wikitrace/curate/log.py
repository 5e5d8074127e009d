"""`wt log`: what memory learned, changed or retired, by whom, and from which runs."""

from dataclasses import dataclass
from itertools import islice

from wikitrace.errors import NotFound
from wikitrace.format.page import Page, parse_page
from wikitrace.format.refs import ref_of
from wikitrace.format.text import count, one_line, wt
from wikitrace.format.times import parse_since
from wikitrace.store import Store
from wikitrace.store.history import FileEdit, WikiCommit, history, page_pathspec
from wikitrace.store.lookup import find

_SHOWN = 8  # pages or runs in one commit's text
_VERBS = {"active": "activated", "candidate": "held"}


@dataclass(frozen=True)
class PageChange:
    ref: str
    title: str
    change: str  # learned, supported, contested, reworded, moved, deleted, edited, or a new status


@dataclass(frozen=True)
class LogEntry:
    commit: str
    time: str
    by: str
    subject: str
    runs: list[str]
    pages: list[PageChange]
    reason: str  # why a page's record changed its status

    def __str__(self) -> str:
        lines = [f"{self.commit[:8]} {self.time[:16].replace('T', ' ')}  {self.subject} ({self.by})"]
        lines += [f"  {p.change:10} {p.ref}: {one_line(p.title, 100)}" for p in self.pages[:_SHOWN]]
        if len(self.pages) > _SHOWN:
            lines.append(f"  and {count(len(self.pages) - _SHOWN, 'more page')}")
        if self.reason:
            lines.append(f"  {self.reason}")
        if self.runs:
            more = f" and {len(self.runs) - _SHOWN:,} more" * (len(self.runs) > _SHOWN)
            lines.append(f"  from {', '.join(run[:8] for run in self.runs[:_SHOWN])}{more}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Log:
    entries: list[LogEntry]
    more: bool

    def __str__(self) -> str:
        if not self.entries:
            return "No lesson has changed."
        more = "There is more: raise --limit.\n" * self.more
        hint = f"{more}Next: {wt('open PAGE')} reads a page; {wt('revert COMMIT')} undoes a change."
        return "\n\n".join([*map(str, self.entries), hint])


def log(store: Store, ref: str | None = None, *, since: str | None = None, limit: int = 20) -> Log:
    """Return the commits that touch lessons, or one page (even a deleted one), or one run. Newest first."""
    everything = ["insights", "core.md"]
    paths, missing = everything, None
    if ref:
        try:
            found = find(store, ref)
            paths = [page_pathspec(found.ref) if isinstance(found, Page) else found.run.summary]
        except NotFound as error:
            paths, missing = [page_pathspec(ref)], error
    shown = paths if paths[0].startswith(":") else everything
    with history(store) as past:
        commits = list(islice(past.commits(*paths, since=parse_since(since) if since else ""), limit + 1))
        entries = [_entry(commit, commit.edits(*shown)) for commit in commits[:limit]]
    if missing and not entries:
        raise missing
    return Log(entries, len(commits) > limit)


def _entry(commit: WikiCommit, edits: list[FileEdit]) -> LogEntry:
    pages, runs = [], []
    for edit in edits:
        if edit.path.endswith(".md") and (commit.parents or edit.path != "core.md"):
            old, new = _page(edit.old_path, edit.before), _page(edit.path, edit.after)
            page = new or old
            assert page is not None
            title = "what every run sees" if edit.path == "core.md" else page.title
            pages.append(PageChange(page.ref, title, _change(old, new)))
            runs += sorted(_cited(new) - _cited(old))
    pages.sort(key=lambda page: page.change == "supported")
    reason = one_line(commit.body.partition("\n\n")[0]) if commit.by == "lifecycle" else ""
    cited = list(dict.fromkeys(runs)) or commit.runs
    return LogEntry(commit.id, commit.time, commit.by, commit.subject, cited, pages, reason)


def _page(path: str, text: str | None) -> Page | None:
    return None if text is None else parse_page(ref_of(path), text)


def _cited(page: Page | None) -> set[str]:
    return page.cited_runs if page else set()


def _change(old: Page | None, new: Page | None) -> str:
    if old is None or new is None:
        return "learned" if old is None else "deleted"
    causes = {
        _VERBS.get(new.status, new.status): old.status != new.status,
        "moved": old.ref != new.ref,
        "contested": new.contested > old.contested,
        "reworded": (old.title, old.body) != (new.title, new.body),
        "supported": new.seen > old.seen,
    }
    return next((verb for verb, happened in causes.items() if happened), "edited")
