"""Cited steps cut to fit, keeping the quote and what changed from one call to the next."""

import json
import re
from typing import Any

from wikitrace.format.refs import Span
from wikitrace.format.steps import Step, label_of, text_of
from wikitrace.format.text import clip, share
from wikitrace.store import Run
from wikitrace.trust.quotes import find_quote

_SMALLEST = 70  # characters: a step cut shorter than this says nothing


def excerpt(run: Run, span: Span, quote: str, limit: int) -> str:
    """About `limit` characters, as numbered steps."""
    cuts = cut_steps(run, span, quote, limit)
    lines = [f"{n} {label_of(run[n])}: " + text.replace("\n", "\n    ") for n, text in cuts.items()]
    more = sum(number <= len(run) for number in span) - len(cuts)
    return "\n".join([*lines, f"({more} more steps are cited)"] if more else lines)


def cut_steps(run: Run, span: Span, quote: str, limit: int) -> dict[int, str]:
    """The steps that fit, nearest to the quote, each cut to its share."""
    numbers = [number for number in span if number <= len(run)]
    texts = {number: _tight(text_of(run[number])) for number in numbers}
    places = {number: place for number in numbers if (place := find_quote(texts[number], quote))}
    centre = next(iter(places), numbers[0] if numbers else 0)
    shown = sorted(sorted(numbers, key=lambda n: abs(n - centre))[: max(limit // (_SMALLEST + 15), 1)])

    reserved = min(len(quote), limit // 2) if places else 0
    sizes = [max(len(texts[n]) - reserved * (n == centre), 0) for n in shown]
    # A result that went well and is not quoted only has to show that it did.
    aside = [run[n]["kind"] == "result" and not run[n].get("error") and n not in places for n in shown]
    sizes = [
        min(size, max(limit // 7, 250)) if short else size for size, short in zip(sizes, aside, strict=True)
    ]
    cuts = {}
    for number, size in zip(shown, share(sizes, limit - reserved - 15 * len(shown)), strict=True):
        step, size = run[number], size + reserved * (number == centre)
        if step["kind"] == "call" and isinstance(step.get("input"), dict) and len(texts[number]) > size:
            twins = (run[n] for n in numbers if n != number and run[n].get("tool") == step.get("tool"))
            cuts[number] = _call(step, next(twins, None), quote, size)
        else:
            cuts[number] = clip(texts[number], size, places.get(number))
    return cuts


def _tight(text: str) -> str:
    return re.sub(r"[ \t]{2,}", " ", "\n".join(filter(None, map(str.strip, text.splitlines()))))


def _value(value: Any) -> str:
    return (
        _tight(value)
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    )


def _call(step: Step, twin: Step | None, quote: str, limit: int) -> str:
    """Cut field by field. Those that differ from the twin call come first, since they are the lesson."""
    values = {name: _value(value) for name, value in step["input"].items()}
    given = twin.get("input") if twin else None
    others = {name: _value(value) for name, value in given.items()} if isinstance(given, dict) else {}
    changed = [name for name in values if values[name] != others.get(name) or find_quote(values[name], quote)]
    left = limit - len(step.get("tool", "")) - sum(len(name) + 3 for name in values)
    sizes: dict[str, int] = {}
    same = [name for name in values if name not in changed]
    for names, total in ((changed, left - min(left // 3, sum(len(values[n]) for n in same))), (same, left)):
        wanted = [len(values[name]) for name in names]
        sizes |= zip(names, share(wanted, total - sum(sizes.values())), strict=True)
    fields = []
    for name, value in values.items():
        fork = next(
            (i for i, (a, b) in enumerate(zip(value, others.get(name, ""), strict=False)) if a != b), 0
        )
        around = find_quote(value, quote) or ((fork, fork) if name in changed and fork else None)
        fields.append(f"{name}: {clip(value, sizes[name], around)}")
    return f"{step.get('tool', '')} " + "\n".join(fields)
