"""A shell command that failed, and the one change after which it worked."""

import re
from collections.abc import Iterator, Sequence

from wikitrace.format.markup import code
from wikitrace.format.text import one_line
from wikitrace.learn.pages.merge import Proposal
from wikitrace.learn.rules import causality as ties
from wikitrace.learn.rules import command_diff
from wikitrace.learn.rules.command_diff import Remedy
from wikitrace.learn.rules.lesson import (
    Lesson,
    Observation,
    RunObservation,
    error_triggers,
    facts,
    listed,
    mostly_failed,
    one_per_family,
    ranked,
)
from wikitrace.model import failures
from wikitrace.model.calls import Attempt
from wikitrace.model.shell import Command
from wikitrace.model.trace import Trace
from wikitrace.trust.origin import is_outside

_REACH = 10
_LONGEST = 120
_HABIT = 2  # runs, before a command that the error itself prints is worth a page


def fix_of(trace: Trace, index: int) -> tuple[Attempt, Remedy] | None:
    """Once a file was edited, or the person has spoken, something else may be what helped."""
    failed = trace.attempts[index]
    between: list[Command] = []
    if not failed.line or not failed.error or failures.is_transient(failed.error):
        return None
    for later in trace.after(index, _REACH):
        if later.turn != failed.turn:
            break
        if later.line and later.fate == "worked" and failed.error not in later.text:
            folder = trace.relative(later.folder)
            moved = folder != trace.relative(failed.folder)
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


def _shown(trace: Trace, attempt: Attempt, part: Command) -> str:
    whole = trace.relative(attempt.line.strip().removesuffix(" 2>&1"))
    if len(whole) <= _LONGEST and "\n" not in whole:
        return whole
    alone = trace.relative(str(part))
    if len(alone) > _LONGEST:
        alone = re.split(r" (?=--\S+ ['\"])", alone)[0]  # such as a long query for the output
    return "" if part.inline else one_line(alone, _LONGEST)


def _causes(failed: Attempt, *values: str) -> list[str]:
    """The error, and the error without the command's own name: `npm` and `pnpm` can be missing alike."""
    part = command_diff.culprit(failed)
    own = (part.program, part.head.rpartition(" ")[2])
    return [failures.signature(failures.masked(failed.error, *words)) for words in (values, own)]


def _in_vain(trace: Trace, index: int) -> Iterator[Observation]:
    """Each remedy that was in place when a command failed."""
    failed = trace.attempts[index]
    earlier = (a for a in trace.attempts[max(0, index - _REACH) : index] if a.fate == "worked")
    before = {part: a for a in earlier for part in a.doing if ties.prepares(str(part))}
    steps = {f"first {' '.join(part.typed)}": attempt.steps for part, attempt in before.items()}
    folder = trace.relative(failed.folder)
    quote, causes = failures.quote_of(failed.error), _causes(failed)
    for key, value in dict.fromkeys(command_diff.applied(failed, list(before), folder)):
        told = {"despite": causes, "value": trace.relative(value)}
        yield Observation(trace.relative(key), (*steps.get(key, ()), *failed.steps), quote, told)


def observe(trace: Trace) -> Iterator[Observation]:
    for index, failed in enumerate(trace.attempts):
        if not failed.commands or not failed.error:
            continue
        yield from _in_vain(trace, index)
        if not (fix := fix_of(trace, index)):
            continue
        worked, remedy = fix
        steps = {*failed.steps, *worked.steps}
        if remedy.kind == "first":
            first = (a for a in trace.after(index, _REACH) if remedy.change in a.line)
            steps.update(next(first, worked).steps)
        told = {
            "kind": remedy.kind,
            "change": trace.relative(remedy.change),
            "head": remedy.part.head,
            "program": remedy.part.words[0],
            "topic": remedy.part.toolchain,
            "fetched": _fetched(trace, worked, remedy.change),
            "failed": _shown(trace, failed, remedy.part),
            "worked": _shown(trace, worked, remedy.fixed),
            "message": failures.masked(failed.error, *remedy.values),
            "causes": _causes(failed, *remedy.values),
            "value": trace.relative(remedy.value),
            "old": remedy.old,
            "trigger": next((problem.trigger for problem in failed.problems), ""),
            "tied": remedy.tied,
            "printed": remedy.kind in ("add", "first", "swap")
            and (remedy.change if remedy.kind == "first" else str(remedy.fixed)) in failed.text,
            "unset": [name for name, _ in remedy.part.env if name not in dict(remedy.fixed.env)],
        }
        yield Observation(trace.relative(remedy.key), sorted(steps), failures.quote_of(failed.error), told)


def _ways(fixes: list[RunObservation]) -> list[list[RunObservation]]:
    """One error can have several remedies, such as two options, and each stands on its own runs."""
    values = sorted({fix.facts["value"] for fix in fixes})
    return [[fix for fix in fixes if fix.facts["value"] == value] for value in values]


def _choices(fixes: list[RunObservation]) -> str:
    return listed([code(facts(way, "change")[0]) for way in _ways(fixes)[:3]], "or")


def _is_firm(way: list[RunObservation]) -> bool:
    return len(one_per_family(way)) > 1 or any(fix.facts["tied"] for fix in way)


def _advice(fixes: list[RunObservation]) -> tuple[str, str]:
    """The title, and words for the file name."""
    kind, change, heads = fixes[0].facts["kind"], facts(fixes, "change")[0], facts(fixes, "head")
    what = listed([code(head) for head in heads[:3]])
    if kind == "quote":
        marks = listed([code(mark) for mark in facts(fixes, "change")], "or")
        return f"Under zsh, quote a URL or other argument that holds {marks}", "quote arguments under zsh"
    if kind == "swap":
        old = facts(fixes, "old")[:3]
        return f"Run {code(change)}, not {listed([*map(code, old)], 'or')}", f"{change} not {old[0]}"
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
        changes = code(change) if kind == "argument" else _choices(fixes)
        whose = heads[0] if len(facts(fixes, "program")) == 1 else "commands"
        return f"Run {what} with {changes}", f"{whose} with {re.split('[=:]', change)[0]}"
    message = code(failures.gist(facts(fixes, "message")[0]))
    if kind == "add":
        return f"Add {_choices(fixes)} when {what} says {message}", f"{heads[0]} {change}"
    return f"Run {code(change)} when {what} says {message}", f"{change} first"


def _example(fix: RunObservation) -> str:
    told = fix.facts
    failed = f"{code(told['failed'] or told['head'])} failed with {code(told['message'])}."
    if told["kind"] == "argument":
        same = told["worked"] == told["failed"] and not told["unset"]
        command = "The same command" if same else code(told["worked"] or told["head"])
        unset = f", and without {listed([*map(code, told['unset'])])}" if told["unset"] else ""
        return f"{failed} {command} worked with the tool argument {code(told['change'])}{unset}."
    if told["kind"] == "first":
        return f"{failed} It worked after {code(told['change'])}."
    if told["kind"] == "folder":
        return f"{failed} It worked in the folder {code(told['change'])}."
    return f"{failed} {code(told['worked'] or told['change'])} worked."


def _joined(fixes: list[RunObservation]) -> list[RunObservation]:
    """A run is cited once, so its citation takes in the first fix of each command that it mended."""
    steps: dict[str, dict[str, Sequence[int]]] = {}
    for fix in fixes:
        steps.setdefault(fix.by.run.id, {}).setdefault(fix.facts["head"], fix.steps)
    return [
        fix._replace(steps=sorted({step for some in [*steps[fix.by.run.id].values()][:3] for step in some}))
        for fix in fixes
    ]


def weigh(subject: str, seen: list[RunObservation]) -> Iterator[Lesson]:
    if not (fixes := [item for item in seen if "kind" in item.facts]):
        return
    firm = [fix for way in _ways(fixes) if _is_firm(way) for fix in way]
    fixes = firm or fixes
    kind, heads = fixes[0].facts["kind"], facts(fixes, "head")[:3]
    title, name = _advice(fixes)
    examples = [ranked([fix for fix in fixes if fix.facts["head"] == head], _example)[0] for head in heads]
    running = "passing a URL or a glob to a command" if kind == "quote" else f"running {listed(heads, 'or')}"
    fetched = all(fix.facts["fetched"] for fix in fixes)
    # The arguments of a shell tool are its host's own, and so is its sandbox.
    hosts = {fix.by.host for fix in fixes}
    signs = ("not permitted" in fix.facts["message"] or "sandbox" in fix.facts["change"] for fix in fixes)
    walled = hosts == {"codex"} and all(signs)
    runs, topics = len(one_per_family(fixes)), facts(fixes, "topic")
    messages = (facts([fix for fix in fixes if fix.facts["head"] == head], "message")[0] for head in heads)
    page = Proposal(
        key=subject,
        title=f"{title} when Codex's sandbox is in the way" if walled else title,
        body="\n\n".join(examples),
        when=f"{running}, or on the error: {listed([*dict.fromkeys(map(failures.gist, messages))], 'or')}",
        topic="shell" if kind == "quote" or len(topics) > 1 else topics[0],
        name=name,
        thin="" if firm else "it worked once, and nothing ties the change to the error",
        outside=f"the remedy came from {facts(fixes, 'fetched')[0]}" if fetched else "",
        hosts=tuple(sorted(hosts)) if (kind == "argument" or walled) and _are_agents(hosts) else (),
        kind="pitfall",
        triggers=error_triggers(fixes),
    )
    cured = {(cause, fix.facts["value"]) for fix in fixes for cause in fix.facts["causes"]}
    against = [
        item
        for item in seen
        if any((cause, item.facts["value"]) in cured for cause in item.facts.get("despite", ()))
    ]
    # A setting was at least meant for this command. Another command or folder may be other work altogether.
    ready = bool(firm) or kind in ("add", "env")
    if all(fix.facts["printed"] for fix in fixes):
        ready = runs >= _HABIT
    yield Lesson(page, _joined(fixes), against, ready and not mostly_failed(fixes, against))


def _are_agents(hosts: set[str]) -> bool:
    """Tell whether these are all coding agents, which have tools of their own."""
    from wikitrace.importing import readers

    return hosts <= {format.removesuffix("-cli") for format in readers.agents()}
