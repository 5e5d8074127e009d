import pytest

from tests.made import make_page, make_run, proof
from tests.team import Team, assert_sound, edit, holders, learn, only_page, session, settle, write
from wikitrace.sharing.forget import forget
from wikitrace.sharing.mend import mend_merge
from wikitrace.sharing.sync import sync

PAGE = "insights/python/pythonpath.md"


def commit(git, store):
    git(store.root, "add", "--all")
    git(store.root, "commit", "--allow-empty", "-m", "Edit")


@pytest.fixture
def diverged(store, tmp_path, git):
    """Each side reworded the page and cited a run of its own; the first has pushed."""
    make_page(store, evidence=[proof(make_run(store))], key="k")
    pair = Team(tmp_path).pair(store)
    for side, name in zip(pair, ("aaaa0000aaaa", "bbbb0000bbbb"), strict=True):
        line = proof(make_run(side, name)).render("../../")
        write(side, PAGE, side.read(PAGE).replace("otherwise", f"on {name[0]}") + line + "\n")
        commit(git, side)
    sync(store)
    return pair


@pytest.mark.parametrize("how", ["merge", "rebase", "committed", "committed with the base"])
def test_check_fix_puts_right_what_plain_git_left(diverged, git, wt, how):
    first, second = diverged
    style = "diff3" if "base" in how.split() else "merge"
    pull = "--rebase" if how == "rebase" else "--no-rebase"
    git(second.root, "-c", f"merge.conflictStyle={style}", "pull", pull, check=False)
    if how.startswith("committed"):
        commit(git, second)
    assert "conflict" in wt("check", "--wiki", second.root, code=1).stdout
    assert f"Mended the conflict in {PAGE}" in wt("check", "--fix", "--wiki", second.root).stdout
    page = only_page(second)
    assert (len(page.evidence), page.body[-5:], page.proposed[-5:]) == (3, "on a.", "on b.")
    settle(first, second)
    assert mend_merge(second) == []


def test_what_a_person_wrote_in_a_half_settled_file_is_kept(diverged, git):
    second = diverged[1]
    git(second.root, "pull", "--no-rebase", check=False)
    edit(second, PAGE, "status: active", "status: active\nowner: me")
    mend_merge(second)
    assert only_page(second).front.text("owner") == "me" and len(only_page(second).evidence) == 3
    assert_sound(second)


def test_sync_mends_markers_that_were_pushed(diverged, git):
    first, second = diverged
    git(second.root, "pull", "--no-rebase", check=False)
    commit(git, second)
    git(second.root, "push")
    assert sync(first).clashes == [PAGE]
    settle(first, second)
    assert "<<<<<<<" not in second.read(PAGE)


def test_twins_and_forgotten_runs_that_a_clean_merge_let_in_are_mended(store, tmp_path, git):
    key = learn(store, session("plantedzebra")[:2])
    first, second = Team(tmp_path).pair(store)
    learn(second, session("plantedzebra")[:2])
    make_page(first, "one", [proof(make_run(first, "aaaa0000aaaa"))], key="k")
    make_page(second, "deep/two", [proof(make_run(second, "bbbb0000bbbb"))], key="k")
    forget(first, key.id, yes=True)
    sync(first)
    git(second.root, "pull", "--no-rebase", "--no-edit")
    assert len(mend_merge(second)) == 2
    assert only_page(second).seen == 2 and not second.run(key)
    assert_sound(second)


def test_trajectories_that_git_merged_as_text_are_joined_by_key(store, tmp_path, git):
    first, second = Team(tmp_path).pair(store)
    key = learn(first, session("one"))
    learn(second, session("one", extra=[{"kind": "thought", "text": text} for text in "abcd"]))
    runs = second.root / "trajectories"
    options = ("--no-rebase", "--allow-unrelated-histories")
    git(runs, "pull", *options, first.root / "trajectories", "main", check=False)
    assert holders(runs, "<<<<<<< ")
    mend_merge(second)
    assert second.read(key.trajectory).startswith(first.read(key.trajectory))
    assert only_page(second).evidence[0].steps == (3, 4, 5, 6) and not (runs / ".git/MERGE_HEAD").exists()
    assert_sound(second)
