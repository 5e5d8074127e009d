"""The field of a look-up that tells beforehand whether a call will be refused."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wikitrace.format.markup import code
from wikitrace.format.steps import Record, ids_in, records_about
from wikitrace.model import failures
from wikitrace.model.calls import WORKED, Attempt
from wikitrace.model.trace import Trace

_LOOKS = 40


class Forewarning(NamedTuple):
    look: Attempt
    check: str  # an imperative clause


def _words(text: str) -> set[str]:
    found = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", text)
    return {word.lower().removesuffix("s") for word in found}


def _about(looks: list[Attempt], ids: set[str], own: bool = False) -> Iterator[tuple[Attempt, Record]]:
    return ((look, record) for look in looks for _, record in records_about(look.text, ids, own=own))


def _is_amount(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) and value else [value]
    return all(type(item) in (int, float) for item in items)


def _amount(record: Record, lacking: str, refused: bool) -> str:
    """Return the field that is named for what was lacking, or else the refused thing's only figure."""
    amounts = [
        name for name, value in record.items() if _is_amount(value) and not name.lower().endswith("id")
    ]
    named = [name for name in amounts if _words(name) & _words(lacking)]
    only = refused and len(amounts) == 1 and not _words(amounts[0]) & {"price", "cost"}
    return named[0] if named else amounts[0] if only else ""


def forewarning(trace: Trace, failed: Attempt, accepted: Attempt) -> Forewarning | None:
    """Find the field in the records of the id that was refused, or of the one that took its place."""
    old, new = ids_in(failed.input), ids_in(accepted.input)
    blamed = {id for id in old if id in failed.error}
    if accepted.tool != failed.tool or not (gone := blamed or old - new):
        return None
    calls = (a for a in reversed(trace.attempts) if a.result < accepted.call and a.tool != failed.tool)
    looks = [a for a in calls if a.looks and a.fate == WORKED][:_LOOKS]
    refused, taken = list(_about(looks, gone)), list(_about(looks, new - old))
    if lacking := failures.lacking(failures.signature(failures.masked(failed.error))):
        # Of several ids that changed, the error must speak of the one whose figure is taken on trust.
        meant = blamed or {id for id in gone if _words(id) & _words(failed.error)}
        for found, sure in ((refused + taken, False), (list(_about(looks, meant, own=True)), True)):
            for look, record in found:
                if name := _amount(record, lacking, sure):
                    return Forewarning(look, f"check {code(name)} in {code(look.tool)}")
    for look, record in taken:
        for name, value in record.items():
            spoken_of = isinstance(value, bool) and _words(name) & _words(failed.error)
            if spoken_of and all(other.get(name) is not value for _, other in refused):
                flag = code(f"{name}: {json.dumps(value)}")
                return Forewarning(look, f"pick one with {flag} in {code(look.tool)}")
    return None
