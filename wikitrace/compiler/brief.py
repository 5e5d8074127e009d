"""The brief: all that an author needs to explain one run, or one part of a long one. It writes nothing."""

from dataclasses import dataclass
from string import Template

from wikitrace.compiler import digest, instructions
from wikitrace.compiler.contrast import contrast
from wikitrace.compiler.filing import related
from wikitrace.compiler.queue import Queue
from wikitrace.errors import WikiError
from wikitrace.format.page import LISTED
from wikitrace.format.refs import parse_span
from wikitrace.format.text import clip, count, one_line, room, wt
from wikitrace.search.catalog import entries
from wikitrace.store import Run, Store
from wikitrace.store.lookup import find_run, require_run
from wikitrace.trust.outcomes import outcome_of

SMALLEST = 1200  # tokens; the instructions take most of them


@dataclass(frozen=True)
class Brief:
    """With no run, nothing awaits an author."""

    run: str
    ref: str  # the steps that it covers, which the answer names as its "run"
    text: str

    def __str__(self) -> str:
        return self.text


def brief(store: Store, run: str | None = None, *, budget: int | None = None) -> Brief:
    """Of the run most worth distilling, or of the one named, from its first step that has no answer."""
    queue = Queue(store)
    keys = [find_run(store, run)] if run else queue.ranked()
    if not keys:
        return Brief("", "", f"No run awaits an author. {wt('import')} brings in more.")
    found = require_run(store, keys[0])
    span = parse_span(run.partition(":")[2]) if run and ":" in run else ()
    first, last = (span[0], span[-1]) if span else (queue.first_open(found) or 1, len(found))
    made = compose(queue, found, first, last, budget)
    more = f"\n\n{count(len(keys) - 1, 'more run awaits', 'more runs await')} an author." if keys[1:] else ""
    return Brief(made.run, made.ref, made.text + more)


def compose(
    queue: Queue, run: Run, first: int, last: int, budget: int | None, *, tools: bool = True
) -> Brief:
    """The steps get what the rest leaves. If they cannot fit, the brief covers the first part of them."""
    store, budget = queue.store, budget or queue.store.settings["budget.brief"]
    if budget < SMALLEST:
        raise WikiError(f"A brief needs a budget of at least {SMALLEST} tokens, and has {budget}. Raise it.")
    lines = digest.lines_of(run, first, last)
    opening = f"{instructions.TASK}\n\n{instructions.METHOD}"
    left = room(budget) - len(opening) - len(_form(run, "", True, tools)) - 450
    orders = digest.render(run, digest.standing_orders(run), left // 3)
    contrasts, pages = clip(_contrasts(queue, run), left // 8), _pages(store, run, lines, left // 10)
    left -= len(orders) + len(contrasts) + len(pages)
    summary = store.summary(run.key)
    last = digest.fitting_end(lines, [task.first for task in summary.tasks] if summary else [], left) or last

    outcome, ref = outcome_of(run, queue.outcomes), run.key.ref(range(first, last + 1))
    part = f", steps {first}-{last} of {len(run)}" if (first, last) != (1, len(run)) else ""
    source = run.header.get("suite") or run.header.get("source", "")
    about = f"Run {run.key.short}{part}: {source}, outcome {outcome.value} ({one_line(outcome.known, 80)})"
    # What briefs have in common comes first, where a model's server can cache it.
    sections = {
        "What the agent was told": orders,
        about: digest.render(run, [line for line in lines if line.step <= last], left),
        "The same task, ended otherwise": contrasts,
        "Pages so far": pages,
        "Your answer": _form(run, ref, outcome.value in ("failure", "partial"), tools),
    }
    body = (f"## {title}\n{text}" for title, text in sections.items() if text)
    return Brief(run.key.id, ref, store.redactor.text("\n\n".join([opening, *body])))


def _contrasts(queue: Queue, run: Run) -> str:
    others = ((queue.store.run(other.key), other.outcome) for other in queue.other_way(run)[:2])
    return "\n".join(line for other, outcome in others if other for line in contrast(run, other, outcome))


def _pages(store: Store, run: Run, lines: list[digest.Line], limit: int) -> str:
    pages = [entry for entry in entries(store) if entry.status in LISTED]
    summary = store.summary(run.key)
    cited = [entry for entry in pages if summary and entry.ref in summary.insights]
    near = related(pages, " ".join(line.text[:400] for line in lines), 10)
    topics = sorted({entry.ref.rpartition("/")[0] for entry in pages} - {""})
    rows = [one_line(f"Topics: {', '.join(topics)}", limit // 4)] if topics else []
    for entry in dict.fromkeys([*cited[:4], *near]):
        marks = ", ".join([*entry.flags.split(), *(["cites this run"] if entry in cited else [])])
        row = f"- {entry.ref}: {one_line(entry.title, 160)}" + (f" ({marks})" if marks else "")
        rows += [row] if sum(map(len, rows)) + len(row) < limit else []
    return "\n".join(rows)


def _form(run: Run, ref: str, failed: bool, tools: bool) -> str:
    lead = instructions.OPEN_FIRST if tools else instructions.NO_TOOLS
    text = f"{lead}\n\n{instructions.FORM}\n\n{instructions.OPS}" + (f" {instructions.DISPUTE}" * failed)
    hints = {"open": wt(f"open {run.key.short}:N"), "submit": wt("compile --submit -")}
    return Template(text).substitute(hints, ref=ref)
