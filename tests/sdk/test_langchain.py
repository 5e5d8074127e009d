"""LangChain's agent and a LangGraph graph of one's own, on the real packages."""

import asyncio
import sys

import pytest
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from tests.made import make_page, make_run, proof
from tests.scripted_model import Call
from tests.sdk.agents import BROKEN, FIXED, FIXING, TASK, bash, kinds, runs
from wikitrace import Tools, WikiError, langchain_middleware, wrap_langchain
from wikitrace.format.steps import leaves

SHELL = StructuredTool.from_function(bash, description="Run a command.")


def chat(model):
    return ChatOpenAI(model="scripted", base_url=f"{model.url}/v1", api_key="none", max_retries=0)


def agent(model, tools=(SHELL,)):
    return create_agent(chat(model), tools, middleware=[langchain_middleware()], checkpointer=InMemorySaver())


def graph(model, tools=(SHELL,)):
    remembering = wrap_langchain(chat(model).bind_tools(tools))
    builder = StateGraph(MessagesState)
    builder.add_node("model", (lambda s: s["messages"]) | remembering | (lambda said: {"messages": [said]}))
    builder.add_node("tools", ToolNode(tools))
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge(
        "tools", "model"
    )
    return builder.compile(InMemorySaver())


def ask(app, task, thread="one", how="sync"):
    given = {"messages": [("user", task)]}, {"configurable": {"thread_id": thread}}
    if how == "stream":
        return [piece.content for piece, _ in app.stream(*given, stream_mode="messages")]
    return asyncio.run(app.ainvoke(*given)) if how == "async" else app.invoke(*given)


each_app = pytest.mark.parametrize("build", [agent, graph])


@each_app
@pytest.mark.parametrize("how", ["sync", "async", "stream"])
def test_a_lesson_reaches_the_next_thread_and_not_its_state(store, model, build, how):
    app = build(model)
    model.play(*FIXING)
    seen = ask(app, TASK, how=how)
    assert [kinds(run) for run in runs(store)] == [FIXED[1:]]
    assert how != "stream" or {"It pass", "es now."} <= set(seen)
    model.play(BROKEN, BROKEN, "I give up.")
    state = ask(app, "What is the state of things?", "two", how)
    first, second, third = (request["messages"] for request in model.requests)
    assert "PYTHONPATH=src" in first[0]["content"] and "PYTHONPATH=src" in second[-1]["content"]
    assert "<wikitrace>" in third[-1]["content"] and "PYTHONPATH=src" not in third[-1]["content"], "the loop"
    assert second[:1] == first and third[:3] == second
    assert "wikitrace>" not in str(state)


@each_app
def test_threads_that_take_turns_never_mix(store, model, build):
    app = build(model)
    model.play(lambda _: "Hello, left.", "Hello, right.", "More left.", "More right.")
    for task, thread in (("Hi.", "a"), ("Hi.", "b"), ("On left.", "a"), ("On right.", "b")):
        ask(app, task, thread)
    texts = [run.path.read_text() for run in runs(store)]
    assert sorted((text.count("left."), text.count("right.")) for text in texts) == [(0, 3), (3, 0)]


@each_app
def test_the_tools(store, model, build):
    make_page(store, evidence=[proof(make_run(store))])
    model.play(Call("wt_descend", {"ref": "pythonpath"}), "Seen.")
    ask(build(model, Tools().langchain()), "Tell me what you know.")
    assert "wt_recall" in leaves(model.requests[0]["tools"]) and "No module named" in model.heard(1)


@each_app
def test_a_fault_of_ours_leaves_the_call_as_it_was(store, model, build, caplog):
    app = build(model)
    (store.root / "wikitrace.yaml").write_text("format: 99\n")
    assert ask(app, TASK)["messages"][-1].content == "Nothing to add."
    assert "without memory" in caplog.text


def test_a_missing_extra_is_named(store, monkeypatch):
    monkeypatch.delitem(sys.modules, "wikitrace.sdk.graphs", raising=False)
    monkeypatch.setitem(sys.modules, "langchain.agents.middleware", None)
    with pytest.raises(WikiError, match=r"wikitrace\[langchain\]"):
        langchain_middleware()
