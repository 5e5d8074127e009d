"""Closeness in meaning, with `recall.embed`, and a second opinion on the best hits, with `recall.rerank`.

A text is embedded when a query first reaches it, and its vector is kept under a hash of the text.
"""

import re
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import TypeVar

from wikitrace.search.cache import Db, cached, writing
from wikitrace.search.found import Found
from wikitrace.search.models import embedder, reranker
from wikitrace.store import Store

K = TypeVar("K")

_SCHEMA = "CREATE TABLE vectors (digest BLOB PRIMARY KEY, vector BLOB)"
_BATCH = 64
_RERANKED = 20
_OPINION = 0.7  # the reranker's weight, where the best rank before it is 1


def cosines(store: Store, query: str, texts: Mapping[K, str], without: Iterable[str] = ()) -> dict[K, float]:
    """`without` holds names to leave out of the query."""
    import numpy as np

    model = embedder()
    digests = {
        key: blake2b(f"{model.name} {text}".encode(errors="replace"), digest_size=12).digest()
        for key, text in texts.items()
    }
    if names := "|".join(map(re.escape, filter(None, without))):
        query = re.sub(rf"\b(?:{names})\b(?:'s)? ?", "", query).strip() or query

    def work(db: Db) -> dict[K, float]:
        sql = "SELECT digest, vector FROM vectors WHERE digest = ?"
        known = dict(row for digest in digests.values() for row in db.execute(sql, (digest,)))
        missing = list({digest: texts[key] for key, digest in digests.items() if digest not in known}.items())
        for start in range(0, len(missing), _BATCH):
            batch = dict(missing[start : start + _BATCH])
            fresh = dict(
                zip(batch, map(bytes, model.embed(list(batch.values())).astype("float16")), strict=True)
            )
            with writing(db):
                db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", fresh.items())
            known |= fresh
        vectors = np.frombuffer(b"".join(map(known.__getitem__, digests.values())), "float16")
        found = vectors.reshape(len(digests), -1).astype("float32") @ model.embed([query])[0]
        return dict(zip(digests, found.tolist(), strict=True))

    return cached(store, "vectors", _SCHEMA, work) if texts else {}


def spread(near: Mapping[K, float]) -> dict[K, float]:
    """From 0 at the median to 1 at the best: fusing by score keeps what fusing by rank would throw away."""
    ordered = sorted(near.values()) or [0]
    middle = ordered[(len(ordered) - 1) // 2]
    return {key: max(cosine - middle, 0) / (ordered[-1] - middle or 1) for key, cosine in near.items()}


def rerank(query: str, found: list[Found]) -> list[Found]:
    """The best few, read beside the query. They stay ahead of the rest, and the gate is not affected."""
    found = sorted(found, key=lambda item: -item.rank)
    shown = [item.show() for item in found[:_RERANKED]]
    opinions = reranker().relevance(query, [f"{text.title}: {text.text}" if text else "" for text in shown])
    for number, opinion in enumerate(opinions):
        found[number].signals["rerank"] = (opinion - min(opinions)) / (max(opinions) - min(opinions) or 1)
    top = found[0].rank if found else 0
    return [item._replace(rank=item.rank + _OPINION * top * item.signals.get("rerank", 0)) for item in found]
