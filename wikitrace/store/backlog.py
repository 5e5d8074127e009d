"""Which runs the compiler has yet to see: those whose summary is missing or covers too few steps."""

import json
from contextlib import suppress

from wikitrace.format.refs import RunKey
from wikitrace.store import files
from wikitrace.store.core import Store


def pending_runs(store: Store) -> list[RunKey]:
    """Oldest day first. Runs that were up to date at their present stamp are remembered, not read."""
    cache = store.local / "compiled.json"
    try:
        known = dict(json.loads(cache.read_bytes()))
    except (OSError, ValueError, TypeError):
        known = {}
    summaries, current, pending = store.summary_files(), {}, []
    for key, path in store.trajectory_files().items():
        stamp = files.stamp(path)
        if key in summaries and (known.get(key.id) == stamp or _covered(store, key)):
            current[key.id] = stamp
        else:
            pending.append(key)
    if current != known:
        with suppress(OSError):
            files.replace(cache, json.dumps(current).encode(), durable=False)
    return sorted(pending, key=lambda key: (key.day, key.id))


def _covered(store: Store, key: RunKey) -> bool:
    summary, run = store.summary(key), store.run(key)
    return summary is not None and (run is None or summary.steps >= len(run))
