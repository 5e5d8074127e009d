import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.learn.rules.runs import FIX, MISSING, add, bad, edit, grow, learn, refused, say, sh, use
from wikitrace.curate.check import check
from wikitrace.errors import WikiError
from wikitrace.format.markup import with_refs
from wikitrace.format.summary import render_summary
from wikitrace.learn import pipeline
from wikitrace.learn.pipeline import Compiled, compile_runs
from wikitrace.learn.summaries.relabel import set_outcome
from wikitrace.learn.summaries.summarize import ensure_summary
from wikitrace.store.events import read_events


def test_one_compile_is_one_readable_commit(store, git):
    key = add(store, *FIX)
    result = compile_runs(store)
    assert result == Compiled((key.id,), ("python/python3-check-py-with-pythonpath",))
    assert "PYTHONPATH=src" in str(result)
    assert git(store.root, "log", "-1", "--format=%B") == (
        "Learn 1 lesson from 1 run\n\nNew:\n- Run `python3 check.py` with `PYTHONPATH=src`\n\n"
        f"Runs: {key.id}\nBy: rules"
    )
    assert git(store.root, "status", "--short") == "" and not check(store).problems
    assert [event["event"] for event in read_events(store.root)] == ["compile"]
    assert compile_runs(store) == Compiled()


def test_a_failed_compile_is_logged_and_leaves_its_runs_pending(store, monkeypatch):
    def fail(*_):
        raise WikiError("The disk is full.")

    add(store, *FIX)
    with monkeypatch.context() as patch, pytest.raises(WikiError):
        patch.setattr(pipeline, "put_summary", fail)
        compile_runs(store)
    assert read_events(store.root)[-1]["where"] == "compile"
    assert len(learn(store)) == 1


def test_one_more_run_reads_no_other(store, monkeypatch):
    add(store, *FIX)
    learn(store)
    key, read, original = add(store, *FIX), [], pipeline.Trace
    monkeypatch.setattr(pipeline, "Trace", lambda run: read.append(run.key) or original(run))
    assert learn(store)[0].seen == 2 and read == [key]


@pytest.mark.parametrize("damage", [b"", b"not a database" * 99])
def test_a_lost_cache_is_rebuilt_and_changes_nothing(store, damage):
    add(store, *FIX)
    learn(store)
    (store.local / "rules.db").write_bytes(damage)
    assert compile_runs(store) == Compiled()


def test_a_fork_a_continuation_or_a_grown_run_has_one_vote(store):
    first = add(store, *FIX)
    fork = add(store, *FIX, parent=first.id)
    learn(store)
    add(store, *FIX, continues=fork.id)
    grow(store, first, *FIX)
    assert learn(store)[0].seen == 1 and store.summary(first).steps == 10


def test_a_run_that_was_shown_the_page_adds_no_support(store):
    add(store, *FIX)
    (page,) = learn(store)
    add(store, say(f"{page.ref}: a lesson", "memory"), *FIX)
    add(store, sh("wt ls", page.title), *FIX)
    assert learn(store)[0].seen == 1
    add(store, say("some other lesson", "memory"), *FIX)
    assert learn(store)[0].seen == 2


def test_a_later_or_disputed_outcome_is_the_one_cited(store):
    later, disputed = add(store, *FIX, outcome="success"), add(store, *FIX, outcome="failure")
    set_outcome(store, later.id, "failure")
    set_outcome(store, disputed.id, "failure", disputed="the grader was down")
    assert {c.run: c.outcome for c in learn(store)[0].evidence} == {later: "failure", disputed: "unknown"}


def test_a_page_that_a_person_reworded_or_deleted_stays_so(store):
    add(store, *FIX)
    path = store.root / learn(store)[0].path
    path.write_text(path.read_text().replace("worked.", "is the way."))
    add(store, bad("pytest", MISSING), sh("PYTHONPATH=src pytest"))
    (page,) = learn(store)
    assert page.body.endswith("is the way.") and "pytest" not in page.title and page.seen == 2
    path.unlink()
    add(store, *FIX)
    assert learn(store) == []


def test_wording_is_kept_where_its_evidence_is_on_another_machine(store):
    add(store, *FIX)
    (before,) = learn(store)
    shutil.rmtree(store.root / "trajectories/2026-01-02")
    add(store, bad("pytest", MISSING), sh("PYTHONPATH=src pytest"))
    assert [(page.title, page.seen) for page in learn(store)] == [(before.title, 2)]


def test_a_run_that_another_author_summarised_is_still_learned_from(store):
    key = add(store, *FIX)
    with store.write("Summarise") as change:
        ensure_summary(change, store.run(key))
    assert len(learn(store)) == 1


def test_a_summary_tells_each_task(store):
    first = (*FIX, edit(), refused("git push", "do not do it"), say("It is fixed.", "assistant"))
    second = (say("Now make the linter pass as well"), bad("make lint", "error: no config"))
    key = add(store, *first, *second)
    learn(store)
    one, two = store.summary(key).tasks
    run = key.short
    assert with_refs(one.why) == f"The agent concluded ({run}:11): “It is fixed.”"
    assert [with_refs(note) for note in one.notes] == [
        "Files: `src/app.py`",
        f"Objection: The user stopped `git push` ({run}:10): “do not do it”",
        "Turning point: `python3 check.py` failed with `ModuleNotFoundError: No module named 'calc'` "
        f"({run}:4); it worked with `PYTHONPATH=src` ({run}:5).",
    ]
    assert (two.first, two.outcome) == (12, "unknown") and "not seen to work afterwards" in two.notes[0]


def test_an_error_that_was_got_past_does_not_explain_a_failure(store):
    key = add(store, *FIX, outcome="failure")
    learn(store)
    assert store.summary(key).tasks[0].why == "Nothing that rules can see explains the failure."


def test_the_summary_blames_the_end_of_a_chain_and_skips_progress_lines(store):
    key = add(store, bad("git add . && git rebase --continue", "Rebasing (1/2)\rerror: could not apply it"))
    learn(store)
    (note,) = store.summary(key).tasks[0].notes
    assert note.startswith("Open: `git rebase` failed with `error: could not apply it`")


def test_what_a_person_or_another_author_wrote_in_a_summary_stays(store):
    edited, authored = add(store, sh("make")), add(store, sh("make"))
    learn(store)
    path = store.root / edited.summary
    path.write_text(text := path.read_text() + "\nMy own words.\n")
    old = store.summary(authored)
    theirs = old._replace(author="agent", tasks=(old.tasks[0]._replace(why="The real cause."),))
    (store.root / authored.summary).write_text(render_summary(theirs))
    for key in (edited, authored):
        grow(store, key, sh("make docs"))
    learn(store)
    assert path.read_text() == text.replace("steps: 4", "steps: 6")
    assert store.summary(authored).tasks[0].why == "The real cause." and store.summary(authored).steps == 6


PIECES = "a b cd -x --y=1 A=1 && | ; ' \" ` \\ > << ( ) # not found 7 / é \ud800 \0 {} \n"
WORDS = st.lists(st.sampled_from(PIECES.split(" ")), max_size=5).map(" ".join)
VALUES = st.none() | st.booleans() | st.integers() | WORDS | st.lists(WORDS, max_size=2)


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(WORDS, WORDS, WORDS, VALUES, VALUES), min_size=8, max_size=8))
def test_any_steps_compile_to_a_wiki_that_checks(store, cases):
    for command, change, error, old, new in cases:
        shell = (
            bad(f"x {command}", f"no go {error}"),
            sh(f"{change} x {command}"),
            sh(f"x {command} {change}"),
        )
        calls = (use("t", f"no go {error}", True, a=old, b=1), use("t", a=new, b=1), say(f"Never do {error}"))
        add(
            store,
            *shell,
            *calls,
            [{"kind": "call", "input": old}, {"kind": "result", "call": new}],
            task=error,
        )
    compile_runs(store)
    assert not check(store).problems
