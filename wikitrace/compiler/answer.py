"""An author's answer to a brief, read from JSON that may come wrapped in prose."""

import json
import re
from typing import Any, NamedTuple

from wikitrace.compiler.draft import Draft, Refused
from wikitrace.format.text import one_line

MOST_CHANGES = 3
MOST_QUOTES = 3
OPS = ("add", "support", "refine", "contradict")


def _object(required: list[str], **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


_TEXT = {"type": "string"}
_STEPS = {"type": "string", "pattern": "^([0-9a-f]{8}:)?[0-9]{1,6}([,-][0-9]{1,6}){0,5}$"}
_QUOTE = _object(["steps", "quote"], steps=_STEPS, quote=_TEXT)
_EVIDENCE = {"type": "array", "items": _QUOTE, "minItems": 1, "maxItems": MOST_QUOTES}
_WORDS = dict.fromkeys(("title", "when", "body", "topic"), _TEXT)
_ADDITION = _object(["op", *_WORDS, "evidence"], op={"enum": OPS[:1]}, **_WORDS, evidence=_EVIDENCE)
_CHANGE = _object(["op", "page", "evidence"], op={"enum": OPS[1:]}, page=_TEXT, **_WORDS, evidence=_EVIDENCE)
SCHEMA = _object(
    ["step", "why", "changes"],
    run=_TEXT,
    step={"type": "integer"},
    why=_TEXT,
    changes={"type": "array", "items": {"anyOf": [_ADDITION, _CHANGE]}, "maxItems": MOST_CHANGES},
    disputed=_TEXT,
)


class Quote(NamedTuple):
    steps: str  # `12-13`, or `RUN:12-13`
    words: str


class Suggestion(NamedTuple):
    op: str
    page: str
    draft: Draft
    quotes: tuple[Quote, ...]


class Answer(NamedTuple):
    run: str
    step: str
    why: str
    disputed: str
    changes: list[Any]  # each is read by `suggestion`, so that one bad change does not hide the next


def parse_answer(given: str | dict[str, Any]) -> Answer:
    data = _fields(_json_in(given) if isinstance(given, str) else given, SCHEMA, "The answer")
    changes = data.get("changes") or []
    if not isinstance(changes, list):
        raise Refused('"changes" must be a list, which may be empty.')
    changes = [
        change for change in changes if not (isinstance(change, dict) and change.get("op") == "nothing")
    ]
    if len(changes) > MOST_CHANGES:
        raise Refused(f"The answer has {len(changes)} changes. Keep the best {MOST_CHANGES} at most.")
    run, step, why, disputed = (_text(data, name) for name in ("run", "step", "why", "disputed"))
    declined = disputed.lower().rstrip(".") in ("no", "none", "false", "null", "n/a")
    return Answer(run, step, why, "" if declined else disputed, changes)


def suggestion(given: object) -> Suggestion:
    data = _fields(given, _CHANGE, "It")
    op, page, evidence = _text(data, "op"), _text(data, "page"), data.get("evidence")
    draft = Draft(_text(data, "title"), _text(data, "body"), _text(data, "when"), _text(data, "topic"))
    evidence = [evidence] if isinstance(evidence, dict) else evidence
    if op not in OPS:
        raise Refused(f'"op" must be one of {", ".join(OPS)}.')
    if op == "add" and (len(draft.title.split()) < 3 and len(draft.title.encode(errors="replace")) < 18):
        raise Refused('It needs a "title": the lesson, as a sentence that can be acted on.')
    if op != "add" and not page:
        raise Refused(f'To {op}, it needs the ref of a "page".')
    if op == "refine" and not (draft.title or draft.body):
        raise Refused('To refine, it needs the new "title" or "body".')
    if not isinstance(evidence, list) or not 1 <= len(evidence) <= MOST_QUOTES:
        raise Refused(f'It needs "evidence": a list of 1 to {MOST_QUOTES}, each with "steps" and "quote".')
    rows = (_fields(row, _QUOTE, "Its evidence") for row in evidence)
    return Suggestion(op, page, draft, tuple(Quote(_text(row, "steps"), _text(row, "quote")) for row in rows))


def _json_in(text: str) -> object:
    """The last whole answer in the text: a model may think aloud, or print its prompt, before it."""
    decoder, found, problem = json.JSONDecoder(strict=False), None, ""
    for start in re.finditer(r'\{\s*"(?:run|step|why|changes|disputed)"', text):
        try:
            found, problem = decoder.raw_decode(text, start.start())[0], ""
        except (ValueError, RecursionError) as error:
            found, problem = None, str(error)
    if problem:
        raise Refused(f"The answer is not valid JSON, or is cut off: {problem}.")
    if found is None:
        raise Refused(
            f'The answer holds no JSON object with "run", "step" and "why": {one_line(text, 120)!r}.'
        )
    return found


def _fields(given: object, schema: dict[str, Any], subject: str) -> dict[str, Any]:
    known = ", ".join(schema["properties"])
    if not isinstance(given, dict):
        raise Refused(f"{subject} must be a JSON object with the fields {known}.")
    if unknown := [str(name) for name in given if name not in schema["properties"]]:
        raise Refused(f"{subject} has the unknown field {unknown[0][:40]!r}. The fields are {known}.")
    return given


def _text(data: dict[str, Any], name: str) -> str:
    value = data.get(name)
    if name == "steps" and isinstance(value, list):
        return ",".join(map(str, value))
    if isinstance(value, dict | list) or value is True:
        raise Refused(f'"{name}" must be text.')
    return str(value or "").strip()
