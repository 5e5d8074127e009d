"""Finds the page that holds a theme, under its own key or under that of another rule."""

from wikitrace.format.page import LISTED
from wikitrace.learn.pages.merge import Merge
from wikitrace.learn.themes.theme import Theme


def is_known(merge: Merge, key: str) -> bool:
    """Tell whether a key has a page, or had one that was deleted or forgotten."""
    return bool(merge.ref_of(key)) or merge.forgot(key)


def is_taken(merge: Merge, theme: Theme) -> bool:
    """Tell whether a theme's lesson is kept under another key, or was removed on purpose under one."""
    for key in () if merge.ref_of(theme.key) else theme.old_keys:
        page = merge.page(merge.ref_of(key))
        if not is_known(merge, key) or (page and page.outdated):
            continue
        if page is None or page.status not in LISTED or key in theme.twin_keys:
            return True
    return False


def page_of(merge: Merge, theme: Theme) -> str:
    """Return the ref of the listed page that holds a theme, or nothing."""
    pages = (merge.page(ref) for key in (theme.key, *theme.twin_keys) if (ref := merge.ref_of(key)))
    return next((page.ref for page in pages if page and page.status in LISTED), "")
