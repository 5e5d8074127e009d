"""Which runs the compiler has yet to see: those whose summary is missing or covers too few steps."""

from collections.abc import Mapping

from wikitrace.format.refs import RunKey
from wikitrace.store import files, state
from wikitrace.store.core import Store

_COMPILED = ".local/compiled.json"


def run_stamps(store: Store) -> dict[RunKey, int]:
    return {key: files.stamp(path) for key, path in store.trajectory_files().items()}


def pending_runs(store: Store, stamps: Mapping[RunKey, int] | None = None) -> list[RunKey]:
    """Return the runs to compile, oldest day first. One that was up to date at its stamp is not read."""
    known, summaries, current, pending = state.load(store.root / _COMPILED), store.summary_files(), {}, []
    for key, stamp in (run_stamps(store) if stamps is None else stamps).items():
        if key in summaries and (known.get(key.id) == stamp or _covered(store, key)):
            current[key.id] = stamp
        else:
            pending.append(key)
    if current != known:
        state.try_save(store.root / _COMPILED, current)
    return sorted(pending, key=lambda key: (key.day, key.id))


def note_compiled(store: Store, stamps: Mapping[RunKey, int]) -> None:
    """Remember that these runs have just been summarised, so that no one need look into them again."""
    state.try_save(
        store.root / _COMPILED,
        state.load(store.root / _COMPILED) | {key.id: stamp for key, stamp in stamps.items()},
    )


def _covered(store: Store, key: RunKey) -> bool:
    summary, run = store.summary(key), store.run(key)
    return summary is not None and (run is None or summary.steps >= len(run))
