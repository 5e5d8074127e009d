"""The index, which is only a cache, and ranking. Names load on first use, because hooks must start fast."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from wikitrace.recall.search.hit import Hit, render_hits
    from wikitrace.recall.search.ranking import recall

__all__ = ["Hit", "recall", "render_hits"]

_HOMES = {
    "Hit": "hit",
    "recall": "ranking",
    "render_hits": "hit",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)
