"""Whole turns out of a conversation. What a person or the system said stays in its place.

Each stretch of the model's work becomes one message of the model's, so roles still alternate, and text that
came from a tool never gains the user's voice. The last of these holds the gist.
"""

from dataclasses import replace
from itertools import accumulate, groupby

from wikitrace.compaction.archive import Archive
from wikitrace.compaction.conversation import Conversation
from wikitrace.compaction.fold import Gist
from wikitrace.compaction.parts import DROP, edited
from wikitrace.compaction.policy import turn_start
from wikitrace.compaction.receipts import is_receipt
from wikitrace.compaction.results import Receipt
from wikitrace.compaction.sizes import Item, size_of
from wikitrace.compaction.view import View
from wikitrace.format.text import count

_BRIDGE = {"role": "user", "content": "<wikitrace-fold>Earlier turns were folded. Go on.</wikitrace-fold>"}
_GIST_SHARE = 4  # The gist may take one part in this many of the budget, and more only for what must stay.
_STUB = 90  # bytes that stand for a stretch
_QUESTION = 160


class Folder:
    def __init__(self, talk: Conversation, archive: Archive) -> None:
        self._talk, self._archive = talk, archive
        self._stays = [self._is_said(number) for number in range(len(talk.items))]
        self._turn = turn_start(talk)
        self._borders = self._find_borders()

    def _is_said(self, message: int) -> bool:
        kinds = {piece.kind for piece in self._talk.by_message[message]}
        return "user" in kinds or ("system" in kinds and "result" not in kinds)

    def _find_borders(self) -> list[int]:
        """The messages that open a reply of the model's while no call waits for its result."""
        talk = self._talk
        waiting = [0] * (len(talk.items) + 1)
        for this in talk.exchanges:
            waiting[talk.pieces[this.call].message + 1] += 1
            waiting[talk.pieces[this.result].message + 1] -= 1
        return [
            number
            for number, calls in enumerate(accumulate(waiting[:-1]))
            if number and not calls and talk.by_model(number) and not talk.by_model(number - 1)
        ]

    def fold(self, view: View, sizes: list[int], target: int, until: int) -> View:
        """Fold as few turns as reach the target, and none from message `until` on."""
        borders = [border for border in self._borders if border <= until]
        gains = [-_STUB if stays else size for stays, size in zip(self._stays, sizes, strict=True)]
        freed = list(accumulate(gains, initial=0))
        excess, room = self._talk.size - view.saved - target, target // _GIST_SHARE
        best, wanted = view, excess + room
        for last_try in (False, False, True):
            if not borders or self._talk.size - best.saved <= target:
                break
            border = next((b for b in borders if freed[b] >= wanted and not last_try), borders[-1])
            folded = self._before(border, view, sizes, target)
            best = folded if folded.saved > best.saved else best
            borders = [later for later in borders if later > border]
            wanted = freed[border] + self._talk.size - folded.saved - target + room
        return best

    def _spared(self, border: int) -> range:
        """A turn that began with thinking must still begin with it, so then its first exchange stays."""
        talk = self._talk

        def thinks(message: int) -> bool:
            return any(piece.kind == "thought" and piece.path for piece in talk.by_message[message])

        inside = [number for number in self._borders if self._turn <= number <= border]
        return (
            range(*inside[:2]) if len(inside) > 1 and thinks(inside[0]) and not thinks(border) else range(0)
        )

    def _before(self, border: int, view: View, sizes: list[int], target: int) -> View:
        talk, spared = self._talk, self._spared(border)
        after = [*spared, *range(border, view.covers)]
        edits = {number: view.edits[number] for number in after if number in view.edits}
        receipts = {number: view.receipts[number] for number in after if number in view.receipts}
        entries: list[int | Item] = []
        folded: list[int] = []
        last: Item = {}
        earlier = (number for number in range(border) if number not in spared)
        for stays, group in groupby(earlier, self._stays.__getitem__):
            numbers = list(group)
            pieces = [p for n in numbers for p in talk.by_message[n] if not stays or p.kind == "result"]
            indexes = [piece.index for piece in pieces]
            folded += indexes
            refs = self._archive.refs(indexes)
            receipts[numbers[0]] = [Receipt(ref, "folded") for ref in refs]
            if stays:
                entries += numbers
                for piece in pieces:
                    edits.setdefault(piece.message, []).append((piece.path[:2], DROP))
            elif refs:
                entries.append(last := {"role": "assistant", "content": self._stub(indexes, refs)})
        if not last:
            return view
        entries += [_BRIDGE] if entries[-1] is last else []

        def size(entry: int | Item) -> int:
            kept = edited(talk.items[entry], edits.get(entry, [])) if isinstance(entry, int) else entry
            return size_of(kept) + 1

        rest = 1 + sum(map(size, entries)) + sum(sizes[number] for number in after)
        gist = "\n" + self._gist(folded).write(min(target - rest, max(target // _GIST_SHARE, 2000)))
        last["content"] += gist.rstrip()
        saved = talk.size - rest - size_of(gist.rstrip()) + 2
        return replace(view, entries=[*entries, *after], edits=edits, receipts=receipts, saved=saved)

    def _stub(self, indexes: list[int], refs: list[str]) -> str:
        """A question stays, or the answer that follows it would mean nothing."""
        last = self._talk.pieces[indexes[-1]]
        said = last.text.rstrip() if last.kind == "assistant" else ""
        if len(indexes) == 1 and is_receipt(said) and "\n" not in said:
            return said
        line = said.rpartition("\n")[2]
        question = f" {'…' * (len(line) > _QUESTION)}{line[-_QUESTION:]}" if "?" in line[-_QUESTION:] else ""
        return f"[folded {count(len(indexes), 'step')}: wt open {', '.join(refs)}]{question}"

    def _gist(self, folded: list[int]) -> Gist:
        talk = self._talk
        pieces = [talk.pieces[index] for index in folded]
        gist = Gist(self._archive.ref)
        gist.add_steps([(piece.index, piece.step) for piece in pieces])
        gist.add_exchanges(talk.exchanges, set(folded), dict(enumerate(talk.steps(0))))
        gist.add_values(talk.exchanges, {piece.index: piece.values for piece in pieces})
        return gist
