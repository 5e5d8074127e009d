"""The messages of one request, read as steps, and the marks by which its conversation is known again.

An API call names no conversation. A request goes on with the one whose last reply it repeats.
"""

import json
from collections.abc import Sequence
from typing import Any

from wikitrace.format.steps import as_json
from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import Draft, as_text, digest, kept

_UNIQUE = 16  # A call's id of this length is random. Some servers count from 0 instead.
_SPOKEN = ("user", "assistant", "call", "result")


def steps_of(message: Any) -> list[Draft]:
    return kept(chat.message, json.loads(as_json(message)))


def _fingerprint(steps: Sequence[Draft], kinds: Sequence[str] = _SPOKEN) -> str:
    """Return what survives a caller's copying: no thoughts, cache markers, spacing or split into blocks."""
    said = (step for step in steps if step["kind"] in kinds)
    fields = ("text", "images", "tool", "input", "id", "call")
    parts = (step[name] for step in said for name in fields if step.get(name))
    return "".join(
        "".join((part if isinstance(part, str) else json.dumps(part, sort_keys=True)).split())
        for part in parts
    )


def keys_of(steps: Sequence[Draft], reply: Sequence[Draft]) -> list[str]:
    """Return a conversation's keys: all that was said, and, for a caller who trims it, the reply's calls."""
    ids = (as_text(step.get("id")) for step in reply if step["kind"] == "call")
    unique = [f"call {id}" for id in ids if len(id) >= _UNIQUE]
    return [digest(_fingerprint([*steps, *reply], (*_SPOKEN, "system"))), *unique]


class History:
    """A request's messages. `messages[:cut]` end with the model's last turn. The rest is news."""

    def __init__(self, messages: Sequence[Any], system: Any = None) -> None:
        self.messages = messages
        self._system = chat.blocks("system", json.loads(as_json(system))) if system else []
        self._steps = [steps_of(message) for message in messages]
        models = [any(s["kind"] in ("assistant", "thought", "call") for s in steps) for steps in self._steps]
        while models and models[-1]:  # words put into the model's mouth, for it to go on from
            models.pop()
        self.cut = next((at for at in range(len(models), 0, -1) if models[at - 1]), 0)
        self._turn = next((at for at in range(self.cut, 0, -1) if not models[at - 1]), 0)

    def steps(self, start: int = 0, end: int | None = None) -> list[Draft]:
        """Return the steps of some messages. The system prompt comes before the first."""
        opening = self._system if start == 0 and end != 0 else []
        return [*opening, *(step for steps in self._steps[start:end] for step in steps)]

    @property
    def keys(self) -> list[str]:
        if not self.cut:
            return []
        steps = self.steps(0, self.cut)
        reply = [step for said in self._steps[self._turn : self.cut] for step in said]
        return keys_of(steps[: len(steps) - len(reply)], reply)

    @property
    def marks(self) -> list[str]:
        return [digest(_fingerprint(steps)) for steps in self._steps]

    @property
    def carrier(self) -> int | None:
        """Return which message memory is added to: the last new one from the user or a tool."""
        for at in range(len(self._steps) - 1, self.cut - 1, -1):
            message = json.loads(as_json(self.messages[at]))
            if message.get("role") in ("user", "tool", "function") or message.get("type") in (
                "function_call_output",
                "custom_tool_call_output",
            ):
                return at
        return None
