"""The hashes by which a stored original of a compacted step is checked."""

from typing import Any

from wikitrace.format.steps import Step, as_json
from wikitrace.importing.readers.drafts import Draft, digest

SOURCE = "compaction"
HASH_DIGITS = 11  # hex digits of a key; the other five count repeats of the same content


def original_of(step: Step | Draft) -> Any:
    return step.get("data") or step.get("input") or step.get("text") or ""


def hash_of(step: Step | Draft) -> str:
    return digest(as_json([step["kind"], step.get("tool") or "", original_of(step)]))[:HASH_DIGITS]


def altered(header: Step, step: Step) -> bool:
    """Tell whether a stored original has lost its hash. One that was redacted cannot be checked."""
    if header.get("source") != SOURCE or step["kind"] in ("run", "outcome"):
        return False
    if step.get("key", "").startswith(hash_of(step)):
        return False
    return not any(
        mark in as_json(step) for mark in ("[redacted:", "[withheld:", "[an image that the source")
    )
