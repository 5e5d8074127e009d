"""How well a candidate fits its query, from 0 to 1, on one scale for every layer.

It rests on coverage, the share of the query's rarity that the candidate holds, because BM25 cannot be
compared between queries. Standing and topic order what fits, and never make anything fit. The powers put
the setting `recall.gate` where about nine in ten queries with no answer fall below it.
"""

from wikitrace.search.found import Found

_PAGE = 2.15, -0.12  # a factor, and a power of the number of pages: among more, more fit by chance
_RUN = 2.0  # there are far more steps than pages, so far more of them hold a query's words by chance
_LITERAL = 0.95  # a step that holds the very query; a page that covers it still comes first
_CUES = {"cue": 1.0, "error": 0.9, "call": 1.0, "files": 0.2, "tools": 0.1}
_NEAR = 0.42, 1.8  # the cosine that says nothing either way, and what each unit beyond it adds


def fit_of(item: Found, weight: float) -> float:
    """`weight` is how much the item's layer counts for this query."""
    signals = item.signals
    if signals.get("literal"):
        return _LITERAL
    doubt = 1 - signals.get("coverage", 0)
    for name, strength in _CUES.items():
        doubt *= 1 - strength * signals.get(name, 0)
    if "cosine" in signals:
        doubt = min(doubt * (1 - _NEAR[1] * (signals["cosine"] - _NEAR[0])), 1)
    doubt = max(doubt, 0)
    if item.layer != "insights":
        return weight * float((1 - doubt) ** _RUN)
    return weight * float(1 - doubt ** (_PAGE[0] * max(item.among, 16) ** _PAGE[1]))
