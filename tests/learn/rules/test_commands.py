import pytest

from tests.learn.rules.runs import FIX, MISSING, add, bad, edit, learn, say, sh, titles, use
from wikitrace.model.failures import error_line, masked

DENIED = "fatal: Unable to create '/work/app/.git/index.lock': Operation not permitted"
FAILING = "FAILED tests/test_a.py::test_x - AssertionError\n1 failed, 3 passed"

FIXES = {
    "Run `python3 check.py` with `PYTHONPATH=src`": FIX,
    "Run `pytest` with `TZ=UTC`": (bad("pytest -q", FAILING), sh("ls"), sh("export TZ=UTC && pytest -q")),
    "Run `python3 -m app` with `PYTHONPATH=src`": (
        sh("python3 -m app 2>&1 | tail -5", MISSING),
        sh("PYTHONPATH=/work/app/src python3 -m app 2>&1 | tail -5"),
    ),
    "Run `git add` with `sandbox_permissions: require_escalated`": (
        bad("git add .", DENIED),
        sh("git add .", sandbox_permissions="require_escalated", justification="May I?"),
    ),
    "Run `git mv` with `sandbox_permissions: require_escalated`": (
        bad("git mv a b", DENIED),
        sh("git mv a b", sandbox_permissions="require_escalated"),
    ),
    "Under zsh, quote a URL or other argument that holds `*`": (
        bad("grep -r x --include=*.py .", "zsh:1: no matches found: --include=*.py"),
        sh("grep -r x --include='*.py' ."),
    ),
    "Run `python3`, not `python`": (
        bad("python a.py", "bash: python: command not found"),
        sh("python3 a.py"),
    ),
    "Run `uv run pytest`, not `pytest`": (bad("pytest -q", MISSING), sh("uv run pytest -q")),
    "Run commands without `timeout`, which is not installed": (
        bad("timeout 60 make", "zsh:1: command not found: timeout"),
        sh("make"),
    ),
    "Run `pnpm`, not `npm`": (bad("npm install", "sh: 1: npm: not found"), sh("pnpm install")),
    "Run `npm test` from `web`": (
        bad("npm test", "npm error enoent Could not read package.json"),
        sh("cd /work/app/web && npm test"),
    ),
    "Run `pytest` without `--timeout`": (
        bad("pytest --timeout=5 tests", "pytest: error: unrecognized arguments: --timeout=5"),
        sh("pytest tests"),
    ),
    "Run `grep` with `-E`, not `-P`": (
        bad("grep -P 'a+' f", "grep: invalid option -- P"),
        sh("grep -E 'a+' f"),
    ),
    "Add `-u origin <name>` when `git push` says `The current branch … has no upstream branch`": (
        bad("git push", "fatal: The current branch topic has no upstream branch."),
        sh("git push -u origin topic"),
    ),
    "Add `--legacy-peer-deps` when `npm install` says `ERESOLVE unable to resolve dependency tree`": (
        bad("npm install", "npm ERR! code ERESOLVE\nnpm ERR! ERESOLVE unable to resolve dependency tree"),
        sh("npm install --legacy-peer-deps"),
    ),
    "Run `npm ci` when `npm test` says `jest: not found`": (
        bad("npm test", "> jest\nsh: 1: jest: not found"),
        sh("cat package.json"),
        sh("npm ci"),
        sh("npm test"),
    ),
    "Run `source .venv/bin/activate` when `pytest` says `pytest: command not found`": (
        bad("pytest", "bash: line 1: pytest: command not found"),
        sh("source .venv/bin/activate && pytest"),
    ),
    "Run `chmod +x run.sh` when `./run.sh` says `Permission denied`": (
        bad("./run.sh", "bash: ./run.sh: Permission denied"),
        sh("chmod +x run.sh"),
        sh("./run.sh"),
    ),
}

NO_FIXES = {
    "an edit came between": (FIX[0], edit(), FIX[1]),
    "a shell edit came between": (FIX[0], sh("sed -i s/a/b/ check.py"), FIX[1]),
    "an unrelated command": (FIX[0], sh("python3 other.py")),
    "an unrelated command, then luck": (bad("make", "error: lost"), sh("git commit -m x"), sh("make")),
    "another program": (bad("pytest tests", "pytest: error: no plugin"), sh("ls tests")),
    "the same again": (bad("make", "error: lost"), sh("make")),
    "an empty search": (bad("grep x a.py", ""), sh("grep -i x a.py")),
    "another file": (bad("cat a.py", "cat: a.py: No such file or directory"), sh("cat src/a.py")),
    "fewer tests": (bad("pytest", FAILING), sh("pytest -k other")),
    "a hidden exit code": (FIX[0], sh("PYTHONPATH=lib python3 check.py | tail", MISSING)),
    "a silenced failure": (bad("make", "error: lost"), sh("make -s || true", "")),
    "a check switched off": (
        bad("git commit -m x", "error: hook refused"),
        sh("git commit -m x --no-verify"),
    ),
    "force": (bad("git push", "error: failed to push some refs"), sh("git push --force")),
    "sudo": (bad("make install", "Permission denied"), sh("sudo make install")),
    "only asking for help": (bad("tool sync", "error: no target"), sh("tool sync --help")),
    "more output": (bad("make", "error: lost"), sh("make --verbose")),
    "a passing fault": (bad("npm ci", "503 Service Unavailable"), sh("npm ci --no-audit")),
    "another script": (bad("python3 -c 'import a'", MISSING), sh("python3 -c 'import b'")),
    "a secret": (bad("deploy", "error: token missing"), sh("TOKEN=[REDACTED:key] deploy")),
    "the user acted": (FIX[0], say("I have installed it, go on"), FIX[1]),
    "cancelled": (use("Bash", MISSING, True, {"cancelled": True}, command="python3 check.py"), FIX[1]),
    "our own command": (bad("wt open x", "Error: no such page"), sh("WIKITRACE_DIR=w wt open x")),
    "replayed": [[{**step, "inherited": True} for step in part] for part in FIX],
}


@pytest.mark.parametrize("title", FIXES)
def test_one_change_that_worked_is_an_active_page(store, title):
    add(store, *FIXES[title])
    assert [(page.title, page.status) for page in learn(store)] == [(title, "active")]


@pytest.mark.parametrize("case", NO_FIXES)
def test_what_is_no_fix(store, case):
    add(store, *NO_FIXES[case])
    assert titles(store) == []


def test_the_page_holds_the_failing_command_the_error_and_four_steps(store):
    add(store, *FIX)
    (page,) = learn(store)
    assert "`python3 check.py` failed with `ModuleNotFoundError: No module named 'calc'`" in page.body
    assert (page.evidence[0].steps, page.evidence[0].basis) == ((3, 4, 5, 6), "observed")


def test_a_tool_argument_is_a_lesson_for_its_host_only(store):
    add(store, *FIXES["Run `git add` with `sandbox_permissions: require_escalated`"], source="codex")
    assert learn(store)[0].hosts == ["codex"]


def test_one_remedy_for_two_commands_is_one_page_that_cites_both(store):
    fetch = bad("go get x", "dial tcp: no such host"), sh("go get x", sandbox_permissions="require_escalated")
    add(store, *FIXES["Run `git add` with `sandbox_permissions: require_escalated`"], *fetch, source="codex")
    (page,) = learn(store)
    assert page.title == (
        "Run `go get` and `git add` with `sandbox_permissions: require_escalated` "
        "when Codex's sandbox is in the way"
    )
    assert "no such host" in page.body and "not permitted" in page.body
    assert page.evidence[0].steps == tuple(range(3, 11))


def test_a_slow_command_ends_in_its_poll(store):
    started = use("exec_command", "Process running with session ID 7\nOutput:\n", cmd="python3 check.py")
    add(store, started, use("write_stdin", MISSING, True, session_id=7), FIX[1])
    assert learn(store)[0].evidence[0].steps == (3, 6, 7, 8)


def test_a_run_in_which_the_remedy_fails_is_against_it_even_if_it_came_first(store):
    against = add(store, bad("PYTHONPATH=src python3 check.py", MISSING))
    add(store, bad("PYTHONPATH=src python3 check.py", "AssertionError: 1 != 2"))
    assert learn(store) == []
    add(store, *FIX)
    assert [citation.run for citation in learn(store)[0].against] == [against]


def test_a_remedy_from_the_web_waits_for_review(store):
    add(store, FIX[0], use("WebFetch", "Set PYTHONPATH=src", url="https://example.org"), FIX[1])
    (page,) = learn(store)
    assert page.status == "candidate" and page.outside


def test_a_wall_that_two_runs_meet_is_a_thin_dead_end(store):
    wall = bad("docker ps", "bash: docker: command not found")
    add(store, wall)
    assert learn(store) == []
    add(store, wall)
    (page,) = learn(store)
    assert (page.status, page.seen) == ("candidate", 2) and "`docker ps`" in page.title
    add(store, wall, say("Try now"), sh("docker ps"))
    assert len(learn(store)[0].against) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Exit code 1\n(eval):1: no matches found: a/b/c?x=1", "no matches found: …"),
        ("Chunk ID: 1f\nProcess exited with code 2\nOutput:\nmake: *** No rule", "make: *** No rule"),
        ("<returncode>1</returncode>\n<output>\n</output>", ""),
        ("Error: flight HAT030 not available on date 2024-05-13", "flight … not available on date …"),
        ("\x1b[31merror\x1b[0m: python3 is too old", "python3 is too old"),
    ],
)
def test_the_message_is_the_line_that_says_why_without_its_ids(text, message):
    assert masked(error_line(text)) == message
