"""An agent that is a model or a command. It is sent the whole episode each time, and answers one action.

Actions come as JSON, because small models drop tool calls without a word.
"""

import json
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from wikitrace.errors import WikiError
from wikitrace.evaluate.ladder.protocol import Act, Environment, Reflection, Situation
from wikitrace.learn.llm.config import Config
from wikitrace.learn.llm.meter import Meter

_DESCENT = (
    "A lesson can be wrong. The action `descend REF` shows the steps that it rests on, and `open REF` "
    "shows steps in full. They cost no step."
)
_ACT = 'Answer with your next action, as JSON: {"action": "..."}'
_REFLECT = (
    "The task ended in {outcome}. Write one lesson that would help with a task like it, as JSON: "
    '{{"title": "...", "body": "..."}}'
)


class ModelAgent:
    mechanics = False

    def __init__(self, config: Config, environment: Environment, max_calls: int) -> None:
        """`max_calls` stands in for the caps on compiling, which one episode would use up."""
        most = sys.maxsize
        config = config._replace(
            calls_per_compile=most, tokens_per_compile=most, calls_per_day=most, tokens_per_day=most
        )
        self.name = config.name or config.command
        self.tokens = 0
        self._meter, self._max_calls = Meter(config), max_calls
        self._rules, self._pattern = environment.rules, getattr(environment, "pattern", "")

    def start(self, view: Situation) -> Callable[[], Act]:
        either = self._pattern + "|(descend|open) [a-z0-9/:,-]{1,90}" * view.descends
        shape = {"pattern": f"^({either})$"} if self._pattern else {}

        def act() -> Act:
            fields, text = self._ask(view, _ACT, action=shape)
            lines = [line.strip("` ") for line in text.splitlines() if line.strip("` ")]
            return Act(fields.get("action") or "".join(lines[-1:]), text.partition("{")[0].strip("`json \n"))

        return act

    def reflect(self, view: Situation, success: bool) -> Reflection | None:
        question = _REFLECT.format(outcome="success" if success else "failure")
        fields, _ = self._ask(view, question, title={"maxLength": 120}, body={"maxLength": 400})
        return Reflection(fields["title"], fields.get("body", "")) if fields.get("title") else None

    def spoil(self, lesson: Reflection, others: Sequence[Reflection], random: Random) -> Reflection:
        """Give the lesson advice that was meant for another task."""
        bodies = [other.body for other in others if other.body != lesson.body]
        return lesson._replace(body=random.choice(bodies)) if bodies else lesson

    def _ask(self, view: Situation, question: str, **shapes: dict[str, Any]) -> tuple[dict[str, str], str]:
        if self._meter.usage.calls >= self._max_calls:
            raise WikiError(
                f"That was {self._max_calls:,} calls, the most that --max-calls allows at a time."
            )
        properties = {name: {"type": "string", **shape} for name, shape in shapes.items()}
        schema = {
            "type": "object",
            "properties": properties,
            "required": [*shapes],
            "additionalProperties": False,
        }
        text = self._meter.ask(self._prompt(view, question), schema).text
        self.tokens = self._meter.usage.tokens_in + self._meter.usage.tokens_out
        for start in re.finditer(r"\{", text):
            with suppress(ValueError):
                found = json.JSONDecoder().raw_decode(text, start.start())[0]
                return {name: found[name] for name in shapes if isinstance(found.get(name), str)}, text
        return {}, text

    def _prompt(self, view: Situation, question: str) -> str:
        """Return the episode so far. It only grows at its end, so that a provider's cache holds."""
        memory = [f"From memory:\n{view.memory}", _DESCENT * view.descends] if view.memory else []
        turns = (f"> {action}\n{text}" if action else text for action, text in view.history)
        goal = "" if view.goal in view.history[0][1] else view.goal
        return "\n\n".join(filter(None, [self._rules, *memory, goal, *turns, question]))
