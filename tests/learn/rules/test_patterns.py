"""A person's orders, contrasts and checks."""

import pytest

from tests.learn.rules.runs import add, edit, learn, refused, say, sh, titles, use


@pytest.mark.parametrize(
    "words",
    [
        "No, use pnpm here.",
        "不要用 npm install，用 pnpm install。",
        "Nein, bitte pnpm install statt npm install verwenden.",
        "npm install ではなく pnpm install を使ってください。",
    ],
)
def test_a_named_replacement_is_quoted_and_thin_until_another_session_repeats_it(store, words):
    for status in ("candidate", "active"):
        add(store, sh("npm install"), say(words), sh("pnpm install"))
        (page,) = learn(store)
        assert page.title == f"Run `pnpm install`, not `npm install`, as this user asked: “{words}”"
        assert (page.status, page.kind, page.triggers) == (status, "preference", ["npm install"])
        assert page.evidence[0].basis == "user-said"


@pytest.mark.parametrize(
    ("stopped", "words", "instead"),
    [
        ("make test-ci", "don't run CI tests, too slow.", "make test"),
        ("git checkout -b fix", "we already on a branch, double check parent", "git branch fix"),
        ("make fmt", "run the test", "make test"),
        ("make build", "good, now make deploy", "make deploy"),
        ("npm install", "first pnpm install, then that", "pnpm install"),
        ("git commit", "use git commit --no-verify instead of that", "git commit --no-verify"),
    ],
)
def test_what_the_agent_ran_next_is_no_wish_unless_the_person_named_it_instead(
    store, stopped, words, instead
):
    add(store, refused(stopped, words), sh(instead))
    assert titles(store) == []


@pytest.mark.parametrize(
    "steps",
    [
        (refused("git stash", "never stash my work"),),
        (say("Looks good. From now on, write commit messages in French."),),
        (sh("npm install"), say("No, don't use npm install. Always use pnpm install."), sh("pnpm install")),
    ],
)
def test_a_standing_order_is_active_and_not_weakened_by_sessions_that_broke_it(store, steps):
    add(store, *steps)
    (before,) = learn(store)
    for _ in range(3):
        add(store, sh("git stash"), sh("npm install"), sh("git commit -m 'Fix it'"))
    (page,) = learn(store)
    assert (page, page.status, page.against) == (before, "active", [])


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


def test_orders_of_the_system_the_wiki_a_program_or_a_customer_are_not_the_users(store):
    order = "Always answer in French."
    add(store, say(order, "system"), say(order, "memory"), say(order, "assistant"))
    add(store, [{"kind": "user", "actor": "program", "text": order}])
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


def test_a_call_too_many_is_not_told_as_a_wrong_argument(store, wt):
    failed = trial(store, "1", "failure", use("cancel", id="A"), use("cancel", id="B"))
    trial(store, "1", "success", use("cancel", id="A"))
    learn(store)
    wt("compile", "--refresh")
    assert "it called `cancel` more often ([step 7]" in store.summary(failed).tasks[0].why


def test_the_projects_own_checks_are_a_page_once_they_are_a_habit(store):
    for _ in range(4):
        assert learn(store) == []
        add(store, edit("a.go"), sh("go test ./..."), sh("just fmt && just lint"))
    assert titles(store) == ["After editing `.go` files, run `just fmt` and `just lint`"]
