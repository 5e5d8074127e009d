"""Cutting a conversation down: what is outdated, then what is old, then whole turns, until it fits."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from wikitrace.compaction import shrinking
from wikitrace.compaction.archive import Archive
from wikitrace.compaction.conversation import Conversation, Piece
from wikitrace.compaction.folding import Folder
from wikitrace.compaction.parts import Edit
from wikitrace.compaction.policy import IN_VIEW, WHOLE, offers, reply_start, start_of_last
from wikitrace.compaction.results import Receipt
from wikitrace.compaction.sizes import size_of
from wikitrace.compaction.view import View
from wikitrace.format.text import share
from wikitrace.importing.readers.drafts import dig

_CLIPPED = 120  # bytes that the receipt of a clipped result takes


def plan(talk: Conversation, archive: Archive, target: int | None, limit: int | None) -> View:
    """Aim for `target` bytes, but touch recent work only for `limit`. Without them, cut what is old."""
    cuts, offered = _Cuts(talk, archive), offers(talk)
    for piece, reason in offered.outdated:
        cuts.shrink(piece, reason)
    cuts.shrink_until(offered.old, target or 0)
    cuts.trim_until(offered.trimmable, target or 0)
    if cuts.size <= (target or 0):
        return cuts.view()
    folder = Folder(talk, archive)
    view = folder.abridge(cuts.view(), cuts.sizes, start_of_last(talk, WHOLE), offered.recent)
    if target is None or limit is None or talk.size - view.saved <= target:
        return view
    in_view = max(start_of_last(talk, IN_VIEW), len(talk.items) - 4 * IN_VIEW)
    view = folder.fold(cuts.view(), cuts.sizes, target, in_view, tight=False)
    if talk.size - view.saved <= limit:
        return view
    cuts.shrink_until(offered.recent, cuts.size - (talk.size - view.saved - target))
    view = folder.fold(cuts.view(), cuts.sizes, target, reply_start(talk), tight=True)
    if (excess := talk.size - view.saved - limit) > 0 and cuts.clip(offered.newest, excess):
        view = folder.fold(cuts.view(), cuts.sizes, target, reply_start(talk), tight=True)
    return view


class _Cuts:
    def __init__(self, talk: Conversation, archive: Archive) -> None:
        self._talk, self._archive = talk, archive
        self._exchanges = {this.result: this for this in talk.exchanges}
        self._made: dict[int, tuple[Any, Receipt]] = {}
        self.sizes, self.size = talk.sizes.copy(), talk.size

    def shrink_until(self, pieces: Iterable[Piece], target: int) -> None:
        for piece in pieces:
            # A message keeps all of its thinking or none.
            if self.size > target or (piece.kind == "thought" and self._lost_thinking(piece.message)):
                self.shrink(piece, "old")

    def trim_until(self, pieces: Iterable[Piece], target: int) -> None:
        for piece in pieces:
            if self.size > target:
                ref = self._archive.ref(piece.index)
                if piece.kind == "call":
                    small = shrinking.small_call(piece, self._sent(piece), ref, replaced_only=True)
                else:
                    small = shrinking.bare_file(piece, ref)
                if small != piece.text:
                    self._put(piece, small, Receipt(ref, "trimmed"))

    def _lost_thinking(self, message: int) -> bool:
        return any(p.kind == "thought" and p.index in self._made for p in self._talk.by_message[message])

    def shrink(self, piece: Piece, reason: str) -> None:
        ref = self._archive.ref(piece.index)
        small: Any
        if piece.kind == "result":
            small = shrinking.small_result(piece, self._exchanges[piece.index], reason, ref)
        elif piece.kind == "call":
            small = shrinking.small_call(piece, self._sent(piece), ref, replaced_only=False)
        elif piece.kind == "thought":
            small, reason = shrinking.small_thought(ref), "thinking"
        else:
            small = shrinking.small_text(piece, ref)
        self._put(piece, small, Receipt(ref, reason))

    def clip(self, pieces: list[Piece], excess: int) -> bool:
        """Take `excess` bytes from the middles, unless even that would not be enough."""
        sizes = [size_of(self._sent(piece)) for piece in pieces]
        if sum(max(size - _CLIPPED - shrinking.LONG, 0) for size in sizes) < excess:
            return False
        for piece, size, room in zip(pieces, sizes, share(sizes, sum(sizes) - excess), strict=True):
            if room < size:
                ref, length = self._archive.ref(piece.index), room
                while size_of(small := shrinking.clipped_result(piece, ref, length)) > room and length > 0:
                    length = length * 9 // 10
                self._put(piece, small, Receipt(ref, "clipped"))
        return True

    def _sent(self, piece: Piece) -> Any:
        return dig(self._talk.items[piece.message], *piece.path)

    def _put(self, piece: Piece, small: Any, receipt: Receipt) -> None:
        present = self._made[piece.index][0] if piece.index in self._made else self._sent(piece)
        if (saved := size_of(present) - size_of(small)) > 0 or piece.kind == "thought":
            self._made[piece.index] = small, receipt
            self.sizes[piece.message] -= saved
            self.size -= saved

    def view(self) -> View:
        edits: defaultdict[int, list[Edit]] = defaultdict(list)
        receipts: defaultdict[int, list[Receipt]] = defaultdict(list)
        for index, (small, receipt) in sorted(self._made.items()):
            piece = self._talk.pieces[index]
            edits[piece.message].append((piece.path, small))
            receipts[piece.message].append(receipt)
        total = len(self._talk.items)
        return View(total, list(range(total)), dict(edits), dict(receipts), self._talk.size - self.size)
