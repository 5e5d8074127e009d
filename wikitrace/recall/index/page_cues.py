"""Works out a page's cues: from its `triggers`, from the steps that it cites, and from its code."""

import json
import re
from collections.abc import Iterator
from functools import cached_property

from wikitrace.format.page import Page
from wikitrace.format.steps import Step, load_step
from wikitrace.format.text import one_line
from wikitrace.model import failures
from wikitrace.model.calls import FAILED, REFUSED, Attempt, Call
from wikitrace.recall.index import cues
from wikitrace.recall.index.cues import Cue
from wikitrace.store import Store

Span = dict[int, Step]  # the steps of one citation

_SAMPLED_RUNS = 10
_SAMPLED_CALLS = 30  # of each run
_TOO_FEW_CALLS = 20
# The share of calls on which a trigger may fire. One that we chose ourselves must be much rarer.
_MOST_CALLS = {cues.TRIGGER: 0.5, cues.CODE: 0.05}
# A command with its arguments, an option, a file, or a name of several parts. A plain word is too common.
_PARTICULAR = r"\w[ ./_:-]+\w|[a-z][A-Z]|^--\w"
_OCCASION = r"(?i)(?:when|if|after|before)\b(?:`[^`]*`|[^,`])*,"


class UsualCalls:
    """A sample of the calls in the newest runs."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @cached_property
    def _texts(self) -> list[str]:
        runs = sorted(self._store.trajectory_files().items(), key=lambda item: (item[0].day, item[0].id))
        texts = []
        for _, path in runs[-_SAMPLED_RUNS:]:
            with open(path, "rb") as file:
                calls = [line for line in file if line.startswith(b'{"kind":"call"')]
            sample = calls[:: len(calls) // (_SAMPLED_CALLS + 1) + 1]
            texts += [cues.named_by(Call.of(load_step(line))) for line in sample]
        return texts

    def share_with(self, trigger: str) -> float:
        """Return the share of calls on which a trigger fires, or 0 if too few are known to tell."""
        if len(self._texts) < _TOO_FEW_CALLS:
            return 0
        return sum(cues.stands_in(trigger, text) for text in self._texts) / len(self._texts)


def cues_of(page: Page, spans: list[Span], usual: UsualCalls) -> set[Cue]:
    """Return all that brings a page up. `spans` are the steps that it cites."""
    found = {Cue(cues.PATH, glob) for glob in page.paths}
    problems = list(_problems(page, spans))
    for problem in () if _is_about_a_call(page, spans) else problems:
        found.add(Cue(cues.ERROR, problem.signature))
        if problem.trigger and not page.triggers:
            found.add(cues.trigger_cue(cues.MESSAGE, problem.trigger))
    for span in spans if _blame_the_call(problems) else ():
        for failed in _failed(span):
            later = [Call.of(step) for n, step in _worked(span).items() if n > failed.call]
            found |= _traps(failed, later) if _blame_the_call(failed.problems) else set()
    triggers = {cues.trigger_cue(cues.TRIGGER, trigger) for trigger in page.triggers if trigger.strip()}
    if not triggers and not found:
        triggers = {cues.trigger_cue(cues.CODE, name) for name in _names(page)}
    return found | {cue for cue in triggers if usual.share_with(cue.detail) <= _MOST_CALLS[cue.kind]}


def overturned(old: Page, old_spans: list[Span], spans: list[Span], usual: UsualCalls) -> set[Cue]:
    """Return what a correction takes over: the old page's cues, and a trap for the old page's remedy."""
    wrong: list[Call] = []
    for span in old_spans:
        wrong += [*_failed(span), *map(Call.of, list(_worked(span).values())[-1:])]
    calls = (Call.of(step) for span in spans for step in span.values() if step["kind"] == "call")
    right = [call for call in calls if all(call.input != other.input for other in wrong)]
    kept = {cue for cue in cues_of(old, old_spans, usual) if cue.kind != cues.TRAP}
    return kept.union(*(_traps(call, right) for call in wrong))


def _problems(page: Page, spans: list[Span]) -> Iterator[failures.Problem]:
    """Yield the errors that the page quotes: in its evidence, and in code spans, as a person would."""
    cited = [problem for span in spans for failed in _failed(span) for problem in failed.problems]
    for quote in {one_line(citation.quote) for citation in page.evidence if citation.basis == "observed"}:
        quoted = [problem for problem in cited if quote in problem.line or problem.line in quote]
        yield from quoted or (failures.problems_in(quote) if failures.is_trouble(quote) or cited else [])
    if not page.triggers:
        for code in filter(failures.is_trouble, _code(f"{page.when}\n{page.title}\n{page.body}")):
            yield from failures.problems_in(code) if code.count(" ") > 1 else []


def _code(text: str) -> list[str]:
    return [found[2].strip() for found in re.finditer(r"(`+)(.+?)\1", text)]


def _names(page: Page) -> list[str]:
    """Return the commands, files and symbols in its `when` and title, less those of the remedy."""
    occasion = re.match(_OCCASION, page.title)
    text = f"{page.when}\n{occasion[0] if occasion else page.title}"
    names = (re.split(r"…|<|\(\)|\*", code)[0].strip() for code in _code(text))
    return [name for name in names if len(name) > 5 and re.search(_PARTICULAR, name)]


def _failed(span: Span) -> list[Attempt]:
    """Return the calls among these steps that failed or were refused."""
    results = ((step["call"], step) for step in span.values() if step.get("call") in list(span))
    attempts = (Attempt(str(span[n].get("tool", "")), span[n].get("input"), step, n) for n, step in results)
    return [attempt for attempt in attempts if attempt.fate in (FAILED, REFUSED)]


def _worked(span: Span) -> Span:
    failed = {attempt.call for attempt in _failed(span)}
    return {n: step for n, step in span.items() if step["kind"] == "call" and n not in failed}


def _blame_the_call(problems: list[failures.Problem]) -> bool:
    """Tell whether the call was at fault. It is not for a checker's findings, or after a failed `cd`."""
    return all(
        problem.kind == failures.ERROR and not re.search(r"\bcd:", problem.line) for problem in problems
    )


def _is_about_a_call(page: Page, spans: list[Span]) -> bool:
    """Tell whether its triggers name the call that was denied. Others are denied in the same words."""
    cited = [failed for span in spans for failed in _failed(span)]
    denied = all(re.search(r"(?i)\b(?:denied|blocked)\b", failed.error) for failed in cited)
    return denied and any(cues.stands_in(one, cues.named_by(call)) for one in page.triggers for call in cited)


def _traps(failed: Call, worked: list[Call]) -> set[Cue]:
    return {Cue(cues.TRAP, trap.head, json.dumps(trap)) for trap in cues.traps(failed, worked)}
