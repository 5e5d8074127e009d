"""Whole turns out of a conversation. What a person or the system said stays in its place.

Each stretch of the model's work becomes one message of the model's, so roles still alternate, and text that
came from a tool never gains the user's voice. The last of these holds the gist.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate, groupby

from wikitrace.compaction.archive import Archive
from wikitrace.compaction.conversation import Conversation, Piece
from wikitrace.compaction.exchanges import latest_plan, outdated
from wikitrace.compaction.fold import Gist
from wikitrace.compaction.parts import DROP, edited
from wikitrace.compaction.policy import turn_start
from wikitrace.compaction.receipts import is_receipt
from wikitrace.compaction.results import Receipt
from wikitrace.compaction.shrinking import exchange_line, file_text, small_text
from wikitrace.compaction.sizes import Item, size_of
from wikitrace.compaction.view import View
from wikitrace.format.steps import as_json
from wikitrace.format.text import count

_BRIDGE = {"role": "user", "content": "<wikitrace-fold>Earlier turns were folded. Go on.</wikitrace-fold>"}
_GIST_SHARE = 4  # The gist may take one part in this many of the budget, and more only for what must stay.
_STUB = 90  # bytes that stand for a stretch
_LEAST_GIST = 2000
_QUESTION = 160

Stub = Callable[[str, list[Piece]], str]  # from a heading and the parts of a stretch, what stands for it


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

    def abridge(self, view: View, sizes: list[int], until: int, in_use: list[Piece]) -> View:
        """Before message `until`, keep the model's words, a line for each call, and files' text `in_use`."""
        if not (borders := [border for border in self._borders if border <= until]):
            return view
        talk = self._talk
        exchanges = {this.result: this for this in talk.exchanges}
        kept = {piece.index for piece in in_use}
        reasons, plan = outdated(talk.exchanges), latest_plan(talk.exchanges)

        def line(piece: Piece) -> str:
            if piece.kind == "assistant":
                return small_text(piece, self._archive.ref(piece.index)).strip()
            if (this := exchanges.get(piece.index)) is None:
                return ""
            call = talk.pieces[this.call]
            if this is plan:
                return f"- {this.tool} {as_json(call.step.get('input'))}"
            values = call.values + piece.values if call.kind == "call" else piece.values
            ref = self._archive.ref(piece.index)
            if kept.intersection((this.call, this.result)):
                return f"- {this.label} ({ref}):\n{file_text(call if this.call in kept else piece)}"
            return exchange_line(this, values, piece.index in reasons, ref)

        def stub(heading: str, pieces: list[Piece]) -> str:
            # A result may share its message with the user's next words, and is told of here all the same.
            following = talk.by_message[pieces[-1].message + 1] if pieces else []
            lines = [*filter(None, map(line, [*pieces, *(p for p in following if p.kind == "result")]))]
            return lines[0] if len(pieces) == len(lines) == 1 else "\n".join([heading, *lines])

        return max(view, self._without(borders[-1], view, sizes, stub)[0], key=lambda made: made.saved)

    def fold(self, view: View, sizes: list[int], target: int, until: int, *, tight: bool) -> View:
        """Fold as few turns as reach the target, none from `until` on. If `tight`, the gist yields."""
        borders = [border for border in self._borders if border <= until]
        gains = [-_STUB if stays else size for stays, size in zip(self._stays, sizes, strict=True)]
        freed = list(accumulate(gains, initial=0))
        excess, room = self._talk.size - view.saved - target, target // _GIST_SHARE
        best, wanted = view, excess + room
        for last_try in (False, False, True):
            if not borders or self._talk.size - best.saved <= target:
                break
            border = next((b for b in borders if freed[b] >= wanted and not last_try), borders[-1])
            folded = self._with_gist(border, view, sizes, target, tight)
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

    def _without(self, border: int, view: View, sizes: list[int], stub: Stub) -> tuple[View, Item, list[int]]:
        """With the turns before a border folded. Also their last message, and their steps."""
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
            folded += (piece.index for piece in pieces)
            refs = self._archive.refs(piece.index for piece in pieces)
            receipts[numbers[0]] = [Receipt(ref, "folded") for ref in refs]
            if stays:
                entries += numbers
                for piece in pieces:
                    edits.setdefault(piece.message, []).append((piece.path[:2], DROP))
            else:
                heading = f"[folded {count(len(pieces), 'step')}: wt open {', '.join(refs)}]"
                entries.append(last := {"role": "assistant", "content": stub(heading, pieces)})
        entries += [_BRIDGE] if entries[-1] is last else []
        size = 1 + sum(sizes[number] for number in after)
        for entry in entries:
            size += 1 + size_of(
                edited(talk.items[entry], edits.get(entry, [])) if isinstance(entry, int) else entry
            )
        return View(view.covers, [*entries, *after], edits, receipts, talk.size - size), last, folded

    def _with_gist(self, border: int, view: View, sizes: list[int], target: int, tight: bool) -> View:
        talk = self._talk
        view, last, folded = self._without(border, view, sizes, _bare_stub)
        steps = {piece.index: piece.step for piece in talk.pieces}
        gist = Gist(self._archive.ref)
        gist.add_steps([(index, steps[index]) for index in folded])
        gist.add_exchanges(talk.exchanges, set(folded), steps)
        gist.add_values(talk.exchanges, {index: talk.pieces[index].values for index in folded})
        room = max(target // _GIST_SHARE, _LEAST_GIST)
        room = min(room, target - (talk.size - view.saved)) if tight else room
        if last and (text := gist.write(room)):
            last["content"] += f"\n{text}"
            return replace(view, saved=view.saved - size_of(text))
        return view


def _bare_stub(heading: str, pieces: list[Piece]) -> str:
    """A question stays, or the answer that follows it would mean nothing."""
    said = pieces[-1].text.rstrip() if pieces and pieces[-1].kind == "assistant" else ""
    if len(pieces) == 1 and is_receipt(said):
        return said.partition("\n")[0]
    line = said.rpartition("\n")[2]
    return (
        f"{heading} {'…' * (len(line) > _QUESTION)}{line[-_QUESTION:]}"
        if "?" in line[-_QUESTION:]
        else heading
    )
