import json
import subprocess
import sys

import pytest

from tools.bench import advice as bench
from wikitrace.delivery.loops import Watch
from wikitrace.model.calls import Attempt

BROKEN = "ModuleNotFoundError: No module named 'calc'"


def attempt(tool, given, text, error):
    return Attempt(tool, given, {"kind": "result", "text": text, "error": error})


def sh(command, text="ok", error=False):
    return "Bash", {"command": command}, text, error


def read(path, text="x = 1"):
    return "Read", {"file_path": str(path)}, text, False


def edit(path="a.py", old="1", new="2"):
    return "Edit", {"file_path": str(path), "old_string": old, "new_string": new}, "Edited", False


FAIL = sh("pytest", BROKEN, True)
FETCH = "WebFetch", {"url": "https://docs.test/a"}, "A page", False
ORDER = "get_order", {"id": 7}, "delivered", False
GREP = "Grep", {"pattern": "x"}, "a.py", False
OTHERS = [sh(f"cat {n}.py") for n in range(40)]


def play(*events):
    """The kinds of advice given, with the state saved and loaded at each event as a hook does."""
    state, kinds = None, []
    for event in events:
        watch = Watch(state)
        if callable(event):
            event(watch)
        else:
            kinds += [
                advice.kind
                for advice in (watch.before(attempt(*event)), watch.after(attempt(*event)))
                if advice
            ]
        state = json.loads(json.dumps(watch.state))
    return kinds


@pytest.mark.parametrize(
    ("events", "kinds"),
    [
        ([FAIL, FAIL, FAIL], ["loop", "loop"]),
        ([FAIL, *OTHERS[:5], FAIL], ["loop"]),
        ([sh("pytest", "1 failed in 0.31s", True), sh("pytest", "1 failed in 2.5s", True)], ["loop"]),
        ([sh("make", f"Chunk ID: {id}\nWall time: 0.{id} seconds\nNo rule", True) for id in "12"], ["loop"]),
        ([FAIL, Watch.prompted, FAIL, Watch.prompted, FAIL], ["loop"]),
        ([sh(f"python{v} a.py", BROKEN, True) for v in ("", "3", "3.11")], ["loop"]),
        ([edit(), edit(old="2", new="1")] * 2, ["cycle"]),
        ([edit(), FAIL, edit(), FAIL], ["cycle"]),
        ([edit(), FAIL, edit(old="2", new="1")] * 2, ["cycle"]),
        ([read("a.py"), GREP, read("a.py")], ["repeat"]),
        ([sh("rg 'a|b > c' src 2>/dev/null | head -5")] * 2, ["repeat"]),
        ([FETCH, Watch.prompted, FETCH], ["repeat"]),
        ([ORDER, Watch.prompted, ORDER], ["repeat"]),
    ],
)
def test_going_in_circles_is_noticed(events, kinds):
    assert play(*events) == kinds


@pytest.mark.parametrize(
    "events",
    [
        [FAIL, edit(), FAIL, edit(new="3"), FAIL, edit(new="4"), FAIL],
        [FAIL, sh("pip install calc"), FAIL],
        [FAIL, sh("pytest", "AssertionError", True)],
        [FAIL, *OTHERS[:6], FAIL],
        [FAIL, Watch.prompted, FAIL],
        [sh("./ping.sh", "refused", True), sh("sleep 5")] * 3,
        [sh("gh pr checks 12", "pending", True)] * 4,
        [sh("tail -n 5 out.txt")] * 3,
        [sh("curl -s localhost:8000/health")] * 3,
        [("get_job", {"id": 1}, '{"state": "running"}', False)] * 4,
        [("write_stdin", {"session_id": 1}, "", False)] * 4,
        [sh("make", "Sibling tool call errored", True)] * 3,
        [sh(f"grep {word} a.py", "Process exited with code 1", True) for word in "abc"],
        [read("a.py"), edit(), read("a.py")],
        [read("a.py"), Watch.compacted, read("a.py")],
        [read("a.py"), *OTHERS, read("a.py")],
        [read("a.py"), ("Read", {"file_path": "a.py", "offset": 200}, "y", False)],
        [GREP, Watch.prompted, GREP],
        [GREP, sh("sed -i s/a/b/ a.py"), GREP],
        [GREP, sh("echo x >> a.py"), GREP],
        [GREP, sh("./generate.sh", "half done", True), GREP],
        [ORDER, ("cancel_order", {"id": 7}, "done", False), ORDER],
        [FETCH, sh("make deploy"), FETCH],
    ],
)
def test_honest_work_is_left_alone(events):
    assert play(*events) == []


def test_a_file_is_checked_on_disk(project):
    file = project / "a.py"
    file.write_text("x = 1")
    assert play(read(file), edit("b.py"), sh("make"), Watch.prompted, read(file)) == ["repeat"]
    for look in (read(file), sh("sed -n '1,9p' a.py")):
        assert play(look, lambda _: file.write_text(file.read_text() + "0"), look) == []
    assert play(sh("cat a.py"), sh("cd sub && make"), sh("cat a.py")) == []


def test_the_guard_points_back_and_never_stops_a_call_twice():
    watch = Watch()
    for event in (GREP, *OTHERS[:2]):
        watch.after(attempt(*event))
    advice = watch.before(attempt(*GREP))
    assert advice.ago == 3 and "3 calls ago" in advice.text
    assert watch.before(attempt(*GREP)) is None
    watch.after(attempt(*FAIL))
    watch.after(attempt(*FAIL))
    assert watch.before(attempt(*FAIL)) is None
    assert watch.before(attempt(*FAIL), blocking=True).kind == "loop"
    assert watch.before(attempt(*FAIL), blocking=True) is None


def test_the_state_is_small_and_holds_no_text():
    watch = Watch()
    for number in range(500):
        watch.after(attempt(*read(f"{number}.py")))
    saved = json.dumps(watch.state)
    assert len(saved) < 3000
    assert not set(saved.replace("false", "")) - set("0123456789[], ")


@pytest.mark.parametrize("state", [{}, "x", 3, [99, 1, 1, 1, 1, [], []], [1, 0, 0, 0, 0, [[1]], None]])
def test_a_damaged_state_starts_afresh(state):
    assert Watch(state).state == Watch().state


@pytest.mark.parametrize(
    "given", [None, "", 3, [1], {"command": ["a", 1]}, {"command": "''|;"}, {"path": "\0\ud800"}]
)
def test_any_input_will_do(given):
    assert play(("Read", given, "x", True), ("Read", given, "x", True)) == ["loop"]


def test_it_imports_nothing_slow():
    code = "import sys, wikitrace.delivery.loops; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"dataclasses", "click", "yaml", "hashlib", "sqlite3"} & set(loaded.split())


def test_the_real_loops_in_the_airline_runs_are_caught(shared):
    stubborn = [steps for _, steps in bench.runs(shared / "corpus", "tau-bench") if bench.stubborn(steps)]
    assert len(stubborn) == 4
    assert all(any(advice.kind == "loop" for advice, _ in bench.replay(steps)) for steps in stubborn)
