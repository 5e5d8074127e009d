"""SIGKILL at random moments in the life of one wiki: `python -m tools.bench.kills [KILLS] [SEED]`.

Half the kills take the command's git processes too, and half leave them running. After each, `wt check` comes
first. It and `git fsck` must be clean, and all that any command acknowledged must still be so. Needs fork.
"""

import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from click.testing import CliRunner

from tests.team import Team, session
from wikitrace.cli import cli
from wikitrace.store import Store

WEIGHTS = {"import": 5, "compile": 4, "note": 3, "tidy": 2, "sync": 3, "forget": 1, "purge": 1}
TOOLS = ("docker", "cargo", "gradle", "helm", "poetry")


def wt(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, f"wt {arguments[0]}: {result.output}"


def in_own_group(arguments):
    os.setpgid(0, 0)
    wt(*arguments)


class Life:
    """Each command comes with what will be true once it has been acknowledged."""

    def __init__(self, folder, chance):
        self.team, self.chance, self.serial = Team(folder), chance, 0
        self.store = self.team.start("wiki", "all")
        os.environ["WIKITRACE_DIR"] = str(self.store.root)
        (self.store.root / "wikitrace.yaml").write_text("format: 1\ntidy:\n  fan_out: 3\n  every: 0\n")
        self.facts = {}

    def name(self):
        self.serial += 1
        return f"case{self.serial}x"

    def new_runs(self):
        paths = []
        for name in (self.name() for _ in range(2)):
            steps = session(name, f"module{self.chance.randrange(6)}")
            paths.append(self.team.folder / f"{name}.jsonl")
            paths[-1].write_text("".join(json.dumps(step) + "\n" for step in steps))
        return paths

    def runs(self):
        found = map(self.store.run, self.store.trajectory_files())
        return {run.header["session"]: run for run in found}

    def new_note(self):
        title = f"Restart {self.chance.choice(TOOLS)} for {self.name()}_job"
        return ("note", title, "--topic", "tools"), {title: lambda seen: title in seen["titles"]}

    def plan(self, kind):
        if kind == "import":
            paths = self.new_runs()
            return ("import", *paths), {
                p.stem: lambda seen, p=p: seen["steps"].get(p.stem) == 8 for p in paths
            }
        if kind == "compile":
            wt("import", *self.new_runs())
            return ("compile",), {
                f"{n} summary": lambda seen, n=n: n in seen["summarised"] for n in self.runs()
            }
        if kind == "note":
            return self.new_note()
        if kind in ("tidy", "sync"):
            arguments, facts = self.new_note()
            wt(*arguments)
            self.facts |= facts
            return (kind,), {}
        wt("import", *self.new_runs())
        name, run = self.chance.choice(sorted(self.runs().items()))
        for fact in (name, f"{name} summary"):
            self.facts.pop(fact, None)
        gone = {name: lambda seen: name not in seen["steps"]}
        return ("forget", run.key.id, "--yes", *["--purge"] * (kind == "purge")), gone

    def verify(self):
        wt("check")
        with self.store.lock():  # waits for a git that was left running
            for folder in (self.store.root, self.store.root / "trajectories"):
                done = subprocess.run(["git", "fsck", "--full"], cwd=folder, capture_output=True)
                assert not done.returncode, done.stderr
        runs, store = self.runs(), Store.open()
        assert all(run.path.read_bytes().endswith(b"\n") for run in runs.values())
        seen = {
            "steps": {name: len(run) for name, run in runs.items()},
            "summarised": {name for name, run in runs.items() if store.summary(run.key)},
            "titles": {store.page(ref).title for ref in store.page_files()},
        }
        lost = [name for name, holds in self.facts.items() if not holds(seen)]
        assert not lost, f"acknowledged, and no longer so: {lost}"


def attempt(arguments, patience, whole_group):
    """How long the command took, or None if it was killed first."""
    child = multiprocessing.get_context("fork").Process(target=in_own_group, args=(arguments,))
    began = time.monotonic()
    child.start()
    child.join(patience)
    if child.exitcode is None:
        with suppress(ProcessLookupError):
            (os.killpg if whole_group else os.kill)(child.pid, signal.SIGKILL)
        child.join()
    assert child.exitcode in (0, -signal.SIGKILL), f"wt {arguments[0]} failed"
    return None if child.exitcode else time.monotonic() - began


def main(wanted=200, seed=0):
    chance, kills, finished, took = random.Random(seed), Counter(), Counter(), {}
    with TemporaryDirectory() as folder:
        os.environ["HOME"] = folder
        life = Life(Path(folder).resolve(), chance)
        while kills.total() < wanted:
            (kind,) = chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
            arguments, facts = life.plan(kind)
            patience = chance.uniform(0, 1.1 * took[kind]) if kind in took else None
            if seconds := attempt(arguments, patience, chance.random() < 0.5):
                took[kind] = seconds
                life.facts |= facts
            elif patience > 0.9 * took[kind]:
                took[kind] *= 1.2  # the wiki grows
            (finished if seconds else kills)[kind] += 1
            for lock in life.team.remote.rglob("*.lock"):
                lock.unlink(missing_ok=True)  # a real remote's git is not in our process group
            life.verify()
        for command in ("compile", "sync"):
            wt(command)
        life.verify()
        clone = life.team.clone("clone")
        assert clone.page_files().keys() == life.store.page_files().keys() and not life.store.git.changes()
        print("| Command | Killed | Finished first |\n| --- | --- | --- |")
        for kind in WEIGHTS:
            print(f"| {kind} | {kills[kind]} | {finished[kind]} |")
        print(f"\n{len(life.runs())} runs, {len(clone.page_files())} pages; {len(life.facts)} facts held.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
