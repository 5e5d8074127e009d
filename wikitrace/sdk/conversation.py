"""One conversation with a model: its run, its window of memory, and what we have added to its messages.

What was added to a message is added to it again on every later call, so each request starts with the one
before it, and a provider's cache holds. Only one call at a time has a conversation.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from wikitrace.compaction import Compactor
from wikitrace.delivery.session import Session
from wikitrace.importing.readers.drafts import Draft, as_text, dig
from wikitrace.learn.live import await_lessons
from wikitrace.learn.recording import run_for
from wikitrace.sdk import thinking
from wikitrace.sdk.history import History, awaits_bare_results
from wikitrace.store import Store

Failed = Callable[[str], bool]


class Outgoing(NamedTuple):
    messages: Sequence[Any]
    added: dict[int, str]  # by the message that it goes at the end of
    thinking_from: int = 0  # the thinking in the messages before this one is left out


def recover_past(store: Store, history: History) -> thinking.Past | None:
    """Return what we changed in these messages when they were sent before, by whatever process."""
    past = thinking.recover(store, history.signatures)
    return past if past and all(history.can_carry(at) for at, _ in past.added) else None


class Conversation:
    def __init__(self, store: Store, host: str, model: str, budget: int | None) -> None:
        await_lessons(store.settings["hooks.deadline"])
        self._run = run_for(store.root, source=host, model=model)
        self._session = Session(store, host, self._run.session)
        self._compactor = Compactor(store, budget=budget, session=self._run.session) if budget else None
        self._store = store
        self._compacted: tuple[int, list[Any]] = (
            0,
            [],
        )  # so many of the caller's messages, and what they became
        self._marks: list[str] | None = []  # None while the provider holds the messages
        self._length = 0  # of the whole conversation, in messages
        self._added: dict[int, str] = {}
        self._thinking_from = 0
        self._unkept = False  # whether those two have changed since the last signed thinking
        self._owed: list[str] = []  # what memory has to say, until a message can carry it
        self._bare: bool | None = None  # whether the last reply's results must come alone, if we saw it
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
        bare = self._wants_bare_results(history, whole)
        sent = self._fit(history, bare) if whole else history
        afresh = self._follow(sent, whole) or not self._begun
        if not self._begun:
            self._resume(sent)
        self._begun = True
        held = 0 if whole else self._length
        self._length = held + len(sent.messages)
        self._owed += self._consult(news, afresh)
        if self._owed and not bare and (carrier := sent.carrier) is not None:
            self._say(held + carrier)
        added = {at - held: text for at, text in self._added.items() if at >= held}
        return Outgoing(sent.messages, added, self._thinking_from if whole else 0)

    def left_out_thinking(self) -> None:
        """Go on without the thinking so far. To put it back would void all that comes after it."""
        self._thinking_from, self._unkept = self._length, True

    def replied(self, messages: Sequence[Any], steps: list[Draft]) -> None:
        signature = thinking.signature_of(dig(messages, 0, "content"))
        if signature and self._unkept:
            past = thinking.Past(
                self._length, [*self._added.items()], self._thinking_from, self._session.state
            )
            thinking.keep(self._store, signature, past)
            self._unkept = False
        self._length += len(messages)
        self._bare = awaits_bare_results(messages)
        self._calls.clear()
        self._record(steps)
        if self._calls.keys() <= {step.get("call") for step in steps if step["kind"] == "result"}:
            self._run.pause()

    def _resume(self, sent: History) -> None:
        if past := recover_past(self._store, sent):
            self._added, self._thinking_from = dict(past.added), past.thinking_from
            self._session.resumed(past.session)

    def _say(self, at: int) -> None:
        said, self._owed = list(dict.fromkeys(self._owed)), []
        self._added[at], self._unkept = "\n\n".join(said), True
        self._run.add({"kind": "memory", "text": text} for text in said)

    def _record(self, steps: list[Draft]) -> None:
        self._calls.update({step.get("id"): step for step in steps if step["kind"] == "call"})
        self._run.add(steps)

    def _wants_bare_results(self, history: History, whole: bool) -> bool:
        """Tell whether the news must go as it is. Results of calls that we cannot see are taken to."""
        if not any(step["kind"] == "result" for step in history.steps(history.cut)):
            return False
        return (
            bool(self._bare) or awaits_bare_results(history.last_turn) if whole else self._bare is not False
        )

    def _fit(self, history: History, bare: bool) -> History:
        """Return the messages within the budget. Nothing more is cut while the provider runs a program."""
        if not self._compactor:
            return history
        if not bare:
            compacted = self._compactor.compact(history.messages)
            self._compacted = (len(history.messages), compacted.messages) if compacted.receipts else (0, [])
        covered, smaller = self._compacted
        return (
            History([*smaller, *history.messages[covered:]])
            if 0 < covered <= len(history.messages)
            else history
        )

    def _follow(self, sent: History, whole: bool) -> bool:
        """Tell whether earlier messages were trimmed or compacted, and if so forget what we said in them."""
        known, marks = self._marks, sent.marks
        self._marks = marks if whole else None
        rewritten = whole and (sent.cut != self._length if known is None else marks[: len(known)] != known)
        if rewritten:
            self._session.cleared()
            self._added, self._owed, self._thinking_from = {}, [], 0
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
