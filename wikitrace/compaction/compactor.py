"""Compacts a run in one go, or in batches as it grows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from wikitrace.compaction.conversation import MessageLog
from wikitrace.compaction.event_cuts import cut_events
from wikitrace.compaction.events import EventLog, is_event
from wikitrace.compaction.receipts import Archive
from wikitrace.compaction.turns import cut_conversation
from wikitrace.compaction.view import Receipt, View, in_tokens
from wikitrace.errors import WikiError
from wikitrace.format.text import chars_for_tokens, count
from wikitrace.store import Store

# Each batch costs a provider's cache from its first change on, so batches are kept apart.
_GROWTH = 0.4  # With no budget, the next batch comes when what is sent has grown by this share
_LEAST_GROWTH = chars_for_tokens(6000)  # and by this many bytes,
_WORTH = 0.3  # and it is used if it takes this share off.
_LOW_WATER = 0.7  # With a budget, a batch aims for this share of it.


@dataclass(frozen=True)
class Compacted:
    messages: list[dict[str, Any]]  # in the form that they were given in
    tokens_before: int
    tokens_after: int
    receipts: list[Receipt]
    over_budget: bool  # what must never be lost is itself larger than the budget

    def __str__(self) -> str:
        saved = 1 - self.tokens_after / (self.tokens_before or 1) if self.receipts else 0
        return (
            f"About {self.tokens_before:,} tokens became {self.tokens_after:,} ({saved:.0%} saved), "
            f"with {count(len(self.receipts), 'receipt')}."
        )


class Compactor:
    """One growing run. Between two batches, what `compact` returns only grows at its end.

    Without a store nothing is kept and the receipts lead nowhere, which serves a dry run. Not thread-safe.
    """

    def __init__(self, store: Store | None, *, budget: int | None = None, session: str | None = None) -> None:
        if budget is not None and (type(budget) is not int or budget < 1):
            raise WikiError(f"The budget is {budget!r}. Give a whole number of tokens, 1 or more.")
        self._store, self._budget, self._session = store, budget, session
        self._start(MessageLog())

    def _start(self, history: MessageLog | EventLog) -> None:
        self._history = history
        self._archive = Archive(self._store, self._session, history.steps)
        self._view = View()
        self._settled = 0  # the size after the last batch

    def append(self, item: Any) -> None:
        """Add a message or a typed event. One that is not valid is refused, and changes nothing."""
        self._extend([item])

    def _extend(self, items: list[Any]) -> None:
        if items and not self._history.items:
            self._start(EventLog() if is_event(items[0]) else MessageLog())
        self._history.extend(items)

    def compact(self, messages: Iterable[Any] | None = None, *, now: bool = False) -> Compacted:
        """Return what to send next. `messages` is the whole run so far, for those who do not `append`.

        `now` makes a batch whether or not one is due.
        """
        if messages is not None:
            self._follow(messages)
        limit = self._budget and chars_for_tokens(self._budget)
        if now or not self._settled or self._is_due(limit):
            self._batch(limit, now)
        history, view = self._history, self._view
        after = history.size - view.saved
        receipts = [receipt for _, made in sorted(view.receipts.items()) for receipt in made]
        over = limit is not None and after > limit
        return Compacted(
            view.render(history.items), in_tokens(history.size), in_tokens(after), receipts, over
        )

    def _follow(self, messages: Iterable[Any]) -> None:
        if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
            raise WikiError(f"Pass a list of messages or events, not a {type(messages).__name__}.")
        items = list(messages)
        if not self._history.follows(items):
            self._start(MessageLog())
        self._extend(items[len(self._history.items) :])

    def _is_due(self, limit: int | None) -> bool:
        size = self._history.size - self._view.saved
        if limit is not None and self._settled <= limit:
            return size > limit
        if limit is not None:  # The last batch fell short, perhaps only for the sake of its newest messages.
            return len(self._history.items) > self._view.covers
        return size - self._settled > max(self._settled * _GROWTH, _LEAST_GROWTH)

    def _batch(self, limit: int | None, now: bool) -> None:
        history, target = self._history, limit
        size = history.size - self._view.saved
        if limit is not None and size > limit and not now:
            target = int(limit * _LOW_WATER)
        if isinstance(history, EventLog):
            view = cut_events(history, self._archive, target)
        else:
            view = cut_conversation(history, self._archive, target, limit)
        if now or limit or not self._settled or view.saved - self._view.saved > size * _WORTH:
            self._view = view
        self._settled = history.size - self._view.saved


def compact(
    store: Store | None, messages: Iterable[Any], *, budget: int | None = None, session: str | None = None
) -> Compacted:
    """Shrink OpenAI or Anthropic messages, or typed events. What is given is never changed."""
    return Compactor(store, budget=budget, session=session).compact(messages, now=True)
