"""A change is a lesson only if something ties it to the error, and it answers for its failures."""

import re

import pytest

from tests.learn.rules.runs import add, bad, edit, learn, refused, sh, titles, use

JEST = "sh: 1: jest: not found"
PEERS = "npm ERR! ERESOLVE unable to resolve dependency tree"
PLATFORM = "ERROR: failed to solve: no match for platform in manifest: not found"
TORCH = "E   ModuleNotFoundError: No module named 'torch'"
DOWN = 'E   OperationalError: connection to server at "db", port 5432 failed: Connection refused\n1 failed'


def run(store, command, error, *later):
    return add(store, bad(command, error), *map(sh, later))


NEVER = [
    ("make lint", "lint.sh: line 3: shellcheck: command not found", "make clean"),
    ("cargo test", "test net::retry ... FAILED\nerror: test failed", "cargo test --no-run"),
    ("cargo build", "error[E0425]: cannot find value `x` in this scope", "cargo build -p other"),
    ("cargo build", "cmake: not found", "cargo build --no-default-features"),
    ("cargo build --locked", "error: Cargo.lock needs to be updated but --locked was passed", "cargo build"),
    ("./manage.py migrate", 'ProgrammingError: relation "a" already exists', "./manage.py migrate --fake"),
    ("psql -l", "psql: error: Connection refused", "PGHOST=other.example psql -l"),
    ("app check", "error: APP_URL is not set", "APP_URL=https://prod.example app check"),
    ("kubectl get pods", "error: Unauthorized", "kubectl get pods --context other"),
    ("npm run build", "Failed to compile, as process.env.CI = true.", "CI=false npm run build"),
    ("npm test", "Error: Cannot find module 'sharp'", "npm test --workspace docs"),
    ("docker build .", "ERROR: failed to solve: exit code: 1", "docker build --target deps ."),
    ("pytest", TORCH, "pytest -m cpu"),
    ("pytest", "FAILED tests/a.py::x - assert 1 == 2", "PYTHONHASHSEED=1 pytest"),
    ("./gradlew build", "FooTest > adds FAILED", "./gradlew build -x test"),
    ("terraform apply", "Error: Error acquiring the state lock", "terraform apply -lock=false"),
]
TWICE = [
    ("pytest", TORCH, "cd backend && pytest"),
    ("npm test", "Error: Cannot find module './a.json'", "git fetch", "npm test"),
]
TIED = {
    "Run `docker compose`, not `docker-compose`": (
        "docker-compose up -d",
        "bash: docker-compose: command not found",
        "docker compose up -d",
    ),
    "Run `docker compose up -d db` when `pytest` says `port … failed: Connection refused`": (
        "pytest",
        DOWN,
        "docker compose up -d db",
        "pytest",
    ),
    "Add `--platform linux/amd64` when `docker build` says `no match for platform in manifest: not found`": (
        "docker build .",
        PLATFORM,
        "docker build --platform linux/amd64 .",
    ),
}


@pytest.mark.parametrize("case", NEVER, ids=lambda case: case[-1])
def test_doing_less_or_other_work_is_no_fix_however_often(store, case):
    for _ in range(2):
        run(store, *case)
    pages = learn(store)
    assert [page.title for page in pages if " keeps failing " not in page.title] == []
    # Another server or cluster may be the right one, so that it worked twice is worth quoting.
    if not re.search("psql|--context", case[-1]):
        assert [page.body for page in pages if page.body] == []


@pytest.mark.parametrize("case", TWICE, ids=lambda case: case[2])
def test_another_command_with_no_tie_needs_a_second_run(store, case):
    for statuses in ([], ["active"]):
        run(store, *case)
        assert [page.status for page in learn(store)] == statuses


def test_a_setting_with_no_tie_is_thin_until_a_second_run(store):
    for status in ("candidate", "active"):
        run(store, "cargo build", "error: no query cache", "SQLX_OFFLINE=true cargo build")
        assert [page.status for page in learn(store)] == [status]


@pytest.mark.parametrize(
    ("command", "error", "fix"),
    [
        ("java -Xmx32m Hi.java", "java.lang.OutOfMemoryError: heap", "java -Xmx256m Hi.java"),
        ("cargo bench", "error: it may not be used on the stable channel", "cargo +nightly bench"),
        ("npm run unit", 'npm error Missing script: "unit"', "npm run test:unit"),
    ],
)
def test_a_remedy_of_no_known_form_is_quoted_once_it_has_worked_twice(store, command, error, fix):
    for _ in range(2):
        run(store, command, error, fix)
    assert [page.body for page in learn(store)] == [f"- What worked next: `{fix}`."]


@pytest.mark.parametrize("title", TIED)
def test_a_tied_change_is_active_at_once(store, title):
    run(store, *TIED[title])
    assert [(page.title, page.status) for page in learn(store)] == [(title, "active")]


def test_a_command_that_the_error_prints_needs_two_runs(store):
    for pages in (0, 1, 1):
        run(store, "just lint", "error: badly formatted. To fix: just fmt", "just fmt", "just lint")
        assert len(learn(store)) == pages


@pytest.mark.parametrize(
    ("command", "error", "fix"),
    [
        ("npm install", PEERS, ["npm install --legacy-peer-deps"]),
        ("npm test", JEST, ["npm ci", "npm test"]),
        ("pytest", "bash: pytest: command not found", ["uv run pytest"]),
        ("npm test", "npm error Could not read package.json", ["cd web && npm test"]),
        ("{} install", "sh: 1: {}: not found", ["pnpm install"]),
    ],
)
def test_every_kind_of_remedy_answers_for_its_failures(store, command, error, fix):
    run(store, command.format("npm"), error.format("npm"), *fix)
    add(store, *map(sh, fix[:-1]), bad(fix[-1], "error: the disk is full"))
    against = add(store, *map(sh, fix[:-1]), bad(fix[-1], error.format("pnpm")))
    (page,) = learn(store)
    assert [citation.run for citation in page.against] == [against]


def test_two_places_for_one_library_are_one_page(store):
    error = "Could not find directory of OpenSSL installation"
    for folder in ("/opt/ssl", "/usr/ssl"):
        run(store, "cargo build", error, f"OPENSSL_DIR={folder} cargo build")
    run(store, "OPENSSL_DIR=/wrong cargo build", error)
    (page,) = learn(store)
    assert page.title.endswith("`OPENSSL_DIR=/opt/ssl`") and page.seen == 2 and not page.against


def test_a_command_is_called_the_same_only_if_it_is(store):
    add(store, bad("A=1 go get x", "no such host"), sh("go get x", sandbox="off"))
    assert learn(store)[0].body.endswith(
        "`go get x` worked with the tool argument `sandbox: off`, and without `A`."
    )


def test_there_is_no_dead_end_where_a_sibling_program_got_past(store):
    for _ in range(2):
        run(store, "yarn add left-pad", "bash: yarn: command not found", "npm install --save left-pad")
    (page,) = learn(store)
    assert page.status == "active" and "What worked next: `npm install --save left-pad`" in page.body


@pytest.mark.parametrize(
    ("old", "words", "new"),
    [
        ("npm install", "Don't use npm, use pnpm.", "pnpm add"),
        ("npm install", "this repo is on pnpm", "pnpm add"),
        ("pip install", "use uv add instead", "uv add"),
    ],
)
def test_a_refusal_in_any_words_and_its_replacement_are_a_lesson(store, old, words, new):
    add(store, refused(f"{old} six", words), sh(f"{new} six"))
    (page,) = learn(store)
    assert (page.title, page.status) == (f"Run `{new}`, not `{old}`, as this user asked: “{words}”", "active")


def test_a_call_that_was_put_off_or_refused_for_one_task_is_no_rule(store):
    add(store, refused("cargo publish", "don't forget to bump the version"), sh("cargo set-version 2"))
    add(store, refused("git stash", "do not stash anything"))
    assert titles(store) == []
    add(store, refused("git stash", "do not stash anything"))
    assert [page.status for page in learn(store)] == ["active"]


def fly(*legs, error=""):
    return use("rebook", error or "ok", bool(error), booking="B1", legs=list(legs))


def test_asking_for_less_is_a_way_past_only_if_the_run_succeeded(store):
    for outcome, pages in (("failure", 0), (None, 0), ("success", 1)):
        add(store, fly("F100", "F200", error="Error: flight F200 is full"), fly("F100"), outcome=outcome)
        assert len(learn(store)) == pages


def test_a_replaced_entry_says_where_the_new_one_came_from(store):
    add(store, use("search", "F200 F300"), fly("F200", error="Error: flight F200 is full"), fly("F300"))
    assert titles(store)[0].endswith("the entry of `legs` that the error names with one from `search`")


def test_a_forced_call_is_no_fix(store):
    add(store, use("drop", "Error: the table is in use", True, id=1), use("drop", id=1, force=True))
    assert titles(store) == []


def test_two_wordings_of_one_shortage_are_one_page(store):
    messages = ("gift card balance is not enough", "not enough balance in the gift card")
    for tool, message in zip(("pay", "book"), messages, strict=True):
        add(store, use(tool, message, True, a=1, card="gift_card_1"), use(tool, a=1, card="credit_card_2"))
    (page,) = learn(store)
    assert all(message in page.body for message in messages)


def test_a_check_shows_its_arguments(store):
    for label in "abcd":
        add(store, edit(), sh(f"./runtests tests/{label}"))
    assert "as in `./runtests tests/a`" in learn(store)[0].body


def test_a_check_that_runs_succeed_as_well_without_is_no_page(store):
    for outcome in ("success", "failure"):
        for command in ("./runtests", "./runtests", "ls"):
            add(store, edit(), sh(command), outcome=outcome)
    assert titles(store) == []


def test_two_untied_options_do_not_vouch_for_each_other(store):
    for option in ("--loose", "--calm"):
        run(store, "app sync", "error: row 3 is bad", f"app sync {option}")
    assert [page.status for page in learn(store)] == ["candidate"]
