"""One trajectory on demand. Reads call this, so it loads nothing more until a remote has trajectories."""

from wikitrace.errors import WikiError
from wikitrace.format.refs import RunKey
from wikitrace.format.text import wt
from wikitrace.store import Store, files

_PATIENCE = 60  # seconds


def fetch_run(store: Store, key: RunKey) -> str:
    """Fetch a run that is not here. If that fails, return a sentence that says where it is, or why."""
    if store.run(key) is not None:
        return ""
    subject, config = f"The trajectory of run {key.short}", store.read(".git/config") or ""
    tombstones = [row for row in store.records("forgotten") if row.get("run") == key.id]
    if not all(row.get("expired") for row in tombstones):
        return f"{subject} was forgotten."
    try:
        if "fetchable = yes" in config and _fetch(store, key):
            return ""
    except (WikiError, OSError) as error:
        return f"{subject} is not on this machine, and could not be fetched. {error}"
    if tombstones:
        return f"{subject} has expired."
    elsewhere = f", but on the one that recorded it: {wt('sync --share all')} there shares it"
    return f"{subject} is not on this machine" + elsewhere * ('[remote "origin"]' in config) + "."


def _fetch(store: Store, key: RunKey) -> bool:
    import re

    from wikitrace.store.erasing.eraser import Eraser
    from wikitrace.store.erasing.tombstones import Tombstones
    from wikitrace.store.remote.connection import Remote, sync_lock
    from wikitrace.store.remote.trajectories import SharedRuns, stored_files

    shared = SharedRuns(store, Remote.of(store.git), _PATIENCE)
    with sync_lock(store, _PATIENCE):
        shared.open()
        if key.trajectory not in (there := stored_files(shared.git, shared.tip, key.day)):
            shared.refresh()
            there = stored_files(shared.git, shared.tip, key.day)
        if key.trajectory not in there or not store.holds(key.trajectory):
            return False
        shared.download([there[key.trajectory]])
        text = Eraser(Tombstones.of(store).only_texts()).text(
            key.trajectory, shared.read(there[key.trajectory])
        )
        named = {f"trajectories/{key.day}/{name}" for name in re.findall(r"images/\w+\.\w+", text or "")}
        images = {path: id for path, id in there.items() if path in named and store.holds(path)}
        shared.download(set(images.values()))
        found = {path: shared.read(id) for path, id in images.items()} | {key.trajectory: text or ""}
        with store.lock():
            for path, content in found.items():
                if not (store.root / path).exists():
                    files.replace(store.root / path, files.encode(content))
    return True
