"""An account quotes a run in whole sentences, and tells what shows how it ended."""

import pytest

from tests.learn.rules.runs import add, bad, edit, refused, say, sh, use
from tests.made import make_run
from wikitrace.model.account import Account
from wikitrace.model.trace import Trace

COMMIT = sh("git add -A && git commit -m 'Parse dates'", "[main 1a2b3c4] Parse dates\n 1 file changed")
REPORT = """Done. Here's a summary:

## Root cause

The parser read **local time** as UTC. It now keeps the offset:

```python
parse(text)
```

## Next steps

- Migrate the stored rows

Want me to commit?"""


def account(store, *steps):
    return Account(Trace(store.run(add(store, *steps))))


def test_a_plan_is_known_by_its_heading(store):
    plan = "Implement the following plan:\n\n# Plan: Keep offsets\n\n## Context\n\nDates lose their zone."
    found = account(store, [{"kind": "system", "actor": "plan", "text": plan}])
    assert (found.title, found.asked.text) == ("Keep offsets", "Dates lose their zone.")


def test_the_conclusion_is_the_report_of_the_work_and_not_of_the_errand_after_it(store):
    errand = (say("commit"), COMMIT, say("Committed as 1a2b3c4.", "assistant"))
    found = account(store, edit(), edit(), say(REPORT, "assistant"), *errand)
    assert found.conclusion.step == 7
    assert found.conclusion.text.startswith("The parser read local time as UTC.")
    assert found.left == []


def test_what_the_last_words_leave_is_quoted(store):
    assert [left.text for left in account(store, edit(), say(REPORT, "assistant")).left] == [
        "Migrate the stored rows"
    ]


def test_words_on_the_way_to_a_call_conclude_nothing(store):
    assert account(store, say("The parser may be at fault.", "assistant"), sh("make")).conclusion is None


def test_commits_and_pull_requests_are_those_that_were_made(store):
    found = account(
        store,
        COMMIT,
        sh('git commit -q -m "Quiet one"', ""),
        bad("git commit -m Refused", "pre-commit failed"),
        sh("cd /tmp/demo && git commit -m Scratch", "[main 9999999] Scratch"),
        sh("cat log.txt", "[main 8888888] Somebody else's"),
        sh("gh pr create --title 'Keep offsets'", "https://github.com/a/b/pull/7"),
    )
    assert [(one.sha, one.subject) for one in found.commits] == [
        ("1a2b3c4", "Parse dates"),
        ("", "Quiet one"),
    ]
    assert [one[1:] for one in found.pull_requests] == [("https://github.com/a/b/pull/7", "Keep offsets")]


def test_objections_are_the_persons_words_against_the_work(store):
    turns = ("No, that is fine.", "No, keep the old flag.", "Now add a test.")
    found = account(store, refused("git push", "not to main"), *map(say, turns))
    assert [one.text for one in found.objections] == ["not to main", "No, keep the old flag."]


@pytest.mark.parametrize(
    ("steps", "signs"),
    [
        ((edit(), sh("pytest"), COMMIT, sh("git push")), ["checks passed", "committed", "pushed"]),
        ((sh("pytest"), edit()), ["last edits not committed"]),
        ((edit(), bad("npm test", "1 failed")), ["last edits not committed", "checks failed"]),
        ((edit(), sh("git checkout -- src/app.py")), ["edits undone"]),
        ((sh("make"), say("[Request interrupted by user]", "system")), ["interrupted"]),
    ],
)
def test_the_ending_holds_only_what_was_still_so(store, steps, signs):
    assert [sign.kind for sign in account(store, *steps).ending] == signs


def test_a_to_do_list_counts_only_while_it_is_kept_up(store):
    todos = use("TodoWrite", todos=[{"content": "Add docs", "status": "pending"}])
    assert [left.text for left in account(store, edit(), todos).left] == ["Add docs"]
    assert account(store, todos, edit()).left == []


def test_a_slash_command_is_titled_with_its_argument(store):
    command = (
        say("<command-name>/review</command-name>", "system"),
        say("<command-args>167</command-args>", "system"),
    )
    call = {"kind": "call", "tool": "Bash", "input": {"command": "gh pr view 167"}}
    run = make_run(store, steps=[*command[0], *command[1], call, {"kind": "result", "call": 4}])
    assert Account(Trace(run)).title == "/review 167"
