"""The ladder's results. Each arm is paired, task by task, with the arm that had no memory."""

from collections.abc import Sequence
from dataclasses import dataclass

from wikitrace.evaluate.drawing import bar, plot, table
from wikitrace.evaluate.ladder.memories import Taught
from wikitrace.evaluate.ladder.protocol import Agent, LadderTask
from wikitrace.evaluate.stats import Estimate, mean, paired_gap, rate, shown
from wikitrace.format.text import count
from wikitrace.store.records import Row

_MECHANICS = (
    "Mechanics only: this agent has no model, so this shows what memory delivers, not what a model gains."
)


@dataclass(frozen=True)
class Rung:
    arm: str
    success: Estimate | None
    gain: Estimate | None
    degradation: Estimate | None  # of all tasks, those solved without memory and failed with it
    rescue: Estimate | None  # and the other way round
    steps: Estimate | None
    memory_tokens: Estimate | None
    tokens: Estimate | None
    cost: float | None  # tokens, as a multiple of those without memory

    @property
    def outcomes(self) -> tuple[str, ...]:
        changes = shown(self.degradation, ".1%"), shown(self.rescue, ".1%")
        return self.arm, shown(self.success, ".1%"), shown(self.gain, "+.1%"), *changes

    @property
    def costs(self) -> tuple[str, ...]:
        tokens = shown(self.memory_tokens, ",.0f"), shown(self.tokens, ",.0f")
        return self.arm, shown(self.steps, ".1f"), *tokens, "-" if self.cost is None else f"{self.cost:.2f}x"


@dataclass(frozen=True)
class Ladder:
    env: str
    agent: str
    mechanics: bool
    tasks: int
    memory: Taught
    arms: list[Rung]
    descent: dict[str, Estimate | None]  # by difficulty, the share of tasks in which the agent descended

    def __str__(self) -> str:
        head = (
            f"{self.agent} on {count(self.tasks, 'task')} of {self.env}, with 95% intervals.\n{self.memory}"
        )
        ends, costs = [rung.outcomes for rung in self.arms], [rung.costs for rung in self.arms]
        descent = ", ".join(f"{name} {shown(share, '.0%')}" for name, share in self.descent.items())
        parts = [
            head,
            table([("Memory", "Success", "Gain", "Degradation", "Rescue"), *ends]),
            table([("Memory", "Steps", "Memory tokens", "Tokens", "Cost"), *costs]),
            descent and f"Descended in: {descent}.",
            _MECHANICS * self.mechanics,
        ]
        return "\n\n".join(filter(None, parts))

    def svg(self) -> str:
        forms = {"success": ".1%", "degradation": ".1%", "rescue": ".1%", "tokens": ",.0f"}
        note = " (mechanics only: no model)" * self.mechanics
        panels = [
            (name.title() + note, [bar(r.arm, x, form) for r in self.arms if (x := getattr(r, name))])
            for name, form in forms.items()
        ]
        descent = [bar(name, share, ".0%") for name, share in self.descent.items() if share]
        return plot(*(panel for panel in (*panels, ("Descent by difficulty", descent)) if panel[1]))


def report(
    env: str, agent: Agent, taught: Taught, tasks: Sequence[LadderTask], rows: dict[str, list[Row]]
) -> Ladder:
    """Sum up the episodes. `rows` holds each arm's in the order of `tasks`."""
    descents: dict[str, list[float]] = {}
    for task, row in zip(tasks, rows.get("descent", []), strict=False):
        descents.setdefault(task.difficulty or "all", []).append(row["reads"] > 0)
    rungs = [_rung(arm, rows[arm], rows["none"]) for arm in rows]
    descent = {name: rate(descents[name]) for name in sorted(descents)}
    return Ladder(env, agent.name, agent.mechanics, len(tasks), taught, rungs, descent)


def _rung(arm: str, rows: list[Row], bare: list[Row]) -> Rung:
    pairs = [] if arm == "none" else list(zip(rows, bare, strict=True))
    lost = [without["success"] and not row["success"] for row, without in pairs]
    won = [row["success"] and not without["success"] for row, without in pairs]
    usual = sum(row["tokens"] for row in bare)
    return Rung(
        arm=arm,
        success=rate([row["success"] for row in rows]),
        gain=paired_gap(sum(won), sum(lost), len(pairs)),
        degradation=rate(lost),
        rescue=rate(won),
        steps=mean([row["steps"] for row in rows]),
        memory_tokens=mean([row["memory_tokens"] for row in rows]),
        tokens=mean([row["tokens"] for row in rows]),
        cost=sum(row["tokens"] for row in rows) / usual if usual else None,
    )
