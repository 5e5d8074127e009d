"""Reads runs for what the rules and themes see in them, and knows which runs the cache has yet to see."""

from collections.abc import Iterator
from contextlib import contextmanager

from wikitrace.format.refs import RunKey
from wikitrace.format.text import one_line, strip_controls
from wikitrace.learn.rules import RULES, contrasts
from wikitrace.learn.rules.cache import Cache, Facts, copy_of_cache
from wikitrace.learn.rules.lesson import Observation
from wikitrace.learn.themes import KINDS
from wikitrace.model.passages import person_of
from wikitrace.model.trace import Trace
from wikitrace.store import Run, Store
from wikitrace.store.backlog import run_stamps
from wikitrace.store.lineage import parent_of, task_of
from wikitrace.trust.outcomes import Outcome, later_outcomes, outcome_of

CONTRAST = "contrast"


def observe(trace: Trace, stamp: str, outcome: Outcome) -> tuple[Facts, list[tuple[str, Observation]]]:
    """Return what the cache keeps of a run: its facts, and each observation with the name of its finder."""
    about = trace.header
    host = str(about.get("source", "")).removesuffix("-cli")
    names = map(strip_controls, (parent_of(about), host, task_of(about), outcome.evidence, person_of(about)))
    finders = {name: rule.observe for name, rule in RULES.items()}
    finders |= {name: kind.observe for name, kind in KINDS.items()}
    finders[CONTRAST] = contrasts.observe
    observations = [
        (name, observation._replace(subject=one_line(strip_controls(observation.subject), 200)))
        for name, find in finders.items()
        for observation in find(trace)
    ]
    return Facts(*trace.run.key, stamp, *names), observations


def unseen_runs(cache: Cache, stamps: dict[RunKey, int], later: dict[str, Outcome]) -> dict[RunKey, str]:
    """Drop the runs that are gone from the cache, and return those that it lacks, with their stamps."""
    for id in cache.runs.keys() - {key.id for key in stamps}:
        cache.forget(id)
    current = {key: stamp_of(number, later.get(key.id)) for key, number in stamps.items()}
    known = {id: run.stamp for id, run in cache.runs.items()}
    return {key: stamp for key, stamp in current.items() if known.get(key.id) != stamp}


def stamp_of(file_stamp: int, later: Outcome | None) -> str:
    """Return a text that changes when a trajectory or its later outcome does."""
    return f"{file_stamp} {later or ''}"


@contextmanager
def up_to_date_copy(store: Store) -> Iterator[Cache]:
    """Yield a private copy of the cache that has seen every run. Only a compile changes the cache itself."""
    with copy_of_cache(store) as cache:
        later = later_outcomes(store)
        for key, stamp in unseen_runs(cache, run_stamps(store), later).items():
            run = Run(key, store.root / key.trajectory)
            cache.put(*observe(Trace(run), stamp, outcome_of(run, later)))
        yield cache
