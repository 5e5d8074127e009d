"""Ranking single steps, each with its neighbours and its run: an answer rarely repeats the question."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from wikitrace.model.words import term_set
from wikitrace.search import step_index as index
from wikitrace.search.cache import Db
from wikitrace.search.dates import asks_time
from wikitrace.search.found import Found
from wikitrace.search.postings import Postings, RunMatch, read_postings
from wikitrace.search.query import Query
from wikitrace.search.step_text import Place, says, show_step, text_at
from wikitrace.store import Store

# What a term counts for in a step nearby, by distance. After a question, the step is its answer.
_AROUND = ((-2, 0.2), (-1, 0.3), (1, 0.2), (2, 0.15))
_ANSWER = 0.3
_NEAR = 0.7  # towards coverage, for any of them
_WEIGHTS = {"words": 1.0, "run": 0.4, "literal": 1.0, "meaning": 1.1}
_USUAL = 20  # terms in a step
_SEEDS = 7  # for each hit wanted, the steps that are scored with their neighbours
_READ = 20  # steps that are read to see whether they hold the query letter for letter
_POOL = 1000  # steps of the best runs that are compared by meaning

Key = tuple[int, int]  # a run's number in the index, and a step's in the run


class Scored(NamedTuple):
    place: Place
    signals: dict[str, float]
    held: list[str]
    digest: int

    @property
    def rank(self) -> float:
        return (
            sum(weight * self.signals.get(name, 0) for name, weight in _WEIGHTS.items())
            * self.signals["kind"]
        )


def find_steps(store: Store, query: Query, limit: int) -> list[Found]:
    def read(db: Db) -> tuple[Postings, dict[int, index.Facts]]:
        postings = read_postings(db, list(query.words), query.runs, limit)
        return postings, {run: index.read_facts(db, run) for run in postings.runs}

    postings, facts = index.with_steps(store, read, query.runs)
    if query.runs:
        for run, match in postings.runs.items():
            for steps in match.steps.values():
                steps -= {n for n in steps if not facts[run].voices[n] & index.SPOKEN}
    wanted = set(_seeds(postings, _SEEDS * max(limit, 5)))
    near = _by_meaning(store, query, postings, facts, wanted) if query.embed else {}
    wanted |= set(heapq.nlargest(_SEEDS * 10, near, key=near.__getitem__))
    scored = _score(query, postings, facts, wanted)
    if near:
        from wikitrace.search.meaning import spread

        for key, meaning in spread(near).items():
            if key in scored:
                scored[key].signals.update(meaning=meaning, cosine=near[key])
    for step in heapq.nlargest(_READ, scored.values(), key=lambda step: step.signals["coverage"]):
        if step.signals["coverage"] > _NEAR and says(store, step.place, query):
            step.signals["literal"] = 1
    once = {step.digest: step for step in sorted(scored.values(), key=lambda step: (step.rank, step.place))}
    return [_found(store, query, step) for step in once.values()]


def _seeds(postings: Postings, count: int) -> Iterator[Key]:
    scores: dict[Key, float] = {}
    for run, match in postings.runs.items():
        day = sum(postings.weights[term] for term, steps in match.steps.items() if 0 in steps)
        own: dict[int, float] = defaultdict(float)
        for term, steps in match.steps.items():
            for number in steps:
                own[number] += postings.weights[term]
        scores |= {
            (run, number): score + day * bool(number) + match.score / 2 for number, score in own.items()
        }
    for run, number in heapq.nlargest(count, scores, key=scores.__getitem__):
        yield from ((run, other) for other in range(number - 2, number + 3))


def _score(
    query: Query, postings: Postings, facts: dict[int, index.Facts], keys: set[Key]
) -> dict[Key, Scored]:
    best_run = max((match.score for match in postings.runs.values()), default=0) or 1
    actors = {actor for match in postings.runs.values() for actor in match.actors}
    named, when = {actor for actor in actors if term_set(actor) & query.words.keys()}, asks_time(query.text)
    scored = {}
    for run, n in keys:
        match, known = postings.runs[run], facts[run]
        if known.has(n):
            voice, size = known.voices[n], known.sizes[n]
            words, coverage, held = _measure(postings.weights, match, known, n)
            kind = _kind(voice, size, match.actors[voice // index.ACTOR] in named, when)
            signals = {"words": words, "coverage": coverage, "run": match.score / best_run, "kind": kind}
            scored[run, n] = Scored(_place(match, known, n), signals, held, known.digests[n])
    best = max((step.signals["words"] for step in scored.values()), default=0) or 1
    for step in scored.values():
        step.signals["words"] /= best
    return scored


def _place(match: RunMatch, facts: index.Facts, n: int) -> Place:
    return Place(match.key, n, facts.ends[n - 1], facts.ends[n], len(facts.ends) - 1)


def _measure(
    weights: dict[str, float], match: RunMatch, facts: index.Facts, n: int
) -> tuple[float, float, list[str]]:
    """BM25 over the step and those around it; the share of the query that they hold; the step's own terms."""
    answer = _ANSWER * bool(facts.voices[n - 1] & index.ASKS)
    around = [(n + away, share + answer * (away == -1)) for away, share in _AROUND if facts.has(n + away)]
    own = 1 / (0.8 + 0.2 * facts.sizes[n] / _USUAL)
    words = covered = 0.0
    held = []
    for term, steps in match.steps.items():
        times = 3 if 0 in steps else own * (n in steps)
        if times:
            held.append(term)
            covered += weights[term] * (1 if 0 in steps else _telling(facts.sizes[n]))
        elif close := [facts.sizes[other] for other, _ in around if other in steps]:
            covered += weights[term] * _NEAR * _telling(min(close))
        times += sum(
            share / max(1, facts.sizes[other] / _USUAL / 3) for other, share in around if other in steps
        )
        words += weights[term] * times / (times + 1)
    return words, covered / sum(weights.values()), held


def _telling(size: int) -> float:
    """A listing or a policy holds many words by chance."""
    return float(min(1, (3 * _USUAL / size) ** 0.1))


def _kind(voice: int, size: int, named: bool, when: bool) -> float:
    """How likely such a step is the one wanted, whatever its words."""
    likelier = (
        (named, 1.5),
        (when and voice & index.TIMED, 1.3),
        (voice & index.ASKS, 0.9),
        (voice & index.BACKGROUND, 0.7),
    )
    prior = float((min(size, 30) / 30) ** 0.1)
    for applies, factor in likelier:
        prior *= factor if applies else 1
    return prior


def _by_meaning(
    store: Store, query: Query, postings: Postings, facts: dict[int, index.Facts], seeds: set[Key]
) -> dict[Key, float]:
    from wikitrace.search.meaning import cosines

    runs = sorted(postings.runs, key=lambda run: -postings.runs[run].score)
    spoken = ((run, n) for run in runs for n, voice in enumerate(facts[run].voices) if voice & index.SPOKEN)
    pool = [(run, n) for run, n in dict.fromkeys([*sorted(seeds), *spoken]) if facts[run].has(n)][:_POOL]
    texts = {(run, n): text_at(store, _place(postings.runs[run], facts[run], n)) for run, n in pool}
    # A speaker's name swamps a short text's embedding, and `kind` has already counted it.
    actors = {actor for match in postings.runs.values() for actor in match.actors}
    return cosines(store, query.text, texts, without=actors)


def _found(store: Store, query: Query, step: Scored) -> Found:
    place, signals = step.place, step.signals
    around = range(max(place.number - 1, 1), min(place.number + 1, place.last) + 1)
    show = partial(show_step, store, query, place, step.held)
    ref, down = place.run.ref([place.number]), f"open {place.run.ref(around)}"
    return Found(ref, "steps", place.run.day, down, step.rank, signals, step.held, show)
