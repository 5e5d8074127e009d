"""Outputs, failures and subagents that a source keeps out of its main line of steps."""

import json

import pytest

from tests import samples
from tests.samples import SESSION, claude_row, codex_row, write
from wikitrace.format.steps import command_of
from wikitrace.importing import read_steps

OUTPUT = "compiling\n" * 5000 + "warning: the cache is stale"


def preview(path):
    notice = f"Output too large (49KB). Full output saved to: {path}"
    return f"<persisted-output>\n{notice}\n\nPreview (first 2KB):\ncompiling\n</persisted-output>"


def result_text(transcript, shown):
    rows = [
        claude_row(1, "assistant", [{"type": "tool_use", "id": "c", "name": "Bash"}]),
        claude_row(2, "user", [{"type": "tool_result", "tool_use_id": "c", "content": shown}]),
    ]
    return read_steps(write(transcript, rows))[0][-1]["text"]


@pytest.mark.parametrize("transcript", [f"{SESSION}.jsonl", f"{SESSION}/subagents/agent-a.jsonl"])
@pytest.mark.parametrize(
    "named", [f"/Users/A B/.claude/{SESSION}/tool-results/b1.txt", rf"C:\a\{SESSION}\tool-results\b1.txt"]
)
def test_a_saved_output_replaces_its_preview_wherever_the_folder_was_copied(project, transcript, named):
    assert result_text(project / transcript, preview(named)) == preview(named)
    write(project / SESSION / "tool-results/b1.txt", OUTPUT)
    assert result_text(project / transcript, preview(named)) == OUTPUT


def test_a_saved_list_of_blocks_is_read_as_text(project):
    saved = project / SESSION / "tool-results/b1.json"
    write(saved, json.dumps([{"type": "text", "text": OUTPUT}]))
    assert result_text(project / "s.jsonl", preview(saved)) == OUTPUT


def test_a_printed_notice_brings_in_no_other_file(project):
    private = write(project / "elsewhere/deep/tool-results/b1.txt", "private")
    (link := project / SESSION / "tool-results/b1.txt").parent.mkdir(parents=True)
    link.symlink_to(private)
    for named in (private, link):
        assert result_text(project / "s.jsonl", preview(named)) == preview(named)


def script(id, code):
    return codex_row("response_item", type="custom_tool_call", name="exec", input=code, call_id=id)


def running(command):
    return script(command, f'text((await tools.exec_command({{cmd: "{command}"}})).output);')


def ran(command, code):
    item = {"id": f"exec-{command}", "command": ["bash", "-lc", command], "exit_code": code}
    return codex_row("event_msg", type="item_completed", item={"type": "CommandExecution", **item})


def done(id):
    return codex_row("response_item", type="custom_tool_call_output", call_id=id, output="Script completed")


LOOP = script("loop", "for (const cmd of all) await tools.exec_command({cmd});")


@pytest.mark.parametrize(
    "rows",
    [
        [running("ls"), running("make"), ran("ls", 0), done("ls"), ran("make", 2), done("make")],
        [running("ls"), running("make"), ran("make", 2), ran("ls", 0), done("ls"), done("make")],
        [LOOP, running("make"), ran("ls", 0), ran("make", 2), done("loop"), done("make")],
        [running("ls"), LOOP, ran("ls", 0), done("ls"), ran("make", 2), done("loop")],
        [running("ls"), LOOP, ran("ls", 0), done("ls"), done("loop"), ran("make", 2)],
    ],
)
def test_scripts_that_run_at_once_each_keep_their_exit_code(wt, store, project, rows):
    rows = [samples.codex()[0], *rows]
    for end in (4, len(rows)):  # The first import stops while the scripts run.
        [stored] = wt("import", write(project / "rollout", rows[:end]), "--json").data["runs"]
    run = [json.loads(line) for line in (store.root / stored["path"]).read_text().splitlines()]
    exits = [(command_of(run[step["call"] - 1]), step["exit"]) for step in run if "exit" in step]
    assert sorted(exits) == [("ls", 0), ("make", 2)]


@pytest.mark.parametrize("session", ["shared", None])
def test_atifs_nested_subagents_are_runs_that_name_their_parents(project, session):
    def trajectory(name, *children):
        steps = [{"source": "user", "message": "Go."}, {"source": "agent", "message": name}]
        about = {"schema_version": "ATIF-v1.7", "session_id": session, "trajectory_id": name, "agent": {}}
        return {**about, "steps": steps, "subagent_trajectories": children}

    given = trajectory("top", trajectory("first", trajectory("deep")), trajectory("second"))
    runs = read_steps(write(project / "trajectory.json", [given]))
    names = {run[0]["id"]: run[2]["text"] for run in runs}
    assert [(run[2]["text"], names.get(run[0].get("parent")), run[1]["kind"]) for run in runs] == [
        ("top", None, "user"),
        ("first", "top", "system"),
        ("deep", "first", "system"),
        ("second", "top", "system"),
    ]
