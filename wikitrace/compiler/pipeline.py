"""One compile by rules: read the new runs, summarise them, weigh what they showed, and commit."""

import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from wikitrace.compiler import Compiled
from wikitrace.compiler.rules import RULES, contrasts
from wikitrace.compiler.rules.cache import Cache, Facts, drop_cache, open_cache
from wikitrace.compiler.rules.lesson import Sighting
from wikitrace.compiler.rules.voting import Ballot
from wikitrace.compiler.summarize import put_parting, put_summary, summarize
from wikitrace.compiler.waiting import resolve_waiting
from wikitrace.format.refs import RunKey
from wikitrace.format.summary import Summary
from wikitrace.format.text import count, inert, one_line
from wikitrace.model.trace import Trace
from wikitrace.search.session_index import Entry, Indexer, entry_of
from wikitrace.store import Run, Store
from wikitrace.store.backlog import note_compiled, pending_runs, run_stamps
from wikitrace.store.change import Change, retrying
from wikitrace.store.events import log_event
from wikitrace.store.lineage import parent_of, task_of
from wikitrace.store.workers import spread
from wikitrace.trust.outcomes import Outcome, later_outcomes, outcome_of

Progress = Callable[[int, int], None]


class Reading(NamedTuple):
    facts: Facts
    summary: Summary
    sightings: list[tuple[str, Sighting]]
    entry: Entry


def compile_runs(store: Store, progress: Progress) -> Compiled:
    try:
        with store.lock():
            try:
                return _commit(store, progress)
            except sqlite3.DatabaseError:
                drop_cache(store)
            try:
                return _commit(store, progress)
            except sqlite3.OperationalError as error:  # with a new cache, the fault is the disk's
                raise OSError(str(error)) from error
    except Exception as error:
        log_event(store.root, "error", where="compile", message=str(error) or type(error).__name__)
        raise


@retrying
def _commit(store: Store, progress: Progress) -> Compiled:
    with open_cache(store) as cache, store.write("") as change:
        later, stamps = later_outcomes(store), run_stamps(store)
        unread = _unread(store, cache, stamps, later)
        result = _compile(change, cache, unread, later, progress) if unread else Compiled()
        change.message = _message(result)
    if change.paths:
        note_compiled(store, {key: stamps[key] for key in unread})
        log_event(
            store.root,
            "compile",
            by="rules",
            runs=len(result.summaries),
            added=result.added,
            updated=result.updated,
        )
    return result


def _compile(
    change: Change, cache: Cache, unread: dict[RunKey, str], later: dict[str, Outcome], progress: Progress
) -> Compiled:
    subjects: set[tuple[str, str]] = set()
    indexer = Indexer(change.store)
    with spread(_read, [(change.store.root, key, stamp, later) for key, stamp in unread.items()]) as readings:
        for done, reading in enumerate(readings, 1):
            cache.put(reading.facts, reading.sightings)
            put_summary(change, reading.summary)
            indexer.add(reading.entry)
            subjects.update((rule, sighting.subject) for rule, sighting in reading.sightings)
            progress(done, len(unread))
    indexer.flush()
    ballot = Ballot(change, cache, {key.id for key in unread})
    for rule, subject in sorted(subjects):
        seen = cache.seen(rule, subject)
        if rule in RULES:
            for lesson in RULES[rule].weigh(subject, seen):
                ballot.cast(lesson)
        else:
            for parting in contrasts.partings([item for item in seen if ballot.is_news(item.by)]):
                put_parting(change, parting.failed.by.run, contrasts.told(parting))
    merge = ballot.merge
    resolve_waiting(merge, list(unread))
    written, pages = set(change.paths), map(merge.page, (*merge.added, *merge.updated))
    summaries = tuple(key.id for key in unread if key.summary in written)
    return Compiled(summaries, tuple(merge.added), tuple(merge.updated), {p.ref: p.title for p in pages if p})


def _unread(
    store: Store, cache: Cache, stamps: dict[RunKey, int], later: dict[str, Outcome]
) -> dict[RunKey, str]:
    """With their stamps, oldest day first. A run that another author has summarised is still unread."""
    for id in cache.runs.keys() - {key.id for key in stamps}:
        cache.forget(id)
    pending, unread = set(pending_runs(store, stamps)), []
    for key, number in stamps.items():
        stamp, known = f"{number} {later.get(key.id, '')}", cache.runs.get(key.id)
        if known is None or known.stamp != stamp or key in pending:
            unread.append((key.day, key, stamp))
    return {key: stamp for _, key, stamp in sorted(unread)}


def _read(root: Path, key: RunKey, stamp: str, later: dict[str, Outcome]) -> Reading:
    run = Run(key, root / key.trajectory)
    trace, outcome, about = Trace(run), outcome_of(run, later), run.header
    host = str(about.get("source", "")).removesuffix("-cli")
    facts = Facts(
        *run.key, stamp, inert(parent_of(about)), inert(host), inert(task_of(about)), outcome.evidence
    )
    found = [(name, sighting) for name, rule in RULES.items() for sighting in rule.observe(trace)]
    found += (("contrast", sighting) for sighting in contrasts.observe(trace))
    sightings = [(name, item._replace(subject=one_line(inert(item.subject), 200))) for name, item in found]
    return Reading(facts, summarize(trace, outcome), sightings, entry_of(trace))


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
