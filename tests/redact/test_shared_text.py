"""The stricter pass: a secret that only its look gives away stays in the trajectory, and goes no further."""

import json

import pytest

from wikitrace.redact import Redactor
from wikitrace.redact.spans import placeholder

SECRET = "Vq83nRt6" + "Lw02xKd9"


def learn(wt, command, remedy, error):
    steps = [
        {"kind": "run", "session": "s"},
        {"kind": "user", "text": f"Reach the depot with {SECRET} today."},
        {"kind": "call", "tool": "bash", "input": {"command": command}},
        {"kind": "result", "call": 3, "error": True, "text": error},
        {"kind": "call", "tool": "bash", "input": {"command": remedy}},
        {"kind": "result", "call": 5, "text": "connected"},
        {"kind": "assistant", "text": f"The depot accepts {SECRET} now."},
    ]
    wt("learn", "-", input="".join(json.dumps(step) + "\n" for step in steps))


@pytest.mark.parametrize(
    ("command", "remedy", "error"),
    [
        ("depot open §", "npx depot open §", "bash: depot: command not found"),
        ("depot open", "DEPOT_ID=§ depot open", "Error: DEPOT_ID is not set"),
        ("depot open §", "npx depot open §", "bash: depot: command not found, with §"),
    ],
)
def test_no_shared_file_name_or_commit_holds_it(wt, store, git, command, remedy, error):
    learn(wt, *(text.replace("§", SECRET) for text in (command, remedy, error)))
    assert store.page_files()
    assert SECRET in next(store.root.glob("trajectories/*/*.jsonl")).read_text()
    assert SECRET[:10].lower() not in git(store.root, "log", "--patch").lower()
    wt("check")


def test_an_authors_words_and_quote_are_held_to_it(wt, store, git):
    learn(wt, "depot open", "depot open", f"Error: {SECRET} was refused by the depot")
    proof = ("--quote", f"Error: {SECRET} was refused by the depot")
    wt("note", f"Renew {SECRET} before opening the depot", "--body", f"The depot refuses {SECRET}.", *proof)
    history = git(store.root, "log", "--patch")
    assert "was refused by the depot" in history
    assert SECRET.lower() not in history.lower()
    wt("check")


@pytest.mark.parametrize(
    "secret", [SECRET, "9f3c1a7be25d40c8" * 2, "kD8+fQ2zLp/Wx7RbN4_tYc1HvM9==", "7KQ2M9XD4TB8WZ3H"]
)
def test_a_random_word_is_masked_only_for_sharing(secret):
    assert Redactor().text(f"use {secret}.") == f"use {secret}."
    assert Redactor().shared(f"use {secret}.") == f"use {placeholder(secret)}."
    assert Redactor(allow=[".+"]).shared(secret) == secret


def test_a_password_after_an_unknown_programs_flag_is_masked():
    assert Redactor().shared("depot -p Winter24!") == f"depot -p {placeholder('Winter24!')}"


@pytest.mark.parametrize(
    "text",
    [
        "commit " + "9f3c1a7be2" * 4 + " of run 3fa9c2d41b7e",
        "3f2b8c1e-9d4a-4f6b-8a2c-1e5d7c9b0a34 at 20260131T101500Z",
        "TestOAuth2LoginV2 and NewE2EFeatureBranchEnv in src/i18n/HTTP2XMLParser.ts",
        "x86_64-unknown-linux-gnu, claude-3-5-sonnet-20241022, mkdir -p out2024",
        f"[step 3](../../trajectories/2026-01-31/{SECRET}.jsonl#L3)",
        'password="\\[redacted:3f\\]" and DB_PASSWORD=[redacted:3f]',
    ],
)
def test_names_ids_links_and_placeholders_stay(text):
    assert Redactor().shared(text) == text
