"""One script of turns as each provider's messages, and what each provider demands of a request."""

import json
from itertools import pairwise
from typing import NamedTuple

DIALECTS = ("chat", "anthropic", "responses")


class Call(NamedTuple):
    tool: str
    given: dict
    result: str
    said: str = ""
    error: bool = False
    thinks: bool = False


def bash(command, result, **more):
    return Call("bash", {"command": command}, result, **more)


def read(path, result, **more):
    return Call("read_file", {"path": path}, result, **more)


def prose(name, lines=30):
    return "".join(f"line {'of words ' * 5}about {name}\n" for _ in range(lines))


def chores(number, start=0):
    return [bash(f"./chore {n}", prose(f"chore {n}")) for n in range(start, start + number)]


def written(dialect, *script):
    """A text is the user's, a Call is one exchange, and a list of them is made in parallel."""
    messages = [] if dialect == "anthropic" else [{"role": "system", "content": "Rule: never delete files"}]
    for number, turn in enumerate(script):
        if isinstance(turn, str):
            messages.append({"role": "user", "content": turn})
        else:
            calls = {
                f"c{number}_{n}": call for n, call in enumerate(turn if isinstance(turn, list) else [turn])
            }
            messages += {"chat": _chat, "anthropic": _anthropic, "responses": _responses}[dialect](calls)
    return messages


def _chat(calls):
    made = [
        {"id": id, "type": "function", "function": {"name": call.tool, "arguments": json.dumps(call.given)}}
        for id, call in calls.items()
    ]
    yield {
        "role": "assistant",
        "content": "".join(c.said for c in calls.values()) or None,
        "tool_calls": made,
    }
    yield from ({"role": "tool", "tool_call_id": id, "content": call.result} for id, call in calls.items())


def _anthropic(calls):
    id, first = next(iter(calls.items()))
    thought = [
        {"type": "thinking", "thinking": prose(id, 5), "signature": f"signed {id}"},
        {"type": "redacted_thinking", "data": id},
    ]
    uses = [{"type": "tool_use", "id": id, "name": c.tool, "input": c.given} for id, c in calls.items()]
    said = [{"type": "text", "text": first.said}] * bool(first.said)
    yield {"role": "assistant", "content": thought * first.thinks + said + uses}
    results = [
        {"type": "tool_result", "tool_use_id": id, "content": call.result, "is_error": call.error}
        for id, call in calls.items()
    ]
    yield {"role": "user", "content": results}


def _responses(calls):
    id, first = next(iter(calls.items()))
    if first.thinks:
        yield {"type": "reasoning", "id": f"rs_{id}", "summary": [], "encrypted_content": "opaque"}
    if first.said:
        yield {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": first.said}],
        }
    for id, call in calls.items():
        yield {"type": "function_call", "call_id": id, "name": call.tool, "arguments": json.dumps(call.given)}
    yield from (
        {"type": "function_call_output", "call_id": id, "output": c.result} for id, c in calls.items()
    )


def blocks(message, *kinds):
    content = message.get("content")
    return [block for block in content if block["type"] in kinds] if isinstance(content, list) else []


def check_request(sent, given):
    """Fails if a provider would refuse `sent`, or if it lacks something that a person or the system said."""
    waiting = []
    for message in sent:
        answers = [block["tool_use_id"] for block in blocks(message, "tool_result")]
        if answers:
            assert answers == waiting
        elif message.get("role") == "tool" or message.get("type", "").endswith("_output"):
            answers = [message.get("tool_call_id") or message["call_id"]]
        elif "role" in message:
            assert not waiting
        for id in answers:
            waiting.remove(id)
        waiting += [call["id"] for call in blocks(message, "tool_use") + (message.get("tool_calls") or [])]
        waiting += (
            [message["call_id"]] if message.get("type") in ("function_call", "custom_tool_call") else []
        )
        for call in message.get("tool_calls") or []:
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
        assert message.get("content") not in ([], "") or message in given
        assert all(block["text"] for block in blocks(message, "text"))
    assert not waiting
    _check_thinking(sent, given)
    said = [m for m in given if m.get("role") in ("system", "user") and not blocks(m, "tool_result")]
    said = [m for m in said if not str(m["content"]).startswith(("<returncode>", "[cut "))]
    remaining = iter(sent)
    assert all(message in remaining for message in said if "wikitrace-fold" not in str(message))


def _thinking(message):
    return blocks(message, "thinking", "redacted_thinking")


def _turn(messages):
    starts = [n for n, m in enumerate(messages) if m.get("role") == "user" and not blocks(m, "tool_result")]
    return messages[starts[-1] + 1 :] if starts else messages


def _check_thinking(sent, given):
    whole = [_thinking(message) for message in given]
    assert all(_thinking(message) in whole for message in sent if _thinking(message))
    if _turn(given) and _thinking(_turn(given)[0]):
        assert _turn(sent)[0]["content"][0]["type"] == "thinking"
    assert _reasoned(sent) <= _reasoned(given)


def _reasoned(items):
    """A reasoning item must keep the item that follows it."""
    pairs = (pair for pair in pairwise(items) if pair[0].get("type") == "reasoning")
    return {(item.get("id"), following.get("type"), following.get("call_id")) for item, following in pairs}
