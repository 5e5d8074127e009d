"""A summary says nothing that its steps do not, and a descent tells of the steps that are cited."""

import shutil

import pytest

from tests.conftest import ROOT
from tests.learn.rules.runs import FIX, add, bad, edit, learn, refused, say, sh, use
from wikitrace.format.markup import with_refs
from wikitrace.format.summary import summary_parts
from wikitrace.recall.navigate.descent import descend_page

FAILING = bad("pytest tests/a.py", "1 failed")


def told(store, *steps, **about):
    key = add(store, *steps, **about)
    learn(store)
    (task,) = store.summary(key).tasks
    return with_refs("\n".join((task.why, *task.notes)))


@pytest.mark.parametrize("words", [r"It is `(?P<hours>-?\d+)` now", "Pass **kwargs to List<int> and a[0](b)"])
def test_a_quotation_keeps_what_only_looks_like_markup(store, words):
    assert f"“{words}”" in told(store, sh("make"), say(words, "assistant"))


@pytest.mark.parametrize(
    ("later", "words"),
    [
        ((sh("pytest --collect-only"),), "was not seen to work afterwards"),
        (
            (edit(), sh("pytest tests/b.py")),
            "not seen to work in that form; after edits, `pytest tests/b.py`",
        ),
        ((edit(), sh("make && pytest -q tests/a.py")), "it passed after edits"),
    ],
)
def test_only_the_same_command_makes_up_for_a_failure(store, later, words):
    assert words in told(store, FAILING, *later)


def test_a_failed_edit_is_not_open_once_the_file_is_rewritten(store):
    slip = use("Edit", "String to replace not found", True, file_path="a.py", old_string="a")
    assert "a later `Write` call changed the file" in told(store, slip, use("Write", file_path="a.py"))


@pytest.mark.parametrize(
    "stop", [[{"kind": "event", "type": "turn_aborted"}], say("[Request interrupted by user]", "system")]
)
def test_an_interrupted_task_says_so_and_claims_nothing(store, stop):
    text = told(store, say("I will look.", "assistant"), sh("make"), stop)
    assert text.startswith("It was interrupted") and "claim" not in text


def test_neither_a_probe_nor_a_goodbye_leads(store):
    ending = (say("No findings.", "assistant"), say("exit"), say("Done.", "assistant"))
    why, note = told(store, bad("app --bogus", "unknown flag: --bogus"), *ending).split("\n")
    assert why.endswith("“No findings.”") and "--bogus" not in why and "--bogus" in note


def test_a_summary_tells_what_was_asked_concluded_committed_objected_to_and_left(store):
    key = add(
        store,
        say("Implement the following plan:\n\n# Keep offsets\n\nDates lose their zone."),
        FAILING,
        edit(),
        sh("pytest tests/a.py"),
        refused("git push", "not to main"),
        sh("git commit -m 'Keep offsets'", "[dates 1a2b3c4] Keep offsets"),
        sh("gh pr create --title Offsets", "https://github.com/a/b/pull/7"),
        say("Done. The parser keeps each offset.\n\n## Next steps\n\n- Migrate old rows", "assistant"),
    )
    learn(store)
    text = with_refs(summary_parts(store.read(key.summary))[0]).replace(key.short, "")
    assert [line for line in text.splitlines() if line] == [
        "# Keep offsets",
        "At the end: checks passed (`pytest`, :8), committed (:12), pull request opened (:14).",
        "## What happened",
        "In :1-16: The agent concluded (:16): “The parser keeps each offset.”",
        "- Asked (:3): “Dates lose their zone.”",
        "- Committed: 1a2b3c4 “Keep offsets” (:12)",
        "- Pull request: https://github.com/a/b/pull/7 “Offsets” (:14)",
        "- Files: `src/app.py`",
        "- Objection: The user stopped `git push` (:11): “not to main”",
        "- Left (:16): “Migrate old rows”",
    ]
    assert store.summary(key).outcome == "unknown" and not store.summary(key).edited


def test_the_last_releases_summaries_are_refreshed_unless_edited(wt, project):
    shutil.copytree(ROOT / "tests/format1", project, dirs_exist_ok=True)
    mine, *others = sorted(project.glob(".wikitrace/summaries/*/*.md"))
    mine.write_text(edited := mine.read_text().replace("## What happened", "## My view"))
    wt("compile")
    before = others[0].read_text()
    old = ROOT / "tests/format1" / others[0].relative_to(project)
    others[0].write_text(old.read_text())
    assert wt("compile", "--refresh", "--json").data["summaries"] == [others[0].stem]
    assert summary_parts(others[0].read_text())[0] == summary_parts(before)[0]
    assert "## My view" in mine.read_text() and summary_parts(edited)[0] in mine.read_text()
    assert wt("compile", "--refresh", "--json").data["summaries"] == []


def test_repeats_are_counted_and_what_the_user_did_is_told(store):
    theirs = [{"kind": "call", "tool": tool, "actor": "user"} for tool in ("check_signal", "reset_apn")]
    text = told(store, *[use("go")] * 5, theirs)
    assert (
        "`go` (5 times, last" in text and "The user did: `reset_apn`" in text and "check_signal" not in text
    )


def test_a_descent_tells_of_the_cited_steps(store):
    add(store, refused("git rebase main", "do not do it"), *FIX)
    (evidence,) = descend_page(store, learn(store)[0], 1000).evidence
    assert "it worked with `PYTHONPATH=src`" in evidence.why and "rebase" not in evidence.why


def test_a_descent_tells_of_the_cited_error_where_one_call_ends_two(store):
    lost = use("pay", "Error: the card was not found", True, a=1, card="card_1")
    barred = use("pay", "Error: a certificate cannot pay", True, a=1, card="certificate_2")
    add(store, lost, barred, use("pay", a=1, card="gift_card_3"))
    page = next(page for page in learn(store) if "certificate cannot" in page.title)
    assert "certificate cannot" in descend_page(store, page, 1000).evidence[0].why


LISTING = "Your edit has a syntax error.\n- E999 unmatched\n282:    raise Error('Unable to convert')"


@pytest.mark.parametrize(
    ("parts", "words", "false"),
    [
        (
            [bad("python a.py", "KeyError: 1"), sh("edit 1:2\n  x = 1\nend_of_edit\n"), sh("python a.py")],
            "it passed after edits",
            "run again",
        ),
        ([bad("edit 1:2\n  x = (\nend_of_edit", LISTING)], "`edit` failed with `Your edit has", "Unable"),
        (
            [bad("make all", "make: No rule to make target"), sh("make -C native all")],
            "later, `make -C native all` passed",
            "afterwards",
        ),
    ],
)
def test_what_came_of_an_error_is_told_truly(store, parts, words, false):
    text = told(store, *parts)
    assert words in text and false not in text


def test_a_failure_is_told_by_the_users_complaint(store):
    text = told(store, use("refund", amount=20), say("That's wrong, it was 120."), outcome="failure")
    assert "it was 120." in text and "Nothing that rules" not in text


def test_a_programs_prompt_and_an_answer_in_data_are_told_as_such(store):
    prompt = [{"kind": "user", "actor": "program", "text": "Rate this transcript."}]
    key = add(store, prompt, say('```json\n{"score": 4}\n```', "assistant"))
    learn(store)
    summary = store.summary(key)
    assert summary.title == "A program's prompt: Rate this transcript."
    assert "code or data alone" in summary.tasks[0].why and '{"score": 4}' in summary.tasks[0].why
