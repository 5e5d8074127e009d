"""What passes between a rule's two halves: one reads a run, the other weighs what all runs showed."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from wikitrace.format.refs import RunKey
from wikitrace.learn.pages.merge import Proposal
from wikitrace.model.failures import is_commonplace


class Observation(NamedTuple):
    """What one run shows. All the observations of a rule's `subject` are weighed together."""

    subject: str
    steps: Sequence[int]
    quote: str
    facts: dict[str, Any]  # JSON


class Witness(NamedTuple):
    run: RunKey
    family: str  # shared by a run, its forks and its continuations, which have one vote between them
    host: str
    task: str  # the same for runs of one task, or nothing
    outcome: str
    person: str  # the login name of whoever ran it, or nothing


class RunObservation(NamedTuple):
    by: Witness
    steps: Sequence[int]
    quote: str
    facts: dict[str, Any]


class Lesson(NamedTuple):
    page: Proposal  # without citations
    support: Sequence[RunObservation]
    against: Sequence[RunObservation] = ()
    ready: bool = True  # there is enough to start a page; one that exists is kept up to date anyway


def one_per_family(seen: Iterable[RunObservation]) -> list[RunObservation]:
    """The first of each family."""
    first: dict[str, RunObservation] = {}
    for item in seen:
        first.setdefault(item.by.family, item)
    return list(first.values())


def mostly_failed(support: Iterable[RunObservation], against: Iterable[RunObservation]) -> bool:
    """Tell whether a remedy was in vain in more sessions than it helped."""
    helped = {item.by.family for item in support}
    return len({item.by.family for item in against} - helped) > len(helped)


def ranked(seen: Iterable[RunObservation], value: Callable[[RunObservation], Any]) -> list[Any]:
    """The values that these runs show, commonest first. The order in which they came makes no difference."""
    votes = Counter(item for item, _ in {(value(one), one.by.family) for one in seen})
    return sorted(filter(None, votes), key=lambda item: (-votes[item], len(str(item)), item))


def facts(seen: Iterable[RunObservation], name: str) -> list[Any]:
    return ranked(seen, lambda item: item.facts.get(name))


def error_triggers(seen: Iterable[RunObservation]) -> tuple[str, ...]:
    """Return the words of the commonest two errors, unless any program may print them."""
    distinct = {words.casefold(): words for words in facts(seen, "trigger")[:2] if not is_commonplace(words)}
    return tuple(distinct.values())


def listed(items: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if len(items) > 1 else "".join(items)
