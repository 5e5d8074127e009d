"""A run's summary: its tasks as the rules tell them, stored beside what a person or another author wrote."""

import re
from itertools import pairwise

from wikitrace.compiler.narration import NO_CAUSE, Narrator, quotable
from wikitrace.format.frontmatter import set_field
from wikitrace.format.refs import RunKey
from wikitrace.format.steps import text_of
from wikitrace.format.summary import Summary, Task, parse_summary, render_summary
from wikitrace.model.trace import Trace
from wikitrace.store import Run
from wikitrace.store.change import Change
from wikitrace.trust.outcomes import Outcome, later_outcomes, outcome_of

_PARTING = re.compile(r"Unlike the successful runs of its task, .*?\)\. ")
_REPLY = re.compile(
    r"(?i)\W*(?:yes|yeah|yep|no|nope|sure|thanks?|sorry|but|again|continue|go ahead|do it|exit"
    r"|still|also|it|that|this|i was|stop|wait)\b|\s*[❯$\[]|\s*\d\."
)


def _starts(trace: Trace) -> list[int]:
    """A new request starts a task, once the last one saw some work. A run with one outcome is one task."""
    starts = [1]
    if trace.header.get("task_id") is None and not any(s["kind"] == "outcome" for s in trace.steps.values()):
        calls = [attempt.call for attempt in trace.attempts]
        done = 0
        for number, text in list(trace.said.items())[1:]:
            worked = len(calls) > done + 2 and calls[done + 2] < number
            if worked and calls[-1] > number and len(text.split()) > 3 and not _REPLY.match(text):
                starts.append(number)
                while calls[done] < number:
                    done += 1
    return starts


def summarize(trace: Trace, outcome: Outcome) -> Summary:
    run, tasks, index = trace.run, [], 0
    title = (
        quotable(text_of(trace.header) or next(iter(trace.said.values()), ""), 100) or f"Run {run.key.short}"
    )
    for first, end in pairwise([*_starts(trace), len(run) + 1]):
        start = index
        while index < len(trace.attempts) and trace.attempts[index].call < end:
            index += 1
        narrator = Narrator(trace, first, end - 1, list(range(start, index)))
        why = narrator.why(outcome.value)
        name = quotable(trace.said[first], 100) if first > 1 else title
        tasks.append(Task(name, first, end - 1, outcome.value, why, tuple(narrator.notes(why))))
    return Summary(
        run=run.key,
        title=title,
        outcome=outcome.value,
        known=outcome.known,
        steps=len(run),
        tasks=tuple(tasks),
        source=str(trace.header.get("source", "")),
        task_id=str(trace.header.get("task_id", "")),
        disputed=outcome.disputed,
    )


def put_parting(change: Change, key: RunKey, parting: str) -> None:
    """Open the rules' account of a failed run with where it left the path of its task's successful runs."""
    text = change.read(key.summary) or ""
    summary = parse_summary(key, text)
    if parting and summary.tasks and summary.author == "rules" and not summary.edited:
        *earlier, last = summary.tasks
        rest = _PARTING.sub("", f"{last.why} ", count=1).replace(NO_CAUSE, "Rules cannot see why.")
        tasks = (*earlier, last._replace(why=f"{parting} {rest}".strip()))
        change.put(key.summary, render_summary(summary._replace(tasks=tasks), text))


def put_summary(change: Change, summary: Summary) -> None:
    """What a person or another author wrote stays. After another author, only new steps are told."""
    path = summary.run.summary
    text = change.read(path)
    old = parse_summary(summary.run, text) if text else None
    if text and old and old.edited:
        change.put(path, set_field(text, "steps", summary.steps))
        return
    if old and old.tasks and old.author != summary.author:
        told = max(task.last for task in old.tasks)
        new = (task._replace(first=max(task.first, told + 1)) for task in summary.tasks if task.last > told)
        summary = summary._replace(title=old.title, author=old.author, tasks=(*old.tasks, *new))
    change.put(path, render_summary(summary, text or ""))


def ensure_summary(change: Change, run: Run) -> Summary:
    """The run's summary in this change, written by rules first if it is missing or covers too few steps."""
    text = change.read(run.key.summary)
    if text is None or parse_summary(run.key, text).steps < len(run):
        put_summary(change, summarize(Trace(run), outcome_of(run, later_outcomes(change.store))))
    return parse_summary(run.key, change.read(run.key.summary) or "")
