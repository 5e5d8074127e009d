"""Runs the ladder in a folder that remembers each episode, so that it can be stopped and resumed.

Test episodes are never stored in the wiki, and a task that is in both splits is left out of training.
"""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from wikitrace.errors import WikiError
from wikitrace.evaluate.ladder.memories import ARMS, Memories, Taught, teach
from wikitrace.evaluate.ladder.protocol import Agent, Environment, LadderTask, Observation, Situation, require
from wikitrace.evaluate.ladder.report import Ladder, report
from wikitrace.format.steps import dump_line
from wikitrace.format.text import tokens
from wikitrace.recall.navigate.descent import descend
from wikitrace.recall.navigate.opening import open_ref
from wikitrace.store import Store, files
from wikitrace.store.create import create_store
from wikitrace.store.lock import file_lock
from wikitrace.store.records import Row, read_rows

_MOST_READS = 3

Stage = Callable[[str], AbstractContextManager[Callable[[int, int], None]]]


class Episode(NamedTuple):
    view: Situation
    steps: list[dict[str, Any]]  # from step 2 on
    success: bool
    actions: int
    reads: int
    memory_tokens: int
    tokens: int


def play(
    environment: Environment,
    agent: Agent,
    task: LadderTask,
    *,
    seed: str,
    max_steps: int,
    memory: str = "",
    wiki: Store | None = None,
) -> Episode:
    """Play one task, keeping the steps of its run. With a `wiki`, the agent may descend into it."""
    first, before = environment.reset(task.id), agent.tokens
    view = Situation(task.goal, memory, wiki is not None, [("", first)], Random(f"{seed} {task.id}"))
    steps: list[dict[str, Any]] = [{"kind": "user", "text": first}]
    choose, turn = agent.start(view), Observation(first)
    actions, reads, read = 0, 0, tokens(memory)
    while not turn.done and actions < max_steps and (act := choose()).action:
        asked = re.fullmatch(r"(?:wt )?(descend|open) (.+)", act.action)
        if wiki and asked and reads < _MOST_READS:
            turn = Observation(_read(wiki, asked[1], asked[2]))
            reads, read = reads + 1, read + tokens(turn.text)
        else:
            turn = Observation(*environment.step(act.action))
            actions += 1
        view.history.append((act.action, turn.text))
        steps += [{"kind": "assistant", "text": act.said}] if act.said else []
        steps.append({"kind": "call", "tool": "act", "input": {"action": act.action}})
        steps.append({"kind": "result", "call": len(steps) + 1, "text": turn.text, "error": bool(turn.error)})
    return Episode(view, steps, bool(turn.success), actions, reads, read, agent.tokens - before)


def _read(wiki: Store, verb: str, ref: str) -> str:
    try:
        return str(descend(wiki, ref) if verb == "descend" else open_ref(wiki, ref, budget=1000))
    except WikiError as error:
        return str(error)


@dataclass(frozen=True)
class LadderPlan:
    """All that shapes an episode. More arms or test tasks can be added to a folder later."""

    env: str
    learn: int = 400
    attempts: int = 3
    wrong: float = 0.2
    max_steps: int = 30
    seed: int = 0
    difficulty: tuple[str, ...] = ()
    embed: bool = False


class Climb:
    def __init__(self, folder: Path, plan: LadderPlan, environment: Environment, agent: Agent) -> None:
        require(environment, plan.env, "rules", "tasks", "reset", "step")
        self._folder, self._plan, self._environment, self._agent = folder, plan, environment, agent

    def run(
        self,
        tasks: int,
        arms: Sequence[str] = ARMS,
        stage: Stage = lambda label: nullcontext(lambda *_: None),
    ) -> Ladder:
        arms = [arm for arm in ARMS if arm == "none" or arm in arms]
        if "oracle" in arms:
            require(self._environment, f"For the oracle arm, {self._plan.env}", "solution")
        if not (tests := self._tasks("test")[:tasks]):
            raise WikiError(f"{self._plan.env} has no such test task. Check --difficulty and --env.")
        try:
            with file_lock(self._folder / "lock", 1):
                self._claim()
                store = create_store(self._folder / ".wikitrace")[0]
                taught = self._taught(store, stage)
                with stage("Testing") as progress:
                    rows = self._test(store, tests, arms, progress)
        except OSError as error:
            raise WikiError(f"Cannot work in {self._folder}: {error}. Name another with --out.") from error
        return report(self._plan.env, self._agent, taught, tests, rows)

    def _tasks(self, split: str) -> list[LadderTask]:
        tasks = [LadderTask(*fields) for fields in self._environment.tasks(split)]
        tasks = [task for task in tasks if task.difficulty in (self._plan.difficulty or [task.difficulty])]
        return Random(0).sample(tasks, len(tasks))

    def _claim(self) -> None:
        plan = json.loads(json.dumps(asdict(self._plan) | {"agent": self._agent.name}))
        old = next(read_rows(self._folder / "plan.json"), {})
        if not old and (self._folder / ".wikitrace").exists():
            raise WikiError(f"{self._folder} has a wiki already. Name a new --out folder.")
        changed = ", ".join(f"{name} {old.get(name)!r}" for name in plan if old.get(name) != plan[name])
        if changed and self.begun:
            raise WikiError(f"{self._folder} was begun with {changed}. Use the same, or a new --out folder.")
        files.replace(self._folder / "plan.json", dump_line(plan))

    @property
    def begun(self) -> bool:
        return any((self._folder / name).exists() for name in ("training.jsonl", "taught.json"))

    def _append(self, name: str, row: Row) -> Row:
        """Add a row to a file on a line of its own, even after a torn one."""
        with open(self._folder / name, "a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            file.write((b"" if file.read() in (b"", b"\n") else b"\n") + dump_line(row))
        return row

    def _taught(self, store: Store, stage: Stage) -> Taught:
        if done := next(read_rows(self._folder / "taught.json"), None):
            return Taught(**done)
        with stage("Training") as progress:
            runs = self._train(progress)
        with stage("Learning") as progress:
            taught = teach(store, self._agent, runs, self._plan.wrong, self._plan.seed, progress)
        files.replace(self._folder / "taught.json", dump_line(asdict(taught)))
        return taught

    def _train(self, progress: Callable[[int, int], None]) -> list[Row]:
        """Play each task without memory until it is solved or out of tries. The last gives the lesson."""
        plan, held_out = self._plan, {fields[0] for fields in self._environment.tasks("test")}
        tasks = [task for task in self._tasks("train") if task.id not in held_out][: plan.learn]
        runs = {(row["task"], row["attempt"]): row for row in read_rows(self._folder / "training.jsonl")}
        for done, task in enumerate(tasks, 1):
            for attempt in range(1, plan.attempts + 1):
                if (task.id, attempt) not in runs:
                    runs[task.id, attempt] = self._append("training.jsonl", self._attempt(task, attempt))
                if runs[task.id, attempt]["success"]:
                    break
            progress(done, len(tasks))
        return list(runs.values())

    def _attempt(self, task: LadderTask, attempt: int) -> Row:
        plan = self._plan
        episode = play(
            self._environment, self._agent, task, seed=f"{plan.seed} {attempt}", max_steps=plan.max_steps
        )
        last = episode.success or attempt == plan.attempts
        lesson = self._agent.reflect(episode.view, episode.success) if last else None
        about = {"task": task.id, "goal": task.goal, "attempt": attempt, "success": episode.success}
        return about | {"lesson": lesson, "steps": episode.steps}

    def _test(
        self, store: Store, tasks: list[LadderTask], arms: list[str], progress: Callable[[int, int], None]
    ) -> dict[str, list[Row]]:
        memories = Memories(store, self._environment, embed=self._plan.embed)
        rows = {(row["arm"], row["task"]): row for row in read_rows(self._folder / "episodes.jsonl")}
        for done, task in enumerate(tasks, 1):
            for arm in (arm for arm in arms if (arm, task.id) not in rows):
                episode = play(
                    self._environment,
                    self._agent,
                    task,
                    seed=str(self._plan.seed),
                    max_steps=self._plan.max_steps,
                    memory=memories.tell(arm, task),
                    wiki=store if arm == "descent" else None,
                )
                facts = {
                    name: getattr(episode, name) for name in ("success", "reads", "memory_tokens", "tokens")
                }
                row = {"arm": arm, "task": task.id, "steps": episode.actions, **facts}
                actions = [action for action, _ in episode.view.history[1:]]
                rows[arm, task.id] = self._append("episodes.jsonl", row | {"actions": actions})
            progress(done, len(tasks))
        return {arm: [rows[arm, task.id] for task in tasks] for arm in arms}
