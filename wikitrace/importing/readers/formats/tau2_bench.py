"""tau2-bench results. `tasks` and the checks under `reward_info` are the answer key, and are never read."""

from collections.abc import Iterator

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import Draft, as_text, dig, each, rewarded, stamped
from wikitrace.importing.readers.formats.messages import timed
from wikitrace.importing.readers.source import Source


def detect(source: Source) -> bool:
    return source.has("info", "simulations")


def _message(message: Draft) -> list[Draft]:
    if "tool_messages" in message:
        return list(each(_message, message["tool_messages"]))
    if message.get("role") == "assistant":
        return timed(message)
    # What the simulated user spent is not the agent's usage.
    steps = stamped(chat.message(message), message.get("timestamp"))
    return [{**step, "actor": "user"} for step in steps] if message.get("requestor") == "user" else steps


def read(source: Source) -> Iterator[Draft]:
    for record in source.records():
        setting = dig(record, "info", "environment_info")
        for simulation in dig(record, "simulations") or ():
            if not isinstance(dig(simulation, "messages"), list):
                yield {"kind": "run"}  # Empty, so that it is reported.
                continue
            yield {
                "kind": "run",
                "session": simulation.get("id"),
                "task_id": simulation.get("task_id"),
                "trial": simulation.get("trial"),
                "suite": f"tau2-bench/{as_text(dig(setting, 'domain_name'))}".rstrip("/"),
                "start": simulation.get("start_time"),
                "model": dig(record, "info", "agent_info", "llm"),
            }
            yield from chat.said("system", as_text(dig(setting, "policy")))
            yield from each(_message, simulation["messages"])
            yield from rewarded(dig(simulation, "reward_info", "reward"))
