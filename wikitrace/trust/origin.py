"""Where a step's words come from: our own output is no evidence, and fetched text is not ours to trust."""

from wikitrace.format.steps import Step
from wikitrace.model.calls import Call
from wikitrace.store import Run


def call_of(run: Run, number: int) -> Step | None:
    """Return the step if it is a call, or the call that it answers."""
    step = run[number]
    if step["kind"] == "call":
        return step
    call = step.get("call")
    return run[call] if step["kind"] == "result" and isinstance(call, int) and 0 < call <= len(run) else None


def is_ours(run: Run, number: int) -> bool:
    """Tell whether a step is memory that we injected, a call of ours, or its result."""
    call = call_of(run, number)
    return run[number]["kind"] == "memory" or (call is not None and Call.of(call).is_ours)


def is_outside(run: Run, number: int) -> bool:
    """Tell whether a step is someone else's content, fetched. A failure to fetch is our own news."""
    step, call = run[number], call_of(run, number)
    if call is None or step["kind"] != "result" or step.get("error"):
        return False
    return Call.of(call).fetches
