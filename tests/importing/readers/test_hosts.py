"""Each host's own ways: who really spoke, and what became of a call."""

import json

import pytest

from tests import samples
from tests.samples import SESSION, claude_row, codex_row, codex_said, write
from wikitrace.format.steps import command_of, label_of, text_of
from wikitrace.importing import read_steps
from wikitrace.importing.readers import chat

META = samples.codex()[0]
ASKED = [
    claude_row(0, "user", "Go."),
    claude_row(1, "assistant", [{"type": "tool_use", "id": "c", "name": "Bash"}]),
]


@pytest.fixture
def read(project):
    return lambda records, name="session.jsonl": read_steps(write(project / name, records))[0]


def told(run):
    return [(label_of(step), text_of(step)) for step in run[1:]]


def answer(text, error=True):
    return claude_row(
        2, "user", [{"type": "tool_result", "tool_use_id": "c", "content": text, "is_error": error}]
    )


def queue(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "timestamp": samples.TIME, "content": content}


@pytest.mark.parametrize(
    ("text", "label", "fields"),
    [
        ("Exit code 2\nno such file", "error", {"exit": 2}),
        (
            "The user doesn't want to proceed. To tell you how, the user said:\nuse uv",
            "refused",
            {"said": "use uv"},
        ),
        ("The user doesn't want to proceed with this tool use.", "refused", {"said": None}),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", "cancelled", {}),
        ("<tool_use_error>Cancelled: parallel tool call Bash(x) errored</tool_use_error>", "cancelled", {}),
    ],
)
def test_claude_code_marks_more_than_errors_as_errors(read, text, label, fields):
    result = read([*ASKED, answer(text)])[-1]
    assert label_of(result) == label
    assert {name: result.get(name) for name in fields} == fields


@pytest.mark.parametrize(
    ("text", "more", "kind"),
    [
        ("<command-name>/exit</command-name>\n  <command-args></command-args>", {}, "system"),
        ("[Request interrupted by user]", {}, "system"),
        ("Base directory for this skill", {"isMeta": True}, "system"),
        ("So far we have", {"isCompactSummary": True}, "system"),
        ("Implement the following plan", {"planContent": "x"}, "system"),
        ("<system-reminder>\nPostToolUse:Edit hook additional context: x</system-reminder>", {}, "memory"),
        ("<div>Why is this not centred?</div>", {}, "user"),
        ("Strip <system-reminder>x</system-reminder> from the prompt.", {}, "user"),
    ],
)
def test_only_a_person_is_a_user(read, text, more, kind):
    assert {step["kind"] for step in read([*ASKED, claude_row(2, "user", text, **more)])[3:]} == {kind}


def test_what_was_added_to_an_output_is_split_from_it(read):
    run = read([*ASKED, answer("a = 1\n\n<wikitrace>\nUse uv.\n</wikitrace>\n", error=False)])
    assert told(run)[2:] == [("result", "a = 1"), ("memory", "<wikitrace>\nUse uv.\n</wikitrace>")]


@pytest.mark.parametrize("again", [[], [{"type": "queued_command", "prompt": "Commit first."}]])
def test_words_typed_during_a_turn_are_kept_once(read, again):
    attached = [{"type": "attachment", "uuid": "a", "attachment": given} for given in again]
    later = [queue("enqueue", "Then push."), queue("dequeue"), claude_row(3, "user", "Then push.")]
    run = read([*ASKED, queue("enqueue", "Commit first."), answer("ok"), queue("remove"), *attached, *later])
    assert [text for label, text in told(run) if label == "user"] == ["Go.", "Commit first.", "Then push."]


def test_a_result_written_before_its_call_follows_it(read):
    run = read([ASKED[0], answer("ok", error=False), ASKED[1]])
    assert [step["kind"] for step in run] == ["run", "user", "call", "result"] and run[3]["call"] == 3


def test_a_reply_over_several_rows_counts_its_last_usage(read):
    rows = [claude_row(n, "assistant", f"Part {n}.") for n in (1, 2)]
    rows[1]["message"].update(id="m1", usage={**rows[0]["message"]["usage"], "output_tokens": 50})
    usages = [step["usage"] for step in read(rows)[1:]]
    assert usages == [{"input": 100, "output": 20, "cached": 90}, {"output": 30}]


def test_a_claude_code_subagent_links_to_its_parent_and_has_no_user(read):
    parent = read(samples.claude_code())
    child = read([{**row, "isSidechain": True, "agentId": "a1"} for row in samples.claude_code()])
    assert (parent[0]["cwd"], parent[0]["branch"], parent[0]["model"]) == ("/p", "main", "claude")
    assert child[0]["parent"] == parent[0]["id"] != child[0]["id"]
    assert told(child)[0] == ("system by parent", samples.TASK) and child[0]["task"] == samples.TASK


def test_a_session_is_not_named_after_a_row_carried_over(read):
    carried = claude_row(99, "user", "[Request interrupted by user for tool use]", sessionId="earlier")
    assert read([carried, *samples.claude_code()])[0]["session"] == SESSION


def test_rows_that_lost_their_line_end_are_both_read(project):
    rows = samples.claude_code()
    (project / "s").write_bytes(samples.jsonl(rows[:3]).rstrip() + samples.jsonl(rows[3:]))
    assert read_steps(project / "s") == read_steps(write(project / "t", rows))


def codex_call(name, given, output, *between):
    return [
        META,
        codex_row("response_item", type="custom_tool_call", name=name, input=given, call_id="c"),
        *between,
        codex_row("response_item", type="custom_tool_call_output", call_id="c", output=output),
    ]


def executed(command, code):
    item = {"type": "CommandExecution", "id": command, "command": ["bash", "-lc", command], "exit_code": code}
    return codex_row("event_msg", type="item_completed", item=item)


@pytest.mark.parametrize(
    ("output", "label"),
    [
        ("Process exited with code 0\nOutput:\nProcess exited with code 1", "result"),
        ("Process running with session ID 5\nOutput:\nExit code: 1", "result"),
        (json.dumps({"output": "no", "metadata": {"exit_code": 1}}), "error"),
        ("apply_patch verification failed: no such line", "error"),
        ("exec command rejected by user", "refused"),
        ("aborted by user after 3.1s", "cancelled"),
    ],
)
def test_codex_tells_a_calls_fate_in_words(read, output, label):
    assert label_of(read(codex_call("apply_patch", "x", output))[-1]) == label


def test_code_mode_shows_the_command_and_its_exit(read):
    script = 'const r = await tools.exec_command({cmd: "echo \\"a: b\\"; false", tty: true});\ntext(r);'
    _, call, result = read(codex_call("exec", script, "Script completed\nOutput:\n", executed("false", 1)))
    assert (command_of(call), call["data"]["script"]) == ('echo "a: b"; false', script)
    assert (result["exit"], result["error"]) == (1, True)


def test_a_longer_script_shows_each_command(read):
    script = "for (const cmd of all) await tools.exec_command({cmd});"
    run = read(codex_call("exec", script, "Script completed", executed("make", 2), executed("ls", 0)))
    results = [(command_of(run[s["call"] - 1]), s.get("exit")) for s in run if s["kind"] == "result"]
    assert results == [("make", 2), ("ls", 0), ("", None)]


def test_codex_hook_context_is_memory_and_its_own_is_system(read):
    def kinds(*names):
        return {"internal_chat_message_metadata_passthrough": {"content_item_kinds": names}}

    rows = [
        codex_said("developer", "Use uv.", **kinds("hooks.additional_context")),
        codex_said("user", "Be brief.", **kinds("agents_md.instructions")),
        codex_said("user", "<environment_context>x</environment_context>"),
        *[codex_said("user", "Again."), codex_row("event_msg", type="user_message", message="Again.")] * 2,
    ]
    assert [step["kind"] for step in read([META, *rows])[1:]] == [
        "memory",
        "system",
        "system",
        "user",
        "user",
    ]


def test_a_codex_forks_replay_is_inherited(read):
    parent = samples.codex()
    fork = codex_row("session_meta", id="019d7e30-2f7a-7f60-a942-c59ab0be98d9", forked_from_id=SESSION)
    start = codex_row("event_msg", type="task_started", turn_id="019d7e30-2f9f-7863-a692-e2b1b7cfe3f4")
    run = read([fork, *parent, start, codex_said("user", "Review it.")])
    assert [text_of(step) for step in run[1:] if not step.get("inherited")] == ["Review it."]
    assert (run[0]["task"], run[0]["parent"]) == ("Review it.", read(parent)[0]["id"])
    assert not any("usage" in step for step in run)


def test_gemini_hook_context_is_split_from_prompts_and_output(read):
    rows = json.dumps(samples.gemini_cli())
    rows = rows.replace("Make check", "<hook_context>One.</hook_context>\\n\\nMake check")
    run = read(json.loads(rows.replace("Code: 1", "Code: 1\\n\\n<hook_context>Two.</hook_context>")))
    assert [(label, "hook_context" in text) for label, text in told(run)][:6] == [
        *[("memory", True), ("user", False), ("assistant", False)],
        *[("call", False), ("error", False), ("memory", True)],
    ]


def test_a_gemini_subagent_links_to_the_session_that_its_folder_names(read):
    opening, *rows = samples.gemini_cli()
    child = read([{**opening, "sessionId": "child", "kind": "subagent"}, *rows], f"{SESSION}/child.jsonl")
    assert child[0]["parent"] == read([opening, *rows])[0]["id"]


def test_geminis_older_single_object_reads_the_same(read):
    opening, *rows = samples.gemini_cli()
    last = {row["id"]: row for row in rows if "id" in row}
    assert told(read([{**opening, "messages": list(last.values())}])) == told(read([opening, *rows]))


def test_opencode_keeps_the_words_of_a_refusal(read):
    [export] = samples.opencode()
    said = "The user rejected permission to use this specific tool call with the following feedback: use uv"
    export["messages"][1]["parts"][1]["state"] = {"status": "error", "error": said}
    assert [step["said"] for step in read([export]) if step.get("refused")] == ["use uv"]


def test_aider_sessions_share_a_file(project):
    later = "# aider chat started at 2026-01-03 00:00:00\n\n#### Edit.  \n\n#### A heading\n>>>>>>> REPLACE\n"
    later += (
        "> Tokens: 3.2k sent, 21 received. Cost: $0.01 message, $0.02 session.  \n> Applied edit to a.py  \n"
    )
    _, run = read_steps(write(project / "history.md", samples.aider() + later))
    assert [step["kind"] for step in run] == ["run", "user", "assistant", "event", "call", "result"]
    assert run[3]["usage"] == {"input": 3200, "output": 21, "cost": 0.01}


@pytest.mark.parametrize(
    ("report", "failed"),
    [
        ({"stdout": "", "stderr": "no", "exit_code": 1}, True),
        ({"stdout": "error", "returncode": 0}, False),
        ({"error": {"message": "no"}}, True),
        ({"error": None, "jobs": [{"error": "old", "exit_code": 1}]}, False),
    ],
)
def test_a_json_result_says_for_itself_whether_it_failed(report, failed):
    assert chat.result(json.dumps(report))["error"] == failed
