"""Closeness in meaning, with `recall.embed`, and a second opinion on the best hits, with `recall.rerank`.

Texts are embedded at the end of a compile. A vector is kept under a hash of its text, a byte for each
dimension, so that it outlives any other index.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

from wikitrace.model.run import Run
from wikitrace.recall.index.database import Db, cached, run_key, writing
from wikitrace.recall.search.found import Found
from wikitrace.recall.search.models import embedder, reranker
from wikitrace.recall.search.pieces import pieces_at
from wikitrace.recall.search.query import Query
from wikitrace.recall.search.step_index import PLACE_BITS, digest_of, with_steps
from wikitrace.store import Store

K = TypeVar("K")
T = TypeVar("T")

_SCHEMA = "CREATE TABLE vectors (id INTEGER PRIMARY KEY, vector BLOB)"
_PASSAGES = f"""SELECT piece.id, digest, name, step, part, speaker
FROM talk_facts piece JOIN files ON files.id = piece.id >> {PLACE_BITS} WHERE size > 2 ORDER BY 1 DESC"""
_BATCH = 64
_CATCH_UP = 64  # passages that a query embeds, if some were stored since the last compile
_RERANKED = 20
_OPINION = 0.7  # the reranker's weight, where the best rank before it is 1


def embed_all(store: Store, summaries: Mapping[int, str]) -> None:
    """Embed the passages, and these texts of summaries, that have no vector yet."""
    passages = with_steps(store, lambda db: db.execute(_PASSAGES).fetchall())
    known = _vectors(store, {row[1] for row in passages})
    _embed(store, _texts(store, [row for row in passages if row[1] not in known]))
    _vectors_of(store, summaries)


def passage_cosines(store: Store, db: Db, query: Query) -> dict[int, float]:
    """Return, by its row in the index, how close each passage is to the query."""
    passages = [row for row in db.execute(_PASSAGES) if not query.runs or row[2] in query.runs]
    known = _vectors(store, {row[1] for row in passages})
    known |= _embed(store, _texts(store, [row for row in passages if row[1] not in known][:_CATCH_UP]))
    # A speaker's name swamps a short text's embedding, and the ranking counts it already.
    speakers = {term for speaker in {row[5] for row in passages} for term in speaker.split()}
    text = query.text
    for term in speakers & query.words.keys():
        text = re.sub(rf"\b{re.escape(query.words[term])}\b(?:'s)? ?", "", text)
    return _closeness(text.strip() or query.text, {r[0]: known[r[1]] for r in passages if r[1] in known})


def cosines(store: Store, query: str, texts: Mapping[K, str]) -> dict[K, float]:
    """Return how close each text is to the query."""
    return _closeness(query, _vectors_of(store, texts))


def _texts(store: Store, passages: list[Any]) -> Iterator[str]:
    run = None
    for _, _, name, step, part, _ in passages:
        if run is None or run.key != run_key(name):
            run = Run(key := run_key(name), store.root / key.trajectory)
        yield from (piece.text for piece in pieces_at(run, step)[part : part + 1])


def _vectors_of(store: Store, texts: Mapping[K, str]) -> dict[K, bytes]:
    digests = {key: digest_of(text) for key, text in texts.items()}
    known = _vectors(store, set(digests.values()))
    known |= _embed(store, (texts[key] for key, digest in digests.items() if digest not in known))
    return {key: known[digest] for key, digest in digests.items()}


def _vectors(store: Store, digests: Collection[int]) -> dict[int, bytes]:
    """Return those that are stored. A row's id mixes the text's digest with the model's."""
    salt = digest_of(embedder().name)
    sql = f"SELECT id, vector FROM vectors WHERE id IN ({','.join(str(d ^ salt) for d in digests)})"
    return _with_vectors(store, lambda db: {id ^ salt: vector for id, vector in db.execute(sql)})


def _with_vectors(store: Store, work: Callable[[Db], T]) -> T:
    return cached(store, "vectors", _SCHEMA, work, lasting=True)


def _embed(store: Store, texts: Iterator[str]) -> dict[int, bytes]:
    """Store a vector for each text, a batch at a time so that a kill loses little, and return them."""
    model, salt = embedder(), digest_of(embedder().name)
    made: dict[int, bytes] = {}
    fresh: dict[int, bytes] = {}

    def keep(db: Db) -> None:
        with writing(db):
            rows = ((digest ^ salt, vector) for digest, vector in fresh.items())
            db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    while batch := list(dict.fromkeys(islice((t for t in texts if digest_of(t) not in made), _BATCH))):
        vectors = model.embed(batch)
        scaled = (127 * vectors / (abs(vectors).max(axis=1, keepdims=True) + 1e-9)).round().astype("int8")
        fresh = dict(zip(map(digest_of, batch), map(bytes, scaled), strict=True))
        _with_vectors(store, keep)
        made |= fresh
    return made


def _closeness(query: str, vectors: Mapping[K, bytes]) -> dict[K, float]:
    import numpy as np

    if not vectors:
        return {}
    matrix = np.frombuffer(b"".join(vectors.values()), "int8").reshape(len(vectors), -1).astype("float32")
    found = matrix @ embedder().embed([query])[0] / (np.linalg.norm(matrix, axis=1) + 1e-9)
    return dict(zip(vectors, found.tolist(), strict=True))


def rerank(query: str, found: list[Found]) -> list[Found]:
    """Reorder the best few with a cross-encoder. They stay ahead of the rest, and the gate is unaffected."""
    found = sorted(found, key=lambda item: -item.rank)
    shown = [item.show() for item in found[:_RERANKED]]
    opinions = reranker().relevance(query, [f"{text.title}: {text.text}" if text else "" for text in shown])
    for number, opinion in enumerate(opinions):
        found[number].signals["rerank"] = (opinion - min(opinions)) / (max(opinions) - min(opinions) or 1)
    top = found[0].rank if found else 0
    return [item._replace(rank=item.rank + _OPINION * top * item.signals.get("rerank", 0)) for item in found]
