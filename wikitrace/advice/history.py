"""What memory holds about one file: the runs that touched it and the lessons that name it."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from wikitrace.format.page import LISTED
from wikitrace.format.text import one_line
from wikitrace.search.cache import Db
from wikitrace.search.sessions import Touch, touches, with_sessions
from wikitrace.store import Store
from wikitrace.trust.flags import flags_of, named_files, standing
from wikitrace.trust.outcomes import later_outcomes

LATEST = 5
_VERBS = ("edited", "read", "used", "failed")
_MOST_STEPS = 6


@dataclass(frozen=True)
class Use:
    ref: str  # the run's last steps that name the file, its edits first
    day: str
    task: str
    outcome: str
    did: dict[str, int]  # how many calls `read`, `edited` or `used` it, and how many `failed`


@dataclass(frozen=True)
class Lesson:
    ref: str
    title: str
    flags: list[str]


def lessons(store: Store, path: str) -> list[Lesson]:
    """Best first. A page names a file by its path or by any last part of it."""
    name = posixpath.basename(path)
    found = []
    for ref in store.page_files():
        if name in (store.read(f"insights/{ref}.md") or "") and (page := store.page(ref)):
            words = _mentions(" ".join([page.title, page.when, page.body, *page.front.items("paths")]), name)
            named = path in named_files(page) or any(
                f"/{path}".endswith("/" + w.removeprefix("./")) for w in words
            )
            if named and page.status in LISTED:
                flags = flags_of(store, page)
                found.append((-standing(page, flags), ref, Lesson(ref, page.title, list(flags))))
    return [lesson for *_, lesson in sorted(found)]


def _mentions(text: str, name: str) -> Iterator[str]:
    """Each path in the text that ends in this name."""
    for match in re.finditer(re.escape(name) + r"(?![\w/-]|\.\w)", text):
        folder = re.split(r"[^\w./~@+-]", text[max(0, match.start() - 300) : match.start()])[-1]
        if folder[-1:] in ("", "/"):
            yield folder + name


def uses(store: Store, path: str) -> list[Use]:
    """Return the latest runs whose calls name the file, and then every earlier one that edited it."""
    labels = later_outcomes(store)

    def use(db: Db, touch: Touch) -> Use:
        title, outcome = db.execute("SELECT title, outcome FROM runs WHERE run = ?", (touch.run,)).fetchone()
        steps = sorted((verb == "edited", step) for verb, calls in touch.steps.items() for step in calls)
        return Use(
            ref=touch.key.ref(step for _, step in steps[-_MOST_STEPS:]),
            day=touch.key.day,
            task=one_line(title, 80),
            outcome=labels[touch.key.id].value if touch.key.id in labels else outcome,
            did={verb: len(touch.steps[verb]) for verb in _VERBS if verb in touch.steps},
        )

    def read(db: Db) -> list[Use]:
        touched = touches(store, db, path)
        earlier = (touch for touch in touched[LATEST:] if "edited" in touch.steps)
        return [use(db, touch) for touch in (*touched[:LATEST], *earlier)]

    return with_sessions(store, read)
