"""The order of steps that successful runs of a kind of task share, where failed runs mostly lack it."""

import re
from collections import Counter
from collections.abc import Iterator

from wikitrace.compiler.proposal import Proposal
from wikitrace.compiler.rules.lesson import Lesson, Seen, Sighting, once
from wikitrace.format.markup import code, escape
from wikitrace.format.text import one_line
from wikitrace.model.trace import Trace

_SUCCESSES, _FAILURES = 5, 3
_SHARED = 0.8  # of the successes must follow it
_GAP = 0.5  # between the rates of successes and of failures
_KEPT = 80


def observe(trace: Trace) -> Iterator[Sighting]:
    if "task_id" not in trace.header:
        return
    # Ids such as `heat_and_place-Mug-12` start with the kind of task.
    kind = re.match(r"(?:[A-Za-z_]{4,}(?=[-/:]))?", str(trace.header["task_id"]))
    acts = [(attempt.action, attempt.steps) for attempt in trace.attempts if attempt.took_effect][-_KEPT:]
    told = {"acts": acts, "task": one_line(str(trace.header.get("task", "")), 80)}
    yield Sighting(f"{trace.domain}/{kind[0] if kind else ''}", (), "", told)


def _order(item: Seen, core: set[str]) -> tuple[str, ...]:
    return tuple(act for act, _ in item.facts["acts"] if act in core)


def _following(runs: list[Seen], order: tuple[str, ...]) -> list[Seen]:
    """The runs that did these things in this order, each with the steps at which it did."""
    found = []
    for item in runs:
        acts = iter(item.facts["acts"])
        places = [next((at for act, at in acts if act == wanted), ()) for wanted in order]
        if all(places):
            found.append(item._replace(steps=[n for at in places for n in at], quote=order[-1].split()[0]))
    return found


def _restates(order: tuple[str, ...], task: str) -> bool:
    """The task itself names all the steps but one, and none is done twice."""
    unnamed = [act for act in order if act.lower() not in re.findall(r"\w+", task.lower())]
    return len(set(order)) == len(order) and len(unnamed) <= 1


def weigh(subject: str, seen: list[Seen]) -> Iterator[Lesson]:
    good, bad = ([item for item in once(seen) if item.by.outcome == side] for side in ("success", "failure"))
    uses = [Counter(act for act, _ in item.facts["acts"]) for item in good]
    # What is done a different number of times in each run, such as moving about, is no fixed step.
    steady = Counter(pair for counts in uses for pair in counts.items())
    core = {act for (act, _), runs in steady.items() if runs >= _SHARED * len(good)}
    orders = Counter(_order(item, core) for item in good)
    order = min(orders, key=lambda one: (-orders[one], one), default=())
    if len(set(order)) < 2 or any(_restates(order, item.facts["task"]) for item in good):
        return
    # A run that went wrong for any reason stops short, which says nothing of the order.
    bad = [item for item in bad if (done := _order(item, core)) == order or done != order[: len(done)]]
    followed, in_vain = _following(good, order), _following(bad, order)
    rate = len(followed) / len(good)
    domain, _, kind = subject.rpartition("/")
    name, example = kind.replace("_", " ").strip() or domain, min(item.facts["task"] for item in followed)
    page = Proposal(
        key=f"procedure {subject}",
        title=f"For a task like “{escape(example.rstrip('.'))}”, do {', then '.join(map(code, order))}",
        body=f"Successful runs of {code(kind or domain)} tasks did these in this order, with other steps "
        "between them. Most failed runs skipped one or took another order, if they did not just stop short.",
        when=f"starting a task such as: {example}",
        topic=domain or "procedures",
        name=name,
        tally=f"followed in {len(followed)} of {len(good)} successes "
        f"and {len(in_vain)} of {len(bad)} failures",
    )
    enough = len(good) >= _SUCCESSES and len(bad) >= _FAILURES
    ready = enough and rate >= _SHARED and rate - len(in_vain) / len(bad) >= _GAP
    # A few failures are in the rates. They count against the page once they have closed the gap.
    yield Lesson(page, followed, () if ready else in_vain, ready)
