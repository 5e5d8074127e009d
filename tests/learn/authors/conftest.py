import json

import pytest

from tests.made import ERROR, FIXED
from wikitrace.importing import import_runs
from wikitrace.learn.authors.submit import submit
from wikitrace.store.lookup import find_run


@pytest.fixture
def stored(store, tmp_path):
    """Import a run whose steps start at line 2."""

    def make(steps=FIXED, outcome=None, **header):
        number = len(store.trajectory_files())
        ending = [{"kind": "outcome", "outcome": outcome}] if outcome else []
        lines = [{"kind": "run", "session": f"session-{number}", **header}, *steps, *ending]
        path = tmp_path / f"run-{number}.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return store.run(find_run(store, import_runs(store, [str(path)]).runs[0].id))

    return make


@pytest.fixture
def answer(store):
    """Submit one change for a run, by default a sound lesson about FIXED, and return what became of it."""

    def send(run, steps="3-6", quote=ERROR, **change):
        lesson = {"op": "add", "title": "Run check.py with `PYTHONPATH=src`"} if "op" not in change else {}
        change = {**lesson, "evidence": [{"steps": steps, "quote": quote}], **change}
        given = {"run": run.key.short, "step": 3, "why": "The import path was not set.", "changes": [change]}
        return submit(store, given).changes[0]

    return send
