"""Each time that a theme came up again in a replayed history, and whether memory had spoken of it first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wikitrace.evaluate.rehearsal import Heard
from wikitrace.format.markup import with_refs
from wikitrace.format.refs import RunKey
from wikitrace.learn.themes import Occurrence, Theme


@dataclass(frozen=True)
class Recurrence:
    kind: str  # of its theme, as in `wt repeats`
    text: str
    ref: str  # where it came up again
    told: bool  # by then the session had heard its page, or a quote of an earlier time


def recurrences(themes: Iterable[Theme], heard: dict[RunKey, list[Heard]]) -> Iterator[Recurrence]:
    """Yield one for each session of a theme but its first. `heard` holds the runs in the order of play."""
    order = {key: number for number, key in enumerate(heard)}
    for theme in (theme for theme in themes if not theme.is_slip):
        played = [one for one in theme.occurrences if one.run in order]
        names = {theme.key, *theme.old_keys, *(one.run.ref(one.steps) for one in played)}
        names |= {one.run.ref([one.said_at]) for one in played if one.said_at}
        for one in sorted(played, key=lambda one: order[one.run])[1:]:
            told = any(said.name in names and _in_time(theme, one, said) for said in heard[one.run])
            yield Recurrence(theme.kind, with_refs(theme.text), one.run.ref(one.steps), told)


def _in_time(theme: Theme, occurrence: Occurrence, said: Heard) -> bool:
    """A failure's remedy may come with the failure. A person who has asked again has paid already."""
    if theme.kind == "failure":
        return said.whole and said.step <= occurrence.steps[0]
    return said.step < occurrence.steps[0]
