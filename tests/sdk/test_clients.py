"""The wrappers, round the real SDKs."""

import asyncio
import copy
import json
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import anthropic
import openai
import pydantic
import pytest

from tests.made import make_page, make_run, proof
from tests.scripted_model import Call, Fault
from tests.sdk.agents import APIS, BROKEN, FIXED, FIXING, TASK, Chat, Messages, Responses, bash, kinds, runs
from wikitrace import Tools, Wiki, WikiError, wrap_anthropic, wrap_openai
from wikitrace.format.steps import leaves
from wikitrace.store.events import read_events
from wikitrace.trust.origin import is_ours

each_api = pytest.mark.parametrize("api", APIS)
HELLO = [{"role": "user", "content": "Hello."}]


def grows_at_the_end(model, field):
    sent = [request[field] for request in model.requests]
    return [later[: len(earlier)] == earlier for earlier, later in pairwise(sent)]


@each_api
@pytest.mark.parametrize("how", ["whole", "helper", "async", "async-helper"])
def test_a_conversation_is_one_run_and_gets_memory(store, model, api, how):
    (store.root / "core.md").write_text("Deploy on Tuesdays.\n")
    model.play(*FIXING)
    agent = api(model, how).run()
    (run,) = runs(store)
    steps = [step for _, step in run.numbered()]
    assert kinds(run) == FIXED and run.header["task"] == TASK and run.header["model"] == "scripted"
    assert [run[step["call"]]["input"] for step in steps if step.get("error")] == [BROKEN.input]
    assert steps[-1]["text"] == "It passes now."
    assert model.heard().count("Tuesdays") == 1 and "Tuesdays" not in str(agent.messages)
    assert [step["kind"] for step in steps if "Tuesdays" in step.get("text", "")] == ["memory"]
    assert grows_at_the_end(model, api.field) == [True, True]


@each_api
def test_the_next_conversation_has_the_lesson_and_does_not_learn_it_from_us(store, model, api):
    model.play(*FIXING)
    api(model).run()
    model.play(BROKEN, "I give up.")
    api(model).run("What is the state of things?")
    assert "PYTHONPATH=src" in model.heard(0), "the map"
    assert "PYTHONPATH=src" in "".join(leaves(model.requests[1][api.field][-1])), "the lesson, at the error"
    assert len(runs(store)) == 2
    (ref,) = store.page_files()
    assert len(store.page(ref).evidence) == 1


@each_api
def test_a_prompt_recalls_once(store, model, api):
    make_page(store, evidence=[proof(make_run(store))])
    agent = api(model).run("Run check.py with PYTHONPATH=src").run("Run check.py with PYTHONPATH=src")
    assert model.heard(0).count("cannot import") == model.heard(1).count("cannot import") == 1
    assert grows_at_the_end(model, agent.field) == [True]


@each_api
def test_loop_guard_and_gist_come_on_the_next_call(store, project, model, api):
    (project / "calc.py").write_text("def add(a, b):\n    return a + b\n")
    Wiki().gist("calc.py", note="Only sums live here.")
    read = Call("bash", {"command": "cat calc.py"})
    model.play(read, read, BROKEN, BROKEN, BROKEN, "Stuck.")
    api(model).run()
    assert "Only sums live here" in model.heard(1)
    assert "same bash call" in model.heard(2)
    assert {"gist", "repeat", "loop"} <= {row.get("why") for row in read_events(store.root)}
    assert "<wikitrace>" in "".join(leaves(model.requests[4][api.field][-1]))
    assert all(grows_at_the_end(model, api.field))


@each_api
def test_a_budget_compacts_in_batches_and_receipts_open(store, model, api):
    (store.root / "core.md").write_text("Deploy on Tuesdays.\n")
    model.play(*(Call("bash", {"command": f"report {n}"}) for n in range(14)), "Done.")
    agent = api(model, budget=7000).run()
    assert (
        max(len(json.dumps(request)) for request in model.requests)
        < 7500 * 3.5
        < len(str(agent.messages)) * 0.5
    )
    assert 0 < grows_at_the_end(model, api.field).count(False) <= 5
    assert all(model.heard(at).count("Tuesdays") == 1 for at in range(15))
    receipts = re.findall(r"\b[0-9a-f]{8}:\d+", model.heard())
    assert any("a line of it" in str(Wiki().open(ref)) for ref in receipts)
    (run,) = [run for run in runs(store) if run.header["source"] != "compaction"]
    assert kinds(run).count("result") == 14


@each_api
def test_concurrent_conversations_with_one_opening_never_mix(store, model, api):
    meeting, names = threading.Barrier(4, timeout=60), iter(range(4))

    def turn(request):
        meeting.wait()
        mine = re.findall(r"mine-\d gave", "\n".join(leaves(request)))
        name = mine[0].split()[0] if mine else f"mine-{next(names)}"
        return f"Done with {name}." if len(mine) == 2 else Call("bash", {"command": name})

    model.play(*[turn] * 12)
    first = api(model)
    with ThreadPoolExecutor(4) as pool:
        agents = [copy.copy(first) for _ in range(4)]
        for agent in agents:
            agent.messages = []
        list(pool.map(lambda agent: agent.run(), agents))
    said = [re.findall(r"mine-\d", run.path.read_text()) for run in runs(store)]
    assert sorted(said) == [[f"mine-{n}"] * 5 for n in range(4)]


@each_api
def test_a_fault_of_ours_leaves_the_call_as_it_was(store, model, api, caplog):
    agent = api(model)
    shutil.rmtree(store.root)
    model.play(*FIXING)
    agent.run()
    assert len(model.requests) == 3 and "wikitrace" not in model.heard()
    assert "without memory" in caplog.text and not store.root.exists()


@each_api
def test_a_failed_request_is_the_sdks_error_and_its_retry_is_the_same_run(store, model, api):
    (store.root / "core.md").write_text("Deploy on Tuesdays.\n")
    model.play(FIXING[0], Fault(500), *FIXING[1:])
    agent = api(model)
    with pytest.raises((openai.InternalServerError, anthropic.InternalServerError)):
        agent.run()
    ((id, _, _),) = agent.take(asyncio.run(agent.ask()))
    agent.messages.append(agent.result(id, "all 3 checks passed"))
    asyncio.run(agent.ask())
    assert model.requests[1] == model.requests[2]
    assert [kinds(run) for run in runs(store)] == [FIXED]


@each_api
def test_tools_are_offered_and_their_output_is_ours(store, model, api):
    make_page(store, evidence=[proof(make_run(store))])
    model.play(Call("wt_descend", {"ref": "pythonpath"}), Call("wt_open", {"rfe": 1}), "Seen.")
    api(model, tools=Tools()).run("Tell me what you know.")
    assert "wt_recall" in json.dumps(model.requests[0]["tools"])
    assert "No module named" in model.heard(1) and "Error: No argument is called `rfe`" in model.heard(2)
    (run,) = [run for run in runs(store) if run.header.get("model")]
    assert [is_ours(run, n) for n, step in run.numbered() if step["kind"] == "result"] == [True, True]
    assert [row["refs"] for row in read_events(store.root) if row["event"] == "descend"] == [
        ["python/pythonpath"]
    ]


def test_a_locked_wiki_keeps_no_call_waiting_and_loses_nothing(store, model):
    model.play(*FIXING)
    with store.lock():
        Chat(model).run()
        assert not store.trajectory_files()
    assert [kinds(run) for run in runs(store)] == [FIXED]


@each_api
def test_a_plain_stream_is_the_sdks_own_and_is_recorded(store, model, api):
    model.play("One piece, then another.")
    agent = api(model)
    agent.messages = HELLO
    stream = agent.api.create(model="scripted", stream=True, **agent.request())
    assert type(stream) in (openai.Stream, anthropic.Stream) and len(list(stream)) > 2
    (run,) = runs(store)
    assert run[len(run)]["text"] == "One piece, then another."


def test_a_stream_left_open_at_its_last_word_still_continues(store, model):
    agent = Chat(model)
    agent.messages = [*HELLO, {"role": "assistant", "content": ""}]
    stream = agent.api.create(model="scripted", messages=[*agent.request()["messages"][:2]], stream=True)
    while not (choice := next(stream).choices[0]).finish_reason:
        agent.messages[1]["content"] += choice.delta.content or ""
    agent.run("And more.")
    stream.close()
    assert [kinds(run) for run in runs(store)] == [["system", "user", "assistant", "user", "assistant"]]


def test_other_ways_to_call_are_recorded_too(store, model):
    class Answer(pydantic.BaseModel):
        n: int

    model.play(*(json.dumps({"n": n}) for n in range(6)))
    client, request = Chat(model).client, {"model": "scripted", "messages": HELLO}
    assert isinstance(client, openai.OpenAI)
    chat = wrap_openai(client).with_options(timeout=30).chat.completions
    assert chat.parse(**request, response_format=Answer).choices[0].message.parsed.n == 0
    assert chat.with_raw_response.create(**request).parse().choices
    with chat.with_streaming_response.create(**request) as response:
        assert response.parse().choices
    chat.create(model="scripted", messages=iter(HELLO))
    assert client.responses.create(model="scripted", input="Hello.").output_text
    Messages(model).client.beta.messages.create(**request, max_tokens=9)
    assert all("Hello." in model.heard(at) for at in range(6))
    assert sorted(json.loads(run[3]["text"])["n"] for run in runs(store)) == list(range(6))
    assert all(run[3]["usage"]["input"] == 100 for run in runs(store))


def test_a_conversation_that_the_provider_holds_is_one_run(store, model):
    (store.root / "core.md").write_text("Deploy on Tuesdays.\n")
    model.play(*FIXING)
    agent, given, last = Responses(model), TASK, {}
    while given:
        reply = agent.api.create(model="m", instructions="Be brief.", input=given, **last)
        last = {"previous_response_id": reply.id}
        given = [agent.result(id, bash(**json.loads(a))) for id, _, a in agent.take(reply)]
    assert [model.heard(at).count("Tuesdays") for at in range(3)] == [1, 0, 0]
    assert [kinds(run) for run in runs(store)] == [FIXED] and store.page_files()


def test_moving_cache_markers_change_nothing_else(store, model):
    (store.root / "core.md").write_text("Deploy on Tuesdays.\n")
    api, marker = Messages(model).api, {"cache_control": {"type": "ephemeral"}}
    block = {"type": "text", "text": "Hello."}
    reply = api.create(model="m", max_tokens=9, messages=[{"role": "user", "content": [block | marker]}])
    later = [{"role": "assistant", "content": reply.content[0].text}, {"role": "user", "content": "More."}]
    api.create(model="m", max_tokens=9, messages=[*HELLO, *later])
    first, second = (request["messages"][0]["content"] for request in model.requests)
    assert first[0] == block | marker and second == [block, first[1]] and "Tuesdays" in first[1]["text"]
    assert len(runs(store)) == 1


def test_a_trimmed_history_is_still_one_run_with_memory_in_view(store, model):
    class Trimming(Chat):
        def request(self):
            return {"messages": self.messages[-2:]}

    (store.root / "core.md").write_text("Deploy on Tuesdays.\n")
    model.play(*FIXING)
    Trimming(model).run()
    assert [model.heard(at).count("Tuesdays") for at in range(3)] == [1, 1, 1]
    assert [kinds(run) for run in runs(store)] == [FIXED[1:]]


def test_a_branch_is_a_run_of_its_own_whose_past_is_no_evidence(store, model):
    model.play(*FIXING)
    agent = Chat(model).run()
    branch = Chat(model)
    branch.messages = list(agent.messages)
    agent.run("Go left.")
    branch.run("Go right.")
    left, right = sorted(runs(store), key=lambda run: "Go right." in run.path.read_text())
    assert "Go left." in left.path.read_text() and "Go left." not in right.path.read_text()
    assert [s["kind"] for _, s in right.numbered() if s.get("inherited")] == FIXED
    assert [len(store.page(ref).evidence) for ref in store.page_files()] == [1]


def test_failed_marks_errors_and_secrets_are_not_stored(store, model):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    model.play(Call("bash", {"command": "report"}), "Done.")
    Chat(model, failed=lambda text: "report gave" in text).run(f"Use {key} for it.")
    (run,) = runs(store)
    assert any(step.get("error") for _, step in run.numbered())
    assert key in model.heard() and key not in run.path.read_text()


def test_a_held_out_conversation_is_recorded_and_told_nothing(store, model):
    (store.root / "core.md").write_text("Deploy on Tuesdays.\n")
    (store.root / "wikitrace.yaml").write_text("format: 1\nimpact:\n  holdout_rate: 1.0\n")
    Chat(model).run()
    (run,) = runs(store)
    assert "Tuesdays" not in model.heard()
    assert [(e["session"], e["holdout"]) for e in read_events(store.root) if e["event"] == "session"] == [
        (run.header["session"], True)
    ]


def test_a_script_that_just_ends_has_stored_and_learned(store, model, git, request):
    model.play(*FIXING)
    script = (
        f"import sys, types; sys.path.insert(0, {str(request.config.rootpath)!r})\n"
        f"from tests.sdk.agents import Chat; Chat(types.SimpleNamespace(url={model.url!r})).run()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert store.page_files() and not git(store.root / "trajectories", "status", "--porcelain")


def test_bad_options_are_refused_at_once(store, model):
    with pytest.raises(WikiError, match="takes a client of `anthropic`"):
        wrap_anthropic(Chat(model).client)
    with pytest.raises(WikiError, match="budget"):
        Chat(model, budget=0)
    with pytest.raises(WikiError, match="no wiki"):
        Chat(model, wiki="nowhere")
    with pytest.raises(WikiError, match="No tool"):
        Tools(only=["forget"])
    assert Tools(only=["ls"]).call("wt_note", {"title": "Write anyway"}).startswith("Error: No tool")
