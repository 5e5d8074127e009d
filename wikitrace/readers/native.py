"""WikiTrace's own JSONL. Every line becomes one step, so that lines keep their numbers."""

from collections.abc import Iterator

from wikitrace.errors import WikiError
from wikitrace.format.steps import FORMAT
from wikitrace.readers.drafts import Draft, as_text, dig, number, other
from wikitrace.readers.fields import KINDS, stored_key
from wikitrace.readers.source import Source

_REMEMBERED = 50_000


def detect(source: Source) -> bool:
    return any(dig(record, "kind") in ("run", *KINDS) for record in source.head[:2])


def read(source: Source) -> Iterator[Draft]:
    line = 1
    calls: dict[int, str] = {}
    for record in source.records():
        kind = dig(record, "kind")
        if kind == "run":
            if number(record.get("format")) > FORMAT:
                raise WikiError(
                    f"it is in trajectory format {record['format']}; upgrade WikiTrace to read it"
                )
            line, calls = 1, {}
            yield dict(record)
            continue
        line += 1
        step = dict(record) if kind in KINDS else other(record)
        step["key"] = stored_key(as_text(step.get("key")) or f"{line}:{as_text(record)}")
        if kind == "call":
            calls[line] = step["key"]
            if len(calls) > 2 * _REMEMBERED:
                calls = dict(list(calls.items())[_REMEMBERED:])
        elif kind == "result" and isinstance(step.get("call"), int) and step["call"] in calls:
            step["answers"] = calls[step.pop("call")]
        yield step
