"""The views of runs: the list, their impact, and a timeline, of which only the steps on screen are parsed."""

from typing import Any

from markupsafe import Markup

from wikitrace.errors import NotFound
from wikitrace.evaluate.impact import impact, plots
from wikitrace.format.refs import parse_span
from wikitrace.format.steps import label_of, text_of
from wikitrace.format.text import clip, strip_controls
from wikitrace.recall.shown import reach_run
from wikitrace.serve.site.paging import paged
from wikitrace.store import Run, Store
from wikitrace.store.lookup import find_run
from wikitrace.trust.quotes import find_quote

_WINDOW = 200
_LONGEST = 20_000  # characters of one step, unless it is asked for whole
_QUIET = ("system", "thought", "other", "event", "memory", "run")


def listing(store: Store, ref: str, query: dict[str, str]) -> dict[str, Any]:
    keys = {*store.summary_files(), *store.trajectory_files()}
    newest = sorted(keys, key=lambda key: (key.day != "undated", key.day, key.id), reverse=True)
    shown, paging = paged(newest, query, 100)
    return {"runs": [(key, store.summary(key)) for key in shown], "paging": paging}


def measures(store: Store, ref: str, query: dict[str, str]) -> dict[str, Any]:
    result = impact(store, query.get("since"))
    drawn = [
        Markup(strip_controls(svg)) for svg in plots(result).values()
    ]  # the drawing escapes its own text
    return {"impact": result, "plots": drawn, "report": str(result).partition("\n\n")[2]}


def timeline(store: Store, ref: str, query: dict[str, str]) -> dict[str, Any]:
    key = find_run(store, ref)
    summary = store.summary(key)
    pages = [page for page in map(store.page, summary.insights if summary else ()) if page]
    facts = {"key": key, "summary": summary, "pages": pages, "lit": query.get("lit", "")}
    try:
        run = reach_run(store, key)
    except NotFound as error:
        return facts | {"header": {}, "steps": [], "paging": None, "away": str(error)}
    lit = parse_span(query["lit"]) if query.get("lit") else ()
    start = lit[0] - 20 if lit and lit[-1] > _WINDOW else 1
    numbers, paging = paged(range(1, len(run) + 1), query, _WINDOW, start)
    quotes = [c.quote for page in pages for c in page.evidence if c.run == key and c.steps == lit]
    quotes += [query["quote"]] if query.get("quote") else []
    steps = [_step(run, n, n in lit, quotes, query.get("whole") == str(n)) for n in numbers if n > 1]
    return facts | {"header": run.header, "steps": steps, "paging": paging, "away": ""}


def _step(run: Run, number: int, lit: bool, quotes: list[str], whole: bool) -> dict[str, Any]:
    step, text = run[number], text_of(run[number])
    quote = next((words for words in quotes if lit and find_quote(text, words)), "")
    long = len(text) > 900 or text.count("\n") > 12
    return {
        "number": number,
        "label": label_of(step),
        "lit": lit,
        "text": text if whole else clip(text, _LONGEST, find_quote(text, quote)),
        "size": len(text),
        "cut": len(text) > _LONGEST and not whole,
        "long": long,
        "folded": not (lit or whole) and (long or step["kind"] in _QUIET),
        "quote": quote,
        "images": [f"/image/{run.key.day}/{image}" for image in step.get("images", [])],
    }
