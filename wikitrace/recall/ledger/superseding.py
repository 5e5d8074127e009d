"""Which entries later ones have overturned. A wrong guess would hide a rule, so the signs must be plain."""

import re
from collections import defaultdict
from typing import NamedTuple

from wikitrace.model.speech import denied_parts
from wikitrace.model.words import term_set
from wikitrace.recall.ledger.decision import REQUIRED, RULED_OUT, Decision

_DROPS = r"(?i)\b(?:in place of|no longer|replac(?:e|ing)|drop(?:ping)?)\b([^,;]*)"
_MOVES = r"(?i)\b(?:switch|mov|migrat|chang)\w*\b.*?\bfrom\b(.*?)\bto\b"
_TURNS = r"(?i)\b(?:instead|actually|after all|on second thought|change of plan|scratch that|switch\w*)\b"
_PURPOSE = r"(?i)\b(?:use|using|with|to)\b.+?\b(?:for|as) (.+)"
# How a decision is put, as against what it is about.
MANNER = term_set(
    "use go keep stick switch stay settle choose pick adopt decide decision opt instead rather actually now "
    "never always not no avoid stop rule out want need make sure second thought change plan scratch work only"
)
_LOOKED_BACK = 50  # earlier entries for each term


class _Sense(NamedTuple):
    chosen: set[str]
    rejected: set[str]
    purpose: set[str]  # what the choice is for
    turns: bool  # it says that it is a change of mind


def _sense(entry: Decision) -> _Sense:
    about = term_set(entry.text) - MANNER
    found = re.search(_PURPOSE, entry.text)
    given_up = [*denied_parts(entry.text), *re.findall(_DROPS, entry.text), *re.findall(_MOVES, entry.text)]
    rejected = term_set(" ".join(re.split(" (?:for|with|and|in|as) ", part)[0] for part in given_up)) - MANNER
    purpose = term_set(found[1]) - MANNER - rejected if found else set()
    if entry.kind == RULED_OUT:
        rejected = about - purpose
    return _Sense(about - rejected, rejected, purpose, bool(re.search(_TURNS, entry.text)))


def supersede(decisions: list[Decision]) -> None:
    """Mark each entry that a later one overturns. They come oldest first."""
    senses = [_sense(entry) for entry in decisions]
    holders: dict[str, list[int]] = defaultdict(list)
    for number, (later, new) in enumerate(zip(decisions, senses, strict=True)):
        for term in new.chosen | new.rejected:
            for earlier in holders[term][-_LOOKED_BACK:]:
                old = decisions[earlier]
                if (
                    not old.superseded_by
                    and _may_overturn(later, old)
                    and _overturns(new, senses[earlier], later.run == old.run)
                ):
                    old.superseded_by = later.id
        for term in new.chosen | new.rejected:
            holders[term].append(number)


def _may_overturn(later: Decision, old: Decision) -> bool:
    """Tell whether one entry may overturn another. An agent cannot lift what its user laid down."""
    laid_down = old.by == "added" or (old.by != "agent" and old.kind in (REQUIRED, RULED_OUT))
    return later.id != old.id and not (later.by == "agent" and laid_down)


def _overturns(new: _Sense, old: _Sense, same_run: bool) -> bool:
    if new.purpose and old.purpose and not new.purpose & old.purpose:
        return False
    if new.rejected and new.rejected <= old.chosen - old.purpose:
        # Another run may be about another thing, so there it takes `this instead of that` and no more.
        return same_run or (bool(new.chosen - new.purpose) and old.chosen - old.purpose == new.rejected)
    if not same_run:
        return False
    if old.rejected and old.rejected <= new.chosen:
        return new.turns
    choice, before = new.chosen - new.purpose, old.chosen - old.purpose
    if new.purpose and new.purpose == old.purpose:
        return bool(choice and before) and not (choice <= before or before <= choice)
    shared = new.chosen & old.chosen
    return new.turns and len(shared) > 1 and 2 * len(shared) >= len(old.chosen) > len(shared)
