"""Memory round one call of a model. Whatever goes wrong here, the call goes on as its caller wrote it."""

import logging
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from wikitrace.compaction import Compactor
from wikitrace.hosts.inbox import log_error
from wikitrace.importing.readers.drafts import digest, stamped, usage_of
from wikitrace.learn.recording import open_block
from wikitrace.sdk.conversation import Conversation, Failed, Outgoing, recover_past
from wikitrace.sdk.history import History, keys_of, plain, steps_of
from wikitrace.store import Store

_MOST_WAITING = 1000


class Request(NamedTuple):
    messages: Sequence[Any]
    system: Any = None
    model: str = ""
    held: str = ""  # the name under which the provider holds the earlier messages


class Reply(NamedTuple):
    messages: Sequence[Any]
    usage: Any = None
    names: Sequence[str] = ()  # what a later request may give as `held`


class _Waiting(NamedTuple):
    scope: object
    keys: frozenset[str]
    conversation: Conversation
    unanswered: Outgoing | None  # the request failed, and this is what to send if it is made again


class _OpenConversations:
    """Conversations between calls. Taking one removes it, so two calls can never both go on with it."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._lock = threading.Lock()
        self._waiting: list[_Waiting] = []

    def put(self, waiting: _Waiting) -> None:
        with self._lock:
            self._waiting = [*self._waiting[1 - _MOST_WAITING :], waiting]

    def take(self, scope: object, keys: Sequence[str]) -> _Waiting | None:
        with self._lock:
            for key in keys:
                for at in reversed(range(len(self._waiting))):
                    if key in self._waiting[at].keys and self._waiting[at].scope == scope:
                        return self._waiting.pop(at)
        return None


# One for the process, since a client may be wrapped anew for each call.
_conversations = _OpenConversations()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_conversations.clear)


@dataclass(frozen=True)
class Memory:
    root: Path
    host: str
    budget: int | None = None
    failed: Failed | None = None

    def __post_init__(self) -> None:
        Compactor(None, budget=self.budget)  # refuses a bad budget now, when that can still be said

    @contextmanager
    def logging_faults(self) -> Iterator[None]:
        """Log any exception of ours, and let the call go on."""
        try:
            yield
        except Exception as error:
            logging.getLogger("wikitrace").warning("The call goes on without memory: %r", error)
            log_error(Store(self.root), self.host, error)

    def begin(self, request: Request) -> "Turn":
        """Find the conversation that a request goes on with, or start one, and record its news."""
        history = History(request.messages, request.system)
        scope = (self.root, self.host, self.budget, open_block())
        again = f"again {request.held} {digest(' '.join([*keys_of(history.steps(), []), *history.marks]))}"
        found = _conversations.take(scope, [again, *([request.held] if request.held else history.keys)])
        if found:
            conversation = found.conversation
        else:
            conversation = Conversation(Store.open(self.root), self.host, request.model, self.budget)
        if found and found.unanswered:
            outgoing = found.unanswered
        else:
            outgoing = conversation.hear(history, self.failed, whole=not request.held)
        return Turn(self, history, _Waiting(scope, frozenset([again]), conversation, outgoing), outgoing)

    def restored(self, request: Request) -> Outgoing:
        """Return a request's messages as its signed thinking knows them."""
        if past := recover_past(Store(self.root), History(request.messages)):
            return Outgoing(request.messages, dict(past.added), past.thinking_from)
        return Outgoing(request.messages, {})


@dataclass
class Turn:
    _memory: Memory
    _history: History
    _waiting: _Waiting
    outgoing: Outgoing

    def left_out_thinking(self) -> None:
        self.outgoing = self.outgoing._replace(thinking_from=len(self.outgoing.messages))
        self._waiting = self._waiting._replace(unanswered=self.outgoing)
        self._waiting.conversation.left_out_thinking()

    def end(self, read: Callable[[], Reply | None]) -> None:
        """Record the reply that `read` gives. With none, the conversation waits for the same request."""
        with self._memory.logging_faults():
            if (reply := read()) is None:
                _conversations.put(self._waiting)
                return
            steps = [step for message in reply.messages for step in steps_of(message)]
            keys = frozenset([*keys_of(self._history.steps(), steps), *reply.names])
            self._waiting.conversation.replied(
                plain(reply.messages), stamped(steps, usage=usage_of(reply.usage))
            )
            _conversations.put(self._waiting._replace(keys=keys, unanswered=None))

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Leave the conversation waiting for the same request, if the call fails."""
        try:
            yield
        except BaseException:
            _conversations.put(self._waiting)
            raise
