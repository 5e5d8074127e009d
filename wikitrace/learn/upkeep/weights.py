"""Ranking weights, learned from the pages' records by Thompson sampling.

Each signal is an arm. A use counts for or against an arm as far as that signal was present, and a draw
from the arm's Beta posterior, beside one for the uses that lacked the signal, scales its fixed weight.
The seed is the number of uses, so the same records give the same weights on every machine.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

from wikitrace.format.text import clip
from wikitrace.learn.upkeep.record import Use, records
from wikitrace.recall.search.weights import LEARNED, WEIGHTS
from wikitrace.store import Store, state

_PRIOR = 10  # imagined uses on each side, which keep a few real ones from moving a weight far
_FURTHEST = 4.0


@dataclass(frozen=True)
class Arm:
    signal: str
    helped: float  # uses, each counted as far as it had the signal
    hurt: float
    fixed: float
    learned: float


def signals_of(store: Store, ref: str, occasion: str) -> dict[str, float]:
    """Return why a page ranks as it does for an error or a request."""
    from wikitrace.recall.search.pages import find_pages
    from wikitrace.recall.search.query import parse_query

    query = parse_query(clip(occasion, 2000))
    found = (
        item.signals for item in (find_pages(store, query, 20) if query.words else ()) if item.ref == ref
    )
    return {name: round(value, 2) for name, value in next(found, {}).items() if value}


def ranked_uses(store: Store) -> list[Use]:
    """Return the uses whose signals are known, oldest first."""
    return sorted(
        (use for uses in records(store).values() for use in uses if use.signals), key=lambda u: u.time
    )


def learn(uses: Sequence[Use]) -> list[Arm]:
    random, arms = Random(len(uses)), []
    good = sum(use.helped for use in uses)
    usual = (good + 1) / (len(uses) + 2)

    def draw(helped: float, hurt: float) -> float:
        return random.betavariate(helped + _PRIOR * usual, max(hurt, 0) + _PRIOR * (1 - usual))

    for name, fixed in WEIGHTS.items():
        helped, hurt = (
            sum(u.signals.get(name, 0) for u in uses if u.helped == side) for side in (True, False)
        )
        present, absent = draw(helped, hurt), draw(good - helped, len(uses) - good - hurt)
        odds = present * (1 - absent) / max(absent * (1 - present), 1e-9) if helped + hurt else 1
        scale = min(max(odds, 1 / _FURTHEST), _FURTHEST)
        arms.append(Arm(name, round(helped, 1), round(hurt, 1), fixed, round(fixed * scale, 3)))
    return arms


def weights_of(arms: Sequence[Arm]) -> Mapping[str, float]:
    return {arm.signal: arm.learned for arm in arms}


def keep_weights(store: Store) -> None:
    if store.settings["recall.learn_weights"]:
        state.try_save(store.root / LEARNED, weights_of(learn(ranked_uses(store))))
