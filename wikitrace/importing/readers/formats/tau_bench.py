"""tau-bench results. `info` holds the answer key, and is never read."""

from collections.abc import Iterator

from wikitrace.importing.readers.drafts import Draft, as_text, dig, digest, each, rewarded
from wikitrace.importing.readers.formats.messages import timed
from wikitrace.importing.readers.source import Source


def detect(source: Source) -> bool:
    return source.has("task_id", "traj")


def _suite(record: Draft) -> str:
    """Return the suite's name. No field names the domain, but the title of its policy does."""
    policy = dig(record, "traj", 0, "content") if dig(record, "traj", 0, "role") == "system" else ""
    title = as_text(policy).strip().partition("\n")[0].lower()
    domain = next((name for name in ("airline", "retail") if name in title), title and digest(title)[:6])
    return f"tau-bench/{domain}".rstrip("/")


def read(source: Source) -> Iterator[Draft]:
    for record in source.records():
        if isinstance(dig(record, "traj"), list):
            about = {"task_id": record.get("task_id"), "trial": record.get("trial"), "suite": _suite(record)}
            yield {"kind": "run", **about}
            yield from each(timed, record["traj"])
            yield from rewarded(record.get("reward"))
        else:
            yield {"kind": "run"}  # Empty, so that it is reported.
