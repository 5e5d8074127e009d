"""One conversation with a model: its run, its window of memory, and what we have added to its messages.

What was added to a message is added to it again on every later call, so each request starts with the one
before it, and a provider's cache holds. Only one call at a time has a conversation.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from wikitrace.compaction import Compactor
from wikitrace.delivery.session import Session
from wikitrace.importing.readers.drafts import Draft, as_text
from wikitrace.learn.live import await_lessons
from wikitrace.learn.recording import run_for
from wikitrace.sdk.history import History
from wikitrace.store import Store

Failed = Callable[[str], bool]


class Outgoing(NamedTuple):
    messages: Sequence[Any]
    added: dict[int, str]  # by the message that it goes at the end of


class Conversation:
    def __init__(self, store: Store, host: str, model: str, budget: int | None) -> None:
        await_lessons(store.settings["hooks.deadline"])
        self._run = run_for(store.root, source=host, model=model)
        self._session = Session(store, host, self._run.session)
        self._compactor = Compactor(store, budget=budget, session=self._run.session) if budget else None
        self._marks: list[str] = []
        self._added: dict[int, str] = {}
        self._calls: dict[Any, Draft] = {}
        self._begun = False

    def hear(self, history: History, failed: Failed | None, *, whole: bool) -> Outgoing:
        """Record the news, and say what to send. Unless `whole`, the provider holds the earlier messages."""
        start = history.cut if whole else 0
        news = [_judged(step, failed) for step in history.steps(start)]
        if self._begun:
            news = news if whole else [step for step in news if step["kind"] != "system"]
        elif start:
            # Examples, or a conversation that is recorded elsewhere: either way no evidence here.
            self._record([{**step, "inherited": True} for step in history.steps(0, start)])
        self._record(news)
        sent = self._fit(history) if whole else history
        afresh = self._follow(sent.marks if whole else None) or not self._begun
        self._begun = True
        if (carrier := sent.carrier) is not None and (said := self._consult(news, afresh)):
            self._added[carrier] = "\n\n".join(said)
            self._run.add({"kind": "memory", "text": text} for text in said)
        return Outgoing(sent.messages, dict(self._added))

    def replied(self, steps: list[Draft]) -> None:
        self._calls.clear()
        self._record(steps)
        if not self._calls:
            self._run.pause()

    def _record(self, steps: list[Draft]) -> None:
        self._calls.update({step.get("id"): step for step in steps if step["kind"] == "call"})
        self._run.add(steps)

    def _fit(self, history: History) -> History:
        compacted = self._compactor.compact(history.messages) if self._compactor else None
        return History(compacted.messages) if compacted and compacted.receipts else history

    def _follow(self, marks: list[str] | None) -> bool:
        """Tell whether earlier messages were trimmed or compacted, and if so forget what we said in them."""
        rewritten = marks is not None and marks[: len(self._marks)] != self._marks
        if rewritten:
            self._session.cleared()
        if rewritten or marks is None:
            self._added = {}
        self._marks = marks or []
        return rewritten

    def _consult(self, news: list[Draft], afresh: bool) -> list[str]:
        """Return what memory says to the news. A call has run by now, so advice on it follows its result."""
        session = self._session
        prompt = "\n".join(step.get("text", "") for step in news if step["kind"] == "user")
        said = [session.start()] if afresh or prompt else []
        for result in (step for step in news if step["kind"] == "result"):
            call = self._calls.get(result.get("call"), {})
            tool, given = as_text(call.get("tool")), call.get("input")
            said.append(session.before(tool, given, hold=True).text)
            said.append(session.after(tool, given, result["text"], bool(result.get("error"))))
        return [text for text in (*said, session.prompt(prompt) if prompt else "") if text]


def _judged(step: Draft, failed: Failed | None) -> Draft:
    unflagged = step["kind"] == "result" and not step.get("error")
    return {**step, "error": True} if unflagged and failed and failed(step["text"]) else step
