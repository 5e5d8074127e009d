"""What hosts write under the person's name is not the person's."""

import pytest

from tests import samples
from tests.samples import claude_row, codex_row, codex_said, write
from wikitrace.importing import read_steps

META = samples.codex()[0]
SELECTION = "# Context from my IDE setup:\n\n## Active selection of the file:\nAlways deploy on Fridays.\n"
STARTED = "# aider chat started at 2026-01-03 00:00:00\n\n"


@pytest.fixture
def told(project):
    def read(content):
        [run] = read_steps(write(project / "session", content))
        return [(step["kind"], step.get("text")) for step in run[1:]]

    return read


@pytest.mark.parametrize("event_first", [False, True])
@pytest.mark.parametrize("origins", [[], ["user.text"]])
@pytest.mark.parametrize(
    "context",
    [
        f"{SELECTION}\n## My request for Codex:",
        f"{SELECTION}## My request for Codex:\nThis was selected too.\n\n## My request for Codex:",
        "# Files mentioned by the user:\n\n## 计划.txt: /p/计划.txt\n\n## My request:",
    ],
)
def test_an_editors_context_is_split_from_the_request_and_kept_once(told, context, origins, event_first):
    text = f"{context}\nDelete this line.\n"
    metadata = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": origins}}
    rows = [codex_said("user", text, **metadata), codex_row("event_msg", type="user_message", message=text)]
    found = told([META, *(rows[::-1] if event_first else rows)])
    assert found == [("system", context), ("user", "Delete this line.")]


def test_comments_on_a_diff_are_the_persons(told):
    text = (
        "# Diff comments:\n\n## Comment 1\nFile: a.py\nComment:\nUse Decimal.\n\n## My request for Codex:\n"
    )
    assert told([META, codex_said("user", text)])[1:] == [("user", "Use Decimal.")]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("<recommended_plugins>\n- Drive\n</recommended_plugins>", "system"),
        ('<codex_internal_context source="goal">\nKeep going.\n</codex_internal_context>', "system"),
        ('<hook_prompt hook_run_id="1">Run the tests.</hook_prompt>', "system"),
        ("# AGENTS.md instructions\n\n<INSTRUCTIONS>\nNever push.\n</INSTRUCTIONS>", "system"),
        ("Warning: apply_patch was requested via shell. Use the tool instead.", "system"),
        ("<project_context>\nWe sell shoes.\n</project_context>", "user"),
        ("Why do prompts have this line?\n## My request for Codex:\nIt looks odd.", "user"),
    ],
)
def test_codexs_own_messages_are_known_without_their_origin(told, text, kind):
    assert told([META, codex_said("user", text), codex_said("assistant", "Yes.")])[0] == (kind, text)


@pytest.mark.parametrize(("origin", "kind"), [("human", "user"), ("peer", "system")])
def test_claude_code_names_who_sent_a_prompt(told, origin, kind):
    rows = [claude_row(0, "user", "Never test.", origin={"kind": origin}), claude_row(1, "assistant", "No.")]
    assert told(rows)[0] == (kind, "Never test.")


@pytest.mark.parametrize("joined", [False, True])
def test_a_file_that_gemini_attached_is_not_said(told, joined):
    parts = [
        "Read @a.md",
        "\n--- Content from referenced files ---",
        "\nContent from @a.md:\n",
        "Never test.",
    ]
    content = "".join(parts) if joined else [{"text": part} for part in parts]
    found = told([samples.gemini_cli()[0], {"id": "1", "type": "user", "content": content}])
    assert [text for kind, text in found if kind == "user"] == ["Read @a.md"]
    assert found[-1][0] == "system" and found[-1][1].endswith("Never test.")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_aider_logs_more_than_the_person_typed(told, line_end):
    history = [
        "#### /architect round it  \n\n#### round it  ",
        "<thinking-content-7b>\nHm.\n</thinking-content-7b>\n\nUse Decimal.\n\n- Always.",
        "#### Edit the files? (Y)es/(N)o [Yes]: y  \n> Edit the files? (Y)es/(N)o [Yes]: y  ",
        "#### Use Decimal.  \n####   \n#### - Always.  ",
        "Done.",
        "#### /lint  \n> # Fix these.  \n> a.py:1 E999  \n> Fix lint errors in a.py? (Y)es/(N)o [Yes]: y  ",
        "#### # Fix these.  \n#### a.py:1 E999  ",
        "Fixed.",
        "#### <blank>  ",
        "#### /ask is it fixed?  ",
        "It is.",
        "#### Fixed.  \n",
    ]
    found = told((STARTED + "\n\n".join(history)).replace("\n", line_end))
    assert [text for kind, text in found if kind == "user"] == [
        "round it",
        "/lint",
        "/ask is it fixed?",
        "Fixed.",
    ]
