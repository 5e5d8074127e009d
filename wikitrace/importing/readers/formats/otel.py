"""OpenTelemetry GenAI spans, a run to a trace. Each model call repeats the history, which is kept once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from wikitrace.importing.readers import chat
from wikitrace.importing.readers.drafts import (
    Draft,
    as_text,
    dig,
    digest,
    each,
    stamped,
    unwrap,
    usage_of,
    utc,
    without,
)
from wikitrace.importing.readers.source import Source

_ADK = "gcp.vertex.agent."
# Each exporter nests its spans under a few of these names.
_LEVELS = ("data", "trace", "batches", "resourceSpans", "scopeSpans", "instrumentationLibrarySpans", "spans")


def detect(source: Source) -> bool:
    spans = (span for record in source.head for span in _raw_spans(record))
    return any("spanId" in span or "spanID" in span or "context" in span for span in spans)


@dataclass(frozen=True)
class Span:
    """A span in one shape, from Jaeger, from OTLP's JSON or from the SDK's console exporter."""

    trace: str
    id: str
    parent: str
    name: str
    start: Any  # a count of some unit, or ISO 8601: it sorts within a trace
    attributes: Draft
    error: str  # why it failed, if it did


def _value(typed: Any) -> Any:
    if not isinstance(typed, dict):
        return typed
    if "arrayValue" in typed:
        return [_value(item) for item in typed["arrayValue"].get("values", ())]
    if "kvlistValue" in typed:
        return _pairs(typed["kvlistValue"].get("values"))
    return int(typed["intValue"]) if "intValue" in typed else next(iter(typed.values()), None)


def _pairs(pairs: Any) -> Draft:
    if isinstance(pairs, dict):
        return dict(pairs)
    return {as_text(dig(pair, "key")): _value(dig(pair, "value")) for pair in pairs or ()}


def _span(given: Draft) -> Span:
    ids = given.get("context") or given
    attributes: Draft = {}
    for event in given.get("events") or given.get("logs") or ():  # Content may be recorded on an event.
        attributes |= _pairs(event.get("attributes") or event.get("fields"))
    attributes |= _pairs(given.get("attributes") or given.get("tags"))
    status = given.get("status") or {}
    code = status.get("code") or status.get("status_code") or attributes.get("otel.status_code")
    failed = code in (2, "ERROR", "STATUS_CODE_ERROR") or attributes.get("error") is True
    why = status.get("message") or status.get("description") or attributes.get("otel.status_description")
    start: Any
    if "start_time" in given:
        start = utc(given["start_time"])
    else:
        start = int(given.get("startTimeUnixNano") or given["startTime"])
    error = why or attributes.get("error.type") or "error"
    parent = given.get("parentSpanId") or given.get("parent_id") or dig(given, "references", 0, "spanID")
    return Span(
        trace=as_text(ids.get("traceId") or ids.get("traceID") or ids["trace_id"]),
        id=as_text(ids.get("spanId") or ids.get("spanID") or ids["span_id"]),
        parent=as_text(parent),
        name=as_text(given.get("name") or given.get("operationName")),
        start=start,
        attributes=attributes,
        error=as_text(error) if failed or "error.type" in attributes else "",
    )


def _raw_spans(record: Any) -> Iterator[Draft]:
    """Yield the spans in a record, however its exporter nests them."""
    if not isinstance(record, dict):
        return
    if "traceId" in record or "spanID" in record or dig(record, "context", "span_id"):
        yield record
        return
    for name in _LEVELS:
        below = record.get(name)
        for child in below if isinstance(below, list) else [below]:
            yield from _raw_spans(child)


def _under(attributes: Draft, prefix: str) -> Draft:
    return {name.removeprefix(prefix): value for name, value in attributes.items() if name.startswith(prefix)}


def _listed(attributes: Draft, prefix: str) -> list[Draft]:
    """Return the objects of a list that was flattened into `prefix.0.name`."""
    items: defaultdict[int, Draft] = defaultdict(dict)
    for name, value in _under(attributes, prefix).items():
        index, _, field = name.partition(".")
        if index.isdecimal():
            items[int(index)][field] = value
    return [items[index] for index in sorted(items)]


def _part(role: str, part: Draft) -> list[Draft]:
    if part.get("type") == "tool_call":
        return [chat.call(part["name"], part.get("arguments"), part.get("id"))]
    if part.get("type") == "tool_call_response":
        return [chat.result(part.get("response", part.get("result")), part.get("id"))]
    if call := part.get("function_call"):
        return [chat.call(call["name"], call.get("args"), call.get("id"))]
    if answer := part.get("function_response"):
        return [chat.result(answer.get("response"), answer.get("id"))]
    if part.get("type") in ("text", "reasoning") and "content" in part:
        return chat.said(role if part["type"] == "text" else "thought", as_text(part["content"]))
    return chat.blocks(role, {**part, "data": part["content"]} if part.get("type") == "blob" else part)


def _message(message: Draft) -> Iterator[Draft]:
    if "parts" in message:
        role = {"user": "user", "system": "system", "tool": "system"}.get(
            message.get("role", ""), "assistant"
        )
        return each(lambda part: _part(role, part), message["parts"])
    content = unwrap(message.get("content"))
    blocks = {"content": content} if dig(content, 0, "type") and message.get("role") != "tool" else {}
    return chat.message(
        {"role": "assistant", "tool_calls": _listed(message, "tool_calls."), **message, **blocks}
    )


def _messages(span: Span) -> tuple[list[Any], list[Any]]:
    """Return what the model was given, and what it said."""
    found = span.attributes
    given = unwrap(found.get("gen_ai.input.messages")) or _listed(found, "gen_ai.prompt.")
    said = unwrap(found.get("gen_ai.output.messages")) or _listed(found, "gen_ai.completion.")
    system = unwrap(found.get("gen_ai.system_instructions"))
    if not given and (request := unwrap(found.get(f"{_ADK}llm_request"))):
        given, system = dig(request, "contents") or [], dig(request, "config", "system_instruction")
        said = list(filter(None, [dig(unwrap(found.get(f"{_ADK}llm_response")), "content")]))
    opening = (
        [{"role": "system", "parts" if isinstance(system, list) else "content": system}] if system else []
    )
    given, said = (part if isinstance(part, list) else [part] for part in (given, said))
    return [*opening, *given], said


def _usage(span: Span) -> dict[str, float]:
    counts = _under(span.attributes, "gen_ai.usage.")
    cached = counts.get("cache_read.input_tokens") or counts.get("cache_read_input_tokens")
    usage = usage_of(
        {**without(counts, "cache_read_input_tokens", "cache_creation_input_tokens"), "cached": cached}
    )
    return usage if any(usage.values()) else {}


def _innermost(spans: list[Span], has: Callable[[Span], object]) -> set[str]:
    """Return the ids of the innermost spans that have something. Nested spans can each record one call."""
    parents = {span.id: span.parent for span in spans}
    having = {span.id for span in spans if has(span)}
    outer: set[str] = set()
    for id in having:
        while (id := parents.get(id, "")) and id not in outer:
            outer.add(id)
    return having - outer


class _Trace:
    def __init__(self, spans: list[Span]) -> None:
        self.seen: set[str] = set()
        self.unrun: list[Draft] = []
        self.talk: dict[str, list[list[Draft]]] = {}
        talking = _innermost(spans, lambda span: any(_messages(span)))
        for span in spans:
            if span.id in talking:
                self.talk[span.id] = [list(each(_message, messages)) for messages in _messages(span)]
        steps = (step for given, _ in self.talk.values() for step in given)
        self.shown = {as_text(step["call"]): step for step in steps if step.get("call")}

    def spoken(self, span: Span) -> Iterator[list[Draft]]:
        """Yield the new steps among what the model was given, and then among what it said."""
        repeats: Counter[str] = Counter()
        for steps in self.talk.get(span.id, ([], [])):
            fresh = []
            for step in steps:
                name = (
                    step.get("id")
                    or step.get("call")
                    or [step.get(n) for n in ("text", "tool", "input", "data")]
                )
                repeats[mark := f"{step['kind']}:{digest(as_text(name))}"] += 1
                if self._new(f"{mark}:{repeats[mark]}"):
                    fresh.append(step)
            self.unrun += (dict(step) for step in fresh if step["kind"] == "call")
            yield fresh

    def _new(self, mark: str) -> bool:
        new = mark not in self.seen
        self.seen.add(mark)
        return new

    def executed(self, span: Span) -> Iterator[Draft]:
        found = span.attributes
        name = found.get("gen_ai.tool.name") or span.name.removeprefix("execute_tool").strip()
        id = found.get("gen_ai.tool.call.id")
        named = [call for call in self.unrun if call["tool"] == name]
        asked = next((call for call in named if call["id"] == id), None) or next(iter(named), None)
        if asked:
            self.unrun.remove(asked)
            id = asked["id"]
        else:
            id = id or span.id
            self._new(f"call:{digest(as_text(id))}:1")
            yield chat.call(
                name, found.get("gen_ai.tool.call.arguments", found.get(f"{_ADK}tool_call_args")), id
            )
        self._new(f"result:{digest(as_text(id))}:1")
        given = found.get("gen_ai.tool.call.result", found.get(f"{_ADK}tool_response"))
        step = self.shown.get(as_text(id)) or chat.result(span.error if given is None else given, id)
        yield {**step, "error": bool(step["error"] or span.error or dig(unwrap(given), "isError"))}


def _trace(spans: list[Span]) -> Iterator[Draft]:
    spans = sorted({span.id: span for span in spans}.values(), key=lambda span: span.start)
    model = next(filter(None, (span.attributes.get("gen_ai.request.model") for span in spans)), None)
    yield {"kind": "run", "session": spans[0].trace, "start": spans[0].start, "model": model}
    trace, spending = _Trace(spans), _innermost(spans, _usage)
    for span in spans:
        if (
            span.name.startswith("execute_tool")
            or span.attributes.get("gen_ai.operation.name") == "execute_tool"
        ):
            yield from stamped(trace.executed(span), span.start)
        else:
            given, said = trace.spoken(span)
            yield from stamped(given, span.start)
            yield from stamped(said, span.start, _usage(span) if span.id in spending else None)


def read(source: Source) -> Iterator[Draft]:
    traces = defaultdict(list)
    for record in source.records():
        for span in map(_span, _raw_spans(record)):
            traces[span.trace].append(span)
    for spans in traces.values():
        yield from _trace(spans)
