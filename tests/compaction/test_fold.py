import re

import pytest

from tests.conversations import Call, bash, chores, written
from wikitrace import Wiki
from wikitrace.format.steps import text_of
from wikitrace.format.text import tokens
from wikitrace.importing import import_data
from wikitrace.store.lookup import find_run, require_run


def stored(store, data):
    return require_run(store, find_run(store, import_data(store, data).runs[0].id))


@pytest.fixture
def long_run(store):
    script = (
        "Port the importer to Python 3.",
        bash("make", "Error: no rule for all", error=True),
        bash("make", "built", said="I'll use SQLite instead of Postgres, because no server is running."),
        bash("git push", "fatal: the remote hung up", error=True),
        Call("edit_file", {"path": "src/importer.py", "new": "x"}, "ok"),
        Call("edit_file", {"path": "src/untouched.py", "new": "x"}, "Error: not found", error=True),
        "Keep the old flags.",
        *chores(490),
    )
    return stored(store, written("anthropic", *script))


def test_each_line_of_the_fold_leads_to_its_step(long_run):
    fold = Wiki().fold(long_run.key.id)
    for section, words in {
        "Goal": "Port the importer",
        "The user said": "Keep the old flags",
        "Decisions": "no server is running",
        "Open problems": "the remote hung up",
        "Files changed": "src/importer.py",
    }.items():
        line = re.search(rf"{section}:\n(?:- .*\n)*?- .*{words}.* \({long_run.key.short}:(\d+)\)", fold)
        assert words in text_of(long_run[int(line[1])])
    assert "no rule for all" not in fold and "- src/untouched.py" not in fold


@pytest.mark.parametrize("budget", [5, 120, 400])
def test_the_fold_keeps_to_its_budget_and_to_the_newest(store, budget):
    run = stored(store, written("chat", "Go.", *(bash(f"./job {n}", "Error: é") for n in range(80))))
    fold = Wiki().fold(run.key.id, budget=budget)
    assert tokens(fold) <= budget
    assert budget == 5 or ("./job 79" in fold and " earlier" in fold)


def test_typed_events_fold_too(store):
    events = [
        {"type": "decision", "content": "use the queue"},
        {"type": "command_run", "command": "make", "exit_code": 1},
        {"type": "command_run", "command": "git push", "exit_code": 1},
        {"type": "command_run", "command": "make", "exit_code": 0},
        {"type": "file_edit", "path": "a.py", "diff_hash": "d"},
    ]
    steps = [
        {"kind": "event", "type": e["type"], "data": {"id": str(n), "timestamp": n, **e}}
        for n, e in enumerate(events)
    ]
    fold = Wiki().fold(stored(store, [{"kind": "run"}, *steps]).key.id)
    assert "use the queue" in fold and "git push" in fold and "a.py" in fold and "make" not in fold


@pytest.mark.parametrize(
    ("failed", "passed", "told"),
    [("pytest", "uv run pytest", True), ("python a.py", "python3 a.py", True), ("pytest", "make", False)],
)
def test_an_open_problem_names_a_variant_that_passed(store, failed, passed, told):
    script = ("Test it.", bash(failed, "sh: command not found", error=True), bash(passed, "ok"))
    fold = Wiki().fold(stored(store, written("anthropic", *script)).key.id)
    assert f"`{failed}`" in fold and (f"then `{passed}` passed" in fold) == told


@pytest.mark.parametrize(
    "again",
    [bash("make", "Sibling tool call errored", error=True), bash("make", "Command running in background")],
)
def test_a_problem_stays_open_when_its_next_try_never_ended(store, again):
    run = stored(store, written("anthropic", "Build.", bash("make", "Error: no rule", error=True), again))
    assert "Open problems:\n- `make`: Error: no rule" in Wiki().fold(run.key.id)


def test_a_file_that_a_tool_only_inspects_is_not_changed(store):
    hover = Call("LSP", {"operation": "hover", "filePath": "src/state.go"}, "func Load()")
    assert "Files changed" not in Wiki().fold(stored(store, written("anthropic", "Go.", hover)).key.id)
