"""`with wiki.record(task) as run`."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from tests.sdk.agents import BROKEN, FIXED, FIXING, MENDED, TASK, Chat, bash, kinds, runs
from wikitrace import Wiki, WikiError


def test_any_loop_is_stored_committed_and_learned_from(store, git):
    with Wiki().record(TASK, task_id="calc-1") as run:
        given = {}
        for call in (BROKEN, MENDED):
            given.update(call.input)
            run.call("bash", given, bash(**given))
        run.assistant("It passes now.")
        run.outcome("success", why="the checks passed")
    assert "PYTHONPATH=src" in str(Wiki().ls())
    assert "success (the checks passed)" in str(Wiki().open(run.id))
    assert not git(store.root / "trajectories", "status", "--porcelain")
    (stored,) = runs(store)
    assert kinds(stored) == ["user", "call", "result", "call", "result", "assistant"]
    assert (stored[3]["input"], stored[4]["call"], stored.header["task_id"]) == (BROKEN.input, 3, "calc-1")


def test_messages_of_any_client_and_results_of_any_type(store):
    with Wiki().record(TASK) as run:
        run.messages([HumanMessage(TASK), AIMessage("", tool_calls=[{"name": "ls", "args": {}, "id": "a"}])])
        run.messages([ToolMessage("no such folder", tool_call_id="a", status="error")])
        run.messages([{"role": "assistant", "content": [{"type": "text", "text": "It is gone."}]}])
        run.user("Count them.")
        run.call("count", {"in": store.root}, {"n": 0}, error=False)
    (stored,) = runs(store)
    assert kinds(stored) == ["user", "call", "result", "assistant", "user", "call", "result"]
    assert (stored[4]["call"], stored[4]["error"], stored[8]["text"]) == (3, True, '{"n": 0}')


def test_a_live_run_is_on_disk_and_a_crash_keeps_it(store):
    with pytest.raises(ZeroDivisionError), Wiki().record(TASK) as run:
        run.assistant("Dividing.")
        assert [kinds(live) for live in runs(store)] == [["user", "assistant"]]
        _ = 1 / 0
    assert "ZeroDivisionError" in str(Wiki().open(f"{run.id}:4"))
    assert "Outcome: unknown" in str(Wiki().open(run.id))


def test_a_wrapped_conversation_takes_the_outcome_and_later_ones_are_children(store, model):
    model.play(*FIXING)
    with Wiki().record(TASK) as run:
        Chat(model).run()
        Chat(model).run("Think of a title.")
        run.outcome("success")
    found = {stored.header.get("parent"): stored for stored in runs(store)}
    assert found[None].key.id == run.id and kinds(found[None]) == FIXED
    assert found[run.id].header["task"] == "Think of a title."
    assert "Outcome: success" in str(Wiki().open(run.id))


def test_blocks_that_say_the_same_keep_their_own_conversations(store, model):
    with Wiki().record(TASK) as outer:
        first = Chat(model).run()
        with Wiki().record(TASK) as inner:
            Chat(model).run()
        first.run("And more.")
    assert {run.key.id: len(kinds(run)) for run in runs(store)} == {outer.id: 5, inner.id: 3}


def test_mistakes_and_a_run_that_cannot_be_stored_are_errors(store):
    with pytest.raises(WikiError, match="needs a task"):
        Wiki().record(" ")
    with pytest.raises(WikiError, match="what to redact"), Wiki().record(TASK) as run:
        with pytest.raises(WikiError, match="no outcome"):
            run.outcome("great")
        with pytest.raises(WikiError, match="list of messages"):
            run.messages({"role": "user", "content": "Hello."})
        (store.root / "wikitrace.yaml").write_text("format: 1\nredact: [\n")
        run.assistant("Done.")
