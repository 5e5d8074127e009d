"""`wt why` goes from real git history to the session that made it, and quotes its reasons."""

import os
import subprocess

import pytest

from tests.learn.rules.runs import add, say, sh, use
from wikitrace import Tools, Wiki

CODE = "def parse_stamp(text):\n    moment = fromisoformat(text)\n    return moment.astimezone(UTC)\n"
REASON = "Stamps were an hour off, because the offset was dropped."
NOON, LATER = "2026-01-02T12:00:00Z", "2026-01-09T12:00:00Z"


@pytest.fixture
def commit(project, git):
    git(project, "init")

    def commit(message, text=CODE, time=NOON):
        (project / "dates.py").write_text(text)
        git(project, "add", "dates.py")
        dates = {"GIT_AUTHOR_DATE": time, "GIT_COMMITTER_DATE": time}
        who = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com")
        subprocess.run(["git", *who, "commit", "-qm", message], env=os.environ | dates, check=True)
        return git(project, "rev-parse", "HEAD").strip()

    return commit


def at(time, steps):
    return [{**step, "time": time} for step in steps]


def session(store, *after, text=CODE, time="2026-01-02T11:50:00Z"):
    write = at(time, use("Write", file_path="/work/app/dates.py", content=text))
    talk = (say("Why are the stamps in reports an hour off in summer?"), say(REASON, "assistant"))
    return add(store, *talk, write, *after, say("Reports now show UTC.", "assistant"), start=time)


def committed(sha, subject="Keep offsets", time=NOON):
    return at(time, sh(f"git commit -m '{subject}'", f"[main {sha[:7]}] {subject}"))


def ties(target):
    return [(run.id, run.how) for run in Wiki().why(target).runs]


def test_a_line_leads_to_its_commit_its_session_and_the_reasons(wt, store, commit):
    sha = commit("Keep offsets")
    key = session(store, committed(sha))
    found = wt("why", "dates.py:3", "--json").data
    (run,) = found["runs"]
    assert (found["commit"]["sha"], run["id"]) == (sha, key.id)
    assert run["how"] == "wrote this line, and made the commit"
    assert run["refs"] == [f"{key.short}:{step}" for step in (5, 7, 3, 4, 9)]
    assert all(words in run["text"] for words in ("in summer?", REASON, "Reports now show UTC."))
    assert REASON in wt("why", sha[:9]).stdout and REASON in wt("why", "HEAD").stdout


def test_a_rebased_commit_is_known_by_subject_and_time(store, commit):
    key = add(store, committed("abcdef1"))
    add(store, committed("abcdef2", time="2026-01-01T12:00:00Z"))
    assert ties(commit("Keep offsets")) == [(key.id, "made a commit with this subject at this time")]


def test_a_squash_is_known_by_its_subjects_and_its_pull_request(store, commit):
    key = session(store, committed("abcdef1"), text="other = True")
    opener = add(store, sh("gh pr create --fill", "https://github.com/a/b/pull/7"))
    add(store, committed("abcdef2"))  # the same subject, on other files
    sha = commit("Dates (#7)\n\n* Keep offsets\n\n* Fix lint", time=LATER)
    assert [id for id, _ in ties(sha)] == [key.id, opener.id]
    assert [id for id, _ in ties("#7")] == [opener.id]


def test_a_persons_own_commit_is_known_by_its_lines(store, commit):
    key = session(store)
    session(store, time=LATER)  # too late to be in it
    assert ties(commit("wip")) == [(key.id, "wrote 3 of its 3 new lines")]


def test_a_removal_is_tied_only_as_likely(store, commit):
    commit("Start", time="2025-01-01T12:00:00Z")
    key = session(store, text="")
    ((id, how),) = ties(commit("Drop it", text=""))
    assert id == key.id and "only a likely tie" in how


def test_a_commit_that_no_session_made_names_none(wt, store, commit):
    session(store, text="unrelated = 1", time="2026-01-01T12:00:00Z")
    commit("By hand")
    assert "No stored session wrote this line" in wt("why", "dates.py:2").stdout


def test_without_git_a_line_a_file_a_symbol_and_a_printed_id_are_still_found(store, project):
    (project / "dates.py").write_text(CODE)
    key = session(store, committed("abcdef1"))
    for target in ("dates.py:2", "dates.py", "parse_stamp", "dates.parse_stamp()", "abcdef1"):
        assert [id for id, _ in ties(target)] == [key.id]
    assert ties("parse_other") == []


def test_an_assent_comes_with_what_it_agreed_to(store):
    proposal = say("I could convert at the edge, so that stored rows stay as they are.", "assistant")
    add(store, proposal, say("yes"), use("Write", file_path="dates.py", content=CODE))
    assert "Proposed" in (text := Wiki().why("dates.py").runs[0].text) and "convert at the edge" in text


def test_bad_targets_get_a_clear_error_and_reach_nothing_outside(wt, store, project, commit):
    commit("Start")
    (project.parent / "secret.txt").write_text("hidden\n")
    assert "3 lines, and no line 9" in wt("why", "dates.py:9", code=1).stderr
    tools = Tools(only=["why"])
    assert "not a file of this project" in tools.call("wt_why", {"target": "../secret.txt:1"})
    assert "No stored session" in tools.call("wt_why", {"target": "--output=made"})
    assert not list(project.glob("made*"))
