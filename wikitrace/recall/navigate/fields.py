"""A call or a JSON result cut field by field. A field is shown so that it can be read, or left out."""

import re
from collections.abc import Collection

from wikitrace.format.steps import Record, compact_json, records_about
from wikitrace.format.text import clip, count, fitting, share
from wikitrace.store import Run
from wikitrace.trust.quotes import find_quote

_READABLE = 40  # characters of a value
_SETTING = 100  # characters of what two calls share: enough to tell what they were about
_RECORDS = 2


def tight(text: str) -> str:
    return re.sub(r"[ \t]{2,}", " ", "\n".join(filter(None, map(str.strip, text.splitlines()))))


def _values(given: Record) -> dict[str, str]:
    return {
        name: tight(value) if isinstance(value, str) else compact_json(value) for name, value in given.items()
    }


def _sizes(values: dict[str, str], names: list[str], room: int) -> dict[str, int]:
    """For as many of the names, from the first, as can be read in that room."""
    kept, least = [], 0
    for name in names:
        if least + (size := len(name) + 3 + min(len(values[name]), _READABLE)) <= room:
            kept.append(name)
            least += size
    room -= sum(len(name) + 3 for name in kept)
    return dict(zip(kept, share([len(values[name]) for name in kept], room), strict=True))


def _fork(value: str, other: str) -> tuple[int, int] | None:
    """The stretch in which a value differs from another, unless that is all of it."""
    pairs = zip(value, other, strict=False)
    start = next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(value), len(other)))
    pairs = zip(reversed(value[start:]), reversed(other[start:]), strict=False)
    end = len(value) - next((i for i, (a, b) in enumerate(pairs) if a != b), 0)
    return (max(start - 12, 0), end) if start and value != other else None


def cut_call(run: Run, number: int, twin: int | None, quote: str, blamed: Collection[str], limit: int) -> str:
    """What differs from the twin call comes first, since it is the lesson; then what an error blames."""
    values, tool = _values(run[number]["input"]), run[number].get("tool", "")
    others = _values(run[twin]["input"]) if twin else {}
    named = [
        n for n, value in values.items() if find_quote(value, quote) or any(id in value for id in blamed)
    ]
    changed = [name for name in values if values[name] != others.get(name)]
    first = sorted(changed, key=lambda name: name not in named)
    first += [name for name in named if name not in changed and find_quote(values[name], quote)]
    same = [name for name in values if name not in first]
    setting = sum(len(name) + 3 + len(values[name]) for name in same)
    if twin and twin < number and setting > _SETTING:
        same = []

    room = limit - len(tool)
    spare = min(setting, _SETTING, room // 3) if same and first else 0
    sizes = _sizes(values, first, room - spare) or dict.fromkeys(first[:1], _READABLE)
    room -= sum(len(name) + 3 + size for name, size in sizes.items())
    long = any(len(values[name]) > _SETTING for name in same[:1])  # a command or a text, and no mere setting
    sizes |= _sizes(values, same, room if long or not first else min(room, _SETTING))

    lines = []
    for name in filter(sizes.__contains__, values):
        around = find_quote(values[name], quote) or _fork(values[name], others.get(name, ""))
        lines.append(f"{name}: {clip(values[name], sizes[name], around)}")
    notes = []
    if hidden := values.keys() - sizes.keys():
        alike = f", as in step {twin}" if twin and hidden.isdisjoint(changed) else ""
        notes.append(f"{count(len(hidden), 'more field')}{alike}")
    if twin and twin < number and (gone := [name for name in others if name not in values]):
        notes.append(f"without {', '.join(gone)}")
    return f"{tool} " + "\n".join(lines) + (f" ({'; '.join(notes)})" if notes else "")


def cut_records(text: str, ids: list[str], names: Collection[str], limit: int) -> str:
    """The records about the first few ids, down to the fields in `names` if they have any."""
    found: dict[str, Record] = {}
    for id, record in records_about(text, ids):
        if id not in found or (found[id].keys().isdisjoint(names) and not record.keys().isdisjoint(names)):
            found[id] = record
    lines: list[str] = []
    for id in [id for id in ids if id in found][:_RECORDS]:
        kept = {name: value for name, value in found[id].items() if name in names or str(value) == id}
        shown = compact_json(found[id]) if kept.keys().isdisjoint(names) else f"{compact_json(kept)[:-1]},…}}"
        shown = shown if id in shown else f"{compact_json(id)}:{shown}"
        lines.append(f"… {clip(shown, limit - 2, (max(shown.find(id) - 20, 0), len(shown)))}")
    return "\n".join(fitting(lines, limit, at_least=1))
