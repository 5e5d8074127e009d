import json

import pytest

from tests.conversations import check_request, chores, prose, written
from wikitrace.compaction import compact
from wikitrace.compaction.files import load

MESSAGES = written("chat", "Go.", *chores(5))


@pytest.fixture
def file(project):
    def write(data):
        (project / "run.json").write_text(data if isinstance(data, str) else json.dumps(data))
        return "run.json"

    return write


def test_the_first_cut_makes_a_wiki_and_nothing_else_does(wt, file, project):
    assert json.loads(wt("compact", file(MESSAGES[:4])).stdout) == MESSAGES[:4]
    assert "3 old" in wt("compact", file(MESSAGES), "--dry-run").stdout
    assert not (project / ".wikitrace").exists()
    result = wt("compact", "run.json", "--json")
    assert "Made a wiki" in result.stderr and result.data["tokens_after"] < result.data["tokens_before"]
    assert prose("chore 0") in wt("open", result.data["receipts"][0]["ref"], "--full", "--json").data["text"]


def test_a_request_comes_back_whole_and_its_system_prompt_counts(wt, file):
    request = {
        "model": "m",
        "system": prose("rules", 60),
        "messages": written("anthropic", "Go.", *chores(9)),
    }
    text = wt("compact", file(request), "--budget", 2500).stdout
    assert json.loads(text) | {"messages": request["messages"]} == request and len(text) < 2500 * 3.6
    assert wt("compact", "run.json", "--json").data["system"] == request["system"]


def test_a_budget_that_cannot_be_met_says_so(wt, file):
    result = wt("compact", file(MESSAGES), "--budget", 20, "--json", code=1)
    assert result.data["over_budget"] and "cannot be met" in result.stderr
    check_request(result.data["messages"], MESSAGES)


def test_events_come_from_stdin_as_lines(wt):
    events = [{"id": str(n), "type": "set_var", "timestamp": n, "key": "k", "value": n} for n in range(9)]
    done = wt("compact", "-", "--json", input="\n".join(map(json.dumps, events))).data
    assert done["messages"][1:] == events[-1:] and done["receipts"][0]["reason"] == "superseded"


def test_a_trajectory_becomes_chat_messages(wt, file):
    steps = [{"kind": "run"}, {"kind": "user", "text": "Go."}, {"kind": "call", "tool": "ls"}]
    steps += [{"kind": "result", "call": 3, "text": "no such folder", "error": True}]
    messages = wt("compact", file("\n".join(map(json.dumps, steps))), "--json").data["messages"]
    check_request(messages, messages)
    assert messages[-1]["content"] == "Error: no such folder"


def test_one_of_several_runs_is_chosen(wt, file):
    name = file("\n".join(json.dumps({"messages": MESSAGES[:length]}) for length in (2, 4)))
    assert "holds 2 runs" in wt("compact", name, code=1).stderr
    assert wt("compact", name, "--run", 2, "--json").data["messages"] == MESSAGES[:4]


@pytest.mark.parametrize(
    ("content", "says"),
    [("", "empty"), ("plain words", "no known format"), ('[{"id":"a","type":"error"}]', "timestamp")],
)
def test_a_bad_file_is_named(wt, file, content, says):
    assert says in wt("compact", file(content), code=1).stderr


@pytest.mark.parametrize(
    "folder", ["claude-code/cli", "codex/git-sync", "mini-swe-agent", "swe-agent", "atif"]
)
def test_real_runs_stay_valid_requests(shared, folder):
    paths = sorted(p for p in (shared / "corpus" / folder).rglob("*.*") if p.is_file() and p.stem != "report")
    for path in paths[:3]:
        messages = load(str(path))[0].items
        for budget in (None, 8000):
            done = compact(None, messages, budget=budget)
            check_request(done.messages, messages)
            assert done.tokens_after <= done.tokens_before
