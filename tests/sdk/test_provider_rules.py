"""A request that works unwrapped works wrapped, against a model that holds Anthropic's published rules."""

import asyncio
import copy
import json
import os
import shutil
import subprocess
import sys
from hashlib import sha256
from uuid import uuid4

import anthropic
import pytest
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic

from tests.scripted_model import Call, Fault
from tests.sdk.agents import BROKEN, FIXED, FIXING, Messages, Responses, bash, kinds, runs
from wikitrace import langchain_middleware, wrap_langchain

BOUND = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
PROGRAM = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {"code": "…"}}
ENDED = {
    "type": "code_execution_tool_result",
    "tool_use_id": "srvtoolu_1",
    "content": {
        "type": "code_execution_result",
        "stdout": "3",
        "stderr": "",
        "return_code": 0,
        "content": [],
    },
}


def blocks(messages):
    for message in messages:
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            yield {"role": message["role"], **{name: value for name, value in block.items() if value}}


def thoughts(request):
    return [block["signature"] for block in blocks(request["messages"]) if block["type"] == "thinking"]


class Rules:
    """A signature is a block's own name, that of the thinking before it, and a hash of all else before it."""

    def __init__(self, model):
        self.model, self.refused = model, []

    def play(self, *turns):
        turns = list(turns)

        def answer(request):
            if fault := self.check(request):
                self.refused.append(fault)
                error = {"type": "invalid_request_error", "message": fault}
                return Fault(400, {"type": "error", "error": error})
            turn, (prefix, last) = turns.pop(0), self.prefix
            thinking = {"type": "thinking", "thinking": "Hm.", "signature": f"{uuid4().hex} {last} {prefix}"}
            return (
                turn if isinstance(turn, Fault) else [thinking, *(turn if isinstance(turn, list) else [turn])]
            )

        self.model.play(*[answer] * 100)

    def check(self, request):
        prefix, last, waiting = sha256(json.dumps(request.get("system")).encode()), "", set()
        for block in blocks(request["messages"]):
            if block["type"] == "thinking":
                name, before, bound_to = block["signature"].split(" ")
                if bound_to != prefix.hexdigest() or last not in ("", before):
                    return BOUND
                last = name
                continue
            prefix.update(json.dumps(block, sort_keys=True).encode())
            if block["type"] == "server_tool_use":
                waiting.add(block["id"])
            elif waiting and block["role"] == "user" and block["type"] != "tool_result":
                return "Only tool_result blocks may answer a turn whose server tool has no result."
            elif "caller" in block and block["caller"]["tool_id"] not in waiting:
                return "The caller is not running."
            waiting.discard(block.get("tool_use_id"))
        self.prefix = prefix.hexdigest(), last
        return ""


@pytest.fixture
def rules(store, model):
    (store.root / "core.md").write_text("Deploy on Tuesdays.\n")
    return Rules(model)


def branch(model, agent, upto=None, how="whole"):
    other = Messages(model, how)
    other.messages = agent.messages[:upto]
    return other


def by_program(command):
    caller = {"type": "code_execution_20260120", "tool_id": PROGRAM["id"]}
    call = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": "bash", "caller": caller}
    return call | {"input": {"command": command}}


def test_the_rules_refuse_a_caller_who_edits_the_past(model, rules):
    rules.play("One.", "Two.")
    agent = Messages(model)
    agent.client = anthropic.Anthropic(base_url=model.url, api_key="none")
    agent.run("First.").messages[0]["content"] = "Other."
    with pytest.raises(anthropic.BadRequestError, match="bound to"):
        agent.run("Second.")


def test_another_process_goes_on_with_the_thinking_and_one_map(model, rules, request, tmp_path):
    rules.play(*FIXING, "Two.")
    saved = tmp_path / "saved.json"
    saved.write_text(json.dumps(Messages(model).run().messages, default=lambda block: block.to_dict()))
    script = (
        f"import json, sys, types; sys.path.insert(0, {str(request.config.rootpath)!r})\n"
        f"from tests.sdk.agents import Messages; agent = Messages(types.SimpleNamespace(url={model.url!r}))\n"
        f"agent.messages = json.load(open({str(saved)!r})); agent.run('Second.')"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert not rules.refused and len(thoughts(model.requests[-1])) == 3
    assert model.heard().count("Tuesdays") == 1


@pytest.mark.parametrize("how", ["whole", "helper", "async-helper"])
def test_a_regenerated_answer_keeps_the_thinking_before_it(model, rules, how):
    rules.play("One.", "Two.", "Two again.", "Three.")
    agent = Messages(model, how).run("First.").run("Second.")
    branch(model, agent, 2, how).run("Second.").run("Third.")
    assert not rules.refused and [len(thoughts(sent)) for sent in model.requests] == [0, 1, 1, 2]


def test_tokens_are_counted_on_what_was_sent(store, model, rules):
    rules.play("One.")
    agent = Messages(model).run()
    agent.api.count_tokens(model="scripted", system="Be brief.", messages=agent.messages)
    assert thoughts(model.counted) and not rules.check(model.counted) and len(runs(store)) == 1


@pytest.mark.parametrize("how", ["whole", "async-helper"])
def test_on_another_machine_the_old_thinking_is_left_out_for_good(store, model, rules, how):
    rules.play("One.", "Two.", "Two again.", "Three.", "Three again.")
    agent = Messages(model).run("First.").run("Second.")
    shutil.rmtree(store.local / "thinking")
    (store.root / "core.md").write_text("Deploy on Fridays.\n")
    moved = branch(model, agent, 2, how).run("Second.")
    mine = copy.deepcopy(moved.messages)
    branch(model, moved.run("Third."), 4).run("Third.")
    assert rules.refused == [BOUND] and moved.messages[:4] == mine
    assert [len(thoughts(sent)) for sent in model.requests] == [0, 1, 1, 0, 1, 1]


def test_a_fault_of_ours_after_memory_was_added_fails_no_call(store, model, rules):
    rules.play("One.", "Two.", "Two again.")
    agent = branch(model, Messages(model).run("First.").run("Second."), 2)
    runs(store)
    shutil.rmtree(store.root)
    assert agent.run("Second.").messages[-1]["content"][-1].text == "Two again."


def test_a_budget_leaves_out_only_the_thinking_before_each_batch(model, rules):
    rules.play(*(Call("bash", {"command": f"report {n}"}) for n in range(14)), "Done.")
    Messages(model, budget=7000).run()
    assert 0 < len(rules.refused) <= 5 and len(model.requests) == 15 + len(rules.refused)
    assert max(len(json.dumps(sent)) for sent in model.requests) < 8000 * 3.5
    assert sum(bool(thoughts(sent)) for sent in model.requests) == 14


def test_other_refusals_are_the_sdks_own_and_are_not_sent_again(model, rules):
    rules.play("One.", Fault(400))
    with pytest.raises(anthropic.BadRequestError, match="scripted fault"):
        Messages(model).run("First.").run("Second.")
    assert len(model.requests) == 2


def test_what_is_kept_expires(store, model, rules):
    (old := store.local / "thinking/old.json").parent.mkdir(parents=True)
    old.touch()
    os.utime(old, (0, 0))
    rules.play("One.")
    Messages(model).run()
    assert not old.exists() and len(list(old.parent.iterdir())) == 1


@pytest.mark.parametrize("budget", [None, 2000])
def test_a_programs_results_go_alone_and_memory_waits_for_the_model(model, rules, budget):
    calls = [by_program(command) for command in ("report 1", "report 2", *[BROKEN.input["command"]] * 3)]
    rules.play([PROGRAM, calls[0]], *calls[1:], [ENDED, Call("bash", {"command": "check.py"})], "Done.")
    agent = Messages(model, budget=budget).run()
    assert set(rules.refused) <= ({BOUND} if budget else set())
    assert model.requests[5]["messages"][2::2] == agent.messages[2:11:2]
    assert model.heard(5).count("<wikitrace>") == 1
    assert ("Tuesdays" if budget else "bash call") in json.dumps(model.requests[-1]["messages"][-1])


def test_results_go_alone_beside_a_server_tool_that_has_not_run(model, rules):
    search = PROGRAM | {"name": "web_search"}
    found = {"type": "web_search_tool_result", "tool_use_id": search["id"], "content": []}
    rules.play(BROKEN, BROKEN, [search, BROKEN], [found, "Stuck."], "Yes.")
    Messages(model).run().run("Sure?")
    assert not rules.refused and model.heard().count("<wikitrace>") > model.heard(3).count("<wikitrace>")


def test_a_paused_turn_goes_on_as_one_run(store, model, rules):
    rules.play(PROGRAM, [ENDED, "It is 3."])
    agent = Messages(model).run()
    asyncio.run(agent.ask())
    assert not rules.refused and model.heard().count("Tuesdays") == 1
    assert [kinds(run) for run in runs(store)] == [
        ["system", "user", "thought", "call", "thought", "result", "assistant"]
    ]


def test_the_tool_runners_thread_is_one_run_and_can_be_sent_whole(store, model):
    (store.root / "core.md").write_text("Deploy on Tuesdays.\n")
    thinking = {"type": "thinking", "thinking": "", "signature": "first"}
    model.play([thinking, *FIXING[0]], *FIXING[1:])
    client, tool = Messages(model).client, anthropic.beta_tool(bash, description="Run a command.")
    request = {"model": "m", "max_tokens": 9, "system": "Be brief."}
    task = {"role": "user", "content": "Make check.py pass."}
    first, *_ = client.beta.messages.tool_runner(**request, tools=[tool], messages=[task])
    assert model.requests[1]["thread"]["type"] == "continue"
    assert [model.heard(at).count("Tuesdays") for at in range(3)] == [1, 0, 0]
    assert [kinds(run) for run in runs(store)] == [FIXED]
    client.messages.create(**request, messages=[task, {"role": "assistant", "content": first.content}])
    assert model.requests[-1]["messages"][0] == model.requests[0]["messages"][0]


@pytest.mark.parametrize("way", ["node", "agent"])
def test_langchain_regenerates_and_moves(store, model, rules, way):
    claude = ChatAnthropic(model="scripted", base_url=model.url, api_key="none", max_retries=0, max_tokens=9)

    def reply(messages):
        if way == "node":
            return wrap_langchain(claude).invoke(messages)
        return create_agent(claude, middleware=[langchain_middleware()]).invoke({"messages": messages})[
            "messages"
        ][-1]

    rules.play("One.", "Two.", "Two again.", "Two elsewhere.")
    past = [("user", "First."), reply([("user", "First.")]), ("user", "Second.")]
    assert [reply(past).text for _ in range(2)] == ["Two.", "Two again."] and not rules.refused
    shutil.rmtree(store.local / "thinking")
    assert reply(past).text == "Two elsewhere." and rules.refused == [BOUND]


@pytest.mark.parametrize("held", [False, True])
def test_nothing_is_added_to_what_a_program_of_openais_reads(store, model, held):
    (store.root / "core.md").write_text("Deploy on Tuesdays.\n")
    about = {"call_id": "c", "caller": {"type": "program", "caller_id": "p"}}
    call = {"type": "function_call", "name": "count", "arguments": "{}", **about}
    output = {"type": "function_call_output", "output": "[1, 2]", **about}
    past = {"previous_response_id": "resp_1"} if held else {}
    given = [output] if held else [{"role": "user", "content": "Count."}, call, output]
    Responses(model).api.create(model="m", input=given, **past)
    assert model.requests[0]["input"] == given


def test_openais_own_shell_is_told_the_lesson_for_its_error(store, model):
    model.play(*FIXING)
    Responses(model).run()
    ran = {"stdout": "", "stderr": bash(**BROKEN.input), "outcome": {"type": "exit", "exit_code": 1}}
    given = [
        {"role": "user", "content": "What is the state of things?"},
        {"type": "shell_call", "call_id": "c", "action": {"commands": [BROKEN.input["command"]]}},
        {"type": "shell_call_output", "call_id": "c", "output": [ran]},
    ]
    Responses(model).api.create(model="m", input=given)
    (sent,) = model.requests[-1]["input"][-1]["output"]
    assert sent["stderr"].startswith(ran["stderr"]) and "PYTHONPATH=src" in sent["stderr"]
