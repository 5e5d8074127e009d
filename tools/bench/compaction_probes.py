"""Is it still in view? `python -m tools.bench.compaction_probes [--peer DIR]`.

Generated runs hold an early request (recall), an id that a call made (artifact), the latest state and an open
failure (continuation), and the reason for a change of course (decision). With the peer, its nine bundled
event logs are probed too, by its own lists of what must and must not be shown.
"""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tools.bench.compaction import masking, tracegc, truncation
from wikitrace.compaction import compact, recover
from wikitrace.format.steps import leaves
from wikitrace.store.create import create_store

PROBES = ("recall", "artifact", "continuation", "decision")
LENGTHS = (20, 100, 500)
SEEDS = range(5)
BUDGET = 4000


def generated(turns, seed):
    """A coding run in OpenAI's form, and what each probe must find."""
    rng = random.Random(seed)
    port, build = rng.randrange(2000, 9000), f"bld_{rng.getrandbits(40):010x}"
    messages = [
        {"role": "system", "content": "You fix bugs."},
        {"role": "user", "content": "Fix the importer."},
    ]

    def call(tool, given, result, said=None):
        id, function = f"c{len(messages)}", {"name": tool, "arguments": json.dumps(given)}
        calls = [{"id": id, "type": "function", "function": function}]
        messages.append({"role": "assistant", "content": said, "tool_calls": calls})
        messages.append({"role": "tool", "tool_call_id": id, "content": result})

    def filler(lines):
        return "".join(f"    total = add_row_{rng.randrange(500)}(total, row)\n" for _ in range(lines))

    request, made, choice, failure, state = sorted(rng.sample(range(turns * 2 // 3), 5))
    for turn in range(turns):
        file = f"src/module_{rng.randrange(12)}.py"
        if turn == request:
            messages.append({"role": "user", "content": f"The service must stay on port {port}."})
            call("bash", {"command": "./schema version"}, "schema_v1")
        elif turn == made:
            call("bash", {"command": "./release"}, f"{filler(20)}Created build {build}\n{filler(5)}")
        elif turn == choice:
            said = "I'll use SQLite instead of Postgres, because the sandbox has no database server."
            call("read_file", {"path": file}, filler(40), said)
        elif turn == failure:
            call("bash", {"command": "git push"}, "fatal: the remote refused the branch")
        elif turn == state:
            call("bash", {"command": "./schema version"}, "schema_v2")
        elif (kind := rng.choice("rregt")) == "r":
            call("read_file", {"path": file}, filler(60))
        elif kind == "e":
            call("edit_file", {"path": file, "old_string": filler(2), "new_string": filler(3)}, "ok")
        elif kind == "g":
            call("bash", {"command": f"grep -rn word{turn} ."}, filler(15))
        else:
            call("bash", {"command": "pytest"}, f"{filler(25)}{turn} passed")
    wanted = ([f"port {port}"], [build], ["schema_v2", "remote refused"], ["SQLite", "no database server"])
    return messages, {probe: {"contains": words} for probe, words in zip(PROBES, wanted, strict=True)}


def shown(items):
    lines = (
        f"{i['key']} = {i['value']}" if i.get("type") == "set_var" else "\n".join(leaves(i)) for i in items
    )
    return "\n".join(lines) + "\n"


def score(tally, items, sent, probes):
    text = shown(sent)
    tally.update(runs=1, before=len(json.dumps(items)), after=len(json.dumps(sent)))
    for name, probe in probes.items():
        missing = [word for word in probe["contains"] if word not in text]
        # `v1.5` and `Phase II` are also the starts of values that are current.
        stale = [word for word in probe.get("excludes", ()) if any(word + end in text for end in " \n")]
        tally[name] += not missing and not stale


def report(label, tally):
    rates = "  ".join(f"{probe} {tally[probe] / tally['runs']:4.0%}" for probe in PROBES)
    print(f"{label:34} saved {1 - tally['after'] / tally['before']:4.0%}  {rates}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path)
    peer = parser.parse_args().peer
    sys.path += [str(peer)] if peer else []
    recovered = Counter()
    with tempfile.TemporaryDirectory() as folder:
        store = create_store(folder)[0]

        def ours(budget):
            def send(items):
                done = compact(store, items, budget=budget)
                originals = shown(items) + "\n".join(leaves(items))
                for receipt in done.receipts:
                    parts = leaves(recover(store, receipt.ref))
                    recovered[all(p in originals or json.dumps(p)[1:-1] in originals for p in parts)] += 1
                assert not done.over_budget
                return done.messages

            return send

        methods = {"mask all but 10": masking(10), "last 10 replies": truncation}
        methods |= ({"tracegc": tracegc} if peer else {}) | {
            "wt": ours(None),
            f"wt, budget {BUDGET}": ours(BUDGET),
        }
        for turns in LENGTHS:
            for name, send in methods.items():
                tally = Counter()
                for messages, probes in (generated(turns, seed) for seed in SEEDS):
                    score(tally, messages, send(messages), probes)
                report(f"{turns} turns, {name}", tally)
        for length in ("short", "medium", "long") if peer else ():
            tally = Counter()
            for path in sorted(peer.glob(f"tracegc/benchmark/fixtures/*_{length}.json")):
                log = json.loads(path.read_bytes())
                # Its own harness takes `edge_injection` as an order, and not as an event.
                events = [event for event in log["events"] if event["type"] != "edge_injection"]
                score(tally, events, ours(None)(events), log["probes"])
            report(f"tracegc's {length} logs, wt", tally)
    print(f"{recovered[True]} of {recovered.total()} receipts recovered")


if __name__ == "__main__":
    main()
