"""What a session hears at its start: core.md, the `always` lessons whole, then the best titles."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from wikitrace.delivery.lessons import Lesson, Lessons
from wikitrace.format.text import count, tokens, wt
from wikitrace.navigate.listing import core_text
from wikitrace.search import catalog
from wikitrace.search.cache import Db
from wikitrace.search.catalog import Candidate
from wikitrace.store import Store

_ALWAYS_TOKENS = 1000  # of one lesson's body
_SHORTEST_LINE = 8  # tokens
_FADING_DAYS = 60  # a lesson that has not come up for so long has lost 1 of its worth, and loses no more
_LENGTH = 0.5  # what a page loses, times the logarithm of its line's length
_CROWDING = 0.25  # what a page loses, times the logarithm of how many of its topic come before it


class Opening(NamedTuple):
    text: str
    refs: list[str]
    whole: list[str]  # the refs of which nothing is left to say


def opening(store: Store, host: str, budget: int, known: Collection[str] = ()) -> Opening:
    """Return the start for a window, within `budget` tokens."""
    core = core_text(store, budget // 2)
    lessons = Lessons(store, host, known=known)

    def read(db: Db) -> tuple[list[Candidate], set[str], int]:
        ranked = _ranked(db)
        pages = (page for number in ranked for page in catalog.candidates(db, [number]).values())
        sql = "SELECT name FROM openers JOIN files USING (id) WHERE tier = ?"
        always = {ref for (ref,) in db.execute(sql, (catalog.ALWAYS,))}
        return list(islice(lessons.offered(db, pages), budget // _SHORTEST_LINE)), always, len(ranked)

    pages, always, total = catalog.with_catalog(store, read)
    current = (lessons.lesson(page) for page in pages if catalog.is_current(store, page))
    entries, whole = _fit(current, always, budget - tokens(core) - tokens(_footer(total)))
    lines = [*entries.values(), _footer(total - len(entries))] if entries else []
    return Opening("\n\n".join(filter(None, [core, "\n".join(lines)])), list(entries), whole)


def _ranked(db: Db) -> list[int]:
    """The pages that a start may name, best first: by tier, then by worth and recency, across topics."""
    sql = "SELECT id, name, tier, worth, day, length(name || title) FROM openers JOIN files USING (id)"
    rows = db.execute(sql).fetchall()
    today = max((row[4] for row in rows), default=0)
    by_loss = []
    for number, ref, tier, worth, day, size in rows:
        fading = min((today - (day or today)) / _FADING_DAYS, 1)
        by_loss.append((tier, fading + _LENGTH * math.log(size) - worth, ref, number))
    before: Counter[tuple[int, str]] = Counter()
    spread = []
    for tier, loss, ref, number in sorted(by_loss):
        topic = tier, ref.rpartition("/")[0]
        before[topic] += 1
        spread.append((tier, loss + _CROWDING * math.log(before[topic]), ref, number))
    return [number for *_, number in sorted(spread)]


def _fit(lessons: Iterator[Lesson], always: set[str], left: int) -> tuple[dict[str, str], list[str]]:
    """Each entry that fits, and the refs that are said whole. Every `always` title comes before any body."""
    entries: dict[str, str] = {}
    whole: list[str] = []
    owed: list[Lesson] = []

    def add(lesson: Lesson, text: str) -> bool:
        nonlocal left
        if (cost := tokens(f"{text}\n")) > left:
            return False
        left -= cost
        entries[lesson.ref] = entries.get(lesson.ref, "") + text
        return True

    def add_bodies() -> None:
        whole.extend(lesson.ref for lesson in owed if add(lesson, lesson.body(_ALWAYS_TOKENS)))
        owed.clear()

    for lesson in lessons:
        if lesson.ref not in always:
            add_bodies()
        if not add(lesson, f"{lesson.ref}: {lesson.heading}"):
            break
        if lesson.ref in always:
            owed.append(lesson)
    add_bodies()
    return entries, whole


def _footer(omitted: int) -> str:
    more = f" {wt('recall QUERY')} searches {count(omitted, 'more lesson')}." if omitted else ""
    return (
        f"{wt('open PAGE')} prints a lesson. {wt('descend PAGE')} shows its proof: check a flagged one.{more}"
    )
