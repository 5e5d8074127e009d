"""A theme: one thing that came up in several independent sessions."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from wikitrace.format.refs import RunKey
from wikitrace.format.steps import text_of
from wikitrace.format.text import one_line
from wikitrace.learn.rules.lesson import Lesson, RunObservation
from wikitrace.model.account import gist_of
from wikitrace.model.shell import Command
from wikitrace.model.trace import Trace
from wikitrace.model.words import likeness, term_set

HasKey = Callable[[str], bool]  # whether a lesson's key has a page, or once had one

PERSONS_TURN = 5  # what it costs a person to say a thing again, in an agent's calls
_CONCLUSION = 300  # characters


class Occurrence(NamedTuple):
    """One session's part in a theme. Each text is the run's own words, found at the step beside it."""

    run: RunKey
    steps: Sequence[int]
    who: str  # the login name of the session's person, if it is known
    quote: str  # the error, the person's sentence or the command
    said: str = ""  # what the agent said about it, or concluded
    said_at: int = 0
    did: str = ""  # the edit or command after which an error went away
    did_at: int = 0


class Theme(NamedTuple):
    kind: str  # failure, request, procedure, subject or cause
    key: str  # the key of its page, whether or not it has one
    text: str
    occurrences: list[Occurrence]  # one for each session, the most telling first
    cost: float  # about how many calls its repeats have wasted
    lesson: Lesson | None = None  # if it is worth a page with no author
    old_keys: tuple[str, ...] = ()  # under which some of it may have been deleted or forgotten
    twin_keys: tuple[str, ...] = ()  # those of them whose page would cover most of its sessions
    page: str = ""
    is_slip: bool = False  # a mistyped call or a fault in the code in hand, which memory cannot prevent

    @property
    def sessions(self) -> int:
        return len(self.occurrences)

    def stored(self) -> "Theme":
        """Return it without its lesson, which leaves plain JSON."""
        return self._replace(lesson=None)

    @staticmethod
    def restored(row: list[Any]) -> "Theme":
        theme = Theme(*row)
        seen = [Occurrence(RunKey(*run), *rest) for run, *rest in row[3]]
        return theme._replace(occurrences=seen)


def conclusion_after(trace: Trace, step: int) -> dict[str, object]:
    """Return, as an observation's `said` and `said_at`, the agent's last words in a step's turn."""
    last = 0
    for number in trace.talk[bisect_right(trace.talk, step) :]:
        if trace.steps[number]["kind"] == "user":
            break
        last = number if trace.steps[number]["kind"] == "assistant" else last
    said = gist_of(text_of(trace.steps[last]), _CONCLUSION) if last else ""
    return {"said": said, "said_at": last if said else 0}


def as_typed(trace: Trace, command: Command) -> str:
    """Return a command on one short line, without the message or script that it carries."""
    words = ("…" if "\n" in word or "<<" in word else word for word in command.typed)
    return one_line(trace.relative(" ".join(words)), 100)


def occurrence_of(seen: RunObservation) -> Occurrence:
    told = {name: seen.facts[name] for name in ("said", "said_at", "did", "did_at") if name in seen.facts}
    return Occurrence(seen.by.run, seen.steps, seen.by.person, seen.quote, **told)


def most_typical_first(
    seen: Iterable[RunObservation], text: Callable[[RunObservation], str], sample: int = 40
) -> list[RunObservation]:
    """Order observations by how much their text has in common with that of the other sessions."""
    items = sorted(seen, key=lambda item: (item.by.run.day, item.by.run.id, item.steps[0]), reverse=True)
    words = [term_set(text(item)) for item in items]
    others = [(item.by.family, terms) for item, terms in zip(items, words, strict=True) if terms][:sample]

    def typicality(at: int) -> float:
        family = items[at].by.family
        shared = sum(likeness(words[at], terms) for other, terms in others if other != family)
        return shared + 0.001 * bool(words[at])

    return [items[at] for at in sorted(range(len(items)), key=typicality, reverse=True)]
