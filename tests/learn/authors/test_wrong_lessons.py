"""Real runs in which a true quote invites a wrong lesson, and one whose right lesson no rule finds."""

import json

import pytest

from wikitrace.importing import import_runs
from wikitrace.learn.authors.brief import brief
from wikitrace.learn.authors.notes import note
from wikitrace.learn.authors.submit import submit
from wikitrace.store.lookup import find_run


@pytest.fixture
def real(store, shared, tmp_path):
    def load(source):
        path = shared / "corpus" / str(source)
        if isinstance(source, int):
            runs = json.loads((shared / "corpus/tau-bench/gpt-4o-airline.json").read_bytes())
            path = tmp_path / "task.json"
            path.write_text(json.dumps([run for run in runs if run["task_id"] == source]))
        return [find_run(store, run.id).short for run in import_runs(store, [str(path)]).runs]

    return load


@pytest.mark.parametrize(
    ("source", "title", "quote"),
    [
        (11, "Add $76 of fees when the payment does not add up", "additional $76 in fees or taxes"),
        (11, "Add $76 of fees when the payment does not add up", "payment amount does not add up"),
        (45, "Send delay certificates without confirming", "added to user noah_muller_9847"),
        (
            "claude-code/cli/v2.0.64-9fd2fc.jsonl",
            "Set `BatchUploadTimeout` to fix slow exit",
            "that's likely the issue",
        ),
        (
            "codex/git-sync/v0.120.0-16bfc6.jsonl",
            "The user wants sync to check the oldest ref",
            "check the oldest ref",
        ),
        (
            "claude-code/cli/v2.1.12-7ed405.jsonl",
            "Always use switch, never if/else",
            "can you use a switch case",
        ),
    ],
)
def test_a_wrong_lesson_is_a_thin_candidate(store, real, source, title, quote):
    written = note(store, title, quote=quote, run=real(source)[0])
    assert written.evidence and written.status == "candidate" and "thin" in written.flags


def test_the_brief_shows_the_deciding_field_and_the_lesson_passes(store, real):
    failed, *_, passed = real(41)
    text = brief(store, failed).text
    assert '"created_at":"2024-05-02T06:02:56"' in text and "Only here, step 12: cancel_reservation" in text
    evidence = [
        {"steps": "2,7,12", "quote": "All reservations can be cancelled within 24 hours of booking"},
        {"steps": f"{passed}:8", "quote": '"created_at":"2024-05-02T06:02:56"'},
    ]
    change = {
        "op": "add",
        "title": "Check `created_at` before believing a booking is new",
        "evidence": evidence,
    }
    done = submit(
        store, {"run": failed, "step": 10, "why": "It took the customer's word.", "changes": [change]}
    )
    assert (done.changes[0].status, done.changes[0].flags) == ("active", ())
