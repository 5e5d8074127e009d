"""Spans in one shape, from a Jaeger export, OTLP's JSON or the OpenTelemetry SDK's console exporter."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from wikitrace.importing.readers.drafts import Draft, as_text, dig, utc


@dataclass(frozen=True)
class Span:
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
    return Span(
        as_text(ids.get("traceId") or ids.get("traceID") or ids["trace_id"]),
        as_text(ids.get("spanId") or ids.get("spanID") or ids["span_id"]),
        as_text(given.get("parentSpanId") or given.get("parent_id") or dig(given, "references", 0, "spanID")),
        as_text(given.get("name") or given.get("operationName")),
        utc(given["start_time"])
        if "start_time" in given
        else int(given.get("startTimeUnixNano") or given["startTime"]),
        attributes,
        as_text(why or attributes.get("error.type") or "error")
        if failed or "error.type" in attributes
        else "",
    )


def raw_spans(record: Any) -> Iterator[Draft]:
    """Each exporter nests its spans under a few of these names."""
    if not isinstance(record, dict):
        return
    if "traceId" in record or "spanID" in record or dig(record, "context", "span_id"):
        yield record
        return
    levels = (
        "data",
        "trace",
        "batches",
        "resourceSpans",
        "scopeSpans",
        "instrumentationLibrarySpans",
        "spans",
    )
    for name in levels:
        below = record.get(name)
        for child in below if isinstance(below, list) else [below]:
            yield from raw_spans(child)


def spans_of(record: Any) -> Iterator[Span]:
    return map(_span, raw_spans(record))
