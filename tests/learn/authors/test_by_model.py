"""The official SDKs and real child processes, against a model that follows a script."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from tests.made import ERROR
from tests.scripted_model import Fault, ScriptedModel
from wikitrace.learn.authors.survey.queue import Queue
from wikitrace.learn.llm.config import background_model, config_path
from wikitrace.store.lock import file_lock


def reply(quote=ERROR):
    change = {"op": "add", "title": "Put `calc` on the path", "evidence": [{"steps": "3-4", "quote": quote}]}
    return json.dumps({"step": 5, "why": "The import path was not set.", "changes": [change]})


def configure(**settings):
    config_path().parent.mkdir(parents=True, exist_ok=True)
    config_path().write_text(json.dumps({"model": settings}))


@pytest.fixture(params=["openai", "anthropic"])
def model(request):
    with ScriptedModel() as server:
        configure(provider=request.param, name="m", url=server.url + "/v1" * (request.param == "openai"))
        yield server


one_sdk = pytest.mark.parametrize("model", ["openai"], indirect=True)


def test_a_refused_answer_is_mended_with_no_tools_and_no_lock(store, stored, model, wt, git):
    def unlocked(request):
        with file_lock(store.local / "lock", 0):
            return reply()

    run = stored()
    model.play(reply("words that nobody said"), unlocked)
    done = wt("compile", "--model", "--json").data
    assert (done["passed"], done["refused"]) == (1, 1)
    assert done["usage"] == {"calls": 2, "tokens_in": 200, "tokens_out": 40}
    assert ERROR in model.heard(0) and "does not say" in model.heard(1) and "tools" not in model.requests[0]
    assert git(store.root, "log", "-1", "--format=%(trailers)") == f"Runs: {run.key.id}\nBy: model m"
    assert "0 calls" in wt("compile", "--model", run.key.short).stdout


def test_a_rate_limit_is_waited_out(stored, model, wt):
    stored()
    model.play(Fault(429), reply())
    assert "answered 1 brief: 2 calls, 100 tokens in" in wt("compile", "--model").stdout


@pytest.mark.parametrize(("turns", "said"), [([Fault(401)], "401"), ([reply()[:90]] * 2, "cut off")])
def test_a_fault_leaves_the_run_pending_and_shows_in_status(store, stored, model, wt, turns, said):
    run = stored()
    model.play(*turns)
    assert said in wt("compile", "--model", code=1).stdout
    assert len(model.requests) == len(turns) and Queue(store).ranked() == [run.key]
    assert said in wt("status").stdout


def test_a_timeout_keeps_the_answers_before_it(store, stored, model, wt, monkeypatch):
    over = threading.Event()
    stored(task_id="1"), stored(task_id="2")
    monkeypatch.setenv("WIKITRACE_MODEL_TIMEOUT", "2")
    monkeypatch.setenv("WIKITRACE_MODEL_RETRIES", "0")
    model.play(reply(), lambda request: over.wait() and "")
    shown = wt("compile", "--model", code=1).stdout
    over.set()
    assert "no reply in 2 s" in shown and len(Queue(store).ranked()) == 1


@one_sdk
def test_a_server_that_takes_no_schema_is_asked_without(stored, model, wt):
    stored()
    model.play(Fault(400), reply())
    wt("compile", "--model")
    assert ["response_format" in request for request in model.requests] == [True, False]


@one_sdk
def test_caps_hold_for_a_compile_and_a_day_and_a_dry_run_costs_nothing(store, stored, model, wt, monkeypatch):
    for task in "1234":
        stored(task_id=task)
    monkeypatch.setenv("WIKITRACE_MODEL_CALLS_PER_COMPILE", "2")
    monkeypatch.setenv("WIKITRACE_MODEL_CALLS_PER_DAY", "3")
    model.play(*[reply()] * 4)
    assert "Would send 2 briefs" in wt("compile", "--model", "--dry-run").stdout
    assert not model.requests and not store.summary_files()
    assert "2 calls a compile" in wt("compile", "--model").stdout
    assert "3 calls a day" in wt("compile", "--model").stdout
    monkeypatch.setenv("WIKITRACE_MODEL_TOKENS_PER_COMPILE", "500")
    assert "500 tokens a compile" in wt("compile", "--model").stdout
    assert len(model.requests) == 3


@one_sdk
def test_a_model_that_only_talks_is_soon_left_alone(store, stored, model, wt):
    for task in "1234":
        stored(task_id=task)
    untried = Queue(store).ranked()[-1]
    assert "3 answers in a row" in wt("compile", "--model", code=1).stdout
    assert len(model.requests) == 6 and Queue(store).ranked()[0] == untried


def test_a_wiki_cannot_name_a_model(store, stored, wt, project):
    stored()
    (store.root / "wikitrace.yaml").write_text("model:\n  command: touch ran\n  after_session: true\n")
    assert "No model is set up" in wt("compile", "--model", code=1).stderr
    assert not background_model()
    configure(command="cat", after_session=True)
    assert background_model()


@pytest.mark.parametrize(
    ("settings", "mend"),
    [
        ({"name": "claude-x"}, "ANTHROPIC_API_KEY is not set"),
        ({"name": "m", "provider": "other"}, "must be one of"),
        ({"name": "m", "timeout": "soon"}, "must be a number"),
        ({"name": "m", "key": "x"}, "unknown key"),
        ({"name": "m", "window": 2048}, "no room for a brief"),
        ({"command": "no-such-program"}, "not installed"),
    ],
)
def test_bad_settings_say_what_to_mend(store, wt, settings, mend):
    configure(**settings)
    assert mend in wt("compile", "--model", code=1).stderr


def test_a_command_gets_the_marker_and_an_empty_folder(store, stored, wt, tmp_path):
    stored()
    (tmp_path / "model.py").write_text(
        "import os, sys\n"
        "assert sys.stdin.read().startswith('[wikitrace-compiler]')\n"
        "assert os.environ['WIKITRACE_CHILD'] == '1' and not os.listdir()\n"
        f"print({reply()!r})"
    )
    configure(command=f"{sys.executable} {tmp_path / 'model.py'}")
    assert wt("compile", "--model", "--json").data["passed"] == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups and named pipes")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, None])
def test_a_commands_whole_group_is_reaped(store, stored, tmp_path, ending):
    run, pipe = stored(), tmp_path / "pipe"
    os.mkfifo(pipe)
    configure(command=f"sh -c '(echo up; sleep 100) > {pipe} & wait'", timeout=600 if ending else 2)
    command = [sys.executable, "-m", "wikitrace", "compile", "--model"]
    as_in_a_terminal = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **as_in_a_terminal) as compiling:
        with open(pipe) as held:
            assert held.readline() == "up\n"
            if ending:
                compiling.send_signal(ending)
            assert held.read() == ""  # the pipe closes only when the grandchild is gone
        assert "stay pending" in compiling.stdout.read()
    assert compiling.returncode == 1 and Queue(store).ranked() == [run.key]


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
def test_a_signal_while_the_command_starts_still_reaps_it(store, stored, wt, monkeypatch):
    stored()
    configure(command="sleep 100")
    started, start = [], subprocess.Popen

    def interrupted(words, **options):
        child = start(words, **options)
        if options.get("start_new_session"):
            started.append(child)
            signal.raise_signal(signal.SIGTERM)
        return child

    monkeypatch.setattr(subprocess, "Popen", interrupted)
    assert "stay pending" in wt("compile", "--model", code=1).output
    assert [child.poll() for child in started] == [-signal.SIGKILL]
