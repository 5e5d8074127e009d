"""What a session hears of earlier sessions, where no page speaks."""

from tests.evaluate.runs import stored
from tests.made import make_page
from wikitrace.delivery.context import context_block
from wikitrace.delivery.session import Session
from wikitrace.format.steps import dump_line
from wikitrace.learn.pipeline import compile_runs

LINT = ("Bash", {"command": "make lint"})
SAID = "The noctx linter needs a context on every request, so I will pass one."
WROTE = "req, err := http.NewRequestWithContext(ctx, method, url, nil) // noctx"
CONCLUSION = "`reachableFromMain` is needed because a rebase leaves old commits on the branch."


def fault(file):
    return f"{file}:12:3: net/http.NewRequest must not be called (noctx)"


def learn(store):
    edit = {"file_path": "get.go", "old_string": "x", "new_string": f"{WROTE}\nreachableFromMain := true"}
    steps = [
        {"kind": "run", "session": "first", "start": "2026-01-15T10:00:00Z"},
        {"kind": "user", "text": "List only this branch's commits."},
        {"kind": "call", "tool": "Bash", "input": LINT[1]},
        {"kind": "result", "call": 3, "error": True, "text": fault("get.go")},
        {"kind": "assistant", "text": SAID},
        {"kind": "call", "tool": "Edit", "input": edit},
        {"kind": "result", "call": 6, "text": "Edited."},
        {"kind": "call", "tool": "Bash", "input": LINT[1]},
        {"kind": "result", "call": 8, "text": "0 issues."},
        {"kind": "assistant", "text": CONCLUSION},
    ]
    [run] = stored(store, b"".join(map(dump_line, steps)))
    compile_runs(store)
    assert not store.page_files()
    return run[:8]


def test_an_error_with_no_page_gets_what_was_said_and_done_once(store):
    run, session = learn(store), Session(store, "codex", "s")
    said = session.after("Bash", {"command": "make lint 2>&1 | tail"}, fault("put.go"), False)
    assert SAID in said and WROTE in said and f"({run}:3-" in said
    assert SAID not in Session(store, "codex", "s", session.state).after(*LINT, fault("post.go"), True)
    assert not Session(store, "codex", "s").after(*LINT, "a.go:1:1: unchecked error (errcheck)", True)


def test_a_retired_page_keeps_its_remedy_from_coming_back_as_a_quote(store):
    learn(store)
    make_page(store, "ctx", title="Pass a context", triggers=["(noctx)"], status="retired")
    assert not Session(store, "codex", "s").after(*LINT, fault("put.go"), True)


def test_a_rare_symbol_brings_the_session_that_worked_on_it(store):
    run, session, plan = learn(store), Session(store, "codex", "s"), "Remove reachableFromMain to save time."
    for said in (session.prompt(plan), context_block(store, plan).text):
        assert CONCLUSION in said and f"({run}:10)" in said
    assert not session.prompt(plan)
    assert not Session(store, "codex", "first").prompt(plan)
    for other in ("Remove parseFlags to save time.", 'Why this?\n{\n  "reachableFromMain": true\n}'):
        assert not Session(store, "codex", "t").prompt(other)
