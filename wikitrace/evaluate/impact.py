"""`wt impact`: what memory did in real runs, and whether they went better for it."""

from dataclasses import asdict, dataclass

from wikitrace.evaluate.causes import Cause
from wikitrace.evaluate.cohorts import FEWEST, Measure, compare, verdict_of
from wikitrace.evaluate.drawing import Bar, bar, plot, table
from wikitrace.evaluate.stats import Estimate, shown
from wikitrace.evaluate.tally import Funnel, Tally
from wikitrace.format.text import count, wt
from wikitrace.format.times import parse_since
from wikitrace.store import Store

_CAUSES = 8
_VERDICTS = {
    "helps": "Memory helps",
    "hurts": "Memory hurts",
    "mixed": "Memory cuts both ways",
    "unclear": "No clear difference so far",
    "too-few": "Too little data to say whether memory helps",
}


@dataclass(frozen=True)
class Impact:
    verdict: str  # helps, hurts, mixed, unclear or too-few
    headline: str
    runs: int
    failed_runs: int
    errors: int
    repeated_errors: int
    funnel: Funnel
    tokens_spent: int  # on what memory said, estimated from its size
    tokens_saved: Estimate | None  # net, against the holdout; None unless the difference is clear
    causes: list[Cause]
    sessions: dict[str, int]  # memory and holdout
    measures: list[Measure]

    def __str__(self) -> str:
        if not self.runs:
            return f"{self.headline}\nThere are no runs to count. {wt('learn')} reads past ones."
        funnel = ", ".join(f"{number:,} {stage}" for stage, number in asdict(self.funnel).items())
        counts = (
            f"{count(self.runs, 'run')}, {self.failed_runs:,} known to have failed. "
            f"{count(self.errors, 'tool error')}, of which an earlier run had met {self.repeated_errors:,}.\n"
            f"Lessons: {funnel}.\nTokens: about {self.tokens_spent:,} spent on memory; {self._saving()}."
        )
        return "\n\n".join(filter(None, [self.headline, counts, self._cohorts(), self._causes()]))

    def _saving(self) -> str:
        if (saved := self.tokens_saved) is None:
            return "no saving has been measured"
        if saved.value < 0:
            return f"sessions with it used {-saved.value:,.0f} more in all"
        return f"{saved.show(',.0f')} saved after that"

    def _cohorts(self) -> str:
        if not any(self.sessions.values()):
            return ""
        head = (
            "A session",
            *(f"{name.title()} ({n:,})" for name, n in self.sessions.items()),
            "Difference",
            "",
        )
        rows = [
            (
                m.label,
                shown(m.memory, m.form),
                shown(m.holdout, m.form),
                shown(m.difference, f"+{m.form}"),
                word,
            )
            for m in self.measures
            if (word := m.finding.replace("-", " "))
        ]
        return table([head, *rows])

    def _causes(self) -> str:
        rows = [(f"{c.runs:,}", f"{c.errors:,}", c.ref, c.message) for c in self.causes]
        return table([("Runs", "Errors", "Latest", "Cause"), *rows]) if rows else ""


def impact(store: Store, since: str | None = None) -> Impact:
    """`since` is a date or an age, such as `7d`. Older runs still say which errors are repeats."""
    tally = Tally(store, parse_since(since) if since else "")
    ours, theirs, fair = tally.cohorts()
    measures, counts = compare(ours, theirs), tally.counts
    sessions = {"memory": len(ours), "holdout": len(theirs)}
    return Impact(
        verdict=verdict_of(measures),
        headline=_headline(measures, sessions, store.settings["impact.holdout_rate"], fair),
        runs=counts.runs,
        failed_runs=counts.failed,
        errors=counts.errors,
        repeated_errors=counts.repeated,
        funnel=counts.funnel,
        tokens_spent=counts.spent,
        tokens_saved=_saved(next(measure for measure in measures if measure.name == "tokens")),
        causes=tally.causes.ranked(_CAUSES),
        sessions=sessions,
        measures=measures,
    )


def _headline(measures: list[Measure], sessions: dict[str, int], holdout_rate: float, fair: bool) -> str:
    verdict = verdict_of(measures)
    if verdict == "too-few":
        have = f"there are {sessions['memory']:,} and {sessions['holdout']:,}"
        start = "" if holdout_rate else f" {wt('impact --holdout-rate 0.2')} starts a holdout."
        needed = f"it takes {FEWEST} sessions with it and {FEWEST} without"
        return f"{_VERDICTS[verdict]}: {needed}, and {have}.{start}"
    clear = [
        f"{m.label} {shown(m.difference, f'+{m.form}')}" for m in measures if m.finding in ("better", "worse")
    ]
    found = f": {', '.join(clear)}" if clear and verdict != "unclear" else ""
    caveat = "" if fair else " The cohorts did not run side by side, so something else may be the cause."
    return f"{_VERDICTS[verdict]}{found}.{caveat}"


def _saved(tokens: Measure) -> Estimate | None:
    if tokens.finding not in ("better", "worse") or not (gap := tokens.difference) or not tokens.memory:
        return None
    n = tokens.memory.n
    return Estimate(-gap.value * n, -gap.high * n, -gap.low * n, n)


def plots(result: Impact) -> dict[str, str]:
    """SVG by name: `funnel`, `cohorts` and `causes`. One with nothing to show is left out."""
    return {name: plot(*panels) for name, panels in _panels(result).items() if panels}


def whole_plot(result: Impact) -> str:
    return plot(*(panel for panels in _panels(result).values() for panel in panels))


def _panels(result: Impact) -> dict[str, list[tuple[str, list[Bar]]]]:
    funnel = [Bar(stage, number, f"{number:,}") for stage, number in asdict(result.funnel).items()]
    causes = [Bar(cause.message, cause.runs, count(cause.runs, "run")) for cause in result.causes]
    cohorts = [
        (
            f"{m.label.capitalize()}, a session",
            [bar("memory", m.memory, m.form), bar("holdout", m.holdout, m.form)],
        )
        for m in result.measures
        if m.memory and m.holdout
    ]
    return {
        "funnel": [("Lessons", funnel)] if result.funnel.shown else [],
        "cohorts": cohorts,
        "causes": [("Errors by cause", causes)] if causes else [],
    }
