"""Corrections, contrasts, procedures and checks."""

import pytest

from tests.compiler.rules.runs import add, edit, learn, refused, say, sh, titles, use


def test_a_refusal_with_a_reason_and_a_replacement_is_active_and_quoted(store):
    add(store, refused("make test-ci", "don't run CI tests, too slow."), sh("make test"))
    (page,) = learn(store)
    assert (
        page.title
        == "Run `make test`, not `make test-ci`, as this user asked: “don't run CI tests, too slow.”"
    )
    assert (page.status, page.evidence[0].basis) == ("active", "user-said")


@pytest.mark.parametrize(
    "steps",
    [
        (sh("npm install"), say("No, use pnpm here."), sh("pnpm install")),
        (refused("git stash", "never stash my work"),),
        (say("Looks good. From now on, write commit messages in French."),),
    ],
)
def test_one_remark_is_thin_until_another_run_repeats_it(store, steps):
    for status in ("candidate", "active"):
        add(store, *steps)
        assert [page.status for page in learn(store)] == [status]


@pytest.mark.parametrize(
    "words",
    [
        "can you use a switch case instead of linked ifelse?",
        "could we also just check the oldest ref if it's matching and fail if it's not?",
        "fmt first maybe just in case?",
        "i'll let you know what to do.",
        "don't push yet",
        "never mind, go on",
        "Implement this plan. " * 30 + "Always use tabs.",
    ],
)
def test_a_question_or_a_passing_request_is_no_rule(store, words):
    add(store, refused("git push", words), sh("git status"), say(words))
    assert titles(store) == []


def test_orders_of_the_system_the_wiki_or_a_customer_are_not_the_users(store):
    order = "Always answer in French."
    add(store, say(order, "system"), say(order, "memory"), say(order, "assistant"))
    add(store, say(order), task_id="1")
    assert titles(store) == []


def trial(store, task, outcome, *steps):
    return add(store, use("get_booking"), *steps, outcome=outcome, task_id=task, suite="bench/air")


def test_a_call_that_only_failures_make_is_told_in_their_summaries_and_is_no_page(store):
    failed = [trial(store, task, "failure", use("cancel", id=task)) for task in "123"]
    for task in "123":
        trial(store, task, "success")
    assert learn(store) == []
    assert all("called `cancel`" in store.summary(run).tasks[0].why for run in failed)


def test_a_failed_runs_summary_says_where_it_parted_once_a_success_arrives(store):
    failed = trial(store, "1", "failure", use("book", seat="4A", day="Monday"))
    learn(store)
    assert "Nothing that rules can see" in store.summary(failed).tasks[0].why
    for _ in range(2):
        trial(store, "1", "success", use("book", seat="9C", day="Monday"))
        learn(store)
        assert store.summary(failed).tasks[0].why.count("passed other `seat` to `book`") == 1


@pytest.mark.parametrize(
    ("failing", "pages"), [(("take", "put"), 1), (("take", "heat", "put"), 0), (("take", "heat"), 0)]
)
def test_a_procedure_is_a_page_only_if_failures_lack_it(store, failing, pages):
    for number in range(5):
        moves = [use("go")] * number
        trial(store, f"heat-{number}", "success", use("take"), *moves, use("heat"), use("put"))
    for number in range(5, 8):
        trial(store, f"heat-{number}", "failure", *map(use, failing))
    found = learn(store)
    assert len(found) == pages
    for page in found:
        assert page.title.endswith("do `take`, then `heat`, then `put`")
        assert page.front.text("tally") == "followed in 5 of 5 successes and 0 of 3 failures"
        for number in range(8, 12):
            trial(store, f"heat-{number}", "failure", use("take"), use("heat"), use("put"))
        assert len(learn(store)[0].against) == 4


def test_the_projects_own_checks_are_a_page_once_they_are_a_habit(store):
    for _ in range(4):
        assert learn(store) == []
        add(store, edit("a.go"), sh("go test ./..."), sh("just fmt && just lint"))
    assert titles(store) == ["After editing `.go` files, run `just fmt` and `just lint`"]


def test_a_standing_rule_beside_an_objection_is_quoted_whole_and_active(store):
    words = "No, don't use npm install here. Always use pnpm install, we have a lockfile."
    add(store, sh("npm install"), say(words), sh("pnpm install"))
    (page,) = learn(store)
    assert (words in page.title, page.status) == (True, "active")
