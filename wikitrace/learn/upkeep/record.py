"""A page's record: each time that it was used, whether it helped. Rows merge through git."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from wikitrace.store import Store
from wikitrace.store.moves import Moves

KIND = "feedback"
SAID = "said"
BAR = 0.5


class Use(NamedTuple):
    helped: bool
    run: str = ""
    time: str = ""
    how: str = SAID  # or how a run showed it: `result`, `outcome` or `support`
    bar: float = BAR  # the share of such uses that a page must help in
    signals: Mapping[str, float] = {}  # why the page ranked as it did for that occasion


def wilson(hits: int, total: int, z: float = 1.96) -> tuple[float, float]:
    if not total:
        return 0.0, 1.0
    middle = (hits + z * z / 2) / (total + z * z)
    half = z * math.sqrt(hits * (total - hits) / total + z * z / 4) / (total + z * z)
    return max(0.0, middle - half), min(1.0, middle + half)


def records(store: Store) -> dict[str, list[Use]]:
    """Return each page's uses, oldest first.

    A run counts once: the last word wins, and what was said beats what was seen.
    """
    home = cache(Moves(store).living_page)
    pages: dict[str, dict[str, Use]] = {}
    for row in store.records(KIND):
        if not isinstance(row.get("helped"), bool) or not (page := home(str(row.get("page")))):
            continue
        run, time, how = str(row.get("run") or ""), str(row.get("time")), str(row.get("how") or SAID)
        bar = row["bar"] if isinstance(row.get("bar"), float) and 0 <= row["bar"] <= 1 else BAR
        given = row["signals"] if isinstance(row.get("signals"), dict) else {}
        signals = {name: x for name, x in given.items() if isinstance(x, int | float) and 0 <= x <= 1}
        uses = pages.setdefault(page.ref, {})
        if how == SAID or run not in uses or uses[run].how != SAID:
            earlier = uses.pop(run, None)
            known = signals or (earlier.signals if earlier else {})
            uses[run or time] = Use(row["helped"], run, time, how, bar, known)
    return {ref: list(uses.values()) for ref, uses in pages.items()}


def helps(uses: Sequence[Use]) -> int:
    return sum(use.helped for use in uses)
