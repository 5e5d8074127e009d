"""Compaction's CPU time by size and shape: `python -m tools.bench.compaction_speed [--peer DIR]`.

Each cell is the best of three fresh processes. `rules` is a dry run, which like tracegc keeps nothing.
`stored` also hashes, redacts, writes and commits every original.
"""

import argparse
import gc
import json
import os
import subprocess
import sys
import tempfile
import time

from wikitrace.compaction import Compactor, compact
from wikitrace.store.create import create_store

SHAPES = ("mixed", "chain", "abandoned", "ring", "cycles", "errors", "messages", "budget")
SIZES = (10_000, 100_000)
PATIENCE = 25  # CPU seconds for the peer


def event(shape, n, total):
    parent = {"ring": (n - 1) % total, "cycles": n ^ 1}.get(shape, n - 1)
    body = {"type": "decision", "content": f"step {n}"}
    if shape == "errors":
        body = {"type": "command_run", "command": "make" if n % 2 else "ls", "exit_code": n % 2}
    elif shape == "abandoned" and n == total - 1:
        body = {"type": "abandon", "ref_to": ["e1"]}
    elif shape == "mixed" and n % 4 == 1:
        body = {"type": "set_var", "key": f"k{n % 100}", "value": n}
    elif shape == "mixed" and n % 4 == 2:
        body = {"type": "tool_call", "tool_name": "read_file", "arguments": {"path": f"f{n % 1000}"}}
    elif shape == "mixed" and n % 4 == 3:
        body = {"type": "tool_result", "call_id": f"e{n - 1}", "result": f"text {n % 1000}"}
    return {"id": f"e{n}", "timestamp": n, "parent_id": f"e{parent}" if parent >= 0 else None, **body}


def message(n):
    if not n:
        return {"role": "user", "content": "Tidy every module."}
    if n % 2 == 0:
        return {"role": "tool", "tool_call_id": f"c{n - 1}", "content": f"def step_{n}(): pass\n" * 12}
    function = {"name": "read_file", "arguments": json.dumps({"path": f"m{n % 999}.py"})}
    return {"role": "assistant", "tool_calls": [{"id": f"c{n}", "type": "function", "function": function}]}


def cpu():
    return time.process_time() + sum(os.times()[2:4])


def measure(method, shape, total):
    talk = shape in ("messages", "budget")
    items = [message(n) if talk else event(shape, n, total) for n in range(total)]
    with tempfile.TemporaryDirectory() as folder:
        store = create_store(folder)[0] if method == "stored" else None
        if method == "tracegc":
            import resource

            import tracegc

            resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE + 2, PATIENCE + 2))
        gc.collect()
        start = cpu()
        if method == "tracegc":
            tracegc.compact_events(items)
        elif method == "append":
            compactor = Compactor(None)
            for item in items:
                compactor.append(item)
        else:
            compact(store, items, budget=20_000 if shape == "budget" else None)
        return cpu() - start


def cell(method, shape, total, peer):
    command = [sys.executable, "-m", __spec__.name, "--cell", method, shape, str(total), "--peer", peer or ""]
    times = []
    for _ in range(3):
        done = subprocess.run(command, capture_output=True, text=True)
        if method == "tracegc" and done.returncode < 0:
            return f">{PATIENCE}"
        times.append(float(done.stdout) if done.stdout else sys.exit(done.stderr))
    return f"{min(times):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer")
    parser.add_argument("--only", choices=SHAPES, nargs="+", default=SHAPES)
    parser.add_argument("--cell", nargs=3, help=argparse.SUPPRESS)
    given = parser.parse_args()
    sys.path += [given.peer] if given.peer else []
    if given.cell:
        print(measure(*given.cell[:2], int(given.cell[2])))
        return
    print(f"CPU seconds at {' / '.join(f'{size:,}' for size in SIZES)} items")
    for shape in given.only:
        methods = ["rules"]
        methods += ["stored"] * (shape in ("mixed", "abandoned")) + ["append"] * (
            shape in ("mixed", "messages")
        )
        methods += ["tracegc"] * bool(given.peer and shape not in ("messages", "budget"))
        cells = (f"{m} {' / '.join(cell(m, shape, size, given.peer) for size in SIZES)}" for m in methods)
        print(f"{shape:10}", *cells, sep="   ", flush=True)


if __name__ == "__main__":
    main()
