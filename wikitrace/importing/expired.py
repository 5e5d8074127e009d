"""Sessions whose trajectories expired. One that was resumed since is stored again, whole."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from wikitrace.format.refs import RunKey
from wikitrace.importing.readers import Run
from wikitrace.importing.trajectory import locate, next_part
from wikitrace.store import Store
from wikitrace.store.records import Row


def expired_lengths(rows: Iterable[Row]) -> dict[str, int]:
    """Return how many steps each run had when it last expired, or 0 if no tombstone says."""
    lengths: dict[str, int] = {}
    for row in (row for row in rows if row.get("expired")):
        run, steps = str(row.get("run")), row.get("steps")
        lengths[run] = max(lengths.get(run, 0), steps if isinstance(steps, int) else 0)
    return lengths


def known_steps(store: Store, key: RunKey) -> int:
    """Return the length of a run, by its trajectory here or its summary, whichever is greater."""
    summary = store.summary(key)
    return max(summary.steps if summary else 0, len(store.run(key) or ()))


class Expired:
    def __init__(self, store: Store, tombstones: list[Row]) -> None:
        self._store, self._rows, self._lengths = store, tombstones, expired_lengths(tombstones)

    def admit(self, run: Run) -> Run | None:
        """Return a run to be stored, or None if it expired and has gained nothing since."""
        parts, id = [], run.header["id"]
        while self._lengths and (id in self._lengths or locate(self._store, id)):
            parts.append(id)
            id = next_part(id)
        if all(locate(self._store, id) for id in parts):
            return run
        keys = (key for key in self._store.summary_files() if key.id in parts)
        lengths = {key.id: known_steps(self._store, key) for key in keys}
        had = sum(max(self._lengths.get(id, 0) or lengths.get(id, 0), 1) - 1 for id in parts)  # less line 1
        read, seen = [], set()
        for step in run.steps:
            read.append(step)
            seen.add(step["key"])
            if len(seen) > had:
                self._note_lengths({id: n for id, n in lengths.items() if self._lengths.get(id) == 0})
                return replace(run, steps=chain(read, run.steps))
        return None

    def _note_lengths(self, lengths: dict[str, int]) -> None:
        """Complete the tombstones that give no length, or they would take the longer run too."""
        if lengths:
            with self._store.write("Note the length at which a resumed run had expired") as change:
                for row in self._rows:
                    if row.get("expired") and (steps := lengths.get(str(row.get("run")))):
                        change.record("forgotten", {**row, "steps": steps})
