"""`wt grep`: exact text, in any letter case, straight from the files of each layer."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from wikitrace.errors import WikiError
from wikitrace.format.frontmatter import parse_front
from wikitrace.format.markup import with_refs
from wikitrace.format.steps import label_of, load_step, text_of
from wikitrace.format.text import clip, count, one_line, tokens, typed, wt
from wikitrace.navigate.shown import Shown
from wikitrace.store import Store

LAYERS = ("insights", "summaries", "steps")

_WIDTH = 160


@dataclass(frozen=True)
class Match:
    ref: str
    layer: str
    text: str


@dataclass(frozen=True)
class Matches(Shown):
    hits: list[Match]
    omitted: int


def grep(store: Store, text: str, *, layer: str | None = None, budget: int | None = None) -> Matches:
    if not text.strip():
        raise WikiError("There is nothing to look for. Give some text.")
    if layer not in (None, *LAYERS):
        raise WikiError(f"There is no layer {layer!r}. Use one of {', '.join(LAYERS)}.")
    pattern = re.compile(re.escape(text), re.IGNORECASE)
    layers = {"insights": _pages(store, pattern), "summaries": _summaries(store, pattern)}
    layers["steps"] = _steps(store, pattern, text)
    left = (budget or store.settings["budget.grep"]) - 45
    wanted = [layer] if layer else list(LAYERS)
    hits, omitted = [], 0
    for done, name in enumerate(wanted):
        # A layer may take half of what is left, so that a common word still reaches the steps.
        floor, full = 0 if done == len(wanted) - 1 else left // 2, False
        for match in layers[name]:
            if full := full or left - tokens(_row(match)) < floor:
                omitted += 1
            else:
                hits.append(match)
                left -= tokens(_row(match))
    more = f"{count(omitted, 'more match', 'more matches')}: raise --budget, or pick a --layer.\n"
    first = wt(f"open {typed(hits[0].ref)}") if hits else wt("recall QUERY")
    ending = f"{more if omitted else ''}Next: {first}" if hits or omitted else f"No match. Next: {first}"
    return Matches(hits, omitted, _shown="".join(map(_row, hits)) + "\n" * bool(hits) + ending)


def _row(match: Match) -> str:
    return f"{match.ref}  {match.text}\n"


def _snippet(text: str, pattern: re.Pattern[str]) -> str:
    found = pattern.search(text)
    return one_line(clip(text, _WIDTH, found.span())) if found else ""


def _in_file(store: Store, path: str, pattern: re.Pattern[str]) -> str:
    text = store.read(path) or ""
    if not pattern.search(text.replace("\\", "")) and not pattern.search(text):
        return ""
    body = parse_front(text).body
    return _snippet(with_refs(text[body:]), pattern) or _snippet(text[:body], pattern)


def _pages(store: Store, pattern: re.Pattern[str]) -> Iterator[Match]:
    for ref in sorted(store.page_files()):
        if snippet := _in_file(store, f"insights/{ref}.md", pattern):
            yield Match(ref, "insights", snippet)


def _summaries(store: Store, pattern: re.Pattern[str]) -> Iterator[Match]:
    for key in sorted(store.summary_files(), key=lambda key: (key.day, key.id), reverse=True):
        if snippet := _in_file(store, key.summary, pattern):
            yield Match(key.short, "summaries", snippet)


def _steps(store: Store, pattern: re.Pattern[str], text: str) -> Iterator[Match]:
    # Only lines that hold the longest word are parsed. A word is stored as it is; punctuation may be escaped.
    word = max(re.findall(r"[A-Za-z0-9_]+", text), key=len, default="").lower().encode()
    if not word and text.lower() == text.upper():
        word = json.dumps(text.split()[0], ensure_ascii=False)[1:-1].encode(errors="ignore")
    found = store.trajectory_files()
    for key in sorted(found, key=lambda key: (key.day, key.id), reverse=True):
        with open(found[key], "rb") as file:
            for number, line in enumerate(file, 1):
                holds = word in line.lower() or (not text.isascii() and b"\\u" in line)
                if number > 1 and holds and line.endswith(b"\n"):
                    step = load_step(line)
                    if snippet := _snippet(text_of(step), pattern):
                        yield Match(key.ref([number]), "steps", f"{label_of(step)}: {snippet}")
