"""Cursor's agent transcripts. They hold no results, so a capture puts what the hooks reported before them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from wikitrace.importing.readers import chat, injected
from wikitrace.importing.readers.drafts import Draft, delegated, dig, each, other, run_id, stamped, without
from wikitrace.importing.readers.project import Project, home
from wikitrace.importing.readers.source import Source
from wikitrace.model.calls import Call

AGENT = "Cursor"
_FOLDER = "agent-transcripts"
_SESSION = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_QUERY = re.compile(r"(?s)(.*?)(?:^|(?<=[\n>]))<user_query>\n?(.*?)\n?</user_query>\s*")
_TIMESTAMP = re.compile(r"<timestamp>\w+, (.{10,40}?) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")
_HIDDEN_THOUGHT = "[REDACTED]"


def _projects() -> Path:
    return home("CURSOR_DATA_DIR", ".cursor") / "projects"


def folders(project: Project) -> list[Path]:
    """Return a folder for each tree. It is named by the tree's path, which no transcript holds."""
    names = (re.sub(r"[^A-Za-z0-9]+", "-", str(tree)).strip("-") for tree in project.trees)
    return [_projects() / name / _FOLDER for name in names]


def sessions(project: Project) -> Iterator[Path]:
    for folder in folders(project):
        yield from sorted(folder.rglob("*.jsonl"))


def transcript_of(session: str) -> Path | None:
    """Return a session's transcript, in whichever project it ran."""
    names = (f"{session}.jsonl", f"{session}/{session}.jsonl")
    paths = (folder / name for folder in _projects().glob(f"*/{_FOLDER}") for name in names)
    return next(filter(Path.is_file, paths), None)


def _is_turn(record: Any) -> bool:
    has_blocks = isinstance(dig(record, "message", "content"), list)
    return has_blocks and record.keys() - {"id"} == {"role", "message"}


def detect(source: Source) -> bool:
    return any(map(_is_turn, source.head))


def _time(text: str) -> str | None:
    """Return the time of a turn, which is written as `Monday, Aug 24, 2026, 3:01 PM (UTC-5)`."""
    with suppress(ValueError):
        if found := _TIMESTAMP.search(text):
            ahead = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
            local = datetime.strptime(found[1], "%b %d, %Y, %I:%M %p")
            return (local + ahead if found[2] == "-" else local - ahead).isoformat()
    return None


def _block(role: str, block: Draft) -> list[Draft]:
    if block.get("name") in ("CallMcpTool", "CallDynamicTool") and (tool := dig(block, "input", "toolName")):
        given = block["input"]
        return [
            chat.call(f"mcp__{given.get('server') or given.get('namespace')}__{tool}", given.get("arguments"))
        ]
    if block["type"] != "text":
        return chat.blocks(role, block)
    if role != "user":
        return chat.said(role, block["text"].removesuffix(_HIDDEN_THOUGHT).rstrip())
    if not (query := _QUERY.match(block["text"])):
        return chat.said(role, block["text"])
    before, after = query[1], block["text"][query.end() :]
    steps = [*chat.said("system", _TIMESTAMP.sub("", before)), *chat.said("user", query[2])]
    return stamped([*steps, *chat.said("system", after)], _time(before))


def _record(record: Draft) -> list[Draft]:
    if record.get("type") == "turn_ended":
        ending = {"kind": "event", "type": "turn_ended", "data": without(record, "type")}
        return [] if record["status"] == "success" else [ending]
    if not _is_turn(record) or record["role"] not in ("user", "assistant"):
        return [other(record)]
    return list(each(lambda block: _block(record["role"], block), record["message"]["content"]))


def _subject(call: Draft) -> str:
    """Return what is equal for a call and its report, though the two name tools and arguments differently."""
    asked = Call(call["tool"], call["input"])
    what = f"{asked.effect} {asked.path}" if asked.path else asked.name.removeprefix("mcp:")
    return asked.line or f"{what} {asked.input.get('pattern', '')}"


def _with_results(steps: list[Draft], reports: list[Draft]) -> Iterator[Draft]:
    """Follow each call with its result. Calls have no ids, so equal ones are paired in order.

    Where equal calls have too few reports, nothing says which was missed, and none gets a result.
    """
    results = defaultdict(list)
    for report in reports:
        results[_subject(report["call"])].append(report["result"])
    calls = Counter(_subject(step) for step in steps if step["kind"] == "call")
    paired = {subject: iter(found) for subject, found in results.items() if len(found) >= calls[subject]}
    for step in steps:
        yield step
        if step["kind"] == "call" and (found := paired.get(_subject(step))):
            yield from injected.output({**next(found), "kind": "result"})


def _header(path: Path | None) -> Draft:
    """Return what a transcript's place says about it. A copy is still known by its name."""
    if path is None or not (_FOLDER in path.parts or _SESSION.fullmatch(path.stem)):
        return {"kind": "run"}
    parent = run_id("cursor", path.parent.parent.name) if path.parent.name == "subagents" else None
    return {"kind": "run", "session": path.stem, "parent": parent, "start": path.stat().st_mtime}


def read(source: Source) -> Iterator[Draft]:
    header, reports, records = _header(source.path), [], []
    for record in source.records():
        if isinstance(record, dict) and "hook_reports" in record:
            header |= record["run"]
            reports += record["hook_reports"]
        else:
            records.append(record)
    steps = list(each(_record, records))
    yield header | {"start": dig(steps, 0, "time") or header.get("start")}
    for step in _with_results(steps, reports):
        yield delegated(step) if header.get("parent") else step
