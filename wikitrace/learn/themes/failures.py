"""Failures that several sessions met, by signature, each with what was said and done about it."""

import posixpath
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations

from wikitrace.format.markup import code, quoted
from wikitrace.format.text import count, one_line
from wikitrace.learn.pages.merge import Proposal
from wikitrace.learn.rules import call_fixes
from wikitrace.learn.rules.command_diff import blamed, culprit
from wikitrace.learn.rules.command_fixes import fix_of
from wikitrace.learn.rules.lesson import Lesson, Observation, RunObservation, facts, listed, one_per_family
from wikitrace.learn.themes.denials import UNCLEAR, denial
from wikitrace.learn.themes.recovery import Recovery, recovery_from
from wikitrace.learn.themes.theme import HasKey, Theme, most_typical_first, occurrence_of
from wikitrace.model import failures
from wikitrace.model.calls import WORKED, Attempt
from wikitrace.model.failures import CODE, ERROR, RULE, Problem
from wikitrace.model.trace import Trace
from wikitrace.model.words import PLAIN, likeness, term_set
from wikitrace.recall.index.precedents import Precedent

DENIED, MISSING, SLIP = "denied", "missing", "slip"  # beside the kinds of a Problem

_TRIES = 3  # how often one session's meetings with a problem are followed
_ONE_STEP = 3  # calls: the failure, a look, and the call that works
_EXAMPLES = 2
_HABIT = 8  # sessions; a rule that is broken so often is worth knowing before the code is written
_COMPARED = 20
_DEAREST = 12  # calls; a longer way back had other causes too
_COMPILER_CODE = r"rule (?:TS|CS|E0)\d+"
_WALL = (
    r"(?i)command not found|: not found$|is not recognized|not installed|no version is set|no module named"
    r"|not permitted|permission denied|read-only file|could not resolve|no such host|network is unreachable"
    r"|(?:error connecting|cannot connect) to|ENOENT.*spawn"
)


def observe(trace: Trace) -> Iterator[Observation]:
    """Yield each problem once: its first meeting that was got past, or else its first."""
    found: dict[str, Observation] = {}
    tries: Counter[str] = Counter()
    for index, failed in enumerate(trace.attempts):
        for problem in failed.problems:
            known = found.get(problem.signature)
            tries[problem.signature] += 1
            if tries[problem.signature] > _TRIES or (known and known.facts["did"]):
                continue
            observation = _observation(trace, index, problem)
            if observation and (observation.subject not in found or observation.facts["gone_at"]):
                found[observation.subject] = observation
    yield from found.values()


def _observation(trace: Trace, index: int, problem: Problem) -> Observation | None:
    failed, kind = trace.attempts[index], problem.kind
    if failures.is_transient(problem.line) or (failed.fetches and not failed.answer.get("error")):
        return None
    command = (blamed(failed) if kind == ERROR else culprit(failed)) if failed.commands else None
    head = command.head if command else failed.tool
    if failed.denied_by_hook:
        kind, (problem, head, recovery) = DENIED, denial(trace, index, problem)
    elif path := _missing_path(trace, failed):
        kind, recovery = MISSING, _found_elsewhere(trace, index, path)
        problem = problem._replace(signature=f"missing {posixpath.basename(path)}", trigger=path)
    else:
        recovery = recovery_from(trace, index, problem)
        on_file = bool(failed.paths or failed.writes) and not failed.line
        is_mistyped = head == "cd" or failures.is_misspelt_call(problem.line)
        if is_mistyped or (on_file and not re.search(_WALL, problem.line)):
            kind = SLIP
    steps = {*failed.steps, recovery.said_at, recovery.did_at, recovery.gone_at} - {0}
    about = {
        "kind": kind,
        "head": head,
        "message": problem.shape,
        "trigger": problem.trigger,
        "topic": command.toolchain if command else trace.domain or "tools",
        "other_keys": _other_keys(trace, index) if kind in (ERROR, SLIP) else [],
    }
    return Observation(problem.signature, sorted(steps), problem.line, about | recovery._asdict())


def _other_keys(trace: Trace, index: int) -> list[str]:
    """The keys under which another rule, or an earlier release, keeps a lesson about this failure."""
    failed = trace.attempts[index]
    if not failed.line:
        return [call_fixes.key_of(trace, failed)]
    fix = fix_of(trace, index)
    dead_end = f"dead end {culprit(failed).head} {failures.signature(failures.masked(failed.error))}"
    return [dead_end, trace.relative(fix[1].key)] if fix else [dead_end]


def _missing_path(trace: Trace, failed: Attempt) -> str:
    """The project's file or folder that a look did not find, if that is its failure."""
    if not failed.looks or not re.search(r"(?i)does not exist|no such file|not found", failed.error):
        return ""
    named = [word for command in failed.commands if command.program != "cd" for word in command.words[1:]]
    paths = [word for word in named if f"{word}:" in failed.error] if failed.line else failed.paths
    path = trace.relative(paths[0]).rstrip("/") if paths and "spawn" not in failed.error else ""
    return "" if path.startswith(("/", "~", "..")) or path == "." else path


def _found_elsewhere(trace: Trace, index: int, path: str) -> Recovery:
    name = posixpath.basename(path)
    for calls, later in enumerate(trace.after(index, 6), 2):
        for other in map(trace.relative, later.reads if later.fate == WORKED else ()):
            if other != path and SequenceMatcher(None, name, posixpath.basename(other)).ratio() > 0.85:
                return Recovery(later.result, calls, did=other, did_at=later.call, new_words=(other,))
    return Recovery(calls=2)


def themes(subject: str, seen: list[RunObservation], has_key: HasKey) -> Iterator[Theme]:
    sessions = one_per_family(
        sorted(seen, key=lambda item: (not item.facts["did"], not item.facts["gone_at"]))
    )
    if len(sessions) < 2 or subject == UNCLEAR:
        return
    kind = facts(sessions, "kind")[0]
    sessions = most_typical_first(sessions, lambda item: f"{item.facts['said']} {item.facts['did']}")
    sessions.sort(key=lambda item: (not item.facts["did"], not item.facts["gone_at"]))
    cost = sum(min(item.facts["calls"], _DEAREST) for item in sessions[1:])
    key, title = f"failure {subject}", _title(kind, sessions)
    lesson = (
        _lesson(key, title, kind, sessions)
        if has_key(key) or _deserves_page(subject, kind, sessions)
        else None
    )
    is_slip = kind in (SLIP, CODE)
    cost *= 0.1 if is_slip else 1
    others = Counter(other for item in sessions for other in item.facts["other_keys"])
    helped = sum(bool(item.facts["did"]) for item in sessions)
    twins = tuple(other for other, times in others.items() if times * 2 >= helped)
    occurrences = list(map(occurrence_of, sessions))
    yield Theme("failure", key, title, occurrences, cost, lesson, tuple(others), twins, is_slip=is_slip)


def last_precedent(subject: str, seen: list[RunObservation]) -> Precedent | None:
    """Return the latest time that this failure was got past in a way worth telling another session."""
    worth = (item for item in seen if item.facts["gone_at"] and item.facts["kind"] in (RULE, ERROR, DENIED))
    told = [item for item in worth if item.facts["did"] or item.facts["said"]]
    if not told:
        return None
    last = max(told, key=lambda item: (bool(item.facts["did"]) + bool(item.facts["said"]), item.by.run.day))
    run, about = last.by.run, last.facts
    return Precedent(
        subject,
        run.id,
        run.ref(last.steps),
        run.day,
        last.quote,
        about["said"],
        about["did"],
        about["edited"],
    )


def _remedy_recurs(passed: list[RunObservation]) -> bool:
    """Whether two sessions did the same about it, or explained it in the same words."""
    done = Counter(word for item in passed for word in set(item.facts["new_words"]))
    known = term_set(" ".join(f"{item.quote} {item.facts['head']}" for item in passed)) | PLAIN
    said = [term_set(item.facts["said"]) - known for item in passed[:_COMPARED]]
    alike = sum(likeness(*two) >= 0.25 for two in combinations(said, 2))
    return max(done.values(), default=0) >= max(2, len(passed) / 3) or alike >= max(1, len(said) / 3)


def _deserves_page(subject: str, kind: str, sessions: list[RunObservation]) -> bool:
    passed = [item for item in sessions if item.facts["gone_at"]]
    if kind == DENIED:
        return True
    if kind == MISSING:
        return _remedy_recurs(passed) or (len(sessions) > 2 and "." not in subject)
    if kind == ERROR and not passed and re.search(_WALL, sessions[0].quote):
        return True
    if kind in (SLIP, CODE) or sum(item.facts["in_vain"] for item in sessions) > len(passed):
        return False
    if re.match(_COMPILER_CODE, subject):  # a type error is a slip, unless one remedy keeps mending it
        return len(passed) > 2 and _remedy_recurs(
            [item for item in passed if item.facts["calls"] > _ONE_STEP]
        )
    told = [item for item in sessions if item.facts["did"] or item.facts["said"]]
    if kind != RULE:
        return _remedy_recurs(told)
    if len(sessions) < _HABIT and sum(map(_message_gave_the_fix, passed)) * 2 > len(passed):
        return False
    return bool(told and passed)


def _message_gave_the_fix(item: RunObservation) -> bool:
    """Whether the checker's own message had the words of the edit that satisfied it."""
    new = set(item.facts["new_words"]) - term_set(item.facts["trigger"])
    return bool(new) and len(new & term_set(item.quote)) * 3 >= len(new)


def _title(kind: str, sessions: list[RunObservation]) -> str:
    head = code(facts(sessions, "head")[0])
    if kind == MISSING:
        instead = facts(sessions, "did")
        return f"{code(facts(sessions, 'trigger')[0])} was not there" + (
            f"; {code(instead[0])} was" if instead else ""
        )
    if kind == DENIED and sessions[0].facts["trigger"] == sessions[0].facts["head"]:
        instead = facts(sessions, "did")
        return f"A hook has denied {head}" + (f", and named {code(instead[0])} instead" if instead else "")
    message = facts(sessions, "message")[0]
    if kind == RULE:
        rule = facts(sessions, "trigger")[0].strip("()[]")
        example = sessions[0].quote.removesuffix(f" ({rule})").removeprefix(f"{rule}: ")
        example = textwrap.shorten(example, 80, placeholder="…")
        return f"{head} keeps rejecting code for {code(rule)}: {code(example)}"
    if kind == DENIED:
        return f"A hook has stopped {head} with {code(one_line(sessions[0].quote, 110))}"
    return f"{head} keeps failing with {code(one_line(message, 90))}"


def _example(item: RunObservation) -> str:
    told, parts = item.facts, []
    adds = term_set(told["said"]) - term_set(f"{item.quote} {told['did']}") - PLAIN
    if told["said"] and (adds or not told["did"]):
        parts.append(f"The agent said {quoted(told['said'])}")
    if told["replaced"]:
        parts.append(f"It went away after {code(told['replaced'])} became {code(told['did'])}.")
    elif told["did"] and told["edited"]:
        parts.append(f"It went away after {code(told['did'])} was written in {code(told['edited'])}.")
    elif told["did"]:
        parts.append(f"What worked next: {code(told['did'])}.")
    return " ".join(parts)


def _lesson(key: str, title: str, kind: str, sessions: list[RunObservation]) -> Lesson:
    passed = [item for item in sessions if item.facts["gone_at"]]
    examples = list(dict.fromkeys(filter(None, map(_example, sessions))))[:_EXAMPLES]
    if kind == MISSING:
        body = f"Agents looked for it in {len(sessions)} sessions, and were told that it does not exist."
    elif kind == DENIED:
        body = f"That happened in {count(len(sessions), 'session')}."
        body += "".join(f" The hook said {quoted(words)}" for words in facts(sessions, "hook_said")[:1])
        body += "".join(
            f" The agent stopped, and said {quoted(words)}" for words in facts(sessions, "said")[:1]
        )
        if later := sum(not item.facts["did"] for item in passed):
            body += f" In {later} of them, such a call was let through later."
    else:
        body = "\n".join(f"- {example}" for example in examples)
    heads = facts(sessions, "head")[:3]
    stuck = kind == ERROR and not any(map(_example, passed))
    page = Proposal(
        key=key,
        title=title,
        body=body,
        when=f"running {listed(heads, 'or')}" if kind != MISSING else "",
        topic="checks" if kind == RULE else "paths" if kind == MISSING else facts(sessions, "topic")[0],
        name=key.removeprefix("failure ").removeprefix("rule "),
        thin="no way past this error has been seen" if stuck else "",
        tally=f"met in {count(len(sessions), 'session')}, got past in {len(passed)}",
        kind="pitfall",
        triggers=_triggers(sessions),
    )
    if stuck:  # a session in which the call simply worked later speaks against a dead end
        return Lesson(page, [item for item in sessions if item not in passed], passed)
    return Lesson(page, sessions)


def _triggers(sessions: list[RunObservation]) -> tuple[str, ...]:
    """Words that any program may print are no trigger, so they are widened to what the sessions share."""
    triggers = facts(sessions, "trigger")[:1]
    if triggers and failures.is_commonplace(triggers[0]):
        one, other = (item.quote for item in sessions[:2])
        shared = SequenceMatcher(None, one, other, autojunk=False).find_longest_match()
        words = one[shared.a : shared.a + shared.size].strip(" :/'\"")
        return () if failures.is_commonplace(words) or triggers[0] not in words else (words,)
    return tuple(triggers)
