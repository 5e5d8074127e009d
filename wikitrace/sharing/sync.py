"""`wt sync`: fetch, forget, merge, push, and again if somebody else pushed first.

Every step leaves a whole wiki and can be repeated, so a sync that is killed needs only another. The writers'
lock is never held while the network is awaited.
"""

import random
import re
import time
from dataclasses import dataclass, replace

from wikitrace.errors import Busy, WikiError
from wikitrace.format.text import count, wt
from wikitrace.sharing import trajectories
from wikitrace.sharing.mend import mend_markers
from wikitrace.sharing.merge import Merged, merge
from wikitrace.sharing.purge import (
    collect_garbage,
    is_shallow,
    purge_history,
    purged_commit,
)
from wikitrace.sharing.sweep import enforce
from wikitrace.store import Store, trees
from wikitrace.store.erasing.eraser import Eraser
from wikitrace.store.erasing.tombstones import Tombstones
from wikitrace.store.git import Git
from wikitrace.store.locate import SETTINGS
from wikitrace.store.merging.versions import is_page
from wikitrace.store.remote.connection import (
    MAIN,
    SHARES,
    TRACKED,
    LostRace,
    Offline,
    Remote,
    address,
    sync_lock,
    without_password,
)
from wikitrace.store.remote.trajectories import SharedRuns
from wikitrace.store.settings import refuse_newer_format

_ATTEMPTS = 30
_WHAT_GOES = {
    "pages": "Sharing pages, summaries and records, which hold short quotes from your runs. "
    "Trajectories stay on this machine, unless you pass --share all.",
    "all": "Sharing trajectories too: whoever can read the remote can read your runs in full. "
    "Redaction is best effort.",
}


@dataclass(frozen=True)
class Synced:
    remote: str
    share: str
    received: list[str]  # the paths that changed here
    sent: list[str]  # the paths that changed there
    trajectories: int  # how many were sent
    clashes: list[str]  # the paths that keep two wordings, for a person to choose from
    purged: bool  # a history was rewritten
    notice: str  # what is shared, when that is news

    def __str__(self) -> str:
        moved = [f"{verb} {what}" for verb, what in self._moved() if what]
        lines = [f"Synced with {self.remote}: {'; '.join(moved) or 'nothing new'}."]
        lines += ["A purge was carried out, so the history is a new one."] * self.purged
        for path in self.clashes:
            advice = f"{wt('review')} lets you choose" if is_page(path) else "edit it to choose"
            lines.append(f"Both sides changed {path}, and both versions were kept: {advice}.")
        return "\n".join(lines)

    def _moved(self) -> list[tuple[str, str]]:
        return [("received", _counted(self.received, 0)), ("sent", _counted(self.sent, self.trajectories))]


def _counted(paths: list[str], runs: int) -> str:
    pages, summaries = sum(map(is_page, paths)), sum(path.startswith("summaries/") for path in paths)
    counts = [
        (pages, "page", ""),
        (summaries, "summary", "summaries"),
        (runs, "trajectory", "trajectories"),
        (len(paths) - pages - summaries, "other file", ""),
    ]
    return ", ".join(count(*row) for row in counts if row[0])


def sync(
    store: Store,
    remote: str | None = None,
    share: str | None = None,
    *,
    trajectories: str | None = None,
    ask: bool = False,
) -> Synced:
    """Sync with the remote, and remember the three choices. With `ask`, git may prompt for a password."""
    with sync_lock(store):
        old = Remote.of(store.git, ask=ask)
        work = _Sync(store, _chosen(old, remote, share, trajectories))
        try:
            work.run()
        except Offline as error:
            raise Offline(f"{error} Your work is safe here, and goes with the next {wt('sync')}.") from error
        finally:
            collect_garbage(store)
            if not work.shared.ready:
                work.shared.drop()
    new = work.remote
    news = (old.url, old.share, old.trajectories) != (new.url, new.share, new.trajectories) or work.first
    return Synced(
        remote=without_password(new.url),
        share=new.share,
        received=sorted(work.merged.paths),
        sent=sorted(work.sent),
        trajectories=work.runs,
        clashes=sorted(work.merged.clashes),
        purged=work.purged,
        notice=_WHAT_GOES[new.share] * news,
    )


def _chosen(old: Remote, url: str | None, share: str | None, trajectories: str | None) -> Remote:
    if share not in (None, *SHARES):
        raise WikiError(f"{share!r} is not something to share. Choose from {', '.join(SHARES)}.")
    new = replace(old, url=old.url if url is None else address(url))
    if not new.url:
        raise WikiError(
            f"This wiki has no remote yet. Make an empty git repository, then run {wt('sync --remote URL')}."
        )
    if trajectories is not None:
        new = replace(new, trajectories=trajectories and address(trajectories))
    return replace(new, share=share or (old.share if old.share in SHARES else "pages"))


def fetch_wiki(git: Git, remote: Remote) -> str:
    """Fetch the remote's newest commit, or nothing if it is empty. Refuse what is no wiki of our format."""
    if not remote.fetch(git, *["--unshallow"] * is_shallow(git), "origin", f"+{MAIN}:{TRACKED}"):
        return ""
    theirs = git.resolve(TRACKED)
    settings = git.attempt("cat-file", "blob", f"{theirs}:{SETTINGS}")
    if settings.returncode and not all(
        re.match(r"README|LICEN[CS]E|\.git", p) for p in trees.listing(git, theirs)
    ):
        raise WikiError(
            f"{without_password(remote.url)} holds something other than a wiki. "
            "Give the wiki a repository of its own."
        )
    refuse_newer_format(settings.stdout, without_password(remote.url), "sync with")
    return theirs


class _Sync:
    def __init__(self, store: Store, remote: Remote) -> None:
        self.store, self.git, self.remote = store, store.git, remote
        self.shared = SharedRuns(store, remote)
        self.merged = Merged()
        self.sent: set[str] = set()
        self.runs = 0
        self.purged = False
        self.first = False

    def run(self) -> None:
        with self.store.lock():
            self.store.settle()
            if (branch := self.git.run("symbolic-ref", "HEAD").strip()) != MAIN:
                name = branch.removeprefix("refs/heads/")
                raise WikiError(
                    f"The wiki is on branch {name}, and only main is synced. Run `git switch main` there."
                )
            self.remote.save(self.git)
            self.first = not self.git.resolve(TRACKED)
            self.merged.clashes.update(path for path, clash in mend_markers(self.store).items() if clash)
            self._forget(Tombstones.of(self.store))
        for attempt in range(_ATTEMPTS):
            try:
                if self._round():
                    return
            except (LostRace, Busy) as error:
                if attempt == _ATTEMPTS - 1 or (isinstance(error, Busy) and attempt > 1):
                    raise
                time.sleep(random.uniform(0, min(0.05 * 2**attempt, 1.5)))
        raise Busy(f"The remote keeps changing. Run {wt('sync')} again.")

    def _forget(self, tombstones: Tombstones) -> None:
        self.merged.paths.update(enforce(self.store, tombstones))
        self.purged |= purge_history(self.store, tombstones)

    def _round(self) -> bool:
        """Fetch, merge and push once, and tell whether that was enough.

        Trajectories are fetched first and tombstones pushed first, so no forgotten run is sent back.
        """
        self.shared.refresh()
        fetched = fetch_wiki(self.git, self.remote)
        with self.store.lock():
            mine, theirs = Tombstones.of(self.store), Tombstones.at(self.git, fetched)
            known = mine | theirs
            self._forget(known)
        if not self.shared.ready:  # forgetting has cleared the caches
            return False
        untold = bool(self.shared.tip and mine.without(theirs.ids).ids)
        if not untold:
            self.runs += trajectories.exchange(self.store, self.shared, known)
        with self.store.lock():
            if self.shared.tip and not self.remote.fetchable:
                self.remote = replace(self.remote, fetchable="yes")
                self.remote.save(self.git)
            if Tombstones.of(self.store).ids != mine.ids:
                return False
            clean = purged_commit(self.store, fetched, known) if fetched else ""
            if clean:
                merge(self.store, clean, Eraser(known.without(mine.ids & theirs.ids)), self.merged)
            head = self.git.resolve("HEAD")
        if head != fetched:
            self._push(head, fetched, clean)
        return not untold

    def _push(self, head: str, fetched: str, clean: str) -> None:
        before, after = trees.listing(self.git, clean), trees.listing(self.git, head)
        self.remote.push(self.git, head, MAIN, replacing=fetched if clean != fetched else "")
        self.git.run("update-ref", TRACKED, head)
        self.purged |= clean != fetched
        self.sent.update(path for path in {*before, *after} if before.get(path) != after.get(path))
