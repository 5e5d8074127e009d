"""The one pass that all text takes on its way in."""

from collections.abc import Iterable, Mapping
from typing import Any

from wikitrace.redact import names, places, shapes
from wikitrace.redact.scrub import Scrubbed
from wikitrace.redact.spans import MARK, PLACEHOLDER, Span, merged, placeholder, rx

_SHORT = 100  # field names, ids and paths recur, so short strings that proved clean are not searched again
_HEADERS = frozenset(("authorization", "proxy-authorization", "cookie", "set-cookie"))


class Redactor:
    """Replaces each secret with a placeholder. Redacting the result again changes nothing."""

    def __init__(
        self,
        patterns: Iterable[str] = (),
        allow: Iterable[str] = (),
        never: Iterable[str] = (),
        emails: bool = False,
        phones: bool = False,
        scrubbed: Iterable[Mapping[str, Any]] = (),
    ) -> None:
        self._patterns = []
        for pattern in patterns:
            from wikitrace.redact.patterns import compile_linear

            self._patterns.append(compile_linear(pattern))
        self._allow = tuple(allow)
        self._never = tuple(never)
        self._emails = emails
        self._phones = phones
        self._scrubbed = [Scrubbed(row) for row in scrubbed]
        self._clean: set[str] = set()

    def text(self, text: str) -> str:
        if len(text) <= _SHORT and text in self._clean:
            return text
        # A placeholder can change how its neighbours read, so look again until nothing is found.
        for _ in range(4):
            if not (spans := self._find(text)):
                if len(text) <= _SHORT and len(self._clean) < 20_000:
                    self._clean.add(text)
                break
            text = _replace(text, spans)
        return text

    def value(self, value: Any) -> Any:
        """A redacted copy of a JSON value: its strings, its keys, and whatever a field's name gives away."""
        return self._walk(value, "")

    def forbids(self, call_input: object) -> bool:
        """Whether a call names a path that must never be recorded."""
        if not self._never:
            return False
        from wikitrace.redact.paths import names_any

        return names_any(call_input, self._never)

    def _walk(self, value: Any, name: str) -> Any:
        if isinstance(value, str):
            return self._field(name, value)
        if isinstance(value, dict):
            label = value.get("name") or value.get("key") if "value" in value else None
            out = {}
            for key, item in value.items():
                named = label if key == "value" and isinstance(label, str) else str(key)
                out[self.text(key) if isinstance(key, str) else key] = self._walk(item, named)
            return out
        if isinstance(value, list | tuple):
            return [self._walk(item, name) for item in value]
        if type(value) is int and names.kind_of(name) == names.PASSWORD and value > 999:
            return placeholder(str(value))
        return value

    def _field(self, name: str, value: str) -> str:
        if name.lower() in _HEADERS:
            return self.text(f"{name}: {value}").partition(": ")[2]
        kind = names.kind_of(name)
        if kind and names.is_secret(kind, value, sure=name.isupper()) and not self._allowed(value):
            return placeholder(value)
        return self.text(value)

    def _allowed(self, secret: str) -> bool:
        if not self._allow:
            return False
        from fnmatch import fnmatchcase

        return any(secret == entry or fnmatchcase(secret, entry) for entry in self._allow)

    def _find(self, text: str) -> list[Span]:
        data = text.encode("ascii", "replace")
        low = data.lower().decode()
        spans = [*shapes.find(text, data), *names.find(text, low), *places.find(text, low)]
        for pattern in self._patterns:
            spans += (match.span(pattern.groupindex.get("secret", 0)) for match in pattern.finditer(text))
        if self._emails and "@" in text:
            spans += places.emails(text)
        if self._phones:
            spans += places.phones(text)
        if self._allow:
            spans = [span for span in spans if not self._allowed(text[span[0] : span[1]])]
        for row in self._scrubbed:
            spans += row.find(text, data)
        return _outside_placeholders(text, merged(spans)) if spans else spans


def _outside_placeholders(text: str, spans: list[Span]) -> list[Span]:
    """Drop what lies within a placeholder, and let what overlaps one take it in whole."""
    if MARK not in text:
        return spans
    kept = [match.span() for match in rx(PLACEHOLDER).finditer(text)]
    return sorted(set(merged(spans + kept)) - set(kept))


def _replace(text: str, spans: list[Span]) -> str:
    parts, at = [], 0
    for start, end in spans:
        parts += text[at:start], placeholder(text[start:end])
        at = end
    return "".join(parts) + text[at:]
