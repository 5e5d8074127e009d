"""Cuts a conversation down: first its parts, and then whole turns, until it fits.

What a person or the system said stays in its place. Each stretch of the model's work becomes one message of
the model's, so roles still alternate, and text that came from a tool never gains the user's voice. The last
of these holds the fold.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate, groupby

from wikitrace.compaction.conversation import MessageLog, MessagePart
from wikitrace.compaction.cuts import WHOLE, Cuts, attempt_line, candidates, file_text, small_text
from wikitrace.compaction.fold import Fold
from wikitrace.compaction.outdated import latest_plan, outdated
from wikitrace.compaction.receipts import Archive, is_receipt
from wikitrace.compaction.view import DROP, Item, Receipt, View, size_of
from wikitrace.format.steps import as_json
from wikitrace.format.text import count

_BRIDGE = {"role": "user", "content": "<wikitrace-fold>Earlier turns were folded. Go on.</wikitrace-fold>"}
_FOLD_SHARE = 4  # The fold may take one part in this many of the budget, and more only for what must stay.
_STUB = 90  # bytes that stand for a stretch
_LEAST_FOLD = 2000
_QUESTION = 160
_IN_VIEW = 10  # results that a budget takes last

# From a heading and the parts of a stretch, this writes what stands for it.
Stub = Callable[[str, list[MessagePart]], str]


def cut_conversation(log: MessageLog, archive: Archive, target: int | None, limit: int | None) -> View:
    """Return a view of about `target` bytes, or without one, with all that is old cut.

    Recent work is touched only to get under `limit`.
    """
    cuts, spare = Cuts(log, archive), candidates(log)
    for part, reason in spare.outdated:
        cuts.shrink(part, reason)
    cuts.shrink_until(spare.old, target or 0)
    cuts.trim_until(spare.trimmable, target or 0)
    if cuts.size <= (target or 0):
        return cuts.view()
    turns = _Turns(log, archive)
    view = turns.abridge(cuts.view(), cuts.sizes, log.start_of_last(WHOLE), spare.recent)
    if target is None or limit is None or log.size - view.saved <= target:
        return view
    in_view = max(log.start_of_last(_IN_VIEW), len(log.items) - 4 * _IN_VIEW)
    view = turns.fold(cuts.view(), cuts.sizes, target, in_view, tight=False)
    if log.size - view.saved <= limit:
        return view
    cuts.shrink_until(spare.recent, cuts.size - (log.size - view.saved - target))
    view = turns.fold(cuts.view(), cuts.sizes, target, log.reply_start(), tight=True)
    if (excess := log.size - view.saved - limit) > 0 and cuts.clip(spare.newest, excess):
        view = turns.fold(cuts.view(), cuts.sizes, target, log.reply_start(), tight=True)
    return view


class _Turns:
    """Puts stubs in the place of the turns before a border."""

    def __init__(self, log: MessageLog, archive: Archive) -> None:
        self._log, self._archive = log, archive
        self._stays = [self._must_stay(number) for number in range(len(log.items))]
        self._turn = log.turn_start()
        self._borders = self._find_borders()

    def _must_stay(self, message: int) -> bool:
        kinds = {part.kind for part in self._log.by_message[message]}
        return "user" in kinds or ("system" in kinds and "result" not in kinds)

    def _find_borders(self) -> list[int]:
        """Return the messages that open a reply of the model's while no call waits for its result."""
        log = self._log
        waiting = [0] * (len(log.items) + 1)
        for attempt in log.attempts:
            waiting[log.parts[attempt.call].message + 1] += 1
            waiting[log.parts[attempt.result].message + 1] -= 1
        return [
            number
            for number, calls in enumerate(accumulate(waiting[:-1]))
            if number and not calls and log.by_model(number) and not log.by_model(number - 1)
        ]

    def abridge(self, view: View, sizes: list[int], until: int, in_use: list[MessagePart]) -> View:
        """Before message `until`, keep the model's words, a line for each call, and files' text `in_use`."""
        if not (borders := [border for border in self._borders if border <= until]):
            return view
        log = self._log
        attempts = {attempt.result: attempt for attempt in log.attempts}
        kept = {part.index for part in in_use}
        reasons, plan = outdated(log.attempts), latest_plan(log.attempts)

        def line(part: MessagePart) -> str:
            if part.kind == "assistant":
                return small_text(part, self._archive.ref(part.index)).strip()
            if (attempt := attempts.get(part.index)) is None:
                return ""
            call = log.parts[attempt.call]
            if attempt is plan:
                return f"- {attempt.tool} {as_json(call.step.get('input'))}"
            values = call.values + part.values if call.kind == "call" else part.values
            ref = self._archive.ref(part.index)
            if kept.intersection((attempt.call, attempt.result)):
                return f"- {attempt.label} ({ref}):\n{file_text(call if attempt.call in kept else part)}"
            return attempt_line(attempt, values, part.index in reasons, ref)

        def stub(heading: str, parts: list[MessagePart]) -> str:
            # A result may share its message with the user's next words, and is told of here all the same.
            following = log.by_message[parts[-1].message + 1] if parts else []
            lines = [*filter(None, map(line, [*parts, *(p for p in following if p.kind == "result")]))]
            return lines[0] if len(parts) == len(lines) == 1 else "\n".join([heading, *lines])

        return max(view, self._without(borders[-1], view, sizes, stub)[0], key=lambda made: made.saved)

    def fold(self, view: View, sizes: list[int], target: int, until: int, *, tight: bool) -> View:
        """Fold as few turns as reach the target, none from `until` on. If `tight`, the fold yields."""
        borders = [border for border in self._borders if border <= until]
        gains = [-_STUB if stays else size for stays, size in zip(self._stays, sizes, strict=True)]
        freed = list(accumulate(gains, initial=0))
        wanted = self._log.size - view.saved - target + target // _FOLD_SHARE
        enough = [border for border in borders[:-1] if freed[border] >= wanted]
        best = view
        for border in (*enough[:1], *borders[-1:]):  # the estimate, and if that falls short, all
            if self._log.size - best.saved > target:
                folded = self._with_fold(border, view, sizes, target, tight)
                best = max(best, folded, key=lambda made: made.saved)
        return best

    def _spared(self, border: int) -> range:
        """Return the messages of the first reply of this turn, if it must still begin with thinking."""
        log = self._log

        def thinks(message: int) -> bool:
            return any(part.kind == "thought" and part.place for part in log.by_message[message])

        inside = [number for number in self._borders if self._turn <= number <= border]
        return (
            range(*inside[:2]) if len(inside) > 1 and thinks(inside[0]) and not thinks(border) else range(0)
        )

    def _without(self, border: int, view: View, sizes: list[int], stub: Stub) -> tuple[View, Item, list[int]]:
        """Return the view with the turns before a border folded, the last stub, and the folded steps."""
        log, spared = self._log, self._spared(border)
        after = [*spared, *range(border, view.covers)]
        edits = {number: view.edits[number] for number in after if number in view.edits}
        receipts = {number: view.receipts[number] for number in after if number in view.receipts}
        entries: list[int | Item] = []
        folded: list[int] = []
        last: Item = {}
        earlier = (number for number in range(border) if number not in spared)
        for stays, group in groupby(earlier, self._stays.__getitem__):
            numbers = list(group)
            parts = [p for n in numbers for p in log.by_message[n] if not stays or p.kind == "result"]
            folded += (part.index for part in parts)
            refs = self._archive.refs(part.index for part in parts)
            receipts[numbers[0]] = [Receipt(ref, "folded") for ref in refs]
            if stays:
                entries += numbers
                for part in parts:
                    edits.setdefault(part.message, []).append((part.place[:2], DROP))
            else:
                heading = f"[folded {count(len(parts), 'step')}: wt open {', '.join(refs)}]"
                entries.append(last := {"role": "assistant", "content": stub(heading, parts)})
        entries += [_BRIDGE] if entries[-1] is last else []
        view = View(view.covers, [*entries, *after], edits, receipts)
        size = 1 + sum(1 + size_of(view.shown(entry, log.items)) for entry in entries)
        size += sum(sizes[number] for number in after)
        return replace(view, saved=log.size - size), last, folded

    def _with_fold(self, border: int, view: View, sizes: list[int], target: int, tight: bool) -> View:
        log = self._log
        view, last, folded = self._without(border, view, sizes, _bare_stub)
        fold = Fold(self._archive.ref)
        fold.add_steps([(index, log.parts[index].step) for index in folded])
        fold.add_attempts(log.attempts, set(folded))
        fold.add_values(log.attempts, {index: log.parts[index].values for index in folded})
        allowed = max(target // _FOLD_SHARE, _LEAST_FOLD)
        allowed = min(allowed, target - (log.size - view.saved)) if tight else allowed
        if last and (text := fold.write(allowed)):
            last["content"] += f"\n{text}"
            return replace(view, saved=view.saved - size_of(text))
        return view


def _bare_stub(heading: str, parts: list[MessagePart]) -> str:
    """Return the heading, with any closing question, without which the next answer would mean nothing."""
    said = parts[-1].text.rstrip() if parts and parts[-1].kind == "assistant" else ""
    if len(parts) == 1 and is_receipt(said):
        return said.partition("\n")[0]
    line = said.rpartition("\n")[2]
    if "?" not in line[-_QUESTION:]:
        return heading
    return f"{heading} …{line[-_QUESTION:]}" if len(line) > _QUESTION else f"{heading} {line}"
