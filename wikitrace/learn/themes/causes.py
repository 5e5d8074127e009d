"""Failed runs of different tasks that share a cause: one call shut the door on a later one."""

from collections.abc import Iterator

from wikitrace.format.markup import code
from wikitrace.format.steps import ids_in
from wikitrace.format.text import count
from wikitrace.learn.pages.merge import Proposal
from wikitrace.learn.rules.lesson import Lesson, Observation, RunObservation, facts, one_per_family
from wikitrace.learn.themes.theme import HasKey, Theme, occurrence_of
from wikitrace.model import failures
from wikitrace.model.calls import FAILED, WORKED, Attempt
from wikitrace.model.trace import Trace

_FAILED_RUN = 20  # what a lost task costs, in calls


def _shared_argument(first: Attempt, second: Attempt) -> str:
    """The name of the argument by which both calls are about one thing."""
    scalars = ((name, value) for name, value in first.input.items() if isinstance(value, str | int))
    return next((name for name, value in scalars if ids_in(value) and second.input.get(name) == value), "")


def observe(trace: Trace) -> Iterator[Observation]:
    """Yield each pair of tools that changed one thing in turn, with what came of the second."""
    done: list[Attempt] = []
    pairs: set[tuple[str, str]] = set()
    for second in (attempt for attempt in trace.attempts if not attempt.line and not attempt.looks):
        for first in reversed(done[-10:]) if second.fate in (WORKED, FAILED) else ():
            argument = first.tool != second.tool and _shared_argument(first, second)
            if argument and (first.tool, second.tool) not in pairs:
                pairs.add((first.tool, second.tool))
                about = {
                    "first": first.tool,
                    "second": second.tool,
                    "argument": argument,
                    "topic": trace.domain,
                }
                about["message"] = failures.masked(second.error)
                subject = " ".join(
                    [str(trace.header.get("suite", "")), *sorted((first.tool, second.tool))]
                ).strip()
                quote = failures.quote_of(second.error) or second.tool
                yield Observation(subject, sorted({*first.steps, *second.steps}), quote, about)
        done += [second] if second.fate == WORKED and not second.writes else []


def themes(subject: str, seen: list[RunObservation], has_key: HasKey) -> Iterator[Theme]:
    for first in facts(seen, "first"):
        this_way = [item for item in seen if item.facts["first"] == first]
        message = next(iter(facts(this_way, "message")), None)
        refused = one_per_family(item for item in this_way if item.facts["message"] == message)
        lost = {item.by.task or item.by.family for item in refused if item.by.outcome == "failure"}
        accepted = [item for item in this_way if not item.facts["message"]]
        if len(lost) > 1 and len(one_per_family(accepted)) * 4 <= len(refused):
            other_way = one_per_family(
                item for item in seen if item.facts["first"] != first and not item.facts["message"]
            )
            lesson = _lesson(refused, other_way, len(lost))
            occurrences = list(map(occurrence_of, refused))
            yield Theme(
                "cause", lesson.page.key, lesson.page.title, occurrences, _FAILED_RUN * len(lost), lesson
            )


def _lesson(refused: list[RunObservation], other_way: list[RunObservation], tasks: int) -> Lesson:
    about = refused[0].facts
    first, second, message = (code(about[name]) for name in ("first", "second", "message"))
    title = f"After {first}, {second} fails on the same {code(about['argument'])}"
    body = f"It said {message} in {count(len(refused), 'run')}, and {tasks} different tasks failed with it."
    if other_way:
        title += "; the other order works"
        body += f" In {count(len(other_way), 'run')}, {second} came first, and both calls worked."
    page = Proposal(
        key=f"cause {about['first']} before {about['second']}",
        title=title,
        body=body,
        when=f"about to call {about['first']}",
        topic=about["topic"] or "tools",
        name=f"{about['second']} first",
        kind="pitfall",
        triggers=(about["first"],),
    )
    return Lesson(page, [*refused, *other_way])
