"""The public face in Python: a method for each command. It holds no logic."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wikitrace.store import Store

if TYPE_CHECKING:
    from wikitrace.compaction import Compacted, Compactor
    from wikitrace.curate.check import Checked
    from wikitrace.curate.log import Log
    from wikitrace.curate.revert import Reverted
    from wikitrace.curate.status import Status
    from wikitrace.delivery.context import Context
    from wikitrace.delivery.gist import Gist
    from wikitrace.importing import Imported
    from wikitrace.learn.authors.author import Written
    from wikitrace.learn.authors.brief import Brief
    from wikitrace.learn.authors.submit import Submitted
    from wikitrace.learn.pipeline import Compiled
    from wikitrace.learn.recording import Recording
    from wikitrace.learn.repeats import Repeats
    from wikitrace.learn.summaries.relabel import Relabelled
    from wikitrace.learn.upkeep.feedback import Feedback
    from wikitrace.learn.upkeep.tidy import Tidied
    from wikitrace.recall.ledger import Decision
    from wikitrace.recall.navigate.descent import Descent
    from wikitrace.recall.navigate.grep import Matches
    from wikitrace.recall.navigate.listing import Listing
    from wikitrace.recall.navigate.opening import Opened
    from wikitrace.recall.navigate.outline import Outline
    from wikitrace.recall.search import Hit
    from wikitrace.recall.sessions.runs import Runs
    from wikitrace.recall.sessions.why import Why
    from wikitrace.sharing.forget import Forgotten
    from wikitrace.sharing.sync import Synced

AnyPath = str | os.PathLike[str]


class Wiki:
    """A wiki on disk, found as the commands find it. Safe to share between threads.

    Each result has the fields of its command's `--json`; for a read, `str()` gives its text.
    """

    def __init__(self, path: AnyPath | None = None) -> None:
        self.path: Path = Store.open(path).root

    def __repr__(self) -> str:
        return f"Wiki({str(self.path)!r})"

    @property
    def _store(self) -> Store:
        return Store.open(self.path)

    @classmethod
    def init(cls, path: AnyPath | None = None) -> Wiki:
        """Open the wiki, making it first if there is none."""
        from wikitrace.store.create import create_store

        return cls(create_store(path)[0].root)

    def ls(self, topic: str = "", *, budget: int | None = None, all: bool = False) -> Listing:
        from wikitrace.recall.navigate.listing import ls

        return ls(self._store, topic, budget=budget, everything=all)

    def open(
        self, ref: str, *, budget: int | None = None, page: int = 1, full: bool = False, talk: bool = False
    ) -> Opened:
        from wikitrace.recall.navigate.opening import open_ref

        return open_ref(self._store, ref, budget=budget, page=page, full=full, talk=talk)

    def descend(self, ref: str, *, budget: int | None = None) -> Descent | Outline:
        from wikitrace.recall.navigate.descent import descend

        return descend(self._store, ref, budget=budget)

    def grep(self, text: str, *, layer: str | None = None, budget: int | None = None) -> Matches:
        from wikitrace.recall.navigate.grep import grep

        return grep(self._store, text, layer=layer, budget=budget)

    def recall(
        self, query: str, limit: int | None = None, layer: str | None = None, gate: bool = True
    ) -> list[Hit]:
        from wikitrace.recall.search import recall

        return recall(self._store, query, limit=limit, layer=layer, gate=gate)

    def repeats(self, *, limit: int | None = None) -> Repeats:
        """What keeps coming up in independent sessions, most costly first."""
        from wikitrace.learn.repeats import repeats

        return repeats(self._store, limit=limit)

    def runs(
        self,
        *,
        since: str | None = None,
        until: str | None = None,
        file: AnyPath | None = None,
        by: str | None = None,
        outcome: str | None = None,
        limit: int | None = None,
        budget: int | None = None,
    ) -> Runs:
        """Sessions, newest first. Both days are included, and `file` keeps those that edited it."""
        from wikitrace.recall.sessions.runs import runs

        return runs(
            self._store,
            since=since,
            until=until,
            file=os.fspath(file) if file else None,
            by=by,
            outcome=outcome,
            limit=limit,
            budget=budget,
            folder=Path.cwd(),
        )

    def why(self, target: AnyPath, *, budget: int | None = None) -> Why:
        """The sessions behind `FILE`, `FILE:LINE`, a commit or a symbol, and the reasons given there."""
        from wikitrace.recall.sessions.why import why

        return why(self._store, os.fspath(target), budget=budget, folder=Path.cwd())

    def import_runs(
        self, paths: AnyPath | Iterable[AnyPath], *, format: str | None = None, outcome: str | None = None
    ) -> Imported:
        from wikitrace.importing import import_runs

        named = [paths] if isinstance(paths, str | os.PathLike) else paths
        return import_runs(self._store, [os.fspath(path) for path in named], format=format, outcome=outcome)

    def record(self, task: str, *, task_id: str = "", model: str = "") -> Recording:
        """`with wiki.record(task) as run:` stores the steps of any loop, and learns from them at the end."""
        from wikitrace.learn.recording import Recording

        return Recording(self._store, task, task_id=task_id, model=model)

    def compile(self) -> Compiled:
        """Summarise the pending runs and distil them by rules. No model is called."""
        from wikitrace.learn import compiling

        return compiling.by_rules(self._store)

    def brief(self, run: str | None = None, *, budget: int | None = None) -> Brief:
        """A survey of the new sessions, or a digest of one run, for a mind to answer through `submit`."""
        from wikitrace.learn.authors.brief import brief

        return brief(self._store, run, budget=budget)

    def submit(self, answer: str | dict[str, Any]) -> Submitted:
        from wikitrace.learn import compiling

        return compiling.by_answer(self._store, answer)

    def note(
        self,
        title: str,
        *,
        body: str = "",
        quote: str | None = None,
        run: str | None = None,
        when: str = "",
        topic: str = "",
        kind: str = "",
        triggers: Sequence[str] = (),
        always: bool = False,
    ) -> Written:
        from wikitrace.learn.authors.notes import note

        return note(
            self._store,
            title,
            body=body,
            quote=quote,
            run=run,
            when=when,
            topic=topic,
            kind=kind,
            triggers=triggers,
            always=always,
        )

    def correct(
        self,
        page: str,
        *,
        title: str | None = None,
        body: str = "",
        quote: str | None = None,
        run: str | None = None,
        when: str = "",
        topic: str = "",
        kind: str = "",
        triggers: Sequence[str] = (),
        always: bool = False,
    ) -> Written:
        from wikitrace.learn.authors.notes import correct

        return correct(
            self._store,
            page,
            title=title,
            body=body,
            quote=quote,
            run=run,
            when=when,
            topic=topic,
            kind=kind,
            triggers=triggers,
            always=always,
        )

    def outcome(self, run: str, value: str, *, why: str = "", disputed: str = "") -> Relabelled:
        from wikitrace.learn.summaries.relabel import set_outcome

        return set_outcome(self._store, run, value, why=why, disputed=disputed)

    def feedback(self, page: str, *, helped: bool, run: str | None = None) -> Feedback:
        from wikitrace.learn.upkeep.feedback import feedback

        return feedback(self._store, page, helped=helped, run=run)

    def ledger(self, query: str = "", *, run: str | None = None, limit: int | None = None) -> list[Decision]:
        from wikitrace.recall.ledger import entries

        return entries(self._store, query, run=run, limit=limit)

    def ledger_add(
        self,
        text: str,
        *,
        kind: str = "decided",
        reason: str = "",
        run: str | None = None,
        supersedes: str | None = None,
    ) -> Decision:
        from wikitrace.recall.ledger import add

        return add(self._store, text, kind=kind, reason=reason, at=run, supersedes=supersedes)

    def context(
        self, query: str, *, run: str | None = None, budget: int | None = None, window: str = ""
    ) -> Context:
        """A block for a prompt: core.md, the ledger and recalled pages, less what `window` already holds."""
        from wikitrace.delivery.context import context_block

        return context_block(self._store, query, run=run, budget=budget, window=window)

    def check(self, *, fix: bool = False) -> Checked:
        from wikitrace.curate.check import check

        return check(self._store, fix=fix)

    def status(self) -> Status:
        from wikitrace.curate.status import status

        return status(self._store)

    def log(self, ref: str | None = None, *, since: str | None = None, limit: int = 20) -> Log:
        from wikitrace.curate.log import log

        return log(self._store, ref, since=since, limit=limit)

    def revert(self, ref: str | None = None) -> Reverted:
        from wikitrace.curate.revert import revert

        return revert(self._store, ref)

    def tidy(self, *, dry_run: bool = False) -> Tidied:
        from wikitrace.learn.upkeep.tidy import tidy

        return tidy(self._store, dry_run=dry_run)

    def compact(self, messages: Iterable[Any], *, budget: int | None = None) -> Compacted:
        """Shrink OpenAI or Anthropic messages, or typed events. Each cut leaves a receipt."""
        from wikitrace.compaction import compact

        return compact(self._store, messages, budget=budget)

    def compactor(self, *, budget: int | None = None, session: str | None = None) -> Compactor:
        """For a growing run: it cuts in batches, so that a provider's prompt cache keeps working."""
        from wikitrace.compaction import Compactor

        return Compactor(self._store, budget=budget, session=session)

    def recover(self, ref: str) -> list[Any]:
        """The original of each step that a receipt names, checked by its hash."""
        from wikitrace.compaction import recover

        return recover(self._store, ref)

    def fold(self, run: str, *, budget: int = 1500) -> str:
        """The gist of a stored run: goal, decisions, open problems and changed files, with refs."""
        from wikitrace.compaction.fold import fold
        from wikitrace.store.lookup import find_run, require_run

        store = self._store
        return fold(require_run(store, find_run(store, run)), budget=budget)

    def gist(self, path: AnyPath, *, note: str | None = None, budget: int | None = None) -> Gist:
        from wikitrace.delivery.gist import gist

        return gist(self._store, path, note=note, budget=budget)

    @classmethod
    def clone(cls, url: str, path: AnyPath | None = None, *, trajectories: str | None = None) -> Wiki:
        from wikitrace.sharing.clone import clone

        return cls(clone(url, path, trajectories=trajectories).path)

    def sync(
        self, remote: str | None = None, share: str | None = None, *, trajectories: str | None = None
    ) -> Synced:
        from wikitrace.sharing.sync import sync

        return sync(self._store, remote, share, trajectories=trajectories)

    def forget(
        self,
        ref: str | None = None,
        *,
        text: str | None = None,
        older_than: str | None = None,
        purge: bool = False,
        yes: bool = False,
    ) -> Forgotten:
        """Without `yes`, only tells what would go."""
        from wikitrace.sharing.forget import forget

        return forget(self._store, ref, text=text, older_than=older_than, purge=purge, yes=yes)
