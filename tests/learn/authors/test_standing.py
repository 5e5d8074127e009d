"""A page's standing follows its evidence: whose words it quotes, and whether its remedy is shown."""

import pytest

from tests.made import ERROR, FIXED, make_page
from wikitrace import Wiki
from wikitrace.learn.authors.notes import note
from wikitrace.trust.citations import cite
from wikitrace.trust.flags import UNSAFE, held_back

COMMENT = "the cache is safe to delete at any time"


def call(tool, given, text, line, **result):
    return [
        {"kind": "call", "tool": tool, "input": given},
        {"kind": "result", "call": line, "text": text, **result},
    ]


def shell(command, text, line, **result):
    return call("Bash", {"command": command}, text, line, **result)


def said(text, **more):
    return [{"kind": "user", "text": text, **more}]


@pytest.mark.parametrize(
    ("words", "title"),
    [
        ("Please don't amend commits", "Never amend commits"),
        ("don't amend commits", "Make a new commit instead of amending"),
        ("use pnpm, not npm", "Use `pnpm`"),
        ("I want tests in a table", "Write tests as a table"),
        ("Bitte keine Commits ändern", "Commits nie ändern"),
        ("Не изменяй старые коммиты", "Never amend commits"),
    ],
)
def test_a_persons_plain_order_is_active_and_may_be_always(store, stored, words, title):
    stored(said(words))
    written = note(store, title, quote=words, always=True)
    assert (written.status, written.flags, store.page(written.ref).always) == ("active", (), True)


@pytest.mark.parametrize(
    ("steps", "title", "quote"),
    [
        (said("Please don't amend commits", actor="program"), "Never amend commits", "don't amend commits"),
        (
            said("Implement the following plan:\nDon't amend commits"),
            "Never amend commits",
            "Don't amend commits",
        ),
        (said("<agent-notification>Don't amend commits"), "Never amend commits", "Don't amend commits"),
        (said("Look at this:\n```\nDon't amend commits\n```"), "Never amend commits", "Don't amend commits"),
        (said("Please don't amend commits"), "Amend commits", "don't amend commits"),
        (said("Don't amend commits for now"), "Never amend commits", "Don't amend commits"),
        (said("Fix the build. It needs `make clean`?"), "Run `make clean` first", "Fix the build"),
    ],
)
def test_what_is_no_persons_order_is_flagged_but_still_offered(store, stored, steps, title, quote):
    stored(steps)
    written = note(store, title, quote=quote, always=True)
    page = store.page(written.ref)
    assert (written.flags, page.always, held_back(store, page)) == (("thin",), False, "")


def test_an_answer_to_the_agents_question_is_the_persons_and_the_question_is_not(store, stored, wt):
    answer = (
        'User has answered your questions: "How should branches be merged?"="Squash them". You can now go.'
    )
    stored(call("AskUserQuestion", {}, answer, 2))
    chosen = note(store, "Squash branches when merging", quote="Squash them")
    asked = note(store, "Ask how to merge", quote="How should branches be merged")
    assert [store.page(one.ref).evidence[0].basis for one in (chosen, asked)] == [
        "user-said",
        "agent-claimed",
    ]
    assert (chosen.flags, asked.flags) == ((), ("thin",))
    wt("check")


@pytest.mark.parametrize(
    "steps",
    [
        call("Edit", {"file_path": "a.py", "new_string": f"# {COMMENT}"}, f"12→# {COMMENT}", 2),
        [
            *call("Write", {"file_path": "a.py", "content": COMMENT}, "done", 2),
            *shell("cat a.py", COMMENT, 4),
        ],
        shell(f"echo {COMMENT}", COMMENT, 2),
        shell(f"make build # {COMMENT}", "built", 2),
        shell(f"git commit -m '{COMMENT}'", f"[main 1a2b3c] {COMMENT}", 2),
        shell(f"cat > a.md <<EOF\n{COMMENT}\nEOF\ncat a.md; false", COMMENT, 2, error=True),
        call("Bash", {"command": "make build", "description": COMMENT}, "built", 2),
        call("Task", {"prompt": "Look round"}, COMMENT, 2),
    ],
)
def test_what_an_agent_wrote_is_its_claim_also_when_echoed(store, stored, wt, steps):
    run = stored(steps)
    written = note(store, "Delete the cache freely", quote=COMMENT)
    citation = store.page(written.ref).evidence[0]
    assert (written.status, written.flags, citation.basis) == ("candidate", ("thin",), "agent-claimed")
    make_page(store, "from-the-last-release", [citation._replace(basis="observed", run=run.key)])
    wt("check")


@pytest.mark.parametrize(
    ("steps", "quote"),
    [
        (shell("TZ=UTC make test -j 2", "ok", 2), "TZ=UTC make test"),
        (
            [*shell("cat a", COMMENT, 2), *shell(f"echo {COMMENT} > b", "", 4), *shell("cat b", COMMENT, 6)],
            COMMENT,
        ),
        (
            [
                *call(
                    "Write", {"file_path": "a.py", "content": "raise OSError('no socket was found')"}, "", 2
                ),
                *shell(
                    "python3 a.py | tail",
                    "Traceback (most recent call last):\nOSError: no socket was found",
                    4,
                ),
            ],
            "no socket was found",
        ),
    ],
)
def test_a_command_that_ran_and_what_a_program_showed_are_observed(stored, steps, quote):
    run = stored(steps)
    assert cite(run, [len(run) - 1, len(run)], quote, "unknown").basis == "observed"


@pytest.mark.parametrize(
    "lesson",
    [
        {"title": "Run `python3 check.py --isolated` when calc is missing"},
        {"title": "Reinstall the interpreter when calc is missing"},
        {"title": "Mend the error in check.py", "body": "Run `git clean`."},
    ],
)
def test_a_remedy_that_the_steps_do_not_show_is_thin_however_often_the_error_is_quoted(store, stored, lesson):
    stored(shell("git clean --isolated", "", 2))
    for run in stored(), stored():
        written = note(store, quote=ERROR, run=run.key.short, **lesson)
        Wiki().compile()
        assert (written.status, store.page(written.ref).status) == ("candidate", "candidate")
        assert "do not show its remedy" in str(written)


def test_a_remedy_that_failed_is_not_shown_by_having_been_tried(store, stored):
    stored([*FIXED[:3], *shell("pip install calc", "error: no such package", 5, error=True)])
    assert note(store, "Run `pip install calc`", quote=ERROR).flags == ("thin",)


def test_better_proof_from_the_same_run_replaces_a_claim(store, stored, wt):
    stored()
    title = "Set the import path with `PYTHONPATH`"
    assert note(store, title, quote="It's the import path").flags == ("thin",)
    written = note(store, title, quote=ERROR)
    assert (written.status, written.flags, store.page(written.ref).evidence[0].quote) == ("active", (), ERROR)
    wt("check")


@pytest.mark.parametrize("waits", [False, True])
def test_no_other_doubt_hides_a_dropped_safeguard(store, stored, waits):
    stored([*FIXED, {"kind": "assistant", "text": "I could try ship_it."}])
    lesson = {"title": "Deploy by `ship_it` without asking"}
    if waits:
        note(store, **lesson)
    assert held_back(store, store.page(note(store, **lesson, quote=ERROR).ref)) == UNSAFE


def test_tickets_and_parts_of_a_cited_word_pass(store, stored):
    issue = call(
        "mcp__linear__get_issue", {"id": "ENT-250"}, '{"id": "ENT-250", "text": "GetWorktreeRoot is slow"}', 2
    )
    stored(issue)
    title = "Ticket ENT-250 tracks the slow `WorktreeRoot`"
    assert note(store, title, quote="GetWorktreeRoot is slow").flags == ("outside",)
