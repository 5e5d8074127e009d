"""Where a step's words come from: our own output is no evidence, and fetched text is not ours to trust."""

import re

from wikitrace.format.steps import Step, command_of, leaves
from wikitrace.store import Run

_OUR_COMMAND = (
    r"(?:^|[\s;&|(/\\'\"`])(?:wt|wikitrace)(?:\.exe)?['\"]?\s+(?:--\S+\s+(?:\S+\s+)?)?"
    r"(?:ls|open|descend|recall|grep|note|correct|compile|ledger|gist|review|check|status|log|learn|compact"
    r"|feedback|outcome|events|promote)\b"
)
_OUR_TOOL = r"(?:^|_)(?:wt|wikitrace)[_.]"
_FETCH_TOOL = r"(?i)fetch|web_?search|web_?browser|browse|http_?(?:get|request)|read_?url|scrape"
_FETCH_COMMAND = (
    r"\b(?:curl|wget|lynx|w3m)\b[^|;&]*https?://(?!localhost|127\.|\[::1\])|\bgh (?:issue|pr) view\b"
)


def _call_of(run: Run, number: int) -> Step | None:
    step = run[number]
    if step["kind"] == "call":
        return step
    call = step.get("call")
    return run[call] if step["kind"] == "result" and isinstance(call, int) and 0 < call <= len(run) else None


def is_our_call(call: Step) -> bool:
    """A call of `wt`, of one of its tools, or one that reads the wiki's files."""
    if re.search(_OUR_TOOL, str(call.get("tool", ""))) or re.search(_OUR_COMMAND, command_of(call)):
        return True
    return any(re.search(r"\.wikitrace(?:[/\\]|$)", text[:500]) for text in leaves(call.get("input")))


def is_ours(run: Run, number: int) -> bool:
    """Memory that we injected, a call of ours, or its result."""
    call = _call_of(run, number)
    return run[number]["kind"] == "memory" or (call is not None and is_our_call(call))


def is_outside(run: Run, number: int) -> bool:
    """The result of a call that fetched someone else's content. A failure to fetch is our own news."""
    step, call = run[number], _call_of(run, number)
    if call is None or step["kind"] != "result" or step.get("error"):
        return False
    return bool(
        re.search(_FETCH_TOOL, str(call.get("tool", ""))) or re.search(_FETCH_COMMAND, command_of(call))
    )
