"""Replay on a corpus, and the ladder on PlanCraft's 200 easy tasks for each seed.

python -m tools.bench.evaluate replay CORPUS
python -m tools.bench.evaluate ladder FOLDER [SEED…]
python -m tools.bench.evaluate model FOLDER NAME URL
"""

import sys
import time
from pathlib import Path

from wikitrace.curate.check import check
from wikitrace.evaluate.ladder.climb import Climb, Plan
from wikitrace.evaluate.ladder.crafter import Crafter
from wikitrace.evaluate.ladder.model_agent import ModelAgent
from wikitrace.evaluate.ladder.protocol import load
from wikitrace.evaluate.replay import replay
from wikitrace.learn.llm.config import Config
from wikitrace.store import Store

PLANCRAFT = "wikitrace.evaluate.ladder.plancraft:PlanCraft"


def replays(corpus):
    for folders in (("tau-bench", "tau2-bench"), ("claude-code", "codex", "gemini-cli")):
        print(*folders, f"\n{replay([f'{corpus}/{folder}' for folder in folders])}\n")


def ladder(folder, *seeds):
    environment = load(PLANCRAFT)
    for seed in seeds or "01234":
        out, plan = Path(folder, seed).resolve(), Plan("plancraft", seed=int(seed), difficulty=("easy",))
        print(f"Seed {seed}\n{Climb(out, plan, environment, Crafter()).run(200)}")
        print(check(Store.open(out / ".wikitrace")), "\n", flush=True)


def model(folder, name, url):
    """Short smelting tasks, which are all that a small model on a CPU has time for."""
    environment = load(PLANCRAFT)
    tasks = environment.tasks

    def is_short(task):
        example = environment._examples[task.id]
        return (
            example.recipe_type == "smelting"
            and example.num_distractors <= 4
            and example.optimal_path_length == 1
        )

    environment.tasks = lambda split: list(filter(is_short, tasks(split)))
    agent = ModelAgent(Config("openai", name, url, timeout=900), environment, 100)
    plan = Plan("plancraft, smelting", learn=2, attempts=1, max_steps=2)
    print(Climb(Path(folder).resolve(), plan, environment, agent).run(3, ["descent", "oracle"]))


if __name__ == "__main__":
    {"replay": replays, "ladder": ladder, "model": model}[sys.argv[1]](*sys.argv[2:])
    print(f"{time.process_time():.0f} CPU s")
