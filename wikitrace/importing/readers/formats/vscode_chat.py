"""VS Code's chat sessions: one JSON object, stored or exported, or a log of the changes to that object."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from wikitrace.importing.readers import chat, injected
from wikitrace.importing.readers.drafts import Draft, as_text, dig, each, event, stamped
from wikitrace.importing.readers.editors import folder_of, in_editors
from wikitrace.importing.readers.project import Project
from wikitrace.importing.readers.source import Source, first_record

AGENT = "VS Code"
_START, _SET, _PUSH, _DELETE = range(4)  # The kinds of change.
_ANSWERING = (0, 4)  # The states of a reply that is not finished.
_CALL = "toolInvocationSerialized"


def folders(project: Project) -> Iterator[Path]:
    for path in in_editors("workspaceStorage/*/workspace.json"):
        if project.holds(folder_of(dig(first_record(path), "folder"))):
            yield path.parent / "chatSessions"


def sessions(project: Project) -> Iterator[Path]:
    for folder in folders(project):
        yield from sorted(folder.glob("*.json*"))


def detect(source: Source) -> bool:
    first = source.head[0]
    session = first["v"] if first.get("kind") == _START else first
    return all("message" in request for request in session["requests"]) and any(
        name in session for name in ("responderUsername", "sessionId")
    )


def _change(session: Draft, change: Draft) -> list[Draft]:
    if change["kind"] == _START:
        session.update(change["v"])
        return []
    *path, name = change["k"]
    holder = dig(session, *path)
    if change["kind"] == _PUSH:
        holder[name] = (dig(holder, name) or [])[: change.get("i")] + (change.get("v") or [])
    else:
        holder[name] = change.get("v")
    return []


def _text(node: Any) -> str:
    """Return the text of Markdown, of a link to a file, or of the tree in which a tool's result is kept."""
    if isinstance(node, list):
        pieces = ["\n"]
        for child in node:
            broken = dig(child, "lineBreakBefore") and not pieces[-1].endswith("\n")
            pieces += filter(None, ["\n" if broken else "", _text(child)])
        return "".join(pieces[1:])
    if not isinstance(node, dict):
        return as_text(node)
    names = ("text", "value", "content", "node", "children", "name", "inlineReference", "path")
    return _text(next(filter(None, map(node.get, names)), None))


def _command(shown: Any) -> Any:
    return dig(shown, "toolSpecificData", "commandLine", "original") or dig(
        shown, "toolSpecificData", "command"
    )


def _result(id: Any, told: Any, shown: Any) -> list[Draft]:
    """Return a result, from what the model was `told` and what the person was `shown`. Either may be gone."""
    if not told and not shown:
        return []
    terminal, details = dig(shown, "toolSpecificData"), dig(shown, "resultDetails")
    kept = (dig(terminal, "terminalCommandOutput"), dig(details, "output"), dig(shown, "pastTenseMessage"))
    text = _text(next(filter(None, (told, *kept)), None))
    refused = dig(shown, "isConfirmed") in (False, {"type": 0}, {"type": 5})  # denied, or skipped
    failed = refused or dig(details, "isError") or text.startswith("ERROR while calling tool")
    step = chat.exited(chat.result(text, id, bool(failed)), dig(terminal, "terminalCommandState", "exitCode"))
    return injected.output({**step, "refused": refused})


def _rounds(metadata: Draft, shown: list[Draft]) -> Iterator[Draft]:
    """Yield a reply as Copilot's agent recorded it, with each call's arguments and result."""
    for turn in metadata["toolCallRounds"]:
        yield from chat.said("thought", _text(dig(turn, "thinking", "text")))
        yield from chat.said("assistant", as_text(turn.get("response")))
        for given in turn.get("toolCalls") or ():
            yield (call := chat.call(given["name"], given.get("arguments"), given["id"]))
            # The screen has its own id for a command.
            names = (given["id"].partition("__vscode")[0], dig(call, "input", "command"))
            same = next((part for part in shown if (_command(part) or part.get("toolCallId")) in names), None)
            if same:
                shown.remove(same)
            yield from _result(given["id"], dig(metadata, "toolCallResults", given["id"]), same)


def _screen(parts: list[Draft]) -> Iterator[Draft]:
    """Yield a reply as it was shown, which is all there is of a plain chat."""
    spoken = (None, "markdownContent", "inlineReference")
    for kind, group in groupby(parts, lambda part: "said" if part.get("kind") in spoken else part["kind"]):
        if kind in ("said", "thinking"):
            yield from chat.said("assistant" if kind == "said" else "thought", _text(list(group)))
        elif kind == _CALL:
            for part in group:
                given = {"command": _command(part)} if _command(part) else dig(part, "resultDetails", "input")
                id = part.get("toolCallId")
                yield chat.call(part["toolId"], given or _text(part.get("invocationMessage")), id)
                yield from _result(id, None, part)


def _request(request: Draft) -> list[Draft]:
    # A button such as Continue sends words of the host's own.
    role = "system" if request.get("confirmation") or request.get("isSystemInitiated") else "user"
    steps = chat.said(role, _text(request["message"]))
    parts, metadata = request.get("response") or [], dig(request, "result", "metadata")
    if dig(metadata, "toolCallRounds"):
        steps += _rounds(metadata, [part for part in parts if part.get("kind") == _CALL])
    elif dig(request, "modelState", "value") not in _ANSWERING:
        steps += _screen(parts)
    if error := dig(request, "result", "errorDetails", "message"):
        steps.append(event("error", error))
    return stamped(steps, request.get("timestamp"))


def _run(session: Draft, source: Source) -> Iterator[Draft]:
    requests = session["requests"]
    yield {
        "kind": "run",
        "session": session.get("sessionId") or dig(requests, 0, "requestId"),
        "cwd": folder_of(dig(source.beside("../workspace.json"), "folder")),
        "model": dig(requests, 0, "modelId"),
    }
    yield from each(_request, requests)


def read(source: Source) -> Iterator[Draft]:
    if source.has("requests"):
        for record in source.records():
            yield from _run(record, source)
        return
    session: Draft = {}
    unknown = list(each(lambda change: _change(session, change), source.records()))
    yield from _run(session, source)
    yield from unknown
