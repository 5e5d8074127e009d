"""One compile by rules: read the new runs, summarise them, weigh what they showed, and commit."""

from collections.abc import Callable
from typing import NamedTuple

from wikitrace.compiler import Compiled
from wikitrace.compiler.rules import RULES
from wikitrace.compiler.rules.cache import Cache, Facts, open_cache
from wikitrace.compiler.rules.lesson import Sighting
from wikitrace.compiler.rules.trace import Trace
from wikitrace.compiler.rules.voting import Ballot
from wikitrace.compiler.summarize import put_summary, summarize
from wikitrace.format.summary import Summary
from wikitrace.format.text import count, inert
from wikitrace.store import Run, Store, files
from wikitrace.store.backlog import pending_runs
from wikitrace.store.change import Change
from wikitrace.store.events import log_event
from wikitrace.trust.outcomes import Outcome, later_outcomes, outcome_of

Progress = Callable[[int, int], None]


class Reading(NamedTuple):
    facts: Facts
    summary: Summary
    sightings: list[tuple[str, Sighting]]


def compile_runs(store: Store, progress: Progress) -> Compiled:
    try:
        with store.lock(), open_cache(store) as cache, store.write("") as change:
            result = _compile(change, cache, progress)
            change.message = _message(result)
    except Exception as error:
        log_event(store.root, "error", during="compile", message=str(error) or type(error).__name__)
        raise
    if change.paths:
        log_event(
            store.root,
            "compile",
            by="rules",
            runs=len(result.summaries),
            added=result.added,
            updated=result.updated,
        )
    return result


def _compile(change: Change, cache: Cache, progress: Progress) -> Compiled:
    store, later = change.store, later_outcomes(change.store)
    stamps = {
        key: f"{files.stamp(path)} {later.get(key.id, '')}" for key, path in store.trajectory_files().items()
    }
    for id in cache.runs.keys() - {key.id for key in stamps}:
        cache.forget(id)
    stale = {
        key for key, stamp in stamps.items() if key.id not in cache.runs or cache.runs[key.id].stamp != stamp
    }
    keys = sorted(stale.union(pending_runs(store)) & stamps.keys(), key=lambda key: (key.day, key.id))
    if not keys:
        return Compiled()
    subjects: set[tuple[str, str]] = set()
    for done, key in enumerate(keys, 1):
        if run := store.run(key):
            reading = _read(run, stamps[key], later)
            cache.put(reading.facts, reading.sightings)
            put_summary(change, reading.summary)
            subjects.update((rule, sighting.subject) for rule, sighting in reading.sightings)
        progress(done, len(keys))
    written = set(change.paths)
    fresh = {key.id for key in keys}
    ballot = Ballot(change, fresh, {cache.runs[id].task for id in fresh & cache.runs.keys()} - {""})
    for rule, subject in sorted(subjects):
        for lesson in RULES[rule].weigh(subject, cache.seen(rule, subject)):
            ballot.cast(lesson)
    summaries = tuple(key.id for key in keys if key.summary in written)
    return Compiled(summaries, tuple(ballot.merge.added), tuple(ballot.merge.updated), ballot.titles)


def _read(run: Run, stamp: str, later: dict[str, Outcome]) -> Reading:
    trace, outcome, about = Trace(run), outcome_of(run, later), run.header
    host = str(about.get("source", "")).removesuffix("-cli")
    task = f"{about.get('suite', host)}#{about['task_id']}" if "task_id" in about else ""
    parent = str(about.get("continues") or about.get("parent") or "")
    facts = Facts(*run.key, stamp, parent, inert(host), inert(task), outcome.evidence)
    sightings = [(name, sighting) for name, rule in RULES.items() for sighting in rule.observe(trace)]
    return Reading(facts, summarize(trace, outcome), sightings)


def _message(result: Compiled) -> str:
    runs = count(len(result.summaries), "run")
    source = f" from {runs}" if result.summaries else ""
    if result.added:
        subject = f"Learn {count(len(result.added), 'lesson')}{source}"
    elif result.updated:
        subject = f"Update {count(len(result.updated), 'lesson')}{source}"
    else:
        subject = f"Summarise {runs}"
    lists = (
        "\n".join([heading, *(f"- {result._titles.get(ref, ref)}" for ref in refs)])
        for heading, refs in (("New:", result.added), ("Updated:", result.updated))
        if refs
    )
    trailers = f"Runs: {' '.join(result.summaries)}\n" if result.summaries else ""
    return "\n\n".join([subject, *lists, f"{trailers}By: rules"])
