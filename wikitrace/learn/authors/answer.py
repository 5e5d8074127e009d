"""An author's answer to a brief, read from JSON that may come wrapped in prose."""

import json
import re
from typing import Any, NamedTuple

from wikitrace.format.page import KINDS
from wikitrace.format.text import one_line
from wikitrace.learn.authors.draft import Draft, Refused

MOST_CHANGES = 200
MOST_QUOTES = 12
OPS = ("add", "support", "refine", "contradict")


def _object(required: list[str], **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


_TEXT = {"type": "string"}
_STEPS = {"type": "string", "pattern": "^([0-9a-f]{8}:)?[0-9]{1,6}([,-][0-9]{1,6}){0,5}$"}
_QUOTE = _object(["steps", "quote"], steps=_STEPS, quote=_TEXT)
_EVIDENCE = {"type": "array", "items": _QUOTE, "minItems": 1, "maxItems": 3}
_TEXTS = {"type": "array", "items": _TEXT}
_WORDS = dict.fromkeys(("title", "when", "body", "topic"), _TEXT)
_LESSON = {**_WORDS, "kind": {"enum": KINDS}, "triggers": _TEXTS, "always": {"type": "boolean"}}
_ADDITION = _object(["op", *_WORDS, "evidence"], op={"enum": OPS[:1]}, **_LESSON, evidence=_EVIDENCE)
_CHANGE = _object(["op", "page", "evidence"], op={"enum": OPS[1:]}, page=_TEXT, **_LESSON, evidence=_EVIDENCE)
SCHEMA = _object(
    ["step", "why", "changes"],
    run=_TEXT,
    step={"type": "integer"},
    why=_TEXT,
    changes={"type": "array", "items": {"anyOf": [_ADDITION, _CHANGE]}, "maxItems": 3},
    disputed=_TEXT,
)
_CITED = {**_TEXTS, "minItems": 1, "maxItems": MOST_QUOTES}
_SURVEYED = [
    _object(["title", "kind", "topic", "triggers", "evidence"], **_LESSON, evidence=_CITED),
    _object(["op", "page", "evidence"], op={"enum": OPS[1:]}, page=_TEXT, **_LESSON, evidence=_CITED),
]
SURVEY_SCHEMA = _object(["changes"], run=_TEXT, changes={"type": "array", "items": {"anyOf": _SURVEYED}})

# `3fa9:12 the words`, also with the mark of the brief's line left in.
_CITATION = r"(?s)([0-9a-fA-F]+:\d[\d,-]*):?\s+(?:[PAEF] (?=\S))?(.+)"


class Quote(NamedTuple):
    steps: str  # `12-13`, or `RUN:12-13`
    words: str
    loose: bool = False  # a few words that stand for their sentence, somewhere in the run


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
    page, evidence, draft = _text(data, "page"), data.get("evidence"), _draft(data)
    op = _text(data, "op") or ("" if page else "add")
    evidence = [evidence] if isinstance(evidence, dict | str) else evidence
    if op not in OPS:
        raise Refused(f'"op" must be one of {", ".join(OPS)}.')
    if op == "add" and (len(draft.title.split()) < 3 and len(draft.title.encode(errors="replace")) < 18):
        raise Refused('It needs a "title" of three words or more: the lesson, as a sentence to act on.')
    if op != "add" and not page:
        raise Refused(f'To {op}, it needs the ref of a "page".')
    if op == "refine" and not (draft.title or draft.body):
        raise Refused('To refine, it needs the new "title" or "body".')
    if not isinstance(evidence, list) or not 1 <= len(evidence) <= MOST_QUOTES:
        raise Refused(f'It needs "evidence": a list of 1 to {MOST_QUOTES}, each like "RUN:12 exact words".')
    return Suggestion(op, page, draft, tuple(map(_quote, evidence)))


def _draft(data: dict[str, Any]) -> Draft:
    kind, triggers, always = _text(data, "kind").lower(), data.get("triggers") or [], data.get("always")
    triggers = [triggers] if isinstance(triggers, str) else triggers
    if kind and kind not in KINDS:
        raise Refused(f'"kind" must be one of {", ".join(KINDS)}.')
    if not isinstance(triggers, list) or not all(isinstance(trigger, str) for trigger in triggers):
        raise Refused('"triggers" must be a list of strings.')
    if not isinstance(always, bool | None):
        raise Refused('"always" must be true or false.')
    title, body, when, topic = (_text(data, name) for name in ("title", "body", "when", "topic"))
    return Draft(title, body, when, topic, kind, tuple(triggers), bool(always))


def _quote(given: object) -> Quote:
    if not isinstance(given, str):
        row = _fields(given, _QUOTE, "Its evidence")
        return Quote(_text(row, "steps"), _text(row, "quote"))
    if not (found := re.fullmatch(_CITATION, given.strip())):
        raise Refused(
            f'The evidence {one_line(given, 60)!r} must be like "3fa9:12 exact words of that step".'
        )
    return Quote(found[1], found[2], loose=True)


def _json_in(text: str) -> object:
    """Return the last whole answer in the text: a model may think aloud, or print its prompt, before it."""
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
            f"The answer holds no JSON object in the form that the brief gives: {one_line(text, 120)!r}."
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
