"""`wt eval weights`: are the learned ranking weights better than the fixed ones?"""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from statistics import quantiles

from wikitrace.evaluate.drawing import table
from wikitrace.evaluate.stats import Estimate, shown
from wikitrace.format.text import count
from wikitrace.learn.upkeep.record import Use, helps
from wikitrace.learn.upkeep.weights import Arm, learn, ranked_uses, weights_of
from wikitrace.recall.search.weights import WEIGHTS
from wikitrace.store import Store

_FEWEST = 10  # later uses that helped, and as many that did not
_DRAWS = 200
_ADVICE = {
    "better": "The learned weights are better: set `recall.learn_weights: true`.",
    "worse": "The learned weights are worse: keep `recall.learn_weights: false`.",
    "unclear": "There is no clear difference: keep the fixed weights.",
}


@dataclass(frozen=True)
class Compared:
    finding: str  # better, worse, unclear or too-few
    uses: int
    arms: list[Arm]
    fixed: float | None = None  # how often a use that helped outranks one that did not
    learned: float | None = None
    difference: Estimate | None = None

    def __str__(self) -> str:
        rows = [(a.signal, *(f"{x:g}" for x in (a.helped, a.hurt, a.fixed, a.learned))) for a in self.arms]
        arms = table([("Signal", "Helped", "Hurt", "Fixed", "Learned"), *rows])
        if self.finding == "too-few":
            return (
                f"Too little data to compare: {count(self.uses, 'use')} on record, and the later half needs "
                f"{_FEWEST} that helped and {_FEWEST} that did not." + f"\n\n{arms}" * bool(self.uses)
            )
        return (
            f"{_ADVICE[self.finding]}\nLearned on the earlier half of {self.uses:,} uses and tried on the "
            f"later, they put one that helped above one that did not {self.learned:.0%} of the time, "
            f"against {self.fixed:.0%}: {shown(self.difference, '+.0%')}.\n\n{arms}"
        )


def compare_weights(store: Store) -> Compared:
    return compare_on(ranked_uses(store))


def compare_on(uses: Sequence[Use]) -> Compared:
    """Learn weights on the earlier half of the uses, and compare them with the fixed on the later."""
    earlier, later = uses[: len(uses) // 2], uses[len(uses) // 2 :][-1000:]
    if min(helps(later), len(later) - helps(later)) < _FEWEST:
        return Compared("too-few", len(uses), learn(uses))
    learned, random = weights_of(learn(earlier)), Random(len(uses))
    sides = [
        [(_rank(use, WEIGHTS), _rank(use, learned)) for use in later if use.helped == side]
        for side in (True, False)
    ]
    before, after = _orders(*sides)
    draws = (_orders(*(random.choices(side, k=len(side)) for side in sides)) for _ in range(_DRAWS))
    low, *_, high = quantiles((new - old for old, new in draws), n=40)
    gap = Estimate(after - before, low, high, len(later))
    finding = "better" if gap.low > 0 else "worse" if gap.high < 0 else "unclear"
    return Compared(finding, len(uses), learn(uses), before, after, gap)


def _rank(use: Use, weights: Mapping[str, float]) -> float:
    return sum(weight * use.signals.get(name, 0) for name, weight in weights.items())


def _orders(helped: list[tuple[float, float]], hurt: list[tuple[float, float]]) -> list[float]:
    """Return, for each set of weights, the share of pairs in the right order. A tie counts half."""
    lows = [sorted(ranks) for ranks in zip(*hurt, strict=True)]
    return [
        sum(bisect_left(low, rank) + bisect_right(low, rank) for rank in ranks)
        / (2 * len(helped) * len(hurt))
        for ranks, low in zip(zip(*helped, strict=True), lows, strict=True)
    ]
