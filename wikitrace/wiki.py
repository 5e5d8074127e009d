"""The public face in Python: a method for each command. It holds no logic."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from wikitrace.store import Store

if TYPE_CHECKING:
    from wikitrace.compiler import Compiled
    from wikitrace.curate.check import Checked
    from wikitrace.curate.status import Status
    from wikitrace.ingest import Imported
    from wikitrace.navigate.descent import Descent
    from wikitrace.navigate.grep import Matches
    from wikitrace.navigate.listing import Listing
    from wikitrace.navigate.opening import Opened
    from wikitrace.navigate.outline import Outline
    from wikitrace.search import Hit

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
        from wikitrace.navigate.listing import ls

        return ls(self._store, topic, budget=budget, everything=all)

    def open(self, ref: str, *, budget: int | None = None, page: int = 1, full: bool = False) -> Opened:
        from wikitrace.navigate.opening import open_ref

        return open_ref(self._store, ref, budget=budget, page=page, full=full)

    def descend(self, ref: str, *, budget: int | None = None) -> Descent | Outline:
        from wikitrace.navigate.descent import descend

        return descend(self._store, ref, budget=budget)

    def grep(self, text: str, *, layer: str | None = None, budget: int | None = None) -> Matches:
        from wikitrace.navigate.grep import grep

        return grep(self._store, text, layer=layer, budget=budget)

    def recall(
        self, query: str, limit: int | None = None, layer: str | None = None, gate: bool = True
    ) -> list[Hit]:
        from wikitrace.search import recall

        return recall(self._store, query, limit=limit, layer=layer, gate=gate)

    def import_runs(
        self, paths: AnyPath | Iterable[AnyPath], *, format: str | None = None, outcome: str | None = None
    ) -> Imported:
        from wikitrace.ingest import import_runs

        named = [paths] if isinstance(paths, str | os.PathLike) else paths
        return import_runs(self._store, [os.fspath(path) for path in named], format=format, outcome=outcome)

    def compile(self) -> Compiled:
        """Summarise the pending runs and distil them by rules. No model is called."""
        from wikitrace.compiler import compile_runs

        return compile_runs(self._store)

    def check(self) -> Checked:
        from wikitrace.curate.check import check

        return check(self._store)

    def status(self) -> Status:
        from wikitrace.curate.status import status

        return status(self._store)
