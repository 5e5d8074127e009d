"""Quotes earlier sessions where no page speaks: for an error, and for the names in a request."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

from wikitrace.delivery import triggers
from wikitrace.format.markup import code
from wikitrace.format.text import one_line
from wikitrace.recall.index.catalog import with_catalog
from wikitrace.store import Store

if TYPE_CHECKING:
    from wikitrace.model.failures import Problem


class Quote(NamedTuple):
    ref: str
    text: str
    signature: str = ""  # of the error that it is about


def for_error(store: Store, problems: "Iterable[Problem]") -> list[Quote]:
    """Return what was said and done when the first of these problems that has no page was got past."""
    from wikitrace.recall.index.precedents import precedent

    unknown = with_catalog(
        store, lambda db: [p for p in problems if not triggers.has_page(db, p)], skip_file_scan=True
    )
    if not unknown or not (found := precedent(store, unknown)):
        return []
    lines = [f"- A session of {found.day} got past {code(found.error)} ({found.ref}):"]
    if found.said:
        lines.append(f"  The agent said: “{one_line(found.said)}”")
    if found.did:
        did = f"wrote in {found.edited}" if found.edited else "ran"
        lines.append(f"  It {did}: {code(found.did)}")
    return [Quote(found.ref, "\n".join(lines), found.signature)]


def for_prompt(store: Store, text: str, exclude: Collection[str]) -> list[Quote]:
    """Return the conclusions of sessions that worked on rare files or symbols which a request names."""
    from wikitrace.recall.index.sessions import related_sessions

    return [Quote(one.ref, f"- {one_line(str(one))}") for one in related_sessions(store, text, exclude)]
