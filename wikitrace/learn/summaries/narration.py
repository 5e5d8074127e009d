"""Tells one task of a run in Markdown: what was asked, concluded, committed, objected to and left."""

from collections.abc import Iterator, Sequence

from wikitrace.format.markup import code, escape
from wikitrace.format.text import count, one_line
from wikitrace.learn.summaries.setbacks import setbacks
from wikitrace.model.account import CHECKS_FAILED, CHECKS_PASSED, INTERRUPTED, UNDONE, Account, Quote
from wikitrace.model.calls import REFUSED
from wikitrace.model.prose import prose

NO_CAUSE = "Nothing that rules can see explains the failure."

_MOST_OF_A_KIND = 3  # notes
_MOST_LISTED = 6  # items in one note
_DATA = 200  # characters shown of an answer that is not prose


def _listed(items: Sequence[str]) -> str:
    rest = f" and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(items[:_MOST_LISTED]) + rest


def overview(account: Account) -> str:
    """Return a line on what shows how a whole run ended. It is no verdict on the run."""
    link, shown = account.trace.run.key.link, []
    for sign in account.ending:
        command = f"{code(sign.command)}, " if sign.kind in (CHECKS_PASSED, CHECKS_FAILED, UNDONE) else ""
        shown.append(f"{sign.kind} ({command}{link([sign.step])})")
    return f"At the end: {', '.join(shown)}." if shown else ""


class Narrator:
    """Tells the steps that an account spans. `title` is the heading that they will stand under."""

    def __init__(self, account: Account, outcome: str, title: str) -> None:
        self._account = account
        self._outcome = outcome
        self._title = title
        self._link = account.trace.run.key.link
        self._setbacks = setbacks(account.trace, account.span)

    def why(self) -> str:
        """Return the task's first line: the agent's conclusion, after the cause if it failed or has none."""
        conclusion = self._account.conclusion
        concluded = f"The agent concluded {self._quoted(conclusion)}" if conclusion else ""
        if self._outcome == "failure":
            causes = self._objections() or [one.told for one in self._setbacks if not one.is_past]
            return f"{(causes or [NO_CAUSE])[-1]} {concluded}".strip()
        if self._account.has_bare_conclusion and (remark := self._account.last_remark):
            return f"{concluded} Before that it said {self._quoted(remark)}"
        return concluded or self._without_conclusion()

    def _is_told(self) -> bool:
        return self._account.conclusion is not None and not self._account.has_bare_conclusion

    def _without_conclusion(self) -> str:
        account = self._account
        calls = count(len(account.attempts), "call")
        if stop := next((sign for sign in account.ending if sign.kind == INTERRUPTED), None):
            return f"It was interrupted at {self._link([stop.step])}, after {calls}."
        if account.last_remark:
            return f"The agent gave no conclusion. It last said {self._quoted(account.last_remark)}"
        if account.closings and not prose((answer := account.closings[-1]).text):
            opening = code(one_line(answer.text.replace("```", " "), _DATA))
            return f"The agent answered with code or data alone ({self._link([answer.step])}): {opening}"
        return f"The agent made {calls} and gave no conclusion." if account.attempts else "Nothing was done."

    def notes(self, why: str) -> list[str]:
        """Return the task's other lines, without what its first line has told."""
        account = self._account
        asked = [account.asked] if account.asked and account.asked.text != self._title else []
        # In work that reached a conclusion, a failed check or a slip of the editor is only how work goes.
        errors = [one for one in self._setbacks if not (one.is_routine and self._is_told())]
        labelled = {
            "Objection": self._objections(),
            "Turning point": [one.told for one in errors if one.is_past],
            "Open": [one.told for one in errors if not one.is_past],
        }
        notes = [*(f"Asked {self._quoted(quote)}" for quote in asked if quote.text), *self._results()]
        for label, lines in labelled.items():
            notes += [f"{label}: {line}" for line in lines if line not in why][-_MOST_OF_A_KIND:]
        return notes + [f"Left {self._quoted(quote)}" for quote in account.left]

    def _quoted(self, quote: Quote) -> str:
        return f"({self._link([quote.step])}): “{escape(quote.text)}”"

    def _objections(self) -> list[str]:
        refused = {one.result: one for one in self._account.attempts if one.fate == REFUSED}
        return [
            f"The user stopped {code(refused[quote.step].action)} {self._quoted(quote)}"
            if quote.step in refused
            else f"The user said {self._quoted(quote)}"
            for quote in self._account.objections
            if quote.step != self._account.span.start  # it opens the task, so it stands as the request
        ]

    def _results(self) -> Iterator[str]:
        account = self._account
        commits = [
            f"{commit.sha} “{escape(commit.subject)}” ({self._link([commit.step])})".strip()
            for commit in account.commits
        ]
        if commits:
            yield f"Committed: {_listed(commits)}"
        for pull in account.pull_requests:
            title = f" “{escape(pull.title)}”" if pull.title else ""
            yield f"Pull request: {escape(pull.url)}{title} ({self._link([pull.step])})"
        if account.edits:
            most_edited = sorted(account.edits, key=lambda name: -len(account.edits[name]))
            yield f"Files: {_listed([code(name) for name in most_edited])}"
        elif not commits and (self._outcome != "unknown" or not self._is_told()):
            yield from self._actions()

    def _actions(self) -> Iterator[str]:
        """Yield what was done in a task that changed no file, such as a customer's refund."""
        own: dict[str, list[int]] = {}
        for attempt in self._account.attempts:
            if attempt.took_effect:
                own.setdefault(attempt.action, []).append(attempt.call)
        theirs = self._account.trace.done_by_user(self._account.span)
        for label, done in (("Did", own), ("The user did", theirs)):
            if done:
                yield f"{label}: {_listed([self._times(name, calls) for name, calls in done.items()])}"

    def _times(self, name: str, calls: list[int]) -> str:
        times = f"{len(calls)} times, last " if len(calls) > 3 else ""
        return f"{code(name)} ({times}{self._link(calls[-3:])})"
