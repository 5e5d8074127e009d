"""Sessions with memory against the holdout. A claim needs an interval that leaves out zero."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from wikitrace.evaluate.stats import Estimate, mean, mean_gap, rate, rate_gap

FEWEST = 20  # in each cohort

# Five looks at the same sessions share one 5% chance of a false claim.
_LEVELS = {"success": 0.985, "any_repeat": 0.985, "repeated_errors": 0.99, "steps": 0.997, "tokens": 0.997}
_SHARES = ("success", "any_repeat")


class Sample(NamedTuple):
    """One session. None is not known."""

    success: float | None = None
    repeated_errors: float | None = None
    steps: float | None = None
    tokens: float | None = None

    @property
    def any_repeat(self) -> float | None:
        """This shows best an error that was kept away; the count shows one that was got past sooner."""
        return None if self.repeated_errors is None else self.repeated_errors > 0


@dataclass(frozen=True)
class Measure:
    name: str
    memory: Estimate | None  # each cohort's interval is at 95%
    holdout: Estimate | None
    difference: Estimate | None  # memory less holdout
    level: float  # of the difference's interval
    finding: str  # better, worse, unclear or too-few

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")

    @property
    def form(self) -> str:
        return {"repeated_errors": ".2f", "steps": ".1f", "tokens": ",.0f"}.get(self.name, ".0%")


def compare(memory: Sequence[Sample], holdout: Sequence[Sample]) -> list[Measure]:
    return [_measure(name, _known(memory, name), _known(holdout, name)) for name in _LEVELS]


def _known(samples: Sequence[Sample], name: str) -> list[float]:
    return [value for sample in samples if (value := getattr(sample, name)) is not None]


def _measure(name: str, ours: list[float], theirs: list[float]) -> Measure:
    estimate, between = (rate, rate_gap) if name in _SHARES else (mean, mean_gap)
    gap = between(ours, theirs, _LEVELS[name]) if min(len(ours), len(theirs)) >= FEWEST else None
    if gap is None or gap.low <= 0 <= gap.high:
        finding = "unclear" if gap else "too-few"
    else:
        finding = "better" if (gap.value > 0) == (name == "success") else "worse"
    return Measure(name, estimate(ours), estimate(theirs), gap, _LEVELS[name], finding)


def verdict_of(measures: Sequence[Measure]) -> str:
    """Success and repeated errors decide it. Steps and tokens are the price."""
    findings = {measure.finding for measure in measures if measure.name not in ("steps", "tokens")}
    if findings & {"better", "worse"}:
        return "helps" if "worse" not in findings else "hurts" if "better" not in findings else "mixed"
    return "unclear" if "unclear" in findings else "too-few"
