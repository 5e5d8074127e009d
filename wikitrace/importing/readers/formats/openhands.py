"""OpenHands' list of events."""

from collections.abc import Iterator
from typing import Any

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import Draft, as_text, dig, each, other, stamped, usage_of, without
from wikitrace.importing.readers.source import Source

_NOISE = ("change_agent_state", "agent_state_changed", "null")


def detect(source: Source) -> bool:
    return source.has("source", "action", "args") or source.has("source", "observation", "extras")


def _action(event: Draft) -> Iterator[Draft]:
    action, given = event["action"], event.get("args") or {}
    if action in ("message", "system"):
        role = {"user": "user", "agent": "assistant"}.get(event["source"], "system")
        images = ({"url": url} for url in given.get("image_urls") or ())
        yield from chat.blocks(role if action == "message" else "system", [given["content"], *images])
    elif action == "recall" or event["source"] == "environment":
        yield {"kind": "event", "type": action, "data": given}
    else:
        yield from chat.said("assistant", as_text(given.get("thought")))
        call = chat.call(action, without(given, "thought", "confirmation_state"), event.get("id"))
        yield {**call, "actor": "user" if event["source"] == "user" else None}


def _observation(event: Draft) -> Iterator[Draft]:
    kind, extras = event["observation"], event.get("extras") or {}
    if kind == "recall":
        yield {"kind": "system", "type": kind, "data": {"content": event.get("content"), **extras}}
        return
    step = chat.result(event.get("content"), event.get("cause"), kind in ("error", "user_rejected") or None)
    step.update(
        refused=kind == "user_rejected", images=[shot] if (shot := extras.get("screenshot")) else None
    )
    code = extras.get("exit_code", dig(extras, "metadata", "exit_code"))
    yield step if code == -1 else chat.exited(step, code)  # -1 is a command that is still running.


def read(source: Source) -> Iterator[Draft]:
    run: Draft = {"kind": "run"}
    replies: set[Any] = set()

    def steps(event: Draft) -> list[Draft]:
        run["session"] = run.get("session") or event.get("timestamp")  # Nothing else names the session.
        kind = event.get("action") or event.get("observation")
        if kind in _NOISE or not kind:
            return [] if kind else [other(event)]
        reply, usage = dig(event, "tool_call_metadata", "model_response"), None
        if reply and reply.get("id") not in replies:
            replies.add(reply.get("id"))
            run["model"], usage = run.get("model") or reply.get("model"), usage_of(reply.get("usage"))
        return stamped((_action if "action" in event else _observation)(event), event.get("timestamp"), usage)

    yield run
    yield from each(steps, source.records())
