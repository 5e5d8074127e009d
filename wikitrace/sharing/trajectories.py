"""Sync's turn with the trajectories: forget there what is forgotten here, join copies, and publish."""

from wikitrace.format.refs import RunKey
from wikitrace.importing import commit_runs
from wikitrace.sharing.run_copies import adopt, moves_receipts
from wikitrace.sharing.sweep import eraser_for
from wikitrace.store import Store, files
from wikitrace.store.erasing.eraser import Eraser
from wikitrace.store.erasing.tombstones import Tombstones
from wikitrace.store.remote.trajectories import SharedRuns, stored_files

_WORTH_DROPPING = 8 << 20  # bytes sent; past this, the cache's second copy of them is worth a fetch to lose


def exchange(store: Store, shared: SharedRuns, tombstones: Tombstones) -> int:
    """Bring the remote's trajectories in step, and return how many were sent: none unless all is shared."""
    publishing = shared.remote.share == "all"
    if not (shared.tip or publishing):
        return 0
    theirs, ours, marks = stored_files(shared.git, shared.tip), _ours(store), shared.marks()
    eraser, due = eraser_for(store, tombstones, {*theirs, *ours}), tombstones.without(marks)
    if due.ids:
        shared.condemn()
    # An expired run that is there again was sent by someone who knows it to be cited or resumed.
    edits = _forget(
        shared, theirs, eraser_for(store, tombstones.unexpired() | due, theirs), scrub=bool(due.texts)
    )
    theirs = {path: id for path, old in theirs.items() if (id := edits.get(path, old))}
    twice = {path: id for path, id in theirs.items() if ours.get(path, id) != id and path.endswith(".jsonl")}
    shared.download(set(twice.values()))
    with store.lock():
        joined = _join(store, shared, twice, eraser) if twice else []
        ours = _ours(store) if publishing else {}
        new = [path for path, id in ours.items() if id != theirs.get(path) and not eraser.drops(path)]
        # A run that was stored after the look above may have a copy there that we have yet to join.
        new = [path for path in new if path in joined or path not in theirs]
        edits |= _copies(store, shared, new) if new else {}
        size = sum((store.root / path).stat().st_size for path in new)
    if edits or (shared.tip and due.ids):
        shared.publish(edits, marks | tombstones.ids, purge=bool(shared.tip and due.purges().ids))
    if size > _WORTH_DROPPING:
        shared.condemn()
    return sum(path.endswith(".jsonl") for path in new)


def _ours(store: Store) -> dict[str, str]:
    commit_runs(store)
    return stored_files(store.trajectories_git, store.trajectories_git.resolve("HEAD"))


def _forget(
    shared: SharedRuns, theirs: dict[str, str], eraser: Eraser, *, scrub: bool
) -> dict[str, str | None]:
    edits: dict[str, str | None] = {path: None for path in theirs if eraser.drops(path)}
    searched = {
        path: id for path, id in theirs.items() if scrub and path.endswith(".jsonl") and path not in edits
    }
    shared.download(set(searched.values()))
    for path, id in searched.items():
        if (text := shared.read(id)) != (clean := eraser.text(path, text)):
            edits[path] = shared.add_text(clean or "")
    return edits


def _join(store: Store, shared: SharedRuns, twice: dict[str, str], eraser: Eraser) -> list[str]:
    """Join each run of which both sides have a copy, and return the paths of those that could be."""
    joined = []
    with store.write("Join the copies of runs that two machines stored") as change:
        for path, id in twice.items():
            _, day, name = path.removesuffix(".jsonl").split("/")
            kept, ours = eraser.text(path, shared.read(id)) or "", change.read(path) or ""
            if not moves_receipts(kept, ours):
                adopt(change, RunKey(name, day), kept, ours)
                joined.append(path)
    return joined


def _copies(store: Store, shared: SharedRuns, paths: list[str]) -> dict[str, str]:
    """Put files in the cache, and return their blobs.

    A line that a killed import left unfinished stays here.
    """
    ids = shared.add_files(paths)
    for path in paths:
        with open(store.root / path, "rb") as file:
            file.seek(max(file.seek(0, 2) - 1, 0))
            if path.endswith(".jsonl") and file.read() != b"\n":
                file.seek(0)
                ids[path] = shared.add_text(files.decode(b"".join(file.read().rpartition(b"\n")[:2])))
    return ids
