import base64
import shutil
import subprocess
import sys

import pytest

from tests.team import Team, edit, holders, learn, objects, only_page, session, settle
from wikitrace.format.steps import text_of
from wikitrace.learn.pipeline import compile_runs
from wikitrace.sharing.sync import sync
from wikitrace.store.create import create_store
from wikitrace.store.remote.fetch import fetch_run


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path)


def thought(text):
    return [{"kind": "thought", "text": text}]


def test_a_clone_holds_no_trajectory_until_descend_needs_one(team, store, wt):
    wanted, _ = (learn(store, session(name, extra=thought(f"deep-in-{name}"))) for name in ("one", "two"))
    assert "in full" in wt("sync", "--remote", team.url, "--share", "all").stderr
    assert wt("clone", team.url, team.folder / "copy", "--json").data["trajectories"] == 2
    copy = team.folder / "copy"
    assert not holders(copy, "deep-in-")
    assert "deep-in-one" in wt("open", f"{wanted.short}:3", "--wiki", copy).stdout
    assert (copy / wanted.trajectory).read_text() == store.read(wanted.trajectory)
    assert not holders(copy, "deep-in-two")


def test_offline_a_fetch_says_so_and_a_deleted_cache_is_made_again(team, store):
    key = learn(store, session("one"))
    sync(store, team.url, "all")
    other = team.clone("other")
    team.remote.rename(away := team.folder / "away")
    assert "offline" in fetch_run(other, key)
    away.rename(team.remote)
    shutil.rmtree(other.local)
    assert fetch_run(other, key) == "" and other.run(key)


def test_trajectories_can_have_a_remote_of_their_own(team, store, wt):
    image = "data:image/png;base64," + base64.b64encode(b"\x89PNG\xff\0").decode()
    key = learn(store, session("one", extra=[{"kind": "user", "text": "deep-inside", "images": [image]}]))
    own = team.bare("runs.git", team.folder)
    wt("sync", "--remote", team.url, "--share", "all", "--trajectories", own)
    assert b"deep-inside" in objects(own) and b'"kind":' not in objects(team.remote)
    wt("clone", team.url, team.folder / "copy", "--trajectories", own)
    wt("descend", key.short, "--wiki", team.folder / "copy")
    assert [path.read_bytes() for path in (team.folder / "copy").rglob("*.png")] == [b"\x89PNG\xff\0"]


def test_a_clone_that_stores_a_run_it_never_fetched_does_not_cut_it_short(team, store):
    key = learn(store, session("one"))
    sync(store, team.url, "all")
    other = team.clone("other")
    learn(other, session("one")[:3])
    assert sync(other, share="all").trajectories == 0
    assert other.read(key.trajectory) == store.read(key.trajectory)
    settle(store, other)


def test_an_unfinished_last_line_is_not_shared(team, store):
    key = learn(store, session("one"))
    whole = store.read(key.trajectory)
    (store.root / key.trajectory).write_text(whole + '{"kind":"us')
    sync(store, team.url, "all")
    assert fetch_run(other := team.clone("other"), key) == "" and other.read(key.trajectory) == whole


@pytest.mark.parametrize("share", ["pages", "all"])
@pytest.mark.parametrize("order", [1, -1])
def test_one_session_at_two_lengths_and_redactions_ends_identical(team, store, share, order):
    other = create_store(team.folder / "other")[0]
    edit(store, "wikitrace.yaml", "patterns: []", "patterns: ['acme_[a-z]+']")
    edit(other, "wikitrace.yaml", "patterns: []", "patterns: ['No module']")
    steps = session("one", "acme_core")
    later = [{"kind": "user", "key": "later", "text": "Now tidy up."}]
    key = learn(store, steps[:6])
    assert learn(other, steps + later) == key
    assert only_page(store).evidence[0].quote != only_page(other).evidence[0].quote
    for wiki in (store, other)[::order]:
        sync(wiki, team.url, share)
    settle(store, other)
    assert store.summary(key).steps == len(steps) + 1
    assert {citation.run for citation in only_page(store).evidence} == {key}
    assert "acme_[a-z]+" in store.read("wikitrace.yaml") and "No module" in store.read("wikitrace.yaml")
    if share == "all":
        assert store.read(key.trajectory) == other.read(key.trajectory)


@pytest.mark.parametrize("share", ["pages", "all"])
def test_copies_that_number_steps_differently_keep_their_citations_true(team, store, share):
    other = create_store(team.folder / "other")[0]
    extra = [step for text in "abcd" for step in thought(text)]
    key = learn(store, session("one"))
    learn(other, session("one", extra=extra))
    before = store.read(key.trajectory)
    for wiki in (store, other):
        sync(wiki, team.url, share)
    settle(store, other)
    compile_runs(store)
    settle(store, other)
    if share == "all":
        assert store.read(key.trajectory) == other.read(key.trajectory)
        assert store.read(key.trajectory).startswith(before)
        assert [text_of(step) for _, step in store.run(key).numbered()][-4:] == list("abcd")
        assert [citation.steps for citation in only_page(other).evidence] == [(3, 4, 5, 6)]
        assert not store.summary(key).edited


def test_asking_for_a_run_loads_no_git_where_no_remote_has_any(store):
    code = (
        "import sys; from wikitrace.store import Store; from wikitrace.format.refs import RunKey;"
        "from wikitrace.store.remote.fetch import fetch_run;"
        "print(fetch_run(Store.open(), RunKey('abc', 'undated')));"
        "sys.exit('subprocess' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "The trajectory of run abc is not on this machine.\n")
