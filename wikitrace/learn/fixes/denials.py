"""What came of a call that a hook denied. A way past the hook is told only if the hook named that way."""

from wikitrace.format.steps import leaves
from wikitrace.learn.fixes.recovery import Recovery, explanation
from wikitrace.model.calls import WORKED
from wikitrace.model.failures import Problem
from wikitrace.model.prose import prose, whole
from wikitrace.model.trace import Trace

UNCLEAR = "denied chain"  # the signature where any command of a chain may be the one that was denied

_REACH = 4  # calls within which the way that the hook named is taken
_QUOTED = 200  # characters


def denial(trace: Trace, index: int, problem: Problem) -> tuple[Problem, str, Recovery]:
    """Return the problem as that of one command or tool, the head of that, and what followed."""
    denied, message = trace.attempts[index], _message(trace, index)
    named = [command.head for command in denied.doing if f"`{command.head}" in message]
    head = named[0] if named else denied.action
    if denied.line:
        clear = bool(named) or len({command.head for command in denied.doing}) == 1
        problem = problem._replace(signature=f"denied {head}" if clear else UNCLEAR, trigger=head * clear)
    told = (part.text for part in prose(message) if not part.is_heading and part.text.endswith("."))
    found = Recovery(calls=2, hook_said=whole(told, _QUOTED))
    for calls, later in enumerate(trace.after(index, len(trace.attempts))):
        heads = [command.head for command in later.doing] if later.fate == WORKED else []
        if calls < _REACH and (ways := [one for one in heads if one != head and f"`{one}" in message]):
            return problem, head, found._replace(gone_at=later.result, did=ways[0], did_at=later.call)
        if head in heads or (later.fate == WORKED and not denied.line and later.key == denied.key):
            found = found._replace(gone_at=found.gone_at or later.result)
    # While the agent goes on working, its words may describe a way round the hook.
    if all(later.turn > denied.turn for later in trace.after(index, 1)):
        said, said_at = explanation(trace, denied, denied.problems[0], denied.result, len(trace.run))
        found = found._replace(said=said, said_at=said_at)
    return problem, head, found


def _message(trace: Trace, index: int) -> str:
    """Return the hook's words, which the host puts in the result or in a notice beside it."""
    denied = trace.attempts[index]
    beside = (trace.steps.get(number) for number in range(denied.call + 1, denied.result + 2))
    notices = (step for step in beside if step and str(step.get("type")).startswith("hook_"))
    result = denied.text.partition(" error: ")[2]
    return "\n".join(
        [result.rpartition("]: ")[2], *(text for step in notices for text in leaves(step.get("data")))]
    )
