"""Taking an author's answer. It lands whole, in one commit, or is refused with all that needs mending."""

import re
from dataclasses import dataclass
from typing import Any

from wikitrace.compiler.accounts import with_account
from wikitrace.compiler.answer import Answer, Suggestion, parse_answer, suggestion
from wikitrace.compiler.author import Author, Written, commit_message
from wikitrace.compiler.draft import Proof, Refused
from wikitrace.compiler.gate.proofs import MOST_STEPS, prove, usable_quote
from wikitrace.compiler.gate.wording import check_account
from wikitrace.compiler.merge import Merge
from wikitrace.compiler.queue import DISTILLED
from wikitrace.compiler.relabel import relabel
from wikitrace.compiler.summarize import ensure_summary
from wikitrace.errors import NotFound
from wikitrace.format.markup import escape
from wikitrace.format.refs import Span, parse_span
from wikitrace.format.summary import render_summary
from wikitrace.format.text import inert, one_line
from wikitrace.store import Run, Store
from wikitrace.store.change import Change, retrying
from wikitrace.store.lookup import find_page, find_run, require_run
from wikitrace.trust.outcomes import later_outcomes, outcome_of


@dataclass(frozen=True)
class Submitted:
    run: str
    step: int
    changes: tuple[Written, ...]
    remarks: tuple[str, ...] = ()

    def __str__(self) -> str:
        head = f"Run {self.run[:8]} turned at step {self.step}." + (
            "" if self.changes else " No page changed."
        )
        return "\n".join([head, *self.remarks, *map(str, self.changes)])


class AnswerRefused(Refused):
    def __init__(self, problems: list[str], sound: int, refused: int) -> None:
        super().__init__(
            "\n- ".join(["Nothing was written. Mend this, and send the whole answer again:", *problems])
        )
        self.problems = problems
        self.sound = sound  # how many of its changes passed the gate
        self.refused = refused


@retrying
def submit(store: Store, answer: str | dict[str, Any], *, by: str = "agent", ref: str = "") -> Submitted:
    """`ref` is the brief's, where the caller knows it better than the answer does."""
    parsed = parse_answer(answer)
    if not (ref := ref or parsed.run):
        raise Refused('The answer needs "run", as the brief gives it.')
    run = require_run(store, find_run(store, ref))
    span = parse_span(ref.partition(":")[2] or f"1-{len(run)}")
    _ = run[span[-1]]
    with store.write("") as change:
        author, problems, remarks = Author(Merge(change)), [], ""
        try:
            remarks = _explain(change, run, span, parsed, by)
        except (Refused, NotFound) as problem:
            problems.append(str(problem))
        written, cited = [], [run.key.id]
        for index, given in enumerate(parsed.changes, 1):
            try:
                wanted = suggestion(given)
                proofs = _proofs(store, run, wanted)
                written.append(_apply(author, wanted, proofs))
                cited += [proof.run.key.id for proof in proofs]
            except (Refused, NotFound) as problem:
                problems.append(f"Change {index}: {problem}")
        if problems:
            raise AnswerRefused(problems, len(written), len(parsed.changes) - len(written))
        change.record(DISTILLED, {"run": run.key.id, "first": span[0], "last": span[-1], "by": by})
        change.message = commit_message(f"Distil run {run.key.short}", cited, by)
    changes = tuple(item.settled(store) for item in written)
    return Submitted(run.key.id, int(parsed.step), changes, (remarks,) if remarks else ())


def _explain(change: Change, run: Run, span: Span, answer: Answer, by: str) -> str:
    """Put the account into the run's summary. Returns a remark for the author, if there is one."""
    why = _sentence(change.store, run, answer.why, "why")
    step = int(answer.step) if answer.step.isdecimal() and len(answer.step) < 10 else 0
    if step not in span or run[step]["kind"] in ("run", "outcome", "memory"):
        raise Refused(
            f'"step" must be the number of the step where the run turned, within {run.key.ref(span)}.'
        )
    if answer.disputed:
        _dispute(change, run, answer)
    summary = ensure_summary(change, run)
    text = change.read(run.key.summary) or ""
    if summary.edited:
        return "A person edited its summary, so that was left as it is."
    change.put(run.key.summary, render_summary(with_account(summary, step, escape(why), by), text))
    return ""


def _sentence(store: Store, run: Run, text: str, name: str) -> str:
    text = one_line(store.redactor.text(inert(text)))
    if len(text.encode()) < 20 or len(text) > 800:
        raise Refused(f'"{name}" must give the reason, in one to three sentences of 800 characters at most.')
    check_account(text, f'"{name}"', run)
    return text


def _dispute(change: Change, run: Run, answer: Answer) -> None:
    outcome = outcome_of(run, later_outcomes(change.store))
    if outcome.value == "unknown":
        raise Refused('The run has no label to dispute. Leave "disputed" out.')
    if answer.changes:
        raise Refused('A disputed run counts as no evidence. Leave out either "disputed" or the changes.')
    relabel(
        change, run.key, outcome._replace(disputed=_sentence(change.store, run, answer.disputed, "disputed"))
    )


def _proofs(store: Store, run: Run, wanted: Suggestion) -> list[Proof]:
    """A page cites a run once, so more quotes from it add their steps to the first."""
    proofs: dict[str, Proof] = {}
    for quote in wanted.quotes:
        name, _, steps = quote.steps.lower().removeprefix("steps").removeprefix("step").rpartition(":")
        if not re.fullmatch(r"[0-9a-f]*", name.strip()):
            raise Refused(f'"steps" must be like 12-13, or {run.key.short}:7 to name the run.')
        cited = require_run(store, find_run(store, name)) if name else run
        if outcome_of(cited, later_outcomes(store)).disputed:
            raise Refused(f"The label of run {cited.key.short} is disputed, so it counts as no evidence.")
        proof = prove(store, cited, parse_span(steps), usable_quote(store, quote.words))
        if first := proofs.get(cited.key.id):
            both = tuple(sorted({*first.citation.steps, *proof.citation.steps}))
            proof = prove(store, cited, both, first.citation.quote) if len(both) <= MOST_STEPS else first
        proofs[cited.key.id] = proof
    return list(proofs.values())


def _apply(author: Author, wanted: Suggestion, proofs: list[Proof]) -> Written:
    draft = wanted.draft.cleaned(author.store)
    if wanted.op == "add":
        return author.add(draft, proofs)
    page = find_page(author.store, wanted.page)
    if wanted.op == "support":
        return author.support(page, proofs)
    return (author.refine if wanted.op == "refine" else author.contradict)(page, draft, proofs)
