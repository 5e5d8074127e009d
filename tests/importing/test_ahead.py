"""Workers change how fast a bulk import is, and nothing else."""

import gzip
import json
import os

import pytest

from wikitrace.importing import import_runs
from wikitrace.importing import read_ahead as ahead
from wikitrace.store import Store
from wikitrace.store.create import create_store

SECRET = "k3y9Zq7Lm2Xw8Pv4"
SETTINGS = "format: 1\nredact:\n  never: ['.env']\n  patterns: ['ticket-[0-9]+']\n"


@pytest.fixture
def imported(tmp_path, monkeypatch):
    def run(paths, workers):
        root = create_store(tmp_path / f"wiki{workers}")[0].root
        (root / "wikitrace.yaml").write_text(SETTINGS)
        monkeypatch.setattr(ahead, "workers_for", lambda runs: workers)
        result = import_runs(Store.open(root), paths)
        stored = [*root.glob("trajectories/[!.]*/**/*.*"), *root.glob(".local/cursors/*")]
        return result, {str(path.relative_to(root)): without_stamps(path) for path in stored}

    return run


def without_stamps(path):
    data = path.read_bytes()
    return data.partition(b'"proof"')[0] if path.parent.name == "cursors" else data


def write(path, number):
    steps = [
        {"kind": "run", "task": f"Deploy {number} with API_KEY={SECRET}"},
        {"kind": "user", "text": f"It is {SECRET}, see ticket-42."},
        {"kind": "call", "tool": "Read", "input": {"file_path": ".env"}},
        {"kind": "result", "call": 3, "text": "private words"},
    ]
    path.write_text("".join(json.dumps(step) + "\n" for step in steps))
    return path


def test_workers_redact_withhold_and_report_the_same(imported, project):
    for number in range(5):
        last = write(project / f"{number}.jsonl", number)
    (project / "2.txt").write_text("no run")
    (project / "3.gz").write_bytes(gzip.compress(write(project / "5.jsonl", 5).read_bytes()))
    paths = [*sorted(project.iterdir()), project / "missing", last]
    result, stored = imported(paths, 2)
    assert (result, stored) == imported(paths, 0)
    assert (len(result.runs), len(result.skipped)) == (6, 2)
    assert not any(secret in str(stored) for secret in (SECRET, "ticket-42", "private words"))


def test_this_process_reads_no_file_that_a_worker_has_read(imported, project, monkeypatch):
    monkeypatch.delattr("wikitrace.importing.readers.read")
    assert len(imported([write(project / f"{number}.jsonl", number) for number in range(3)], 2)[0].runs) == 3


def test_a_file_that_changed_since_a_worker_read_it_is_read_again(store, project, monkeypatch):
    monkeypatch.setattr(ahead, "workers_for", lambda runs: 2)
    first, second = (write(project / f"{number}.jsonl", number) for number in range(2))
    size = os.path.getsize(first)

    def grow(done, total):
        if done == size and "More." not in second.read_text():
            second.write_text(second.read_text() + '{"kind": "user", "text": "More."}\n')

    assert [run.steps for run in import_runs(store, [first, second], progress=grow).runs] == [4, 5]


@pytest.mark.slow
def test_the_corpus_is_stored_the_same(imported, shared):
    assert imported(shared / "corpus", 2) == imported(shared / "corpus", 0)
