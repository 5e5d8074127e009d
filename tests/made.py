"""Small runs and pages, written straight to disk as the format describes them."""

from wikitrace.format.page import add_line, render_page
from wikitrace.format.refs import RunKey, page_path, way_up
from wikitrace.format.steps import dump_line
from wikitrace.format.summary import Summary, Task, add_insight, render_summary
from wikitrace.trust.citations import cite

ERROR = "ModuleNotFoundError: No module named 'calc'"
FIXED = [
    {"kind": "user", "text": "Make check.py pass."},
    {"kind": "call", "tool": "bash", "input": {"command": "python3 check.py"}},
    {
        "kind": "result",
        "call": 3,
        "error": True,
        "exit": 1,
        "text": f"Traceback (most recent call last):\n{ERROR}",
    },
    {"kind": "call", "tool": "bash", "input": {"command": "PYTHONPATH=src python3 check.py"}},
    {"kind": "result", "call": 5, "text": "all 3 checks passed"},
    {"kind": "assistant", "text": "It’s the import path, I think."},
]


def make_run(store, run_id="3fa9c2d41b7e", steps=FIXED, outcome="success", why="The import path was set."):
    key = RunKey(run_id, "2026-01-02")
    lines = [{"kind": "run", "format": 1, "id": run_id, "task": "Make check.py pass."}, *steps]
    path = store.root / key.trajectory
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(map(dump_line, lines)))
    store.trajectories_git.commit([key.trajectory.removeprefix("trajectories/")], "Store a run")
    task = Task("Make check.py pass.", 2, len(lines), outcome, why)
    with store.write("Summarise a run") as change:
        change.put(
            key.summary, render_summary(Summary(key, task.title, outcome, "a test", len(lines), (task,)))
        )
    return store.run(key)


def proof(run, outcome="success", steps=range(3, 7), quote=ERROR):
    return cite(run, steps, quote, outcome)


def make_page(
    store,
    ref="python/pythonpath",
    evidence=(),
    against=(),
    title="Run check.py with PYTHONPATH=src",
    body="It cannot import `calc` otherwise.",
    **fields,
):
    path, text = page_path(ref), render_page(title, body, {"status": "active", **fields})
    with store.write(f"Learn {ref}") as change:
        for section, citations in (("Evidence", evidence), ("Against", against)):
            for citation in citations:
                text = add_line(text, section, citation.render(way_up(path)))
        for citation in evidence:
            change.put(citation.run.summary, add_insight(change.read(citation.run.summary), ref, title))
        change.put(path, text)
    return store.root / path
