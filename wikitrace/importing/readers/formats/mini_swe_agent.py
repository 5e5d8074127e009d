"""mini-swe-agent: version 1 puts a command in a fenced block, and version 2 in a tool call."""

import re
from collections.abc import Iterator

from wikitrace.importing.readers import chat, harness
from wikitrace.importing.readers.drafts import Draft, as_text, dig, each, number, stamped, usage_of
from wikitrace.importing.readers.source import Source

_BLOCK = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n(.*?)(?:\n```|\Z)", re.DOTALL)
_CODE = re.compile(r"<returncode>(-?\d{1,9})</returncode>")
_SUBMIT = re.compile(r"COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT")
_REJECTED = re.compile(
    r"Commands? not executed\. The user rejected your commands? with the following message: "
)
_TYPED = re.compile(r"(?:The user added a new task|Interrupted by user): ")


def detect(source: Source) -> bool:
    return any(
        as_text(dig(record, "trajectory_format")).startswith("mini-swe-agent") for record in source.head
    )


class _Messages:
    def __init__(self) -> None:
        self.started = False
        self.open: list[Draft] = []
        self.cost: float = 0

    def steps(self, message: Draft) -> list[Draft]:
        extra = message.get("extra") or {}
        usage = usage_of(
            dig(extra, "response", "usage"), extra.get("cost") or dig(extra, "response", "usage", "cost")
        )
        self.cost += usage["cost"]
        return stamped(self._steps(message, extra), extra.get("timestamp") or message.get("timestamp"), usage)

    def _steps(self, message: Draft, extra: Draft) -> list[Draft]:
        role, text = message.get("role"), chat.flatten(message.get("content"))["text"]
        if role == "assistant" or message.get("object") == "response":
            return self._reply(message, text)
        if role == "exit":
            return [
                {"kind": "event", "type": "exit", "text": f"{extra.get('exit_status', '')}\n{text}".strip()}
            ]
        if role == "user" and not self.started:
            self.started = True
            return harness.tasked(text)
        if role == "user" and (typed := _TYPED.match(text)):
            return [{"kind": "user", "text": text[typed.end() :]}]
        if self.open and role != "system":
            return [self._result(self.open.pop(0), text or as_text(message.get("output")), extra)]
        return chat.said("system", text) if role in ("user", "system") else list(chat.message(message))

    def _reply(self, message: Draft, text: str) -> list[Draft]:
        thought = dig(message, "extra", "response", "choices", 0, "message", "reasoning")
        steps = list(each(chat.message, message.get("output") or [{"reasoning": thought, **message}]))
        if not any(step["kind"] == "call" for step in steps) and len(commands := _BLOCK.findall(text)) == 1:
            steps.append(chat.call("bash", {"command": commands[0].strip()}))
        self.open = [dict(step) for step in steps if step["kind"] == "call"]
        return steps

    def _result(self, call: Draft, text: str, extra: Draft) -> Draft:
        trouble = as_text(extra.get("exception_info"))
        shown = "\n".join(filter(None, [extra["raw_output"], trouble])) if "raw_output" in extra else text
        step = chat.result(shown, call["id"], False)
        code = int(found[1]) if (found := _CODE.search(text, 0, 500)) else extra.get("returncode")
        if rejected := _REJECTED.match(text):
            step.update(error=True, refused=True, said=text[rejected.end() :])
        elif _SUBMIT.search(as_text(call["input"])) and code in (None, -1):
            pass  # Submitting ends the run, which the harness records as a call that never finished.
        elif "not executed" in trouble:
            step.update(error=True, cancelled=True)
        else:
            step["error"] = "timed out" in text[:2000] and code is None
            chat.exited(step, code)
        return step


def read(source: Source) -> Iterator[Draft]:
    for record in source.records():
        messages, config = record["messages"], dig(record, "info", "config")
        instance = harness.instance_of(source, record)
        first = next(filter(None, (dig(message, "extra", "response") for message in messages)), None)
        time = next(filter(None, (dig(message, "extra", "timestamp") for message in messages)), None)
        start = time or dig(first, "created")
        yield {
            "kind": "run",
            # The file is saved after every step, so the run is named by its first reply, which stays.
            "session": dig(first, "id") and f"{dig(first, 'id')}/{start}/{instance or ''}",
            "start": start,
            "task_id": instance,
            "suite": instance and "swe-bench",
            "model": dig(config, "model", "model_name"),
            "cwd": dig(config, "environment", "cwd"),
        }
        reading = _Messages()
        yield from each(reading.steps, messages)
        if not reading.cost and dig(record, "info", "exit_status"):
            yield from stamped(
                [], usage={"cost": number(dig(record, "info", "model_stats", "instance_cost"))}
            )
        yield from harness.resolved(source, instance)
