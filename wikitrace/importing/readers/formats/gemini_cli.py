"""Gemini CLI's chats: one JSON object, or JSONL in which a message's row is written again as it grows."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from wikitrace.importing.readers import chat, injected
from wikitrace.importing.readers.drafts import (
    Draft,
    as_text,
    delegated,
    dig,
    digest,
    kept,
    other,
    run_id,
    stamped,
    usage_of,
)
from wikitrace.importing.readers.project import Project, home
from wikitrace.importing.readers.source import Source

AGENT = "Gemini CLI"
RESUMES = True
_REMEMBERED = 200
_EXIT = re.compile(r"^Exit Code: (-?\d{1,9})$", re.MULTILINE)
_REFUSED = re.compile(
    r"(?i)(?:\[Operation Cancelled\] Reason: )?User (?:denied|did not allow)"
    r"|Tool execution (?:blocked|(?:for \S+ )?denied by policy)"
)


def _all_folders() -> list[Path]:
    return sorted((home("GEMINI_CLI_HOME", "") / ".gemini/tmp").glob("*/chats"))


def folders(project: Project) -> Iterator[Path]:
    for folder in _all_folders():
        with suppress(OSError):
            if _belongs(folder, project):
                yield folder


def _marked_root(chats: Path) -> str:
    """Return the folder in which these chats ran, which only later versions note."""
    try:
        return os.fsdecode((chats.parent / ".project_root").read_bytes()).strip()
    except OSError:
        return ""


def _belongs(chats: Path, project: Project) -> bool:
    """Tell whether these chats are the project's, by their marker or by a hash of its path."""
    if project.holds(_marked_root(chats)):
        return True
    hashes = {sha256(os.fsencode(tree)).hexdigest() for tree in project.trees}
    if chats.parent.name in hashes:
        return True
    if not (session := next(chats.glob("session-*"), None)):
        return False
    with session.open("rb") as file:
        start = file.read(1000)
    return any(hash.encode() in start for hash in hashes)


def sessions(project: Project) -> Iterator[Path]:
    ours = set(folders(project))
    for folder in _all_folders():
        if (root := _marked_root(folder)) or folder in ours:
            paths = sorted(folder.rglob("*.json*"))
            yield from (path for path in paths if folder in ours or project.claims(path, root))


def detect(source: Source) -> bool:
    return source.has("sessionId", "projectHash")


def response(id: Any, parts: Any, status: str, shell: bool) -> list[Draft]:
    """Return the steps of a call's `functionResponse` parts."""
    parts = parts if isinstance(parts, list) else [parts]
    answers = [dig(part, "functionResponse", "response") for part in parts]
    content = [
        dig(a, "output") or dig(a, "error") or a or part for a, part in zip(answers, parts, strict=True)
    ]
    failed = status != "success" or any(dig(answer, "error") for answer in answers)
    step, *added = injected.output(chat.result(content, id, failed))
    step["text"] = step["text"].removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    added += injected.output(step)[1:]
    # A command that fails keeps the status `success`.
    if shell and not failed:
        chat.exited_in_words(step, _EXIT)
    if failed and _REFUSED.match(step["text"]):
        step["refused"] = True
    elif status == "cancelled":
        step["cancelled"] = True
    return [step, *added]


class _Chat:
    def __init__(self, source: Source) -> None:
        self.run: Draft = {"kind": "run"}
        self.path = source.path
        self.state = source.state
        self.recent: dict[str, bool] = source.state.setdefault("recent", {})

    def _fresh(self, name: str) -> bool:
        fresh = name not in self.recent
        self.recent[name] = True
        if len(self.recent) > _REMEMBERED:
            del self.recent[next(iter(self.recent))]
        return fresh

    def steps(self, record: Draft) -> Iterator[Draft]:
        if "projectHash" in record:
            self.run.update(session=record.get("sessionId"), start=record.get("startTime"))
            self.run["cwd"] = dig(record, "directories", 0)
            if record.get("kind") == "subagent":
                self.state["delegated"] = True
                if self.path and re.fullmatch(r"[0-9a-f-]{36}", folder := self.path.absolute().parent.name):
                    self.run["parent"] = run_id("gemini-cli", folder)
        if "projectHash" in record or "$set" in record:
            for message in record.get("$set", record).get("messages") or ():
                yield from kept(self._message, message)
        elif "$patch" in record:
            for update in record["$patch"].get("updates") or ():
                for step in self._message({**update, "type": "user", "toolCalls": None}):
                    yield {**step, "kind": "event", "type": "revised"} if step["kind"] == "user" else step
        else:
            yield from self._message(record) if "id" in record and "type" in record else [other(record)]

    def _spoken(self, message: Draft) -> Iterator[Draft]:
        role = {"user": "user", "gemini": "assistant"}.get(message["type"], "system")
        for thought in message.get("thoughts") or ():
            yield from chat.said("thought", f"{thought.get('subject', '')}\n{thought['description']}".strip())
        content = message.get("content")
        for part in content if isinstance(content, list) else [content]:
            if role == "user" and as_text(dig(part, "text")).strip() == injected.REFERENCED_FILES:
                role = "system"
            if answer := dig(part, "functionResponse"):
                if self._fresh(digest(f"answer:{answer.get('id')}")):
                    for step in response(
                        answer.get("id"), part, "success", "shell" in answer.get("name", "")
                    ):
                        yield {**step, "key": f"answer:{answer.get('id')}:{step['kind']}"}
            elif not dig(part, "functionCall"):
                yield from chat.blocks("thought" if dig(part, "thought") else role, part)

    def _calls(self, message: Draft) -> Iterator[Draft]:
        for index, call in enumerate(message.get("toolCalls") or ()):
            id = call.get("id") or f"{message.get('id')}:{index}"
            yield {**chat.call(call["name"], call.get("args"), id), "key": f"call:{id}"}
            if call.get("result") or call.get("status") in ("success", "error", "cancelled"):
                self._fresh(digest(f"answer:{id}"))
                parts = call.get("result") or call.get("resultDisplay")
                for step in response(id, parts, call.get("status", "success"), "shell" in call["name"]):
                    yield {**step, "key": f"answer:{id}:{step['kind']}"}

    def _message(self, message: Draft) -> list[Draft]:
        self.run["model"] = self.run.get("model") or message.get("model")
        id = message.get("id") or message.get("timestamp")
        steps = [*self._spoken(message), *self._calls(message)]
        for step in steps:
            step.setdefault(
                "key", f"{id}:{as_text([step.get('text'), step.get('images'), step.get('data')])}"
            )
            if message["type"] == "user" and isinstance(whole := message.get("content"), str):
                step["unless"] = [f"{id}:{as_text([whole, None, None])}"]
        if self.state.get("delegated"):
            steps = [delegated(step) for step in steps]
        usage = None
        if steps and (tokens := message.get("tokens")) and self._fresh(digest(f"usage:{id}")):
            usage = usage_of(tokens)
            usage["output"] += tokens.get("thoughts") or 0
        fresh = [step for step in steps if self._fresh(digest(step["key"]))]
        return stamped(fresh, message.get("timestamp"), usage, id)


def read(source: Source) -> Iterator[Draft]:
    session = _Chat(source)
    yield session.run
    for record in source.records():
        yield from kept(session.steps, record)
