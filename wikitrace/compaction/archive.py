"""The originals, as a trajectory. Nothing is cut until it is on disk.

A step's key starts with the hash of its content, which is how a recovered original is checked. Every step is
`inherited`: the same run may be imported too, and must not count as evidence twice.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter
from pathlib import PurePosixPath
from typing import Any

from wikitrace.errors import NotFound, WikiError
from wikitrace.format.refs import RunKey, show_span
from wikitrace.format.text import wt
from wikitrace.importing.originals import SOURCE, altered, hash_of, original_of
from wikitrace.importing.readers.drafts import Draft, digest
from wikitrace.store import Store

_OPENING = 12  # Without a session, this many steps name the run, so a grown list lands in the same one.
_NOWHERE = "00000000"  # the run that a dry run's receipts name
_NOTE = {"kind": "system", "text": "The steps that follow are a copy, kept so that receipts can be opened."}


class Archive:
    """Steps are counted from 0 here. `steps(start)` gives those from there on."""

    def __init__(self, store: Store | None, session: str | None, steps: Callable[[int], list[Draft]]) -> None:
        self._store, self._session, self._steps = store, session, steps
        self._keys: list[str] = []
        self._repeats: Counter[str] = Counter()
        self._places: dict[str, tuple[str, int]] = {}
        self._read: dict[str, tuple[int, int]] = {}  # how many lines and bytes of each file were indexed

    def ref(self, index: int) -> str:
        run, line = self._place(index)
        return f"{run}:{line}"

    def refs(self, indexes: Iterable[int]) -> list[str]:
        """One ref, unless the steps lie on both sides of the point where a long run goes on as another."""
        runs = groupby(map(self._place, indexes), itemgetter(0))
        return [f"{run}:{show_span(map(itemgetter(1), places))}" for run, places in runs]

    def _place(self, index: int) -> tuple[str, int]:
        if self._store is None:
            return _NOWHERE, index + 3
        if index >= len(self._keys):
            self._save(self._store)
        return self._places[self._keys[index]]

    def _save(self, store: Store) -> None:
        from wikitrace.importing import import_data

        keys, repeats, lines = self._keys.copy(), self._repeats.copy(), []
        for step in self._steps(len(keys)):
            repeats[content := hash_of(step)] += 1
            keys.append(f"{content}{repeats[content]:05x}")
            lines.append({**step, "key": keys[-1], "inherited": True})
            if "call" in step:
                lines[-1]["answers"] = keys[lines[-1].pop("call")]
        self._session = self._session or digest("".join(keys[:_OPENING]))
        task = next((step.get("text") for step in lines if step["kind"] == "user"), None)
        header = {"kind": "run", "source": SOURCE, "task": task}
        with store.lock():
            done = import_data(
                store,
                [header, {**_NOTE, "key": f"{hash_of(_NOTE)}00000"}, *lines],
                session=f"{SOURCE}/{self._session}",
                format="wikitrace",
                live=bool(self._keys),
            )
            if done.skipped:
                raise WikiError(
                    f"Nothing was cut, as the originals cannot be kept: {done.skipped[0].reason}."
                )
            for run in done.runs:
                self._index(store, RunKey(run.id, PurePosixPath(run.path).parent.name))
        self._keys, self._repeats = keys, repeats

    def _index(self, store: Store, key: RunKey) -> None:
        """Another writer, or another branch of the conversation, may have taken the next lines."""
        number, offset = self._read.get(key.id, (0, 0))
        with open(store.root / key.trajectory, "rb") as file:
            file.seek(offset)
            for line in file:
                number += 1
                self._places[line.partition(b'"key":"')[2][:16].decode(errors="replace")] = key.short, number
            self._read[key.id] = number, file.tell()


def recover(store: Store, ref: str) -> list[Any]:
    """The original of each step that a receipt names: a text, a call's input, content blocks or an event."""
    from wikitrace.store.lookup import Steps, find, require_run

    found = find(store, ref)
    if not isinstance(found, Steps) or not found.span:
        raise NotFound(f"{ref} is no receipt. A receipt names steps, as 3fa9c2d4:12 does.")
    run = require_run(store, found.run)
    for number in found.span:
        if altered(run.header, run[number]):
            raise WikiError(
                f"Step {run.key.ref([number])} has changed since it was stored. Restore {run.path} "
                f"from its git history; {wt(f'open {ref}')} shows it as it is now."
            )
    return [original_of(run[number]) for number in found.span]
