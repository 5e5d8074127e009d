"""Three-way merges of values, sets and lines. Where both sides differ, the remote's comes first."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from typing import NamedTuple, TypeVar

from wikitrace.format.fences import mark_code

K = TypeVar("K")
V = TypeVar("V")
Lines = list[str]
Clash = Callable[[Lines, Lines, Lines], Lines]  # from the base, ours and theirs to what is kept

_MARKED = re.compile(
    r"^<{7} [^\n]*\n(.*?)^(?:\|{7}[^\n]*\n(.*?)^)?={7}\r?\n(.*?)^>{7} [^\n]*\n?", re.MULTILINE | re.DOTALL
)


def pick(base: V, ours: V, theirs: V) -> V:
    return ours if theirs == base else theirs


def clashes(base: V, ours: V, theirs: V) -> bool:
    return base != ours != theirs != base


def merge_map(base: Mapping[K, V], ours: Mapping[K, V], theirs: Mapping[K, V]) -> dict[K, V]:
    """Merge three mappings. What either side added is in, and what either side removed stays out."""
    kept = (key for key in {**theirs, **ours} if key not in base or (key in ours and key in theirs))
    return {key: ours[key] if key not in theirs else _value(key, base, ours, theirs) for key in kept}


def _value(key: K, base: Mapping[K, V], ours: Mapping[K, V], theirs: Mapping[K, V]) -> V:
    return pick(base[key], ours[key], theirs[key]) if key in base else theirs[key]


def merge_set(base: Iterable[V], ours: Iterable[V], theirs: Iterable[V]) -> list[V]:
    return list(merge_map(dict.fromkeys(base), dict.fromkeys(ours), dict.fromkeys(theirs)))


class _Edit(NamedTuple):
    start: int
    end: int
    ours: bool
    lines: Lines


def _edits(base: Lines, side: Lines, ours: bool) -> Iterator[_Edit]:
    for tag, start, end, first, last in SequenceMatcher(None, base, side, autojunk=False).get_opcodes():
        if tag == "replace" and end - start == last - first:
            yield from (_Edit(start + n, start + n + 1, ours, [side[first + n]]) for n in range(end - start))
        elif tag != "equal":
            yield _Edit(start, end, ours, side[first:last])


def _patched(base: Lines, start: int, end: int, edits: Iterable[_Edit]) -> Lines:
    out: Lines = []
    for edit in edits:
        out += base[start : edit.start] + edit.lines
        start = edit.end
    return out + base[start:end]


def merge_lines(base: Lines, ours: Lines, theirs: Lines, clash: Clash) -> Lines:
    """Merge lines.

    Unlike in git, edits to neighbouring lines do not clash, nor two additions at one place.
    """
    edits = sorted([*_edits(base, ours, True), *_edits(base, theirs, False)], reverse=True)
    merged = []
    while edits:
        group = [edits.pop()]
        start, end = group[0][:2]
        while edits and (edits[-1].start < end or edits[-1][:2] == (start, end)):
            group.append(edits.pop())
            end = max(end, group[-1].end)
        old = base[start:end]
        mine, other = (_patched(base, start, end, (e for e in group if e.ours is s)) for s in (True, False))
        if not clashes(old, mine, other):
            lines = pick(old, mine, other)
        elif not old:
            lines = both(old, mine, other)
        elif mine[: len(other)] == other != [] or other[: len(mine)] == mine != []:
            lines = max(mine, other, key=len)
        else:
            lines = clash(old, mine, other)
        merged.append(_Edit(start, end, True, lines))
    return _patched(base, 0, len(base), merged)


def both(base: Lines, ours: Lines, theirs: Lines) -> Lines:
    """Return theirs, then what ours adds. Code keeps all its lines, as a brace is never a repeat."""
    if any(is_code for _, is_code in mark_code(map(str.lstrip, ours))):
        return theirs if "\n".join(ours) in "\n".join(theirs) else theirs + ours
    new = [line for line in ours if not line.strip() or line not in theirs]
    return theirs + new if any(line.strip() for line in new) else theirs


def merge_text(base: str, ours: str, theirs: str, clash: Clash) -> str:
    sides = (text.removesuffix("\n").split("\n") if text else [] for text in (base, ours, theirs))
    old, mine, other = sides
    return "".join(line + "\n" for line in merge_lines(old, mine, other, clash))


def marked_sides(text: str) -> tuple[str | None, str, str] | None:
    """Return the base, if git wrote it, and the two sides of a text that holds conflict markers."""
    if ">>>>>>> " not in text or not (hunks := list(_MARKED.finditer(text))):
        return None
    ours, base, theirs = (_MARKED.sub(rf"\{side}", text) for side in (1, 2, 3))
    return base if all(hunk[2] is not None for hunk in hunks) else None, ours, theirs
