"""What importing costs: `python -m tools.bench.importing CORPUS [--huge MB]`.

Times are CPU, git's included. `--huge` also builds one session of that size from a real one.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path
from statistics import median

from wikitrace.importing import import_runs
from wikitrace.store.create import create_store

ROUNDS = 5


def cpu(work):
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def round_trip(lines):
    for line in lines:
        with suppress(ValueError):
            json.dumps(json.loads(line))


def against_json(corpus, scratch):
    paths = [path for host in ("claude-code", "codex") for path in sorted((corpus / host).rglob("*.jsonl"))]
    lines = [line for path in paths for line in path.read_bytes().splitlines()]
    floors, imports = [], []
    for round in range(ROUNDS):
        store = create_store(scratch / f"wiki{round}")[0]
        floors.append(cpu(lambda: round_trip(lines)))
        imports.append(cpu(lambda store=store: import_runs(store, paths)))
    again = cpu(lambda: import_runs(store, paths))
    floor, ours, size = min(floors), min(imports), sum(map(len, lines)) / 1e6
    print(f"{len(paths)} files, {size:.0f} MB: json.loads and dumps {floor:.2f} s, import {ours:.2f} s")
    ratio = median(took / base for took, base in zip(imports, floors, strict=True))  # a busy machine drifts
    print(f"  {ratio:.1f} times the floor; importing them again {again:.2f} s")


def grow(path, rows, size):
    """Append copies of a session's rows, each with an id of its own, until the file has this size."""
    with path.open("a", encoding="utf-8") as file:
        while file.tell() < size:
            file.writelines(json.dumps({**row, "uuid": str(uuid.uuid4())}) + "\n" for row in rows)


def command(wiki, path):
    """The CPU seconds and peak megabytes of `wt import`, git included, and its runs."""
    arguments = [sys.executable, "-m", "wikitrace", "--wiki", wiki, "import", "--json", path]
    child = subprocess.Popen(arguments, stdout=subprocess.PIPE)
    runs = json.load(child.stdout)["runs"]
    used = os.wait4(child.pid, 0)[2]
    return used.ru_utime + used.ru_stime, used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), runs


def huge(corpus, scratch, megabytes):
    sample = min((corpus / "claude-code/git-sync").glob("*.jsonl"))
    rows = [row for line in sample.read_bytes().splitlines() if "uuid" in (row := json.loads(line))]
    wiki, path = create_store(scratch / "huge")[0].root, scratch / "huge.jsonl"
    grow(path, rows, megabytes * 1e6)
    seconds, peak, runs = command(wiki, path)
    largest = max((wiki / run["path"]).stat().st_size for run in runs) / 1e6
    print(f"one session of {path.stat().st_size / 1e6:,.0f} MB: {seconds:.1f} s, {peak:.0f} MB of memory")
    print(f"  {len(runs)} linked runs, the largest {largest:.1f} MB")
    grow(path, rows[:20], path.stat().st_size + 1)
    print(f"  20 more rows: {command(wiki, path)[0]:.2f} s; nothing new: {command(wiki, path)[0]:.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--huge", type=int, metavar="MB")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.huge:
            huge(arguments.corpus, Path(scratch), arguments.huge)
        against_json(arguments.corpus, Path(scratch))


if __name__ == "__main__":
    main()
