import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.conftest import ROOT
from tests.scripted_model import ScriptedModel
from wikitrace.curate.check import check
from wikitrace.evaluate.ladder.crafter import Crafter
from wikitrace.evaluate.ladder.protocol import LadderTask
from wikitrace.evaluate.ladder.report import report
from wikitrace.store import Store

WORKSHOP = ("eval", "--env", "tests.evaluate.workshop:Workshop")
CRAFTER = (*WORKSHOP, "--attempts", "30", "--max-steps", "9")


def solved(data):
    return {rung["arm"]: round(rung["success"]["value"] * data["tasks"]) for rung in data["arms"]}


def test_each_rung_delivers_through_a_real_wiki_that_never_sees_a_test_task(wt, project):
    data = wt(*CRAFTER, "--wrong", "0", "--json").data
    assert solved(data) == {"none": 1, "flat": 4, "ledger": 2, "insights": 5, "descent": 5, "oracle": 5}
    assert data["mechanics"] and data["memory"]["failed"] > 0 and data["descent"]["hard"]["value"] == 0
    store = Store.open(project / "wt-eval/.wikitrace")
    assert {store.run(key).header["task_id"][:5] for key in store.trajectory_files()} == {"train"}
    assert not check(store).problems
    assert "Mechanics only" in wt(*CRAFTER, "--wrong", "0", "--plot", "plot.svg").output
    assert "mechanics only" in "".join(ElementTree.parse("plot.svg").getroot().itertext())


def test_descent_mends_wrong_lessons(wt):
    data = wt(*CRAFTER, "--wrong", "1", "--arm", "insights", "--arm", "descent", "--json").data
    assert data["memory"]["wrong"] == data["memory"]["lessons"] == 5
    assert solved(data)["descent"] > solved(data)["insights"]


def test_degradation_and_rescue_are_counted_on_paired_tasks():
    def rows(marks):
        return [{"success": mark == "+", "steps": 1, "tokens": 1, "memory_tokens": 0} for mark in marks]

    tasks = [LadderTask(str(n), "") for n in range(5)]
    flat = report("", Crafter(), None, tasks, {"none": rows("++---"), "flat": rows("+-++-")}).arms[1]
    assert (flat.degradation.value, flat.rescue.value, flat.gain.value) == (0.2, 0.4, 0.2)


def test_a_stopped_ladder_resumes_to_the_same_result_and_keeps_its_plan(wt, project):
    whole = wt(*CRAFTER, "--json").data
    (project / "wt-eval/taught.json").unlink()
    for name in ("training", "episodes"):
        path = project / f"wt-eval/{name}.jsonl"
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert wt(*CRAFTER, "--json").data == whole
    assert "begun with seed 0" in wt(*CRAFTER, "--seed", "1", code=1).output


def test_a_model_acts_reflects_and_descends_within_its_calls(wt):
    def answer(request):
        prompt = request["messages"][0]["content"]
        if "Write one lesson" in prompt:
            return json.dumps(
                {"title": "Craft lamp, boat, coin, drum or sail by the order", "body": "Read it."}
            )
        if "`descend REF`" in prompt and "> descend" not in prompt:
            return json.dumps({"action": "descend " + prompt.partition("wt descend ")[2].partition("`")[0]})
        return 'I will try.\n```json\n{"action": "move: from [I1] to [A1] with quantity 1"}\n```'

    with ScriptedModel() as model:
        model.play(*[answer] * 20)
        given = (
            *WORKSHOP,
            "--model",
            "m",
            "--url",
            f"{model.url}/v1",
            "--arm",
            "descent",
            "--max-steps",
            "1",
        )
        given += ("--learn", "1", "--attempts", "1", "--tasks", "1")
        assert "kept in wt-eval" in wt(*given, "--max-calls", "3", code=1).output
        data = wt(*given, "--json").data
    assert len(model.requests) == 5 and "Evidence:" in model.heard()
    assert not data["mechanics"] and [rung["cost"] for rung in data["arms"]] == [1, 2]


def test_any_command_is_an_agent(wt, project):
    (project / "agent.py").write_text(
        "import re, sys\nprompt = sys.stdin.read()\nplan = re.findall(r'(?m)^\\d+\\. (.*)', prompt)\n"
        "print(plan[prompt.count('\\n> ')] if plan else 'wait')\n"
    )
    given = ("--command", f"{sys.executable} agent.py", "--learn", "0", "--tasks", "1", "--max-steps", "4")
    assert solved(wt(*WORKSHOP, *given, "--arm", "oracle", "--json").data) == {"none": 0, "oracle": 1}


def test_the_manuals_own_tasks_run_once_an_agent_is_named(wt, project):
    manual = (ROOT / "docs/measuring.md").read_text(encoding="utf-8")
    (project / "doors.py").write_text(manual.partition("```python")[2].partition("```")[0])
    given = ("eval", "--json", "--env", "doors.py:Doors", "--learn", "1", "--tasks", "1", "--arm", "flat")
    assert "--model or --command" in wt(*given[:1], *given[2:], code=1).output
    agent = f"{sys.executable} -c \"print('open left')\""
    assert solved(wt(*given, "--command", agent).data) == {"none": 1, "flat": 1}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (("--env", "alfworld"), "FILE.py:CLASS"),
        (("--env", "absent.py:World"), "Cannot load"),
        (("--env", "builtins:dict"), "lacks rules"),
        ((*WORKSHOP[1:], "--difficulty", "odd"), "no such test task"),
        ((*WORKSHOP[1:], "--out", "."), "has a wiki already"),
    ],
)
def test_bad_input_is_refused(wt, store, given, words):
    assert words in wt("eval", *given, code=1).output


@pytest.mark.exhaustive
def test_plancraft_itself(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python = tmp_path / "venv" / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    subprocess.run([python, "-m", "pip", "install", "-q", f"{ROOT}[plancraft]"], check=True)
    given = ["eval", "--difficulty", "easy", "--learn", "150", "--tasks", "50", "--json"]
    done = subprocess.run([python, "-m", "wikitrace", *given], check=True, capture_output=True)
    counts = solved(json.loads(done.stdout))
    assert counts["none"] < counts["descent"] < counts["oracle"] == 50
    assert not check(Store.open(Path("wt-eval/.wikitrace"))).problems
