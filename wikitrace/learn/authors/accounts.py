"""An author's account of a run: why it went as it did, and the step where it turned."""

import re

from wikitrace.format.summary import Summary

_TURN = "Turning point: "
_TOLD = re.compile(rf"{_TURN}\[step \d+\]\([^)]*\), as told by .+")


def with_account(summary: Summary, step: int, why: str, by: str) -> Summary:
    """It replaces the reason that the rules, or an earlier author, gave for the task that holds the step."""
    if (old := summary.task_at(step)) is None:
        return summary
    others = (re.sub(f"^{_TURN}", "On the way: ", note) for note in old.notes if not _TOLD.match(note))
    new = old._replace(why=why, notes=(f"{_TURN}{summary.run.link([step])}, as told by {by}.", *others))
    return summary._replace(tasks=tuple(new if task is old else task for task in summary.tasks), author=by)
