"""What benchmark harnesses share: a task set inside a prompt template, and a verdict in a file nearby."""

import re
from collections.abc import Iterator
from typing import Any

from wikitrace.importing.readers.drafts import Draft, dig, rewarded
from wikitrace.importing.readers.source import Source

# How each harness's template opens and closes the task.
_FRAMES = (
    (r"<pr_description>\s*(?:Consider the following PR description:)?", r"</pr_description>"),
    (r"\APlease solve this issue:", r"\n\n(?:You can execute bash|\[)|\Z"),
    (r"^ISSUE:$", r"^INSTRUCTIONS:$"),
    (r"^Task Description:$", r"^Current terminal state:$"),
)


def tasked(prompt: str) -> list[Draft]:
    """Split a prompt into the task, which is the person's, and the harness's template, which is not."""
    for opening, closing in _FRAMES:
        start = re.search(opening, prompt, re.MULTILINE)
        if start and (end := re.compile(closing, re.MULTILINE).search(prompt, start.end())):
            task = prompt[start.end() : end.start()].strip()
            return [{"kind": "system", "text": prompt}, {"kind": "user", "text": task}]
    return [{"kind": "user", "text": prompt}]


def instance_of(source: Source, record: Draft) -> Any:
    """Return a SWE-bench run's task, which its file's name may give: `django__django-10097.traj.json`."""
    name = source.path.name.partition(".traj")[0] if source.path else ""
    return record.get("instance_id") or (name if re.fullmatch(r"[\w.-]+__[\w.-]+-\d+", name) else None)


def resolved(source: Source, instance: Any) -> Iterator[Draft]:
    """Yield the outcome in the report beside a run.

    The report's tests are the answer key, and stay unread.
    """
    report = source.beside("report.json")
    return rewarded(dig(dig(report, instance) or report, "resolved"), "report.json")
