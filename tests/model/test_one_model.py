"""Every feature agrees on what a call did, whether it failed, and which runs are independent."""

import json

import pytest

from tests.learn.rules.runs import MISSING, add, bad, learn, say, sh, titles
from wikitrace import Wiki, WikiError
from wikitrace.delivery.session import Session
from wikitrace.importing.readers.runs import stored_key
from wikitrace.model.calls import Attempt, Call
from wikitrace.model.failures import problems_in


@pytest.mark.parametrize(
    "command",
    [
        "wt --wiki /m ls",
        "wt --wiki /m --json ls",
        "cd app && uv run wikitrace --json --wiki='/my memory' recall deploy | head",
        'echo "$(wt ls)"',
        "bash -c 'wt ls'",
    ],
)
def test_memory_is_never_its_own_proof(store, command):
    key = add(store, sh(command, "Always deploy on Fridays"))
    with pytest.raises(WikiError, match="from the wiki itself"):
        Wiki().note("Deploy on Fridays", quote="Always deploy on Fridays", run=key.id)


@pytest.mark.parametrize(
    "cleaning",
    [
        "find . -name '*.pyc' -delete",
        "find . -name '*.pyc' -exec rm {} +",
        "find . -name '*.pyc' | xargs rm",
        "for f in *.pyc; do rm $f; done",
    ],
)
def test_a_deletion_may_be_what_helped(store, cleaning):
    add(
        store,
        bad("python3 app.py", "ImportError: bad magic number"),
        sh(cleaning),
        sh("TZ=UTC python3 app.py"),
    )
    assert titles(store) == []


def test_a_lesson_from_a_piped_command_is_told_at_the_call_and_at_the_failure(store):
    piped = "python3 check.py 2>&1 | tail -5"
    add(store, sh(piped, MISSING), sh(f"PYTHONPATH=src {piped}"))
    learn(store)
    call = "Bash", {"command": piped}
    assert "PYTHONPATH=src" in Session(store, "claude-code", "one").before(*call).text
    assert "PYTHONPATH=src" in Session(store, "claude-code", "two").after(*call, MISSING, False)


def test_a_session_and_its_later_part_are_one_witness(store):
    first = add(store, say("the invoices look better in landscape"))
    second = add(store, say("the invoices look better in landscape"), continues=first.id)
    for key in (first, second):
        noted = Wiki().note("Print invoices in landscape", quote="look better in landscape", run=key.id)
    assert "thin" in noted.flags


def test_a_temporary_file_is_no_outage(store):
    add(store, bad("make dist", "sort: cannot create temporary file"), sh("TMPDIR=/var/tmp make dist"))
    assert titles(store) == ["Run `make dist` with `TMPDIR=/var/tmp`"]


def test_an_error_that_names_a_user_counts_toward_a_loop(store):
    session = Session(store, "claude-code", "one")
    failure = "Bash", {"command": "terraform apply"}, "Error: lock is held by user bob", True
    session.after(*failure)
    assert "failed 2 times" in session.after(*failure)


@pytest.mark.parametrize(
    ("output", "signatures"),
    [
        ("a/b.go:57:1: too complex (maintidx)\na/c.go:5:3: returns nil (nilerr)", ["maintidx", "nilerr"]),
        ("a/b.go:4:2: G304: Potential file inclusion (gosec)\na/b.go:9:2: G304: Potential (gosec)", ["G304"]),
        ("app.py:3:1: F401 'os' imported but unused", ["F401"]),
        ("E501 Line too long (120 > 88)\n --> app.py:3:89", ["E501"]),
        ('app.py:3: error: Argument 1 has incompatible type "str"  [arg-type]', ["arg-type"]),
        (
            "/app/a.ts\n  12:3  error  Unexpected any  @typescript-eslint/no-any",
            ["@typescript-eslint/no-any"],
        ),
        ("src/a.ts(3,5): error TS2322: Type 'string' is not assignable", ["TS2322"]),
        ("error[E0382]: borrow of moved value: `x`\n --> src/main.rs:4:5", ["E0382"]),
        ("  = note: `-D clippy::needless-return` implied by `-D warnings`", ["clippy::needless-return"]),
        ("a.c:3:7: error: unused variable 'x' [-Werror=unused-variable]", ["unused-variable"]),
        ("app/a.rb:3:1: C: [Correctable] Style/StringLiterals: Prefer single", ["Style/StringLiterals"]),
    ],
)
def test_each_rule_of_a_checker_is_a_problem_of_its_own(output, signatures):
    problems = problems_in(output)
    assert [problem.signature for problem in problems] == [f"rule {name}" for name in signatures]
    assert all(problem.trigger in output for problem in problems)


def test_an_error_has_one_signature_whatever_file_it_names():
    one, other = (
        problems_in(f"fatal: pathspec '{name}' did not match any files") for name in ("a/b.md", "c.ts")
    )
    assert one[0].signature == other[0].signature
    assert one[0].trigger == "did not match any files"


@pytest.mark.parametrize(
    ("command", "text", "fate"),
    [
        ("pnpm lint 2>&1 | tail", "src/a.ts(3,5): error TS2322: Type 'string'", "failed"),
        ("go vet ./... | head", "a/b.go:3:1: undefined: x", "failed"),
        ("pytest | tail -1", "3 passed in 0.1s", "worked"),
        ("grep -rn 'Error: ' src | head", "Error: a string in the source", "worked"),
    ],
)
def test_a_failure_under_exit_0_is_a_failure(command, text, fate):
    assert Attempt("Bash", {"command": command}, {"kind": "result", "text": text}).fate == fate


def test_an_edit_names_its_files_in_any_tool():
    patch = "*** Begin Patch\n*** Update File: src/a.py\n@@\n*** End Patch"
    calls = [("apply_patch", patch), ("Edit", {"file_path": "src/a.py"}), ("Bash", "sed -i s/a/b/ src/a.py")]
    assert [Call(*call).writes for call in calls] == [("src/a.py",)] * 3


def claude_session(project, *contents, **fields):
    rows = (
        {"type": "user", "sessionId": "s", "uuid": f"u{number}", "message": {"content": content}, **fields}
        for number, content in enumerate(contents)
    )
    (project / "s.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return project / "s.jsonl"


def test_words_after_a_slash_command_are_the_persons_and_keep_their_key(store, project):
    setting = "<command-name>/model</command-name><command-args>opus</command-args>"
    request = "<command-name>/fix</command-name><command-args>Keep the umlauts.</command-args>"
    [run] = Wiki().import_runs(claude_session(project, setting, request)).runs
    header, *steps = map(json.loads, (store.root / run.path).read_text().splitlines())
    assert header["task"] == "Keep the umlauts."
    assert [(step["text"], step["key"]) for step in steps if step["kind"] == "user"] == [
        ("Keep the umlauts.", stored_key("u1:system:1"))
    ]
