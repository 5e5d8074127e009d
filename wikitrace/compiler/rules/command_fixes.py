"""A shell command that failed, and the one change after which it worked."""

import re
from collections.abc import Iterator

from wikitrace.compiler.proposal import Proposal
from wikitrace.compiler.rules import command_diff, errors
from wikitrace.compiler.rules.command_diff import Remedy
from wikitrace.compiler.rules.lesson import HOSTS, Lesson, Seen, Sighting, facts, listed, ranked
from wikitrace.compiler.rules.shell import Part, topic_of
from wikitrace.compiler.rules.trace import Attempt, Trace
from wikitrace.format.markup import code
from wikitrace.format.text import one_line
from wikitrace.trust.origin import is_outside

_REACH = 10
_LONGEST = 120


def fix_of(trace: Trace, index: int) -> tuple[Attempt, Remedy] | None:
    """Once a file was edited, or the person has spoken, something else may be what helped."""
    failed = trace.attempts[index]
    between: list[Part] = []
    if not failed.command or not failed.error or errors.is_passing(failed.error):
        return None
    for later in trace.after(index, _REACH):
        if later.turn != failed.turn:
            break
        if later.command and later.fate == "worked" and failed.error not in later.text:
            folder = trace.relative(command_diff.folder_of(later))
            moved = folder != trace.relative(command_diff.folder_of(failed))
            if found := command_diff.remedy(failed, later, between, folder if moved else ""):
                return later, found
            if command_diff.same_work(failed, later):
                break
            between += [part for part in later.doing if part.head != failed.action]
        if later.edits:
            break
    return None


def _fetched(trace: Trace, worked: Attempt, change: str) -> str:
    """The call that brought the remedy in from outside, if one did."""
    sources = (a for a in trace.attempts if a.result < worked.call and len(change) > 3 and change in a.text)
    return next((a.action for a in sources if is_outside(trace.run, a.result)), "")


def _shown(trace: Trace, attempt: Attempt, part: Part) -> str:
    whole = trace.relative(attempt.command.strip().removesuffix(" 2>&1"))
    if len(whole) <= _LONGEST and "\n" not in whole:
        return whole
    alone = trace.relative(str(part))
    if len(alone) > _LONGEST:
        alone = re.split(r" (?=--\S+ ['\"])", alone)[0]  # such as a long query for the output
    return "" if part.inline else one_line(alone, _LONGEST)


def observe(trace: Trace) -> Iterator[Sighting]:
    for index, failed in enumerate(trace.attempts):
        if not failed.command or not failed.error:
            continue
        quote, message = errors.quote_of(failed.error), errors.masked(failed.error)
        for key in set(command_diff.applied(failed)):
            yield Sighting(key, failed.steps, quote, {"despite": errors.signature(message)})
        if not (fix := fix_of(trace, index)):
            continue
        worked, remedy = fix
        steps = {*failed.steps, *worked.steps}
        if remedy.kind == "first":
            first = (a for a in trace.after(index, _REACH) if remedy.change in a.command)
            steps.update(next(first, worked).steps)
        told = {
            "kind": remedy.kind,
            "change": trace.relative(remedy.change),
            "head": remedy.part.head,
            "program": remedy.part.words[0],
            "topic": topic_of(remedy.part),
            "fetched": _fetched(trace, worked, remedy.change),
            "failed": _shown(trace, failed, remedy.part),
            "worked": _shown(trace, worked, remedy.fixed),
            "message": errors.masked(failed.error, *remedy.values),
        }
        yield Sighting(trace.relative(remedy.key), sorted(steps), quote, told)


def _advice(subject: str, fixes: list[Seen]) -> tuple[str, str]:
    """The title, and words for the file name."""
    kind, change, heads = fixes[0].facts["kind"], facts(fixes, "change")[0], facts(fixes, "head")
    what = listed([code(head) for head in heads[:3]])
    if kind == "quote":
        marks = listed([code(mark) for mark in facts(fixes, "change")], "or")
        return f"Under zsh, quote a URL or other argument that holds {marks}", "quote arguments under zsh"
    if kind == "swap":
        old = (
            facts(fixes, "program")[0]
            if subject == f"swap {facts(fixes, 'program')[0]} {change}"
            else heads[0]
        )
        return f"Run {code(change)}, not {code(old)}", f"{change} not {old}"
    if kind == "bare":
        return f"Run commands without {code(change)}, which is not installed", f"no {change}"
    if kind == "drop":
        flag, _, instead = change.partition(" ")
        how = f"with {code(instead)}, not" if instead else "without"
        return f"Run {what} {how} {code(flag)}", f"{heads[0]} without {flag}"
    if kind == "folder":
        where = "the project's root" if change == "." else code(change)
        return f"Run {what} from {where}", f"{heads[0]} from {where}"
    if kind in ("env", "argument"):
        return f"Run {what} with {code(change)}", f"{heads[0]} with {re.split('[=:]', change)[0]}"
    message = code(errors.gist(facts(fixes, "message")[0]))
    if kind == "add":
        return f"Add {code(change)} when {what} says {message}", f"{heads[0]} {change}"
    return f"Run {code(change)} when {what} says {message}", f"{change} first"


def _example(fix: Seen) -> str:
    told = fix.facts
    failed = f"{code(told['failed'] or told['head'])} failed with {code(told['message'])}."
    if told["kind"] == "argument":
        return f"{failed} The same command worked with the tool argument {code(told['change'])}."
    if told["kind"] == "first":
        return f"{failed} It worked after {code(told['change'])}."
    if told["kind"] == "folder":
        return f"{failed} It worked in the folder {code(told['change'])}."
    return f"{failed} {code(told['worked'] or told['change'])} worked."


def weigh(subject: str, seen: list[Seen]) -> Iterator[Lesson]:
    if not (fixes := [item for item in seen if "kind" in item.facts]):
        return
    kind, heads = fixes[0].facts["kind"], facts(fixes, "head")[:3]
    title, name = _advice(subject, fixes)
    examples = [ranked([fix for fix in fixes if fix.facts["head"] == head], _example)[0] for head in heads]
    running = "passing a URL or a glob to a command" if kind == "quote" else f"running {listed(heads, 'or')}"
    fetched = all(fix.facts["fetched"] for fix in fixes)
    # The arguments of a shell tool are its host's own, and so is its sandbox.
    hosts = {fix.by.host for fix in fixes}
    walled = hosts == {"codex"} and all("not permitted" in fix.facts["message"] for fix in fixes)
    page = Proposal(
        key=subject,
        title=title,
        body="\n\n".join(examples),
        when=f"{running}, or on the error: {errors.gist(facts(fixes, 'message')[0])}",
        topic="shell" if kind == "quote" else facts(fixes, "topic")[0],
        name=name,
        outside=f"the remedy came from {facts(fixes, 'fetched')[0]}" if fetched else "",
        hosts=tuple(sorted(hosts)) if hosts <= HOSTS and (kind == "argument" or walled) else (),
    )
    cured = {errors.signature(fix.facts["message"]) for fix in fixes}
    yield Lesson(page, fixes, [item for item in seen if item.facts.get("despite") in cured])
