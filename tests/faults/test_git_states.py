"""What plain git leaves behind. The next write puts it right, or says what to do and touches nothing."""

import os
import subprocess
import time

import pytest

from tests.faults import scenes
from tests.faults.scenes import assert_committed, contents
from tests.team import edit, learn, session, write
from wikitrace.store import git_locks

PAGE = "insights/page.md"
NOTE = ("note", "Pin the docker images")


@pytest.fixture
def commit(store, git):
    def commit(path, text):
        write(store, path, text)
        git(store.root, "add", path)
        git(store.root, "commit", "-m", f"Edit {path}")

    commit(PAGE, "# Title\n\nOld.\n")
    return commit


@pytest.fixture
def forked(store, git, commit):
    git(store.root, "switch", "-c", "side")
    commit(PAGE, "# Title\n\nTheirs.\n")
    git(store.root, "switch", "main")
    commit(PAGE, "# Title\n\nOurs.\n")


def leave(store):
    """As if a minute had passed."""
    for path in [*store.root.glob("**/.git/*"), *store.root.glob("**/.git/refs/heads/*")]:
        os.utime(path, (time.time() - 60,) * 2)


@pytest.mark.parametrize("verb", ["merge", "rebase", "cherry-pick", "stash"])
def test_a_conflict_is_settled_by_the_next_write_with_both_sides_kept(store, git, wt, forked, commit, verb):
    if verb == "stash":
        write(store, PAGE, "# Title\n\nTheirs.\n")
        git(store.root, "stash")
        commit(PAGE, "# Title\n\nOurs. Really.\n")
    git(store.root, verb, "pop" if verb == "stash" else "side", check=False)
    assert "<<<<<<<" in store.read(PAGE)
    write(store, "insights/mine.md", "# Mine\n")
    leave(store)
    wt(*NOTE)
    assert "Ours." in store.read(PAGE) and "Theirs." in store.read(PAGE) and len(store.page_files()) == 3
    assert git(store.root, "status").splitlines()[:2] == [
        "On branch main",
        "nothing to commit, working tree clean",
    ]
    assert verb not in ("merge", "rebase") or "side" in git(store.root, "branch", "--merged")
    wt("check")
    assert_committed(store)


def test_a_conflict_that_a_person_settled_stays_as_they_left_it(store, git, wt, forked):
    git(store.root, "merge", "side", check=False)
    write(store, PAGE, "# Title\n\nNeither.\n")
    leave(store)
    wt(*NOTE)
    assert store.read(PAGE) == "# Title\n\nNeither.\n" and "side" in git(store.root, "branch", "--merged")


def test_a_merge_is_left_to_a_git_that_is_still_running(store, git, wt, forked, monkeypatch):
    git(store.root, "merge", "side", check=False)
    leave(store)
    (lock := store.root / ".git/index.lock").touch()
    before = contents(store)
    monkeypatch.setattr(git_locks, "_PATIENCE", 0.1)
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=store.root, stdin=subprocess.PIPE):
        assert "middle of a git merge" in wt(*NOTE, code=1).stderr
        (store.root / ".git/MERGE_HEAD").unlink()
        leave(store)
        assert "Another git holds" in wt(*NOTE, code=1).stderr
    assert lock.exists() and "Theirs." in store.read(PAGE) and contents(store).keys() == before.keys()


def test_a_rebase_that_its_person_paused_is_theirs_to_finish(store, git, wt, commit):
    git(store.root, "-c", "sequence.editor=echo break >>", "rebase", "--interactive", "HEAD~1")
    leave(store)
    assert "git rebase --abort" in wt(*NOTE, code=1).stderr
    assert (store.root / ".git/rebase-merge").exists() and len(store.page_files()) == 1


@pytest.mark.parametrize("where", ["at main", "ahead", "behind"])
def test_a_detached_head_goes_back_to_main(store, git, wt, commit, where):
    commit("insights/last.md", "# Last\n")
    git(store.root, "switch", "--detach", "HEAD~1" if where == "behind" else "HEAD")
    if where == "ahead":
        commit("insights/ahead.md", "# Ahead\n")
    edit(store, PAGE, "Old", "Mine")
    wt(*NOTE)
    assert git(store.root, "branch", "--show-current") == "main" and "Mine" in store.read(PAGE)
    assert len(store.page_files()) == 3 + (where == "ahead")
    assert_committed(store)


@pytest.mark.parametrize("stake", ["commit", "edit"])
def test_a_detached_head_with_work_at_stake_is_refused(store, git, wt, commit, stake):
    commit(PAGE, "# Title\n\nNewer.\n")
    git(store.root, "switch", "--detach", "HEAD~1")
    commit(PAGE, "# Mine\n") if stake == "commit" else write(store, PAGE, "# Mine\n")
    before, head = contents(store), git(store.root, "rev-parse", "HEAD", "main")
    assert "on no branch" in wt(*NOTE, code=1).stderr
    assert (contents(store), git(store.root, "rev-parse", "HEAD", "main")) == (before, head)


def test_no_step_is_appended_to_an_old_version_of_its_run(store, git, wt):
    runs, steps = store.root / "trajectories", session("grows")
    for length in (2, 4):
        wt("import", scenes.transcript(store, "run", steps[:length]))
    git(runs, "switch", "--detach", "HEAD~1")
    (run,) = wt("import", scenes.transcript(store, "run", steps), "--json").data["runs"]
    assert run["steps"] == len(steps) and git(runs, "rev-list", "--count", "main") == "3"
    assert_committed(store)


@pytest.mark.parametrize("proc", [True, False])
def test_stale_locks_are_cleared(store, wt, monkeypatch, proc):
    """Without /proc, as on macOS and Windows, an old lock is taken for stale."""
    learn(store, session("first"))
    exists = os.path.exists
    monkeypatch.setattr(os.path, "exists", lambda path: exists(path) and (proc or path != "/proc/self/cwd"))
    for folder in (store.root, store.root / "trajectories"):
        for name in ("index", "HEAD", "refs/heads/main"):
            (lock := folder / f".git/{name}.lock").touch()
            os.utime(lock, (0, 0))
    wt("learn", scenes.transcript(store, "run", session("second")))
    assert len(store.summary_files()) == 2
    assert_committed(store)


@pytest.mark.parametrize("damage", [None, b"", b"not an index" * 20])
def test_gits_index_is_made_again(store, git, wt, damage):
    learn(store, session("first"))
    for index in store.root.glob("**/.git/index"):
        index.unlink() if damage is None else index.write_bytes(damage)
    wt("check")
    wt("learn", scenes.transcript(store, "run", session("second")))
    for folder in (store.root, store.root / "trajectories"):
        assert not git(folder, "log", "--diff-filter=D") and "by hand" not in git(folder, "log")
    assert_committed(store)
