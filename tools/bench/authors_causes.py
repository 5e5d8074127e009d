"""How often an author's turning point is the root-cause step that AgentRx publishes for a failed run.

    python -m tools.bench.authors_causes CORPUS WIKI

Import tau-bench/agentrx-retail-failed.json into WIKI and answer its briefs first, with the labels unseen.
"""

import json
import re
import sys
from pathlib import Path

from wikitrace.importing import import_runs
from wikitrace.store import Store
from wikitrace.store.lookup import find_run


def message_of_each_step(messages: list[dict]) -> list[int]:
    """The publisher counts messages from 1. We count the header too, and each call apart from its text."""
    numbers = [0, 0]
    for number, message in enumerate(messages, 1):
        calls = len(message.get("tool_calls") or [])
        numbers += [number] * (calls + bool(message.get("content") or not calls))
    return numbers


def main(corpus: Path, wiki: Path) -> None:
    store, path = Store.open(wiki), corpus / "tau-bench/agentrx-retail-failed.json"
    labels = {row["trajectory_id"]: row for row in json.loads(path.with_suffix(".labels.json").read_bytes())}
    stored, scores = import_runs(store, [str(path)]).runs, []
    for record, imported in zip(json.loads(path.read_bytes()), stored, strict=True):
        told = re.search(
            r"\[step (\d+)\]\S*, as told by", store.read(find_run(store, imported.id).summary) or ""
        )
        if told:
            label, numbers = labels[record["task_id"]], message_of_each_step(record["traj"])
            assert len(numbers) == imported.steps, "the steps and the messages do not line up"
            faults = {fault["failure_id"]: fault["step_number"] for fault in label["failures"]}
            ours, theirs = numbers[int(told[1])], faults[label["root_cause"]["failure_id"]]
            scores.append((ours == theirs, abs(ours - theirs) <= 2, ours in faults.values()))
            print(f"task {record['task_id']}: message {ours}, root cause {theirs} of {list(faults.values())}")
    exact, near, listed = (sum(score[index] for score in scores) for index in range(3))
    print(f"Of {len(scores)}: {exact} exact, {near} within two messages, {listed} at a labelled fault.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
