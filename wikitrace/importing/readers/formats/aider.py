"""Aider's Markdown history: `#### ` is the person, `> ` is Aider, and the rest is the model."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import Draft
from wikitrace.importing.readers.parsing import LENIENT
from wikitrace.importing.readers.project import Project
from wikitrace.importing.readers.source import Source

AGENT = "Aider"
_SESSION = re.compile(r"^# aider chat started at ([^\n]*)$", re.MULTILINE)
_MODEL = re.compile(r"^> (?:Main model|Models?): (\S+)", re.MULTILINE)
_AMOUNT = r"(\d{1,9}(?:\.\d{1,9})?)(k?)"
_TOKENS = re.compile(
    rf"Tokens: {_AMOUNT} sent,.{{0,80}}? {_AMOUNT} received\.(?: Cost: \${_AMOUNT} message)?"
)


def sessions(project: Project) -> list[Path]:
    return [path for tree in project.trees if (path := tree / ".aider.chat.history.md").is_file()]


def detect(source: Source) -> bool:
    return source.start.startswith(b"# aider chat started at")


def _notice(line: str) -> list[Draft]:
    """Return the steps of a line of Aider's own that is more than a remark."""
    if line.startswith("Applied edit to "):
        path = line.removeprefix("Applied edit to ")
        return [chat.call("edit", {"path": path}, line), chat.result(line, line, False)]
    if line.startswith("Running "):
        return [chat.call("run", {"command": line.removeprefix("Running ")}, line)]
    if found := _TOKENS.match(line):
        amounts = (float(found[at] or 0) * (1000 if found[at + 1] else 1) for at in (1, 3, 5))
        usage = dict(zip(("input", "output", "cost"), amounts, strict=True))
        return [{"kind": "event", "type": "usage", "text": line, "usage": usage}]
    return []


def _notices(lines: list[str]) -> Iterator[Draft]:
    for notable, same in groupby(lines, lambda line: bool(_notice(line))):
        if notable:
            yield from (step for line in same for step in _notice(line))
        else:
            yield from chat.said("system", "\n".join(same).strip())


def _session(text: str) -> Iterator[Draft]:
    # Aider ends its own lines with two spaces, which tells them from the model's headings and quotations.
    ending = "  " if "  \n" in text else ""

    def speaker(line: str) -> str:
        if line.startswith("#### ") and line.endswith(ending):
            return "user"
        return "system" if f"{line} ".startswith("> ") and line.endswith(ending) else "assistant"

    for role, group in groupby(text.split("\n"), speaker):
        lines = [line if role == "assistant" else line.partition(" ")[2].rstrip() for line in group]
        yield from _notices(lines) if role == "system" else chat.said(role, "\n".join(lines).strip())


def read(source: Source) -> Iterator[Draft]:
    _, *parts = _SESSION.split(source.content().decode(errors=LENIENT).replace("\r\n", "\n"))
    for start, text in zip(parts[::2], parts[1::2], strict=True):
        model = _MODEL.search(text)
        yield {"kind": "run", "session": start.strip(), "start": start.strip(), "model": model and model[1]}
        yield from _session(text)
