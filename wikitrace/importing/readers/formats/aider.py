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
_IN_MODE = re.compile(r"/(?:ask|architect|code|context)\s+")
_CONFIRMATION = re.compile(r" \(Y\)es/\(N\)o\b.* \[(?:Yes|No)\]:")
_TO_EDITOR = re.compile(r"^Edit the files\? .*: y\n\Z", re.MULTILINE)
_REASONING_END = re.compile(r"</think[\w-]*>")
_OWN_PROMPT = re.compile(
    r"# Question: .*\n# Relevant docs:|(?:/ask\n)?Find the \"AI\" comments below"
    r"|I've written your instructions in comments|<blank>$",
    re.DOTALL,
)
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


def _blocks(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each stretch of lines that one party wrote, without their prefixes."""
    # Aider ends its own lines with two spaces, which tells them from the model's headings and quotations.
    ending = "  " if "  \n" in text else ""

    def speaker(line: str) -> str:
        if line.startswith("#### ") and line.endswith(ending):
            return "user"
        return "system" if f"{line} ".startswith("> ") and line.endswith(ending) else "assistant"

    for role, group in groupby(text.split("\n"), speaker):
        yield role, [line if role == "assistant" else line.partition(" ")[2].rstrip() for line in group]


def _is_relayed(prompt: str, reply: str, notices: str) -> bool:
    """Tell whether Aider itself wrote a prompt: it logs all that it sends to a model as the person's."""
    words = prompt.split()
    from_architect = words == _REASONING_END.split(reply)[-1].split() or bool(_TO_EDITOR.search(notices))
    from_linter = "Fix lint errors in " in notices and " ".join(words) in " ".join(notices.split())
    return from_architect or from_linter or bool(_OWN_PROMPT.match(prompt))


def _relayed(prompt: str) -> Draft:
    return {"kind": "system", "text": prompt, "keyed_as": "user"}


def _session(text: str) -> Iterator[Draft]:
    blocks = [(role, lines) for role, lines in _blocks(text) if any(map(str.strip, lines))]
    texts = ["\n".join(lines).strip() for _, lines in blocks]
    reply = notices = ""  # what the model and Aider have written since the last prompt
    for at, ((role, lines), said) in enumerate(zip(blocks, texts, strict=True)):
        if role == "system":
            notices += f"{said}\n"
            yield from _notices(lines)
        elif role == "assistant":
            reply = said
            yield from chat.said(role, said)
        elif _CONFIRMATION.search(lines[0]):
            yield _relayed(said)
        else:
            # `/ask WORDS` is logged again without its command, once the mode has been switched.
            later = (texts[n] for n in range(at + 1, len(blocks)) if blocks[n][0] != "system")
            command = _IN_MODE.match(said)
            if _is_relayed(said, reply, notices):
                yield _relayed(said)
            elif not command or said[command.end() :] != next(later, ""):
                yield from chat.said(role, said)
            reply = notices = ""


def read(source: Source) -> Iterator[Draft]:
    _, *parts = _SESSION.split(re.sub(r"\r\n?", "\n", source.content().decode(errors=LENIENT)))
    for start, text in zip(parts[::2], parts[1::2], strict=True):
        model = _MODEL.search(text)
        yield {"kind": "run", "session": start.strip(), "start": start.strip(), "model": model and model[1]}
        yield from _session(text)
