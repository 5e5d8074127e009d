"""The official SDKs and real child processes, against a model that follows a script."""

import json
import os
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from tests.made import ERROR
from tests.scripted_model import Fault, ScriptedModel
from wikitrace.learn.authors.survey.queue import Queue
from wikitrace.learn.llm import meter
from wikitrace.learn.llm.config import background_model, config_path, load_config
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


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(meter, "time", SimpleNamespace(sleep=(waited := []).append))
    return waited


def chat(finish="stop", read=100, **message):
    """Return a turn of OpenAI's chat API in full."""
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish}
    return Fault(200, {"choices": [choice], "usage": {"prompt_tokens": read, "completion_tokens": 400}})


def either(openai, **anthropic):
    usage = {"input_tokens": 100, "output_tokens": 400}
    return openai if load_config().provider == "openai" else Fault(200, {"usage": usage, **anthropic})


def test_a_rate_limit_is_waited_out(stored, model, wt, waits):
    stored()
    model.play(Fault(429, headers=[("Retry-After", "1.5")]), reply())
    assert "answered 1 brief: 2 calls, 100 tokens in" in wt("compile", "--model").stdout and waits == [1.5]


def test_an_overload_is_given_over_a_minute(stored, model, wt, waits):
    stored()
    model.play(*[Fault(529)] * 9)
    assert "529: scripted fault 529. Try again later" in wt("compile", "--model", code=1).stdout
    assert waits == [10, 20, 40]


@one_sdk
def test_an_empty_account_is_not_waited_for(stored, model, wt, waits):
    stored()
    model.play(Fault(429, {"error": {"message": "Check your plan.", "code": "insufficient_quota"}}))
    assert "Check your plan" in wt("compile", "--model", code=1).stdout and not waits


@one_sdk
def test_a_reasoning_model_is_given_its_own_name_for_the_limit(stored, model, wt):
    stored(task_id="1"), stored(task_id="2")
    said = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    model.play(Fault(400, {"error": {"message": said}}), reply(), reply())
    wt("compile", "--model")
    assert [sent.get("max_completion_tokens") for sent in model.requests] == [None, 8000, 8000]
    assert all("response_format" in sent for sent in model.requests)


def test_reasoning_that_uses_up_the_reply_is_paid_for_once(store, stored, model, wt):
    stored(task_id="1"), stored(task_id="2")
    thinking = [{"type": "thinking", "thinking": "Hm.", "signature": "s"}]
    model.play(either(chat("length", content=""), content=thinking, stop_reason="max_tokens"))
    assert "Raise model.reply_tokens" in wt("compile", "--model", code=1).stdout
    assert len(model.requests) == 1 and len(Queue(store).ranked()) == 2


@one_sdk
def test_an_answer_that_is_too_long_is_asked_for_shorter(stored, model, wt):
    stored()
    model.play(*[chat("length", content="and more " * 3000)] * 2)
    assert "model.reply_tokens" in wt("compile", "--model", code=1).stdout and "Say less" in model.heard(1)


def test_a_declined_brief_is_reported_and_the_next_is_asked(store, stored, model, wt):
    stored(task_id="1"), stored(task_id="2")
    why = {"type": "refusal", "explanation": "Not this."}
    model.play(
        either(chat(refusal="Not this."), content=[], stop_reason="refusal", stop_details=why), reply()
    )
    assert "m declined to answer: Not this." in wt("compile", "--model", code=1).stdout
    assert len(model.requests) == 2 and len(Queue(store).ranked()) == 1


@one_sdk
@pytest.mark.parametrize("turn", [chat("content_filter"), Fault(400, {"error": {"code": "content_filter"}})])
def test_a_content_filter_stops_only_its_brief(stored, model, wt, turn):
    stored(task_id="1"), stored(task_id="2")
    model.play(turn, reply())
    assert "content filter" in wt("compile", "--model", code=1).stdout
    assert ["response_format" in sent for sent in model.requests] == [True, True]


@one_sdk
@pytest.mark.parametrize(
    ("server", "window", "length", "cut"),
    [
        ("fp_ollama", 4096, 3000, False),
        ("fp_ollama", 4096, 9000, True),
        ("fp_ollama", 4096, 3900, True),  # the brief fits, until the answer pushes it out
        ("fp_ollama", 4321, 4500, True),
        ("other", 4096, 4500, True),
        ("other", 32000, 4096, False),
    ],
)
def test_an_answer_to_a_cut_brief_is_not_used(store, stored, model, wt, server, window, length, cut):
    def turn(request):
        read = min(length + request["messages"][0]["content"].count(" word"), window)
        return Fault(200, chat(content=reply(), read=read).body | {"system_fingerprint": server})

    run = stored()
    model.play(turn, turn)
    shown = wt("compile", "--model", code=int(cut)).stdout
    assert (f"OLLAMA_CONTEXT_LENGTH=32000), or set model.window to {window}" in shown) == cut
    assert Queue(store).ranked() == [run.key] * cut


@pytest.mark.parametrize("key", ["", "for-this-url"])
@pytest.mark.parametrize("header", ["X-Gateway-Key", "Authorization", "authorization", "x-api-key"])
def test_a_url_gets_no_credential_but_the_one_named(stored, model, wt, monkeypatch, key, header):
    stored()
    for provider in ("OPENAI", "ANTHROPIC"):
        for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{provider}_{name}", "private")
        monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", f"X-Team: private\n {header} : private")
    monkeypatch.setenv("WIKITRACE_MODEL_KEY_ENV", key and "MY_KEY")
    monkeypatch.setenv("MY_KEY", key)
    model.play(reply())
    wt("compile", "--model")
    assert "private" not in str(model.headers) and f"Bearer {key or 'none'}" in model.headers.values()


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
