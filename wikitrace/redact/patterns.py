"""The user's own patterns. Each search has a time limit, since a pattern can backtrack for minutes."""

from wikitrace.errors import WikiError
from wikitrace.redact.spans import Span

_SECONDS = 5  # for one search of one text, and as much again for each million characters


class UserPattern:
    def __init__(self, pattern: str) -> None:
        import regex  # slow to load, and most wikis have no pattern

        try:
            self._compiled = regex.compile(pattern)
            if self._compiled.fullmatch(""):
                raise regex.error("it matches empty text")
        except (regex.error, OverflowError, RecursionError, TypeError) as error:
            raise WikiError(
                f"The redaction pattern {pattern!r} is not valid: {error}. Mend it in wikitrace.yaml."
            ) from None

    def find(self, text: str) -> list[Span]:
        """Return the span of each match, or of its group named `secret`."""
        group = self._compiled.groupindex.get("secret", 0)
        try:
            return [match.span(group) for match in self._compiled.finditer(text, timeout=_limit(text))]
        except TimeoutError:
            raise self._too_slow(text) from None

    def matches_whole(self, text: str) -> bool:
        try:
            return bool(self._compiled.fullmatch(text, timeout=_limit(text)))
        except TimeoutError:
            raise self._too_slow(text) from None

    def _too_slow(self, text: str) -> WikiError:
        return WikiError(
            f"The redaction pattern {self._compiled.pattern!r} took too long on a text of {len(text):,} "
            "characters. In wikitrace.yaml, start it with fixed text, as in 'acme_[a-z0-9]{20,}', "
            "or bound its repeats, as in '[a-z]{1,64}'"
        )


def _limit(text: str) -> float:
    return _SECONDS * (1 + len(text) / 1_000_000)
