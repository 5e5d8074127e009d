"""Cited steps cut to fit, keeping the quote, what changed between calls, and where that came from."""

import re

from wikitrace.format.citation import Citation
from wikitrace.format.page import Page
from wikitrace.format.steps import ids_in, label_of, text_of
from wikitrace.format.text import clip, count, share
from wikitrace.recall.navigate.fields import cut_call, cut_records, tight
from wikitrace.store import Run
from wikitrace.trust.quotes import find_quote

_SMALLEST = 70  # characters: a step cut shorter than this says nothing
_LABEL = 15
_RECORD = 300  # a longer look-up is searched for the ids in play
_COMPARED = 40  # calls


class Excerpt:
    """Of one citation. The page says which fields of a result matter: those that it names."""

    def __init__(self, run: Run, citation: Citation, page: Page) -> None:
        self._run, self._quote = run, citation.quote
        self._names = set(re.findall(r"`(\w+)[`:]", f"{page.title} {page.body}"))
        self._texts = {n: tight(text_of(run[n])) for n in citation.steps if n <= len(run)}
        self._places = {n: at for n, text in self._texts.items() if (at := find_quote(text, self._quote))}
        self._centre = next(iter(self._places or self._texts), 0)
        calls = [n for n in self._texts if run[n]["kind"] == "call" and isinstance(run[n].get("input"), dict)]
        words = {n: set(self._texts[n][:2000].split()) for n in calls[:_COMPARED]}
        failures = [n for n in self._texts if run[n].get("error")]
        failed, errors = {run[n].get("call") for n in failures}, " ".join(self._texts[n] for n in failures)
        self._twins = dict.fromkeys(calls, None) | {n: self._twin(n, words, failed) for n in words}
        ids = {n: ids_in(run[n]["input"]) for n in words}
        self._blamed = sorted({id for some in ids.values() for id in some if id in errors})
        swapped = (id for n, twin in self._twins.items() if twin for id in sorted(ids[n] - ids[twin]))
        self._ids = list(dict.fromkeys([*self._blamed, *swapped]))

    def _twin(self, number: int, words: dict[int, set[str]], failed: set[int | None]) -> int | None:
        """The most similar call of the same tool, if possible one that went the other way."""

        def likeness(n: int) -> tuple[bool, int, int]:
            return (n in failed) != (number in failed), len(words[n] & words[number]), -abs(n - number)

        tool = self._run[number].get("tool")
        kin = (n for n in words if n != number and self._run[n].get("tool") == tool)
        return max(kin, key=likeness, default=None)

    def text(self, limit: int) -> str:
        """About `limit` characters, as numbered steps."""
        cuts = self.steps(limit)
        lines = [f"{n} {label_of(self._run[n])}: " + text.replace("\n", "\n    ") for n, text in cuts.items()]
        more = len(self._texts) - len(cuts)
        return "\n".join([*lines, f"(and {count(more, 'more cited step')})"] if more else lines)

    def steps(self, limit: int) -> dict[int, str]:
        """The steps that fit, each cut to its share. The quote goes in first, then the calls around it."""
        call = self._run[self._centre].get("call") if self._centre else None
        key = (self._centre, call, self._twins.get(call or self._centre))
        order = sorted(self._texts, key=lambda n: (n not in key, abs(n - self._centre)))
        shown = sorted(order[: max(limit // (_SMALLEST + _LABEL), 1)])
        reserved = {self._centre: min(len(self._quote), limit // 2)} if self._places else {}
        whole = {n: self._whole(n, limit) for n in shown}
        wanted = [max(len(whole[n]) - reserved.get(n, 0), 0) for n in shown]
        sizes = share(wanted, limit - sum(reserved.values()) - _LABEL * len(shown))
        rooms = {n: size + reserved.get(n, 0) for n, size in zip(shown, sizes, strict=True)}
        return {n: whole[n] if len(whole[n]) <= room else self._cut(n, room) for n, room in rooms.items()}

    def _is_aside(self, number: int) -> bool:
        step = self._run[number]
        return step["kind"] == "result" and not step.get("error") and number not in self._places

    def _is_source(self, number: int) -> bool:
        """A result that a later call may have taken its values from."""
        return self._is_aside(number) and any(twin and n > number for n, twin in self._twins.items())

    def _whole(self, number: int, limit: int) -> str:
        """All that is worth showing. An unquoted result that went well only has to show that it did."""
        brief = self._is_aside(number) and not self._is_source(number)
        return self._cut(number, max(limit // 8, 120) if brief else limit)

    def _cut(self, number: int, limit: int) -> str:
        text, around = self._texts[number], self._places.get(number)
        if number in self._twins and (len(text) > limit or self._twins[number]):
            return cut_call(self._run, number, self._twins[number], self._quote, self._blamed, limit)
        if len(text) > min(limit, _RECORD) and self._is_source(number):
            if records := cut_records(text_of(self._run[number]), self._ids, self._names, limit):
                return records
            around = next((at for id in self._ids if (at := find_quote(text, id))), None)
        return clip(text, limit, around)
