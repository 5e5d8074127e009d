"""What a person types while Claude Code is working. Some versions record it nowhere but in their queue."""

from typing import Any

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import Draft, digest

_REMEMBERED = 20


class Queue:
    def __init__(self, state: dict[str, Any]) -> None:
        self._waiting: dict[str, str] = state.setdefault("text", {})
        self._told: list[str] = state.setdefault("told", [])

    def steps(self, record: Draft) -> list[Draft]:
        """`remove` hands the words to the running turn. After `dequeue` they come again as a user row."""
        if record["operation"] == "enqueue":
            if text := chat.flatten(record.get("content"))["text"].strip():
                self._waiting[digest(text)] = text
            return []
        steps = []
        for mark in list(self._waiting)[: 1 if record["operation"] == "dequeue" else None]:
            text = self._waiting.pop(mark)
            if record["operation"] == "remove":
                self._told[:] = [*self._told[-_REMEMBERED:], mark]
                for index, step in enumerate(chat.said("user", text)):
                    steps.append({**step, "key": f"{record.get('timestamp')}:{mark}:{index}"})
        return steps

    def repeats(self, content: Any, attached: bool) -> bool:
        """Note that this content has come in a row of its own, and tell whether the queue gave it first."""
        if not self._waiting and not (attached and self._told):
            return False
        mark = digest(chat.flatten(content)["text"].strip())
        self._waiting.pop(mark, None)
        if told := attached and mark in self._told:
            self._told.remove(mark)
        return told
