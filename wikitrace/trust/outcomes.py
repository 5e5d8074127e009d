"""How a run ended. A later label wins over the source's own, and nothing is guessed."""

from typing import NamedTuple

from wikitrace.format.steps import OUTCOMES
from wikitrace.store import Run, Store
from wikitrace.trust.quotes import raw_steps


class Outcome(NamedTuple):
    value: str
    known: str
    disputed: str = ""  # why it counts as no evidence

    @property
    def evidence(self) -> str:
        """What a citation of the run says."""
        return "unknown" if self.disputed else self.value


def later_outcomes(store: Store) -> dict[str, Outcome]:
    """Return the outcomes that were recorded after the runs, by run id."""
    return {
        str(row.get("run")): Outcome(row["outcome"], row.get("known") or "set later", row.get("disputed", ""))
        for row in store.records("outcomes")
        if row.get("outcome") in OUTCOMES
    }


def outcome_of(run: Run, later: dict[str, Outcome]) -> Outcome:
    if run.key.id in later:
        return later[run.key.id]
    found = Outcome("unknown", "the source records none")
    for step in (run[number] for number, line in raw_steps(run) if b'"outcome"' in line):
        if step["kind"] == "outcome" and step.get("outcome") in OUTCOMES:
            found = Outcome(step["outcome"], step.get("known") or "the source says so")
    return found
