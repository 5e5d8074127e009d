"""Cursor, by the payloads of its manual and the shape of published transcripts. No real client is run."""

import json
import re
from pathlib import Path

import pytest

from tests import samples
from tests.hosts.scenes import configure, settle, write_lesson
from tests.samples import ERROR, FIRST, PASSED, SECOND, SECRET, TASK
from wikitrace.hosts.agents import read_event
from wikitrace.hosts.answer import answer
from wikitrace.importing import read_steps
from wikitrace.store import Store


@pytest.fixture
def send(store, project):
    def send(name, **fields):
        common = {"conversation_id": "c1", "cursor_version": "3.20.17", "workspace_roots": [str(project)]}
        given = {"hook_event_name": name, "cwd": "", "transcript_path": None, **common, **fields}
        return answer(Store.open(), read_event("cursor", given), 1)

    return send


@pytest.fixture
def transcript(project):
    folder = re.sub(r"[^A-Za-z0-9]+", "-", str(project)).strip("-")
    path = Path.home() / ".cursor/projects" / folder / "agent-transcripts/c1/c1.jsonl"
    path.parent.mkdir(parents=True)
    return samples.write(path, samples.cursor()[1:])


def ran(send, command, output, code=0):
    printed = json.dumps({"output": output, "exitCode": code})
    return send("postToolUse", tool_name="Shell", tool_input={"command": command}, tool_output=printed)


def captured(send, store):
    send("stop", status="completed")
    settle(store)
    [key] = store.trajectory_files()
    return [step for _, step in store.run(key).numbered()]


def test_the_hooks_results_are_stored_with_the_transcript_and_teach_the_fix(store, send, transcript, wt):
    send("postToolUseFailure", tool_name="Shell", tool_input={"command": FIRST}, error_message=ERROR)
    ran(send, SECOND, PASSED)
    steps = captured(send, store)
    assert [bool(step.get("error")) for step in steps if step["kind"] == "result"] == [True, False]
    assert not [p for p in store.root.rglob("*") if p.is_file() and SECRET.encode() in p.read_bytes()]
    assert "PYTHONPATH=src" in ran(send, FIRST, ERROR, 1)["additional_context"]
    wt("learn")
    assert captured(send, store) == steps


def test_no_result_is_guessed_where_a_report_was_missed(store, send, transcript):
    asked, first, *rest = samples.cursor()[1:]
    samples.write(transcript, [asked, first, first, *rest])
    ran(send, FIRST, "fine")
    ran(send, SECOND, "also fine")
    assert [step["text"] for step in captured(send, store) if step["kind"] == "result"] == ["also fine"]


def test_results_find_their_calls_though_hooks_name_them_differently(store, send, transcript):
    calls = [
        ("StrReplace", {"path": "/p/a.py", "old_string": "x", "new_string": "y"}),
        ("CallMcpTool", {"server": "tracker", "toolName": "get_ticket", "arguments": {"id": 1}}),
        ("CallDynamicTool", {"namespace": "tracker", "toolName": "get_user", "arguments": {"id": 2}}),
    ]
    blocks = [{"type": "tool_use", "name": name, "input": given} for name, given in calls]
    samples.write(transcript, [samples.cursor()[1], {"role": "assistant", "message": {"content": blocks}}])
    for tool, given in (("MCP:get_user", {}), ("MCP:get_ticket", {}), ("Write", {"file_path": "/p/a.py"})):
        send("postToolUse", tool_name=tool, tool_input=given, tool_output=tool)
    told = [s.get("tool") or s["text"] for s in captured(send, store) if s["kind"] in ("call", "result")]
    assert told[::2] == ["StrReplace", "mcp__tracker__get_ticket", "mcp__tracker__get_user"]
    assert told[1::2] == ["Write", "MCP:get_ticket", "MCP:get_user"]


def test_what_a_forbidden_file_holds_is_not_kept(store, send):
    (store.root / "wikitrace.yaml").write_text("format: 1\nredact:\n  never: [.env]\n")
    ran(send, "cat .env", "the plain words inside")
    [reports] = (store.local / "sessions").glob("*.results")
    assert "plain words" not in reports.read_text()


def test_learn_finds_a_chat_and_only_the_query_is_the_persons(store, transcript, wt):
    [[header, *steps]] = read_steps(transcript)
    assert (header["session"], header["start"]) == ("c1", "2026-08-25T02:01:00.000Z")
    assert [step["text"] for step in steps if step["kind"] == "user"] == [TASK]
    assert "REDACTED" not in json.dumps(steps)
    wt("learn")
    assert len(store.summary_files()) == 1


def test_a_copy_of_a_transcript_is_the_same_run(store, project, transcript, wt):
    wt("import", transcript.rename(transcript.with_stem(samples.SESSION)))
    wt("import", samples.write(project / f"{samples.SESSION}.jsonl", samples.cursor()[1:]))
    assert len(store.trajectory_files()) == 1


def test_work_with_no_transcript_is_a_problem(store, send, wt):
    ran(send, "ls", "src")
    send("sessionEnd")
    settle(store)
    assert "wrote no transcript" in str(wt("doctor", "--json", code=1).data["problems"])


def test_a_note_is_not_asked_for_after_an_aborted_stop(store, send):
    configure(store, ask_for_note=True)
    for number in range(3):
        ran(send, f"make {number}", "done")
    assert not send("stop", status="aborted")
    assert "what this session taught" in send("stop", status="completed")["followup_message"]
    settle(store)


def test_a_read_over_mcp_is_on_the_audit_trail(store, send, wt):
    write_lesson(store)
    send("postToolUse", tool_name="MCP:open", tool_input='{"ref": "path"}', tool_output="{}")
    assert [event["refs"] for event in wt("events", "--kind", "open", "--json").data["events"]] == [["path"]]
