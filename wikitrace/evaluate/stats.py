"""Estimates with intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, stdev, variance

from wikitrace.learn.upkeep.record import wilson


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int

    def show(self, form: str) -> str:
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


def shown(estimate: Estimate | None, form: str) -> str:
    return estimate.show(form) if estimate else "-"


def _z(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _t(level: float, freedom: float) -> float:
    """Return Student's quantile, by Hill's expansion. It is exact for one degree of freedom."""
    if freedom < 2:
        return math.tan(math.pi * level / 2)
    z = _z(level)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def rate(marks: Sequence[float], level: float = 0.95) -> Estimate | None:
    """Estimate the rate of marks that are 0 or 1, with Wilson's interval."""
    hits = round(sum(marks))
    return Estimate(hits / len(marks), *wilson(hits, len(marks), _z(level)), len(marks)) if marks else None


def mean(values: Sequence[float], level: float = 0.95) -> Estimate | None:
    """Estimate a mean, with Student's interval."""
    if len(values) < 2:
        return None
    middle, half = fmean(values), _t(level, len(values) - 1) * stdev(values) / math.sqrt(len(values))
    low = middle - half if min(values) < 0 else max(middle - half, 0)
    return Estimate(middle, low, middle + half, len(values))


def rate_gap(ours: Sequence[float], theirs: Sequence[float], level: float) -> Estimate | None:
    """Estimate the difference between two independent rates, by Newcombe."""
    if not (a := rate(ours, level)) or not (b := rate(theirs, level)):
        return None
    gap = a.value - b.value
    below = math.hypot(a.value - a.low, b.high - b.value)
    above = math.hypot(a.high - a.value, b.value - b.low)
    return Estimate(gap, gap - below, gap + above, a.n + b.n)


def mean_gap(ours: Sequence[float], theirs: Sequence[float], level: float) -> Estimate | None:
    """Estimate the difference between two independent means.

    By Welch, but never narrower than the pooled interval: a small cohort of rare events often shows none,
    and its own variance would then claim a certainty that it does not have.
    """
    if (fewest := min(len(ours), len(theirs))) < 2:
        return None
    sides = [(variance(side), len(side)) for side in (ours, theirs)]
    welch = sum(spread / size for spread, size in sides)
    squares = sum(spread * (size - 1) for spread, size in sides)
    pooled = squares / (len(ours) + len(theirs) - 2) * (1 / len(ours) + 1 / len(theirs))
    gap, half = fmean(ours) - fmean(theirs), _t(level, fewest - 1) * math.sqrt(max(welch, pooled))
    return Estimate(gap, gap - half, gap + half, len(ours) + len(theirs))


def paired_gap(gained: int, lost: int, pairs: int, level: float = 0.95) -> Estimate | None:
    """Estimate the difference between two rates on the same tasks, by Agresti and Min."""
    if not pairs:
        return None
    n = pairs + 2
    middle = (gained - lost) / n
    half = _z(level) * math.sqrt(gained + lost + 1 - (gained - lost) ** 2 / n) / n
    return Estimate((gained - lost) / pairs, max(middle - half, -1), min(middle + half, 1), pairs)
