"""A tool's error, with every way in which runs got past it. One that no run got past is a dead end."""

import re
from collections.abc import Iterator

from wikitrace.compiler.proposal import Proposal
from wikitrace.compiler.rules import errors
from wikitrace.compiler.rules.call_diff import way_past
from wikitrace.compiler.rules.lesson import HOSTS, Lesson, Seen, Sighting, facts, listed, once
from wikitrace.compiler.rules.trace import Attempt, Trace
from wikitrace.format.markup import code
from wikitrace.format.steps import leaves
from wikitrace.format.text import count

# A slip with a host's file tools is worth a page only once it is a habit.
_HABIT = 3
_NO_FILE = re.compile(r"(?i)does not exist|no such file|ENOENT|file not found")


def message_of(failed: Attempt) -> str:
    given = (value for value in leaves(failed.input) if len(value) < 200 and value in failed.error)
    quoted = [value for value in given if re.search(f"['\"`:] ?{re.escape(value)}", failed.error)]
    return errors.masked(failed.error, *quoted)


def observe(trace: Trace) -> Iterator[Sighting]:
    for index, failed in enumerate(trace.attempts):
        if (
            failed.command
            or not failed.error
            or errors.is_passing(failed.error)
            or _NO_FILE.search(failed.error)
        ):
            continue
        message = message_of(failed)
        words = errors.signature(message)
        subject = words if words.count(" ") >= 2 else f"{failed.name} {words}"
        told = {"tool": failed.tool, "message": message, "file": bool(failed.path or failed.files)}
        told["topic"] = str(trace.header.get("suite", "")).rpartition("/")[2]
        steps, quote = failed.steps, errors.quote_of(failed.error)
        again = [
            a
            for a in trace.after(index, 3)
            if (a.tool, a.input, a.error) == (failed.tool, failed.input, failed.error)
        ]
        if way := way_past(trace, index):
            told |= {"advice": way.advice, "option": way.option, "exact": way.exact}
            yield Sighting(subject, sorted({*steps, *way.steps, *way.worked.steps}), quote, told)
        elif any(a.tool == failed.tool and a.fate == "worked" for a in trace.after(index, 50)):
            yield Sighting(subject, steps, quote, told | {"passed": True})
        else:
            told["repeated"] = bool(again)
            yield Sighting(subject, (*steps, *(again[0].steps if again else ())), quote, told)


def _ways(fixes: list[Seen]) -> list[tuple[str, list[Seen]]]:
    """Each piece of advice with the runs that show it. One that a successful run took comes first."""
    ways = []
    for advice in facts(fixes, "advice"):
        runs = [fix for fix in fixes if fix.facts["advice"] == advice]
        ways.append((advice.replace("{}", listed(facts(runs, "option")[:3], "or")), runs))

    def merit(way: tuple[str, list[Seen]]) -> tuple[bool, bool, int]:
        runs = once(way[1])
        return (
            not way[0].startswith("pass another"),
            any(run.by.outcome != "failure" for run in runs),
            len(runs),
        )

    return sorted(ways, key=merit, reverse=True)[:4]


def _dead_end(seen: list[Seen], tool: str, message: str) -> tuple[str, str, list[Seen], bool]:
    stuck = sorted(
        (item for item in seen if "repeated" in item.facts), key=lambda item: not item.facts["repeated"]
    )
    title = f"Do not count on a retry when {tool} says {code(errors.gist(message))}"
    repeated = once(item for item in stuck if item.facts["repeated"])
    return (
        title,
        "No run has got this call accepted afterwards.",
        stuck,
        len(repeated) >= 2 and len(stuck) == len(seen),
    )


def weigh(subject: str, seen: list[Seen]) -> Iterator[Lesson]:
    fixes = [item for item in seen if "advice" in item.facts]
    ways = _ways(fixes)
    lead = ways[0][1] if ways else seen
    tools, message = facts(seen, "tool")[:3], facts(seen, "message")[0]
    tool, is_file_tool = code(facts(lead, "tool")[0]), any(item.facts["file"] for item in seen)
    if ways:
        title = f"When {tool} says {code(errors.gist(message))}, {ways[0][0]}"
        lines = [f"- {advice[0].upper()}{advice[1:]}." for advice, _ in ways]
        remedy = "\n".join(["What got a call accepted:", "", *lines])
        support = [fix for _, runs in ways for fix in runs]
        ready = len(once(support)) >= (_HABIT if is_file_tool else 1)
    else:
        title, remedy, support, ready = _dead_end(seen, tool, message)
    hosts = {item.by.host for item in seen}
    page = Proposal(
        key=f"error {subject}",
        title=title,
        body=f"{listed([code(name) for name in tools], 'or')} can fail with {code(message)}. {remedy}",
        when=f"calling {listed(tools, 'or')}",
        topic=next(iter(facts(seen, "topic")), "tools"),
        name=errors.gist(message),
        thin="" if ways else "no way past this error has been seen",
        tally=f"got past in {len(once(fixes))} of {count(len(once(seen)), 'run')} that met this error",
        hosts=tuple(sorted(hosts)) if is_file_tool and hosts <= HOSTS else (),
    )
    yield Lesson(page, support, ready=ready)
