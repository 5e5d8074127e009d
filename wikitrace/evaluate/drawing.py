"""Tables for the terminal, and plots as SVG that needs no style sheet and takes its page's text colour."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from wikitrace.evaluate.stats import Estimate
from wikitrace.format.text import one_line, strip_controls

_WIDTH, _LABELS, _BARS, _ROW = 720, 270, 250, 26


class Bar(NamedTuple):
    label: str
    value: float
    text: str
    interval: tuple[float, float] | None = None


def bar(label: str, estimate: Estimate, form: str) -> Bar:
    return Bar(label, estimate.value, estimate.show(form), (estimate.low, estimate.high))


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def plot(*panels: tuple[str, Sequence[Bar]]) -> str:
    """Draw panels as SVG. Each is a title and its bars, on a scale of its own that starts at zero."""
    parts, y = [], 0
    for title, bars in panels:
        y += _ROW
        parts.append(f'<text x="0" y="{y - 8}" font-weight="bold">{_text(title, 100)}</text>')
        scale = _BARS / (max((max((b.value, *(b.interval or ()))) for b in bars), default=0) or 1)
        for one in bars:
            parts.append(_bar(one, y + _ROW // 2, scale))
            y += _ROW
        y += 8
    told = "; ".join(f"{title}: " + ", ".join(f"{b.label} {b.text}" for b in bars) for title, bars in panels)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {y}" width="{_WIDTH}" role="img" '
        f'aria-label="{_text(told, 2000)}" fill="currentColor" font-family="sans-serif" font-size="13">'
        f"{''.join(parts)}</svg>"
    )


def _bar(one: Bar, y: int, scale: float) -> str:
    low, high = (_LABELS + end * scale for end in one.interval or (0, 0))
    whisker = f'<path d="M{low:.1f} {y - 4}v8m0 -4H{high:.1f}m0 -4v8" stroke="currentColor" fill="none"/>'
    return (
        f"<g><title>{_text(one.label, 200)}</title>"
        f'<text x="{_LABELS - 8}" y="{y + 4}" text-anchor="end">{_text(one.label, 38)}</text>'
        f'<rect x="{_LABELS}" y="{y - 8}" width="{one.value * scale:.1f}" height="16" opacity="0.3"/>'
        f"{whisker if one.interval else ''}"
        f'<text x="{_LABELS + _BARS + 10}" y="{y + 4}">{_text(one.text, 40)}</text></g>'
    )


def _text(text: str, limit: int) -> str:
    return escape(one_line(strip_controls(text), limit).translate({0xFFFE: None, 0xFFFF: None}))
