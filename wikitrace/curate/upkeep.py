"""What follows each compile that a command, a hook or the watcher made."""

from wikitrace.store import Store, files


def after_compile(store: Store) -> list[str]:
    """Returns a line for each thing that it changed."""
    return _tidy_if_due(store)


def _tidy_if_due(store: Store) -> list[str]:
    if not (every := store.settings["tidy.every"]):
        return []
    from wikitrace.curate.tidy import tidy

    with store.lock():
        counted = store.read(".local/compiles") or ""
        compiles = int(counted) + 1 if counted.isdecimal() else 1
        lines = tidy(store).lines() if compiles >= every else []
        files.replace(store.local / "compiles", b"%d" % (compiles if compiles < every else 0), durable=False)
    return lines
