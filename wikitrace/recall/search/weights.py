"""What each signal adds to a page's rank. `Hit.signals` holds the signals under the same names."""

import math

from wikitrace.store import Store, state

LEARNED = ".local/weights.json"

WEIGHTS = {
    "words": 1.0,  # BM25, as a share of the best candidate's
    "coverage": 1.0,  # how much of the query the page holds
    "cue": 0.6,  # how much of the page's title or `when` the query holds
    "error": 1.0,  # the query holds an error that the page cites
    "files": 0.3,  # the page is about a file in play
    "tools": 0.2,  # the page is about a tool in play
    "topic": 0.1,  # the query leads down the page's branch of the topic tree
    "standing": 0.2,  # recurrence, status and flags
    "meaning": 1.5,  # closeness of embeddings, with `recall.embed`
}


def weights(store: Store) -> dict[str, float]:
    """Return the weights. With `recall.learn_weights`, each sound learned value replaces its default."""
    if not store.settings["recall.learn_weights"]:
        return WEIGHTS
    path = store.root / LEARNED
    sound = (
        state.load_as(path, lambda saved: {name: float(saved[name]) for name in WEIGHTS if name in saved})
        or {}
    )
    return WEIGHTS | {name: value for name, value in sound.items() if math.isfinite(value) and value >= 0}
